//! `base64_decode`, `base64_encode` and `transcode`.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use model::Setup;
use model::document::Format;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted};
use crate::message_type::{declared_encoding, encode};

/// Reads Base64 in the standard or the URL alphabet, with or without padding and line breaks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Base64Decode {}

/// Writes the body as Base64, on one line.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Base64Encode {
    /// Use `-` and `_` in place of `+` and `/`.
    #[serde(default)]
    url_safe: bool,
}

/// Changes the encoding of text. An XML declaration is changed to match. A character that `to` lacks is an error,
/// except in XML, where it becomes a character reference.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Transcode {
    /// An encoding such as `windows-1252`. Only a byte order mark overrides it. If left out, the body's own is used.
    from: Option<String>,
    /// `utf-8` if left out. UTF-16 is written with a byte order mark.
    to: Option<String>,
}

pub(super) fn base64_decode(_: Base64Decode, _: &Setup) -> Option<Component> {
    let lenient = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, lenient);
    Some(Component::new(move |view| {
        let text = view.text_as(false)?;
        let standard = |byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        };
        let digits: Vec<_> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(standard).collect();
        engine.decode(digits).map(|bytes| Emitted::bytes(bytes, None)).map_err(|_| {
            let is_stray = |found: char| !found.is_ascii_alphanumeric() && !"+/-_= \t\r\n".contains(found);
            match text.char_indices().find(|(_, found)| is_stray(*found)) {
                Some((at, found)) => format!("{}: {found:?} is not Base64", crate::formats::place(&text[..at])),
                None => "the Base64 is cut short, or has padding before its end".into(),
            }
        })
    }))
}

pub(super) fn base64_encode(config: Base64Encode, _: &Setup) -> Option<Component> {
    let engine = if config.url_safe { BASE64_URL_SAFE } else { BASE64_STANDARD };
    Some(Component::new(move |view| {
        Ok(Emitted::bytes(engine.encode(view.message.body.bytes()), Some(arcstr::literal!("text/plain"))))
    }))
}

pub(super) fn transcode(config: Transcode, setup: &Setup) -> Option<Component> {
    let encoding = |key: &str, label: &String| {
        let unknown = format!("`{label}` is not an encoding; use a name such as utf-8 or windows-1252");
        setup.at(key).check(Encoding::for_label_no_replacement(label.as_bytes()).ok_or(unknown))
    };
    let from = config.from.as_ref().map(|label| encoding("from", label));
    let to = config.to.as_ref().map_or(Some(UTF_8), |label| encoding("to", label))?;
    let label = if [UTF_16LE, UTF_16BE].contains(&to) { "utf-16".into() } else { to.name().to_lowercase() };
    Some(Component::new(move |view| {
        let body = &view.message.body;
        let text = match from.flatten() {
            Some(from) => xpath::decode(body.bytes(), Some(from.name()), false, None)
                .map_err(|error| format!("the body cannot be read as text: {error}"))?,
            None => view.text()?,
        };
        let is_xml = view.format() == Format::Xml || text.starts_with("<?xml ");
        let text = match declared_encoding(&text) {
            Some(declared) => {
                let at = declared.as_ptr().addr() - text.as_ptr().addr();
                [&text[..at], &label, &text[at + declared.len()..]].concat()
            }
            None if is_xml && to != UTF_8 => {
                format!(
                    "<?xml version=\"1.0\" encoding=\"{label}\"?>{}",
                    crate::formats::xml::without_declaration(&text)
                )
            }
            None => text.into_owned(),
        };
        let stated = body.content_type().and_then(|stated| stated.split(';').next());
        let content_type = arcstr::format!("{}; charset={label}", stated.unwrap_or(view.format().media_type()));
        Ok(Emitted::bytes(encode(text, to, is_xml)?, Some(content_type)))
    }))
}
