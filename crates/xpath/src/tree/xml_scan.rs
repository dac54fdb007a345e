//! The lexical side of XML: names, literals, references, comments and processing instructions.

use crate::name::{is_name_char, is_name_start, is_xml_char};

/// A well-formedness error and its offset.
pub(crate) type Fault = Box<(usize, String)>;
pub(crate) type Scan<T> = Result<T, Fault>;

/// A position in the document or in an entity's replacement text.
pub(crate) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
}

pub(crate) enum Reference<'a> {
    Char(char),
    Entity(&'a str),
}

/// Ends plain character data.
pub(crate) const TEXT_STOP: u8 = 1;
/// Ends the plain part of an attribute value.
pub(crate) const VALUE_STOP: u8 = 2;
const NAME_STOP: u8 = 4;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        classes[index] = match byte {
            b'<' | b'&' => TEXT_STOP | VALUE_STOP | NAME_STOP,
            b']' => TEXT_STOP | NAME_STOP,
            b'"' | b'\'' | b'\t' | b'\n' => VALUE_STOP | NAME_STOP,
            // 0xEF starts U+FFFE and U+FFFF, which XML forbids.
            0..0x20 | 0xEF => TEXT_STOP | VALUE_STOP | NAME_STOP,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' => 0,
            _ => NAME_STOP,
        };
        index += 1;
    }
    classes
};

