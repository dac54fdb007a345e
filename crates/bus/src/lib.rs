//! Hosts ports: dispatch, retry, order, waiting callers, reload and shutdown.
//!
//! A run in memory is a [`job::Job`]. Each [`pass`] takes it through a leg and drafts what must be committed. The
//! [`committer`] commits drafts in groups and hands the runs that they start to each port's [`queue`].

mod alerts;
mod application;
mod callers;
mod cluster;
mod committer;
mod draft;
mod edit;
mod gathering;
mod inspect;
mod intake;
mod job;
mod lasting;
mod load;
mod meter;
mod operate;
mod pace;
mod pass;
mod queue;
mod receivers;
mod replay;
mod republishes;
mod request;
mod save;
mod send;
mod tracked;
mod upkeep;

pub use cluster::NodeReport;
pub use inspect::PortReport;
pub use meter::{DURATION_BOUNDS, Readings, SAMPLE_SECONDS, Sample};
pub use operate::Action;
pub use replay::Replayed;
pub use save::{Change, Saved};
pub use store::{Audited, Cause, Filter, Record, Records, RunDetail, RunSummary, SecretKey};
pub use store::{Place, back_up, move_to_postgres, restore};
pub use upkeep::Retention;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use model::adapter::Catalogue;
use model::{Budget, Ids, Limits, Name, Problem};
use parking_lot::RwLock;
use store::{Store, Writer};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use application::App;
use cluster::Cluster;
use committer::Committer;

/// At shutdown, how long runs that are queued in memory may still be started.
const LAST_STARTS: Duration = Duration::from_secs(3);

pub struct Settings {
    pub place: Place,
    pub catalogue: Catalogue,
    pub limits: Limits,
    pub retention: Retention,
}

/// One node's bus, with all its Applications. Cheap to clone. It needs tokio's multi-threaded runtime.
#[derive(Clone)]
pub struct Bus(Arc<Shared>);

struct Shared {
    core: Arc<Core>,
    catalogue: Catalogue,
    retention: Retention,
    applications: RwLock<BTreeMap<Name, Arc<App>>>,
    /// One save at a time, since Applications compete for addresses.
    saving: tokio::sync::Mutex<()>,
}

