//! `split`.
//!
//! One scan finds where the items lie, which gives their count and refuses a batch that is cut short before any of it
//! is published. Each item is then copied out when it is asked for. Only an unusual path needs the whole tree.

mod json;
mod xml;

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use expr::{Syntax, TypedPath};
use model::Setup;
use model::document::{Format, Text};
use xpath::{Node, NodeKind, Path, Selected};

use super::{Component, Emitted, Output, path, with_dialect};
use crate::View;
use crate::formats::csv::{Dialect, line_end, line_of};
use crate::formats::json::{Builder, JsonText};

with_dialect! {
    /// Makes each item of a batch a run of its own: what `path` finds in XML or JSON, the rows of CSV, or the lines of
    /// text. An element keeps its namespace declarations, and a row gets the header. A malformed item fails alone, and
    /// a batch with no items is a success.
    struct Config {
        /// XPath or JSONPath to the items, with the `namespaces` of the message's type. If left out: the children of
        /// the root element, or the items of the top array.
        path: Option<Text>,
        /// How to read the body. If left out, the format of the message's type. `txt` also splits JSON Lines.
        format: Option<Format>,
    }
}

/// Where the items of a text lie.
struct Cuts {
    pieces: Vec<Piece>,
    /// Texts that go into items: a header, or namespace declarations. The first is empty.
    inserts: Vec<String>,
    /// For each item that is known to be bad, by position, what is wrong.
    faults: foldhash::HashMap<usize, String>,
    most: u64,
}

struct Piece {
    range: Range<usize>,
    /// Which insert it gets, and how many bytes from its start.
    insert: (u32, u32),
}

pub(super) fn build(config: Config, setup: &Setup) -> Option<Component> {
    let (dialect, stated) = (config.dialect(setup), config.format);
    let stated_path = config.path.as_ref().map_or(Some(None), |text| path(text, &setup.at("path")).map(Some))?;
    if stated == Some(Format::Binary) {
        setup.at("format").problem("`binary` has no items");
    }
    let apply = move |view: &View| {
        let format = stated.unwrap_or_else(|| view.format());
        let text = view.text_as(format == Format::Xml || format == Format::Binary)?;
        let format = match (format, &stated_path) {
            (Format::Csv | Format::Binary, None) if stated.is_none() && is_converted(view, &text) => {
                if text.starts_with('<') { Format::Xml } else { Format::Json }
            }
            (Format::Xml | Format::Json, _) | (Format::Csv | Format::Txt, None) => format,
            (_, Some(_)) if Syntax::of(&text) == Syntax::Xml => Format::Xml,
            (_, Some(_)) => Format::Json,
            (_, None) => return Err("the message's type does not say how to split it; set `format` or `path`".into()),
        };
        let mut cuts = Cuts::new(view.limits().split_items);
        let scanned = match (format, &stated_path) {
            (Format::Xml, path) => xml::scan(&text, path.as_ref().map_or("/*/*", |path| &path.text), view, &mut cuts)?,
            (Format::Json, path) => json::scan(&text, path.as_ref().map(|path| &*path.text), &mut cuts)?,
            (Format::Csv, _) => cuts.add_rows(&text, &dialect).map(|()| true)?,
            _ => cuts.add_lines(&text, dialect.skip_rows).map(|()| true)?,
        };
        match format.syntax().filter(|_| !scanned) {
            Some(syntax) => from_tree(&view.tree_as(syntax)?, stated_path.as_ref(), view),
            None => Ok(cuts.into_items(shared(text, view), format, view.limits().nesting)),
        }
    };
    // A small batch can hold thousands of items, and each goes through the rest of the leg.
    Some(Component::new(apply).slow())
}

/// Whether a component has made XML or JSON of the body, and left it its old type.
fn is_converted(view: &View, text: &str) -> bool {
    let media_type = view.message.body.content_type().and_then(|stated| stated.split(';').next());
    matches!(
        (media_type, text.as_bytes()),
        (Some("application/json"), [b'[', ..]) | (Some("application/xml"), [b'<', ..])
    )
}

fn shared(text: Cow<str>, view: &View) -> Bytes {
    match text {
        Cow::Borrowed(part) => view.message.body.bytes().slice_ref(part.as_bytes()),
        Cow::Owned(decoded) => decoded.into(),
    }
}

fn from_tree(tree: &Node, path: Option<&TypedPath>, view: &View) -> Result<Output, String> {
    let nodes = match path {
        Some(path) => select_nodes(path, tree, view)?,
        None if tree.json_kind().is_some() => {
            return Err("the JSON is not an array; give the `path` to its items".into());
        }
        None => tree.borrow().elements().flat_map(|root| root.elements()).map(|child| child.owned()).collect(),
    };
    Ok(Output::Items { count: nodes.len() as u64, items: Box::new(nodes.into_iter().map(|node| item_of(&node))) })
}

