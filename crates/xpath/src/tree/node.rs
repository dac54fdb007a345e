//! Handles on nodes, and their properties.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::{Document, ID, IDREF, JsonKind, NONE, NodeKind, Record, Span, XML_BINDING};
use crate::name::{Name, ns, same_bytes, trim};
use crate::{ParseError, serialize, uri};

/// A node that keeps its tree alive. Equality and order are those of identity and document order.
#[derive(Clone)]
pub struct Node {
    pub(super) document: Arc<Document>,
    pub(super) id: u32,
    /// Not 0 for a namespace node of element `id`: its binding plus one.
    pub(super) namespace: u32,
}

/// A borrowed [`Node`], which costs nothing to copy.
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    pub(super) document: &'a Arc<Document>,
    pub(super) id: u32,
    pub(super) namespace: u32,
}

impl Node {
    #[inline]
    pub fn borrow(&self) -> NodeRef<'_> {
        NodeRef { document: &self.document, id: self.id, namespace: self.namespace }
    }

    #[inline]
    pub fn kind(&self) -> NodeKind {
        self.borrow().kind()
    }

    /// The JSON type of a document or element node in a JSON tree.
    pub fn json_kind(&self) -> Option<JsonKind> {
        self.borrow().json_kind()
    }

    #[inline]
    pub fn string_value(&self) -> Cow<'_, str> {
        self.borrow().string_value()
    }

    pub fn first_child_element(&self) -> Option<Node> {
        self.borrow().elements().next().map(NodeRef::owned)
    }

    /// The node as XML, with no declaration. An element carries the namespaces that are in scope for it.
    pub fn to_xml(&self) -> String {
        serialize::to_xml(self.borrow())
    }

    /// The JSON value of a node that has a [`json_kind`](Node::json_kind). Any other node gives its text as a string.
    pub fn to_json(&self) -> String {
        super::json_out::to_json(self.borrow())
    }

    /// Points this handle at another node, without touching the reference count if the tree is the same.
    #[inline]
    pub fn move_to(&mut self, other: NodeRef<'_>) {
        if !Arc::ptr_eq(&self.document, other.document) {
            self.document = other.document.clone();
        }
        (self.id, self.namespace) = (other.id, other.namespace);
    }
}

impl<'a> NodeRef<'a> {
    #[inline]
    pub fn owned(self) -> Node {
        Node { document: self.document.clone(), id: self.id, namespace: self.namespace }
    }

