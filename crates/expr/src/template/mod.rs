//! Text with tokens in it. Each value is substituted once, escaped for the place where it lands.

mod csv;
mod json;
mod setting;
mod xml;

pub use csv::is_formula;

use crate::parse::Parser;
use crate::{Error, Expression, Names, Result, Scope, Value, fail};

#[derive(Debug, Clone, Default)]
pub struct Template {
    parts: Vec<Part>,
}

#[derive(Debug, Clone)]
pub enum Part {
    Literal(String),
    Value(Expression),
}

/// Where rendered text goes. In a document a missing value is empty (`null` in JSON); in a setting it is an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// A plain document.
    Text,
    Xml,
    Json,
    /// With `guard_formulas`, a value that a spreadsheet would run as a formula gets a leading apostrophe.
    Csv {
        guard_formulas: bool,
    },
    /// A setting that needs no escaping.
    Setting,
    /// A token that starts the URL is inserted as it is. Others are percent-encoded.
    Url,
    Header,
    /// A file's name or path. Only literal text and constants may hold separators.
    FileName,
}

/// Follows the literal text of one place, so that it knows what a value must look like at each point.
trait Writer {
    fn literal(&mut self, out: &mut String, text: &str);
    fn value(&mut self, out: &mut String, value: &Value) -> Result<()>;
    fn finish(&mut self, _out: &mut String) {}
}

impl Template {
    pub fn compile(text: &str, names: &dyn Names) -> std::result::Result<Template, Vec<Error>> {
        Parser::run(text, names, |parser| {
            let mut parts = vec![];
            while !parser.rest().is_empty() {
                let (start, rest) = (parser.at, parser.rest());
                // In `{{{`, the first brace belongs to the text around the token.
                let open = rest.find("{{").map(|at| rest.len() - rest[at..].trim_start_matches('{').len() - 2);
                parts.push(match open.unwrap_or(rest.len()) {
                    0 => Part::Value(Expression::new(parser.braces()?, &text[start..parser.at])),
                    length => {
                        parser.at += length;
                        Part::Literal(rest[..length].into())
                    }
                });
            }
            Ok(Template { parts })
        })
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The text of a template that holds no tokens but constants.
    pub fn fixed(&self, place: Place) -> Option<Result<String>> {
        let varies = |part: &Part| matches!(part, Part::Value(expression) if expression.fixed().is_none());
        let value = |expression: &Expression| Ok(expression.fixed().cloned().unwrap_or_default());
        (!self.parts.iter().any(varies)).then(|| self.write(place, 0, &value))
    }

    /// A single token keeps its shape. Anything else is text, or missing if one of its tokens is.
    pub fn value(&self, scope: &dyn Scope) -> Result<Value> {
        if let [Part::Value(single)] = self.parts.as_slice() {
            return single.value(scope);
        }
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Literal(literal) => text.push_str(literal),
                Part::Value(expression) => match expression.value(scope)? {
                    Value::Missing => return Ok(Value::Missing),
                    value => text.push_str(&value.to_text()),
                },
            }
        }
        Ok(Value::text(text))
    }

    pub fn render(&self, scope: &dyn Scope, place: Place) -> Result<String> {
        self.write(place, scope.max_depth(), &|expression| expression.value(scope))
    }

    fn write(&self, place: Place, max_depth: usize, value: &dyn Fn(&Expression) -> Result<Value>) -> Result<String> {
        let writer: &mut dyn Writer = match place {
            Place::Xml => &mut xml::XmlWriter::new(max_depth),
            Place::Json => &mut json::JsonWriter::new(max_depth),
            Place::Csv { guard_formulas } => &mut csv::CsvWriter::new(&self.parts, guard_formulas),
            _ => &mut setting::SettingWriter::new(place),
        };
        let is_setting = matches!(place, Place::Setting | Place::Url | Place::Header | Place::FileName);
        let mut out = String::new();
        for part in &self.parts {
            match part {
                Part::Literal(text) => writer.literal(&mut out, text),
                Part::Value(expression) => match value(expression) {
                    Ok(Value::Missing) if is_setting => fail!("{} has no value", expression.text()),
                    Ok(value) if place == Place::FileName && expression.fixed().is_some() => {
                        writer.literal(&mut out, &value.to_text());
                    }
                    value => value
                        .and_then(|value| writer.value(&mut out, &value))
                        .map_err(|error| Error(format!("{}: {error}", expression.text())))?,
                },
            }
        }
        writer.finish(&mut out);
        setting::check_segments(self, place, &out)?;
        Ok(out)
    }
}
