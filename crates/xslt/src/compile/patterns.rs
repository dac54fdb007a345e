//! Patterns: parsed as expressions, checked, and turned inside out so that they test a node from the bottom up.

use xpath::name::{ns, trim};
use xpath::syntax::{Expr, Predicate, PredicateKind, SetOperator, Step, optimize, parse};
use xpath::tree::Axis;
use xpath::value::{NameTest, NodeTest};
use xpath::{NodeKind, Result, fail};

use super::Compiler;
use super::element::Element;
use crate::program::{Pattern, StepTest, Test};

impl Compiler<'_> {
    pub fn pattern(&mut self, element: &Element, attribute: &str) -> Result<Option<Pattern>> {
        let mut all = self.alternatives(element, attribute)?;
        let Some((mut first, _)) = all.pop() else { return Ok(None) };
        if !all.is_empty() {
            first.test = Test::Union(all.into_iter().map(|(pattern, _)| pattern.test).chain([first.test]).collect());
        }
        Ok(Some(first))
    }

    /// The branches of a union, each with its default priority.
    pub fn alternatives(&mut self, element: &Element, attribute: &str) -> Result<Vec<(Pattern, f64)>> {
        let Some(text) = element.get(attribute) else { return Ok(Vec::new()) };
        self.enter(element);
        self.in_pattern = true;
        let parsed = parse(text, self)
            .map_err(|error| if error.code() == "XPST0003" { error.recode("XTSE0340") } else { error });
        self.in_pattern = false;
        let (expr, current) = (parsed?, std::mem::take(&mut self.uses_current).then_some(self.locals.len()));
        if let Some(predicates) =
            item_predicates(&expr).filter(|_| !trim(text).starts_with('(') || trim(text).starts_with("(:"))
        {
            let priority = if predicates.is_empty() { -1.0 } else { 1.0 };
            return Ok(vec![(Pattern { test: Test::Item(predicates), current }, priority)]);
        }
        if !is_pattern(&expr, true) {
            fail!("XTSE0340", "\"{text}\" is not a pattern");
        }
        let mut branches = Vec::new();
        split(expr, &mut branches);
        Ok(branches
            .into_iter()
            .map(|branch| (priority(&branch), branch))
            .map(|(priority, branch)| (Pattern { test: convert(branch), current }, priority))
            .collect())
    }
}

fn optimized(predicate: &Predicate) -> Predicate {
    Predicate { test: optimize(predicate.test.clone()), ..*predicate }
}

fn item_predicates(expr: &Expr) -> Option<Vec<Predicate>> {
    match expr {
        Expr::Context => Some(Vec::new()),
        Expr::Filter(base, predicate) => {
            item_predicates(base).map(|earlier| [earlier, vec![optimized(predicate)]].concat())
        }
        _ => None,
    }
}

fn is_pattern(expr: &Expr, first: bool) -> bool {
    let simple = |arguments: &[Expr]| {
        arguments
            .iter()
            .all(|argument| matches!(argument, Expr::Const(_) | Expr::Local(_) | Expr::Global(_) | Expr::Context))
    };
    match expr {
        Expr::Step(step) => matches!(
            step.axis,
            Axis::Child | Axis::Attribute | Axis::Itself | Axis::Descendant | Axis::DescendantOrSelf | Axis::Namespace
        ),
        Expr::Path(pair, _) => is_pattern(&pair[0], first) && is_pattern(&pair[1], false),
        Expr::Set(_, pair) => pair.iter().all(|branch| is_pattern(branch, true)),
        Expr::Filter(base, _) => is_pattern(base, first),
        Expr::Root | Expr::Local(_) | Expr::Global(_) => first,
        Expr::Call(call) => {
            first && ["doc", "id", "element-with-id", "root"].contains(&call.function.name) && simple(&call.arguments)
        }
        Expr::Host(call) => first && call.name.is(ns::FN, "key") && simple(&call.arguments),
        _ => false,
    }
}

fn split(expr: Expr, branches: &mut Vec<Expr>) {
    match expr {
        Expr::Set(SetOperator::Union, pair) => (*pair).into_iter().for_each(|branch| split(branch, branches)),
        branch => branches.push(branch),
    }
}

pub fn name_priority(name: &NameTest) -> f64 {
    -0.25 * f64::from(u8::from(name.uri.is_none()) + u8::from(name.local.is_none()))
}

