//! The `kafka` adapters.

mod receive;
mod send;

use expr::Place;
use krafka::Kafka;
use krafka::auth::{AuthConfig, TlsConfig};
use krafka::error::KrafkaError;
use model::Setup;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::receive::receiver;
pub(crate) use self::send::sender;
use crate::remote::{Encryption, Protocol, Server, ServerConfig, with_causes};

const KAFKA: Protocol = Protocol { scheme: "kafka", ports: &[(Encryption::Tls, 9093), (Encryption::None, 9092)] };

#[derive(Deserialize, JsonSchema)]
struct ClusterConfig {
    /// More brokers to ask about the cluster when `host` is down, each as `host:port`.
    #[serde(default)]
    other_brokers: Vec<String>,
    /// How the `authentication` is presented.
    #[serde(default)]
    mechanism: Mechanism,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mechanism {
    #[default]
    Plain,
    ScramSha256,
    ScramSha512,
}

struct Cluster {
    server: Server,
    brokers: String,
    mechanism: Mechanism,
}

impl Cluster {
    fn new(server: ServerConfig, config: ClusterConfig, setup: &Setup) -> Option<Cluster> {
        let other = |(index, text): (usize, &String)| {
            let setup = setup.at("other_brokers").at(index);
            let has_port = |text: &String| text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
            setup.check(
                Some(setup.fixed(text, Place::Setting)?)
                    .filter(has_port)
                    .ok_or("a broker is written like kafka2.example.com:9093"),
            )
        };
        let others: Vec<_> = config.other_brokers.iter().enumerate().filter_map(other).collect();
        let server = Server::new(server, &KAFKA, setup)?;
        Some(Cluster {
            brokers: [vec![server.to_string()], others].concat().join(","),
            server,
            mechanism: config.mechanism,
        })
    }

    async fn connect(&self) -> Result<Kafka, String> {
        let server = &self.server;
        let mut security = match (&server.login, self.mechanism) {
            (None, _) => AuthConfig::plaintext(),
            (Some(login), Mechanism::Plain) => AuthConfig::sasl_plain(&login.username, login.password.expose()),
            (Some(login), Mechanism::ScramSha256) => {
                AuthConfig::sasl_scram_sha256(&login.username, login.password.expose())
            }
            (Some(login), Mechanism::ScramSha512) => {
                AuthConfig::sasl_scram_sha512(&login.username, login.password.expose())
            }
        };
        if server.encryption == Encryption::Tls {
            let tls = server
                .trust
                .ca
                .iter()
                .fold(TlsConfig::new().with_native_roots(), |tls, ca| tls.with_ca_cert_pem(ca.clone()));
            let identity = server.trust.identity.iter();
            security = security.with_tls(
                identity
                    .fold(tls, |tls, (chain, key)| tls.with_client_cert_pem(chain.clone(), Vec::from(key.expose()))),
            );
        }
        // Within one attempt there is then time to ask a partition's new leader.
        let request = server.timeout.0 / 3;
        let builder =
            Kafka::builder(&self.brokers).client_id("wharf").security(security).allow_auto_create_topics(true);
        let connect = builder.connect_timeout(request).request_timeout(request).connect();
        let describe = |error| match (&error, with_causes(&error)) {
            (_, text) if text.contains("certificate") || text.contains("TLS") => Server::failed_handshake(text),
            (KrafkaError::Auth { .. }, text) => server.refused_login(text),
            (_, text) => text,
        };
        server.connect(async { connect.await.map_err(describe) }).await
    }

    /// What a test of the connection says. It creates no topic.
    async fn check(&self, topic: Option<&str>) -> Result<String, String> {
        let (kafka, server) = (self.connect().await?, &self.server);
        let Some(topic) = topic else { return Ok(server.verified()) };
        let consumer = server.ask(kafka.consumer_without_group().metrics_push(false).build()).await?;
        let known = server.ask(consumer.fetch_metadata(None)).await?.topics;
        let _gone = server.ask(consumer.close()).await;
        match known.iter().find(|known| known.name == topic) {
            Some(found) => {
                Ok(format!("{}, and {topic} has {} partition(s)", server.verified(), found.partitions.len()))
            }
            None => Err(format!("{}, but it shows no topic {topic}", server.verified())),
        }
    }
}

fn parse_topic(text: String) -> Result<String, String> {
    let is_valid =
        (1..250).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if is_valid {
        Ok(text)
    } else {
        Err(format!("{} is not a topic, which has only letters, digits, `.`, `_` and `-`", expr::quote(&text)))
    }
}
