//! The Application document, the message, the run and the adapter contract. Nothing here does I/O.

pub mod adapter;
mod alert;
mod context;
pub mod document;
mod hours;
mod id;
mod limits;
mod message;
mod problem;
mod run;
mod setup;
mod trace;

pub use alert::{Alert, AlertKind, Observed};
pub use context::Context;
pub use expr::Name;
pub use hours::Hours;
pub use id::{Id, Ids};
pub use limits::{Budget, Limits, Room, size_text};
pub use message::{Body, Envelope, Fault, Lineage, Message, Promotions, Values};
pub use problem::{Location, Problem, Problems, suggest};
pub use run::{Entry, Failure, Frozen, Progress, Stage, Status, Step, Trail};
pub use setup::{Notes, Setup};
pub use trace::Trace;

pub type Json = serde_json::Value;
