//! The one writer. It commits whatever has queued up as soon as anything waits for that, and reads backlog in the same transaction.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use model::{Id, Name, Status};
use store::{Change, Committed, Due, PortId, Repeat, Writer, now_millis};
use tokio::runtime::Handle;
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::application::App;
use crate::callers::Involved;
use crate::cluster::Cluster;
use crate::gathering::Gathering;
use crate::job::Job;
use crate::queue::{Queue, Slot, Want};

const MOST_CHANGES: usize = 2048;
const MOST_BYTES: usize = 16 << 20;
pub(crate) const PAUSE_TO_CATCH_UP: Duration = Duration::from_millis(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

pub(crate) struct Committer {
    requests: mpsc::UnboundedSender<Request>,
    gathering: Arc<Gathering>,
    failing: Arc<AtomicBool>,
}

/// Each sender waits for its commit or holds a slot or room until then, which is what bounds the channel.
enum Request {
    Commit(Box<Submission>),
    /// Ask this queue again what it wants. With `true`, it may have backlog that it does not know of.
    Nudge(Arc<Queue>, bool),
}

#[derive(Default)]
pub(crate) struct Submission {
    pub change: Change,
    /// The Application, and the revision that the change was worked out on.
    pub basis: Option<(Arc<App>, i64)>,
    /// The queue of each of the change's pending rows and, for a new run, the job that could start from memory.
    pub rows: Vec<(Arc<Queue>, Option<Box<Job>>)>,
    /// The queue of a removed run that had an ordering key, whose next run may now be due.
    pub unblocked: Vec<Arc<Queue>>,
    /// The type of each message that it publishes, for the meter.
    pub published: Vec<Name>,
    /// Whether to try for as long as the database is away. Otherwise the sender is told, and acknowledges nothing.
    pub persist: bool,
    /// Whether nothing waits for it but its own bookkeeping, so that it may wait a moment for company.
    pub is_unhurried: bool,
    /// Whether its runs are at work already, so that their outcomes may follow before it has committed.
    pub overtakable: bool,
    /// Shared by changes of which none may commit once an earlier one has not, and set when that has happened.
    pub chain: Option<Arc<AtomicBool>>,
    /// The lease that its runs are owned under, if it has any.
    pub lease: Option<i64>,
    /// What other nodes may have to know of waiting callers.
    pub callers: Option<Box<Involved>>,
    pub done: Option<oneshot::Sender<Verdict>>,
}

/// The changes of one commit.
type Group = Vec<Box<Submission>>;

pub(crate) type Verdict = Result<Option<Repeat>, NotCommitted>;

#[derive(Debug)]
pub(crate) enum NotCommitted {
    /// A save has removed a port that it has runs for.
    Outdated,
    Store(store::Error),
}

struct Worker {
    writer: Arc<Mutex<Writer>>,
    cluster: Arc<Cluster>,
    failing: Arc<AtomicBool>,
    inbox: VecDeque<Box<Submission>>,
    /// Queues that have backlog, now or later.
    watched: HashMap<PortId, Arc<Queue>>,
    /// After a group was refused, how many changes to commit alone, to find the one at fault.
    alone: usize,
}

impl Committer {
    pub fn spawn(writer: Arc<Mutex<Writer>>, cluster: Arc<Cluster>) -> Committer {
        let (requests, inbox) = mpsc::unbounded_channel();
        let failing = Arc::new(AtomicBool::new(false));
        let worker = Worker {
            writer,
            cluster,
            failing: failing.clone(),
            inbox: VecDeque::new(),
            watched: HashMap::default(),
            alone: 0,
        };
        let gathering = Arc::<Gathering>::default();
        tokio::spawn(worker.run(inbox, gathering.clone()));
        Committer { requests, gathering, failing }
    }

    /// Queues the change at once. Changes commit in the order of these calls.
    pub fn submit(&self, mut submission: Box<Submission>) -> impl Future<Output = Verdict> + use<> {
        let (done, verdict) = oneshot::channel();
        submission.done = Some(done);
        self.send(Request::Commit(submission));
        async {
            verdict.await.unwrap_or_else(|_| Err(NotCommitted::Store(store::Error::Unavailable("it is closed".into()))))
        }
    }

    /// Waits until all that was submitted before has committed, unless the database is away.
    pub async fn flush(&self) {
        let _away = self.submit(Box::default()).await;
    }

    pub fn nudge(&self, queue: Arc<Queue>) {
        self.send(Request::Nudge(queue, false));
    }

    pub fn look_for_backlog(&self, queue: Arc<Queue>) {
        self.send(Request::Nudge(queue, true));
    }

    pub fn is_failing(&self) -> bool {
        self.failing.load(Ordering::Relaxed)
    }

    fn send(&self, request: Request) {
        let is_unhurried = request.is_unhurried();
        // The worker outlives every sender, except while the runtime itself is going away.
        let _gone = self.requests.send(request);
        self.gathering.note(is_unhurried);
    }
}

impl Request {
    fn is_unhurried(&self) -> bool {
        matches!(self, Request::Commit(submission) if submission.is_unhurried)
    }
}

impl Worker {
    async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Request>, gathering: Arc<Gathering>) {
        let (mut received, mut wake_at) = (vec![], None);
        loop {
            let idle_for =
                if self.inbox.is_empty() { wake_at.map(|at: i64| (at - now_millis()).max(0) as u64) } else { Some(0) };
            match idle_for {
                Some(0) => received.extend(std::iter::from_fn(|| requests.try_recv().ok()).take(MOST_CHANGES)),
                Some(millis) => {
                    _ = tokio::time::timeout(
                        Duration::from_millis(millis),
                        requests.recv_many(&mut received, MOST_CHANGES),
                    )
                    .await
                }
                None if requests.recv_many(&mut received, MOST_CHANGES).await == 0 => return,
                None => {}
            }
            if idle_for != Some(0) && !received.is_empty() {
                let take = || {
                    received.extend(std::iter::from_fn(|| requests.try_recv().ok()).take(MOST_CHANGES));
                    received.iter().all(Request::is_unhurried).then_some(received.len())
                };
                gathering.wait(take).await;
            }
            gathering.start_over();
            for request in received.drain(..) {
                match request {
                    Request::Commit(submission) => self.inbox.push_back(submission),
                    Request::Nudge(queue, true) => self.watch(&queue, 0),
                    Request::Nudge(queue, false) => _ = self.watched.insert(queue.id, queue),
                }
            }
            wake_at = self.cycle().await;
        }
    }

    /// Commits one group. Returns when a queue next wants backlog.
    async fn cycle(&mut self) -> Option<i64> {
        let mut writer = self.writer.clone().lock_owned().await;
        let now = now_millis();
        let mut group = self.next_group();
        let slots: Vec<_> = group.iter_mut().map(|submission| self.plan(submission, now)).collect();
        let (hungry, wake_at) = self.ask_queues(now);
        // A node that is not ready is sent nothing, so it must find out by itself that the database is back.
        if group.is_empty() && hungry.is_empty() && !self.failing.load(Ordering::Relaxed) {
            return wake_at;
        }
        let due: Vec<Due> = hungry.iter().map(|(_, due)| *due).collect();
        let commit = async move {
            let changes: Vec<&Change> = group.iter().map(|submission| &submission.change).collect();
            let result = writer.commit(&changes, &due).await;
            (writer, group, result)
        };
        // SQLite works on the thread that asks it, so the whole commit moves off the I/O threads at once.
        let (writer, group, result) = match self.cluster.is_shared() {
            true => commit.await,
            false => match tokio::task::spawn_blocking(|| Handle::current().block_on(commit)).await {
                Ok(done) => done,
                Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                Err(_shutdown) => return None,
            },
        };
        match result {
            Ok(committed) => {
                if self.failing.swap(false, Ordering::Relaxed) {
                    tracing::info!("the database works again");
                }
                let more = !hungry.is_empty();
                if self.cluster.is_shared() {
                    let ports: HashSet<_> = group.iter().flat_map(|submission| submission.backlog()).collect();
                    ports.into_iter().for_each(|port| self.cluster.announce_backlog(port));
                }
                deliver(group, slots, hungry, committed);
                if more { Some(now) } else { wake_at }
            }
            Err(error) => {
                // While the writer is held, the lease that was refused is still the current one.
                if matches!(error, store::Error::Behind | store::Error::LeaseLost) {
                    self.cluster.note_refusal(&error);
                }
                drop((writer, slots));
                self.recover(group, error).await;
                Some(now)
            }
        }
    }

    fn next_group(&mut self) -> Group {
        let most = if self.alone > 0 { 1 } else { MOST_CHANGES };
        self.alone = self.alone.saturating_sub(1);
        let (mut group, mut later, mut bytes) = (vec![], vec![], 0);
        let mut added: HashSet<Id> = HashSet::default();
        while group.len() < most
            && bytes < MOST_BYTES
            && let Some(submission) = self.inbox.pop_front()
        {
            if submission.lease.is_some_and(|lease| lease != self.cluster.lease()) {
                submission.tell(Err(NotCommitted::Store(store::Error::LeaseLost)));
            } else if submission.is_outdated() {
                submission.tell(Err(NotCommitted::Outdated));
            } else if submission.chain.as_ref().is_some_and(|broken| broken.load(Ordering::Relaxed)) {
                submission.tell(Err(NotCommitted::Store(store::Error::Unavailable(
                    "an earlier message was not stored".into(),
                ))));
            } else if submission.change.removed.iter().any(|run| added.contains(&run.id)) {
                later.push(submission);
            } else {
                added.extend(submission.change.pending.iter().filter(|_| submission.overtakable).map(|row| row.run.id));
                bytes += submission.change.size();
                group.push(submission);
            }
        }
        self.put_back(later);
        group
    }

    fn put_back(&mut self, group: Group) {
        group.into_iter().rev().for_each(|submission| self.inbox.push_front(submission));
    }

    /// Decides which new runs go straight from memory, and so are inserted already owned.
    fn plan(&mut self, submission: &mut Submission, now: i64) -> Vec<Option<Slot>> {
        submission.unblocked.iter().for_each(|queue| self.watch(queue, now));
        let plan_row = |(row, (queue, job)): (&mut store::Pending, &(Arc<Queue>, Option<Box<Job>>))| {
            let slot = job.as_ref().and_then(|job| queue.admit(job, now));
            if job.is_some() {
                row.owned = slot.is_some();
            }
            if !row.owned && row.run.status == Status::Waiting {
                self.watch(queue, row.due_at.unwrap_or(now));
            }
            slot
        };
        let slots = submission.change.pending.iter_mut().zip(&submission.rows).map(plan_row).collect();
        if let Some(callers) = &submission.callers {
            let leaves_runs = submission.backlog().next().is_some();
            submission.change.callers = callers.changes(leaves_runs);
        }
        slots
    }

    fn watch(&mut self, queue: &Arc<Queue>, due_at: i64) {
        queue.note_backlog(due_at);
        self.watched.insert(queue.id, queue.clone());
    }

    fn ask_queues(&mut self, now: i64) -> (Vec<(Arc<Queue>, Due)>, Option<i64>) {
        let (mut hungry, mut wake_at) = (vec![], None::<i64>);
        self.watched.retain(|_, queue| {
            match queue.want(now) {
                Want::Now(due) => hungry.push((queue.clone(), due)),
                Want::At(time) => wake_at = Some(wake_at.map_or(time, |earlier| earlier.min(time))),
                Want::Nothing => return false,
            }
            true
        });
        (hungry, wake_at)
    }

    async fn recover(&mut self, mut group: Group, error: store::Error) {
        if let store::Error::Overtaken { change, .. } = error {
            group.remove(change).tell(Err(NotCommitted::Store(error)));
            return self.put_back(group);
        }
        if error == store::Error::Behind {
            tokio::time::sleep(PAUSE_TO_CATCH_UP).await;
            return self.put_back(group);
        }
        let away = matches!(error, store::Error::Unavailable(_) | store::Error::LeaseLost) || group.is_empty();
        let at_fault = !away && group.len() == 1;
        self.alone = if away || at_fault { self.alone } else { group.len() };
        for submission in group.into_iter().rev() {
            match at_fault || away && !submission.persist {
                true => submission.tell(Err(NotCommitted::Store(error.clone()))),
                false => self.inbox.push_front(submission),
            }
        }
        if away {
            if !self.failing.swap(true, Ordering::Relaxed) {
                tracing::error!("{error}; no message is acknowledged until it works again");
            }
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
        }
    }
}

