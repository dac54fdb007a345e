//! Finds the port for each request to the listener that all HTTP receive ports share.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::{Method, Request, Response, StatusCode, header};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::listener::{Listener, Peer};
use super::problem::Problem;
use super::receive::{Call, Listening};
use super::routes::Routes;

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
    pub async fn serve(self, listener: Listener, shutdown: CancellationToken) {
        listener.serve(shutdown, move |request, peer| self.clone().answer(request, peer)).await;
    }

    async fn answer(self, request: Request<Incoming>, peer: Arc<Peer>) -> Result<Response<Full<Bytes>>, Infallible> {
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
