//! Bounds on time, memory and recursion.

use std::cell::Cell;
use std::time::Duration;

/// What one evaluation or transformation may use. Passing a limit is error `XPDY0130`.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Bytes of sequences, strings, maps, trees and output that are alive at once. The input does not count.
    pub memory: usize,
    /// Nested calls of templates and functions. The stack grows on the heap, so the thread's own size does not matter.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { time: Duration::from_secs(30), memory: 1 << 30, depth: 20_000 }
    }
}

/// Runs `work` with enough stack for the deepest expression, moving to a new segment when this one runs low.
#[inline]
pub fn deep<T>(work: impl FnOnce() -> T) -> T {
    const RESERVE: usize = if cfg!(debug_assertions) { 4 << 20 } else { 1 << 20 };
    stacker::maybe_grow(RESERVE, RESERVE * 8, work)
}

thread_local! {
    static LIVE: Cell<isize> = const { Cell::new(0) };
}

/// Bytes charged on this thread and not yet released. An evaluation never leaves its thread, so the growth of this
/// figure since it began is what it holds.
#[inline]
pub(crate) fn live() -> isize {
    LIVE.get()
}

/// Counts its owner's bytes as alive until it is dropped.
#[derive(Debug, Default)]
pub struct Charge(usize);

impl Charge {
    #[inline]
    pub fn new(bytes: usize) -> Charge {
        LIVE.set(LIVE.get().wrapping_add(bytes as isize));
        Charge(bytes)
    }

    #[inline]
    pub fn set(&mut self, bytes: usize) {
        LIVE.set(LIVE.get().wrapping_add(bytes as isize - self.0 as isize));
        self.0 = bytes;
    }
}

impl Clone for Charge {
    fn clone(&self) -> Charge {
        Charge::new(self.0)
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        self.set(0);
    }
}
