//! The dynamic context.

use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;

use crate::functions::regex::Regex;
use crate::limits::{Limits, deep, live};
use crate::name::QName;
use crate::syntax::{HostCall, Statics, Target};
use crate::tree::{Node, XmlOptions, parse_xml_with};
use crate::value::{DateTime, Item, Seq, Text};
use crate::{Error, Result, fail};

/// What an expression can reach outside itself. By default that is nothing: no file and no network.
pub trait Host {
    /// The value of an [`Expr::Global`](crate::syntax::Expr::Global).
    fn global(&self, _cx: &mut Context<'_>, index: usize) -> Result<Seq> {
        fail!("XPDY0002", "global variable {index} has no value")
    }

    /// Answers an [`Expr::Host`](crate::syntax::Expr::Host). The arguments are not yet converted to any type.
    fn call(&self, _cx: &mut Context<'_>, call: &HostCall, _focus: Focus<'_>, _arguments: &mut [Seq]) -> Result<Seq> {
        fail!("XPST0017", "function {}() is not available", call.name)
    }

    /// Finds a host function for `fn:function-lookup`.
    fn function(&self, _name: &QName, _arity: usize, _statics: &Arc<Statics>) -> Option<Target> {
        None
    }

    /// The bytes at a resolved URI, or why there are none.
    fn read(&self, _uri: &str) -> Result<Vec<u8>, String> {
        Err("there is nothing to read from".into())
    }

    /// The document at a resolved URI. It is asked once for each.
    fn document(&self, uri: &str) -> Result<Node> {
        load_document(self.read(uri), uri)
    }

    /// Receives the text of `fn:trace`.
    fn trace(&self, _text: &str) {}
}

/// Parses what [`Host::read`] gave.
pub fn load_document(bytes: Result<Vec<u8>, String>, uri: &str) -> Result<Node> {
    let unreadable = |cause: String| Error::new("FODC0002", format!("cannot read \"{uri}\": {cause}"));
    let bytes = bytes.map_err(unreadable)?;
    let options = XmlOptions { base_uri: Some(uri.into()), loaded: true, ..XmlOptions::default() };
    let parsed = crate::decode(&bytes, None, true, None).and_then(|text| parse_xml_with(&text, options));
    parsed.map_err(|error| unreadable(error.to_string()))
}

/// A host that offers nothing.
pub struct NoHost;

impl Host for NoHost {}

/// The context item, position and size.
#[derive(Clone, Copy, Debug, Default)]
pub struct Focus<'a> {
    pub item: Option<&'a Item>,
    pub position: usize,
    /// May be 0 for an expression that does not read it.
    pub size: usize,
}

impl<'a> Focus<'a> {
    #[inline]
    pub fn on(item: &'a Item) -> Focus<'a> {
        Focus::at(item, 1, 1)
    }

    #[inline]
    pub fn at(item: &'a Item, position: usize, size: usize) -> Focus<'a> {
        Focus { item: Some(item), position, size }
    }

    #[inline]
    pub fn item(self) -> Result<&'a Item> {
        self.item.ok_or_else(|| Error::new("XPDY0002", "there is no context item here"))
    }

    #[inline]
    pub fn node(self) -> Result<&'a Node> {
        match self.item()? {
            Item::Node(node) => Ok(node),
            other => Err(not_a_node("XPTY0020", other)),
        }
    }
}

#[cold]
pub(crate) fn not_a_node(code: &str, item: &Item) -> Error {
    Error::new(code, format!("expected a node but found {}", item.describe()))
}

/// Units of work between two looks at the clock.
const FUEL: isize = 256;

/// The state of one evaluation or transformation.
pub struct Context<'h> {
    pub host: &'h dyn Host,
    /// The variables of every active call. The current frame starts at `base`, and grows as slots are set.
    stack: Vec<Seq>,
    base: usize,
    depth: usize,
    limits: Limits,
    fuel: isize,
    started: Option<Instant>,
    memory_floor: isize,

    caches: Option<Box<Caches>>,
}

#[derive(Default)]
pub(crate) struct Caches {
    now: Option<DateTime>,
    documents: HashMap<String, Node>,
    /// The last inputs and value of each [`Memo`](crate::syntax::Memo).
    pub memos: HashMap<u64, (Vec<Seq>, Seq)>,
    pub tree_numbers: HashMap<u64, u64>,
    pub regexes: HashMap<(Text, Text), Arc<Regex>>,
}

