//! The destination, which checks every byte.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::handler::HandlerWithoutStateExt;
use axum::serve::ListenerExt;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};

use crate::payload::Payload;

pub const REPLY: &str = r#"{"status":"accepted"}"#;

pub struct Sink {
    pub address: SocketAddr,
    /// How long it takes to answer.
    pub delay: Duration,
    /// Bound but not listening, so that connections are refused.
    dormant: Option<TcpSocket>,
    runtime: Runtime,
    tally: Arc<Mutex<Tally>>,
}

struct Tally {
    expected: Payload,
    /// With more than one, each comes to `/in/N`.
    copies: usize,
    /// By the message's number and copy.
    seen: Vec<bool>,
    delivered: u64,
    /// The start of the last that was wrong.
    damaged: Option<String>,
    last_arrival: Option<Instant>,
}

pub fn order(number: usize) -> String {
    Payload::order().numbered(number)
}

impl Sink {
    pub fn down() -> Sink {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let runtime = Builder::new_multi_thread().worker_threads(crate::load::threads()).enable_all().build().unwrap();
        let tally = Arc::new(Mutex::new(Tally::new(Payload::order(), 1)));
        Sink { address: socket.local_addr().unwrap(), delay: Duration::ZERO, dormant: Some(socket), runtime, tally }
    }

    /// Counts from nothing again.
    pub fn expect(&self, payload: Payload, copies: usize) {
        *self.tally.lock().unwrap() = Tally::new(payload, copies);
    }

    pub fn come_up(&mut self) {
        let (tally, delay) = (self.tally.clone(), self.delay);
        let check = async move |request: Request| {
            let copy = match request.uri().path() {
                "/in" => Some(0),
                other => other.strip_prefix("/in/").and_then(|copy| copy.parse().ok()),
            };
            // A request that was cut off is not delivered, and not damaged either.
            if let Ok(body) = axum::body::to_bytes(request.into_body(), 1 << 20).await {
                tally.lock().unwrap().count(&body, copy);
            }
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            ([("content-type", "application/json")], REPLY)
        };
        let _context = self.runtime.enter();
        let listener = self.dormant.take().unwrap().listen(1024).unwrap().tap_io(|stream| _ = stream.set_nodelay(true));
        self.runtime.spawn(axum::serve(listener, check.into_make_service()).into_future());
    }

    /// How many different messages have arrived.
    pub fn delivered(&self) -> u64 {
        let (damaged, delivered) = self.tally.lock().map(|tally| (tally.damaged.clone(), tally.delivered)).unwrap();
        assert_eq!(damaged, None, "a message arrived damaged, or through the wrong port");
        delivered
    }

    pub fn last_arrival(&self) -> Instant {
        self.tally.lock().unwrap().last_arrival.expect("nothing arrived")
    }
}

impl Tally {
    fn new(expected: Payload, copies: usize) -> Tally {
        Tally { expected, copies, seen: vec![], delivered: 0, damaged: None, last_arrival: None }
    }

    fn count(&mut self, body: &[u8], copy: Option<usize>) {
        let Some((number, copy)) = self.expected.number_of(body).zip(copy) else {
            return self.damaged = Some(String::from_utf8_lossy(&body[..body.len().min(2000)]).into());
        };
        let number = number * self.copies + copy;
        self.seen.resize(self.seen.len().max(number + 1), false);
        if !std::mem::replace(&mut self.seen[number], true) {
            (self.delivered, self.last_arrival) = (self.delivered + 1, Some(Instant::now()));
        }
    }
}