fn test_priority(test: &NodeTest) -> f64 {
    match (test.root(), test.name.local.is_some()) {
        (Some(root), _) => test_priority(root),
        (_, named) if test.extra.is_some() => {
            if named {
                0.25
            } else {
                0.0
            }
        }
        (_, true) if test.kind == Some(NodeKind::ProcessingInstruction) => 0.0,
        _ => name_priority(&test.name),
    }
}

fn priority(expr: &Expr) -> f64 {
    match expr {
        Expr::Root => -0.5,
        Expr::Step(step) if step.predicates.is_empty() => test_priority(&step.test),
        Expr::Set(_, pair) => priority(&pair[0]),
        _ => 0.5,
    }
}

fn is_upward(step: &Step) -> bool {
    matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Namespace)
}

fn is_rooted(expr: &Expr) -> bool {
    match expr {
        Expr::Step(_) => false,
        Expr::Path(pair, _) => is_rooted(&pair[0]),
        Expr::Set(_, pair) => pair.iter().all(is_rooted),
        Expr::Filter(base, _) => is_rooted(base),
        _ => true,
    }
}

fn convert(expr: Expr) -> Test {
    let is_any_depth = |expr: &Expr| matches!(expr, Expr::Step(step) if step.axis == Axis::DescendantOrSelf && step.predicates.is_empty() && step.test == NodeTest::default());
    match expr {
        Expr::Root => Test::Root,
        Expr::Step(step) if is_upward(&step) => step_test(*step, None),
        Expr::Path(pair, _) => match *pair {
            [Expr::Path(inner, _), Expr::Step(step)] if is_any_depth(&inner[1]) && is_upward(&step) => {
                let [above, _] = *inner;
                step_test(*step, Some((convert(above), true)))
            }
            [above, Expr::Step(step)] if is_upward(&step) => step_test(*step, Some((convert(above), false))),
            [above, below] => Test::Below(Box::new(convert(above)), optimize(below)),
        },
        Expr::Set(SetOperator::Union, pair) => Test::Union((*pair).into_iter().map(convert).collect()),
        _ if is_rooted(&expr) => Test::Among(optimize(expr)),
        _ => Test::Selected(optimize(expr)),
    }
}

/// Whether an expression reads a variable or `current()`.
pub fn reads_locals(expr: &Expr) -> bool {
    expr.any(&mut |expr| matches!(expr, Expr::Local(_)))
}

fn step_test(mut step: Step, above: Option<(Test, bool)>) -> Test {
    step.absorb_name_tests();
    step.predicates = step.predicates.iter().map(optimized).collect();
    let positional = step.predicates.iter().any(|predicate| predicate.kind != PredicateKind::Boolean);
    let stable = !step.predicates.iter().any(|predicate| reads_locals(&predicate.test));
    Test::Step(Box::new(StepTest { step, positional, stable, above }))
}

impl Test {
    /// Whether a node of this kind, or with `None` an item that is no node, could match.
    pub fn admits(&self, kind: Option<NodeKind>) -> bool {
        match (self, kind) {
            (Test::Item(_), _) => true,
            (_, None) => false,
            (Test::Root, _) => kind == Some(NodeKind::Document),
            (Test::Step(test), Some(kind)) => test.admits(kind),
            (Test::Union(all), _) => all.iter().any(|test| test.admits(kind)),
            _ => true,
        }
    }

    /// The name tag that every match has.
    pub fn tag(&self) -> Option<u16> {
        match self {
            Test::Step(test) if test.step.axis != Axis::Namespace => {
                test.step.test.name.local.as_ref().map(|_| test.step.test.name.tag)
            }
            _ => None,
        }
    }
}

impl StepTest {
    #[inline]
    pub fn admits(&self, kind: NodeKind) -> bool {
        let wanted = self.step.test.kind;
        wanted.is_none_or(|wanted| wanted == kind)
            && match kind {
                NodeKind::Attribute => self.step.axis == Axis::Attribute,
                NodeKind::Namespace => self.step.axis == Axis::Namespace,
                NodeKind::Document => self.step.axis == Axis::Child && wanted.is_some() && self.above.is_none(),
                _ => self.step.axis == Axis::Child,
            }
    }
}
