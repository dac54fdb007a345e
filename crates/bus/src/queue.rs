//! One port's runs in memory: a bounded window on its backlog.
//!
//! Only the committer moves stored runs in, so what is known here about the backlog changes in commit order.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use foldhash::HashSet;
use model::{Id, Name, Room};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use store::{Due, PortId, now_millis};

use crate::application::App;
use crate::job::Job;
use crate::pace::{Pace, Wait};
use crate::{Core, pass};

/// Runs that a port holds in memory beyond those that it may run at once.
const WINDOW_RUNS: usize = 1024;
/// A run has its share from before its commit until after its outcome's, so this is three times what busy senders have under way.
const WINDOW_BYTES: u64 = 96 << 20;
/// The most backlog that is read at once.
const PAGE_BYTES: u64 = 8 << 20;
/// What a port may hold even when other ports have used up the server's share.
const OWN_BYTES: u64 = 1 << 20;
/// What a run costs in memory besides its message.
const RUN_OVERHEAD: u64 = 1024;
/// After this many attempts in a row could not reach the destination, only probes are sent.
const UNREACHED_BEFORE_PROBING: u32 = 8;
const PROBE_MILLIS: i64 = 1000;

pub(crate) struct Queue {
    pub id: PortId,
    pub name: Name,
    /// `Application/Port`, for the log.
    label: String,
    pub app: Weak<App>,
    pub core: Arc<Core>,
    state: Mutex<State>,
    held_runs: AtomicUsize,
    held_bytes: AtomicU64,
}

#[derive(Default)]
struct State {
    ready: VecDeque<(Box<Job>, Slot)>,
    running: HashSet<Id>,
    /// Zero while the port is paused.
    concurrency: usize,
    pace: Pace,
    /// When the first stored run that no node owns is due. It may be too early, but never too late.
    due_at: Option<i64>,
    /// Whether the committer must be told when there is room for backlog.
    owes_nudge: bool,
    unreached: u32,
    next_probe: i64,
    health: Health,
}

/// How a port's adapter last fared on one node.
#[derive(Default, Clone, Serialize, Deserialize)]
pub(crate) struct Health {
    pub trouble: Option<String>,
    pub at: i64,
}

/// A run's share of the window, held until its outcome has committed.
pub(crate) struct Slot {
    queue: Arc<Queue>,
    room: Room,
}

/// A run's share of the port's `concurrency`, held until its work is done.
pub(crate) struct Turn {
    queue: Arc<Queue>,
    run: Id,
}

pub(crate) enum Want {
    Now(Due),
    At(i64),
    /// It will nudge the committer when that changes.
    Nothing,
}

impl Queue {
    pub fn new(id: PortId, label: String, name: Name, app: Weak<App>, core: Arc<Core>) -> Arc<Queue> {
        Arc::new(Queue {
            id,
            name,
            label,
            app,
            core,
            state: Mutex::default(),
            held_runs: 0.into(),
            held_bytes: 0.into(),
        })
    }

    /// Starts or restarts it, and has its backlog looked for. A save may have mended the destination's address.
    pub fn start(self: &Arc<Self>, port: &stages::Port) {
        let mut state = self.state.lock();
        (state.concurrency, state.unreached) = (port.concurrency, 0);
        state.pace.set_rate(port.rate_limit);
        self.dispatch(state);
        self.core.committer.look_for_backlog(self.clone());
    }

    pub fn is_paused(&self) -> bool {
        self.state.lock().concurrency == 0
    }

    /// Lets running work finish, and gives the rest back to the store.
    pub fn pause(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.concurrency = 0;
        self.dispatch(state);
    }

    /// Room for a new run, if it may go straight from memory.
    pub fn admit(self: &Arc<Self>, job: &Job, now: i64) -> Option<Slot> {
        let state = self.state.lock();
        let in_turn = match state.is_probing() {
            // A caller should learn at once that the destination is down.
            true => job.caller.is_some(),
            false => state.due_at.is_none_or(|due_at| due_at > now),
        };
        let (runs, bytes) = self.free(&state);
        let fits = runs > 0 && (job.message.size() <= bytes || self.held_runs.load(Ordering::Relaxed) == 0);
        (state.concurrency > 0 && job.ordering_key.is_none() && in_turn && fits).then(|| self.slot(job))
    }

    pub fn slot(self: &Arc<Self>, job: &Job) -> Slot {
        let room = self.core.queued.take(job.message.size() + RUN_OVERHEAD);
        self.held_runs.fetch_add(1, Ordering::Relaxed);
        self.held_bytes.fetch_add(room.bytes(), Ordering::Relaxed);
        Slot { queue: self.clone(), room }
    }

    pub fn push(self: &Arc<Self>, job: Box<Job>, slot: Slot) {
        let mut state = self.state.lock();
        state.ready.push_back((job, slot));
        self.dispatch(state);
    }

    /// Notes a stored run that no node owns.
    pub fn note_backlog(&self, due_at: i64) {
        let mut state = self.state.lock();
        state.due_at = Some(state.due_at.map_or(due_at, |known| known.min(due_at)));
    }

