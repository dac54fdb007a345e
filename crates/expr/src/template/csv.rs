//! Values in CSV. A cell is gathered whole, since one value in it can make all of it need quotes.

use super::{Part, Writer};
use crate::{Result, Value, number};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

pub(super) struct CsvWriter {
    /// The first delimiter that the template itself uses.
    delimiter: char,
    guard_formulas: bool,
    in_quotes: bool,
    cell: Cell,
}

#[derive(Default)]
struct Cell {
    text: String,
    quoted: bool,
    starts_with_value: bool,
}

impl CsvWriter {
    pub fn new(parts: &[Part], guard_formulas: bool) -> CsvWriter {
        let literals = parts.iter().filter_map(|part| if let Part::Literal(text) = part { Some(text) } else { None });
        let mut in_quotes = false;
        let delimiter = literals.flat_map(|text| text.chars()).find(|character| {
            in_quotes ^= *character == '"';
            !in_quotes && DELIMITERS.contains(character)
        });
        CsvWriter { delimiter: delimiter.unwrap_or(','), guard_formulas, in_quotes: false, cell: Cell::default() }
    }
}

impl Writer for CsvWriter {
    fn literal(&mut self, out: &mut String, text: &str) {
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '"' if self.in_quotes && characters.next_if_eq(&'"').is_some() => self.cell.text.push('"'),
                '"' => (self.in_quotes, self.cell.quoted) = (!self.in_quotes, true),
                end if !self.in_quotes && (end == self.delimiter || end == '\r' || end == '\n') => {
                    self.finish(out);
                    out.push(end);
                }
                other => self.cell.text.push(other),
            }
        }
    }

    fn value(&mut self, _out: &mut String, value: &Value) -> Result<()> {
        let text = value.to_text();
        self.cell.starts_with_value |= self.cell.text.is_empty() && !text.is_empty();
        self.cell.quoted |= text.contains([self.delimiter, '"', '\r', '\n']);
        self.cell.text.push_str(&text);
        Ok(())
    }

    fn finish(&mut self, out: &mut String) {
        let Cell { mut text, quoted, starts_with_value } = std::mem::take(&mut self.cell);
        if self.guard_formulas && starts_with_value && is_formula(&text) {
            text.insert(0, '\'');
        }
        if quoted {
            out.extend(["\"", &text.replace('"', "\"\""), "\""]);
        } else {
            out.push_str(&text);
        }
    }
}

/// Whether a spreadsheet would run this cell instead of showing it.
pub fn is_formula(cell: &str) -> bool {
    cell.trim_start().starts_with(['=', '+', '-', '@']) && number::read(&cell.replacen(',', ".", 1)).is_none()
}
