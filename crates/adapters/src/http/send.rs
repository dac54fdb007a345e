//! The `http` send adapter.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use expr::{Expression, Place};
use http_body_util::Full;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use indexmap::IndexMap;
use model::adapter::{Attempt, BoxFuture, Delivery, Kind, Outgoing, Payload, SendError, Sender, Trouble};
use model::document::{Authentication, Period, Text};
use model::{Budget, Limits, Setup};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};

use super::body::{self, Encoding, Unread};
use super::client::{Clients, Proxy};
use super::credentials::{self, Credentials};
use super::headers::{self, Hidden, Written};
use super::multipart::{Form, PartConfig};
use super::oauth2::Tokens;
use super::parse_method;
use super::pool::{Reply, Unanswered};
use super::target::{self, AllowedHost, Target};
use crate::setting::Setting;
use crate::tls::Trust;

/// Sends each message as the body of one request.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HttpSend {
    /// An `http://` or `https://` address. A token that starts it is inserted as it is, and others are percent-encoded.
    url: String,
    /// `GET` and `HEAD` send no body.
    #[serde(default = "default_method")]
    method: String,
    /// Headers of the request. They may replace `Idempotency-Key` and `User-Agent`.
    #[serde(default)]
    headers: IndexMap<String, Text>,
    /// The default is the received one while the body is unchanged, and else that of the Message Type's format.
    content_type: Option<Text>,
    /// For one attempt, from connecting to the end of the reply.
    #[serde(default = "default_timeout")]
    timeout: Period,
    /// The authentication to present.
    authentication: Option<String>,
    /// Statuses that count as a response, besides 2xx.
    #[serde(default)]
    accept_status: Vec<u16>,
    /// An expression over the reply. While it is true the attempt has failed and is retried, whatever the status.
    retry_when: Option<Text>,
    /// The hosts that the port may call, such as `erp.example.com`, `*.example.com` or `10.0.0.5:8443`. It is needed
    /// when a message can choose the host, and it binds redirects too.
    #[serde(default)]
    allowed_hosts: Vec<String>,
    /// Sends a form, as a browser uploads files, instead of the bare message.
    multipart: Option<Vec<PartConfig>>,
    /// A `certificate` authentication that holds authorities to trust, besides the system's.
    ca: Option<String>,
    /// A `certificate` authentication, with its private key, to present.
    client_certificate: Option<String>,
    /// The `http://` address of a proxy to go through.
    proxy: Option<String>,
    /// A `basic` authentication to present to the proxy.
    proxy_authentication: Option<String>,
}

const CONTEXT: &[&str] = &["StatusCode", "Header.*"];
const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");
const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("wharf/", env!("CARGO_PKG_VERSION")));
const MOST_REDIRECTS: usize = 10;
/// How much of a failure's reply is kept.
const EXCERPT_CHARS: usize = 4096;

struct Port {
    clients: Arc<Clients>,
    url: Setting<Arc<Target>>,
    /// Set if every message goes to the same host, so that one failure to connect speaks for all.
    one_host: Option<Arc<Target>>,
    allowed_hosts: Vec<AllowedHost>,
    method: Setting<Method>,
    headers: Written,
    credentials: Option<Credentials>,
    tokens: Option<Tokens>,
    form: Option<Form>,
    timeout: Period,
    accept_status: Vec<u16>,
    retry_when: Option<Expression>,
    /// Whether anything depends on the body of a reply.
    needs_reply: bool,
    hidden: Hidden,
    limits: Limits,
}

struct Shared(Arc<Port>);

struct Call {
    port: Arc<Port>,
    target: Arc<Target>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
}

pub(crate) fn sender() -> Kind<dyn Sender> {
    let clients = Arc::default();
    Kind::new("http", CONTEXT, move |config, setup| {
        Some(Arc::new(Shared(Port::new(config, &clients, setup)?.into())) as _)
    })
}

