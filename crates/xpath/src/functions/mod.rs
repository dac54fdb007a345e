//! The function library: its table, and how a call is bound and run.

mod containers;
mod dates;
mod formatting;
mod higher;
mod json;
mod json_writer;
mod matching;
mod nodes;
mod numbers;
pub mod regex;
mod resources;
mod sequences;
mod strings;

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

pub use containers::flatten;
pub use higher::{RunScope, sort_indexes};
pub(crate) use json_writer::quote as quote_json;
pub(crate) use strings::{escape_html_uri, normalized};

use crate::eval::{Context, Focus, with_arguments};
use crate::name::{QName, ns};
use crate::syntax::{BasicScope, Call, Expr, Statics, parse_type};
use crate::tree::NodeRef;
use crate::value::{Collation, Item, ItemType, Seq, SeqType, Type, to_number};
use crate::{Error, Result};

/// A function's name, signature and body. In the signature, `;` parts the parameters and `->` precedes the result.
/// A parameter may be left out if it starts with `=` (it then stays absent), `.` (it is the context item) or `~`
/// (the context item's string). One that ends in `...` repeats.
type Entry = (&'static str, &'static str, Body);
type Body = fn(&mut Args<'_, '_>) -> Result<Seq>;

const TABLES: &[&[Entry]] = &[
    matching::TABLE,
    nodes::TABLE,
    numbers::TABLE,
    sequences::TABLE,
    strings::TABLE,
    containers::TABLE,
    dates::TABLE,
    formatting::TABLE,
    higher::TABLE,
    json::TABLE,
    resources::TABLE,
];

pub struct Builtin {
    /// The local name, after `map:`, `array:` or `math:` if it is not in the `fn` namespace.
    pub name: &'static str,
    pub result: SeqType,
    parameters: Vec<SeqType>,
    required: usize,
    repeats: bool,
    /// `.` or `~`, if the last parameter defaults to the context item.
    implicit: Option<char>,
    body: Body,
    shortcut: Shortcut,
}

/// Functions that need less than the whole value of their argument.
#[derive(Clone, Copy, PartialEq)]
enum Shortcut {
    None,
    Not,
    Boolean,
    Exists,
    Empty,
    Count,
    Head,
}

/// The built-in function with this name that takes this many arguments.
pub fn find(name: &QName, arity: usize) -> Option<&'static Builtin> {
    named(name).find(|function| arity >= function.required && (function.repeats || arity <= function.parameters.len()))
}

/// The built-in functions with this name.
pub fn named(name: &QName) -> impl Iterator<Item = &'static Builtin> {
    static PARSED: OnceLock<Vec<OnceLock<Option<Builtin>>>> = OnceLock::new();
    let prefixes = [(ns::FN, ""), (ns::MAP, "map:"), (ns::ARRAY, "array:"), (ns::MATH, "math:")];
    let prefix = prefixes.iter().find(|(uri, _)| name.uri == *uri).map_or("?", |(_, prefix)| prefix);
    let entries = || TABLES.iter().copied().flatten();
    let parsed = PARSED.get_or_init(|| entries().map(|_| OnceLock::new()).collect());
    let matching = entries().zip(parsed).filter(move |(entry, _)| entry.0.strip_prefix(prefix) == Some(&name.local));
    matching.filter_map(|(entry, parsed)| parsed.get_or_init(|| Builtin::parse(entry).ok()).as_ref())
}

impl Builtin {
    fn parse(&(name, signature, body): &Entry) -> Result<Builtin> {
        let mut scope = BasicScope { statics: Arc::new(Statics::standard(&[("", ns::XS)])), variables: Vec::new() };
        let (parameters, result) = signature.split_once("->").unwrap_or(("", signature));
        let parameters: Vec<&str> = parameters.split(';').map(str::trim).filter(|text| !text.is_empty()).collect();
        let marks = ['=', '.', '~'];
        Ok(Builtin {
            name,
            result: parse_type(result, &mut scope)?,
            required: parameters.iter().filter(|text| !text.starts_with(marks)).count(),
            repeats: signature.contains("..."),
            implicit: parameters.last().and_then(|text| text.chars().next()).filter(|mark| marks[1..].contains(mark)),
            parameters: parameters
                .iter()
                .map(|text| parse_type(text.trim_matches(marks), &mut scope))
                .collect::<Result<_>>()?,
            body,
            shortcut: match name {
                "not" => Shortcut::Not,
                "boolean" => Shortcut::Boolean,
                "exists" => Shortcut::Exists,
                "empty" => Shortcut::Empty,
                "count" => Shortcut::Count,
                "head" => Shortcut::Head,
                _ => Shortcut::None,
            },
        })
    }

    #[inline]
    pub fn parameter(&self, index: usize) -> &SeqType {
        &self.parameters[index.min(self.parameters.len() - 1)]
    }
}

impl fmt::Debug for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// What a call has worked out from its constant arguments.
#[derive(Clone, Debug, Default)]
pub(crate) enum Prepared {
    #[default]
    Nothing,
    Regex(Arc<regex::Regex>),
    Picture(Arc<crate::format::Picture>),
}

impl Call {
    pub(crate) fn set_arguments(&mut self, mut arguments: Vec<Expr>) {
        if arguments.len() < self.function.parameters.len()
            && let Some(mark) = self.function.implicit
        {
            arguments.push(match find(&QName::new("", ns::FN, "string"), 1) {
                Some(function) if mark == '~' => {
                    Expr::Call(Box::new(Call { function, arguments: vec![Expr::Context], ..self.clone() }))
                }
                _ => Expr::Context,
            });
        }
        self.arguments = arguments;
    }

