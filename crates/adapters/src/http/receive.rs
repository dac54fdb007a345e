//! The `http` receive adapter.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use expr::Place;
use http_body_util::Full;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Response, StatusCode};
use indexmap::IndexMap;
use model::adapter::{BoxFuture, Incoming, Intake, Kind, Outgoing, Payload, Receipt, Receiver, Refusal};
use model::document::Text;
use model::{Budget, Context, Id, Room, Setup};
use schemars::JsonSchema;
use serde::Deserialize;

use super::body::{self, Encoding, Unread};
use super::credentials::Credentials;
use super::headers::{self, Hidden, Written};
use super::problem::Problem;
use super::routes::{Path, Route};
use super::{HttpPorts, Peer, parse_method};
use crate::setting::Setting;

/// Takes requests at one path of the server's HTTP listener.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HttpReceive {
    /// Such as `/orders`, or `/orders/{id}`, whose last part is then `{{Context.Path.id}}`.
    path: String,
    /// The methods that the port takes.
    #[serde(default = "default_methods")]
    methods: Vec<String>,
    /// The authentication that every request must pass. State this or `anonymous`.
    authentication: Option<String>,
    /// Take requests from anyone.
    #[serde(default)]
    anonymous: bool,
    /// Two-way: the status of the answer. The default is 200.
    status: Option<Text>,
    /// Two-way: headers of the answer.
    #[serde(default)]
    headers: IndexMap<String, Text>,
    /// Two-way: the answer's `Content-Type`. The default is the response's own, or else that of its format.
    content_type: Option<Text>,
}

const CONTEXT: &[&str] = &["Method", "Path", "Path.*", "Query.*", "Header.*", "RemoteAddress", "ClientSubject"];
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// For signed bodies that a port will not take, and reads only to know whether their senders may be told so.
static SPARE: LazyLock<Arc<Budget>> = LazyLock::new(|| Budget::new(16 << 20));

struct Port {
    ports: HttpPorts,
    path: Path,
    methods: Vec<Method>,
    credentials: Option<Credentials>,
    hidden: Hidden,
    two_way: bool,
    status: Setting<StatusCode>,
    headers: Written,
}

/// A port that has been started.
pub(super) struct Listening {
    port: Arc<Port>,
    intake: Arc<dyn Intake>,
}

/// One request.
pub(super) struct Call {
    pub head: Parts,
    pub body: hyper::body::Incoming,
    /// Set once reading has begun, to the whole body if that went well.
    pub received: Option<Option<Bytes>>,
    pub peer: Arc<Peer>,
}

pub(crate) fn receiver(ports: &HttpPorts) -> Kind<dyn Receiver> {
    let ports = ports.clone();
    Kind::new("http", CONTEXT, move |config, setup| Some(Arc::new(Port::new(config, &ports, setup)?) as _))
}

impl Port {
    fn new(config: HttpReceive, ports: &HttpPorts, setup: &Setup) -> Option<Port> {
        config.check(setup);
        let at_path = setup.at("path");
        let path = at_path.fixed(&config.path, Place::Setting).and_then(|path| at_path.check(Path::parse(&path)));
        let at_methods = setup.at("methods");
        let method = |text: &String| at_methods.check(parse_method(at_methods.fixed(text, Place::Setting)?));
        let methods: indexmap::IndexSet<Method> = config.methods.iter().filter_map(method).collect();
        if let Some(path) = &path {
            methods.iter().for_each(|method| at_path.exclusive(format!("{method} {}", path.shape())));
        }
        let headers = Written::new(&config.headers, config.content_type.as_ref(), setup);
        let status = config.status.as_deref().unwrap_or("200");
        let status = Setting::new(status, Place::Setting, parse_status, &setup.at("status"));
        let credentials = match &config.authentication {
            Some(name) => Some(Credentials::new(name, setup)?),
            None => None,
        };
        Some(Port {
            ports: ports.clone(),
            path: path?,
            methods: methods.into_iter().collect(),
            credentials,
            hidden: Hidden::new(setup),
            two_way: setup.two_way,
            status: status?,
            headers,
        })
    }
}

impl HttpReceive {
    fn check(&self, setup: &Setup) {
        let unreadable = |key| setup.problems.was_dropped(&setup.location.at(key));
        match (&self.authentication, self.anonymous) {
            (None, false) if !unreadable("authentication") && !unreadable("anonymous") => {
                setup.problem("say who may call: name an `authentication`, or state `anonymous: true`");
            }
            (Some(_), true) => setup.at("anonymous").problem("a port with an `authentication` is not `anonymous`"),
            _ => {}
        }
        if self.methods.is_empty() {
            setup.at("methods").problem("list at least one method");
        }
        let answering = [
            ("status", self.status.is_some()),
            ("headers", !self.headers.is_empty()),
            ("content_type", self.content_type.is_some()),
        ];
        for (key, _) in answering.into_iter().filter(|(_, stated)| *stated && !setup.two_way) {
            setup.at(key).problem(format!("`{key}` is only for two-way ports; a one-way port answers 202"));
        }
    }
}

