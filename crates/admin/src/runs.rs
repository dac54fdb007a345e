//! Finding runs, and resuming or terminating them.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use bus::{Action, Bus, Filter, RunSummary};
use model::{Id, Status};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::ADMINISTRATOR;
use crate::problem::{Problem, read_json};

const DEFAULT_LIMIT: usize = 100;
const LARGEST_LIMIT: usize = 10_000;
const PARAMETERS: [&str; 11] = [
    "application",
    "port",
    "status",
    "flow_id",
    "message_type",
    "from",
    "to",
    "promoted.NAME",
    "variable.NAME",
    "limit",
    "next",
];

type Parameters = Query<Vec<(String, String)>>;

pub(crate) async fn search(State(bus): State<Bus>, Query(parameters): Parameters) -> Result<Json<Value>, Problem> {
    let (filter, limit) = read_filter(parameters)?;
    let (runs, next) = bus.runs(filter, limit.unwrap_or(DEFAULT_LIMIT)).await?;
    Ok(Json(json!({"items": runs.iter().map(describe).collect::<Value>(), "next": next})))
}

pub(crate) async fn read(State(bus): State<Bus>, Path(id): Path<String>) -> Result<Json<Value>, Problem> {
    let detail = bus.run(read_id(&id)?).await?;
    let started = detail.summary.run.id.time();
    let steps = detail.trail.steps.iter().map(|step| {
        let time = started + jiff::SignedDuration::from_micros(step.at);
        json!({"stage": step.stage, "time": time, "message_type": step.message_type, "detail": step.detail, "error": step.error, "has_body": step.kept})
    });
    let mut run = describe(&detail.summary);
    run["steps"] = steps.collect();
    run["attempts"] = detail.attempts.into();
    run["due_at"] = json!(detail.due_at.filter(|_| detail.summary.run.status == Status::Waiting));
    Ok(Json(run))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Which {
    step: Option<usize>,
}

pub(crate) async fn body(
    State(bus): State<Bus>,
    Path(id): Path<String>,
    Query(which): Query<Which>,
) -> Result<impl IntoResponse, Problem> {
    let body = bus.body(read_id(&id)?, which.step).await?;
    let content_type = body.content_type().and_then(|text| header::HeaderValue::from_str(text).ok());
    // A stranger wrote it, so a browser must never run it.
    let guards = [
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((content_type.map(|value| [(header::CONTENT_TYPE, value)]), guards, body.bytes().clone()))
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    body: Option<String>,
}

pub(crate) async fn resume(
    State(bus): State<Bus>,
    Path(id): Path<String>,
    body: Bytes,
) -> Result<Json<Value>, Problem> {
    let edit: Edit = if body.is_empty() { Edit::default() } else { read_json(&body)? };
    bus.act_on_run(read_id(&id)?, Action::Resume(edit.body), ADMINISTRATOR).await?;
    Ok(Json(json!({"resumed": 1})))
}

pub(crate) async fn terminate(State(bus): State<Bus>, Path(id): Path<String>) -> Result<Json<Value>, Problem> {
    bus.act_on_run(read_id(&id)?, Action::Terminate, ADMINISTRATOR).await?;
    Ok(Json(json!({"terminated": 1})))
}

pub(crate) async fn resume_all(State(bus): State<Bus>, Query(parameters): Parameters) -> Result<Json<Value>, Problem> {
    Ok(Json(
        json!({"resumed": bus.act_on_runs(read_bulk_filter(parameters)?, Action::Resume(None), ADMINISTRATOR).await?}),
    ))
}

pub(crate) async fn terminate_all(
    State(bus): State<Bus>,
    Query(parameters): Parameters,
) -> Result<Json<Value>, Problem> {
    Ok(Json(
        json!({"terminated": bus.act_on_runs(read_bulk_filter(parameters)?, Action::Terminate, ADMINISTRATOR).await?}),
    ))
}

fn describe(summary: &RunSummary) -> Value {
    let run = &summary.run;
    let mut described = json!({
        "id": run.id,
        "flow_id": run.flow,
        "parent_id": run.parent,
        "application": summary.application,
        "port": summary.port,
        "status": run.status,
        "message_type": run.message_type,
        "started_at": run.id.time(),
        "error": run.error,
        "promoted": {},
        "variables": {},
    });
    for (term, text) in run.terms.pairs().unwrap_or_default() {
        let Some((group, name)) = term.split_once('.') else { continue };
        match &mut described[if group == "promoted" { "promoted" } else { "variables" }][name] {
            first @ Value::Null => *first = text.into(),
            Value::Array(list) => list.push(text.into()),
            single => *single = json!([single.take(), text]),
        }
    }
    described
}

fn read_id(text: &str) -> Result<Id, Problem> {
    text.parse().map_err(|cause| bus::Error::NotFound(cause).into())
}

/// A slip must not widen what is acted on, so nothing is passed over here.
fn read_bulk_filter(parameters: Vec<(String, String)>) -> Result<Filter, Problem> {
    if let Some((name, _)) = parameters.iter().find(|(_, value)| value.is_empty()) {
        return Err(Problem::bad_request(format!("`{name}` is empty")));
    }
    match read_filter(parameters)? {
        (_, Some(_)) => Err(Problem::bad_request("`limit` is only for searching")),
        (Filter { application: None, .. }, _) => Err(Problem::bad_request("name the `application`")),
        (filter, None) => Ok(filter),
    }
}

fn read_filter(parameters: Vec<(String, String)>) -> Result<(Filter, Option<usize>), Problem> {
    let (mut filter, mut limit) = (Filter::default(), None);
    for (name, value) in parameters.into_iter().filter(|(_, value)| !value.is_empty()) {
        let wrong = |cause: String| Problem::bad_request(format!("`{name}`: {cause}"));
        match name.as_str() {
            "application" => filter.application = Some(value),
            "port" => filter.port = Some(value),
            "message_type" => filter.message_type = Some(value),
            "status" => {
                filter.statuses.extend(value.split(',').map(read_status).collect::<Result<Vec<_>, _>>().map_err(wrong)?)
            }
            "flow_id" => filter.flow = Some(value.parse().map_err(wrong)?),
            "next" => filter.before = Some(value.parse().map_err(wrong)?),
            "from" => filter.from = Some(read_time(&value).map_err(wrong)?),
            "to" => filter.to = Some(read_time(&value).map_err(wrong)?),
            "limit" => {
                let number = value.parse().ok().filter(|number| (1..=LARGEST_LIMIT).contains(number));
                limit = Some(number.ok_or_else(|| wrong(format!("give a number from 1 to {LARGEST_LIMIT}")))?);
            }
            _ if name.starts_with("promoted.") || name.starts_with("variable.") => filter.terms.push((name, value)),
            _ => return Err(wrong(format!("there is no such filter; {}", model::suggest(&name, PARAMETERS)))),
        }
    }
    Ok((filter, limit))
}

fn read_status(text: &str) -> Result<Status, String> {
    let names = Status::ALL.map(|status| status.to_string());
    let position = names.iter().position(|name| name == text.trim());
    position
        .map(|at| Status::ALL[at])
        .ok_or_else(|| format!("`{text}` is not a status; {}", model::suggest(text, names.iter().map(String::as_str))))
}

/// In an address, the `+` of an offset that nobody escaped arrives as a space.
fn read_time(text: &str) -> Result<jiff::Timestamp, String> {
    let time = if text.contains('T') { text.replace(' ', "+") } else { format!("{text}T00:00Z") };
    time.parse().map_err(|_| format!("`{text}` is not a time; write it like 2027-01-31T08:00:00Z, or as a date in UTC"))
}
