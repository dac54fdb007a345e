//! One immutable tree for XML and JSON: an array of records in document order, over one buffer of text.

mod axis;
mod builder;
mod dtd;
mod json;
pub mod json_out;
pub(crate) mod json_scan;
mod node;
mod search;
mod xml;
pub(crate) mod xml_scan;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

pub use axis::Axis;
pub use builder::{Sink, TreeBuilder};
pub use json::parse_json;
pub use node::{Node, NodeRef};
pub use xml::{XmlOptions, parse_xml, parse_xml_with};

use crate::limits::Charge;
use crate::name::{name_tag, ns, same_bytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    Document,
    Element,
    Attribute,
    Text,
    Comment,
    ProcessingInstruction,
    Namespace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonKind {
    Null,
    Boolean,
    Number,
    String,
    Object,
    Array,
}

/// No parent, or the end of a chain of bindings.
const NONE: u32 = u32::MAX;
/// The binding of the `xml` prefix, which is always in scope and never stored.
const XML_BINDING: u32 = u32::MAX - 1;
/// Offsets are 32 bits wide, and unescaped text is stored after the source.
const MAX_SOURCE: usize = 1 << 30;

/// A JSON element that is one member of its key's array.
const MEMBER: u8 = 1;
const FIRST_MEMBER: u8 = 2;
const ID: u8 = 4;
const IDREF: u8 = 8;

#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    length: u32,
}

impl Span {
    #[inline]
    fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, length: (end - start) as u32 }
    }
}

/// One node. An element is followed by its attributes and then by its descendants.
#[derive(Clone, Copy, Debug)]
struct Record {
    kind: NodeKind,
    json: Option<JsonKind>,
    flags: u8,
    tag: u16,
    /// The length of the prefix and its colon, which stand just before `local` in the text.
    prefix: u16,
    local: Span,
    /// The binding that gives the name its namespace.
    binding: u32,
    parent: u32,
    /// The first record after this node's subtree.
    end: u32,
    /// A leaf's text. For an element, `start` is its innermost binding and `length` counts its attributes.
    value: Span,
}

/// A namespace declaration, chained to those further out.
#[derive(Clone, Copy, Debug)]
struct Binding {
    prefix: Span,
    uri: Span,
    outer: u32,
}

/// A JSON key whose array is empty, and so has no element.
#[derive(Clone, Copy, Debug)]
struct EmptyArray {
    /// The record that was next to be made.
    before: u32,
    parent: u32,
    key: Span,
}

#[derive(Debug, Default)]
struct Document {
    records: Vec<Record>,
    text: String,
    bindings: Vec<Binding>,
    empty_arrays: Vec<EmptyArray>,
    /// Orders the nodes of different trees.
    serial: u64,
    base_uri: Option<Arc<str>>,
    /// Whether `base_uri` is also where the document was loaded from.
    loaded: bool,
    /// Name, system identifier and public identifier.
    unparsed_entities: Vec<[String; 3]>,
    /// Each element's record and the offset of its start tag, if asked for.
    offsets: Vec<(u32, u32)>,
    ids: OnceLock<HashMap<Box<str>, u32>>,
    /// A bit for each bucket of name tags that occurs.
    names: [u64; search::BUCKETS / 64],
    by_name: OnceLock<search::NameIndex>,
    /// Counts the searches that `by_name` would have sped up.
    searches: AtomicU64,
    charge: Charge,
}

impl Document {
    #[inline]
    fn str(&self, span: Span) -> &str {
        &self.text[span.start as usize..(span.start + span.length) as usize]
    }

    #[inline]
    fn bytes(&self, span: Span) -> &[u8] {
        &self.text.as_bytes()[span.start as usize..(span.start + span.length) as usize]
    }

    #[inline]
    fn store(&mut self, text: &str) -> Span {
        let start = self.text.len();
        self.text.push_str(text);
        Span::new(start, self.text.len())
    }

    #[inline]
    fn uri(&self, binding: u32) -> &str {
        match binding {
            NONE => "",
            XML_BINDING => ns::XML,
            _ => self.str(self.bindings[binding as usize].uri),
        }
    }

    /// The nearest binding of `prefix`, from `scope` outwards.
    #[inline]
    fn lookup(&self, mut scope: u32, prefix: &[u8]) -> u32 {
        while let Some(binding) = self.bindings.get(scope as usize) {
            if binding.prefix.length as usize == prefix.len()
                && (prefix.is_empty() || same_bytes(self.bytes(binding.prefix), prefix))
            {
                return if binding.uri.length == 0 { NONE } else { scope };
            }
            scope = binding.outer;
        }
        if prefix == b"xml" { XML_BINDING } else { NONE }
    }

    fn bind(&mut self, prefix: Span, uri: Span, outer: u32) -> u32 {
        self.bindings.push(Binding { prefix, uri, outer });
        self.bindings.len() as u32 - 1
    }

    /// Adds a node that has no name.
    #[inline]
    fn push(&mut self, kind: NodeKind, parent: u32, value: Span) -> u32 {
        let id = self.records.len() as u32;
        let local = Span::default();
        self.records.push(Record {
            kind,
            json: None,
            flags: 0,
            tag: 0,
            prefix: 0,
            local,
            binding: NONE,
            parent,
            end: id + 1,
            value,
        });
        id
    }

    #[inline(always)]
    fn push_named(&mut self, kind: NodeKind, parent: u32, prefix: u16, local: Span, value: Span) -> &mut Record {
        let end = self.records.len() as u32 + 1;
        let tag = name_tag(self.bytes(local));
        self.names[usize::from(tag) % search::BUCKETS / 64] |= 1 << (tag % 64);
        self.records.push_mut(Record {
            kind,
            json: None,
            flags: 0,
            tag,
            prefix,
            local,
            binding: NONE,
            parent,
            end,
            value,
        })
    }

    /// Adds text, joining it to a text node that it follows.
    #[inline]
    fn push_text(&mut self, parent: u32, value: Span) {
        match self.records.last() {
            _ if value.length == 0 => {}
            Some(last) if last.kind == NodeKind::Text && last.parent == parent => self.extend_text(value),
            _ => _ = self.push(NodeKind::Text, parent, value),
        }
    }

    fn extend_text(&mut self, more: Span) {
        let last = self.records.len() - 1;
        let mut value = self.records[last].value;
        if value.start + value.length != more.start {
            let at_end = (value.start + value.length) as usize == self.text.len();
            let mut append = |span: Span| {
                let start = self.text.len() as u32;
                self.text.extend_from_within(span.start as usize..(span.start + span.length) as usize);
                start
            };
            if !at_end {
                value.start = append(value);
            }
            append(more);
        }
        value.length += more.length;
        self.records[last].value = value;
    }

    /// Ends the node `id`, and returns its parent.
    #[inline]
    fn close(&mut self, id: u32) -> u32 {
        let end = self.records.len() as u32;
        let record = &mut self.records[id as usize];
        record.end = end;
        record.parent
    }

    fn size(&self) -> usize {
        self.records.len() * size_of::<Record>() + self.text.len() + self.bindings.len() * size_of::<Binding>()
    }

    fn finish(mut self) -> Node {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        self.serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        self.charge.set(self.size() + size_of::<Document>());
        Node { document: Arc::new(self), id: 0, namespace: 0 }
    }
}

/// The value of an element or document that has no attributes and no namespaces.
const BARE: Span = Span { start: NONE, length: 0 };
