//! Durations.

use std::fmt::Write;

use super::{Decimal, Type};
use crate::{Error, Result};

pub const SECOND: i128 = 1_000_000_000;
pub const MINUTE: i128 = 60 * SECOND;
pub const HOUR: i128 = 60 * MINUTE;
pub const DAY: i128 = 24 * HOUR;

/// Months and nanoseconds, which have the same sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration {
    months: i32,
    seconds: i64,
    nanoseconds: i32,
}

impl Duration {
    pub fn new(months: i128, nanoseconds: i128) -> Result<Duration> {
        match (months.try_into(), (nanoseconds / SECOND).try_into()) {
            (Ok(months), Ok(seconds)) => Ok(Duration { months, seconds, nanoseconds: (nanoseconds % SECOND) as i32 }),
            _ => Err(Duration::overflow()),
        }
    }

    pub(crate) fn overflow() -> Error {
        Error::new("FODT0002", "the duration is out of range")
    }

    pub fn months(self) -> i128 {
        self.months.into()
    }

    pub fn nanoseconds(self) -> i128 {
        i128::from(self.seconds) * SECOND + i128::from(self.nanoseconds)
    }

    /// Only the parts that the type has.
    pub fn restricted(self, to: Type) -> Duration {
        match to {
            Type::YearMonthDuration => Duration { months: self.months, ..Duration::default() },
            Type::DayTimeDuration => Duration { months: 0, ..self },
            _ => self,
        }
    }

    /// `None` if the text is not a duration of this type.
    pub fn parse(text: &str, of: Type) -> Option<Result<Duration>> {
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let body = text
            .strip_prefix('-')
            .unwrap_or(text)
            .strip_prefix('P')
            .filter(|body| !body.is_empty() && !body.ends_with('T'))?;
        let (date, time) = body.split_once('T').unwrap_or((body, ""));
        let mut rest = [date, time];
        let mut totals = [0_i128; 2];
        for (half, letter, total, unit) in [
            (0, 'Y', 0, 12),
            (0, 'M', 0, 1),
            (0, 'D', 1, DAY),
            (1, 'H', 1, HOUR),
            (1, 'M', 1, MINUTE),
            (1, 'S', 1, SECOND),
        ] {
            let Some((number, after)) = rest[half].split_once(letter) else { continue };
            let (whole, fraction) = number.split_once('.').filter(|_| letter == 'S').unwrap_or((number, "0"));
            if of == [Type::DayTimeDuration, Type::YearMonthDuration][total]
                || !is_digits(whole)
                || !is_digits(fraction)
            {
                return None;
            }
            let amount = whole.parse().unwrap_or(i128::MAX).saturating_mul(unit);
            totals[total] = totals[total].saturating_add(amount).saturating_add(fraction_nanoseconds(fraction).into());
            rest[half] = after;
        }
        (rest == ["", ""]).then(|| Duration::new(totals[0] * sign, totals[1] * sign))
    }

    pub fn write(self, of: Type, out: &mut String) {
        if self == Duration::default() {
            return out.push_str(if of == Type::YearMonthDuration { "P0M" } else { "PT0S" });
        }
        out.push_str(if self < Duration::default() { "-P" } else { "P" });
        let (months, time) = (self.months().abs(), self.nanoseconds().abs());
        let mut part = |amount: i128, scale: u32, letter: &str| {
            if amount != 0 {
                let _ = write!(out, "{}{letter}", Decimal::new(amount, scale));
            } else if letter == "T" {
                out.push('T');
            }
        };
        part(months / 12, 0, "Y");
        part(months % 12, 0, "M");
        part(time / DAY, 0, "D");
        if time % DAY != 0 {
            part(0, 0, "T");
            part(time % DAY / HOUR, 0, "H");
            part(time % HOUR / MINUTE, 0, "M");
            part(time % MINUTE, 9, "S");
        }
    }
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits after the point of a number of seconds, in nanoseconds.
pub(super) fn fraction_nanoseconds(digits: &str) -> u32 {
    digits.bytes().chain([b'0'; 9]).take(9).fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'))
}
