//! `json_to_csv` and `xml_to_csv`.

use std::borrow::Cow;

use expr::{Syntax, TypedPath};
use indexmap::IndexSet;
use model::Setup;
use model::document::{Format, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use xpath::limits::deep;
use xpath::name::ns;
use xpath::tree::{NodeRef, json_out};
use xpath::{JsonKind, Node};

use super::split::select_nodes;
use super::{Component, Emitted, path};
use crate::View;
use crate::formats::check_size;
use crate::formats::csv::{Mark, Marks, write_cell};

/// Writes records as rows of CSV. A nested value is in a column such as `ship.city`, a JSON array is written as JSON,
/// and an XML attribute is a column like a child element.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// XPath or JSONPath to the records. If left out: the root element's children, or in JSON the top array, the array
    /// under the only key, or else the one object.
    path: Option<Text>,
    /// The columns to write, in order. If left out, all that any record has, in the order in which they first appear.
    columns: Option<Vec<String>>,
    /// The character between cells. A comma if left out.
    delimiter: Option<Mark>,
    /// The character around a cell that holds a delimiter or a line break. `"` if left out.
    quote: Option<Mark>,
    /// Whether the first row names the columns. On if left out.
    header: Option<bool>,
    /// `crlf` if left out.
    line_ending: Option<LineEnding>,
    /// Start with a byte order mark, without which Excel does not take the file for UTF-8.
    #[serde(default)]
    byte_order_mark: bool,
    /// Put an apostrophe before a cell that a spreadsheet would run as a formula. On if left out.
    guard_formulas: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LineEnding {
    Crlf,
    Lf,
}

/// Gathers the cells of all records.
struct Grid<'a> {
    columns: IndexSet<String, foldhash::fast::RandomState>,
    /// Whether the columns were stated, so that other values are left out.
    closed: bool,
    rows: Vec<Vec<(usize, Cow<'a, str>)>>,
    /// The name of the column at hand.
    name: String,
}

pub(super) fn from_json(config: Config, setup: &Setup) -> Option<Component> {
    build(config, Syntax::Json, setup)
}

pub(super) fn from_xml(config: Config, setup: &Setup) -> Option<Component> {
    build(config, Syntax::Xml, setup)
}

fn build(config: Config, syntax: Syntax, setup: &Setup) -> Option<Component> {
    let marks = Marks::new(config.delimiter, config.quote, setup);
    let records = config.path.as_ref().map_or(Some(None), |text| path(text, &setup.at("path")).map(Some))?;
    let columns: IndexSet<_, _> = config.columns.iter().flatten().cloned().collect();
    if config.columns.as_ref().is_some_and(|stated| stated.is_empty() || stated.len() != columns.len()) {
        setup.at("columns").problem("name at least one column, and none twice");
    }
    Some(Component::new(move |view| {
        let records = find_records(view, syntax, records.as_ref())?;
        let mut grid =
            Grid { columns: columns.clone(), closed: !columns.is_empty(), rows: vec![], name: String::new() };
        for (position, record) in records.iter().enumerate() {
            grid.add_row(record.borrow()).map_err(|cause| format!("record {}: {cause}", position + 1))?;
        }
        check_size((grid.rows.len() * grid.columns.len()) as u64, view.limits())?;
        Ok(Emitted::text(Format::Csv, grid.write(&config, marks)))
    }))
}

fn find_records(view: &View, syntax: Syntax, path: Option<&TypedPath>) -> Result<Vec<Node>, String> {
    let tree = view.tree_as(syntax)?;
    let top = tree.borrow();
    let under_only_key = || {
        let mut entries = json_out::entries(top);
        entries.next().filter(|_| entries.next().is_none())?.1.members()
    };
    Ok(match (path, top.json_kind()) {
        (Some(path), _) => select_nodes(path, &tree, view)?,
        (None, None) => top.elements().flat_map(NodeRef::elements).map(NodeRef::owned).collect(),
        (None, Some(JsonKind::Array)) => top.elements().map(NodeRef::owned).collect(),
        (None, _) => under_only_key().map_or_else(|| vec![tree.clone()], |all| all.map(NodeRef::owned).collect()),
    })
}

impl<'a> Grid<'a> {
    fn add_row(&mut self, record: NodeRef<'a>) -> Result<(), String> {
        self.rows.push(vec![]);
        match record.json_kind() {
            Some(JsonKind::Object) => self.add_json(json_out::Value::Node(record)),
            Some(_) => return Err("it is not an object; give the `path` to the records".into()),
            None if record.elements().next().is_none() && record.attributes().next().is_none() => {
                self.within(record.local_name(), |grid| grid.add_xml(record))
            }
            None => self.add_xml(record),
        }
        let Some(row) = self.rows.last_mut() else { return Ok(()) };
        row.sort_by_key(|(column, _)| *column);
        match row.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(format!(
                "it has `{}` more than once, but a cell holds one value; set `path` to what repeats, or leave it out of `columns`",
                self.columns[pair[0].0]
            )),
            None => Ok(()),
        }
    }

    fn add_json(&mut self, value: json_out::Value<'a>) {
        match value {
            json_out::Value::Node(node) if node.json_kind() == Some(JsonKind::Object) => {
                json_out::entries(node).for_each(|(key, value)| self.within(key, |grid| grid.add_json(value)))
            }
            json_out::Value::Node(node) if node.json_kind() != Some(JsonKind::Array) => self.add(node.string_value()),
            array => self.add(json_out::value_to_json(array).into()),
        }
    }

    fn add_xml(&mut self, element: NodeRef<'a>) {
        for attribute in element.attributes().filter(|attribute| attribute.uri() != ns::XSI) {
            self.within(attribute.local_name(), |grid| grid.add(attribute.text().into()));
        }
        element.elements().for_each(|child| self.within(child.local_name(), |grid| grid.add_xml(child)));
        let text = element.elements().next().is_none().then(|| element.string_value());
        match text {
            Some(text) if !self.name.is_empty() => self.add(text),
            Some(text) if !text.is_empty() => self.within(element.local_name(), |grid| grid.add(text)),
            _ => {}
        }
    }

    fn within(&mut self, key: &str, add: impl FnOnce(&mut Self)) {
        let outer = self.name.len();
        self.name.extend([if outer > 0 { "." } else { "" }, key]);
        deep(|| add(self));
        self.name.truncate(outer);
    }

    fn add(&mut self, cell: Cow<'a, str>) {
        let known = self.columns.get_index_of(&self.name);
        let column = known.or_else(|| (!self.closed).then(|| self.columns.insert_full(self.name.clone()).0));
        self.rows.last_mut().into_iter().for_each(|row| row.extend(column.map(|column| (column, cell.clone()))));
    }

    fn write(&self, config: &Config, marks: Marks) -> String {
        let marks = [marks.delimiter.unwrap_or(b',').into(), marks.quote.into()];
        let mut out = String::from(if config.byte_order_mark { "\u{feff}" } else { "" });
        let names: Vec<_> = self.columns.iter().map(Cow::from).enumerate().collect();
        let header = Some(&names).filter(|names| config.header != Some(false) && !names.is_empty());
        for row in header.into_iter().chain(&self.rows) {
            let (start, mut cells) = (out.len(), row.iter().peekable());
            for column in 0..self.columns.len() {
                out.extend((column > 0).then_some(marks[0]));
                if let Some((_, cell)) = cells.next_if(|(at, _)| *at == column) {
                    write_cell(cell, marks, config.guard_formulas != Some(false), &mut out);
                }
            }
            // Readers pass over an empty line.
            if out.len() == start {
                out.extend([marks[1]; 2]);
            }
            out.push_str(if config.line_ending == Some(LineEnding::Lf) { "\n" } else { "\r\n" });
        }
        out
    }
}
