//! The `http` send adapter with a proxy, certificates and a token provider.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use super::send_port;
use super::subjects::Server;
use crate::harness::*;

#[test]
fn requests_go_through_a_proxy_and_present_a_certificate() {
    let proxy = Server::start("tinyproxy");
    let path = |name| proxy.path(name);
    let tls = format!(
        "[http_tls]\ncertificate = {:?}\nkey = {:?}\nclient_ca = {:?}",
        path("server.pem"),
        path("server.key"),
        path("ca.pem")
    );
    let passes_on = send_port("", "use: http, url: $DEST/out, headers: { X: '{{Context.ClientSubject}}' }", "");
    let partner = Wharf::serve_with(passes_on.trim_start(), &tls, Destination::up());

    let wharf = Wharf::serve("");
    let through = |login| format!("proxy: 'http://127.0.0.1:{}', proxy_authentication: {login}", proxy.port);
    let (plain, secure) = ("url: $DEST/plain?a=1", format!("url: '{}', ca: Ca", partner.url("/in")));
    let send = |settings: String| {
        wharf.save(&send_port(&proxy.authentications(), &format!("use: http, {settings}"), "")).expect(200)
    };
    for settings in [
        format!("{secure}, client_certificate: Client"),
        format!("{secure}, client_certificate: Client, {}", through("Login")),
        format!("{plain}, {}", through("Login")),
    ] {
        send(settings);
        wharf.order(1);
        assert!(!wharf.settle().contains("error"), "{}", wharf.run("status=error"));
    }
    assert!(partner.destination.wait("/out", 2).iter().all(|request| request.header("x") == "CN=wharf"));
    let request = &wharf.destination.wait("/plain", 1)[0];
    assert_eq!([&request.path, request.header("proxy-authorization")], ["/plain?a=1", ""]);
    assert_contains(request.header("via"), "tinyproxy");
    assert_contains(&proxy.read("log"), "CONNECT 127.0.0.1");

    let mistakes = [
        (secure.clone(), "CertificateRequired"),
        (secure.replace("ca: Ca", "client_certificate: Client"), "UnknownIssuer"),
        (format!("{secure}, {}", through("WrongLogin")), "through the proxy"),
        (format!("{plain}, proxy: 'http://127.0.0.1:{}'", proxy.port), "proxy authentication required"),
    ];
    for (settings, cause) in mistakes {
        send(settings);
        assert_contains(&wharf.failure_of("{}"), cause);
    }
}

#[test]
fn a_token_is_shared_until_it_is_refused() {
    let mut node = Command::new("node");
    node.args([concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/oidc/provider.js"), "http://127.0.0.1:1/"]);
    let mut provider = Killed(node.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::new(provider.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let issuer = lines.find(|line| line.starts_with("http")).unwrap();
    let yaml = |secret: &str, more: &str| {
        let grant = format!(
            "type: oauth2, token_url: {issuer}/token, client_id: 'port:1', client_secret: '{secret}', scope: orders, {more}"
        );
        send_port(
            &format!("authentications: {{ Api: {{ {grant} }} }}"),
            "use: http, url: $DEST/out, authentication: Api",
            "",
        )
    };
    let wharf = Wharf::serve(&yaml("s3cret +&%", ""));
    in_parallel(20, 20, |id| wharf.order(id));
    wharf.reach("completed 40");
    let tokens =
        || wharf.destination.at("/out").iter().map(|one| one.header("authorization").to_owned()).collect::<Vec<_>>();
    let first = tokens()[0].clone();
    assert_eq!(tokens(), vec![first.clone(); 20]);
    let asks =
        format!("token={}&client_id=port%3A1&client_secret=s3cret+%2B%26%25", first.trim_start_matches("Bearer "));
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let known = wharf.call("POST", &format!("{issuer}/token/introspection"), &form, asks).unwrap().json();
    assert_eq!([&known["active"], &known["scope"]], [&json!(true), &json!("orders")]);

    let revoked = first.clone();
    wharf.destination.answer(move |request| (if request.header("authorization") == revoked { 401 } else { 200 }, ""));
    wharf.order(20);
    wharf.reach("completed 42");
    assert!(tokens().len() == 22 && tokens()[21] != first);
    wharf.destination.answer(|request| (401, request.header("authorization").to_owned()));
    assert_contains(&wharf.failure_of("{}"), "401");
    assert_eq!(tokens().len(), 24);
    assert!(!wharf.run("status=error").to_string().contains(tokens()[23].trim_start_matches("Bearer ")));

    assert_contains(
        &wharf.test_connection(&yaml("s3cret +&%", "credentials_in: body"), "Out").unwrap(),
        "a token was granted",
    );
    assert_contains(&wharf.test_connection(&yaml("wrong", ""), "Out").unwrap_err(), "invalid_client");
    assert!(!wharf.get("/applications/Shop").text().contains("s3cret"));
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    let grant = "authentications: { Api: { type: oauth2, token_url: $DEST/token, client_id: a, client_secret: b } }";
    let (wharf, granted) =
        (Wharf::serve(&send_port(grant, "use: http, url: $DEST/out, authentication: Api", "")), Mutex::new(0));
    wharf.destination.answer(move |request| {
        *granted.lock().unwrap() += usize::from(request.path == "/token");
        (200, json!({"access_token": format!("t{}", granted.lock().unwrap()), "expires_in": "1"}).to_string())
    });
    for (id, token) in ["Bearer t1", "Bearer t2"].into_iter().enumerate() {
        wharf.order(id);
        assert_eq!(wharf.destination.wait("/out", id + 1)[id].header("authorization"), token);
        pause(1000);
    }
}

/// Node's own parser reads the form.
#[test]
fn a_form_carries_fields_and_the_message_as_a_file() {
    let parts =
        "multipart: [{ name: note, value: '{{Promoted.Key}}' }, { name: file, file_name: '{{Promoted.Id}}.json' }]";
    let wharf = Wharf::serve(&send_port("", &format!("use: http, url: $DEST/out, {parts}"), ""));
    let order = json!({"id": "blå \"x\"", "key": "a\r\n--b"}).to_string();
    wharf.post_to("/in", &[("content-type", "application/json")], &order).expect(202);
    let request = wharf.destination.wait("/out", 1).remove(0);
    let read = "const form = await new Response(fs.readFileSync(0), { headers: { 'content-type': process.argv[1] } }).formData();
        const file = form.get('file'); console.log(JSON.stringify([form.get('note'), file.name, file.type, await file.text()]))";
    let script = format!("import fs from 'node:fs'; {read}");
    let printed = super::subjects::run(
        "node",
        &["--input-type=module", "-e", &script, request.header("content-type")],
        &request.body,
    );
    assert_eq!(
        serde_json::from_slice::<Value>(&printed).unwrap(),
        json!(["a\r\n--b", "blå \"x\".json", "application/json", order])
    );
}
