//! A two-way receive port's run: publish the request, wait, and answer.

use std::sync::Arc;
use std::time::Duration;

use model::adapter::{Payload, Refusal};
use model::document::{Period, ResponseFrom};
use model::{Id, Message, Stage, Status};
use store::{CallerChange, Prospect};
use tokio::sync::oneshot;

use crate::application::App;
use crate::callers::{Caller, Whereabouts};
use crate::committer::Submission;
use crate::draft::{Draft, Keep};
use crate::intake::{Arrived, refusal};
use crate::job::Job;
use crate::operate;
use crate::pass::{self, Errand, Pass, Stop};

type Reply = oneshot::Sender<Result<(Id, Payload), Refusal>>;

/// Takes the caller off the register however its task ends.
struct Registered<'a>(&'a App, Arc<Caller>);

pub(crate) async fn serve(app: Arc<App>, mut arrived: Box<Arrived>, mut reply: Reply) {
    let Arrived { job, errand } = &mut *arrived;
    let live = app.live();
    let Some(answering) = live.port(&job.queue.name).and_then(|(port, _)| port.answering.as_ref()) else {
        return tell(reply, Err(refusal(Stop::PortRemoved)));
    };
    let (flow, timeout, durable) = (job.id, answering.timeout, answering.durable);
    let (caller, mut response) = app.callers.register(flow, &job.queue, answering.from, !durable);
    let registered = Registered(&app, caller.clone());
    job.caller = Some(caller.clone());
    drop(live);

    if let Err(stop) = pass::advance(&app, job, errand).await {
        return tell(reply, Err(refusal(stop)));
    }
    let Some((status, error)) = errand.solicited.take() else {
        let cause = errand.tally.first_error.take().unwrap_or_default();
        let rejected = errand.tally.is_rejection();
        return tell(
            reply,
            Err(if rejected { Refusal::Rejected { flow, cause } } else { Refusal::NoResponse { flow, cause } }),
        );
    };

    let waited = tokio::select! {
        biased;
        response = &mut response => response.map_err(|_| Refusal::NoResponse { flow, cause: no_response(&caller, None) }),
        found = watch_store(&app, &caller) => {
            caller.time_out();
            response.await.ok().or(found).ok_or_else(|| Refusal::NoResponse { flow, cause: no_response(&caller, None) })
        }
        () = tokio::time::sleep(timeout) => {
            caller.time_out();
            response.await.map_err(|_| Refusal::TimedOut { flow, cause: no_response(&caller, Some(timeout)) })
        }
        () = reply.closed() => {
            caller.time_out();
            response.await.map_err(|_| Refusal::TimedOut { flow, cause: "the caller left before there was a response".into() })
        }
    };
    let waited = match waited {
        Err(refusal) if caller.state.lock().is_shared => Box::pin(last_look(&app, flow)).await.ok_or(refusal),
        decided => decided,
    };
    job.caller = None;
    match waited {
        Ok(response) => {
            store_unfinished(&app, &caller).await;
            drop(registered);
            let request = caller.state.lock().request.take();
            Box::pin(answer(&app, job, (request, response), (status, error), reply)).await;
        }
        Err(refusal) => {
            if !durable {
                caller.abandoned.cancel();
                operate::terminate_abandoned(&app, &caller);
            }
            let committed =
                pass::end_now(&app, job, status, Stage::Response, error.unwrap_or_else(|| refusal.to_string()));
            tell(reply, Err(refusal));
            let _logged = committed.await;
        }
    }
}

/// Resolves when another node has answered the caller or, with `None`, when no node can any more.
async fn watch_store(app: &App, caller: &Caller) -> Option<Message> {
    let Some(nodes) = &app.core.cluster.nodes else { return std::future::pending().await };
    loop {
        caller.changed.notified().await;
        let unstored = caller.state.lock().live.values().any(|at| matches!(at, Whereabouts::Memory(_)));
        if caller.state.lock().in_memory {
            // A run that has left memory may be on its way to the store.
            app.core.committer.flush().await;
        }
        match Box::pin(nodes.prospect(caller.flow)).await {
            Ok(Prospect::Answered(response)) => return Some(*response),
            Ok(Prospect::Hopeless) if caller.from == ResponseFrom::Flow && !unstored => return None,
            _ => {}
        }
    }
}

