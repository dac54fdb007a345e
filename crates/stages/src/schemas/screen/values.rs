//! Simple types. Only a value in its plainest spelling is admitted, so none needs its white space normalised.

use std::ops::RangeInclusive;

use regex::Regex;

/// Numbers are compared as whole multiples of this part of one.
const FRACTION_DIGITS: usize = 18;
const ONE: i128 = 10_i128.pow(FRACTION_DIGITS as u32);

pub(super) struct Simple {
    kind: Kind,
    facets: Vec<Facet>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Token,
    Boolean,
    Decimal,
    Integer,
    Float,
    Date,
    Time,
    DateTime,
}

enum Facet {
    OneOf(Vec<String>),
    Pattern(Regex),
    Length(RangeInclusive<usize>),
    Range(RangeInclusive<i128>),
    TotalDigits(usize),
    FractionDigits(usize),
}

#[derive(Default)]
struct Number {
    scaled: i128,
    /// Without leading and trailing zeros.
    whole_digits: usize,
    fraction_digits: usize,
}

impl Simple {
    pub fn built_in(name: &str) -> Option<Simple> {
        let integer = |least: i64, most: i64| {
            (Kind::Integer, Some(Facet::Range(i128::from(least) * ONE..=i128::from(most) * ONE)))
        };
        let (kind, range) = match name {
            "string" => (Kind::Text, None),
            "normalizedString" | "token" => (Kind::Token, None),
            "boolean" => (Kind::Boolean, None),
            "decimal" => (Kind::Decimal, None),
            "float" | "double" => (Kind::Float, None),
            "date" => (Kind::Date, None),
            "time" => (Kind::Time, None),
            "dateTime" => (Kind::DateTime, None),
            "integer" | "long" => integer(i64::MIN, i64::MAX),
            "int" => integer(i32::MIN.into(), i32::MAX.into()),
            "short" => integer(i16::MIN.into(), i16::MAX.into()),
            "byte" => integer(i8::MIN.into(), i8::MAX.into()),
            "positiveInteger" => integer(1, i64::MAX),
            "nonNegativeInteger" | "unsignedLong" => integer(0, i64::MAX),
            "unsignedInt" => integer(0, u32::MAX.into()),
            "unsignedShort" => integer(0, u16::MAX.into()),
            "unsignedByte" => integer(0, u8::MAX.into()),
            _ => return None,
        };
        Some(Simple { kind, facets: range.into_iter().collect() })
    }

    /// `facets` are the names and values of one restriction.
    pub fn restricted(mut self, facets: &[(&str, &str)]) -> Option<Simple> {
        let (is_text, is_number) =
            (matches!(self.kind, Kind::Text | Kind::Token), matches!(self.kind, Kind::Decimal | Kind::Integer));
        let (mut choices, mut patterns) = (vec![], vec![]);
        for &(name, value) in facets {
            let (count, bound) = (|| value.parse::<usize>().ok(), || Some(read_number(value)?.scaled));
            self.facets.push(match name {
                "enumeration" => {
                    choices.push(value.into());
                    continue;
                }
                "pattern" => {
                    patterns.push(Some(value).filter(|pattern| means_the_same(pattern))?);
                    continue;
                }
                "length" if is_text => Facet::Length(count()?..=count()?),
                "minLength" if is_text => Facet::Length(count()?..=usize::MAX),
                "maxLength" if is_text => Facet::Length(0..=count()?),
                "minInclusive" if is_number => Facet::Range(bound()?..=i128::MAX),
                "minExclusive" if is_number => Facet::Range(bound()? + 1..=i128::MAX),
                "maxInclusive" if is_number => Facet::Range(i128::MIN..=bound()?),
                "maxExclusive" if is_number => Facet::Range(i128::MIN..=bound()? - 1),
                "totalDigits" if is_number => Facet::TotalDigits(count()?),
                "fractionDigits" if is_number => Facet::FractionDigits(count()?),
                _ => return None,
            });
        }
        self.facets.extend((!choices.is_empty()).then_some(Facet::OneOf(choices)));
        if !patterns.is_empty() {
            self.facets.push(Facet::Pattern(Regex::new(&format!("^(?:{})$", patterns.join("|"))).ok()?));
        }
        Some(self)
    }

    pub fn fix(&mut self, value: &str) {
        self.facets.push(Facet::OneOf(vec![value.into()]));
    }

