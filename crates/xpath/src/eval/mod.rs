//! The evaluator. Besides its full value, an expression can give its truth, its first item, or its items one by one,
//! each without building more than that needs.

mod call;
mod context;
mod operators;
mod paths;
mod predicates;

pub use call::{call, with_arguments};
pub use context::{Context, Focus, Host, NoHost, load_document};
pub use paths::{Handle, document_order};

use crate::syntax::{Binder, Expr, Memo};
use crate::value::{Array, Item, Map, Seq};
use crate::{Result, fail};

/// Receives items one by one, and returns whether it wants more.
pub type Visitor<'v> = &'v mut dyn FnMut(&mut Context<'_>, &Item) -> Result<bool>;

impl Expr {
    #[inline]
    pub fn eval(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        match self {
            Expr::Const(value) => Ok(value.clone()),
            Expr::Local(slot) => Ok(cx.get(*slot).clone()),
            Expr::Call(call) => call.eval(cx, focus),
            Expr::Walk(walk) => walk.eval(cx, focus),
            _ => self.eval_other(cx, focus),
        }
    }

    fn eval_other(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        match self {
            Expr::Const(_) | Expr::Local(_) | Expr::Call(_) | Expr::Walk(_) => self.eval(cx, focus),
            Expr::Context => Ok(focus.item()?.clone().into()),
            Expr::Root => Ok(paths::root(focus)?.into()),
            Expr::Global(index) => cx.host.global(cx, *index),
            Expr::Sequence(parts) => {
                let mut items = Collector::default();
                for part in parts {
                    let value = part.eval(cx, focus)?;
                    items.extend(cx, value)?;
                }
                Ok(items.finish())
            }
            Expr::Step(_) | Expr::Path(_, true) | Expr::Range(_) => self.collect(cx, focus),
            Expr::Path(pair, false) => paths::sorted_path(pair, cx, focus),
            Expr::Filter(base, predicate) => paths::filter(base, predicate, cx, focus),
            Expr::Map(pair) => paths::map(pair, cx, focus),
            Expr::Bind(Binder::Let, slot, pair) => {
                let value = pair[0].eval(cx, focus)?;
                cx.set(*slot, value);
                pair[1].eval(cx, focus)
            }
            Expr::Bind(Binder::For, slot, pair) => for_each(*slot, pair, cx, focus),
            Expr::If(parts) => parts[if parts[0].test(cx, focus)? { 1 } else { 2 }].eval(cx, focus),
            Expr::Or(_) | Expr::And(_) | Expr::Bind(..) => self.test(cx, focus).map(Seq::from),
            Expr::Compare(kind, pair) => operators::compare(*kind, pair, cx, focus).map(Seq::from),
            Expr::Arithmetic(operator, pair, compatible) => {
                operators::calculate(*operator, pair, *compatible, cx, focus).map(Seq::from)
            }
            Expr::Host(call) => {
                with_arguments(&call.arguments, cx, focus, |cx, values| cx.host.call(cx, call, focus, values))
            }
            Expr::Cast(cast) => cast.eval(cx, focus),
            _ => self.eval_rare(cx, focus),
        }
    }

    #[inline(never)]
    fn eval_rare(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        match self {
            Expr::Negate(operand, minus) => {
                Ok(operand.atom(cx, focus)?.map(|item| crate::value::negate(&item, *minus)).transpose()?.into())
            }
            Expr::Memo(memo) => memo.eval(cx, focus),
            Expr::Set(operator, pair) => paths::combine(*operator, pair, cx, focus),
            Expr::InstanceOf(operand, wanted) => Ok(wanted.matches(&operand.eval(cx, focus)?).into()),
            Expr::Treat(operand, wanted) => match operand.eval(cx, focus)? {
                value if wanted.matches(&value) => Ok(value),
                value => fail!("XPDY0050", "expected {wanted} but found {}", value.describe()),
            },
            Expr::Apply(function, arguments) => call::apply(function, arguments, cx, focus),
            Expr::Closure(closure) => Ok(call::capture(closure, cx, focus).into()),
            Expr::MapOf(entries) => {
                let mut map = Map::with_capacity(entries.len());
                for [key, value] in entries {
                    let Some(key) = key.atom(cx, focus)? else { fail!("XPTY0004", "a map's key is an empty sequence") };
                    if map.insert(key.clone(), value.eval(cx, focus)?).is_some() {
                        fail!("XQDY0137", "the map has two entries for {}", key.describe());
                    }
                }
                Ok(map.into())
            }
            Expr::ArrayOf(members) => {
                Ok(Array::new(members.iter().map(|member| member.eval(cx, focus)).collect::<Result<_>>()?).into())
            }
            Expr::ArrayOfItems(items) => {
                Ok(Array::new(items.eval(cx, focus)?.iter().cloned().map(Seq::One).collect()).into())
            }
            Expr::Lookup(base, key) => call::lookup(base, key.as_deref(), cx, focus),
            _ => self.eval(cx, focus),
        }
    }

    /// The effective boolean value.
    pub fn test(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<bool> {
        match self {
            Expr::Compare(kind, pair) => Ok(operators::compare(*kind, pair, cx, focus)? == Some(true)),
            Expr::Or(all) | Expr::And(all) => {
                let decisive = matches!(self, Expr::Or(_));
                for operand in all {
                    if operand.test(cx, focus)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Expr::Call(call) => call.test(cx, focus),
            Expr::Local(slot) => cx.get(*slot).truth(),
            Expr::Bind(binder @ (Binder::Some | Binder::Every), slot, pair) => {
                let every = *binder == Binder::Every;
                let undecided = pair[0].each(cx, focus, &mut |cx, item| {
                    cx.set(*slot, item.clone().into());
                    Ok(pair[1].test(cx, focus)? == every)
                })?;
                Ok(undecided == every)
            }
            Expr::Walk(_) | Expr::Step(_) | Expr::Set(..) => self.exists(cx, focus),
            Expr::Path(..) | Expr::Filter(..) if self.gives_nodes() => self.exists(cx, focus),
            _ => self.eval(cx, focus)?.truth(),
        }
    }

    /// Whether there is any item.
    pub fn exists(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<bool> {
        match self {
            Expr::Walk(walk) => walk.exists(cx, focus),
            _ => Ok(!self.each_unordered(cx, focus, &mut |_, _| Ok(false))?),
        }
    }

    pub fn count(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<usize> {
        let mut count = 0;
        let mut add = || {
            count += 1;
            true
        };
        match self {
            Expr::Walk(walk) => walk.visit(cx, focus, &mut |_| add())?,
            Expr::Step(step) => step.each_on_axis(cx, focus, &mut |_, _| Ok(add()))?,
            Expr::Path(_, true) | Expr::Range(_) => self.each(cx, focus, &mut |_, _| Ok(add()))?,
            _ => return Ok(self.eval(cx, focus)?.len()),
        };
        Ok(count)
    }

    pub fn first(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Option<Item>> {
        if !matches!(self, Expr::Walk(_) | Expr::Step(_) | Expr::Path(_, true) | Expr::Filter(..) | Expr::Range(_)) {
            return Ok(self.eval(cx, focus)?.into_first());
        }
        let mut first = None;
        self.each(cx, focus, &mut |_, item| Ok(first.replace(item.clone()).is_some()))?;
        Ok(first)
    }

    /// The typed value of an expression that may have at most one.
    #[inline]
    pub fn atom(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Option<Item>> {
        match self.eval(cx, focus)? {
            Seq::One(item) if item.is_atomic() => Ok(Some(item)),
            value => value.atom(),
        }
    }

    /// Visits the items in order. Returns false if the visitor stopped early.
    ///
    /// An expression that binds variables is evaluated whole first, because the visitor may use the same slots.
    pub fn each(&self, cx: &mut Context<'_>, focus: Focus<'_>, visit: Visitor<'_>) -> Result<bool> {
        match self {
            Expr::Context => visit(cx, focus.item()?),
            Expr::Walk(walk) => walk.each(cx, focus, visit),
            Expr::Step(step) => step.each(cx, focus, visit),
            Expr::Path(pair, true) => paths::each_of_path(pair, cx, focus, visit),
            Expr::Filter(base, predicate) if predicate.streams() => {
                paths::each_of_filter(base, predicate, cx, focus, visit)
            }
            Expr::Range(pair) => operators::each_of_range(pair, cx, focus, visit),
            Expr::Const(value) => each_of(value, cx, visit),
            _ => each_of(&self.eval(cx, focus)?, cx, visit),
        }
    }

    /// Like [`Expr::each`], but in any order and perhaps with repeats.
    pub fn each_unordered(&self, cx: &mut Context<'_>, focus: Focus<'_>, visit: Visitor<'_>) -> Result<bool> {
        match self {
            Expr::Step(step) => step.each_on_axis(cx, focus, visit),
            Expr::Path(pair, false) if matches!(pair[1], Expr::Walk(_) | Expr::Step(_)) => {
                paths::each_of_path(pair, cx, focus, visit)
            }
            _ => self.each(cx, focus, visit),
        }
    }

    fn collect(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        let mut items = Collector::default();
        self.each(cx, focus, &mut |cx, item| items.push(cx, item.clone()).map(|()| true))?;
        Ok(items.finish())
    }
}

impl Memo {
    fn eval(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        let mut inputs =
            self.variables.iter().map(|variable| variable.eval(cx, focus)).collect::<Result<Vec<Seq>>>()?;
        inputs.extend(self.rooted.then(|| focus.item.and_then(Item::node).map(|node| node.root()).into()));
        let same = |pair: (&Seq, &Seq)| match pair {
            (Seq::One(Item::Node(a)), Seq::One(Item::Node(b))) => a == b,
            (Seq::One(Item::String(a, of)), Seq::One(Item::String(b, other))) => a == b && of == other,
            (a @ Seq::Many(_), b) => std::ptr::eq::<[Item]>(&**a, &**b),
            _ => false,
        };
        if let Some((_, value)) =
            cx.caches().memos.get(&self.id).filter(|(known, _)| known.iter().zip(&inputs).all(same))
        {
            return Ok(value.clone());
        }
        let value = self.expr.eval(cx, focus)?;
        cx.caches().memos.insert(self.id, (inputs, value.clone()));
        Ok(value)
    }
}

#[inline]
fn each_of(items: &[Item], cx: &mut Context<'_>, visit: Visitor<'_>) -> Result<bool> {
    for item in items {
        cx.tick(1)?;
        if !visit(cx, item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn for_each(slot: usize, [source, body]: &[Expr; 2], cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
    let mut items = Collector::default();
    source.each(cx, focus, &mut |cx, item| {
        cx.set(slot, item.clone().into());
        let value = body.eval(cx, focus)?;
        items.extend(cx, value).map(|()| true)
    })?;
    Ok(items.finish())
}

/// Builds a sequence within the memory limit, and allocates nothing for a single part.
#[derive(Default)]
pub struct Collector {
    first: Seq,
    all: Vec<Item>,
    /// What is being built counts too, or recursion could hold any amount.
    charge: crate::limits::Charge,
}

impl Collector {
    #[inline]
    pub fn push(&mut self, cx: &mut Context<'_>, item: Item) -> Result<()> {
        if self.all.len() < self.all.capacity() {
            self.all.push(item);
            return Ok(());
        }
        self.extend(cx, Seq::One(item))
    }

    #[inline]
    pub fn extend(&mut self, cx: &mut Context<'_>, more: Seq) -> Result<()> {
        if self.all.capacity() == 0 {
            if self.first.is_empty() {
                self.first = more;
                return Ok(());
            }
            if more.is_empty() {
                return Ok(());
            }
            self.all.reserve(8);
            cx.extend(&mut self.all, std::mem::take(&mut self.first))?;
        }
        cx.extend(&mut self.all, more)?;
        self.charge.set(self.all.capacity() * size_of::<Item>());
        Ok(())
    }

    #[inline]
    pub fn finish(self) -> Seq {
        if self.all.is_empty() { self.first } else { self.all.into() }
    }
}
