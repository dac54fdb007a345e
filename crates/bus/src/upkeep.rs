//! Watching the disk and the service windows, retention, and the search index.

use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::Timestamp;
use model::Id;

use crate::application::App;
use crate::cluster::UPKEEP;
use crate::{Bus, Core, Result, operate};

const WATCH_PAUSE: Duration = Duration::from_millis(500);
const CHORES_CHECK: Duration = Duration::from_secs(2);
/// While there is much to do, upkeep rests this many times as long as it works, to leave room for traffic.
const REST_PER_WORK: u32 = 3;
/// Most runs have finished by this age, so a block of older ones seldom has to be indexed twice.
const SETTLED: Duration = Duration::from_secs(2);
const BLOCKS_AT_ONCE: usize = 4;

/// What Tracking keeps. The oldest runs go first. Held runs stay, unless their senders were refused.
#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub age: Duration,
    /// Bytes in the whole database.
    pub size: u64,
}

impl Default for Retention {
    fn default() -> Retention {
        Retention { age: Duration::from_secs(30 * 24 * 3600), size: 10 << 30 }
    }
}

pub(crate) fn start(bus: &Bus) {
    check_disk(bus.core());
    let (watched, closing) = (bus.clone(), bus.core().closing.clone());
    tokio::spawn(closing.run_until_cancelled_owned(async move {
        loop {
            tokio::time::sleep(WATCH_PAUSE).await;
            check_disk(watched.core());
            let _saving = watched.0.saving.lock().await;
            watched.apps().iter().filter(|app| app.is_out_of_step()).for_each(App::run_ports);
        }
    }));
    let bus = bus.clone();
    bus.clone().core().receivers.spawn(async move {
        let closing = &bus.core().closing;
        let mut pause = CHORES_CHECK;
        while closing.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
            pause = CHORES_CHECK;
            if !bus.core().cluster.has_duty(UPKEEP) {
                continue;
            }
            let began = std::time::Instant::now();
            let more = async { Ok::<_, crate::Error>(retain(&bus).await? | index(bus.core()).await?) }.await;
            let more = more.inspect_err(|error| tracing::debug!("upkeep must wait: {error}")).unwrap_or(false);
            if more {
                pause = pause.min(began.elapsed() * REST_PER_WORK);
            }
        }
    });
}

fn check_disk(core: &Core) {
    let short = core.store.free_space().is_some_and(|free| free < core.limits.disk_reserve);
    match (core.disk_is_short.swap(short, Ordering::Relaxed), short) {
        (false, true) => tracing::error!("no new message is taken: {}", core.refusal().unwrap_or_default()),
        (true, false) => tracing::info!("there is disk space again"),
        _ => {}
    }
}

/// Forgets one chunk. Returns whether there may be more to do.
async fn retain(bus: &Bus) -> Result<bool> {
    let (core, retention) = (bus.core(), bus.0.retention);
    core.store.vacuum().await?;
    let too_large = core.store.size().await? > retention.size;
    let before = if too_large {
        Id(i64::MAX)
    } else {
        Id::at(Timestamp::now().checked_sub(retention.age).unwrap_or(Timestamp::MIN))
    };
    let mut forgotten = 0;
    if let Some(last) = core.store.oldest_chunk(before).await? {
        for app in bus.apps() {
            operate::give_up(&app, &core.store.refused_runs(app.id, last).await?, "removed by retention").await?;
        }
        forgotten = core.writer.lock().await.forget(last).await?;
    }
    Ok(core.writer.lock().await.tidy().await? || forgotten > 0)
}

/// Brings a few blocks of the search index up to date. Returns whether there may be more to do.
async fn index(core: &Core) -> Result<bool> {
    let mut added = 0;
    while added < BLOCKS_AT_ONCE
        && let Some(last) = core.store.next_block(Id::at(Timestamp::now() - SETTLED)).await?
    {
        core.writer.lock().await.add_block(last).await?;
        added += 1;
    }
    let stale = core.store.stale_blocks().await?;
    for block in stale.iter().rev().take(BLOCKS_AT_ONCE) {
        let filter = core.store.build_filter(*block).await?;
        core.writer.lock().await.set_filter(*block, &filter).await?;
    }
    Ok(added == BLOCKS_AT_ONCE || stale.len() > BLOCKS_AT_ONCE)
}
