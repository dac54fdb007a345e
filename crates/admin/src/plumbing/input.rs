//! Typed parts of a request. A mistake in one is refused with the name of its field.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::header;
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{Describe, Operation, Problem};

/// JSON, whatever the `Content-Type`, since `curl -d` sends a wrong one. An empty body reads as `{}`.
pub(crate) struct Body<T>(pub T);

/// The query. A parameter with no value is left out, as a form's empty field is.
pub(crate) struct Params<T>(pub T);

/// The revision that a change is based on.
pub(crate) struct IfMatch(pub Option<i64>);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let bytes = Bytes::from_request(request, state)
            .await
            .map_err(|refusal| Problem::new(refusal.status(), refusal.body_text()))?;
        let json = if bytes.is_empty() { b"{}" } else { bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes) };
        let mut reader = serde_json::Deserializer::from_slice(json);
        let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| mistake("the JSON body", error))?;
        reader.end().map_err(|error| Problem::bad_request(format!("the JSON body: {error}")))?;
        Ok(Body(value))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Params::parse(parts.uri.query().unwrap_or_default().split('&'))
    }
}

impl<T: DeserializeOwned> Params<T> {
    /// `pairs` are still encoded.
    pub fn parse<'a>(pairs: impl Iterator<Item = &'a str>) -> Result<Params<T>, Problem> {
        let given = pairs
            .filter(|pair| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty()))
            .collect::<Vec<_>>()
            .join("&");
        let reader = serde_urlencoded::Deserializer::new(openidconnect::url::form_urlencoded::parse(given.as_bytes()));
        serde_path_to_error::deserialize(reader).map(Params).map_err(|error| mistake("the query", error))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for IfMatch {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Ok(IfMatch(match parts.headers.get(header::IF_MATCH).map(|value| value.to_str().unwrap_or_default().trim()) {
            None | Some("*") => None,
            // No revision has a malformed tag, so that is as stale as any.
            Some(tag) => Some(tag.trim_start_matches("W/").trim_matches('"').parse().unwrap_or(-1)),
        }))
    }
}

fn mistake(part: &str, error: serde_path_to_error::Error<impl std::fmt::Display>) -> Problem {
    let cause = model::document::reword(&error.inner().to_string());
    match error.path().to_string().as_str() {
        "." | "?" => Problem::bad_request(format!("{part}: {cause}")),
        field => Problem::bad_request(format!("`{field}` in {part}: {cause}")),
    }
}

impl<T: JsonSchema> Describe for Body<T> {
    fn describe(operation: &mut Operation) {
        operation.request::<T>();
    }
}

impl<T: JsonSchema> Describe for Params<T> {
    fn describe(operation: &mut Operation) {
        operation.query::<T>();
    }
}

impl Describe for IfMatch {
    fn describe(operation: &mut Operation) {
        let description =
            "The ETag of the revision that the change is based on. If another is current, the answer is 412.";
        operation.parameter("header", "If-Match", serde_json::json!({"type": "string", "description": description}));
    }
}
