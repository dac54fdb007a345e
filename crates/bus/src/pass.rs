//! Takes a job through its legs and commits what comes of them.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use model::document::PortKind;
use model::{Entry, Failure, Message, Stage, Status};
use stages::{Next, Outcome, Run, Split, Surroundings};
use store::{Repeat, Variables, now_millis};

use crate::application::{App, Live};
use crate::committer::{NotCommitted, Verdict};
use crate::draft::{Draft, Keep};
use crate::intake::Arrival;
use crate::job::Job;
use crate::queue::{Slot, Turn};

/// Work on a larger message would hold up the other tasks of an I/O thread.
const LARGEST_INLINE: u64 = 128 << 10;
/// A split commits its items in chunks of about this many bytes.
const CHUNK_BYTES: u64 = 1 << 20;
const PAUSE_FOR_DATABASE: Duration = Duration::from_millis(500);

/// One go at one leg, on one revision and one reading of the application variables.
pub(crate) struct Pass<'a> {
    pub app: &'a Arc<App>,
    live: &'a Arc<Live>,
    pub run: Run<'a>,
    pub draft: Draft,
    /// The application variables as they are committed.
    pub read: Variables,
    pub variables_turn: Option<tokio::sync::MutexGuard<'a, ()>>,
    heavy: bool,
}

/// What outlasts the passes of one job.
#[derive(Default)]
pub(crate) struct Errand {
    pub turn: Option<Turn>,
    /// Set until a received message has first been committed.
    pub arrival: Option<Arrival>,
    /// An attempt to send has failed for good, with the message as it left the leg.
    pub failed: Option<(Failure, Message)>,
    pub tally: Tally,
    /// The outcome so far of a two-way receive port's run, which now waits for its response.
    pub solicited: Option<(Status, Option<String>)>,
}

/// What became of a received message, or of its items.
#[derive(Default, Clone)]
pub(crate) struct Tally {
    pub published: u64,
    pub failed: u64,
    /// How many of the failures went down the exception path.
    pub excepted: u64,
    pub first_error: Option<String>,
}

pub(crate) enum Stop {
    /// The job has changed, or what the pass was based on has. Make another.
    Again,
    Repeat(Repeat),
    Failed(store::Error),
    PortRemoved,
}

/// A port's task for one run.
pub(crate) async fn work(mut job: Box<Job>, turn: Turn, _slot: Slot) {
    let Some(app) = job.queue.app.upgrade() else { return };
    let mut errand = Errand { turn: Some(turn), ..Errand::default() };
    let (status, cause) = match AssertUnwindSafe(advance(&app, &mut job, &mut errand)).catch_unwind().await {
        Ok(Ok(()) | Err(Stop::Again | Stop::Repeat(_))) => return,
        Ok(Err(Stop::Failed(store::Error::Conflict | store::Error::LeaseLost))) => {
            return tracing::debug!(run = %job.id, "another node has taken the run over");
        }
        Ok(Err(Stop::Failed(error))) => (Status::Error, format!("its outcome cannot be stored: {error}")),
        Ok(Err(Stop::PortRemoved)) => (Status::Terminated, "its port was removed".into()),
        Err(_panic) => (Status::Error, "Wharf hit a fault of its own; the server's log has the place".into()),
    };
    if let Err(error) = end_now(&app, &job, status, Stage::Adapter, cause).await {
        tracing::error!(run = %job.id, "the run stays as it is until the next start: {error:?}");
    }
}

/// Gives a run that will not start now back to the store.
pub(crate) async fn put_back(mut job: Box<Job>, _slot: Slot) {
    let Some(app) = job.queue.app.upgrade() else { return };
    let mut draft = Draft::new(&app, &app.live(), job.caller.clone());
    let due_at = job.id.time().as_millisecond().min(now_millis());
    draft.keep(&mut job, Keep::DueAt(due_at), None);
    match draft.commit().await {
        Ok(_) | Err(NotCommitted::Store(store::Error::LeaseLost)) => {}
        Err(error) => tracing::warn!(run = %job.id, "the run could not be put back: {error:?}"),
    }
}

/// Makes passes until the run has ended, is held, or waits.
/// The future is large, and boxed here so that spawning its task does not copy it over and over.
pub(crate) fn advance<'a>(
    app: &'a Arc<App>,
    job: &'a mut Job,
    errand: &'a mut Errand,
) -> BoxFuture<'a, Result<(), Stop>> {
    Box::pin(async move {
        loop {
            let live = app.live();
            let mut pass = match Pass::begin(app, &live, job).await {
                // A source is told to try again, but a run of the bus waits for the database.
                Err(Stop::Failed(store::Error::Unavailable(_)))
                    if errand.arrival.as_ref().is_none_or(|arrival| arrival.committed) =>
                {
                    tokio::time::sleep(PAUSE_FOR_DATABASE).await;
                    continue;
                }
                begun => begun?,
            };
            match pass.make(job, errand).await {
                Err(Stop::Again) => {}
                done => return done,
            }
        }
    })
}

