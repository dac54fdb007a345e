//! Reading a JSON tree back as JSON, and JSON's string escapes.

use std::fmt::Write;

use super::{FIRST_MEMBER, JsonKind, MEMBER, NodeRef};
use crate::limits::deep;

/// A JSON value in a tree.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Node(NodeRef<'a>),
    /// The array of a key, which has no node of its own: its first member, if any.
    Repeated(Option<NodeRef<'a>>),
}

impl<'a> Value<'a> {
    /// The members of an array.
    pub fn members(self) -> Option<impl Iterator<Item = NodeRef<'a>>> {
        let first = match self {
            Value::Node(node) if node.json_kind() == Some(JsonKind::Array) => node.children().next(),
            Value::Node(_) => return None,
            Value::Repeated(first) => first,
        };
        Some(std::iter::successors(first, move |member| {
            let next = member.run(member.record().end, member.parent()?.record().end).next()?;
            (matches!(self, Value::Node(_)) || next.record().flags == MEMBER).then_some(next)
        }))
    }
}

/// The keys and values of an object, in order.
pub fn entries<'a>(object: NodeRef<'a>) -> impl Iterator<Item = (&'a str, Value<'a>)> {
    let empties = &object.document.empty_arrays;
    let mut children = object.children();
    let mut position = object.id + 1;
    let mut empty = empties.partition_point(|array| array.before < position);
    std::iter::from_fn(move || {
        loop {
            while let Some(array) = empties.get(empty).filter(|array| array.before == position) {
                empty += 1;
                if array.parent == object.id {
                    return Some((object.document.str(array.key), Value::Repeated(None)));
                }
            }
            let child = children.next()?;
            position = child.record().end;
            empty += empties[empty..].partition_point(|array| array.before < position);
            match child.record().flags {
                MEMBER => {}
                flags if flags & FIRST_MEMBER != 0 => return Some((child.local_name(), Value::Repeated(Some(child)))),
                _ => return Some((child.local_name(), Value::Node(child))),
            }
        }
    })
}

/// A value as JSON text.
pub fn value_to_json(value: Value<'_>) -> String {
    let mut out = String::new();
    write(value, &mut out);
    out
}

pub(super) fn to_json(node: NodeRef<'_>) -> String {
    value_to_json(Value::Node(node))
}

fn write(value: Value<'_>, out: &mut String) {
    if let Some(members) = value.members() {
        out.push('[');
        for (index, member) in members.enumerate() {
            out.push_str(if index > 0 { "," } else { "" });
            deep(|| write(Value::Node(member), out));
        }
        return out.push(']');
    }
    let Value::Node(node) = value else { return };
    match node.json_kind() {
        Some(JsonKind::Object) => {
            out.push('{');
            for (index, (key, value)) in entries(node).enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                quote(key, out);
                out.push(':');
                deep(|| write(value, out));
            }
            out.push('}');
        }
        Some(JsonKind::Null) => out.push_str("null"),
        Some(JsonKind::Number | JsonKind::Boolean) => out.push_str(&node.string_value()),
        _ => quote(&node.string_value(), out),
    }
}

/// Appends `text` as a JSON string.
pub fn quote(text: &str, out: &mut String) {
    out.push('"');
    escape(text, |c| c < ' ' || c == '"' || c == '\\', out);
    out.push('"');
}

/// Appends `text`, escaping the characters that `special` picks.
#[inline]
pub(crate) fn escape(mut text: &str, special: impl Fn(char) -> bool, out: &mut String) {
    // Letters, digits and spaces never need escaping, and skipping them needs no decoding.
    let plain = text
        .bytes()
        .position(|byte| !matches!(byte, b' ' | b'#'..=b'.' | b'0'..=b'[' | b']'..=b'~'))
        .unwrap_or(text.len());
    out.push_str(&text[..plain]);
    text = &text[plain..];
    while let Some((at, c)) = text.char_indices().find(|&(_, c)| special(c)) {
        out.push_str(&text[..at]);
        match "\"\\/\u{8}\u{C}\n\r\t".find(c) {
            Some(index) => out.extend(['\\', b"\"\\/bfnrt"[index] as char]),
            None => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04X}")),
        }
        text = &text[at + c.len_utf8()..];
    }
    if !text.is_empty() {
        out.push_str(text);
    }
}

/// Reads the escape that starts `text`: its character, or its unpaired surrogate, and its length.
pub(crate) fn unescape(text: &str) -> Option<(Result<char, u16>, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    };
    let letter = *text.as_bytes().get(1)?;
    if let Some(index) = b"\"\\/bfnrt".iter().position(|&known| known == letter) {
        return Some((Ok(b"\"\\/\x08\x0C\n\r\t"[index] as char), 2));
    }
    Some(match char::decode_utf16([Some(unit(0)?), unit(6)].into_iter().flatten()).next()? {
        Ok(c) => (Ok(c), 6 * c.len_utf16()),
        Err(error) => (Err(error.unpaired_surrogate()), 6),
    })
}