/// Starts the runs of a committed group, and only then tells its senders.
fn deliver(group: Group, slots: Vec<Vec<Option<Slot>>>, hungry: Vec<(Arc<Queue>, Due)>, committed: Committed) {
    let now = jiff::Timestamp::now();
    for ((mut submission, slots), repeat) in group.into_iter().zip(slots).zip(committed.repeats) {
        for ((queue, job), slot) in std::mem::take(&mut submission.rows).into_iter().zip(slots) {
            if let (Some(job), Some(slot), None) = (job, slot, repeat) {
                queue.push(job, slot);
            }
        }
        if let (Some((app, _)), None) = (&submission.basis, repeat) {
            app.meter.record(submission.change.ended(), &submission.published, now);
        }
        submission.tell(Ok(repeat));
    }
    for ((queue, _), page) in hungry.into_iter().zip(committed.pages) {
        queue.note_page(page.next_due);
        let Some(app) = queue.app.upgrade() else { continue };
        for job in page.runs.into_iter().map(|taken| Job::taken(&app, queue.clone(), taken)) {
            let slot = queue.slot(&job);
            queue.push(Box::new(job), slot);
        }
    }
}

impl Submission {
    fn is_outdated(&self) -> bool {
        let Some((app, number)) = self.basis.as_ref().filter(|_| !self.rows.is_empty()) else { return false };
        let live = app.live();
        let is_gone =
            |queue: &Arc<Queue>| live.port(&queue.name).is_none_or(|(_, current)| !Arc::ptr_eq(current, queue));
        live.number != *number && self.rows.iter().any(|(queue, _)| is_gone(queue))
    }

    /// The ports that it leaves runs for, which any node may take.
    fn backlog(&self) -> impl Iterator<Item = PortId> {
        let left = self.change.pending.iter().filter(|row| !row.owned && row.run.status == Status::Waiting);
        left.map(|row| row.run.port).chain(self.unblocked.iter().map(|queue| queue.id))
    }

    fn tell(self: Box<Self>, verdict: Verdict) {
        if let (Some(broken), Err(_)) = (&self.chain, &verdict) {
            broken.store(true, Ordering::Relaxed);
        }
        if let Some(done) = self.done {
            let _not_waiting = done.send(verdict);
        }
    }
}
