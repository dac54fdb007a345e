//! Databases for tests. With `WHARF_TEST_POSTGRES` set to a server's URL, each test gets one there instead of SQLite.

use std::process::Command;

/// A database that goes with its test.
pub struct Database {
    pub url: String,
    server: String,
    name: String,
}

impl Database {
    pub fn if_asked() -> Option<Database> {
        std::env::var("WHARF_TEST_POSTGRES").ok().map(|server| Database::create(&server))
    }

    /// `server` is the URL of any database there.
    pub fn create(server: &str) -> Database {
        let name = format!("test_{:x}", fastrand::u64(..));
        psql(server, &format!("CREATE DATABASE {name}")).unwrap();
        Database { url: format!("{}/{name}", server.rsplit_once('/').unwrap().0), server: server.into(), name }
    }

    pub fn dump(&self) -> Vec<u8> {
        let output =
            Command::new("pg_dump").arg(&self.url).env("PGOPTIONS", "-c bytea_output=escape").output().unwrap();
        assert!(output.status.success());
        output.stdout
    }

    #[cfg(feature = "system-tools")]
    pub fn query(&self, sql: &str) -> String {
        psql(&self.url, sql).unwrap()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _server_gone = psql(&self.server, &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

fn psql(url: &str, sql: &str) -> Result<String, String> {
    let output = Command::new("psql").args(["-XAtq", url, "-c", sql]).output().expect("psql must be installed");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
