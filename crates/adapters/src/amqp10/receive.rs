//! Receiving on a link.

use std::num::NonZeroU16;
use std::sync::Arc;

use expr::Place;
use fe2o3_amqp::link::RecvError;
use fe2o3_amqp::link::delivery::DeliveryInfo;
use fe2o3_amqp::link::receiver::CreditMode;
use fe2o3_amqp::types::definitions::{self, AmqpError};
use fe2o3_amqp::types::messaging::{AmqpValue, Body, Message, MessageId};
use fe2o3_amqp::types::primitives::{SimpleValue, Value};
use futures_util::FutureExt;
use model::Context;
use model::adapter::{Kind, Payload, Receiver};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AMQP, Line, unique_name};
use crate::remote::{Arrived, Broker, Consumer, Server, ServerConfig, Source, default_prefetch};

/// Takes the messages at an address of an AMQP 1.0 broker, and accepts each once it is stored.
#[derive(Deserialize, JsonSchema)]
struct Amqp10Receive {
    /// As the broker writes it: `orders`, `events/subscriptions/wharf`, or `/queues/orders` on RabbitMQ.
    address: String,
    /// How many messages the broker sends ahead. They are all in memory, so lower it for large ones.
    #[serde(default = "default_prefetch")]
    prefetch: NonZeroU16,
}

const CONTEXT: &[&str] = &["MessageId", "CorrelationId", "Subject", "ReplyTo", "GroupId", "Header.*"];

struct Address {
    server: Server,
    address: String,
    prefetch: u16,
}

struct Subscription {
    link: fe2o3_amqp::Receiver,
    line: Line,
    batch: usize,
    taken: Vec<DeliveryInfo>,
    shown: String,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    crate::parts::kind("amqp10", CONTEXT, |(server, config): (ServerConfig, Amqp10Receive), setup| {
        crate::require_one_way("amqp10", setup);
        let (server, address) =
            Server::new(server, &AMQP, setup).zip(setup.at("address").fixed(&config.address, Place::Setting))?;
        Some(Arc::new(Consumer(Address { server, address, prefetch: config.prefetch.get() })) as _)
    })
}

impl Address {
    async fn attach(&self, credit: CreditMode) -> Result<Subscription, String> {
        let mut line = Line::open(&self.server).await?;
        let builder = fe2o3_amqp::Receiver::builder().name(unique_name()).source(&*self.address).credit_mode(credit);
        let link = self.server.ask(builder.auto_accept(false).attach(&mut line.session)).await;
        let link = link.map_err(|cause| format!("{} cannot be read at {cause}", self.address))?;
        Ok(Subscription {
            link,
            line,
            batch: self.prefetch.div_ceil(2).into(),
            taken: vec![],
            shown: self.server.to_string(),
        })
    }
}

impl Broker for Address {
    type Source = Subscription;

    async fn subscribe(&self) -> Result<Subscription, String> {
        self.attach(CreditMode::Auto(self.prefetch.into())).await
    }

    async fn check(&self) -> Result<String, String> {
        // With no credit, nothing is sent.
        let _gone = tokio::time::timeout(self.server.timeout.0, self.attach(CreditMode::Manual).await?.close()).await;
        Ok(format!("{}, and lets it read {}", self.server.verified(), self.address))
    }
}

impl Source for Subscription {
    async fn take(&mut self) -> Result<Vec<Arrived>, String> {
        let (mut next, mut batch) = (Some(self.link.recv::<Body<Value>>().await), vec![]);
        self.taken.clear();
        while let Some(received) = next.take() {
            match received {
                Ok(delivery) => {
                    let (info, message) = delivery.into_parts();
                    self.taken.push(info);
                    batch.push(arrived(message));
                }
                // Its bytes cannot be had, so the broker keeps it among its dead letters.
                Err(RecvError::MessageDecode(unread)) => {
                    tracing::warn!(
                        "a message from {} is not valid AMQP, and was rejected: {}",
                        self.shown,
                        unread.source
                    );
                    let cause = definitions::Error::new(AmqpError::DecodeError, unread.source.to_string(), None);
                    self.link.reject(unread.info, cause).await.map_err(|error| self.lost(error))?;
                }
                Err(error) => return Err(self.lost(error)),
            }
            if batch.len() < self.batch {
                next = tokio::task::unconstrained(self.link.recv()).now_or_never();
            }
        }
        Ok(batch)
    }

