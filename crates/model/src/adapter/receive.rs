//! Receiving.

use std::sync::Arc;

use super::{BoxFuture, Outgoing, Payload};
use crate::{Alert, Id, Limits, Observed, Room};

/// Built for each revision of a port. One whose settings did not change keeps running through a save.
pub trait Receiver: Send + Sync {
    /// Starts to hand messages to `intake`, until [`Intake::closed`] resolves. Then it finishes the ones in hand.
    ///
    /// A listener takes over its address in this call, before the future is polled. That is how a save swaps it with no
    /// gap: the bus calls `start` on the new receiver, closes the old one's intake, and polls the new future once the
    /// old one has ended. If the future ends with an error, the bus shows that as the port's trouble and calls `start`
    /// again after a pause. The trouble stays until the receiver clears it with [`Intake::report`].
    fn start(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>>;

    /// Tests the connection and consumes nothing, whether or not it is started. `Ok` says what was verified.
    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(async { Ok("this adapter makes no connection, so only its settings were checked".into()) })
    }

    /// The alerts that its port's checkpoint says are open.
    fn open_alerts(&self, _checkpoint: &str) -> Vec<Alert> {
        vec![]
    }

    /// Whether senders come to it. A listener also runs while its port is stopped, to tell them so, and on
    /// every node. Any other receiver runs on one node at a time.
    fn listens(&self) -> bool {
        false
    }

    /// Renders a two-way port's answer, which [`Intake::request`] then returns. It does no I/O. An error fails the run.
    fn answer(&self, outgoing: &Outgoing<'_>) -> Result<Payload, String> {
        Ok(Payload {
            bytes: outgoing.bytes.clone(),
            content_type: Some(outgoing.content_type.clone()),
            ..Payload::default()
        })
    }
}

/// The bus, as one receive port's adapter sees it.
pub trait Intake: Send + Sync {
    fn limits(&self) -> &Limits;

    /// Asks, before reading a message, whether it would be taken. Grow the room as its bytes are read, and treat a
    /// room that will not grow as [`Refusal::short_of_memory`].
    fn room(&self) -> Result<Room, Refusal>;

    /// Hands over a one-way message. Acknowledge the source only on `Ok`: by then it is synced to disk. Dropping the
    /// future does not undo it. Messages are published in the order of the calls only if each is awaited.
    fn accept(&self, incoming: Incoming) -> BoxFuture<'_, Result<Receipt, Refusal>>;

    /// Hands over many one-way messages that share commits, and answers for each. If they have checkpoints, or anything
    /// in the Application depends on their order, they are published in order, and none after one that is refused.
    fn accept_all(&self, batch: Vec<Incoming>) -> BoxFuture<'_, Vec<Result<Receipt, Refusal>>>;

    /// Hands over a two-way request, and waits for its flow's id and answer. Dropping the future says that the caller left.
    fn request(&self, incoming: Incoming) -> BoxFuture<'_, Result<(Id, Payload), Refusal>>;

    /// Forgets a claim, once its source is gone for good.
    fn release(&self, claim: String);

    /// The last committed [`Incoming::checkpoint`] of this port.
    fn checkpoint(&self) -> BoxFuture<'_, Result<Option<String>, String>>;

    /// Stores a checkpoint that has no message, soon, and before any message that is handed over later.
    fn set_checkpoint(&self, checkpoint: String);

    /// Every port of the Application. A waiting run is looked for only among those begun before `waiting_since`.
    fn observe(&self, waiting_since: Option<jiff::Timestamp>) -> BoxFuture<'_, Result<Vec<Observed>, String>>;

    /// Shows trouble that does not end the receiver, such as one unreadable file. `None` clears it.
    fn report(&self, trouble: Option<String>);

    /// Resolves when the receiver should stop.
    fn closed(&self) -> BoxFuture<'_, ()>;
}

#[derive(Debug)]
pub struct Incoming {
    pub payload: Payload,
    pub room: Room,
    /// Whether a refusal reaches a sender that still has the message. If not, one that cannot be processed is held and
    /// acknowledged, so that it never loops on its source.
    pub can_refuse: bool,
    /// A unique name for this message at its source. It commits with the message, and handing it over again before
    /// [`Intake::release`] publishes nothing.
    pub claim: Option<String>,
    /// How far the source has been read. It commits with the message.
    pub checkpoint: Option<String>,
    /// Why it must not be processed, though it cannot stay at its source. Its run fails with this cause.
    pub flaw: Option<String>,
}

impl Incoming {
    /// A message whose source takes no refusal.
    pub fn new(payload: Payload, room: Room) -> Incoming {
        Incoming { payload, room, can_refuse: false, claim: None, checkpoint: None, flaw: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Receipt {
    /// For a repeat, the flow of the first message.
    pub flow: Id,
    pub published: u64,
    pub failed: u64,
    /// Whether deduplication or a claim knew it already.
    pub repeat: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Nothing was acknowledged, and it may work later: the port is stopped, or memory or disk is short.
    #[error("{0}")]
    Unavailable(String),
    /// Nothing of it could be published.
    #[error("{cause}")]
    Rejected { flow: Id, cause: String },
    /// The request was taken, but its flow can no longer answer.
    #[error("{cause}")]
    NoResponse { flow: Id, cause: String },
    #[error("{cause}")]
    TimedOut { flow: Id, cause: String },
}

impl Refusal {
    pub fn short_of_memory() -> Refusal {
        Refusal::Unavailable("the messages being received have reached the `memory` limit; try again shortly".into())
    }
}
