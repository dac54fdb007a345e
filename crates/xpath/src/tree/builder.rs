//! Building a tree from events, and replaying a tree as events.

use std::sync::Arc;

use super::{BARE, Document, ID, IDREF, NONE, Node, NodeKind, NodeRef, Span};
use crate::name::{Name, xml_name};

/// Receives a well-formed stream of nodes. An element's namespaces come before its attributes, and those before its
/// content. The sender declares every prefix that it uses; the sink drops declarations that change nothing.
pub trait Sink {
    fn start_element(&mut self, name: Name<'_>);
    /// An empty URI takes the prefix out of scope.
    fn namespace(&mut self, prefix: &str, uri: &str);
    fn attribute(&mut self, name: Name<'_>, value: &str);
    fn end_element(&mut self);
    fn text(&mut self, text: &str);
    fn comment(&mut self, text: &str);
    fn processing_instruction(&mut self, target: &str, text: &str);
}

/// Builds one tree. Its root is whatever comes first.
#[derive(Debug)]
pub struct TreeBuilder {
    document: Document,
    open: u32,
    /// The open element's name waits for the declarations that follow it.
    unbound: bool,
}

impl TreeBuilder {
    /// A builder whose first element becomes the root.
    pub fn new(base_uri: Option<Arc<str>>) -> TreeBuilder {
        let document = Document {
            base_uri,
            records: Vec::with_capacity(8),
            text: String::with_capacity(64),
            ..Document::default()
        };
        TreeBuilder { document, open: NONE, unbound: false }
    }

    /// A builder with a document node as its root.
    pub fn document(base_uri: Option<Arc<str>>) -> TreeBuilder {
        let mut builder = TreeBuilder::new(base_uri);
        builder.open = builder.document.push(NodeKind::Document, NONE, BARE);
        builder
    }

    /// A text, attribute, comment, processing instruction or namespace node with no parent.
    pub fn leaf(kind: NodeKind, name: Name<'_>, value: &str, base_uri: Option<Arc<str>>) -> Node {
        let mut builder =
            TreeBuilder { document: Document { base_uri, ..Document::default() }, open: NONE, unbound: false };
        let value = builder.document.store(value);
        builder.named(kind, name, value);
        if !name.uri.is_empty() {
            let uri = builder.document.store(name.uri);
            builder.document.records[0].binding = builder.document.bind(Span::default(), uri, NONE);
        }
        builder.document.finish()
    }

    /// The bytes held so far.
    pub fn size(&self) -> usize {
        self.document.size()
    }

    pub fn finish(mut self) -> Node {
        self.document.close(0);
        self.document.finish()
    }

    #[inline]
    fn named(&mut self, kind: NodeKind, name: Name<'_>, value: Span) -> usize {
        let start = self.document.text.len();
        name.write(&mut self.document.text);
        let end = self.document.text.len();
        let local = end - name.local.len();
        self.document.push_named(kind, self.open, (local - start) as u16, Span::new(local, end), value);
        self.document.records.len() - 1
    }

    #[inline]
    fn scope(&self) -> u32 {
        self.document.records.get(self.open as usize).map_or(NONE, |record| record.value.start)
    }

    #[inline]
    fn bind_name(&mut self) {
        if std::mem::take(&mut self.unbound) {
            self.resolve_name();
        }
    }

    fn resolve_name(&mut self) {
        let record = self.document.records[self.open as usize];
        let prefix = Span {
            start: record.local.start - u32::from(record.prefix),
            length: u32::from(record.prefix.saturating_sub(1)),
        };
        self.document.records[self.open as usize].binding =
            self.document.lookup(self.scope(), self.document.bytes(prefix));
    }
}

impl Sink for TreeBuilder {
    fn start_element(&mut self, name: Name<'_>) {
        self.bind_name();
        self.open = self.named(NodeKind::Element, name, Span { start: self.scope(), length: 0 }) as u32;
        self.unbound = true;
    }

    fn namespace(&mut self, prefix: &str, uri: &str) {
        let scope = self.scope();
        if self.document.uri(self.document.lookup(scope, prefix.as_bytes())) != uri {
            let (prefix, uri) = (self.document.store(prefix), self.document.store(uri));
            self.document.records[self.open as usize].value.start = self.document.bind(prefix, uri, scope);
        }
    }

    fn attribute(&mut self, name: Name<'_>, value: &str) {
        let value = self.document.store(value);
        let id = self.named(NodeKind::Attribute, name, value);
        if !name.prefix.is_empty() {
            self.document.records[id].binding = self.document.lookup(self.scope(), name.prefix.as_bytes());
        }
        self.document.records[self.open as usize].value.length += 1;
    }

    fn end_element(&mut self) {
        self.bind_name();
        self.open = self.document.close(self.open);
    }

    fn text(&mut self, text: &str) {
        let text = self.document.store(text);
        self.document.push_text(self.open, text);
    }

    fn comment(&mut self, text: &str) {
        let text = self.document.store(text);
        self.document.push(NodeKind::Comment, self.open, text);
    }

    fn processing_instruction(&mut self, target: &str, text: &str) {
        let text = self.document.store(text);
        self.named(NodeKind::ProcessingInstruction, Name::local(target), text);
    }
}

impl NodeRef<'_> {
    /// Replays this node and its descendants. A document sends only its children; attribute and namespace nodes
    /// send nothing. JSON keys are made into XML names.
    pub fn send(self, sink: &mut impl Sink) {
        match self.kind() {
            NodeKind::Document => self.children().for_each(|child| child.send(sink)),
            NodeKind::Attribute | NodeKind::Namespace => {}
            _ => self.send_range(self.id, true, sink),
        }
    }

    /// Replays the children of an element to a sink that already has the element's namespaces in scope.
    pub fn send_children(self, sink: &mut impl Sink) {
        self.send_range(self.content(), false, sink);
    }

    fn send_range(self, start: u32, with_self: bool, sink: &mut impl Sink) {
        let outside = if with_self { self.record().parent } else { self.id };
        let mut open = outside;
        for node in (start..self.record().end).map(|id| self.at(id)) {
            let record = node.record();
            while open != record.parent {
                sink.end_element();
                open = self.at(open).record().parent;
            }
            match record.kind {
                NodeKind::Element => {
                    if record.json.is_some() {
                        sink.start_element(Name::local(&xml_name(node.local_name())));
                    } else {
                        sink.start_element(node.name());
                    }
                    if node.id == self.id {
                        node.namespaces().for_each(|(prefix, uri)| sink.namespace(prefix, uri));
                    } else if node.scope() != self.at(record.parent).scope() {
                        node.declarations().for_each(|(prefix, uri)| sink.namespace(prefix, uri));
                    }
                    open = node.id;
                }
                NodeKind::Attribute => sink.attribute(node.name(), node.text()),
                NodeKind::Text => sink.text(self.document.str(record.value)),
                NodeKind::Comment => sink.comment(node.text()),
                _ => sink.processing_instruction(node.local_name(), node.text()),
            }
        }
        while open != outside {
            sink.end_element();
            open = self.at(open).record().parent;
        }
    }

    /// A copy of the whole tree without the leaves that `drop` picks, and this node's place in it.
    pub fn pruned(self, mut drop: impl FnMut(NodeRef<'_>) -> bool) -> Option<Node> {
        let old = &**self.document;
        let mut records = Vec::with_capacity(old.records.len());
        let mut moved = Vec::with_capacity(old.records.len() + 1);
        for node in self.root().subtree() {
            moved.push(records.len() as u32);
            if !drop(node) {
                records.push(*node.record());
            } else if node == self {
                return None;
            }
        }
        if records.len() == old.records.len() {
            return Some(self.owned());
        }
        moved.push(records.len() as u32);
        for record in &mut records {
            record.end = moved[record.end as usize];
            record.parent = moved.get(record.parent as usize).copied().unwrap_or(NONE);
        }
        let document = Document {
            records,
            text: old.text.clone(),
            bindings: old.bindings.clone(),
            base_uri: old.base_uri.clone(),
            loaded: old.loaded,
            names: old.names,
            offsets: old.offsets.iter().map(|&(id, offset)| (moved[id as usize], offset)).collect(),
            unparsed_entities: old.unparsed_entities.clone(),
            ..Document::default()
        };
        Some(Node { id: moved[self.id as usize], namespace: self.namespace, ..document.finish() })
    }
}

/// The flags for a DTD's attribute type.
pub(super) fn type_flags(declared: &str) -> u8 {
    match declared {
        "ID" => ID,
        "IDREF" | "IDREFS" => IDREF,
        _ => 0,
    }
}
