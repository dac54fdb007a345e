//! Writing XML.

use xpath::limits::deep;
use xpath::name::{is_xml_char, xml_name};
use xpath::tree::{NodeRef, json_out};
use xpath::{JsonKind, Node};

/// Appends `text` so that it reads back the same, in an element or in an attribute with double quotes.
pub(crate) fn escape(text: &str, in_attribute: bool, out: &mut String) -> Result<(), String> {
    for character in text.chars() {
        match character {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\r' => out.push_str("&#13;"),
            '"' if in_attribute => out.push_str("&quot;"),
            '\n' if in_attribute => out.push_str("&#10;"),
            '\t' if in_attribute => out.push_str("&#9;"),
            _ if is_xml_char(character) => out.push(character),
            _ => return Err(format!("XML cannot hold the character U+{:04X}", u32::from(character))),
        }
    }
    Ok(())
}

pub(crate) fn attribute(name: &str, value: &str, out: &mut String) -> Result<(), String> {
    out.extend([" ", name, "=\""]);
    escape(value, true, out).map(|()| out.push('"'))
}

/// For text that has been decoded, whose declaration may name the encoding that it once had.
pub(crate) fn without_declaration(xml: &str) -> &str {
    xml.strip_prefix("<?xml ").and_then(|rest| rest.split_once("?>")).map_or(xml, |(_, rest)| rest)
}

/// JSON as XML, by the rules of `json_to_xml`.
pub(crate) fn from_json(json: &Node, root: Option<&str>, namespace: Option<&str>) -> Result<String, String> {
    let (top, mut out) = (json.borrow(), String::new());
    let only_key = || {
        let mut entries = (top.json_kind() == Some(JsonKind::Object)).then(|| json_out::entries(top))?;
        match (entries.next()?, entries.next()) {
            ((key, json_out::Value::Node(value)), None) => Some((key, value)),
            _ => None,
        }
    };
    let (name, value) = root.map(|root| (root, top)).or_else(only_key).ok_or(
        "XML has one root element, but the JSON is not an object with one key that holds no array; give it a `root`",
    )?;
    element(name, value, namespace, &mut out).map(|()| out)
}

fn element(key: &str, node: NodeRef, namespace: Option<&str>, out: &mut String) -> Result<(), String> {
    let name = xml_name(if key.is_empty() { "_" } else { key });
    out.extend(["<", &name]);
    namespace.map_or(Ok(()), |namespace| attribute("xmlns", namespace, out))?;
    let within =
        |cause: String| if cause.starts_with('/') { format!("/{key}{cause}") } else { format!("/{key}: {cause}") };
    deep(|| content(node, out)).map_err(within)?;
    out.extend(["</", &name, ">"]);
    Ok(())
}

/// The attributes, the end of the start tag, and the children.
fn content(node: NodeRef, out: &mut String) -> Result<(), String> {
    if node.json_kind() != Some(JsonKind::Object) {
        out.push('>');
        return match node.json_kind() {
            Some(JsonKind::Array) => node.elements().try_for_each(|item| element("item", item, None, out)),
            _ => escape(&node.string_value(), false, out),
        };
    }
    let is_attribute = |key: &str| key.len() > 1 && key.starts_with('@');
    let mut written = foldhash::HashSet::default();
    for (key, value) in json_out::entries(node).filter(|(key, _)| is_attribute(key)) {
        let name = if matches!(key, "@xml:lang" | "@xml:space") { key[1..].into() } else { xml_name(&key[1..]) };
        if !written.insert(key) || name == "xmlns" {
            return Err(format!("`{key}` cannot be an attribute here: it is repeated, or is a namespace declaration"));
        }
        scalar(key, value)?.map_or(Ok(()), |value| attribute(&name, &value.string_value(), out))?;
    }
    out.push('>');
    for (key, value) in json_out::entries(node).filter(|(key, _)| !is_attribute(key)) {
        match (value.members(), value) {
            _ if key == "#text" => {
                scalar(key, value)?.map_or(Ok(()), |text| escape(&text.string_value(), false, out))?
            }
            (Some(mut members), _) => members.try_for_each(|member| element(key, member, None, out))?,
            (None, json_out::Value::Node(child)) if child.json_kind() != Some(JsonKind::Null) => {
                element(key, child, None, out)?
            }
            (None, _) => {}
        }
    }
    Ok(())
}

/// `None` for null.
fn scalar<'a>(key: &str, value: json_out::Value<'a>) -> Result<Option<NodeRef<'a>>, String> {
    match value {
        json_out::Value::Node(node) if node.json_kind() != Some(JsonKind::Object) => {
            Ok(Some(node).filter(|node| node.json_kind() != Some(JsonKind::Null)))
        }
        _ => Err(format!("`{key}` must hold a single value, not an object or an array")),
    }
}
