//! A field's `datetime_format`, in .NET's letters.

use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// The last year that two digits stand for, as on Windows.
const LAST_SHORT_YEAR: i16 = 2049;

pub(super) struct DateFormat {
    pub written: String,
    directives: String,
    /// `date`, `time` or `dateTime`.
    kind: String,
}

impl DateFormat {
    pub fn new(written: &str, kind: &str) -> Result<DateFormat, String> {
        let (mut directives, mut rest, mut quoted) = (String::new(), written, false);
        while let Some(first) = rest.chars().next() {
            let run = rest.len() - rest.trim_start_matches(first).len();
            let directive = match (first, run) {
                _ if quoted => None,
                ('y', 1 | 2) => Some("%y"),
                ('y', _) => Some("%Y"),
                ('M', 1..) => Some(["%-m", "%m", "%b", "%B"][run.min(4) - 1]),
                ('d', 1..) => Some(["%-d", "%d", "%a", "%A"][run.min(4) - 1]),
                ('H', 1..) => Some(["%-H", "%H"][run.min(2) - 1]),
                ('h', 1..) => Some(["%-I", "%I"][run.min(2) - 1]),
                ('m', 1..) => Some(["%-M", "%M"][run.min(2) - 1]),
                ('s', 1..) => Some(["%-S", "%S"][run.min(2) - 1]),
                ('f', 1..=7) => Some(["%1f", "%2f", "%3f", "%4f", "%5f", "%6f", "%7f"][run - 1]),
                ('t', 2) => Some("%p"),
                ('z', 3) => Some("%:z"),
                ('f' | 'F' | 't' | 'z' | 'K' | 'g', _) => {
                    return Err(format!("`{}` in the `datetime_format` {written:?} is not supported", &rest[..run]));
                }
                _ => None,
            };
            match (directive, first) {
                (Some(directive), _) => directives.push_str(directive),
                (None, '\'' | '"') => quoted = !quoted,
                (None, '%') => directives.push_str(if quoted { "%%" } else { "" }),
                (None, _) => directives.push(first),
            }
            rest = &rest[if directive.is_some() { run } else { first.len_utf8() }..];
        }
        Ok(DateFormat { written: written.into(), directives, kind: kind.into() })
    }

    /// The value as XML Schema writes it.
    pub fn read(&self, text: &str) -> Option<String> {
        let mut read = BrokenDownTime::parse(&self.directives, text).ok()?;
        if let Some(year) = read.year().filter(|_| self.directives.contains("%y")) {
            let year = 2000 + year % 100;
            read.set_year(Some(if year > LAST_SHORT_YEAR { year - 100 } else { year })).ok()?;
        }
        if read.day().is_none() {
            read.set_day(Some(1)).ok()?;
        }
        let offset = read.offset().map_or(Some(String::new()), |_| read.to_string("%:z").ok())?;
        Some(match self.kind.as_str() {
            "date" => read.to_date().ok()?.to_string(),
            "time" => format!("{}{offset}", read.to_time().ok()?),
            _ => format!("{}{offset}", read.to_datetime().ok()?),
        })
    }

    pub fn write(&self, text: &str) -> Option<String> {
        let text = text.trim();
        let whole = match text.split_at_checked(10) {
            _ if text.get(2..3) == Some(":") => format!("2000-01-01T{text}"),
            Some((day, zone)) if !zone.starts_with(['T', ' ']) => format!("{day}T00:00:00{zone}"),
            _ => text.into(),
        };
        let pieces = Pieces::parse(&whole).ok()?;
        let mut value = BrokenDownTime::from(pieces.date().to_datetime(pieces.time()?));
        value.set_offset(Some(pieces.to_numeric_offset().unwrap_or(Offset::UTC)));
        value.to_string(&self.directives).ok()
    }
}
