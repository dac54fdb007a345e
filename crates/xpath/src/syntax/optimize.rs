//! Rewrites that keep an expression's meaning and make it cheaper.

use std::mem::take;
use std::sync::atomic::{AtomicU64, Ordering};

use super::analysis::{Shape, joined, path_shape, stays_inside, step_shape};
use super::{Compare, Expr, Memo, Predicate, PredicateKind, Step, Walk};
use crate::eval::{Context, Focus, NoHost};
use crate::limits::{Limits, deep};
use crate::tree::{Axis, NodeKind};
use crate::value::{Collation, Comparison, Item, NameTest, NodeTest, Seq};

pub fn optimize(mut expr: Expr) -> Expr {
    deep(|| {
        simplify(&mut expr);
        plan(&mut expr);
        remember(&mut expr);
    });
    expr
}

fn simplify(expr: &mut Expr) {
    expr.operands_mut(&mut |operand, _| simplify(operand));
    match expr {
        Expr::Step(step) => {
            step.predicates = take(&mut step.predicates).into_iter().map(predicate).collect();
            step.absorb_name_tests();
        }
        Expr::Filter(_, test) => **test = predicate(Predicate { test: take(&mut test.test), ..**test }),
        Expr::Path(pair, _) => descendants(pair),
        Expr::Call(call) => call.prepare(),
        _ => {}
    }
    fold(expr);
}

/// Works out now what depends only on constants. An error waits for run time, when it may never be reached.
fn fold(expr: &mut Expr) {
    const PURE: [&str; 10] = [
        "true",
        "false",
        "concat",
        "string",
        "number",
        "tokenize",
        "normalize-space",
        "string-length",
        "upper-case",
        "lower-case",
    ];
    let mut constant = match expr {
        Expr::Call(call) => PURE.contains(&call.function.name),
        _ => matches!(
            expr,
            Expr::Sequence(_)
                | Expr::Negate(..)
                | Expr::Arithmetic(..)
                | Expr::Cast(_)
                | Expr::MapOf(_)
                | Expr::ArrayOf(_)
        ),
    };
    expr.operands(&mut |operand, _| constant &= matches!(operand, Expr::Const(_)));
    if constant
        && let Ok(value) =
            expr.eval(&mut Context::new(&NoHost, Limits { memory: 1 << 20, ..Limits::default() }), Focus::default())
    {
        *expr = Expr::Const(value);
    }
}

/// `[position() = 3]` is `[3]`, and `[position() = last()]` is `[last()]`.
fn predicate(mut predicate: Predicate) -> Predicate {
    if let Expr::Compare(kind, pair) = &mut predicate.test
        && is_equality(*kind)
        && pair[0].call_of("position").is_some()
        && (pair[1].call_of("last").is_some() || matches!(pair[1], Expr::Const(Seq::One(Item::Integer(..)))))
    {
        return Predicate::new(take(&mut pair[1]));
    }
    predicate
}

fn is_equality(kind: Compare) -> bool {
    use Compare::{Compatible, General, Value};
    matches!(kind, Value(test, collation) | General(test, collation) | Compatible(test, collation)
        if test == Comparison::Equal && collation == Collation::Codepoint)
}

impl Step {
    /// Turns `*[local-name() = 'a' and namespace-uri() = 'b']`, as BizTalk writes every step, into a name test.
    pub fn absorb_name_tests(&mut self) {
        while matches!(self.test.kind, Some(NodeKind::Element | NodeKind::Attribute))
            && let Some(first) = self.predicates.first()
            && let Some(name) = narrowed(&self.test.name, &first.test)
        {
            self.test.name = name;
            self.predicates.remove(0);
        }
    }
}

fn narrowed(name: &NameTest, test: &Expr) -> Option<NameTest> {
    match test {
        Expr::And(all) => all.iter().try_fold(name.clone(), |name, test| narrowed(&name, test)),
        Expr::Compare(kind, pair) if is_equality(*kind) => {
            let text = pair[1].as_string()?;
            let reads = |function| matches!(pair[0].call_of(function), Some([Expr::Context]));
            match (name.uri.as_deref(), name.local.as_deref()) {
                (uri, None) if reads("local-name") => Some(NameTest::new(uri, Some(text))),
                (None, local) if reads("namespace-uri") => Some(NameTest::new(Some(text), local)),
                _ => None,
            }
        }
        _ => None,
    }
}

