//! Replay: tracked traffic through the current revision and through a draft, to see what the draft would change.

use std::collections::VecDeque;

use foldhash::HashMap;
use model::adapter::{Payload, SendError, Trouble};
use model::{Entry, Id, Message, Name, Stage, Status};
use stages::dry_run::{DryRun, Replies, Report, Start};
use stages::{Port, Revision};
use store::{Filter, RunSummary};

use crate::{Bus, Error, Result};

/// The most runs of one flow that are replayed.
const MOST_RUNS: usize = 2000;

/// One received message, and what each revision makes of it.
pub struct Replayed {
    pub received: RunSummary,
    /// The error says why it cannot start there.
    pub current: std::result::Result<Report, String>,
    pub draft: std::result::Result<Report, String>,
    /// Two-way ports that were given an empty reply, since none was recorded for them.
    pub unanswered: Vec<Name>,
}

/// For each send port, how its sends went, in their order.
type Recorded = HashMap<Name, VecDeque<std::result::Result<Payload, SendError>>>;

impl Bus {
    /// Runs a message through `revision`, with the Application's variables as they are now.
    pub fn dry_run(&self, revision: &Revision, start: Start, replies: Replies) -> Result<Report> {
        let variables = self.app(&revision.name).map(|app| app.variables.lock().values.clone()).unwrap_or_default();
        let dry_run = DryRun { variables, most_runs: MOST_RUNS, ..DryRun::new(revision) };
        tokio::task::block_in_place(|| dry_run.run(start, replies)).map_err(Error::BadInput)
    }

    /// The revision that is running, unless the saved one does not compile.
    pub fn running_revision(&self, application: &str) -> Option<std::sync::Arc<Revision>> {
        Some(self.app(application).ok()?.live().revision.clone())
    }

    /// Replays the newest `limit` received messages that pass `filter`, and hands each result to `each`. Returns how
    /// many had no tracked body. Both sides get the same clock, ids and variables, so only the draft can differ.
    pub async fn replay(
        &self,
        draft: &Revision,
        filter: Filter,
        limit: usize,
        mut each: impl FnMut(Replayed),
    ) -> Result<u64> {
        let app = self.app(&draft.name)?;
        let (live, variables) = (app.live(), app.variables.lock().values.clone());
        let filter = Filter { applications: Some(vec![draft.name.to_string()]), received: true, ..filter };
        let mut without_body = 0;
        for received in self.runs(filter, limit).await?.0 {
            let Some(message) = self.received_message(received.run.id).await? else {
                without_body += 1;
                continue;
            };
            let (recorded, mut unanswered) = (self.recorded_replies(received.run.flow).await?, vec![]);
            let mut through = |revision: &Revision| {
                let mut message = message.clone();
                message.envelope.message_type =
                    revision.ports.get(&received.port).and_then(|port| port.adapter_type.clone());
                let mut recorded = recorded.clone();
                let mut reply = |port: &Port, _: &_| {
                    recorded.get_mut(&port.name).and_then(VecDeque::pop_front).unwrap_or_else(|| {
                        unanswered
                            .extend((port.two_way && !unanswered.contains(&port.name)).then(|| port.name.clone()));
                        Ok(Payload::default())
                    })
                };
                let dry_run = DryRun {
                    revision,
                    variables: variables.clone(),
                    now: received.run.id.time(),
                    most_runs: MOST_RUNS,
                };
                dry_run
                    .run(Start::Entered { port: received.port.clone(), message, entry: Entry::Inbound(0) }, &mut reply)
            };
            let (current, draft) = tokio::task::block_in_place(|| (through(&live.revision), through(draft)));
            each(Replayed { received, current, draft, unanswered });
        }
        Ok(without_body)
    }

    async fn received_message(&self, run: Id) -> Result<Option<Message>> {
        let kept = async { self.first_message(&self.run(run).await?).await };
        match kept.await {
            Ok((_, message)) => Ok(Some(message)),
            Err(Error::NotFound(_) | Error::Conflict(_)) => Ok(None),
            Err(other) => Err(other),
        }
    }

    async fn recorded_replies(&self, flow: Id) -> Result<Recorded> {
        let mut recorded = Recorded::default();
        for summary in self.runs(Filter { flow: Some(flow), ..Filter::default() }, MOST_RUNS).await?.0.into_iter().rev()
        {
            let Some(detail) = self.core().store.run(summary.run.id).await?.filter(|_| summary.run.parent.is_some())
            else {
                continue;
            };
            let steps = &detail.trail.steps;
            let Some(sent) = steps.iter().rposition(|step| step.stage == Stage::Adapter) else { continue };
            let result = match (&steps[sent].error, self.entered_at(summary.run.id, sent + 1).await?) {
                (Some(_), _) if matches!(summary.run.status, Status::Waiting | Status::Running) => continue,
                (Some(cause), _) => Err(SendError::new(Trouble::Permanent, cause)),
                (None, Some(Message { envelope, body })) => Ok(Payload {
                    bytes: body.bytes().clone(),
                    content_type: body.content_type().cloned(),
                    context: (*envelope.context).clone(),
                }),
                (None, None) if steps.len() > sent + 1 => continue,
                (None, None) => Ok(Payload::default()),
            };
            recorded.entry(summary.port).or_default().push_back(result);
        }
        Ok(recorded)
    }
}
