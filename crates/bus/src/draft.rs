//! Turns the outcomes of runs into one change, and commits it.

use std::sync::Arc;

use model::document::Tracking;
use model::{Entry, Id, Lineage, Message, Progress, Status, Trail};
use stages::{Host, Outcome, Published, Surroundings};
use store::{Change, Finished, Key, Pending, RunInfo, StepBody, StoredMessage, Terms, now_millis};

use crate::application::{App, Live};
use crate::callers::{Answer, Caller, Involved, Whereabouts};
use crate::committer::{NotCommitted, Submission, Verdict};
use crate::job::Job;
use crate::operate;
use crate::queue::Slot;

pub(crate) struct Draft {
    app: Arc<App>,
    live: Arc<Live>,
    /// The caller who waits on the flow of its runs.
    caller: Option<Arc<Caller>>,
    pub submission: Box<Submission>,
    /// New runs, in groups that share a message. They get rows only if they turn out to need them.
    fresh: Vec<Vec<Job>>,
    fresh_bytes: u64,
    answers: Vec<Answer>,
    /// The runs whose rows, if they have any, this change replaces. With `true`, they are no longer live.
    replaced: Vec<(Id, bool)>,
}

/// How an unfinished run is stored.
#[derive(Clone, Copy)]
pub(crate) enum Keep {
    /// This node goes on with it.
    Working,
    DueAt(i64),
    /// Due as soon as its ordering key allows.
    InTurn,
    Held {
        status: Status,
        refused: bool,
    },
}

impl Draft {
    pub fn new(app: &Arc<App>, live: &Arc<Live>, caller: Option<Arc<Caller>>) -> Draft {
        let (basis, lease) = (Some((app.clone(), live.number)), Some(app.core.cluster.lease()));
        let submission = Box::new(Submission { basis, lease, persist: true, ..Submission::default() });
        Draft {
            app: app.clone(),
            live: live.clone(),
            caller,
            submission,
            fresh: vec![],
            fresh_bytes: 0,
            answers: vec![],
            replaced: vec![],
        }
    }

    pub fn caller(&self) -> Option<Arc<Caller>> {
        self.caller.clone()
    }

    pub fn change(&mut self) -> &mut Change {
        &mut self.submission.change
    }

    /// About how many bytes it would write.
    pub fn size(&self) -> u64 {
        self.submission.change.size() as u64 + self.fresh_bytes
    }

    /// Records how `job` ended.
    pub fn conclude(&mut self, job: &Job, outcome: Outcome, refused: bool) {
        self.replace(job, true);
        let unchanged = outcome.progress.entry == job.progress.entry
            && outcome.message.envelope.id == job.message.envelope.id
            && outcome.message.body.is_same(&job.message.body);
        self.record(job, job.message_row.filter(|_| unchanged), outcome, refused);
    }

    /// Records the run of an item that was split off `job`.
    pub fn add_item(&mut self, job: &Job, outcome: Outcome) {
        let item = Job {
            parent: outcome.split_from,
            ordering_key: job.ordering_key,
            position: job.position,
            caller: job.caller.clone(),
            ..Job::new(outcome.run, job.queue.clone(), Message::default(), Progress::at(outcome.progress.entry))
        };
        match outcome.status {
            Status::Waiting => self.start(vec![Job { message: outcome.message, progress: outcome.progress, ..item }]),
            _ => self.record(&item, None, outcome, false),
        }
    }

    /// Stores `job` as it is now, in place of its row.
    pub fn keep(&mut self, job: &mut Job, keep: Keep, error: Option<String>) -> store::Removed {
        self.replace(job, false);
        self.add_row(job, keep, error).removed()
    }

    /// Notes that `job`, which stays in memory, has done its part in the flow.
    pub fn retire(&mut self, job: &Job) {
        self.note_lease(job);
        self.replaced.push((job.id, true));
    }

    /// Starts a run for each copy of a published message.
    pub fn publish(&mut self, by: Id, published: Published) {
        let Published { message, routes } = published;
        self.submission.published.extend(message.envelope.message_type.clone());
        let mut jobs = Vec::with_capacity(routes.len());
        for route in routes {
            let queue = self.live.queues[route.port].clone();
            let mut job = Job {
                parent: Some(by),
                ordering_key: route.ordering_key.map(|key| Key::ordering(queue.id, &key)),
                caller: self.caller.clone(),
                ..Job::new(self.next_id(), queue, message.clone(), Progress::at(Entry::Outbound(0)))
            };
            let Some(failure) = route.failure else {
                jobs.push(job);
                continue;
            };
            job.progress.entry = Entry::Subscription;
            job.progress.trail.push_failure(job.id, &failure);
            self.add_row(&mut job, Keep::Held { status: Status::Error, refused: false }, Some(failure.to_string()));
        }
        self.start(jobs);
    }

