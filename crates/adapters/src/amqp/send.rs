//! Publishing, with the broker's confirmation.

use bytes::Bytes;
use expr::Place;
use indexmap::IndexMap;
use lapin::options::{BasicPublishOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Confirmation, Connection, ExchangeKind};
use model::adapter::{Kind, Outgoing, Payload, SendError, Sender};
use model::document::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{HostConfig, Rabbit, fixed_name, short};
use crate::remote::{
    self, Client, Headers, Pool, Rendered, ServerConfig, Shared, optional, passing, permanent, unreachable,
};
use crate::setting::Setting;

/// Publishes each message to RabbitMQ as a persistent one. It counts as sent once a queue has it.
#[derive(Deserialize, JsonSchema)]
struct AmqpSend {
    /// The exchange, which must exist. The default one delivers to the queue that `routing_key` names.
    #[serde(default)]
    exchange: String,
    /// What the exchange routes by.
    #[serde(default)]
    routing_key: Text,
    /// The message's `correlation-id`.
    correlation_id: Option<Text>,
    /// The queue that a reply should go to.
    reply_to: Option<Text>,
    /// Headers of the message.
    #[serde(default)]
    headers: IndexMap<String, Text>,
}

/// Each message under way has a channel to itself. The broker closes the channel of one that it refuses, which would
/// fail all others on it, and does not say which of a channel's messages it is returning.
const CHANNELS: usize = 64;
/// The properties of a message must fit one frame, or the broker closes the connection.
const MOST_HEADER_BYTES: usize = 100_000;
const PERSISTENT: u8 = 2;

struct Publisher {
    rabbit: Rabbit,
    exchange: ShortString,
    routing_key: Setting<ShortString>,
    correlation_id: Option<Setting<ShortString>>,
    reply_to: Option<Setting<ShortString>>,
    headers: Headers,
    link: Shared<Link>,
}

struct Link {
    connection: Connection,
    channels: Pool<Channel>,
}

struct Publication {
    routing_key: ShortString,
    properties: BasicProperties,
    headers: Vec<(String, String)>,
    bytes: Bytes,
}

pub(crate) fn sender() -> Kind<dyn Sender> {
    crate::parts::kind("amqp", &[], |(server, host, config): (ServerConfig, HostConfig, AmqpSend), setup| {
        if config.exchange.is_empty() && config.routing_key.is_empty() {
            setup.problem("state an `exchange`, or a queue's name as the `routing_key`");
        }
        let publisher = Publisher {
            headers: Headers::new(&config.headers, setup),
            correlation_id: optional(config.correlation_id.as_ref(), short, &setup.at("correlation_id")),
            reply_to: optional(config.reply_to.as_ref(), short, &setup.at("reply_to")),
            rabbit: Rabbit::new(server, host, setup)?,
            exchange: fixed_name("exchange", &config.exchange, setup)?,
            routing_key: Setting::new(&config.routing_key, Place::Setting, short, &setup.at("routing_key"))?,
            link: Shared::default(),
        };
        remote::sender(publisher.rabbit.server.timeout, publisher)
    })
}

impl Client for Publisher {
    type Message = Publication;

    fn render(&self, outgoing: &Outgoing<'_>) -> Result<Publication, String> {
        let (headers, mut table) = (self.headers.render(outgoing.scope)?, FieldTable::default());
        if headers.iter().map(|(name, value)| name.len() + value.len() + 6).sum::<usize>() > MOST_HEADER_BYTES {
            return Err(format!("`headers` may take no more than {MOST_HEADER_BYTES} bytes"));
        }
        for (name, value) in &headers {
            table.insert(short(name.clone())?, AMQPValue::LongString(value.as_str().into()));
        }
        let mut properties = BasicProperties::default()
            .with_delivery_mode(PERSISTENT)
            .with_message_id(outgoing.key.to_string().into())
            .with_content_type(short(outgoing.content_type.to_string())?)
            .with_headers(table);
        if let Some(id) = &self.correlation_id {
            properties = properties.with_correlation_id(id.get(outgoing.scope)?);
        }
        if let Some(queue) = &self.reply_to {
            properties = properties.with_reply_to(queue.get(outgoing.scope)?);
        }
        Ok(Publication {
            routing_key: self.routing_key.get(outgoing.scope)?,
            properties,
            headers,
            bytes: outgoing.bytes.clone(),
        })
    }

    fn destination(&self, message: &Publication) -> String {
        self.rabbit.server.url(format_args!("{}/{}", self.exchange, message.routing_key))
    }

    async fn send(&self, message: Publication) -> Result<Payload, SendError> {
        let (Publication { routing_key, properties, bytes, .. }, server) = (message, &self.rabbit.server);
        let connect = async { Ok(Link { connection: self.rabbit.connect().await?, channels: Pool::new(CHANNELS) }) };
        let link = self.link.get(|link| link.connection.status().connected(), connect).await.map_err(unreachable)?;
        let open = async {
            let channel = server.ask(link.connection.create_channel()).await?;
            server.ask(channel.confirm_select(Default::default())).await.map(|()| channel)
        };
        let test = async |kept: Channel| kept.status().connected().then_some(kept);
        let channel = link.channels.lease(test, open).await.map_err(unreachable)?;
        let mandatory = BasicPublishOptions { mandatory: true, ..Default::default() };
        let publish = async {
            channel
                .basic_publish(self.exchange.clone(), routing_key.clone(), mandatory, &bytes, properties)
                .await?
                .await
        };
        let confirmation =
            publish.await.map_err(|error| match format!("{server} did not take the message: {error}") {
                cause if cause.contains("PRECONDITION_FAILED") => permanent(cause),
                cause => passing(cause),
            })?;
        channel.give_back();
        match confirmation {
            Confirmation::Ack(None) => Ok(Payload::default()),
            Confirmation::Ack(Some(_)) => {
                Err(passing(format!("{server} has no queue for the routing key {}", expr::quote(routing_key.as_str()))))
            }
            _ => Err(passing(format!("{server} did not take the message, as when a queue is full"))),
        }
    }

    async fn check(&self) -> Result<String, String> {
        let (connection, server) = (self.rabbit.connect().await?, &self.rabbit.server);
        let channel = server.ask(connection.create_channel()).await?;
        let found = match (self.exchange.as_str(), &self.routing_key) {
            ("", Setting::Fixed(queue)) => {
                let passive = QueueDeclareOptions { passive: true, ..Default::default() };
                server.ask(channel.queue_declare(queue.clone(), passive, Default::default())).await?;
                format!(", and has the queue {queue}")
            }
            ("", _) => String::new(),
            (name, _) => {
                let passive = ExchangeDeclareOptions { passive: true, ..Default::default() };
                server
                    .ask(channel.exchange_declare(name.into(), ExchangeKind::Direct, passive, Default::default()))
                    .await?;
                format!(", and has the exchange {name}")
            }
        };
        Ok(server.verified() + &found)
    }
}

impl Rendered for Publication {
    fn settings(&self) -> Vec<(String, String)> {
        let stated = [("correlation_id", self.properties.correlation_id()), ("reply_to", self.properties.reply_to())];
        let stated = stated.into_iter().filter_map(|(key, value)| Some((key.into(), value.as_ref()?.to_string())));
        stated.chain(self.headers.clone()).collect()
    }
}
