//! Every refusal is `application/problem+json`.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub detail: String,
    problems: Vec<Mistake>,
    retry_after: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Refusal {
    title: String,
    status: u16,
    detail: String,
    /// What is wrong with an Application.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Mistake>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Mistake {
    /// Such as `ports.Out.subscription`.
    path: String,
    /// The same place as a JSON Pointer.
    pointer: String,
    message: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Problem {
        Problem { status, detail: detail.into(), problems: vec![], retry_after: None }
    }

    pub fn bad_request(detail: impl Into<String>) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Problem {
        Problem::new(StatusCode::FORBIDDEN, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Problem {
        Problem::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn too_soon(seconds: u64, detail: impl Into<String>) -> Problem {
        Problem { retry_after: Some(seconds), ..Problem::new(StatusCode::TOO_MANY_REQUESTS, detail) }
    }
}

impl<E: Into<bus::Error>> From<E> for Problem {
    fn from(error: E) -> Problem {
        let error = error.into();
        let detail = error.to_string();
        let status = match error {
            bus::Error::Invalid(problems) => {
                return Problem {
                    problems: problems.into_iter().map(Mistake::from).collect(),
                    ..Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
                };
            }
            bus::Error::NotFound(_) => StatusCode::NOT_FOUND,
            bus::Error::Forbidden(_) => StatusCode::FORBIDDEN,
            bus::Error::Conflict(_) => StatusCode::CONFLICT,
            bus::Error::Stale { .. } => StatusCode::PRECONDITION_FAILED,
            bus::Error::BadInput(_) => StatusCode::UNPROCESSABLE_ENTITY,
            bus::Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Problem::new(status, detail)
    }
}

impl From<model::Problem> for Mistake {
    fn from(problem: model::Problem) -> Mistake {
        Mistake { path: problem.location.to_string(), pointer: problem.location.pointer(), message: problem.message }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Problem { status, detail, problems, retry_after } = self;
        let refusal = Refusal {
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail,
            problems,
        };
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let retry_after = retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);
        (status, challenge, retry_after, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(refusal)).into_response()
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
    let allowed = parts.headers.get(header::ALLOW).map(|methods| [(header::ALLOW, methods.clone())]);
    (allowed, Problem::new(parts.status, detail)).into_response()
}
