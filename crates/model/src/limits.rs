//! The server's limits, and the accounting that keeps memory within them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct Limits {
    /// Bytes in one received body.
    pub body: u64,
    /// Bytes in one body after decompression.
    pub decompressed: u64,
    /// Levels of XML or JSON.
    pub nesting: usize,
    pub split_items: u64,
    /// How long one map or script may run.
    pub run_time: Duration,
    /// Bytes of messages being received, and as many again of messages queued for ports.
    pub memory: u64,
    /// Free disk below which nothing new is accepted, so that what is stored can still drain.
    pub disk_reserve: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            body: 100 << 20,
            decompressed: 1 << 30,
            nesting: 256,
            split_items: 1_000_000,
            run_time: Duration::from_secs(30),
            memory: 256 << 20,
            disk_reserve: 256 << 20,
        }
    }
}

/// A size as users write it.
pub fn size_text(bytes: u64) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(bits, _)| bytes.is_multiple_of(1 << bits));
    unit.map_or_else(|| format!("{bytes} bytes"), |(bits, name)| format!("{} {name}", bytes >> bits))
}

/// A number of bytes that many holders share.
#[derive(Debug)]
pub struct Budget {
    size: u64,
    used: AtomicU64,
}

/// A share of a [`Budget`], given back when dropped.
#[derive(Debug)]
pub struct Room {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Budget {
    pub fn new(size: u64) -> Arc<Budget> {
        Arc::new(Budget { size, used: AtomicU64::new(0) })
    }

    pub fn free(&self) -> u64 {
        self.size.saturating_sub(self.used.load(Ordering::Relaxed))
    }

    /// Takes `bytes` whether or not they are free.
    pub fn take(self: &Arc<Self>, bytes: u64) -> Room {
        self.used.fetch_add(bytes, Ordering::Relaxed);
        Room { budget: self.clone(), bytes }
    }
}

impl Room {
    /// Takes more, if it is free. A sole holder always may, so that no message is too large ever to pass.
    #[must_use]
    pub fn grow(&mut self, bytes: u64) -> bool {
        let fits = |used: u64| (used + bytes <= self.budget.size || used == self.bytes).then_some(used + bytes);
        let grown = self.budget.used.try_update(Ordering::Relaxed, Ordering::Relaxed, fits).is_ok();
        self.bytes += if grown { bytes } else { 0 };
        grown
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
