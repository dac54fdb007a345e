//! Consuming a topic as a member of a group.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use expr::Place;
use krafka::consumer::{AutoOffsetReset, ConsumerRecord, IsolationLevel, OffsetAndMetadata, TopicPartition};
use model::Context;
use model::adapter::{Kind, Payload, Receiver};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cluster, ClusterConfig, parse_topic};
use crate::remote::{Arrived, Broker, Consumer, Server, ServerConfig, Source};

/// Takes the records of a Kafka topic, and commits their offsets once they are stored.
#[derive(Deserialize, JsonSchema)]
struct KafkaReceive {
    /// The topic.
    topic: String,
    /// The consumer group, under which Kafka keeps how far the port has read. Ports in one group share the records.
    group: String,
    /// Where to begin in a partition that the group has not read.
    #[serde(default)]
    start: Start,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Start {
    #[default]
    Earliest,
    Latest,
}

const CONTEXT: &[&str] = &["Topic", "Partition", "Offset", "Key", "Timestamp", "Tombstone", "Header.*"];
/// How long the partitions of a server that has died stay unread.
const SESSION: Duration = Duration::from_secs(10);
/// The client hides a lost cluster, so after this long with no record it is asked for a sign of life.
const QUIET: Duration = Duration::from_secs(3);
const BATCH_RECORDS: i32 = 1000;
const BATCH_BYTES: i32 = 8 << 20;

struct Topic {
    cluster: Cluster,
    name: String,
    group: String,
    start: Start,
}

struct Subscription {
    consumer: krafka::consumer::Consumer,
    server: Server,
    topic: String,
    /// The partition and offset of each record of the last batch.
    taken: Vec<(i32, i64)>,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    crate::parts::kind(
        "kafka",
        CONTEXT,
        |(server, cluster, config): (ServerConfig, ClusterConfig, KafkaReceive), setup| {
            crate::require_one_way("kafka", setup);
            let (cluster, at_topic) = (Cluster::new(server, cluster, setup), setup.at("topic"));
            let group = setup.at("group").fixed(&config.group, Place::Setting);
            let name = at_topic.check(parse_topic(at_topic.fixed(&config.topic, Place::Setting)?))?;
            Some(Arc::new(Consumer(Topic { cluster: cluster?, name, group: group?, start: config.start })) as _)
        },
    )
}

impl Broker for Topic {
    type Source = Subscription;

    async fn subscribe(&self) -> Result<Subscription, String> {
        let builder = self.cluster.connect().await?.consumer(&self.group);
        let builder = builder
            .auto_offset_reset(match self.start {
                Start::Earliest => AutoOffsetReset::Earliest,
                Start::Latest => AutoOffsetReset::Latest,
            })
            .enable_auto_commit(false)
            .isolation_level(IsolationLevel::ReadCommitted)
            .session_timeout(SESSION)
            .max_poll_records(BATCH_RECORDS)
            .max_buffered_records(BATCH_RECORDS * 8)
            .fetch_max_bytes(BATCH_BYTES)
            .metrics_push(false);
        let server = self.cluster.server.clone();
        let consumer = server.ask(builder.build()).await?;
        server.ask(consumer.subscribe([&self.name])).await?;
        Ok(Subscription { consumer, server, topic: self.name.clone(), taken: vec![] })
    }

    async fn check(&self) -> Result<String, String> {
        self.cluster.check(Some(&self.name)).await
    }
}

impl Source for Subscription {
    async fn take(&mut self) -> Result<Vec<Arrived>, String> {
        let began = Instant::now();
        while began.elapsed() < QUIET {
            let records = self.server.ask(self.consumer.poll(QUIET.min(self.server.timeout.0 / 3))).await?;
            if !records.is_empty() {
                self.taken = records.iter().map(|record| (record.partition, record.offset)).collect();
                return Ok(records.into_iter().map(|record| payload(record).into()).collect());
            }
        }
        self.server.ask(self.consumer.fetch_watermarks(&self.topic, 0)).await?;
        Ok(vec![])
    }

    async fn acknowledge(&mut self, count: usize) -> Result<(), String> {
        let last: HashMap<_, _> = self.taken[..count].iter().copied().collect();
        if last.is_empty() {
            return Ok(());
        }
        let next = |(partition, offset): (i32, i64)| {
            (TopicPartition::new(&self.topic, partition), OffsetAndMetadata::new(offset + 1))
        };
        self.server.ask(self.consumer.commit_offsets(last.into_iter().map(next).collect::<Vec<_>>())).await
    }

    async fn close(self) {
        let _gone = self.consumer.close().await;
    }
}

fn payload(record: ConsumerRecord) -> Payload {
    let mut context = Context::default();
    context.push("Topic", &record.topic);
    context.push("Partition", record.partition);
    context.push("Offset", record.offset);
    context.push("Tombstone", record.value.is_none());
    record.key.iter().for_each(|key| context.push("Key", String::from_utf8_lossy(key)));
    if let Ok(time) = jiff::Timestamp::from_millisecond(record.timestamp) {
        context.push("Timestamp", format_args!("{time:.3}"));
    }
    for (name, value) in &record.headers {
        value.iter().for_each(|value| context.push_in("Header", name, String::from_utf8_lossy(value)));
    }
    let content_type = context.get("Header.Content-Type").map(Into::into);
    Payload { bytes: record.value.unwrap_or_default(), content_type, context }
}
