//! Turns a body's bytes into text.

use std::borrow::Cow;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quick_xml::events::Event;

use crate::ParseError;

/// Decodes by the byte order mark, else the transport's `charset`, else (if `xml`) XML's first bytes and
/// declaration, else `fallback`, else as UTF-8. The mark is removed.
pub fn decode<'a>(
    bytes: &'a [u8],
    charset: Option<&str>,
    xml: bool,
    fallback: Option<&str>,
) -> Result<Cow<'a, str>, ParseError> {
    let (encoding, bytes) = match Encoding::for_bom(bytes) {
        Some((encoding, length)) => (encoding, &bytes[length..]),
        None => (choose(bytes, charset, xml, fallback)?, bytes),
    };
    encoding.decode_without_bom_handling_and_without_replacement(bytes).ok_or_else(|| malformed(encoding, bytes))
}

fn choose(
    bytes: &[u8],
    charset: Option<&str>,
    xml: bool,
    fallback: Option<&str>,
) -> Result<&'static Encoding, ParseError> {
    if let Some(label) = charset {
        return by_label(label);
    }
    if xml {
        match bytes {
            [b'<', 0, ..] => return Ok(UTF_16LE),
            [0, b'<', ..] => return Ok(UTF_16BE),
            _ => {}
        }
        if let Some(label) = declared(bytes) {
            // A declaration that was readable as ASCII is not in UTF-16, whatever it says: .NET writes such files.
            return by_label(&label).map(Encoding::output_encoding);
        }
    }
    fallback.map_or(Ok(UTF_8), by_label)
}

fn declared(bytes: &[u8]) -> Option<String> {
    if !bytes.starts_with(b"<?xml") {
        return None;
    }
    let head = &bytes[..=memchr::memchr(b'>', bytes)?];
    match quick_xml::Reader::from_reader(head).read_event() {
        Ok(Event::Decl(declaration)) => Some(declaration.encoding()?.ok()?.into_owned()),
        _ => None,
    }
}

fn by_label(label: &str) -> Result<&'static Encoding, ParseError> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| ParseError::after(b"", format!("unknown encoding \"{label}\"")))
}

#[cold]
fn malformed(encoding: &'static Encoding, bytes: &[u8]) -> ParseError {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut before = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
    let offset = match decoder.decode_to_string_without_replacement(bytes, &mut before, true) {
        (DecoderResult::Malformed(bad, after), read) => read - usize::from(bad) - usize::from(after),
        (_, read) => read,
    };
    ParseError::after(before.as_bytes(), format!("byte {} is not valid {}", offset + 1, encoding.name()))
}
