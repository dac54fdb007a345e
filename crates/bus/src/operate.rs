//! What operators do to runs and variables.

use std::sync::Arc;

use expr::Value;
use foldhash::HashMap;
use futures_util::future::join_all;
use model::{Id, Name, Stage, Status};
use stages::{Run, Surroundings};
use store::{Filter, Taken, Variables};

use crate::application::App;
use crate::callers::Caller;
use crate::committer::{NotCommitted, PAUSE_TO_CATCH_UP, Submission};
use crate::draft::{Draft, Keep};
use crate::job::Job;
use crate::pass::{ABANDONED, cut_short};
use crate::{Bus, Error, Result};

/// How much is taken into memory at once.
const PAGE_RUNS: usize = 512;
const PAGE_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub enum Action {
    /// Restarts a held run, with this body if there is one.
    Resume(Option<String>),
    /// Gives up a held run, or one that waits in the store.
    Terminate,
}

impl Bus {
    pub async fn act_on_run(&self, id: Id, action: Action, by: &str) -> Result<()> {
        let found = self.run(id).await?.summary;
        let status = found.run.status;
        let (app, by) = (self.app(&found.application)?, by.to_owned());
        let (verb, allowed) = match action {
            Action::Resume(_) => ("resumed", status.is_held()),
            Action::Terminate => ("terminated", status.is_held() || status == Status::Waiting),
        };
        if !allowed {
            return Err(Error::Conflict(format!("the run is {status}, so it cannot be {verb}")));
        }
        match self.uninterrupted(async move { act(&app, &[id], &action, &by).await }).await? {
            0 => Err(Error::Conflict(format!("the run is about to start or has just changed, so it was not {verb}"))),
            _ => Ok(()),
        }
    }

    /// Acts on every run that passes `filter`, and returns their number. It must name its statuses.
    pub async fn act_on_runs(&self, mut filter: Filter, action: Action, by: &str) -> Result<u64> {
        let allowed =
            |status: &Status| status.is_held() || *status == Status::Waiting && matches!(action, Action::Terminate);
        if let Some(status) = filter.statuses.iter().find(|status| !allowed(status)) {
            return Err(Error::BadInput(format!("this cannot be done to runs that are {status}")));
        }
        let (bus, by) = (self.clone(), by.to_owned());
        self.uninterrupted(async move {
            // Oldest first, so that resumed messages reach ordered ports in their order. Ids are small enough to hold.
            let mut found: HashMap<Name, Vec<Id>> = HashMap::default();
            while let page = bus.core().store.runs(&filter, 10_000).await?
                && let Some(last) = page.last()
            {
                filter.before = Some(last.run.id);
                page.into_iter().for_each(|summary| found.entry(summary.application).or_default().push(summary.run.id));
            }
            let mut done = 0;
            for (application, mut ids) in found {
                ids.reverse();
                done += act(&bus.app(&application)?, &ids, &action, &by).await?;
            }
            Ok(done)
        })
        .await
    }

    /// Each application variable with its value.
    pub async fn variables(&self, application: &str) -> Result<Vec<(Name, Value)>> {
        let app = self.app(application)?;
        app.read_variables().await?;
        let (live, values) = (app.live(), app.variables.lock().values.clone());
        Ok(live
            .revision
            .application_variables()
            .map(|(name, default)| (name.clone(), values.get(name).unwrap_or(default).clone()))
            .collect())
    }

    /// Setting a missing value resets the variable to its default.
    pub async fn set_variable(&self, application: &str, name: &str, value: Value) -> Result<()> {
        let (app, known) = (self.app(application)?, self.variables(application).await?);
        let Some((name, _)) = known.iter().find(|(known, _)| known == name).cloned() else {
            let known = model::suggest(name, known.iter().map(|(name, _)| name.as_str()));
            return Err(Error::NotFound(format!("there is no variable `{name}` with `scope: application`; {known}")));
        };
        self.uninterrupted(async move {
            let _turn = app.variables_turn.lock().await;
            loop {
                app.read_variables().await?;
                let mut variables = app.variables.lock().clone();
                variables.values.set(&name, value.clone());
                let mut submission = Submission::default();
                submission.change.variables = Some(variables.clone());
                match app.core.committer.submit(Box::new(submission)).await {
                    Err(NotCommitted::Store(store::Error::Overtaken { .. })) => continue,
                    verdict => verdict?,
                };
                app.note_variables(Variables { version: variables.version + 1, ..variables });
                return Ok(());
            }
        })
        .await
    }
}

