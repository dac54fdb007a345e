//! Arithmetic on numbers, durations and dates.

use super::{Decimal, Duration, Item, Rounding, Type, cast};
use crate::{Error, Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Modulo,
}

impl Operator {
    /// Applies any operator but `idiv` to doubles.
    #[inline]
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            Operator::Divide | Operator::IntegerDivide => left / right,
            Operator::Modulo => left % right,
        }
    }
}

/// Applies an operator to two atomic values. Untyped values count as doubles.
#[inline]
pub fn arithmetic(operator: Operator, left: &Item, right: &Item) -> Result<Item> {
    match (left, right) {
        (&Item::Integer(a, _), &Item::Integer(b, _)) => {
            let result = match operator {
                Operator::Add => a.checked_add(b),
                Operator::Subtract => a.checked_sub(b),
                Operator::Multiply => a.checked_mul(b),
                Operator::IntegerDivide => a.checked_div(b),
                Operator::Modulo => a.checked_rem(b),
                Operator::Divide => None,
            };
            result.map_or_else(|| mixed(operator, left, right), |value| Ok(value.into()))
        }
        (&Item::Double(a), &Item::Double(b)) if operator != Operator::IntegerDivide => Ok(operator.apply(a, b).into()),
        _ => mixed(operator, left, right),
    }
}

fn mixed(operator: Operator, left: &Item, right: &Item) -> Result<Item> {
    let float = |item: &Item| item.float().map(f64::from);
    match (left, right) {
        (Item::String(_, Type::UntypedAtomic), _) => arithmetic(operator, &cast(left, Type::Double)?, right),
        (_, Item::String(_, Type::UntypedAtomic)) => arithmetic(operator, left, &cast(right, Type::Double)?),
        (Item::Double(_), _) | (_, Item::Double(_)) if let (Some(a), Some(b)) = (left.double(), right.double()) => {
            floating(operator, a, b, Item::Double)
        }
        (Item::Float(_), _) | (_, Item::Float(_)) if let (Some(a), Some(b)) = (float(left), float(right)) => {
            floating(operator, a, b, |value| Item::Float(value as f32))
        }
        _ if let (Some(a), Some(b)) = (left.decimal(), right.decimal()) => {
            let whole = |item: &Item| !matches!(item, Item::Decimal(_, Type::Decimal));
            exact(operator, &a, &b, whole(left) && whole(right))
        }
        _ => temporal(operator, left, right),
    }
}

fn by_zero() -> Error {
    Error::new("FOAR0001", "division by zero")
}

fn floating(operator: Operator, left: f64, right: f64, make: impl Fn(f64) -> Item) -> Result<Item> {
    let result = make(operator.apply(left, right));
    match operator {
        Operator::IntegerDivide if right == 0.0 => Err(by_zero()),
        Operator::IntegerDivide => cast(&result, Type::Integer).map_err(|error| error.recode("FOAR0002")),
        _ => Ok(result),
    }
}

fn exact(operator: Operator, left: &Decimal, right: &Decimal, whole: bool) -> Result<Item> {
    let result = match operator {
        Operator::Add => left.plus(right)?,
        Operator::Subtract => left.plus(&right.negated())?,
        Operator::Multiply => left.times(right)?,
        _ if right.sign() == 0 => return Err(by_zero()),
        Operator::Divide => return Ok(left.divided_by(right)?.into()),
        Operator::IntegerDivide => return Ok(Item::integer(left.divide_whole(right).0)),
        Operator::Modulo => left.divide_whole(right).1,
    };
    Ok(if whole { Item::integer(result) } else { result.into() })
}

fn temporal(operator: Operator, left: &Item, right: &Item) -> Result<Item> {
    use Operator::{Add, Divide, Multiply, Subtract};
    let ordered = |of: Type| of != Type::Duration;
    let signed = |value: &Duration| match operator {
        Subtract => Duration::new(-value.months(), -value.nanoseconds()),
        _ => Ok(*value),
    };
    let amount = |value: &Duration| Decimal::new(value.months() + value.nanoseconds(), 0);
    let moment = |of: Type| matches!(of.primitive(), Type::DateTime | Type::Date | Type::Time);
    Ok(match (left, operator, right) {
        (Item::Duration(a, of), Add | Subtract, Item::Duration(b, other)) if of == other && ordered(*of) => {
            let b = signed(b)?;
            Item::Duration(Duration::new(a.months() + b.months(), a.nanoseconds() + b.nanoseconds())?, *of)
        }
        (Item::Duration(a, of), Divide, Item::Duration(b, other)) if of == other && ordered(*of) => {
            exact(Divide, &amount(a), &amount(b), false)?
        }
        (Item::Duration(value, of), Multiply | Divide, factor) if ordered(*of) && factor.is_numeric() => {
            let scaled = match factor.shortest_decimal() {
                None if factor.is_nan() => fail!("FOCA0005", "a duration cannot be scaled by NaN"),
                None if operator == Divide => 0.into(),
                Some(factor) if operator == Multiply => amount(value).times(&factor)?,
                Some(factor) if factor.sign() != 0 => amount(value).divided_by(&factor)?,
                _ => return Err(Duration::overflow()),
            };
            let scaled = scaled.round(0, Rounding::HalfCeiling).to_i128().ok_or_else(Duration::overflow)?;
            Item::Duration(
                if *of == Type::YearMonthDuration { Duration::new(scaled, 0)? } else { Duration::new(0, scaled)? },
                *of,
            )
        }
        (factor, Multiply, Item::Duration(..)) if factor.is_numeric() => return temporal(operator, right, left),
        (Item::Duration(..), Add, Item::DateTime(..)) => return temporal(operator, right, left),
        (Item::DateTime(value, of), Add | Subtract, Item::Duration(duration, kind))
            if moment(*of) && ordered(*kind) && (*of, *kind) != (Type::Time, Type::YearMonthDuration) =>
        {
            Item::DateTime(value.plus(signed(duration)?)?.restricted(*of), of.primitive())
        }
        (Item::DateTime(a, of), Subtract, Item::DateTime(b, other))
            if moment(*of) && of.primitive() == other.primitive() =>
        {
            Item::Duration(Duration::new(0, a.instant() - b.instant())?, Type::DayTimeDuration)
        }
        _ => fail!("XPTY0004", "cannot apply {operator:?} to {} and {}", left.describe(), right.describe()),
    })
}

/// Unary minus, or with `minus` false, unary plus.
pub fn negate(item: &Item, minus: bool) -> Result<Item> {
    match item {
        Item::String(_, Type::UntypedAtomic) => negate(&cast(item, Type::Double)?, minus),
        _ if item.is_numeric() => arithmetic(Operator::Multiply, item, &if minus { -1_i64 } else { 1 }.into()),
        _ => fail!("XPTY0004", "{} is not a number", item.describe()),
    }
}
