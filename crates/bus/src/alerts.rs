//! What alert rules look at, and the alerts that are open.

use foldhash::HashMap;
use jiff::Timestamp;
use model::document::{PortKind, State};
use model::{Alert, Id, Name, Observed};

use crate::application::App;
use crate::{Bus, Result};

impl Bus {
    /// Of all the Application's ports, stopped ones too, oldest first.
    pub async fn open_alerts(&self, application: &str) -> Result<Vec<Alert>> {
        let (live, mut open) = (self.app(application)?.live(), vec![]);
        for (receiver, queue) in live.ports().filter_map(|(port, queue)| Some((port.receiver.as_ref()?, queue))) {
            let checkpoint = self.core().store.checkpoint(queue.id).await?;
            open.extend(checkpoint.into_iter().flat_map(|checkpoint| receiver.open_alerts(&checkpoint)));
        }
        open.sort_by_key(|alert| alert.since);
        Ok(open)
    }
}

impl App {
    pub async fn observe(&self, waiting_since: Option<Timestamp>) -> store::Result<Vec<Observed>> {
        let mut ledger: HashMap<Name, [u64; _]> = HashMap::default();
        for (port, status, runs) in self.core.store.ledger(self.id).await? {
            ledger.entry(port).or_default()[status as usize] = runs;
        }
        let oldest: HashMap<_, _> = match waiting_since {
            Some(time) => self.core.store.oldest_waiting(Id::at(time)).await?.into_iter().collect(),
            None => HashMap::default(),
        };
        let live = self.live();
        let observed = live.ports().map(|(port, queue)| Observed {
            port: port.name.clone(),
            receives: port.kind == PortKind::Receive,
            started: port.state == State::Started,
            trouble: self.core.cluster.trouble(queue),
            runs: ledger.get(&port.name).copied().unwrap_or_default(),
            oldest_waiting: oldest.get(&queue.id).copied(),
        });
        Ok(observed.collect())
    }
}
