//! Casts between atomic types.

use base64::Engine;

use super::{DateTime, Decimal, Duration, Item, Rounding, Type};
use crate::name::{collapse, is_name_char, is_name_start, is_ncname, is_space, trim};
use crate::{Error, Result, fail};

/// Casts an atomic value. Text cannot become a QName here, because that needs the namespaces in scope.
pub fn cast(item: &Item, to: Type) -> Result<Item> {
    let from = item.atomic_type().unwrap_or(Type::AnyAtomic);
    if from == to || to == Type::Numeric && item.is_numeric() {
        return Ok(item.clone());
    }
    Ok(match (item, to.primitive()) {
        (Item::String(text, _), Type::String | Type::UntypedAtomic) if to == to.primitive() => {
            Item::String(text.clone(), to)
        }
        (Item::String(text, _), _) if from != Type::AnyUri => return cast_text(text, to),
        (_, Type::String | Type::UntypedAtomic | Type::Error) => return cast_text(&item.string(), to),
        (Item::Boolean(value), _) if to.is(Type::Numeric) => return cast_text(if *value { "1" } else { "0" }, to),
        (_, Type::Boolean) if item.is_numeric() => item.truth()?.into(),
        (_, Type::Double) if let Some(value) = item.double() => value.into(),
        (_, Type::Float) if let Some(value) = item.float() => Item::Float(value),
        (_, Type::Decimal) if item.is_numeric() => {
            let Some(value) = item.decimal() else { fail!("FOCA0002", "cannot convert {} to {to}", item.describe()) };
            if to == Type::Decimal {
                return Ok(value.into());
            }
            integer(value.round(0, Rounding::Truncate), to).ok_or_else(|| invalid(&item.string(), to))?
        }
        (Item::Duration(value, _), Type::Duration) => Item::Duration(value.restricted(to), to),
        (Item::DateTime(value, _), primitive)
            if is_calendar(primitive) && (from.is(Type::DateTime) || from == Type::Date && to != Type::Time) =>
        {
            if to == Type::DateTimeStamp && value.zone.is_none() {
                return Err(invalid(&item.string(), to));
            }
            Item::DateTime(value.restricted(to), to)
        }
        (Item::Binary(bytes, _), Type::HexBinary | Type::Base64Binary) => Item::Binary(bytes.clone(), to),
        _ => fail!("XPTY0004", "cannot convert {} to {to}", item.describe()),
    })
}

fn is_calendar(primitive: Type) -> bool {
    primitive as u8 >= Type::DateTime as u8
}

#[cold]
fn invalid(text: &str, to: Type) -> Error {
    Error::new("FORG0001", format!("\"{}\" is not a valid {to}", text.chars().take(60).collect::<String>()))
}

/// Reads the lexical form of a type.
pub fn cast_text(raw: &str, to: Type) -> Result<Item> {
    let text = trim(raw);
    let item = match to.primitive() {
        Type::Double | Type::Numeric => parse_double(text).map(Item::Double),
        Type::Float => parse_double(text).and_then(|_| text.parse().ok()).map(Item::Float),
        Type::Decimal if to == Type::Decimal => Decimal::parse(text).map(Item::from),
        Type::Decimal => Decimal::parse(text).filter(|_| !text.contains('.')).and_then(|value| integer(value, to)),
        Type::UntypedAtomic => Some(Item::untyped(raw)),
        Type::String => string(raw, to),
        Type::AnyUri => Some(Item::uri(&collapse(text))),
        Type::Boolean => {
            ["false", "true", "0", "1"].iter().position(|&word| word == text).map(|at| (at % 2 == 1).into())
        }
        Type::Duration => Duration::parse(text, to).transpose()?.map(|value| Item::Duration(value, to)),
        Type::HexBinary => hex(text).map(|bytes| Item::Binary(bytes.into(), to)),
        Type::Base64Binary => base64::prelude::BASE64_STANDARD
            .decode(text.replace(is_space, ""))
            .ok()
            .map(|bytes| Item::Binary(bytes.into(), to)),
        Type::QName | Type::Notation => fail!("XPTY0117", "cannot convert text to {to} here"),
        primitive if is_calendar(primitive) => DateTime::parse(text, to)
            .transpose()?
            .filter(|value| to != Type::DateTimeStamp || value.zone.is_some())
            .map(|value| Item::DateTime(value, to)),
        _ => None,
    };
    item.ok_or_else(|| invalid(raw, to))
}

/// Reads the lexical form of `xs:double`.
#[inline]
pub fn parse_double(text: &str) -> Option<f64> {
    let text = trim(text);
    // Rust also reads "inf", "infinity" and "nan", in any case.
    let numeral = text.ends_with(|c: char| c.is_ascii_digit() || c == '.');
    if numeral || matches!(text, "INF" | "+INF" | "-INF" | "NaN") { text.parse().ok() } else { None }
}

/// `fn:number`.
#[inline]
pub fn to_number(item: &Item) -> f64 {
    match item {
        Item::Node(node) => parse_double(&node.string_value()),
        Item::String(text, of) if *of != Type::AnyUri => parse_double(text),
        Item::Boolean(value) => Some(u8::from(*value).into()),
        _ => item.double(),
    }
    .unwrap_or(f64::NAN)
}

fn integer(value: Decimal, to: Type) -> Option<Item> {
    let (low, high): (i128, i128) = match to {
        Type::NonPositiveInteger => (i128::MIN, 0),
        Type::NegativeInteger => (i128::MIN, -1),
        Type::Long => (i64::MIN.into(), i64::MAX.into()),
        Type::Int => (i32::MIN.into(), i32::MAX.into()),
        Type::Short => (i16::MIN.into(), i16::MAX.into()),
        Type::Byte => (i8::MIN.into(), i8::MAX.into()),
        Type::NonNegativeInteger => (0, i128::MAX),
        Type::PositiveInteger => (1, i128::MAX),
        Type::UnsignedLong => (0, u64::MAX.into()),
        Type::UnsignedInt => (0, u32::MAX.into()),
        Type::UnsignedShort => (0, u16::MAX.into()),
        Type::UnsignedByte => (0, u8::MAX.into()),
        _ => (i128::MIN, i128::MAX),
    };
    let small = value.to_i64();
    let wide =
        small.map(i128::from).or_else(|| value.to_i128()).unwrap_or_else(|| i128::from(value.sign()) * i128::MAX);
    (low..=high).contains(&wide).then(|| small.map_or(Item::Decimal(value, to), |small| Item::Integer(small, to)))
}

fn string(raw: &str, to: Type) -> Option<Item> {
    let text = match to {
        Type::String => raw.into(),
        Type::NormalizedString => raw.replace(is_space, " ").into(),
        _ => collapse(raw),
    };
    let name_chars = || !text.is_empty() && text.chars().all(|c| c == ':' || is_name_char(c));
    let valid = match to {
        Type::Language => text.split('-').enumerate().all(|(index, part)| {
            (1..=8).contains(&part.len())
                && part.chars().all(|c| c.is_ascii_alphabetic() || index > 0 && c.is_ascii_digit())
        }),
        Type::NmToken => name_chars(),
        Type::Name => name_chars() && text.starts_with(|c| c == ':' || is_name_start(c)),
        _ => !to.is(Type::NcName) || is_ncname(&text),
    };
    valid.then(|| Item::String(text.into(), to))
}

fn hex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    text.as_bytes().chunks(2).map(|pair| Some((digit(&pair[0])? * 16 + digit(pair.get(1)?)?) as u8)).collect()
}
