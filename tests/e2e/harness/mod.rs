//! A Wharf process, and a destination that records what it is sent.

mod destination;
mod ports;
mod postgres;
mod wharf;

pub use destination::Destination;
pub use postgres::Database;
pub use serde_json::{Value, json};
pub use wharf::{BIN, PASSWORD, Wharf};

pub const SECRET_KEY: &str = "abababababababababababababababababababababababababababababababab";

use std::time::{Duration, Instant};

/// A request that the destination got, or a response that Wharf gave.
#[derive(Debug, Clone, Default)]
pub struct Exchange {
    pub status: u16,
    pub method: String,
    /// With its query.
    pub path: String,
    pub headers: axum::http::HeaderMap,
    pub body: Vec<u8>,
}

/// A process that ends with its test.
pub struct Killed(pub std::process::Child);

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

impl Exchange {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error}: {} {}", self.status, self.text()))
    }

    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| std::str::from_utf8(value.as_bytes()).unwrap())
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Exchange {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    /// Asserts a refusal whose body holds `cause`.
    #[track_caller]
    pub fn refused(self, status: u16, cause: &str) -> Exchange {
        assert_eq!(self.header("content-type"), "application/problem+json", "{} {}", self.status, self.text());
        assert_contains(&self.text(), cause);
        self.expect(status)
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text}");
}

/// Polls until `probe` gives something. The deadline is long because only a failing test reaches it.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "still waiting for {what}");
        pause(20);
    }
}

pub fn pause(millis: u64) {
    std::thread::sleep(Duration::from_millis(millis));
}

/// Runs `work` for each of `0..count` on `threads` threads, and returns the results in order.
pub fn in_parallel<T: Send>(count: usize, threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let work = &work;
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let lane = |first: usize| {
            scope.spawn(move || (first..count).step_by(threads).map(|n| (n, work(n))).collect::<Vec<_>>())
        };
        (0..threads).map(lane).collect::<Vec<_>>().into_iter().flat_map(|lane| lane.join().unwrap()).collect()
    });
    results.sort_by_key(|(n, _)| *n);
    results.into_iter().map(|(_, result)| result).collect()
}
