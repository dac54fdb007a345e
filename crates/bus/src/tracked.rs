//! What can be done with the message of a tracked run: read it, explain it, send it again.

use model::{Body, Entry, Envelope, Id, Message, Progress, Stage, Status};
use stages::{Explanation, Run, Surroundings};
use store::{Key, RunDetail};

use crate::draft::{Draft, Keep};
use crate::job::Job;
use crate::{Bus, Error, Result};

impl Bus {
    /// The body at one step. With none named, it is the one that the run holds, or that entered its failed leg, or
    /// that it started with.
    pub async fn body(&self, id: Id, step: Option<usize>) -> Result<Body> {
        let store = &self.core().store;
        if step.is_none()
            && let Some(held) = store.pending_message(id).await?
        {
            return Ok(held.body);
        }
        let detail = self.run(id).await?;
        let kept = || detail.trail.steps.iter().enumerate().filter(|(_, step)| step.kept);
        let entered = kept().rfind(|(_, step)| matches!(step.stage, Stage::Response | Stage::Operator));
        let usual = entered.filter(|_| detail.summary.run.status != Status::Completed).or_else(|| kept().next());
        let step = step.or(usual.map(|(number, _)| number)).ok_or_else(not_kept)?;
        Ok(store.step_body(id, step).await?.ok_or_else(not_kept)?.0)
    }

    /// Starts a new run on the same port with the message that a finished one started with, and returns its id.
    /// A received message starts a new flow, and is not taken for a repeat.
    pub async fn resend(&self, id: Id, by: &str) -> Result<Id> {
        let detail = self.run(id).await?;
        let (app, status) = (self.app(&detail.summary.application)?, detail.summary.run.status);
        if !status.is_finished() {
            return Err(Error::Conflict(format!(
                "the run is {status}; only a finished one can be sent again, and a held one can be resumed"
            )));
        }
        let (entry, mut message) = self.first_message(&detail).await?;
        let live = app.live();
        let (port, queue) =
            live.port(&detail.summary.port).ok_or_else(|| Error::Conflict("the run's port has been removed".into()))?;
        if (entry == Entry::Inbound(0)) != port.receiver.is_some() {
            return Err(Error::Conflict("the run's port has become another type of port".into()));
        }
        let new = app.core.ids.next();
        message.envelope.id = new;
        if entry == Entry::Inbound(0) {
            message.envelope.flow = new;
        }
        let variables = app.variables.lock().values.clone();
        let mut run =
            Run::new(port, Surroundings::new(&live.revision, variables, app.core.seed, new), Progress::at(entry));
        let key = tokio::task::block_in_place(|| run.ordering_key(&message))
            .map_err(|failure| Error::BadInput(failure.to_string()))?;
        run.step(detail.trail.steps[0].stage, &message).detail = Some(arcstr::format!("run {id}, sent again by {by}"));
        let mut job = Job {
            ordering_key: key.map(|key| Key::ordering(queue.id, &key)),
            ..Job::new(new, queue.clone(), message, run.progress)
        };
        job.parent = detail.summary.run.parent;
        let mut draft = Draft::new(&app, &live, None);
        draft.keep(&mut job, Keep::InTurn, None);
        draft.submission.persist = false;
        draft.commit().await?;
        Ok(new)
    }

    /// Says how each subscription would judge this message, without publishing it.
    pub fn explain(&self, application: &str, envelope: Envelope, body: String) -> Result<Explanation> {
        let live = self.app(application)?.live();
        let message_type = live.revision.message_type(envelope.message_type.as_deref().unwrap_or_default());
        let body = message_type.and_then(|message_type| message_type.write(body)).map_err(Error::BadInput)?;
        self.explain_message(application, Message { envelope, body })
    }

    /// Explains the message that a run published or tried to, or else the one that it subscribed to.
    pub async fn explain_run(&self, id: Id) -> Result<Explanation> {
        let detail = self.run(id).await?;
        let application = &detail.summary.application;
        if let Some(held) = self.core().store.pending_message(id).await? {
            return self.explain_message(application, held);
        }
        // The envelope is that of the last leg's start, and the rest is as its last step left it.
        let (mut envelope, mut body) = (None, None);
        let publishes = detail.trail.steps.iter().any(|step| step.stage == Stage::Publish);
        let last =
            if publishes { detail.trail.steps.iter().rposition(|step| step.stage == Stage::Publish) } else { Some(0) };
        for (number, _) in
            detail.trail.steps.iter().enumerate().take(last.map_or(0, |last| last + 1)).filter(|(_, step)| step.kept)
        {
            let (bytes, entered) = self.core().store.step_body(id, number).await?.ok_or_else(not_kept)?;
            (envelope, body) = (entered.or(envelope), Some(bytes));
        }
        let (mut envelope, body) = envelope.zip(body).ok_or_else(not_kept)?;
        if publishes {
            (envelope.message_type, envelope.port) =
                (detail.summary.run.message_type.clone(), detail.summary.port.clone());
            let assigned = detail
                .summary
                .run
                .terms
                .pairs()?
                .into_iter()
                .filter_map(|(term, text)| Some((term.strip_prefix("variable.")?.into(), text)));
            assigned.for_each(|(name, text)| envelope.variables.set(&name, expr::Value::text(text)));
        }
        self.explain_message(application, Message { envelope, body })
    }

    fn explain_message(&self, application: &str, message: Message) -> Result<Explanation> {
        let app = self.app(application)?;
        let (live, variables) = (app.live(), app.variables.lock().values.clone());
        let around = Surroundings::new(&live.revision, variables, app.core.seed, app.core.ids.next());
        Ok(tokio::task::block_in_place(|| around.explain(message)))
    }

    /// The message that a run started with, and where it entered its port.
    pub(crate) async fn first_message(&self, detail: &RunDetail) -> Result<(Entry, Message)> {
        let entry = match detail.trail.steps.first().map(|step| step.stage) {
            Some(Stage::Adapter) => Entry::Inbound(0),
            Some(Stage::Subscription) => Entry::Outbound(0),
            Some(Stage::Pipeline) => {
                return Err(Error::Conflict(
                    "the run is an item of a split; use the run that it was split from".into(),
                ));
            }
            _ => return Err(not_kept()),
        };
        Ok((entry, self.entered_at(detail.summary.run.id, 0).await?.ok_or_else(not_kept)?))
    }

    pub(crate) async fn entered_at(&self, run: Id, step: usize) -> Result<Option<Message>> {
        let kept = self.core().store.step_body(run, step).await?;
        Ok(kept.and_then(|(body, envelope)| Some(Message { envelope: envelope?, body })))
    }
}

fn not_kept() -> Error {
    Error::NotFound("no body was kept; `tracking: enabled_with_body` keeps them".into())
}
