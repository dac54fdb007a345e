//! Serializing a sequence of items.

use super::{Method, Options, Serializer};
use crate::eval::{Collector, Context};
use crate::functions::{flatten, quote_json};
use crate::limits::deep;
use crate::tree::{NodeKind, NodeRef, Sink};
use crate::value::{Item, Type};
use crate::{Result, fail};

/// Serializes a sequence to text, which [`Options::encode`] turns into bytes.
pub fn serialize(cx: &mut Context<'_>, items: &[Item], options: &Options) -> Result<String> {
    let mut writer = Writer { cx, options, out: String::new() };
    match options.method {
        Some(Method::Json) => writer.json(items, 0)?,
        Some(Method::Adaptive) => {
            writer.separated(items, options.item_separator.as_deref().unwrap_or("\n"), Writer::adaptive)?
        }
        _ => return markup(cx, items, options),
    }
    Ok(writer.out)
}

fn markup(cx: &mut Context<'_>, items: &[Item], options: &Options) -> Result<String> {
    let (mut flat, mut serializer) = (Collector::default(), Serializer::new(options));
    flatten(cx, items, &mut flat)?;
    let items = flat.finish();
    for (index, item) in items.iter().enumerate() {
        match (&options.item_separator, index.checked_sub(1)) {
            (Some(separator), Some(_)) => serializer.text(separator),
            (None, Some(previous)) if item.is_atomic() && items[previous].is_atomic() => serializer.text(" "),
            _ => {}
        }
        match item.node() {
            Some(node) if !matches!(node.kind(), NodeKind::Attribute | NodeKind::Namespace) => {
                node.send(&mut serializer)
            }
            None if item.is_atomic() => serializer.text(&item.string()),
            _ => fail!("SENR0001", "{} cannot be serialized as markup", item.describe()),
        }
        cx.tick(item.node().map_or(1, NodeRef::weight))?;
        cx.room(serializer.size())?;
    }
    serializer.finish()
}

struct Writer<'a, 'h> {
    cx: &'a mut Context<'h>,
    options: &'a Options,
    out: String,
}

impl Writer<'_, '_> {
    fn separated<T>(
        &mut self,
        all: impl IntoIterator<Item = T>,
        separator: &str,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        for (index, one) in all.into_iter().enumerate() {
            self.cx.tick(1)?;
            self.cx.append(&mut self.out, if index > 0 { separator } else { "" })?;
            deep(|| write(self, one))?;
        }
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if self.options.indent == Some(true) {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", depth.min(100)));
        }
    }

    fn json(&mut self, value: &[Item], depth: usize) -> Result<()> {
        match value {
            [] => self.out.push_str("null"),
            [Item::Array(array)] => {
                self.out.push('[');
                self.separated(array.members(), ",", |writer, member| {
                    writer.new_line(depth + 1);
                    writer.json(member, depth + 1)
                })?;
                self.close(']', array.members().is_empty(), depth);
            }
            [Item::Map(map)] => {
                // Keys of one type differ as text too.
                let mixed =
                    !self.options.allow_duplicate_names && !map.iter().all(|(key, _)| matches!(key, Item::String(..)));
                let mut seen = foldhash::HashSet::default();
                self.out.push('{');
                self.separated(map.iter(), ",", |writer, (key, value)| {
                    if mixed && !seen.insert(key.string()) {
                        fail!("SERE0022", "the key \"{}\" appears twice", key.string());
                    }
                    writer.new_line(depth + 1);
                    writer.json_string(&key.string())?;
                    writer.out.push_str(if writer.options.indent == Some(true) { ": " } else { ":" });
                    writer.json(value, depth + 1)
                })?;
                self.close('}', map.iter().len() == 0, depth);
            }
            [item @ Item::Node(_)] => {
                let method = self.options.json_node_output_method.or(Some(Method::Xml));
                let text = markup(
                    self.cx,
                    std::slice::from_ref(item),
                    &Options { method, indent: Some(false), ..Options::fragment() },
                )?;
                self.json_string(&text)?;
            }
            [Item::Function(_)] => fail!("SERE0021", "a function cannot be serialized as JSON"),
            [item @ (Item::Double(_) | Item::Float(_))] if !item.double().is_some_and(f64::is_finite) => {
                fail!("SERE0020", "JSON has no number {}", item.string())
            }
            [item] if item.is_numeric() || matches!(item, Item::Boolean(_)) => item.write(&mut self.out),
            [item] => self.json_string(&item.string())?,
            many => fail!("SERE0023", "a sequence of {} items cannot be serialized as JSON; use an array", many.len()),
        }
        Ok(())
    }