    pub(crate) fn prepare(&mut self) {
        let flags = match self.function.name {
            "matches" | "tokenize" | "analyze-string" => 2,
            "replace" => 3,
            "format-number" => return self.prepare_picture(),
            _ => return,
        };
        if let Some(pattern) = self.arguments.get(1).and_then(Expr::as_string)
            && let Some(flags) = self.arguments.get(flags).map_or(Some(""), Expr::as_string)
            && let Ok(regex) = regex::Regex::new(pattern, flags)
        {
            self.prepared = Prepared::Regex(Arc::new(regex));
        }
    }

    fn prepare_picture(&mut self) {
        if let Some(text) = self.arguments[1].as_string()
            && let Some(format) = self.arguments.get(2).map_or(Some(None), |name| name.as_string().map(Some))
            && let Ok(picture) = formatting::picture(&self.statics, text, format)
        {
            self.prepared = Prepared::Picture(Arc::new(picture));
        }
    }

    #[inline]
    pub(crate) fn test(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<bool> {
        match self.function.shortcut {
            Shortcut::Not => Ok(!self.arguments[0].test(cx, focus)?),
            Shortcut::Boolean => self.arguments[0].test(cx, focus),
            Shortcut::Exists => self.arguments[0].exists(cx, focus),
            Shortcut::Empty => Ok(!self.arguments[0].exists(cx, focus)?),
            _ => self.eval(cx, focus)?.truth(),
        }
    }

    pub(crate) fn eval(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
        match self.function.shortcut {
            Shortcut::None => with_arguments(&self.arguments, cx, focus, |cx, values| self.run(cx, focus, values)),
            Shortcut::Count => self.arguments[0].count(cx, focus).map(Seq::from),
            Shortcut::Head => self.arguments[0].first(cx, focus).map(Seq::from),
            _ => self.test(cx, focus).map(Seq::from),
        }
    }

    #[inline]
    fn run(&self, cx: &mut Context<'_>, focus: Focus<'_>, values: &mut [Seq]) -> Result<Seq> {
        let mut work = 1;
        for (index, value) in values.iter_mut().enumerate() {
            let wanted = self.function.parameter(index);
            match (&wanted.item, &*value) {
                // A node stands for its string, which `Args::string` borrows from the tree.
                (ItemType::Atomic(Type::String), Seq::One(Item::Node(node))) => work += node.borrow().weight(),
                (ItemType::Atomic(Type::String), Seq::One(Item::String(text, _))) => work += text.len() / 64,
                (ItemType::Atomic(_), Seq::Empty) if self.statics.compatible => {
                    *value = self.convert(index, Seq::Empty)?
                }
                (_, items) if !matches!(wanted.item, ItemType::Function(Some(_))) && wanted.matches(items) => {
                    work += items.len() + items.first().and_then(Item::node).map_or(0, |node| node.weight() / 256)
                }
                _ => *value = self.convert(index, std::mem::take(value))?,
            }
        }
        cx.tick(work)?;
        (self.function.body)(&mut Args { cx, focus, call: self, values })
    }

    fn convert(&self, index: usize, value: Seq) -> Result<Seq> {
        let wanted = self.function.parameter(index);
        let value = if self.statics.compatible { wanted.loosen(value) } else { value };
        wanted
            .coerce(value)
            .map_err(|error| error.within(format_args!("argument {} of {}()", index + 1, self.function.name)))
    }
}

/// A call in progress. Its values have the signature's types, except that one node may stand for a string.
struct Args<'a, 'h> {
    cx: &'a mut Context<'h>,
    focus: Focus<'a>,
    call: &'a Call,
    values: &'a [Seq],
}

impl<'a> Args<'a, '_> {
    /// An argument, or the empty sequence if it was left out.
    #[inline]
    fn get(&self, index: usize) -> &'a Seq {
        self.values.get(index).unwrap_or(&Seq::Empty)
    }

    #[inline]
    fn item(&self, index: usize) -> Option<&'a Item> {
        self.get(index).first()
    }

    #[inline]
    fn node(&self, index: usize) -> Option<NodeRef<'a>> {
        self.item(index)?.node()
    }

    #[inline]
    fn string(&self, index: usize) -> Cow<'a, str> {
        self.item(index).map_or(Cow::Borrowed(""), Item::string)
    }

    #[inline]
    fn double(&self, index: usize) -> Option<f64> {
        self.item(index)?.double()
    }

    /// An integer argument, clamped to 64 bits.
    fn integer(&self, index: usize) -> Option<i64> {
        self.item(index).map(|item| if let Item::Integer(value, _) = item { *value } else { to_number(item) as i64 })
    }

    #[inline]
    fn collation(&self, index: usize) -> Result<Collation> {
        self.item(index).map_or(Ok(self.call.statics.collation), |uri| self.call.statics.collation(&uri.string()))
    }

    /// Applies `work` to the first argument, unless that is empty.
    #[inline]
    fn map<T: Into<Seq>>(&self, work: impl FnOnce(&'a Item) -> Result<T>) -> Result<Seq> {
        self.item(0).map_or(Ok(Seq::Empty), |item| work(item).map(Into::into))
    }
}

/// The body of a function that [`Shortcut`] answers.
fn shortcut(args: &mut Args<'_, '_>) -> Result<Seq> {
    Err(Error::new("XPST0017", format!("{}() has no body", args.call.function.name)))
}

#[cfg(test)]
#[test]
fn every_signature_parses() {
    for entry in TABLES.iter().copied().flatten() {
        assert_eq!(Builtin::parse(entry).err().map(|error| error.to_string()), None, "{}", entry.0);
    }
}
