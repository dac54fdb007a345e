//! Watching the disk, and retention.

use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::Timestamp;
use model::Id;

use crate::{Bus, Core, Result, operate};

const DISK_CHECK: Duration = Duration::from_millis(500);
const RETENTION_CHECK: Duration = Duration::from_secs(2);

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
    let (core, closing) = (bus.core().clone(), bus.core().closing.clone());
    tokio::spawn(closing.run_until_cancelled_owned(async move {
        loop {
            tokio::time::sleep(DISK_CHECK).await;
            check_disk(&core);
        }
    }));
    let bus = bus.clone();
    bus.clone().core().receivers.spawn(async move {
        let closing = &bus.core().closing;
        while closing.run_until_cancelled(tokio::time::sleep(RETENTION_CHECK)).await.is_some() {
            while !closing.is_cancelled()
                && retain(&bus)
                    .await
                    .inspect_err(|error| tracing::debug!("retention must wait: {error}"))
                    .unwrap_or(false)
            {}
        }
    });
}

fn check_disk(core: &Core) {
    let short = core.store.free_space().is_ok_and(|free| free < core.limits.disk_reserve);
    match (core.disk_is_short.swap(short, Ordering::Relaxed), short) {
        (false, true) => tracing::error!("no new message is taken: {}", core.refusal().unwrap_or_default()),
        (true, false) => tracing::info!("there is disk space again"),
        _ => {}
    }
}

/// Forgets one chunk. Returns whether there may be more to do.
async fn retain(bus: &Bus) -> Result<bool> {
    let (core, retention) = (bus.core(), bus.0.retention);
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