    fn close(&mut self, bracket: char, empty: bool, depth: usize) {
        if !empty {
            self.new_line(depth);
        }
        self.out.push(bracket);
    }

    fn json_string(&mut self, text: &str) -> Result<()> {
        let options = self.options;
        if options.encoding.is_none() && options.character_map.is_empty() && options.normalization_form.is_none() {
            return quote_json(text, false, &mut self.out);
        }
        let (repertoire, form) = (options.repertoire()?, options.normalization_form.as_deref().unwrap_or(""));
        let Some(text) = crate::functions::normalized(text, form) else {
            fail!("SESU0011", "normalization form \"{form}\" is not supported")
        };
        self.out.push('"');
        for c in text.chars() {
            let special = |c: char| c.is_control() || "\"\\/".contains(c) || !repertoire.holds(c);
            match options.character_map.get(&c) {
                Some(mapped) => self.out.push_str(mapped),
                None => crate::tree::json_out::escape(c.encode_utf8(&mut [0; 4]), special, &mut self.out),
            }
        }
        self.out.push('"');
        Ok(())
    }

    fn adaptive_sequence(&mut self, items: &[Item]) -> Result<()> {
        self.out.extend((items.len() != 1).then_some('('));
        self.separated(items, ",", Self::adaptive)?;
        self.out.extend((items.len() != 1).then_some(')'));
        Ok(())
    }

    fn adaptive(&mut self, item: &Item) -> Result<()> {
        let text = match item {
            Item::Map(map) => {
                self.out.push_str("map{");
                self.separated(map.iter(), ",", |writer, (key, value)| {
                    writer.adaptive(key)?;
                    writer.out.push(':');
                    writer.adaptive_sequence(value)
                })?;
                "}".into()
            }
            Item::Array(array) => {
                self.out.push('[');
                self.separated(array.members(), ",", |writer, member| writer.adaptive_sequence(member))?;
                "]".into()
            }
            Item::Node(node) => match (node.kind(), node.borrow().lexical_name()) {
                (NodeKind::Attribute, name) => format!("{name}=\"{}\"", node.to_xml().replace('"', "&#34;")),
                (NodeKind::Namespace, prefix) => {
                    format!("xmlns{}{prefix}=\"{}\"", if prefix.is_empty() { "" } else { ":" }, node.to_xml())
                }
                _ => markup(
                    self.cx,
                    std::slice::from_ref(item),
                    &Options { method: Some(Method::Xml), ..self.options.clone() },
                )?,
            },
            Item::Function(function) => {
                let name = function.name.as_ref().map_or("(anonymous-function)".into(), |name| {
                    let statics = crate::syntax::Statics::standard(&[]);
                    let usual = statics.namespaces.iter().find(|(_, uri)| *uri == name.uri);
                    usual.map_or_else(
                        || format!("Q{{{}}}{}", name.uri, name.local),
                        |(prefix, _)| format!("{prefix}:{}", name.local),
                    )
                });
                format!("{name}#{}", function.parameters.len())
            }
            Item::String(text, _) => format!("\"{}\"", text.replace('"', "\"\"")),
            Item::Boolean(value) => format!("{value}()"),
            Item::Integer(..) | Item::Decimal(..) => item.string().into(),
            Item::Double(value) if value.is_finite() => {
                let text = format!("{value:e}");
                if text.contains('.') { text } else { text.replace('e', ".0e") }
            }
            Item::Double(_) => item.string().into(),
            Item::QName(name) => format!("Q{{{}}}{}", name.uri, name.local),
            _ => format!("{}(\"{}\")", item.atomic_type().map_or(Type::String, Type::primitive), item.string()),
        };
        self.cx.append(&mut self.out, &text)
    }
}
