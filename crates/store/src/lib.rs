//! Everything that Wharf keeps, in SQL.
//!
//! One [`Writer`] makes every change, and a [`Store`] reads. Each statement is written once for SQLite and PostgreSQL,
//! and every change of a run checks its owner and prior status, so one node is just the smallest cluster.

mod applications;
mod backlog;
mod backup;
mod blocks;
mod callers;
mod causes;
mod change;
mod commit;
mod lease;
mod nodes;
mod open;
mod order;
mod parts;
mod records;
mod retention;
mod search;
mod secret;
mod sql;
mod take;
mod terms;
#[cfg(test)]
mod tests;
mod transfer;

pub use applications::{Application, RevisionNote, Saved, Saving};
pub use backup::{Copied, back_up, restore};
pub use blocks::Stale;
pub use callers::{Caller, CallerChange, Prospect};
pub use causes::Cause;
pub use change::{Change, Finished, Key, Pending, Receipt, Removed, RunInfo, StepBody, StoredMessage, Variables};
pub use commit::{Committed, Repeat};
pub use nodes::{Announcements, Nodes, Peer, SaveLock};
pub use open::Place;
pub use records::{Audited, Record, Records};
pub use search::{Filter, RunDetail, RunSummary};
pub use secret::SecretKey;
pub use take::{Due, Page, Taken};
pub use terms::Terms;
pub use transfer::move_to_postgres;

use std::path::PathBuf;
use std::sync::Arc;

/// How long a node may fail to renew its lease before the others take over its work.
pub const LEASE: std::time::Duration = std::time::Duration::from_secs(8);

/// Reads. Cheap to clone.
#[derive(Clone)]
pub struct Store {
    readers: sql::Pool,
    folder: PathBuf,
    key: Arc<SecretKey>,
}

/// The one connection that writes. Each of its methods is a transaction, synced to disk when it returns `Ok`.
pub struct Writer {
    connection: sql::Connection,
    store: Store,
    node: Node,
    /// How many saves this node knows of.
    edition: i64,
    /// A run with an id up to this finishes inside a block of the search index. Shared nodes read it in each commit.
    last_in_blocks: model::Id,
    /// Held for as long as this node runs.
    folder_lock: Option<std::fs::File>,
}

/// This process, among those that share the database.
#[derive(Debug, Clone, Copy)]
pub struct Node {
    pub number: u8,
    pub lease: i64,
    /// No stored id is greater.
    pub last_id: model::Id,
    /// The installation's secret for deriving ids.
    pub seed: uuid::Uuid,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PortId(pub i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ApplicationId(pub i64);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// What the change was based on is no longer so.
    #[error("it was changed by something else meanwhile")]
    Conflict,
    /// Another node was first to answer this caller or, with none, to write the variables. Only that change of the
    /// group is at fault.
    #[error("another node changed it meanwhile")]
    Overtaken { change: usize, caller: Option<model::Id> },
    /// It clashed with another node's transaction, and will work if it is tried again.
    #[error("the database was busy: {0}")]
    Contended(String),
    #[error("this node has yet to load a revision that another has saved")]
    Behind,
    #[error("this node has lost its lease")]
    LeaseLost,
    /// The database will never take this change.
    #[error("the database refused it: {0}")]
    Refused(String),
    /// Nothing was changed, and it may work later.
    #[error("the database cannot be used: {0}")]
    Unavailable(String),
    #[error("{0}")]
    Setup(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// The time as it is stored.
pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
