//! Serving HTTP/1.1 on one address, with or without TLS. The admin API uses it too.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::tls::ServerTls;

/// For a request's headers to arrive, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const MOST_HEADER_BYTES: usize = 64 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Listener {
    pub tcp: TcpListener,
    pub tls: Option<Arc<ServerTls>>,
}

/// The other end of a connection.
pub struct Peer {
    pub address: SocketAddr,
    /// The IP address, as text.
    pub ip: String,
    /// Of its verified certificate.
    pub subject: Option<String>,
}

impl Listener {
    /// Such as `https://127.0.0.1:8081`.
    pub fn url(&self) -> std::io::Result<String> {
        Ok(format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.tcp.local_addr()?))
    }

    /// Returns when `shutdown` is cancelled and the requests in hand are answered.
    pub async fn serve<A, F, B>(self, shutdown: CancellationToken, answer: A)
    where
        A: Fn(Request<Incoming>, Arc<Peer>) -> F + Clone + Send + 'static,
        F: Future<Output = Result<Response<B>, Infallible>> + Send + 'static,
        B: Body<Data: Send, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
    {
        let (connections, mut http) = (GracefulShutdown::new(), http1::Builder::new());
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_header_size(MOST_HEADER_BYTES);
        // A connection keeps its buffer, which by default grows to six times this.
        http.max_buf_size(MOST_HEADER_BYTES + 8192);
        if let Some(tls) = self.tls.clone() {
            tokio::spawn(shutdown.clone().run_until_cancelled_owned(tls.keep_current()));
        }
        while let Some((stream, address)) = shutdown.run_until_cancelled(self.accept()).await {
            let answer = answer.clone();
            let service = move |subject| {
                let peer = Arc::new(Peer { address, ip: address.ip().to_canonical().to_string(), subject });
                service_fn(move |request| answer(request, peer.clone()))
            };
            let Some(tls) = self.tls.clone() else {
                tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service(None))));
                continue;
            };
            let (http, watcher, shutdown) = (http.clone(), connections.watcher(), shutdown.clone());
            tokio::spawn(async move {
                match shutdown.run_until_cancelled(timeout(HANDSHAKE_TIMEOUT, tls.accept(stream))).await {
                    Some(Ok(Ok((stream, subject)))) => {
                        _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service(subject))).await;
                    }
                    Some(Ok(Err(error))) => tracing::debug!("the TLS handshake with {address} failed: {error}"),
                    _ => {}
                }
            });
        }
        drop(self);
        connections.shutdown().await;
    }

    async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.tcp.accept().await {
                Ok((stream, address)) => {
                    let _already_gone = stream.set_nodelay(true);
                    return (stream, address);
                }
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    // Most likely there are no file descriptors left, and only waiting helps.
                    tracing::warn!("a connection could not be accepted: {error}");
                    sleep(Duration::from_millis(500)).await;
                }
            }
        }
    }
}
