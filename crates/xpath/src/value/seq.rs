//! Sequences.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::Item;
use crate::limits::{Charge, live};
use crate::{Error, Result, fail};

const MAX_ATOMIZED: isize = 512 << 20;

/// An immutable sequence of items, cheap to clone and to slice. It dereferences to a slice.
#[derive(Clone, Debug, Default)]
pub enum Seq {
    #[default]
    Empty,
    One(Item),
    /// Two items or more.
    Many(Shared),
}

#[derive(Clone, Debug)]
pub struct Shared {
    items: Arc<(Vec<Item>, Charge)>,
    range: Range<u32>,
}

impl Seq {
    pub fn slice(&self, range: Range<usize>) -> Seq {
        match self {
            Seq::Many(Shared { items, range: whole }) if range.len() > 1 => {
                let range = whole.start + range.start as u32..whole.start + range.end as u32;
                Seq::Many(Shared { items: items.clone(), range })
            }
            _ => self.get(range).and_then(<[Item]>::first).cloned().into(),
        }
    }

    pub fn into_vec(self) -> Vec<Item> {
        match self {
            Seq::Empty => Vec::new(),
            Seq::One(item) => vec![item],
            Seq::Many(Shared { items, range }) if range.len() == items.0.len() => {
                Arc::try_unwrap(items).map_or_else(|shared| shared.0.clone(), |owned| owned.0)
            }
            many => many.to_vec(),
        }
    }

    #[inline]
    pub fn into_first(self) -> Option<Item> {
        match self {
            Seq::One(item) => Some(item),
            other => other.first().cloned(),
        }
    }

    /// The effective boolean value.
    #[inline]
    pub fn truth(&self) -> Result<bool> {
        match &**self {
            [] => Ok(false),
            [Item::Node(_), ..] => Ok(true),
            [item] => item.truth(),
            [item, ..] => fail!("FORG0006", "a sequence that starts with {} has no boolean value", item.describe()),
        }
    }

    /// The typed values of the items.
    #[inline]
    pub fn atomize(self) -> Result<Seq> {
        match &*self {
            [Item::Node(node)] => Ok(Seq::One(Item::typed_value(node.borrow()))),
            items if items.iter().all(Item::is_atomic) => Ok(self),
            items => {
                let mut atoms = Vec::with_capacity(items.len());
                let before = live();
                for item in items {
                    item.atomize_into(&mut atoms)?;
                    // Nested elements each repeat the text inside them.
                    if live() - before > MAX_ATOMIZED {
                        return Err(Error::limit("the text of a sequence is larger than the limit of 512 MiB"));
                    }
                }
                Ok(atoms.into())
            }
        }
    }

    /// The typed value of a sequence that may have at most one.
    #[inline]
    pub fn atom(self) -> Result<Option<Item>> {
        match self.atomize()? {
            Seq::Empty => Ok(None),
            Seq::One(item) => Ok(Some(item)),
            many => fail!("XPTY0004", "expected at most one value but found {}", many.len()),
        }
    }

    /// What an error message calls this sequence.
    pub fn describe(&self) -> String {
        match &**self {
            [] => "an empty sequence".into(),
            [item] => item.describe(),
            items => format!("a sequence of {} items", items.len()),
        }
    }
}

impl Deref for Seq {
    type Target = [Item];

    #[inline]
    fn deref(&self) -> &[Item] {
        match self {
            Seq::Empty => &[],
            Seq::One(item) => std::slice::from_ref(item),
            Seq::Many(Shared { items, range }) => &items.0[range.start as usize..range.end as usize],
        }
    }
}

impl From<Vec<Item>> for Seq {
    #[inline]
    fn from(mut items: Vec<Item>) -> Seq {
        if items.len() < 2 {
            return items.pop().into();
        }
        let (range, charge) = (0..items.len() as u32, Charge::new(items.capacity() * size_of::<Item>()));
        Seq::Many(Shared { items: Arc::new((items, charge)), range })
    }
}

impl<T: Into<Item>> From<T> for Seq {
    #[inline]
    fn from(item: T) -> Seq {
        Seq::One(item.into())
    }
}

impl<T: Into<Item>> From<Option<T>> for Seq {
    #[inline]
    fn from(item: Option<T>) -> Seq {
        item.map_or(Seq::Empty, |item| Seq::One(item.into()))
    }
}

impl<T: Into<Item>> FromIterator<T> for Seq {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Seq {
        items.into_iter().map(Into::into).collect::<Vec<Item>>().into()
    }
}
