//! `fn:parse-json` and `fn:json-to-xml`. They keep escapes and unpaired surrogates that the message tree does not.

use foldhash::HashSet;

use super::{Args, Entry, json_writer, resources};
use crate::eval::{Context, call};
use crate::limits::deep;
use crate::name::{Name, is_xml_char, ns};
use crate::tree::json_out::{escape, unescape};
use crate::tree::json_scan;
use crate::tree::xml_scan::{Cursor, Fault};
use crate::tree::{Sink, TreeBuilder};
use crate::value::{Array, Item, Map, Seq, parse_double};
use crate::{Error, ParseError, Result, fail};

const MAX_DEPTH: usize = 1000;

pub(super) const TABLE: &[Entry] = &[
    ("parse-json", "string?; =map(*) -> item()?", |a| parse_json(a, a.item(0).map(Item::string).as_deref())),
    ("json-doc", "string?; =map(*) -> item()?", |a| {
        resources::text(a, None).and_then(|text| parse_json(a, text.as_deref()))
    }),
    ("json-to-xml", "string?; =map(*) -> document-node()?", json_to_xml),
    ("xml-to-json", "node()?; =map(*) -> string?", |a| {
        a.flag(1, "indent")?;
        Ok(a.node(0).map(json_writer::xml_to_json).transpose()?.into())
    }),
];

enum Json<'a> {
    Null,
    Boolean(bool),
    Number(&'a str),
    String(String),
    Array(Vec<Json<'a>>),
    Object(Vec<(String, Json<'a>)>),
}

struct Reader<'a, 'c, 'h> {
    cursor: Cursor<'a>,
    cx: &'c mut Context<'h>,
    keep_escapes: bool,
    fallback: Option<Item>,
}

fn read<'a>(args: &mut Args<'_, '_>, text: &'a str) -> Result<Json<'a>> {
    args.flag(1, "liberal")?;
    let keep_escapes = args.flag(1, "escape")?;
    let fallback = match args.item(1) {
        Some(Item::Map(options)) if let Some(fallback) = options.field("fallback") => match &**fallback {
            _ if keep_escapes => fail!("FOJS0005", "the options \"escape\" and \"fallback\" exclude each other"),
            [item @ Item::Function(function)] if function.parameters.len() == 1 => Some(item.clone()),
            _ => fail!("XPTY0004", "option \"fallback\" must be a function of one argument"),
        },
        _ => None,
    };
    args.cx.room(text.len() * 8)?;
    let cursor = Cursor { text: text.strip_prefix('\u{FEFF}').unwrap_or(text), at: 0 };
    let mut reader = Reader { cursor, cx: args.cx, keep_escapes, fallback };
    let value = reader.value(0)?;
    if reader.cursor.peek().is_some() { reader.expected("the end") } else { Ok(value) }
}

impl<'a> Reader<'a, '_, '_> {
    fn malformed(&self, fault: &Fault) -> Error {
        Error::new("FOJS0001", ParseError::after(&self.cursor.text.as_bytes()[..fault.0], &fault.1).to_string())
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        self.cursor.expected(what).map_err(|fault| self.malformed(&fault))
    }

    fn value(&mut self, depth: usize) -> Result<Json<'a>> {
        if depth > MAX_DEPTH {
            return Err(Error::limit(format!("JSON nests deeper than the limit of {MAX_DEPTH}")));
        }
        self.cursor.space();
        let start = self.cursor.at;
        let value = match self.cursor.peek() {
            Some(b'"') => Json::String(self.string()?),
            Some(b'[') => Json::Array(self.entries("]", |reader| reader.value(depth + 1))?),
            Some(b'{') => Json::Object(self.entries("}", |reader| {
                let key = reader.string()?;
                reader.cursor.space();
                if reader.cursor.eat(":") { Ok((key, reader.value(depth + 1)?)) } else { reader.expected("':'") }
            })?),
            _ if self.cursor.eat("null") => Json::Null,
            _ if self.cursor.eat("true") => Json::Boolean(true),
            _ if self.cursor.eat("false") => Json::Boolean(false),
            _ => {
                json_scan::number(&mut self.cursor).map_err(|fault| self.malformed(&fault))?;
                Json::Number(&self.cursor.text[start..self.cursor.at])
            }
        };
        self.cursor.space();
        Ok(value)
    }

    fn entries<T>(&mut self, close: &str, entry: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.cursor.at += 1;
        self.cursor.space();
        while !self.cursor.eat(close) {
            if !all.is_empty() && !self.cursor.eat(",") {
                return self.expected(&format!("',' or '{close}'"));
            }
            self.cursor.space();
            all.push(deep(|| entry(self))?);
        }
        Ok(all)
    }

    fn string(&mut self) -> Result<String> {
        if !self.cursor.eat("\"") {
            return self.expected("a string");
        }
        let mut out = String::new();
        while !self.cursor.eat("\"") {
            let rest = self.cursor.rest();
            let read = match rest.chars().next() {
                Some('\\') => unescape(rest),
                next => next.filter(|&c| c >= ' ').map(|c| (Ok(c), c.len_utf8())),
            };
            let Some((c, length)) = read else { return self.expected("a character or escape of a string") };
            self.cursor.at += length;
            let special = |c: char| c.is_control() || c == '\\' || !is_xml_char(c);
            match (c, &self.fallback) {
                (Ok(c), _) if self.keep_escapes => escape(c.encode_utf8(&mut [0; 4]), special, &mut out),
                (Err(unit), _) if self.keep_escapes => out.push_str(&format!("\\u{unit:04X}")),
                (Ok(c), _) if is_xml_char(c) => out.push(c),
                (_, Some(fallback)) => match &*call(self.cx, fallback, vec![rest[..length].into()])?.atomize()? {
                    [Item::String(text, _)] => self.cx.append(&mut out, text)?,
                    _ => fail!("XPTY0004", "the fallback function must return a string"),
                },
                _ => out.push('\u{FFFD}'),
            }
        }
        Ok(out)
    }
}

