//! A run: one message's trip through one port. The serde forms here are stored, so they may only gain optional fields.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Body, Envelope, Id, Message, Name, Promotions, Values};

/// The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Waiting = 0,
    /// Never stored: a waiting run that a node is working on.
    Running = 1,
    Completed = 2,
    Exception = 3,
    Error = 4,
    Suspended = 5,
    Terminated = 6,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub enum Stage {
    Adapter,
    Deduplicate,
    Subscription,
    #[serde(rename = "Open Variables")]
    OpenVariables,
    Pipeline,
    Map,
    #[serde(rename = "Close Variables")]
    CloseVariables,
    Publish,
    /// A two-way receive port's wait for its response.
    Response,
    /// An operator's resume or terminate.
    Operator,
}

/// Why a stage failed.
#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub stage: Stage,
    /// The variable, component or map at fault.
    pub name: Option<Name>,
    pub cause: String,
    /// What the destination answered, if it did.
    pub status_code: Option<u16>,
    pub response_body: Option<String>,
}

/// Where the message of an unfinished run enters its port when the run goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The subscription failed, so it is not known yet whether the port wants the message.
    Subscription,
    /// The outbound leg. An item of a split enters at a component, past the one that made it.
    Outbound(usize),
    Inbound(usize),
    /// Only the publish is left.
    Publish,
    /// A caller waits for the answer. The run cannot go on without it.
    Caller,
}

/// All that an unfinished run needs, beside its message.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Progress {
    pub entry: Entry,
    /// Failed attempts to send since it started or was resumed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub attempts: u64,
    /// Whether the port's own adapter has failed for good, so that attempts go to its backup.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_backup: bool,
    /// Runs of its split that are committed already.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cursor: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frozen: Option<Frozen>,
    /// The promotions of the first leg's message, once the second leg has replaced it. Tracking finds a run by both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub solicited: Option<Promotions>,
    #[serde(default, skip_serializing_if = "Trail::is_empty")]
    pub trail: Trail,
}

/// What an outbound leg read on its first attempt, and reads again on the others.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Frozen {
    pub now: Timestamp,
    /// Application variables, before the leg's own writes, which are committed already.
    pub variables: Values,
}

/// What has happened in a run so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Trail {
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub stage: Stage,
    /// Microseconds after the run started.
    pub at: i64,
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub message_type: Option<Name>,
    /// The component or map, or what else there is to say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The body that entered a leg here, or that this step wrote. It is stored apart, if at all.
    #[serde(skip)]
    pub body: Option<Body>,
    /// The rest of a message that entered a leg here. It is stored with the body.
    #[serde(skip)]
    pub envelope: Option<Box<Envelope>>,
    /// Whether that body is stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub kept: bool,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl Status {
    pub const ALL: [Status; 7] = [
        Status::Waiting,
        Status::Running,
        Status::Completed,
        Status::Exception,
        Status::Error,
        Status::Suspended,
        Status::Terminated,
    ];

    pub fn is_held(self) -> bool {
        matches!(self, Status::Error | Status::Suspended)
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Status::Completed | Status::Exception | Status::Terminated)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Failure {
    pub fn new(stage: Stage, cause: impl Into<String>) -> Failure {
        Failure { stage, name: None, cause: cause.into(), status_code: None, response_body: None }
    }

    pub fn named(stage: Stage, name: &Name, cause: impl Into<String>) -> Failure {
        Failure { name: Some(name.clone()), ..Failure::new(stage, cause) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{} ({name}): {}", self.stage, self.cause),
            None => write!(f, "{}: {}", self.stage, self.cause),
        }
    }
}

impl Progress {
    pub fn at(entry: Entry) -> Progress {
        Progress {
            entry,
            attempts: 0,
            on_backup: false,
            cursor: 0,
            frozen: None,
            solicited: None,
            trail: Trail::default(),
        }
    }
}

impl Step {
    /// Notes that `message` enters a leg at this step.
    pub fn enter(&mut self, message: &Message) {
        (self.body, self.envelope) = (Some(message.body.clone()), Some(Box::new(message.envelope.clone())));
    }
}

impl Trail {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Adds a step that happened now in the run with this id.
    pub fn push(&mut self, run: Id, stage: Stage, message_type: Option<&Name>) -> &mut Step {
        let at = (Timestamp::now().as_microsecond() - run.time().as_microsecond()).max(0);
        let message_type = message_type.cloned();
        self.steps.push_mut(Step {
            stage,
            at,
            message_type,
            detail: None,
            error: None,
            body: None,
            envelope: None,
            kept: false,
        })
    }

    pub fn push_failure(&mut self, run: Id, failure: &Failure) {
        let step = self.push(run, failure.stage, None);
        (step.detail, step.error) = (failure.name.clone(), Some(failure.cause.clone()));
    }
}
