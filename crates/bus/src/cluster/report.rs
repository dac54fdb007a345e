//! What each node tells the others with its lease, so that any of them can show the whole.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use model::Name;
use serde::{Deserialize, Serialize};
use store::PortId;

use super::Cluster;
use crate::meter::Readings;
use crate::queue::{Health, Queue};
use crate::{Bus, Result};

/// A node renews its lease every second.
const LATE: Duration = Duration::from_secs(3);

pub struct NodeReport {
    pub number: u8,
    /// Its machine's.
    pub name: String,
    pub version: String,
    pub started_at: Timestamp,
    pub seen_at: Timestamp,
    pub is_this: bool,
    pub is_late: bool,
    pub running: u64,
    /// The Applications' ports that run on it alone.
    pub ports: Vec<(Name, Name)>,
}

/// Nodes of different versions read each other's, so every field is optional.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Report {
    name: String,
    version: String,
    started_at: Timestamp,
    /// By port, as are the next.
    running: BTreeMap<i64, u64>,
    /// Of ports that have trouble on some node.
    health: BTreeMap<i64, Health>,
    /// The latest of each Application's.
    traffic: BTreeMap<Name, Readings>,
}

pub(super) struct Peer {
    is_this: bool,
    report: Report,
}

impl Cluster {
    /// Why the port's adapter is not working, if the last to try it on any node found that.
    pub fn trouble(&self, queue: &Queue) -> Option<String> {
        let peers = self.peers.read();
        let others = peers.iter().filter(|peer| !peer.is_this).filter_map(|peer| peer.report.health.get(&queue.id.0));
        others.cloned().chain([queue.health()]).max_by_key(|health| health.at)?.trouble
    }

    pub fn running_elsewhere(&self, port: PortId) -> u64 {
        self.peers.read().iter().filter(|peer| !peer.is_this).filter_map(|peer| peer.report.running.get(&port.0)).sum()
    }
}

impl Bus {
    pub fn is_clustered(&self) -> bool {
        self.core().cluster.is_shared()
    }

    pub async fn nodes(&self) -> Result<Vec<NodeReport>> {
        let (cluster, apps) = (&self.core().cluster, self.apps());
        let describe = |report: Report, has_duty: &dyn Fn(PortId) -> bool| {
            let mut ports = vec![];
            for app in &apps {
                let (live, duties) = (app.live(), app.duties());
                let queues = live.queues.iter().filter(|queue| duties.contains(&queue.id) && has_duty(queue.id));
                ports.extend(queues.map(|queue| (live.revision.name.clone(), queue.name.clone())));
            }
            let Report { name, version, started_at, running, .. } = report;
            let (seen_at, running) = (Timestamp::now(), running.values().sum());
            NodeReport { number: 0, name, version, started_at, seen_at, is_this: true, is_late: false, running, ports }
        };
        let Some(nodes) = &cluster.nodes else { return Ok(vec![describe(self.report(), &|_| true)]) };
        let peers = nodes.peers().await?.into_iter().map(|peer| NodeReport {
            number: peer.number,
            seen_at: peer.seen_at,
            is_this: peer.lease == cluster.lease(),
            is_late: peer.silent_for >= LATE,
            ..describe(read(&peer), &|port| peer.duties.contains(&port))
        });
        Ok(peers.collect())
    }

    pub(super) fn own_report(&self) -> String {
        serde_json::json!(self.report()).to_string()
    }

    pub(super) fn note_peers(&self, stored: &[store::Peer]) {
        let (cluster, mut peers) = (&self.core().cluster, vec![]);
        for peer in stored {
            let (mut report, is_this) = (read(peer), peer.lease == cluster.lease());
            for (name, readings) in std::mem::take(&mut report.traffic) {
                if let (Ok(app), false) = (self.app(&name), report.started_at == cluster.started_at) {
                    app.meter.merge(report.started_at, readings);
                }
            }
            peers.push(Peer { is_this, report });
        }
        *cluster.peers.write() = peers;
    }

    fn report(&self) -> Report {
        let cluster = &self.core().cluster;
        let mut report = Report {
            name: gethostname::gethostname().to_string_lossy().into(),
            version: env!("CARGO_PKG_VERSION").into(),
            started_at: cluster.started_at,
            ..Report::default()
        };
        for app in self.apps() {
            let (live, peers) = (app.live(), cluster.peers.read());
            for queue in &live.queues {
                let (port, running, health) = (queue.id.0, queue.running().len() as u64, queue.health());
                let is_troubled = |peer: &Peer| peer.report.health.get(&port).is_some_and(|its| its.trouble.is_some());
                report.running.extend((running > 0).then_some((port, running)));
                report
                    .health
                    .extend((health.trouble.is_some() || peers.iter().any(is_troubled)).then_some((port, health)));
            }
            report.traffic.insert(live.revision.name.clone(), app.meter.latest());
        }
        report
    }
}

/// A node that has just joined has reported nothing yet.
fn read(peer: &store::Peer) -> Report {
    serde_json::from_str(&peer.report).unwrap_or_default()
}
