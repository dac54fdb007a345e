//! Values in XML.

use super::Writer;
use crate::{Result, Syntax, Value, fail, quote};

pub(super) struct XmlWriter {
    within: Within,
    max_depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Content,
    Tag,
    /// An attribute value, with the quote that ends it.
    Attribute(&'static str),
    Cdata,
    /// A comment or processing instruction, with the text that ends it.
    Remark(&'static str),
}

impl XmlWriter {
    pub fn new(max_depth: usize) -> XmlWriter {
        XmlWriter { within: Within::Content, max_depth }
    }

    fn content(&self, out: &mut String, value: &Value) -> Result<()> {
        let is_markup = |value: &Value| matches!(value, Value::Tree(tree) if tree.syntax == Syntax::Xml);
        match value {
            Value::Tree(tree) if is_markup(value) => out.push_str(&tree.markup(self.max_depth)?),
            Value::List(items) if items.iter().any(is_markup) => {
                items.iter().try_for_each(|item| self.content(out, item))?;
            }
            _ => escape(out, &text(value)?, false),
        }
        Ok(())
    }
}

impl Writer for XmlWriter {
    fn literal(&mut self, out: &mut String, text: &str) {
        out.push_str(text);
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let exits: &[(&str, Within)] = match self.within {
                Within::Content => &[
                    ("<![CDATA[", Within::Cdata),
                    ("<!--", Within::Remark("-->")),
                    ("<?", Within::Remark("?>")),
                    ("<", Within::Tag),
                ],
                Within::Tag => {
                    &[("\"", Within::Attribute("\"")), ("'", Within::Attribute("'")), (">", Within::Content)]
                }
                Within::Attribute(end) => &[(end, Within::Tag)],
                Within::Cdata => &[("]]>", Within::Content)],
                Within::Remark(end) => &[(end, Within::Content)],
            };
            let exit = exits.iter().find(|(mark, _)| rest.starts_with(mark));
            let (length, next) = exit.map_or((first.len_utf8(), self.within), |(mark, next)| (mark.len(), *next));
            (rest, self.within) = (&rest[length..], next);
        }
    }

    fn value(&mut self, out: &mut String, value: &Value) -> Result<()> {
        match self.within {
            Within::Content => return self.content(out, value),
            Within::Attribute(_) => escape(out, &text(value)?, true),
            // Stepping out of the section keeps the text, whatever stands beside it.
            Within::Cdata if value.to_text().contains([']', '\r']) || out.ends_with(']') => {
                out.push_str("]]>");
                escape(out, &text(value)?, false);
                out.push_str("<![CDATA[");
            }
            Within::Cdata => out.push_str(&text(value)?),
            Within::Tag | Within::Remark(_) => {
                let text = text(value)?;
                let leaves = match self.within {
                    Within::Tag => !text.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c)),
                    _ => text.contains('>') || text.contains("--") || text.ends_with(['-', '?']),
                };
                if leaves {
                    fail!("{} cannot go in an XML name, comment or processing instruction", quote(&text));
                }
                out.push_str(&text);
            }
        }
        Ok(())
    }
}

fn text(value: &Value) -> Result<std::borrow::Cow<'_, str>> {
    let text = value.to_text();
    let forbidden = |c: &char| *c < ' ' && !matches!(c, '\t' | '\n' | '\r') || matches!(c, '\u{fffe}' | '\u{ffff}');
    match text.chars().find(forbidden) {
        Some(character) => fail!("the value holds U+{:04X}, which XML cannot carry", u32::from(character)),
        None => Ok(text),
    }
}

fn escape(out: &mut String, text: &str, in_attribute: bool) {
    for character in text.chars() {
        match character {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '\r' => out.push_str("&#13;"),
            '"' if in_attribute => out.push_str("&quot;"),
            '\'' if in_attribute => out.push_str("&apos;"),
            '\n' if in_attribute => out.push_str("&#10;"),
            '\t' if in_attribute => out.push_str("&#9;"),
            other => out.push(other),
        }
    }
}
