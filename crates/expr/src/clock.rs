//! `now(format, zone)`.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::{Error, Result, fail};

const ISO_8601: &str = "%Y-%m-%dT%H:%M:%S%.3f%:z";

/// The letters that .NET and Java users write, longest first.
const LETTERS: [(&str, &str); 18] = [
    ("yyyy", "%Y"),
    ("yy", "%y"),
    ("MMMM", "%B"),
    ("MMM", "%b"),
    ("MM", "%m"),
    ("dddd", "%A"),
    ("ddd", "%a"),
    ("dd", "%d"),
    ("HH", "%H"),
    ("hh", "%I"),
    ("mm", "%M"),
    ("ss", "%S"),
    ("fff", "%3f"),
    ("SSS", "%3f"),
    ("tt", "%p"),
    ("zzz", "%:z"),
    ("T", "T"),
    ("Z", "Z"),
];

/// An empty `format` is ISO 8601, and an empty `zone` is UTC.
pub(crate) fn format(time: Timestamp, format: &str, zone: &str) -> Result<String> {
    let zone = match zone {
        "" => TimeZone::UTC,
        name => TimeZone::get(name)
            .map_err(|_| Error(format!("{name:?} is not a time zone; use a name such as \"Europe/Oslo\"")))?,
    };
    let directives = match format {
        "" => ISO_8601.into(),
        _ if format.contains('%') => format.into(),
        _ => directives(format)?,
    };
    jiff::fmt::strtime::format(&directives, &time.to_zoned_datetime(zone))
        .map_err(|error| Error(format!("the time format {format:?} is not valid: {error}")))
}

fn directives(format: &str) -> Result<String> {
    let (mut directives, mut rest, mut quoted) = (String::new(), format, false);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match LETTERS.iter().find(|(letters, _)| rest.starts_with(letters)) {
            _ if first == '\'' => quoted = !quoted,
            _ if quoted || !first.is_ascii_alphabetic() => directives.push(first),
            Some((letters, directive)) => {
                directives.push_str(directive);
                length = letters.len();
            }
            None => {
                fail!("`{first}` means nothing in the time format {format:?}; write it like \"yyyy-MM-dd HH:mm:ss\"")
            }
        }
        rest = &rest[length..];
    }
    Ok(directives)
}
