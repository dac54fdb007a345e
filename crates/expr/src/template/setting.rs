//! Values in plain text, URLs, headers and file names.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Part, Place, Template, Writer};
use crate::{Result, Value, fail, quote};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) struct SettingWriter {
    place: Place,
}

impl SettingWriter {
    pub fn new(place: Place) -> SettingWriter {
        SettingWriter { place }
    }
}

impl Writer for SettingWriter {
    fn literal(&mut self, out: &mut String, text: &str) {
        out.push_str(text);
    }

    fn value(&mut self, out: &mut String, value: &Value) -> Result<()> {
        let text = value.to_text();
        match self.place {
            Place::Url if !out.is_empty() => out.extend(utf8_percent_encode(&text, RESERVED)),
            Place::Header if text.contains(|c: char| c.is_control() && c != '\t') => {
                fail!("{} holds a line break or control character, which cannot go in a header", quote(&text))
            }
            Place::FileName if text.contains(|c: char| c.is_control() || c == '/' || c == '\\') => {
                fail!("{} holds a slash or control character, which cannot go in a file name", quote(&text))
            }
            _ => out.push_str(&text),
        }
        Ok(())
    }
}

/// Refuses a path in which values have made a `.` or `..` segment, which no escaping would keep in its place.
pub(super) fn check_segments(template: &Template, place: Place, rendered: &str) -> Result<()> {
    let dots = |text: &str| {
        let path = if place == Place::Url { text.split(['?', '#']).next().unwrap_or(text) } else { text };
        path.split('/').filter(|segment| matches!(*segment, "." | "..")).count()
    };
    if !matches!(place, Place::Url | Place::FileName) || dots(rendered) == 0 {
        return Ok(());
    }
    let written = template.parts.iter().map(|part| match part {
        Part::Literal(text) => text.as_str().into(),
        Part::Value(expression) => expression.fixed().map_or("x".into(), Value::to_text),
    });
    if dots(rendered) > dots(&written.collect::<String>()) {
        fail!("a value makes `.` or `..` a part of the path {}", quote(rendered));
    }
    Ok(())
}
