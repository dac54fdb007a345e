//! How the .NET Framework reads and writes numbers and dates in the invariant culture.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;

/// Commas may stand anywhere among the whole digits but first, so `1,5` is 15.
pub fn number(text: &str) -> Option<f64> {
    let text = text.trim_matches([' ', '\t', '\n', '\u{b}', '\u{c}', '\r']);
    match text {
        "NaN" => return Some(f64::NAN),
        "Infinity" => return Some(f64::INFINITY),
        "-Infinity" => return Some(f64::NEG_INFINITY),
        _ => {}
    }
    let (whole, rest) = text.split_at(text.find(['.', 'e', 'E']).unwrap_or(text.len()));
    let value: f64 = match whole.find(',') {
        None => text.parse().ok()?,
        Some(at) if whole[..at].ends_with(|digit: char| digit.is_ascii_digit()) => {
            (whole.replace(',', "") + rest).parse().ok()?
        }
        Some(_) => return None,
    };
    value.is_finite().then_some(value)
}

/// 15 significant digits, with an exponent from 1E+15 up and below 0.0001.
pub fn show(value: f64) -> String {
    if !value.is_finite() {
        return value.to_string().replace("inf", "Infinity");
    }
    let rounded = format!("{value:.14e}");
    let (digits, exponent) = rounded.split_once('e').unwrap_or((&rounded, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        _ if value == 0.0 => "0".into(),
        -4..15 => rounded.parse().unwrap_or(value).to_string(),
        exponent => format!("{}E{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.')),
    }
}

/// The day of a date with or without a time, in UTC if it has an offset. A month in digits comes before its day.
pub fn date(text: &str) -> Option<Date> {
    #[rustfmt::skip]
    const FORMS: [&str; 16] = [
        "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%m/%d/%Y", "%m-%d-%Y", "%m.%d.%Y", "%m/%d/%y", "%m-%d-%y",
        "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y", "%b %d %Y", "%A, %d %B %Y", "%a, %d %b %Y",
    ];
    let text = text.trim();
    if let Some(instant) = text.parse::<jiff::Timestamp>().ok().filter(|_| text.get(4..5) == Some("-")) {
        return Some(instant.to_zoned_datetime(jiff::tz::TimeZone::UTC).date());
    }
    FORMS.into_iter().find_map(|form| {
        let (read, length) = BrokenDownTime::parse_prefix(form, text).ok()?;
        let date = read.to_date().ok().filter(|date| date.year() >= 100)?;
        let rest = &text[length..];
        (rest.is_empty() || rest == "Z" || time(rest.strip_prefix(['T', ' '])?).is_some()).then_some(date)
    })
}

pub fn time(text: &str) -> Option<Time> {
    let text = text.trim().trim_end_matches(" GMT").trim_end_matches('Z');
    ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"].into_iter().find_map(|form| Time::strptime(form, text).ok())
}
