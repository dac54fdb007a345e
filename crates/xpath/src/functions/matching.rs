//! The functions that use regular expressions.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::regex::{Groups, Regex};
use super::{Args, Entry, Prepared};
use crate::eval::Collector;
use crate::name::{Name, ns, words};
use crate::tree::{Sink, TreeBuilder};
use crate::value::Seq;
use crate::{Result, fail};

pub(super) const TABLE: &[Entry] = &[
    ("matches", "string?; string; =string -> boolean", |a| regex(a, 2)?.is_match(&a.string(0)).map(Seq::from)),
    ("replace", "string?; string; string; =string -> string", replace),
    ("tokenize", "string?; =string; =string -> string*", tokenize),
    ("analyze-string", "string?; string; =string -> element()", analyze_string),
];

fn regex<'a>(args: &mut Args<'a, '_>, flags: usize) -> Result<Cow<'a, Arc<Regex>>> {
    let (pattern, flags) = match &args.call.prepared {
        Prepared::Regex(regex) => return Ok(Cow::Borrowed(regex)),
        _ => (args.string(1), args.string(flags)),
    };
    Regex::cached(args.cx, &pattern, &flags).map(Cow::Owned)
}

fn splitter<'a>(args: &mut Args<'a, '_>, flags: usize) -> Result<Cow<'a, Arc<Regex>>> {
    let regex = regex(args, flags)?;
    if regex.matches_empty() {
        fail!("FORX0003", "the regular expression \"{}\" matches the empty string", args.string(1));
    }
    Ok(regex)
}

/// A replacement string, as runs of text that are each followed by a group or by nothing.
fn template(mut text: &str, groups: usize) -> Result<Vec<(&str, Option<usize>)>> {
    let mut parts = Vec::new();
    while let Some(at) = text.find(['\\', '$']) {
        let rest = &text[at + 1..];
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        if text[at..].starts_with('\\') && rest.starts_with(['\\', '$']) {
            parts.extend([(&text[..at], None), (&rest[..1], None)]);
            text = &rest[1..];
        } else if text[at..].starts_with('$') && digits > 0 {
            let number = |length: usize| rest[..length].parse().unwrap_or(usize::MAX);
            let length = (1..=digits).rfind(|&length| number(length) < groups.max(10)).unwrap_or(1);
            parts.push((&text[..at], Some(number(length))));
            text = &rest[length..];
        } else {
            fail!("FORX0004", "in a replacement, '$' needs a digit after it, and '\\' a '$' or another '\\'");
        }
    }
    parts.push((text, None));
    Ok(parts)
}

fn replace(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (regex, text, replacement) = (splitter(args, 3)?, args.string(0), args.string(2));
    let parts = if regex.literal { vec![(&*replacement, None)] } else { template(&replacement, regex.parents.len())? };
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    regex.each_match(&text, parts.iter().any(|(_, group)| group.is_some()), |found, groups| {
        args.cx.tick(1)?;
        out.push_str(&text[done..found.start]);
        done = found.end;
        parts.iter().try_for_each(|(literal, group)| {
            args.cx.append(&mut out, literal)?;
            args.cx.append(&mut out, &text[group.and_then(|group| groups.get(group)?.clone()).unwrap_or_default()])
        })
    })?;
    Ok((out + &text[done..]).into())
}

fn tokenize(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (text, mut tokens, mut done) = (args.string(0), Collector::default(), 0);
    if args.values.len() == 1 {
        return words(&text).try_for_each(|word| tokens.push(args.cx, word.into())).map(|()| tokens.finish());
    }
    splitter(args, 2)?.each_match(&text, false, |found, _| {
        args.cx.tick(1)?;
        tokens.push(args.cx, text[std::mem::replace(&mut done, found.end)..found.start].into())
    })?;
    if !text.is_empty() {
        tokens.push(args.cx, text[done..].into())?;
    }
    Ok(tokens.finish())
}

fn start(tree: &mut TreeBuilder, local: &str) {
    tree.start_element(Name { prefix: "", uri: ns::FN, local });
}

fn analyze_string(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (regex, text) = (splitter(args, 2)?, args.string(0));
    let (mut tree, mut done) = (TreeBuilder::new(None), 0);
    start(&mut tree, "analyze-string-result");
    tree.namespace("", ns::FN);
    let gap = |tree: &mut TreeBuilder, text: &str| {
        if !text.is_empty() {
            start(tree, "non-match");
            tree.text(text);
            tree.end_element();
        }
    };
    regex.each_match(&text, true, |found, groups| {
        gap(&mut tree, &text[std::mem::replace(&mut done, found.end)..found.start]);
        start(&mut tree, "match");
        group(&mut tree, &regex, &text, groups, 0, found);
        args.cx.tick(1).and_then(|()| args.cx.room(tree.size()))
    })?;
    gap(&mut tree, &text[done..]);
    Ok(tree.finish().into())
}

/// Writes the content of a group, with the groups inside it, and ends its element.
fn group(tree: &mut TreeBuilder, regex: &Regex, text: &str, groups: &Groups, number: usize, mut rest: Range<usize>) {
    let inner = (1..groups.len()).filter(|&inner| regex.parents[inner] == number);
    let mut inner: Vec<(usize, Range<usize>)> =
        inner.filter_map(|inner| Some((inner, groups[inner].clone()?))).collect();
    inner.sort_by_key(|(_, range)| range.start);
    for (number, range) in inner {
        if range.start >= rest.start && range.end <= rest.end {
            tree.text(&text[std::mem::replace(&mut rest.start, range.end)..range.start]);
            start(tree, "group");
            tree.attribute(Name::local("nr"), &number.to_string());
            group(tree, regex, text, groups, number, range);
        }
    }
    tree.text(&text[rest]);
    tree.end_element();
}