    #[inline]
    pub(super) fn record(self) -> &'a Record {
        &self.document.records[self.id as usize]
    }

    #[inline]
    pub(super) fn at(self, id: u32) -> NodeRef<'a> {
        NodeRef { document: self.document, id, namespace: 0 }
    }

    /// Identifies the node, and sorts in document order. The first part identifies its tree.
    #[inline]
    pub fn key(self) -> (u64, u32, u32) {
        (self.document.serial, self.id, self.namespace)
    }

    #[inline]
    pub fn kind(self) -> NodeKind {
        if self.namespace != 0 { NodeKind::Namespace } else { self.record().kind }
    }

    #[inline]
    pub fn json_kind(self) -> Option<JsonKind> {
        self.record().json.filter(|_| self.namespace == 0)
    }

    /// [`name_tag`](crate::name::name_tag) of the local name of an element, attribute or processing instruction.
    #[inline]
    pub fn tag(self) -> u16 {
        self.record().tag
    }

    #[inline]
    pub fn local_name(self) -> &'a str {
        if self.namespace != 0 {
            self.declaration(self.namespace - 1).0
        } else {
            self.document.str(self.record().local)
        }
    }

    #[inline]
    pub fn uri(self) -> &'a str {
        if self.namespace != 0 { "" } else { self.document.uri(self.record().binding) }
    }

    #[inline]
    pub fn prefix(self) -> &'a str {
        let Record { prefix, local, .. } = *self.record();
        if prefix == 0 || self.namespace != 0 {
            return "";
        }
        self.document.str(Span { start: local.start - u32::from(prefix), length: u32::from(prefix) - 1 })
    }

    /// The name as written, with its prefix.
    #[inline]
    pub fn lexical_name(self) -> &'a str {
        let Record { prefix, local, .. } = *self.record();
        if self.namespace != 0 {
            return self.local_name();
        }
        self.document.str(Span { start: local.start - u32::from(prefix), length: local.length + u32::from(prefix) })
    }

    #[inline]
    pub fn name(self) -> Name<'a> {
        Name { prefix: self.prefix(), uri: self.uri(), local: self.local_name() }
    }

    #[inline]
    pub fn is(self, uri: &str, local: &str) -> bool {
        self.has_name(Some(uri), Some(local))
    }

    /// Compares the parts of the name that are given.
    pub fn has_name(self, uri: Option<&str>, local: Option<&str>) -> bool {
        if self.namespace != 0 {
            return uri.is_none_or(str::is_empty) && local.is_none_or(|local| local == self.local_name());
        }
        let (document, record) = (&**self.document, self.record());
        local.is_none_or(|local| same_bytes(document.bytes(record.local), local.as_bytes()))
            && uri.is_none_or(|uri| match document.bindings.get(record.binding as usize) {
                Some(binding) => same_bytes(document.bytes(binding.uri), uri.as_bytes()),
                None => {
                    if record.binding == NONE {
                        uri.is_empty()
                    } else {
                        uri == ns::XML
                    }
                }
            })
    }

    #[inline]
    pub fn string_value(self) -> Cow<'a, str> {
        let record = self.record();
        if self.namespace != 0 {
            return Cow::Borrowed(self.declaration(self.namespace - 1).1);
        }
        if !matches!(record.kind, NodeKind::Element | NodeKind::Document) {
            return Cow::Borrowed(self.document.str(record.value));
        }
        match &self.document.records[self.content() as usize..record.end as usize] {
            [only] if only.kind == NodeKind::Text => Cow::Borrowed(self.document.str(only.value)),
            [] => Cow::Borrowed(""),
            many => Cow::Owned(self.all_text(many)),
        }
    }

    #[inline(never)]
    fn all_text(self, records: &[Record]) -> String {
        records
            .iter()
            .filter(|record| record.kind == NodeKind::Text)
            .map(|record| self.document.str(record.value))
            .collect()
    }

    /// The text of a node that cannot have children.
    #[inline]
    pub fn text(self) -> &'a str {
        match self.kind() {
            NodeKind::Element | NodeKind::Document => "",
            NodeKind::Namespace if self.namespace != 0 => self.declaration(self.namespace - 1).1,
            _ => self.document.str(self.record().value),
        }
    }

    /// The first record after the attributes.
    #[inline]
    pub(super) fn content(self) -> u32 {
        let record = self.record();
        self.id + 1 + if record.kind == NodeKind::Element { record.value.length } else { 0 }
    }

    /// The number of nodes in this subtree.
    #[inline]
    pub fn weight(self) -> usize {
        (self.record().end - self.id) as usize
    }

    #[inline]
    pub fn parent(self) -> Option<NodeRef<'a>> {
        let parent = if self.namespace != 0 { self.id } else { self.record().parent };
        (parent != NONE).then(|| self.at(parent))
    }

    #[inline]
    pub fn root(self) -> NodeRef<'a> {
        self.at(0)
    }

    /// This node and then its ancestors.
    #[inline]
    pub fn lineage(self) -> impl Iterator<Item = NodeRef<'a>> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    /// Whether `other` is this node or lies inside it.
    pub fn contains(self, other: NodeRef<'_>) -> bool {
        self == other
            || self.namespace == 0
                && Arc::ptr_eq(self.document, other.document)
                && (self.id..self.record().end).contains(&other.id)
    }

    #[inline]
    pub fn children(self) -> impl Iterator<Item = NodeRef<'a>> + Clone {
        self.run(self.content(), if self.namespace == 0 { self.record().end } else { 0 })
    }

    /// The siblings from record `next` up to record `end`.
    #[inline]
    pub(super) fn run(self, mut next: u32, end: u32) -> impl Iterator<Item = NodeRef<'a>> + Clone {
        std::iter::from_fn(move || {
            (next < end).then(|| {
                let node = self.at(next);
                next = node.record().end;
                node
            })
        })
    }

    pub fn elements(self) -> impl Iterator<Item = NodeRef<'a>> + Clone {
        self.children().filter(|child| child.kind() == NodeKind::Element)
    }

    #[inline]
    pub fn attributes(self) -> impl Iterator<Item = NodeRef<'a>> + Clone {
        (self.id + 1..if self.namespace == 0 { self.content() } else { 0 }).map(move |id| self.at(id))
    }

    pub fn attribute(self, uri: &str, local: &str) -> Option<&'a str> {
        self.attributes().find(|attribute| attribute.is(uri, local)).map(NodeRef::text)
    }

    /// This node and all that it holds, attributes too, in document order.
    pub fn subtree(self) -> impl Iterator<Item = NodeRef<'a>> {
        let end = if self.namespace == 0 { self.record().end } else { 0 };
        std::iter::once(self).chain((self.id + 1..end).map(move |id| self.at(id)))
    }

    pub fn previous_sibling(self) -> Option<NodeRef<'a>> {
        let parent = self.parent()?;
        if self.namespace != 0 || self.id <= parent.content() {
            return None;
        }
        self.at(self.id - 1).lineage().find(|node| node.record().parent == parent.id)
    }

    fn declaration(self, binding: u32) -> (&'a str, &'a str) {
        match self.document.bindings.get(binding as usize) {
            Some(binding) => (self.document.str(binding.prefix), self.document.str(binding.uri)),
            None => ("xml", ns::XML),
        }
    }

    /// The innermost binding of an element.
    #[inline]
    pub(super) fn scope(self) -> u32 {
        if self.kind() == NodeKind::Element { self.record().value.start } else { NONE }
    }

    /// The bindings from `scope` outwards to `outer` that are not hidden by an inner one, outermost first.
    fn visible(self, outer: u32) -> Vec<u32> {
        let mut found: Vec<u32> = Vec::new();
        let mut next = self.scope();
        while next != outer && next != NONE {
            let prefix = self.declaration(next).0;
            if !found.iter().any(|&seen| self.declaration(seen).0 == prefix) {
                found.push(next);
            }
            next = self.document.bindings[next as usize].outer;
        }
        found.reverse();
        found
    }

    /// An element's in-scope prefixes and their URIs, apart from `xml`.
    pub fn namespaces(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.visible(NONE).into_iter().map(move |binding| self.declaration(binding)).filter(|(_, uri)| !uri.is_empty())
    }

    /// What an element declares that its parent does not. An empty URI takes a prefix out of scope.
    pub fn declarations(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let outer = self.parent().map_or(NONE, NodeRef::scope);
        self.visible(outer).into_iter().map(move |binding| self.declaration(binding))
    }

    /// Equal for two elements only if the same namespaces are in scope for both.
    #[inline]
    pub fn scope_key(self) -> (u64, u32) {
        (self.document.serial, self.scope())
    }

    pub(super) fn namespace_nodes(self) -> impl Iterator<Item = NodeRef<'a>> {
        let xml = (self.kind() == NodeKind::Element).then_some(XML_BINDING);
        let declared = self.visible(NONE).into_iter().filter(move |&binding| !self.declaration(binding).1.is_empty());
        declared.chain(xml).map(move |binding| NodeRef { namespace: binding + 1, ..self })
    }

    /// The URI of a prefix that is in scope for this element.
    pub fn resolve_prefix(self, prefix: &str) -> Option<&'a str> {
        let binding = self.document.lookup(self.scope(), prefix.as_bytes());
        (binding != NONE).then(|| self.document.uri(binding))
    }

    /// The nearest `xml:NAME` attribute, such as `lang` or `space`.
    pub fn inherited(self, local: &str) -> Option<&'a str> {
        self.lineage().find_map(|node| node.attribute(ns::XML, local))
    }

    pub fn base_uri(self) -> Option<Arc<str>> {
        let inherits = !matches!(self.root().kind(), NodeKind::Attribute | NodeKind::Text | NodeKind::Comment);
        if self.kind() == NodeKind::Namespace || !inherits {
            return None;
        }
        let bases: Vec<&str> = self.lineage().filter_map(|node| node.attribute(ns::XML, "base")).collect();
        bases.into_iter().rev().fold(self.document.base_uri.clone(), |base, relative| {
            Some(base.map_or_else(|| relative.into(), |base| uri::resolve(&base, relative).into()))
        })
    }

    pub fn document_uri(self) -> Option<&'a str> {
        self.document.base_uri.as_deref().filter(|_| self.document.loaded && self.kind() == NodeKind::Document)
    }

    /// The system and public identifiers of an unparsed entity that the tree's DTD declares.
    pub fn unparsed_entity(self, name: &str) -> Option<(&'a str, &'a str)> {
        self.document
            .unparsed_entities
            .iter()
            .find(|entity| entity[0] == name)
            .map(|[_, system, public]| (&**system, &**public))
    }

    pub fn is_id(self) -> bool {
        self.kind() == NodeKind::Attribute && (self.record().flags & ID != 0 || self.is(ns::XML, "id"))
    }

    pub fn is_idref(self) -> bool {
        self.record().flags & IDREF != 0
    }

    /// The first element of this tree that has the ID.
    pub fn element_with_id(self, id: &str) -> Option<NodeRef<'a>> {
        let index = self.document.ids.get_or_init(|| {
            let mut index = foldhash::HashMap::default();
            for attribute in self.root().subtree().filter(|node| node.is_id()) {
                index.entry(trim(attribute.text()).into()).or_insert(attribute.record().parent);
            }
            index
        });
        index.get(id).filter(|&&element| element != NONE).map(|&element| self.at(element))
    }

    /// The line and column of the nearest start tag, if the tree was parsed with `locations`.
    pub fn line_and_column(self) -> (u32, u32) {
        let offsets = &self.document.offsets;
        let element = self.lineage().find(|node| node.kind() == NodeKind::Element).unwrap_or(self);
        let offset = offsets[..offsets.partition_point(|&(id, _)| id <= element.id)].last().map_or(0, |&(_, at)| at);
        let place = ParseError::after(&self.document.text.as_bytes()[..offset as usize], "");
        (place.line as u32, place.column as u32)
    }
}

impl PartialEq for NodeRef<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.namespace == other.namespace && Arc::ptr_eq(self.document, other.document)
    }
}

impl PartialEq for Node {
    #[inline]
    fn eq(&self, other: &Node) -> bool {
        self.borrow() == other.borrow()
    }
}

impl Eq for Node {}

impl PartialOrd for Node {
    #[inline]
    fn partial_cmp(&self, other: &Node) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node {
    #[inline]
    fn cmp(&self, other: &Node) -> Ordering {
        self.borrow().key().cmp(&other.borrow().key())
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({})", self.kind(), self.borrow().lexical_name())
    }
}
