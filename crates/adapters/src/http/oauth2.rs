//! Tokens by OAuth 2's client credentials grant, kept until shortly before they expire.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::Full;
use hyper::Request;
use hyper::header::{self, HeaderValue};
use model::Json;
use model::document::{CredentialsIn, Oauth2};
use tokio::time::{Instant, timeout_at};
use url::form_urlencoded;

use super::body;
use super::client::Clients;
use super::headers::parse_value;
use super::pool::Unanswered;
use super::target::Target;
use crate::remote::Shared;

/// For a token that does not say. One that is refused sooner is renewed then.
const USUAL_LIFE: f64 = 3600.0;
const LONGEST_LIFE: f64 = 86_400.0;
const LARGEST_REPLY: u64 = 1 << 20;

pub(super) struct Tokens {
    grant: Oauth2,
    current: Shared<Token>,
}

pub(super) struct Token {
    pub header: HeaderValue,
    pub got_at: Instant,
    renew_at: Instant,
}

impl Tokens {
    pub fn new(grant: &Oauth2) -> Result<Tokens, String> {
        if !grant.token_url.contains("${") {
            Target::parse(grant.token_url.clone())
                .map_err(|cause| format!("its `token_url` cannot be used: {cause}"))?;
        }
        Ok(Tokens { grant: grant.clone(), current: Shared::default() })
    }

    /// All who need a new one share one request.
    pub async fn get(&self, clients: &Clients, deadline: Instant) -> Result<Arc<Token>, String> {
        self.current.get(|token| Instant::now() < token.renew_at, Box::pin(self.fetch(clients, deadline))).await
    }

    pub async fn discard(&self, refused: &Arc<Token>) {
        self.current.discard(refused).await;
    }

    async fn fetch(&self, clients: &Clients, deadline: Instant) -> Result<Token, String> {
        let (target, asked_at) = (Target::parse(self.grant.token_url.clone())?, Instant::now());
        let failure = |cause: String| format!("no token could be had from {}: {cause}", target.shown());
        let (form, login) = self.form()?;
        let request = || {
            let mut request = Request::new(Full::new(form.clone()));
            (*request.method_mut(), *request.uri_mut()) = (hyper::Method::POST, target.uri.clone());
            let headers = request.headers_mut();
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
            headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
            headers.insert(header::HOST, target.host.clone());
            headers.extend(login.clone().map(|login| (header::AUTHORIZATION, login)));
            request
        };
        let silence = || "there was no answer within the `timeout`".to_owned();
        let mut response = clients.exchange(target.is_secure(), deadline, request).await.map_err(|why| match why {
            Unanswered::NoConnection(cause) => failure(format!("cannot connect: {cause}")),
            Unanswered::Broken(cause) => failure(cause),
            Unanswered::TimedOut => failure(silence()),
        })?;
        let read =
            timeout_at(deadline, body::read(response.body_mut(), LARGEST_REPLY, deadline - asked_at, |_| true)).await;
        let bytes = read.ok().and_then(Result::ok).ok_or_else(|| failure("its reply could not be read".into()))?;
        let reply: Json = serde_json::from_slice(&bytes).unwrap_or_default();
        let Some(token) = reply["access_token"].as_str().filter(|_| response.status().is_success()) else {
            let said = ["error", "error_description"].map(|key| reply[key].as_str().unwrap_or_default()).join(" ");
            let said: String =
                said.replace(self.grant.client_secret.expose(), "<secret>").trim().chars().take(300).collect();
            return Err(failure(format!(
                "it answered {} with no token; check `client_id`, `client_secret` and `scope`. {said}",
                response.status()
            )));
        };
        // Some providers write the number as text.
        let life = reply["expires_in"]
            .as_f64()
            .or_else(|| reply["expires_in"].as_str()?.parse().ok())
            .filter(|life| *life >= 0.0);
        let mut header = parse_value(format!("Bearer {token}")).map_err(failure)?;
        header.set_sensitive(true);
        let renew_at = asked_at + Duration::from_secs_f64(life.unwrap_or(USUAL_LIFE).min(LONGEST_LIFE) * 0.9);
        Ok(Token { header, got_at: Instant::now(), renew_at })
    }

    fn form(&self) -> Result<(Bytes, Option<HeaderValue>), String> {
        let Oauth2 { client_id, client_secret, scope, audience, credentials_in, .. } = &self.grant;
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        form.extend_pairs(
            [("scope", scope), ("audience", audience)]
                .into_iter()
                .filter_map(|(key, value)| Some((key, value.as_ref()?))),
        );
        if *credentials_in == CredentialsIn::Body {
            form.append_pair("client_id", client_id).append_pair("client_secret", client_secret.expose());
            return Ok((form.finish().into(), None));
        }
        // RFC 6749, 2.3.1: both are encoded as in a form first.
        let pair = [&client_id.0, client_secret.expose()]
            .map(|text| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>());
        Ok((form.finish().into(), Some(parse_value(format!("Basic {}", BASE64_STANDARD.encode(pair.join(":"))))?)))
    }
}
