//! Functions on sequences and booleans, and errors.

use std::ops::Range;

use foldhash::HashSet;

use super::numbers::round;
use super::{Args, Entry, shortcut};
use crate::name::{QName, ns};
use crate::value::{Item, Key, Seq, deep_equal, equal};
use crate::{Error, Result, fail};

pub(super) const TABLE: &[Entry] = &[
    ("true", "-> boolean", |_| Ok(true.into())),
    ("false", "-> boolean", |_| Ok(false.into())),
    ("not", "item()* -> boolean", shortcut),
    ("boolean", "item()* -> boolean", shortcut),
    ("exists", "item()* -> boolean", shortcut),
    ("empty", "item()* -> boolean", shortcut),
    ("count", "item()* -> integer", shortcut),
    ("head", "item()* -> item()?", shortcut),
    ("tail", "item()* -> item()*", |a| Ok(a.get(0).slice(1..a.get(0).len()))),
    ("reverse", "item()* -> item()*", |a| Ok(a.get(0).iter().rev().cloned().collect())),
    ("unordered", "item()* -> item()*", |a| Ok(a.get(0).clone())),
    ("subsequence", "item()*; double; =double -> item()*", |a| Ok(a.get(0).slice(window(a, a.get(0).len())))),
    ("insert-before", "item()*; integer; item()* -> item()*", |a| {
        let (before, after) =
            a.get(0).split_at(a.integer(1).unwrap_or(1).clamp(1, a.get(0).len() as i64 + 1) as usize - 1);
        a.cx.room(size_of::<Item>() * (a.get(0).len() + a.get(2).len()))?;
        Ok([before, a.get(2), after].concat().into())
    }),
    ("remove", "item()*; integer -> item()*", |a| {
        Ok(a.get(0)
            .iter()
            .zip(1..)
            .filter(|(_, position)| Some(*position) != a.integer(1))
            .map(|(item, _)| item.clone())
            .collect())
    }),
    ("index-of", "anyAtomicType*; anyAtomicType; =string -> integer*", |a| {
        let collation = a.collation(2)?;
        Ok(a.get(0)
            .iter()
            .zip(1_i64..)
            .filter(|(item, _)| equal(item, &a.get(1)[0], collation))
            .map(|(_, position)| position)
            .collect())
    }),
    ("distinct-values", "anyAtomicType*; =string -> anyAtomicType*", distinct_values),
    ("deep-equal", "item()*; item()*; =string -> boolean", |a| {
        deep_equal(a.get(0), a.get(1), a.collation(2)?).map(Seq::from)
    }),
    ("zero-or-one", "item()* -> item()?", |a| counted(a, 0..2, "FORG0003")),
    ("one-or-more", "item()* -> item()+", |a| counted(a, 1..usize::MAX, "FORG0004")),
    ("exactly-one", "item()* -> item()", |a| counted(a, 1..2, "FORG0005")),
    ("error", "=QName?; =string; =item()* -> item()*", error),
    ("trace", "item()*; =string -> item()*", |a| {
        let items: Vec<String> = a.get(0).iter().take(100).map(Item::describe).collect();
        a.cx.host.trace(&format!("{}: {}", a.string(1), items.join(", ")));
        Ok(a.get(0).clone())
    }),
];

/// The indexes that a start in argument 2 and a length in argument 3 pick among `count`.
#[inline]
pub(super) fn window(args: &Args<'_, '_>, count: usize) -> Range<usize> {
    let start = round(args.double(1).unwrap_or(1.0));
    let end = args.double(2).map_or(f64::INFINITY, |length| start + round(length));
    let index = |position: f64| ((position - 1.0) as usize).min(count);
    if start < end { index(start)..index(end) } else { 0..0 }
}

fn distinct_values(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (collation, mut seen) = (args.collation(1)?, HashSet::default());
    // A decimal equals the float that it rounds to, though not that float's double.
    let floats: HashSet<u32> = args
        .get(0)
        .iter()
        .filter_map(|item| if let Item::Float(value) = item { Some(value.to_bits()) } else { None })
        .collect();
    let key = |item: &Item| match item {
        Item::Decimal(..)
            if !floats.is_empty()
                && let Some(near) = item.float().filter(|near| floats.contains(&near.to_bits())) =>
        {
            Key::new(&Item::Float(near), collation)
        }
        _ => Key::new(item, collation),
    };
    Ok(args.get(0).iter().filter(|item| seen.insert(key(item))).cloned().collect())
}

fn counted(args: &Args<'_, '_>, allowed: Range<usize>, code: &str) -> Result<Seq> {
    if !allowed.contains(&args.get(0).len()) {
        fail!(code, "{}() was given {}", args.call.function.name, args.get(0).describe());
    }
    Ok(args.get(0).clone())
}

fn error(args: &mut Args<'_, '_>) -> Result<Seq> {
    let code = if let Some(Item::QName(name)) = args.item(0) {
        (**name).clone()
    } else {
        QName::new("err", ns::ERR, "FOER0000")
    };
    let message = args.item(1).map_or("error() was called".into(), |message| message.string().into_owned());
    Err(Error::raised(code, message, args.get(2).clone()))
}
