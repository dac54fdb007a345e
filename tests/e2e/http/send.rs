use std::io::Write;
use std::net::TcpListener;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::*;
use crate::harness::*;

/// `In`, and a send port `Out` with these further keys and adapter settings. Responses and failures go to `/seen`.
fn serve(port: &str, adapter: &str) -> Wharf {
    let yaml = format!(
        r#"{AUTHENTICATIONS}
        ports:
          In: {{ type: receive, adapter: $IN, adapter_message_type: Order }}
          Out: {{ type: send, subscription: '$IS(Order)', adapter: {{ use: http, {adapter} }}, {port} }}
          Seen:
            type: send
            subscription: '$IS(Failed)'
            adapter:
              use: http
              url: $DEST/seen
              headers:
                X-Status: "{{{{coalesce(Error.StatusCode, Context.StatusCode, 0)}}}}"
                X-More: "{{{{coalesce(Error.ResponseBody, Context.Header.Set-Cookie, Context.Header.ETag, '')}}}}""#
    );
    Wharf::serve_with(&yaml, "[limits]\nbody = '4 KiB'\ndecompressed = '8 KiB'", Destination::up())
}

const ONCE: &str = "retry: { count: 0 }";
const TWO_WAY: &str = "mode: two_way, adapter_message_type: Failed, retry: { count: 2, interval: 10ms }";

fn id(request: &Exchange) -> u16 {
    request.json()["id"].as_u64().unwrap() as u16
}

fn error_of(wharf: &Wharf, id: usize) -> String {
    wharf.run(&format!("status=error&promoted.Id={id}"))["error"].as_str().unwrap().into()
}

