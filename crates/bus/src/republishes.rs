//! The counts behind `max_republishes`.
//!
//! Each message carries the count that it was published with, which alone stops a simple cycle. These shared counts
//! add up the branches of one that fans out, and can be forgotten without harm to that bound.

use foldhash::HashMap;
use model::{Id, Lineage};
use parking_lot::Mutex;

const GENERATION: usize = 50_000;

/// The recent roots, and the ones before those.
#[derive(Default)]
pub(crate) struct Republishes(Mutex<[HashMap<Id, u64>; 2]>);

impl Republishes {
    pub fn count(&self, lineage: &Lineage) -> u64 {
        // Nearly every flow ends after one, and needs no entry.
        if lineage.republishes == 0 {
            return 1;
        }
        let [recent, older] = &mut *self.0.lock();
        let known = recent.get(&lineage.root).or(older.get(&lineage.root)).copied().unwrap_or(0);
        let count = known.max(lineage.republishes) + 1;
        if recent.len() >= GENERATION {
            *older = std::mem::take(recent);
        }
        recent.insert(lineage.root, count);
        count
    }
}
