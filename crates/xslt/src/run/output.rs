//! Where instructions write: a serializer, a tree, a sequence or a string. It applies XSLT's rules for the content of
//! a node, and declares the namespaces that names need.

use std::ops::Range;
use std::sync::Arc;

use smol_str::SmolStr;
use xpath::eval::{Collector, Context};
use xpath::limits::Charge;
use xpath::name::{Name, ns, same_bytes, xml_name};
use xpath::serialize::Serializer;
use xpath::tree::{NodeRef, Sink, TreeBuilder};
use xpath::value::{Item, Seq};
use xpath::{Node, NodeKind, Result, fail};

pub struct Output<'o> {
    target: Target<'o>,
    items: Collector,
    base_uri: Option<Arc<str>>,
    open: Vec<Open>,
    /// The namespaces in scope, innermost last.
    bindings: Vec<(SmolStr, SmolStr)>,
    /// The innermost element has no content yet.
    in_tag: bool,
    /// Its attributes, which a later one may still replace: prefix, URI, local name and value in `pending_text`.
    pending: Vec<[Range<usize>; 4]>,
    pending_text: String,
    /// The prefixes that it must not inherit, unless it declares them itself.
    orphans: Vec<SmolStr>,
    after_atomic: bool,
    charge: Charge,
}

enum Target<'o> {
    Serializer(Box<Serializer<'o>>),
    Tree(Box<TreeBuilder>),
    /// A sequence, and the parentless element that is being built for it.
    Items(Option<Box<TreeBuilder>>),
    /// The string values of the items, joined with nothing between them.
    Text(String),
}

#[derive(Clone, Copy)]
struct Open {
    bindings: usize,
    /// Stands for a set of namespaces that are all in scope here, so that a child with the same set can skip it.
    set: (u64, usize),
    /// The binding that the element's own name relies on.
    own: Option<usize>,
    inherit: bool,
}

const NO_SET: (u64, usize) = (0, 0);

macro_rules! send {
    ($output:expr, $method:ident($($argument:expr),*)) => {
        match &mut $output.target {
            Target::Serializer(sink) => sink.$method($($argument),*),
            Target::Tree(sink) | Target::Items(Some(sink)) => sink.$method($($argument),*),
            _ => {}
        }
    };
}

impl<'o> Output<'o> {
    #[inline]
    fn new(target: Target<'o>, base_uri: Option<Arc<str>>) -> Output<'o> {
        Output {
            target,
            items: Collector::default(),
            base_uri,
            open: Vec::new(),
            bindings: Vec::new(),
            in_tag: false,
            pending: Vec::new(),
            pending_text: String::new(),
            orphans: Vec::new(),
            after_atomic: false,
            charge: Charge::default(),
        }
    }

    pub fn serializer(serializer: Serializer<'o>) -> Output<'o> {
        Output::new(Target::Serializer(Box::new(serializer)), None)
    }

    pub fn tree(base_uri: Option<Arc<str>>) -> Output<'o> {
        Output::new(Target::Tree(Box::new(TreeBuilder::document(base_uri))), None)
    }

    #[inline]
    pub fn items(base_uri: Option<Arc<str>>) -> Output<'o> {
        Output::new(Target::Items(None), base_uri)
    }

