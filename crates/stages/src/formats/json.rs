//! Turns a JSON or XML tree into any library's JSON values.

use std::borrow::Cow;

use expr::{Syntax, Value};
use indexmap::IndexMap;
use xpath::limits::deep;
use xpath::name::{is_blank, ns};
use xpath::tree::{NodeRef, json_out};
use xpath::{JsonKind, NodeKind};

use crate::schemas::Shape;
pub(crate) use json_out::quote;

pub(crate) trait Builder {
    type Built;

    fn null(&self) -> Self::Built;
    fn boolean(&self, value: bool) -> Self::Built;
    fn number(&self, digits: &str) -> Self::Built;
    fn text(&self, text: &str) -> Self::Built;
    fn array(&self, items: impl Iterator<Item = Self::Built>) -> Self::Built;
    fn object<'k>(&self, entries: impl Iterator<Item = (Cow<'k, str>, Self::Built)>) -> Self::Built;
}

/// Builds JSON text.
pub(crate) struct JsonText;

/// Which XML elements are arrays even when there is only one of them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lists<'a> {
    pub names: &'a [String],
    pub shape: Option<Shape<'a>>,
}

/// A JSON node as it is, or an XML node by the rules of `xml_to_json`.
pub(crate) fn from_node<B: Builder>(builder: &B, node: NodeRef, lists: Lists) -> B::Built {
    match node.json_kind() {
        Some(_) => from_json(builder, json_out::Value::Node(node)),
        None => from_xml(builder, node, lists),
    }
}

pub(crate) fn from_value<B: Builder>(builder: &B, value: &Value, max_depth: usize) -> Result<B::Built, String> {
    Ok(match value {
        Value::Missing => builder.null(),
        Value::Text(text) => builder.text(text),
        Value::Number(digits) => builder.number(digits),
        Value::Boolean(boolean) => builder.boolean(*boolean),
        Value::List(items) => {
            let items: Result<Vec<_>, _> = items.iter().map(|item| from_value(builder, item, max_depth)).collect();
            builder.array(items?.into_iter())
        }
        Value::Tree(tree) => match tree.node(max_depth)? {
            // An item of a promoted list is an element, and its text is what was asked for.
            leaf if tree.syntax == Syntax::Xml && leaf.first_child_element().is_none() => {
                builder.text(&leaf.string_value())
            }
            node => from_node(builder, node.borrow(), Lists::default()),
        },
    })
}

fn from_json<B: Builder>(builder: &B, value: json_out::Value) -> B::Built {
    if let Some(members) = value.members() {
        return deep(|| builder.array(members.map(|member| from_json(builder, json_out::Value::Node(member)))));
    }
    let json_out::Value::Node(node) = value else { return builder.null() };
    match node.json_kind() {
        Some(JsonKind::Object) => {
            deep(|| builder.object(json_out::entries(node).map(|(key, value)| (key.into(), from_json(builder, value)))))
        }
        Some(JsonKind::Null) => builder.null(),
        Some(JsonKind::Boolean) => builder.boolean(node.string_value() == "true"),
        Some(JsonKind::Number) => builder.number(&node.string_value()),
        _ => builder.text(&node.string_value()),
    }
}

fn from_xml<B: Builder>(builder: &B, node: NodeRef, lists: Lists) -> B::Built {
    let is_leaf = node.elements().next().is_none();
    if is_leaf && matches!(node.attribute(ns::XSI, "nil"), Some("true" | "1")) {
        return builder.null();
    }
    let attributes = node.attributes().filter(|found| found.uri() != ns::XSI || found.local_name() == "type");
    let holds_elements = || lists.shape.is_some_and(|shape| shape.has_children()) && is_blank(&node.string_value());
    if is_leaf && attributes.clone().next().is_none() && !holds_elements() {
        return builder.text(&node.string_value());
    }
    let mut groups: IndexMap<&str, Vec<NodeRef>, foldhash::fast::RandomState> = IndexMap::default();
    node.elements().for_each(|child| groups.entry(child.local_name()).or_default().push(child));
    let children = groups.into_iter().map(|(name, group)| {
        let declared = lists.shape.and_then(|shape| shape.child(name));
        let convert = |child: &NodeRef| {
            let shape = declared.map(|(_, shape)| shape.for_element(*child));
            from_xml(builder, *child, Lists { shape, ..lists })
        };
        let is_listed = |listed: &String| match listed.split_once('/') {
            Some((parent, child)) => child == name && parent == node.local_name(),
            None => listed == name,
        };
        match &group[..] {
            [only] if !declared.is_some_and(|(repeats, _)| repeats) && !lists.names.iter().any(is_listed) => {
                (name.into(), convert(only))
            }
            all => (name.into(), builder.array(all.iter().map(convert))),
        }
    });
    let text: String = node.children().filter(|child| child.kind() == NodeKind::Text).map(NodeRef::text).collect();
    let has_text = if is_leaf { !text.is_empty() && !holds_elements() } else { !is_blank(&text) };
    let attributes = attributes.map(|found| (format!("@{}", found.lexical_name()).into(), builder.text(found.text())));
    let text = has_text.then(|| ("#text".into(), builder.text(&text)));
    deep(|| builder.object(attributes.chain(children).chain(text)))
}

impl Builder for JsonText {
    type Built = String;

    fn null(&self) -> String {
        "null".into()
    }

    fn boolean(&self, value: bool) -> String {
        value.to_string()
    }

    fn number(&self, digits: &str) -> String {
        digits.into()
    }

    fn text(&self, text: &str) -> String {
        let mut out = String::with_capacity(text.len() + 2);
        quote(text, &mut out);
        out
    }

    fn array(&self, items: impl Iterator<Item = String>) -> String {
        let mut out = String::from("[");
        items.enumerate().for_each(|(position, item)| out.extend([if position > 0 { "," } else { "" }, &item]));
        out + "]"
    }

    fn object<'k>(&self, entries: impl Iterator<Item = (Cow<'k, str>, String)>) -> String {
        let mut out = String::from("{");
        for (position, (key, value)) in entries.enumerate() {
            out.push_str(if position > 0 { "," } else { "" });
            quote(&key, &mut out);
            out.extend([":", &value]);
        }
        out + "}"
    }
}