    async fn acknowledge(&mut self, count: usize) -> Result<(), String> {
        self.taken.truncate(count);
        self.link.accept_all(std::mem::take(&mut self.taken)).await.map_err(|error| self.lost(error))
    }

    async fn close(self) {
        let _gone = self.link.close().await;
        self.line.close().await;
    }
}

impl Subscription {
    fn lost(&self, error: impl std::fmt::Display) -> String {
        format!("the link to {} was lost: {error}", self.shown)
    }
}

fn arrived(message: Message<Body<Value>>) -> Arrived {
    let (mut context, properties) = (Context::default(), message.properties.unwrap_or_default());
    let stated = [
        ("MessageId", properties.message_id.map(id_text)),
        ("CorrelationId", properties.correlation_id.map(id_text)),
        ("Subject", properties.subject),
        ("ReplyTo", properties.reply_to),
        ("GroupId", properties.group_id),
    ];
    for (name, value) in stated {
        value.iter().for_each(|value| context.push(name, value));
    }
    for (name, value) in message.application_properties.iter().flat_map(|all| all.0.iter()) {
        text_of(value).iter().for_each(|text| context.push_in("Header", name, text));
    }
    let (mut content_type, mut flaw) = (properties.content_type.map(|symbol| symbol.as_str().into()), None);
    let bytes = match message.body {
        Body::Data(sections) => sections.into_iter().map(|section| section.0.into_vec()).collect::<Vec<_>>().concat(),
        Body::Value(AmqpValue(Value::Binary(bytes))) => bytes.into_vec(),
        Body::Value(AmqpValue(Value::String(text))) => {
            content_type.get_or_insert("text/plain; charset=utf-8".into());
            text.into_bytes()
        }
        Body::Empty | Body::Value(AmqpValue(Value::Null)) => vec![],
        other => {
            flaw = Some("its body is an AMQP map, list or number, and only bytes and text can be read".into());
            format!("{other:?}").into_bytes()
        }
    };
    Arrived { flaw, ..Payload { bytes: bytes.into(), content_type, context }.into() }
}

fn id_text(id: MessageId) -> String {
    match id {
        MessageId::String(text) => text,
        MessageId::Ulong(number) => number.to_string(),
        MessageId::Uuid(uuid) => uuid::Uuid::from_bytes(uuid.into_inner()).to_string(),
        MessageId::Binary(bytes) => bytes.escape_ascii().to_string(),
    }
}

/// Bytes and decimals have none.
fn text_of(value: &SimpleValue) -> Option<String> {
    let shown: &dyn std::fmt::Display = match value {
        SimpleValue::String(text) => text,
        SimpleValue::Symbol(text) => &text.0,
        SimpleValue::Char(letter) => letter,
        SimpleValue::Bool(boolean) => boolean,
        SimpleValue::Ubyte(number) => number,
        SimpleValue::Ushort(number) => number,
        SimpleValue::Uint(number) => number,
        SimpleValue::Ulong(number) => number,
        SimpleValue::Byte(number) => number,
        SimpleValue::Short(number) => number,
        SimpleValue::Int(number) => number,
        SimpleValue::Long(number) => number,
        SimpleValue::Float(number) => number,
        SimpleValue::Double(number) => number,
        SimpleValue::Timestamp(time) => &jiff::Timestamp::from_millisecond(time.milliseconds()).ok()?,
        SimpleValue::Uuid(uuid) => &uuid::Uuid::from_bytes(uuid.clone().into_inner()),
        _ => return None,
    };
    Some(shown.to_string())
}
