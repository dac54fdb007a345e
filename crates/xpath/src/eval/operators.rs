//! Comparisons, arithmetic, ranges and casts.

use super::context::not_a_node;
use super::{Context, Focus, Visitor};
use crate::name::words;
use crate::syntax::{Cast, Compare, Expr};
use crate::tree::NodeKind;
use crate::value::{
    self, Collation, Comparison, Item, Occurs, Operator, Seq, SeqType, Type, arithmetic, cast, cast_text,
    general_compare, to_number,
};
use crate::{Result, fail};

/// `None` is the empty sequence.
#[inline]
pub(super) fn compare(
    kind: Compare,
    [left, right]: &[Expr; 2],
    cx: &mut Context<'_>,
    focus: Focus<'_>,
) -> Result<Option<bool>> {
    match kind {
        Compare::General(test, collation) => general(test, collation, false, left, right, cx, focus).map(Some),
        Compare::Compatible(test, collation) => general(test, collation, true, left, right, cx, focus).map(Some),
        Compare::Value(test, collation) => {
            let Some(left) = left.atom(cx, focus)? else { return Ok(None) };
            right.atom(cx, focus)?.map(|right| value::compare(test, &left, &right, collation)).transpose()
        }
        Compare::Node(test) => {
            let mut key = |operand: &Expr| match &*operand.eval(cx, focus)? {
                [] => Ok(None),
                [item] => item.node().map(|node| Some(node.key())).ok_or_else(|| not_a_node("XPTY0004", item)),
                many => fail!("XPTY0004", "expected one node but found {} items", many.len()),
            };
            Ok(key(left)?.zip(key(right)?).map(|(left, right)| test.holds(Some(left.cmp(&right)))))
        }
    }
}

fn general(
    test: Comparison,
    collation: Collation,
    compatible: bool,
    left: &Expr,
    right: &Expr,
    cx: &mut Context<'_>,
    focus: Focus<'_>,
) -> Result<bool> {
    if matches!(left, Expr::Const(_) | Expr::Range(_)) && !matches!(right, Expr::Const(_) | Expr::Range(_)) {
        return general(test.mirrored(), collation, compatible, right, left, cx, focus);
    }
    let evaluated;
    let others = match right {
        Expr::Const(value) => value,
        Expr::Range(_) if !compatible => {
            let items = left.eval(cx, focus)?.atomize()?;
            return Ok(!right
                .each(cx, focus, &mut |_, other| Ok(!any_pair(test.mirrored(), collation, false, other, &items)?))?);
        }
        _ => {
            evaluated = right.eval(cx, focus)?;
            &evaluated
        }
    };
    general_with(test, collation, compatible, left, others, cx, focus)
}

/// A general comparison whose right side is already evaluated.
pub(super) fn general_with(
    test: Comparison,
    collation: Collation,
    compatible: bool,
    left: &Expr,
    others: &Seq,
    cx: &mut Context<'_>,
    focus: Focus<'_>,
) -> Result<bool> {
    // The commonest test of all: a path against one string, which needs no copy of either.
    if let (Expr::Walk(walk), Seq::One(other @ (Item::String(..) | Item::Node(_))), false, Collation::Codepoint) =
        (left, others, test.needs_order(), collation)
    {
        let (wanted, equal) = (other.string(), test == Comparison::Equal);
        return Ok(!walk.visit(cx, focus, &mut |node| (node.string_value() == wanted) != equal)?);
    }
    let items = left.eval(cx, focus)?;
    if let (Seq::One(item), Seq::One(other)) = (&items, others)
        && (item.is_numeric() && other.is_numeric() && !compatible
            || matches!((item, other), (Item::String(..), Item::String(..))) && !(compatible && test.needs_order()))
    {
        return value::compare(test, item, other, collation);
    }
    if compatible && [&items, others].iter().any(|side| matches!(side, Seq::One(Item::Boolean(_)))) {
        return Ok(test.holds(Some(items.truth()?.cmp(&others.truth()?))));
    }
    let atomized;
    let others = if others.iter().all(Item::is_atomic) {
        others
    } else {
        atomized = others.clone().atomize()?;
        &atomized
    };
    for item in items.atomize()?.iter() {
        cx.tick(others.len())?;
        if any_pair(test, collation, compatible, item, others)? {
            return Ok(true);
        }
    }
    Ok(false)
}

