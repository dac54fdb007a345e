//! Waking other nodes. All that is announced is in the database already, so a lost announcement only costs a second.

use std::time::Duration;

use foldhash::HashSet;
use model::Id;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use store::{Nodes, PortId};
use tokio::sync::Notify;

use super::Cluster;
use crate::Bus;

/// So many fit in one announcement.
const MOST_ITEMS: usize = 150;
/// What comes up within this goes out together.
const PAUSE: Duration = Duration::from_millis(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Item {
    /// A revision was saved, or a node has gone.
    Changed,
    /// This port has runs for any node to take.
    Backlog(i64),
    /// This flow's caller may have an answer, or no hope of one.
    Flow(Id),
}

#[derive(Default)]
pub(super) struct Outbox(Mutex<HashSet<Item>>, Notify);

impl Cluster {
    pub fn announce_save(&self) {
        self.announce(Item::Changed);
    }

    pub fn announce_backlog(&self, port: PortId) {
        if self.peers.read().len() > 1 {
            self.announce(Item::Backlog(port.0));
        }
    }

    pub fn announce_flow(&self, flow: Id) {
        self.announce(Item::Flow(flow));
    }

    fn announce(&self, item: Item) {
        if self.is_shared() {
            self.news.0.lock().insert(item);
            self.news.1.notify_one();
        }
    }
}

impl Bus {
    pub(super) fn look_for_backlog(&self, ports: &[PortId]) {
        for live in self.apps().iter().map(|app| app.live()) {
            let queues = live.queues.iter().filter(|queue| ports.contains(&queue.id) && !queue.is_paused());
            queues.for_each(|queue| self.core().committer.look_for_backlog(queue.clone()));
        }
    }
}

/// To every node, this one too.
pub(super) async fn say_changed(nodes: &Nodes) -> store::Result<()> {
    say(nodes, 0, &[Item::Changed]).await
}

async fn say(nodes: &Nodes, from: i64, items: &[Item]) -> store::Result<()> {
    nodes.announce(&serde_json::json!([from, items]).to_string()).await
}

pub(super) async fn announce(bus: &Bus, nodes: &Nodes) {
    let cluster = &bus.core().cluster;
    loop {
        cluster.news.1.notified().await;
        let items: Vec<_> = cluster.news.0.lock().drain().collect();
        for items in items.chunks(MOST_ITEMS) {
            let _away = say(nodes, cluster.lease(), items).await;
        }
        tokio::time::sleep(PAUSE).await;
    }
}

pub(super) async fn listen(bus: &Bus, nodes: &Nodes) {
    loop {
        if let Ok(mut announcements) = nodes.listen().await {
            while let Ok(text) = announcements.next().await {
                hear(bus, &text);
            }
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

fn hear(bus: &Bus, text: &str) {
    let cluster = &bus.core().cluster;
    let heard = serde_json::from_str::<(i64, Vec<Item>)>(text).ok().filter(|(from, _)| *from != cluster.lease());
    let (apps, mut ports) = (bus.apps(), vec![]);
    for item in heard.into_iter().flat_map(|(_, items)| items) {
        match item {
            Item::Changed => cluster.wake.notify_one(),
            Item::Backlog(port) => ports.push(PortId(port)),
            Item::Flow(flow) => {
                apps.iter().filter_map(|app| app.callers.of_flow(flow)).for_each(|caller| caller.look_in_store())
            }
        }
    }
    bus.look_for_backlog(&ports);
}