/// A path that misses only because of a default namespace is an error, since it would drop a whole batch in silence.
pub(super) fn select_nodes(path: &TypedPath, tree: &Node, view: &View) -> Result<Vec<Node>, String> {
    let found = path.for_type(tree, view.message.envelope.message_type.as_ref()).select(tree);
    let found = found.map_err(|error| format!("the path `{}` failed: {error}", path.text))?;
    let (is_array, found) = (found.array, found.items);
    if found.is_empty() && tree.json_kind().is_none() {
        let prefixes = || {
            view.message_type().into_iter().flat_map(|known| known.prefixes()).filter(|(prefix, _)| !prefix.is_empty())
        };
        let in_use: indexmap::IndexSet<_> = tree.borrow().subtree().map(|node| node.uri()).collect();
        let would_find = |namespace: &&str| {
            let mut namespaces: Vec<(&str, &str)> = prefixes().collect();
            namespaces.push(("", namespace));
            let mended = Path::compile(&path.text, &namespaces);
            mended.and_then(|mended| mended.select(tree)).is_ok_and(|selection| !selection.items.is_empty())
        };
        if let Some(namespace) = in_use.into_iter().take(16).find(would_find) {
            return Err(xml::namespace_hint(&path.text, namespace));
        }
    }
    let node = |item| if let Selected::Node(node) = item { Some(node) } else { None };
    let nodes: Option<Vec<_>> = found.into_iter().map(node).collect();
    let nodes =
        nodes.ok_or_else(|| format!("the path `{}` must find parts of the message, not compute values", path.text))?;
    // A path that ends at an array stands for its items, but one that could have found several arrays does not.
    let mut unquoted = path.text.split(['\'', '"']).step_by(2);
    if is_array && unquoted.any(|part| part.contains(['*', '?', ':', ',']) || part.contains("..")) {
        return Ok(vec![Syntax::Json.parse(&JsonText.array(nodes.iter().map(Node::to_json)), usize::MAX)?]);
    }
    Ok(nodes)
}

pub(super) fn item_of(node: &Node) -> Emitted {
    match (node.json_kind(), node.kind()) {
        (Some(_), _) => Emitted::text(Format::Json, node.to_json()),
        (None, NodeKind::Element | NodeKind::Document) => Emitted::text(Format::Xml, node.to_xml()),
        (None, _) => Emitted::any_text(node.string_value().into_owned()),
    }
}

impl Cuts {
    fn new(most: u64) -> Cuts {
        Cuts { pieces: vec![], inserts: vec![String::new()], faults: Default::default(), most }
    }

    fn add(&mut self, range: Range<usize>, insert: (u32, u32)) -> Result<(), String> {
        if self.pieces.len() as u64 >= self.most {
            return Err(format!("there are more items than the `split_items` limit of {}", self.most));
        }
        self.pieces.push(Piece { range, insert });
        Ok(())
    }

    fn add_rows(&mut self, text: &str, dialect: &Dialect) -> Result<(), String> {
        let mut table = dialect.open(text)?;
        self.inserts.push(text[table.heading.clone()].into());
        let (mut counted, mut line) = (0, 1);
        while let Some((range, checked)) = table.next() {
            if let Err(cause) = checked {
                (counted, line) = (range.start, line + line_of(&text[counted..], range.start - counted) - 1);
                self.faults.insert(self.pieces.len(), format!("line {line}: {cause}"));
            }
            self.add(range, (1, 0))?;
        }
        Ok(())
    }

    fn add_lines(&mut self, text: &str, skipped: usize) -> Result<(), String> {
        let starts = std::iter::successors(Some(0), |at| Some(line_end(text, *at))).take_while(|at| *at < text.len());
        for start in starts.skip(skipped) {
            let line = text[start..line_end(text, start)].trim_end_matches(['\r', '\n']);
            if !line.trim().is_empty() {
                self.add(start..start + line.len(), (0, 0))?;
            }
        }
        Ok(())
    }

    fn into_items(self, text: Bytes, format: Format, max_depth: usize) -> Output {
        let Cuts { pieces, inserts, mut faults, .. } = self;
        let count = pieces.len() as u64;
        let items = pieces.into_iter().enumerate().map(move |(position, Piece { range, insert: (insert, at) })| {
            let (head, tail) = text[range].split_at(at as usize);
            let bytes = [head, inserts[insert as usize].as_bytes(), tail].concat();
            // A line is in whatever format its type has.
            if format == Format::Txt {
                return Emitted::any_text(bytes);
            }
            let item = Emitted::text(format, bytes);
            // The scan checked only the nesting of its tags.
            let malformed = || item.body.tree(Syntax::Xml, None, max_depth).err();
            let malformed = (format == Format::Xml).then(malformed).flatten();
            let error = faults.remove(&position).or(malformed.map(|cause| format!("item {}: {cause}", position + 1)));
            Emitted { error, ..item }
        });
        Output::Items { count, items: Box::new(items) }
    }
}
