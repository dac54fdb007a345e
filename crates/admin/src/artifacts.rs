//! An Application's ports, Message Types, maps and the rest, one by one.

use axum::extract::{Path, State};
use bus::Bus;
use model::document::SECTIONS;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::access::Who;
use crate::applications::Saved;
use crate::plumbing::{Body, IfMatch, Items, Problem, Tagged};

type Address = Path<(String, String, String)>;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Artifact {
    name: String,
    /// As in the document, without secrets.
    definition: Value,
    /// The places that name it, each as the keys that lead there.
    used_by: Vec<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewName {
    to: String,
}

pub(crate) async fn list_artifacts(
    State(bus): State<Bus>,
    Path((app, kind)): Path<(String, String)>,
) -> Result<Tagged<Items<Artifact>>, Problem> {
    let (artifacts, revision) = bus.artifacts(&app, section(&kind)?).await?;
    let describe = |(name, definition, places): (_, _, Vec<model::Location>)| Artifact {
        name,
        definition,
        used_by: places.into_iter().map(|place| place.0).collect(),
    };
    Ok(Tagged(revision, artifacts.into_iter().map(describe).collect()))
}

pub(crate) async fn read_artifact(
    bus: State<Bus>,
    Path((app, kind, name)): Address,
) -> Result<Tagged<Artifact>, Problem> {
    let missing = Problem::not_found(format!("{} is not in `{kind}`", expr::quote(&name)));
    let Tagged(revision, all) = list_artifacts(bus, Path((app, kind))).await?;
    all.items
        .into_iter()
        .find(|artifact| artifact.name == name)
        .map(|artifact| Tagged(revision, artifact))
        .ok_or(missing)
}

pub(crate) async fn put_artifact(
    State(bus): State<Bus>,
    who: Who,
    Path((app, kind, name)): Address,
    based_on: IfMatch,
    Body(definition): Body<Value>,
) -> Result<Tagged<Saved>, Problem> {
    Ok(bus.set_artifact(&app, section(&kind)?, &name, Some(definition), who.change(&app, based_on)).await?.into())
}

pub(crate) async fn delete_artifact(
    State(bus): State<Bus>,
    who: Who,
    Path((app, kind, name)): Address,
    based_on: IfMatch,
) -> Result<Tagged<Saved>, Problem> {
    Ok(bus.set_artifact(&app, section(&kind)?, &name, None, who.change(&app, based_on)).await?.into())
}

pub(crate) async fn rename_artifact(
    State(bus): State<Bus>,
    who: Who,
    Path((app, kind, name)): Address,
    based_on: IfMatch,
    Body(new): Body<NewName>,
) -> Result<Tagged<Saved>, Problem> {
    Ok(bus.rename(&app, section(&kind)?, &name, &new.to, who.change(&app, based_on)).await?.into())
}

fn section(kind: &str) -> Result<&str, Problem> {
    let unknown = || {
        Problem::not_found(format!(
            "{} is not a kind of artifact; {}",
            expr::quote(kind),
            model::suggest(kind, SECTIONS)
        ))
    };
    SECTIONS.contains(&kind).then_some(kind).ok_or_else(unknown)
}
