//! Making a mail of a message.

use expr::{Part, Place, Scope, Template};
use lettre::Message;
use lettre::message::header::{ContentTransferEncoding, ContentType};
use lettre::message::{Attachment, Body, Mailbox, MultiPart, SinglePart};
use model::Setup;
use model::adapter::Outgoing;
use model::document::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::addresses::Addresses;
use crate::remote::{Rendered, optional};
use crate::setting::Setting;

const BODY: &str = "{{Message.Body}}";

/// Sends each message as a mail. With no `text`, `html` or `attachments`, the message is its text.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SmtpSend {
    /// One address, as `ops@example.com` or `Operations <ops@example.com>`.
    from: String,
    /// Addresses, with commas or semicolons between them.
    to: String,
    /// As `to`.
    cc: Option<String>,
    /// As `to`. The other recipients do not see them.
    bcc: Option<String>,
    /// As `to`.
    reply_to: Option<String>,
    /// A line break in it becomes a space.
    subject: Text,
    /// The mail as plain text.
    text: Option<Text>,
    /// The mail as HTML, in which values stay text. `{{Message.Body}}` alone sends a message that is HTML.
    html: Option<Text>,
    /// The files that the mail carries.
    #[serde(default)]
    attachments: Vec<AttachmentConfig>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Attachment")]
struct AttachmentConfig {
    /// The file's name.
    name: Text,
    /// Its text. The default is the message, byte for byte.
    content: Option<Text>,
    /// The default is the message's own, or plain text for `content`.
    content_type: Option<Text>,
}

pub(super) struct Composer {
    from: Addresses,
    to: Addresses,
    cc: Addresses,
    bcc: Addresses,
    reply_to: Addresses,
    subject: Setting<String>,
    text: Option<Template>,
    html: Option<Html>,
    attachments: Vec<Attached>,
}

enum Html {
    Message(Template),
    Written(Template),
}

struct Attached {
    name: Setting<String>,
    content: Option<Template>,
    content_type: Option<Setting<ContentType>>,
}

pub(super) struct Mail {
    pub message: Message,
    shown: Vec<(String, String)>,
}

impl Composer {
    pub fn new(config: SmtpSend, setup: &Setup) -> Option<Composer> {
        let addresses = |key, text: Option<String>| Addresses::new(&text.unwrap_or_default(), &setup.at(key));
        let attached = |(index, config): (usize, &AttachmentConfig)| {
            let setup = setup.at("attachments").at(index);
            Some(Attached {
                content: config.content.as_ref().map(|text| setup.at("content").template(text)),
                content_type: optional(config.content_type.as_ref(), parse_content_type, &setup.at("content_type")),
                name: Setting::new(&config.name, Place::FileName, Ok, &setup.at("name"))?,
            })
        };
        let is_bare = config.html.is_none() && config.attachments.is_empty();
        let html = |text: Text| match (text.trim() == BODY, setup.at("html").template(&text)) {
            (true, template) => Html::Message(template),
            (false, template) => Html::Written(template),
        };
        Some(Composer {
            from: addresses("from", Some(config.from)),
            to: addresses("to", Some(config.to)),
            cc: addresses("cc", config.cc),
            bcc: addresses("bcc", config.bcc),
            reply_to: addresses("reply_to", config.reply_to),
            text: config.text.or(is_bare.then(|| BODY.into())).map(|text| setup.at("text").template(&text)),
            html: config.html.map(html),
            attachments: config.attachments.iter().enumerate().filter_map(attached).collect(),
            subject: Setting::new(&config.subject, Place::Setting, one_line, &setup.at("subject"))?,
        })
    }