    /// Notes what taking a page of backlog has left.
    pub fn note_page(&self, next_due: Option<i64>) {
        self.state.lock().due_at = next_due;
    }

    pub fn want(&self, now: i64) -> Want {
        let mut state = self.state.lock();
        let Some(due_at) = state.due_at.filter(|_| state.concurrency > 0 && !self.core.closing.is_cancelled()) else {
            return Want::Nothing;
        };
        let (runs, bytes) = self.free(&state);
        if state.is_probing() {
            let probe_at = due_at.max(state.next_probe);
            if probe_at > now {
                return Want::At(probe_at);
            }
            state.next_probe = now + PROBE_MILLIS;
            let free = state.running.len() < state.concurrency;
            return if free { Want::Now(Due { port: self.id, runs: 1, bytes }) } else { Want::At(state.next_probe) };
        }
        state.owes_nudge = due_at <= now && !self.has_room_for_page(&state);
        match state.owes_nudge {
            true => Want::Nothing,
            false if due_at > now => Want::At(due_at),
            false => Want::Now(Due { port: self.id, runs: runs.min(WINDOW_RUNS / 2), bytes: bytes.min(PAGE_BYTES) }),
        }
    }

    /// Notes how an attempt ended. `waits` is whether the run now waits without limit for its destination.
    pub fn note_attempt(self: &Arc<Self>, trouble: Option<String>, waits: bool) {
        self.report(trouble);
        let mut state = self.state.lock();
        let was_probing = state.is_probing();
        state.unreached = if waits { state.unreached.saturating_add(1) } else { 0 };
        if state.is_probing() != was_probing {
            state.next_probe = now_millis() + PROBE_MILLIS;
            self.dispatch(state);
            self.core.committer.nudge(self.clone());
        }
    }

    /// Only the start and the end of trouble are logged, or a dead destination would fill the log.
    pub fn report(&self, trouble: Option<String>) {
        let mut state = self.state.lock();
        match (&state.health.trouble, &trouble) {
            (None, Some(cause)) => tracing::warn!(port = self.label, "{cause}"),
            (Some(_), None) => tracing::info!(port = self.label, "working again"),
            _ => {}
        }
        state.health = Health { trouble, at: now_millis() };
    }

    pub fn health(&self) -> Health {
        self.state.lock().health.clone()
    }

    pub fn running(&self) -> Vec<Id> {
        self.state.lock().running.iter().copied().collect()
    }

    fn free(&self, state: &State) -> (usize, u64) {
        let (runs, bytes) = (self.held_runs.load(Ordering::Relaxed), self.held_bytes.load(Ordering::Relaxed));
        let shared = WINDOW_BYTES.saturating_sub(bytes).min(self.core.queued.free());
        ((WINDOW_RUNS + state.concurrency).saturating_sub(runs), shared.max(OWN_BYTES.saturating_sub(bytes)))
    }

    /// Backlog is read in pages, so room for just a run or two is not worth a read.
    fn has_room_for_page(&self, state: &State) -> bool {
        let (runs, bytes) = self.free(state);
        runs >= WINDOW_RUNS / 4 && bytes >= OWN_BYTES / 2
    }

    /// Whether the rate limit lets a run start now. If not, the queue dispatches again when it does.
    fn is_in_pace(self: &Arc<Self>, pace: &mut Pace) -> bool {
        let wait = pace.start(Instant::now);
        if let Err(Wait::Until(time)) = wait {
            let queue = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep_until(time.into()).await;
                queue.dispatch(queue.state.lock());
            });
        }
        wait.is_ok()
    }

    /// Starts what may start, and stores what must not stay.
    fn dispatch(self: &Arc<Self>, mut state: parking_lot::MutexGuard<'_, State>) {
        while state.running.len() < state.concurrency
            && !state.ready.is_empty()
            && self.is_in_pace(&mut state.pace)
            && let Some((job, slot)) = state.ready.pop_front()
        {
            state.running.insert(job.id);
            let turn = Turn { queue: self.clone(), run: job.id };
            // A runtime that is shutting down drops the task at once, and its turn then needs the lock.
            parking_lot::MutexGuard::unlocked(&mut state, || self.core.runs.spawn(pass::work(job, turn, slot)));
        }
        let leaving = if state.concurrency == 0 || state.is_probing() {
            std::mem::take(&mut state.ready)
        } else {
            VecDeque::new()
        };
        drop(state);
        for (job, slot) in leaving {
            self.core.runs.spawn(pass::put_back(job, slot));
        }
    }
}

impl State {
    fn is_probing(&self) -> bool {
        self.unreached >= UNREACHED_BEFORE_PROBING
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let queue = &self.queue;
        queue.held_runs.fetch_sub(1, Ordering::Relaxed);
        queue.held_bytes.fetch_sub(self.room.bytes(), Ordering::Relaxed);
        let mut state = queue.state.lock();
        if state.owes_nudge && queue.has_room_for_page(&state) {
            state.owes_nudge = false;
            queue.core.committer.nudge(queue.clone());
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        state.running.remove(&self.run);
        self.queue.dispatch(state);
    }
}
