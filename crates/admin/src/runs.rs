//! Finding runs, and acting on them.

use std::collections::{BTreeMap, HashMap};

use axum::Json;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use bus::{Action, Bus, Filter, RunSummary};
use model::{Id, Stage, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Who;
use crate::filter::{Picked, page_size};
use crate::plumbing::{Body, Items, Params, Problem, Raw, Reply, Time};

const LARGEST_FLOW: usize = 500;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Run {
    id: Id,
    flow_id: Id,
    /// The run that published its message, or split it off.
    parent_id: Option<Id>,
    application: String,
    port: String,
    status: Status,
    message_type: Option<String>,
    started_at: Time,
    error: Option<String>,
    promoted: BTreeMap<String, Tracked>,
    variables: BTreeMap<String, Tracked>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Tracked {
    One(String),
    Several(Vec<String>),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct RunWithSteps {
    #[serde(flatten)]
    run: Run,
    steps: Vec<Step>,
    /// Failed attempts since it started or was resumed, while it is unfinished.
    attempts: u64,
    /// When a waiting run is next tried.
    due_at: Option<Time>,
}

#[derive(Serialize, JsonSchema)]
struct Step {
    stage: Stage,
    time: Time,
    message_type: Option<String>,
    detail: Option<String>,
    error: Option<String>,
    /// Whether `/body?step=` has the body at this step.
    has_body: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct RunPage {
    items: Vec<Run>,
    next: Option<Id>,
}

pub(crate) async fn search_runs(State(bus): State<Bus>, picked: Picked) -> Reply<RunPage> {
    let (runs, next) = bus.runs(picked.filter, page_size(picked.limit)?).await?;
    Ok(Json(RunPage { items: runs.into_iter().map(Run::from).collect(), next }))
}

pub(crate) async fn read_run(State(bus): State<Bus>, Path(id): Path<String>) -> Reply<RunWithSteps> {
    Ok(Json(bus.run(read_id(&id)?).await?.into()))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Flow {
    /// Depth first: each run comes after its parent and before its parent's next child.
    runs: Vec<FlowRun>,
    /// The flow has more runs than are given. Search by `flow_id` for all of them.
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct FlowRun {
    depth: usize,
    #[serde(flatten)]
    run: RunWithSteps,
}

pub(crate) async fn read_flow(State(bus): State<Bus>, who: Who, Path(id): Path<String>) -> Reply<Flow> {
    let flow = read_id(&id)?;
    let filter = Filter { flow: Some(flow), applications: who.rights.applications(), ..Filter::default() };
    let (found, more) = bus.runs(filter, LARGEST_FLOW).await?;
    if found.is_empty() {
        return Err(Problem::not_found(format!("there is no flow {flow}, or nothing was kept of it")));
    }
    let mut runs = BTreeMap::new();
    // The search gives the newest, so the run that started a large flow has to be asked for.
    for id in found.iter().map(|summary| summary.run.id).chain(more.and(Some(flow))) {
        runs.extend(bus.run(id).await.ok().map(|detail| (id, RunWithSteps::from(detail))));
    }
    let mut children: HashMap<Option<Id>, Vec<Id>> = HashMap::new();
    for (id, run) in runs.iter().rev() {
        children.entry(run.run.parent_id.filter(|parent| runs.contains_key(parent))).or_default().push(*id);
    }
    let mut below =
        |parent, depth: usize| children.remove(&parent).unwrap_or_default().into_iter().map(move |id| (id, depth));
    let (mut stack, mut tree) = (Vec::from_iter(below(None, 0)), vec![]);
    while let Some((id, depth)) = stack.pop() {
        stack.extend(below(Some(id), depth + 1));
        tree.extend(runs.remove(&id).map(|run| FlowRun { depth, run }));
    }
    Ok(Json(Flow { runs: tree, truncated: more.is_some() }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WhichBody {
    /// A position in the run's steps, from 0.
    step: Option<u32>,
}

pub(crate) async fn read_body(
    State(bus): State<Bus>,
    Path(id): Path<String>,
    Params(which): Params<WhichBody>,
) -> Result<Raw, Problem> {
    let body = bus.body(read_id(&id)?, which.step.map(|step| step as usize)).await?;
    let content_type = body.content_type().and_then(|text| header::HeaderValue::from_str(text).ok());
    // A stranger wrote it, so a browser must never show it as a page.
    let download = [(header::CONTENT_DISPOSITION, "attachment")];
    Ok(Raw((content_type.map(|value| [(header::CONTENT_TYPE, value)]), download, body.bytes().clone()).into_response()))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Cause {
    application: String,
    port: String,
    status: Status,
    /// The error, without what is particular to each message.
    cause: String,
    count: u64,
    first_at: Time,
    last_at: Time,
    newest_run: Id,
}

pub(crate) async fn held_causes(State(bus): State<Bus>, picked: Picked) -> Reply<Items<Cause>> {
    let causes = bus.causes(&picked.filter).await?.into_iter().map(|found| Cause {
        application: found.application.to_string(),
        port: found.port.to_string(),
        status: found.status,
        cause: found.cause,
        count: found.runs,
        first_at: Time(found.oldest.time()),
        last_at: Time(found.newest.time()),
        newest_run: found.newest,
    });
    Ok(Json(causes.collect()))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Count {
    /// How many runs.
    count: u64,
}

pub(crate) async fn count_runs(State(bus): State<Bus>, picked: Picked) -> Reply<Count> {
    let filter = picked.for_action()?;
    if filter.statuses.iter().any(|status| !status.is_held() && *status != Status::Waiting) {
        return Err(Problem::bad_request(
            "`status`: only waiting and held runs are counted here; the ledger counts the rest",
        ));
    }
    Ok(Json(Count { count: bus.count_pending(&filter).await? }))
}

pub(crate) async fn resume_runs(State(bus): State<Bus>, who: Who, picked: Picked) -> Reply<Count> {
    Ok(Json(Count { count: bus.act_on_runs(picked.for_action()?, Action::Resume(None), &who.name).await? }))
}

pub(crate) async fn terminate_runs(State(bus): State<Bus>, who: Who, picked: Picked) -> Reply<Count> {
    Ok(Json(Count { count: bus.act_on_runs(picked.for_action()?, Action::Terminate, &who.name).await? }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    /// Takes the place of the held body.
    body: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct RunId {
    id: Id,
}

pub(crate) async fn resume_run(
    State(bus): State<Bus>,
    who: Who,
    Path(id): Path<String>,
    Body(edit): Body<Edit>,
) -> Reply<RunId> {
    let id = read_id(&id)?;
    Ok(bus.act_on_run(id, Action::Resume(edit.body), &who.name).await.map(|()| Json(RunId { id }))?)
}

pub(crate) async fn terminate_run(State(bus): State<Bus>, who: Who, Path(id): Path<String>) -> Reply<RunId> {
    let id = read_id(&id)?;
    Ok(bus.act_on_run(id, Action::Terminate, &who.name).await.map(|()| Json(RunId { id }))?)
}

pub(crate) async fn resend_run(State(bus): State<Bus>, who: Who, Path(id): Path<String>) -> Reply<RunId> {
    Ok(Json(RunId { id: bus.resend(read_id(&id)?, &who.name).await? }))
}

pub(crate) fn read_id(text: &str) -> Result<Id, Problem> {
    text.parse().map_err(|cause: String| Problem::not_found(cause))
}

impl From<RunSummary> for Run {
    fn from(RunSummary { run, application, port }: RunSummary) -> Run {
        let pairs = run.terms.pairs().unwrap_or_default();
        let group = |prefix: &str| {
            let mut values: BTreeMap<String, Vec<String>> = BTreeMap::new();
            for (name, text) in pairs.iter().filter_map(|(term, text)| Some((term.strip_prefix(prefix)?, text))) {
                values.entry(name.into()).or_default().push(text.clone());
            }
            // A two-way port often has the same value on both legs.
            let tracked = |mut texts: Vec<String>| {
                if texts.iter().all(|text| *text == texts[0]) {
                    Tracked::One(texts.remove(0))
                } else {
                    Tracked::Several(texts)
                }
            };
            values.into_iter().map(|(name, texts)| (name, tracked(texts))).collect()
        };
        Run {
            id: run.id,
            flow_id: run.flow,
            parent_id: run.parent,
            application: application.to_string(),
            port: port.to_string(),
            status: run.status,
            message_type: run.message_type.as_deref().map(str::to_owned),
            started_at: Time(run.id.time()),
            error: run.error,
            promoted: group("promoted."),
            variables: group("variable."),
        }
    }
}

impl From<bus::RunDetail> for RunWithSteps {
    fn from(detail: bus::RunDetail) -> RunWithSteps {
        let run = Run::from(detail.summary);
        let steps = detail.trail.steps.into_iter().map(|step| Step {
            stage: step.stage,
            time: Time(run.started_at.0 + jiff::SignedDuration::from_micros(step.at)),
            message_type: step.message_type.as_deref().map(str::to_owned),
            detail: step.detail.as_deref().map(str::to_owned),
            error: step.error,
            has_body: step.kept,
        });
        let due_at = detail.due_at.filter(|_| run.status == Status::Waiting).map(Time);
        RunWithSteps { steps: steps.collect(), attempts: detail.attempts, due_at, run }
    }
}
