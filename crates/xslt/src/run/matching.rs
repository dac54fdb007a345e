//! Testing an item against a pattern.

use xpath::eval::{Context, Focus, document_order};
use xpath::syntax::Expr;
use xpath::tree::NodeRef;
use xpath::value::{Item, Seq};
use xpath::{NodeKind, Result};

use super::Run;
use crate::program::{Pattern, StepTest, Test};

impl Run<'_> {
    /// An error in a predicate means that the item does not match.
    #[inline]
    pub(super) fn matches(&self, cx: &mut Context<'_>, pattern: &Pattern, item: &Item) -> Result<bool> {
        if let (Test::Step(test), Some(node)) = (&pattern.test, item.node()) {
            let fits = test.admits(node.kind()) && test.step.test.matches(node);
            if !fits || test.above.is_none() && test.step.predicates.is_empty() {
                return Ok(fits);
            }
        }
        self.matches_fully(cx, pattern, item)
    }

    fn matches_fully(&self, cx: &mut Context<'_>, pattern: &Pattern, item: &Item) -> Result<bool> {
        if let Some(slot) = pattern.current {
            cx.set(slot, item.clone().into());
        }
        let result = match (&pattern.test, item.node()) {
            (Test::Item(predicates), _) => {
                predicates.iter().try_fold(true, |all, predicate| Ok(all && predicate.accepts(cx, Focus::on(item))?))
            }
            (Test::Step(test), Some(node)) => self.passes_step(cx, test, node, Some(item)),
            (test, Some(node)) => self.passes(cx, test, node, Some(item)),
            (_, None) => Ok(false),
        };
        result.or_else(|error| {
            if error.is_limit() || self.global_failed.get() || matches!(error.code(), "XTDE0640" | "XTDE1260") {
                Err(error)
            } else {
                Ok(false)
            }
        })
    }

    /// `item` is the node as an item, if the caller has that at hand.
    fn passes(&self, cx: &mut Context<'_>, test: &Test, node: NodeRef<'_>, item: Option<&Item>) -> Result<bool> {
        match test {
            Test::Step(step) => Ok(step.admits(node.kind())
                && step.step.test.matches(node)
                && self.passes_step(cx, step, node, item)?),
            Test::Root => Ok(node.kind() == NodeKind::Document),
            Test::Union(all) => all.iter().try_fold(false, |any, test| Ok(any || self.passes(cx, test, node, item)?)),
            Test::Among(select) => selects(cx, select, node, node),
            Test::Selected(select) => {
                node.lineage().try_fold(false, |any, from| Ok(any || selects(cx, select, from, node)?))
            }
            Test::Below(above, select) => node.lineage().try_fold(false, |any, from| {
                Ok(any || self.passes(cx, above, from, None)? && selects(cx, select, from, node)?)
            }),
            Test::Item(_) => Ok(false),
        }
    }

    #[inline]
    fn passes_step(
        &self,
        cx: &mut Context<'_>,
        test: &StepTest,
        node: NodeRef<'_>,
        item: Option<&Item>,
    ) -> Result<bool> {
        if let Some((above, any_depth)) = &test.above {
            if matches!(above, Test::Step(above) if !node.tree_may_hold(&above.step.test)) {
                return Ok(false);
            }
            let mut ancestors = node.lineage().skip(1).take(if *any_depth { usize::MAX } else { 1 });
            cx.tick(1)?;
            while !match ancestors.next() {
                Some(ancestor) => self.passes(cx, above, ancestor, None)?,
                None => return Ok(false),
            } {}
        }
        if test.step.predicates.is_empty() {
            return Ok(true);
        }
        if let Some(parent) = node.parent().filter(|_| test.positional) {
            return self.passes_among_siblings(cx, test, parent, node);
        }
        let owned;
        let item = match item {
            Some(item) => item,
            None => {
                owned = node.into();
                &owned
            }
        };
        test.step.predicates.iter().try_fold(true, |all, predicate| Ok(all && predicate.accepts(cx, Focus::on(item))?))
    }

    /// Takes the step from the parent, once for all its children if the answer cannot change.
    fn passes_among_siblings(
        &self,
        cx: &mut Context<'_>,
        test: &StepTest,
        parent: NodeRef<'_>,
        node: NodeRef<'_>,
    ) -> Result<bool> {
        let holds =
            |nodes: &Seq| nodes.binary_search_by_key(&Some(node.key()), |item| item.node().map(NodeRef::key)).is_ok();
        let address = std::ptr::from_ref(test) as usize;
        if let Some((_, nodes)) =
            self.siblings.borrow().get(&address).filter(|(known, _)| test.stable && known.borrow() == parent)
        {
            return Ok(holds(nodes));
        }
        let mut nodes = Vec::new();
        test.step.each_on_axis(cx, Focus::on(&parent.into()), &mut |_, item| {
            nodes.push(item.clone());
            Ok(true)
        })?;
        let nodes = document_order(nodes.into());
        let found = holds(&nodes);
        self.siblings.borrow_mut().insert(address, (parent.owned(), nodes));
        Ok(found)
    }
}

fn selects(cx: &mut Context<'_>, select: &Expr, from: NodeRef<'_>, node: NodeRef<'_>) -> Result<bool> {
    Ok(!select.each_unordered(cx, Focus::on(&from.into()), &mut |_, item| Ok(item.node() != Some(node)))?)
}
