//! The `amqp` adapters: AMQP 0-9-1, as RabbitMQ speaks it.

mod receive;
mod send;

use async_compat::Compat;
use expr::Place;
use lapin::tcp::{AsyncTcpStream, RustlsConnector};
use lapin::types::ShortString;
use lapin::uri::{AMQPAuthority, AMQPQueryString, AMQPUri, AMQPUserInfo};
use lapin::{Connection, ConnectionProperties};
use model::Setup;
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::receive::receiver;
pub(crate) use self::send::sender;
use crate::remote::{Encryption, Protocol, Server, ServerConfig};

const AMQP: Protocol = Protocol { scheme: "amqp", ports: &[(Encryption::Tls, 5671), (Encryption::None, 5672)] };
const HEARTBEAT_SECONDS: u16 = 20;

#[derive(Deserialize, JsonSchema)]
struct HostConfig {
    /// The broker's virtual host.
    #[serde(default = "default_virtual_host")]
    virtual_host: String,
}

struct Rabbit {
    server: Server,
    virtual_host: ShortString,
}

impl Rabbit {
    fn new(server: ServerConfig, config: HostConfig, setup: &Setup) -> Option<Rabbit> {
        if server.authentication.is_none() {
            setup.problem("`authentication` is missing");
        }
        let (server, virtual_host) =
            Server::new(server, &AMQP, setup).zip(fixed_name("virtual_host", &config.virtual_host, setup))?;
        Some(Rabbit { server, virtual_host })
    }

    async fn connect(&self) -> Result<Connection, String> {
        let server = &self.server;
        let steps = async {
            let login = server.login.as_ref().ok_or("the port has no `authentication`")?;
            let userinfo = AMQPUserInfo { username: login.username.clone(), password: login.password.expose().into() };
            let uri = AMQPUri {
                authority: AMQPAuthority { userinfo, host: server.host.clone(), port: server.port },
                vhost: self.virtual_host.to_string(),
                query: AMQPQueryString { heartbeat: Some(HEARTBEAT_SECONDS), ..AMQPQueryString::default() },
                ..AMQPUri::default()
            };
            let tls = if server.encryption == Encryption::Tls { Some(server.trust.config().await?) } else { None };
            let dialler = server.clone();
            let dial = async move |_, _| {
                let stream = AsyncTcpStream::Plain(Compat::new(dialler.dial().await.map_err(std::io::Error::other)?));
                let Some(tls) = &tls else { return Ok(stream) };
                let secured = stream.into_rustls(&RustlsConnector::from(tls.clone()), &dialler.host).await;
                Ok(secured.map_err(|error| std::io::Error::other(Server::failed_handshake(error)))?)
            };
            let runtime = lapin::runtime::default_runtime().map_err(|error| error.to_string())?;
            let properties = ConnectionProperties::default().with_connection_name("wharf".into());
            Connection::connector(uri, runtime, dial, properties).await.map_err(|error| match error.to_string() {
                text if text.contains("ACCESS_REFUSED") => server.refused_login(text),
                text => text,
            })
        };
        server.connect(steps).await
    }
}

fn fixed_name(key: &str, text: &str, setup: &Setup) -> Option<ShortString> {
    let setup = setup.at(key);
    setup.check(short(setup.fixed(text, Place::Setting)?))
}

fn short(text: String) -> Result<ShortString, String> {
    ShortString::try_new(text).map_err(|_| "AMQP allows no more than 255 bytes here".into())
}

fn default_virtual_host() -> String {
    "/".into()
}
