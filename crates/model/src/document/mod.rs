//! The Application document: YAML on disk, JSON in the API, and a row for each revision in the database.
//!
//! The comments on fields are the user's reference.

mod artifacts;
mod authentication;
mod difference;
mod port;
mod read;
mod references;
mod scalars;
pub mod secrets;

pub use artifacts::*;
pub use authentication::*;
pub use difference::{Difference, differences};
pub use port::*;
pub use read::{read_leniently, reword};
pub use references::{Reference, References, SECTIONS};
pub use scalars::{Period, Text};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Json, Name};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Application {
    /// Its name.
    #[schemars(with = "String")]
    pub application: Name,
    pub description: Option<String>,
    /// What is kept of a run that completes.
    #[serde(default)]
    pub tracking: Tracking,
    /// How often loopback and two-way send ports may publish again from one message or item. It stops cycles.
    #[serde(default = "default_max_republishes")]
    pub max_republishes: u64,
    /// Read-only values, for `{{Constant.Name}}`.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Json>")]
    pub constants: IndexMap<Name, Json>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Variable>")]
    pub variables: IndexMap<Name, Variable>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Authentication>")]
    pub authentications: IndexMap<Name, Authentication>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Schema>")]
    pub schemas: IndexMap<Name, Schema>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, MessageType>")]
    pub message_types: IndexMap<Name, MessageType>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Function>")]
    pub functions: IndexMap<Name, Function>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Map>")]
    pub maps: IndexMap<Name, Map>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Pipeline>")]
    pub pipelines: IndexMap<Name, Pipeline>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Port>")]
    pub ports: IndexMap<Name, Port>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, SendPortGroup>")]
    pub send_port_groups: IndexMap<Name, SendPortGroup>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tracking {
    /// Nothing.
    OnlyOnError,
    /// Its steps, promotions and variables.
    #[default]
    Enabled,
    /// Those, and the body at each step.
    EnabledWithBody,
}

fn default_max_republishes() -> u64 {
    10_000
}