    pub fn compose(&self, outgoing: &Outgoing<'_>) -> Result<Mail, String> {
        let scope = outgoing.scope;
        let [from]: [Mailbox; 1] = self.from.render(scope)?.try_into().map_err(|_| "`from` must be one address")?;
        let subject = self.subject.get(scope)?;
        let mut shown = vec![("from".into(), from.to_string()), ("subject".into(), subject.clone())];
        // The same on every attempt, so that a mailbox can tell a repeat.
        let id = format!("<{}@{}>", outgoing.key.simple(), from.email.domain());
        let mut head = Message::builder().message_id(Some(id)).from(from).subject(subject);
        head = self.to.render(scope)?.into_iter().fold(head, |head, to| head.to(to));
        head = self.cc.render(scope)?.into_iter().fold(head, |head, cc| head.cc(cc));
        head = self.bcc.render(scope)?.into_iter().fold(head, |head, bcc| head.bcc(bcc));
        head = self.reply_to.render(scope)?.into_iter().fold(head, |head, to| head.reply_to(to));

        let text = self.text.as_ref().map(|text| text.render(scope, Place::Text)).transpose()?;
        let html = self.html.as_ref().map(|html| html.render(scope)).transpose()?;
        shown.extend(
            [("text", &text), ("html", &html)].into_iter().filter_map(|(key, body)| Some((key.into(), body.clone()?))),
        );
        let mut files = vec![];
        for attached in &self.attachments {
            let name = attached.name.get(scope)?;
            shown.push(("attachment".into(), name.clone()));
            files.push(attached.render(name, outgoing)?);
        }
        let with_files = |first: MultiPart, files: Vec<_>| files.into_iter().fold(first, MultiPart::singlepart);
        let message = match (text, html) {
            (Some(text), Some(html)) => match MultiPart::alternative_plain_html(text, html) {
                both if files.is_empty() => head.multipart(both),
                both => head.multipart(with_files(MultiPart::mixed().multipart(both), files)),
            },
            (text, html) => match html.map_or_else(|| SinglePart::plain(text.unwrap_or_default()), SinglePart::html) {
                one if files.is_empty() => head.singlepart(one),
                one => head.multipart(with_files(MultiPart::mixed().singlepart(one), files)),
            },
        };
        Ok(Mail { message: message.map_err(|error| format!("the mail cannot be made: {error}"))?, shown })
    }
}

impl Html {
    /// HTML is seldom well-formed XML, so the escaping is the same everywhere.
    fn render(&self, scope: &dyn Scope) -> expr::Result<String> {
        let escaped = |part: &Part| match part {
            Part::Literal(text) => Ok(text.clone()),
            Part::Value(value) => Ok(quick_xml::escape::escape(value.value(scope)?.to_text()).into_owned()),
        };
        match self {
            Html::Message(template) => template.render(scope, Place::Text),
            Html::Written(template) => template.parts().iter().map(escaped).collect(),
        }
    }
}

impl Attached {
    fn render(&self, name: String, outgoing: &Outgoing<'_>) -> Result<SinglePart, String> {
        let (bytes, usual) = match &self.content {
            Some(content) => (content.render(outgoing.scope, Place::Text)?.into_bytes(), "text/plain; charset=utf-8"),
            None => (outgoing.bytes.to_vec(), outgoing.content_type.as_str()),
        };
        let content_type = match &self.content_type {
            Some(stated) => stated.get(outgoing.scope)?,
            None => parse_content_type(usual.into())?,
        };
        // Any other encoding lets mail servers change line ends.
        let body = Body::new_with_encoding(bytes, ContentTransferEncoding::Base64).unwrap_or_else(Body::new);
        Ok(Attachment::new(name).body(body, content_type))
    }
}

impl Rendered for Mail {
    fn settings(&self) -> Vec<(String, String)> {
        self.shown.clone()
    }
}

/// An error's text often goes into a subject, and its line breaks must not stop the alert.
fn one_line(text: String) -> Result<String, String> {
    Ok(text.split(char::is_control).filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" "))
}

fn parse_content_type(text: String) -> Result<ContentType, String> {
    ContentType::parse(&text).map_err(|_| format!("{} is not a content type like text/csv", expr::quote(&text)))
}