/// What every Application uses.
struct Core {
    store: Store,
    /// Whoever holds this sees no commit and no change of revision but their own.
    writer: Arc<tokio::sync::Mutex<Writer>>,
    committer: Committer,
    cluster: Arc<Cluster>,
    /// The installation's secret for deriving ids.
    seed: uuid::Uuid,
    ids: Ids,
    limits: Limits,
    receiving: Arc<Budget>,
    queued: Arc<Budget>,
    republishes: republishes::Republishes,
    started: AtomicBool,
    disk_is_short: AtomicBool,
    /// Cancelled when the server begins to shut down.
    closing: CancellationToken,
    receivers: TaskTracker,
    runs: TaskTracker,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NotFound(String),
    #[error("the Application has {} problem(s)", .0.len())]
    Invalid(Vec<Problem>),
    /// It cannot be done in the state that things are in.
    #[error("{0}")]
    Conflict(String),
    #[error("the save is based on an older revision; the current one is {current}")]
    Stale { current: i64 },
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    Forbidden(String),
    #[error(transparent)]
    Store(#[from] store::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Bus {
    /// Opens the store and loads its Applications. No port runs until [`Bus::start`].
    pub async fn open(settings: Settings) -> Result<Bus> {
        let Settings { place, catalogue, limits, retention } = settings;
        let before_joining = std::time::Instant::now();
        let (store, writer) = Store::open(place).await?;
        let node = writer.node();
        let cluster = Arc::new(Cluster::new(store.nodes(), node.lease, before_joining));
        let writer = Arc::new(tokio::sync::Mutex::new(writer));
        let core = Core {
            store,
            committer: Committer::spawn(writer.clone(), cluster.clone()),
            writer,
            cluster,
            seed: node.seed,
            ids: Ids::new(node.number, node.last_id),
            receiving: Budget::new(limits.memory),
            queued: Budget::new(limits.memory),
            limits,
            republishes: Default::default(),
            started: AtomicBool::new(false),
            disk_is_short: AtomicBool::new(false),
            closing: CancellationToken::new(),
            receivers: TaskTracker::new(),
            runs: TaskTracker::new(),
        };
        let bus = Bus(Arc::new(Shared {
            core: Arc::new(core),
            catalogue,
            retention,
            applications: Default::default(),
            saving: Default::default(),
        }));
        let saving = bus.0.saving.lock().await;
        bus.enter_cluster();
        bus.load().await?;
        drop(saving);
        Ok(bus)
    }

    /// Starts the ports. Those that listen are listening when it returns.
    pub async fn start(&self) {
        let _saving = self.0.saving.lock().await;
        self.core().started.store(true, Ordering::Relaxed);
        upkeep::start(self);
        self.apps().iter().for_each(App::run_ports);
        let _tried_again_soon = self.take_duties().await;
    }

    /// Whether it would take a message now.
    pub fn is_ready(&self) -> bool {
        self.core().started.load(Ordering::Relaxed)
            && self.core().refusal().is_none()
            && !self.core().committer.is_failing()
    }

    /// Takes no new messages, and finishes the runs in hand. What is not started stays stored for the next start.
    pub async fn shut_down(&self) {
        let core = self.core();
        core.closing.cancel();
        core.receivers.close();
        core.receivers.wait().await;
        let apps = self.apps();
        while apps.iter().any(|app| app.callers.any()) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        core.runs.close();
        let _still_busy = tokio::time::timeout(LAST_STARTS, core.runs.wait()).await;
        apps.iter().for_each(|app| app.live().queues.iter().for_each(queue::Queue::pause));
        core.runs.wait().await;
        core.committer.flush().await;
        self.leave_cluster().await;
        core.store.close().await;
    }

    pub fn records(&self) -> Records {
        Records::new(self.core().store.clone(), self.core().writer.clone())
    }

    pub fn limits(&self) -> &Limits {
        &self.core().limits
    }

    pub fn catalogue(&self) -> &Catalogue {
        &self.0.catalogue
    }

    fn core(&self) -> &Arc<Core> {
        &self.0.core
    }

    fn apps(&self) -> Vec<Arc<App>> {
        self.0.applications.read().values().cloned().collect()
    }

    fn app(&self, name: &str) -> Result<Arc<App>> {
        self.0.applications.read().get(name).cloned().ok_or_else(|| Error::no_application(name))
    }

    /// Runs `work` to its end even if the caller stops waiting for it.
    async fn uninterrupted<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        self.core().runs.spawn(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }
}

impl Error {
    pub fn no_run(id: model::Id) -> Error {
        Error::NotFound(format!("there is no run {id}, or nothing was kept of it"))
    }

    /// It suggests no other name, since the asker may have no right to know of any.
    pub fn no_application(name: &str) -> Error {
        Error::NotFound(format!("no Application {} is running", expr::quote(name)))
    }
}

/// Opens the records of a database, whether or not a server is running on it.
pub async fn open_records(place: Place) -> Result<Records> {
    Ok(Store::open_records(place).await?)
}

impl Core {
    /// Why no new message can be taken now.
    fn refusal(&self) -> Option<String> {
        if self.closing.is_cancelled() {
            return Some("the server is shutting down".into());
        }
        if self.cluster.is_cut_off() {
            return Some("the database cannot be reached".into());
        }
        let reserve = || model::size_text(self.limits.disk_reserve);
        self.disk_is_short
            .load(Ordering::Relaxed)
            .then(|| format!("free disk space is below the `disk_reserve` limit of {}", reserve()))
    }
}
