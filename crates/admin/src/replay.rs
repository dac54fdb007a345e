//! Replay: the tracked messages whose routes or outputs a draft would change.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use bus::{Bus, Filter, Replayed};
use model::{Id, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stages::dry_run::Report;

use crate::access::Who;
use crate::applications::Document;
use crate::filter::{page_size, read_time};
use crate::plumbing::{Body, Reply, Time};
use crate::trials::{Shown, draft};

/// Past this many, changed messages are only counted.
const MOST_LISTED: usize = 100;
const MOST_CHANGES_EACH: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplayRequest {
    /// The draft.
    document: Document,
    /// Only messages from this receive port.
    port: Option<String>,
    from: Option<String>,
    to: Option<String>,
    /// How many of the newest messages: 100, and at most 10,000.
    limit: Option<u32>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct ReplayReport {
    replayed: u64,
    changed: u64,
    /// Passed over, since only `tracking: enabled_with_body` keeps the bodies of runs that complete.
    without_body: u64,
    /// Replayed only in part, since their flows have too many runs.
    cut_short: u64,
    /// Two-way send ports that got an empty reply, since none was recorded.
    ports_without_reply: Vec<String>,
    /// The first 100 that changed.
    messages: Vec<ChangedMessage>,
}

#[derive(Serialize, JsonSchema)]
struct ChangedMessage {
    flow_id: Id,
    port: String,
    received_at: Time,
    /// The first 20.
    changes: Vec<RunChange>,
}

#[derive(Serialize, JsonSchema)]
struct RunChange {
    port: String,
    /// With the current revision. Null if only the draft routes the message here.
    before: Option<Effect>,
    /// With the draft. Null if it no longer routes the message here.
    after: Option<Effect>,
}

/// What one run does that can be seen from outside.
#[derive(PartialEq, Serialize, JsonSchema)]
struct Effect {
    status: Status,
    error: Option<String>,
    destination: Option<String>,
    /// The adapter's other settings as they were rendered, such as headers.
    settings: BTreeMap<String, String>,
    /// What is sent, or answered to the caller.
    body: Option<Shown>,
}

pub(crate) async fn replay(
    State(bus): State<Bus>,
    who: Who,
    Path(app): Path<String>,
    Body(request): Body<ReplayRequest>,
) -> Reply<ReplayReport> {
    let time = |field, text: Option<String>| text.map(|text| read_time(field, &text)).transpose();
    let filter = Filter {
        port: request.port,
        from: time("from", request.from)?,
        to: time("to", request.to)?,
        ..Filter::default()
    };
    let (limit, draft) = (page_size(request.limit)?, draft(&bus, &who, &app, Some(request.document)).await?);
    let mut report = ReplayReport::default();
    let without_body = bus.replay(&draft, filter, limit, |replayed| report.add(replayed)).await?;
    Ok(Json(ReplayReport { without_body, ..report }))
}

impl ReplayReport {
    fn add(&mut self, Replayed { received, current, draft, unanswered }: Replayed) {
        self.replayed += 1;
        self.cut_short += u64::from([&current, &draft].into_iter().flatten().any(|report| report.cut_short));
        self.ports_without_reply.extend(unanswered.iter().map(ToString::to_string));
        self.ports_without_reply.sort();
        self.ports_without_reply.dedup();

        let (mut before, mut after) = (effects(current), effects(draft));
        let ports: std::collections::BTreeSet<_> = before.keys().chain(after.keys()).cloned().collect();
        let mut changes = vec![];
        for port in ports {
            let (mut old, mut new) =
                (before.remove(&port).unwrap_or_default(), after.remove(&port).unwrap_or_default());
            // Runs that are the same on both sides go first, so that one item more does not shift all the others.
            old.retain(|effect| new.iter().position(|other| other == effect).map(|same| new.remove(same)).is_none());
            let (count, mut old, mut new) = (old.len().max(new.len()), old.into_iter(), new.into_iter());
            changes.extend((0..count).map(|_| RunChange { port: port.clone(), before: old.next(), after: new.next() }));
        }
        changes.truncate(MOST_CHANGES_EACH);
        self.changed += u64::from(!changes.is_empty());
        if !changes.is_empty() && self.messages.len() < MOST_LISTED {
            let (flow_id, received_at) = (received.run.flow, Time(received.run.id.time()));
            self.messages.push(ChangedMessage { flow_id, port: received.port.to_string(), received_at, changes });
        }
    }
}

/// By port. A message that cannot start has no effect anywhere.
fn effects(report: Result<Report, String>) -> BTreeMap<String, Vec<Effect>> {
    let Ok(Report { runs, mut answer, .. }) = report else { return BTreeMap::new() };
    let mut effects: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in runs {
        let mut effect = Effect {
            status: record.outcome.status,
            error: record.outcome.error,
            destination: None,
            settings: BTreeMap::new(),
            body: None,
        };
        if let Some(sent) = record.sent {
            (effect.destination, effect.settings) = (Some(sent.destination), sent.settings.into_iter().collect());
            effect.body = Some(Shown::new(&sent.message.body));
        } else if let Some(answer) = answer.take_if(|_| record.parent.is_none()) {
            effect.settings = answer.context.iter().map(|(name, value)| (name.into(), value.into())).collect();
            effect.body = Some(Shown::new(&model::Body::new(answer.bytes, answer.content_type)));
        }
        effects.entry(record.port.to_string()).or_default().push(effect);
    }
    effects
}
