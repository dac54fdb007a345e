//! Single values that the document spells in its own way.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Json;

/// A length of time: `250ms`, `5s`, `2m`, `1h` or `7d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period(pub Duration);

/// A template or expression. YAML reads `200` and `true` as other things than text, and those are welcome too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Text(pub String);

const UNITS: [(&str, u64); 5] = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
/// Keeps every sum of a time and a period in range.
const LONGEST_DAYS: u64 = 36_500;

impl Period {
    pub const fn seconds(seconds: u64) -> Period {
        Period(Duration::from_secs(seconds))
    }
}

impl std::str::FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Period, String> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = UNITS.iter().find(|(name, _)| *name == unit.trim_end());
        match number.trim().parse::<f64>().ok().zip(unit).map(|(number, (_, millis))| number * *millis as f64) {
            Some(millis) if millis > (LONGEST_DAYS * UNITS[0].1) as f64 => {
                Err(format!("a duration is at most {LONGEST_DAYS}d"))
            }
            Some(millis) if millis >= 0.0 => Ok(Period(Duration::from_millis(millis.round() as u64))),
            _ => Err(format!("{} is not a duration; write it like 250ms, 5s, 2m, 1h or 7d", expr::quote(text))),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = self.0.as_millis() as u64;
        let (unit, size) =
            UNITS.into_iter().find(|(_, size)| millis > 0 && millis.is_multiple_of(*size)).unwrap_or(("s", 1));
        write!(f, "{}{unit}", millis / size)
    }
}

impl Serialize for Period {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Period, D::Error> {
        Text::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

impl JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "description": "A length of time: 250ms, 5s, 2m, 1h or 7d."})
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        Text(text.into())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::String(text) => Ok(Text(text)),
            scalar @ (Json::Number(_) | Json::Bool(_)) => Ok(Text(scalar.to_string())),
            _ => Err(D::Error::custom("expected text")),
        }
    }
}

impl JsonSchema for Text {
    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number", "boolean"], "description": "Text that may hold tokens."})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_read_and_print() {
        for (text, printed) in [("250ms", "250ms"), ("1.5s", "1500ms"), ("120 s", "2m"), ("7d", "7d"), ("0s", "0s")] {
            assert_eq!(text.parse::<Period>().unwrap().to_string(), printed);
        }
        for text in ["5", "-1s", "s", "5 weeks", "99999999999999d", ""] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }
}
