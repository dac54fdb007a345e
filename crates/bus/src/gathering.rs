//! Lets the committer sleep through the arrival of changes that nothing waits for.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::Notify;

const LONGEST_WAIT: Duration = Duration::from_millis(5);
const MOST_CHANGES: usize = 256;

#[derive(Default)]
pub(crate) struct Gathering {
    unhurried: AtomicUsize,
    hurry: Notify,
}

impl Gathering {
    /// Call this after a request has been queued.
    pub fn note(&self, is_unhurried: bool) {
        if !is_unhurried || self.unhurried.fetch_add(1, Ordering::Relaxed) >= MOST_CHANGES {
            self.hurry.notify_waiters();
        }
    }

    /// Waits until some request is in a hurry, or the time is up. `take` takes in the queued requests, and returns how
    /// many there are now if none is in a hurry.
    pub async fn wait(&self, mut take: impl FnMut() -> Option<usize>) {
        let hurry = self.hurry.notified();
        if take().is_some_and(|changes| changes < MOST_CHANGES) {
            let _time_is_up = tokio::time::timeout(LONGEST_WAIT, hurry).await;
            take();
        }
    }

    pub fn start_over(&self) {
        self.unhurried.store(0, Ordering::Relaxed);
    }
}
