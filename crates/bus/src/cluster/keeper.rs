//! The tasks that keep a node in its cluster. They are apart because each may have to free what another waits for.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use store::{LEASE, Nodes, PortId};
use tokio::time::{sleep, timeout};

use super::{UPKEEP, news};
use crate::application::App;
use crate::{Bus, Result};

const PAUSE: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(200);
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(3);
/// After an outage every lease has run out. The others get this long to renew theirs.
const GRACE: Duration = Duration::from_secs(3);

impl Bus {
    pub(crate) fn enter_cluster(&self) {
        let Some(nodes) = &self.core().cluster.nodes else { return };
        let (bus, nodes) = (self.clone(), nodes.clone());
        tokio::spawn(self.core().cluster.left.clone().run_until_cancelled_owned(async move {
            tokio::join!(
                renew(&bus, &nodes),
                watch_peers(&bus, &nodes),
                news::announce(&bus, &nodes),
                news::listen(&bus, &nodes)
            )
        }));
        // A task of its own, since compiling a revision holds its task up.
        tokio::spawn(self.core().cluster.left.clone().run_until_cancelled_owned(keep_up(self.clone())));
    }

    /// Hands this node's duties over at once. Call it when nothing runs any more.
    pub(crate) async fn leave_cluster(&self) {
        let cluster = &self.core().cluster;
        cluster.left.cancel();
        if let Some(nodes) = &cluster.nodes
            && let Err(error) = async { nodes.leave(cluster.lease()).await.and(news::say_changed(nodes).await) }.await
        {
            tracing::warn!("the other nodes take over only when this one's lease has run out: {error}");
        }
    }

    /// Takes the duties that no node has, and starts their ports. Call it while holding `saving`.
    pub(crate) async fn take_duties(&self) -> Result<()> {
        let (core, apps) = (self.core(), self.apps());
        let is_serving = core.started.load(Relaxed) && !core.closing.is_cancelled();
        let Some(nodes) = core.cluster.nodes.as_ref().filter(|_| is_serving) else { return Ok(()) };
        let mut wanted: Vec<PortId> = apps.iter().flat_map(|app| app.duties()).chain([UPKEEP]).collect();
        wanted.retain(|duty| !core.cluster.has_duty(*duty));
        if !wanted.is_empty() {
            let others = nodes.peers().await?.into_iter().filter(|peer| peer.lease != core.cluster.lease());
            let taken: foldhash::HashSet<_> = others.flat_map(|peer| peer.duties).collect();
            wanted.retain(|duty| !taken.contains(duty));
        }
        if !wanted.is_empty() {
            let held = core.writer.lock().await.take_duties(&wanted).await?;
            *core.cluster.duties.write() = held.into_iter().collect();
            apps.iter().filter(|app| app.duties().iter().any(|duty| wanted.contains(duty))).for_each(App::run_ports);
        }
        Ok(())
    }
}

async fn renew(bus: &Bus, nodes: &Nodes) {
    let cluster = &bus.core().cluster;
    loop {
        let (asked, lease) = (Instant::now(), cluster.lease());
        let cause = match timeout(RENEWAL_TIMEOUT, nodes.renew(lease, &bus.own_report())).await {
            Ok(Ok(stands)) => {
                match stands {
                    true => cluster.note_renewal(asked),
                    false if lease == cluster.lease() => cluster.note_dismissal(),
                    false => {}
                }
                sleep(PAUSE).await;
                continue;
            }
            Ok(Err(error)) => error.to_string(),
            Err(_late) => {
                if cluster.has_lapsed() {
                    nodes.hang_up();
                }
                "the database does not answer".into()
            }
        };
        *cluster.in_touch_since.lock() = None;
        if !cluster.is_away.swap(true, Relaxed) {
            tracing::error!("{cause}; no message is taken until it answers again");
        }
        sleep(PAUSE_AFTER_FAILURE).await;
    }
}

/// Reads what the others report, and takes over from those that have fallen silent.
async fn watch_peers(bus: &Bus, nodes: &Nodes) {
    let cluster = &bus.core().cluster;
    let look = async || {
        let peers = nodes.peers().await?;
        bus.note_peers(&peers);
        let is_witness = cluster.in_touch_since.lock().is_some_and(|since| since.elapsed() >= GRACE);
        for peer in peers.iter().filter(|peer| is_witness && peer.silent_for >= LEASE && peer.lease != cluster.lease())
        {
            if nodes.dismiss(peer).await? {
                tracing::warn!(
                    "node {} has been silent for {} s; its work is taken over",
                    peer.number,
                    peer.silent_for.as_secs()
                );
                news::say_changed(nodes).await?;
            }
        }
        Ok::<_, store::Error>(())
    };
    loop {
        look().await.unwrap_or_else(|error| tracing::debug!("the other nodes cannot be seen: {error}"));
        sleep(PAUSE).await;
    }
}

/// Does all that an announcement would ask for, since one may be missed.
async fn keep_up(bus: Bus) {
    let cluster = &bus.core().cluster;
    let Some(nodes) = &cluster.nodes else { return };
    let look = async || {
        let saving = bus.0.saving.lock().await;
        if cluster.is_dismissed.load(Relaxed) {
            join_again(&bus).await?;
        }
        bus.catch_up().await?;
        bus.take_duties().await?;
        drop(saving);
        bus.look_for_backlog(&nodes.ports_with_backlog().await?);
        for app in bus.apps() {
            app.callers.all().iter().for_each(|caller| caller.look_in_store());
            app.read_variables().await?;
        }
        Ok::<_, crate::Error>(())
    };
    loop {
        let _woken = timeout(PAUSE, cluster.wake.notified()).await;
        if let Err(error) = look().await {
            tracing::debug!("this node cannot keep up with the others: {error}");
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }
}

/// The runs in memory carry the old lease, and so are neither sent nor committed from here on.
async fn join_again(bus: &Bus) -> Result<()> {
    let (core, cluster) = (bus.core(), &bus.core().cluster);
    cluster.duties.write().clear();
    bus.apps().iter().for_each(App::run_ports);
    let mut writer = core.writer.lock().await;
    let asked = Instant::now();
    let node = writer.join().await?;
    core.ids.renumber(node.number, node.last_id);
    cluster.lease.store(node.lease, Relaxed);
    cluster.note_renewal(asked);
    cluster.is_dismissed.store(false, Relaxed);
    tracing::warn!("this node lost its lease and its work in hand, and has joined again as node {}", node.number);
    Ok(())
}
