//! When a schedule ticks. Nothing here reads the clock.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};
use model::Hours;

const DAY_MILLIS: i64 = 86_400_000;
/// A tick that is this late is still on time, even if its window has just closed.
const GRACE: SignedDuration = SignedDuration::from_secs(1);
/// How many closed windows are stepped over before a cron schedule is taken never to meet its window.
const MOST_WINDOWS: usize = 1500;

pub(super) struct Timetable {
    pub rhythm: Rhythm,
    pub zone: TimeZone,
    pub first_day: Option<Date>,
    pub last_day: Option<Date>,
    pub window: Option<Hours>,
}

pub(super) enum Rhythm {
    Every(Duration),
    Cron(Box<Cron>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Tick {
    /// For missed ticks, the time of the first.
    pub due: Timestamp,
    /// It stands for every tick up to this time.
    pub covers: Timestamp,
}

impl Rhythm {
    /// When the clocks change, a job at fixed times runs once for each: a skipped time runs as the gap ends, and a
    /// repeated one on its first pass. A job with `*` or a step in its time of day keeps its pace.
    pub fn cron(text: &str) -> Result<Rhythm, String> {
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).sloppy_ranges(true).build();
        let wrong =
            |why: String| format!("{} is not a cron schedule like \"30 6 * * MON-FRI\": {why}", expr::quote(text));
        let cron = parser.parse(text).map_err(|error| wrong(error.to_string()))?;
        let ever = cron.find_next_occurrence(&Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC), true);
        ever.map(|_| Rhythm::Cron(Box::new(cron))).map_err(|_| wrong("no date fits it".into()))
    }
}

impl Timetable {
    /// The tick that follows those up to `last`. One that is due by `now` is to be fired at once.
    pub fn next(&self, last: Option<Timestamp>, now: Timestamp) -> Option<Tick> {
        let mut due = match (&self.rhythm, last) {
            (Rhythm::Every(period), Some(last)) => self.first_from(self.add(last, *period, 1)?)?,
            (Rhythm::Cron(_), Some(last)) => self.first_from(Timestamp::from_second(last.as_second() + 1).ok()?)?,
            (_, None) => self.first_from(now)?,
        };
        // A missed tick is made up for only while the window is open.
        if now.duration_since(due) > GRACE && self.opening(now) != Some(now) {
            due = self.first_from(now)?;
        }
        let covers = match self.rhythm {
            _ if due >= now => due,
            Rhythm::Cron(_) => now,
            Rhythm::Every(period) => {
                // A day may be an hour short or long, so the count of periods may be out by one.
                let count = (now.duration_since(due).as_millis() / period.as_millis() as i128) as i64;
                (0..=count + 1).rev().filter_map(|count| self.add(due, period, count)).find(|time| *time <= now)?
            }
        };
        Some(Tick { due, covers })
    }

    /// The first time, at `time` or later, that can have a tick.
    fn first_from(&self, time: Timestamp) -> Option<Timestamp> {
        let mut open = self.opening(time)?;
        let Rhythm::Cron(cron) = &self.rhythm else { return Some(open) };
        for _ in 0..MOST_WINDOWS {
            let tick = cron.find_next_occurrence(&self.local(open), open.subsec_nanosecond() == 0).ok()?.timestamp();
            open = self.opening(tick)?;
            if open == tick {
                return Some(tick);
            }
        }
        None
    }

    /// The first time, at `time` or later, that is within the dates and the daily window.
    fn opening(&self, time: Timestamp) -> Option<Timestamp> {
        let on = |day: Date, time: Time| self.zone.to_timestamp(day.to_datetime(time)).ok();
        let mut open = self.first_day.and_then(|day| on(day, Time::MIN)).map_or(time, |start| start.max(time));
        if let Some(hours) = self.window {
            open = hours.opening(&self.zone, open)?;
        }
        self.last_day.is_none_or(|day| self.local(open).date() <= day).then_some(open)
    }

    /// Whole days are those of the calendar, so that a daily job keeps its time when the clocks change.
    fn add(&self, time: Timestamp, period: Duration, count: i64) -> Option<Timestamp> {
        let millis = period.as_millis() as i64;
        if millis % DAY_MILLIS != 0 {
            return time.checked_add(SignedDuration::from_millis(millis * count)).ok();
        }
        Some(self.local(time).checked_add((millis / DAY_MILLIS * count).days()).ok()?.timestamp())
    }

