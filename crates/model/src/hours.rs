//! A part of every day, by the clock of a time zone.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::Setup;

/// If `to` is before `from`, it is on the next day.
#[derive(Debug, Clone, Copy)]
pub struct Hours {
    pub from: Time,
    pub to: Time,
}

impl Hours {
    /// Reads the settings `from` and `to`.
    pub fn read(from: &str, to: &str, setup: &Setup) -> Option<Hours> {
        let time = |key, text| setup.at(key).parse(text, "a time like 08:00", parse_time);
        let (from, to) = time("from", from).zip(time("to", to))?;
        if from == to {
            setup.problem("the window closes as it opens; leave it out to mean all day");
        }
        Some(Hours { from, to })
    }

    pub fn read_zone(name: &str, setup: &Setup) -> Option<TimeZone> {
        setup.parse(name, "a time zone like Europe/Oslo", |name| TimeZone::get(name).ok())
    }

    /// The first time within the hours that is `time` or later.
    pub fn opening(&self, zone: &TimeZone, time: Timestamp) -> Option<Timestamp> {
        let on = |day: Date, time: Time| zone.to_timestamp(day.to_datetime(time)).ok();
        let today = zone.to_datetime(time).date();
        let window_of = |days: i64| {
            let day = today.checked_add(days.days()).ok()?;
            Some((on(day, self.from)?, on(if self.from < self.to { day } else { day.tomorrow().ok()? }, self.to)?))
        };
        Some((-1..=2).filter_map(window_of).find(|(from, to)| time.max(*from) < *to)?.0.max(time))
    }
}

fn parse_time(text: &str) -> Option<Time> {
    let midnight = (text == "24:00").then_some(Time::MIN);
    midnight.or_else(|| ["%H:%M", "%H:%M:%S"].into_iter().find_map(|format| Time::strptime(format, text).ok()))
}
