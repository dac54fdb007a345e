//! Reading values out of XML and JSON with a path.

use xpath::{JsonKind, Node, NodeKind, Path, Selected};

use crate::{Error, Name, Result, Syntax, Value, quote};

/// The prefixes that one Message Type declares.
#[derive(Debug, Clone)]
pub struct Namespaces {
    pub message_type: Name,
    pub prefixes: Vec<(String, String)>,
}

/// The path of an `.XPath("…")` or `.JPath("…")`. Which type it will meet is not known when it is compiled, so it is
/// compiled for each type that declares namespaces.
#[derive(Debug)]
pub struct TypedPath {
    pub text: String,
    by_type: Vec<(Name, Path)>,
    other: Path,
}

impl TypedPath {
    pub fn compile(text: &str, namespaces: &[Namespaces]) -> Result<TypedPath> {
        let compile = |declared: &Namespaces, with_default: bool| {
            let prefixes = declared.prefixes.iter().filter(|(prefix, _)| with_default || !prefix.is_empty());
            Path::compile(text, &prefixes.map(|(prefix, uri)| (prefix.as_str(), uri.as_str())).collect::<Vec<_>>()).ok()
        };
        let other = Path::compile(text, &[])
            .or_else(|error| namespaces.iter().find_map(|declared| compile(declared, false)).ok_or(error))
            .map_err(|error| Error(format!("the path {} is not valid: {error}", quote(text))))?;
        let by_type = namespaces.iter().filter_map(|ns| Some((ns.message_type.clone(), compile(ns, true)?))).collect();
        Ok(TypedPath { text: text.into(), by_type, other })
    }

    pub fn select(&self, node: &Node, message_type: Option<&Name>) -> Result<Value> {
        Value::select(self.for_type(node, message_type), node, message_type, false)
    }

    pub fn for_type(&self, node: &Node, message_type: Option<&Name>) -> &Path {
        let typed = self.by_type.iter().find(|(name, _)| Some(name) == message_type && node.json_kind().is_none());
        typed.map_or(&self.other, |(_, path)| path)
    }
}

impl Value {
    /// What `path` yields: nothing, a scalar, a sub-tree or a list. With `list` it is always a list.
    pub fn select(path: &Path, context: &Node, message_type: Option<&Name>, list: bool) -> Result<Value> {
        let selection = path.select(context).map_err(|error| Error(error.to_string()))?;
        Ok(match selection.items.as_slice() {
            [] if !list && !selection.array => Value::Missing,
            [single] if !list && !selection.array => selected(single, message_type, false),
            items => {
                let values = items.iter().map(|item| selected(item, message_type, true));
                Value::List(values.filter(|value| !value.is_missing()).collect())
            }
        })
    }

    /// The value that JSON text spells, with its numbers' digits intact.
    pub fn parse_json(text: &str, max_depth: usize) -> Result<Value> {
        let whole = Path::compile("$", &[]).map_err(|error| Error(error.to_string()))?;
        Value::select(&whole, &Syntax::Json.parse(text, max_depth)?, None, false)
    }

    /// A node as a scalar or a sub-tree.
    pub fn from_node(node: &Node, message_type: Option<&Name>) -> Value {
        node_value(node, message_type, false)
    }
}

fn selected(item: &Selected, message_type: Option<&Name>, in_list: bool) -> Value {
    match item {
        Selected::Node(node) => node_value(node, message_type, in_list),
        Selected::Text(text) => Value::text(text),
        Selected::Number(digits) => Value::Number(digits.into()),
        Selected::Boolean(boolean) => Value::Boolean(*boolean),
    }
}

fn node_value(node: &Node, message_type: Option<&Name>, in_list: bool) -> Value {
    let text = || node.string_value().as_ref().into();
    match (node.json_kind(), node.kind()) {
        (Some(JsonKind::Null), _) => Value::Missing,
        (Some(JsonKind::Boolean), _) => Value::Boolean(node.string_value() == "true"),
        (Some(JsonKind::Number), _) => Value::Number(text()),
        (Some(JsonKind::Object | JsonKind::Array), _) => Value::fragment(Syntax::Json, &node.to_json(), None, None),
        (None, NodeKind::Document) => Value::body(Syntax::Xml, &node.to_xml(), message_type.cloned()),
        (None, NodeKind::Element) if node.first_child_element().is_some() => {
            Value::fragment(Syntax::Xml, &node.to_xml(), None, message_type.cloned())
        }
        // A list goes into XML as markup, so its elements keep their tags.
        (None, NodeKind::Element) if in_list => {
            Value::fragment(Syntax::Xml, &node.to_xml(), Some(text()), message_type.cloned())
        }
        _ => Value::Text(text()),
    }
}