    fn local(&self, time: Timestamp) -> ZonedDateTime {
        time.to_zoned_datetime(self.zone.clone())
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::{date, time};

    use super::*;

    fn oslo(rhythm: &str) -> Timetable {
        let every = rhythm.parse().map(|period: model::document::Period| Rhythm::Every(period.0));
        let (rhythm, zone) = (every.or_else(|_| Rhythm::cron(rhythm)).unwrap(), TimeZone::get("Europe/Oslo").unwrap());
        Timetable { rhythm, zone, first_day: None, last_day: None, window: None }
    }

    fn at(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    /// The local times of the ticks after `last`, for a server that is up from `now` on and wakes a little late.
    fn ticks(timetable: &Timetable, last: &str, now: &str, count: usize) -> Vec<String> {
        let (mut last, mut now, mut fired) = (at(last), at(now), vec![]);
        while let Some(tick) = timetable.next(Some(last), now).filter(|_| fired.len() < count) {
            if tick.due > now {
                now = tick.due + 3.milliseconds();
                continue;
            }
            fired.push(timetable.local(now).strftime("%d %H:%M:%S%z").to_string());
            last = tick.covers;
        }
        fired
    }

    #[test]
    fn a_daily_job_fires_once_when_the_clocks_change() {
        let (spring, autumn) = ("2027-03-27T02:30+01", "2027-10-30T02:30+02");
        assert_eq!(ticks(&oslo("30 2 * * *"), spring, spring, 2), ["28 03:00:00+0200", "29 02:30:00+0200"]);
        for rhythm in ["30 2 * * *", "1d"] {
            assert_eq!(ticks(&oslo(rhythm), autumn, autumn, 2), ["31 02:30:00+0200", "01 02:30:00+0100"]);
        }
        assert_eq!(ticks(&oslo("1d"), "2027-03-27T09:00+01", "2027-03-27T09:00+01", 1), ["28 09:00:00+0200"]);
    }

    #[test]
    fn a_ten_second_job_keeps_firing_when_the_clocks_change() {
        let (spring, autumn) = ("2027-03-28T01:59:40+01", "2027-10-31T02:59:40+02");
        for timetable in [oslo("*/10 * * * * *"), oslo("10s")] {
            assert_eq!(
                ticks(&timetable, spring, spring, 3),
                ["28 01:59:50+0100", "28 03:00:00+0200", "28 03:00:10+0200"]
            );
            assert_eq!(
                ticks(&timetable, autumn, autumn, 3),
                ["31 02:59:50+0200", "31 02:00:00+0100", "31 02:00:10+0100"]
            );
        }
    }

    #[test]
    fn missed_ticks_collapse_into_one_and_the_pace_is_kept() {
        for rhythm in ["1h", "0 * * * *"] {
            let fired = ticks(&oslo(rhythm), "2027-01-01T08:00+01", "2027-01-05T10:20+01", 3);
            assert_eq!(fired, ["05 10:20:00+0100", "05 11:00:00+0100", "05 12:00:00+0100"]);
        }
    }

    #[test]
    fn ticks_keep_within_the_dates_and_the_window() {
        for rhythm in ["2h", "0 */2 * * *"] {
            let (first_day, last_day) = (Some(date(2027, 1, 10)), Some(date(2027, 1, 11)));
            let window = Some(Hours { from: time(22, 0, 0, 0), to: time(2, 0, 0, 0) });
            let timetable = Timetable { first_day, last_day, window, ..oslo(rhythm) };
            let fired = ticks(&timetable, "2027-01-01T08:00+01", "2027-01-01T08:00+01", 9);
            assert_eq!(fired, ["10 00:00:00+0100", "10 22:00:00+0100", "11 00:00:00+0100", "11 22:00:00+0100"]);
            assert_eq!(ticks(&timetable, "2027-01-01T08:00+01", "2027-01-11T12:00+01", 9), ["11 22:00:00+0100"]);
        }
    }

    #[test]
    fn no_tick_comes_twice_however_the_clock_jumps() {
        let mut random = fastrand::Rng::with_seed(2);
        for rhythm in ["7m", "1d", "*/20 * * * *", "30 2 * * *", "0 1-3 * * *"] {
            let (timetable, mut now) = (oslo(rhythm), at("2027-10-25T00:00Z"));
            let (mut last, mut fired) = (now, 0);
            for _ in 0..1000 {
                now += random.i64(-3_000_000..5_000_000).milliseconds();
                let tick = timetable.next(Some(last), now).unwrap();
                assert!(last < tick.due && tick.due <= tick.covers);
                if tick.due <= now {
                    (last, fired) = (tick.covers, fired + 1);
                    assert!(last <= now && timetable.next(Some(last), now).unwrap().due > now);
                }
            }
            assert!(fired >= 5, "{rhythm}");
        }
    }

    #[test]
    fn a_schedule_that_never_ticks_is_refused() {
        for text in ["0 0 30 2 *", "* * *", "61 * * * *", ""] {
            assert!(Rhythm::cron(text).is_err(), "{text}");
        }
    }
}
