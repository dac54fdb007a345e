//! Connections that are kept between requests.
//!
//! The task that makes a request also drives its connection. A task for each connection, as hyper-util's client has,
//! costs several hand-overs between threads for every request.

use std::io::ErrorKind;
use std::pin::{Pin, pin};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use futures_util::FutureExt;
use http_body_util::Full;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::{Request, Response, Uri};
use hyper_util::client::legacy::connect::Connection;
use model::adapter::BoxFuture;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use tower::{BoxError, Service, ServiceExt};

use super::body::root_cause;

/// Under the minute after which many servers and load balancers drop an idle connection.
const LONGEST_IDLE: Duration = Duration::from_secs(45);
const SWEEP_PAUSE: Duration = Duration::from_secs(5);
/// A connection that was dead already fails within a round trip. After this long, the server was at work.
const DEAD_ON_ARRIVAL: Duration = Duration::from_secs(1);

pub(super) enum Unanswered {
    /// Nothing was sent.
    NoConnection(String),
    Broken(String),
    TimedOut,
}

pub(super) struct Pool {
    dial: Box<dyn Fn(Uri) -> BoxFuture<'static, Result<Link, BoxError>> + Send + Sync>,
    idle: Arc<Idle>,
}

/// By host and port, with the time at which each was last used.
type Idle = Mutex<HashMap<Box<str>, Vec<(Link, Instant)>>>;

struct Link {
    sender: SendRequest<Full<Bytes>>,
    /// Gone once the connection has ended.
    driver: Option<BoxFuture<'static, ()>>,
    is_proxy: bool,
}

/// The body of a reply. Dropping it keeps the connection, if that is ready for another request.
pub(super) struct Reply {
    body: Incoming,
    link: Option<Link>,
    idle: Arc<Idle>,
    uri: Uri,
}

impl Pool {
    pub fn new<C>(connector: C) -> Pool
    where
        C: Service<Uri, Error: Into<BoxError>, Future: Send> + Clone + Send + Sync + 'static,
        C::Response: hyper::rt::Read + hyper::rt::Write + Connection + Unpin + Send,
    {
        let dial = move |uri| -> BoxFuture<'static, _> {
            let dialling = connector.clone().oneshot(uri);
            Box::pin(async {
                let stream = dialling.await.map_err(Into::into)?;
                let is_proxy = stream.connected().is_proxied();
                // Some old servers know header names only in their usual case.
                let (sender, driver) = Builder::new().title_case_headers(true).handshake(stream).await?;
                Ok(Link { sender, driver: Some(Box::pin(driver.map(drop))), is_proxy })
            })
        };
        let idle = Arc::default();
        tokio::spawn(sweep(Arc::downgrade(&idle)));
        Pool { dial: Box::new(dial), idle }
    }

    /// A server may close an idle connection just as a request is written to it. That is no failure of the destination,
    /// so the request goes once more, with the same `Idempotency-Key`, on a new connection.
    pub async fn exchange(
        &self,
        deadline: Instant,
        request: impl Fn() -> Request<Full<Bytes>>,
    ) -> Result<Response<Reply>, Unanswered> {
        let mut next = request();
        let (uri, began) = (next.uri().clone(), Instant::now());
        let mut kept = self.take(&uri);
        loop {
            let was_kept = kept.is_some();
            let mut link = match kept.take() {
                Some(link) => link,
                None => timeout_at(deadline, (self.dial)(uri.clone()))
                    .await
                    .unwrap_or_else(|_| Err("there was no connection within the `timeout`".into()))
                    .map_err(|error| Unanswered::NoConnection(root_cause(&*error).to_string()))?,
            };
            if !link.is_proxy {
                *next.uri_mut() = uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
            }
            let mut response = pin!(link.sender.send_request(next));
            let answer = std::future::poll_fn(|context| {
                link.drive(context);
                // Only driving brings the response, so it need not wake this task a second time.
                let mut unwoken = Context::from_waker(Waker::noop());
                tokio::task::unconstrained(&mut response).poll_unpin(&mut unwoken)
            });
            match timeout_at(deadline, answer).await.map_err(|_| Unanswered::TimedOut)? {
                Ok(response) => {
                    return Ok(response.map(|body| Reply { body, link: Some(link), idle: self.idle.clone(), uri }));
                }
                Err(error) if was_kept && was_closed(&error) && began.elapsed() < DEAD_ON_ARRIVAL => next = request(),
                Err(error) => return Err(Unanswered::Broken(root_cause(&error).to_string())),
            }
        }
    }

    fn take(&self, uri: &Uri) -> Option<Link> {
        loop {
            let (mut link, _) = self.idle.lock().get_mut(host(uri))?.pop()?;
            if link.is_open() {
                return Some(link);
            }
        }
    }
}

impl Link {
    fn drive(&mut self, context: &mut Context<'_>) {
        self.driver.take_if(|driver| driver.poll_unpin(context).is_ready());
    }

    fn is_open(&mut self) -> bool {
        self.drive(&mut Context::from_waker(Waker::noop()));
        self.driver.is_some() && self.sender.is_ready()
    }
}

impl Body for Reply {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let arrived = Pin::new(&mut self.body).poll_frame(context);
        self.link.iter_mut().filter(|_| arrived.is_pending()).for_each(|link| link.drive(context));
        arrived
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        let Some(link) = self.link.take_if(|link| link.sender.is_ready() || link.is_open()) else { return };
        let (mut idle, kept) = (self.idle.lock(), (link, Instant::now()));
        match idle.get_mut(host(&self.uri)) {
            Some(links) => links.push(kept),
            None => _ = idle.insert(host(&self.uri).into(), vec![kept]),
        }
    }
}

/// Closes the connections that have long been idle, or that their servers have closed.
async fn sweep(idle: Weak<Idle>) {
    while let Some(idle) = tokio::time::sleep(SWEEP_PAUSE).map(|()| idle.upgrade()).await {
        idle.lock().retain(|_, links| {
            links.retain_mut(|(link, since)| since.elapsed() < LONGEST_IDLE && link.is_open());
            !links.is_empty()
        });
    }
}

fn host(uri: &Uri) -> &str {
    uri.authority().map_or("", |authority| authority.as_str())
}

fn was_closed(error: &hyper::Error) -> bool {
    const CLOSED: [ErrorKind; 4] =
        [ErrorKind::ConnectionReset, ErrorKind::ConnectionAborted, ErrorKind::BrokenPipe, ErrorKind::UnexpectedEof];
    let is_closed = |error: &std::io::Error| CLOSED.contains(&error.kind());
    error.is_incomplete_message() || error.is_canceled() || root_cause(error).downcast_ref().is_some_and(is_closed)
}
