//! What can be known about an expression without running it.

use std::sync::Arc;

use super::{Binder, Expr, Predicate, PredicateKind, SetOperator};
use crate::tree::Axis;
use crate::value::{Item, ItemType, Occurs, SeqType, Type};

/// The parts of the focus that an expression reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    pub item: bool,
    pub position: bool,
    pub size: bool,
}

/// What is known about the nodes of a result, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shape {
    Unknown,
    /// In document order, with no duplicates.
    Ordered,
    /// And none contains another.
    Peers,
    /// At most one item.
    Single,
}

/// One body for the shared and the mutable walk over an expression's operands.
macro_rules! operands {
    ($expr:ident, $visit:ident, $closure:expr $(, $mut:tt)?) => {
        match $expr {
            Expr::Const(_) | Expr::Context | Expr::Root | Expr::Local(_) | Expr::Global(_) => {}
            Expr::Sequence(all) | Expr::Or(all) | Expr::And(all) | Expr::ArrayOf(all) => {
                for operand in all {
                    $visit(operand, true);
                }
            }
            Expr::Range(pair) | Expr::Bind(_, _, pair) | Expr::Compare(_, pair) | Expr::Arithmetic(_, pair, _) | Expr::Set(_, pair) => {
                for operand in & $($mut)? **pair {
                    $visit(operand, true);
                }
            }
            Expr::Step(step) => {
                for predicate in & $($mut)? step.predicates {
                    $visit(& $($mut)? predicate.test, false);
                }
            }
            Expr::Path(pair, _) | Expr::Map(pair) => {
                $visit(& $($mut)? pair[0], true);
                $visit(& $($mut)? pair[1], false);
            }
            Expr::Walk(walk) => $visit(& $($mut)? walk.from, true),
            Expr::Filter(base, predicate) => {
                $visit(base, true);
                $visit(& $($mut)? predicate.test, false);
            }
            Expr::If(parts) => {
                for operand in & $($mut)? **parts {
                    $visit(operand, true);
                }
            }
            Expr::Negate(operand, _) |  Expr::InstanceOf(operand, _) | Expr::Treat(operand, _) | Expr::ArrayOfItems(operand) => {
                $visit(operand, true)
            }
            Expr::Memo(memo) => $visit(& $($mut)? memo.expr, true),
            Expr::Cast(cast) => $visit(& $($mut)? cast.operand, true),
            Expr::Call(call) => {
                for argument in & $($mut)? call.arguments {
                    $visit(argument, true);
                }
            }
            Expr::Host(call) => {
                for argument in & $($mut)? call.arguments {
                    $visit(argument, true);
                }
            }
            Expr::Apply(function, arguments) => {
                $visit(function, true);
                for argument in arguments.into_iter().flatten() {
                    $visit(argument, true);
                }
            }
            Expr::Closure(closure) => {
                let closure = $closure(closure);
                $visit(& $($mut)? closure.body, closure.name.is_some());
            }
            Expr::MapOf(entries) => {
                for operand in entries.into_iter().flatten() {
                    $visit(operand, true);
                }
            }
            Expr::Lookup(base, key) => {
                $visit(base, true);
                if let Some(key) = key {
                    $visit(key, true);
                }
            }
        }
    };
}

impl Expr {
    /// Visits each operand, with whether it has this expression's focus.
    pub fn operands(&self, visit: &mut dyn FnMut(&Expr, bool)) {
        operands!(self, visit, Arc::as_ref);
    }

    pub fn operands_mut(&mut self, visit: &mut dyn FnMut(&mut Expr, bool)) {
        operands!(self, visit, Arc::make_mut, mut);
    }

