//! Dates and times in the proleptic Gregorian calendar. XML Schema's years run far past those of date libraries.

use std::fmt::Write;

use super::duration::{DAY, HOUR, MINUTE, SECOND, fraction_nanoseconds, is_digits};
use super::{Decimal, Duration, Type};
use crate::{Error, Result};

/// A date, time or Gregorian fragment. The parts that its type lacks hold those of 1972-01-01T00:00:00.
/// The implicit timezone is UTC, so that a result does not depend on the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateTime {
    pub year: i32,
    pub month: u8,
    pub day: u8,
    pub hour: u8,
    pub minute: u8,
    pub second: u8,
    pub nanosecond: u32,
    /// Minutes east of UTC.
    pub zone: Option<i16>,
}

const REFERENCE: DateTime =
    DateTime { year: 1972, month: 1, day: 1, hour: 0, minute: 0, second: 0, nanosecond: 0, zone: None };

/// The lexical form of a type. Letters stand for fields, and `T` and punctuation for themselves.
fn layout(of: Type) -> &'static str {
    match of {
        Type::Date => "Y-M-D",
        Type::Time => "h:m:s",
        Type::GYearMonth => "Y-M",
        Type::GYear => "Y",
        Type::GMonthDay => "--M-D",
        Type::GDay => "---D",
        Type::GMonth => "--M",
        _ => "Y-M-DTh:m:s",
    }
}

fn overflow() -> Error {
    Error::new("FODT0001", "the date is out of range")
}

impl DateTime {
    pub fn now() -> DateTime {
        DateTime::at(std::time::SystemTime::now())
    }

    pub fn at(time: std::time::SystemTime) -> DateTime {
        let elapsed = time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        DateTime::from_local(elapsed.as_millis() as i128 * 1_000_000, Some(0)).unwrap_or(REFERENCE)
    }

    /// `None` if the text is not a value of this type.
    pub fn parse(mut text: &str, of: Type) -> Option<Result<DateTime>> {
        let mut value = REFERENCE;
        let mut in_range = true;
        let two = |text: &mut &str| {
            let digits = text.get(..2).filter(|digits| is_digits(digits))?;
            *text = &text[2..];
            digits.parse::<u8>().ok()
        };
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        for field in layout(of).chars() {
            match field {
                'Y' => {
                    let sign = usize::from(text.starts_with('-'));
                    let length = digits(&text[sign..]);
                    if length < 4 || length > 4 && text[sign..].starts_with('0') {
                        return None;
                    }
                    value.year = text[..sign + length].parse().inspect_err(|_| in_range = false).unwrap_or(0);
                    text = &text[sign + length..];
                }
                'M' => value.month = two(&mut text).filter(|month| (1..=12).contains(month))?,
                'D' => {
                    value.day =
                        two(&mut text).filter(|day| (1..=days_in_month(value.year, value.month)).contains(day))?
                }
                'h' => value.hour = two(&mut text).filter(|&hour| hour <= 24)?,
                'm' => value.minute = two(&mut text).filter(|&minute| minute < 60)?,
                's' => {
                    value.second = two(&mut text).filter(|&second| second < 60)?;
                    if let Some(rest) = text.strip_prefix('.').filter(|rest| digits(rest) > 0) {
                        value.nanosecond = fraction_nanoseconds(&rest[..digits(rest)]);
                        text = &rest[digits(rest)..];
                    }
                }
                literal => text = text.strip_prefix(literal)?,
            }
        }
        value.zone = match text {
            "" => None,
            "Z" => Some(0),
            _ => {
                let sign = if text.starts_with('-') { -1 } else { 1 };
                text = text.strip_prefix(['+', '-'])?;
                let hours = i16::from(two(&mut text)?);
                text = text.strip_prefix(':')?;
                let minutes = hours * 60 + i16::from(two(&mut text).filter(|&minutes| minutes < 60)?);
                Some((text.is_empty() && minutes <= 14 * 60).then_some(sign * minutes)?)
            }
        };
        match value.hour {
            _ if !in_range => Some(Err(overflow())),
            24 if (value.minute, value.second, value.nanosecond) != (0, 0, 0) => None,
            24 => Some(DateTime::from_local(value.local(), value.zone).map(|value| value.restricted(of))),
            _ => Some(Ok(value)),
        }
    }

