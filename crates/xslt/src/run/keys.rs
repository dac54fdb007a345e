//! `key()`, and the hashed index that it builds for each tree.

use std::rc::Rc;

use foldhash::HashMap;
use xpath::eval::{Collector, Context, Focus, Handle, document_order};
use xpath::limits::Charge;
use xpath::syntax::HostCall;
use xpath::tree::{Axis, NodeRef};
use xpath::value::{Item, Seq};
use xpath::{NodeKind, Result, fail};

use super::grouping::Keys;
use super::{Env, Run};
use crate::library::string_argument;
use crate::program::KeyDefinition;

/// By key and tree. `None` marks an index that is being built.
pub(super) type Indexes = HashMap<(usize, u64), Option<Rc<Index>>>;

pub(super) struct Index(HashMap<Keys, Seq>, #[expect(dead_code, reason = "it is held for its drop")] Charge);

impl KeyDefinition {
    /// Visits each key that a value stands for.
    #[inline]
    fn each_key(&self, value: Seq, mut visit: impl FnMut(Keys) -> Result<()>) -> Result<()> {
        let mut values = value.atomize()?;
        if self.compatible && !values.iter().all(|value| matches!(value, Item::String(..))) {
            values = values.iter().map(Item::string).collect();
        }
        if self.composite {
            return visit(Keys::new(&values, self.collation));
        }
        values
            .chunks(1)
            .filter(|value| !value[0].is_nan())
            .try_for_each(|value| visit(Keys::new(value, self.collation)))
    }
}

impl Run<'_> {
    pub(super) fn key(
        &self,
        cx: &mut Context<'_>,
        call: &HostCall,
        focus: Focus<'_>,
        arguments: &mut [Seq],
    ) -> Result<Seq> {
        let value = std::mem::take(&mut arguments[1]);
        let keys = &self.program.keys;
        let plain = if let [Item::String(text, _)] = &*arguments[0] {
            keys.iter().position(|(name, _)| name.is("", text))
        } else {
            None
        };
        let key = match plain {
            Some(key) => key,
            None => {
                let name = call
                    .statics
                    .qname(&string_argument(&arguments[0], call)?.string(), "")
                    .map_err(|error| error.recode("XTDE1260"))?;
                let Some(key) = keys.iter().position(|(known, _)| *known == name) else {
                    fail!("XTDE1260", "there is no key named {name}")
                };
                key
            }
        };
        let top = match arguments.get(2).map(|top| &**top) {
            Some([Item::Node(top)]) => Some(top.borrow()),
            Some(_) => fail!("XPTY0004", "the third argument of key() must be one node"),
            None => focus.item.and_then(Item::node).map(NodeRef::root),
        };
        let Some(top) = top.filter(|top| top.root().kind() == NodeKind::Document) else {
            fail!("XTDE1270", "key() needs a tree whose root is a document node")
        };
        let (index, mut found, mut lookups) = (self.index(cx, key, top.root())?, Collector::default(), 0);
        keys[key].1[0].each_key(value, |key| {
            lookups += 1;
            found.extend(cx, index.0.get(&key).cloned().unwrap_or_default())
        })?;
        let found = if lookups > 1 { document_order(found.finish()) } else { found.finish() };
        Ok(if top == top.root() {
            found
        } else {
            found.iter().filter(|item| item.node().is_some_and(|node| top.contains(node))).cloned().collect()
        })
    }

    fn index(&self, cx: &mut Context<'_>, key: usize, root: NodeRef<'_>) -> Result<Rc<Index>> {
        let (id, (name, definitions)) = ((key, root.key().0), &self.program.keys[key]);
        match self.keys.borrow().get(&id) {
            Some(Some(index)) => return Ok(index.clone()),
            Some(None) => fail!("XTDE0640", "key {name} depends on itself"),
            None => {}
        }
        self.keys.borrow_mut().insert(id, None);
        let built = self.isolated(cx, |cx| self.build_index(cx, definitions, root)).map(Rc::new);
        match &built {
            Ok(index) => self.keys.borrow_mut().insert(id, Some(index.clone())),
            Err(_) => self.keys.borrow_mut().remove(&id),
        };
        built
    }

    fn build_index(&self, cx: &mut Context<'_>, definitions: &[KeyDefinition], root: NodeRef<'_>) -> Result<Index> {
        let (mut index, mut handle, mut entries): (HashMap<Keys, Vec<Item>>, _, usize) =
            (HashMap::default(), Handle::default(), 0);
        let namespaces = definitions.iter().any(|definition| definition.pattern.test.admits(Some(NodeKind::Namespace)));
        let mut add = |node: NodeRef<'_>| {
            for definition in definitions
                .iter()
                .filter(|definition| definition.pattern.test.tag().is_none_or(|tag| tag == node.tag()))
            {
                let item = handle.on(node);
                if !self.matches(cx, &definition.pattern, item)? {
                    continue;
                }
                let value = self.produce(cx, &definition.value, &Env { focus: Focus::on(item), ..Env::default() })?;
                definition.each_key(value, |key| {
                    let nodes = index.entry(key).or_default();
                    nodes.extend((nodes.last().and_then(Item::node) != Some(node)).then(|| item.clone()));
                    entries += 1;
                    cx.tick(1).and_then(|()| cx.room(entries * 2 * size_of::<Item>()))
                })?;
            }
            Ok(())
        };
        for node in root.subtree() {
            let mut result: Result<()> = add(node);
            if namespaces {
                Axis::Namespace.walk(node, |namespace| {
                    result = result.clone().and_then(|()| add(namespace));
                    result.is_ok()
                });
            }
            result?;
        }
        let charge = Charge::new(index.len() * size_of::<(Keys, Seq)>());
        Ok(Index(index.into_iter().map(|(key, nodes)| (key, nodes.into())).collect(), charge))
    }
}
