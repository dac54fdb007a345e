//! This node's standing among those that share the database. On SQLite it is alone: its lease never lapses, it has
//! every duty, and none of the tasks here run.

mod keeper;
mod news;
mod report;

pub use report::NodeReport;

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use parking_lot::{Mutex, RwLock};
use store::{LEASE, Nodes, PortId};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// The duty of retention and the search index.
pub(crate) const UPKEEP: PortId = PortId(0);
/// A node stops sending this long before the others may take over.
const MARGIN: Duration = Duration::from_secs(2);

pub(crate) struct Cluster {
    pub nodes: Option<Nodes>,
    lease: AtomicI64,
    began: Instant,
    started_at: jiff::Timestamp,
    /// In milliseconds from `began`.
    valid_until: AtomicU64,
    /// Since when every renewal has worked. `None` if the last did not.
    in_touch_since: Mutex<Option<Instant>>,
    is_away: AtomicBool,
    is_dismissed: AtomicBool,
    duties: RwLock<HashSet<PortId>>,
    peers: RwLock<Vec<report::Peer>>,
    news: news::Outbox,
    /// Has the keeper look now.
    wake: Notify,
    /// Ends the tasks.
    left: CancellationToken,
}

/// Lets those who ask at about the same time share one read, which begins after each of them asked.
#[derive(Default)]
pub(crate) struct SharedRead(tokio::sync::Mutex<Option<Instant>>);

impl Cluster {
    /// `joined` is a time before the lease was taken.
    pub fn new(nodes: Option<Nodes>, lease: i64, joined: Instant) -> Cluster {
        let cluster = Cluster {
            nodes,
            lease: lease.into(),
            began: joined,
            started_at: jiff::Timestamp::now(),
            valid_until: 0.into(),
            in_touch_since: Mutex::default(),
            is_away: false.into(),
            is_dismissed: false.into(),
            duties: RwLock::default(),
            peers: RwLock::default(),
            news: Default::default(),
            wake: Notify::new(),
            left: CancellationToken::new(),
        };
        cluster.note_renewal(joined);
        cluster
    }

    pub fn is_shared(&self) -> bool {
        self.nodes.is_some()
    }

    pub fn lease(&self) -> i64 {
        self.lease.load(Relaxed)
    }

    pub fn has_duty(&self, duty: PortId) -> bool {
        !self.is_shared() || self.duties.read().contains(&duty)
    }

    /// Whether the database is out of reach, or this node has to join it again.
    pub fn is_cut_off(&self) -> bool {
        self.is_away.load(Relaxed) || self.has_lapsed()
    }

    /// Whether no other node can have taken over what this lease owns.
    pub fn stands(&self, lease: i64) -> bool {
        !self.has_lapsed() && lease == self.lease()
    }

    /// Waits while it is in doubt, and says whether the lease still stands.
    pub async fn confirm(&self, lease: i64) -> bool {
        while lease == self.lease() && self.has_lapsed() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        lease == self.lease()
    }

    /// A commit was refused for a reason that the keeper can mend.
    pub fn note_refusal(&self, error: &store::Error) {
        if *error == store::Error::LeaseLost {
            self.note_dismissal();
        }
        self.wake.notify_one();
    }

    fn has_lapsed(&self) -> bool {
        self.is_shared()
            && (self.is_dismissed.load(Relaxed)
                || self.began.elapsed().as_millis() as u64 > self.valid_until.load(Relaxed))
    }

    fn note_renewal(&self, asked: Instant) {
        self.valid_until.fetch_max((asked - self.began + LEASE - MARGIN).as_millis() as u64, Relaxed);
        self.in_touch_since.lock().get_or_insert_with(Instant::now);
        if self.is_away.swap(false, Relaxed) {
            tracing::info!("the database answers again");
        }
    }

    fn note_dismissal(&self) {
        self.is_dismissed.store(true, Relaxed);
        self.wake.notify_one();
    }
}

impl SharedRead {
    pub async fn join(&self, read: impl Future<Output = store::Result<()>>) -> store::Result<()> {
        let asked = Instant::now();
        let mut last_began = self.0.lock().await;
        if last_began.is_none_or(|began| began <= asked) {
            let began = Instant::now();
            read.await?;
            *last_began = Some(began);
        }
        Ok(())
    }
}
