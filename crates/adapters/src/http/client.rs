//! One exchange with a destination, over a pool of connections that all send ports share unless they
//! have certificates or a proxy.

use std::sync::OnceLock;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Response, StatusCode, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use model::adapter::BoxFuture;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use tower::ServiceExt;

use super::body::root_cause;
use super::pool::{Pool, Reply, Unanswered};
use crate::remote::{CONNECT_TIMEOUT, Stream};
use crate::tls::Trust;

#[derive(Default)]
pub(super) struct Clients {
    plain: OnceLock<Pool>,
    secure: OnceCell<Pool>,
    trust: Trust,
    proxy: Option<Proxy>,
}

/// It passes plain requests on, and opens a tunnel for encrypted ones.
pub(super) struct Proxy {
    uri: Uri,
    login: Option<HeaderValue>,
    plain: OnceLock<Pool>,
    secure: OnceCell<Pool>,
}

/// Connects to the proxy, whatever the destination.
#[derive(Clone)]
struct ToProxy(Uri);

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
    ) -> Result<Response<Reply>, Unanswered> {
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
    ) -> Result<Response<Reply>, Unanswered> {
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

    fn tunnel(&self) -> Tunnel<HttpConnector> {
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

async fn secured<C>(connector: C, trust: &Trust) -> Result<HttpsConnector<C>, String> {
    Ok(HttpsConnector::from((connector, trust.config().await?)))
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.set_keepalive(Some(Duration::from_secs(30)));
    connector
}
