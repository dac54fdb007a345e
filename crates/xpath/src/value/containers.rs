//! Maps, arrays and function items.

use std::fmt;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::{Item, Key, Seq, SeqType};
use crate::eval::Context;
use crate::limits::{Charge, deep};
use crate::name::QName;
use crate::{Error, Result, fail};

/// Containers share their members, so a few steps can build one that would take years to walk.
const MAX_FLAT_SIZE: usize = 50_000_000;

/// The number of items in `value` at any depth.
fn flat_size(value: &Seq) -> usize {
    let size = |item: &Item| match item {
        Item::Array(array) => array.flat_size,
        Item::Map(map) => map.flat_size,
        _ => 0,
    };
    value.iter().fold(value.len(), |sum, item| sum.saturating_add(size(item)))
}

fn check_flat_size(size: usize) -> Result<()> {
    if size > MAX_FLAT_SIZE {
        return Err(Error::limit(format!("a map or array holds more than the limit of {MAX_FLAT_SIZE} items")));
    }
    Ok(())
}

type Entries = IndexMap<Key, (Item, Seq), foldhash::fast::RandomState>;

/// A map. Its entries keep the order in which they were first added.
#[derive(Debug, Default)]
pub struct Map {
    entries: Entries,
    /// The map that [`Map::with`] added `entries` to.
    under: Option<Arc<Map>>,
    /// The entries of all the layers, once they are needed together.
    merged: OnceLock<Entries>,
    /// At least the number of items at any depth.
    flat_size: usize,
    charge: Charge,
}

impl Map {
    pub fn with_capacity(entries: usize) -> Map {
        Map {
            entries: IndexMap::with_capacity_and_hasher(entries, Default::default()),
            under: None,
            merged: OnceLock::new(),
            flat_size: 0,
            charge: Charge::default(),
        }
    }

    pub fn get(&self, key: &Item) -> Option<&Seq> {
        let key = Key::exact(key);
        self.layers().find_map(|layer| layer.entries.get(&key)).map(|(_, value)| value)
    }

    fn layers(&self) -> impl Iterator<Item = &Map> {
        std::iter::successors(Some(self), |map| map.under.as_deref())
    }

    /// A map with one entry more. It shares most of `base`: each layer is at least twice the size of the one above it,
    /// so building a map entry by entry does not copy it each time.
    pub fn with(base: &Arc<Map>, key: Item, value: Seq) -> Map {
        let (mut count, mut under) = (1, Some(base));
        let mut absorbed = Vec::new();
        while let Some(layer) = under.filter(|layer| layer.entries.len() <= 8.max(2 * count)) {
            count += layer.entries.len();
            absorbed.push(layer);
            under = layer.under.as_ref();
        }
        let mut map = Map::with_capacity(count);
        map.entries.extend(
            absorbed.iter().rev().flat_map(|layer| &layer.entries).map(|(key, entry)| (key.clone(), entry.clone())),
        );
        map.flat_size = base.flat_size;
        map.insert(key, value);
        map.under = under.cloned();
        map
    }

    fn all(&self) -> &Entries {
        if self.under.is_none() {
            return &self.entries;
        }
        self.merged.get_or_init(|| {
            let layers: Vec<&Map> = self.layers().collect();
            layers
                .iter()
                .rev()
                .flat_map(|layer| &layer.entries)
                .map(|(key, entry)| (key.clone(), entry.clone()))
                .collect()
        })
    }

    /// The value of a string key.
    pub fn field(&self, key: &str) -> Option<&Seq> {
        self.get(&key.into())
    }

    /// Sets the value of an atomic key in a map that is being built, and returns the value it had.
    pub fn insert(&mut self, key: Item, value: Seq) -> Option<Seq> {
        self.flat_size = self.flat_size.saturating_add(flat_size(&value));
        let old = self.entries.insert(Key::exact(&key), (key, value));
        self.charge.set(self.entries.capacity() * size_of::<(Key, Item, Seq, usize)>());
        old.map(|(_, value)| value)
    }

    pub fn without(&self, keys: &[Item]) -> Map {
        let keys: foldhash::HashSet<Key> = keys.iter().map(Key::exact).collect();
        self.all().iter().filter(|(key, _)| !keys.contains(key)).map(|(_, entry)| entry.clone()).collect()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &(Item, Seq)> {
        self.all().values()
    }

    /// Call this before walking everything that the map holds.
    pub fn check_flat_size(&self) -> Result<()> {
        check_flat_size(self.flat_size)
    }
}

impl<K: Into<Item>> FromIterator<(K, Seq)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Seq)>>(entries: I) -> Map {
        let mut map = Map::default();
        entries.into_iter().for_each(|(key, value)| drop(map.insert(key.into(), value)));
        map
    }
}

#[derive(Debug)]
pub struct Array {
    members: Vec<Seq>,
    flat_size: usize,
    _charge: Charge,
}

impl Array {
    pub fn new(members: Vec<Seq>) -> Array {
        let flat_size = members.iter().map(flat_size).fold(0, usize::saturating_add);
        Array { _charge: Charge::new(members.capacity() * size_of::<Seq>() + size_of::<Array>()), flat_size, members }
    }

    pub fn members(&self) -> &[Seq] {
        &self.members
    }

    /// The index of the member at a position that counts from 1.
    pub fn index(&self, position: &Item) -> Result<usize> {
        match position {
            Item::Integer(position, _) if (1..=self.members.len() as i64).contains(position) => {
                Ok(*position as usize - 1)
            }
            _ => fail!("FOAY0001", "position {} is outside an array of {}", position.string(), self.members.len()),
        }
    }

    /// Call this before walking everything that the array holds.
    pub fn check_flat_size(&self) -> Result<()> {
        check_flat_size(self.flat_size)
    }
}

type Body = Box<dyn Fn(&mut Context<'_>, Vec<Seq>) -> Result<Seq> + Send + Sync>;

/// A function item. Its body receives arguments that already have the parameters' types.
pub struct Function {
    pub name: Option<QName>,
    pub parameters: Vec<SeqType>,
    pub result: SeqType,
    body: Option<Body>,
    _charge: Charge,
}

impl Function {
    pub fn new(
        name: Option<QName>,
        parameters: Vec<SeqType>,
        result: SeqType,
        body: impl Fn(&mut Context<'_>, Vec<Seq>) -> Result<Seq> + Send + Sync + 'static,
    ) -> Function {
        Function {
            name,
            parameters,
            result,
            body: Some(Box::new(body)),
            _charge: Charge::new(2 * size_of::<Function>()),
        }
    }

    pub(crate) fn run(&self, cx: &mut Context<'_>, arguments: Vec<Seq>) -> Result<Seq> {
        self.body.as_ref().map_or(Ok(Seq::Empty), |body| body(cx, arguments))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}#{}", self.name, self.parameters.len())
    }
}

// These three nest without limit, so dropping one must not run out of stack.

/// A container with this few items cannot nest deeply.
const SHALLOW: usize = 64;

impl Drop for Map {
    fn drop(&mut self) {
        if self.flat_size > SHALLOW {
            deep(|| (self.entries, self.under, self.merged) = Default::default());
        }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        if self.flat_size > SHALLOW {
            deep(|| self.members.clear());
        }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        deep(|| self.body = None);
    }
}
