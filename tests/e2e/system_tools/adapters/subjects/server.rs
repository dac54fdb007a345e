//! An instance of a server that `tests/servers` runs, in a folder and on ports of its own.

use std::io::{Seek, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::harness::json;

pub const PASSWORD: &str = "wharf-secret";
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/servers");
const PORTS_EACH: u16 = 10;

pub struct Server {
    /// Empty for SQLite, which has no process.
    pub name: &'static str,
    pub port: u16,
    home: tempfile::TempDir,
}

impl Server {
    pub fn start(name: &'static str) -> Server {
        // Servers run as other users, who cannot enter a build folder.
        let server = Server { name, port: free_ports(), home: tempfile::tempdir_in("/var/tmp").unwrap() };
        server.control("start");
        server
    }

    pub fn control(&self, command: &str) {
        if !self.name.is_empty() {
            let output = self.script(command).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(self.name).join(relative)
    }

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

    fn script(&self, command: &str) -> Command {
        let mut script = Command::new(SCRIPT);
        script.args([command, self.name]).env("WHARF_SERVER_DATA", self.home.path());
        script.env("WHARF_SERVER_PORT", self.port.to_string());
        script
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = std::fs::read_to_string(self.path("log")).unwrap_or_default();
            eprintln!(
                "the log of {} ends:\n{}",
                self.name,
                &log[log.floor_char_boundary(log.len().saturating_sub(2000))..]
            );
        }
        let _reported = self.script("kill").output();
    }
}

/// Below the ports that the system hands out, which could be taken while a server is down.
fn free_ports() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    loop {
        let first =
            20_000 + ((std::process::id() * 97 + NEXT.fetch_add(1, Ordering::Relaxed)) % 1200) as u16 * PORTS_EACH;
        if (first..first + PORTS_EACH).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok()) {
            return first;
        }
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
