//! The query that picks runs.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use bus::Filter;
use model::{Id, Status};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::access::Who;
use crate::plumbing::{Describe, Operation, Params, Problem};

const DEFAULT_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 10_000;

/// A filter that reaches only the Applications that the caller may see.
pub(crate) struct Picked {
    pub filter: Filter,
    pub limit: Option<u32>,
    /// A parameter that was given with no value.
    blank: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunQuery {
    application: Option<String>,
    port: Option<String>,
    /// One status, or several with commas.
    status: Option<String>,
    flow_id: Option<Id>,
    message_type: Option<String>,
    /// When the run started, at the earliest: `2027-01-31T08:00:00Z`, or a date in UTC.
    from: Option<String>,
    /// When it started before.
    to: Option<String>,
    /// Held runs with this cause, as `/runs/causes` gives it.
    cause: Option<String>,
    /// Only for searching: 100, and at most 10,000.
    limit: Option<u32>,
    /// The `next` of the page before.
    next: Option<Id>,
}

impl<S: Send + Sync> FromRequestParts<S> for Picked {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Picked, Problem> {
        let rights = Who::from_request_parts(parts, state).await?.rights;
        let pairs = || parts.uri.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        let is_term = |pair: &&str| pair.starts_with("promoted.") || pair.starts_with("variable.");
        let Params::<RunQuery>(query) = Params::parse(pairs().filter(|pair| !is_term(pair)))?;
        let filter = Filter {
            applications: match query.application {
                Some(name) => Some(Vec::from_iter(rights.grant(&name).map(|_| name))),
                None => rights.applications(),
            },
            port: query.port,
            statuses: query
                .status
                .iter()
                .flat_map(|list| list.split(','))
                .map(read_status)
                .collect::<Result<_, _>>()?,
            flow: query.flow_id,
            message_type: query.message_type,
            from: query.from.map(|text| read_time("from", &text)).transpose()?,
            to: query.to.map(|text| read_time("to", &text)).transpose()?,
            terms: Params::parse(pairs().filter(is_term))?.0,
            cause: query.cause,
            received: false,
            owned: false,
            before: query.next,
        };
        let blank = pairs().find(|pair| pair.split_once('=').is_none_or(|(_, value)| value.is_empty()));
        Ok(Picked { filter, limit: query.limit, blank: blank.map(|pair| pair.trim_end_matches('=').into()) })
    }
}

impl Picked {
    /// For acting on runs. A slip must not widen what is reached, so nothing is passed over. Without a status, it
    /// means the held runs.
    pub fn for_action(mut self) -> Result<Filter, Problem> {
        if let Some(name) = self.blank {
            return Err(Problem::bad_request(format!("`{name}` is empty")));
        }
        if self.limit.is_some() {
            return Err(Problem::bad_request("`limit` is only for searching"));
        }
        if self.filter.statuses.is_empty() {
            self.filter.statuses = vec![Status::Error, Status::Suspended];
        }
        Ok(self.filter)
    }
}

impl Describe for Picked {
    fn describe(operation: &mut Operation) {
        operation.query::<RunQuery>();
        for (name, what) in [("promoted.NAME", "promotion"), ("variable.NAME", "flow variable")] {
            let description = format!("Has this value, or this item in a list. Write the {what}'s name for NAME.");
            operation.parameter("query", name, serde_json::json!({"type": "string", "description": description}));
        }
    }
}

pub(crate) fn page_size(limit: Option<u32>) -> Result<usize, Problem> {
    let limit = Some(limit.unwrap_or(DEFAULT_PAGE)).filter(|limit| (1..=LARGEST_PAGE).contains(limit));
    limit
        .map(|limit| limit as usize)
        .ok_or_else(|| Problem::bad_request(format!("`limit` is from 1 to {LARGEST_PAGE}")))
}

fn read_status(text: &str) -> Result<Status, Problem> {
    let names = Status::ALL.map(|status| status.to_string());
    let unknown = || {
        format!(
            "`status`: {} is not a status; {}",
            expr::quote(text),
            model::suggest(text, names.iter().map(String::as_str))
        )
    };
    names
        .iter()
        .position(|name| name == text.trim())
        .map(|at| Status::ALL[at])
        .ok_or_else(|| Problem::bad_request(unknown()))
}

/// In an address, the `+` of an offset that nobody escaped arrives as a space.
pub(crate) fn read_time(field: &str, text: &str) -> Result<jiff::Timestamp, Problem> {
    let time = if text.contains('T') { text.replace(' ', "+") } else { format!("{text}T00:00Z") };
    let wrong = format!(
        "`{field}`: {} is not a time; write it like 2027-01-31T08:00:00Z, or as a date in UTC",
        expr::quote(text)
    );
    time.parse().map_err(|_| Problem::bad_request(wrong))
}
