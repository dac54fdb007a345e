//! Explain: how each subscription judges a message.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use bus::Bus;
use model::{Context, Envelope, Name};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::problem::{Problem, read_json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sample {
    message_type: Name,
    #[serde(default)]
    body: String,
    /// The port that would publish it.
    #[serde(default)]
    port: Name,
    #[serde(default)]
    variables: BTreeMap<Name, serde_json::Value>,
    #[serde(default)]
    context: Context,
}

#[derive(Serialize)]
pub(crate) struct Explanation {
    error: Option<String>,
    hints: Vec<String>,
    subscriptions: Vec<Subscription>,
}

#[derive(Serialize)]
struct Subscription {
    port: Name,
    group: Option<Name>,
    state: model::document::State,
    matched: bool,
    error: Option<String>,
    clauses: Vec<Clause>,
}

#[derive(Serialize)]
struct Clause {
    text: String,
    result: Option<bool>,
    error: Option<String>,
    values: BTreeMap<String, Option<Box<RawValue>>>,
}

pub(crate) async fn explain(
    State(bus): State<Bus>,
    Path(app): Path<String>,
    body: Bytes,
) -> Result<Json<Explanation>, Problem> {
    let sample: Sample = read_json(&body)?;
    let envelope = Envelope {
        message_type: Some(sample.message_type),
        port: sample.port,
        variables: sample.variables.into_iter().map(|(name, value)| (name, expr::Value::from_json(&value))).collect(),
        context: Arc::new(sample.context),
        ..Envelope::default()
    };
    let explanation = bus.explain(&app, envelope, sample.body)?;
    let clause = |clause: expr::Clause| Clause {
        text: clause.text,
        result: clause.result.clone().ok(),
        error: clause.result.err().map(String::from),
        values: clause.values.into_iter().map(|(token, value)| (token, exact_json(&value, &bus))).collect(),
    };
    let subscriptions = explanation.subscriptions.into_iter().map(|explained| Subscription {
        port: explained.port,
        group: explained.group,
        state: explained.state,
        matched: explained.matched == Ok(true),
        error: explained.matched.err(),
        clauses: explained.clauses.into_iter().map(clause).collect(),
    });
    Ok(Json(Explanation { error: explanation.error, hints: explanation.hints, subscriptions: subscriptions.collect() }))
}

/// The value with its numbers' digits intact. A body that is not well-formed is shown as text.
pub(crate) fn exact_json(value: &expr::Value, bus: &Bus) -> Option<Box<RawValue>> {
    let exact = value.to_json(bus.limits().nesting).ok().and_then(|json| RawValue::from_string(json).ok());
    exact.or_else(|| serde_json::value::to_raw_value(&value.to_text()).ok())
}
