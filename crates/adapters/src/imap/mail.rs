//! Making messages of a mail.

use bytes::Bytes;
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Encoding, Message, MessageParser, MessagePart, MimeHeaders};
use model::Context;
use model::adapter::Payload;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::file::Pattern;
use crate::remote::Arrived;

pub(super) const CONTEXT: &[&str] = &["From", "To", "Cc", "Subject", "MessageId", "Date", "FileName"];

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Take {
    /// The whole mail, with its headers.
    #[default]
    Mail,
    /// Its text, in UTF-8.
    Body,
    /// Each attachment, byte for byte.
    Attachments,
}

/// At least one. A mail that lacks what is wanted goes whole, to be held.
pub(super) fn messages(raw: Bytes, take: Take, pattern: Option<&Pattern>) -> Vec<Arrived> {
    let mail = MessageParser::default().parse(&raw[..]).unwrap_or_default();
    let context = context(&mail);
    let message = |bytes, content_type: &str| Payload {
        bytes,
        content_type: Some(content_type.into()),
        context: context.clone(),
    };
    let whole =
        |flaw: Option<&str>| Arrived { flaw: flaw.map(Into::into), ..message(raw.clone(), "message/rfc822").into() };
    match take {
        Take::Mail => vec![whole(None)],
        Take::Body => match mail.body_text(0) {
            Some(text) => vec![message(text.into_owned().into(), "text/plain; charset=utf-8").into()],
            None => vec![whole(Some("the mail has no text"))],
        },
        Take::Attachments => {
            let attached = |part: &MessagePart| {
                // The sender chose the name, which may be a path.
                let name = part.attachment_name().and_then(|name| name.rsplit(['/', '\\']).next()).unwrap_or_default();
                if pattern.is_some_and(|pattern| !pattern.matches(name.as_ref())) {
                    return None;
                }
                let Some(bytes) = bytes_of(part, &raw) else {
                    return Some(whole(Some("an attachment of the mail is damaged")));
                };
                let mut payload = message(bytes, &content_type(part));
                payload.context.push("FileName", name);
                Some(payload.into())
            };
            let all: Vec<_> = mail.attachments().filter_map(attached).collect();
            if all.is_empty() {
                vec![whole(Some("the mail has no attachment, or none that fits `pattern`"))]
            } else {
                all
            }
        }
    }
}

fn context(mail: &Message) -> Context {
    let mut context = Context::default();
    for (name, list) in [("From", mail.from()), ("To", mail.to()), ("Cc", mail.cc())] {
        let addresses = list.into_iter().flat_map(|list| list.iter()).filter_map(|one| one.address());
        addresses.for_each(|address| context.push(name, address));
    }
    let date = mail.date().map(|date| date.to_rfc3339());
    for (name, value) in [("Subject", mail.subject()), ("MessageId", mail.message_id()), ("Date", date.as_deref())] {
        value.into_iter().for_each(|value| context.push(name, value));
    }
    context
}

/// The parser's own contents of a text attachment are converted to UTF-8 by a guess.
fn bytes_of(part: &MessagePart, raw: &Bytes) -> Option<Bytes> {
    let encoded = raw
        .get(part.raw_body_offset() as usize..part.raw_end_offset() as usize)
        .filter(|_| !part.is_encoding_problem)?;
    match part.encoding {
        Encoding::None => Some(raw.slice_ref(encoded)),
        Encoding::Base64 => base64_decode(encoded).map(Into::into),
        Encoding::QuotedPrintable => quoted_printable_decode(encoded).map(Into::into),
    }
}

fn content_type(part: &MessagePart) -> String {
    let Some(stated) = part.content_type() else { return "application/octet-stream".into() };
    let charset = stated.attribute("charset").map(|charset| format!("; charset={charset}")).unwrap_or_default();
    format!("{}/{}{charset}", stated.ctype(), stated.subtype().unwrap_or("octet-stream"))
}