#[test]
fn values_keep_to_their_place_in_the_url_and_headers() {
    let wharf = serve(
        ONCE,
        r#"url: "$DEST/o/{{Promoted.Key}}?k={{Promoted.Key}}", method: put, content_type: text/plain, headers: { X-Key: "{{Promoted.Key}}" }"#,
    );
    wharf.post(r#"{"key":"a/b?c&d=é {{x}}"}"#).expect(202);
    let encoded = "a%2Fb%3Fc%26d%3D%C3%A9%20%7B%7Bx%7D%7D";
    let sent = &wharf.destination.wait(&format!("/o/{encoded}"), 1)[0];
    assert_eq!((sent.method.as_str(), &sent.path), ("PUT", &format!("/o/{encoded}?k={encoded}")));
    assert_eq!((sent.header("x-key"), sent.header("content-type")), ("a/b?c&d=é {{x}}", "text/plain"));
    for (id, key, cause) in [(1, r#""..""#, "`..`"), (2, r#""a\nb""#, "line break"), (3, "null", "has no value")] {
        wharf.post(format!(r#"{{"id":{id},"key":{key}}}"#)).expect(202);
        assert_contains(&error_of(&wharf, id), cause);
    }
}

#[test]
fn a_get_has_no_body() {
    let wharf = serve(ONCE, "url: $DEST/out, method: GET");
    wharf.order(1);
    let sent = &wharf.destination.wait("/out", 1)[0];
    assert_eq!((sent.method.as_str(), sent.text().as_str(), sent.header("content-type")), ("GET", "", ""));
}

#[test]
fn each_authentication_is_presented() {
    let port = |(name, ..): (&str, _, _)| {
        format!(
            "\n          {name}: {{ type: send, subscription: 'true', adapter: {{ use: http, url: $DEST/{name}, authentication: {name} }} }}"
        )
    };
    let receive = "In: { type: receive, adapter: $IN, adapter_message_type: Failed }";
    let wharf = Wharf::serve(&format!(
        "{AUTHENTICATIONS}\n        ports:\n          {receive}{}",
        CREDENTIALS.map(port).concat()
    ));
    wharf.post(SIGNED_BODY).expect(202);
    for (name, header, value) in CREDENTIALS {
        assert_eq!(wharf.destination.wait(&format!("/{name}"), 1)[0].header(header), value);
    }
}

#[test]
fn the_status_says_whether_to_succeed_retry_or_give_up() {
    let wharf = serve(TWO_WAY, "url: $DEST/out, accept_status: [404]");
    wharf.destination.answer(|request| {
        let status = if request.path == "/out" { id(request) } else { 200 };
        (status, ([("etag", "v1"), ("set-cookie", "session=1")], if status == 204 { "" } else { "kept" }))
    });
    let attempts = [(202, 1), (204, 1), (404, 1), (400, 1), (401, 1), (408, 3), (425, 3), (429, 3), (500, 3), (503, 3)];
    attempts.iter().for_each(|(status, _)| _ = wharf.order(*status as usize));
    assert_eq!(wharf.settle(), "completed 16, error 7");
    let sent = wharf.destination.at("/out");
    assert_eq!(
        attempts.map(|(status, _)| (status, sent.iter().filter(|request| id(request) == status).count())),
        attempts
    );
    let describe = |seen: &Exchange| format!("{} {} {}", seen.header("x-status"), seen.header("x-more"), seen.text());
    let mut seen: Vec<_> = wharf.destination.at("/seen").iter().map(describe).collect();
    seen.sort();
    assert_eq!(seen, ["202 v1 kept", "204 v1 ", "404 v1 kept"]);
    assert_contains(&error_of(&wharf, 503), "503 Service Unavailable");
}

#[test]
fn a_failure_keeps_the_reply_but_no_credential() {
    let wharf = serve("exception_message_type: Failed", "url: '$DEST/out?code=query-secret', authentication: Bearer");
    wharf.destination.answer(|request| {
        (if request.path == "/seen" { 200 } else { 403 }, format!("not {}", request.header("authorization")))
    });
    wharf.order(1);
    let seen = &wharf.destination.wait("/seen", 1)[0];
    assert_eq!((seen.header("x-status"), seen.header("x-more")), ("403", "not <secret>"));
    let run = wharf.run("status=exception").to_string();
    assert!(run.contains("/out") && !run.contains("-secret"), "{run}");
}

#[test]
fn retry_when_is_checked_first_and_retry_after_is_honoured() {
    let wharf =
        serve(TWO_WAY, r#"url: $DEST/out, retry_when: '{{Message.Body}} == "busy" || {{Context.StatusCode}} == 409'"#);
    let times = std::sync::Arc::new(Mutex::new(vec![]));
    let noted = times.clone();
    wharf.destination.answer(move |_| {
        let mut times = noted.lock().unwrap();
        times.push(Instant::now());
        let (status, pause, body) = [(200, "0", "busy"), (409, "1", ""), (200, "0", "done")][(times.len() - 1).min(2)];
        (status, ([("retry-after", pause)], body))
    });
    wharf.order(1);
    assert_eq!(wharf.destination.wait("/seen", 1)[0].text(), "done");
    let times = times.lock().unwrap();
    assert!(times[2] - times[1] >= Duration::from_millis(990));
}

#[test]
fn redirects_keep_the_request_and_leave_credentials_at_their_origin() {
    let (wharf, other) =
        (serve(ONCE, "url: $DEST/out, authentication: Key, headers: { X-Token: mine }"), Destination::up());
    let elsewhere = format!("{}/there", other.url);
    wharf.destination.answer(move |request| {
        let (status, location) = match (request.path.as_str(), id(request)) {
            (_, 1) => (307, "/out"),
            ("/out", status) => (status, "/moved"),
            _ => (308, elsewhere.as_str()),
        };
        (status, [("location", location.to_owned())])
    });
    wharf.order(307);
    let (there, moved) = (&other.wait("/there", 1)[0], &wharf.destination.at("/moved")[0]);
    let parts = |request: &Exchange| {
        ["x-partner", "x-token"].map(|name| request.header(name)).join(",") + &request.method + &request.text()
    };
    assert_eq!([parts(moved), parts(there)], [r#"key-secret,minePOST{"id":307}"#, r#",POST{"id":307}"#]);
    assert_eq!(there.header("idempotency-key"), moved.header("idempotency-key"));
    assert_eq!(format!("http://{}", there.header("host")), other.url);
    for (id, cause) in
        [(301, format!("{}/moved", wharf.destination.url)), (302, "/moved".into()), (1, "more than 10".into())]
    {
        wharf.order(id);
        assert_contains(&error_of(&wharf, id), &cause);
    }
    assert_eq!(wharf.destination.at("/moved").len(), 1);
}

#[test]
fn allowed_hosts_bind_the_message_and_redirects() {
    let (allowed, other) = (Destination::up(), Destination::up());
    let wharf = serve(
        ONCE,
        &format!("url: '{{{{Promoted.Key}}}}/out', allowed_hosts: ['{}']", &allowed.url["http://".len()..]),
    );
    let elsewhere = format!("{}/out", other.url);
    allowed.answer(move |request| (if id(request) == 2 { 307 } else { 200 }, [("location", elsewhere.clone())]));
    for (id, url) in [(1, &allowed.url), (2, &allowed.url), (3, &other.url)] {
        wharf.post(json!({"id": id, "key": url}).to_string()).expect(202);
    }
    assert_eq!(wharf.settle(), "completed 4, error 2");
    [2, 3].into_iter().for_each(|id| assert_contains(&error_of(&wharf, id), "not in `allowed_hosts`"));
    assert_eq!((allowed.at("/out").len(), other.at("/out").len()), (2, 0));
}

#[test]
fn replies_are_decoded_and_bounded() {
    for (port, ledger) in [(TWO_WAY, "completed 5, error 2"), (ONCE, "completed 6")] {
        let wharf = serve(port, "url: $DEST/out");
        wharf.destination.answer(|request| {
            let (encoding, body) = match if request.path == "/out" { id(request) } else { 0 } {
                1 => ("gzip", gzip(b"unpacked")),
                2 => ("gzip", gzip(&[0; 8193])),
                3 => ("identity", vec![0; 4097]),
                _ => ("identity", vec![]),
            };
            (200, ([("content-encoding", encoding)], body))
        });
        (1..=3).for_each(|id| _ = wharf.order(id));
        assert_eq!((wharf.settle().as_str(), wharf.destination.at("/out").len()), (ledger, 3));
        if port == TWO_WAY {
            assert_eq!(wharf.destination.texts("/seen"), ["unpacked"]);
            assert_contains(&error_of(&wharf, 2), "`decompressed` limit");
            assert_contains(&error_of(&wharf, 3), "`body` limit");
        }
    }
}

#[test]
fn silence_and_a_refused_connection_are_named() {
    let (silent, down) = (TcpListener::bind("127.0.0.1:0").unwrap(), Destination::down());
    let cases = [
        (format!("http://{}", silent.local_addr().unwrap()), "`timeout` of 500ms"),
        (down.url.clone(), "cannot connect"),
    ];
    for (url, cause) in cases {
        let wharf = serve(ONCE, &format!("url: '{url}', timeout: 500ms"));
        wharf.order(1);
        assert_contains(&error_of(&wharf, 1), cause);
    }
}

#[test]
fn a_kept_connection_that_the_server_closes_costs_no_attempt() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let wharf = serve(ONCE, &format!("url: 'http://{}'", listener.local_addr().unwrap()));
    let answer = |mut stream: &TcpStream| stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
    listener.set_nonblocking(true).unwrap();
    let accept = || {
        let (stream, _) = eventually("a connection", || listener.accept().ok());
        stream.set_nonblocking(false).unwrap();
        (read_message(&stream), stream)
    };
    wharf.order(1);
    let (_, kept) = accept();
    answer(&kept);
    wharf.settle();
    let unanswered = std::thread::spawn(move || read_message(&kept));
    wharf.order(2);
    let (again, fresh) = accept();
    answer(&fresh);
    assert_eq!((unanswered.join().unwrap(), wharf.settle().as_str()), (again, "completed 4"));

    // On a new connection the same is a failure of the destination.
    drop(fresh);
    wharf.order(3);
    drop(accept());
    assert_contains(&error_of(&wharf, 3), "gave no answer");
}

#[test]
fn a_trace_reaches_every_send_of_its_flow_past_a_response_and_a_restart() {
    let wharf = serve(TWO_WAY, "url: $DEST/out");
    wharf.command("/applications/Shop/ports/Seen/stop").expect(200);
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    wharf.post_to("/in", &[("traceparent", parent), ("tracestate", "a=1"), ("tracestate", "b=2")], "{}").expect(202);
    wharf.reach("waiting 1, completed 2");
    wharf.restart();
    wharf.command("/applications/Shop/ports/Seen/start").expect(200);
    let mut parent_ids = std::collections::BTreeSet::from([parent[36..52].to_owned()]);
    for sent in ["/out", "/seen"].map(|path| wharf.destination.wait(path, 1).remove(0)) {
        let header = sent.header("traceparent");
        assert_eq!((&header[..36], &header[52..], sent.header("tracestate")), (&parent[..36], "-01", "a=1,b=2"));
        assert!(parent_ids.insert(header[36..52].into()));
    }
    wharf.post_to("/in", &[("traceparent", "nonsense"), ("tracestate", "a=1")], "{}").expect(202);
    let untraced = &wharf.destination.wait("/out", 2)[1];
    assert_eq!((untraced.header("traceparent"), untraced.header("tracestate")), ("", ""));
}

#[test]
fn wrong_settings_are_refused_when_saved() {
    serve(ONCE, "url: $DEST").assert_adapters_refused(
        "type: send, subscription: 'false', state: stopped",
        &[
            ("use: http, url: example.test/x", "not a URL"),
            ("use: http, url: 'ftp://example.test/{{Message.Id}}'", "http://"),
            ("use: http, url: 'http://me:pw@example.test'", "`basic` authentication"),
            ("use: http, url: '{{Message.Body}}'", "allowed_hosts"),
            ("use: http, url: 'http://{{Message.Body}}.example.test/'", "allowed_hosts"),
            ("use: http, url: '$DEST{{Message.Body}}'", "allowed_hosts"),
            ("use: http, url: $DEST, allowed_hosts: [example.test]", "not in `allowed_hosts`"),
            ("use: http, url: $DEST, headers: { Content-Length: 1 }", "only Wharf"),
            ("use: http, url: $DEST, headers: { a b: 1 }", "name of a header"),
            ("use: http, url: $DEST, accept_status: [4040]", "4040"),
            ("use: http, url: $DEST, retry_when: '{{Context.Status}} == 1'", "StatusCode"),
        ],
    );
}