impl<'a> Cursor<'a> {
    #[cold]
    pub fn fault<T>(&self, message: impl Into<String>) -> Scan<T> {
        Err(Box::new((self.at, message.into())))
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Scan<T> {
        match self.rest().chars().next() {
            Some(found) => self.fault(format!("expected {what} but found {found:?}")),
            None => self.fault(format!("expected {what} but the text ends")),
        }
    }

    #[inline]
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(token.as_bytes());
        if found {
            self.at += token.len();
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, token: &str) -> Scan<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("'{token}'")) }
    }

    #[inline]
    pub fn space(&mut self) -> bool {
        let start = self.at;
        while matches!(self.peek(), Some(b' ' | b'\n' | b'\t' | b'\r')) {
            self.at += 1;
        }
        self.at > start
    }

    pub fn need_space(&mut self) -> Scan<()> {
        if self.space() { Ok(()) } else { self.expected("white space") }
    }

    /// Moves to the next byte of the class, or to the end.
    #[inline]
    pub fn skip_to(&mut self, class: u8) {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest.iter().position(|&byte| CLASSES[usize::from(byte)] & class != 0).unwrap_or(rest.len());
    }

    /// A name with no colon.
    #[inline(always)]
    pub fn ncname(&mut self) -> Scan<()> {
        let start = self.at;
        let plain_start = self.peek().is_some_and(|byte| byte >= b'A');
        self.skip_to(NAME_STOP);
        if plain_start && self.at > start && self.peek().is_none_or(|byte| byte.is_ascii()) {
            return Ok(());
        }
        self.at = start;
        self.wide_name()
    }

    #[cold]
    fn wide_name(&mut self) -> Scan<()> {
        if !self.rest().starts_with(is_name_start) {
            return self.expected("a name");
        }
        self.at += self.rest().find(|c| !is_name_char(c)).unwrap_or(self.rest().len());
        Ok(())
    }

    /// Reads a qualified name, and returns the offset of its local part.
    #[inline(always)]
    pub fn qname(&mut self) -> Scan<usize> {
        let start = self.at;
        self.ncname()?;
        if self.peek() != Some(b':') {
            return Ok(start);
        }
        if self.at - start > 1000 {
            return self.fault("a prefix is longer than the limit of 1000 bytes");
        }
        self.at += 1;
        let local = self.at;
        self.ncname()?;
        Ok(local)
    }

    pub fn name(&mut self) -> Scan<&'a str> {
        let start = self.at;
        self.qname()?;
        Ok(&self.text[start..self.at])
    }

    /// One character, which XML must allow.
    pub fn char(&mut self) -> Scan<char> {
        match self.rest().chars().next() {
            Some(c) if is_xml_char(c) => {
                self.at += c.len_utf8();
                Ok(c)
            }
            Some(c) => self.fault(format!("character U+{:04X} is not allowed in XML", c as u32)),
            None => self.expected("more text"),
        }
    }

    /// The text up to `end`, which is consumed too.
    pub fn until(&mut self, end: &str) -> Scan<&'a str> {
        let Some(length) = self.rest().find(end) else { return self.fault(format!("the closing '{end}' is missing")) };
        let text = &self.rest()[..length];
        if text.bytes().any(|byte| byte < 0x20 && byte != b'\n' || byte == 0xEF)
            && let Some(bad) = text.find(|c| !is_xml_char(c))
        {
            self.at += bad;
            self.char()?;
        }
        self.at += length + end.len();
        Ok(text)
    }

    pub fn literal(&mut self) -> Scan<&'a str> {
        match ["\"", "'"].into_iter().find(|quote| self.eat(quote)) {
            Some(quote) => self.until(quote),
            None => self.expected("a quoted value"),
        }
    }

    /// What follows `<!--`.
    pub fn comment(&mut self) -> Scan<&'a str> {
        let text = self.until("--")?;
        if self.eat(">") { Ok(text) } else { self.fault("'--' is not allowed inside a comment") }
    }

    /// The target and data that follow `<?`.
    pub fn instruction(&mut self) -> Scan<(&'a str, &'a str)> {
        let start = self.at;
        self.ncname()?;
        let target = &self.text[start..self.at];
        if target.eq_ignore_ascii_case("xml") {
            return self.fault("the XML declaration must be the very first thing in the document");
        }
        if !self.rest().starts_with("?>") {
            self.need_space()?;
        }
        Ok((target, self.until("?>")?))
    }

    /// A reference, from its `&`.
    pub fn reference(&mut self) -> Scan<Reference<'a>> {
        let start = self.at;
        self.at += 1;
        if self.eat("#") {
            let radix = if self.eat("x") { 16 } else { 10 };
            let digits = &self.rest()[..self.rest().find(|c: char| !c.is_digit(radix)).unwrap_or(0)];
            self.at += digits.len();
            let c = u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).filter(|&c| is_xml_char(c));
            if let (Some(c), true) = (c, self.eat(";")) {
                return Ok(Reference::Char(c));
            }
            self.at = start;
            return self.fault("this character reference is malformed or names a character that XML does not allow");
        }
        if self.ncname().is_err() || !self.eat(";") {
            self.at = start;
            return self.fault("'&' must start a reference; write '&amp;' for the character itself");
        }
        Ok(match &self.text[start + 1..self.at - 1] {
            "lt" => Reference::Char('<'),
            "gt" => Reference::Char('>'),
            "amp" => Reference::Char('&'),
            "quot" => Reference::Char('"'),
            "apos" => Reference::Char('\''),
            name => Reference::Entity(name),
        })
    }

    /// The XML declaration, if there is one. An external entity's may leave out the version.
    pub fn declaration(&mut self, entity: bool) -> Scan<()> {
        if !self.rest().strip_prefix("<?xml").is_some_and(|rest| rest.starts_with(crate::name::is_space)) {
            return Ok(());
        }
        self.at += 5;
        let mut spaced = self.space();
        for name in ["version", "encoding", "standalone"] {
            if spaced && self.eat(name) {
                self.space();
                self.expect("=")?;
                self.space();
                let value = self.literal()?;
                let valid = match name {
                    "version" => value.strip_prefix("1.").is_some_and(|minor| minor.parse::<u8>().is_ok()),
                    "encoding" => {
                        value.starts_with(|c: char| c.is_ascii_alphabetic()) && value.chars().all(is_name_char)
                    }
                    _ => matches!(value, "yes" | "no") && !entity,
                };
                if !valid {
                    return self.fault(format!("\"{value}\" is not a valid {name} in the XML declaration"));
                }
                spaced = self.space();
            } else if name == if entity { "encoding" } else { "version" } {
                return self.expected(&format!("'{name}'"));
            }
        }
        self.expect("?>")
    }
}
