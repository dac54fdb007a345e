//! What the subjects share.

use std::io::{Seek, Write};
use std::process::Command;

use super::Server;
use crate::harness::json;

pub const PASSWORD: &str = "wharf-secret";

impl Server {
    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    /// The usual settings to reach it over TLS.
    pub fn settings(&self) -> String {
        format!("host: localhost, port: {}, authentication: Login, ca: Ca", self.port)
    }

    /// An Application's `authentications`: `Login` and `Key` get in, `Ca` vouches for it, and `Client` is our certificate.
    pub fn authentications(&self) -> String {
        if self.name.is_empty() {
            return String::new();
        }
        let key = if self.name == "azurite" { "d2hhcmYtc2VjcmV0" } else { PASSWORD };
        let mut all = json!({
            "Login": {"type": "basic", "username": "wharf", "password": PASSWORD},
            "Key": {"type": "access_key", "id": "wharf", "key": key},
            "WrongLogin": {"type": "basic", "username": "wharf", "password": "not-the-secret"},
            "WrongKey": {"type": "access_key", "id": "wharf", "key": "bm90LXRoZS1zZWNyZXQ="},
            "Ca": {"type": "certificate", "certificate": self.read("ca.pem")},
            "Client": {"type": "certificate", "certificate": self.read("client.pem"), "private_key": self.read("client.key")},
        });
        if self.name == "openssh" {
            all["User"] = json!({"type": "ssh_key", "username": "wharf", "private_key": self.read("user"), "passphrase": PASSWORD});
        }
        format!("authentications: {all}")
    }
}

/// Runs a program that must succeed, and returns what it printed.
#[track_caller]
pub fn run(program: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
    let output = Command::new(program).args(arguments).env("NO_PROXY", "*").stdin(stdin).output().unwrap();
    assert!(output.status.success(), "{program} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn unhex(text: &str) -> Vec<u8> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}

/// Lines of a tag, a tab, and bytes in hex.
pub fn tagged_lines(printed: &[u8]) -> Vec<(String, Vec<u8>)> {
    let lines = str::from_utf8(printed).unwrap().lines().map(|line| line.split_once('\t').unwrap());
    lines.map(|(tag, bytes)| (tag.into(), unhex(bytes))).collect()
}
