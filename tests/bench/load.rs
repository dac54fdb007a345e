//! Posts numbered messages. It speaks just enough HTTP, since what it uses of the machine is lost to what is measured.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::payload::Payload;
use crate::sink::REPLY;

pub const CONNECTIONS: u64 = 64;
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Load {
    url: String,
    payload: Payload,
    pub connections: u64,
    /// Requests a second. Without it, each connection sends again as soon as it is answered.
    pub rate: Option<f64>,
    /// It stops at the message with this number.
    pub last: u64,
    next: Arc<AtomicU64>,
}

pub struct Answers {
    pub accepted: u64,
    /// Answered with an error or the wrong reply, or not at all.
    pub refused: u64,
    /// The median and the 99th percentile of the time to an answer.
    pub median_millis: f64,
    pub slow_millis: f64,
}

/// For the load, and as many for the destination. Most of the machine is left to what is measured.
pub fn threads() -> usize {
    (std::thread::available_parallelism().unwrap().get() / 4).clamp(1, 8)
}

impl Load {
    pub fn new(url: &str) -> Load {
        Load::of(url, Payload::order())
    }

    pub fn of(url: &str, payload: Payload) -> Load {
        Load {
            url: url.into(),
            payload,
            connections: CONNECTIONS,
            rate: None,
            last: u64::MAX,
            next: Arc::new(1.into()),
        }
    }

    /// Goes on with its numbers at another address.
    pub fn aim(&mut self, url: &str) {
        self.url = url.into();
    }

    /// Every request that it begins is answered before it returns.
    pub fn run(&mut self, seconds: u64) -> Answers {
        let (host, path) = self.url.strip_prefix("http://").unwrap().split_once('/').unwrap();
        let (body, content_type) = (self.payload.numbered(0), self.payload.content_type);
        let headers = format!(
            "Host: {host}\r\nContent-Type: {content_type}\r\nX-Region: north\r\nContent-Length: {}",
            body.len()
        );
        let request = format!("POST /{path} HTTP/1.1\r\n{headers}\r\n\r\n{body}").into_bytes();
        let digits = request.len() - self.payload.tail.len() - 10;
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(threads()).enable_all().build().unwrap();
        let (began, mut times, mut refused) = (Instant::now(), vec![], 0);
        let lanes = (0..self.connections).map(|lane| {
            let pace = self
                .rate
                .map(|rate| [lane, self.connections].map(|turns| Duration::from_secs_f64(turns as f64 / rate)));
            let lane =
                Lane { host: host.into(), request: request.clone(), digits, next: self.next.clone(), last: self.last };
            runtime.spawn(lane.run(began, began + Duration::from_secs(seconds), pace))
        });
        for lane in lanes.collect::<Vec<_>>() {
            let (answered, failed) = runtime.block_on(lane).unwrap();
            times.extend(answered);
            refused += failed;
        }
        times.sort_unstable();
        let millis =
            |percent: usize| times.get(times.len() * percent / 100).map_or(f64::NAN, |time| time.as_secs_f64() * 1e3);
        Answers { accepted: times.len() as u64, refused, median_millis: millis(50), slow_millis: millis(99) }
    }
}

struct Lane {
    host: String,
    request: Vec<u8>,
    /// Where the number is in it.
    digits: usize,
    next: Arc<AtomicU64>,
    last: u64,
}

impl Lane {
    /// `pace` is the time before its first request, and between its requests.
    async fn run(mut self, began: Instant, end: Instant, pace: Option<[Duration; 2]>) -> (Vec<Duration>, u64) {
        let (mut connection, mut answer, mut times, mut refused) = (None, vec![], vec![], 0);
        let mut due = pace.map(|[first, _]| began + first);
        while due.unwrap_or_else(Instant::now) < end
            && let number = self.next.fetch_add(1, Ordering::Relaxed)
            && number <= self.last
        {
            if connection.is_none() {
                connection =
                    TcpStream::connect(&self.host).await.ok().inspect(|stream| stream.set_nodelay(true).unwrap());
            }
            // A request that is late because the last was answered late counts from when it was due.
            let asked = match due {
                Some(due) if due < Instant::now() => due,
                Some(due) => (tokio::time::sleep_until(due.into()).await, Instant::now()).1,
                None => Instant::now(),
            };
            write!(&mut self.request[self.digits..], "{number:010}").unwrap();
            match tokio::time::timeout(PATIENCE, exchange(connection.as_mut(), &self.request, &mut answer)).await {
                Ok(Some(true)) => times.push(asked.elapsed()),
                _ => (connection, refused) = (None, refused + 1),
            }
            due = due.zip(pace).map(|(due, [_, between])| due + between);
        }
        (times, refused)
    }
}

/// Whether the answer is 202, or 200 with the destination's reply.
async fn exchange(stream: Option<&mut TcpStream>, request: &[u8], answer: &mut Vec<u8>) -> Option<bool> {
    let stream = stream?;
    stream.write_all(request).await.ok()?;
    answer.clear();
    loop {
        answer.reserve(1024);
        stream.read_buf(answer).await.ok().filter(|read| *read > 0)?;
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(start) = response.parse(answer).ok()? else { continue };
        let length = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
        let (length, body) =
            (length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok()), &answer[start..]);
        if length.map_or(body.ends_with(b"0\r\n\r\n"), |length: usize| body.len() >= length) {
            return Some(
                response.code == Some(202) || response.code == Some(200) && str::from_utf8(body).ok()?.contains(REPLY),
            );
        }
    }
}