impl Port {
    fn new(config: HttpSend, clients: &Arc<Clients>, setup: &Setup) -> Option<Port> {
        let (at_url, at_hosts) = (setup.at("url"), setup.at("allowed_hosts"));
        let host = |text: &String| at_hosts.check(AllowedHost::parse(&at_hosts.fixed(text, Place::Setting)?));
        let allowed_hosts: Vec<_> = config.allowed_hosts.iter().filter_map(host).collect();
        let url = Setting::new(&config.url, Place::Url, Target::parse, &at_url);
        let known = match &url {
            Some(Setting::Fixed(target)) => Some(Ok(target.clone())),
            Some(Setting::Varying { template, .. }) => target::fixed_start(template).map(Target::parse),
            None => None,
        };
        let one_host = known.clone().and_then(Result::ok);
        match known {
            Some(target) => _ = at_url.check(target.and_then(|target| target.check(&allowed_hosts))),
            None if url.is_some() && config.allowed_hosts.is_empty() => {
                at_url.problem("a message can choose this URL's host, so list those it may choose in `allowed_hosts`");
            }
            None => {}
        }
        if config.timeout.0.is_zero() {
            setup.at("timeout").problem("`timeout` must be more than zero");
        }
        if let Some(code) = config.accept_status.iter().find(|code| !(200..600).contains(*code)) {
            setup.at("accept_status").problem(format!("{code} is not an HTTP status, which is from 200 to 599"));
        }
        if config.multipart.is_some() && config.content_type.is_some() {
            setup.at("content_type").problem("a `multipart` form has its own content type; state one on its part");
        }
        let (trust, proxy) =
            (Trust::new(config.ca.as_deref(), config.client_certificate.as_deref(), setup), proxy(&config, setup));
        let (credentials, tokens) = match config
            .authentication
            .as_ref()
            .map(|name| (name, setup.application.authentications.get(name.as_str())))
        {
            Some((name, Some(Authentication::Oauth2(grant)))) => {
                let setup = setup.at("authentication");
                (None, setup.authentication(name).and_then(|_| setup.check(Tokens::new(grant))))
            }
            named => (named.and_then(|(name, _)| Credentials::new(name, setup)), None),
        };
        let retry_when = config.retry_when.and_then(|text| setup.at("retry_when").expression(&text));
        Some(Port {
            clients: if trust.is_default() && proxy.is_none() {
                clients.clone()
            } else {
                Clients::new(trust, proxy).into()
            },
            headers: Written::new(&config.headers, config.content_type.as_ref(), setup),
            credentials,
            tokens,
            form: config.multipart.map(|parts| Form::new(&parts, &setup.at("multipart"))),
            method: Setting::new(&config.method, Place::Setting, parse_method, &setup.at("method"))?,
            url: url?,
            one_host,
            allowed_hosts,
            timeout: config.timeout,
            accept_status: config.accept_status,
            needs_reply: setup.two_way || retry_when.is_some(),
            retry_when,
            hidden: Hidden::new(setup),
            limits: setup.limits.clone(),
        })
    }

    fn accepts(&self, status: StatusCode) -> bool {
        status.is_success() || self.accept_status.contains(&status.as_u16())
    }

    async fn read(&self, headers: &HeaderMap, body: &mut Reply) -> Result<Bytes, Unread> {
        // Replies take no room, since the port's `concurrency` bounds their number.
        let bytes = body::read(body, self.limits.body, self.timeout.0, |_| true).await?;
        match Encoding::of(headers)? {
            Some(encoding) => Ok(encoding.decode(bytes, self.limits.decompressed, Budget::new(0).take(0)).await?.0),
            None => Ok(bytes),
        }
    }
}