    /// Queues the change at once. The future resolves when it has committed and its effects are under way.
    pub fn commit(mut self) -> impl Future<Output = Verdict> + use<> {
        let caller = self.caller.clone();
        if self.app.core.cluster.is_shared() && (caller.is_some() || !self.answers.is_empty()) {
            self.submission.callers = Some(Box::new(Involved::new(caller.clone(), &self.answers)));
        }
        let mut state = caller.as_ref().map(|caller| caller.state.lock());
        let started: Vec<Id> = self.fresh.iter().flatten().filter(|_| caller.is_some()).map(|job| job.id).collect();
        let mut from_memory = None;
        if let Some(state) = &mut state {
            for (id, _) in &self.replaced {
                if let Some(Whereabouts::StoredSince(row)) =
                    state.live.get_mut(id).map(|at| std::mem::replace(at, Whereabouts::Known))
                {
                    self.submission.change.removed.push(row);
                }
            }
            from_memory = (state.in_memory && !state.is_shared).then(|| self.take_for_memory()).flatten();
            state.live.extend(started.iter().map(|id| (*id, Whereabouts::Known)));
            let in_memory = from_memory.iter().flatten();
            state.live.extend(in_memory.map(|(job, _)| (job.id, Whereabouts::Memory(Box::new(job.clone())))));
        }
        for jobs in std::mem::take(&mut self.fresh) {
            self.add_fresh_rows(jobs);
        }
        let Draft { app, mut submission, answers, replaced, .. } = self;
        let Change { pending, variables, .. } = &submission.change;
        let only_ends_runs =
            submission.persist && pending.is_empty() && variables.is_none() && submission.unblocked.is_empty();
        submission.is_unhurried = from_memory.is_some() || only_ends_runs && caller.is_none() && answers.is_empty();
        let variables = submission.change.variables.clone();
        // Still under the caller's lock, so that storing the flow before its answer cannot come in between.
        let verdict = app.core.committer.submit(submission);
        drop(state);

        let mut effects = Some(Effects { app, caller, answers, replaced, started });
        if let Some(jobs) = from_memory {
            jobs.into_iter().for_each(|(job, slot)| job.queue.clone().push(Box::new(job), slot));
            effects.take().into_iter().for_each(Effects::apply);
        }
        async move {
            let Some(effects) = effects else { return Ok(None) };
            let verdict = verdict.await;
            if let (Ok(None), Some(written)) = (&verdict, variables) {
                effects.app.note_variables(store::Variables { version: written.version + 1, ..written });
            }
            if let Err(NotCommitted::Store(store::Error::Overtaken { caller: Some(flow), .. })) = verdict {
                effects.answers.iter().for_each(|answer| answer.note_overtaken(flow));
            }
            if matches!(verdict, Ok(None)) {
                effects.apply()
            } else {
                effects.undo()
            }
            verdict
        }
    }

    /// Takes out the new runs, if nothing in the change needs waiting for and all of them can start from memory.
    fn take_for_memory(&mut self) -> Option<Vec<(Job, Slot)>> {
        let change = &self.submission.change;
        let may_be_overtaken = change.variables.is_some()
            || self.answers.iter().any(Answer::is_from_bus) && self.submission.callers.is_some();
        if !change.pending.is_empty() || !change.removed.is_empty() || may_be_overtaken {
            return None;
        }
        let now = now_millis();
        let slots: Vec<_> = self.fresh.iter().flatten().map(|job| job.queue.admit(job, now)).collect::<Option<_>>()?;
        self.submission.persist = true;
        Some(std::mem::take(&mut self.fresh).into_iter().flatten().zip(slots).collect())
    }

    /// Leases count up, so the least is the one that may have been lost.
    fn note_lease(&mut self, job: &Job) {
        self.submission.lease = self.submission.lease.min(Some(job.lease));
    }

    fn replace(&mut self, job: &Job, ends: bool) {
        self.note_lease(job);
        self.replaced.push((job.id, ends));
        self.submission.change.removed.extend(job.stored);
        if job.stored.is_some_and(|row| row.ordering_key.is_some()) {
            self.submission.unblocked.push(job.queue.clone());
        }
    }

    fn start(&mut self, jobs: Vec<Job>) {
        self.fresh_bytes += jobs.first().map_or(0, |job| job.message.size()) + 512 * jobs.len() as u64;
        self.fresh.push(jobs);
    }

    fn record(&mut self, job: &Job, message_row: Option<Id>, outcome: Outcome, refused: bool) {
        let Outcome { status, error, mut progress, message, published, .. } = outcome;
        if let Some(published) = published {
            self.publish(job.id, published);
        }
        if status.is_held() {
            let mut held = Job { message, progress, message_row, ..job.clone() };
            // Once it has been sent, it can no longer be overtaken.
            held.ordering_key = job.ordering_key.filter(|_| held.is_outbound());
            self.add_row(&mut held, Keep::Held { status, refused }, error);
            return;
        }
        let tracking = self.live.port(&job.queue.name).map_or(Tracking::Enabled, |(port, _)| port.tracking);
        let clean =
            status == Status::Completed && error.is_none() && !progress.trail.steps.iter().any(|step| step.kept);
        if clean && tracking == Tracking::OnlyOnError {
            return self.change().untracked.push((job.id, job.queue.id));
        }
        if status != Status::Completed || tracking == Tracking::EnabledWithBody {
            self.keep_bodies(job.id, &mut progress.trail);
        }
        let run = RunInfo { status, error, ..info(job, &message, terms(&message, &progress)) };
        self.change().finished.push(Finished::new(run, &progress.trail));
    }

