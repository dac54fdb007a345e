//! An Application's history.

use axum::Json;
use axum::extract::{Path, State};
use bus::Bus;
use model::document::Difference;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Who;
use crate::applications::{Document, Saved};
use crate::filter::page_size;
use crate::plumbing::{IfMatch, Items, Params, Problem, Reply, Tagged, Time};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HistoryQuery {
    /// Only revisions with a lower number.
    before: Option<i64>,
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Revision {
    number: i64,
    saved_at: Time,
    author: String,
}

pub(crate) async fn list_revisions(
    State(bus): State<Bus>,
    Path(app): Path<String>,
    Params(query): Params<HistoryQuery>,
) -> Reply<Items<Revision>> {
    let notes = bus.revisions(&app, query.before.unwrap_or(i64::MAX), page_size(query.limit)?).await?;
    Ok(Json(
        notes
            .into_iter()
            .map(|note| Revision { number: note.number, saved_at: Time(note.saved_at), author: note.author })
            .collect(),
    ))
}

pub(crate) async fn read_revision(
    State(bus): State<Bus>,
    Path((app, number)): Path<(String, i64)>,
) -> Result<Tagged<Document>, Problem> {
    Ok(bus.document(&app, Some(number)).await?.into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DiffQuery {
    /// The revision to compare with.
    from: Option<i64>,
}

pub(crate) async fn diff_revision(
    State(bus): State<Bus>,
    Path((app, number)): Path<(String, i64)>,
    Params(query): Params<DiffQuery>,
) -> Reply<Items<Difference>> {
    Ok(Json(Items { items: bus.differences(&app, query.from.unwrap_or(number.saturating_sub(1)), number).await? }))
}

pub(crate) async fn roll_back(
    State(bus): State<Bus>,
    who: Who,
    Path((app, number)): Path<(String, i64)>,
    based_on: IfMatch,
) -> Result<Tagged<Saved>, Problem> {
    Ok(bus.roll_back(&app, number, who.change(&app, based_on)).await?.into())
}
