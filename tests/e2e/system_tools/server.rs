//! A real server of one test's own, run by `tests/servers`.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU16, Ordering};

/// A server may use the ports that follow its first.
const PORTS_EACH: u16 = 40;

pub struct Server {
    /// Empty for SQLite, which has a folder and no process.
    pub name: &'static str,
    pub port: u16,
    data: tempfile::TempDir,
}

impl Server {
    pub fn start(name: &'static str) -> Server {
        // Servers run as other users, who may not enter a build folder.
        let data = tempfile::tempdir_in("/var/tmp").unwrap();
        std::fs::set_permissions(data.path(), PermissionsExt::from_mode(0o755)).unwrap();
        let server = Server { name, port: free_ports(), data };
        server.run("start");
        server
    }

    /// Below the server's own folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.data.path().join(self.name).join(relative)
    }

    /// `command` is `start`, `stop` or `kill`.
    pub fn run(&self, command: &str) {
        if self.name.is_empty() {
            return;
        }
        let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/servers"))
            .args([command, self.name])
            .env("WHARF_SERVER_DATA", self.data.path())
            .env("WHARF_SERVER_PORT", self.port.to_string())
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.run("kill");
    }
}

/// Below the range that the system hands out, so that nothing takes them while the server is down.
fn free_ports() -> u16 {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let next = || 16_000 + (std::process::id() as u16 % 400 + TRIED.fetch_add(1, Ordering::Relaxed)) % 400 * PORTS_EACH;
    let is_free =
        |first: &u16| (*first..first + PORTS_EACH).all(|port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok());
    std::iter::repeat_with(next).find(is_free).unwrap()
}
