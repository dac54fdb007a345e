//! How the serializer writes characters.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Method, Serializer};
use crate::functions::normalized;
use crate::name::is_xml_char;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Text,
    Attribute,
    HtmlAttribute,
}

/// The bytes that may start a character which needs attention, in text (1) and in attributes (2).
static SPECIAL: [u8; 256] = {
    let mut special = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        special[byte] = match byte as u8 {
            b'\t' | b'\n' | b'"' => 2,
            ..0x20 | b'<' | b'>' | b'&' | 0x7F | 0xC2 | 0xE2 | 0xEF => 3,
            _ => 0,
        };
        byte += 1;
    }
    special
};

impl Serializer<'_> {
    pub(super) fn cdata(&mut self, text: &str) {
        self.blank = None;
        // Text may arrive in pieces, which share one section.
        let mut inside = self.out.ends_with("]]>");
        self.out.truncate(self.out.len() - if inside { 3 } else { 0 });
        for c in self.normal(text).chars() {
            let fits = is_xml_char(c) && c != '\r' && (c.is_ascii() || self.repertoire.holds(c));
            if inside && (!fits || c == '>' && self.out.ends_with("]]")) {
                self.out.push_str("]]>");
                inside = false;
            }
            self.out.push_str(if fits && !inside { "<![CDATA[" } else { "" });
            inside = fits;
            if fits { self.out.push(c) } else { self.escape_char(c, Place::Text, "") }
        }
        self.out.push_str(if inside { "]]>" } else { "" });
    }

    fn normal<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.options
            .normalization_form
            .as_deref()
            .and_then(|form| normalized(text, form))
            .map_or(Cow::Borrowed(text), Cow::Owned)
    }

    /// Applies the character map, and hands the rest, normalized, to `write`.
    pub(super) fn mapped(&mut self, mut text: &str, write: impl Fn(&mut Self, &str)) {
        let map = &self.options.character_map;
        while !map.is_empty()
            && let Some((at, c, mapped)) = text.char_indices().find_map(|(at, c)| Some((at, c, map.get(&c)?)))
        {
            write(self, &self.normal(&text[..at]));
            self.out.push_str(mapped);
            text = &text[at + c.len_utf8()..];
        }
        write(self, &self.normal(text));
    }

    #[inline]
    pub(super) fn escape(&mut self, mut text: &str, place: Place) {
        if !self.plain_text {
            return self.mapped(text, |serializer, text| {
                text.char_indices().for_each(|(at, c)| serializer.escape_char(c, place, &text[at + c.len_utf8()..]));
            });
        }
        let mask = if place == Place::Text { 1 } else { 2 };
        while let Some(at) = text.bytes().position(|byte| SPECIAL[usize::from(byte)] & mask != 0) {
            self.out.push_str(&text[..at]);
            let mut rest = text[at..].chars();
            self.escape_char(rest.next().unwrap_or_default(), place, rest.as_str());
            text = rest.as_str();
        }
        self.out.push_str(text);
    }

    fn escape_char(&mut self, c: char, place: Place, rest: &str) {
        let is_html = self.method == Some(Method::Html);
        match c {
            '<' if place != Place::HtmlAttribute => self.out.push_str("&lt;"),
            '>' => self.out.push_str("&gt;"),
            '&' if place != Place::HtmlAttribute || !rest.starts_with('{') => self.out.push_str("&amp;"),
            '"' if place != Place::Text => self.out.push_str("&#34;"),
            '\t' | '\n' if place == Place::Text => self.out.push(c),
            '\u{A0}' if is_html => self.out.push_str("&nbsp;"),
            '\u{7F}'..='\u{9F}' if is_html && !self.html5 => {
                self.fail("SERE0014", "HTML cannot hold control characters")
            }
            _ if !is_xml_char(c) && self.options.version.as_deref() != Some("1.1") => {
                self.fail("SERE0006", format!("XML cannot hold character U+{:04X}", c as u32));
                self.out.push(char::REPLACEMENT_CHARACTER);
            }
            _ if c.is_control() || c == '\u{2028}' || !c.is_ascii() && !self.repertoire.holds(c) => {
                _ = write!(self.out, "&#x{:X};", c as u32)
            }
            _ => self.out.push(c),
        }
    }
}
