//! From XML to a flat file. Nothing is written that would read back as something else.

use std::iter::Peekable;

use encoding_rs::Encoding;
use model::Limits;
use xpath::tree::NodeRef;

use super::{Delimiter, Field, Item, Layout, Order, Record, Ruler, Shape};
use crate::formats::check_size;

struct Writer<'a> {
    layout: &'a Layout,
    ruler: Ruler,
    truncates: bool,
    limits: &'a Limits,
}

/// A record that is being written.
struct Open<'a, Children: Iterator<Item = NodeRef<'a>>> {
    record: &'a Record,
    element: Option<NodeRef<'a>>,
    children: Peekable<Children>,
    text: String,
    begun: bool,
    /// The empty children since the last one with data, which are written once it is known what follows them.
    empty: usize,
}

/// With no `root`, every field has its default.
pub(crate) fn write(
    root: Option<NodeRef>,
    layout: &Layout,
    (encoding, truncates): (&'static Encoding, bool),
    limits: &Limits,
) -> Result<String, String> {
    let name = &layout.root.name;
    if let Some(other) = root.filter(|root| root.local_name() != name) {
        return Err(format!("the root element is {}, but the schema's is {name}", other.local_name()));
    }
    let writer = Writer { layout, ruler: layout.ruler(encoding), truncates, limits };
    writer.record(&layout.root, root).map_err(|cause| format!("/{name}{cause}"))
}

/// Errors start with the rest of the path to their place, or with a colon.
impl Writer<'_> {
    fn record<'a>(&self, record: &'a Record, element: Option<NodeRef<'a>>) -> Result<String, String> {
        let children = element.into_iter().flat_map(NodeRef::elements).peekable();
        let text = if record.positional { String::new() } else { record.tag.clone() };
        let mut open = Open { record, element, children, text, begun: false, empty: 0 };
        record.items.iter().try_for_each(|item| self.item(item, &mut open))?;
        if let Some(extra) = open.children.next() {
            return Err(format!(": the schema has no place for {} here", extra.local_name()));
        }
        if record.keeps_trailing {
            open.write_empty();
        }
        if let Some(delimiter) = record.delimiter.as_ref().filter(|_| record.order == Order::Postfix && open.begun) {
            open.text.push_str(&delimiter.text);
        }
        if record.positional && !record.tag.is_empty() { self.with_tag(open.text, record) } else { Ok(open.text) }
    }

    fn item<'a>(&self, item: &'a Item, open: &mut Open<'a, impl Iterator<Item = NodeRef<'a>>>) -> Result<(), String> {
        let holder = open.record;
        // What a fixed place in the record belongs to must be written even if it is absent.
        let places = if holder.positional && item.max != usize::MAX { item.max } else { item.min.max(1) };
        for count in 0..item.max {
            let next = open.children.peek().copied().filter(|next| item.has_element(next.local_name()));
            if next.is_none() && count >= places {
                break;
            }
            check_size(open.text.len() as u64, self.limits).map_err(|cause| format!(": {cause}"))?;
            let at = |name: &str, cause: String| match item.max {
                1 => format!("/{name}{cause}"),
                _ => format!("/{name}[{}]{cause}", count + 1),
            };
            match &item.shape {
                Shape::Sequence(items) if next.is_some() || count < item.min => {
                    items.iter().try_for_each(|item| self.item(item, open))?
                }
                Shape::Sequence(_) => break,
                Shape::Choice(items) => {
                    match items.iter().find(|item| next.is_some_and(|next| item.has_element(next.local_name()))) {
                        Some(chosen) => self.item(chosen, open)?,
                        None => break,
                    }
                }
                Shape::Field(field) => {
                    let attribute = || open.element?.attribute("", &field.name).filter(|_| field.opening.is_none());
                    let value = next.map(NodeRef::string_value).or_else(|| attribute().map(Into::into));
                    let text = self.field(field, value.as_deref(), holder);
                    open.children.next_if(|_| next.is_some());
                    open.add(&text.map_err(|cause| at(&field.name, format!(": {cause}")))?, count);
                }
                Shape::Record(record)
                    if next.is_some() || holder.positional || open.element.is_none() && count < item.min =>
                {
                    open.children.next_if(|_| next.is_some());
                    open.add(&self.record(record, next).map_err(|cause| at(&record.name, cause))?, count);
                }
                Shape::Record(record) if record.tag.is_empty() && item.max == 1 && !holder.has_lines() => {
                    open.add("", 0)
                }
                Shape::Record(_) => break,
            }
            if next.is_some() && open.children.peek().copied() == next {
                break;
            }
        }
        Ok(())
    }

    fn field(&self, field: &Field, value: Option<&str>, holder: &Record) -> Result<String, String> {
        let given = value.filter(|value| !value.is_empty()).unwrap_or(&field.default);
        let mut text = match field.date.as_ref().filter(|_| !given.is_empty()) {
            Some(format) => format.write(given).ok_or_else(|| format!("{} is not a date or time", quoted(given)))?,
            None => given.into(),
        };
        if let Some(change) = self.layout.case {
            text = change(&text);
        }
        let wrap = field.wrap.filter(|_| value.is_some() || !text.is_empty());
        if holder.positional {
            let wrap = wrap.map(String::from).unwrap_or_default();
            let room = field.width.saturating_sub(2 * self.ruler.measure(&wrap));
            let fitting = self.ruler.cut(&text, room);
            if fitting.len() < text.len()
                && !self.truncates
                && !text[fitting.len()..].trim_matches(field.pad).is_empty()
            {
                return Err(format!("{} is longer than its {room} positions; `truncate: true` cuts it", quoted(&text)));
            }
            let fitting = escaped(fitting, holder, None)?;
            return Ok(" ".repeat(field.offset) + &self.padded(format!("{wrap}{fitting}{wrap}"), field));
        }
        let text = escaped(&self.padded(text, field), holder, wrap)?;
        Ok(wrap.map_or_else(|| text.clone(), |wrap| format!("{wrap}{text}{wrap}")))
    }

    fn padded(&self, text: String, field: &Field) -> String {
        let missing = field.width.saturating_sub(self.ruler.measure(&text)) / self.ruler.of(field.pad);
        let padding: String = std::iter::repeat_n(field.pad, missing).collect();
        if field.pads_left { padding + &text } else { text + &padding }
    }

    /// The tag of a positional record lies in a gap, or in a field that is empty or holds it already.
    fn with_tag(&self, mut text: String, record: &Record) -> Result<String, String> {
        let width = self.ruler.measure(&record.tag);
        text.extend(std::iter::repeat_n(' ', (record.tag_offset + width).saturating_sub(self.ruler.measure(&text))));
        let start = self.ruler.cut(&text, record.tag_offset).len();
        let there = self.ruler.cut(&text[start..], width);
        if !there.chars().zip(record.tag.chars()).all(|(old, new)| old == ' ' || old == new) {
            return Err(format!(": {} stands where the tag `{}` belongs", quoted(there), record.tag));
        }
        text.replace_range(start..start + there.len(), &record.tag);
        Ok(text)
    }
}

