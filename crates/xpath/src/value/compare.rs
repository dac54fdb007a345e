//! Equality and order of values, and hashable keys for maps, groups and indexes.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Collation, Duration, Item, Text, Type, cast_text};
use crate::limits::deep;
use crate::name::QName;
use crate::tree::{NodeKind, NodeRef};
use crate::{Error, Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// Whether the comparison holds for this order. `None` stands for NaN.
    #[inline]
    pub fn holds(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else { return self == Comparison::NotEqual };
        match self {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        }
    }

    #[inline]
    pub fn needs_order(self) -> bool {
        !matches!(self, Comparison::Equal | Comparison::NotEqual)
    }

    /// The comparison that gives the same answer with its operands swapped.
    pub fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::LessOrEqual => Comparison::GreaterOrEqual,
            Comparison::Greater => Comparison::Less,
            Comparison::GreaterOrEqual => Comparison::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

/// The outer `None` means that the values cannot be compared.
#[inline]
fn order(left: &Item, right: &Item, ordered: bool, collation: Collation) -> Option<Option<Ordering>> {
    Some(Some(match (left, right) {
        (Item::String(a, _), Item::String(b, _)) => collation.compare(a, b),
        (Item::Integer(a, _), Item::Integer(b, _)) => a.cmp(b),
        (Item::Double(_), _) | (_, Item::Double(_)) => return Some(left.double()?.partial_cmp(&right.double()?)),
        (Item::Float(_), _) | (_, Item::Float(_)) => return Some(left.float()?.partial_cmp(&right.float()?)),
        (Item::Integer(..) | Item::Decimal(..), _) => left.decimal()?.cmp(&right.decimal()?),
        (Item::Boolean(a), Item::Boolean(b)) => a.cmp(b),
        (Item::Duration(a, of), Item::Duration(b, other)) if !ordered || of == other && *of != Type::Duration => {
            a.cmp(b)
        }
        (Item::DateTime(a, of), Item::DateTime(b, other))
            if of.primitive() == other.primitive() && (!ordered || (*of as u8) < Type::GYearMonth as u8) =>
        {
            a.instant().cmp(&b.instant())
        }
        (Item::Binary(a, of), Item::Binary(b, other)) if of == other => a.cmp(b),
        (Item::QName(a), Item::QName(b)) if !ordered => return Some((a == b).then_some(Ordering::Equal)),
        _ => return None,
    }))
}

#[cold]
fn incomparable(left: &Item, right: &Item) -> Error {
    Error::new("XPTY0004", format!("cannot compare {} with {}", left.describe(), right.describe()))
}

/// A value comparison of two atomic values. Untyped values count as strings.
#[inline]
pub fn compare(comparison: Comparison, left: &Item, right: &Item, collation: Collation) -> Result<bool> {
    let order = order(left, right, comparison.needs_order(), collation).ok_or_else(|| incomparable(left, right))?;
    Ok(comparison.holds(order))
}

/// Like `eq`, but false for values that cannot be compared.
pub fn equal(left: &Item, right: &Item, collation: Collation) -> bool {
    order(left, right, false, collation) == Some(Some(Ordering::Equal))
}

/// The order of sort keys: NaN comes first.
#[inline]
pub fn sort_order(left: &Item, right: &Item, collation: Collation) -> Result<Ordering> {
    let order = order(left, right, true, collation).ok_or_else(|| incomparable(left, right))?;
    Ok(order.unwrap_or_else(|| right.is_nan().cmp(&left.is_nan())))
}

/// One pair of a general comparison: an untyped value takes the other's type.
#[inline]
pub fn general_compare(comparison: Comparison, left: &Item, right: &Item, collation: Collation) -> Result<bool> {
    let like = |text: &str, other: &Item| {
        let of = other.atomic_type().unwrap_or(Type::String);
        cast_text(
            text,
            if other.is_numeric() {
                Type::Double
            } else if of.is(Type::Duration) {
                of
            } else {
                of.primitive()
            },
        )
    };
    match (left, right) {
        (Item::String(..), Item::String(..)) => compare(comparison, left, right, collation),
        (Item::String(text, Type::UntypedAtomic), _) => compare(comparison, &like(text, right)?, right, collation),
        (_, Item::String(text, Type::UntypedAtomic)) => compare(comparison, left, &like(text, left)?, collation),
        _ => compare(comparison, left, right, collation),
    }
}

/// An atomic value in a form that can be hashed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Text(Text),
    Boolean(bool),
    Integer(i64),
    /// The bits of a double that is not an `Integer`.
    Double(u64),
    /// The digits of a number that is neither.
    Digits(Text),
    Duration(Duration),
    /// The type, the seconds and nanoseconds since 1970, and whether there is a timezone.
    Moment(Type, i64, i32, bool),
    Name(Arc<QName>),
    Binary(Type, Arc<[u8]>),
}

