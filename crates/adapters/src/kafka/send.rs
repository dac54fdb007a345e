//! Producing, with the acknowledgement of all replicas that are in step.

use std::time::Duration;

use expr::Place;
use indexmap::IndexMap;
use krafka::Record;
use krafka::error::{ErrorCode, KrafkaError};
use krafka::producer::{Acks, Producer};
use model::Context;
use model::adapter::{Kind, Outgoing, Payload, SendError, Sender};
use model::document::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Cluster, ClusterConfig, parse_topic};
use crate::remote::{
    self, Client, Headers, Rendered, ServerConfig, Shared, optional, passing, permanent, unreachable, with_causes,
};
use crate::setting::Setting;

/// Writes each message as a record of a Kafka topic. It counts as sent once all replicas that are in step have it.
#[derive(Deserialize, JsonSchema)]
struct KafkaSend {
    /// The topic.
    topic: String,
    /// Records with the same key go to the same partition.
    key: Option<Text>,
    /// Headers of the record.
    #[serde(default)]
    headers: IndexMap<String, Text>,
}

const BATCH_BYTES: usize = 256 << 10;

struct Publisher {
    cluster: Cluster,
    topic: Setting<String>,
    key: Option<Setting<String>>,
    headers: Headers,
    producer: Shared<Producer>,
}

pub(crate) fn sender() -> Kind<dyn Sender> {
    type Config = (ServerConfig, ClusterConfig, KafkaSend);
    crate::parts::kind("kafka", &["Topic", "Partition", "Offset"], |(server, cluster, config): Config, setup| {
        let publisher = Publisher {
            key: optional(config.key.as_ref(), Ok, &setup.at("key")),
            headers: Headers::new(&config.headers, setup),
            cluster: Cluster::new(server, cluster, setup)?,
            topic: Setting::new(&config.topic, Place::Setting, parse_topic, &setup.at("topic"))?,
            producer: Shared::default(),
        };
        remote::sender(publisher.cluster.server.timeout, publisher)
    })
}

impl Client for Publisher {
    type Message = Record;

    fn render(&self, outgoing: &Outgoing<'_>) -> Result<Record, String> {
        let mut record = Record::new(self.topic.get(outgoing.scope)?, outgoing.bytes.clone());
        record.key = self.key.as_ref().map(|key| key.get(outgoing.scope)).transpose()?.map(Into::into);
        record.headers =
            self.headers.render(outgoing.scope)?.into_iter().map(|(name, value)| (name, Some(value.into()))).collect();
        if !record.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            record = record.header("content-type", outgoing.content_type.to_string());
        }
        Ok(record)
    }

    fn destination(&self, record: &Record) -> String {
        self.cluster.server.url(&record.topic)
    }

    async fn send(&self, record: Record) -> Result<Payload, SendError> {
        let producer = self.producer.get(|_| true, self.connect()).await.map_err(unreachable)?;
        let error = match producer.send(record).await {
            Ok(written) => {
                let mut context = Context::default();
                context.push("Topic", written.topic);
                context.push("Partition", written.partition);
                context.push("Offset", written.offset);
                return Ok(Payload { context, ..Payload::default() });
            }
            Err(error) => error,
        };
        let cause = format!("{} did not take the record: {}", self.cluster.server, with_causes(&error));
        Err(match error {
            KrafkaError::Config { .. }
            | KrafkaError::Broker {
                code: ErrorCode::MessageTooLarge | ErrorCode::RecordListTooLarge | ErrorCode::InvalidRecord,
                ..
            } => permanent(cause),
            KrafkaError::UnknownTopic { .. } => passing(cause),
            // Connecting again tells whether the cluster can be reached at all.
            _ => {
                self.producer.discard(&producer).await;
                passing(cause)
            }
        })
    }

    async fn check(&self) -> Result<String, String> {
        self.cluster.check(if let Setting::Fixed(topic) = &self.topic { Some(topic) } else { None }).await
    }
}

impl Publisher {
    async fn connect(&self) -> Result<Producer, String> {
        let (builder, server) = (self.cluster.connect().await?.producer(), &self.cluster.server);
        // Records gather while a request is under way, so none needs to linger. The client gives a record up before the
        // attempt does, or it could be written after a later one.
        let builder = builder.acks(Acks::All).linger(Duration::ZERO).batch_size(BATCH_BYTES).metrics_push(false);
        server.ask(builder.max_block(server.timeout.0 / 3).delivery_timeout(server.timeout.0 / 2).build()).await
    }
}

impl Rendered for Record {
    fn settings(&self) -> Vec<(String, String)> {
        let all = [("key", &self.key)].into_iter().chain(self.headers.iter().map(|(name, value)| (&**name, value)));
        all.filter_map(|(name, value)| Some((name.into(), String::from_utf8_lossy(value.as_ref()?).into()))).collect()
    }
}
