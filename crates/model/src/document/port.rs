//! A port, and its two legs.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::artifacts::{Short, expand};
use super::{Period, Plugin, Text, Tracking};
use crate::Json;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Port {
    #[serde(rename = "type")]
    pub kind: PortKind,
    /// One-way if left out. A loopback is always two-way.
    pub mode: Option<Mode>,
    pub description: Option<String>,
    /// A save that leaves it out keeps the state that the port has.
    #[serde(default)]
    pub state: State,
    /// Overrides the Application's level.
    pub tracking: Option<Tracking>,
    pub adapter: Option<Plugin>,
    /// Stamped on a message the moment the adapter hands it over, and so also the Publish Message Type Fallback.
    pub adapter_message_type: Option<String>,
    /// The first leg.
    pub solicit: Option<Leg>,
    /// The second leg of a two-way port.
    pub response: Option<Leg>,
    /// Publishes a failed message again under this type, instead of holding it.
    pub exception_message_type: Option<String>,

    /// Which published messages the port gets.
    pub subscription: Option<Text>,
    /// Keep publish order.
    pub ordered: Option<bool>,
    /// Keep publish order among messages with the same value of this template.
    pub ordering_key: Option<Text>,
    /// The most runs at once. 64 if left out.
    pub concurrency: Option<usize>,
    /// The most runs that start in a second, on all nodes together. It may be a fraction.
    pub rate_limit: Option<f64>,
    /// The hours outside which messages wait.
    pub service_window: Option<ServiceWindow>,
    pub retry: Option<Retry>,
    /// Gets the message when `adapter` has failed for good, and is retried in the same way.
    pub backup_adapter: Option<Plugin>,

    /// Which published message answers the caller.
    pub response_subscription: Option<Text>,
    /// How long the caller waits. 30s if left out.
    pub response_timeout: Option<Period>,
    pub response_from: Option<ResponseFrom>,
    /// With `false`, the flow stays in memory while its caller waits.
    pub durable: Option<bool>,
    pub deduplicate: Option<Deduplicate>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PortKind {
    Receive,
    Send,
    Loopback,
    Null,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    OneWay,
    TwoWay,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Started,
    /// A subscriber keeps its messages waiting. A receive port takes none.
    Stopped,
    /// Stopped, and it does not subscribe either.
    Disabled,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResponseFrom {
    /// Only the request's own flow.
    #[default]
    Flow,
    /// Every message but the port's own requests.
    Bus,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Leg {
    /// Assigned, in this order, as the message enters the leg.
    #[serde(default)]
    pub open_variables: IndexMap<String, Text>,
    #[serde(default, deserialize_with = "pipeline")]
    #[schemars(with = "Option<Short<PipelineUse>>")]
    pub pipeline: Option<PipelineUse>,
    /// The Map Assignment. None if left out.
    pub map: Option<MapAssignment>,
    /// Assigned, in this order, as the message leaves the leg.
    #[serde(default)]
    pub close_variables: IndexMap<String, Text>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PipelineUse {
    pub name: String,
    /// For the component with each label, settings that replace the pipeline's own on this port.
    #[serde(default)]
    pub settings: IndexMap<String, serde_json::Map<String, Json>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MapAssignment {
    /// A map for each source Message Type. Other types pass unchanged.
    pub typed: Option<IndexMap<String, String>>,
    /// One map for every message.
    pub universal: Option<String>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Attempts after the first.
    pub count: u64,
    /// The first pause.
    pub interval: Period,
    /// What each pause is multiplied by for the next.
    pub backoff: f64,
    pub max_interval: Period,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deduplicate {
    /// A template, read before the pipeline. A message with no value for it is never a repeat.
    pub key: Text,
    pub window: Period,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceWindow {
    /// When it opens, such as `08:00`.
    pub from: String,
    /// When it has closed. A time before `from` is on the next day.
    pub to: String,
    /// Such as `Europe/Oslo`. UTC if left out.
    pub time_zone: Option<String>,
}

impl Port {
    pub fn is_two_way(&self) -> bool {
        self.kind == PortKind::Loopback || self.mode == Some(Mode::TwoWay)
    }
}

impl Default for Retry {
    fn default() -> Retry {
        Retry { count: 10, interval: Period::seconds(1), backoff: 2.0, max_interval: Period::seconds(300) }
    }
}

impl Retry {
    /// The pause after `failures` failed attempts. `max_interval` limits the growth, never the stated interval.
    pub fn pause(&self, failures: u64) -> Duration {
        let grown = self.interval.0.as_secs_f64() * self.backoff.powf(failures.saturating_sub(1) as f64);
        let longest = self.max_interval.0.max(self.interval.0);
        Duration::try_from_secs_f64(grown).map_or(longest, |pause| pause.min(longest))
    }
}

fn pipeline<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PipelineUse>, D::Error> {
    expand(Json::deserialize(deserializer)?, "name")
}
