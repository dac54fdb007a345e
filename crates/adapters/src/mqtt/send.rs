//! Publishing, with the broker's acknowledgement.

use bytes::Bytes;
use expr::Place;
use model::adapter::{Kind, Outgoing, Payload, SendError, Sender};
use rumqttc::{AsyncClient, PublishOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{LARGEST_PACKET, MQTT, connect};
use crate::remote::{self, Client, Rendered, Server, ServerConfig, Shared, passing, unreachable};
use crate::setting::Setting;

/// Publishes each message to an MQTT topic. It counts as sent once the broker acknowledges it.
#[derive(Deserialize, JsonSchema)]
struct MqttSend {
    /// The topic. A value in it stays within its level, so it cannot hold a slash.
    topic: String,
    /// Whether the broker keeps the last message for later subscribers.
    #[serde(default)]
    retain: bool,
}

struct Publisher {
    server: Server,
    topic: Setting<String>,
    retain: bool,
    link: Shared<Link>,
}

struct Link {
    client: AsyncClient,
    ended: CancellationToken,
    _pump: AbortOnDropHandle<()>,
}

struct Publication {
    topic: String,
    bytes: Bytes,
}

pub(crate) fn sender() -> Kind<dyn Sender> {
    crate::parts::kind("mqtt", &[], |(server, config): (ServerConfig, MqttSend), setup| {
        let topic = Setting::new(&config.topic, Place::FileName, parse_topic, &setup.at("topic"));
        let (server, topic) = Server::new(server, &MQTT, setup).zip(topic)?;
        remote::sender(server.timeout, Publisher { server, topic, retain: config.retain, link: Shared::default() })
    })
}

impl Client for Publisher {
    type Message = Publication;

    fn render(&self, outgoing: &Outgoing<'_>) -> Result<Publication, String> {
        let topic = self.topic.get(outgoing.scope)?;
        if topic.len() + outgoing.bytes.len() + 16 > LARGEST_PACKET {
            return Err("MQTT carries no message of 256 MiB or more".into());
        }
        Ok(Publication { topic, bytes: outgoing.bytes.clone() })
    }

    fn destination(&self, message: &Publication) -> String {
        self.server.url(&message.topic)
    }

    async fn send(&self, message: Publication) -> Result<Payload, SendError> {
        let link = self.link.get(|link| !link.ended.is_cancelled(), self.connect()).await.map_err(unreachable)?;
        let publish = async {
            let options = PublishOptions::at_least_once().retain(self.retain);
            link.client.publish_tracked(message.topic, message.bytes, options).await.ok()?.wait_async().await.ok()
        };
        let acknowledged = link.ended.run_until_cancelled(publish).await.flatten();
        let lost = || passing(format!("the connection to {} ended before the message was acknowledged", self.server));
        acknowledged.map(|_| Payload::default()).ok_or_else(lost)
    }

    async fn check(&self) -> Result<String, String> {
        super::check(&self.server).await
    }
}

impl Publisher {
    async fn connect(&self) -> Result<Link, String> {
        let ((client, mut events), ended) = (connect(&self.server, None).await?, CancellationToken::new());
        let guard = ended.clone().drop_guard();
        let pump = tokio::spawn(async move {
            let _guard = guard;
            while events.poll().await.is_ok() {}
        });
        Ok(Link { client, ended, _pump: AbortOnDropHandle::new(pump) })
    }
}

impl Rendered for Publication {
    fn settings(&self) -> Vec<(String, String)> {
        vec![]
    }
}

/// A broker hangs up on such a topic, which would fail the other messages under way too.
fn parse_topic(text: String) -> Result<String, String> {
    let is_allowed =
        |c: char| !matches!(c, '+' | '#' | '\u{fdd0}'..='\u{fdef}') && !c.is_control() && c as u32 & 0xfffe != 0xfffe;
    let is_valid = (1..=usize::from(u16::MAX)).contains(&text.len()) && text.chars().all(is_allowed);
    if is_valid {
        Ok(text)
    } else {
        Err(format!("{} is not a topic to publish to, which has no `+` or `#`", expr::quote(&text)))
    }
}