/// Ends a stored caller's wait for all nodes, and returns an answer that came just before.
async fn last_look(app: &App, flow: Id) -> Option<Message> {
    let mut closing = Box::<Submission>::default();
    closing.change.callers.push(CallerChange::Close(flow));
    app.core.committer.submit(closing).await.ok()?;
    match app.core.cluster.nodes.as_ref()?.prospect(flow).await {
        Ok(Prospect::Answered(response)) => Some(*response),
        _ => None,
    }
}

/// Runs the Response leg. The caller is answered without waiting for the record of it, unless the leg wrote or failed.
async fn answer(
    app: &Arc<App>,
    job: &mut Job,
    messages: (Option<Message>, Message),
    so_far: (Status, Option<String>),
    reply: Reply,
) {
    let (request, response) = messages;
    job.message = response;
    loop {
        let live = app.live();
        let mut pass = match Pass::begin(app, &live, job).await {
            Ok(pass) => pass,
            Err(stop) => return tell(reply, Err(refusal(stop))),
        };
        pass.run.around.request.clone_from(&request);
        let (answer, mut outcome) = pass.compute(|run, draft| run.respond(&job.message, draft));
        let answer = answer.map(|payload| (job.id, payload));
        let answer = answer
            .ok_or_else(|| Refusal::NoResponse { flow: job.id, cause: outcome.error.clone().unwrap_or_default() });
        if answer.is_ok() {
            (outcome.status, outcome.error) = so_far.clone();
        }
        // With `response_from: bus` the response is of another flow, but the run stays in its own.
        outcome.message.envelope.flow = job.id;
        pass.draft.conclude(job, outcome, true);
        if answer.is_ok() && !pass.has_written() {
            // It publishes nothing, so nothing follows from its commit.
            drop(pass.submit(&mut Errand::default()));
            return tell(reply, answer);
        }
        match pass.commit(&mut Errand::default()).await {
            Ok(()) => return tell(reply, answer),
            Err(Stop::Again) => {}
            Err(stop) => return tell(reply, Err(refusal(stop))),
        }
    }
}

/// Before a `durable: false` flow is answered, commits those of its runs that are still unfinished.
async fn store_unfinished(app: &Arc<App>, caller: &Caller) {
    let committed = {
        let mut state = caller.state.lock();
        if !std::mem::take(&mut state.in_memory) || state.live.is_empty() {
            return;
        }
        let mut draft = Draft::new(app, &app.live(), None);
        (draft.submission.overtakable, draft.submission.basis) = (true, None);
        for whereabouts in state.live.values_mut() {
            if let Whereabouts::Memory(job) = whereabouts {
                *whereabouts = Whereabouts::StoredSince(draft.keep(job, Keep::Working, None));
            }
        }
        draft.commit()
    };
    if let Err(error) = committed.await {
        tracing::error!(flow = %caller.flow, "the unfinished runs of a flow were not stored: {error:?}");
    }
}

fn no_response(caller: &Caller, timeout: Option<Duration>) -> String {
    let cause = match timeout {
        Some(timeout) => format!("no response came within the `response_timeout` of {}", Period(timeout)),
        None => "the flow ended without a message that matches the `response_subscription`".into(),
    };
    match &caller.state.lock().subscription_error {
        Some(error) => format!("{cause}, which failed: {error}"),
        None => cause,
    }
}

fn tell(reply: Reply, answer: Result<(Id, Payload), Refusal>) {
    let _left = reply.send(answer);
}

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        self.0.callers.remove(&self.1);
        self.1.time_out();
        if self.1.state.lock().is_shared {
            let mut removal = Box::new(Submission { persist: true, ..Submission::default() });
            removal.change.callers.push(CallerChange::Remove(self.1.flow));
            drop(self.0.core.committer.submit(removal));
        }
    }
}
