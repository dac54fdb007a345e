//! What the bus can tell about its Applications and runs.

use foldhash::{HashMap, HashSet};
use model::document::{PortKind, State};
use model::{Body, Envelope, Id, Json, Message, Name, Stage, Status};
use stages::{Explanation, Surroundings};
use store::{Filter, RunDetail, RunSummary};

use crate::application::App;
use crate::callers::Whereabouts;
use crate::{Bus, Error, Result};

pub struct PortReport {
    pub name: Name,
    pub kind: PortKind,
    pub state: State,
    /// Why its adapter is not working, if it is not.
    pub trouble: Option<String>,
    /// Indexed by [`Status`].
    pub runs: [u64; Status::ALL.len()],
}

impl Bus {
    /// Each Application's name and revision, and whether it is running.
    pub async fn applications(&self) -> Result<Vec<(Name, i64, bool)>> {
        let stored = self.core().store.applications(None).await?.into_iter();
        Ok(stored.map(|stored| (stored.name.clone(), stored.revision, self.app(&stored.name).is_ok())).collect())
    }

    /// The current document, without its secrets, and its revision.
    pub async fn document(&self, application: &str) -> Result<(Json, i64)> {
        let stored = self.core().store.applications(Some(application)).await?.pop();
        stored
            .map(|stored| (stored.document, stored.revision))
            .ok_or_else(|| Error::NotFound(format!("there is no Application `{application}`")))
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
            trouble: queue.trouble(),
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
        let mut detail =
            found.ok_or_else(|| Error::NotFound(format!("there is no run {id}, or nothing was kept of it")))?;
        mark_running(&mut detail.summary, &self.running());
        Ok(detail)
    }

    /// The body at one step. With none named, it is the one that the run holds, or that entered its failed leg, or
    /// that it started with.
    pub async fn body(&self, id: Id, step: Option<usize>) -> Result<Body> {
        let store = &self.core().store;
        if step.is_none()
            && let Some(held) = store.pending_body(id).await?
        {
            return Ok(held);
        }
        let detail = self.run(id).await?;
        let kept = || detail.trail.steps.iter().enumerate().filter(|(_, step)| step.kept);
        let entered = kept().rfind(|(_, step)| matches!(step.stage, Stage::Response | Stage::Operator));
        let usual = entered.filter(|_| detail.summary.run.status != Status::Completed).or_else(|| kept().next());
        let body = match step.or(usual.map(|(number, _)| number)) {
            Some(step) => store.step_body(id, step).await?,
            None => None,
        };
        body.ok_or_else(|| Error::NotFound("no body was kept; `tracking: enabled_with_body` keeps them".into()))
    }

    /// Says how each subscription would judge this message, without publishing it.
    pub fn explain(&self, application: &str, envelope: Envelope, body: String) -> Result<Explanation> {
        let app = self.app(application)?;
        let (live, variables) = (app.live(), app.variables.lock().values.clone());
        let message_type = live.revision.message_type(envelope.message_type.as_deref().unwrap_or_default());
        let body = message_type.and_then(|message_type| message_type.write(body)).map_err(Error::BadInput)?;
        let around = Surroundings::new(&live.revision, variables, app.core.node.seed, app.core.ids.next());
        Ok(tokio::task::block_in_place(|| around.explain(Message { envelope, body })))
    }

    async fn count_runs(&self, app: &App) -> Result<HashMap<Name, [u64; Status::ALL.len()]>> {
        // Runs that were never stored are counted when they end. Looking at them first, and then waiting for what has
        // been submitted, can count one twice for a moment but never misses one.
        let live = app.live();
        let mut unstored: Vec<Name> = vec![];
        let mut working: Vec<(Name, usize)> =
            live.queues.iter().map(|queue| (queue.name.clone(), queue.running().len())).collect();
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
            let running = runs[Status::Waiting as usize].min(count as u64);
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
