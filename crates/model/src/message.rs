//! A message: a body, and what travels with it. The serde forms here are stored, so they may only gain optional fields.

use std::borrow::Cow;
use std::sync::Arc;

use arcstr::ArcStr;
use bytes::Bytes;
use expr::{Syntax, Value};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Context, Id, Name, Stage, Trace};

/// Cheap to clone, and a clone's changes are its own.
#[derive(Debug, Clone, Default)]
pub struct Message {
    pub envelope: Envelope,
    pub body: Body,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Envelope {
    pub id: Id,
    pub flow: Id,
    #[serde(rename = "type")]
    pub message_type: Option<Name>,
    /// The port that received or last published it.
    pub port: Name,
    pub context: Arc<Context>,
    /// The flow variables that have been assigned.
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub variables: Values,
    /// As they were at the publish. Absent on an inbound leg, where they are read from the current body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promoted: Option<Promotions>,
    /// For each type in its ancestry, the nearest message's promotions that some token names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<Promotions>,
    /// Its place, from 1, and the number of items, if it came out of a split.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<(u64, u64)>,
    /// Set on an exception message and all that descends from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Arc<Fault>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
    /// Set if the flow began with a `traceparent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Arc<Trace>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Promotions {
    #[serde(rename = "type")]
    pub message_type: Name,
    pub values: Values,
}

/// A few named values.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Values(Option<Arc<[(Name, Value)]>>);

/// What the `Error` tokens read.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fault {
    pub message: String,
    pub port: Name,
    pub stage: Stage,
    pub message_type: Option<Name>,
    pub run: Id,
    pub status_code: Option<u16>,
    pub response_body: Option<String>,
}

/// What `max_republishes` counts. Absent until a loopback or two-way send port has published.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lineage {
    /// The published message or item that the count started from.
    pub root: Id,
    pub republishes: u64,
    /// The ports whose splits have started a new count. Each may do so once, or a cycle through one would never end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub split_by: Vec<Name>,
}

/// Shared bytes, with a tree that is built once if anything asks for it.
#[derive(Debug, Clone, Default)]
pub struct Body(Arc<SharedBody>);

#[derive(Debug, Default)]
struct SharedBody {
    bytes: Bytes,
    content_type: Option<ArcStr>,
    trees: Mutex<[Option<xpath::Node>; 2]>,
}

impl Message {
    /// About how much memory it takes.
    pub fn size(&self) -> u64 {
        (self.body.bytes().len() + self.envelope.context.size()) as u64
    }
}

impl Body {
    /// `content_type` is the one it was received with, or one that the stage which wrote it states. Without it, the
    /// Message Type says what the bytes are.
    pub fn new(bytes: impl Into<Bytes>, content_type: Option<ArcStr>) -> Body {
        Body(Arc::new(SharedBody { bytes: bytes.into(), content_type, trees: Default::default() }))
    }

    pub fn bytes(&self) -> &Bytes {
        &self.0.bytes
    }

    pub fn content_type(&self) -> Option<&ArcStr> {
        self.0.content_type.as_ref()
    }

    pub fn charset(&self) -> Option<&str> {
        let parameters = self.content_type()?.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
        parameters
            .into_iter()
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))
            .map(|(_, value)| value.trim().trim_matches('"'))
    }

    pub fn is_same(&self, other: &Body) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// `encoding` is the Message Type's, which applies when nothing else says.
    pub fn text(&self, xml: bool, encoding: Option<&str>) -> Result<Cow<'_, str>, String> {
        xpath::decode(self.bytes(), self.charset(), xml, encoding).map_err(|error| {
            format!("{error}; if it is in another encoding, state that as the Message Type's `encoding`")
        })
    }

    pub fn tree(&self, syntax: Syntax, encoding: Option<&str>, max_depth: usize) -> Result<xpath::Node, String> {
        if let Some(tree) = self.0.trees.lock()[syntax as usize].clone() {
            return Ok(tree);
        }
        let text = self.text(syntax == Syntax::Xml, encoding);
        let text = text.map_err(|error| format!("the body cannot be read as {}: {error}", syntax.label()))?;
        let tree = syntax.parse(&text, max_depth).map_err(|error| format!("the body {error}"))?;
        Ok(self.0.trees.lock()[syntax as usize].get_or_insert(tree).clone())
    }

    /// A tree takes several times the memory of its bytes, so a body that only waits is better without.
    pub fn forget_tree(&self) {
        let _freed_outside_the_lock = std::mem::take(&mut *self.0.trees.lock());
    }
}

impl Values {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|(found, _)| found == name).map(|(_, value)| value)
    }

    /// Setting a missing value removes the name.
    pub fn set(&mut self, name: &Name, value: Value) {
        let others = self.iter().filter(|(found, _)| found != name).cloned();
        *self = others.chain((!value.is_missing()).then(|| (name.clone(), value))).collect();
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Name, Value)> {
        self.0.as_deref().unwrap_or_default().iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }
}

impl FromIterator<(Name, Value)> for Values {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(values: I) -> Values {
        let values: Vec<_> = values.into_iter().collect();
        Values((!values.is_empty()).then(|| values.into()))
    }
}
