//! Local users and API tokens.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::NoContent;
use bus::{Audited, Record, Records};
use jiff::Timestamp;
use model::document::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ADMIN_TOKEN, Rights, Who, credentials};
use crate::plumbing::{Body, Items, Problem, Reply, Time};

const FIRST_USER: &str = "admin";
const SHORTEST_PASSWORD: usize = 10;

#[derive(Serialize, Deserialize)]
pub(super) struct User {
    pub password_hash: String,
    pub rights: Rights,
}

/// Stored under the digest of its secret.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Token {
    pub name: String,
    pub rights: Rights,
    created_by: String,
    created_at: Time,
    expires_at: Option<Time>,
}

impl Record for User {
    const KIND: &'static str = "user";
}

impl Record for Token {
    const KIND: &'static str = "token";
}

impl User {
    /// Changes with the password, and so ends the sessions that began with the old one.
    pub fn stamp(&self) -> String {
        credentials::digest(&self.password_hash)
    }
}

/// Creates the user `admin` if there are no users. Returns the password if it had to make one up.
pub async fn ensure_administrator(records: &Records, password: Option<String>) -> bus::Result<Option<String>> {
    if !records.list::<User>().await?.is_empty() {
        return Ok(None);
    }
    let (chosen, made_up) = (password.is_some(), password.unwrap_or_else(|| credentials::random(12)));
    let user = User { password_hash: credentials::hash_password(&made_up).await, rights: Rights::administrator() };
    // Another node may be starting at the same time.
    let add = |stored: &mut Option<User>| {
        let is_first = stored.is_none();
        stored.get_or_insert(user);
        is_first
    };
    let is_first = records.update(FIRST_USER, None, add).await?;
    Ok((is_first && !chosen).then_some(made_up))
}

/// Gives a user a new password, and returns it.
pub async fn reset_password(records: &Records, name: &str) -> bus::Result<String> {
    let password = credentials::random(12);
    if set_password(records, name, &password).await?.is_none() {
        let users = records.list::<User>().await?;
        return Err(bus::Error::NotFound(format!(
            "there is no user `{name}`; {}",
            model::suggest(name, users.iter().map(|(name, _)| name.as_str()))
        )));
    }
    let (who, action) = ("command line".into(), "reset_password".into());
    records
        .audit(&Audited { at: Timestamp::now(), who, action, application: None, target: name.into(), status: 200 })
        .await?;
    Ok(password)
}

/// Returns the user's new stamp.
pub(super) async fn set_password(records: &Records, name: &str, password: &str) -> bus::Result<Option<String>> {
    let hash = credentials::hash_password(password).await;
    let set = |user: &mut User| {
        user.password_hash = hash;
        user.stamp()
    };
    Ok(records.update(name, None, |user| user.as_mut().map(set)).await?)
}

pub(super) fn check_password(field: &str, password: &str) -> Result<(), Problem> {
    if password.chars().count() < SHORTEST_PASSWORD {
        return Err(Problem::bad_request(format!("`{field}` must have at least {SHORTEST_PASSWORD} characters")));
    }
    Ok(())
}

/// A colon is kept for tokens and OpenID Connect users, so that nobody can pass for one in the audit log.
fn check_name(name: &str) -> Result<(), Problem> {
    if name.chars().count() > 128
        || name.trim() != name
        || name == ADMIN_TOKEN
        || name.contains(|c: char| c.is_control() || c == ':')
    {
        return Err(Problem::bad_request(
            "`name` has at most 128 characters, with no colon and no space at either end",
        ));
    }
    Ok(())
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct UserSummary {
    name: String,
    rights: Rights,
}

pub(crate) async fn list_users(State(records): State<Records>) -> Reply<Items<UserSummary>> {
    Ok(Json(
        records
            .list::<User>()
            .await?
            .into_iter()
            .map(|(name, user)| UserSummary { name, rights: user.rights })
            .collect(),
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UserChange {
    /// Needed for a new user. Left out, it stays as it is.
    password: Option<String>,
    rights: Rights,
}

pub(crate) async fn put_user(
    State(records): State<Records>,
    who: Who,
    Path(name): Path<String>,
    Body(change): Body<UserChange>,
) -> Result<NoContent, Problem> {
    check_name(&name)?;
    if name == who.name && !change.rights.administrator {
        return Err(Problem::new(StatusCode::CONFLICT, "you cannot take away your own administrator role"));
    }
    let mut new_hash = None;
    if let Some(password) = &change.password {
        check_password("password", password)?;
        new_hash = Some(credentials::hash_password(password).await);
    }
    let put = |stored: &mut Option<User>| {
        *stored = new_hash
            .or(stored.take().map(|user| user.password_hash))
            .map(|password_hash| User { password_hash, rights: change.rights });
        stored.as_ref().map(|_| NoContent).ok_or_else(|| Problem::bad_request("a new user needs a `password`"))
    };
    records.update(&name, None, put).await?
}

pub(crate) async fn delete_user(
    State(records): State<Records>,
    who: Who,
    Path(name): Path<String>,
) -> Result<NoContent, Problem> {
    if name == who.name {
        return Err(Problem::new(StatusCode::CONFLICT, "you cannot remove yourself"));
    }
    records.remove::<User>(&name).await?.map(|_| NoContent).ok_or_else(|| Problem::not_found("there is no such user"))
}

pub(crate) async fn list_tokens(State(records): State<Records>) -> Reply<Items<Token>> {
    let mut tokens: Items<Token> = records.list::<Token>().await?.into_iter().map(|(_, token)| token).collect();
    tokens.items.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Json(tokens))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TokenRequest {
    rights: Rights,
    /// Left out, it lasts until it is revoked.
    expires_in: Option<Period>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct NewToken {
    token: String,
}

pub(crate) async fn create_token(
    State(records): State<Records>,
    who: Who,
    Path(name): Path<String>,
    Body(request): Body<TokenRequest>,
) -> Reply<NewToken> {
    check_name(&name)?;
    if records.list::<Token>().await?.iter().any(|(_, token)| token.name == name) {
        return Err(Problem::new(StatusCode::CONFLICT, "a token has that name already"));
    }
    let (secret, now) = (format!("wharf_{}", credentials::random(32)), Timestamp::now());
    let expires = request.expires_in.map(|period| now + period.0);
    let token = Token {
        name,
        rights: request.rights,
        created_by: who.name,
        created_at: Time(now),
        expires_at: expires.map(Time),
    };
    records.put(&credentials::digest(&secret), token, expires).await?;
    Ok(Json(NewToken { token: secret }))
}

pub(crate) async fn revoke_token(
    State(records): State<Records>,
    Path(name): Path<String>,
) -> Result<NoContent, Problem> {
    let mut revoked = Err(Problem::not_found("there is no such token"));
    for (digest, _) in records.list::<Token>().await?.iter().filter(|(_, token)| token.name == name) {
        records.remove::<Token>(digest).await?;
        revoked = Ok(NoContent);
    }
    revoked
}
