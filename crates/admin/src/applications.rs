//! Applications, their ports and their variables.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::NoContent;
use bus::{Bus, Change};
use model::document::{Difference, PortKind, State as PortState};
use model::{Location, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::access::Who;
use crate::explain::Exact;
use crate::plumbing::{Body, IfMatch, Items, Mistake, Problem, Reply, Tagged, Time};

/// An Application document. `/catalogue` has its JSON Schema.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Document(pub serde_json::Map<String, Value>);

#[derive(Serialize, JsonSchema)]
pub(crate) struct Saved {
    revision: i64,
    /// If there are none, no revision was made.
    differences: Vec<Difference>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ApplicationSummary {
    application: String,
    revision: i64,
    /// False if it has stopped being valid, and waits to be saved again.
    running: bool,
}

pub(crate) async fn list_applications(State(bus): State<Bus>, who: Who) -> Reply<Items<ApplicationSummary>> {
    let visible = bus.applications().await?.into_iter().filter(|(name, ..)| who.rights.grant(name).is_some());
    Ok(Json(
        visible
            .map(|(name, revision, running)| ApplicationSummary { application: name.to_string(), revision, running })
            .collect(),
    ))
}

pub(crate) async fn read_application(
    State(bus): State<Bus>,
    Path(app): Path<String>,
) -> Result<Tagged<Document>, Problem> {
    Ok(bus.document(&app, None).await?.into())
}

pub(crate) async fn save_application(
    State(bus): State<Bus>,
    who: Who,
    Path(app): Path<String>,
    based_on: IfMatch,
    Body(document): Body<Document>,
) -> Result<Tagged<Saved>, Problem> {
    Ok(bus.save(document.named(&app)?, who.change(&app, based_on)).await?.into())
}

pub(crate) async fn delete_application(
    State(bus): State<Bus>,
    who: Who,
    Path(app): Path<String>,
    based_on: IfMatch,
) -> Result<NoContent, Problem> {
    Ok(bus.delete(&app, who.change(&app, based_on)).await.map(|_| NoContent)?)
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Checked {
    problems: Vec<Mistake>,
    /// Empty while there are problems.
    differences: Vec<Difference>,
}

pub(crate) async fn check_application(
    State(bus): State<Bus>,
    who: Who,
    Path(app): Path<String>,
    Body(document): Body<Document>,
) -> Reply<Checked> {
    let change = Change { dry_run: true, ..who.change(&app, IfMatch(None)) };
    Ok(Json(match async { bus.save(document.named(&app)?, change).await }.await {
        Ok(unsaved) => Checked { problems: vec![], differences: unsaved.differences },
        Err(bus::Error::Invalid(problems)) => {
            Checked { problems: problems.into_iter().map(Mistake::from).collect(), differences: vec![] }
        }
        Err(other) => return Err(other.into()),
    }))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Ledger {
    waiting: u64,
    running: u64,
    completed: u64,
    exception: u64,
    error: u64,
    suspended: u64,
    terminated: u64,
}

pub(crate) async fn ledger(State(bus): State<Bus>, Path(app): Path<String>) -> Reply<Ledger> {
    Ok(Json(bus.ledger(&app).await?.into()))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PortHealth {
    name: String,
    #[serde(rename = "type")]
    kind: PortKind,
    state: PortState,
    /// The last error, while its adapter is failing.
    trouble: Option<String>,
    /// When its service window opens, while that is closed.
    opens_at: Option<Time>,
    ledger: Ledger,
}

pub(crate) async fn list_ports(State(bus): State<Bus>, Path(app): Path<String>) -> Reply<Items<PortHealth>> {
    Ok(Json(bus.ports(&app).await?.into_iter().map(PortHealth::from).collect()))
}

pub(crate) async fn start_port(
    State(bus): State<Bus>,
    who: Who,
    Path((app, port)): Path<(String, String)>,
) -> Result<Tagged<Saved>, Problem> {
    Ok(bus.set_state(&app, &port, PortState::Started, who.change(&app, IfMatch(None))).await?.into())
}

pub(crate) async fn stop_port(
    State(bus): State<Bus>,
    who: Who,
    Path((app, port)): Path<(String, String)>,
) -> Result<Tagged<Saved>, Problem> {
    Ok(bus.set_state(&app, &port, PortState::Stopped, who.change(&app, IfMatch(None))).await?.into())
}

pub(crate) async fn list_variables(State(bus): State<Bus>, Path(app): Path<String>) -> Reply<BTreeMap<String, Exact>> {
    Ok(Json(
        bus.variables(&app)
            .await?
            .into_iter()
            .map(|(name, value)| (name.to_string(), Exact::new(&value, &bus)))
            .collect(),
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewValue {
    /// Null resets the variable to its default.
    #[schemars(with = "Value")]
    value: Box<RawValue>,
}

pub(crate) async fn set_variable(
    State(bus): State<Bus>,
    Path((app, name)): Path<(String, String)>,
    Body(new): Body<NewValue>,
) -> Result<NoContent, Problem> {
    let value = expr::Value::parse_json(new.value.get(), bus.limits().nesting)
        .map_err(|error| Problem::bad_request(format!("`value` {error}")))?;
    Ok(bus.set_variable(&app, &name, value).await.map(|()| NoContent)?)
}

impl Document {
    /// The caller's rights were checked for the name in the address, so the document may have no other.
    pub fn named(mut self, application: &str) -> bus::Result<Value> {
        if *self.0.entry("application").or_insert_with(|| application.into()) != application {
            let message = format!("the document must have the name in the address, `{application}`");
            return Err(bus::Error::Invalid(vec![model::Problem {
                location: Location::of(&["application"]),
                message,
            }]));
        }
        Ok(self.0.into())
    }
}

impl From<(Value, i64)> for Tagged<Document> {
    fn from((mut document, revision): (Value, i64)) -> Tagged<Document> {
        Tagged(revision, Document(document.as_object_mut().map(std::mem::take).unwrap_or_default()))
    }
}

impl From<bus::Saved> for Tagged<Saved> {
    fn from(saved: bus::Saved) -> Tagged<Saved> {
        Tagged(saved.revision, Saved { revision: saved.revision, differences: saved.differences })
    }
}

impl From<[u64; Status::ALL.len()]> for Ledger {
    fn from(
        [waiting, running, completed, exception, error, suspended, terminated]: [u64; Status::ALL.len()],
    ) -> Ledger {
        Ledger { waiting, running, completed, exception, error, suspended, terminated }
    }
}

impl From<bus::PortReport> for PortHealth {
    fn from(port: bus::PortReport) -> PortHealth {
        PortHealth {
            name: port.name.to_string(),
            kind: port.kind,
            state: port.state,
            trouble: port.trouble,
            opens_at: port.opens_at.map(Time),
            ledger: port.runs.into(),
        }
    }
}
