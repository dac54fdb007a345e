//! The internal subset of a DTD: entities, attribute defaults and attribute types. Nothing external is ever read.

use std::rc::Rc;

use foldhash::HashMap;

use super::xml_scan::{Cursor, Reference, Scan, VALUE_STOP};
use crate::name::is_name_char;

/// What entities and attribute defaults may add to a document, in bytes.
const MAX_EXPANSION: usize = 4 << 20;
const MAX_ENTITY_DEPTH: usize = 16;

#[derive(Default)]
pub(super) struct Dtd {
    /// `None` for an external entity.
    entities: HashMap<String, Option<Rc<str>>>,
    parameters: HashMap<String, Option<Rc<str>>>,
    pub attributes: HashMap<String, Rc<Vec<AttributeRule>>>,
    /// Elements that may hold only elements, so that white space in them is not data.
    pub element_only: foldhash::HashSet<String>,
    pub unparsed: Vec<[String; 3]>,
    expanded: usize,
    depth: usize,
}

#[derive(Clone)]
pub(super) struct AttributeRule {
    pub name: String,
    pub declared_type: String,
    pub default: Option<String>,
}

impl Dtd {
    /// Reads what follows `<!DOCTYPE`.
    pub fn read(&mut self, cursor: &mut Cursor<'_>) -> Scan<()> {
        cursor.need_space()?;
        cursor.name()?;
        cursor.space();
        external_id(cursor)?;
        cursor.space();
        if cursor.eat("[") {
            self.declarations(cursor)?;
            cursor.expect("]")?;
            cursor.space();
        }
        cursor.expect(">")
    }

    fn declarations(&mut self, cursor: &mut Cursor<'_>) -> Scan<()> {
        loop {
            cursor.space();
            if cursor.eat("<!--") {
                cursor.comment()?;
            } else if cursor.eat("<?") {
                cursor.instruction()?;
            } else if cursor.eat("<!ENTITY") {
                self.entity(cursor)?;
            } else if cursor.eat("<!ATTLIST") {
                self.attribute_list(cursor)?;
            } else if cursor.eat("<!ELEMENT") {
                cursor.need_space()?;
                let name = cursor.name()?;
                cursor.need_space()?;
                let model = cursor.until(">")?;
                self.element_only.extend((model.starts_with('(') && !model.contains("#PCDATA")).then(|| name.into()));
            } else if cursor.eat("<!NOTATION") {
                cursor.need_space()?;
                cursor.name()?;
                cursor.need_space()?;
                external_id(cursor)?;
                cursor.space();
                cursor.expect(">")?;
            } else if cursor.eat("%") {
                let name = cursor.name()?;
                cursor.expect(";")?;
                if let Some(Some(text)) = self.parameters.get(name).cloned() {
                    self.enter(cursor, text.len())?;
                    let mut inner = Cursor { text: &text, at: 0 };
                    let read = self.declarations(&mut inner);
                    self.leave(cursor, name, read)?;
                }
            } else {
                return Ok(());
            }
        }
    }

    fn entity(&mut self, cursor: &mut Cursor<'_>) -> Scan<()> {
        cursor.need_space()?;
        let parameter = cursor.eat("%");
        cursor.space();
        let name = cursor.name()?;
        cursor.need_space()?;
        let text = match external_id(cursor)? {
            Some([system, public]) => {
                if cursor.space() && cursor.eat("NDATA") {
                    cursor.need_space()?;
                    cursor.name()?;
                    self.unparsed.push([name, system, public].map(String::from));
                }
                None
            }
            None => Some(replacement_text(cursor)?.into()),
        };
        if parameter { &mut self.parameters } else { &mut self.entities }.entry(name.into()).or_insert(text);
        cursor.space();
        cursor.expect(">")
    }

    fn attribute_list(&mut self, cursor: &mut Cursor<'_>) -> Scan<()> {
        cursor.need_space()?;
        let element = cursor.name()?;
        while cursor.space() && cursor.peek() != Some(b'>') {
            let name = cursor.name()?;
            cursor.need_space()?;
            let declared_type = if cursor.rest().starts_with(is_name_char) { cursor.name()? } else { "" };
            cursor.space();
            if cursor.eat("(") {
                cursor.until(")")?;
                cursor.space();
            }
            let mut default = None;
            if !cursor.eat("#REQUIRED") && !cursor.eat("#IMPLIED") {
                cursor.eat("#FIXED");
                cursor.space();
                let Some(quote @ (b'"' | b'\'')) = cursor.peek() else { return cursor.expected("a default value") };
                cursor.at += 1;
                self.attribute_value(cursor, Some(quote), default.insert(String::new()))?;
            }
            let rules = Rc::make_mut(self.attributes.entry(element.into()).or_default());
            if rules.len() == 256 {
                return cursor.fault("the DTD declares more than the limit of 256 attributes for one element");
            }
            if !rules.iter().any(|rule| rule.name == name) {
                rules.push(AttributeRule { name: name.into(), declared_type: declared_type.into(), default });
            }
        }
        cursor.expect(">")
    }