impl Sender for Shared {
    fn prepare(&self, outgoing: &Outgoing<'_>) -> Result<Box<dyn Delivery>, String> {
        let port = &self.0;
        let (target, method) = (port.url.get(outgoing.scope)?, port.method.get(outgoing.scope)?);
        target.check(&port.allowed_hosts)?;
        let mut headers = HeaderMap::with_capacity(6);
        headers.insert(header::HOST, target.host.clone());
        headers.insert(header::USER_AGENT, USER_AGENT);
        let key = outgoing.key.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()).to_owned();
        headers.insert(IDEMPOTENCY_KEY, headers::parse_value(key)?);
        if let Some(trace) = outgoing.trace {
            headers.insert(TRACEPARENT, headers::parse_value(trace.parent(outgoing.key))?);
            if !trace.state.is_empty() {
                headers.insert(TRACESTATE, headers::parse_value(trace.state.clone())?);
            }
        }
        port.headers.render(outgoing, &mut headers)?;
        let mut body = outgoing.bytes.clone();
        if let Some(form) = &port.form {
            let content_type;
            (content_type, body) = form.render(outgoing)?;
            headers.insert(header::CONTENT_TYPE, headers::parse_value(content_type)?);
        }
        if matches!(method, Method::GET | Method::HEAD) {
            body.clear();
            headers.remove(header::CONTENT_TYPE);
        } else {
            // Also for an empty body, which some servers refuse without it.
            headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        if let Some(credentials) = &port.credentials {
            credentials.add_to(&mut headers, &body)?;
        }
        Ok(Box::new(Call { port: port.clone(), target, method, headers, body }))
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(async {
            let target = self.0.one_host.as_ref().ok_or("messages choose the host, so there is none to test")?;
            let (host, dialled) =
                (target.authority(), tokio::time::timeout(self.0.timeout.0, self.0.clients.dial(&target.uri)).await);
            let dialled = dialled.unwrap_or_else(|_| Err("there was no connection within the `timeout`".into()));
            if !dialled.map_err(|cause| format!("cannot connect to {host}: {cause}"))? {
                return Ok(format!("the proxy takes connections; no request was made, so {host} is untested"));
            }
            let certificate = if target.is_secure() { " with a trusted certificate" } else { "" };
            if let Some(tokens) = &self.0.tokens {
                tokens.get(&self.0.clients, Instant::now() + self.0.timeout.0).await?;
                return Ok(format!(
                    "{host} takes connections{certificate}, and a token was granted; no request was made with it"
                ));
            }
            Ok(format!(
                "{host} takes connections{certificate}; no request was made, so the path and credentials are untested"
            ))
        })
    }
}

impl Delivery for Call {
    fn destination(&self) -> String {
        [self.method.as_str(), " ", self.target.shown()].concat()
    }

    fn settings(&self) -> Vec<(String, String)> {
        let shown = self.port.hidden.context(&self.headers);
        let headers = shown.iter().map(|(name, value)| (name.trim_start_matches("Header."), value));
        let stated = headers.filter(|(name, _)| {
            !["host", "content-length", "user-agent", "idempotency-key", "traceparent"].contains(name)
        });
        stated
            // A form's boundary differs for every run.
            .map(|(name, value)| (name, value.split("; boundary=wharf-").next().unwrap_or(value)))
            .chain(self.target.url.query().map(|query| ("?", query)))
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    fn send<'a>(mut self: Box<Self>, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Payload, SendError>> {
        Box::pin(async move {
            let deadline = Instant::now() + self.port.timeout.0;
            for redirects in 0..=MOST_REDIRECTS {
                let port = self.port.clone();
                let response = match port.tokens.as_ref().filter(|_| redirects == 0) {
                    Some(tokens) => Box::pin(self.exchange_with_token(tokens, deadline)).await?,
                    None => self.exchange(deadline, redirects > 0).await?,
                };
                let status = response.status();
                if !matches!(status.as_u16(), 307 | 308) || self.port.accepts(status) {
                    return self.conclude(response, deadline, attempt).await;
                }
                self.follow(response.headers()).map_err(|cause| SendError {
                    status_code: Some(status.as_u16()),
                    ..SendError::new(Trouble::Permanent, format!("the destination answered {status}, but {cause}"))
                })?;
            }
            Err(SendError::new(
                Trouble::Permanent,
                format!("the destination redirected more than {MOST_REDIRECTS} times"),
            ))
        })
    }
}

