//! `fn:format-dateTime`, `fn:format-date` and `fn:format-time`.

use super::integer::{Digits, Numbering, digit_value, in_case};
use crate::name::is_space;
use crate::value::{DateTime, Type};
use crate::{Error, Result, fail};

const MONTHS: &str = "january february march april may june july august september october november december";
const DAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const MAX_WIDTH: usize = 1000;

pub fn format_date(value: DateTime, of: Type, picture: &str) -> Result<String> {
    let invalid = || Error::new("FOFD1340", format!("invalid picture \"{picture}\""));
    let (mut out, mut rest) = (String::new(), picture);
    while let Some(at) = rest.find(['[', ']']) {
        out.push_str(&rest[..at]);
        let (bracket, after) = rest[at..].split_at(1);
        if let Some(after) = after.strip_prefix(bracket) {
            out.push_str(bracket);
            rest = after;
            continue;
        }
        let (marker, after) = after.split_once(']').filter(|_| bracket == "[").ok_or_else(invalid)?;
        let marker = marker.replace(is_space, "");
        let marker = Marker::new(&marker).ok_or_else(invalid)?;
        if of == Type::Date && "HhPmsf".contains(marker.component)
            || of == Type::Time && "YMDdFWwE".contains(marker.component)
        {
            fail!("FOFD1350", "{of} has no component [{}]", marker.component);
        }
        out.push_str(&marker.format(value).ok_or_else(invalid)?);
        rest = after;
    }
    Ok(out + rest)
}

struct Marker<'a> {
    component: char,
    /// The first presentation modifier, or the component's default.
    token: &'a str,
    explicit: bool,
    /// The second presentation modifier.
    variant: Option<char>,
    min: Option<usize>,
    max: Option<usize>,
    has_width: bool,
}

