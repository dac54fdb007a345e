//! `fn:xml-to-json`.

use std::borrow::Cow;

use crate::limits::deep;
use crate::name::{is_blank, ns};
use crate::tree::json_out::{escape, unescape};
use crate::tree::{NodeKind, NodeRef};
use crate::value::{Item, Type, cast_text, parse_double};
use crate::{Result, fail};

pub(super) fn xml_to_json(node: NodeRef<'_>) -> Result<String> {
    let root = match (node.kind(), node.elements().next()) {
        (NodeKind::Element, _) => node,
        (NodeKind::Document, Some(root)) if node.elements().count() == 1 => root,
        _ => fail!("FOJS0006", "xml-to-json() needs one element"),
    };
    let mut out = String::with_capacity(root.weight() * 8);
    write(root, &mut out).map(|()| out)
}

fn boolean(text: &str) -> Result<bool> {
    cast_text(text, Type::Boolean).map_err(|error| error.recode("FOJS0006"))?.truth()
}

/// The attributes of an element in the XML form of JSON.
#[derive(Default)]
struct Marks<'a> {
    key: Option<&'a str>,
    escaped_key: bool,
    escaped: bool,
}

fn marks(element: NodeRef<'_>) -> Result<Marks<'_>> {
    let mut marks = Marks::default();
    for attribute in element.attributes() {
        match (attribute.uri(), attribute.local_name()) {
            ("", "key") => marks.key = Some(attribute.text()),
            ("", "escaped-key") => marks.escaped_key = boolean(attribute.text())?,
            ("", "escaped") => marks.escaped = boolean(attribute.text())?,
            ("" | ns::FN, name) => fail!("FOJS0006", "attribute {name} has no meaning in JSON"),
            _ => {}
        }
    }
    Ok(marks)
}

fn write(element: NodeRef<'_>, out: &mut String) -> Result<()> {
    write_marked(element, &marks(element)?, out)
}

fn write_marked(element: NodeRef<'_>, marks: &Marks<'_>, out: &mut String) -> Result<()> {
    match if element.uri() == ns::FN { element.local_name() } else { "" } {
        name @ ("map" | "array") => deep(|| container(element, name == "map", out))?,
        name if !name.is_empty() && element.elements().next().is_some() => {
            fail!("FOJS0006", "a JSON {name} cannot hold elements")
        }
        "string" => quote(&element.string_value(), marks.escaped, out)?,
        "boolean" => Item::Boolean(boolean(&element.string_value())?).write(out),
        "null" if is_blank(&element.string_value()) => out.push_str("null"),
        "number" if let Some(value) = parse_double(&element.string_value()).filter(|value| value.is_finite()) => {
            Item::Double(value).write(out)
        }
        _ => fail!(
            "FOJS0006",
            "element {} with the text \"{:.40}\" is not a JSON value",
            element.lexical_name(),
            element.string_value()
        ),
    }
    Ok(())
}

fn container(element: NodeRef<'_>, map: bool, out: &mut String) -> Result<()> {
    out.push(if map { '{' } else { '[' });
    let (start, mut keys) = (out.len(), Vec::new());
    for child in element.children() {
        if child.kind() == NodeKind::Text && !is_blank(child.text()) {
            fail!("FOJS0006", "a JSON map or array cannot hold text");
        } else if child.kind() != NodeKind::Element {
            continue;
        }
        out.extend((out.len() > start).then_some(','));
        let marks = marks(child)?;
        if map {
            let Some(key) = marks.key else { fail!("FOJS0006", "an entry of a JSON map has no key") };
            quote(key, marks.escaped_key, out)?;
            out.push(':');
            keys.push(if marks.escaped_key { Cow::Owned(unescaped(key)) } else { Cow::Borrowed(key) });
        }
        write_marked(child, &marks, out)?;
    }
    keys.sort_unstable_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
    if let Some(pair) = keys.windows(2).find(|pair| pair[0] == pair[1]) {
        fail!("FOJS0006", "the key \"{}\" appears twice", pair[0]);
    }
    out.push(if map { '}' } else { ']' });
    Ok(())
}

fn unescaped(mut text: &str) -> String {
    let mut out = String::new();
    while let Some(at) = text.find('\\') {
        let (c, length) = unescape(&text[at..]).unwrap_or((Ok('\\'), 1));
        out.push_str(&text[..at]);
        out.push_str(&c.map_or_else(|unit| format!("\\u{unit:04X}"), String::from));
        text = &text[at + length..];
    }
    out + text
}

/// Writes a JSON string. If it is already `escaped`, its escapes are checked and kept.
pub(crate) fn quote(mut text: &str, escaped: bool, out: &mut String) -> Result<()> {
    let special = |c: char| matches!(c, '"' | '\\' | '/' | ..' ' | '\u{7F}'..='\u{9F}');
    out.push('"');
    while escaped && let Some(at) = text.find('\\') {
        let Some((_, length)) = unescape(&text[at..]) else {
            fail!("FOJS0007", "\"{text:.40}\" holds an invalid escape")
        };
        escape(&text[..at], special, out);
        out.push_str(&text[at..at + length]);
        text = &text[at + length..];
    }
    escape(text, special, out);
    out.push('"');
    Ok(())
}
