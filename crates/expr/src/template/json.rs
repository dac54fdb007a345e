//! Values in JSON: part of a string between quotes, and a JSON value anywhere else.

use super::Writer;
use crate::{Result, Value};

pub(super) struct JsonWriter {
    in_string: bool,
    after_backslash: bool,
    max_depth: usize,
}

impl JsonWriter {
    pub fn new(max_depth: usize) -> JsonWriter {
        JsonWriter { in_string: false, after_backslash: false, max_depth }
    }
}

impl Writer for JsonWriter {
    fn literal(&mut self, out: &mut String, text: &str) {
        for byte in text.bytes() {
            self.in_string ^= byte == b'"' && !self.after_backslash;
            self.after_backslash = byte == b'\\' && !self.after_backslash;
        }
        out.push_str(text);
    }

    fn value(&mut self, out: &mut String, value: &Value) -> Result<()> {
        if !self.in_string {
            out.push_str(&value.to_json(self.max_depth)?);
            return Ok(());
        }
        // A lone backslash before the token would swallow the first escape of the value.
        if std::mem::take(&mut self.after_backslash) {
            out.push('\\');
        }
        let quoted = serde_json::Value::from(value.to_text()).to_string();
        out.push_str(&quoted[1..quoted.len() - 1]);
        Ok(())
    }
}