impl<'a> Marker<'a> {
    fn new(text: &'a str) -> Option<Marker<'a>> {
        let component = text.chars().next().filter(|c| "YMDdFWwHhPmsfZzCE".contains(*c))?;
        let (modifiers, width) =
            text[1..].rsplit_once(',').map_or((&text[1..], None), |(modifiers, width)| (modifiers, Some(width)));
        let (min, max) = width.map_or(("*", "*"), |width| width.split_once('-').unwrap_or((width, "*")));
        let bound = |text: &str| {
            if text == "*" {
                Some(None)
            } else {
                text.parse().ok().filter(|bound| (1..=MAX_WIDTH).contains(bound)).map(Some)
            }
        };
        let (min, max) = (bound(min)?, bound(max)?);
        let variant = modifiers.chars().next_back().filter(|c| "atco".contains(*c) && modifiers != "a");
        let token = &modifiers[..modifiers.len() - variant.map_or(0, char::len_utf8)];
        let default = match component {
            'F' | 'P' | 'C' | 'E' => "n",
            'm' | 's' => "01",
            'Z' | 'z' => "01:01",
            _ => "1",
        };
        let (explicit, has_width) = (!token.is_empty(), width.is_some());
        (max.is_none() || min <= max).then_some(Marker {
            component,
            token: if explicit { token } else { default },
            explicit,
            variant,
            min,
            max,
            has_width,
        })
    }

    fn format(&self, value: DateTime) -> Option<String> {
        let weekday = (value.days() + 3).rem_euclid(7);
        let named = matches!(self.token, "n" | "N" | "Nn");
        let number = match self.component {
            'M' if named => return Some(self.name(MONTHS.split(' ').nth(usize::from(value.month) - 1)?)),
            'F' if named => return Some(self.name(DAYS.split(' ').nth(weekday as usize)?)),
            'P' => {
                let names =
                    if self.explicit || self.max.is_some_and(|max| max < 4) { ["am", "pm"] } else { ["a.m.", "p.m."] };
                return Some(self.name(names[usize::from(value.hour >= 12)]).trim_end().into());
            }
            'C' => return Some("AD".into()),
            'E' => return Some(if value.year > 0 { "AD" } else { "BC" }.into()),
            'f' => return self.fraction(value.nanosecond),
            'Z' | 'z' => {
                return value
                    .zone
                    .map_or(Some(if self.token == "Z" { "J" } else { "" }.into()), |zone| self.zone(zone));
            }
            'Y' => i64::from(value.year).abs(),
            'M' => value.month.into(),
            'D' => value.day.into(),
            'd' => day_of_year(value),
            'F' => weekday + 1,
            'W' | 'w' => {
                // A week belongs to the year and the month of its Thursday.
                let thursday = value
                    .plus(crate::value::Duration::new(0, i128::from(3 - weekday) * 86_400_000_000_000).ok()?)
                    .ok()?;
                (if self.component == 'W' { day_of_year(thursday) } else { thursday.day.into() } + 6) / 7
            }
            'H' => value.hour.into(),
            'h' => i64::from((value.hour + 11) % 12) + 1,
            'm' => value.minute.into(),
            _ => value.second.into(),
        };
        self.number(number)
    }

    fn number(&self, mut number: i64) -> Option<String> {
        let fallback = if "ms".contains(self.component) { "01" } else { "1" };
        let mut numbering =
            Numbering::new(if self.token.starts_with(['n', 'N']) { fallback } else { self.token }).ok()?;
        let mut max = self.max;
        if let Numbering::Digits(digits) = &mut numbering {
            max = max
                .map(|max| max.max(digits.mandatory))
                .or((digits.places > 1 && !self.has_width).then_some(digits.places));
            digits.mandatory =
                self.min.map_or(digits.mandatory, |min| if self.explicit { min.max(digits.mandatory) } else { min });
        }
        if let Some(max) = max.filter(|&max| self.component == 'Y' && max < 18) {
            number %= 10_i64.pow(max as u32);
        }
        Some(self.padded(numbering.format(&number.into(), self.variant == Some('o'))))
    }

    fn padded(&self, text: String) -> String {
        format!("{text:0$}", self.min.unwrap_or(0))
    }

    fn name(&self, name: &str) -> String {
        let length = match self.max {
            Some(max) if name.len() > max => {
                if self.min.unwrap_or(0) <= 3 {
                    max.min(3)
                } else {
                    max
                }
            }
            _ => name.len(),
        };
        self.padded(in_case(&name[..length], self.token))
    }

    /// Fractional seconds are laid out like an integer seen in a mirror.
    fn fraction(&self, nanosecond: u32) -> Option<String> {
        let mirrored: String = self.token.chars().rev().collect();
        let mut digits = if mirrored.chars().any(|c| digit_value(c).is_some()) {
            Digits::new(&mirrored)?
        } else {
            Digits::default()
        };
        let pictured = if digits.places == 1 || self.has_width { usize::MAX } else { digits.places };
        digits.mandatory = digits.mandatory.max(self.min.unwrap_or(1));
        digits.regular = false;
        let max = self.max.map_or(pictured, |max| max.max(digits.places)).max(digits.mandatory);
        let all = format!("{nanosecond:09}");
        let kept: String = all[..max.min(9)].trim_end_matches('0').chars().rev().collect();
        Some(digits.format(&kept).chars().rev().collect())
    }

    fn zone(&self, zone: i16) -> Option<String> {
        let (hours, minutes) = (zone.unsigned_abs() / 60, zone.unsigned_abs() % 60);
        if self.token == "Z" && minutes == 0 && hours <= 12 {
            return Some(char::from(b"YXWVUTSRQPONZABCDEFGHIKLM"[(zone / 60 + 12) as usize]).into());
        }
        if zone == 0 && self.variant == Some('t') {
            return Some("Z".into());
        }
        let token = if self.token.chars().any(|c| digit_value(c).is_some()) { self.token } else { "01:01" };
        let digits = Digits { regular: false, ..Digits::new(token)? };
        let hours_only = !self.explicit && minutes == 0 && self.max.is_some_and(|max| max < 6);
        let text = if hours_only {
            format!("{hours:0>width$}", width = self.min.unwrap_or(1).min(2))
        } else if digits.places > 2 || !digits.separators.is_empty() {
            digits.format(&(hours * 100 + minutes).to_string())
        } else if minutes == 0 {
            digits.format(&hours.to_string())
        } else {
            format!(
                "{}:{}",
                digits.format(&hours.to_string()),
                Digits { mandatory: 2, ..digits.clone() }.format(&minutes.to_string())
            )
        };
        Some(format!("{}{}{text}", if self.component == 'z' { "GMT" } else { "" }, if zone < 0 { '-' } else { '+' }))
    }
}

fn day_of_year(value: DateTime) -> i64 {
    value.days() - DateTime { month: 1, day: 1, ..value }.days() + 1
}
