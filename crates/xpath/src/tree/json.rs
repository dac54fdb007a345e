//! The JSON parser. Keys become elements, an array repeats its key, and the items of any other array are named `item`.

use super::xml_scan::{Cursor, Scan};
use super::{BARE, Document, EmptyArray, FIRST_MEMBER, JsonKind, MAX_SOURCE, MEMBER, NONE, Node, NodeKind, Span};
use crate::ParseError;
use crate::limits::deep;

/// Parses JSON as RFC 8259 defines it, and returns the document node.
pub fn parse_json(text: &str, max_depth: usize) -> Result<Node, ParseError> {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    if text.len() > MAX_SOURCE {
        return Err(ParseError::after(b"", "the document is larger than the limit of 1 GiB"));
    }
    let records = Vec::with_capacity(text.len() / 8 + 4);
    let mut document =
        Document { records, text: String::with_capacity(text.len() + text.len() / 8 + 4), ..Document::default() };
    document.text.push_str(text);
    let item = document.store("item");
    document.push(NodeKind::Document, NONE, BARE);
    let mut parser = Parser { cursor: Cursor { text, at: 0 }, document, item, depth: 0, max_depth };
    match parser.document() {
        Ok(()) => Ok(parser.document.finish()),
        Err(fault) => Err(ParseError::after(&text.as_bytes()[..fault.0], fault.1)),
    }
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    document: Document,
    item: Span,
    depth: usize,
    max_depth: usize,
}

impl Parser<'_> {
    fn document(&mut self) -> Scan<()> {
        self.cursor.space();
        self.value(0)?;
        self.cursor.space();
        if self.cursor.peek().is_some() { self.cursor.fault("there is more text after the JSON value") } else { Ok(()) }
    }

    /// Reads a value as the content of node `id`.
    #[inline]
    fn value(&mut self, id: u32) -> Scan<()> {
        let start = self.cursor.at;
        let (kind, text) = match self.cursor.peek() {
            Some(b'"') => (JsonKind::String, self.string()?),
            Some(b'{') => (JsonKind::Object, self.object(id).map(|()| Span::default())?),
            Some(b'[') => (JsonKind::Array, self.array(id, self.item, 0).map(|()| Span::default())?),
            Some(b'-' | b'0'..=b'9') => (JsonKind::Number, self.number()?),
            _ if self.cursor.eat("true") || self.cursor.eat("false") => {
                (JsonKind::Boolean, Span::new(start, self.cursor.at))
            }
            _ if self.cursor.eat("null") => (JsonKind::Null, Span::default()),
            _ => return self.cursor.expected("a JSON value"),
        };
        if text.length > 0 {
            self.document.push(NodeKind::Text, id, text);
        }
        self.document.records[id as usize].json = Some(kind);
        self.document.close(id);
        Ok(())
    }

    #[inline]
    fn element(&mut self, parent: u32, name: Span, flags: u8) -> Scan<()> {
        let id = self.document.records.len() as u32;
        self.document.push_named(NodeKind::Element, parent, 0, name, BARE).flags = flags;
        self.value(id)
    }

    /// Reads the comma-separated entries of an object or array.
    #[inline]
    fn entries(&mut self, close: u8, mut entry: impl FnMut(&mut Self) -> Scan<()>) -> Scan<()> {
        if self.depth >= self.max_depth {
            return self.cursor.fault(format!("values nest deeper than the limit of {}", self.max_depth));
        }
        self.depth += 1;
        self.cursor.at += 1;
        self.cursor.space();
        while self.cursor.peek() != Some(close) {
            if self.depth.is_multiple_of(64) {
                deep(|| entry(self))?
            } else {
                entry(self)?
            }
            self.cursor.space();
            if self.cursor.peek() == Some(b',') {
                self.cursor.at += 1;
                self.cursor.space();
                if self.cursor.peek() == Some(close) {
                    return self.cursor.expected("another entry after the comma");
                }
            } else if self.cursor.peek() != Some(close) {
                return self.cursor.expected(&format!("',' or '{}'", close as char));
            }
        }
        self.cursor.at += 1;
        self.depth -= 1;
        Ok(())
    }

    fn object(&mut self, parent: u32) -> Scan<()> {
        self.entries(b'}', |parser| {
            if parser.cursor.peek() != Some(b'"') {
                return parser.cursor.expected("a key in double quotes");
            }
            let key = parser.string()?;
            parser.cursor.space();
            parser.cursor.expect(":")?;
            parser.cursor.space();
            if parser.cursor.peek() != Some(b'[') {
                return parser.element(parent, key, 0);
            }
            let before = parser.document.records.len() as u32;
            parser.array(parent, key, MEMBER)?;
            match parser.document.records.get_mut(before as usize) {
                Some(first) => first.flags |= FIRST_MEMBER,
                None => parser.document.empty_arrays.push(EmptyArray { before, parent, key }),
            }
            Ok(())
        })
    }

    fn array(&mut self, parent: u32, name: Span, flags: u8) -> Scan<()> {
        self.entries(b']', |parser| parser.element(parent, name, flags))
    }

    fn number(&mut self) -> Scan<Span> {
        let start = self.cursor.at;
        super::json_scan::number(&mut self.cursor).map(|()| Span::new(start, self.cursor.at))
    }

    #[inline]
    fn skip_plain(&mut self) {
        const ONES: u64 = u64::MAX / 255;
        let bytes = self.cursor.text.as_bytes();
        // Eight bytes at a time: the lowest set bit marks the first quote, backslash or control character.
        while let Some(chunk) = bytes[self.cursor.at..].first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
            let found =
                (below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5C), 1) | below(word, 0x20)) & (ONES << 7);
            if found != 0 {
                self.cursor.at += found.trailing_zeros() as usize / 8;
                return;
            }
            self.cursor.at += 8;
        }
        while self.cursor.peek().is_some_and(|byte| byte >= 0x20 && byte != b'"' && byte != b'\\') {
            self.cursor.at += 1;
        }
    }

    #[inline]
    fn string(&mut self) -> Scan<Span> {
        self.cursor.at += 1;
        let start = self.cursor.at;
        self.skip_plain();
        if self.cursor.peek() == Some(b'"') {
            self.cursor.at += 1;
            return Ok(Span::new(start, self.cursor.at - 1));
        }
        self.escaped_string(start)
    }

    fn escaped_string(&mut self, mut start: usize) -> Scan<Span> {
        let stored = self.document.text.len();
        loop {
            self.document.text.push_str(&self.cursor.text[start..self.cursor.at]);
            if self.cursor.eat("\"") {
                return Ok(Span::new(stored, self.document.text.len()));
            }
            if self.cursor.peek() != Some(b'\\') {
                return self.cursor.expected("the string's closing quote");
            }
            match super::json_out::unescape(self.cursor.rest()) {
                Some((Ok(c), length)) => {
                    self.document.text.push(c);
                    self.cursor.at += length;
                }
                Some((Err(_), _)) => return self.cursor.fault("this escape is half of a surrogate pair"),
                None => return self.cursor.fault("this is not a JSON escape"),
            }
            start = self.cursor.at;
            self.skip_plain();
        }
    }
}
