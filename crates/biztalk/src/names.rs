//! BizTalk's names and texts, made fit for a document.

use std::collections::HashSet;

/// Names that differ in more than letter case, since some become files.
#[derive(Default)]
pub struct Taken(HashSet<String>);

impl Taken {
    /// The first of `name`, `name_2` and so on that is free.
    pub fn claim(&mut self, name: &str) -> String {
        let mut candidates = (1..).map(|n| if n == 1 { name.into() } else { format!("{name}_{n}") });
        candidates.find(|candidate: &String| self.0.insert(candidate.to_lowercase())).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&name.to_lowercase())
    }
}

/// A name for an Application, a port or an artifact, which can also be that of a file.
pub fn label(name: &str) -> String {
    let safe = |c: char| if c.is_control() || r#"/\{}<>:"|?*"#.contains(c) { '_' } else { c };
    let label: String = name.chars().map(safe).take(120).collect();
    Some(label.trim_matches(|c: char| c == '.' || c.is_whitespace()))
        .filter(|label| !label.is_empty())
        .unwrap_or("Unnamed")
        .into()
}

/// A name that can stand in a token, and in JavaScript.
pub fn word(name: &str) -> String {
    let parts: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let word: String = parts.join("_").chars().take(100).collect();
    if word.starts_with(char::is_alphabetic) { word } else { format!("_{word}") }
}

/// The last part of a .NET name.
pub fn short(full_name: &str) -> &str {
    full_name.rsplit('.').next().unwrap_or(full_name)
}

/// A template that gives `text`.
pub fn literal(text: &str) -> String {
    text.replace("{{", r#"{{"{{"}}"#)
}

/// An expression that gives `text`.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub fn stem(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or(file_name(path), |(stem, _)| stem)
}

/// `relative` as seen from `folder`, with plain slashes and no `.` or `..`.
pub fn joined(folder: &str, relative: &str) -> String {
    let mut parts = vec![];
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// How many folders two paths start with in common.
pub fn nearness(one: &str, other: &str) -> usize {
    one.split('/').zip(other.split('/')).take_while(|(one, other)| one == other).count()
}
