//! The admin API. [`routes`] lists every call with what it needs, and both the router and the OpenAPI document are
//! made from that list.

mod access;
mod applications;
mod artifacts;
mod catalogue;
mod explain;
mod filter;
mod import;
mod live;
mod metrics;
mod nodes;
mod plumbing;
mod replay;
mod revisions;
mod routes;
mod runs;
mod trials;

pub use access::{Oidc, ensure_administrator, reset_password};

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRef, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::Response;
use axum::routing::get;
use bus::{Bus, Records};

use plumbing::Problem;

pub struct Settings {
    /// An administrator's bearer token.
    pub token: Option<String>,
    /// Whether browsers reach the API over HTTPS, so that cookies can be kept to it.
    pub secure: bool,
    pub oidc: Option<Oidc>,
    /// The address of the HTTP receive ports, for showing to users.
    pub http_url: String,
}

#[derive(Clone)]
struct Api {
    bus: Bus,
    records: Records,
    settings: Arc<Settings>,
}

pub fn router(bus: Bus, settings: Settings) -> Router {
    // An edited body comes as a JSON string, which escaping can make longer.
    let largest_body = usize::try_from(bus.limits().body.saturating_mul(2)).unwrap_or(usize::MAX).max(32 << 20);
    let api = Api { records: bus.records(), bus, settings: Arc::new(settings) };
    routes::table()
        .into_router(&api)
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .merge(ui::router())
        .layer(DefaultBodyLimit::max(largest_body))
        .layer(axum::middleware::map_response(plumbing::dress))
        .layer(axum::middleware::map_response(protect))
        .with_state(api)
}

/// The OpenAPI 3.1 document.
pub fn openapi() -> serde_json::Value {
    routes::table().into_document()
}

async fn ready(State(bus): State<Bus>) -> Result<&'static str, Problem> {
    bus.is_ready()
        .then_some("ready\n")
        .ok_or_else(|| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "no message would be taken now; the log says why"))
}

/// Unless a response says otherwise, a browser neither keeps it nor runs it.
async fn protect(mut response: Response) -> Response {
    const DEFAULTS: [(HeaderName, &str); 4] = [
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'; frame-ancestors 'none'"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    for (name, value) in DEFAULTS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

impl FromRef<Api> for Bus {
    fn from_ref(api: &Api) -> Bus {
        api.bus.clone()
    }
}

impl FromRef<Api> for Records {
    fn from_ref(api: &Api) -> Records {
        api.records.clone()
    }
}
