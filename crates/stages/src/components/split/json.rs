//! Finds the items of JSON without building its tree.

use std::borrow::Cow;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Cuts;

#[derive(Clone, Copy)]
enum Step<'a> {
    /// In JSONPath, the value of this key.
    Key(&'a str),
    /// In JSONPath, every value of an object or an array.
    All,
    /// At the end of a JSONPath with no wildcard, the items of an array, or any other value itself.
    Items,
    /// In XPath, the elements of this name, or of any.
    Child(Option<&'a str>),
}

/// Calls back with each entry of an object, or with each item of an array and no key.
struct Entries<'f, 'a>(&'f mut dyn FnMut(Option<&str>, &'a str) -> Option<()>);

/// Returns false if the path is an unusual one, or the text is malformed, which the tree's parser describes better.
pub(super) fn scan(text: &str, path: Option<&str>, cuts: &mut Cuts) -> Result<bool, String> {
    let top = text.trim_ascii();
    let Some(steps) = path.map_or_else(|| top.starts_with('[').then(|| vec![Step::All]), parse) else {
        return Ok(false);
    };
    let mut refusal = None;
    let mut add = |item: &str| {
        let start = item.as_ptr().addr() - text.as_ptr().addr();
        cuts.add(start..start + item.len(), (0, 0)).map_err(|cause| refusal = Some(cause)).ok()
    };
    let scanned = top.starts_with(['[', '{']) && walk(top, &steps, &mut add).is_some();
    refusal.map_or(Ok(scanned), Err)
}

fn parse(path: &str) -> Option<Vec<Step<'_>>> {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|next| next.is_alphanumeric() || next == '_')
    };
    if let Some(names) = path.strip_prefix('/') {
        let step = |name| {
            (name == "*" || xpath::name::is_ncname(name)).then(|| Step::Child(Some(name).filter(|name| *name != "*")))
        };
        return names.split('/').map(step).collect();
    }
    let (mut rest, mut steps) = (path.strip_prefix('$')?, vec![]);
    while !rest.is_empty() {
        let length = rest.get(1..)?.find(['.', '[']).map_or(rest.len(), |next| next + 1);
        let (step, after) = rest.split_at(length);
        steps.push(match step {
            "[*]" | ".*" => Step::All,
            _ => Step::Key(step.strip_prefix('.').filter(|name| is_name(name))?),
        });
        rest = after;
    }
    steps.extend(steps.iter().all(|step| matches!(step, Step::Key(_))).then_some(Step::Items));
    Some(steps).filter(|steps| !matches!(steps[..], [Step::Items]))
}

fn walk<'a>(value: &'a str, steps: &[Step], add: &mut dyn FnMut(&'a str) -> Option<()>) -> Option<()> {
    let Some((step, rest)) = steps.split_first() else { return add(value) };
    if matches!(step, Step::Items) {
        return if value.starts_with('[') { entries(value, &mut |_, item| add(item)) } else { add(value) };
    }
    entries(value, &mut |key, inner| match (*step, key) {
        (Step::Key(wanted), Some(key)) if wanted == key => walk(inner, rest, add),
        (Step::All, _) => walk(inner, rest, add),
        (Step::Child(wanted), _) if wanted.is_none_or(|wanted| wanted == key.unwrap_or("item")) => {
            match key.is_some() && inner.starts_with('[') {
                true => entries(inner, &mut |_, item| walk(item, rest, add)),
                false => walk(inner, rest, add),
            }
        }
        _ => Some(()),
    })
}

fn entries<'a>(value: &'a str, each: &mut dyn FnMut(Option<&str>, &'a str) -> Option<()>) -> Option<()> {
    if !value.starts_with(['[', '{']) {
        return Some(());
    }
    let mut reader = serde_json::Deserializer::from_str(value);
    reader.deserialize_any(Entries(each)).and_then(|()| reader.end()).ok()
}

impl<'a> Visitor<'a> for Entries<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0(None, item.get()).ok_or_else(|| serde::de::Error::custom("stopped"))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some((key, value)) = entries.next_entry::<Cow<str>, &RawValue>()? {
            self.0(Some(&key), value.get()).ok_or_else(|| serde::de::Error::custom("stopped"))?;
        }
        Ok(())
    }
}
