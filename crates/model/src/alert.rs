//! Alerts, and what their rules look at.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Id, Name, Status};

/// A rule that holds for one port, from when it started until it clears.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    /// The name of its rule.
    pub rule: String,
    pub when: AlertKind,
    /// The port that it is about.
    pub port: String,
    /// When it started, in ISO 8601.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// What was wrong then.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    /// Runs are held, as `error` or `suspended`.
    Held,
    /// Runs are waiting or running.
    Backlog,
    /// A run began long ago and is still waiting or running.
    BacklogAge,
    /// The port's adapter has trouble.
    Failing,
    /// The port has had no new run.
    Silent,
}

/// One port of an Application, at one moment.
#[derive(Debug, Clone, Default)]
pub struct Observed {
    pub port: Name,
    pub receives: bool,
    pub started: bool,
    /// It is not stored, so after a restart its absence proves nothing.
    pub trouble: Option<String>,
    /// The ledger, indexed by [`Status`]. A running run counts as waiting.
    pub runs: [u64; Status::ALL.len()],
    /// Its oldest waiting run, if that is as old as was asked for.
    pub oldest_waiting: Option<Id>,
}
