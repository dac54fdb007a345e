//! Accumulators. Each is worked out for a whole tree when first asked for.

use foldhash::HashMap;
use xpath::eval::{Context, Focus};
use xpath::limits::{Charge, deep};
use xpath::syntax::HostCall;
use xpath::tree::NodeRef;
use xpath::value::{Item, Seq};
use xpath::{NodeKind, Result, fail};

use super::{Env, Run};
use crate::library::string_argument;

/// By accumulator and tree: the value before and after each node, as far as they are known.
pub(super) type Values = HashMap<(usize, u64), (HashMap<(u32, bool), Result<Seq>>, Charge)>;

impl Run<'_> {
    pub(super) fn accumulated(
        &self,
        cx: &mut Context<'_>,
        call: &HostCall,
        focus: Focus<'_>,
        name: &Seq,
        after: bool,
    ) -> Result<Seq> {
        let name =
            call.statics.qname(&string_argument(name, call)?.string(), "").map_err(|error| error.recode("XTDE3340"))?;
        let Some(index) = self.program.accumulators.iter().position(|known| known.name == name) else {
            fail!("XTDE3340", "there is no accumulator named {name}")
        };
        let node = match focus.item.map(Item::node) {
            None => fail!("XTDE3350", "an accumulator needs a context item"),
            Some(Some(node)) if !matches!(node.kind(), NodeKind::Attribute | NodeKind::Namespace) => node,
            Some(_) => fail!("XTTE3360", "an accumulator needs a node that is not an attribute or a namespace"),
        };
        let (tree, id, _) = node.key();
        if !self.accumulators.borrow().contains_key(&(index, tree)) {
            self.accumulators.borrow_mut().insert((index, tree), Default::default());
            self.isolated(cx, |cx| {
                let root = node.root().into();
                let initial = self.value(
                    cx,
                    &self.program.accumulators[index].initial,
                    &Env { focus: Focus::on(&root), ..Env::default() },
                    "XPTY0004",
                );
                self.accumulate(cx, index, node.root(), initial).map(drop)
            })?;
        }
        match self.accumulators.borrow().get(&(index, tree)).and_then(|(values, _)| values.get(&(id, after))) {
            Some(value) => value.clone(),
            None => fail!("XTDE3400", "accumulator {name} depends on itself"),
        }
    }

    /// Carries the value through a subtree. An error in a rule becomes the value, and counts only if it is asked for.
    fn accumulate(
        &self,
        cx: &mut Context<'_>,
        index: usize,
        node: NodeRef<'_>,
        mut value: Result<Seq>,
    ) -> Result<Result<Seq>> {
        let (item, (tree, id, _)) = (node.into(), node.key());
        for after in [false, true] {
            for child in node.children().filter(|_| after) {
                value = deep(|| self.accumulate(cx, index, child, value))?;
            }
            for (pattern, _, rule) in
                self.program.accumulators[index].rules.iter().rev().filter(|(_, at_end, _)| *at_end == after)
            {
                if self.matches(cx, pattern, &item)? {
                    value = value.and_then(|value| {
                        cx.set(0, value);
                        self.value(cx, rule, &Env { focus: Focus::on(&item), ..Env::default() }, "XPTY0004")
                    });
                    break;
                }
            }
            let mut all = self.accumulators.borrow_mut();
            let (values, charge) = all.entry((index, tree)).or_default();
            values.insert((id, after), value.clone());
            charge.set(values.capacity() * 2 * size_of::<Seq>());
            cx.tick(1)?;
        }
        Ok(value)
    }
}
