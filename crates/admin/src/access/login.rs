//! Sessions, and logging in with a password.

use std::net::{IpAddr, SocketAddr};

use axum::Json;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::NoContent;
use bus::{Audited, Record};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::accounts::{self, User};
use super::{Rights, Who, credentials};
use crate::Api;
use crate::plumbing::{Body, Problem};

pub(super) const COOKIE: &str = "wharf_session";
const SESSION: SignedDuration = SignedDuration::from_hours(12);
/// After this many failures in a row, each attempt waits twice as long as the last, up to a limit.
const FREE_ATTEMPTS: u32 = 5;
const LONGEST_WAIT_SECONDS: i64 = 60;

type SetCookie = [(HeaderName, String); 1];

/// Stored under the digest of its cookie.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Session {
    pub user: String,
    pub csrf_token: String,
    /// A local user's [`User::stamp`] at the login.
    pub stamp: String,
    /// What an OpenID Connect user's groups gave at the login. A local user's rights are read at each call.
    pub rights: Option<Rights>,
}

/// For one user name, whether or not anyone has it, from one address. So a stranger cannot lock a user out.
#[derive(Default, Serialize, Deserialize)]
struct Failures {
    count: u32,
    not_before: Timestamp,
}

impl Record for Session {
    const KIND: &'static str = "session";
}

impl Record for Failures {
    const KIND: &'static str = "login_failures";
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Methods {
    /// The label of the OpenID Connect provider, if there is one. Send the browser to `/auth/oidc`.
    oidc: Option<String>,
    /// Why this browser's login with that provider has just failed.
    oidc_refusal: Option<String>,
}

pub(crate) async fn methods(State(api): State<Api>, headers: HeaderMap) -> Json<Methods> {
    Json(Methods {
        oidc: api.settings.oidc.as_ref().map(|oidc| oidc.label.clone()),
        oidc_refusal: super::oidc::refusal(&headers),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Login {
    username: String,
    password: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Caller {
    name: String,
    rights: Rights,
    /// For a session: send it as `X-CSRF-Token` with any call but a GET.
    csrf_token: Option<String>,
    has_password: bool,
}

pub(crate) async fn log_in(
    State(api): State<Api>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Body(login): Body<Login>,
) -> Result<(SetCookie, Json<Caller>), Problem> {
    // Otherwise another site could log a visitor in to an account of its own.
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none") {
        return Err(Problem::forbidden("log in from Wharf's own page"));
    }
    let user = verify(&api, &login.username, &login.password, from).await?;
    let (cookie, csrf_token) = open_session(&api, &login.username, user.stamp(), None).await?;
    Ok((
        [cookie],
        Json(Caller { name: login.username, rights: user.rights, csrf_token: Some(csrf_token), has_password: true }),
    ))
}

pub(crate) async fn current_session(who: Who) -> Json<Caller> {
    let session = who.session.map(|(_, session)| session);
    let has_password = session.as_ref().is_some_and(|session| session.rights.is_none());
    Json(Caller {
        name: who.name,
        rights: who.rights,
        csrf_token: session.map(|session| session.csrf_token),
        has_password,
    })
}

pub(crate) async fn log_out(State(api): State<Api>, who: Who) -> Result<(SetCookie, NoContent), Problem> {
    if let Some((key, _)) = &who.session {
        api.records.remove::<Session>(key).await?;
    }
    Ok(([credentials::set_cookie(COOKIE, "", 0, api.settings.secure)], NoContent))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PasswordChange {
    current: String,
    new: String,
}

pub(crate) async fn change_password(
    State(api): State<Api>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    who: Who,
    Body(change): Body<PasswordChange>,
) -> Result<NoContent, Problem> {
    let Some((key, session)) = who.session.filter(|(_, session)| session.rights.is_none()) else {
        return Err(Problem::new(StatusCode::CONFLICT, "only a local user who has logged in has a password to change"));
    };
    accounts::check_password("new", &change.new)?;
    // Not 401, which would say that the session has ended.
    let wrong = |problem: Problem| {
        if problem.status == StatusCode::UNAUTHORIZED { Problem::bad_request("`current` is wrong") } else { problem }
    };
    verify(&api, &who.name, &change.current, from).await.map_err(wrong)?;
    let stamp = accounts::set_password(&api.records, &who.name, &change.new).await?.unwrap_or_default();
    api.records.put(&key, Session { stamp, ..session }, Some(Timestamp::now() + SESSION)).await?;
    Ok(NoContent)
}

/// Returns the header that sets the cookie, and the CSRF token.
pub(super) async fn open_session(
    api: &Api,
    user: &str,
    stamp: String,
    rights: Option<Rights>,
) -> Result<((HeaderName, String), String), Problem> {
    let (secret, csrf_token) = (credentials::random(32), credentials::random(16));
    audit_login(api, user, StatusCode::OK).await?;
    let session = Session { user: user.into(), csrf_token: csrf_token.clone(), stamp, rights };
    api.records.put(&credentials::digest(&secret), session, Some(Timestamp::now() + SESSION)).await?;
    Ok((credentials::set_cookie(COOKIE, &secret, SESSION.as_secs(), api.settings.secure), csrf_token))
}

async fn verify(api: &Api, name: &str, password: &str, from: SocketAddr) -> Result<User, Problem> {
    let user = api.records.get::<User>(name).await?;
    // One IPv6 host has a whole /64 to itself, and a new password starts a new count.
    let network = match from.ip().to_canonical() {
        IpAddr::V4(address) => u128::from(address.to_bits()),
        IpAddr::V6(address) => address.to_bits() >> 64 << 64,
    };
    let key = credentials::digest(&format!("{network} {:?} {name}", user.as_ref().map(User::stamp)));
    let now = Timestamp::now();
    // An attempt counts as failed before it is checked, or many at once would all be let through.
    let count = |failures: &mut Option<Failures>| {
        let failures = failures.get_or_insert_default();
        if failures.not_before > now {
            let seconds = failures.not_before.duration_since(now).as_secs() as u64 + 1;
            return Err(Problem::too_soon(seconds, format!("too many wrong passwords; try again in {seconds} s")));
        }
        failures.count += 1;
        if let Some(beyond) = failures.count.checked_sub(FREE_ATTEMPTS) {
            failures.not_before = now + SignedDuration::from_secs((2 << beyond.min(8)).min(LONGEST_WAIT_SECONDS));
        }
        Ok(())
    };
    api.records.update(&key, Some(now + SignedDuration::from_hours(1)), count).await??;
    let matches = credentials::password_matches(password, user.as_ref().map(|user| user.password_hash.as_str())).await;
    match user {
        Some(user) if matches => return Ok(api.records.remove::<Failures>(&key).await.map(|_| user)?),
        // An unknown name is not written down, since it is often a password in the wrong field.
        Some(_) => audit_login(api, name, StatusCode::UNAUTHORIZED).await?,
        None => {}
    }
    Err(Problem::new(StatusCode::UNAUTHORIZED, "the user name or the password is wrong"))
}

async fn audit_login(api: &Api, user: &str, status: StatusCode) -> Result<(), Problem> {
    let entry = Audited {
        at: Timestamp::now(),
        who: user.into(),
        action: "log_in".into(),
        application: None,
        target: String::new(),
        status: status.as_u16(),
    };
    Ok(api.records.audit(&entry).await.map(drop)?)
}
