//! `xsl:sort`.

use std::cmp::Ordering;

use xpath::eval::{Context, Focus};
use xpath::functions::sort_indexes;
use xpath::value::{Collation, Item, Seq, Type, cast_text, sort_order, to_number};
use xpath::{Result, fail};

use super::strings::setting;
use super::{Env, Run};
use crate::program::Sort;

/// A sort key's attributes, evaluated.
#[derive(Clone, PartialEq)]
pub(super) struct Order {
    descending: bool,
    /// `xs:string` or `xs:double`, if the values are converted.
    convert: Option<Type>,
    collation: Collation,
}

pub fn check_language(lang: &str) -> Result<()> {
    if !lang.is_empty() && cast_text(lang, Type::Language).is_err() {
        fail!("XTDE0030", "\"{lang}\" is not a language code");
    }
    Ok(())
}

impl Sort {
    pub(super) fn order(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Order> {
        let mut choose = |template, name: &str, choices: &[&str]| match setting(template, cx, focus)? {
            Some(value) if !choices.contains(&value.as_str()) => {
                fail!("XTDE0030", "{name} must be one of {}, not \"{value}\"", choices.join(", "))
            }
            value => Ok(value.map(|value| value == choices[0])),
        };
        let descending = choose(&self.order, "order", &["descending", "ascending"])? == Some(true);
        let convert = choose(&self.data_type, "data-type", &["number", "text"])?
            .map(|number| if number { Type::Double } else { Type::String });
        let upper_first = choose(&self.case_order, "case-order", &["upper-first", "lower-first"])?;
        choose(&self.stable, "stable", &["yes", "no", "true", "false", "1", "0"])?;
        let lang = setting(&self.lang, cx, focus)?.filter(|lang| !lang.is_empty());
        lang.as_deref().map(check_language).transpose()?;
        let collation = match setting(&self.collation, cx, focus)? {
            Some(uri) => self.statics.collation(&uri).map_err(|error| error.recode("XTDE1035"))?,
            None if lang.is_some() || upper_first.is_some() => {
                Collation::Alphabetical { strength: 3, upper_first: upper_first == Some(true), numeric: false }
            }
            None => self.statics.collation,
        };
        Ok(Order { descending, convert, collation })
    }
}

/// Compares two rows of keys that [`Run::sort_key`] made.
#[inline]
pub(super) fn compare_rows(left: &[Option<Item>], right: &[Option<Item>], orders: &[Order]) -> Result<Ordering> {
    for ((left, right), order) in left.iter().zip(right).zip(orders) {
        let found = match (left, right) {
            (Some(left), Some(right)) => {
                sort_order(left, right, Collation::Codepoint).map_err(|error| error.recode("XTDE1030"))?
            }
            _ => left.is_some().cmp(&right.is_some()),
        };
        if found.is_ne() {
            return Ok(if order.descending { found.reverse() } else { found });
        }
    }
    Ok(Ordering::Equal)
}

impl Order {
    /// A key's value in a form that compares by code points.
    pub fn prepare(&self, value: Option<Item>) -> Option<Item> {
        let text = |item: &Item| self.collation.key(&item.string()).into();
        match (self.convert, value) {
            (Some(Type::Double), value) => Some(value.as_ref().map_or(f64::NAN, to_number).into()),
            (_, Some(item @ Item::String(..))) if self.collation == Collation::Codepoint => Some(item),
            (_, Some(item @ Item::String(..))) | (Some(_), Some(item)) => Some(text(&item)),
            (_, value) => value,
        }
    }
}

impl Run<'_> {
    #[inline]
    pub(super) fn sorted(&self, cx: &mut Context<'_>, items: Seq, sorts: &[Sort], env: &Env<'_>) -> Result<Seq> {
        if sorts.is_empty() {
            return Ok(items);
        }
        Ok(self.sort(cx, &items, sorts, env, &|_| {})?.into_iter().map(|index| items[index].clone()).collect())
    }

    /// The indexes of the items in sorted order. `before` is called before each item's keys are evaluated.
    pub(super) fn sort(
        &self,
        cx: &mut Context<'_>,
        items: &[Item],
        sorts: &[Sort],
        env: &Env<'_>,
        before: &dyn Fn(usize),
    ) -> Result<Vec<usize>> {
        let orders = sorts.iter().map(|sort| sort.order(cx, env.focus)).collect::<Result<Vec<Order>>>()?;
        cx.room(items.len() * sorts.len() * size_of::<Item>())?;
        let mut keys = Vec::with_capacity(items.len() * sorts.len());
        for (index, item) in items.iter().enumerate() {
            before(index);
            for (sort, order) in sorts.iter().zip(&orders) {
                keys.push(order.prepare(self.sort_key(cx, sort, &env.at(Focus::at(item, index + 1, items.len())))?));
            }
        }
        let row = |index: usize| &keys[index * sorts.len()..][..sorts.len()];
        sort_indexes(items.len(), |left, right| compare_rows(row(left), row(right), &orders))
    }

    pub(super) fn sort_key(&self, cx: &mut Context<'_>, sort: &Sort, env: &Env<'_>) -> Result<Option<Item>> {
        cx.tick(4)?;
        let value = self.temporarily(|| self.produce(cx, &sort.key, env))?.atomize()?;
        if value.len() > 1 && !sort.statics.compatible {
            fail!("XTTE1020", "a sort key has {} values", value.len());
        }
        Ok(value.into_first())
    }
}
