//! Paths, steps, predicates and operations on sets of nodes.

use super::context::not_a_node;
use super::{Collector, Context, Focus, Visitor, each_of};
use crate::syntax::{Expr, Predicate, SetOperator, Step, Walk};
use crate::tree::{Axis, NodeKind, NodeRef};
use crate::value::{Item, NodeTest, Seq};
use crate::{Result, fail};

#[inline]
pub(super) fn root(focus: Focus<'_>) -> Result<NodeRef<'_>> {
    let root = focus.node()?.borrow().root();
    if root.kind() != NodeKind::Document {
        fail!("XPDY0050", "'/' needs a tree whose root is a document node");
    }
    Ok(root)
}

/// Sorts nodes into document order, and removes duplicates.
pub fn document_order(nodes: Seq) -> Seq {
    let key = |item: &Item| item.node().map(NodeRef::key);
    if nodes.is_sorted_by(|a, b| key(a) < key(b)) {
        return nodes;
    }
    let mut nodes = nodes.into_vec();
    nodes.sort_by_key(key);
    nodes.dedup_by_key(|item| key(item));
    nodes.into()
}

/// Takes the steps from `node`, and counts the nodes it looks at in `work`.
fn descend<'a>(
    steps: &[(Axis, NodeTest)],
    node: NodeRef<'a>,
    work: &mut usize,
    visit: &mut dyn FnMut(NodeRef<'a>) -> bool,
) -> bool {
    let [(axis, test), rest @ ..] = steps else { return visit(node) };
    // Rule sets ask after hundreds of names that a message does not have.
    if rest.last().is_some_and(|(_, last)| !node.tree_may_hold(last)) {
        return true;
    }
    node.search(
        *axis,
        test,
        work,
        |next, work| if rest.is_empty() { visit(next) } else { descend(rest, next, work, visit) },
    )
}

fn start_node(item: &Item) -> Result<NodeRef<'_>> {
    item.node().ok_or_else(|| not_a_node("XPTY0019", item))
}

impl Walk {
    /// Visits the nodes in order without taking hold of them.
    #[inline]
    pub fn visit(
        &self,
        cx: &mut Context<'_>,
        focus: Focus<'_>,
        visit: &mut dyn FnMut(NodeRef<'_>) -> bool,
    ) -> Result<bool> {
        let mut work = 0;
        let finished = match &self.from {
            Expr::Context => descend(&self.steps, focus.node()?.borrow(), &mut work, visit),
            Expr::Root => descend(&self.steps, root(focus)?, &mut work, visit),
            Expr::Local(slot) if let Seq::One(Item::Node(node)) = cx.get(*slot) => {
                descend(&self.steps, node.borrow(), &mut work, visit)
            }
            _ => self.through_variable(cx, focus)?.iter().filter_map(Item::node).all(visit),
        };
        cx.tick(work / 4).map(|()| finished)
    }

    /// The first node, and whether there are more, when the walk starts in the context node's tree.
    #[inline]
    pub fn peek<'a>(
        &self,
        cx: &mut Context<'_>,
        focus: Focus<'a>,
        only_first: bool,
    ) -> Result<Option<(Option<NodeRef<'a>>, bool)>> {
        let start = match &self.from {
            Expr::Context => focus.node()?.borrow(),
            Expr::Root => root(focus)?,
            _ => return Ok(None),
        };
        let (mut first, mut work) = (None, 0);
        let finished = descend(&self.steps, start, &mut work, &mut |node| {
            first.is_none() && first.replace(node).is_none() && !only_first
        });
        cx.tick(work / 4).map(|()| Some((first, !finished && !only_first)))
    }

    fn through_variable(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        let mut nodes = Vec::new();
        for start in self.from.eval(cx, focus)?.iter() {
            let mut work = 0;
            descend(&self.steps, start_node(start)?, &mut work, &mut |node| {
                nodes.push(node.into());
                true
            });
            cx.tick(work / 4).and_then(|()| cx.room(nodes.len() * size_of::<Item>()))?;
        }
        Ok(document_order(nodes.into()))
    }

