//! `xsl:number`.

use xpath::eval::Context;
use xpath::format::Numbering;
use xpath::name::words;
use xpath::tree::{Axis, NodeRef};
use xpath::value::{Decimal, Item, Rounding, to_number};
use xpath::{Error, Result, fail};

use super::sorting::check_language;
use super::strings::setting;
use super::{Env, Run};
use crate::program::{Level, Number};

pub fn start_at(text: &str) -> Result<Vec<i64>> {
    let numbers =
        words(text).map(|word| word.parse().ok().filter(|_| !word.starts_with('+'))).collect::<Option<Vec<i64>>>();
    numbers
        .filter(|numbers| !numbers.is_empty())
        .ok_or_else(|| Error::new("XTDE0030", format!("start-at must be a list of integers, not \"{text}\"")))
}

impl Run<'_> {
    pub(super) fn number(&self, cx: &mut Context<'_>, number: &Number, env: &Env<'_>) -> Result<String> {
        let mut numbers: Vec<Decimal> = Vec::new();
        if let Some(value) = &number.value {
            let values = value.eval(cx, env.focus)?.atomize()?;
            for item in values.iter().take(if number.compatible { 1 } else { usize::MAX }) {
                let exact = if item.is_numeric() { item.decimal() } else { Decimal::exact(to_number(item)) };
                match exact.map(|exact| exact.round(0, Rounding::HalfCeiling)).filter(|rounded| rounded.sign() >= 0) {
                    Some(rounded) => numbers.push(rounded),
                    None if number.compatible => return Ok(Item::Double(to_number(item)).string().into()),
                    None => fail!("XTDE0980", "xsl:number cannot format {}", item.describe()),
                }
            }
            if numbers.is_empty() && number.compatible {
                return Ok("NaN".into());
            }
        } else {
            let selected = number.select.as_ref().map(|select| select.eval(cx, env.focus)).transpose()?;
            let node = match (selected.as_deref(), env.focus.item) {
                (Some([Item::Node(node)]), _) | (None, Some(Item::Node(node))) => node.borrow(),
                (Some(_), _) => fail!("XTTE1000", "xsl:number must select one node"),
                (None, _) => fail!("XTTE0990", "xsl:number needs a node as the context item"),
            };
            numbers = self.place_of(cx, number, node)?.into_iter().map(Decimal::from).collect();
        }
        if let Some(starts) = setting(&number.start_at, cx, env.focus)?.as_deref().map(start_at).transpose()? {
            for (index, value) in numbers.iter_mut().enumerate() {
                *value = value.plus(&starts[index.min(starts.len() - 1)].saturating_sub(1).into())?;
            }
        }
        setting(&number.lang, cx, env.focus)?.as_deref().map(check_language).transpose()?;
        let ordinal = setting(&number.ordinal, cx, env.focus)?
            .is_some_and(|value| !matches!(value.as_str(), "" | "no" | "false" | "0"));
        let grouping = match &number.grouping {
            Some((separator, size)) => Some((
                size.eval(cx, env.focus)?.trim().parse().unwrap_or(0),
                separator.eval(cx, env.focus)?.into_owned(),
            )),
            None => None,
        };
        Ok(format(&numbers, &number.format.eval(cx, env.focus)?, grouping.filter(|(size, _)| *size > 0), ordinal))
    }

    fn place_of(&self, cx: &mut Context<'_>, number: &Number, node: NodeRef<'_>) -> Result<Vec<i64>> {
        let alike = |other: NodeRef<'_>| other.kind() == node.kind() && other.is(node.uri(), node.local_name());
        let counts = |cx: &mut Context<'_>, other: NodeRef<'_>| {
            number.count.as_ref().map_or(Ok(alike(other)), |count| self.matches(cx, count, &other.into()))
        };
        let starts = |cx: &mut Context<'_>, other: NodeRef<'_>| {
            number.from.as_ref().map_or(Ok(false), |from| self.matches(cx, from, &other.into()))
        };
        // Counts backwards from a node, or as far as one that this instruction has counted from before.
        let count = |cx: &mut Context<'_>, first: NodeRef<'_>, level: usize| -> Result<i64> {
            let address = std::ptr::from_ref(number) as usize + level.min(size_of::<Number>() - 1);
            let known = self
                .numbers
                .borrow()
                .get(&address)
                .filter(|(known, _)| number.stable && (number.count.is_some() || alike(known.borrow())))
                .cloned();
            let (mut total, mut next) = (0, Some(first));
            while let Some(other) = next {
                if let Some((_, earlier)) = known.as_ref().filter(|(known, _)| known.borrow() == other) {
                    total += earlier;
                    break;
                }
                cx.tick(1)?;
                total += i64::from(counts(cx, other)?);
                next = match number.level {
                    Level::Any if starts(cx, other)? => None,
                    Level::Any => previous_node(other),
                    _ => other.previous_sibling(),
                };
            }
            self.numbers.borrow_mut().insert(address, (first.owned(), total));
            Ok(total)
        };
        if number.level == Level::Any {
            return Ok(Some(count(cx, node, 0)?).filter(|&total| total > 0).into_iter().collect());
        }
        let mut counted = Vec::new();
        for ancestor in node.lineage() {
            counted.extend(counts(cx, ancestor)?.then_some(ancestor));
            if number.level == Level::Single && !counted.is_empty() || starts(cx, ancestor)? {
                break;
            }
        }
        counted.into_iter().rev().enumerate().map(|(level, ancestor)| count(cx, ancestor, level)).collect()
    }
}

/// The node before this one in document order, leaving out attributes and namespaces.
fn previous_node(node: NodeRef<'_>) -> Option<NodeRef<'_>> {
    if node.previous_sibling().is_none() {
        return node.parent();
    }
    let mut previous = None;
    Axis::Preceding.walk(node, |found| previous.replace(found).is_some());
    previous
}

fn format(numbers: &[Decimal], picture: &str, grouping: Option<(usize, String)>, ordinal: bool) -> String {
    // Each format token with the punctuation before it. What is left over ends the result.
    let (mut tokens, mut rest) = (Vec::new(), picture);
    while let Some(start) = rest.find(char::is_alphanumeric) {
        let end = rest[start..].find(|c: char| !c.is_alphanumeric()).map_or(rest.len(), |length| start + length);
        tokens.push((&rest[..start], &rest[start..end]));
        rest = &rest[end..];
    }
    if tokens.is_empty() {
        tokens.push((rest, "1"));
    }
    let mut out = String::from(tokens[0].0);
    for (index, value) in numbers.iter().enumerate() {
        let (separator, token) = tokens[index.min(tokens.len() - 1)];
        out.push_str(if index == 0 {
            ""
        } else if tokens.len() == 1 {
            "."
        } else {
            separator
        });
        let mut numbering = Numbering::new(token).unwrap_or(Numbering::Digits(Default::default()));
        if let (Numbering::Digits(digits), Some(grouping)) = (&mut numbering, &grouping) {
            (digits.separators, digits.regular) = (vec![grouping.clone()], true);
        }
        out.push_str(if value.sign() < 0 { "-" } else { "" });
        out.push_str(&numbering.format(&value.abs(), ordinal));
    }
    out + rest
}
