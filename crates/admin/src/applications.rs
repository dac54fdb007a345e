//! Applications, their ports and their variables.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use bus::{Bus, Save};
use model::document::State as PortState;
use model::{Location, Status};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::access::ADMINISTRATOR;
use crate::problem::{Problem, read_json};

pub(crate) async fn list(State(bus): State<Bus>) -> Result<Json<Value>, Problem> {
    let items = bus.applications().await?.into_iter();
    let items =
        items.map(|(name, revision, running)| json!({"application": name, "revision": revision, "running": running}));
    Ok(Json(json!({"items": items.collect::<Value>()})))
}

pub(crate) async fn read(State(bus): State<Bus>, Path(app): Path<String>) -> Result<impl IntoResponse, Problem> {
    let (document, revision) = bus.document(&app).await?;
    Ok(([(header::ETAG, format!("\"{revision}\""))], Json(document)))
}

pub(crate) async fn save(
    State(bus): State<Bus>,
    Path(app): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<impl IntoResponse, Problem> {
    let mut document: serde_json::Map<String, Value> = read_json(&body)?;
    if *document.entry("application").or_insert_with(|| app.as_str().into()) != app {
        let message = format!("the document must have the name in the address, `{app}`");
        return Err(
            bus::Error::Invalid(vec![model::Problem { location: Location::of(&["application"]), message }]).into()
        );
    }
    let based_on = match headers.get(header::IF_MATCH).map(|value| value.to_str().unwrap_or_default().trim()) {
        None | Some("*") => None,
        // No revision has that tag, so a malformed one is as stale as any.
        Some(tag) => Some(tag.trim_start_matches("W/").trim_matches('"').parse().unwrap_or(-1)),
    };
    let saved = bus.save(Save { document: document.into(), based_on, author: ADMINISTRATOR.into() }).await?;
    let status = if saved.created { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, [(header::ETAG, format!("\"{}\"", saved.revision))], Json(json!({"revision": saved.revision}))))
}

pub(crate) async fn ledger(State(bus): State<Bus>, Path(app): Path<String>) -> Result<Json<Value>, Problem> {
    Ok(Json(by_status(bus.ledger(&app).await?)))
}

pub(crate) async fn ports(State(bus): State<Bus>, Path(app): Path<String>) -> Result<Json<Value>, Problem> {
    let items = bus.ports(&app).await?.into_iter().map(|port| {
        json!({"name": port.name, "type": port.kind, "state": port.state, "trouble": port.trouble, "ledger": by_status(port.runs)})
    });
    Ok(Json(json!({"items": items.collect::<Value>()})))
}

pub(crate) async fn start(bus: State<Bus>, path: Path<(String, String)>) -> Result<Json<Value>, Problem> {
    set_state(bus, path, PortState::Started).await
}

pub(crate) async fn stop(bus: State<Bus>, path: Path<(String, String)>) -> Result<Json<Value>, Problem> {
    set_state(bus, path, PortState::Stopped).await
}

async fn set_state(
    State(bus): State<Bus>,
    Path((app, port)): Path<(String, String)>,
    state: PortState,
) -> Result<Json<Value>, Problem> {
    let saved = bus.set_state(&app, &port, state, ADMINISTRATOR).await?;
    Ok(Json(json!({"state": state, "revision": saved.revision})))
}

pub(crate) async fn variables(State(bus): State<Bus>, Path(app): Path<String>) -> Result<impl IntoResponse, Problem> {
    let values = bus.variables(&app)?.into_iter().map(|(name, value)| (name, crate::explain::exact_json(&value, &bus)));
    Ok(Json(values.collect::<std::collections::BTreeMap<_, _>>()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewValue {
    /// Raw, so that a number keeps its digits.
    value: Box<RawValue>,
}

pub(crate) async fn set_variable(
    State(bus): State<Bus>,
    Path((app, name)): Path<(String, String)>,
    body: Bytes,
) -> Result<StatusCode, Problem> {
    let NewValue { value } = read_json(&body)?;
    let value = expr::Value::parse_json(value.get(), bus.limits().nesting)
        .map_err(|error| Problem::bad_request(format!("`value` {error}")))?;
    bus.set_variable(&app, &name, value).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn by_status(runs: [u64; Status::ALL.len()]) -> Value {
    Status::ALL.into_iter().map(|status| (status.to_string(), runs[status as usize])).collect()
}
