//! Sending on a link, and waiting for each message's outcome.

use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use expr::Place;
use fe2o3_amqp::link::SendError as Unsent;
use fe2o3_amqp::types::definitions::SenderSettleMode;
use fe2o3_amqp::types::messaging::{ApplicationProperties, Header, Message, Outcome, Properties};
use indexmap::IndexMap;
use model::adapter::{Kind, Outgoing, Payload, SendError, Sender};
use model::document::Text;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{AMQP, Line, unique_name};
use crate::remote::{
    self, Client, Headers, Rendered, Server, ServerConfig, Shared, optional, passing, permanent, unreachable,
};
use crate::setting::Setting;

/// Sends each message to an AMQP 1.0 broker as a durable one. It counts as sent once the broker accepts it.
#[derive(Deserialize, JsonSchema)]
struct Amqp10Send {
    /// A queue or topic as the broker writes it: `orders`, or `/queues/orders` on RabbitMQ.
    address: String,
    /// The message's subject, which Service Bus also calls its label.
    subject: Option<Text>,
    /// The message's `correlation-id`.
    correlation_id: Option<Text>,
    /// The message's group, which Service Bus calls its session.
    group_id: Option<Text>,
    /// Application properties of the message.
    #[serde(default)]
    headers: IndexMap<String, Text>,
}

struct Publisher {
    server: Server,
    address: String,
    subject: Option<Setting<String>>,
    correlation_id: Option<Setting<String>>,
    group_id: Option<Setting<String>>,
    headers: Headers,
    link: Shared<Link>,
}

struct Link {
    sender: Mutex<fe2o3_amqp::Sender>,
    /// Set while a message is being written, and left so if that fails or is given up half way.
    suspect: AtomicBool,
    line: Mutex<Line>,
}

struct Publication {
    properties: Properties,
    headers: Vec<(String, String)>,
    shown: Vec<(String, String)>,
    bytes: Bytes,
}

pub(crate) fn sender() -> Kind<dyn Sender> {
    crate::parts::kind("amqp10", &[], |(server, config): (ServerConfig, Amqp10Send), setup| {
        let publisher = Publisher {
            subject: optional(config.subject.as_ref(), Ok, &setup.at("subject")),
            correlation_id: optional(config.correlation_id.as_ref(), Ok, &setup.at("correlation_id")),
            group_id: optional(config.group_id.as_ref(), Ok, &setup.at("group_id")),
            headers: Headers::new(&config.headers, setup),
            server: Server::new(server, &AMQP, setup)?,
            address: setup.at("address").fixed(&config.address, Place::Setting)?,
            link: Shared::default(),
        };
        remote::sender(publisher.server.timeout, publisher)
    })
}

impl Client for Publisher {
    type Message = Publication;

    fn render(&self, outgoing: &Outgoing<'_>) -> Result<Publication, String> {
        let mut shown = vec![];
        let mut get = |key: &str, setting: &Option<Setting<String>>| {
            let value = setting.as_ref().map(|setting| setting.get(outgoing.scope)).transpose()?;
            shown.extend(value.clone().map(|value| (key.into(), value)));
            Ok::<_, String>(value)
        };
        let properties = Properties {
            message_id: Some(outgoing.key.to_string().into()),
            content_type: Some(outgoing.content_type.as_str().into()),
            subject: get("subject", &self.subject)?,
            correlation_id: get("correlation_id", &self.correlation_id)?.map(Into::into),
            group_id: get("group_id", &self.group_id)?,
            ..Properties::default()
        };
        Ok(Publication {
            properties,
            headers: self.headers.render(outgoing.scope)?,
            shown,
            bytes: outgoing.bytes.clone(),
        })
    }

    fn destination(&self, _: &Publication) -> String {
        self.server.url(self.address.trim_start_matches('/'))
    }

    async fn send(&self, message: Publication) -> Result<Payload, SendError> {
        let headers = message
            .headers
            .into_iter()
            .fold(ApplicationProperties::builder(), |all, (name, value)| all.insert(name, value));
        let message = Message::builder()
            .header(Header { durable: true, ..Header::default() })
            .properties(message.properties)
            .application_properties(headers.build())
            .data(message.bytes.to_vec())
            .build();
        let (message, server) = (message.into(), &self.server);
        let mut is_first = true;
        let (link, outcome) = loop {
            let link = self.link.get(|_| true, self.attach()).await.map_err(unreachable)?;
            match link.write(&message).await {
                Ok(outcome) => break (link, outcome),
                Err(Some(Unsent::MessageSizeExceeded(error))) => {
                    return Err(permanent(format!("{server} takes no message so large: {error}")));
                }
                Err(error) => {
                    self.link.discard(&link).await;
                    // Brokers detach a link that has been idle, which shows only now, before anything is sent.
                    if !std::mem::take(&mut is_first) {
                        return Err(passing(format!(
                            "the link to {server} was lost{}",
                            error.map(|error| format!(": {error}")).unwrap_or_default()
                        )));
                    }
                }
            }
        };
        match outcome.await {
            Ok(Outcome::Accepted(_)) => Ok(Payload::default()),
            Ok(Outcome::Rejected(rejected)) => {
                let cause = rejected.error.map(|error| format!(": {error}")).unwrap_or_default();
                Err(passing(format!("{server} rejected the message{cause}")))
            }
            Ok(_) => {
                Err(passing(format!("{server} did not take the message, as when no queue is bound to the address")))
            }
            Err(error) => {
                self.link.discard(&link).await;
                Err(passing(format!("the link to {server} was lost: {error}")))
            }
        }
    }

    async fn check(&self) -> Result<String, String> {
        let Link { sender, line, .. } = self.attach().await?;
        let close = async {
            let _gone = sender.into_inner().close().await;
            line.into_inner().close().await;
        };
        let _gone = tokio::time::timeout(self.server.timeout.0, close).await;
        Ok(format!("{}, and lets it send to {}", self.server.verified(), self.address))
    }
}

impl Publisher {
    async fn attach(&self) -> Result<Link, String> {
        let mut line = Line::open(&self.server).await?;
        let builder = fe2o3_amqp::Sender::builder().name(unique_name()).target(&*self.address);
        let sender =
            self.server.ask(builder.sender_settle_mode(SenderSettleMode::Unsettled).attach(&mut line.session)).await;
        let sender = sender.map_err(|cause| format!("{} cannot be sent to at {cause}", self.address))?;
        Ok(Link { sender: sender.into(), suspect: false.into(), line: line.into() })
    }
}

impl Link {
    /// Returns the outcome to wait for, which leaves the link free for the next message.
    async fn write(
        &self,
        message: &fe2o3_amqp::Sendable<fe2o3_amqp::types::messaging::Data>,
    ) -> Result<impl Future<Output = Result<Outcome, Unsent>> + use<>, Option<Unsent>> {
        let mut sender = self.sender.lock().await;
        if self.suspect.swap(true, Ordering::Relaxed) {
            return Err(None);
        }
        let written = sender.send_batchable_ref(message).await;
        self.suspect.store(!matches!(written, Ok(_) | Err(Unsent::MessageSizeExceeded(_))), Ordering::Relaxed);
        written.map_err(Some)
    }
}

impl Rendered for Publication {
    fn settings(&self) -> Vec<(String, String)> {
        [&self.shown[..], &self.headers].concat()
    }
}