fn escaped(text: &str, holder: &Record, wrap: Option<char>) -> Result<String, String> {
    let mut out = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let rest = &text.as_bytes()[at..];
        let ends_field = |stop: &&Delimiter| stop.length_in(rest, false).is_some();
        let stop = (wrap.is_none() && holder.notable[rest[0] as usize]).then(|| holder.stops.iter().find(ends_field));
        match (stop.flatten(), holder.escape) {
            (Some(stop), None) => {
                return Err(format!("{} holds {stop}, and has no wrap or escape character to keep it", quoted(text)));
            }
            (stop, Some(escape)) if stop.is_some() || character == escape || Some(character) == wrap => {
                out.push(escape)
            }
            _ if Some(character) == wrap => out.push(character),
            _ => {}
        }
        out.push(character);
    }
    Ok(out)
}

fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

impl<'a, Children: Iterator<Item = NodeRef<'a>>> Open<'a, Children> {
    /// Adds occurrence `count` of a child.
    fn add(&mut self, child: &str, count: usize) {
        let repeats = count > 0 && self.record.repeating.is_some();
        if child.is_empty() && !repeats {
            self.empty += 1;
            return;
        }
        if self.record.keeps_empty || repeats {
            self.write_empty();
        }
        self.empty = 0;
        self.delimit(if repeats { &self.record.repeating } else { &self.record.delimiter });
        self.text.push_str(child);
    }

    fn write_empty(&mut self) {
        (0..std::mem::take(&mut self.empty)).for_each(|_| self.delimit(&self.record.delimiter));
    }

    fn delimit(&mut self, delimiter: &Option<Delimiter>) {
        if std::mem::replace(&mut self.begun, true) || self.record.order == Order::Prefix {
            self.text.extend(delimiter.iter().map(|delimiter| delimiter.text.as_str()));
        }
    }
}
