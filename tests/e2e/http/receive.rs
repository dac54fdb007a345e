use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::harness::*;

const RELAY: &str = r#"
        message_types: { Any: { format: binary } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Any }
          Out: { type: send, subscription: "true", adapter: { use: http, url: $DEST/out } }"#;

/// Sends a request's head, and whatever else `rest` holds.
fn begin(wharf: &Wharf, rest: &str) -> TcpStream {
    let mut stream = TcpStream::connect(wharf.url("").trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    write!(stream, "POST /in HTTP/1.1\r\nHost: wharf\r\n{rest}").unwrap();
    stream
}

#[test]
fn paths_and_methods_choose_the_port_and_fill_the_context() {
    let wharf = Wharf::serve(
        r#"
        ports:
          One: { type: receive, adapter: { use: http, path: "/orders/{id}", methods: [put, PATCH], anonymous: true }, adapter_message_type: Failed }
          New: { type: receive, adapter: { use: http, path: /orders/new, anonymous: true }, adapter_message_type: Failed }
          Out:
            type: send
            subscription: '{{Config.PortName}} == "One"'
            adapter:
              use: http
              url: $DEST/out
              headers: { X-Seen: "{{Context.Method}}|{{Context.Path}}|{{Context.Path.id}}|{{Context.Query.q}}|{{Context.Header.X-WHO}}|{{Context.RemoteAddress}}" }
        "#,
    );
    let answer = wharf
        .call("PUT", &wharf.url("/orders/a%2F%C3%A9?q=1+%26+2"), &[("x-who", "Zoë")], "")
        .unwrap()
        .expect(202)
        .json();
    assert_eq!((&answer["published"], &answer["failed"]), (&json!(1), &json!(0)));
    assert_eq!(wharf.destination.wait("/out", 1)[0].header("x-seen"), "PUT|/orders/a%2F%C3%A9|a/é|1 & 2|Zoë|127.0.0.1");
    assert_eq!(wharf.run("port=Out")["flow_id"], answer["flow_id"]);

    wharf.post_to("/orders/new/", &[], "").expect(202);
    assert_eq!(wharf.run("status=suspended")["port"], "New");
    wharf.post_to("/orders", &[], "").refused(404, "/orders");
    assert_eq!(wharf.post_to("/orders/7", &[], "").refused(405, "PUT").header("allow"), "PATCH, PUT");
}

#[test]
fn each_authentication_admits_only_its_credential_even_when_stopped() {
    let port = |(name, ..): (&str, _, _)| {
        format!(
            "\n          {name}: {{ type: receive, adapter: {{ use: http, path: /{name}, authentication: {name} }}, adapter_message_type: Failed }}"
        )
    };
    let wharf = Wharf::serve(&format!("{AUTHENTICATIONS}\n        ports:{}", CREDENTIALS.map(port).concat()));
    for (name, header, value) in CREDENTIALS {
        let post = |headers: &[_], body| wharf.post_to(&format!("/{name}"), headers, body);
        let wrong = [value.replacen(['e', 'Z'], "f", 2), value[..value.len() - 1].into(), String::new()];
        for admitted in [202, 503] {
            assert_ne!(post(&[], SIGNED_BODY).refused(401, "header").header("www-authenticate"), "");
            wrong.iter().for_each(|wrong| _ = post(&[(header, wrong.as_str())], SIGNED_BODY).expect(401));
            post(&[(header, value)], "another body").expect(if name == "Hmac" { 401 } else { admitted });
            post(&[(header, value)], SIGNED_BODY).expect(admitted);
            wharf.command(&format!("/applications/Shop/ports/{name}/stop")).expect(200);
        }
        assert_eq!(post(&[(header, value)], SIGNED_BODY).refused(503, "stopped").header("retry-after"), "1");
    }
    assert_eq!(wharf.ledger(), "suspended 7");
}

#[test]
fn credentials_are_never_stored() {
    let wharf = Wharf::serve(&format!(
        "{AUTHENTICATIONS}
        ports:
          In: {{ type: receive, adapter: {{ use: http, path: /in, authentication: Key }}, adapter_message_type: Order }}"
    ));
    let secrets =
        ["authorization", "cookie", "proxy-authorization", "x-partner", "x-api-key"].map(|name| (name, "key-secret"));
    wharf.post_to("/in", &[&secrets[..], &[("x-other", "not-hidden")]].concat(), "{}").expect(202);
    let stored = wharf.stored();
    assert!(stored.contains("not-hidden") && !stored.contains("key-secret"));
}

#[test]
fn compressed_and_chunked_bodies_are_decoded() {
    let wharf = Wharf::serve(RELAY);
    wharf.post_to("/in", &[("content-encoding", "GZIP")], [gzip(b"one "), gzip(b"two")].concat()).expect(202);
    wharf.settle();
    let chunked = begin(&wharf, "Transfer-Encoding: chunked\r\n\r\n2\r\nth\r\n3\r\nree\r\n0\r\n\r\n");
    assert_contains(&read_message(&chunked), "202 Accepted");
    wharf.post_to("/in", &[("content-encoding", "br")], "x").refused(415, "br");
    wharf.post_to("/in", &[("content-encoding", "gzip")], &gzip(b"cut short")[..20]).refused(400, "Content-Encoding");
    let cut_short = begin(&wharf, "Content-Length: 10\r\n\r\nhalf");
    cut_short.shutdown(std::net::Shutdown::Write).unwrap();
    assert!(!read_message(&cut_short).contains("202 Accepted"));
    assert_eq!(wharf.settle(), "completed 4");
    assert_eq!(wharf.destination.texts("/out"), ["one two", "three"]);
    assert_eq!(wharf.destination.at("/out")[0].header("content-encoding"), "");
}

#[test]
fn a_body_past_a_limit_is_refused_by_its_name() {
    let wharf = Wharf::serve_with(RELAY, "[limits]\nbody = '1 KiB'\ndecompressed = '4 KiB'", Destination::up());
    let limit = "`body` limit of 1 KiB";
    assert_contains(&read_message(&begin(&wharf, "Content-Length: 1025\r\n\r\n")), limit);
    let endless = begin(&wharf, &format!("Transfer-Encoding: chunked\r\n\r\n401\r\n{}\r\n", "x".repeat(1025)));
    assert_contains(&read_message(&endless), limit);
    assert!(
        read_message(&begin(&wharf, "Expect: 100-continue\r\nContent-Length: 1025\r\n\r\n"))
            .starts_with("HTTP/1.1 413")
    );
    // Many senders read nothing until they have written everything.
    let stubborn = begin(&wharf, &format!("Content-Length: 20000000\r\n\r\n{}", "x".repeat(20_000_000)));
    assert_contains(&read_message(&stubborn), limit);
    let packed = |size| wharf.post_to("/in", &[("content-encoding", "gzip")], gzip(&vec![b'x'; size]));
    packed(4097).refused(413, "`decompressed` limit of 4 KiB");
    packed(4096).expect(202);
    wharf.post([b'x'; 1024]).expect(202);
    assert_eq!(wharf.settle(), "completed 4");
}

#[test]
fn bodies_being_received_count_against_the_memory_limit() {
    let wharf = Wharf::serve_with(RELAY, "[limits]\nmemory = '64 KiB'", Destination::up());
    let mut slow = begin(&wharf, &format!("Content-Length: 200001\r\n\r\n{}", "x".repeat(200_000)));
    // A request that came while the slow one was still growing would be the one to stay.
    pause(500);
    assert_eq!(wharf.post("small").refused(503, "`memory` limit").header("retry-after"), "1");
    slow.write_all(b"x").unwrap();
    assert_contains(&read_message(&slow), "202 Accepted");
    wharf.settle();
    wharf.post("small").expect(202);
}

#[test]
fn a_charset_in_the_content_type_is_read_and_the_bytes_pass_through() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Out: { type: send, subscription: "true", adapter: { use: http, url: "$DEST/out?id={{Promoted.Id}}" } }"#,
    );
    let (content_type, body) = ("application/json; charset=ISO-8859-1", b"{\"id\":\"caf\xe9\"}");
    wharf.post_to("/in", &[("content-type", content_type)], body).expect(202);
    let sent = &wharf.destination.wait("/out", 1)[0];
    assert_eq!(
        (sent.path.as_str(), sent.header("content-type"), &sent.body[..]),
        ("/out?id=caf%C3%A9", content_type, &body[..])
    );
}

