//! The admin API.

mod access;
mod applications;
mod explain;
mod problem;
mod runs;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use bus::Bus;

use problem::Problem;

/// Everything under `/api` needs `token` as a bearer token. Without one, it is all refused.
pub fn router(bus: Bus, token: Option<&str>) -> Router {
    let api = Router::new()
        .route("/v1/applications", get(applications::list))
        .route("/v1/applications/{app}", get(applications::read).put(applications::save))
        .route("/v1/applications/{app}/ledger", get(applications::ledger))
        .route("/v1/applications/{app}/ports", get(applications::ports))
        .route("/v1/applications/{app}/ports/{port}/start", post(applications::start))
        .route("/v1/applications/{app}/ports/{port}/stop", post(applications::stop))
        .route("/v1/applications/{app}/variables", get(applications::variables))
        .route("/v1/applications/{app}/variables/{name}", put(applications::set_variable))
        .route("/v1/applications/{app}/explain", post(explain::explain))
        .route("/v1/runs", get(runs::search))
        .route("/v1/runs/resume", post(runs::resume_all))
        .route("/v1/runs/terminate", post(runs::terminate_all))
        .route("/v1/runs/{id}", get(runs::read))
        .route("/v1/runs/{id}/body", get(runs::body))
        .route("/v1/runs/{id}/resume", post(runs::resume))
        .route("/v1/runs/{id}/terminate", post(runs::terminate))
        .fallback(StatusCode::NOT_FOUND)
        .layer(axum::middleware::from_fn_with_state(access::Access::new(token), access::require));
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .nest("/api", api)
        // An edited body comes as a JSON string, which escaping can make longer.
        .layer(DefaultBodyLimit::max(
            usize::try_from(bus.limits().body.saturating_mul(2)).unwrap_or(usize::MAX).max(32 << 20),
        ))
        .layer(axum::middleware::map_response(problem::dress))
        .with_state(bus)
}

async fn ready(State(bus): State<Bus>) -> Result<&'static str, Problem> {
    bus.is_ready()
        .then_some("ready\n")
        .ok_or_else(|| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "no message would be taken now; the log says why"))
}
