//! What an adapter saw when a message entered.

use std::fmt::Write;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Serialize};

/// Named texts, such as `Header.X-Id` or `FileName`, in one buffer because every message carries some. A name may
/// repeat. Adapters never put credentials here.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Context {
    text: String,
    /// Where each name ends, and where its value does.
    ends: Vec<(usize, usize)>,
}

impl Context {
    pub fn with_capacity(entries: usize, bytes: usize) -> Context {
        Context { text: String::with_capacity(bytes), ends: Vec::with_capacity(entries) }
    }

    pub fn push(&mut self, name: &str, value: impl std::fmt::Display) {
        self.text.push_str(name);
        let name_end = self.text.len();
        let _infallible = write!(self.text, "{value}");
        self.ends.push((name_end, self.text.len()));
    }

    /// Adds `group.name`.
    pub fn push_in(&mut self, group: &str, name: &str, value: impl std::fmt::Display) {
        self.text.extend([group, "."]);
        self.push(name, value);
    }

    /// Every value of `name`. Header names ignore case.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        let any_case = name.starts_with("Header.");
        let is_it = move |found: &str| if any_case { found.eq_ignore_ascii_case(name) } else { found == name };
        self.iter().filter(move |(found, _)| is_it(found)).map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let starts = std::iter::once(0).chain(self.ends.iter().map(|(_, end)| *end));
        starts.zip(&self.ends).map(|(start, (middle, end))| (&self.text[start..*middle], &self.text[*middle..*end]))
    }

    pub fn size(&self) -> usize {
        self.text.len()
    }
}

impl Serialize for Context {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Context {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Context, D::Error> {
        struct Entries;
        impl<'de> Visitor<'de> for Entries {
            type Value = Context;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("names with text values")
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Context, M::Error> {
                let mut context = Context::default();
                while let Some((name, value)) = map.next_entry::<String, String>()? {
                    context.push(&name, value);
                }
                Ok(context)
            }
        }
        deserializer.deserialize_map(Entries)
    }
}
