//! Logging in through an OpenID Connect provider, with the authorization code flow and PKCE.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse, UserInfoClaims,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Rights, credentials, login};
use crate::Api;
use crate::plumbing::{Moved, Params, Problem};

/// Holds the state, the nonce and the PKCE verifier, so that only the browser that began a login can finish it.
const PENDING_COOKIE: &str = "wharf_oidc";
const PENDING_SECONDS: i64 = 600;
/// Takes the reason for a refusal to the login page. In the address, a link could put any words there.
const REFUSAL_COOKIE: &str = "wharf_oidc_refusal";
const REFUSAL_SECONDS: i64 = 30;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    issuer: IssuerUrl,
    client_id: ClientId,
    #[serde(skip)]
    client_secret: Option<String>,
    /// Wharf's `/auth/oidc/callback`, as browsers reach it.
    redirect_url: RedirectUrl,
    /// What the login page calls the provider.
    #[serde(default = "default_label")]
    pub(super) label: String,
    #[serde(default = "default_scopes")]
    scopes: Vec<Scope>,
    #[serde(default = "default_groups_claim")]
    groups_claim: String,
    /// What each of the provider's groups may do. Someone in none of them cannot log in.
    groups: BTreeMap<String, Rights>,
}

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(Map<String, Value>);

impl openidconnect::AdditionalClaims for OtherClaims {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Callback {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
}

pub(crate) async fn begin(State(api): State<Api>, headers: HeaderMap) -> Result<Moved, Problem> {
    send_to_provider(&api).await.or_else(|problem| back_to_login(&api, &headers, problem))
}

pub(crate) async fn finish(
    State(api): State<Api>,
    headers: HeaderMap,
    Params(callback): Params<Callback>,
) -> Result<Moved, Problem> {
    log_in(&api, &headers, callback).await.or_else(|problem| back_to_login(&api, &headers, problem))
}

/// Why this browser's login has just failed, if it has.
pub(super) fn refusal(headers: &HeaderMap) -> Option<String> {
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(credentials::cookie(headers, REFUSAL_COOKIE)?).ok()?).ok()
}

/// A person gets the login page with the reason, and a program the problem itself.
fn back_to_login(api: &Api, headers: &HeaderMap, problem: Problem) -> Result<Moved, Problem> {
    if !headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()).is_some_and(|one| one.contains("text/html"))
    {
        return Err(problem);
    }
    let reason = BASE64_URL_SAFE_NO_PAD.encode(problem.detail);
    Ok(Moved("/".into(), vec![credentials::set_cookie(REFUSAL_COOKIE, &reason, REFUSAL_SECONDS, api.settings.secure)]))
}

async fn send_to_provider(api: &Api) -> Result<Moved, Problem> {
    let oidc = configured(api)?;
    let (client, (challenge, verifier)) = (oidc.discover().await?, PkceCodeChallenge::new_random_sha256());
    let request =
        client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
    let (url, state, nonce) = request.add_scopes(oidc.scopes.clone()).set_pkce_challenge(challenge).url();
    let pending = [state.secret().as_str(), nonce.secret(), verifier.secret()].join(".");
    Ok(Moved(url.into(), vec![credentials::set_cookie(PENDING_COOKIE, &pending, PENDING_SECONDS, api.settings.secure)]))
}

async fn log_in(api: &Api, headers: &HeaderMap, callback: Callback) -> Result<Moved, Problem> {
    let oidc = configured(api)?;
    let pending = credentials::cookie(headers, PENDING_COOKIE).unwrap_or_default();
    let (nonce, verifier) = match pending.split('.').collect::<Vec<_>>()[..] {
        [state, nonce, verifier] if Some(state) == callback.state.as_deref() => (nonce, verifier),
        _ => {
            return Err(Problem::bad_request(
                "this login did not begin in this browser, or took too long; start again",
            ));
        }
    };
    let code = callback.code.ok_or_else(|| {
        Problem::forbidden(format!(
            "the provider refused the login: {}",
            expr::quote(&callback.error.unwrap_or_default())
        ))
    })?;
    let claims = oidc
        .claims(AuthorizationCode::new(code), Nonce::new(nonce.into()), PkceCodeVerifier::new(verifier.into()))
        .await?;

    let name = ["preferred_username", "email", "sub"]
        .into_iter()
        .find_map(|claim| claims.get(claim)?.as_str())
        .unwrap_or_default();
    let groups = claims
        .get(&oidc.groups_claim)
        .map_or(&[][..], |claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice));
    let mut rights = Rights::default();
    groups.iter().filter_map(|group| oidc.groups.get(group.as_str()?)).for_each(|granted| rights.add(granted));
    if rights == Rights::default() {
        return Err(Problem::forbidden(format!(
            "{name} is in no group that may use Wharf, going by the claim `{}`",
            oidc.groups_claim
        )));
    }
    let (session, _) = login::open_session(api, &format!("oidc:{name}"), String::new(), Some(rights)).await?;
    Ok(Moved("/".into(), vec![session, credentials::set_cookie(PENDING_COOKIE, "", 0, api.settings.secure)]))
}