impl Call {
    async fn exchange(&self, deadline: Instant, redirected: bool) -> Result<Response<Reply>, SendError> {
        let exchange = self.port.clients.exchange(self.target.is_secure(), deadline, || self.request());
        exchange.await.map_err(|why| self.unanswered(why, redirected))
    }

    /// A kept token may have been revoked, so a request that is refused with one goes once more with a new one.
    async fn exchange_with_token(&mut self, tokens: &Tokens, deadline: Instant) -> Result<Response<Reply>, SendError> {
        let began = Instant::now();
        loop {
            let token = tokens
                .get(&self.port.clients, deadline)
                .await
                .map_err(|cause| SendError::new(Trouble::Unreachable, cause))?;
            self.headers.insert(header::AUTHORIZATION, token.header.clone());
            let response = self.exchange(deadline, false).await?;
            if response.status() != StatusCode::UNAUTHORIZED || token.got_at >= began {
                return Ok(response);
            }
            tokens.discard(&token).await;
        }
    }

    fn request(&self) -> Request<Full<Bytes>> {
        let mut request = Request::new(Full::new(self.body.clone()));
        (*request.method_mut(), *request.uri_mut()) = (self.method.clone(), self.target.uri.clone());
        *request.headers_mut() = self.headers.clone();
        request
    }

    fn location(&self, headers: &HeaderMap) -> Result<Arc<Target>, String> {
        let location = headers.get(header::LOCATION).ok_or("it gave no Location")?;
        let url =
            self.target.url.join(&String::from_utf8_lossy(location.as_bytes())).map_err(|error| error.to_string());
        url.and_then(Target::new).map_err(|cause| format!("its Location cannot be used: {cause}"))
    }

    fn follow(&mut self, headers: &HeaderMap) -> Result<(), String> {
        let next = self.location(headers)?;
        next.check(&self.port.allowed_hosts)?;
        if self.target.is_secure() && !next.is_secure() {
            return Err(format!("{} is not encrypted", next.shown()));
        }
        if next.url.origin() != self.target.url.origin() {
            // Any of the port's own headers may be a credential, so only those that describe the message go along.
            let kept = [
                header::CONTENT_TYPE,
                header::CONTENT_LENGTH,
                header::CONTENT_ENCODING,
                header::ACCEPT,
                IDEMPOTENCY_KEY,
                TRACEPARENT,
            ];
            let kept = kept.into_iter().filter_map(|name| self.headers.get(&name).cloned().map(|value| (name, value)));
            self.headers = kept.chain([(header::HOST, next.host.clone()), (header::USER_AGENT, USER_AGENT)]).collect();
        }
        self.target = next;
        Ok(())
    }

    fn unanswered(&self, why: Unanswered, redirected: bool) -> SendError {
        let host = self.target.authority();
        match why {
            Unanswered::NoConnection(cause) => {
                let trouble =
                    if self.port.one_host.is_some() && !redirected { Trouble::Unreachable } else { Trouble::Passing };
                SendError::new(trouble, format!("cannot connect to {host}: {cause}"))
            }
            Unanswered::Broken(cause) => SendError::new(Trouble::Passing, format!("{host} gave no answer: {cause}")),
            Unanswered::TimedOut => SendError::new(
                Trouble::Passing,
                format!("{host} gave no answer within the `timeout` of {}", self.port.timeout),
            ),
        }
    }

