//! Trying an Application, saved or not, without sending anything.

use axum::Json;
use axum::extract::{Path, State};
use bus::Bus;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stages::Revision;

use crate::access::Who;
use crate::applications::Document;
use crate::plumbing::{Body, IfMatch, Problem, Reply};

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
    let result = match revision.ports.get(test.port.as_str()).map(|port| (&port.receiver, &port.sender)) {
        Some((Some(receiver), _)) => receiver.check().await,
        Some((_, Some(sender))) => sender.check().await,
        _ => return Err(Problem::bad_request("`port` is not a receive or send port of this Application")),
    };
    Ok(Json(Tested { ok: result.is_ok(), detail: result.unwrap_or_else(|cause| cause) }))
}

/// A draft gets the saved secrets on the same terms as a save.
async fn draft(bus: &Bus, who: &Who, application: &str, document: Option<Document>) -> Result<Revision, Problem> {
    let document = match document {
        Some(draft) => draft.named(application)?,
        None => bus.document(application, None).await?.0,
    };
    Ok(bus.draft(document, who.change(application, IfMatch(None)).may_edit_authentications).await?)
}
