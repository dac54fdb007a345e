//! Checking and presenting an Application's authentications.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use model::Setup;
use model::document::Authentication;

use super::headers::{parse_name, parse_value};

pub(super) struct Credentials {
    authentication: Authentication,
    header: HeaderName,
    /// What is presented. A signature has none, since it depends on the body.
    value: Option<HeaderValue>,
}

impl Credentials {
    pub fn new(name: &str, setup: &Setup) -> Option<Credentials> {
        let setup = setup.at("authentication");
        let authentication = setup.authentication(name)?.clone();
        let unusable = |cause: String| format!("`{name}` cannot be used over HTTP: {cause}");
        if matches!(authentication, Authentication::Oauth2(_)) {
            return setup.check(Err(format!("`{name}` gets tokens for a send port, and cannot check a caller's")));
        }
        if !matches!(
            authentication,
            Authentication::ApiKey { .. }
                | Authentication::Basic { .. }
                | Authentication::Bearer { .. }
                | Authentication::Hmac(_)
        ) {
            return setup.check(Err(unusable(
                "it is a key for pipeline components or other adapters, not a way to log in".into(),
            )));
        }
        let header = setup.check(parse_name(header_of(&authentication)).map_err(unusable))?;
        let mut value = setup.check(parse_value(present(&authentication, b"")).map_err(unusable))?;
        value.set_sensitive(true);
        let value = (!matches!(authentication, Authentication::Hmac(_))).then_some(value);
        Some(Credentials { authentication, header, value })
    }

    pub fn add_to(&self, headers: &mut HeaderMap, body: &[u8]) -> Result<(), String> {
        let value = self.value.clone().map_or_else(|| parse_value(present(&self.authentication, body)), Ok)?;
        headers.insert(&self.header, value);
        Ok(())
    }

    /// Whether the headers admit a request, as far as can be told before its body is read.
    pub fn admit(&self, headers: &HeaderMap) -> bool {
        let Some(offered) = headers.get(&self.header) else { return false };
        let after = |scheme: &str| {
            let (named, rest) = offered.as_bytes().split_at_checked(scheme.len())?;
            named.eq_ignore_ascii_case(scheme.as_bytes()).then(|| rest.trim_ascii())
        };
        match &self.authentication {
            Authentication::ApiKey { key, .. } => key.matches(offered.as_bytes()),
            Authentication::Bearer { token } => after("Bearer ").is_some_and(|offered| token.matches(offered)),
            Authentication::Basic { username, password } => {
                let pair = after("Basic ").and_then(|encoded| BASE64_STANDARD.decode(encoded).ok()).unwrap_or_default();
                let offered = pair.strip_prefix(username.as_bytes()).and_then(|rest| rest.strip_prefix(b":"));
                offered.is_some_and(|offered| password.matches(offered))
            }
            Authentication::Hmac(_) => true,
            _ => false,
        }
    }

    pub fn signs_body(&self) -> bool {
        self.value.is_none()
    }

    /// The rest of the check. `body` is as it was sent, before any `Content-Encoding` is undone.
    pub fn admit_body(&self, headers: &HeaderMap, body: &[u8]) -> bool {
        let Authentication::Hmac(hmac) = &self.authentication else { return true };
        let signature = headers.get(&self.header).and_then(|value| value.to_str().ok());
        signature.is_some_and(|signature| hmac.verify(body, signature))
    }

    /// What a refused sender is told, and its `WWW-Authenticate`.
    pub fn challenge(&self) -> (String, &'static str) {
        let (what, scheme) = match self.authentication {
            Authentication::ApiKey { .. } => ("API key", "ApiKey"),
            Authentication::Basic { .. } => ("user name and password", r#"Basic realm="wharf", charset="UTF-8""#),
            Authentication::Bearer { .. } => ("bearer token", "Bearer"),
            _ => ("signature of the body", "Signature"),
        };
        (format!("the header {} must hold the right {what}", header_of(&self.authentication)), scheme)
    }

    /// Blanks the credential in what a destination answered, since some echo the request.
    pub fn redact(&self, text: &str) -> String {
        let (secret, presented) = match &self.authentication {
            Authentication::ApiKey { key: secret, .. }
            | Authentication::Basic { password: secret, .. }
            | Authentication::Bearer { token: secret } => (secret.expose(), present(&self.authentication, b"")),
            _ => {
                return text.into();
            }
        };
        text.replace(presented.trim_start_matches("Basic "), "<secret>").replace(secret, "<secret>")
    }
}

pub(super) fn header_of(authentication: &Authentication) -> &str {
    match authentication {
        Authentication::ApiKey { header, .. } => header,
        Authentication::Hmac(hmac) => &hmac.header,
        Authentication::Basic { .. } | Authentication::Bearer { .. } => "Authorization",
        _ => "",
    }
}

pub(super) fn present(authentication: &Authentication, body: &[u8]) -> String {
    match authentication {
        Authentication::ApiKey { key, .. } => key.expose().into(),
        Authentication::Basic { username, password } => {
            format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", username.0, password.expose())))
        }
        Authentication::Bearer { token } => format!("Bearer {}", token.expose()),
        Authentication::Hmac(hmac) => hmac.sign(body),
        _ => String::new(),
    }
}