/// `a//b` is `a/descendant::b` unless `b` counts positions.
fn descendants([left, right]: &mut [Expr; 2]) {
    if let (Expr::Path(inner, _), Expr::Step(step)) = (&mut *left, right)
        && let Expr::Step(middle) = &inner[1]
        && middle.axis == Axis::DescendantOrSelf
        && middle.test == NodeTest::default()
        && middle.predicates.is_empty()
        && step.axis == Axis::Child
        && step.predicates.iter().all(|predicate| predicate.kind == PredicateKind::Boolean)
    {
        step.axis = Axis::Descendant;
        *left = take(&mut inner[0]);
    }
}

/// Marks the paths that need no sorting, and joins plain steps into walks.
fn plan(expr: &mut Expr) {
    expr.operands_mut(&mut |operand, _| plan(operand));
    match expr {
        Expr::Step(step) if step.predicates.is_empty() && !step.axis.is_reverse() => {
            *expr = Expr::Walk(Box::new(Walk { from: Expr::Context, steps: vec![(step.axis, take(&mut step.test))] }));
        }
        Expr::Path(pair, in_order) => {
            let uses = pair[1].uses();
            *in_order = !uses.position && !uses.size && path_shape(&pair[0], &pair[1]).is_some();
            let [left, Expr::Walk(right)] = &mut **pair else { return };
            if !matches!(right.from, Expr::Context) {
                return;
            }
            match left {
                Expr::Context | Expr::Root | Expr::Local(_) | Expr::Global(_) => right.from = take(left),
                Expr::Walk(left) if keeps_order(left.steps.iter().chain(&right.steps)) => {
                    right.steps.splice(..0, take(&mut left.steps));
                    right.from = take(&mut left.from);
                }
                _ => return,
            }
            *expr = take(&mut pair[1]);
        }
        _ => {}
    }
}

/// Whether these steps, taken from one node, give nodes in document order.
fn keeps_order<'a>(mut steps: impl Iterator<Item = &'a (Axis, NodeTest)>) -> bool {
    let next = |shape, (axis, _): &(Axis, NodeTest)| match (shape, axis) {
        (Shape::Ordered, Axis::Attribute) => Some(Shape::Peers),
        _ => joined(shape, step_shape(*axis, false), stays_inside(*axis)),
    };
    steps.try_fold(Shape::Single, next).is_some()
}

/// Marks the costly parts that a loop or a template rule would work out again and again: those that start from `/` and
/// read nothing else, such as `//Code[@default]`, and aggregates over variables, such as `sum($lines/Amount)`.
fn remember(expr: &mut Expr) {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let is_aggregate = |part: &Expr| matches!(part, Expr::Call(call) if ["sum", "count", "min", "max", "avg", "distinct-values"].contains(&call.function.name) && !matches!(call.arguments[0], Expr::Local(_) | Expr::Global(_)));
    let mut costly = |part: &Expr| match part {
        Expr::Walk(walk) => walk.steps.iter().any(|(axis, _)| *axis == Axis::Descendant),
        _ => matches!(part, Expr::Step(_) | Expr::Filter(..)) || is_aggregate(part),
    };
    if !matches!(expr, Expr::Walk(_))
        && reads_only_root(expr)
        && expr.any(&mut costly)
        && let Some(variables) = variables_read(expr)
        && let rooted = expr.uses().item
        && (is_aggregate(expr) || rooted && variables.is_empty())
    {
        *expr = Expr::Memo(Box::new(Memo {
            expr: take(expr),
            variables,
            rooted,
            id: NEXT.fetch_add(1, Ordering::Relaxed),
        }));
    } else {
        expr.operands_mut(&mut |operand, _| remember(operand));
    }
}

fn reads_only_root(expr: &Expr) -> bool {
    let mut only =
        !matches!(expr, Expr::Context | Expr::Step(_)) && expr.call_of("position").or(expr.call_of("last")).is_none();
    expr.operands(&mut |operand, same_focus| only = only && (!same_focus || reads_only_root(operand)));
    only
}

/// The local variables that an expression reads from outside itself, or `None` if it may make new nodes or ask the host.
fn variables_read(expr: &Expr) -> Option<Vec<Expr>> {
    const FRESH: [&str; 6] =
        ["parse-xml", "parse-xml-fragment", "json-to-xml", "analyze-string", "trace", "function-lookup"];
    let (mut first_own, mut variables) = (usize::MAX, Vec::new());
    let unrepeatable = expr.any(&mut |part| {
        match part {
            Expr::Bind(_, slot, _) => first_own = first_own.min(*slot),
            Expr::Local(slot) if *slot < first_own => variables.push(part.clone()),
            _ => {}
        }
        matches!(part, Expr::Host(_) | Expr::Apply(..) | Expr::Closure(_))
            || FRESH.iter().any(|name| part.call_of(name).is_some())
    });
    (!unrepeatable).then_some(variables)
}