    pub fn write(self, of: Type, out: &mut String) {
        let two = |out: &mut String, value: u8| out.extend([b'0' + value / 10, b'0' + value % 10].map(char::from));
        for field in layout(of).chars() {
            match field {
                'Y' => _ = write!(out, "{}{:04}", if self.year < 0 { "-" } else { "" }, self.year.unsigned_abs()),
                'M' => two(out, self.month),
                'D' => two(out, self.day),
                'h' => two(out, self.hour),
                'm' => two(out, self.minute),
                's' => {
                    out.push_str(if self.second < 10 { "0" } else { "" });
                    self.seconds().write(out);
                }
                literal => out.push(literal),
            }
        }
        match self.zone {
            None => {}
            Some(0) => out.push('Z'),
            Some(zone) => {
                _ = write!(out, "{}{:02}:{:02}", if zone < 0 { '-' } else { '+' }, zone.abs() / 60, zone.abs() % 60);
            }
        }
    }

    pub fn seconds(self) -> Decimal {
        Decimal::new(i128::from(self.second) * SECOND + i128::from(self.nanosecond), 9)
    }

    /// Only the parts that the type has.
    pub fn restricted(self, to: Type) -> DateTime {
        let pick = |field: char| if layout(to).contains(field) { self } else { REFERENCE };
        DateTime { year: pick('Y').year, month: pick('M').month, day: pick('D').day, zone: self.zone, ..pick('h') }
    }

    /// Days since 1970-01-01.
    pub fn days(self) -> i64 {
        // Years that start in March have their leap day last.
        let year = i64::from(self.year) - i64::from(self.month <= 2);
        let day_of_year = (153 * ((i64::from(self.month) + 9) % 12) + 2) / 5 + i64::from(self.day) - 1;
        year * 365 + year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400) + day_of_year - 719_468
    }

    /// Nanoseconds since 1970 on the value's own clock.
    fn local(self) -> i128 {
        let seconds =
            self.days() * 86_400 + i64::from(self.hour) * 3600 + i64::from(self.minute) * 60 + i64::from(self.second);
        i128::from(seconds) * SECOND + i128::from(self.nanosecond)
    }

    /// Nanoseconds since 1970 in UTC.
    pub fn instant(self) -> i128 {
        self.local() - i128::from(self.zone.unwrap_or(0)) * MINUTE
    }

    fn from_local(local: i128, zone: Option<i16>) -> Result<DateTime> {
        let (days, time) = (local.div_euclid(DAY) + 719_468, local.rem_euclid(DAY));
        let (era, day_of_era) = (days.div_euclid(146_097), days.rem_euclid(146_097) as i32);
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
        let from_march = (5 * day_of_year + 2) / 153;
        Ok(DateTime {
            year: (era * 400 + i128::from(year_of_era) + i128::from(from_march >= 10))
                .try_into()
                .map_err(|_| overflow())?,
            month: ((from_march + 2) % 12 + 1) as u8,
            day: (day_of_year - (153 * from_march + 2) / 5 + 1) as u8,
            hour: (time / HOUR) as u8,
            minute: (time % HOUR / MINUTE) as u8,
            second: (time % MINUTE / SECOND) as u8,
            nanosecond: (time % SECOND) as u32,
            zone,
        })
    }

    pub fn plus(mut self, duration: Duration) -> Result<DateTime> {
        let months = i128::from(self.year) * 12 + i128::from(self.month) - 1 + duration.months();
        self.year = months.div_euclid(12).try_into().map_err(|_| overflow())?;
        self.month = months.rem_euclid(12) as u8 + 1;
        self.day = self.day.min(days_in_month(self.year, self.month));
        DateTime::from_local(self.local() + duration.nanoseconds(), self.zone)
    }

    /// The same instant in another zone, or the same clock time if either zone is missing.
    pub fn in_zone(self, zone: Option<i16>) -> Result<DateTime> {
        match (self.zone, zone) {
            (Some(_), Some(minutes)) => DateTime::from_local(self.instant() + i128::from(minutes) * MINUTE, zone),
            _ => Ok(DateTime { zone, ..self }),
        }
    }
}

fn days_in_month(year: i32, month: u8) -> u8 {
    match month {
        2 => 28 + u8::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
