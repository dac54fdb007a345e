//! HTTPS, against `openssl s_server`.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use crate::harness::*;

#[test]
fn a_server_is_called_only_with_a_trusted_certificate_for_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let openssl = |arguments: &str| {
        let mut command = Command::new("openssl");
        command.args(arguments.split(' ')).current_dir(folder.path()).stderr(Stdio::null());
        command
    };
    for name in ["server", "other"] {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
        let create = format!("req -x509 {key} -subj /CN={name} {extensions} -keyout {name}.key -out {name}.pem");
        assert!(openssl(&create).status().unwrap().success());
    }
    let log = folder.path().join("log");
    let mut serve = openssl("s_server -www -accept 127.0.0.1:0 -cert server.pem -key server.key");
    let _server = Killed(serve.stdout(File::create(&log).unwrap()).spawn().unwrap());
    let port: u16 = eventually("openssl to listen", || {
        fs::read_to_string(&log).ok()?.split_once("127.0.0.1:")?.1.split_once('\n')?.0.parse().ok()
    });

    let cases = [
        ("127.0.0.1", "server.pem", ""),
        ("127.0.0.1", "other.pem", "UnknownIssuer"),
        ("localhost", "server.pem", "not valid for name"),
    ];
    for (host, trusted, refusal) in cases {
        let yaml = format!(
            "
            ports:
              In: {{ type: receive, adapter: $IN, adapter_message_type: Order }}
              Out: {{ type: send, subscription: 'true', retry: {{ count: 0 }}, adapter: {{ use: http, method: GET, url: 'https://{host}:{port}/' }} }}"
        );
        let (wharf, mut command) = (Wharf::prepare(&yaml, "", Destination::down()), Command::new(BIN));
        command.env("SSL_CERT_FILE", folder.path().join(trusted));
        wharf.launch(command, &["--apply", "application.yaml"]);
        wharf.order(1);
        match refusal {
            "" => assert_eq!(wharf.settle(), "completed 2"),
            _ => assert_contains(wharf.run("status=error")["error"].as_str().unwrap(), refusal),
        }
    }
}
