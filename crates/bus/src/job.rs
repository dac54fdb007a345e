//! A run that this node has in memory.

use std::sync::Arc;

use model::{Entry, Id, Message, Progress};
use store::{Key, Removed, Taken};

use crate::application::App;
use crate::callers::Caller;
use crate::queue::Queue;

#[derive(Clone)]
pub(crate) struct Job {
    pub id: Id,
    pub queue: Arc<Queue>,
    /// It is neither sent nor committed under any other.
    pub lease: i64,
    pub parent: Option<Id>,
    pub message: Message,
    pub progress: Progress,
    pub ordering_key: Option<Key>,
    /// Its place within its ordering key.
    pub position: Id,
    /// Whether its message may have been sent already.
    pub interrupted: bool,
    /// Its row, if it has one.
    pub stored: Option<Removed>,
    /// The row that holds `message` as it is now.
    pub message_row: Option<Id>,
    /// The caller who waits on its flow.
    pub caller: Option<Arc<Caller>>,
}

impl Job {
    pub fn new(id: Id, queue: Arc<Queue>, message: Message, progress: Progress) -> Job {
        Job {
            id,
            lease: queue.core.cluster.lease(),
            queue,
            parent: None,
            message,
            progress,
            ordering_key: None,
            position: id,
            interrupted: false,
            stored: None,
            message_row: None,
            caller: None,
        }
    }

    pub fn taken(app: &App, queue: Arc<Queue>, taken: Taken) -> Job {
        let Taken { row, mut progress, message, lease, caller } = taken;
        app.core.ids.pass(row.run.id);
        // The body of the first step is not stored while the run's own message is that body.
        let first = progress.trail.steps.first_mut().filter(|step| !step.kept && row.message.is_some());
        if let Some(step) = first.filter(|_| progress.solicited.is_none()) {
            step.enter(&message);
        }
        Job {
            parent: row.run.parent,
            ordering_key: row.ordering_key,
            position: row.position,
            interrupted: row.interrupted,
            stored: Some(row.removed()),
            message_row: row.message,
            lease,
            caller: app.callers.of_flow(row.run.flow).or_else(|| Caller::of_another_node(&*caller?, &app.live())),
            ..Job::new(row.run.id, queue, message, progress)
        }
    }

    pub fn is_outbound(&self) -> bool {
        matches!(self.progress.entry, Entry::Subscription | Entry::Outbound(_))
    }

    /// Whether it is part of a `durable: false` flow whose caller has left.
    pub fn is_abandoned(&self) -> bool {
        self.caller.as_ref().is_some_and(|caller| caller.abandoned.is_cancelled())
    }
}
