//! A value on its way to or from a database. It is kept as text, so that no digit is lost.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use jiff::civil;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "SqlType")]
pub(super) enum Type {
    #[default]
    Text,
    Integer,
    Decimal,
    Float,
    Boolean,
    Date,
    Time,
    Timestamp,
    Uuid,
    Json,
    Binary,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Value {
    pub kind: Type,
    /// UTF-8, unless it is binary. `None` is NULL.
    pub bytes: Option<Bytes>,
}

impl Value {
    pub fn new(kind: Type, text: impl ToString) -> Value {
        Value { kind, bytes: Some(text.to_string().into()) }
    }

    pub fn binary(bytes: &[u8]) -> Value {
        Value { kind: Type::Binary, bytes: Some(Bytes::copy_from_slice(bytes)) }
    }

    pub fn null(kind: Type) -> Value {
        Value { kind, bytes: None }
    }

    /// Reads users' text strictly, since each database would guess in a way of its own: at `01/02/2030`, or at `12abc`.
    pub fn parse(kind: Type, text: &str) -> Result<Value, String> {
        let word = text.trim();
        let spells = |words: [&str; 2]| words.iter().any(|known| word.eq_ignore_ascii_case(known));
        let is_number = || word.parse::<f64>().is_ok() && word.contains(|c: char| c.is_ascii_digit());
        let (read, wanted) = match kind {
            Type::Text => (Some(text.into()), ""),
            Type::Integer => (word.parse::<i64>().ok().map(|number| number.to_string()), "a whole number"),
            Type::Decimal | Type::Float => (is_number().then(|| word.into()), "a number like 1234.50"),
            Type::Boolean if spells(["true", "1"]) => (Some("true".into()), ""),
            Type::Boolean => (spells(["false", "0"]).then(|| "false".into()), "true or false"),
            Type::Date => (word.parse::<civil::Date>().ok().map(|date| date.to_string()), "a date like 2030-01-31"),
            Type::Time => (word.parse::<civil::Time>().ok().map(|time| time.to_string()), "a time like 09:30:00"),
            Type::Timestamp => (in_utc(word).map(|_| word.into()), "a time like 2030-01-31T09:30:00Z"),
            Type::Uuid => (word.parse::<uuid::Uuid>().ok().map(|uuid| uuid.to_string()), "a UUID"),
            Type::Json => (serde_json::from_str::<serde::de::IgnoredAny>(word).ok().map(|_| word.into()), "JSON"),
            Type::Binary => {
                return BASE64_STANDARD
                    .decode(word)
                    .map(|bytes| Value::binary(&bytes))
                    .map_err(|_| format!("{} is not Base64", expr::quote(text)));
            }
        };
        let read: String = read.ok_or_else(|| format!("{} is not {wanted}", expr::quote(text)))?;
        Ok(Value { kind, bytes: Some(read.into()) })
    }

    /// Binary is in Base64.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        let bytes = self.bytes.as_ref()?;
        Some(if self.kind == Type::Binary {
            BASE64_STANDARD.encode(bytes).into()
        } else {
            String::from_utf8_lossy(bytes)
        })
    }

    pub fn read<T: std::str::FromStr>(&self) -> Option<T> {
        self.text()?.parse().ok()
    }

    /// `None` for text, whose order only the database knows.
    pub fn compare(&self, other: &Value) -> Option<std::cmp::Ordering> {
        match self.kind {
            Type::Integer | Type::Decimal | Type::Float => {
                Some(self.read::<bigdecimal::BigDecimal>()?.cmp(&other.read()?))
            }
            Type::Date | Type::Timestamp => Some(in_utc(&self.text()?)?.cmp(&in_utc(&other.text()?)?)),
            _ => None,
        }
    }
}

/// A time with no offset stays as it is.
pub(super) fn in_utc(text: &str) -> Option<civil::DateTime> {
    let instant = text.parse::<jiff::Timestamp>().map(|instant| jiff::tz::Offset::UTC.to_datetime(instant));
    instant.or_else(|_| text.parse()).ok()
}
