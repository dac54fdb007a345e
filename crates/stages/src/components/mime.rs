//! `mime_decode` and `mime_encode`.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use expr::{Place, Template};
use indexmap::IndexMap;
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Encoding, MessageParser, MessagePart, MimeHeaders, PartType};
use model::Setup;
use model::document::Text;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted, Output, flow_variable};
use crate::View;

pub(super) const MESSAGE: arcstr::ArcStr = arcstr::literal!("message/rfc822");

/// Takes the parts out of a MIME message, or out of a body that arrived with a `multipart` content type. Each keeps its
/// bytes and its content type. Several parts are a split. A signature is not checked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Decode {
    /// Which parts to keep. `all` if left out.
    parts: Option<Parts>,
    /// A variable that gets each part's file name, or else the name of its form field.
    file_name_variable: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Parts {
    All,
    Attachments,
    First,
}

/// Makes the body a MIME message: headers, and then the body in Base64.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Encode {
    /// A template. If left out, the body's own.
    content_type: Option<Text>,
    /// A template. With it, the body is an attachment of that name.
    file_name: Option<Text>,
    /// More headers, such as `Subject`, as templates.
    #[serde(default)]
    headers: IndexMap<String, Text>,
}

/// Writes MIME messages, for S/MIME too.
pub(super) struct Writer {
    content_type: Option<Template>,
    file_name: Option<Template>,
    headers: Vec<(String, Template)>,
}

pub(super) fn decode(config: Decode, setup: &Setup) -> Option<Component> {
    let variable = config.file_name_variable.map(|name| flow_variable(&name, &setup.at("file_name_variable")));
    let apply = move |view: &View| {
        let body = &view.message.body;
        let is_multipart = |stated: &&arcstr::ArcStr| stated.to_ascii_lowercase().starts_with("multipart/");
        let raw: Cow<[u8]> = match body.content_type().filter(is_multipart) {
            Some(stated) => [b"Content-Type: ", stated.as_bytes(), b"\r\n\r\n", body.bytes()].concat().into(),
            None => body.bytes()[..].into(),
        };
        let is_mime = |message: &mail_parser::Message| {
            message.content_type().is_some() || message.from().is_some() || message.header("MIME-Version").is_some()
        };
        let message = MessageParser::new().parse(&*raw).filter(is_mime).ok_or("the body has no MIME headers")?;
        if let Some(boundary) = message.content_type().and_then(|stated| stated.attribute("boundary"))
            && memchr::memmem::rfind(&raw, format!("--{boundary}--").as_bytes()).is_none()
        {
            return Err("the MIME message is cut short: its closing boundary is missing".into());
        }
        let leaves = message.parts.iter().filter(|part| !matches!(part.body, PartType::Multipart(_)));
        let wanted = leaves.enumerate().filter(|(position, part)| match config.parts.unwrap_or(Parts::All) {
            Parts::All => true,
            Parts::First => *position == 0,
            Parts::Attachments => {
                part.attachment_name().is_some() || part.content_disposition().is_some_and(|how| how.is_attachment())
            }
        });
        let emitted = wanted.map(|(position, part)| {
            let name = part.attachment_name().or_else(|| part.content_disposition()?.attribute("name"));
            part_of(part, position, &raw)
                .assigning(variable.as_ref(), name.and_then(|name| name.rsplit(['/', '\\']).next()))
        });
        Ok(Output::of(emitted.collect()))
    };
    Some(Component::new(apply).slow())
}

/// The parser's own contents are converted to UTF-8 where they are text, which would change a signed or declared file.
fn part_of(part: &MessagePart, position: usize, raw: &[u8]) -> Emitted {
    let written = raw.get(part.offset_body as usize..part.offset_end as usize).unwrap_or_default();
    let decoded = match part.encoding {
        _ if part.is_encoding_problem => None,
        Encoding::None => Some(written.to_vec()),
        Encoding::Base64 => base64_decode(written),
        Encoding::QuotedPrintable => quoted_printable_decode(written),
    };
    let content_type = part.content_type().and_then(|stated| {
        let charset = stated.attribute("charset").map(|name| format!("; charset={name}")).unwrap_or_default();
        Some(format!("{}/{}{charset}", stated.ctype(), stated.subtype()?))
            .filter(|text| !text.contains(char::is_control))
    });
    let error =
        decoded.is_none().then(|| format!("part {} is cut short, or not in its transfer encoding", position + 1));
    Emitted { error, ..Emitted::bytes(decoded.unwrap_or_else(|| written.to_vec()), content_type.map(Into::into)) }
}

