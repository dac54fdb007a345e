//! Where a receive port's adapter hands its messages over.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use futures_util::FutureExt;
use model::adapter::{BoxFuture, Incoming, Intake, Payload, Receipt, Refusal};
use model::document::State;
use model::{Entry, Failure, Id, Limits, Observed, Progress, Room, Stage, Status};
use stages::Run;
use store::{Key, PortId, now_millis};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::application::App;
use crate::committer::Submission;
use crate::draft::Draft;
use crate::job::Job;
use crate::lasting::Lasting;
use crate::pass::{self, Errand, Pass, Stop};
use crate::queue::Queue;
use crate::request;

/// What a message costs in memory besides its body, while it is being received.
const MESSAGE_OVERHEAD: u64 = 4096;
/// A claim is released once its source is gone. This only clears those whose release was lost to a crash.
const CLAIM_MILLIS: i64 = 400 * 24 * 3600 * 1000;

pub(crate) struct PortIntake {
    pub app: Arc<App>,
    pub queue: Arc<Queue>,
    pub closed: CancellationToken,
    /// For a port that runs on one node, the lease under which this is that node.
    pub lease: Option<i64>,
}

/// A received message's run. It is boxed, since a future would hold it twice and be copied with it.
pub(crate) struct Arrived {
    pub job: Job,
    pub errand: Errand,
}

/// What commits along with a received message.
pub(crate) struct Arrival {
    port: PortId,
    claim: Option<store::Receipt>,
    pub key: Option<store::Receipt>,
    checkpoint: Option<String>,
    pub can_refuse: bool,
    pub committed: bool,
    flaw: Option<String>,
    /// Shared by the messages of a batch that must stay in order. See [`Submission::chain`].
    chain: Option<Arc<AtomicBool>>,
    /// Whether its next commit is its last.
    pub concluding: bool,
    /// The next message of such a batch starts when this is dropped.
    pub next: Option<oneshot::Sender<()>>,
    _room: Room,
}

impl Intake for PortIntake {
    fn limits(&self) -> &Limits {
        &self.app.core.limits
    }

    fn room(&self) -> Result<Room, Refusal> {
        if let Some(cause) = self.app.core.refusal() {
            return Err(Refusal::Unavailable(cause));
        }
        if self.lease.is_some_and(|lease| !self.app.core.cluster.stands(lease)) {
            return Err(refusal(Stop::Failed(store::Error::LeaseLost)));
        }
        if self.app.live().port(&self.queue.name).is_none_or(|(port, _)| port.state != State::Started) {
            return Err(Refusal::Unavailable(format!("the port {} is stopped", self.queue.name)));
        }
        let mut room = self.app.core.receiving.take(0);
        if room.grow(MESSAGE_OVERHEAD) { Ok(room) } else { Err(Refusal::short_of_memory()) }
    }

