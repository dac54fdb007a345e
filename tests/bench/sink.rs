//! The orders, and the destination that checks them.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use axum::extract::Request;
use axum::handler::HandlerWithoutStateExt;
use axum::serve::ListenerExt;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};

pub const REPLY: &str = r#"{"status":"accepted"}"#;
/// An order is this, ten digits, and [`TAIL`].
pub const HEAD: &str = r#"{"id":"PO-"#;
pub static TAIL: LazyLock<String> = LazyLock::new(|| {
    let line = |n| {
        format!(
            r#"{{"sku":"SKU-100{n}","description":"Hex bolt M{n}, zinc plated, box of 50","quantity":{n},"price":12.50}}"#
        )
    };
    let lines = (1..=8).map(line).collect::<Vec<_>>().join(",");
    let customer = r#"{"id":"C0","name":"Example Hardware Ltd","email":"orders@example.com"}"#;
    let address = r#"{"street":"12 Harbour Road","city":"Oslo","postcode":"0150","country":"NO"}"#;
    format!(
        r#"","placed":"2030-01-31T09:30:00Z","customer":{customer},"ship_to":{address},"lines":[{lines}],"currency":"USD","total":450.00}}"#
    )
});

pub struct Sink {
    pub address: SocketAddr,
    /// Bound but not listening, so that connections are refused.
    dormant: Option<TcpSocket>,
    runtime: Runtime,
    tally: Arc<Mutex<Tally>>,
}

#[derive(Default)]
struct Tally {
    /// By the order's number.
    seen: Vec<bool>,
    delivered: u64,
    damaged: u64,
    last_arrival: Option<Instant>,
}

pub fn order(number: usize) -> String {
    format!("{HEAD}{number:010}{}", *TAIL)
}

impl Sink {
    pub fn down() -> Sink {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let runtime = Builder::new_multi_thread().worker_threads(crate::load::threads()).enable_all().build().unwrap();
        Sink { address: socket.local_addr().unwrap(), dormant: Some(socket), runtime, tally: Arc::default() }
    }

    pub fn come_up(&mut self) {
        let tally = self.tally.clone();
        let check = async move |request: Request| {
            let is_ours = request.uri().path() == "/in";
            // A request that was cut off is not delivered, and not damaged either.
            if let Ok(body) = axum::body::to_bytes(request.into_body(), 1 << 20).await {
                tally.lock().unwrap().count(number_of(&body).filter(|_| is_ours));
            }
            ([("content-type", "application/json")], REPLY)
        };
        let _context = self.runtime.enter();
        let listener = self.dormant.take().unwrap().listen(1024).unwrap().tap_io(|stream| _ = stream.set_nodelay(true));
        self.runtime.spawn(axum::serve(listener, check.into_make_service()).into_future());
    }

    /// How many different orders have arrived.
    pub fn delivered(&self) -> u64 {
        let tally = self.tally.lock().unwrap();
        assert_eq!(tally.damaged, 0, "orders arrived damaged, or through the wrong port");
        tally.delivered
    }

    pub fn last_arrival(&self) -> Instant {
        self.tally.lock().unwrap().last_arrival.expect("nothing arrived")
    }
}

impl Tally {
    fn count(&mut self, number: Option<usize>) {
        let Some(number) = number else { return self.damaged += 1 };
        self.seen.resize(self.seen.len().max(number + 1), false);
        if !std::mem::replace(&mut self.seen[number], true) {
            (self.delivered, self.last_arrival) = (self.delivered + 1, Some(Instant::now()));
        }
    }
}

/// `None` unless every other byte is right.
fn number_of(body: &[u8]) -> Option<usize> {
    let digits =
        body.strip_prefix(HEAD.as_bytes())?.strip_suffix(TAIL.as_bytes()).filter(|digits| digits.len() == 10)?;
    std::str::from_utf8(digits).ok()?.parse().ok()
}
