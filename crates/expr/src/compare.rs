//! The rules of `==`, `<` and their kin.

use std::cmp::Ordering;

use crate::syntax::Comparison;
use crate::{Result, Value, fail, quote};

/// A list matches when any item does, and nothing matches a missing value.
pub(crate) fn holds(comparison: Comparison, left: &Value, right: &Value) -> Result<bool> {
    let mut pairs = left.items().iter().flat_map(|left| right.items().iter().map(move |right| (left, right)));
    let wanted: fn(Ordering) -> bool = match comparison {
        Comparison::Equal => return Ok(pairs.any(|(left, right)| equal(left, right))),
        Comparison::NotEqual => {
            return Ok(!left.is_missing() && !right.is_missing() && !pairs.any(|(left, right)| equal(left, right)));
        }
        Comparison::Less => Ordering::is_lt,
        Comparison::LessOrEqual => Ordering::is_le,
        Comparison::Greater => Ordering::is_gt,
        Comparison::GreaterOrEqual => Ordering::is_ge,
    };
    for (left, right) in pairs {
        if order(left, right)?.is_some_and(wanted) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn equal(left: &Value, right: &Value) -> bool {
    fn same<T: PartialEq>(left: Option<T>, right: Option<T>) -> bool {
        left.is_some() && left == right
    }
    match (left, right) {
        (Value::Missing, _) | (_, Value::Missing) => false,
        (Value::Number(_), _) | (_, Value::Number(_)) => same(left.to_number(), right.to_number()),
        (Value::Boolean(_), _) | (_, Value::Boolean(_)) => same(left.to_boolean(), right.to_boolean()),
        _ => left.to_text() == right.to_text(),
    }
}

/// `None` when one side is missing, or is the empty text beside a number.
pub(crate) fn order(left: &Value, right: &Value) -> Result<Option<Ordering>> {
    if left.is_missing() || right.is_missing() {
        return Ok(None);
    }
    if let (Some(left), Some(right)) = (left.to_number(), right.to_number()) {
        return Ok(Some(left.cmp(&right)));
    }
    match (left, right) {
        (Value::Number(_), other) | (other, Value::Number(_)) if other.to_text().is_empty() => Ok(None),
        (Value::Number(digits), other) | (other, Value::Number(digits)) => {
            fail!(
                "{} cannot be ordered against the number {}",
                quote(&other.to_text()),
                quote(digits).trim_matches('"')
            )
        }
        _ => Ok(Some(left.to_text().cmp(&right.to_text()))),
    }
}
