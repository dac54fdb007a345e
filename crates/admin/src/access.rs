//! Who may call the API.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{Digest, SHA256, digest};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::problem::Problem;

/// The name that the admin token acts under.
pub(crate) const ADMINISTRATOR: &str = "admin";

/// Digests are compared, so that not even the token's length shows in the timing.
#[derive(Clone)]
pub(crate) struct Access(Option<Digest>);

impl Access {
    pub fn new(token: Option<&str>) -> Access {
        Access(token.filter(|token| !token.is_empty()).map(|token| digest(&SHA256, token.as_bytes())))
    }
}

pub(crate) async fn require(State(access): State<Access>, request: Request, next: Next) -> Response {
    let credentials =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let offered = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| digest(&SHA256, token.trim().as_bytes()));
    let detail = match (access.0, offered) {
        (Some(known), Some(offered)) if verify_slices_are_equal(known.as_ref(), offered.as_ref()).is_ok() => {
            return next.run(request).await;
        }
        (Some(_), _) => "send the admin token as `Authorization: Bearer TOKEN`",
        (None, _) => "the API is closed, because the server was started without WHARF_ADMIN_TOKEN",
    };
    ([(header::WWW_AUTHENTICATE, "Bearer")], Problem::new(StatusCode::UNAUTHORIZED, detail)).into_response()
}
