//! Reading the audit log.

use axum::Json;
use axum::extract::State;
use bus::Records;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::filter::page_size;
use crate::plumbing::{Params, Reply, Time};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AuditQuery {
    application: Option<String>,
    who: Option<String>,
    limit: Option<u32>,
    /// The `next` of the page before.
    next: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct AuditPage {
    items: Vec<AuditEntry>,
    next: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
struct AuditEntry {
    number: i64,
    at: Time,
    who: String,
    /// The call's `operationId`.
    action: String,
    application: Option<String>,
    /// The call's path and query.
    target: String,
    /// The HTTP status that it got, or 0 if it has not ended.
    status: u16,
}

pub(crate) async fn audit_log(State(records): State<Records>, Params(query): Params<AuditQuery>) -> Reply<AuditPage> {
    let limit = page_size(query.limit)?;
    let entries = records
        .audit_log(query.application.as_deref(), query.who.as_deref(), query.next.unwrap_or(i64::MAX), limit + 1)
        .await?;
    let next = (entries.len() > limit).then(|| entries[limit - 1].0);
    let items = entries.into_iter().take(limit).map(|(number, entry)| {
        let bus::Audited { at, who, action, application, target, status } = entry;
        AuditEntry { number, at: Time(at), who, action, application, target, status }
    });
    Ok(Json(AuditPage { items: items.collect(), next }))
}