    /// Whether this expression or any inside it passes the test.
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        let mut found = test(self);
        self.operands(&mut |operand, _| found = found || operand.any(test));
        found
    }

    pub fn uses(&self) -> Uses {
        let all = Uses { item: true, position: true, size: true };
        let mut uses = match self {
            Expr::Context | Expr::Root | Expr::Step(_) => Uses { item: true, ..Uses::default() },
            Expr::Host(call) if call.uses_focus => Uses { item: true, ..Uses::default() },
            Expr::Call(call) => match call.function.name {
                "position" => Uses { position: true, ..Uses::default() },
                "last" => Uses { size: true, ..Uses::default() },
                "function-lookup" => all,
                _ => Uses::default(),
            },
            _ => Uses::default(),
        };
        self.operands(&mut |operand, same_focus| {
            if same_focus {
                let inner = operand.uses();
                uses = Uses {
                    item: uses.item || inner.item,
                    position: uses.position || inner.position,
                    size: uses.size || inner.size,
                };
            }
        });
        uses
    }

    /// The arguments, if this is a call on the named function of the `fn` namespace.
    #[inline]
    pub fn call_of(&self, name: &str) -> Option<&[Expr]> {
        match self {
            Expr::Call(call) if call.function.name == name => Some(&call.arguments),
            _ => None,
        }
    }

    pub fn as_string(&self) -> Option<&str> {
        if let Expr::Const(value) = self
            && let [Item::String(text, _)] = &**value
        {
            Some(text)
        } else {
            None
        }
    }

    fn declared_type(&self) -> Option<&SeqType> {
        match self {
            Expr::Call(call) => Some(&call.function.result),
            Expr::Host(call) => Some(&call.result),
            Expr::Treat(_, declared) => Some(declared),
            _ => None,
        }
    }

    /// Whether every item of the result is certain to be a node.
    pub fn gives_nodes(&self) -> bool {
        match self {
            Expr::Root | Expr::Step(_) | Expr::Walk(_) | Expr::Set(..) => true,
            Expr::Path(pair, _) => pair[1].gives_nodes() || matches!(pair[1], Expr::Context),
            Expr::Map(pair) | Expr::Bind(Binder::Let | Binder::For, _, pair) => pair[1].gives_nodes(),
            Expr::Filter(base, _) => base.gives_nodes(),
            Expr::Memo(memo) => memo.expr.gives_nodes(),
            Expr::Sequence(all) => all.iter().all(Expr::gives_nodes),
            _ => self.declared_type().is_some_and(|declared| matches!(declared.item, ItemType::Node(_))),
        }
    }

    /// Whether the result is certain to be exactly one boolean.
    pub fn gives_boolean(&self) -> bool {
        match self {
            Expr::Or(_) | Expr::And(_) | Expr::InstanceOf(..) | Expr::Bind(Binder::Some | Binder::Every, ..) => true,
            Expr::Compare(kind, _) => matches!(kind, super::Compare::General(..) | super::Compare::Compatible(..)),
            Expr::Cast(cast) => cast.test_only,
            _ => self.declared_type() == Some(&SeqType::atomic(Type::Boolean, Occurs::Once)),
        }
    }

    fn may_be_number(&self) -> bool {
        match self {
            Expr::Compare(..) => false,
            Expr::Const(value) => value.iter().any(Item::is_numeric),
            Expr::Path(pair, _) | Expr::Map(pair) | Expr::Bind(Binder::Let, _, pair) if !self.gives_nodes() => {
                pair[1].may_be_number()
            }
            Expr::If(parts) => parts[1].may_be_number() || parts[2].may_be_number(),
            _ if self.gives_boolean() || self.gives_nodes() => false,
            _ => match self.declared_type() {
                Some(SeqType { item: ItemType::Atomic(of), .. }) => *of == Type::AnyAtomic || of.is(Type::Numeric),
                _ => true,
            },
        }
    }

    pub(super) fn shape(&self) -> Shape {
        match self {
            Expr::Context | Expr::Root => Shape::Single,
            Expr::Step(step) if step.predicates.iter().any(Predicate::picks_one) => Shape::Single,
            Expr::Step(step) => step_shape(step.axis, step.test.name.local.is_some() && step.test.name.uri.is_some()),
            Expr::Walk(walk) => walk.steps.iter().fold(walk.from.shape(), |shape, (axis, _)| {
                joined(shape, step_shape(*axis, false), stays_inside(*axis)).unwrap_or(Shape::Ordered)
            }),
            Expr::Path(pair, _) => path_shape(&pair[0], &pair[1]).unwrap_or(if self.gives_nodes() {
                Shape::Ordered
            } else {
                Shape::Unknown
            }),
            Expr::Filter(_, predicate) if predicate.picks_one() => Shape::Single,
            Expr::Filter(base, _) => base.shape(),
            Expr::Memo(memo) => memo.expr.shape(),
            Expr::Set(SetOperator::Union, pair) if pair.iter().all(Expr::is_child_step) => Shape::Peers,
            Expr::Set(..) => Shape::Ordered,
            _ if self.declared_type().is_some_and(|declared| !declared.occurs.allows(2)) => Shape::Single,
            _ => Shape::Unknown,
        }
    }

    /// Whether the result holds only children and attributes of the context node.
    fn is_child_step(&self) -> bool {
        match self {
            Expr::Step(step) => matches!(step.axis, Axis::Child | Axis::Attribute),
            Expr::Walk(walk) => {
                matches!((&walk.from, &walk.steps[..]), (Expr::Context, [(Axis::Child | Axis::Attribute, _)]))
            }
            Expr::Set(_, pair) => pair.iter().all(Expr::is_child_step),
            _ => false,
        }
    }

    /// Whether the result lies in the context node's subtree.
    fn stays_inside(&self) -> bool {
        match self {
            Expr::Context => true,
            Expr::Step(step) => stays_inside(step.axis),
            Expr::Walk(walk) => {
                matches!(walk.from, Expr::Context) && walk.steps.iter().all(|(axis, _)| stays_inside(*axis))
            }
            Expr::Path(pair, _) | Expr::Set(_, pair) => pair.iter().all(Expr::stays_inside),
            Expr::Filter(base, _) => base.stays_inside(),
            _ => false,
        }
    }
}

