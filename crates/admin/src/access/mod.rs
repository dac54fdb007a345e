//! Who is calling, and whether they may.

pub(crate) mod accounts;
pub(crate) mod audit;
mod credentials;
pub(crate) mod login;
pub(crate) mod oidc;
mod rights;

pub use accounts::{ensure_administrator, reset_password};
pub use oidc::Oidc;
pub(crate) use rights::{Need, Rights, Role};

use axum::RequestPartsExt;
use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bus::{Audited, Change};

use crate::Api;
use crate::plumbing::{Describe, IfMatch, Params, Problem};
use accounts::{Token, User};
use login::Session;

/// The name that `WHARF_ADMIN_TOKEN` acts under.
const ADMIN_TOKEN: &str = "admin token";

#[derive(Clone)]
pub(crate) struct Who {
    pub name: String,
    pub rights: Rights,
    /// Its key and itself, for a caller with a cookie.
    session: Option<(String, Session)>,
}

#[derive(Clone)]
pub(crate) struct Guard {
    pub api: Api,
    pub need: Need,
    /// The action to write in the audit log.
    pub audit_as: Option<&'static str>,
}

/// Stands before every call.
pub(crate) async fn guard(State(guard): State<Guard>, request: Request, next: Next) -> Result<Response, Problem> {
    let Guard { api, need, audit_as } = guard;
    if need == Need::Nothing {
        return Ok(next.run(request).await);
    }
    let (mut parts, body) = request.into_parts();
    let who = identify(&api, &parts).await?;
    let application = subject(&api, need, &who, &mut parts).await?;
    let allowed = who.rights.check(need, application.as_deref());
    let (name, target) = (who.name.clone(), parts.uri.to_string());
    parts.extensions.insert(who);
    let call = async move {
        match allowed {
            Ok(()) => next.run(Request::from_parts(parts, body)).await,
            Err(refusal) => refusal.into_response(),
        }
    };
    let Some(action) = audit_as else { return Ok(call.await) };

    // The entry comes first, so that nothing is done unrecorded, and the rest goes on even if the caller hangs up.
    let entry =
        Audited { at: jiff::Timestamp::now(), who: name, action: action.into(), application, target, status: 0 };
    let audited = tokio::spawn(async move {
        let number = api.records.audit(&entry).await?;
        let response = call.await;
        if let Err(error) = api.records.set_audit_status(number, response.status().as_u16()).await {
            tracing::warn!("the audit log lacks the result of entry {number}: {error}");
        }
        Ok(response)
    });
    audited.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
}

async fn identify(api: &Api, parts: &Parts) -> Result<Who, Problem> {
    let unknown = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
    let authorization = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    if let Some((_, offered)) = authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        // Digests are compared and looked up, so timing tells nothing about a token.
        let digest = credentials::digest(offered.trim());
        if api.settings.token.as_deref().map(credentials::digest).as_ref() == Some(&digest) {
            return Ok(Who { name: ADMIN_TOKEN.into(), rights: Rights::administrator(), session: None });
        }
        let token = api
            .records
            .get::<Token>(&digest)
            .await?
            .ok_or_else(|| unknown("the token is wrong, revoked or expired"))?;
        return Ok(Who { name: format!("token:{}", token.name), rights: token.rights, session: None });
    }

    let cookie = credentials::cookie(&parts.headers, login::COOKIE);
    let key = credentials::digest(
        &cookie.ok_or_else(|| unknown("log in, or send a token as `Authorization: Bearer TOKEN`"))?,
    );
    let ended = || unknown("the session has ended; log in again");
    let session = api.records.get::<Session>(&key).await?.ok_or_else(ended)?;
    let rights = match &session.rights {
        Some(from_provider) => from_provider.clone(),
        None => {
            api.records
                .get::<User>(&session.user)
                .await?
                .filter(|user| user.stamp() == session.stamp)
                .ok_or_else(ended)?
                .rights
        }
    };
    let offered = parts.headers.get("x-csrf-token").and_then(|value| value.to_str().ok());
    if !matches!(parts.method, Method::GET | Method::HEAD)
        && offered.map(credentials::digest) != Some(credentials::digest(&session.csrf_token))
    {
        return Err(Problem::forbidden("send the session's `csrf_token` in the header X-CSRF-Token"));
    }
    Ok(Who { name: session.user.clone(), rights, session: Some((key, session)) })
}

/// The Application that a call is about: the one in its path, its run's, or the one in its query.
async fn subject(api: &Api, need: Need, who: &Who, parts: &mut Parts) -> Result<Option<String>, Problem> {
    let path = parts.extract::<RawPathParams>().await.map_err(|refusal| Problem::bad_request(refusal.body_text()))?;
    match path.iter().next() {
        Some(("app", name)) => Ok(Some(name.into())),
        Some(("run", id)) => {
            let id = crate::runs::read_id(id)?;
            let application = api.bus.run(id).await?.summary.application;
            // To someone with no grant, it is as if the run did not exist.
            who.rights
                .grant(&application)
                .map(|_| Some(application.to_string()))
                .ok_or_else(|| bus::Error::no_run(id).into())
        }
        _ if matches!(need, Need::Role(_) | Need::Bodies(_)) => {
            let Params(pairs) = parts.extract::<Params<Vec<(String, String)>>>().await?;
            let named = pairs.into_iter().find(|(name, _)| name == "application").map(|(_, value)| value);
            named.map(Some).ok_or_else(|| Problem::bad_request("name the `application`"))
        }
        _ => Ok(None),
    }
}

impl Who {
    pub fn change(&self, application: &str, IfMatch(based_on): IfMatch) -> Change {
        let may_edit_authentications = self.rights.grant(application).is_some_and(|grant| grant.authentications);
        Change { author: self.name.clone(), may_edit_authentications, based_on, dry_run: false }
    }

    /// The running Applications that the caller may see, or only the one that is asked for.
    pub fn visible(&self, bus: &bus::Bus, only: Option<&str>) -> Vec<model::Name> {
        let mut names = bus.running_applications();
        names.retain(|name| self.rights.grant(name).is_some() && only.is_none_or(|only| name == only));
        names
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Who {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Who, Problem> {
        parts.extensions.get().cloned().ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "this call has no caller"))
    }
}

impl Describe for Who {}
