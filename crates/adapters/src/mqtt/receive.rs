//! Subscribing, in a session that outlasts the connection.

use std::sync::Arc;

use expr::Place;
use model::Context;
use model::adapter::{Kind, Payload, Receiver};
use rumqttc::{AsyncClient, Event, EventLoop, ManualAck, Outgoing, Packet, Publish, QoS, SubscribeReasonCode};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{MQTT, client_id, connect};
use crate::remote::{Arrived, Broker, Consumer, Server, ServerConfig, Source};

/// Takes the messages of MQTT topics, and acknowledges each once it is stored.
#[derive(Deserialize, JsonSchema)]
struct MqttReceive {
    /// A topic, or a filter such as `sensors/+/temperature` or `orders/#`.
    topic: String,
    /// The name under which the broker keeps messages while the port is away. No other client may have it. The default
    /// follows from the names of the Application and the port, and from `topic`.
    client_id: Option<String>,
}

const BATCH: usize = 1000;
/// Nothing limits what a broker sends at quality 0, so reading stops when this much waits.
const WAITING_BYTES: usize = 16 << 20;

struct Filter {
    server: Server,
    topic: String,
    client_id: String,
}

struct Subscription {
    client: AsyncClient,
    arrivals: mpsc::UnboundedReceiver<Publish>,
    room: Arc<Semaphore>,
    /// It ends with the cause of the connection's end.
    pump: AbortOnDropHandle<String>,
    taken: Vec<Option<ManualAck>>,
    shown: String,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    crate::parts::kind("mqtt", &["Topic", "Retained"], |(server, config): (ServerConfig, MqttReceive), setup| {
        crate::require_one_way("mqtt", setup);
        let stated = config.client_id.and_then(|text| setup.at("client_id").fixed(&text, Place::Header));
        let (server, topic) =
            Server::new(server, &MQTT, setup).zip(setup.at("topic").fixed(&config.topic, Place::Header))?;
        if !rumqttc::valid_filter(&topic) {
            setup.at("topic").problem("in a filter, `+` stands for one whole level, and `#` for all the last ones");
        }
        // A session keeps its subscriptions, so another topic needs another session.
        let port = format!("{}{} {topic}", setup.application.application, setup.location.pointer());
        let client_id = stated
            .filter(|id| !id.is_empty())
            .unwrap_or_else(|| client_id(Uuid::new_v5(&Uuid::NAMESPACE_URL, port.as_bytes())));
        setup.exclusive(format!("the client id {client_id} at {server}"));
        Some(Arc::new(Consumer(Filter { server, topic, client_id })) as _)
    })
}

impl Broker for Filter {
    type Source = Subscription;

    async fn subscribe(&self) -> Result<Subscription, String> {
        let (client, events) = connect(&self.server, Some(&self.client_id)).await?;
        self.server.ask(client.subscribe(&*self.topic, QoS::AtLeastOnce)).await?;
        let ((arrive, arrivals), room) = (mpsc::unbounded_channel(), Arc::new(Semaphore::new(WAITING_BYTES)));
        let pump = AbortOnDropHandle::new(tokio::spawn(pump(events, arrive, room.clone())));
        Ok(Subscription { client, arrivals, room, pump, taken: vec![], shown: self.server.to_string() })
    }

    async fn check(&self) -> Result<String, String> {
        super::check(&self.server).await
    }
}

/// Keeps the connection going while batches are stored.
async fn pump(mut events: EventLoop, arrive: mpsc::UnboundedSender<Publish>, room: Arc<Semaphore>) -> String {
    loop {
        match events.poll().await {
            Ok(Event::Incoming(Packet::Publish(message))) => {
                if let Ok(taken) = room.acquire_many(weight(&message) as u32).await {
                    taken.forget();
                    let _closing = arrive.send(message);
                }
            }
            Ok(Event::Incoming(Packet::SubAck(answer))) => match answer.return_codes[..] {
                [SubscribeReasonCode::Success(QoS::AtMostOnce)] => {
                    return "it would not keep the topic's messages until they are stored".into();
                }
                [SubscribeReasonCode::Success(_)] => {}
                _ => return "it refused the subscription".into(),
            },
            Ok(Event::Outgoing(Outgoing::Disconnect)) => return "it was closed".into(),
            Ok(_) => {}
            Err(error) => return error.to_string(),
        }
    }
}

impl Source for Subscription {
    async fn take(&mut self) -> Result<Vec<Arrived>, String> {
        let mut batch = vec![];
        // What still waits when the connection has ended cannot be acknowledged, and will come again.
        if self.arrivals.recv_many(&mut batch, BATCH).await == 0 || self.arrivals.is_closed() {
            return Err(self.ended().await);
        }
        self.room.add_permits(batch.iter().map(weight).sum());
        self.taken = batch.iter().map(|message| self.client.prepare_ack(message)).collect();
        let arrived = |message: Publish| {
            let mut context = Context::default();
            context.push("Topic", String::from_utf8_lossy(&message.topic));
            context.push("Retained", message.retain);
            Payload { bytes: message.payload, content_type: None, context }.into()
        };
        Ok(batch.into_iter().map(arrived).collect())
    }

    async fn acknowledge(&mut self, count: usize) -> Result<(), String> {
        let acknowledged =
            self.taken.drain(..).take(count).flatten().try_for_each(|ack| self.client.try_manual_ack(ack));
        if acknowledged.is_ok() { Ok(()) } else { Err(self.ended().await) }
    }

    async fn close(self) {
        self.room.close();
        if !self.pump.is_finished() && self.client.disconnect().await.is_ok() {
            let _cause = self.pump.await;
        }
    }
}

impl Subscription {
    async fn ended(&mut self) -> String {
        format!("the connection to {} has ended: {}", self.shown, (&mut self.pump).await.unwrap_or_default())
    }
}

fn weight(message: &Publish) -> usize {
    WAITING_BYTES.min(message.payload.len() + 256)
}