    /// Reads the reply, and says whether it is a response.
    async fn conclude(
        &self,
        response: Response<Reply>,
        deadline: Instant,
        attempt: Attempt<'_>,
    ) -> Result<Payload, SendError> {
        let (port, (head, mut body)) = (&self.port, response.into_parts());
        let (status, accepted) = (head.status, port.accepts(head.status));
        let failure = |trouble, more: &str, bytes: &[u8]| SendError {
            retry_after: retry_after(&head.headers, SystemTime::now()),
            status_code: Some(status.as_u16()),
            response_body: Some(self.excerpt(bytes)),
            ..SendError::new(trouble, format!("the destination answered {status}{more}"))
        };
        let read = timeout_at(deadline, port.read(&head.headers, &mut body)).await;
        let bytes = match read.unwrap_or(Err(Unread::Stalled(port.timeout.0))) {
            Ok(bytes) => bytes,
            // The status has said all that matters.
            Err(_) if !accepted || !port.needs_reply => Bytes::new(),
            Err(unread) => {
                let passing = matches!(unread, Unread::Stalled(_) | Unread::CutShort(_));
                let trouble = if passing { Trouble::Passing } else { Trouble::Permanent };
                return Err(failure(trouble, &format!(", but {unread}"), b""));
            }
        };
        let mut context = port.hidden.context(&head.headers);
        context.push("StatusCode", status.as_str());
        let reply = Payload { bytes, content_type: headers::content_type(&head.headers), context };
        let (trouble, more) = match port.retry_when.as_ref().map(|condition| (attempt.judge)(condition, &reply)) {
            Some(Ok(true)) => (Trouble::Passing, ", and `retry_when` is true".into()),
            // An error page or an empty reply need not be readable.
            Some(Err(cause)) if accepted && !reply.bytes.is_empty() => {
                (Trouble::Permanent, format!(", but `retry_when` failed: {cause}"))
            }
            _ if accepted => return Ok(reply),
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 425 | 429) => {
                (Trouble::Passing, String::new())
            }
            _ => match self.location(&head.headers) {
                Ok(next) if status.is_redirection() => {
                    (Trouble::Permanent, format!(", with the new address {}", next.shown()))
                }
                _ => (Trouble::Permanent, String::new()),
            },
        };
        Err(failure(trouble, &more, &reply.bytes))
    }

    fn excerpt(&self, reply: &[u8]) -> String {
        // More than is kept, so that a credential which the cut would halve is still found.
        let text = String::from_utf8_lossy(&reply[..reply.len().min(8 * EXCERPT_CHARS)]);
        let token =
            self.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let redacted = self.port.credentials.as_ref().map(|credentials| credentials.redact(&text));
        let redacted = redacted.or_else(|| token.map(|token| text.replace(token, "<secret>")));
        redacted.as_deref().unwrap_or(&text).chars().take(EXCERPT_CHARS).collect()
    }
}

fn proxy(config: &HttpSend, setup: &Setup) -> Option<Proxy> {
    let (at_proxy, at_login) = (setup.at("proxy"), setup.at("proxy_authentication"));
    let login = config.proxy_authentication.as_ref().and_then(|name| {
        at_login.check(config.proxy.as_ref().ok_or("there is no `proxy` to present it to"))?;
        let crate::remote::Login { username, password } = crate::remote::login(name, &at_login)?;
        let basic = Authentication::Basic { username: Text(username), password };
        at_login.check(headers::parse_value(credentials::present(&basic, b"")))
    });
    let target = at_proxy.check(Target::parse(at_proxy.fixed(config.proxy.as_ref()?, Place::Url)?))?;
    if target.is_secure() {
        at_proxy.problem(
            "a proxy's own address starts with http://; what goes through it to an https:// address stays encrypted",
        );
    }
    Some(Proxy::new(target.uri.clone(), login))
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| httpdate::parse_http_date(text).ok()?.duration_since(now).ok())
}

fn default_method() -> String {
    "POST".into()
}

fn default_timeout() -> Period {
    Period::seconds(30)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = httpdate::parse_http_date("Fri, 31 Dec 1999 23:59:00 GMT").unwrap();
        let pause =
            |text: &str| retry_after(&HeaderMap::from_iter([(header::RETRY_AFTER, text.parse().unwrap())]), now);
        assert_eq!(pause("120"), Some(Duration::from_secs(120)));
        assert_eq!(pause("Fri, 31 Dec 1999 23:59:59 GMT"), Some(Duration::from_secs(59)));
        assert_eq!(["-1", "soon", "1e999", "Fri, 31 Dec 1999 00:00:00 GMT"].map(pause), [None; 4]);
    }
}
