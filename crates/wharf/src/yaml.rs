//! YAML to JSON, remembering the line of each value.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use model::{Json, Location};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

pub struct Lines(HashMap<Location, u64>);

enum Node {
    Scalar(Json),
    List(Vec<Spanned<Node>>),
    Mapping(Vec<(Spanned<String>, Spanned<Node>)>),
}

pub fn read(file: &Path) -> Result<(Json, Lines)> {
    let text = crate::source::read_text(file)?;
    // Without a snippet, since the lines around a mistake may hold a secret. The size of a file that the operator
    // wrote needs no budget.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false, budget: None };
    let top: Spanned<Node> = serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line()).max(1);
        let has_bare_token = text.lines().nth(line as usize - 1).is_some_and(|line| line.contains(": {{"));
        let hint = if has_bare_token { "; a value that starts with `{{` must be in quotes" } else { "" };
        anyhow!("{}:{line}: this is not valid YAML: {error}{hint}", file.display())
    })?;
    let mut lines = Lines(HashMap::new());
    Ok((lines.convert(top, &Location::default(), &text), lines))
}

impl Lines {
    /// The line of the value at `location` or, if that is missing, of the nearest one that holds it.
    pub fn of(&self, location: &Location) -> u64 {
        let outwards = (0..=location.0.len()).rev().map(|length| Location(location.0[..length].to_vec()));
        outwards.filter_map(|location| self.0.get(&location).copied()).next().unwrap_or(1)
    }

    fn convert(&mut self, node: Spanned<Node>, location: &Location, text: &str) -> Json {
        match node.value {
            // `1.10` and `085` would lose digits as numbers, so they stay the text that was written.
            Node::Scalar(Json::Number(number)) => {
                let span = node.defined.span();
                let written = span
                    .byte_offset()
                    .zip(span.byte_len())
                    .and_then(|(at, length)| text.get(at as usize..(at + length) as usize));
                written.filter(|written| *written != number.to_string()).map_or(Json::Number(number), Json::from)
            }
            Node::Scalar(other) => other,
            Node::List(items) => {
                let convert = |(position, item): (usize, Spanned<Node>)| {
                    self.entry(item.referenced.line(), item, location.at(position), text)
                };
                items.into_iter().enumerate().map(convert).collect()
            }
            Node::Mapping(entries) => {
                let convert = |(key, value): (Spanned<String>, _)| {
                    let value = self.entry(key.referenced.line(), value, location.at(&key.value), text);
                    (key.value, value)
                };
                entries.into_iter().map(convert).collect()
            }
        }
    }

    fn entry(&mut self, line: u64, node: Spanned<Node>, location: Location, text: &str) -> Json {
        let value = self.convert(node, &location, text);
        self.0.insert(location, line);
        value
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(AnyNode)
    }
}

struct AnyNode;

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyNode {
    type Value = Node;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a YAML value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Json::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Mapping)
    }
}