    pub(super) fn exists(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<bool> {
        if matches!(self.from, Expr::Context | Expr::Root) {
            return Ok(!self.visit(cx, focus, &mut |_| false)?);
        }
        let mut work = 0;
        let none = self
            .from
            .each(cx, focus, &mut |_, start| Ok(descend(&self.steps, start_node(start)?, &mut work, &mut |_| false)))?;
        cx.tick(work / 4).map(|()| !none)
    }

    /// Whether walking from each of these in turn gives nodes in document order.
    fn keeps_order_from(&self, starts: &[Item]) -> bool {
        self.steps.iter().all(|(axis, _)| matches!(axis, Axis::Child | Axis::Attribute | Axis::Descendant))
            && starts
                .is_sorted_by(|a, b| a.node().zip(b.node()).is_some_and(|(a, b)| a.key() < b.key() && !a.contains(b)))
    }

    pub(super) fn eval(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        let (mut first, mut rest) = (None, Vec::new());
        self.visit(cx, focus, &mut |node| {
            if first.is_none() && rest.is_empty() {
                first = Some(Item::from(node));
            } else {
                rest.extend(first.take());
                rest.push(node.into());
            }
            true
        })?;
        Ok(first.map_or_else(|| rest.into(), Seq::One))
    }

    pub(super) fn each(&self, cx: &mut Context<'_>, focus: Focus<'_>, visit: Visitor<'_>) -> Result<bool> {
        match &self.from {
            Expr::Context => self.each_from(focus.node()?.borrow(), cx, visit),
            Expr::Root => self.each_from(root(focus)?, cx, visit),
            from => match from.eval(cx, focus)? {
                Seq::One(Item::Node(node)) => self.each_from(node.borrow(), cx, visit),
                starts if self.keeps_order_from(&starts) => {
                    each_of(&starts, cx, &mut |cx, start| self.each_from(start_node(start)?, cx, visit))
                }
                _ => each_of(&self.through_variable(cx, focus)?, cx, visit),
            },
        }
    }

    fn each_from(&self, start: NodeRef<'_>, cx: &mut Context<'_>, visit: Visitor<'_>) -> Result<bool> {
        let (mut handle, mut work, mut outcome) = (Handle::default(), 0, Ok(true));
        descend(&self.steps, start, &mut work, &mut |node| {
            outcome = cx.tick(1).and_then(|()| visit(cx, handle.on(node)));
            matches!(outcome, Ok(true))
        });
        cx.tick(work / 4).and(outcome)
    }
}

/// One item that is pointed at node after node, which saves counting references for each.
#[derive(Default)]
pub struct Handle(Option<Item>);

impl Handle {
    #[inline]
    pub fn on(&mut self, node: NodeRef<'_>) -> &Item {
        let item = self.0.get_or_insert_with(|| node.into());
        if let Item::Node(held) = item {
            held.move_to(node);
        }
        item
    }
}

impl Step {
    pub(super) fn each(&self, cx: &mut Context<'_>, focus: Focus<'_>, visit: Visitor<'_>) -> Result<bool> {
        if !self.axis.is_reverse() {
            return self.each_on_axis(cx, focus, visit);
        }
        let mut nodes = Collector::default();
        self.each_on_axis(cx, focus, &mut |cx, item| nodes.push(cx, item.clone()).map(|()| true))?;
        each_of(&document_order(nodes.finish()), cx, visit)
    }

    /// Visits the nodes in the axis's own direction.
    pub fn each_on_axis(&self, cx: &mut Context<'_>, focus: Focus<'_>, visit: Visitor<'_>) -> Result<bool> {
        self.each_passing(&self.predicates, focus.node()?.borrow(), cx, visit)
    }

