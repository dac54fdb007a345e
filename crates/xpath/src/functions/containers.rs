//! The `map` and `array` namespaces.

use super::higher::sorted;
use super::{Args, Entry};
use crate::eval::{Collector, Context, call};
use crate::limits::deep;
use crate::value::{Array, Item, Map, Seq, Type};
use crate::{Result, fail};

pub(super) const TABLE: &[Entry] = &[
    ("map:size", "map(*) -> integer", |a| Ok(map(a)?.iter().len().into())),
    ("map:keys", "map(*) -> anyAtomicType*", |a| Ok(map(a)?.iter().map(|(key, _)| key.clone()).collect())),
    ("map:contains", "map(*); anyAtomicType -> boolean", |a| Ok(map(a)?.get(&a.get(1)[0]).is_some().into())),
    ("map:get", "map(*); anyAtomicType -> item()*", |a| Ok(map(a)?.get(&a.get(1)[0]).cloned().unwrap_or_default())),
    ("map:entry", "anyAtomicType; item()* -> map(*)", |a| {
        Ok(Map::from_iter([(a.get(0)[0].clone(), a.get(1).clone())]).into())
    }),
    ("map:put", "map(*); anyAtomicType; item()* -> map(*)", |a| {
        Ok(Map::with(map(a)?, a.get(1)[0].clone(), a.get(2).clone()).into())
    }),
    ("map:remove", "map(*); anyAtomicType* -> map(*)", |a| {
        a.cx.tick(map(a)?.iter().len()).and(map(a)).map(|map| map.without(a.get(1)).into())
    }),
    ("map:merge", "map(*)*; =map(*) -> map(*)", merge),
    ("map:find", "item()*; anyAtomicType -> array(*)", |a| {
        let (within, key, mut found) = (a.get(0), &a.get(1)[0], Vec::new());
        find(a.cx, within, key, &mut found).map(|()| array(found))
    }),
    ("map:for-each", "map(*); function(anyAtomicType, item()*) as item()* -> item()*", |a| {
        let mut results = Collector::default();
        for (key, value) in map(a)?.iter() {
            let result = a.apply(1, [key.clone().into(), value.clone()])?;
            results.extend(a.cx, result)?;
        }
        Ok(results.finish())
    }),
    ("array:size", "array(*) -> integer", |a| Ok(members(a, 0).len().into())),
    ("array:get", "array(*); integer -> item()*", |a| call(a.cx, &a.values[0][0], vec![a.values[1].clone()])),
    ("array:head", "array(*) -> item()*", |a| Ok(members(a, 0)[index(a, 1, 0)?].clone())),
    ("array:tail", "array(*) -> array(*)", |a| index(a, 1, 0).and_then(|_| splice(a, 0..1, None))),
    ("array:put", "array(*); integer; item()* -> array(*)", |a| {
        let at = index(a, a.integer(1).unwrap_or(0), 0)?;
        splice(a, at..at + 1, Some(2))
    }),
    ("array:insert-before", "array(*); integer; item()* -> array(*)", |a| {
        let at = index(a, a.integer(1).unwrap_or(0), 1)?;
        splice(a, at..at, Some(2))
    }),
    ("array:append", "array(*); item()* -> array(*)", |a| splice(a, members(a, 0).len()..members(a, 0).len(), Some(1))),
    ("array:subarray", "array(*); integer; =integer -> array(*)", subarray),
    ("array:remove", "array(*); integer* -> array(*)", |a| {
        let gone = a
            .get(1)
            .iter()
            .map(|position| index(a, position.double().unwrap_or(0.0) as i64, 0))
            .collect::<Result<foldhash::HashSet<_>>>()?;
        Ok(array(
            members(a, 0)
                .iter()
                .enumerate()
                .filter(|(at, _)| !gone.contains(at))
                .map(|(_, member)| member.clone())
                .collect(),
        ))
    }),
    ("array:reverse", "array(*) -> array(*)", |a| Ok(array(members(a, 0).iter().rev().cloned().collect()))),
    ("array:join", "array(*)* -> array(*)", |a| {
        a.cx.room(a.get(0).iter().map(|item| size_of_val(members_of(item))).sum())?;
        Ok(array(a.get(0).iter().flat_map(members_of).cloned().collect()))
    }),
    ("array:flatten", "item()* -> item()*", |a| {
        let (within, mut flat) = (a.get(0), Collector::default());
        flatten(a.cx, within, &mut flat).map(|()| flat.finish())
    }),
    ("array:for-each", "array(*); function(item()*) as item()* -> array(*)", |a| {
        members(a, 0).iter().map(|member| a.apply(1, [member.clone()])).collect::<Result<_>>().map(array)
    }),
    ("array:for-each-pair", "array(*); array(*); function(item()*, item()*) as item()* -> array(*)", |a| {
        members(a, 0)
            .iter()
            .zip(members(a, 1))
            .map(|(left, right)| a.apply(2, [left.clone(), right.clone()]))
            .collect::<Result<_>>()
            .map(array)
    }),
    ("array:filter", "array(*); function(item()*) as boolean -> array(*)", |a| {
        let mut kept = Vec::new();
        for member in members(a, 0) {
            kept.extend(a.apply(1, [member.clone()])?.truth()?.then(|| member.clone()));
        }
        Ok(array(kept))
    }),
    ("array:fold-left", "array(*); item()*; function(item()*, item()*) as item()* -> item()*", |a| {
        members(a, 0).iter().try_fold(a.get(1).clone(), |sum, member| a.apply(2, [sum, member.clone()]))
    }),
    ("array:fold-right", "array(*); item()*; function(item()*, item()*) as item()* -> item()*", |a| {
        members(a, 0).iter().try_rfold(a.get(1).clone(), |sum, member| a.apply(2, [member.clone(), sum]))
    }),
    ("array:sort", "array(*); =string?; =function(item()*) as anyAtomicType* -> array(*)", |a| {
        sorted(a, members(a, 0).to_vec()).map(array)
    }),
];