#[test]
fn a_two_way_port_renders_its_answer() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In:
            type: receive
            mode: two_way
            adapter_message_type: Order
            response_subscription: "true"
            adapter: { use: http, path: /in, anonymous: true, status: "{{Promoted.Total}}", content_type: text/x-order, headers: { Location: "/orders/{{Request.Promoted.Id}}" } }"#,
    );
    let answer = wharf.post(r#"{"id":"é","total":201}"#).expect(201);
    assert_eq!((answer.header("location"), answer.header("content-type")), ("/orders/é", "text/x-order"));
    assert_eq!(answer.text(), r#"{"id":"é","total":201}"#);
    assert_eq!(wharf.run("port=In")["flow_id"], answer.header("wharf-flow-id"));
    assert!(wharf.post(r#"{"id":7,"total":99}"#).refused(502, "not an HTTP status").json()["flow_id"].is_string());
    wharf.post(r#"{"id":"7\r\nSet-Cookie: a=b","total":200}"#).refused(502, "line break");
}

#[test]
fn no_request_is_refused_while_saves_change_and_rename_the_port() {
    let (wharf, done) = (Wharf::serve(RELAY), AtomicBool::new(false));
    let mut slow = begin(&wharf, "Content-Length: 4\r\n\r\nsl");
    let posted = in_parallel(4, 4, |lane| {
        if lane > 0 {
            return std::iter::from_fn(|| (!done.load(Ordering::Relaxed)).then(|| wharf.post("x").status)).collect();
        }
        let save = |n: usize| {
            wharf.save(&format!("{}\n        constants: {{ N: {n} }}", RELAY.replace("In:", &format!("In{}:", n / 2))))
        };
        let refused: Vec<_> = (0..30).map(save).filter(|saved| saved.status >= 300).map(|saved| saved.status).collect();
        done.store(true, Ordering::Relaxed);
        refused
    });
    slow.write_all(b"ow").unwrap();
    assert_contains(&read_message(&slow), "202 Accepted");
    assert_eq!(posted.iter().flatten().find(|status| **status != 202), None);
    assert_eq!(wharf.settle(), format!("completed {}", 2 * (posted.concat().len() + 1)));
}

#[test]
fn a_shutdown_answers_the_request_in_hand() {
    let wharf = Wharf::serve(RELAY);
    let mut slow = begin(&wharf, "Expect: 100-continue\r\nContent-Length: 4\r\n\r\n");
    assert_contains(&read_message(&slow), "100 Continue");
    let address = slow.peer_addr().unwrap();
    std::thread::scope(|scope| {
        let stopping = scope.spawn(|| wharf.stop());
        eventually("the listener to close", || TcpStream::connect(address).err());
        slow.write_all(b"late").unwrap();
        assert_contains(&read_message(&slow), "202 Accepted");
        assert!(stopping.join().unwrap().success());
    });
}

#[test]
fn wrong_settings_are_refused_when_saved() {
    Wharf::serve(RELAY).assert_adapters_refused(
        "type: receive",
        &[
            ("use: http, path: /a", "anonymous"),
            ("use: http, path: /a, authentication: Nobody", "Nobody"),
            ("use: http, path: a, anonymous: true", "starts with a slash"),
            ("use: http, path: '/{{Message.Id}}', anonymous: true", "only constants"),
            ("use: http, path: /a, anonymous: true, methods: [PSOT]", "did you mean `POST`"),
            ("use: http, path: /a, anonymous: true, status: 200", "only for two-way"),
            ("use: http, path: '/b/{x}', anonymous: true } }\n  Q: { type: receive, adapter: { use: http, path: '/b/{y}/', anonymous: true", "POST /b/"),
        ],
    );
}
