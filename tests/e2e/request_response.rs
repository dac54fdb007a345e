//! Two-way receive ports.

use crate::harness::*;

fn lookup(receive_keys: &str) -> String {
    format!(
        r#"
        ports:
          In: {{ type: receive, mode: two_way, adapter: $IN, adapter_message_type: Order, response_subscription: '$IS(Reply)', {receive_keys} }}
          Ask: {{ type: send, mode: two_way, subscription: '$IS(Order)', adapter: {{ use: http, url: $DEST/ask }}, adapter_message_type: Reply }}
        "#
    )
}

const AUDIT: &str = r#"  Audit: { type: send, subscription: '$IS(Order)', adapter: { use: http, url: $DEST/audit } }"#;

#[test]
fn callers_get_their_own_replies_and_every_run_is_counted() {
    for durable in ["durable: true", "durable: false"] {
        let wharf = Wharf::serve(&(lookup(durable) + AUDIT));
        wharf.destination.answer(|request| {
            pause(request.json()["id"].as_u64().unwrap() * request.path.len() as u64 % 7);
            (200, json!({"for": request.json()["id"]}).to_string())
        });
        let replies =
            in_parallel(300, 30, |id| wharf.post(json!({"id": id}).to_string()).expect(200).json()["for"].clone());
        assert_eq!(replies, (0..300).map(Value::from).collect::<Vec<_>>());
        assert_eq!(wharf.settle(), "completed 900");
        assert_eq!(wharf.destination.at("/audit").len(), 300);
    }
}

#[test]
fn a_flow_that_cannot_answer_says_so_at_once() {
    for durable in ["durable: true", "durable: false"] {
        let wharf = Wharf::serve(&lookup(&format!("response_timeout: 1h, {durable}")));
        wharf.destination.answer(|_| (503, ()));
        wharf.post("{}").refused(502, "response_subscription");
        wharf.post("{").refused(422, "JSON");
        assert_eq!(wharf.settle(), "completed 1, error 2");
        assert_eq!(wharf.destination.at("/ask").len(), 1);
        assert_contains(wharf.run("port=In&status=completed")["error"].as_str().unwrap(), "the flow ended");
    }
}

#[test]
fn a_timeout_cancels_nothing_durable_and_everything_else() {
    for (durable, ledger) in [("true", "completed 2, suspended 1"), ("false", "completed 1, terminated 2")] {
        let audit = AUDIT.replace("type: send,", "type: send, state: stopped,");
        let wharf = Wharf::serve(&(lookup(&format!("response_timeout: 200ms, durable: {durable}")) + &audit));
        wharf.destination.answer(|_| (200, (pause(1000), "{}").1));
        wharf.post("{}").refused(504, "200ms");
        if durable == "true" {
            wharf.command("/applications/Shop/ports/Audit/start").expect(200);
        }
        assert_eq!(wharf.settle(), ledger);
    }
}

#[test]
fn a_non_durable_flow_ends_when_its_caller_leaves() {
    use std::io::Write;
    let wharf = Wharf::serve(&lookup("durable: false, response_timeout: 1h"));
    wharf.destination.answer(|_| (200, pause(5000)));
    let mut connection = std::net::TcpStream::connect(&wharf.url("")[7..]).unwrap();
    connection.write_all(b"POST /in HTTP/1.1\r\nHost: wharf\r\nContent-Length: 2\r\n\r\n{}").unwrap();
    wharf.destination.wait("/ask", 1);
    assert_eq!(wharf.ledger(), "running 2");
    drop(connection);
    assert_eq!(wharf.settle(), "completed 1, terminated 1");
}

#[test]
fn what_a_non_durable_flow_leaves_unfinished_is_stored_before_the_answer() {
    let wharf = Wharf::serve(&(lookup("durable: false") + AUDIT));
    wharf.destination.answer(|request| (200, (pause(if request.path == "/audit" { 3000 } else { 0 }), "{}").1));
    wharf.post(r#"{"id":1}"#).expect(200);
    wharf.destination.wait("/audit", 1);
    wharf.kill();
    wharf.destination.answer(|_| (200, ()));
    wharf.start();
    assert_eq!(wharf.destination.wait("/audit", 2)[1].text(), r#"{"id":1}"#);
}

#[test]
fn a_crash_closes_the_run_of_a_caller_who_was_waiting() {
    let wharf = Wharf::serve(&lookup("").replace("Ask: {", "Ask: { state: stopped,"));
    std::thread::scope(|scope| {
        scope.spawn(|| assert!(wharf.call("POST", &wharf.url("/in"), &[], "{}").is_err()));
        wharf.reach("waiting 1, running 1");
        wharf.kill();
    });
    wharf.start();
    wharf.reach("waiting 1, completed 1");
    assert_contains(wharf.run("port=In")["error"].as_str().unwrap(), "the caller was gone");
}

#[test]
fn a_reply_through_another_port_answers_the_oldest_caller_that_it_matches() {
    let wharf = Wharf::serve(
        r#"
        maps:
          Sign: { language: template, target: Reply, code: '{"key": {{Request.Promoted.Key}}, "reply": {{Message.Body}}}' }
        ports:
          In:
            type: receive
            mode: two_way
            adapter: { use: http, path: /in, anonymous: true, status: 201, headers: { X-Order: "{{Request.Promoted.Id}}" } }
            adapter_message_type: Order
            response_from: bus
            response_subscription: "coalesce(Promoted.For, Promoted.Id) == Request.Promoted.Id"
            response: { map: { universal: Sign } }
          Back: { type: receive, adapter: { use: http, path: /back, anonymous: true }, adapter_message_type: Reply }
          Ask: { type: send, subscription: '$IS(Order)', adapter: { use: http, url: $DEST/ask } }
        "#,
    );
    let answers = std::thread::scope(|scope| {
        let callers = [(1, "first"), (2, "other"), (1, "second")].into_iter().enumerate().map(|(before, (id, key))| {
            let wharf = &wharf;
            let caller = scope.spawn(move || wharf.post(json!({"id": id, "key": key}).to_string()).expect(201));
            wharf.destination.wait("/ask", before + 1);
            caller
        });
        let callers: Vec<_> = callers.collect();
        for (id, n) in [(1, 1), (1, 2), (2, 3), (2, 4)] {
            wharf.post_to("/back", &[], json!({"for": id, "n": n}).to_string()).expect(202);
        }
        callers.into_iter().map(|caller| caller.join().unwrap()).collect::<Vec<_>>()
    });
    let seen =
        answers.iter().map(|a| format!("{} {} {}", a.header("x-order"), a.json()["key"], a.json()["reply"]["n"]));
    assert_eq!(seen.collect::<Vec<_>>(), [r#"1 "first" 1"#, r#"2 "other" 3"#, r#"1 "second" 2"#]);
    assert_eq!(wharf.settle(), "completed 9, suspended 1");
}

#[test]
fn the_request_or_its_exception_can_be_the_response() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In:
            type: receive
            mode: two_way
            adapter: { use: http, path: /in, anonymous: true, status: '{{if(exists(Error.Stage), 400, 200)}}', headers: { X-Id: "{{coalesce(Promoted.Id, Error.Stage)}}" } }
            adapter_message_type: Order
            exception_message_type: Failed
            response_subscription: "true"
        "#,
    );
    assert_eq!(wharf.post(r#"{"id":4}"#).expect(200).header("x-id"), "4");
    assert_eq!(wharf.post("{").expect(400).header("x-id"), "Publish");
    assert_eq!(wharf.settle(), "completed 1, exception 1");
    wharf.post("{}").refused(502, "has no value");
}
