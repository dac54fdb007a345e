//! Functions on dates, times and durations.

use super::{Args, Entry};
use crate::name::{QName, words};
use crate::value::{DateTime, Decimal, Duration, Item, Seq, Type, cast_text};
use crate::{Error, Result, fail};

const MINUTE: i128 = 60_000_000_000;

pub(super) const TABLE: &[Entry] = &[
    ("current-dateTime", "-> dateTimeStamp", |a| Ok(Item::DateTime(a.cx.now(), Type::DateTimeStamp).into())),
    ("current-date", "-> date", |a| Ok(Item::DateTime(a.cx.now().restricted(Type::Date), Type::Date).into())),
    ("current-time", "-> time", |a| Ok(Item::DateTime(a.cx.now().restricted(Type::Time), Type::Time).into())),
    ("implicit-timezone", "-> dayTimeDuration", |_| Ok(offset(0).into())),
    ("dateTime", "date?; time? -> dateTime?", date_time),
    ("years-from-duration", "duration? -> integer?", |a| span(a, |value| value.months() / 12)),
    ("months-from-duration", "duration? -> integer?", |a| span(a, |value| value.months() % 12)),
    ("days-from-duration", "duration? -> integer?", |a| span(a, |value| value.nanoseconds() / MINUTE / 1440)),
    ("hours-from-duration", "duration? -> integer?", |a| span(a, |value| value.nanoseconds() / MINUTE / 60 % 24)),
    ("minutes-from-duration", "duration? -> integer?", |a| span(a, |value| value.nanoseconds() / MINUTE % 60)),
    ("seconds-from-duration", "duration? -> decimal?", |a| {
        Ok(duration(a, 0).map(|value| Decimal::new(value.nanoseconds() % MINUTE, 9)).into())
    }),
    ("year-from-dateTime", "dateTime? -> integer?", |a| part(a, |value| value.year.into())),
    ("year-from-date", "date? -> integer?", |a| part(a, |value| value.year.into())),
    ("month-from-dateTime", "dateTime? -> integer?", |a| part(a, |value| value.month.into())),
    ("month-from-date", "date? -> integer?", |a| part(a, |value| value.month.into())),
    ("day-from-dateTime", "dateTime? -> integer?", |a| part(a, |value| value.day.into())),
    ("day-from-date", "date? -> integer?", |a| part(a, |value| value.day.into())),
    ("hours-from-dateTime", "dateTime? -> integer?", |a| part(a, |value| value.hour.into())),
    ("hours-from-time", "time? -> integer?", |a| part(a, |value| value.hour.into())),
    ("minutes-from-dateTime", "dateTime? -> integer?", |a| part(a, |value| value.minute.into())),
    ("minutes-from-time", "time? -> integer?", |a| part(a, |value| value.minute.into())),
    ("seconds-from-dateTime", "dateTime? -> decimal?", |a| Ok(moment(a, 0).map(|(value, _)| value.seconds()).into())),
    ("seconds-from-time", "time? -> decimal?", |a| Ok(moment(a, 0).map(|(value, _)| value.seconds()).into())),
    ("timezone-from-dateTime", "dateTime? -> dayTimeDuration?", timezone),
    ("timezone-from-date", "date? -> dayTimeDuration?", timezone),
    ("timezone-from-time", "time? -> dayTimeDuration?", timezone),
    ("adjust-dateTime-to-timezone", "dateTime?; =dayTimeDuration? -> dateTime?", adjust),
    ("adjust-date-to-timezone", "date?; =dayTimeDuration? -> date?", adjust),
    ("adjust-time-to-timezone", "time?; =dayTimeDuration? -> time?", adjust),
    ("format-dateTime", "dateTime?; string -> string?", format),
    ("format-dateTime", "dateTime?; string; string?; string?; string? -> string?", format),
    ("format-date", "date?; string -> string?", format),
    ("format-date", "date?; string; string?; string?; string? -> string?", format),
    ("format-time", "time?; string -> string?", format),
    ("format-time", "time?; string; string?; string?; string? -> string?", format),
    ("parse-ietf-date", "string? -> dateTime?", |a| {
        a.map(|text| {
            ietf_date(&text.string())
                .ok_or_else(|| Error::new("FORG0010", format!("\"{}\" is not an IETF date", text.string())))
        })
    }),
];

fn moment(args: &Args<'_, '_>, index: usize) -> Option<(DateTime, Type)> {
    if let Some(Item::DateTime(value, of)) = args.item(index) { Some((*value, of.primitive())) } else { None }
}

fn duration(args: &Args<'_, '_>, index: usize) -> Option<Duration> {
    if let Some(Item::Duration(value, _)) = args.item(index) { Some(*value) } else { None }
}

fn part(args: &Args<'_, '_>, read: fn(DateTime) -> i64) -> Result<Seq> {
    Ok(moment(args, 0).map(|(value, _)| read(value)).into())
}

fn span(args: &Args<'_, '_>, read: fn(Duration) -> i128) -> Result<Seq> {
    Ok(duration(args, 0).map(|value| read(value) as i64).into())
}

fn offset(minutes: i16) -> Item {
    Item::Duration(Duration::new(0, i128::from(minutes) * MINUTE).unwrap_or_default(), Type::DayTimeDuration)
}