/// Queues the end of a run that does not go through its leg.
pub(crate) fn end_now(
    app: &Arc<App>,
    job: &Job,
    status: Status,
    stage: Stage,
    cause: String,
) -> impl Future<Output = Verdict> + use<> {
    let mut draft = Draft::new(app, &app.live(), job.caller.clone());
    draft.conclude(job, cut_short(job, status, stage, cause), false);
    draft.commit()
}

/// The outcome of a run that ends without going through its leg.
pub(crate) fn cut_short(job: &Job, status: Status, stage: Stage, cause: String) -> Outcome {
    let mut progress = job.progress.clone();
    let step = progress.trail.push(job.id, stage, job.message.envelope.message_type.as_ref());
    (step.error, step.body) = (Some(cause.clone()), (status == Status::Terminated).then(|| job.message.body.clone()));
    Outcome {
        run: job.id,
        split_from: None,
        split: false,
        status,
        error: Some(cause),
        progress,
        message: job.message.clone(),
        published: None,
    }
}

impl<'a> Pass<'a> {
    pub async fn begin(app: &'a Arc<App>, live: &'a Arc<Live>, job: &Job) -> Result<Pass<'a>, Stop> {
        let (port, _) = live.port(&job.queue.name).ok_or(Stop::PortRemoved)?;
        let writes = match (port.kind, job.progress.entry) {
            (PortKind::Loopback, _) => port.writes_outbound() || port.writes_inbound(),
            (_, Entry::Inbound(_) | Entry::Publish) => port.writes_inbound(),
            _ => port.writes_outbound() && job.progress.frozen.is_none(),
        };
        let variables_turn = if writes { Some(app.variables_turn.lock().await) } else { None };
        if app.core.cluster.is_shared() {
            app.read_variables().await.map_err(Stop::Failed)?;
            app.callers.read_others(&app.core.cluster, live).await.map_err(Stop::Failed)?;
        }
        let read = app.variables.lock().clone();
        let mut around = Surroundings::new(&live.revision, read.values.clone(), app.core.seed, job.id);
        if let Some(frozen) = &job.progress.frozen {
            (around.variables, around.now) = (frozen.variables.clone(), frozen.now);
        }
        let heavy = port.is_slow() || job.message.size() > LARGEST_INLINE;
        let (run, draft) = (Run::new(port, around, job.progress.clone()), Draft::new(app, live, job.caller.clone()));
        Ok(Pass { app, live, run, draft, read, variables_turn, heavy })
    }

    async fn make(&mut self, job: &mut Job, errand: &mut Errand) -> Result<(), Stop> {
        let unkeyed = errand.arrival.as_mut().and_then(|arrival| arrival.read_key(self, job).err());
        let next = self.compute(|run, draft| match (&errand.failed, unkeyed) {
            _ if job.is_abandoned() => {
                Next::Ended(cut_short(job, Status::Terminated, Stage::Response, ABANDONED.into()))
            }
            (Some((failure, sent)), _) => Next::Ended(run.fail(&job.message, sent, failure.clone(), draft)),
            (_, Some(failure)) => {
                run.step(Stage::Adapter, &job.message).enter(&job.message);
                Next::Ended(run.fail(&job.message, &job.message, failure, draft))
            }
            _ if job.progress.entry == Entry::Caller => Next::Ended(cut_short(
                job,
                Status::Completed,
                Stage::Response,
                "the caller was gone before it was answered".into(),
            )),
            _ if job.is_outbound() => run.outbound(&job.message, draft),
            _ => run.inbound(&job.message, draft),
        });
        match next {
            Next::Ended(outcome) => {
                let mut tally = errand.tally.clone();
                tally.count(&outcome);
                self.finish(job, errand, outcome, tally).await
            }
            Next::Split(split) => Box::pin(self.split(job, errand, split)).await,
            Next::Send(ready) => self.send(job, errand, ready).await,
        }
    }

    /// Runs stages, off the I/O threads if they may take long.
    pub fn compute<T>(&mut self, work: impl FnOnce(&mut Run<'a>, &mut Draft) -> T) -> T {
        let work = || work(&mut self.run, &mut self.draft);
        if self.heavy { tokio::task::block_in_place(work) } else { work() }
    }

    /// Commits the items in chunks. While there are more, the run is stored with a cursor, in the same commits.
    async fn split(&mut self, job: &mut Job, errand: &mut Errand, mut split: Split) -> Result<(), Stop> {
        if job.progress.cursor > 0 {
            // What the stages before the split wrote was committed with the first chunk.
            self.run.around.variables = self.read.values.clone();
        }
        loop {
            let mut tally = errand.tally.clone();
            let exhausted = self.compute(|run, draft| {
                while draft.size() < CHUNK_BYTES {
                    let Some(item) = split.next(run, draft) else { return true };
                    tally.count(&item);
                    draft.add_item(job, item);
                }
                false
            });
            if exhausted {
                let outcome = split.end(&mut self.run);
                return self.finish(job, errand, outcome, tally).await;
            }
            let mut further = job.clone();
            further.progress.cursor = split.cursor;
            *job = self.save(further, errand).await?;
            errand.tally = tally;
        }
    }

    /// Commits the draft with `job` stored as it is, and returns it to go on with.
    pub async fn save(&mut self, mut job: Job, errand: &mut Errand) -> Result<Job, Stop> {
        let row = self.draft.keep(&mut job, Keep::Working, None);
        self.commit(errand).await?;
        Ok(Job { stored: Some(row), message_row: row.message, ..job })
    }

    pub async fn finish(
        &mut self,
        job: &mut Job,
        errand: &mut Errand,
        outcome: Outcome,
        tally: Tally,
    ) -> Result<(), Stop> {
        errand.turn = None;
        let rejected = tally.is_rejection();
        if let Some(arrival) = errand.arrival.as_ref().filter(|_| rejected) {
            // The sender will mend it and send it again, and that must not count as a repeat.
            self.draft.change().released.extend(arrival.key.map(|receipt| receipt.key));
        }
        let has_caller = job.caller.as_ref().is_some_and(|caller| caller.flow == job.id && caller.is_waiting());
        if has_caller && outcome.status.is_finished() && !rejected {
            Box::pin(self.await_response(job, errand, outcome)).await?;
        } else {
            let can_refuse = errand.arrival.as_ref().is_some_and(|arrival| arrival.can_refuse);
            self.draft.conclude(job, outcome, can_refuse && (rejected || has_caller));
            errand.arrival.iter_mut().for_each(|arrival| arrival.concluding = true);
            self.commit(errand).await?;
        }
        errand.tally = tally;
        Ok(())
    }

    /// Publishes a request, and leaves its run open for the response.
    async fn await_response(&mut self, job: &mut Job, errand: &mut Errand, outcome: Outcome) -> Result<(), Stop> {
        let Outcome { status, error, mut progress, message, published, .. } = outcome;
        progress.entry = Entry::Caller;
        let mut waiting = Job { message, progress, message_row: None, ..job.clone() };
        if let Some(published) = published {
            self.draft.publish(job.id, published);
        }
        if job.stored.is_some() || self.run.port.answering.as_ref().is_none_or(|answering| answering.durable) {
            waiting.stored = Some(self.draft.keep(&mut waiting, Keep::Working, None));
        }
        self.draft.retire(job);
        self.commit(errand).await?;
        (*job, errand.solicited) = (waiting, Some((status, error)));
        Ok(())
    }

    /// Queues the draft, with the leg's writes to application variables, and starts a new one.
    pub fn submit(&mut self, errand: &mut Errand) -> impl Future<Output = Verdict> + use<> {
        let caller = self.draft.caller();
        let mut draft = std::mem::replace(&mut self.draft, Draft::new(self.app, self.live, caller));
        if self.has_written() {
            draft.change().variables =
                Some(Variables { values: self.run.around.variables.clone(), ..self.read.clone() });
        }
        if let Some(arrival) = errand.arrival.as_ref().filter(|arrival| !arrival.committed) {
            arrival.add_to(&mut draft);
        }
        let verdict = draft.commit();
        // Commits keep the order in which they are queued, so the next message of a batch need not wait for this one's.
        errand.arrival.iter_mut().filter(|arrival| arrival.concluding).for_each(|arrival| arrival.next = None);
        verdict
    }

    pub async fn commit(&mut self, errand: &mut Errand) -> Result<(), Stop> {
        let written = self.has_written();
        match self.submit(errand).await {
            Ok(None) => {}
            Ok(Some(repeat)) => return Err(Stop::Repeat(repeat)),
            Err(NotCommitted::Outdated | NotCommitted::Store(store::Error::Overtaken { .. })) => {
                return Err(Stop::Again);
            }
            Err(NotCommitted::Store(error)) => return Err(Stop::Failed(error)),
        }
        if written {
            (self.read.values, self.read.version) = (self.run.around.variables.clone(), self.read.version + 1);
        }
        errand.arrival.iter_mut().for_each(|arrival| arrival.committed = true);
        Ok(())
    }

    pub fn has_written(&self) -> bool {
        self.variables_turn.is_some() && self.run.around.variables != self.read.values
    }
}

pub(crate) const ABANDONED: &str = "the caller of this non-durable flow left or timed out";

impl Tally {
    fn count(&mut self, outcome: &Outcome) {
        let excepted = outcome.status == Status::Exception
            || outcome.status == Status::Suspended && outcome.message.envelope.fault.is_some();
        if excepted || outcome.status == Status::Error {
            self.failed += 1;
            self.excepted += u64::from(excepted);
        } else if outcome.published.is_some() || outcome.status == Status::Suspended {
            self.published += 1;
        }
        if self.first_error.is_none() {
            self.first_error.clone_from(&outcome.error);
        }
    }

    /// Whether nothing could be published, and there was no exception path.
    pub fn is_rejection(&self) -> bool {
        self.failed > 0 && self.published == 0 && self.excepted == 0
    }
}
