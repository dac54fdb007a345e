//! Explain: how each subscription judges a message.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use bus::Bus;
use model::{Context, Envelope};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::plumbing::{Body, Reply};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PastedMessage {
    message_type: String,
    #[serde(default)]
    body: String,
    /// The port that would publish it.
    #[serde(default)]
    port: String,
    #[serde(default)]
    variables: BTreeMap<String, Value>,
    /// Such as `{"Header.X-Channel": "web"}`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    context: Context,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Explanation {
    /// Why the message could not be published at all.
    error: Option<String>,
    /// Near misses, each with its fix.
    hints: Vec<String>,
    subscriptions: Vec<Subscription>,
}

#[derive(Serialize, JsonSchema)]
struct Subscription {
    port: String,
    /// The send port group that it belongs to, if it is not the port's own.
    group: Option<String>,
    state: model::document::State,
    matched: bool,
    error: Option<String>,
    /// The operands of its top-level `&&` or `||`.
    clauses: Vec<Clause>,
}

#[derive(Serialize, JsonSchema)]
struct Clause {
    text: String,
    /// Null if it failed.
    result: Option<bool>,
    error: Option<String>,
    values: BTreeMap<String, Exact>,
}

/// Any value, with its numbers' digits intact.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Exact(#[schemars(with = "Value")] Option<Box<RawValue>>);

pub(crate) async fn explain_message(
    State(bus): State<Bus>,
    Path(app): Path<String>,
    Body(pasted): Body<PastedMessage>,
) -> Reply<Explanation> {
    let envelope = Envelope {
        message_type: Some(pasted.message_type.into()),
        port: pasted.port.into(),
        variables: pasted
            .variables
            .into_iter()
            .map(|(name, value)| (name.into(), expr::Value::from_json(&value)))
            .collect(),
        context: Arc::new(pasted.context),
        ..Envelope::default()
    };
    Ok(Json(Explanation::new(bus.explain(&app, envelope, pasted.body)?, &bus)))
}

pub(crate) async fn explain_run(State(bus): State<Bus>, Path(id): Path<String>) -> Reply<Explanation> {
    Ok(Json(Explanation::new(bus.explain_run(crate::runs::read_id(&id)?).await?, &bus)))
}

impl Explanation {
    fn new(explanation: stages::Explanation, bus: &Bus) -> Explanation {
        let clause = |clause: expr::Clause| Clause {
            text: clause.text,
            result: clause.result.clone().ok(),
            error: clause.result.err().map(String::from),
            values: clause.values.into_iter().map(|(token, value)| (token, Exact::new(&value, bus))).collect(),
        };
        let subscriptions = explanation.subscriptions.into_iter().map(|explained| Subscription {
            port: explained.port.to_string(),
            group: explained.group.as_deref().map(str::to_owned),
            state: explained.state,
            matched: explained.matched == Ok(true),
            error: explained.matched.err(),
            clauses: explained.clauses.into_iter().map(clause).collect(),
        });
        Explanation { error: explanation.error, hints: explanation.hints, subscriptions: subscriptions.collect() }
    }
}

impl Exact {
    /// A body that is not well-formed is shown as text.
    pub fn new(value: &expr::Value, bus: &Bus) -> Exact {
        let exact = value.to_json(bus.limits().nesting).ok().and_then(|json| RawValue::from_string(json).ok());
        Exact(exact.or_else(|| serde_json::value::to_raw_value(&value.to_text()).ok()))
    }
}
