//! Where a server is, and how to connect to it.

use std::fmt::{self, Debug, Display};
use std::time::Duration;

use expr::Place;
use model::Setup;
use model::document::{Authentication, Period, Secret};
use rustls::pki_types::ServerName;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::tls::Trust;

/// Short enough that a port which waits for its destination probes it every ten seconds.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(7);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ServerConfig<Host = String> {
    /// The server's name or address.
    pub host: Host,
    /// The default is the protocol's usual one for the `encryption`.
    pub port: Option<u16>,
    /// The default is the protocol's usual way to use TLS. The server's certificate is always verified.
    pub encryption: Option<Encryption>,
    /// A `basic` authentication to log in with.
    pub authentication: Option<String>,
    /// A `certificate` authentication that holds authorities to trust, besides the system's.
    pub ca: Option<String>,
    /// A `certificate` authentication, with its private key, to present.
    pub client_certificate: Option<String>,
    /// The longest wait for the server.
    #[serde(default = "default_timeout")]
    pub timeout: Period,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encryption {
    /// TLS, as the protocol has it from the start of a connection.
    Tls,
    /// The connection switches to TLS before it logs in, or else fails. For SMTP, IMAP and FTP.
    Starttls,
    /// Messages and passwords travel in the clear.
    None,
}

pub(crate) struct Protocol {
    pub scheme: &'static str,
    /// The encryptions that it has, each with its usual port. The first is the default.
    pub ports: &'static [(Encryption, u16)],
}

/// It shows as `host:port`.
#[derive(Clone)]
pub(crate) struct Server {
    scheme: &'static str,
    pub host: String,
    pub port: u16,
    pub encryption: Encryption,
    pub login: Option<Login>,
    pub trust: Trust,
    pub timeout: Period,
}

#[derive(Clone)]
pub(crate) struct Login {
    pub username: String,
    pub password: Secret,
}

/// A connection, with or without TLS.
pub(crate) type Stream = Box<dyn Io>;

pub(crate) trait Io: AsyncRead + AsyncWrite + Debug + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Debug + Send + Sync + Unpin> Io for T {}

impl Server {
    pub fn new(config: ServerConfig, protocol: &Protocol, setup: &Setup) -> Option<Server> {
        let at_host = setup.at("host");
        let host = at_host.fixed(&config.host, Place::Setting).and_then(|text| at_host.check(parse_host(&text)));
        let encryption = config.encryption.unwrap_or(protocol.ports[0].0);
        let usual = protocol.ports.iter().find(|(known, _)| *known == encryption);
        let usual = setup.at("encryption").check(usual.ok_or("this protocol has no STARTTLS; use `tls` or `none`"));
        if encryption == Encryption::None && (config.ca.is_some() || config.client_certificate.is_some()) {
            setup.at("encryption").problem("certificates have no use without encryption");
        }
        if config.timeout.0.is_zero() {
            setup.at("timeout").problem("`timeout` must be more than zero");
        }
        Some(Server {
            scheme: protocol.scheme,
            login: config.authentication.and_then(|name| login(&name, &setup.at("authentication"))),
            trust: Trust::new(config.ca.as_deref(), config.client_certificate.as_deref(), setup),
            host: host?,
            port: config.port.unwrap_or(usual?.1),
            encryption,
            timeout: config.timeout,
        })
    }

    /// For tracking.
    pub fn url(&self, path: impl Display) -> String {
        format!("{}://{self}/{path}", self.scheme)
    }

    /// What a test of the connection says when it has got in.
    pub fn verified(&self) -> String {
        let certificate = if self.encryption == Encryption::None { "" } else { " has a trusted certificate and" };
        let login =
            self.login.as_ref().map_or("connections".into(), |login| format!("the login of {}", login.username));
        format!("{self}{certificate} takes {login}")
    }

    /// Bounds the steps from dialling to being logged in, and names the server in their error.
    pub async fn connect<T>(&self, steps: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        // Less than an attempt's own limit, which would not know that nothing was sent.
        let connected = tokio::time::timeout(self.timeout.0.mul_f32(0.9), Box::pin(steps)).await;
        let connected = connected.unwrap_or_else(|_| Err(format!("{}; check `port` and `encryption`", self.silence())));
        connected.map_err(|cause| format!("cannot connect to {self}: {cause}"))
    }

    /// Bounds one exchange on a connection.
    pub async fn ask<T, E: Display>(&self, exchange: impl Future<Output = Result<T, E>>) -> Result<T, String> {
        let answer = tokio::time::timeout(self.timeout.0, exchange).await.map_err(|_| self.silence());
        answer.and_then(|answer| answer.map_err(|error| error.to_string())).map_err(|cause| format!("{self}: {cause}"))
    }

    pub fn silence(&self) -> String {
        format!("there was no answer within the `timeout` of {}", self.timeout)
    }

    pub fn refused_login(&self, answer: impl Display) -> String {
        match &self.login {
            Some(login) => format!("the user name or password of {} was refused: {answer}", login.username),
            None => format!("it wants a login, and the port has no `authentication`: {answer}"),
        }
    }

    pub async fn dial(&self) -> Result<TcpStream, String> {
        let dialled = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect((&*self.host, self.port))).await;
        let stream = dialled.map_err(|_| "the host does not answer")?.map_err(|error| error.to_string())?;
        stream.set_nodelay(true).map_err(|error| error.to_string())?;
        Ok(stream)
    }

    /// Dials, with the handshake if TLS is there from the start.
    pub async fn open(&self) -> Result<Stream, String> {
        let stream = Box::new(self.dial().await?);
        if self.encryption == Encryption::Tls { self.secure(stream).await } else { Ok(stream) }
    }

    pub async fn secure(&self, stream: Stream) -> Result<Stream, String> {
        let name = ServerName::try_from(self.host.clone()).map_err(|error| error.to_string())?;
        let secured = TlsConnector::from(self.trust.config().await?).connect(name, stream).await;
        Ok(Box::new(secured.map_err(Server::failed_handshake)?))
    }

    pub fn failed_handshake(error: impl Display) -> String {
        format!("TLS failed: {error}; check `ca`, `port` and `encryption`")
    }
}

impl Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Server { host, port, .. } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// `setup` is at the setting that names the authentication.
pub(crate) fn login(name: &str, setup: &Setup) -> Option<Login> {
    match setup.authentication(name)? {
        Authentication::Basic { username, password } => {
            Some(Login { username: username.0.clone(), password: password.clone() })
        }
        _ => setup.check(Err(format!("`{name}` must be a `basic` authentication, with a user name and password"))),
    }
}

/// An error with those beneath it, which many libraries leave out of their own words.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
}

/// The text may be a URL with a password, so an error leaves it out.
fn parse_host(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    if let Ok(address) = text.trim_matches(['[', ']']).parse::<std::net::IpAddr>() {
        return Ok(address.to_string());
    }
    let host = url::Host::parse(text).map(|host| host.to_string());
    host.map_err(|_| "a host is a name like example.com or an address, with no scheme, port or path")
}

pub(crate) fn default_timeout() -> Period {
    Period::seconds(30)
}