    pub fn string() -> Output<'o> {
        Output::new(Target::Text(String::new()), None)
    }

    /// The items, or the document node of a tree.
    #[inline]
    pub fn into_items(self) -> Seq {
        if let Target::Tree(tree) = self.target { tree.finish().into() } else { self.items.finish() }
    }

    pub fn into_string(self) -> String {
        if let Target::Text(text) = self.target { text } else { String::new() }
    }

    pub fn into_serializer(self) -> Option<Serializer<'o>> {
        if let Target::Serializer(serializer) = self.target { Some(*serializer) } else { None }
    }

    /// Counts what has been written against the memory limit.
    #[inline]
    pub fn account(&mut self, cx: &mut Context<'_>) -> Result<()> {
        let size = self.pending_text.len()
            + match &self.target {
                Target::Serializer(serializer) => serializer.size(),
                Target::Tree(tree) | Target::Items(Some(tree)) => tree.size(),
                Target::Text(text) => text.len(),
                Target::Items(None) => 0,
            };
        if size < 4096 {
            return cx.tick(1);
        }
        self.charge.set(size);
        // A tree's offsets are 32 bits wide.
        if size > 1 << 31 { Err(cx.too_large()) } else { cx.room(0).and_then(|()| cx.tick(1)) }
    }

    /// Whether each thing written now is an item of its own, with no parent.
    #[inline]
    pub fn is_loose(&self) -> bool {
        self.open.is_empty() && matches!(self.target, Target::Items(_) | Target::Text(_))
    }

    /// Whether this is directly inside a document node.
    pub fn is_at_top(&self) -> bool {
        self.open.is_empty() && !self.is_loose()
    }

    /// Starts an element, and declares its own namespace.
    #[inline]
    pub fn start(&mut self, name: Name<'_>, inherit: bool) {
        self.start_tag(name, inherit);
        self.declare_own(name);
    }

    /// Starts a literal result element, whose list of namespaces covers all its names.
    #[inline]
    pub fn start_literal(
        &mut self,
        name: Name<'_>,
        namespaces: &Arc<[(SmolStr, SmolStr)]>,
        inherit: bool,
        sealed: bool,
    ) {
        let set = (0, Arc::as_ptr(namespaces).cast::<u8>() as usize);
        if self.start_tag(name, inherit) != set {
            namespaces.iter().for_each(|(prefix, uri)| self.declare(prefix, uri));
        }
        let own = if sealed { None } else { self.find(name.prefix) };
        if let Some(open) = self.open.last_mut() {
            (open.set, open.own) = (set, own);
        }
    }

    /// Starts a copy of an element.
    #[inline]
    pub fn start_copy(&mut self, node: NodeRef<'_>, namespaces: bool, inherit: bool) {
        if self.is_loose() {
            self.target_copy(node);
        }
        if node.json_kind().is_some() {
            return self.start(Name::local(&xml_name(node.local_name())), inherit);
        }
        let (name, (tree, scope)) = (node.name(), node.scope_key());
        let set = if namespaces { (tree, scope as usize) } else { NO_SET };
        if self.start_tag(name, inherit) != set && namespaces {
            node.namespaces().for_each(|(prefix, uri)| self.declare(prefix, uri));
        }
        self.declare_own(name);
        if let Some(open) = self.open.last_mut() {
            open.set = set;
        }
    }

    /// A parentless copy keeps the base URI of its original.
    fn target_copy(&mut self, node: NodeRef<'_>) {
        if let Target::Items(tree) = &mut self.target {
            let own_base = node.attribute(ns::XML, "base").is_some_and(|base| !xpath::uri::is_absolute(base));
            *tree = Some(Box::new(TreeBuilder::new(if own_base { self.base_uri.clone() } else { node.base_uri() })));
        }
    }

    /// Returns the set of namespaces that the new element already has in scope.
    #[inline]
    fn start_tag(&mut self, name: Name<'_>, inherit: bool) -> (u64, usize) {
        self.content();
        if let Target::Items(tree @ None) = &mut self.target {
            *tree = Some(Box::new(TreeBuilder::new(self.base_uri.clone())));
        }
        send!(self, start_element(name));
        self.in_tag = true;
        let parent = self.open.last().copied();
        self.open.push(Open { bindings: self.bindings.len(), set: NO_SET, own: None, inherit });
        match parent {
            Some(Open { inherit: false, bindings, .. }) => self.disinherit(bindings),
            Some(parent) => return parent.set,
            None => {}
        }
        NO_SET
    }

    #[cold]
    fn disinherit(&mut self, first: usize) {
        self.orphans = self.bindings[first..].iter().map(|(prefix, _)| prefix.clone()).collect();
    }

    #[inline]
    fn find(&self, prefix: &str) -> Option<usize> {
        self.bindings.iter().rposition(|(known, _)| same_bytes(known.as_bytes(), prefix.as_bytes()))
    }

    #[inline]
    fn uri_of(&self, prefix: &str) -> &str {
        self.find(prefix).map_or(if prefix == "xml" { ns::XML } else { "" }, |index| &self.bindings[index].1)
    }

    #[inline]
    fn declare_own(&mut self, name: Name<'_>) {
        self.declare(name.prefix, name.uri);
        let own = self.find(name.prefix);
        if let Some(open) = self.open.last_mut() {
            open.own = own;
        }
    }

    #[inline]
    fn declare(&mut self, prefix: &str, uri: &str) {
        if !self.orphans.is_empty() {
            self.orphans.retain(|orphan| orphan != prefix);
        }
        if !same_bytes(self.uri_of(prefix).as_bytes(), uri.as_bytes()) {
            self.bindings.push((prefix.into(), uri.into()));
            send!(self, namespace(prefix, uri));
        }
    }

    /// Ends the start tag, if it is still open.
    #[inline]
    fn content(&mut self) {
        self.after_atomic = false;
        if std::mem::take(&mut self.in_tag) && !(self.pending.is_empty() && self.orphans.is_empty()) {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let (mut pending, mut text) = (std::mem::take(&mut self.pending), std::mem::take(&mut self.pending_text));
        for [prefix, uri, ..] in pending.iter_mut().filter(|[_, uri, ..]| !uri.is_empty()) {
            if let Some(other) = self.attribute_prefix(&text[prefix.clone()], &text[uri.clone()]) {
                *prefix = text.len()..text.len() + other.len();
                text.push_str(&other);
            }
        }
        while let Some(orphan) = self.orphans.pop() {
            self.declare(&orphan, "");
            self.forget_set();
        }
        for ranges in pending.drain(..) {
            let [prefix, uri, local, value] = ranges.map(|range| &text[range]);
            send!(self, attribute(Name { prefix, uri, local }, value));
        }
        text.clear();
        (self.pending, self.pending_text) = (pending, text);
    }

    fn forget_set(&mut self) {
        if let Some(open) = self.open.last_mut() {
            open.set = NO_SET;
        }
    }

    /// Declares an attribute's namespace, and returns another prefix if its own cannot be used.
    fn attribute_prefix(&mut self, prefix: &str, uri: &str) -> Option<SmolStr> {
        let bound = self.uri_of(prefix);
        if !prefix.is_empty() && (bound == uri || bound.is_empty()) {
            self.declare(prefix, uri);
            return None;
        }
        let existing = self
            .bindings
            .iter()
            .map(|(known, _)| known)
            .find(|known| !known.is_empty() && self.uri_of(known) == uri)
            .cloned();
        let stem = if prefix.is_empty() { "ns".into() } else { format!("{prefix}_") };
        let mut unused = (usize::from(!prefix.is_empty())..).map(|number| SmolStr::from(format!("{stem}{number}")));
        let other = existing.or_else(|| unused.find(|candidate| self.uri_of(candidate).is_empty()))?;
        self.declare(&other, uri);
        Some(other)
    }

    #[inline]
    pub fn end(&mut self, cx: &mut Context<'_>) -> Result<()> {
        self.end_element();
        match &mut self.target {
            Target::Items(tree) if self.open.is_empty() => {
                self.items.extend(cx, tree.take().map(|tree| tree.finish()).into())
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn end_element(&mut self) {
        self.content();
        send!(self, end_element());
        if let Some(open) = self.open.pop() {
            self.bindings.truncate(open.bindings);
        }
    }

    fn loose(&mut self, cx: &mut Context<'_>, kind: NodeKind, name: Name<'_>, value: &str) -> Result<()> {
        match &mut self.target {
            Target::Text(text) => cx.append(text, value),
            _ => self.items.push(cx, TreeBuilder::leaf(kind, name, value, self.base_uri.clone()).into()),
        }
    }

    fn check_in_tag(&self, what: &str, name: &str) -> Result<()> {
        match (self.open.is_empty(), self.in_tag) {
            (true, _) => fail!("XTDE0420", "{what} {name} has no element to belong to"),
            (_, false) => fail!("XTDE0410", "{what} {name} comes after the element's content"),
            _ => Ok(()),
        }
    }

    pub fn attribute(&mut self, cx: &mut Context<'_>, name: Name<'_>, value: &str) -> Result<()> {
        if self.is_loose() {
            let prefix = if name.prefix.is_empty() && !name.uri.is_empty() { "ns0" } else { name.prefix };
            return self.loose(cx, NodeKind::Attribute, Name { prefix, ..name }, value);
        }
        self.check_in_tag("attribute", name.local)?;
        cx.tick(self.pending.len())?;
        self.after_atomic = false;
        self.add_attribute(name, value);
        Ok(())
    }

    fn add_attribute(&mut self, name: Name<'_>, value: &str) {
        let text = &mut self.pending_text;
        let ranges = [name.prefix, name.uri, name.local, value].map(|part| {
            text.push_str(part);
            text.len() - part.len()..text.len()
        });
        match self
            .pending
            .iter_mut()
            .find(|[_, uri, local, _]| text[local.clone()] == *name.local && text[uri.clone()] == *name.uri)
        {
            Some(earlier) => *earlier = ranges,
            None => self.pending.push(ranges),
        }
    }

    /// Writes an attribute that nothing can replace, and whose namespace is declared.
    #[inline]
    pub fn sealed_attribute(&mut self, name: Name<'_>, value: &str) {
        if self.orphans.is_empty() { send!(self, attribute(name, value)) } else { self.add_attribute(name, value) }
    }

    pub fn namespace(&mut self, cx: &mut Context<'_>, prefix: &str, uri: &str) -> Result<()> {
        if self.is_loose() {
            return self.loose(cx, NodeKind::Namespace, Name::local(prefix), uri);
        }
        self.check_in_tag("namespace", prefix)?;
        self.after_atomic = false;
        let (index, open) = (self.find(prefix), self.open[self.open.len() - 1]);
        if self.uri_of(prefix) != uri {
            if prefix.is_empty() && index == open.own && self.uri_of("").is_empty() {
                fail!("XTDE0440", "an element in no namespace cannot have a default namespace");
            } else if index.is_some_and(|index| index >= open.bindings || Some(index) == open.own) {
                fail!("XTDE0430", "prefix \"{prefix}\" is bound to both {} and {uri}", self.uri_of(prefix));
            }
            self.forget_set();
        }
        self.declare(prefix, uri);
        Ok(())
    }

    /// Writes a text node. With `raw`, a serializer does not escape it.
    #[inline]
    pub fn text(&mut self, cx: &mut Context<'_>, text: &str, raw: bool) -> Result<()> {
        if text.len() > 4096 {
            cx.room(text.len()).and_then(|()| cx.tick(text.len() / 64)).and_then(|()| self.account(cx))?;
        }
        if self.is_loose() {
            return self.loose(cx, NodeKind::Text, Name::local(""), text);
        }
        self.after_atomic = false;
        if !text.is_empty() {
            self.content();
            match &mut self.target {
                Target::Serializer(serializer) if raw => serializer.raw_text(text),
                Target::Text(all) => all.push_str(text),
                _ => send!(self, text(text)),
            }
        }
        Ok(())
    }

    /// Writes a comment, or with a target, a processing instruction.
    pub fn note(&mut self, cx: &mut Context<'_>, target: Option<&str>, text: &str) -> Result<()> {
        if self.is_loose() {
            return self.loose(
                cx,
                if target.is_some() { NodeKind::ProcessingInstruction } else { NodeKind::Comment },
                Name::local(target.unwrap_or("")),
                text,
            );
        }
        self.content();
        match target {
            Some(target) => send!(self, processing_instruction(target, text)),
            None => send!(self, comment(text)),
        }
        Ok(())
    }

    /// Adds a sequence. Nodes keep their identity if they stay parentless.
    #[inline]
    pub fn sequence(&mut self, cx: &mut Context<'_>, items: Seq) -> Result<()> {
        match self.target {
            Target::Items(None) => self.items.extend(cx, items),
            _ => items.iter().try_for_each(|item| self.item(cx, item)),
        }
    }

    pub fn item(&mut self, cx: &mut Context<'_>, item: &Item) -> Result<()> {
        match (item, &self.target) {
            (_, Target::Items(None)) => self.items.push(cx, item.clone()),
            (Item::Node(node), _) => self.copy(cx, node.borrow(), true),
            (Item::Array(_), _) => {
                let mut flat = Collector::default();
                xpath::functions::flatten(cx, std::slice::from_ref(item), &mut flat)?;
                self.sequence(cx, flat.finish())
            }
            (Item::Map(_) | Item::Function(_), _) => fail!(
                if self.is_loose() { "FOTY0013" } else { "XTDE0450" },
                "{} cannot be the content of a node",
                item.describe()
            ),
            _ => {
                if self.after_atomic && !self.is_loose() {
                    self.text(cx, " ", false)?;
                }
                self.text(cx, &item.string(), false)?;
                self.after_atomic = true;
                self.account(cx)
            }
        }
    }

    /// Writes a deep copy.
    pub fn copy(&mut self, cx: &mut Context<'_>, node: NodeRef<'_>, namespaces: bool) -> Result<()> {
        match node.kind() {
            NodeKind::Text => self.text(cx, node.text(), false),
            NodeKind::Attribute => self.attribute(cx, node.name(), node.text()),
            NodeKind::Namespace => self.namespace(cx, node.local_name(), node.text()),
            NodeKind::Comment => self.note(cx, None, node.text()),
            NodeKind::ProcessingInstruction => self.note(cx, Some(node.local_name()), node.text()),
            _ if matches!(self.target, Target::Text(_)) => self.text(cx, &node.string_value(), false),
            NodeKind::Document if self.is_loose() => {
                let mut tree = Output::tree(node.base_uri());
                tree.copy(cx, node, namespaces)?;
                self.sequence(cx, tree.into_items())
            }
            NodeKind::Document => {
                self.after_atomic = false;
                node.children().try_for_each(|child| self.copy(cx, child, namespaces))
            }
            NodeKind::Element => {
                self.start_copy(node, namespaces, true);
                let mut copier = Copier { output: self, namespaces };
                node.attributes().for_each(|attribute| copier.attribute(attribute.name(), attribute.text()));
                node.send_children(&mut copier);
                cx.tick(node.weight())?;
                self.end(cx).and_then(|()| self.account(cx))
            }
        }
    }

    /// A parentless deep copy of a node.
    pub fn copy_of(cx: &mut Context<'_>, node: NodeRef<'_>) -> Result<Option<Node>> {
        let mut output = Output::items(node.base_uri());
        output.copy(cx, node, true)?;
        Ok(output.into_items().first().and_then(Item::node).map(NodeRef::owned))
    }
}

/// Passes the inside of a copied element to an [`Output`].
struct Copier<'a, 'o> {
    output: &'a mut Output<'o>,
    namespaces: bool,
}

impl Sink for Copier<'_, '_> {
    #[inline]
    fn start_element(&mut self, name: Name<'_>) {
        self.output.start(name, true);
    }

    fn namespace(&mut self, prefix: &str, uri: &str) {
        if self.namespaces {
            self.output.declare(prefix, uri);
        }
    }

    #[inline]
    fn attribute(&mut self, name: Name<'_>, value: &str) {
        if self.namespaces { self.output.sealed_attribute(name, value) } else { self.output.add_attribute(name, value) }
    }

    #[inline]
    fn end_element(&mut self) {
        self.output.end_element();
    }

    #[inline]
    fn text(&mut self, text: &str) {
        self.output.content();
        send!(self.output, text(text));
    }

    fn comment(&mut self, text: &str) {
        self.output.content();
        send!(self.output, comment(text));
    }

    fn processing_instruction(&mut self, target: &str, text: &str) {
        self.output.content();
        send!(self.output, processing_instruction(target, text));
    }
}