    fn accept(&self, incoming: Incoming) -> BoxFuture<'_, Result<Receipt, Refusal>> {
        let accepting = self.arrive(incoming).map(|arrived| Box::pin(accept(self.app.clone(), arrived)));
        let accepting = accepting.map(|work| Lasting::new(&self.app.core.runs, work));
        Box::pin(async { accepting?.await.unwrap_or_else(|| Err(own_fault())) })
    }

    fn accept_all(&self, batch: Vec<Incoming>) -> BoxFuture<'_, Vec<Result<Receipt, Refusal>>> {
        let in_order = self.order_matters() || batch.iter().any(|incoming| incoming.checkpoint.is_some());
        let (chain, mut last) = (in_order.then(Arc::<AtomicBool>::default), None);
        let mut start = |incoming| {
            let mut arrived = self.arrive(incoming)?;
            let (app, previous) = (self.app.clone(), last.take());
            if let Some(arrival) = arrived.errand.arrival.as_mut().filter(|_| in_order) {
                let (next, turn) = oneshot::channel();
                (arrival.chain, arrival.next, last) = (chain.clone(), Some(next), Some(turn));
            }
            Ok(self.app.core.runs.spawn(async move {
                if let Some(previous) = previous {
                    let _dropped = previous.await;
                }
                accept(app, arrived).await
            }))
        };
        let mut refused = None;
        let start_unless_refused = |incoming| match refused.clone() {
            Some(refusal) => Err(refusal),
            None => start(incoming).inspect_err(|refusal: &Refusal| refused = Some(refusal.clone())),
        };
        let started: Vec<_> = batch.into_iter().map(start_unless_refused).collect();
        Box::pin(async {
            let mut outcomes = Vec::with_capacity(started.len());
            for task in started {
                outcomes.push(async { task?.await.unwrap_or_else(|_panic| Err(own_fault())) }.await);
            }
            outcomes
        })
    }

    fn request(&self, incoming: Incoming) -> BoxFuture<'_, Result<(Id, Payload), Refusal>> {
        let (reply, answer) = oneshot::channel();
        let serving = self.arrive(incoming).map(|arrived| Box::pin(request::serve(self.app.clone(), arrived, reply)));
        let serving = serving.map(|work| Lasting::new(&self.app.core.runs, work));
        Box::pin(async {
            let (mut serving, mut answer) = (serving?, answer);
            // Only `serving` answers, and it may go on after that.
            poll_fn(|context| match (serving.poll_unpin(context), answer.try_recv()) {
                (_, Ok(answer)) => Poll::Ready(answer),
                (ended, _) => ended.map(|_panic| Err(own_fault())),
            })
            .await
        })
    }

    fn release(&self, claim: String) {
        let mut submission = Box::new(Submission { persist: true, ..Submission::default() });
        submission.change.released.push(Key::new(self.queue.id, "claim", &claim));
        drop(self.app.core.committer.submit(submission));
    }

    fn checkpoint(&self) -> BoxFuture<'_, Result<Option<String>, String>> {
        Box::pin(async {
            // The receiver before this one may have just set it.
            self.app.core.committer.flush().await;
            self.app.core.store.checkpoint(self.queue.id).await.map_err(|error| error.to_string())
        })
    }

    fn set_checkpoint(&self, checkpoint: String) {
        let mut submission = Box::new(Submission { persist: true, lease: self.lease, ..Submission::default() });
        submission.change.checkpoint = Some((self.queue.id, checkpoint));
        drop(self.app.core.committer.submit(submission));
    }

    fn observe(&self, waiting_since: Option<jiff::Timestamp>) -> BoxFuture<'_, Result<Vec<Observed>, String>> {
        Box::pin(async move { self.app.observe(waiting_since).await.map_err(|error| error.to_string()) })
    }

    fn report(&self, trouble: Option<String>) {
        self.queue.report(trouble);
    }

    fn closed(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.closed.cancelled())
    }
}

impl PortIntake {
    /// Whether anything in the Application depends on the order of this port's messages.
    fn order_matters(&self) -> bool {
        let live = self.app.live();
        let depends = |port: &stages::Port| {
            port.is_ordered() || port.name == self.queue.name && (port.deduplicates() || port.writes_inbound())
        };
        live.ports().any(|(port, _)| depends(port))
    }

    fn arrive(&self, incoming: Incoming) -> Result<Box<Arrived>, Refusal> {
        let Incoming { payload, room, can_refuse, claim, checkpoint, flaw } = incoming;
        let (live, port, id) = (self.app.live(), self.queue.id, self.app.core.ids.next());
        let message =
            Run::received(live.port(&self.queue.name).ok_or_else(|| refusal(Stop::PortRemoved))?.0, id, payload);
        let claim = claim.map(|claim| store::Receipt {
            key: Key::new(port, "claim", &claim),
            flow: id,
            expires_at: now_millis() + CLAIM_MILLIS,
        });
        let arrival = Arrival {
            port,
            claim,
            key: None,
            checkpoint,
            can_refuse,
            committed: false,
            flaw,
            chain: None,
            concluding: false,
            next: None,
            _room: room,
        };
        let mut job = Job::new(id, self.queue.clone(), message, Progress::at(Entry::Inbound(0)));
        job.lease = self.lease.unwrap_or(job.lease);
        Ok(Box::new(Arrived { job, errand: Errand { arrival: Some(arrival), ..Errand::default() } }))
    }
}

