//! A port's `rate_limit`.

use std::time::{Duration, Instant};

/// A timer that is late by up to this is made up for, or no rate could exceed the timer's own.
const SLACK: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(crate) struct Pace {
    interval: Option<Duration>,
    last_start: Option<Instant>,
    timer: Option<Instant>,
}

pub(crate) enum Wait {
    /// Ask again then.
    Until(Instant),
    /// Whoever was told the time will ask again.
    Told,
}

impl Pace {
    pub fn set_rate(&mut self, per_second: Option<f64>) {
        // The slack is paid for here, so that no second has more starts than the rate.
        self.interval = per_second.map(|rate| (Duration::from_secs(1) + SLACK).div_f64(rate));
    }

    /// Counts a start, if one may be made now.
    pub fn start(&mut self, now: impl FnOnce() -> Instant) -> Result<(), Wait> {
        let Some(interval) = self.interval else { return Ok(()) };
        let now = now();
        match self.last_start.map_or(now, |last| last + interval) {
            due if due <= now => {
                self.last_start = Some(due.max(now - SLACK));
                Ok(())
            }
            due if self.timer.replace(due) == Some(due) => Err(Wait::Told),
            due => Err(Wait::Until(due)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_second_has_more_than_the_rate_and_a_late_timer_costs_little() {
        for rate in [1, 7, 100, 20_000] {
            let (mut pace, mut now, mut starts) = (Pace::default(), Instant::now(), vec![]);
            let mut random = fastrand::Rng::with_seed(rate as u64);
            pace.set_rate(Some(rate as f64));
            while starts.len() <= 10 * rate {
                match pace.start(|| now) {
                    Ok(()) => starts.push(now),
                    Err(Wait::Until(time)) => now = time + Duration::from_micros(random.u64(..4000)),
                    Err(Wait::Told) => panic!("nobody has been told"),
                }
            }
            assert!(starts.windows(rate + 1).all(|run| run[rate] - run[0] >= Duration::from_secs(1)), "{rate}");
            assert!(now - starts[0] < Duration::from_millis(10_100), "{rate}");
        }
    }
}