fn timezone(args: &mut Args<'_, '_>) -> Result<Seq> {
    Ok(moment(args, 0).and_then(|(value, _)| value.zone).map(offset).into())
}

fn date_time(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (Some((date, _)), Some((time, _))) = (moment(args, 0), moment(args, 1)) else { return Ok(Seq::Empty) };
    if date.zone.zip(time.zone).is_some_and(|(first, second)| first != second) {
        fail!("FORG0008", "the date and the time have different timezones");
    }
    Ok(Item::DateTime(
        DateTime { year: date.year, month: date.month, day: date.day, zone: date.zone.or(time.zone), ..time },
        Type::DateTime,
    )
    .into())
}

fn adjust(args: &mut Args<'_, '_>) -> Result<Seq> {
    let zone = if args.values.len() == 1 { Some(0) } else { duration(args, 1).map(Duration::nanoseconds) };
    if zone.is_some_and(|zone| zone % MINUTE != 0 || zone.abs() > 14 * 60 * MINUTE) {
        fail!("FODT0003", "{} is not a valid timezone", args.string(1));
    }
    let Some((value, of)) = moment(args, 0) else { return Ok(Seq::Empty) };
    Ok(Item::DateTime(value.in_zone(zone.map(|zone| (zone / MINUTE) as i16))?.restricted(of), of).into())
}

fn format(args: &mut Args<'_, '_>) -> Result<Seq> {
    const CALENDARS: &str = "AD AH AME AM AP AS BE CB CE CL CS EE FE ISO JE KE KY ME MS NS OS RS SE SH SS TE VE VS";
    let Some((value, of)) = moment(args, 0) else { return Ok(Seq::Empty) };
    // The standard has the result say so when it falls back to another language or calendar.
    let mut out = String::new();
    if let Some(name) = args.item(3).map(Item::string).filter(|name| !name.is_empty()) {
        let QName { uri, local, .. } = args.call.statics.qname(&name, "").map_err(|error| error.recode("FOFD1340"))?;
        match local.as_str() {
            "AD" | "ISO" if uri.is_empty() => {}
            _ if uri.is_empty() && !words(CALENDARS).any(|known| known == local) => {
                fail!("FOFD1340", "there is no calendar {name}")
            }
            _ => out.push_str("[Calendar: AD]"),
        }
    }
    let (language, picture) = (args.string(2), args.string(1));
    if !language.is_empty()
        && !language.to_lowercase().starts_with("en")
        && (picture.contains(['n', 'N', 'w', 'W', 'o', 'F', 'P', 'E']))
    {
        out.push_str("[Language: en]");
    }
    if args.string(4).contains('/') {
        fail!("FOFD1340", "named timezones such as {} are not supported", args.string(4));
    }
    Ok((out + &crate::format::format_date(value, of, &picture)?).into())
}

/// The date forms of RFC 822 and its kin, as the standard's grammar has them.
fn ietf_date(text: &str) -> Option<Item> {
    const NAMES: &str = "utc|ut|gmt|est|edt|cst|cdt|mst|mdt|pst|pdt";
    const MONTHS: &str = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
    static FORMS: std::sync::LazyLock<Vec<regex::Regex>> = std::sync::LazyLock::new(|| {
        let weekday = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|(?:mon|tues|wednes|thurs|fri|satur|sun)day),?\s+)?";
        let zone = format!(
            r"(?:\s*(?:(?<name>{NAMES})|(?<sign>[+-])(?<zh>\d\d??):?(?<zm>\d\d)?(?:\s*\(\s*(?:{NAMES})\s*\))?))?"
        );
        let time = format!(r"(?<h>\d\d?):(?<m>\d\d)(?::(?<s>\d\d(?:\.\d+)?))?{zone}");
        let (day, month, year, gap) =
            (r"(?<D>\d\d?)", format!("(?<M>{MONTHS})"), r"(?<Y>\d\d(?:\d\d)?)", r"(?:\s*-\s*|\s+)");
        let forms =
            [format!(r"{day}{gap}{month}{gap}{year}\s+{time}"), format!(r"{month}{gap}{day}\s+{time}\s+{year}")];
        forms.iter().filter_map(|form| regex::Regex::new(&format!(r"(?-u)^\s*{weekday}{form}\s*$")).ok()).collect()
    });
    let text = text.to_ascii_lowercase();
    let found = FORMS.iter().find_map(|form| form.captures(&text))?;
    let field = |name: &str, default: &'static str| found.name(name).map_or(default, |field| field.as_str());
    let month = MONTHS.split('|').position(|name| name == field("M", ""))? + 1;
    let zone = match NAMES.split('|').position(|name| name == field("name", "")) {
        Some(index) => format!("-0{}:00", [0, 0, 0, 5, 4, 6, 5, 7, 6, 8, 7][index]),
        None => format!("{}{:0>2}:{}", field("sign", "+"), field("zh", "0"), field("zm", "00")),
    };
    let (year, day, hour, minute, second) =
        (field("Y", ""), field("D", ""), field("h", ""), field("m", ""), field("s", "00"));
    let century = if year.len() == 2 { "19" } else { "" };
    cast_text(&format!("{century}{year}-{month:02}-{day:0>2}T{hour:0>2}:{minute}:{second}{zone}"), Type::DateTime).ok()
}