async fn accept(app: Arc<App>, mut arrived: Box<Arrived>) -> Result<Receipt, Refusal> {
    let Arrived { job, errand } = &mut *arrived;
    let stop = pass::advance(&app, job, errand).await.err();
    let (tally, arrival) = (std::mem::take(&mut errand.tally), errand.arrival.as_mut());
    match (stop, arrival) {
        (None, Some(arrival)) if tally.is_rejection() && arrival.can_refuse => {
            Err(Refusal::Rejected { flow: job.id, cause: tally.first_error.unwrap_or_default() })
        }
        (None, _) => Ok(Receipt { flow: job.id, published: tally.published, failed: tally.failed, repeat: false }),
        (Some(Stop::Repeat(first)), Some(arrival)) => {
            if arrival.key.take().is_some_and(|receipt| receipt.key == first.key) {
                Box::pin(record_repeat(&app, job, arrival, first.flow)).await?;
            }
            Ok(Receipt { flow: first.flow, published: 0, failed: 0, repeat: true })
        }
        (Some(stop), _) => Err(refusal(stop)),
    }
}

/// A repeat is a run too, so that Tracking can say what happened to it.
async fn record_repeat(app: &Arc<App>, job: &Job, arrival: &Arrival, first: Id) -> Result<(), Refusal> {
    let live = app.live();
    let mut pass = Pass::begin(app, &live, job).await.map_err(refusal)?;
    pass.run.step(Stage::Adapter, &job.message).enter(&job.message);
    pass.run.step(Stage::Deduplicate, &job.message).detail =
        Some(arcstr::format!("a repeat of flow {first}, so not published"));
    let outcome = pass.run.end(Status::Completed, job.message.clone());
    pass.draft.conclude(job, outcome, false);
    arrival.add_to(&mut pass.draft);
    pass.commit(&mut Errand::default()).await.map_err(refusal)
}

impl Arrival {
    pub fn read_key(&mut self, pass: &mut Pass, job: &Job) -> Result<(), Failure> {
        if let Some(flaw) = &self.flaw {
            return Err(Failure::new(Stage::Adapter, flaw.clone()));
        }
        if !self.committed && pass.run.port.deduplicates() {
            self.key =
                pass.compute(|run, _| run.deduplication_key(&job.message))?.map(|(key, window)| store::Receipt {
                    key: Key::new(self.port, "key", &key),
                    flow: job.id,
                    expires_at: now_millis() + window.as_millis() as i64,
                });
        }
        Ok(())
    }

    pub fn add_to(&self, draft: &mut Draft) {
        draft.change().receipts.extend(self.claim.into_iter().chain(self.key));
        draft.change().checkpoint = self.checkpoint.clone().map(|checkpoint| (self.port, checkpoint));
        // The source still has the message, and is better told to try again than kept waiting.
        draft.submission.persist = false;
        draft.submission.chain.clone_from(&self.chain);
    }
}

impl Drop for Arrival {
    /// The committer never hears of a message that hit a fault of Wharf's own.
    fn drop(&mut self) {
        if let Some(broken) = self.chain.as_ref().filter(|_| std::thread::panicking()) {
            broken.store(true, Ordering::Relaxed);
        }
    }
}

pub(crate) fn refusal(stop: Stop) -> Refusal {
    Refusal::Unavailable(match stop {
        Stop::Failed(error) => format!("the message was not stored: {error}"),
        Stop::PortRemoved | Stop::Again | Stop::Repeat(_) => "the port has just been changed or removed".into(),
    })
}

fn own_fault() -> Refusal {
    Refusal::Unavailable("Wharf hit a fault of its own; the server's log has the place".into())
}
