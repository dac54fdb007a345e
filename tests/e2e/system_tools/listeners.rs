//! TLS on Wharf's listeners, with certificates from `openssl` and `curl` as the client.

use std::fs;
use std::process::Command;

use crate::harness::*;

const APPLICATION: &str = r#"
    ports:
      In: { type: receive, adapter: $IN, adapter_message_type: Order }
      Out: { type: send, subscription: "true", adapter: { use: http, url: $DEST/out, headers: { X-Client: "{{coalesce(Context.ClientSubject, 'nobody')}}" } } }
    "#;
const SERVER: &str = "certificate = 'server.pem'\nkey = 'server.key'";

/// Runs a program in the server's folder. Returns its output, as `Err` if it failed.
fn run(wharf: &Wharf, line: &str) -> Result<String, String> {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).current_dir(wharf.home.path()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(text) } else { Err(text) }
}

/// Makes `NAME.pem` and `NAME.key`. One without an `issuer` is an authority.
fn certify(wharf: &Wharf, name: &str, issuer: Option<&str>) {
    let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let issued = issuer.map(|issuer| format!("-CA {issuer}.pem -CAkey {issuer}.key {leaf}")).unwrap_or_default();
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    run(
        wharf,
        &format!("openssl req -x509 {key} -subj /O=Example/CN={name} {issued} -keyout {name}.key -out {name}.pem"),
    )
    .unwrap();
}

fn prepare(config: &str) -> Wharf {
    let wharf = Wharf::prepare(APPLICATION, config, Destination::up());
    ["ca", "other-ca"].iter().for_each(|name| certify(&wharf, name, None));
    certify(&wharf, "server", Some("ca"));
    wharf
}

fn curl(wharf: &Wharf, arguments: &str) -> Result<String, String> {
    run(wharf, &format!("curl -sS --fail --noproxy * --max-time 30 {arguments}"))
}

#[test]
fn both_listeners_speak_tls_and_take_up_a_renewed_certificate() {
    let wharf = prepare(&format!("[admin_tls]\n{SERVER}\n[http_tls]\n{SERVER}"));
    wharf.launch(Command::new(BIN), &["--apply", "application.yaml"]);
    let (port, admin) = (wharf.url("/in"), wharf.admin_url("/healthz"));
    // One that never makes its handshake holds up no other, nor the shutdown.
    let _idle = std::net::TcpStream::connect(wharf.url("").trim_start_matches("https://")).unwrap();
    assert_contains(&curl(&wharf, &format!("--cacert ca.pem -d {{}} {port}")).unwrap(), "flow_id");
    assert_eq!(wharf.destination.wait("/out", 1)[0].header("x-client"), "nobody");
    for url in [&admin, &port] {
        curl(&wharf, &format!("-d {{}} {}", url.replace("https", "http"))).unwrap_err();
    }

    fs::write(wharf.path("server.pem"), "half written").unwrap();
    eventually("the warning", || wharf.log().contains("the old certificate stays in use").then_some(()));
    assert_eq!(curl(&wharf, &format!("--cacert ca.pem {admin}")).unwrap(), "ok\n");
    certify(&wharf, "server", Some("other-ca"));
    eventually("the new certificate", || curl(&wharf, &format!("--cacert other-ca.pem {admin}")).ok());
    eventually("the new certificate", || curl(&wharf, &format!("--cacert other-ca.pem -d {{}} {port}")).ok());
    assert!(wharf.stop().success());
}

#[test]
fn with_a_client_ca_only_its_clients_connect_and_their_subject_is_known() {
    let wharf = prepare(&format!("[http_tls]\n{SERVER}\nclient_ca = 'ca.pem'"));
    certify(&wharf, "partner", Some("ca"));
    certify(&wharf, "stranger", Some("other-ca"));
    wharf.launch(Command::new(BIN), &["--apply", "application.yaml"]);
    let post = |client: &str| curl(&wharf, &format!("--cacert ca.pem {client} -d {{}} {}", wharf.url("/in")));
    post("").unwrap_err();
    post("--cert stranger.pem --key stranger.key").unwrap_err();
    post("--cert partner.pem --key partner.key").unwrap();
    assert_eq!(wharf.settle(), "completed 2");
    assert_eq!(wharf.destination.at("/out")[0].header("x-client"), "CN=partner,O=Example");
}

#[test]
fn unusable_files_stop_the_start_and_are_named() {
    let wharf = prepare("");
    let cases = [
        ("server.pem", "absent.key", "absent.key cannot be read"),
        ("server.key", "server.key", "server.key holds no certificate"),
        ("server.pem", "server.pem", "holds no unencrypted private key"),
        ("server.pem", "ca.key", "cannot be used with the key"),
    ];
    for (certificate, key, cause) in cases {
        fs::write(wharf.path("wharf.toml"), format!("[http_tls]\ncertificate = '{certificate}'\nkey = '{key}'"))
            .unwrap();
        wharf.spawn(Command::new(BIN), &[]);
        eventually(cause, || Some(wharf.log()).filter(|log| log.contains("[http_tls]") && log.contains(cause)));
        wharf.kill();
    }
}
