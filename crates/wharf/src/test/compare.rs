//! Compares bodies by what they say. Layout, the order of keys and attributes, prefixes and line endings do not count.

use std::fmt::Write;

use expr::Syntax;
use xpath::name::is_blank;
use xpath::tree::{NodeRef, json_out};
use xpath::{JsonKind, NodeKind};

const MOST_LINES: usize = 60;
const MAX_DEPTH: usize = 1000;

/// `None` if they say the same.
pub fn diff(expected: &str, actual: &str) -> Option<String> {
    let (expected, actual) = (laid_out(expected), laid_out(actual));
    if expected == actual {
        return None;
    }
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(&expected, &actual);
    let diff = diff.unified_diff().to_string();
    let mut lines: Vec<_> = diff
        .lines()
        .skip(1)
        .take(MOST_LINES + 1)
        .map(|line| if line.starts_with("@@") { " …" } else { line })
        .collect();
    lines.get_mut(MOST_LINES).into_iter().for_each(|last| *last = " …");
    Some(lines.join("\n"))
}

pub fn start_of(text: &str) -> String {
    let start: String = text.chars().take(200).map(|next| if next.is_control() { ' ' } else { next }).collect();
    if text.chars().nth(200).is_some() { start + "…" } else { start }
}

/// With one value on each line.
fn laid_out(text: &str) -> String {
    let mut out = String::new();
    match Syntax::of(text).parse(text, MAX_DEPTH) {
        Ok(tree) if tree.json_kind().is_some() => json(json_out::Value::Node(tree.borrow()), 0, &mut out),
        Ok(tree) => tree.borrow().elements().for_each(|root| xml(root, 0, &mut out)),
        Err(_) => out = text.replace("\r\n", "\n"),
    }
    out.truncate(out.trim_end_matches('\n').len());
    out + "\n"
}

fn json(value: json_out::Value, indent: usize, out: &mut String) {
    let (marks, mut entries): ([char; 2], Vec<_>) = match (value.members(), value) {
        (Some(members), _) => (['[', ']'], members.map(|member| (None, json_out::Value::Node(member))).collect()),
        (_, json_out::Value::Node(node)) if node.json_kind() == Some(JsonKind::Object) => {
            (['{', '}'], json_out::entries(node).map(|(key, value)| (Some(key), value)).collect())
        }
        _ => return out.push_str(&json_out::value_to_json(value)),
    };
    entries.sort_by_key(|(key, _)| *key);
    out.push(marks[0]);
    for (key, value) in entries {
        _ = write!(out, "\n{:indent$}  {}", "", key.map(|key| format!("{key:?}: ")).unwrap_or_default());
        json(value, indent + 2, out);
    }
    _ = write!(out, "\n{:indent$}{}", "", marks[1]);
}

fn xml(element: NodeRef, indent: usize, out: &mut String) {
    let name = element.local_name();
    _ = write!(out, "{:indent$}<{name}", "");
    if element.parent().is_none_or(|parent| parent.uri() != element.uri()) {
        _ = write!(out, " xmlns={:?}", element.uri());
    }
    let mut attributes: Vec<_> = element.attributes().map(|one| (one.uri(), one.local_name(), one.text())).collect();
    attributes.sort_unstable();
    for (namespace, name, value) in attributes {
        let namespace = if namespace.is_empty() { String::new() } else { format!("{{{namespace}}}") };
        _ = write!(out, " {namespace}{name}={value:?}");
    }
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    if element.elements().next().is_none() {
        _ = writeln!(out, ">{}</{name}>", escaped(&element.string_value()));
        return;
    }
    out.push_str(">\n");
    for child in element.children() {
        match child.kind() {
            NodeKind::Element => xml(child, indent + 2, out),
            NodeKind::Text if !is_blank(child.text()) => _ = writeln!(out, "{:indent$}  {}", "", escaped(child.text())),
            _ => {}
        }
    }
    _ = writeln!(out, "{:indent$}</{name}>", "");
}
