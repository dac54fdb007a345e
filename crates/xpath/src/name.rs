//! Qualified names, and XML's rules for the characters in names and text.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use smol_str::SmolStr;

/// Namespaces that the standards reserve.
pub mod ns {
    pub const XML: &str = "http://www.w3.org/XML/1998/namespace";
    pub const XMLNS: &str = "http://www.w3.org/2000/xmlns/";
    pub const XS: &str = "http://www.w3.org/2001/XMLSchema";
    pub const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
    pub const FN: &str = "http://www.w3.org/2005/xpath-functions";
    pub const MAP: &str = "http://www.w3.org/2005/xpath-functions/map";
    pub const ARRAY: &str = "http://www.w3.org/2005/xpath-functions/array";
    pub const MATH: &str = "http://www.w3.org/2005/xpath-functions/math";
    pub const ERR: &str = "http://www.w3.org/2005/xqt-errors";
    pub const XSL: &str = "http://www.w3.org/1999/XSL/Transform";
    pub const XHTML: &str = "http://www.w3.org/1999/xhtml";
}

/// An expanded name. The prefix is kept for output and plays no part in equality.
#[derive(Clone, Debug, Default)]
pub struct QName {
    pub prefix: SmolStr,
    pub uri: SmolStr,
    pub local: SmolStr,
}

/// A borrowed [`QName`].
#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub prefix: &'a str,
    pub uri: &'a str,
    pub local: &'a str,
}

impl QName {
    pub fn new(prefix: &str, uri: &str, local: &str) -> QName {
        QName { prefix: prefix.into(), uri: uri.into(), local: local.into() }
    }

    /// A name in no namespace.
    pub fn local(local: &str) -> QName {
        QName::new("", "", local)
    }

    /// Reads `local` or `Q{uri}local`.
    pub fn from_expanded(text: &str) -> Option<QName> {
        let (uri, local) = text.strip_prefix("Q{").and_then(|rest| rest.split_once('}')).unwrap_or(("", text));
        (is_ncname(local) && !uri.contains('{')).then(|| QName::new("", uri.trim(), local))
    }

    pub fn is(&self, uri: &str, local: &str) -> bool {
        self.local == local && self.uri == uri
    }

    #[inline]
    pub fn borrow(&self) -> Name<'_> {
        Name { prefix: &self.prefix, uri: &self.uri, local: &self.local }
    }
}

impl<'a> Name<'a> {
    pub fn local(local: &'a str) -> Name<'a> {
        Name { prefix: "", uri: "", local }
    }

    pub fn owned(self) -> QName {
        QName::new(self.prefix, self.uri, self.local)
    }

    /// Appends `prefix:local`.
    #[inline]
    pub fn write(self, out: &mut String) {
        if !self.prefix.is_empty() {
            out.push_str(self.prefix);
            out.push(':');
        }
        out.push_str(self.local);
    }
}

impl PartialEq for QName {
    fn eq(&self, other: &QName) -> bool {
        self.local == other.local && self.uri == other.uri
    }
}

impl Eq for QName {}

impl Hash for QName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.local.hash(state);
        self.uri.hash(state);
    }
}

impl fmt::Display for QName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.prefix.is_empty() {
            write!(f, "{}:", self.prefix)?;
        }
        f.write_str(&self.local)
    }
}

/// A cheap digest of a local name. Every node stores one, so most name tests fail without reading any text,
/// and no table of names has to be shared between documents and expressions.
#[inline]
pub fn name_tag(bytes: &[u8]) -> u16 {
    let Some(&last) = bytes.last() else { return 0 };
    let length = bytes.len();
    let sample =
        [bytes[0], last, bytes[length / 2], bytes[length.saturating_sub(2)], bytes[length / 4], length as u8, 0, 0];
    (u64::from_le_bytes(sample).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48) as u16
}

/// Equality for names. They are so short that calling `memcmp` costs more than comparing them.
#[inline(always)]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk::<N>() && a.last_chunk::<N>() == b.last_chunk::<N>()
    }
    a.len() == b.len()
        && match a.len() {
            0 => true,
            1 => a[0] == b[0],
            2..4 => ends::<2>(a, b),
            4..8 => ends::<4>(a, b),
            8..16 => ends::<8>(a, b),
            16..=32 => ends::<16>(a, b),
            _ => a == b,
        }
}

/// Splits `prefix:local` or `local`, if it is a lexical QName.
pub fn split_qname(text: &str) -> Option<(&str, &str)> {
    match text.split_once(':') {
        Some((prefix, local)) => (is_ncname(prefix) && is_ncname(local)).then_some((prefix, local)),
        None => is_ncname(text).then_some(("", text)),
    }
}

pub fn is_ncname(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(is_name_start) && chars.all(is_name_char)
}

/// XML's NameStartChar without the colon.
#[inline]
pub fn is_name_start(c: char) -> bool {
    matches!(c, 'a'..='z' | 'A'..='Z' | '_' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}'
        | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}'
        | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}'
        | '\u{10000}'..='\u{EFFFF}')
}

/// XML's NameChar without the colon.
#[inline]
pub fn is_name_char(c: char) -> bool {
    is_name_start(c) || matches!(c, '0'..='9' | '-' | '.' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}'..='\u{2040}')
}

pub fn is_xml_char(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

#[inline]
pub fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | '\r')
}

#[inline]
pub fn is_blank(text: &str) -> bool {
    text.bytes().all(|byte| is_space(byte as char))
}

#[inline]
pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

/// Trims, and turns each run of white space into one space.
pub fn collapse(text: &str) -> Cow<'_, str> {
    let text = trim(text);
    let mut previous = 0;
    if text.bytes().all(|byte| byte > b' ' - u8::from(std::mem::replace(&mut previous, byte) != b' ')) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    for word in words(text) {
        if !out.is_empty() {
            out.push(' ');
        }
        out.push_str(word);
    }
    Cow::Owned(out)
}

/// A JSON key as an XML name: each character that a name cannot hold becomes `_xHHHH_`, as in SQL/XML and .NET.
pub fn xml_name(key: &str) -> Cow<'_, str> {
    if is_ncname(key) {
        return Cow::Borrowed(key);
    }
    let mut out = String::from(if key.is_empty() { "_" } else { "" });
    for (at, c) in key.char_indices() {
        if if at == 0 { is_name_start(c) } else { is_name_char(c) } {
            out.push(c);
        } else {
            let _ = write!(out, "_x{:04X}_", c as u32);
        }
    }
    Cow::Owned(out)
}