/// Terminates the stored runs of a non-durable flow whose caller has gone. Those in memory see to it themselves.
pub(crate) fn terminate_abandoned(app: &Arc<App>, caller: &Caller) {
    let (owned, ids) = (app.clone(), caller.state.lock().live.keys().copied().collect::<Vec<_>>());
    if !ids.is_empty() {
        app.core.runs.spawn(async move {
            // One that another node has worked on may be held by now.
            let end = |draft: &mut Draft, job: Job, error| match job.stored.is_some_and(|row| row.status.is_held()) {
                true => Err(None),
                false => {
                    terminate(draft, &job, error, ABANDONED);
                    Ok(())
                }
            };
            if let Err(error) = each_taken(&owned, &ids, end).await {
                tracing::warn!("the runs of an abandoned flow were not terminated: {error}");
            }
        });
    }
}

pub(crate) async fn give_up(app: &Arc<App>, ids: &[Id], why: &str) -> Result<u64> {
    each_taken(app, ids, |draft, job, error| {
        terminate(draft, &job, error, why);
        Ok(())
    })
    .await
}

fn terminate(draft: &mut Draft, job: &Job, error: Option<String>, why: &str) {
    let mut outcome = cut_short(job, Status::Terminated, Stage::Operator, why.into());
    outcome.error = error.or(outcome.error);
    draft.conclude(job, outcome, false);
}

async fn act(app: &Arc<App>, ids: &[Id], action: &Action, by: &str) -> Result<u64> {
    let Action::Resume(edit) = action else { return give_up(app, ids, &format!("terminated by {by}")).await };
    each_taken(app, ids, |draft, mut job, _| {
        let live = app.live();
        let held = job.stored.is_some_and(|row| row.status.is_held());
        let (port, _) = live.port(&job.queue.name).filter(|_| held).ok_or(None)?;
        let around = Surroundings::new(&live.revision, Default::default(), app.core.seed, job.id);
        let mut run = Run::new(port, around, job.progress.clone());
        job.message = run.resume(&job.message, edit.as_deref(), by, draft).map_err(Some)?;
        (job.progress, job.message_row) = (run.progress, None);
        draft.keep_bodies(job.id, &mut job.progress.trail);
        draft.keep(&mut job, Keep::InTurn, None);
        Ok(())
    })
    .await
}

/// Takes the runs that nobody owns, and commits what `change` drafts for each. `change` gets the run's error. If it
/// fails, the run is left as it was, and its cause, if it gives one, is returned. Otherwise the number changed is.
async fn each_taken(
    app: &Arc<App>,
    mut ids: &[Id],
    change: impl Fn(&mut Draft, Job, Option<String>) -> std::result::Result<(), Option<String>>,
) -> Result<u64> {
    let (mut changed, mut first_cause) = (0, None);
    while !ids.is_empty() {
        let page = app.core.writer.lock().await.take(&ids[..ids.len().min(PAGE_RUNS)], PAGE_BYTES).await;
        if let Err(behind @ store::Error::Behind) = &page {
            app.core.cluster.note_refusal(behind);
            tokio::time::sleep(PAUSE_TO_CATCH_UP).await;
            continue;
        }
        let (taken, through) = page?;
        ids = &ids[through..];
        let live = app.live();
        let queues: HashMap<_, _> = live.queues.iter().map(|queue| (queue.id, queue)).collect();
        let commit = |taken: Taken| {
            let (mut row, lease) = (taken.row.clone(), taken.lease);
            let job = queues.get(&row.run.port).map(|queue| Job::taken(app, Arc::clone(queue), taken));
            let mut draft = Draft::new(app, &live, job.as_ref().and_then(|job| job.caller.clone()));
            match job.ok_or(None).and_then(|job| change(&mut draft, job, row.run.error.clone())) {
                Ok(()) => changed += 1,
                Err(cause) => {
                    first_cause = first_cause.take().or(cause);
                    (row.owned, draft.submission.lease) = (false, Some(lease));
                    draft.submission.rows.extend(queues.get(&row.run.port).map(|queue| (Arc::clone(queue), None)));
                    draft.change().removed.push(row.removed());
                    draft.change().pending.push(row);
                }
            }
            draft.commit()
        };
        let commits: Vec<_> = tokio::task::block_in_place(|| taken.into_iter().map(commit).collect());
        for verdict in join_all(commits).await {
            verdict?;
        }
    }
    first_cause.map_or(Ok(changed), |cause| Err(Error::BadInput(cause)))
}

impl From<NotCommitted> for Error {
    fn from(error: NotCommitted) -> Error {
        match error {
            NotCommitted::Outdated => Error::Conflict("the Application was changed meanwhile".into()),
            NotCommitted::Store(error) => Error::Store(error),
        }
    }
}
