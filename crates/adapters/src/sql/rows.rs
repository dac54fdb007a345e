//! Rows as JSON or XML.

use std::sync::Arc;

use model::adapter::Payload;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::value::{Type, Value};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RowFormat")]
pub(super) enum Format {
    /// An object for each row, in an array.
    #[default]
    Json,
    /// A `Row` for each row, in `Rows`. A column that is NULL is left out.
    Xml,
}

#[derive(Default)]
pub(super) struct Row {
    pub names: Arc<[String]>,
    pub values: Vec<Value>,
}

/// Rows that are being gathered into one message.
pub(super) struct Table {
    format: Format,
    text: String,
    pub count: u64,
}

impl Row {
    /// Unquoted names come back in the database's own letter case.
    pub fn get(&self, name: &str) -> Result<&Value, String> {
        let exact = self.names.iter().position(|known| known == name);
        let found = exact.or_else(|| self.names.iter().position(|known| known.eq_ignore_ascii_case(name)));
        let missing = || {
            format!(
                "the query gives no column `{name}`; {}",
                model::suggest(name, self.names.iter().map(|name| &**name))
            )
        };
        found.map(|index| &self.values[index]).ok_or_else(missing)
    }
}

impl Format {
    pub fn write(self, row: &Row) -> String {
        let columns = row.names.iter().zip(&row.values);
        match self {
            Format::Json => {
                let members: Vec<_> =
                    columns.map(|(name, value)| format!("{}:{}", quoted(name), json(value))).collect();
                format!("{{{}}}", members.join(","))
            }
            Format::Xml => format!(
                "<Row>{}</Row>",
                columns.filter_map(|(name, value)| Some(element(name, &value.text()?))).collect::<String>()
            ),
        }
    }

    pub fn payload(self, text: String) -> Payload {
        let content_type = if self == Format::Json { "application/json" } else { "application/xml" };
        Payload {
            bytes: text.into(),
            content_type: Some(format!("{content_type}; charset=utf-8").into()),
            ..Payload::default()
        }
    }
}

impl Table {
    pub fn new(format: Format) -> Table {
        Table { format, text: if format == Format::Json { "[" } else { "<Rows>" }.into(), count: 0 }
    }

    pub fn push(&mut self, row: &Row, limit: u64) -> Result<(), String> {
        self.text.push_str(if self.count > 0 && self.format == Format::Json { "," } else { "" });
        self.text.push_str(&self.format.write(row));
        self.count += 1;
        match self.text.len() as u64 > limit {
            true => Err(format!(
                "the rows are larger than the `body` limit of {}; ask for fewer with LIMIT",
                model::size_text(limit)
            )),
            false => Ok(()),
        }
    }

    pub fn finish(self) -> Payload {
        let mut payload = self.format.payload(self.text + if self.format == Format::Json { "]" } else { "</Rows>" });
        payload.context.push("RowCount", self.count);
        payload
    }
}

pub(super) fn json(value: &Value) -> String {
    let Some(text) = value.text() else { return "null".into() };
    match value.kind {
        Type::Boolean | Type::Json => text.into(),
        // JSON has no NaN or infinity, and no ZEROFILL.
        Type::Integer | Type::Decimal | Type::Float if serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() => {
            text.into()
        }
        _ => quoted(&text),
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// What cannot stand in a name is written `_x0020_`, as in SQL/XML.
fn element(name: &str, text: &str) -> String {
    let letter = |(at, c): (usize, char)| match c.is_ascii_alphabetic()
        || c == '_'
        || c >= 'À' && c.is_alphabetic()
        || at > 0 && matches!(c, '0'..='9' | '-' | '.')
    {
        true => c.to_string(),
        false => format!("_x{:04X}_", c as u32),
    };
    let name: String = if name.is_empty() { "_".into() } else { name.char_indices().map(letter).collect() };
    format!("<{name}>{}</{name}>", quick_xml::escape::partial_escape(text).replace('\r', "&#13;"))
}
