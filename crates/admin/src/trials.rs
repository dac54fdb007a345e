//! Trying an Application, saved or not, without sending anything.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use bus::Bus;
use model::adapter::{Payload, SendError, Trouble};
use model::document::Format;
use model::{Context, Id, Stage, Status, Values};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stages::dry_run::{Record, Start};
use stages::{Port, Revision};

use crate::access::Who;
use crate::applications::Document;
use crate::explain::Exact;
use crate::plumbing::{Body, IfMatch, Problem, Reply};

/// Bytes of each body that are shown.
const LONGEST_SHOWN: usize = 256 << 10;
/// Past this many runs, a dry run's are shown without their steps.
const MOST_DETAILED: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DryRunRequest {
    /// A draft. Left out, the saved Application is used.
    document: Option<Document>,
    /// The receive port that takes the message. With `message_type`: the one subscriber that gets it, whatever its
    /// subscription says.
    port: Option<String>,
    /// Publishes the message with this type, instead of receiving it.
    message_type: Option<String>,
    #[serde(default)]
    body: String,
    /// Such as `{"Header.X-Channel": "web"}`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    context: Context,
    /// Flow variables, for a message with a `message_type`.
    #[serde(default)]
    variables: BTreeMap<String, serde_json::Value>,
    /// By send port. Any other succeeds with an empty reply.
    #[serde(default)]
    replies: BTreeMap<String, StandIn>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StandIn {
    #[serde(default)]
    body: String,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    context: Context,
    /// Makes the send fail for good, with this cause.
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct DryRunReport {
    runs: Vec<TriedRun>,
    /// What the caller of a two-way receive port would get.
    answer: Option<Shown>,
    /// The application variables that have a value afterwards. Nothing is stored.
    application_variables: BTreeMap<String, Exact>,
    /// There would have been more runs.
    cut_short: bool,
}

#[derive(Serialize, JsonSchema)]
struct TriedRun {
    id: Id,
    parent_id: Option<Id>,
    port: String,
    status: Status,
    error: Option<String>,
    destination: Option<String>,
    /// The adapter's other settings as they were rendered, such as headers.
    settings: BTreeMap<String, String>,
    promoted: BTreeMap<String, Exact>,
    /// Empty after the first 100 runs.
    steps: Vec<TriedStep>,
}

#[derive(Serialize, JsonSchema)]
struct TriedStep {
    stage: Stage,
    message_type: Option<String>,
    detail: Option<String>,
    error: Option<String>,
    /// Null if the step left it as it was.
    body: Option<Shown>,
    /// The flow variables that have been assigned so far.
    variables: BTreeMap<String, Exact>,
}

/// A body, for reading.
#[derive(PartialEq, Serialize, JsonSchema)]
pub(crate) struct Shown {
    /// Its first 256 KiB. Bytes that are not text are replaced.
    text: String,
    bytes: usize,
    #[serde(skip)]
    digest: Vec<u8>,
}

pub(crate) async fn dry_run(
    State(bus): State<Bus>,
    who: Who,
    Path(app): Path<String>,
    Body(request): Body<DryRunRequest>,
) -> Reply<DryRunReport> {
    let DryRunRequest { document, port, message_type, body, context, variables, replies } = request;
    let revision = match bus.running_revision(&app).filter(|_| document.is_none()) {
        Some(running) => running,
        None => draft(&bus, &who, &app, document).await?.into(),
    };
    // Pasted text is UTF-8, whatever its XML declaration or its type's encoding says.
    let pasted = |body: String, context, message_type: Option<&str>| {
        let format =
            message_type.and_then(|name| revision.message_type(name).ok()).map_or(Format::Txt, |known| known.format);
        Payload {
            bytes: body.into(),
            content_type: Some(format!("{}; charset=utf-8", format.media_type()).into()),
            context,
        }
    };
    let stamped = port.as_deref().and_then(|name| revision.ports.get(name)?.adapter_type.as_deref());
    let (payload, port) = (pasted(body, context, message_type.as_deref().or(stamped)), port.map(Into::into));
    let start = match (message_type, port) {
        (Some(name), port) => {
            let variables =
                variables.iter().map(|(name, value)| (name.into(), expr::Value::from_json(value))).collect();
            Start::Published { message_type: name.into(), payload, variables, port }
        }
        (None, Some(port)) => Start::Received { port, payload },
        (None, None) => return Err(Problem::bad_request("give a receive `port`, or a `message_type`")),
    };
    let mut reply = |port: &Port, _: &_| match replies.get(port.name.as_str()) {
        Some(StandIn { error: Some(cause), .. }) => Err(SendError::new(Trouble::Permanent, cause)),
        Some(reply) => Ok(pasted(reply.body.clone(), reply.context.clone(), port.adapter_type.as_deref())),
        None => Ok(Payload::default()),
    };
    let report = bus.dry_run(&revision, start, &mut reply)?;
    Ok(Json(DryRunReport {
        runs: report
            .runs
            .into_iter()
            .enumerate()
            .map(|(position, record)| TriedRun::new(record, position < MOST_DETAILED, &bus))
            .collect(),
        answer: report.answer.map(|answer| Shown::new(&model::Body::new(answer.bytes, answer.content_type))),
        application_variables: exact(&report.variables, &bus),
        cut_short: report.cut_short,
    }))
}

impl TriedRun {
    fn new(Record { port, parent, outcome, sent, .. }: Record, detailed: bool, bus: &Bus) -> TriedRun {
        let mut variables = Values::default();
        let steps = outcome.progress.trail.steps.into_iter().filter(|_| detailed).map(|step| {
            variables = step.envelope.map_or(variables.clone(), |envelope| envelope.variables);
            TriedStep {
                stage: step.stage,
                message_type: step.message_type.as_deref().map(str::to_owned),
                detail: step.detail.as_deref().map(str::to_owned),
                error: step.error,
                body: step.body.as_ref().map(Shown::new),
                variables: exact(&variables, bus),
            }
        });
        let (destination, settings) = sent.map(|sent| (sent.destination, sent.settings)).unzip();
        TriedRun {
            id: outcome.run,
            parent_id: parent,
            port: port.to_string(),
            status: outcome.status,
            error: outcome.error,
            destination,
            settings: settings.into_iter().flatten().collect(),
            promoted: exact(
                &outcome.message.envelope.promoted.map(|promoted| promoted.values).unwrap_or_default(),
                bus,
            ),
            steps: steps.collect(),
        }
    }
}

impl Shown {
    pub fn new(body: &model::Body) -> Shown {
        let text = body.text(true, None).unwrap_or_else(|_| String::from_utf8_lossy(body.bytes()));
        let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, body.bytes()).as_ref().into();
        Shown { text: text[..text.floor_char_boundary(LONGEST_SHOWN)].into(), bytes: body.bytes().len(), digest }
    }
}

fn exact(values: &Values, bus: &Bus) -> BTreeMap<String, Exact> {
    values.iter().map(|(name, value)| (name.to_string(), Exact::new(value, bus))).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConnectionTest {
    /// A draft. Left out, the saved Application is used.
    document: Option<Document>,
    port: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Tested {
    ok: bool,
    /// What was verified, or what went wrong.
    detail: String,
}

pub(crate) async fn test_connection(
    State(bus): State<Bus>,
    who: Who,
    Path(app): Path<String>,
    Body(test): Body<ConnectionTest>,
) -> Reply<Tested> {
    let revision = draft(&bus, &who, &app, test.document).await?;
    let port = revision.ports.get(test.port.as_str());
    let mut result = match port.map(|port| (&port.receiver, &port.sender)) {
        Some((Some(receiver), _)) => receiver.check().await,
        Some((_, Some(sender))) => sender.check().await,
        _ => return Err(Problem::bad_request("`port` is not a receive or send port of this Application")),
    };
    if let (Ok(first), Some(backup)) = (&result, port.and_then(|port| port.backup.as_ref())) {
        let both = |second| format!("{first}; the backup adapter: {second}");
        result = backup.check().await.map(both).map_err(both);
    }
    Ok(Json(Tested { ok: result.is_ok(), detail: result.unwrap_or_else(|cause| cause) }))
}

/// A draft gets the saved secrets on the same terms as a save.
pub(crate) async fn draft(
    bus: &Bus,
    who: &Who,
    application: &str,
    document: Option<Document>,
) -> Result<Revision, Problem> {
    let document = match document {
        Some(draft) => draft.named(application)?,
        None => bus.document(application, None).await?.0,
    };
    Ok(bus.draft(document, who.change(application, IfMatch(None)).may_edit_authentications).await?)
}
