//! The XML parser. The tree keeps a copy of the source, so names and plain text are only offsets into it.

use std::sync::Arc;

use super::builder::type_flags;
use super::dtd::{AttributeRule, Dtd};
use super::xml_scan::{Cursor, Reference, Scan, TEXT_STOP, VALUE_STOP};
use super::{BARE, Document, MAX_SOURCE, NONE, Node, NodeKind, NodeRef, Record, Span};
use crate::ParseError;
use crate::name::{collapse, is_blank, ns, same_bytes};

/// Prefixes are found by walking the declarations in scope, so their number is bounded.
const MAX_DECLARATIONS: usize = 1000;

/// Parses a namespace-well-formed XML 1.0 document, and returns its document node. It reads no external entity.
pub fn parse_xml(text: &str, max_depth: usize) -> Result<Node, ParseError> {
    parse_xml_with(text, XmlOptions { max_depth, ..XmlOptions::default() })
}

#[derive(Clone, Debug)]
pub struct XmlOptions {
    pub max_depth: usize,
    pub base_uri: Option<Arc<str>>,
    /// The document was loaded from `base_uri`.
    pub loaded: bool,
    /// Keeps the line and column of each element.
    pub locations: bool,
    /// Allows any number of elements, and text, at the top.
    pub fragment: bool,
}

impl Default for XmlOptions {
    fn default() -> XmlOptions {
        XmlOptions { max_depth: 1000, base_uri: None, loaded: false, locations: false, fragment: false }
    }
}

pub fn parse_xml_with(text: &str, options: XmlOptions) -> Result<Node, ParseError> {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    if text.len() > MAX_SOURCE {
        return Err(ParseError::after(b"", "the document is larger than the limit of 1 GiB"));
    }
    let mut document = Document {
        records: Vec::with_capacity(text.len() / 12 + 4),
        text: String::with_capacity(text.len() + text.len() / 8),
        loaded: options.loaded,
        base_uri: options.base_uri.clone(),
        ..Document::default()
    };
    document.text.push_str(text);
    document.push(NodeKind::Document, NONE, BARE);
    let mut parser = Parser { document, dtd: None, options, open: 0, depth: 0, declarations: Vec::new() };
    match parser.document(&mut Cursor { text, at: 0 }) {
        Ok(()) => Ok(parser.finish()),
        Err(fault) => Err(ParseError::after(&text.as_bytes()[..fault.0.min(text.len())], fault.1)),
    }
}

struct Parser {
    document: Document,
    dtd: Option<Box<Dtd>>,
    options: XmlOptions,
    open: u32,
    depth: usize,
    /// For each binding, the length of its chain.
    declarations: Vec<u16>,
}

impl Parser {
    fn document(&mut self, cursor: &mut Cursor<'_>) -> Scan<()> {
        cursor.declaration(self.options.fragment)?;
        if self.options.fragment {
            self.content(cursor, 0, false)?;
        } else {
            self.miscellany(cursor)?;
            if cursor.eat("<!DOCTYPE") {
                let dtd = self.dtd.insert(Box::default());
                dtd.read(cursor)?;
                self.document.unparsed_entities = std::mem::take(&mut dtd.unparsed);
                self.miscellany(cursor)?;
            }
            if cursor.peek() != Some(b'<') || cursor.rest().starts_with("<!") {
                return cursor.expected("the root element");
            }
            self.content(cursor, 0, true)?;
            self.miscellany(cursor)?;
            if cursor.peek().is_some() {
                return cursor.fault("there is more content after the root element");
            }
        }
        self.document.close(0);
        Ok(())
    }