#[inline]
fn any_pair(test: Comparison, collation: Collation, compatible: bool, item: &Item, others: &[Item]) -> Result<bool> {
    let is_string = |item: &Item| matches!(item, Item::String(_, of) if of.is(Type::String));
    for other in others {
        let holds = if compatible && (test.needs_order() || item.is_numeric() || other.is_numeric()) {
            test.holds(to_number(item).partial_cmp(&to_number(other)))
        } else if compatible && (is_string(item) || is_string(other)) {
            test.holds(Some(collation.compare(&item.string(), &other.string())))
        } else {
            general_compare(test, item, other, collation)?
        };
        if holds {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn calculate(
    operator: Operator,
    pair: &[Expr; 2],
    compatible: bool,
    cx: &mut Context<'_>,
    focus: Focus<'_>,
) -> Result<Option<Item>> {
    if compatible {
        let mut operand = |expr: &Expr| -> Result<Item> {
            Ok(match expr.first(cx, focus)? {
                None => Item::Double(f64::NAN),
                Some(item @ (Item::DateTime(..) | Item::Duration(..) | Item::Map(_) | Item::Function(_))) => item,
                Some(item @ Item::Array(_)) => Seq::One(item).atomize()?.first().map_or(f64::NAN, to_number).into(),
                Some(item) => to_number(&item).into(),
            })
        };
        return arithmetic(operator, &operand(&pair[0])?, &operand(&pair[1])?).map(Some);
    }
    let Some(left) = pair[0].atom(cx, focus)? else { return Ok(None) };
    pair[1].atom(cx, focus)?.map(|right| arithmetic(operator, &left, &right)).transpose()
}

pub(super) fn each_of_range(
    pair: &[Expr; 2],
    cx: &mut Context<'_>,
    focus: Focus<'_>,
    visit: Visitor<'_>,
) -> Result<bool> {
    let mut bound = |expr: &Expr| {
        SeqType::atomic(Type::Integer, Occurs::Optional).coerce(expr.eval(cx, focus)?).map(Seq::into_first)
    };
    let (Some(first), Some(last)) = (bound(&pair[0])?, bound(&pair[1])?) else { return Ok(true) };
    let (mut next, one) = (cast(&first, Type::Integer)?, Item::from(1_i64));
    while value::compare(Comparison::LessOrEqual, &next, &last, Collation::Codepoint)? {
        cx.tick(1)?;
        if !visit(cx, &next)? {
            return Ok(false);
        }
        next = arithmetic(Operator::Add, &next, &one)?;
    }
    Ok(true)
}

impl Cast {
    pub(super) fn eval(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        let value = match self.operand.eval(cx, focus)? {
            Seq::One(Item::Node(node)) if node.kind() == NodeKind::Element && !self.list && self.to != Type::QName => {
                let result = cast_text(&node.string_value(), self.to);
                return if self.test_only { Ok(result.is_ok().into()) } else { result.map(Seq::One) };
            }
            value => value.atomize()?,
        };
        let result = self.apply(&value);
        if self.test_only { Ok(result.is_ok().into()) } else { result }
    }

    fn apply(&self, value: &Seq) -> Result<Seq> {
        match &**value {
            [] if self.optional => Ok(Seq::Empty),
            [Item::String(text, of)] if *of != Type::AnyUri && self.list => match words(text).next() {
                Some(_) => words(text).map(|word| cast_text(word, self.to)).collect(),
                None => fail!("FORG0001", "a list of {} cannot be empty", self.to),
            },
            [Item::String(text, of)] if *of != Type::AnyUri && self.to == Type::QName => {
                match self.statics.qname(text, &self.statics.element_namespace) {
                    Err(error) if error.code() == "FONS0004" => Err(error),
                    Ok(name) if !text.contains('{') => Ok(name.into()),
                    _ => fail!("FORG0001", "\"{text}\" is not a valid xs:QName"),
                }
            }
            [item] if !self.list => cast(item, self.to).map(Seq::One),
            _ => fail!("XPTY0004", "cannot convert {} to {}", value.describe(), self.to),
        }
    }
}