impl<'h> Context<'h> {
    #[inline]
    pub fn new(host: &'h dyn Host, limits: Limits) -> Context<'h> {
        let stack = Vec::new();
        Context {
            host,
            stack,
            base: 0,
            depth: 0,
            limits,
            fuel: FUEL,
            started: None,
            memory_floor: live(),

            caches: None,
        }
    }

    #[inline]
    pub fn get(&self, slot: usize) -> &Seq {
        self.stack.get(self.base + slot).unwrap_or(&Seq::Empty)
    }

    /// The slots of the current frame.
    pub fn variables(&self) -> &[Seq] {
        &self.stack[self.base..]
    }

    #[inline]
    pub fn set(&mut self, slot: usize, value: Seq) {
        match self.stack.get_mut(self.base + slot) {
            Some(place) => *place = value,
            None => {
                self.stack.resize(self.base + slot, Seq::Empty);
                self.stack.push(value);
            }
        }
    }

    /// Runs `work` in a new frame of variables, one call deeper.
    #[inline]
    pub fn frame<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= self.limits.depth {
            return Err(self.too_deep());
        }
        self.tick(1)?;
        let outer = std::mem::replace(&mut self.base, self.stack.len());
        self.depth += 1;
        let result = deep(|| work(self));
        self.depth -= 1;
        self.stack.truncate(self.base);
        self.base = outer;
        result
    }

    #[cold]
    fn too_deep(&self) -> Error {
        Error::limit(format!("calls nest deeper than the limit of {}; the recursion may be endless", self.limits.depth))
    }

    /// Counts work done, and now and then checks the limits on time and memory.
    #[inline]
    pub fn tick(&mut self, work: usize) -> Result<()> {
        self.fuel -= work as isize;
        if self.fuel < 0 { self.check() } else { Ok(()) }
    }

    #[cold]
    fn check(&mut self) -> Result<()> {
        self.fuel = FUEL;
        if self.started.get_or_insert_with(Instant::now).elapsed() > self.limits.time {
            return Err(Error::limit(format!("it ran longer than the time limit of {:?}", self.limits.time)));
        }
        self.room(0)
    }

    /// The bytes that may still be used.
    #[inline]
    pub fn spare(&self) -> usize {
        self.limits.memory.saturating_sub(live().wrapping_sub(self.memory_floor).max(0) as usize)
    }

    /// Fails unless `bytes` more fit within the memory limit.
    #[inline]
    pub fn room(&self, bytes: usize) -> Result<()> {
        if bytes < self.spare() { Ok(()) } else { Err(self.too_large()) }
    }

    #[cold]
    pub fn too_large(&self) -> Error {
        Error::limit(format!("it needs more than the memory limit of {} MiB", self.limits.memory >> 20))
    }

    /// Appends to a sequence that is being built, within the memory limit.
    #[inline]
    pub fn extend(&mut self, items: &mut Vec<Item>, more: Seq) -> Result<()> {
        if items.len() + more.len() > items.capacity() {
            self.room((items.len() + more.len()) * 2 * size_of::<Item>())?;
        }
        match more {
            Seq::Empty => {}
            Seq::One(item) => items.push(item),
            many => {
                self.tick(many.len())?;
                items.extend_from_slice(&many);
            }
        }
        Ok(())
    }

    /// Appends to a string that is being built, within the memory limit.
    #[inline]
    pub fn append(&self, out: &mut String, text: &str) -> Result<()> {
        if out.len() + text.len() > out.capacity() {
            self.room((out.len() + text.len()).max(out.capacity() * 2))?;
        }
        out.push_str(text);
        Ok(())
    }

    pub(crate) fn caches(&mut self) -> &mut Caches {
        self.caches.get_or_insert_default()
    }

    /// The current time, which stays the same throughout.
    pub fn now(&mut self) -> DateTime {
        *self.caches().now.get_or_insert_with(DateTime::now)
    }

    pub fn set_now(&mut self, time: std::time::SystemTime) {
        self.caches().now = Some(DateTime::at(time));
    }

    /// Makes `fn:doc` give this node for this URI.
    pub fn remember_document(&mut self, uri: &str, document: Node) {
        self.caches().documents.insert(uri.into(), document);
    }

    /// The document at a resolved URI, which is the same node each time.
    pub fn document(&mut self, uri: &str) -> Result<Node> {
        if let Some(known) = self.caches().documents.get(uri) {
            return Ok(known.clone());
        }
        let document = self.host.document(uri)?;
        self.caches().documents.insert(uri.into(), document.clone());
        self.tick(FUEL as usize).map(|()| document)
    }
}
