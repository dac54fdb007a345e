//! Refusals, as `application/problem+json` (RFC 9457).

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};
use model::Id;
use model::adapter::Refusal;

use super::body::Unread;

pub(super) struct Problem {
    pub status: StatusCode,
    detail: String,
    flow: Option<Id>,
    header: Option<Box<(HeaderName, HeaderValue)>>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Problem {
        Problem { status, detail: detail.to_string(), flow: None, header: None }
    }

    pub fn with_header(self, name: HeaderName, value: &str) -> Problem {
        Problem { header: value.parse().ok().map(|value| Box::new((name, value))), ..self }
    }

    pub fn into_response(self) -> Response<Full<Bytes>> {
        let Problem { status, detail, flow, header } = self;
        let mut body =
            serde_json::json!({"title": status.canonical_reason(), "status": status.as_u16(), "detail": detail});
        if let Some(flow) = flow {
            body["flow_id"] = flow.to_string().into();
        }
        let mut response = Response::new(Full::from(body.to_string()));
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
        response.headers_mut().extend(header.map(|header| *header));
        response
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Problem {
        let (status, flow, cause) = match refusal {
            Refusal::Unavailable(cause) => {
                return Problem::new(StatusCode::SERVICE_UNAVAILABLE, cause).with_header(header::RETRY_AFTER, "1");
            }
            Refusal::Rejected { flow, cause } => (StatusCode::UNPROCESSABLE_ENTITY, flow, cause),
            Refusal::NoResponse { flow, cause } => (StatusCode::BAD_GATEWAY, flow, cause),
            Refusal::TimedOut { flow, cause } => (StatusCode::GATEWAY_TIMEOUT, flow, cause),
        };
        Problem { flow: Some(flow), ..Problem::new(status, cause) }
    }
}

impl From<Unread> for Problem {
    fn from(unread: Unread) -> Problem {
        match unread {
            Unread::NoRoom => Refusal::short_of_memory().into(),
            Unread::TooLarge { .. } => Problem::new(StatusCode::PAYLOAD_TOO_LARGE, unread),
            Unread::Stalled(_) => Problem::new(StatusCode::REQUEST_TIMEOUT, unread),
            Unread::CutShort(_) | Unread::Corrupt(_) => Problem::new(StatusCode::BAD_REQUEST, unread),
            Unread::UnknownEncoding(_) => Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, unread)
                .with_header(header::ACCEPT_ENCODING, "gzip, deflate"),
        }
    }
}
