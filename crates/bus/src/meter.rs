//! How many runs have ended lately, and how long they took. A node knows nothing from before its start.

use std::collections::VecDeque;

use foldhash::HashMap;
use jiff::Timestamp;
use model::{Id, Name, Status};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// The upper bounds of the buckets for a run's duration, in seconds. One more bucket takes the rest.
pub const DURATION_BOUNDS: [f64; 14] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0, 300.0, 3600.0];
pub const SAMPLE_SECONDS: i64 = 10;
const KEPT_SECONDS: i64 = 24 * 3600;

#[derive(Default)]
pub(crate) struct Meter {
    own: Mutex<Readings>,
    /// What other nodes have reported, by the time that each started.
    others: Mutex<HashMap<Timestamp, Readings>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Readings {
    pub total: Sample,
    /// The samples that have any run, each with the second that it starts at.
    pub recent: VecDeque<(i64, Sample)>,
    /// Messages published, by type.
    pub published: HashMap<Name, u64>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sample {
    pub completed: u64,
    /// Exceptions, errors and suspensions.
    pub failed: u64,
    /// Of completed runs.
    pub durations: [u64; DURATION_BOUNDS.len() + 1],
    pub seconds: f64,
}

impl Meter {
    pub fn record(&self, ended: impl Iterator<Item = (Id, Status)>, types: &[Name], now: Timestamp) {
        let Readings { total, recent, published } = &mut *self.own.lock();
        types.iter().for_each(|name| *published.entry(name.clone()).or_default() += 1);
        let start = now.as_second() - now.as_second() % SAMPLE_SECONDS;
        if recent.back().is_none_or(|(last, _)| *last < start) {
            recent.retain(|(time, _)| *time > start - KEPT_SECONDS);
            recent.push_back((start, Sample::default()));
        }
        let Some((_, current)) = recent.back_mut() else { return };
        for (run, status) in ended {
            let seconds = now.duration_since(run.time()).as_secs_f64().max(0.0);
            total.count(status, seconds);
            current.count(status, seconds);
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Readings) -> T) -> T {
        read(&self.own.lock())
    }

    pub fn read_each(&self, mut read: impl FnMut(&Readings)) {
        self.read(&mut read);
        self.others.lock().values().for_each(read);
    }

    /// The own readings, with just the samples that may have changed lately.
    pub fn latest(&self) -> Readings {
        let Readings { total, recent, published } = &*self.own.lock();
        let recent = recent.iter().skip(recent.len().saturating_sub(2)).copied().collect();
        Readings { total: *total, recent, published: published.clone() }
    }

    /// Takes in another node's [`Meter::latest`].
    pub fn merge(&self, node: Timestamp, mut latest: Readings) {
        let (mut others, oldest) = (self.others.lock(), Timestamp::now().as_second() - KEPT_SECONDS);
        others.retain(|_, readings| readings.recent.back().is_some_and(|(time, _)| *time > oldest));
        let mut recent = others.remove(&node).unwrap_or_default().recent;
        let first_new = latest.recent.front().map_or(i64::MAX, |(time, _)| *time);
        recent.retain(|(time, _)| (oldest..first_new).contains(time));
        recent.append(&mut latest.recent);
        others.insert(node, Readings { recent, ..latest });
    }
}

impl Sample {
    fn count(&mut self, status: Status, seconds: f64) {
        match status {
            Status::Completed => {
                (self.completed, self.seconds) = (self.completed + 1, self.seconds + seconds);
                self.durations[DURATION_BOUNDS.partition_point(|bound| *bound < seconds)] += 1;
            }
            Status::Exception | Status::Error | Status::Suspended => self.failed += 1,
            _ => {}
        }
    }

    pub fn add(&mut self, other: &Sample) {
        (self.completed, self.failed, self.seconds) =
            (self.completed + other.completed, self.failed + other.failed, self.seconds + other.seconds);
        self.durations.iter_mut().zip(other.durations).for_each(|(runs, more)| *runs += more);
    }

    /// The duration that this share of the completed runs stayed within, interpolated in its bucket.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let (mut rank, mut lower) = (share * self.completed as f64, 0.0);
        for (runs, upper) in self.durations.into_iter().map(|runs| runs as f64).zip(DURATION_BOUNDS) {
            if runs > 0.0 && rank <= runs {
                return Some(lower + (upper - lower) * rank / runs);
            }
            (rank, lower) = (rank - runs, upper);
        }
        (self.completed > 0).then_some(lower)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_interpolated() {
        let mut sample = Sample::default();
        assert_eq!(sample.quantile(0.5), None);
        [0.6, 0.7, 2.0, 9999.0].into_iter().for_each(|seconds| sample.count(Status::Completed, seconds));
        sample.count(Status::Error, 1.0);
        assert_eq!([0.25, 0.75, 1.0].map(|share| sample.quantile(share)), [0.75, 5.0, 3600.0].map(Some));
    }
}
