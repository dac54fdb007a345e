//! Every refusal is `application/problem+json`.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;

const MEDIA_TYPE: &str = "application/problem+json";

pub(crate) struct Problem {
    status: StatusCode,
    detail: String,
    problems: Vec<model::Problem>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Problem {
        Problem { status, detail: detail.into(), problems: vec![] }
    }

    pub fn bad_request(detail: impl Into<String>) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, detail)
    }
}

/// Reads a request's body whatever its `Content-Type`, since `curl -d` sends a wrong one.
pub(crate) fn read_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(body).map_err(|error| {
        Problem::bad_request(format!("the request's body is not the JSON that this call takes: {error}"))
    })
}

impl From<bus::Error> for Problem {
    fn from(error: bus::Error) -> Problem {
        let detail = error.to_string();
        let status = match error {
            bus::Error::Invalid(problems) => {
                return Problem { status: StatusCode::UNPROCESSABLE_ENTITY, detail, problems };
            }
            bus::Error::NotFound(_) => StatusCode::NOT_FOUND,
            bus::Error::Conflict(_) => StatusCode::CONFLICT,
            bus::Error::Stale { .. } => StatusCode::PRECONDITION_FAILED,
            bus::Error::BadInput(_) => StatusCode::UNPROCESSABLE_ENTITY,
            bus::Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Problem::new(status, detail)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut body =
            json!({"title": self.status.canonical_reason(), "status": self.status.as_u16(), "detail": self.detail});
        if !self.problems.is_empty() {
            let describe = |problem: model::Problem| json!({"path": problem.location.to_string(), "pointer": problem.location.pointer(), "message": problem.message});
            body["problems"] = self.problems.into_iter().map(describe).collect();
        }
        (self.status, [(header::CONTENT_TYPE, MEDIA_TYPE)], body.to_string()).into_response()
    }
}

/// Puts the refusals that axum writes itself into the same form.
pub(crate) async fn dress(response: Response) -> Response {
    if !response.status().is_client_error()
        || response.headers().get(header::CONTENT_TYPE) == Some(&HeaderValue::from_static(MEDIA_TYPE))
    {
        return response;
    }
    let (parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, 4096).await.unwrap_or_default();
    let detail = if text.is_empty() { "the API has no such call".into() } else { String::from_utf8_lossy(&text) };
    Problem::new(parts.status, detail).into_response()
}
