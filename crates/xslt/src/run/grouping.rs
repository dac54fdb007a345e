//! `xsl:for-each-group` and `xsl:merge`.

use indexmap::IndexMap;
use xpath::eval::{Context, Focus};
use xpath::functions::sort_indexes;
use xpath::syntax::Expr;
use xpath::value::{Collation, Item, Key, Occurs, Seq, SeqType, Type, deep_equal};
use xpath::{Result, fail};

use super::sorting::{Order, compare_rows};
use super::strings::setting;
use super::{Env, Output, Run};
use crate::program::{Group, Grouping, Merge, MergeSource};

/// One value, or the several of a composite key, in a form that can be hashed.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Keys {
    One(Key),
    Many(Vec<Key>),
}

impl Keys {
    #[inline]
    pub fn new(values: &[Item], collation: Collation) -> Keys {
        match values {
            [value] => Keys::One(Key::new(value, collation)),
            _ => Keys::Many(values.iter().map(|value| Key::new(value, collation)).collect()),
        }
    }
}

/// The key of a group of merged items, and the items from each source.
pub(super) struct MergeGroup {
    pub key: Seq,
    pub sources: Vec<(Option<String>, Vec<Item>)>,
}

struct MergeRow {
    source: usize,
    item: Item,
    key: Vec<Option<Item>>,
    comparable: Vec<Option<Item>>,
}

type Groups = Vec<(Option<Seq>, Vec<Item>)>;