pub(super) fn encode(config: Encode, setup: &Setup) -> Option<Component> {
    let writer = Writer::new(&config.content_type, &config.file_name, &config.headers, setup);
    Some(Component::new(move |view| Ok(Emitted::bytes(writer.heading(view)? + &writer.entity(view)?, Some(MESSAGE)))))
}

impl Writer {
    pub fn new(
        content_type: &Option<Text>,
        file_name: &Option<Text>,
        headers: &IndexMap<String, Text>,
        setup: &Setup,
    ) -> Writer {
        let template = |key: &str, text: &Option<Text>| text.as_ref().map(|text| setup.at(key).template(text));
        let headers = headers.iter().map(|(name, value)| {
            let setup = setup.at("headers").at(name);
            let ours = ["mime-version", "content-type", "content-transfer-encoding", "content-disposition"];
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':') {
                setup.problem("this is not the name of a header");
            } else if ours.contains(&&*name.to_lowercase()) {
                setup.problem("the component writes this header itself");
            }
            (name.clone(), setup.template(value))
        });
        Writer {
            content_type: template("content_type", content_type),
            file_name: template("file_name", file_name),
            headers: headers.collect(),
        }
    }

    /// The headers that are not about the content.
    pub fn heading(&self, view: &View) -> Result<String, String> {
        let mut out = String::from("MIME-Version: 1.0\r\n");
        for (name, template) in &self.headers {
            let value = template.render(view, Place::Header)?;
            let is_address = ["from", "to", "cc", "reply-to", "sender"].contains(&&*name.to_lowercase());
            let value = match value.rsplit_once('<').filter(|_| is_address && !value.contains(',')) {
                Some((person, address)) => format!("{} <{address}", encoded_words(person.trim())),
                None if is_address => value,
                None => encoded_words(&value),
            };
            out.extend([name, ": ", &value, "\r\n"]);
        }
        Ok(out)
    }

    /// The body with its own headers.
    pub fn entity(&self, view: &View) -> Result<String, String> {
        let content_type = match (&self.content_type, view.message.body.content_type()) {
            (Some(template), _) => template.render(view, Place::Header)?,
            (None, own) => own.map_or(view.format().media_type(), |own| own).into(),
        };
        let file_name = self.file_name.as_ref().map(|name| name.render(view, Place::FileName)).transpose()?;
        Ok(entity(&content_type, file_name.as_deref(), view.message.body.bytes()))
    }
}

pub(super) fn entity(content_type: &str, file_name: Option<&str>, bytes: &[u8]) -> String {
    let mut out = format!("Content-Type: {content_type}\r\nContent-Transfer-Encoding: base64\r\n");
    match file_name {
        Some(name) if name.is_ascii() => {
            out += &format!("Content-Disposition: attachment; filename={}\r\n", quoted(name))
        }
        Some(name) => {
            let encoded = utf8_percent_encode(name, NON_ALPHANUMERIC);
            out += &format!("Content-Disposition: attachment;\r\n filename*=utf-8''{encoded}\r\n");
        }
        None => {}
    }
    out.push_str("\r\n");
    out.reserve(bytes.len() * 78 / 57 + 8);
    for line in bytes.chunks(57) {
        BASE64_STANDARD.encode_string(line, &mut out);
        out.push_str("\r\n");
    }
    out
}

/// The value of a header's parameter.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// As RFC 2047 has it, unless the text can stand in a header as it is.
fn encoded_words(mut text: &str) -> String {
    if text.is_ascii() && text.len() < 900 && !text.contains("=?") {
        return text.into();
    }
    let mut words = vec![];
    while !text.is_empty() {
        let (word, rest) = text.split_at(text.floor_char_boundary(39));
        words.push(format!("=?utf-8?B?{}?=", BASE64_STANDARD.encode(word)));
        text = rest;
    }
    words.join("\r\n ")
}