    fn each_passing(
        &self,
        predicates: &[Predicate],
        from: NodeRef<'_>,
        cx: &mut Context<'_>,
        visit: Visitor<'_>,
    ) -> Result<bool> {
        if let [earlier @ .., last] = predicates {
            return last.select(cx, visit, |cx, visit| self.each_passing(earlier, from, cx, visit));
        }
        let (mut handle, mut work, mut outcome) = (Handle::default(), 0, Ok(true));
        from.search(self.axis, &self.test, &mut work, |node, _| {
            outcome = cx.tick(1).and_then(|()| visit(cx, handle.on(node)));
            matches!(outcome, Ok(true))
        });
        cx.tick(work / 4).and(outcome)
    }
}

pub(super) fn filter(base: &Expr, predicate: &Predicate, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
    if !matches!(base, Expr::Walk(_) | Expr::Step(_) | Expr::Path(_, true) | Expr::Range(_) | Expr::Filter(..)) {
        return predicate.filter(base.eval(cx, focus)?, cx);
    }
    let mut items = Collector::default();
    each_of_filter(base, predicate, cx, focus, &mut |cx, item| items.push(cx, item.clone()).map(|()| true))?;
    Ok(items.finish())
}

pub(super) fn each_of_filter(
    base: &Expr,
    predicate: &Predicate,
    cx: &mut Context<'_>,
    focus: Focus<'_>,
    visit: Visitor<'_>,
) -> Result<bool> {
    predicate.select(cx, visit, |cx, visit| base.each(cx, focus, visit))
}

/// Visits a path's results as they come. Its right side must not read the position or size.
pub(super) fn each_of_path(
    [left, right]: &[Expr; 2],
    cx: &mut Context<'_>,
    focus: Focus<'_>,
    visit: Visitor<'_>,
) -> Result<bool> {
    left.each(cx, focus, &mut |cx, item| match item {
        Item::Node(_) => right.each(cx, Focus::on(item), visit),
        _ => Err(not_a_node("XPTY0019", item)),
    })
}

pub(super) fn sorted_path([left, right]: &[Expr; 2], cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
    let starts = left.eval(cx, focus)?;
    if let Some(item) = starts.iter().find(|item| item.node().is_none()) {
        return Err(not_a_node("XPTY0019", item));
    }
    let items = map_over(&starts, right, cx)?;
    match items.iter().filter(|item| item.node().is_some()).count() {
        0 => Ok(items),
        nodes if nodes == items.len() => Ok(document_order(items)),
        _ => fail!("XPTY0018", "the last step of a path gives both nodes and other items"),
    }
}

pub(super) fn map([left, right]: &[Expr; 2], cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
    map_over(&left.eval(cx, focus)?, right, cx)
}

fn map_over(starts: &[Item], body: &Expr, cx: &mut Context<'_>) -> Result<Seq> {
    let mut items = Collector::default();
    for (index, item) in starts.iter().enumerate() {
        cx.tick(1)?;
        let value = body.eval(cx, Focus::at(item, index + 1, starts.len()))?;
        items.extend(cx, value)?;
    }
    Ok(items.finish())
}

pub(super) fn combine(operator: SetOperator, pair: &[Expr; 2], cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
    let mut nodes = |operand: &Expr| {
        let items = operand.eval(cx, focus)?;
        cx.tick(items.len())?;
        match items.iter().find(|item| item.node().is_none()) {
            Some(item) => Err(not_a_node("XPTY0004", item)),
            None => Ok(document_order(items)),
        }
    };
    let (left, right) = (nodes(&pair[0])?, nodes(&pair[1])?);
    let key = |item: &Item| item.node().map(NodeRef::key);
    Ok(match operator {
        SetOperator::Union if left.is_empty() => right,
        SetOperator::Union | SetOperator::Except if right.is_empty() => left,
        SetOperator::Union => document_order([&*left, &*right].concat().into()),
        _ => {
            let shared = |item: &Item| right.binary_search_by_key(&key(item), key).is_ok();
            left.iter().filter(|item| shared(item) == (operator == SetOperator::Intersect)).cloned().collect()
        }
    })
}
