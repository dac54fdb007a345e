//! CSV as people save it.
//!
//! The scanner is our own because a malformed row has to fail alone. The `csv` crate accepts any bytes, and reads all
//! that follows an unclosed quote as one cell.

use std::borrow::Cow;
use std::ops::Range;

use model::Setup;
use schemars::JsonSchema;
use serde::Deserialize;

use super::table::{Header, TITLE_HINT, filled};

const USUAL_DELIMITERS: [u8; 3] = *b",;\t";
/// How many rows may speak for a delimiter or against a header.
const SAMPLE: usize = 20;

pub(crate) struct Dialect {
    pub marks: Marks,
    pub header: bool,
    pub skip_rows: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Marks {
    pub delimiter: Option<u8>,
    pub quote: u8,
}

/// One character. A tab may be written `tab` or `\t`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Mark(pub u8);

/// The rows below the header.
pub(crate) struct Table<'a> {
    pub header: Header,
    /// The header as it stands in the text, with its line break.
    pub heading: Range<usize>,
    pub rows: Rows<'a>,
}

#[derive(Clone)]
pub(crate) struct Rows<'a> {
    text: &'a str,
    at: usize,
    delimiter: u8,
    quote: u8,
    /// Whether a space follows each delimiter, as it does in files that are typed.
    spaced: bool,
    /// Those of the row last read.
    pub cells: Vec<Cow<'a, str>>,
}

pub(crate) struct Row {
    /// With its line break.
    pub range: Range<usize>,
    pub fault: Option<&'static str>,
}

impl Marks {
    pub fn new(delimiter: Option<Mark>, quote: Option<Mark>, setup: &Setup) -> Marks {
        let marks = Marks { delimiter: delimiter.map(|mark| mark.0), quote: quote.map_or(b'"', |mark| mark.0) };
        if marks.delimiter.unwrap_or(b',') == marks.quote {
            setup.at("quote").problem("the delimiter and the quote must differ");
        }
        marks
    }
}

impl Dialect {
    pub fn open<'a>(&self, text: &'a str) -> Result<Table<'a>, String> {
        let mut rows = Rows { text, at: 0, delimiter: b',', quote: self.marks.quote, spaced: false, cells: vec![] };
        // Excel reads and writes this line.
        let stated = match text[..line_end(text, 0)].trim_end_matches(['\r', '\n']).as_bytes() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => Some(*delimiter),
            _ => None,
        };
        for _ in 0..self.skip_rows.min(text.len()) + usize::from(stated.is_some()) {
            rows.at = line_end(text, rows.at);
        }
        rows.delimiter = self.marks.delimiter.or(stated).map_or_else(|| rows.find_delimiter(), Ok)?;
        if !self.header {
            let width = rows.widths(rows.delimiter).into_iter().flatten().next().map_or(0, |(width, _)| width);
            return Ok(Table { header: Header::numbered(width), heading: 0..0, rows });
        }
        let Some(first) = rows.next() else { return Ok(Table { header: Header::numbered(0), heading: 0..0, rows }) };
        let line = line_of(text, first.range.start);
        if let Some(fault) = first.fault {
            return Err(format!("line {line}, the header: {fault}"));
        }
        let header = Header::named(&rows.cells);
        let spaces = text.as_bytes()[first.range.clone()].windows(2).filter(|pair| *pair == [rows.delimiter, b' ']);
        rows.spaced = rows.cells.len() > 1 && spaces.count() >= rows.cells.len() - 1;
        if rows.outgrow(&header) {
            let found = expr::quote(text[first.range].trim_end());
            return Err(format!(
                "line {line}, {found}, does not name the columns of the rows below it; {TITLE_HINT}, and if the cells are set apart otherwise, `delimiter`"
            ));
        }
        Ok(Table { header, heading: first.range, rows })
    }
}

impl Table<'_> {
    /// The next row, whose cells are then in `rows.cells`, and what is wrong with it.
    pub fn next(&mut self) -> Option<(Range<usize>, Result<(), String>)> {
        let row = self.rows.next()?;
        Some((row.range, row.fault.map_or_else(|| self.header.check(&self.rows.cells), |fault| Err(fault.into()))))
    }
}

impl<'a> Rows<'a> {
    /// Passes over rows that hold nothing.
    fn next(&mut self) -> Option<Row> {
        while self.at < self.text.len() && &self.text.as_bytes()[self.at..] != b"\x1a" {
            let start = self.at;
            let fault = self.scan().err();
            if fault.is_some() {
                // Its quotes cannot be trusted to say where it ends.
                self.at = line_end(self.text, start);
            }
            if fault.is_some() || filled(&self.cells) > 0 {
                return Some(Row { range: start..self.at, fault });
            }
        }
        None
    }