impl Run<'_> {
    pub(super) fn group(&self, cx: &mut Context<'_>, group: &Group, env: &Env<'_>, out: &mut Output<'_>) -> Result<()> {
        let groups: Vec<(Option<Seq>, Seq)> =
            self.groups(cx, group, env)?.into_iter().map(|(key, items)| (key, items.into())).collect();
        let firsts: Vec<Item> = groups.iter().map(|(_, items)| items[0].clone()).collect();
        let swap = |(key, items): (Option<Seq>, Option<Seq>)| {
            let mut current = self.current.borrow_mut();
            (std::mem::replace(&mut current.grouping_key, key), std::mem::replace(&mut current.group, items))
        };
        let enter = |index: usize| _ = swap((groups[index].0.clone(), Some(groups[index].1.clone())));
        let outer = swap((None, None));
        let order = if group.sorts.is_empty() {
            Ok((0..groups.len()).collect())
        } else {
            swap(outer.clone());
            self.sort(cx, &firsts, &group.sorts, env, &enter)
        };
        let result = order.and_then(|order: Vec<usize>| {
            (1..).zip(order).try_for_each(|(position, index)| {
                enter(index);
                self.body(cx, &group.body, &env.at(Focus::at(&firsts[index], position, firsts.len())), out)
                    .and_then(|_| out.account(cx))
            })
        });
        swap(outer);
        result
    }

    fn groups(&self, cx: &mut Context<'_>, group: &Group, env: &Env<'_>) -> Result<Groups> {
        let items = group.select.eval(cx, env.focus)?;
        let collation = setting(&group.collation, cx, env.focus)?
            .map_or(Ok(group.statics.collation), |uri| group.statics.collation(&uri));
        let collation = collation.map_err(|error| error.recode("XTDE1110"))?;
        let key_of = |cx: &mut Context<'_>, key: &Expr, index: usize| -> Result<Seq> {
            cx.tick(1)?;
            let text = |item: &Item| {
                if let Item::String(text, Type::UntypedAtomic) = item { text.clone().into() } else { item.clone() }
            };
            Ok(match key.eval(cx, Focus::at(&items[index], index + 1, items.len()))? {
                Seq::One(Item::Node(node)) => node.string_value().into(),
                value => value.atomize()?.iter().map(text).collect(),
            })
        };
        let (mut groups, mut ended): (Groups, _) = (Vec::new(), true);
        // Each group's key and items, and the index of its last item.
        let mut keyed: IndexMap<Keys, (Seq, Vec<Item>, usize), foldhash::fast::RandomState> = IndexMap::default();
        for (index, item) in items.iter().enumerate() {
            let (starts, key) = match &group.by {
                Grouping::Key(key) => {
                    let values = key_of(cx, key, index)?;
                    let count = if group.composite { 1 } else { values.len() };
                    for range in (0..count).map(|at| if group.composite { 0..values.len() } else { at..at + 1 }) {
                        let (_, members, last) = keyed
                            .entry(Keys::new(&values[range.clone()], collation))
                            .or_insert_with(|| (values.slice(range), Vec::new(), usize::MAX));
                        members.extend((std::mem::replace(last, index) != index).then(|| item.clone()));
                    }
                    continue;
                }
                Grouping::Adjacent(key) => {
                    let value = key_of(cx, key, index)?;
                    if value.len() != 1 && !group.composite {
                        fail!("XTTE1100", "group-adjacent must give one value, not {}", value.describe());
                    }
                    let previous = groups.last().and_then(|(key, _)| key.as_deref());
                    (!previous.map_or(Ok(false), |previous| deep_equal(previous, &value, collation))?, Some(value))
                }
                Grouping::StartingWith(pattern) => (self.matches(cx, pattern, item)?, None),
                Grouping::EndingWith(pattern) => {
                    (std::mem::replace(&mut ended, self.matches(cx, pattern, item)?), None)
                }
            };
            match groups.last_mut() {
                Some((_, members)) if !starts => members.push(item.clone()),
                _ => groups.push((key, vec![item.clone()])),
            }
        }
        groups.extend(keyed.into_values().map(|(key, members, _)| (Some(key), members)));
        Ok(groups)
    }

    pub(super) fn merge(&self, cx: &mut Context<'_>, merge: &Merge, env: &Env<'_>, out: &mut Output<'_>) -> Result<()> {
        let (mut rows, mut orders) = (Vec::new(), Vec::new());
        for (index, source) in merge.sources.iter().enumerate() {
            let own = source.keys.iter().map(|key| key.order(cx, env.focus)).collect::<Result<Vec<Order>>>()?;
            if index > 0 && own != orders {
                fail!("XTDE2210", "the merge sources order their keys differently");
            }
            orders = own;
            self.merge_rows(cx, source, index, &orders, env, &mut rows)?;
        }
        let compare = |left: usize, right: usize| {
            compare_rows(&rows[left].comparable, &rows[right].comparable, &orders)
                .map_err(|error| error.recode("XTTE2230"))
        };
        let order = sort_indexes(rows.len(), compare)?;
        let groups: Vec<&[usize]> =
            order.chunk_by(|&left, &right| compare(left, right).is_ok_and(|order| order.is_eq())).collect();
        let outer = self.current.borrow_mut().merge.take();
        let result = (1..).zip(&groups).try_for_each(|(position, members)| {
            let first = &rows[members[0]];
            let mut sources: Vec<_> = merge.sources.iter().map(|source| (source.name.clone(), Vec::new())).collect();
            members.iter().for_each(|&row| sources[rows[row].source].1.push(rows[row].item.clone()));
            self.current.borrow_mut().merge =
                Some(Box::new(MergeGroup { key: first.key.iter().flatten().cloned().collect(), sources }));
            self.body(cx, &merge.action, &env.at(Focus::at(&first.item, position, groups.len())), out)
                .and_then(|_| out.account(cx))
        });
        self.current.borrow_mut().merge = outer;
        result
    }

    fn merge_rows(
        &self,
        cx: &mut Context<'_>,
        source: &MergeSource,
        index: usize,
        orders: &[Order],
        env: &Env<'_>,
        rows: &mut Vec<MergeRow>,
    ) -> Result<()> {
        let anchors = match &source.anchors {
            None => None,
            Some((select, false)) => Some(select.eval(cx, env.focus)?),
            Some((select, true)) => {
                let uris = SeqType::atomic(Type::String, Occurs::Any).coerce(select.eval(cx, env.focus)?)?;
                Some(
                    uris.iter()
                        .map(|uri| cx.document(&source.keys[0].statics.resolve(&uri.string())))
                        .collect::<Result<Seq>>()?,
                )
            }
        };
        let focuses = anchors.as_ref().map_or(vec![env.focus], |all| {
            (1..).zip(all.iter()).map(|(position, item)| Focus::at(item, position, all.len())).collect()
        });
        for focus in focuses {
            let start = rows.len();
            for item in source.select.eval(cx, focus)?.iter() {
                let key = source
                    .keys
                    .iter()
                    .map(|key| self.sort_key(cx, key, &env.at(Focus::on(item))))
                    .collect::<Result<Vec<_>>>()?;
                let comparable: Vec<_> =
                    key.iter().zip(orders).map(|(value, order)| order.prepare(value.clone())).collect();
                if let Some(previous) = rows[start..].last().filter(|_| !source.sort_first)
                    && compare_rows(&previous.comparable, &comparable, orders)
                        .map_err(|error| error.recode("XTTE2230"))?
                        .is_gt()
                {
                    fail!("XTDE2220", "a merge source is not in the order of its keys");
                }
                cx.room(rows.len() * 4 * size_of::<Item>())?;
                rows.push(MergeRow { source: index, item: item.clone(), key, comparable });
            }
        }
        Ok(())
    }
}
