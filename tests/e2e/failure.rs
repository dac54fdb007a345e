//! Retries, exceptions, held runs, resume and terminate.

use crate::harness::*;

#[test]
fn spent_retries_go_down_the_exception_path_with_the_body_that_entered() {
    let wharf = Wharf::serve(
        r#"
        variables: { Who: {} }
        maps: { Blank: { language: template, target: Order, code: "[]" } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Out:
            type: send
            subscription: '$IS(Order)'
            solicit: { open_variables: { Who: ann }, map: { universal: Blank } }
            retry: { count: 2, interval: 10ms }
            adapter: { use: http, url: $DEST/out }
            exception_message_type: Failed
          Alert:
            type: send
            subscription: '$IS(Failed)'
            adapter:
              use: http
              url: $DEST/alert
              headers:
                X-Why: "{{Error.Port}} {{Error.Stage}} {{Error.MessageType}} {{Error.StatusCode}} {{Error.ResponseBody}} {{Variable.Who}} {{Promoted.Order.Id}}"
                X-Run: "{{Error.RunId}}"
        "#,
    );
    wharf.destination.answer(|request| if request.path == "/out" { (500, "broken") } else { (200, "") });
    wharf.order(1);
    assert_eq!(wharf.settle(), "completed 2, exception 1");
    let (alert, run) = (&wharf.destination.at("/alert")[0], wharf.run("status=exception"));
    assert_eq!((alert.text().as_str(), alert.header("x-why")), (r#"{"id":1}"#, "Out Adapter Order 500 broken ann 1"));
    assert_eq!((wharf.destination.at("/out").len(), &run["id"]), (3, &json!(alert.header("x-run"))));
    assert_eq!(run["steps"].as_array().unwrap().iter().filter(|step| step["error"].is_string()).count(), 3);
    assert_eq!(wharf.body_of(&run).text(), r#"{"id":1}"#);
}

#[test]
fn an_exception_raises_no_other_and_is_suspended_if_nobody_wants_it() {
    let wharf = Wharf::serve(
        r#"
        message_types:
          Order: { format: json, promotions: { Id: /id } }
          Failed: { format: json, promotions: { Id: /id } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order, exception_message_type: Failed }
          Alert: { type: send, subscription: '$IS(Failed) && Promoted.Id == null', adapter: { use: http, url: $DEST/alert }, exception_message_type: Failed }
        "#,
    );
    wharf.destination.answer(|_| (400, ()));
    let receipt = wharf.post("{oops").expect(202).json();
    assert_eq!((&receipt["published"], &receipt["failed"]), (&json!(0), &json!(1)));
    assert_eq!(wharf.settle(), "exception 1, error 1");
    assert_eq!(wharf.destination.texts("/alert"), ["{oops"]);

    wharf.order(1);
    assert_eq!(wharf.settle(), "exception 1, error 1, suspended 1");
    assert_contains(
        wharf.run("status=suspended")["error"].as_str().unwrap(),
        "no port subscribes to this Order message",
    );
}

#[test]
fn resume_never_repeats_a_send_that_succeeded() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Ask: { type: send, mode: two_way, subscription: '$IS(Order)', adapter: { use: http, url: $DEST/ask }, adapter_message_type: Reply }
          Out: { type: send, subscription: '$IS(Reply)', adapter: { use: http, url: "$DEST/out?{{Promoted.For}}" } }
        "#,
    );
    wharf.destination.answer(|_| (200, "<html>"));
    wharf.order(1);
    let run = wharf.run("status=error&promoted.Id=1");
    assert_eq!((wharf.body_of(&run).text().as_str(), &run["port"]), ("<html>", &json!("Ask")));
    wharf.restart();
    wharf.act(&run, "resume", &json!({"body": r#"{"for": 1}"#})).expect(200);
    assert_eq!(wharf.settle(), "completed 3");
    assert_eq!((wharf.destination.at("/ask").len(), wharf.destination.at("/out")[0].path.as_str()), (1, "/out?1"));
    assert_eq!(wharf.run("port=Ask")["id"], run["id"]);
    wharf.act(&run, "resume", &Value::Null).refused(409, "completed");
}

#[test]
fn an_edit_is_what_the_tokens_read_afterwards() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Out: { type: send, subscription: "true", adapter: { use: http, url: "$DEST/out?{{Promoted.Key}}" } }
        "#,
    );
    wharf.post_to("/in", &[("content-type", "application/x-order; charset=latin1")], "{}").expect(202);
    let run = wharf.run("status=error");
    assert_contains(run["error"].as_str().unwrap(), "{{Promoted.Key}} has no value");
    wharf.act(&run, "resume", &json!({"body": r#"{"key":"ø"}"#})).expect(200);
    let sent = &wharf.destination.wait("/out", 1)[0];
    assert_eq!(
        (sent.path.as_str(), sent.header("content-type")),
        ("/out?%C3%B8", "application/x-order; charset=utf-8")
    );
}

#[test]
fn held_runs_are_resumed_and_terminated_by_filter() {
    let unrouted = "
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
        ";
    let wharf = Wharf::serve(unrouted);
    in_parallel(700, 8, |id| wharf.order(id));
    assert_eq!(wharf.command("/runs/terminate?application=Shop&promoted.Id=3").json(), json!({"count": 1}));
    assert_eq!(wharf.body_of(&wharf.run("status=terminated")).text(), r#"{"id":3}"#);
    wharf.command("/runs/terminate").refused(400, "`application`");
    wharf.command("/runs/terminate?application=Shop&port=").refused(400, "`port` is empty");
    wharf.command("/runs/resume?application=Shop&status=completed").refused(422, "completed");

    wharf.save(&format!(r#"{unrouted}  Drop: {{ type: "null", subscription: "true" }}"#)).expect(200);
    assert_eq!(wharf.command("/runs/resume?application=Shop").json(), json!({"count": 699}));
    assert_eq!(wharf.settle(), "completed 1398, terminated 1");
}

#[test]
fn with_a_stated_retry_a_dead_destination_is_not_waited_for() {
    let application = r#"
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Out: { type: send, subscription: "true", retry: { count: 1, interval: 10ms }, adapter: { use: http, url: $DEST/out } }
        "#;
    let wharf = Wharf::serve_with(application, "", Destination::down());
    wharf.order(1);
    assert_eq!(wharf.settle(), "completed 1, error 1");
    assert_contains(wharf.run("status=error")["error"].as_str().unwrap(), &wharf.destination.url[7..]);
}