    fn scan(&mut self) -> Result<(), &'static str> {
        let bytes = self.text.as_bytes();
        self.cells.clear();
        loop {
            let opening = self.past_spaces(self.at);
            if bytes.get(opening) == Some(&self.quote) {
                self.quoted(opening + 1)?;
            } else {
                let rest = &bytes[self.at..];
                let end = self.at + memchr::memchr3(self.delimiter, b'\n', b'\r', rest).unwrap_or(rest.len());
                self.cells.push(self.text[if self.spaced { opening } else { self.at }..end].into());
                self.at = end;
            }
            match bytes.get(self.at) {
                Some(found) if *found == self.delimiter => self.at += 1,
                None | Some(b'\r' | b'\n') => break,
                Some(_) => return Err("a quote is not closed, or a quote inside a quoted cell is not doubled"),
            }
        }
        self.at = line_end(self.text, self.at);
        Ok(())
    }

    fn quoted(&mut self, start: usize) -> Result<(), &'static str> {
        let (bytes, mut end, mut doubled) = (self.text.as_bytes(), start, false);
        loop {
            end += memchr::memchr(self.quote, &bytes[end..]).ok_or("a quote is not closed")?;
            if bytes.get(end + 1) != Some(&self.quote) {
                break;
            }
            (end, doubled) = (end + 2, true);
        }
        let (cell, quote) = (&self.text[start..end], &self.text[end..=end]);
        self.cells.push(if doubled { cell.replace(&quote.repeat(2), quote).into() } else { cell.into() });
        self.at = self.past_spaces(end + 1);
        Ok(())
    }

    fn past_spaces(&self, at: usize) -> usize {
        at + self.text.as_bytes()[at..].iter().take_while(|byte| **byte == b' ' && self.delimiter != b' ').count()
    }

    /// The number of cells in each of the next few well-formed rows, with and without empty ones at the end.
    fn widths(&self, delimiter: u8) -> Vec<Option<(usize, usize)>> {
        let mut rows = Rows { delimiter, cells: vec![], ..*self };
        let width = || rows.next().map(|row| row.fault.is_none().then(|| (rows.cells.len(), filled(&rows.cells))));
        std::iter::from_fn(width).take(SAMPLE).collect()
    }

    fn find_delimiter(&self) -> Result<u8, String> {
        // For a delimiter that the first row has, how many rows have as many cells as that one.
        let support = |delimiter: u8| {
            let widths = self.widths(delimiter);
            let first = widths.first().copied().flatten().filter(|(width, _)| *width > 1)?.0;
            Some((widths.iter().flatten().filter(|(width, _)| *width == first).count(), delimiter))
        };
        // A row of nothing but one delimiter is a row with text in it to the others.
        let padding = self.text[self.at..].bytes().take_while(|byte| b",;\t \r\n".contains(byte)).count();
        let blank = self.text[self.at..self.at + padding].rfind(['\r', '\n']).map_or(0, |last| last + 1);
        if blank > 0 {
            return Rows { at: self.at + blank, cells: vec![], ..*self }.find_delimiter();
        }
        let mut candidates: Vec<_> = USUAL_DELIMITERS.into_iter().filter_map(support).collect();
        candidates.sort_unstable_by(|a, b| b.cmp(a));
        let line = line_of(self.text, self.at);
        match candidates[..] {
            [(most, a), (next, b), ..] if most == next => Err(format!(
                "line {line} can be read with {:?} or with {:?} between its cells; set `delimiter`",
                a as char, b as char
            )),
            [(_, best), ..] => Ok(best),
            [] if support(b'|').is_some() => {
                Err(format!("line {line} seems to have '|' between its cells; set `delimiter`"))
            }
            [] => {
                // One column, unless the line is a title. Then the rows below show that.
                let splits_most = |delimiter: &u8| {
                    let widths = self.widths(*delimiter);
                    widths.iter().flatten().filter(|(width, _)| *width > 1).count() * 2 > widths.len()
                };
                Ok(USUAL_DELIMITERS.into_iter().find(splits_most).unwrap_or(b','))
            }
        }
    }

    /// Whether the rows to come show that `header` is none. One row that is too long is only a bad row.
    fn outgrow(&self, header: &Header) -> bool {
        let (mut ahead, widths) = (self.clone(), self.widths(self.delimiter));
        let longer = widths.iter().flatten().filter(|(_, filled)| *filled > header.names.len()).count();
        ahead.next().is_some_and(|row| row.fault.is_none() && header.looks_like_title(&ahead.cells))
            || longer > 1 && longer * 2 > widths.len()
    }
}

/// Just past the line break that follows `at`.
pub(crate) fn line_end(text: &str, at: usize) -> usize {
    let rest = &text.as_bytes()[at..];
    match memchr::memchr2(b'\n', b'\r', rest) {
        Some(end) => at + end + if rest[end..].starts_with(b"\r\n") { 2 } else { 1 },
        None => text.len(),
    }
}

/// The number, from 1, of the line that starts at `offset`.
pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    std::iter::successors(Some(0), |at| (*at < offset).then(|| line_end(text, *at))).count()
}

/// Appends one cell.
pub(crate) fn write_cell(text: &str, [delimiter, quote]: [char; 2], guard_formulas: bool, out: &mut String) {
    let quoted = text.contains([delimiter, quote, '\r', '\n']);
    out.extend(quoted.then_some(quote));
    if guard_formulas && expr::is_formula(text) {
        out.push_str(if quoted && quote == '\'' { "''" } else { "'" });
    }
    for piece in text.split_inclusive(quote) {
        out.push_str(piece);
        out.extend(piece.ends_with(quote).then_some(quote));
    }
    out.extend(quoted.then_some(quote));
}

impl TryFrom<String> for Mark {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Mark, Self::Error> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Mark(b'\t')),
            [single] if !matches!(single, b'\r' | b'\n') => Ok(Mark(*single)),
            _ => Err("expected one ASCII character, or `tab`"),
        }
    }
}