    fn finish(self) -> Node {
        let root = self.document.finish();
        let Some(dtd) = self.dtd.filter(|dtd| !dtd.element_only.is_empty()) else { return root };
        let ignorable = |node: NodeRef<'_>| {
            node.kind() == NodeKind::Text
                && is_blank(node.text())
                && node.parent().is_some_and(|parent| dtd.element_only.contains(parent.lexical_name()))
        };
        root.borrow().pruned(ignorable).unwrap_or(root)
    }

    fn miscellany(&mut self, cursor: &mut Cursor<'_>) -> Scan<()> {
        cursor.space();
        while self.comment_or_instruction(cursor)? {
            cursor.space();
        }
        Ok(())
    }

    fn comment_or_instruction(&mut self, cursor: &mut Cursor<'_>) -> Scan<bool> {
        if cursor.eat("<!--") {
            let text = self.store_lines(cursor.comment()?);
            self.document.push(NodeKind::Comment, self.open, text);
        } else if cursor.eat("<?") {
            let (target, text) = cursor.instruction()?;
            let (target, text) = (self.document.store(target), self.store_lines(text));
            self.document.push_named(NodeKind::ProcessingInstruction, self.open, 0, target, text);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn store_lines(&mut self, text: &str) -> Span {
        if text.contains('\r') {
            return self.document.store(&text.replace("\r\n", "\n").replace('\r', "\n"));
        }
        self.document.store(text)
    }

    /// Reads to the end of the cursor's text, which stands at `base` in the tree's, or else to the end of one element.
    fn content(&mut self, cursor: &mut Cursor<'_>, base: usize, one_element: bool) -> Scan<()> {
        let floor = self.open;
        loop {
            let start = cursor.at;
            cursor.skip_to(TEXT_STOP);
            if !matches!(cursor.peek(), Some(b'<') | None) {
                self.escaped_text(cursor, start, base)?;
                continue;
            }
            self.document.push_text(self.open, Span::new(base + start, base + cursor.at));
            match cursor.text.as_bytes()[cursor.at..] {
                [] if self.open == floor => return Ok(()),
                [] => {
                    return cursor
                        .fault(format!("element <{}> is not closed", self.document.str(self.name(self.open))));
                }
                [_, b'/', ..] if self.open == floor => return cursor.fault("this end tag has no start tag"),
                [_, b'/', ..] => self.end_tag(cursor)?,
                [_, b'!' | b'?', ..] => {
                    if cursor.eat("<![CDATA[") {
                        self.move_text_to_end();
                        let text = self.store_lines(cursor.until("]]>")?);
                        self.document.push_text(self.open, text);
                    } else if !self.comment_or_instruction(cursor)? {
                        return cursor.fault("'<!' must start a comment or a CDATA section here");
                    }
                }
                _ => self.start_tag(cursor, base)?,
            }
            if one_element && self.open == floor {
                return Ok(());
            }
        }
    }

    /// Text that differs from its source, from `start` to the next tag or entity.
    fn escaped_text(&mut self, cursor: &mut Cursor<'_>, mut start: usize, base: usize) -> Scan<()> {
        // Whatever this follows is moved to the end first, so that alternating text and CDATA stay linear.
        self.move_text_to_end();
        let stored = self.document.text.len();
        let entity = loop {
            self.document.text.push_str(&cursor.text[start..cursor.at]);
            let c = match cursor.peek() {
                Some(b'<') | None => break None,
                Some(b'&') => match cursor.reference()? {
                    Reference::Char(c) => c,
                    Reference::Entity(name) => break Some(name),
                },
                Some(b'\r') if base == 0 => {
                    cursor.at += 1;
                    cursor.eat("\n");
                    '\n'
                }
                Some(b']') if cursor.rest().starts_with("]]>") => return cursor.fault("']]>' is not allowed in text"),
                Some(_) => cursor.char()?,
            };
            self.document.text.push(c);
            start = cursor.at;
            cursor.skip_to(TEXT_STOP);
        };
        self.document.push_text(self.open, Span::new(stored, self.document.text.len()));
        let Some(name) = entity else { return Ok(()) };
        let text = self.dtd.get_or_insert_default().open(cursor, name)?;
        let inner = &mut Cursor { text: &text, at: 0 };
        let read = if text.contains('<') {
            let base = self.document.store(&text).start as usize;
            self.content(inner, base, false)
        } else {
            self.entity_text(inner)
        };
        self.dtd.get_or_insert_default().leave(cursor, name, read)
    }

    fn entity_text(&mut self, cursor: &mut Cursor<'_>) -> Scan<()> {
        while cursor.peek().is_some() {
            self.escaped_text(cursor, cursor.at, usize::MAX)?;
        }
        Ok(())
    }

    fn move_text_to_end(&mut self) {
        let Document { records, text, .. } = &mut self.document;
        if let Some(Record { kind: NodeKind::Text, parent, value, .. }) = records.last_mut()
            && *parent == self.open
            && (value.start + value.length) as usize != text.len()
        {
            let start = std::mem::replace(&mut value.start, text.len() as u32) as usize;
            text.extend_from_within(start..start + value.length as usize);
        }
    }

    #[inline]
    fn name(&self, id: u32) -> Span {
        let Record { prefix, local, .. } = self.document.records[id as usize];
        Span { start: local.start - u32::from(prefix), length: local.length + u32::from(prefix) }
    }

    #[inline]
    fn end_tag(&mut self, cursor: &mut Cursor<'_>) -> Scan<()> {
        let name = self.document.bytes(self.name(self.open));
        let start = cursor.at;
        if cursor.text.as_bytes().get(start + 2..start + 2 + name.len()).is_some_and(|found| same_bytes(found, name)) {
            cursor.at += 2 + name.len();
            cursor.space();
            if cursor.peek() == Some(b'>') {
                cursor.at += 1;
                self.open = self.document.close(self.open);
                self.depth -= 1;
                return Ok(());
            }
        }
        cursor.at = start;
        cursor.fault(format!("expected the end tag </{}>", self.document.str(self.name(self.open))))
    }

    #[inline]
    fn start_tag(&mut self, cursor: &mut Cursor<'_>, base: usize) -> Scan<()> {
        if self.depth >= self.options.max_depth {
            return cursor.fault(format!("elements nest deeper than the limit of {}", self.options.max_depth));
        }
        let id = self.document.records.len() as u32;
        if self.options.locations && base == 0 {
            self.document.offsets.push((id, cursor.at as u32));
        }
        cursor.at += 1;
        let start = cursor.at;
        let local = cursor.qname()?;
        let scope = Span { start: self.document.records[self.open as usize].value.start, length: 0 };
        let name = Span::new(base + local, base + cursor.at);
        self.document.push_named(NodeKind::Element, self.open, (local - start) as u16, name, scope);
        let mut scope = scope.start;
        if cursor.peek() != Some(b'>') || self.dtd.is_some() {
            scope = self.attributes(cursor, base, id)?;
        }
        if scope != NONE || local > start {
            let prefix = &cursor.text.as_bytes()[start..local.max(start + 1) - 1];
            let binding = self.document.lookup(scope, prefix);
            if binding == NONE && local > start {
                cursor.at = start;
                return cursor.fault(format!("prefix \"{}\" is not declared", &cursor.text[start..local - 1]));
            }
            self.document.records[id as usize].binding = binding;
        }
        if cursor.peek() == Some(b'>') {
            cursor.at += 1;
            self.open = id;
            self.depth += 1;
        } else if cursor.eat("/>") {
            self.document.close(id);
        } else {
            return cursor.expected("'>'");
        }
        Ok(())
    }

    /// Reads the attributes and declarations of element `id`, and returns its scope.
    fn attributes(&mut self, cursor: &mut Cursor<'_>, base: usize, id: u32) -> Scan<u32> {
        let first_binding = self.document.bindings.len();
        while cursor.space() && !matches!(cursor.peek(), Some(b'>' | b'/')) {
            let start = cursor.at;
            let local = cursor.qname()?;
            let name = Span::new(base + local, base + cursor.at);
            cursor.space();
            cursor.expect("=")?;
            cursor.space();
            let value = self.attribute_value(cursor, base)?;
            self.attribute(cursor, id, (local - start) as u16, name, value, first_binding)?;
        }
        if let Some(dtd) = &self.dtd
            && let Some(rules) = dtd.attributes.get(self.document.str(self.name(id))).cloned()
        {
            self.apply_rules(cursor, id, &rules, first_binding)?;
        }
        let (first, end) = (id as usize + 1, self.document.records.len());
        let element = &mut self.document.records[id as usize];
        element.value.length = (end - first) as u32;
        let scope = element.value.start;
        for index in first..end {
            let Record { prefix, local, .. } = self.document.records[index];
            if prefix > 0 {
                let prefix = Span { start: local.start - u32::from(prefix), length: u32::from(prefix) - 1 };
                let binding = self.document.lookup(scope, self.document.bytes(prefix));
                if binding == NONE {
                    return cursor.fault(format!("prefix \"{}\" is not declared", self.document.str(prefix)));
                }
                self.document.records[index].binding = binding;
            }
        }
        match self.repeated(&self.document.records[first..]) {
            Some(local) => cursor.fault(format!("attribute \"{local}\" appears twice")),
            None => Ok(scope),
        }
    }

    #[inline]
    fn repeated(&self, attributes: &[Record]) -> Option<&str> {
        let name = |record: &Record| (self.document.str(record.local), self.document.uri(record.binding));
        let repeat = if attributes.len() > 16 {
            let mut seen = foldhash::HashSet::default();
            attributes.iter().find(|record| !seen.insert(name(record)))
        } else {
            let repeats = |&(at, record): &(usize, &Record)| {
                attributes[..at].iter().any(|earlier| earlier.tag == record.tag && name(earlier) == name(record))
            };
            attributes.iter().enumerate().find(repeats).map(|(_, record)| record)
        };
        repeat.map(|record| name(record).0)
    }

    #[inline]
    fn attribute_value(&mut self, cursor: &mut Cursor<'_>, base: usize) -> Scan<Span> {
        let Some(quote @ (b'"' | b'\'')) = cursor.peek() else { return cursor.expected("a quoted value") };
        cursor.at += 1;
        let start = cursor.at;
        cursor.skip_to(VALUE_STOP);
        if cursor.peek() == Some(quote) {
            cursor.at += 1;
            return Ok(Span::new(base + start, base + cursor.at - 1));
        }
        cursor.at = start;
        let stored = self.document.text.len();
        match &mut self.dtd {
            Some(dtd) => dtd.attribute_value(cursor, Some(quote), &mut self.document.text)?,
            None => Dtd::default().attribute_value(cursor, Some(quote), &mut self.document.text)?,
        }
        Ok(Span::new(stored, self.document.text.len()))
    }

    #[inline]
    fn attribute(
        &mut self,
        cursor: &Cursor<'_>,
        element: u32,
        prefix: u16,
        local: Span,
        value: Span,
        first_binding: usize,
    ) -> Scan<()> {
        let head = Span { start: local.start - u32::from(prefix), length: 5 };
        if (prefix == 6 || prefix == 0 && local.length == 5) && self.document.bytes(head) == b"xmlns" {
            return self.declare(
                cursor,
                element,
                if prefix == 0 { Span::default() } else { local },
                value,
                first_binding,
            );
        }
        self.document.push_named(NodeKind::Attribute, element, prefix, local, value);
        Ok(())
    }

    fn declare(
        &mut self,
        cursor: &Cursor<'_>,
        element: u32,
        prefix: Span,
        uri: Span,
        first_binding: usize,
    ) -> Scan<()> {
        let (name, value) = (self.document.str(prefix), self.document.str(uri));
        if name == "xmlns" || value == ns::XMLNS || (name == "xml") != (value == ns::XML) {
            return cursor.fault("the prefixes xml and xmlns, and their namespaces, are reserved");
        }
        if value.is_empty() && !name.is_empty() {
            return cursor.fault(format!("prefix \"{name}\" is declared with an empty namespace"));
        }
        if self.declares(name, first_binding) {
            return cursor.fault(format!("prefix \"{name}\" is declared twice"));
        }
        if name == "xml" {
            return Ok(());
        }
        let outer = self.document.records[element as usize].value.start;
        if self.document.bindings.len() >= MAX_DECLARATIONS {
            self.count_declarations(cursor, outer)?;
        }
        self.document.records[element as usize].value.start = self.document.bind(prefix, uri, outer);
        Ok(())
    }

    fn count_declarations(&mut self, cursor: &Cursor<'_>, outer: u32) -> Scan<()> {
        for binding in &self.document.bindings[self.declarations.len()..] {
            self.declarations.push(self.declarations.get(binding.outer as usize).map_or(1, |length| length + 1));
        }
        if self.declarations.get(outer as usize).is_some_and(|&length| usize::from(length) >= MAX_DECLARATIONS) {
            return cursor.fault(format!("more namespaces are in scope than the limit of {MAX_DECLARATIONS}"));
        }
        Ok(())
    }

    fn declares(&self, prefix: &str, first_binding: usize) -> bool {
        self.document.bindings[first_binding..].iter().any(|binding| self.document.str(binding.prefix) == prefix)
    }

    /// Adds the DTD's default attributes, and normalizes those of a tokenized type.
    fn apply_rules(&mut self, cursor: &Cursor<'_>, id: u32, rules: &[AttributeRule], first_binding: usize) -> Scan<()> {
        for rule in rules {
            let find = |parser: &Parser| {
                (id + 1..parser.document.records.len() as u32)
                    .find(|&at| parser.document.str(parser.name(at)) == rule.name)
            };
            let declared = rule
                .name
                .strip_prefix("xmlns")
                .is_some_and(|rest| self.declares(rest.trim_start_matches(':'), first_binding));
            if let (Some(default), None, false) = (&rule.default, find(self), declared) {
                self.dtd.get_or_insert_default().spend(cursor, rule.name.len() + default.len())?;
                let prefix = rule.name.find(':').map_or(0, |at| at as u32 + 1);
                let (name, value) = (self.document.store(&rule.name), self.document.store(default));
                let local = Span { start: name.start + prefix, length: name.length - prefix };
                self.attribute(cursor, id, prefix as u16, local, value, first_binding)?;
            }
            if let Some(at) = find(self).filter(|_| rule.declared_type != "CDATA") {
                let value = collapse(self.document.str(self.document.records[at as usize].value)).into_owned();
                self.document.records[at as usize].value = self.document.store(&value);
                self.document.records[at as usize].flags = type_flags(&rule.declared_type);
            }
        }
        Ok(())
    }
}
