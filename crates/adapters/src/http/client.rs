//! One exchange with a destination, over a pool of connections that all send ports share.

use std::cell::Cell;
use std::io::ErrorKind;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::{Request, Response, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::{Connect, HttpConnector, capture_connection};
use hyper_util::client::legacy::{Client, Error};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use tower::ServiceExt;
use tower::util::MapRequest;

use super::body::root_cause;

/// Short enough that a port which waits for its destination probes it every ten seconds.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(7);
/// Under the minute after which many servers and load balancers drop an idle connection.
const LONGEST_IDLE: Duration = Duration::from_secs(50);
/// A connection that was dead already fails within a round trip. After this long, the server was at work.
const DEAD_ON_ARRIVAL: Duration = Duration::from_secs(1);

tokio::task_local! {
    /// Whether the request at hand found no idle connection. The pool does not tell.
    static DIALLED: Cell<bool>;
}

#[derive(Default)]
pub(super) struct Clients {
    plain: OnceLock<Pool<Tcp>>,
    secure: OnceCell<Pool<HttpsConnector<Tcp>>>,
}

pub(super) enum Unanswered {
    /// Nothing was sent.
    NoConnection(String),
    Broken(String),
    TimedOut,
}

type Tcp = MapRequest<HttpConnector, fn(Uri) -> Uri>;

struct Pool<C> {
    kept: Client<C, Full<Bytes>>,
    fresh: Client<C, Full<Bytes>>,
}

impl Clients {
    /// `request` is called again if the first one went to a connection that the server had closed.
    pub async fn exchange(
        &self,
        secure: bool,
        deadline: Instant,
        request: impl Fn() -> Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Unanswered> {
        if !secure {
            return self.plain.get_or_init(|| Pool::new(tcp())).exchange(deadline, request).await;
        }
        let build = || async { secure_tcp().await.map(Pool::new) };
        let exchange = async {
            let pool = self.secure.get_or_try_init(build).await.map_err(Unanswered::NoConnection)?;
            pool.exchange(deadline, request).await
        };
        Box::pin(exchange).await
    }
}

impl<C: Connect + Clone + Send + Sync + 'static> Pool<C> {
    fn new(connector: C) -> Pool<C> {
        let mut builder = Client::builder(TokioExecutor::new());
        // Some old servers know header names only in their usual case.
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(LONGEST_IDLE).http1_title_case_headers(true);
        Pool { kept: builder.build(connector.clone()), fresh: builder.pool_max_idle_per_host(0).build(connector) }
    }

    /// A server may close an idle connection just as a request is written to it. That is no failure of the destination,
    /// so the request goes once more, with the same `Idempotency-Key`, on a new connection.
    async fn exchange(
        &self,
        deadline: Instant,
        request: impl Fn() -> Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Unanswered> {
        let began = Instant::now();
        let first = async { (ask(&self.kept, request(), deadline).await, DIALLED.with(Cell::get)) };
        let answer = match DIALLED.scope(Cell::new(false), first).await {
            (Ok(Err(error)), false) if was_closed(&error) && began.elapsed() < DEAD_ON_ARRIVAL => {
                ask(&self.fresh, request(), deadline).await
            }
            (answer, _) => answer,
        };
        answer?.map_err(|error| match error.is_connect() {
            true => Unanswered::NoConnection(root_cause(&error).to_string()),
            false => Unanswered::Broken(root_cause(&error).to_string()),
        })
    }
}

/// Connects, with the TLS handshake if the address has one, and hangs up.
pub(super) async fn dial(uri: &Uri) -> Result<(), String> {
    let dialled = match uri.scheme_str() {
        Some("https") => secure_tcp().await?.oneshot(uri.clone()).await.map(drop),
        _ => tcp().oneshot(uri.clone()).await.map(drop).map_err(Into::into),
    };
    dialled.map_err(|error| root_cause(&*error).to_string())
}

async fn ask<C: Connect + Clone + Send + Sync + 'static>(
    client: &Client<C, Full<Bytes>>,
    mut request: Request<Full<Bytes>>,
    deadline: Instant,
) -> Result<Result<Response<Incoming>, Error>, Unanswered> {
    let connection = capture_connection(&mut request);
    timeout_at(deadline, client.request(request)).await.map_err(|_| match *connection.connection_metadata() {
        Some(_) => Unanswered::TimedOut,
        None => Unanswered::NoConnection("there was no connection within the `timeout`".into()),
    })
}

fn was_closed(error: &Error) -> bool {
    const CLOSED: [ErrorKind; 4] =
        [ErrorKind::ConnectionReset, ErrorKind::ConnectionAborted, ErrorKind::BrokenPipe, ErrorKind::UnexpectedEof];
    let cause = root_cause(error);
    cause.downcast_ref::<hyper::Error>().is_some_and(|error| error.is_incomplete_message() || error.is_canceled())
        || cause.downcast_ref::<std::io::Error>().is_some_and(|error| CLOSED.contains(&error.kind()))
}

async fn secure_tcp() -> Result<HttpsConnector<Tcp>, String> {
    Ok(HttpsConnector::from((tcp(), crate::tls::client_config().await?)))
}

fn tcp() -> Tcp {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.set_keepalive(Some(Duration::from_secs(30)));
    MapRequest::new(connector, |uri| {
        let _in_the_background = DIALLED.try_with(|dialled| dialled.set(true));
        uri
    })
}