impl Receiver for Port {
    fn start(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>> {
        let port = Listening { port: self.clone(), intake: intake.clone() };
        let registration =
            self.ports.routes.add(Route { path: self.path.clone(), methods: self.methods.clone(), port });
        // The requests in hand belong to their connections, which the listener waits for.
        Box::pin(async move {
            intake.closed().await;
            drop(registration);
            Ok(())
        })
    }

    fn listens(&self) -> bool {
        true
    }

    /// The status and headers travel as the payload's context, to [`answered`].
    fn answer(&self, outgoing: &Outgoing<'_>) -> Result<Payload, String> {
        let (mut context, mut headers) = (Context::with_capacity(2, 64), HeaderMap::new());
        context.push(STATUS, self.status.get(outgoing.scope)?.as_str());
        self.headers.render(outgoing, &mut headers)?;
        headers.iter().for_each(|(name, value)| context.push(name.as_str(), String::from_utf8_lossy(value.as_bytes())));
        Ok(Payload { bytes: outgoing.bytes.clone(), content_type: headers::content_type(&headers), context })
    }
}

/// No header can have this name.
const STATUS: &str = ":status";

impl Listening {
    pub async fn take(&self, call: &mut Call, path: &Path) -> Result<Response<Full<Bytes>>, Problem> {
        let (bytes, room) = self.read(call).await?;
        let (content_type, context) = (headers::content_type(&call.head.headers), self.context(call, path));
        let payload = Payload { bytes, content_type, context };
        let incoming = Incoming { can_refuse: true, ..Incoming::new(payload, room) };
        Ok(match self.port.two_way {
            true => answered(self.intake.request(incoming).await?),
            false => accepted(self.intake.accept(incoming).await?),
        })
    }

    /// Credentials come first, so that a stranger learns nothing of the port, not even that it is stopped.
    async fn read(&self, call: &mut Call) -> Result<(Bytes, Room), Problem> {
        let (credentials, limits) = (self.port.credentials.as_ref(), self.intake.limits());
        if let Some(credentials) = credentials.filter(|credentials| !credentials.admit(&call.head.headers)) {
            return Err(unauthorized(credentials));
        }
        body::check_length(&call.body, limits.body)?;
        let encoding = Encoding::of(&call.head.headers)?;
        let (mut room, refusal) = match self.intake.room() {
            Ok(room) => (room, None),
            Err(refusal) if credentials.is_some_and(Credentials::signs_body) => (SPARE.take(0), Some(refusal)),
            Err(refusal) => return Err(refusal.into()),
        };
        let bytes = call.receive(limits.body, &mut room).await?;
        if let Some(credentials) = credentials.filter(|credentials| !credentials.admit_body(&call.head.headers, &bytes))
        {
            return Err(unauthorized(credentials));
        }
        refusal.map_or(Ok(()), Err::<(), Refusal>)?;
        match encoding {
            Some(encoding) => Ok(encoding.decode(bytes, limits.decompressed, room).await?),
            None => Ok((bytes, room)),
        }
    }

    fn context(&self, call: &Call, path: &Path) -> Context {
        let Parts { method, uri, headers, .. } = &call.head;
        let mut context = self.port.hidden.context(headers);
        context.push("Method", method);
        context.push("Path", uri.path());
        context.push("RemoteAddress", &call.peer.ip);
        call.peer.subject.iter().for_each(|subject| context.push("ClientSubject", subject));
        path.values(uri.path()).for_each(|(name, value)| context.push_in("Path", name, value));
        let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        query.for_each(|(name, value)| context.push_in("Query", &name, value));
        context
    }
}

impl Call {
    /// Whether another port could still be given the whole request.
    pub fn can_start_over(&self) -> bool {
        !matches!(self.received, Some(None))
    }

    async fn receive(&mut self, limit: u64, room: &mut Room) -> Result<Bytes, Unread> {
        let bytes = match self.received.replace(None).flatten() {
            Some(bytes) if room.grow(bytes.len() as u64) => bytes,
            Some(_) => return Err(Unread::NoRoom),
            None => body::read(&mut self.body, limit, LONGEST_SILENCE, |bytes| room.grow(bytes)).await?,
        };
        self.received = Some(Some(bytes.clone()));
        Ok(bytes)
    }
}

fn accepted(Receipt { flow, published, failed, repeat }: Receipt) -> Response<Full<Bytes>> {
    use std::fmt::Write;
    let (mut body, repeat) = (String::with_capacity(80), if repeat { r#","repeat":true"# } else { "" });
    let _infallible = write!(body, r#"{{"flow_id":"{flow}","published":{published},"failed":{failed}{repeat}}}"#);
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = StatusCode::ACCEPTED;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

fn answered((flow, answer): (Id, Payload)) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(answer.bytes));
    *response.status_mut() = answer.context.get(STATUS).and_then(|code| code.parse().ok()).unwrap_or_default();
    let flow = flow.to_string();
    let header = |(name, value): (&str, &str)| {
        Some((name.parse::<HeaderName>().ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
    };
    response.headers_mut().extend(answer.context.iter().chain([("wharf-flow-id", flow.as_str())]).filter_map(header));
    response
}

fn unauthorized(credentials: &Credentials) -> Problem {
    let (detail, challenge) = credentials.challenge();
    Problem::new(StatusCode::UNAUTHORIZED, detail).with_header(header::WWW_AUTHENTICATE, challenge)
}

fn parse_status(text: String) -> Result<StatusCode, String> {
    let status = text.trim().parse().ok().filter(|status: &StatusCode| (200..600).contains(&status.as_u16()));
    status.ok_or_else(|| format!("{} is not an HTTP status, which is from 200 to 599", expr::quote(&text)))
}

fn default_methods() -> Vec<String> {
    vec!["POST".into()]
}
