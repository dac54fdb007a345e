//! One exchange with a destination, over a pool of connections that all send ports share unless they
//! have certificates or a proxy.

use std::cell::Cell;
use std::io::ErrorKind;
use std::sync::OnceLock;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Response, StatusCode, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connect, Connected, Connection, HttpConnector, capture_connection};
use hyper_util::client::legacy::{Client, Error};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use model::adapter::BoxFuture;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use tower::ServiceExt;
use tower::util::MapRequest;

use super::body::root_cause;
use crate::remote::Stream;
use crate::tls::Trust;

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
    trust: Trust,
    proxy: Option<Proxy>,
}

/// It passes plain requests on, and opens a tunnel for encrypted ones.
pub(super) struct Proxy {
    uri: Uri,
    login: Option<HeaderValue>,
    plain: OnceLock<Pool<ToProxy>>,
    secure: OnceCell<Pool<HttpsConnector<Tunnel<Tcp>>>>,
}

/// Connects to the proxy, whatever the destination.
#[derive(Clone)]
struct ToProxy(Uri);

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
    pub fn new(trust: Trust, proxy: Option<Proxy>) -> Clients {
        Clients { trust, proxy, ..Clients::default() }
    }

    /// `request` is called again if the first one went to a connection that the server had closed.
    pub async fn exchange(
        &self,
        secure: bool,
        deadline: Instant,
        request: impl Fn() -> Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Unanswered> {
        if let Some(proxy) = &self.proxy {
            return Box::pin(proxy.exchange(&self.trust, secure, deadline, request)).await;
        }
        if !secure {
            return self.plain.get_or_init(|| Pool::new(tcp())).exchange(deadline, request).await;
        }
        let build = || async { secured(tcp(), &self.trust).await.map(Pool::new) };
        let exchange = async {
            let pool = self.secure.get_or_try_init(build).await.map_err(Unanswered::NoConnection)?;
            pool.exchange(deadline, request).await
        };
        Box::pin(exchange).await
    }

    /// Connects, with the TLS handshake if the address has one, and hangs up. Returns whether it got past any proxy.
    pub async fn dial(&self, uri: &Uri) -> Result<bool, String> {
        let uri = uri.clone();
        let dialled = match (&self.proxy, uri.scheme_str()) {
            (None, Some("https")) => secured(tcp(), &self.trust).await?.oneshot(uri).await.map(|_| true),
            (None, _) => tcp().oneshot(uri).await.map(|_| true).map_err(Into::into),
            (Some(proxy), Some("https")) => {
                secured(proxy.tunnel(), &self.trust).await?.oneshot(uri).await.map(|_| true)
            }
            (Some(proxy), _) => ToProxy(proxy.uri.clone()).oneshot(uri).await.map(|_| false),
        };
        dialled.map_err(|error| {
            let cause = root_cause(&*error).to_string();
            self.proxy.iter().fold(cause, |cause, proxy| proxy.blame(cause))
        })
    }
}

impl Proxy {
    pub fn new(uri: Uri, login: Option<HeaderValue>) -> Proxy {
        Proxy { uri, login, plain: OnceLock::new(), secure: OnceCell::new() }
    }

    async fn exchange(
        &self,
        trust: &Trust,
        secure: bool,
        deadline: Instant,
        request: impl Fn() -> Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Unanswered> {
        let answer = if secure {
            let pool = self.secure.get_or_try_init(|| async { secured(self.tunnel(), trust).await.map(Pool::new) });
            pool.await.map_err(Unanswered::NoConnection)?.exchange(deadline, request).await
        } else {
            let with_login = || {
                let mut request = request();
                request.headers_mut().extend(self.login.clone().map(|login| (PROXY_AUTHORIZATION, login)));
                request
            };
            self.plain.get_or_init(|| Pool::new(ToProxy(self.uri.clone()))).exchange(deadline, with_login).await
        };
        match answer {
            Ok(response) if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED => {
                Err(Unanswered::NoConnection(self.blame("proxy authentication required".into())))
            }
            Err(Unanswered::NoConnection(cause)) => Err(Unanswered::NoConnection(self.blame(cause))),
            answer => answer,
        }
    }

    fn tunnel(&self) -> Tunnel<Tcp> {
        self.login.iter().cloned().fold(Tunnel::new(self.uri.clone(), tcp()), Tunnel::with_auth)
    }

    fn blame(&self, cause: String) -> String {
        format!("through the proxy {}: {cause}", self.uri)
    }
}

impl tower::Service<Uri> for ToProxy {
    type Response = TokioIo<Stream>;
    type Error = tower::BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _: &mut std::task::Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let dialling = tcp().oneshot(self.0.clone());
        Box::pin(async { Ok(TokioIo::new(Box::new(dialling.await?.into_inner()) as Stream)) })
    }
}

/// This makes the client name the whole URL in its requests.
impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(true)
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

async fn secured<C>(connector: C, trust: &Trust) -> Result<HttpsConnector<C>, String> {
    Ok(HttpsConnector::from((connector, trust.config().await?)))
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
