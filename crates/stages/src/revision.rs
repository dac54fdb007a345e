//! A compiled Application. It is immutable, and a save swaps it whole.

use std::sync::Arc;
use std::time::Duration;

use expr::{Expression, Index, Template, Value};
use foldhash::HashMap;
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use model::adapter::{Receiver, Sender};
use model::document::{PortKind, ResponseFrom, Retry, State, Tracking, VariableScope};
use model::{Hours, Limits, Location, Message, Name, Values};

use crate::functions::Functions;
use crate::leg::Leg;
use crate::message_type::MessageType;
use crate::schemas::Schemas;

pub struct Revision {
    pub name: Name,
    pub ports: IndexMap<Name, Port>,
    pub limits: Limits,
    /// What its ports need for themselves on the whole server.
    pub claims: Vec<(String, Location)>,
    /// Where the document names its artifacts.
    pub references: Vec<model::document::Reference>,
    pub(crate) max_republishes: u64,
    pub(crate) types: HashMap<Name, Arc<MessageType>>,
    pub(crate) variables: HashMap<Name, Variable>,
    pub(crate) functions: Functions,
    pub(crate) schemas: Schemas,
    pub(crate) subscriptions: Vec<Subscription>,
    pub(crate) index: Index,
    /// For each type, the promotions that descendants of its messages read.
    pub(crate) inherited: HashMap<Name, Vec<Name>>,
}

pub struct Port {
    pub name: Name,
    pub kind: PortKind,
    pub two_way: bool,
    pub state: State,
    pub tracking: Tracking,
    pub receiver: Option<Arc<dyn Receiver>>,
    pub concurrency: usize,
    pub rate_limit: Option<f64>,
    /// `None` if the port states none, which has rules of its own.
    pub retry: Option<Retry>,
    pub exception_type: Option<Name>,
    /// Set on a two-way receive port.
    pub answering: Option<Answering>,
    /// Whether its outbound leg or its adapter calls `now()`.
    pub reads_clock: bool,
    pub sender: Option<Arc<dyn Sender>>,
    pub backup: Option<Arc<dyn Sender>>,
    pub adapter_type: Option<Name>,
    pub(crate) service_window: Option<(Hours, TimeZone)>,
    pub(crate) inbound: Leg,
    pub(crate) outbound: Leg,
    /// The ordering key. A port that is ordered as a whole has an empty one.
    pub(crate) ordering: Option<Template>,
    pub(crate) deduplicate: Option<(Template, Duration)>,
}

pub struct Answering {
    pub subscription: Expression,
    pub timeout: Duration,
    pub from: ResponseFrom,
    pub durable: bool,
}

pub(crate) struct Variable {
    pub scope: VariableScope,
    pub default: Value,
}

/// A port's own subscription, or a send port group's.
pub(crate) struct Subscription {
    pub expression: Expression,
    pub group: Option<Name>,
    /// Positions in [`Revision::ports`].
    pub ports: Vec<usize>,
}

impl Revision {
    pub fn has_type(&self, name: &str) -> bool {
        self.types.contains_key(name)
    }

    pub fn type_names(&self) -> impl Iterator<Item = &Name> {
        self.types.keys()
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// The value of a variable for `message`. `shared` holds the application variables.
    pub fn variable(&self, name: &str, message: &Message, shared: &Values) -> Value {
        let Some(variable) = self.variables.get(name) else { return Value::Missing };
        let values = match variable.scope {
            VariableScope::Flow => &message.envelope.variables,
            VariableScope::Application => shared,
        };
        values.get(name).unwrap_or(&variable.default).clone()
    }

    /// Each application variable with its default.
    pub fn application_variables(&self) -> impl Iterator<Item = (&Name, &Value)> {
        let shared = self.variables.iter().filter(|(_, variable)| variable.scope == VariableScope::Application);
        shared.map(|(name, variable)| (name, &variable.default))
    }

    pub fn message_type(&self, name: &str) -> Result<&MessageType, String> {
        self.types.get(name).map(Arc::as_ref).ok_or_else(|| {
            let known = model::suggest(name, self.types.keys().map(Name::as_str));
            format!("{} is not a Message Type of this Application; {known}", expr::quote(name))
        })
    }
}

impl Port {
    pub fn deduplicates(&self) -> bool {
        self.deduplicate.is_some()
    }

    pub fn is_ordered(&self) -> bool {
        self.ordering.is_some()
    }

    /// Whether two nodes that both ran it would take a message twice, or break its order or its pace.
    pub fn needs_one_node(&self) -> bool {
        self.is_ordered()
            || self.rate_limit.is_some()
            || self.receiver.as_ref().is_some_and(|receiver| !receiver.listens())
    }

    /// When its service window opens, if it is closed `now`.
    pub fn opens_at(&self, now: Timestamp) -> Option<Timestamp> {
        let (hours, zone) = self.service_window.as_ref()?;
        hours.opening(zone, now).filter(|opening| *opening > now)
    }

    /// Whether one of its legs can take long even on a small message.
    pub fn is_slow(&self) -> bool {
        self.inbound.slow || self.outbound.slow
    }

    /// Whether its inbound leg can assign an application variable.
    pub fn writes_inbound(&self) -> bool {
        self.inbound.writes
    }

    pub fn writes_outbound(&self) -> bool {
        self.outbound.writes
    }
}
