//! The listener that every HTTP receive port shares.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::problem::Problem;
use super::receive::{Call, Listening};
use super::routes::Routes;

/// For a request's headers to arrive, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const MOST_HEADER_BYTES: usize = 64 << 10;
/// How long a save may take between removing a port and giving its path to another.
const HANDOVER: Duration = Duration::from_millis(50);
/// How long the rest of a refused body is read, in all and with nothing arriving.
const LINGER: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(1));

#[derive(Clone, Default)]
pub struct HttpPorts {
    pub(super) routes: Arc<Routes<Listening>>,
}

impl HttpPorts {
    /// Returns when `shutdown` is cancelled and the requests in hand are answered.
    pub async fn serve(self, listener: TcpListener, shutdown: CancellationToken) {
        let (connections, mut http) = (GracefulShutdown::new(), http1::Builder::new());
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_header_size(MOST_HEADER_BYTES);
        while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
            let (stream, peer) = match accepted {
                Ok(accepted) => accepted,
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => continue,
                Err(error) => {
                    // Most likely there are no file descriptors left, and only waiting helps.
                    tracing::warn!("an HTTP connection could not be accepted: {error}");
                    sleep(Duration::from_millis(500)).await;
                    continue;
                }
            };
            let _already_gone = stream.set_nodelay(true);
            let (ports, peer) = (self.clone(), Arc::<str>::from(peer.ip().to_canonical().to_string()));
            let service = service_fn(move |request| ports.clone().answer(request, peer.clone()));
            tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service)));
        }
        drop(listener);
        connections.shutdown().await;
    }

    async fn answer(self, request: Request<Incoming>, peer: Arc<str>) -> Result<Response<Full<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let mut call = Call { head, body, received: None, peer };
        Ok(self.route(&mut call).await.unwrap_or_else(|problem| {
            // A sender that waits for `100 Continue` has sent nothing, and reading would ask it to.
            if !call.body.is_end_stream() && !call.head.headers.contains_key(header::EXPECT) {
                tokio::spawn(timeout(LINGER.0, discard(call.body)));
            }
            problem.into_response()
        }))
    }

    async fn route(&self, call: &mut Call) -> Result<Response<Full<Bytes>>, Problem> {
        let find = |call: &Call| self.routes.find(&call.head.method, call.head.uri.path());
        let mut route = find(call).map_err(|allowed| no_route(call, &allowed))?;
        loop {
            match route.port.take(call, &route.path).await {
                Err(problem) if problem.status == StatusCode::SERVICE_UNAVAILABLE && call.can_start_over() => {
                    sleep(HANDOVER).await;
                    route = find(call).ok().filter(|successor| !Arc::ptr_eq(successor, &route)).ok_or(problem)?;
                }
                answer => return answer,
            }
        }
    }
}

fn no_route(call: &Call, allowed: &[Method]) -> Problem {
    let path = expr::quote(call.head.uri.path());
    if allowed.is_empty() {
        return Problem::new(StatusCode::NOT_FOUND, format!("no port listens at {path}"));
    }
    let allowed: std::collections::BTreeSet<_> = allowed.iter().map(Method::as_str).collect();
    let allowed = Vec::from_iter(allowed).join(", ");
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{path} takes only {allowed}"))
        .with_header(header::ALLOW, &allowed)
}

/// Closing with bytes unread resets the connection, and a sender that is still writing would never see the refusal.
async fn discard(mut body: Incoming) {
    while let Ok(Some(Ok(_))) = timeout(LINGER.1, body.frame()).await {}
}
