//! What a token or an expression evaluates to.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use bigdecimal::BigDecimal;
use serde::{Deserialize, Serialize};
use xpath::Node;

use crate::{Error, Name, Result, fail, number, quote};

/// The serde form is the stored one. [`Value::to_json`] is the one that users see.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    #[default]
    Missing,
    Text(ArcStr),
    /// A number with its digits as they were written.
    Number(ArcStr),
    Boolean(bool),
    List(Arc<[Value]>),
    Tree(Arc<Tree>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    Xml,
    Json,
}

/// A piece of XML or JSON. It is cut loose from its message, so it reads the same before and after it is stored.
#[derive(Debug, Serialize, Deserialize)]
pub struct Tree {
    pub syntax: Syntax,
    text: ArcStr,
    /// A whole body, which may have a prolog and need not be well-formed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    whole: bool,
    /// The text of an element with no child elements, which is what comparisons see.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    leaf: Option<ArcStr>,
    /// The Message Type whose namespaces apply to paths on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) message_type: Option<Name>,
    #[serde(skip)]
    node: OnceLock<Result<Node>>,
}

impl Value {
    pub fn text(text: impl AsRef<str>) -> Value {
        Value::Text(text.as_ref().into())
    }

    pub fn integer(number: u64) -> Value {
        Value::Number(number.to_string().into())
    }

    /// A whole message body.
    pub fn body(syntax: Syntax, text: &str, message_type: Option<Name>) -> Value {
        let tree = Tree { syntax, text: text.into(), whole: true, leaf: None, message_type, node: OnceLock::new() };
        Value::Tree(Arc::new(tree))
    }

    pub(crate) fn fragment(syntax: Syntax, text: &str, leaf: Option<ArcStr>, message_type: Option<Name>) -> Value {
        Value::Tree(Arc::new(Tree {
            syntax,
            text: text.into(),
            whole: false,
            leaf,
            message_type,
            node: OnceLock::new(),
        }))
    }

    pub fn from_json(json: &serde_json::Value) -> Value {
        use serde_json::Value as Json;
        match json {
            Json::Null => Value::Missing,
            Json::Bool(boolean) => Value::Boolean(*boolean),
            Json::Number(number) => Value::Number(number.to_string().into()),
            Json::String(text) => Value::text(text),
            Json::Array(items) => Value::List(items.iter().map(Value::from_json).collect()),
            Json::Object(_) => Value::fragment(Syntax::Json, &json.to_string(), None, None),
        }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Value::Missing)
    }

    /// A list's items, nothing for a missing value, and any other value by itself.
    pub fn items(&self) -> &[Value] {
        match self {
            Value::Missing => &[],
            Value::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    /// The value as plain text. A list is joined with commas.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Value::Missing => "".into(),
            Value::Text(text) | Value::Number(text) => text.as_str().into(),
            Value::Boolean(true) => "true".into(),
            Value::Boolean(false) => "false".into(),
            Value::List(items) => items.iter().map(Value::to_text).collect::<Vec<_>>().join(",").into(),
            Value::Tree(tree) => tree.leaf.as_ref().unwrap_or(&tree.text).as_str().into(),
        }
    }

    /// The value as JSON text, with numbers' digits intact. XML becomes a string.
    pub fn to_json(&self, max_depth: usize) -> Result<String> {
        Ok(match self {
            Value::Missing => "null".into(),
            Value::Number(_) | Value::Boolean(_) => self.to_text().into(),
            Value::List(items) => {
                let items: Result<Vec<_>> = items.iter().map(|item| item.to_json(max_depth)).collect();
                format!("[{}]", items?.join(","))
            }
            Value::Tree(tree) if tree.syntax == Syntax::Json => tree.markup(max_depth)?.into(),
            Value::Text(_) | Value::Tree(_) => serde_json::Value::from(self.to_text()).to_string(),
        })
    }

    pub(crate) fn to_number(&self) -> Option<BigDecimal> {
        number::read(&self.to_text())
    }

    pub(crate) fn require_number(&self) -> Result<BigDecimal> {
        self.to_number().ok_or_else(|| Error(format!("{} is not a number", quote(&self.to_text()))))
    }

    pub(crate) fn from_number(number: &BigDecimal) -> Value {
        Value::Number(number::write(number).into())
    }

    pub(crate) fn to_boolean(&self) -> Option<bool> {
        if let Value::Boolean(boolean) = self {
            return Some(*boolean);
        }
        let text = self.to_text();
        let spells = |word: &str, digit: &str| text.trim_ascii().eq_ignore_ascii_case(word) || text == digit;
        if spells("true", "1") { Some(true) } else { spells("false", "0").then_some(false) }
    }

    /// The value where a condition is needed. A missing one is false.
    pub(crate) fn truth(&self) -> Result<bool> {
        match self.to_boolean() {
            Some(boolean) => Ok(boolean),
            None if self.items().is_empty() => Ok(false),
            None => fail!("{} is neither true nor false; compare it, or ask exists(…)", quote(&self.to_text())),
        }
    }
}

impl Tree {
    /// Where a path on this value starts: at the document for a whole body, else at the element itself.
    pub fn node(&self, max_depth: usize) -> Result<Node> {
        let parse = || {
            let document = self.syntax.parse(&self.text, max_depth)?;
            let element = (self.syntax == Syntax::Xml && !self.whole).then(|| document.first_child_element());
            Ok(element.flatten().unwrap_or(document))
        };
        self.node.get_or_init(parse).clone()
    }

    /// Text that is safe to place inside another document of the same syntax.
    pub(crate) fn markup(&self, max_depth: usize) -> Result<Cow<'_, str>> {
        if self.whole {
            let node = self.node(max_depth)?;
            if self.syntax == Syntax::Xml {
                return Ok(node.to_xml().into());
            }
        }
        Ok(self.text.as_str().into())
    }
}

impl PartialEq for Tree {
    fn eq(&self, other: &Tree) -> bool {
        self.syntax == other.syntax && self.text == other.text
    }
}

impl Syntax {
    /// The syntax of text whose format nobody has stated.
    pub fn of(text: &str) -> Syntax {
        if text.trim_start().starts_with('<') { Syntax::Xml } else { Syntax::Json }
    }

    pub fn parse(self, text: &str, max_depth: usize) -> Result<Node> {
        let parsed = match self {
            Syntax::Xml => xpath::parse_xml(text, max_depth),
            Syntax::Json => xpath::parse_json(text, max_depth),
        };
        parsed.map_err(|error| Error(format!("cannot be read as {}: {error}", self.label())))
    }

    pub fn label(self) -> &'static str {
        match self {
            Syntax::Xml => "XML",
            Syntax::Json => "JSON",
        }
    }
}