pub(super) fn stays_inside(axis: Axis) -> bool {
    matches!(axis, Axis::Child | Axis::Attribute | Axis::Itself | Axis::Descendant | Axis::DescendantOrSelf)
}

pub(super) fn step_shape(axis: Axis, exact_name: bool) -> Shape {
    match axis {
        Axis::Itself | Axis::Parent => Shape::Single,
        Axis::Attribute if exact_name => Shape::Single,
        Axis::Child | Axis::Attribute | Axis::FollowingSibling | Axis::PrecedingSibling | Axis::Namespace => {
            Shape::Peers
        }
        _ => Shape::Ordered,
    }
}

pub(super) fn joined(left: Shape, right: Shape, inside: bool) -> Option<Shape> {
    match left {
        Shape::Single if right > Shape::Unknown => Some(right),
        Shape::Peers if inside && right > Shape::Unknown => Some(right.min(Shape::Peers)),
        _ => None,
    }
}

/// The shape of `left/right`, if that needs no sorting.
pub(super) fn path_shape(left: &Expr, right: &Expr) -> Option<Shape> {
    let attributes = match right {
        Expr::Step(step) => step.axis == Axis::Attribute,
        Expr::Walk(walk) => matches!((&walk.from, &walk.steps[..]), (Expr::Context, [(Axis::Attribute, _)])),
        _ => false,
    };
    match left.shape() {
        Shape::Ordered if attributes => Some(Shape::Peers),
        shape => joined(shape, right.shape(), right.stays_inside()),
    }
}

impl Predicate {
    pub fn new(test: Expr) -> Predicate {
        let uses = test.uses();
        let kind = match uses {
            _ if test.call_of("last").is_some() => PredicateKind::Last,
            Uses { size: true, .. } => PredicateKind::Sized,
            Uses { position: true, .. } => PredicateKind::Positional,
            _ if !test.may_be_number() => PredicateKind::Boolean,
            Uses { item: false, .. } => PredicateKind::Fixed,
            _ => PredicateKind::Positional,
        };
        let steady = matches!(&test, Expr::Compare(_, pair) if pair[1].uses() == Uses::default() && !matches!(pair[1], Expr::Range(_)));
        Predicate { test, kind, steady }
    }

    fn picks_one(&self) -> bool {
        self.kind == PredicateKind::Last
            || matches!(&self.test, Expr::Const(value) if matches!(&**value, [Item::Integer(..)]))
    }
}