fn parse_json(args: &mut Args<'_, '_>, text: Option<&str>) -> Result<Seq> {
    let duplicates = args.choice(1, "duplicates", &["use-first", "use-last", "reject"])?;
    text.map_or(Ok(Seq::Empty), |text| to_items(read(args, text)?, duplicates))
}

fn to_items(json: Json<'_>, duplicates: &str) -> Result<Seq> {
    Ok(match json {
        Json::Null => Seq::Empty,
        Json::Boolean(value) => value.into(),
        Json::Number(digits) => parse_double(digits).into(),
        Json::String(text) => text.into(),
        Json::Array(members) => {
            Array::new(members.into_iter().map(|member| deep(|| to_items(member, duplicates))).collect::<Result<_>>()?)
                .into()
        }
        Json::Object(entries) => {
            let mut map = Map::default();
            for (key, value) in entries {
                match (map.field(&key), duplicates) {
                    (Some(_), "reject") => fail!("FOJS0003", "the key \"{key}\" appears twice"),
                    (Some(_), "use-first") => {}
                    _ => _ = map.insert(key.into(), deep(|| to_items(value, duplicates))?),
                }
            }
            map.into()
        }
    })
}

fn json_to_xml(args: &mut Args<'_, '_>) -> Result<Seq> {
    if args.flag(1, "validate")? {
        fail!("FOJS0004", "validation is not supported");
    }
    let duplicates = args.choice(1, "duplicates", &["retain", "use-first", "reject"])?;
    let Some(text) = args.item(0).map(Item::string) else { return Ok(Seq::Empty) };
    let mut tree = TreeBuilder::document(args.call.statics.base_uri.clone());
    to_nodes(&read(args, &text)?, None, &mut tree, duplicates, args.flag(1, "escape")?)?;
    Ok(tree.finish().into())
}

fn to_nodes(json: &Json<'_>, key: Option<&str>, tree: &mut TreeBuilder, duplicates: &str, escaped: bool) -> Result<()> {
    let (local, text) = match json {
        Json::Null => ("null", ""),
        Json::Boolean(value) => ("boolean", if *value { "true" } else { "false" }),
        Json::Number(digits) => ("number", *digits),
        Json::String(text) => ("string", text.as_str()),
        Json::Array(_) => ("array", ""),
        Json::Object(_) => ("map", ""),
    };
    tree.start_element(Name { prefix: "", uri: ns::FN, local });
    tree.namespace("", ns::FN);
    key.inspect(|key| tree.attribute(Name::local("key"), key));
    for (attribute, text) in [("escaped-key", key.unwrap_or("")), ("escaped", text)] {
        if escaped && text.contains('\\') {
            tree.attribute(Name::local(attribute), "true");
        }
    }
    match json {
        Json::Array(members) => {
            members.iter().try_for_each(|member| deep(|| to_nodes(member, None, tree, duplicates, escaped)))?
        }
        Json::Object(entries) => {
            let mut seen = HashSet::default();
            for (key, value) in entries {
                if duplicates == "retain" || seen.insert(key) {
                    deep(|| to_nodes(value, Some(key), tree, duplicates, escaped))?;
                } else if duplicates == "reject" {
                    fail!("FOJS0003", "the key \"{key}\" appears twice");
                }
            }
        }
        _ => tree.text(text),
    }
    tree.end_element();
    Ok(())
}
