//! The file of test cases.

use std::path::Path;

use anyhow::{Context as _, Result, bail};
use indexmap::IndexMap;
use model::adapter::{Payload, SendError, Trouble};
use model::document::Text;
use model::{Context, Json, Name, Status};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    /// Values for `${NAME}`, which go before the real environment's.
    #[serde(default)]
    pub environment: IndexMap<String, Text>,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: Text,
    pub port: Option<Name>,
    pub message_type: Option<Name>,
    pub body: Option<Json>,
    pub file: Option<String>,
    pub content_type: Option<String>,
    #[serde(default)]
    pub context: IndexMap<String, Text>,
    #[serde(default)]
    pub variables: IndexMap<Name, Json>,
    pub now: Option<jiff::Timestamp>,
    #[serde(default)]
    pub replies: IndexMap<Name, Vec<Reply>>,
    #[serde(default)]
    pub expect: IndexMap<Name, Vec<Expected>>,
    #[serde(default)]
    pub failures: Vec<Failure>,
    pub answer: Option<Answer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    status: Option<u16>,
    body: Option<Json>,
    file: Option<String>,
    content_type: Option<String>,
    #[serde(default)]
    context: IndexMap<String, Text>,
    /// Makes the send fail with this cause.
    error: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    pub message_type: Option<Name>,
    pub body: Option<Json>,
    pub file: Option<String>,
    pub contains: Option<Text>,
    pub destination: Option<Text>,
    #[serde(default)]
    pub variables: IndexMap<Name, Json>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    pub port: Name,
    pub status: Option<Status>,
    /// A part of the error's text.
    pub error: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub status: Option<u16>,
    #[serde(default)]
    pub headers: IndexMap<String, Text>,
    pub body: Option<Json>,
    pub file: Option<String>,
    pub contains: Option<Text>,
}

/// Lets one reply or one expected message stand without a list around it.
pub fn put_in_lists(document: &mut Json) {
    let cases = document.get_mut("cases").and_then(Json::as_array_mut).into_iter().flatten();
    let sections = cases
        .filter_map(Json::as_object_mut)
        .flatten()
        .filter(|(key, _)| ["replies", "expect"].contains(&key.as_str()));
    for entry in sections.filter_map(|(_, ports)| ports.as_object_mut()).flat_map(|ports| ports.values_mut()) {
        if entry.is_object() {
            *entry = Json::Array(vec![entry.take()]);
        }
    }
}

/// Text as it is, a mapping or a list as JSON, or the bytes of a file beside the cases.
pub fn bytes(body: &Option<Json>, file: &Option<String>, folder: &Path) -> Result<Option<Vec<u8>>> {
    Ok(match (body, file) {
        (Some(_), Some(_)) => bail!("give `body` or `file`, not both"),
        (Some(Json::String(text)), _) => Some(text.clone().into_bytes()),
        (Some(other), _) => Some(other.to_string().into_bytes()),
        (None, Some(name)) => Some(std::fs::read(folder.join(name)).with_context(|| format!("{name} cannot be read"))?),
        (None, None) => None,
    })
}

impl Case {
    pub fn payload(&self, folder: &Path) -> Result<Payload> {
        Ok(payload(bytes(&self.body, &self.file, folder)?, &self.content_type, &self.context))
    }
}

impl Reply {
    pub fn result(&self, folder: &Path) -> Result<Result<Payload, SendError>> {
        let mut reply = payload(bytes(&self.body, &self.file, folder)?, &self.content_type, &self.context);
        if let Some(cause) = &self.error {
            let response_body =
                Some(String::from_utf8_lossy(&reply.bytes).into_owned()).filter(|body| !body.is_empty());
            return Ok(Err(SendError {
                status_code: self.status,
                response_body,
                ..SendError::new(Trouble::Permanent, cause)
            }));
        }
        self.status.iter().for_each(|status| reply.context.push("StatusCode", status));
        Ok(Ok(reply))
    }
}

fn payload(bytes: Option<Vec<u8>>, content_type: &Option<String>, entries: &IndexMap<String, Text>) -> Payload {
    let mut context = Context::default();
    entries.iter().for_each(|(name, value)| context.push(name, &value.0));
    Payload { bytes: bytes.unwrap_or_default().into(), content_type: content_type.as_ref().map(Into::into), context }
}
