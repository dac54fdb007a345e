//! Predicates.

use std::ops::Range;

use super::{Collector, Context, Focus, Visitor, each_of, operators};
use crate::Result;
use crate::syntax::{Compare, Expr, Predicate, PredicateKind};
use crate::value::{Comparison, Item, Seq};

/// What the first item has taught about a predicate.
enum Plan {
    /// It keeps the items at these indexes.
    Keep(Range<usize>),
    /// It compares something of each item with this value.
    CompareWith(Seq),
    TestEach,
}

impl Predicate {
    /// Whether it can pick items as they come, without the whole sequence.
    pub(super) fn streams(&self) -> bool {
        self.kind == PredicateKind::Boolean
    }

    /// Whether the item in focus passes.
    #[inline]
    pub fn accepts(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<bool> {
        if self.kind == PredicateKind::Boolean || matches!(self.test, Expr::Compare(..) | Expr::And(_) | Expr::Or(_)) {
            return self.test.test(cx, focus);
        }
        match self.test.eval(cx, focus)? {
            Seq::One(item) if item.is_numeric() => Ok(at_position(&item).contains(&(focus.position - 1))),
            value => value.truth(),
        }
    }

    fn plan(&self, cx: &mut Context<'_>, first: &Item) -> Result<Plan> {
        let focus = Focus::on(first);
        Ok(match &self.test {
            _ if self.kind == PredicateKind::Fixed => Plan::Keep(match self.test.eval(cx, focus)? {
                Seq::One(item) if item.is_numeric() => at_position(&item),
                value => 0..if value.truth()? { usize::MAX } else { 0 },
            }),
            Expr::Compare(Compare::General(test, _) | Compare::Compatible(test, _) | Compare::Value(test, _), pair)
                if self.steady =>
            {
                match pair[1].eval(cx, focus) {
                    Ok(value) if let Some(range) = pair[0].call_of("position").and(positions(*test, &value)) => {
                        Plan::Keep(range)
                    }
                    Ok(value) if !matches!(self.test, Expr::Compare(Compare::Value(..), _)) => Plan::CompareWith(value),
                    Err(error) if error.is_limit() => return Err(error),
                    _ => Plan::TestEach,
                }
            }
            _ => Plan::TestEach,
        })
    }

    #[inline]
    fn passes(&self, plan: &Plan, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<bool> {
        match (plan, &self.test) {
            (Plan::Keep(range), _) => Ok(range.contains(&(focus.position - 1))),
            (
                Plan::CompareWith(value),
                Expr::Compare(kind @ (Compare::General(test, collation) | Compare::Compatible(test, collation)), pair),
            ) => operators::general_with(
                *test,
                *collation,
                matches!(kind, Compare::Compatible(..)),
                &pair[0],
                value,
                cx,
                focus,
            ),
            _ => self.accepts(cx, focus),
        }
    }

    /// Visits those items of `source` that pass.
    #[inline]
    pub(super) fn select(
        &self,
        cx: &mut Context<'_>,
        visit: Visitor<'_>,
        source: impl FnOnce(&mut Context<'_>, Visitor<'_>) -> Result<bool>,
    ) -> Result<bool> {
        if matches!(self.kind, PredicateKind::Last | PredicateKind::Sized) {
            let mut items = Collector::default();
            source(cx, &mut |cx, item| items.push(cx, item.clone()).map(|()| true))?;
            return each_of(&self.filter(items.finish(), cx)?, cx, visit);
        }
        let (mut position, mut plan, mut more) = (0, Plan::TestEach, true);
        source(cx, &mut |cx, item| {
            position += 1;
            if position == 1 {
                plan = self.plan(cx, item)?;
            }
            if self.passes(&plan, cx, Focus::at(item, position, 0))? {
                more = visit(cx, item)?;
            }
            Ok(more && !matches!(&plan, Plan::Keep(range) if position >= range.end))
        })?;
        Ok(more)
    }

    pub(super) fn filter(&self, items: Seq, cx: &mut Context<'_>) -> Result<Seq> {
        let plan = match items.first() {
            None => return Ok(items),
            _ if self.kind == PredicateKind::Last => return Ok(items.last().cloned().into()),
            Some(first) => self.plan(cx, first)?,
        };
        if let Plan::Keep(range) = plan {
            return Ok(items.slice(range.start..range.end.min(items.len())));
        }
        let mut kept = Collector::default();
        for (index, item) in items.iter().enumerate() {
            cx.tick(1)?;
            if self.passes(&plan, cx, Focus::at(item, index + 1, items.len()))? {
                kept.push(cx, item.clone())?;
            }
        }
        Ok(kept.finish())
    }
}

/// The index that a number picks, if any.
#[inline]
fn at_position(number: &Item) -> Range<usize> {
    let position = if let Item::Integer(value, _) = number {
        Some(*value)
    } else {
        number.decimal().and_then(|value| value.to_i64())
    };
    position.filter(|&position| position > 0).map_or(0..0, |position| position as usize - 1..position as usize)
}

/// The indexes at which `position()` compares so with a whole number.
fn positions(test: Comparison, value: &Seq) -> Option<Range<usize>> {
    let Seq::One(number) = value else { return None };
    let Range { start, end } = Some(at_position(number)).filter(|range| !range.is_empty())?;
    Some(match test {
        Comparison::Equal => start..end,
        Comparison::Less => 0..start,
        Comparison::LessOrEqual => 0..end,
        Comparison::Greater => end..usize::MAX,
        Comparison::GreaterOrEqual => start..usize::MAX,
        Comparison::NotEqual => return None,
    })
}