impl Key {
    /// Equal for two values that are the same key in a map.
    pub fn exact(item: &Item) -> Key {
        match item {
            Item::Decimal(value, _) if value.to_i64().is_none() => match Item::Double(value.to_f64()) {
                double if double.decimal().as_ref() == Some(value) => Key::new(&double, Collation::Codepoint),
                _ => Key::Digits(value.to_string().into()),
            },
            Item::DateTime(value, _)
                if let Key::Moment(of, seconds, fraction, _) = Key::new(item, Collation::Codepoint) =>
            {
                Key::Moment(of, seconds, fraction, value.zone.is_some())
            }
            _ => Key::new(item, Collation::Codepoint),
        }
    }

    /// Equal for two values that `eq` finds equal, and for two NaNs.
    #[inline]
    pub fn new(item: &Item, collation: Collation) -> Key {
        let double = |value: f64| match value {
            _ if value.abs() < 2_f64.powi(63) && value == value as i64 as f64 => Key::Integer(value as i64),
            _ => Key::Double(if value.is_nan() { f64::NAN } else { value }.to_bits()),
        };
        match item {
            Item::String(text, _) if collation == Collation::Codepoint => Key::Text(text.clone()),
            Item::Boolean(value) => Key::Boolean(*value),
            Item::Integer(value, _) => Key::Integer(*value),
            Item::Decimal(value, _) if let Some(value) = value.to_i64() => Key::Integer(value),
            // Decimals that differ only past a double's precision must stay apart.
            Item::Decimal(value, _) if super::Decimal::shortest(value.to_f64()).as_ref() != Some(value) => {
                Key::exact(item)
            }
            Item::Decimal(..) | Item::Double(_) | Item::Float(_) => double(item.double().unwrap_or(f64::NAN)),
            Item::Duration(value, _) => Key::Duration(*value),
            Item::DateTime(value, of) => {
                let instant = value.instant();
                Key::Moment(of.primitive(), (instant / 1_000_000_000) as i64, (instant % 1_000_000_000) as i32, true)
            }
            Item::QName(name) => Key::Name(name.clone()),
            Item::Binary(bytes, of) => Key::Binary(*of, bytes.clone()),
            _ => Key::Text(collation.key(&item.string()).into()),
        }
    }
}

/// `fn:deep-equal`.
pub fn deep_equal(left: &[Item], right: &[Item], collation: Collation) -> Result<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    let all = |pairs: &mut dyn Iterator<Item = (&super::Seq, Option<&super::Seq>)>| {
        let mut results = pairs.map(|(a, b)| b.map_or(Ok(false), |b| deep(|| deep_equal(a, b, collation))));
        results.find(|result| !matches!(result, Ok(true))).unwrap_or(Ok(true))
    };
    for pair in left.iter().zip(right) {
        let same = match pair {
            (Item::Function(_), _) | (_, Item::Function(_)) => fail!("FOTY0015", "functions cannot be compared"),
            (Item::Node(a), Item::Node(b)) => same_nodes(a.borrow(), b.borrow(), collation),
            (Item::Map(a), Item::Map(b)) => {
                a.check_flat_size()?;
                a.iter().len() == b.iter().len() && all(&mut a.iter().map(|(key, value)| (value, b.get(key))))?
            }
            (Item::Array(a), Item::Array(b)) => {
                a.check_flat_size()?;
                a.members().len() == b.members().len()
                    && all(&mut a.members().iter().zip(b.members().iter().map(Some)))?
            }
            (a, b) => equal(a, b, collation) || a.is_nan() && b.is_nan(),
        };
        if !same {
            return Ok(false);
        }
    }
    Ok(true)
}

fn same_nodes(a: NodeRef<'_>, b: NodeRef<'_>, collation: Collation) -> bool {
    let counts = |node: &NodeRef<'_>| matches!(node.kind(), NodeKind::Element | NodeKind::Text);
    let same = |a, b| deep(|| same_nodes(a, b, collation));
    a.kind() == b.kind()
        && a.is(b.uri(), b.local_name())
        && collation.compare(a.text(), b.text()).is_eq()
        && a.attributes().count() == b.attributes().count()
        && a.attributes().all(|mine| {
            b.attribute(mine.uri(), mine.local_name())
                .is_some_and(|theirs| collation.compare(mine.text(), theirs).is_eq())
        })
        && a.children().filter(counts).count() == b.children().filter(counts).count()
        && a.children().filter(counts).zip(b.children().filter(counts)).all(|(a, b)| same(a, b))
}
