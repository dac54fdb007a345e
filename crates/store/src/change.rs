//! What one run's step forward changes. All of a [`Change`] commits, or none of it.

use std::sync::Arc;

use model::{Body, Envelope, Id, Message, Name, Progress, Status, Trail, Values};

use crate::sql::to_json;
use crate::{ApplicationId, CallerChange, PortId, Terms};

/// A pending run changes by being removed and added again. The ledger follows from the rows, so it cannot drift.
#[derive(Debug, Default)]
pub struct Change {
    /// If any of these is known already, nothing else of the change is made.
    pub receipts: Vec<Receipt>,
    pub released: Vec<Key>,
    pub removed: Vec<Removed>,
    pub messages: Vec<StoredMessage>,
    pub pending: Vec<Pending>,
    pub finished: Vec<Finished>,
    /// Runs that completed and leave nothing but their count.
    pub untracked: Vec<(Id, PortId)>,
    pub step_bodies: Vec<StepBody>,
    pub variables: Option<Variables>,
    pub checkpoint: Option<(PortId, String)>,
    pub callers: Vec<CallerChange>,
}

/// A fixed-size stand-in for a key of any length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub(crate) [u8; 16]);

#[derive(Debug, Clone, Copy)]
pub struct Receipt {
    pub key: Key,
    pub flow: Id,
    pub expires_at: i64,
}

/// A pending run that this node owns.
#[derive(Debug, Clone, Copy)]
pub struct Removed {
    pub id: Id,
    pub port: PortId,
    pub status: Status,
    /// Deleted too, unless another run still needs it.
    pub message: Option<Id>,
    pub size: u64,
    pub ordering_key: Option<Key>,
}

#[derive(Debug)]
pub struct StoredMessage {
    pub(crate) id: Id,
    pub(crate) runs: (Id, Id),
    pub(crate) envelope: Arc<str>,
    pub(crate) body: Body,
    pub(crate) is_packed: bool,
}

#[derive(Debug)]
pub struct StepBody {
    pub(crate) run: Id,
    pub(crate) step: usize,
    pub(crate) envelope: Option<Arc<str>>,
    pub(crate) body: Body,
}

/// What every stored run has.
#[derive(Debug, Clone)]
pub struct RunInfo {
    pub id: Id,
    pub port: PortId,
    pub status: Status,
    pub flow: Id,
    /// The run that published its message, or split it off.
    pub parent: Option<Id>,
    pub message_type: Option<Name>,
    pub error: Option<String>,
    pub terms: Terms,
}

#[derive(Debug, Clone)]
pub struct Pending {
    pub run: RunInfo,
    /// Whether this node has it in memory.
    pub owned: bool,
    /// When it may start. `None` while it is held, or if it should wait for its turn within its ordering key.
    pub due_at: Option<i64>,
    pub ordering_key: Option<Key>,
    /// Its place within its key. A new run has its own id here, and the commit gives it the next place.
    pub position: Id,
    pub message: Option<Id>,
    pub size: u64,
    pub refused: bool,
    /// Whether it may have been sent without a record of that.
    pub interrupted: bool,
    pub(crate) progress: Arc<str>,
}

#[derive(Debug)]
pub struct Finished {
    pub(crate) run: RunInfo,
    pub(crate) steps: Arc<str>,
}

/// New values for all of an Application's variables, made from those of `version`.
#[derive(Debug, Clone)]
pub struct Variables {
    pub application: ApplicationId,
    pub version: i64,
    pub values: Values,
}

impl Change {
    /// The runs that it finishes or holds.
    pub fn ended(&self) -> impl Iterator<Item = (Id, Status)> {
        let held = self.pending.iter().map(|row| &row.run).filter(|run| run.status.is_held());
        let tracked = self.finished.iter().map(|row| &row.run).chain(held).map(|run| (run.id, run.status));
        tracked.chain(self.untracked.iter().map(|(id, _)| (*id, Status::Completed)))
    }

    /// About how many bytes it writes.
    pub fn size(&self) -> usize {
        let bodies =
            self.messages.iter().map(|message| &message.body).chain(self.step_bodies.iter().map(|step| &step.body));
        bodies.map(|body| body.bytes().len()).sum::<usize>()
            + 512 * (self.pending.len() + self.finished.len() + self.untracked.len())
    }
}

impl StepBody {
    pub fn new(run: Id, step: usize, body: Body, envelope: Option<&Envelope>) -> StepBody {
        StepBody { run, step, envelope: envelope.map(to_json), body }
    }
}

impl Key {
    /// `kind` keeps different uses of the same text apart.
    pub fn new(port: PortId, kind: &str, text: &str) -> Key {
        let mut digest = aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256);
        [&port.0.to_be_bytes(), kind.as_bytes(), b":", text.as_bytes()]
            .into_iter()
            .for_each(|part| digest.update(part));
        Key(std::array::from_fn({
            let digest = digest.finish();
            move |at| digest.as_ref()[at]
        }))
    }

    /// The ordering key for a template's value.
    pub fn ordering(port: PortId, text: &str) -> Key {
        Key::new(port, "order", text)
    }
}

impl StoredMessage {
    /// `runs` are the least and the greatest id of the runs that will refer to it.
    pub fn new(id: Id, runs: (Id, Id), message: &Message) -> StoredMessage {
        let packed = crate::parts::pack(&message.body);
        let (is_packed, body) = (packed.is_some(), packed.unwrap_or_else(|| message.body.clone()));
        StoredMessage { id, runs, envelope: to_json(&message.envelope), body, is_packed }
    }
}

impl Pending {
    /// A run that no node owns and that is not due.
    pub fn new(run: RunInfo, progress: &Progress) -> Pending {
        Pending {
            position: run.id,
            run,
            owned: false,
            due_at: None,
            ordering_key: None,
            message: None,
            size: 0,
            refused: false,
            interrupted: false,
            progress: to_json(progress),
        }
    }

    pub fn removed(&self) -> Removed {
        let RunInfo { id, port, status, .. } = self.run;
        Removed { id, port, status, message: self.message, size: self.size, ordering_key: self.ordering_key }
    }
}

impl Finished {
    pub fn new(run: RunInfo, trail: &Trail) -> Finished {
        Finished { run, steps: to_json(trail) }
    }
}
