//! Functions that take or make functions.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::containers::members;
use super::{Args, Entry};
use crate::eval::{Collector, Context, Host, call};
use crate::name::QName;
use crate::syntax::{Expr, Scope, Statics, Target, function_reference};
use crate::value::{Function, Item, ItemType, Map, Occurs, Seq, SeqType, equal, sort_order};
use crate::{Result, fail};

pub(super) const TABLE: &[Entry] = &[
    ("function-lookup", "QName; integer -> function(*)?", function_lookup),
    ("function-name", "function(*) -> QName?", |a| {
        Ok(if let Some(Item::Function(function)) = a.item(0) { function.name.clone().into() } else { Seq::Empty })
    }),
    ("function-arity", "function(*) -> integer", |a| Ok(arity(a).into())),
    ("for-each", "item()*; function(item()) as item()* -> item()*", |a| {
        gather(a, |a, item, _| a.apply(1, [item.clone().into()]))
    }),
    ("filter", "item()*; function(item()) as boolean -> item()*", |a| {
        gather(a, |a, item, _| Ok(a.apply(1, [item.clone().into()])?.truth()?.then(|| item.clone()).into()))
    }),
    ("for-each-pair", "item()*; item()*; function(item(), item()) as item()* -> item()*", |a| {
        gather(a, |a, item, index| {
            a.get(1).get(index).map_or(Ok(Seq::Empty), |other| a.apply(2, [item.clone().into(), other.clone().into()]))
        })
    }),
    ("fold-left", "item()*; item()*; function(item()*, item()) as item()* -> item()*", |a| {
        a.get(0).iter().try_fold(a.get(1).clone(), |sum, item| a.apply(2, [sum, item.clone().into()]))
    }),
    ("fold-right", "item()*; item()*; function(item(), item()*) as item()* -> item()*", |a| {
        a.get(0).iter().try_rfold(a.get(1).clone(), |sum, item| a.apply(2, [item.clone().into(), sum]))
    }),
    ("sort", "item()*; =string?; =function(item()) as anyAtomicType* -> item()*", |a| {
        Ok(sorted(a, a.get(0).iter().cloned().map(Seq::One).collect())?
            .into_iter()
            .filter_map(Seq::into_first)
            .collect())
    }),
    ("apply", "function(*); array(*) -> item()*", |a| {
        if arity(a) != members(a, 1).len() {
            fail!("FOAP0001", "a function of {} arguments is applied to {}", arity(a), members(a, 1).len());
        }
        a.apply(0, members(a, 1))
    }),
    ("random-number-generator", "=anyAtomicType? -> map(string, item())", |a| {
        let mut hasher = DefaultHasher::new();
        a.item(0).map_or_else(|| a.cx.now().instant().to_string(), |seed| seed.string().into()).hash(&mut hasher);
        Ok(generator(hasher.finish()))
    }),
];

impl Args<'_, '_> {
    /// Calls the function in argument `index`.
    pub(super) fn apply(&mut self, index: usize, arguments: impl Into<Vec<Seq>>) -> Result<Seq> {
        call(self.cx, &self.values[index][0], arguments.into())
    }
}

fn arity(args: &Args<'_, '_>) -> usize {
    if let Some(Item::Function(function)) = args.item(0) { function.parameters.len() } else { 1 }
}

fn gather(args: &mut Args<'_, '_>, work: impl Fn(&mut Args<'_, '_>, &Item, usize) -> Result<Seq>) -> Result<Seq> {
    let mut results = Collector::default();
    for (index, item) in args.get(0).iter().enumerate() {
        let result = work(args, item, index)?;
        results.extend(args.cx, result)?;
    }
    Ok(results.finish())
}

/// Sorts by the collation in argument 2 and the key function in argument 3.
pub(super) fn sorted(args: &mut Args<'_, '_>, values: Vec<Seq>) -> Result<Vec<Seq>> {
    let collation = args.collation(1)?;
    let mut key =
        |value: &Seq| if args.values.len() > 2 { args.apply(2, [value.clone()]) } else { value.clone().atomize() };
    let keys = values.iter().map(&mut key).collect::<Result<Vec<Seq>>>()?;
    let order = sort_indexes(keys.len(), |left, right| {
        match keys[left]
            .iter()
            .zip(keys[right].iter())
            .find(|(a, b)| !(equal(a, b, collation) || a.is_nan() && b.is_nan()))
        {
            Some((a, b)) => sort_order(a, b, collation),
            None => Ok(keys[left].len().cmp(&keys[right].len())),
        }
    })?;
    Ok(order.into_iter().map(|index| values[index].clone()).collect())
}

/// A stable merge sort of `0..count`. The standard library's sorts cannot stop at an error, and may panic on an order
/// that is not total, which that of mixed numeric types is not.
pub fn sort_indexes(count: usize, mut compare: impl FnMut(usize, usize) -> Result<Ordering>) -> Result<Vec<usize>> {
    let (mut from, mut to): (Vec<usize>, Vec<usize>) = ((0..count).collect(), Vec::with_capacity(count));
    let mut width = 1;
    while width < count {
        for pair in from.chunks(2 * width) {
            let (mut left, mut right) = pair.split_at(width.min(pair.len()));
            while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
                to.extend(if compare(a, b)?.is_le() { &mut left } else { &mut right }.split_off_first());
            }
            to.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut from, &mut to);
        to.clear();
        width *= 2;
    }
    Ok(from)
}

/// The functions that are in scope at run time.
pub struct RunScope<'a> {
    pub host: &'a dyn Host,
    pub statics: Arc<Statics>,
    /// They take the first slots of the frame.
    pub variables: Vec<QName>,
}

impl Scope for RunScope<'_> {
    fn statics(&self) -> &Arc<Statics> {
        &self.statics
    }

    fn first_slot(&self) -> usize {
        self.variables.len()
    }

    fn variable(&mut self, name: &QName) -> Option<Expr> {
        self.variables.iter().rposition(|known| known == name).map(Expr::Local)
    }

    fn function(&mut self, name: &QName, arity: usize) -> Result<Option<Target>> {
        Ok(self.host.function(name, arity, &self.statics))
    }
}

fn function_lookup(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (Some(Item::QName(name)), Some(arity @ 0..)) = (args.item(0), args.integer(1)) else { return Ok(Seq::Empty) };
    let mut scope = RunScope { host: args.cx.host, statics: args.call.statics.clone(), variables: Vec::new() };
    function_reference(&mut scope, name, arity as usize, 0)
        .map_or(Ok(Seq::Empty), |reference| reference.eval(args.cx, args.focus))
}

fn generator(seed: u64) -> Seq {
    let mut random = fastrand::Rng::with_seed(seed);
    let (number, next_seed) = (random.f64(), random.u64(..));
    let result = SeqType {
        item: ItemType::Map(Some(Arc::new((
            crate::value::Type::String,
            SeqType { occurs: Occurs::Once, ..SeqType::ANY },
        )))),
        occurs: Occurs::Once,
    };
    let next = Function::new(None, Vec::new(), result, move |_, _| Ok(generator(next_seed)));
    let permute = Function::new(None, vec![SeqType::ANY], SeqType::ANY, move |_: &mut Context<'_>, arguments| {
        let mut items = arguments[0].to_vec();
        random.clone().shuffle(&mut items);
        Ok(items.into())
    });
    Map::from_iter([("number", Seq::from(number)), ("next", next.into()), ("permute", permute.into())]).into()
}
