//! One attempt to send, and what follows from how it went.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use model::adapter::{Attempt, BoxFuture, SendError, Trouble};
use model::document::Retry;
use model::{Failure, Frozen, Stage, Status};
use stages::{Port, Ready};
use store::now_millis;

use crate::cluster::Cluster;
use crate::draft::Keep;
use crate::job::Job;
use crate::pass::{Errand, Pass, Stop, Tally};

/// The pause of a run that waits for its destination without limit.
const UNREACHED_PAUSE: Duration = Duration::from_secs(2);
/// A destination's `Retry-After` counts up to this.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(24 * 3600);
/// After this many steps, each failed attempt takes the place of the one before.
const MOST_STEPS: usize = 24;

#[derive(Debug, PartialEq)]
enum Plan {
    GiveUp,
    TryBackup,
    Retry(Duration),
    /// It does not count as an attempt.
    WaitForDestination,
}

impl Pass<'_> {
    pub async fn send(&mut self, job: &mut Job, errand: &mut Errand, ready: Ready) -> Result<(), Stop> {
        let frozen = job
            .progress
            .frozen
            .clone()
            .unwrap_or_else(|| Frozen { now: self.run.around.now, variables: self.read.values.clone() });
        // A repeat after a crash must be the same message, so what cannot be read again is stored before the send.
        let first = job.progress.frozen.is_none();
        if self.has_written() || first && self.run.port.reads_clock && job.stored.is_some() {
            let mut fixed = job.clone();
            fixed.progress.frozen = Some(frozen.clone());
            *job = Box::pin(self.save(fixed, errand)).await?;
        }
        self.variables_turn = None;

        let Ready { delivery, message } = ready;
        let on_backup = job.progress.on_backup && self.run.port.backup.is_some();
        let destination = delivery.destination();
        let judge = |condition: &_, reply: &_| self.run.judge(&message, condition, reply);
        let sending = delivery.send(Attempt { repeat: job.interrupted, judge: &judge });
        let sending = under_lease(&self.app.core.cluster, job.lease, sending);
        let result = match &job.caller {
            Some(caller) => caller.abandoned.run_until_cancelled(sending).await.ok_or(Stop::Again)?,
            None => sending.await,
        };
        let Some(result) = result else {
            (job.interrupted, job.progress.frozen) = (true, Some(frozen));
            let stands = self.app.core.cluster.confirm(job.lease).await;
            return Err(if stands { Stop::Again } else { Stop::Failed(store::Error::LeaseLost) });
        };
        let error = match result {
            Ok(reply) => {
                if !on_backup {
                    job.queue.note_attempt(None, false);
                }
                errand.turn = None;
                let Some(response) = self.run.sent(&message, destination, reply, &self.draft) else {
                    let outcome = self.run.end(Status::Completed, message);
                    return self.finish(job, errand, outcome, Tally::default()).await;
                };
                (job.message, job.message_row, job.progress) = (response, None, self.run.take_progress());
                return Err(Stop::Again);
            }
            Err(error) => error,
        };

        let has_caller = job.caller.as_ref().is_some_and(|caller| caller.is_waiting());
        let is_exception = job.message.envelope.fault.is_some();
        let plan = match plan(self.run.port, &error, job.progress.attempts, has_caller, is_exception) {
            Plan::GiveUp if self.run.port.backup.is_some() && !on_backup => Plan::TryBackup,
            plan => plan,
        };
        // One bad message says nothing about the port's health.
        job.queue.note_attempt(
            (error.trouble != Trouble::Permanent).then(|| error.cause.clone()),
            plan == Plan::WaitForDestination,
        );
        let SendError { cause, status_code, response_body, .. } = error;
        let failure = Failure {
            name: Some(destination.into()),
            status_code,
            response_body,
            ..Failure::new(Stage::Adapter, cause)
        };
        job.interrupted = true;
        errand.turn.take_if(|_| plan != Plan::TryBackup);
        let pause = match plan {
            Plan::GiveUp => {
                let frozen = job.progress.frozen.take();
                (job.progress, errand.failed) = (self.run.take_progress(), Some((failure, message)));
                job.progress.frozen = frozen;
                return Err(Stop::Again);
            }
            Plan::Retry(pause) => {
                job.progress.attempts += 1;
                Some(pause)
            }
            Plan::WaitForDestination => Some(UNREACHED_PAUSE),
            Plan::TryBackup => {
                (job.progress.attempts, job.progress.on_backup) = (0, true);
                None
            }
        };
        // The next attempt goes through the leg again, so of this one only the start and the failure are kept.
        let mut trail = self.run.take_progress().trail;
        let last = job.progress.trail.steps.last();
        let replaces = last
            .is_some_and(|step| step.error.as_ref() == Some(&failure.cause) && plan == Plan::WaitForDestination)
            || last.is_some_and(|step| step.stage == Stage::Adapter) && job.progress.trail.steps.len() >= MOST_STEPS;
        trail.steps.truncate((job.progress.trail.steps.len() - usize::from(replaces)).max(1));
        trail.push_failure(job.id, &failure);
        (job.progress.trail, job.progress.frozen) = (trail, Some(frozen));
        let pause = pause.ok_or(Stop::Again)?;
        self.draft.keep(job, Keep::DueAt(now_millis() + pause.as_millis() as i64), Some(failure.to_string()));
        // Another pass would send again, and the only revision that cannot take this change has lost the port.
        self.commit(errand).await.map_err(|stop| if let Stop::Again = stop { Stop::PortRemoved } else { stop })
    }
}

/// Takes `work` no further once another node may have taken the run over, as when this one wakes from a long pause.
async fn under_lease<T>(cluster: &Cluster, lease: i64, mut work: BoxFuture<'_, T>) -> Option<T> {
    poll_fn(|context| if cluster.stands(lease) { work.as_mut().poll(context).map(Some) } else { Poll::Ready(None) })
        .await
}

/// `attempts` have failed before this one. An exception message has no exception path of its own.
fn plan(port: &Port, error: &SendError, attempts: u64, has_caller: bool, is_exception: bool) -> Plan {
    let retry = match (error.trouble, port.retry) {
        (Trouble::Permanent, _) => return Plan::GiveUp,
        (_, Some(stated)) => stated,
        _ if port.two_way && has_caller => return Plan::GiveUp,
        (Trouble::Unreachable, _) if port.backup.is_none() && (port.exception_type.is_none() || is_exception) => {
            return Plan::WaitForDestination;
        }
        _ => Retry::default(),
    };
    if attempts >= retry.count {
        return Plan::GiveUp;
    }
    Plan::Retry(retry.pause(attempts + 1).max(error.retry_after.unwrap_or_default().min(LONGEST_ASKED_PAUSE)))
}
