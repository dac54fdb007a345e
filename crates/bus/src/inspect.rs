//! What the bus can tell about its Applications and runs.

use foldhash::{HashMap, HashSet};
use model::document::{PortKind, State};
use model::{Id, Name, Status};
use store::{Cause, Filter, RunDetail, RunSummary};

use crate::application::App;
use crate::callers::Whereabouts;
use crate::queue::Queue;
use crate::{Bus, Error, Readings, Result};

pub struct PortReport {
    pub name: Name,
    pub kind: PortKind,
    pub state: State,
    /// Why its adapter is not working, if it is not.
    pub trouble: Option<String>,
    /// Set while it is outside its service window.
    pub opens_at: Option<jiff::Timestamp>,
    /// Indexed by [`Status`].
    pub runs: [u64; Status::ALL.len()],
}

impl Bus {
    /// Each Application's name and revision, and whether it is running.
    pub async fn applications(&self) -> Result<Vec<(Name, i64, bool)>> {
        let stored = self.core().store.applications().await?.into_iter();
        Ok(stored.map(|(name, revision)| (name.clone(), revision, self.app(&name).is_ok())).collect())
    }

    pub fn running_applications(&self) -> Vec<Name> {
        self.0.applications.read().keys().cloned().collect()
    }

    /// How many runs the Application has ever had in each status, indexed by [`Status`].
    pub async fn ledger(&self, application: &str) -> Result<[u64; Status::ALL.len()]> {
        let by_port = self.count_runs(&*self.app(application)?).await?;
        Ok(std::array::from_fn(|status| by_port.values().map(|runs| runs[status]).sum()))
    }

    pub async fn ports(&self, application: &str) -> Result<Vec<PortReport>> {
        let app = self.app(application)?;
        let by_port = self.count_runs(&app).await?;
        let live = app.live();
        let reports = live.ports().map(|(port, queue)| PortReport {
            name: port.name.clone(),
            kind: port.kind,
            state: port.state,
            trouble: app.core.cluster.trouble(queue),
            opens_at: port.opens_at(jiff::Timestamp::now()),
            runs: by_port.get(&port.name).copied().unwrap_or_default(),
        });
        Ok(reports.collect())
    }

    /// The newest runs that pass `filter`, and the `before` that gives the next page if there is one.
    pub async fn runs(&self, mut filter: Filter, limit: usize) -> Result<(Vec<RunSummary>, Option<Id>)> {
        let (wanted, running) = (filter.statuses.clone(), self.running());
        filter.owned = wanted == [Status::Running];
        filter
            .statuses
            .iter_mut()
            .filter(|status| **status == Status::Running)
            .for_each(|status| *status = Status::Waiting);
        let mut found = vec![];
        while found.len() <= limit {
            let mut page = self.core().store.runs(&filter, limit + 1).await?;
            let is_last = page.len() <= limit;
            filter.before = page.last().map(|summary| summary.run.id);
            page.iter_mut().for_each(|summary| mark_running(summary, &running));
            found.extend(page.into_iter().filter(|summary| wanted.is_empty() || wanted.contains(&summary.run.status)));
            if is_last {
                break;
            }
        }
        let more = found.len() > limit;
        found.truncate(limit);
        let next = found.last().filter(|_| more).map(|summary| summary.run.id);
        Ok((found, next))
    }

    pub async fn run(&self, id: Id) -> Result<RunDetail> {
        let found = self.core().store.run(id).await?;
        let mut detail = found.ok_or_else(|| Error::no_run(id))?;
        mark_running(&mut detail.summary, &self.running());
        Ok(detail)
    }

    /// The commonest causes among the held runs that pass `filter`.
    pub async fn causes(&self, filter: &Filter) -> Result<Vec<Cause>> {
        Ok(self.core().store.causes(filter).await?)
    }

    /// How many waiting and held runs pass `filter`.
    pub async fn count_pending(&self, filter: &Filter) -> Result<u64> {
        Ok(self.core().store.count_pending(filter).await?)
    }

    /// Reads what has happened on this node since it started. Commits wait meanwhile, so `read` must be quick.
    pub fn traffic<T>(&self, application: &str, read: impl FnOnce(&Readings) -> T) -> Result<T> {
        self.app(application).map(|app| app.meter.read(read))
    }

    /// Like [`Bus::traffic`], for this node and for each other one that it has heard from.
    pub fn traffic_by_node(&self, application: &str, read: impl FnMut(&Readings)) -> Result<()> {
        self.app(application).map(|app| app.meter.read_each(read))
    }

    async fn count_runs(&self, app: &App) -> Result<HashMap<Name, [u64; Status::ALL.len()]>> {
        // Runs that were never stored are counted when they end. Looking at them first, and then waiting for what has
        // been submitted, can count one twice for a moment but never misses one.
        let live = app.live();
        let mut unstored: Vec<Name> = vec![];
        let running = |queue: &Queue| queue.running().len() as u64 + app.core.cluster.running_elsewhere(queue.id);
        let mut working: Vec<(Name, u64)> =
            live.queues.iter().map(|queue| (queue.name.clone(), running(queue))).collect();
        for caller in app.callers.all() {
            let state = caller.state.lock();
            working.push((caller.port.clone(), 1));
            unstored.extend(state.in_memory.then(|| caller.port.clone()));
            unstored.extend(
                state.live.values().filter_map(|at| {
                    if let Whereabouts::Memory(job) = at { Some(job.queue.name.clone()) } else { None }
                }),
            );
        }
        app.core.committer.flush().await;

        let mut by_port: HashMap<Name, [u64; Status::ALL.len()]> = HashMap::default();
        let stored = app.core.store.ledger(app.id).await?.into_iter();
        for (port, status, runs) in stored.chain(unstored.into_iter().map(|port| (port, Status::Waiting, 1))) {
            by_port.entry(port).or_default()[status as usize] += runs;
        }
        for (port, count) in working {
            let runs = by_port.entry(port).or_default();
            let running = runs[Status::Waiting as usize].min(count);
            runs[Status::Waiting as usize] -= running;
            runs[Status::Running as usize] += running;
        }
        Ok(by_port)
    }

    fn running(&self) -> HashSet<Id> {
        let mut running = HashSet::default();
        for app in self.apps() {
            running.extend(app.live().queues.iter().flat_map(|queue| queue.running()));
            running.extend(app.callers.all().iter().map(|caller| caller.flow));
        }
        running
    }
}

fn mark_running(summary: &mut RunSummary, running: &HashSet<Id>) {
    if summary.run.status == Status::Waiting && running.contains(&summary.run.id) {
        summary.run.status = Status::Running;
    }
}