impl Oidc {
    pub fn with_secret(self, client_secret: Option<String>) -> Oidc {
        Oidc { client_secret, ..self }
    }

    /// Whether browsers reach Wharf over HTTPS.
    pub fn is_secure(&self) -> bool {
        self.redirect_url.url().scheme() == "https"
    }

    /// Done for each login, so that the provider can change its keys and need not be up when Wharf starts.
    async fn discover(&self) -> Result<Client, Problem> {
        let metadata = CoreProviderMetadata::discover_async(self.issuer.clone(), &call).await.map_err(failed)?;
        let client = CoreClient::from_provider_metadata(
            metadata,
            self.client_id.clone(),
            self.client_secret.clone().map(ClientSecret::new),
        );
        Ok(client.set_redirect_uri(self.redirect_url.clone()))
    }

    /// The verified claims of the ID token and, if the groups are not among them, those of the user info too.
    async fn claims(
        &self,
        code: AuthorizationCode,
        nonce: Nonce,
        verifier: PkceCodeVerifier,
    ) -> Result<Map<String, Value>, Problem> {
        let client = self.discover().await?;
        let tokens = client
            .exchange_code(code)
            .map_err(failed)?
            .set_pkce_verifier(verifier)
            .request_async(&call)
            .await
            .map_err(failed)?;
        let id_token =
            tokens.id_token().ok_or_else(|| Problem::new(StatusCode::BAD_GATEWAY, "the provider sent no ID token"))?;
        let subject = id_token.claims(&client.id_token_verifier(), &nonce).map_err(failed)?.subject().clone();
        let payload = BASE64_URL_SAFE_NO_PAD
            .decode(id_token.to_string().split('.').nth(1).unwrap_or_default())
            .map_err(failed)?;
        let mut claims: Map<String, Value> = serde_json::from_slice(&payload).map_err(failed)?;
        if let (false, Ok(request)) =
            (claims.contains_key(&self.groups_claim), client.user_info(tokens.access_token().clone(), Some(subject)))
        {
            let info: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request_async(&call).await.map_err(failed)?;
            claims.extend(serde_json::to_value(info).map_err(failed)?.as_object().cloned().unwrap_or_default());
        }
        Ok(claims)
    }
}

/// Redirects are not followed, so that the client secret goes only where the provider's metadata says.
async fn call(request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(Duration::from_secs(15))
        .build()?;
    let response = client.execute(request.try_into()?).await?;
    let mut answer = HttpResponse::default();
    (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
    *answer.body_mut() = response.bytes().await?.into();
    Ok(answer)
}

fn configured(api: &Api) -> Result<&Oidc, Problem> {
    api.settings.oidc.as_ref().ok_or_else(|| Problem::not_found("the server's config has no [oidc] section"))
}

fn failed(error: impl std::error::Error) -> Problem {
    let causes: Vec<_> = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
        .map(ToString::to_string)
        .collect();
    tracing::warn!("an OpenID Connect login failed: {}", causes.join(": "));
    Problem::new(
        StatusCode::BAD_GATEWAY,
        "the login could not be completed with the provider; the server's log says why",
    )
}

fn default_label() -> String {
    "single sign-on".into()
}

fn default_scopes() -> Vec<Scope> {
    ["profile", "email"].map(|scope| Scope::new(scope.into())).into()
}

fn default_groups_claim() -> String {
    "groups".into()
}