    fn add_row(&mut self, job: &mut Job, keep: Keep, error: Option<String>) -> &Pending {
        let (status, refused) =
            if let Keep::Held { status, refused } = keep { (status, refused) } else { (Status::Waiting, false) };
        if status.is_held() {
            self.keep_bodies(job.id, &mut job.progress.trail);
        }
        // Waiting for a response needs no message, since without the caller there is nothing left to do.
        let awaits_response = job.progress.entry == Entry::Caller && !status.is_held();
        let message = (!awaits_response)
            .then(|| job.message_row.unwrap_or_else(|| self.add_message(&job.message, (job.id, job.id))));
        let run = RunInfo { status, error, ..info(job, &job.message, terms(&job.message, &job.progress)) };
        let mut row = row_of(job, run, message);
        (row.owned, row.refused) = (matches!(keep, Keep::Working), refused);
        row.due_at = match keep {
            Keep::DueAt(time) => Some(time),
            Keep::Working => Some(now_millis()),
            Keep::InTurn => job.ordering_key.is_none().then(now_millis),
            Keep::Held { .. } => None,
        };
        self.submission.rows.push((job.queue.clone(), None));
        self.submission.change.pending.push_mut(row)
    }

    fn add_fresh_rows(&mut self, jobs: Vec<Job>) {
        let Some((first, last)) = jobs.first().zip(jobs.last()) else { return };
        let (message, terms, now) = (
            self.add_message(&first.message, (first.id, last.id)),
            terms(&first.message, &first.progress),
            now_millis(),
        );
        for mut job in jobs {
            let mut row = row_of(&job, info(&job, &job.message, terms.clone()), Some(message));
            row.due_at = job.ordering_key.is_none().then_some(now);
            (job.stored, job.message_row) = (Some(row.removed()), Some(message));
            self.submission.change.pending.push(row);
            self.submission.rows.push((job.queue.clone(), Some(Box::new(job))));
        }
    }

    fn add_message(&mut self, message: &Message, runs: (Id, Id)) -> Id {
        let id = self.next_id();
        self.change().messages.push(StoredMessage::new(id, runs, message));
        id
    }

    pub fn keep_bodies(&mut self, run: Id, trail: &mut Trail) {
        for (number, step) in trail.steps.iter_mut().enumerate() {
            if let Some(body) = step.body.take() {
                step.kept = true;
                self.change().step_bodies.push(StepBody::new(run, number, body, step.envelope.take().as_deref()));
            }
        }
    }
}

impl Host for Draft {
    fn next_id(&self) -> Id {
        self.app.core.ids.next()
    }

    fn count_republish(&self, lineage: &Lineage) -> u64 {
        self.app.core.republishes.count(lineage)
    }

    fn offer(&mut self, message: &Message, around: &Surroundings) -> bool {
        let answer = self.app.callers.offer(message, self.caller.as_ref(), around);
        answer.map(|answer| self.answers.push(answer)).is_some()
    }
}

/// What a commit means for waiting callers.
struct Effects {
    app: Arc<App>,
    caller: Option<Arc<Caller>>,
    answers: Vec<Answer>,
    replaced: Vec<(Id, bool)>,
    started: Vec<Id>,
}

impl Effects {
    fn apply(self) {
        self.forget(self.replaced.iter().filter(|(_, ends)| *ends).map(|(id, _)| id));
        let cluster = &self.app.core.cluster;
        self.answers.into_iter().for_each(|answer| answer.deliver(cluster));
        if let Some(caller) = self.caller {
            caller.check_hope(cluster);
            if caller.abandoned.is_cancelled() {
                operate::terminate_abandoned(&self.app, &caller);
            }
        }
    }

    fn undo(self) {
        self.forget(self.started.iter());
    }

    fn forget<'a>(&self, runs: impl Iterator<Item = &'a Id>) {
        if let Some(mut state) = self.caller.as_ref().map(|caller| caller.state.lock()) {
            runs.for_each(|id| _ = state.live.remove(id));
        }
    }
}

fn info(job: &Job, message: &Message, terms: Terms) -> RunInfo {
    let envelope = &message.envelope;
    RunInfo {
        id: job.id,
        port: job.queue.id,
        status: Status::Waiting,
        flow: envelope.flow,
        parent: job.parent,
        message_type: envelope.message_type.clone(),
        error: None,
        terms,
    }
}

fn terms(message: &Message, progress: &Progress) -> Terms {
    Terms::new(progress.solicited.iter().chain(&message.envelope.promoted), &message.envelope.variables)
}

fn row_of(job: &Job, run: RunInfo, message: Option<Id>) -> Pending {
    let mut row = Pending::new(run, &job.progress);
    (row.ordering_key, row.position, row.interrupted) = (job.ordering_key, job.position, job.interrupted);
    (row.message, row.size) = (message, job.message.size());
    row
}
