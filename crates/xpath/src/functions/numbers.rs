//! Numeric functions, aggregates and the `math` namespace.

use super::{Args, Entry};
use crate::value::{Item, Operator, Rounding, Seq, Type, arithmetic, cast, sort_order, to_number};
use crate::{Result, fail};

pub(super) const TABLE: &[Entry] = &[
    ("number", ".anyAtomicType? -> double", |a| Ok(a.item(0).map_or(f64::NAN, to_number).into())),
    ("abs", "numeric? -> numeric?", |a| a.map(|item| Ok(abs(item)))),
    ("floor", "numeric? -> numeric?", |a| rounded(a, Rounding::Floor)),
    ("ceiling", "numeric? -> numeric?", |a| rounded(a, Rounding::Ceiling)),
    ("round", "numeric?; =integer -> numeric?", |a| rounded(a, Rounding::HalfCeiling)),
    ("round-half-to-even", "numeric?; =integer -> numeric?", |a| rounded(a, Rounding::HalfEven)),
    ("sum", "anyAtomicType*; =anyAtomicType? -> anyAtomicType?", |a| {
        Ok(total(a.get(0))?.map_or_else(|| a.values.get(1).cloned().unwrap_or(0_i64.into()), Seq::One))
    }),
    ("avg", "anyAtomicType* -> anyAtomicType?", |a| {
        Ok(total(a.get(0))?.map(|sum| arithmetic(Operator::Divide, &sum, &a.get(0).len().into())).transpose()?.into())
    }),
    ("min", "anyAtomicType*; =string -> anyAtomicType?", |a| extreme(a, std::cmp::Ordering::Less)),
    ("max", "anyAtomicType*; =string -> anyAtomicType?", |a| extreme(a, std::cmp::Ordering::Greater)),
    ("math:pi", "-> double", |_| Ok(std::f64::consts::PI.into())),
    ("math:exp", "double? -> double?", |a| math(a, f64::exp)),
    ("math:exp10", "double? -> double?", |a| math(a, |x| 10_f64.powf(x))),
    ("math:log", "double? -> double?", |a| math(a, f64::ln)),
    ("math:log10", "double? -> double?", |a| math(a, f64::log10)),
    ("math:sqrt", "double? -> double?", |a| math(a, f64::sqrt)),
    ("math:sin", "double? -> double?", |a| math(a, f64::sin)),
    ("math:cos", "double? -> double?", |a| math(a, f64::cos)),
    ("math:tan", "double? -> double?", |a| math(a, f64::tan)),
    ("math:asin", "double? -> double?", |a| math(a, f64::asin)),
    ("math:acos", "double? -> double?", |a| math(a, f64::acos)),
    ("math:atan", "double? -> double?", |a| math(a, f64::atan)),
    ("math:pow", "double?; numeric -> double?", |a| math(a, |x| x.powf(a.double(1).unwrap_or(f64::NAN)))),
    ("math:atan2", "double; double -> double", |a| math(a, |y| y.atan2(a.double(1).unwrap_or(f64::NAN)))),
];

fn math(args: &Args<'_, '_>, function: impl FnOnce(f64) -> f64) -> Result<Seq> {
    Ok(args.double(0).map(function).into())
}

fn abs(number: &Item) -> Item {
    match (number, number.decimal()) {
        (Item::Float(value), _) => Item::Float(value.abs()),
        (Item::Decimal(value, Type::Decimal), _) => value.abs().into(),
        (Item::Integer(..) | Item::Decimal(..), Some(value)) => Item::integer(value.abs()),
        _ => to_number(number).abs().into(),
    }
}

/// `fn:round` on a double.
#[inline]
pub(super) fn round(value: f64) -> f64 {
    let floor = value.floor();
    (if value - floor >= 0.5 { floor + 1.0 } else { floor }).copysign(value)
}

fn rounded(args: &Args<'_, '_>, rounding: Rounding) -> Result<Seq> {
    let places = args.integer(1).unwrap_or(0);
    let floating = |value: f64| match (places, rounding) {
        (0, Rounding::Floor) => value.floor(),
        (0, Rounding::Ceiling) => value.ceil(),
        (0, Rounding::HalfCeiling) => round(value),
        _ => {
            Item::Double(value).decimal().map_or(value, |exact| exact.round(places, rounding).to_f64().copysign(value))
        }
    };
    args.map(|number| {
        Ok(match number {
            Item::Double(value) => floating(*value).into(),
            Item::Float(value) => Item::Float(floating((*value).into()) as f32),
            Item::Decimal(value, Type::Decimal) => value.round(places, rounding).into(),
            _ => number.decimal().map_or_else(|| number.clone(), |value| Item::integer(value.round(places, rounding))),
        })
    })
}

fn typed(item: &Item) -> Result<Item> {
    if let Item::String(_, Type::UntypedAtomic) = item { cast(item, Type::Double) } else { Ok(item.clone()) }
}

fn total(items: &[Item]) -> Result<Option<Item>> {
    let mut sum: Option<Item> = None;
    for item in items {
        let item = typed(item)?;
        let addable = item.is_numeric() || matches!(item, Item::Duration(_, of) if of != Type::Duration);
        if !addable
            || sum
                .as_ref()
                .is_some_and(|sum| !(sum.is_numeric() && item.is_numeric()) && sum.atomic_type() != item.atomic_type())
        {
            fail!("FORG0006", "{} cannot be part of this sum", item.describe());
        }
        sum = Some(match sum {
            Some(sum) => arithmetic(Operator::Add, &sum, &item)?,
            None => item,
        });
    }
    Ok(sum)
}

fn extreme(args: &Args<'_, '_>, wanted: std::cmp::Ordering) -> Result<Seq> {
    let collation = args.collation(1)?;
    let items = args.get(0).iter().map(typed).collect::<Result<Vec<Item>>>()?;
    let Some(mut best) = items.first() else { return Ok(Seq::Empty) };
    for item in &items {
        let order = sort_order(item, best, collation).map_err(|error| error.recode("FORG0006"))?;
        if item.is_nan() || order == wanted && !best.is_nan() {
            best = item;
        }
    }
    let has = |of: Type| items.iter().any(|item| item.atomic_type().is_some_and(|actual| actual.is(of)));
    match [Type::Double, Type::Float, Type::String].into_iter().find(|&of| has(of)) {
        Some(common) if !best.atomic_type().is_some_and(|actual| actual.is(common)) => cast(best, common).map(Seq::One),
        _ => Ok(best.clone().into()),
    }
}