    /// Appends an attribute's normalized value, up to and past `quote`, or to the end of an entity's text.
    pub fn attribute_value(&mut self, cursor: &mut Cursor<'_>, quote: Option<u8>, out: &mut String) -> Scan<()> {
        loop {
            let start = cursor.at;
            cursor.skip_to(VALUE_STOP);
            out.push_str(&cursor.text[start..cursor.at]);
            match cursor.peek() {
                next if next == quote => {
                    cursor.at += usize::from(quote.is_some());
                    return Ok(());
                }
                None => return cursor.expected("the end of the attribute's value"),
                Some(b'<') => return cursor.fault("'<' is not allowed in an attribute's value"),
                Some(b'&') => match cursor.reference()? {
                    Reference::Char(c) => out.push(c),
                    Reference::Entity(name) => {
                        let text = self.open(cursor, name)?;
                        let read = self.attribute_value(&mut Cursor { text: &text, at: 0 }, None, out);
                        self.leave(cursor, name, read)?;
                    }
                },
                Some(b'\t' | b'\n' | b'\r') => {
                    cursor.at += if cursor.rest().starts_with("\r\n") { 2 } else { 1 };
                    out.push(' ');
                }
                Some(_) => out.push(cursor.char()?),
            }
        }
    }

    /// The replacement text of a general entity. Call [`Dtd::leave`] after reading it.
    pub fn open(&mut self, cursor: &Cursor<'_>, name: &str) -> Scan<Rc<str>> {
        match self.entities.get(name).cloned() {
            Some(Some(text)) => self.enter(cursor, text.len()).map(|()| text),
            Some(None) => cursor.fault(format!("&{name}; is an external entity, and those are never read")),
            None => cursor.fault(format!("entity &{name}; is not declared")),
        }
    }

    fn enter(&mut self, cursor: &Cursor<'_>, length: usize) -> Scan<()> {
        self.depth += 1;
        if self.depth > MAX_ENTITY_DEPTH {
            return cursor.fault(format!("entities nest deeper than the limit of {MAX_ENTITY_DEPTH}"));
        }
        self.spend(cursor, length)
    }

    /// Counts added text against the limit. Each addition costs at least as much as the node it may make.
    pub fn spend(&mut self, cursor: &Cursor<'_>, length: usize) -> Scan<()> {
        self.expanded += length + 8;
        if self.expanded > MAX_EXPANSION + cursor.at {
            return cursor.fault(format!("entities and defaults expand past the limit of {} MiB", MAX_EXPANSION >> 20));
        }
        Ok(())
    }

    /// Ends an entity, and moves any fault in it to the place of its reference.
    pub fn leave(&mut self, cursor: &Cursor<'_>, name: &str, read: Scan<()>) -> Scan<()> {
        self.depth -= 1;
        match read {
            Err(fault) if self.depth == 0 => cursor.fault(format!("{} (in entity {name})", fault.1)),
            other => other,
        }
    }
}

/// The system and public identifiers, if they come next.
fn external_id<'a>(cursor: &mut Cursor<'a>) -> Scan<Option<[&'a str; 2]>> {
    let public = cursor.eat("PUBLIC");
    if !public && !cursor.eat("SYSTEM") {
        return Ok(None);
    }
    cursor.need_space()?;
    let first = cursor.literal()?;
    if !public {
        return Ok(Some([first, ""]));
    }
    cursor.space();
    Ok(Some([if cursor.peek() == Some(b'>') { "" } else { cursor.literal()? }, first]))
}

/// An entity's literal, with character references expanded and entity references left for later.
fn replacement_text(outer: &mut Cursor<'_>) -> Scan<String> {
    let start = outer.at + 1;
    outer.literal()?;
    let mut cursor = Cursor { text: &outer.text[..outer.at - 1], at: start };
    let mut text = String::new();
    while let Some(byte) = cursor.peek() {
        let start = cursor.at;
        match byte {
            b'%' => return cursor.fault("a parameter entity is not allowed inside a declaration"),
            b'&' => match cursor.reference()? {
                Reference::Char(c) if cursor.text[start..].starts_with("&#") => text.push(c),
                _ => text.push_str(&cursor.text[start..cursor.at]),
            },
            b'\r' => {
                cursor.at += 1;
                cursor.eat("\n");
                text.push('\n');
            }
            _ => text.push(cursor.char()?),
        }
    }
    Ok(text)
}