fn map<'a>(args: &Args<'a, '_>) -> Result<&'a std::sync::Arc<Map>> {
    match args.item(0) {
        Some(Item::Map(map)) => Ok(map),
        _ => fail!("XPTY0004", "expected a map"),
    }
}

fn merge(args: &mut Args<'_, '_>) -> Result<Seq> {
    let policy = args.choice(1, "duplicates", &["use-first", "use-any", "use-last", "combine", "reject"])?;
    let mut merged = Map::default();
    for (key, value) in
        args.get(0).iter().filter_map(|item| if let Item::Map(map) = item { Some(map.iter()) } else { None }).flatten()
    {
        args.cx.tick(1)?;
        let value = match (merged.get(key), policy) {
            (None, _) | (_, "use-last") => value.clone(),
            (_, "reject") => fail!("FOJS0003", "two maps have the key {}", key.describe()),
            (Some(earlier), "combine") => [&**earlier, &**value].concat().into(),
            _ => continue,
        };
        merged.insert(key.clone(), value);
    }
    Ok(merged.into())
}

fn find(cx: &mut Context<'_>, within: &[Item], key: &Item, found: &mut Vec<Seq>) -> Result<()> {
    cx.tick(1)?;
    cx.room(found.len() * size_of::<Seq>())?;
    for item in within {
        if let Item::Map(map) = item {
            found.extend(map.get(key).cloned());
            map.iter().try_for_each(|(_, value)| deep(|| find(cx, value, key, found)))?;
        }
        members_of(item).iter().try_for_each(|member| deep(|| find(cx, member, key, found)))?;
    }
    Ok(())
}

/// Adds the items, with the members of arrays in place of the arrays.
pub fn flatten(cx: &mut Context<'_>, items: &[Item], flat: &mut Collector) -> Result<()> {
    cx.tick(1)?;
    items.iter().try_for_each(|item| match item {
        Item::Array(array) => array.members().iter().try_for_each(|member| deep(|| flatten(cx, member, flat))),
        _ => flat.push(cx, item.clone()),
    })
}

fn array(members: Vec<Seq>) -> Seq {
    Array::new(members).into()
}

fn members_of(item: &Item) -> &[Seq] {
    if let Item::Array(array) = item { array.members() } else { &[] }
}

pub(super) fn members<'a>(args: &Args<'a, '_>, index: usize) -> &'a [Seq] {
    args.item(index).map_or(&[], members_of)
}

/// The index of a position in the first argument, which may lie `beyond` its end.
fn index(args: &Args<'_, '_>, position: i64, beyond: i64) -> Result<usize> {
    let size = members(args, 0).len() as i64;
    if !(1..=size + beyond).contains(&position) {
        fail!("FOAY0001", "position {position} is outside an array of {size}");
    }
    Ok(position as usize - 1)
}

/// The first argument with a range of members replaced by another argument, or by nothing.
fn splice(args: &mut Args<'_, '_>, range: std::ops::Range<usize>, argument: Option<usize>) -> Result<Seq> {
    let old = members(args, 0);
    let new = old[..range.start]
        .iter()
        .chain(argument.map(|index| args.get(index)))
        .chain(&old[range.end..])
        .cloned()
        .collect();
    args.cx.tick(old.len()).map(|()| array(new))
}

fn subarray(args: &mut Args<'_, '_>) -> Result<Seq> {
    let start = index(args, args.integer(1).unwrap_or(0), 1)?;
    let end = match args.integer(2) {
        Some(..0) => fail!("FOAY0002", "the length of a subarray is negative"),
        Some(length) => index(args, length.saturating_add(start as i64 + 1), 1)?,
        None => members(args, 0).len(),
    };
    Ok(array(members(args, 0)[start..end].to_vec()))
}

impl Args<'_, '_> {
    /// An entry of the options map in argument `index`.
    pub(super) fn option(&self, index: usize, name: &str, of: Type) -> Result<Option<Item>> {
        let Some(Item::Map(options)) = self.item(index) else { return Ok(None) };
        let wanted = crate::value::SeqType::atomic(of, crate::value::Occurs::Once);
        let value = options.field(name).map(|value| wanted.coerce(value.clone())).transpose();
        Ok(value.map_err(|error| error.within(format_args!("option \"{name}\"")))?.and_then(Seq::into_first))
    }

    pub(super) fn flag(&self, index: usize, name: &str) -> Result<bool> {
        Ok(matches!(self.option(index, name, Type::Boolean)?, Some(Item::Boolean(true))))
    }

    /// An option that is one of `choices`, by default the first.
    pub(super) fn choice(&self, index: usize, name: &str, choices: &[&'static str]) -> Result<&'static str> {
        let Some(given) = self.option(index, name, Type::String)? else { return Ok(choices[0]) };
        match choices.iter().find(|choice| **choice == given.string()) {
            Some(choice) => Ok(choice),
            None => fail!("FOJS0005", "option \"{name}\" must be one of {}", choices.join(", ")),
        }
    }
}
