//! Runs `wrk`.

use std::process::Command;

use crate::sink::{HEAD, TAIL};

pub const CONNECTIONS: u64 = 64;

pub struct Load {
    url: String,
    /// No order of any run so far has this number or a higher one.
    next: u64,
}

pub struct Answers {
    pub accepted: u64,
    /// Answered with an error, or not at all.
    pub refused: u64,
    /// The 99th percentile of the time to an answer.
    pub slow_millis: f64,
}

/// For the load, and as many for the destination. Most of the machine is left to what is measured.
pub fn threads() -> usize {
    (std::thread::available_parallelism().unwrap().get() / 4).clamp(1, 8)
}

impl Load {
    pub fn new(url: &str) -> Load {
        Load { url: url.into(), next: 1 }
    }

    /// Goes on with its numbers at another address.
    pub fn aim(&mut self, url: &str) {
        self.url = url.into();
    }

    pub fn run(&mut self, seconds: u64) -> Answers {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/bench/orders.lua");
        let output = Command::new("wrk")
            .args([format!("-t{}", threads()), format!("-c{CONNECTIONS}"), format!("-d{seconds}s")])
            .args(["--timeout", "30s", "-s", script, &self.url, "--", HEAD, &TAIL])
            .args([self.next.to_string(), threads().to_string()])
            .output()
            .expect("the benchmark needs `wrk`");
        let text = String::from_utf8_lossy(&output.stdout);
        let result = text.lines().find_map(|line| line.strip_prefix("result "));
        let result = result.unwrap_or_else(|| panic!("wrk failed: {text}{}", String::from_utf8_lossy(&output.stderr)));
        let numbers: Vec<u64> = result.split(' ').map(|number| number.parse().unwrap()).collect();
        let [answered, refused, unanswered, slow_micros, next] = numbers.try_into().unwrap();
        self.next = next;
        Answers {
            accepted: answered - refused,
            refused: refused + unanswered,
            slow_millis: slow_micros as f64 / 1000.0,
        }
    }
}