    pub fn admits(&self, text: &str) -> bool {
        let spelled = |is_right: bool| is_right.then(Number::default);
        let read = match self.kind {
            Kind::Text => spelled(true),
            Kind::Token => {
                spelled(!text.contains(['\t', '\r', '\n']) && (text.is_empty() || !text.split(' ').any(str::is_empty)))
            }
            Kind::Boolean => spelled(matches!(text, "true" | "false" | "1" | "0")),
            Kind::Decimal | Kind::Float => read_number(text),
            Kind::Integer => read_number(text).filter(|_| !text.contains('.')),
            Kind::Date => spelled(is_date(without_zone(text))),
            Kind::Time => spelled(is_time(without_zone(text))),
            Kind::DateTime => {
                spelled(without_zone(text).split_once('T').is_some_and(|(date, time)| is_date(date) && is_time(time)))
            }
        };
        let Some(number) = read else { return false };
        self.facets.iter().all(|facet| match facet {
            Facet::OneOf(choices) => choices.iter().any(|choice| choice == text),
            Facet::Pattern(pattern) => is_plain(text) && pattern.is_match(text),
            Facet::Length(range) => range.contains(&text.chars().count()),
            Facet::Range(range) => range.contains(&number.scaled),
            Facet::TotalDigits(most) => number.whole_digits + number.fraction_digits <= *most,
            Facet::FractionDigits(most) => number.fraction_digits <= *most,
        })
    }
}

/// Whether XSD and the `regex` crate agree on what `pattern` matches, among texts that are [`is_plain`].
fn means_the_same(pattern: &str) -> bool {
    let (mut bytes, mut in_class, mut last) = (pattern.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        let is_safe = match (byte, in_class) {
            (b'\\', _) => bytes.next().is_some_and(|escaped| br"dDsS.-+*?(){}|[]\^".contains(&escaped)),
            (b'^', true) => last == b'[',
            (b'[' | b'&' | b'~', true) | (b'^' | b'$' | b']', false) => false,
            (b'-', true) => last != b'-',
            (b']', true) => !matches!(last, b'[' | b'^'),
            (b'?', false) => !b"(*+?}".contains(&last),
            _ => true,
        };
        if !is_safe {
            return false;
        }
        (in_class, last) = (byte == b'[' || in_class && byte != b']', byte);
    }
    is_plain(pattern)
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

fn read_number(text: &str) -> Option<Number> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
    let value = |digits: &str| {
        let is_number =
            (1..=FRACTION_DIGITS).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then(|| i128::from(digits.bytes().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'))))
    };
    let size = value(whole)? * ONE + value(fraction)? * 10_i128.pow((FRACTION_DIGITS - fraction.len()) as u32);
    let scaled = if digits.len() == text.len() { size } else { Some(-size).filter(|negative| *negative != 0)? };
    Some(Number {
        scaled,
        whole_digits: whole.trim_start_matches('0').len(),
        fraction_digits: fraction.trim_end_matches('0').len(),
    })
}

/// The numbers in `text`, if it has exactly this shape, in which `0` stands for any digit.
fn fields<const N: usize>(text: &str, shape: &str) -> Option<[i16; N]> {
    let fits = |(found, wanted): (u8, u8)| found == wanted || wanted == b'0' && found.is_ascii_digit();
    (text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)).then(|| {
        let mut numbers = text.split(['-', ':']).map(|digits| digits.parse().unwrap_or(i16::MAX));
        std::array::from_fn(|_| numbers.next().unwrap_or(i16::MAX))
    })
}

fn without_zone(text: &str) -> &str {
    let is_offset = |zone: &str| {
        zone.strip_prefix(['+', '-'])
            .and_then(|size| fields(size, "00:00"))
            .is_some_and(|[hours, minutes]| hours < 14 && minutes < 60)
    };
    let before_offset = text.split_at_checked(text.len().saturating_sub(6)).filter(|(_, zone)| is_offset(zone));
    text.strip_suffix('Z').or(before_offset.map(|(before, _)| before)).unwrap_or(text)
}

fn is_date(text: &str) -> bool {
    fields(text, "0000-00-00")
        .is_some_and(|[year, month, day]| year > 0 && jiff::civil::Date::new(year, month as i8, day as i8).is_ok())
}

fn is_time(text: &str) -> bool {
    let (clock, fraction) = text.split_once('.').unwrap_or((text, "0"));
    fields(clock, "00:00:00").is_some_and(|[hours, minutes, seconds]| hours < 24 && minutes < 60 && seconds < 60)
        && (1..=9).contains(&fraction.len())
        && fraction.bytes().all(|byte| byte.is_ascii_digit())
}
