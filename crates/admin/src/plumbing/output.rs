//! Kinds of response that several calls share.

use std::borrow::Cow;

use axum::Json;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Describe, Operation};

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Items<T> {
    pub items: Vec<T>,
}

/// JSON with its revision as the `ETag`.
pub(crate) struct Tagged<T>(pub i64, pub T);

/// Anything but JSON.
pub(crate) struct Raw(pub Response);

/// Sends a browser on, and sets these cookies.
pub(crate) struct Moved(pub String, pub Vec<(HeaderName, String)>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Time(pub jiff::Timestamp);

impl<T> FromIterator<T> for Items<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Items<T> {
        Items { items: items.into_iter().collect() }
    }
}

impl<T: Serialize> IntoResponse for Tagged<T> {
    fn into_response(self) -> Response {
        ([(header::ETAG, format!("\"{}\"", self.0))], Json(self.1)).into_response()
    }
}

impl<T: JsonSchema> Describe for Tagged<T> {
    fn describe(operation: &mut Operation) {
        operation.json_response::<T>("200", "Done. The ETag is the revision.", "application/json");
    }
}

impl IntoResponse for Raw {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Describe for Raw {
    fn describe(operation: &mut Operation) {
        operation.response("200", "Done", json!({"*/*": {}}));
    }
}

impl IntoResponse for Moved {
    fn into_response(self) -> Response {
        (StatusCode::SEE_OTHER, [(header::LOCATION, self.0)], AppendHeaders(self.1)).into_response()
    }
}

impl Describe for Moved {
    fn describe(operation: &mut Operation) {
        operation.response("303", "Go on to the Location", json!({}));
    }
}

impl JsonSchema for Time {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "date-time"})
    }
}
