//! Consuming a queue.

use std::num::NonZeroU16;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::ReadyChunks;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, ShortString};
use lapin::{Channel, Connection};
use model::Context;
use model::adapter::{Kind, Payload, Receiver};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{HostConfig, Rabbit, fixed_name};
use crate::remote::{Arrived, Broker, Consumer, ServerConfig, Source, default_prefetch};

/// Takes the messages of a RabbitMQ queue, and acknowledges each once it is stored.
#[derive(Deserialize, JsonSchema)]
struct AmqpReceive {
    /// The queue, which must exist.
    queue: String,
    /// How many messages the broker sends ahead. They are all in memory, so lower it for large ones.
    #[serde(default = "default_prefetch")]
    prefetch: NonZeroU16,
}

const CONTEXT: &[&str] =
    &["Exchange", "RoutingKey", "MessageId", "CorrelationId", "ReplyTo", "Redelivered", "Header.*"];

struct Queue {
    rabbit: Rabbit,
    name: ShortString,
    prefetch: u16,
}

struct Subscription {
    connection: Connection,
    channel: Channel,
    deliveries: ReadyChunks<lapin::Consumer>,
    tags: Vec<u64>,
    shown: String,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    crate::parts::kind("amqp", CONTEXT, |(server, host, config): (ServerConfig, HostConfig, AmqpReceive), setup| {
        crate::require_one_way("amqp", setup);
        let (rabbit, name) = Rabbit::new(server, host, setup).zip(fixed_name("queue", &config.queue, setup))?;
        Some(Arc::new(Consumer(Queue { rabbit, name, prefetch: config.prefetch.get() })) as _)
    })
}

impl Broker for Queue {
    type Source = Subscription;

    async fn subscribe(&self) -> Result<Subscription, String> {
        let (connection, server) = (self.rabbit.connect().await?, &self.rabbit.server);
        let channel = server.ask(connection.create_channel()).await?;
        server.ask(channel.basic_qos(self.prefetch, Default::default())).await?;
        let consumer = channel.basic_consume(self.name.clone(), "".into(), Default::default(), Default::default());
        // Half, so that the rest is on its way while a batch is stored.
        let deliveries = server.ask(consumer).await?.ready_chunks(self.prefetch.div_ceil(2).into());
        Ok(Subscription { connection, channel, deliveries, tags: vec![], shown: server.to_string() })
    }

    async fn check(&self) -> Result<String, String> {
        let (connection, server) = (self.rabbit.connect().await?, &self.rabbit.server);
        let channel = server.ask(connection.create_channel()).await?;
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        let queue = server.ask(channel.queue_declare(self.name.clone(), passive, Default::default())).await?;
        Ok(format!("{}, and {} has {} message(s) waiting", server.verified(), self.name, queue.message_count()))
    }
}

impl Source for Subscription {
    async fn take(&mut self) -> Result<Vec<Arrived>, String> {
        let batch = self.deliveries.next().await.ok_or_else(|| format!("{} has ended the subscription", self.shown))?;
        let batch = batch.into_iter().collect::<Result<Vec<_>, _>>().map_err(|error| self.lost(error))?;
        self.tags = batch.iter().map(|delivery| delivery.delivery_tag).collect();
        Ok(batch.into_iter().map(|delivery| payload(delivery).into()).collect())
    }

    async fn acknowledge(&mut self, count: usize) -> Result<(), String> {
        let Some(last) = self.tags[..count].last() else { return Ok(()) };
        self.channel.basic_ack(*last, BasicAckOptions { multiple: true }).await.map_err(|error| self.lost(error))
    }

    async fn close(self) {
        let _gone = self.channel.close(200, "OK".into()).await;
        let _gone = self.connection.close(200, "OK".into()).await;
    }
}

impl Subscription {
    fn lost(&self, error: lapin::Error) -> String {
        format!("the connection to {} was lost: {error}", self.shown)
    }
}

fn payload(delivery: Delivery) -> Payload {
    let (mut context, properties) = (Context::default(), &delivery.properties);
    context.push("Exchange", &delivery.exchange);
    context.push("RoutingKey", &delivery.routing_key);
    context.push("Redelivered", delivery.redelivered);
    let stated = [
        ("MessageId", properties.message_id()),
        ("CorrelationId", properties.correlation_id()),
        ("ReplyTo", properties.reply_to()),
    ];
    for (name, value) in stated {
        value.iter().for_each(|value| context.push(name, value));
    }
    for (name, value) in properties.headers().iter().flat_map(|table| table.inner()) {
        text_of(value).iter().for_each(|text| context.push_in("Header", name.as_str(), text));
    }
    let content_type = properties.content_type().as_ref().map(|text| text.as_str().into());
    Payload { bytes: delivery.data.into(), content_type, context }
}

/// Tables, arrays and bytes have none.
fn text_of(value: &AMQPValue) -> Option<String> {
    let shown: &dyn std::fmt::Display = match value {
        AMQPValue::LongString(text) => text,
        AMQPValue::ShortString(text) => text,
        AMQPValue::Boolean(boolean) => boolean,
        AMQPValue::ShortShortInt(number) => number,
        AMQPValue::ShortShortUInt(number) => number,
        AMQPValue::ShortInt(number) => number,
        AMQPValue::ShortUInt(number) => number,
        AMQPValue::LongInt(number) => number,
        AMQPValue::LongUInt(number) => number,
        AMQPValue::LongLongInt(number) => number,
        AMQPValue::Float(number) => number,
        AMQPValue::Double(number) => number,
        AMQPValue::Timestamp(seconds) => seconds,
        _ => return None,
    };
    Some(shown.to_string())
}
