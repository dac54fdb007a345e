//! What CSV files and worksheets have in common: a header, and rows that must fit it.

use expr::quote;
use model::Limits;
use xpath::name::xml_name;

use super::{check_size, json, xml};

pub(crate) const TITLE_HINT: &str = "if there is a title above the header, set `skip_rows`";

pub(crate) struct Header {
    pub names: Vec<String>,
    /// How many of them the file left blank.
    unnamed: usize,
}

/// Writes rows as JSON or XML.
pub(crate) struct RowWriter<'a> {
    out: String,
    /// What stands before and after each column's value.
    cells: Vec<(String, String)>,
    xml: Option<&'a XmlNames>,
    limits: &'a Limits,
}

pub(crate) struct XmlNames {
    pub root: String,
    pub row: String,
    pub namespace: Option<String>,
}

impl Header {
    /// Spreadsheets pad rows with empty cells, so those at the end are no columns.
    pub fn named(cells: &[impl AsRef<str>]) -> Header {
        let names = cells[..filled(cells)].iter().map(|cell| cell.as_ref().trim());
        let unnamed = names.clone().filter(|name| name.is_empty()).count();
        let name = |(at, name): (usize, &str)| if name.is_empty() { format!("column{}", at + 1) } else { name.into() };
        Header { names: names.enumerate().map(name).collect(), unnamed }
    }

    pub fn numbered(width: usize) -> Header {
        Header { names: (1..=width).map(|number| format!("column{number}")).collect(), unnamed: 0 }
    }

    /// Whether it is more likely a title, given the row after it.
    pub fn looks_like_title(&self, next: &[impl AsRef<str>]) -> bool {
        self.names.len() - self.unnamed == 1 && filled(next) > 1
            || self.unnamed > 1 && self.unnamed * 2 >= self.names.len()
    }

    pub fn check(&self, cells: &[impl AsRef<str>]) -> Result<(), String> {
        let (wanted, found) = (self.names.len(), cells.len().min(filled(cells).max(self.names.len())));
        if found == wanted { Ok(()) } else { Err(format!("it has {found} cells, but there are {wanted} columns")) }
    }
}

/// The number of cells up to the last one that holds something.
pub(crate) fn filled(cells: &[impl AsRef<str>]) -> usize {
    cells.iter().rposition(|cell| !cell.as_ref().trim().is_empty()).map_or(0, |last| last + 1)
}

impl<'a> RowWriter<'a> {
    pub fn new(header: &Header, xml: Option<&'a XmlNames>, limits: &'a Limits) -> Result<RowWriter<'a>, String> {
        let mut seen = foldhash::HashSet::default();
        if let Some(twice) = header.names.iter().find(|name| !seen.insert(*name)) {
            return Err(format!("two columns are called {}; name them all with `columns`", quote(twice)));
        }
        let around = |(position, name): (usize, &String)| match xml {
            Some(_) => (format!("<{}>", xml_name(name)), format!("</{}>", xml_name(name))),
            None => {
                let mut key = String::from(if position > 0 { "," } else { "" });
                json::quote(name, &mut key);
                (key + ":", String::new())
            }
        };
        let mut out = String::new();
        if let Some(names) = xml {
            out.extend(["<", &names.root]);
            names.namespace.as_ref().map_or(Ok(()), |namespace| xml::attribute("xmlns", namespace, &mut out))?;
        }
        out.push(if xml.is_some() { '>' } else { '[' });
        Ok(RowWriter { out, cells: header.names.iter().enumerate().map(around).collect(), xml, limits })
    }

    pub fn row(&mut self, cells: &[impl AsRef<str>]) -> Result<(), String> {
        let out = &mut self.out;
        match self.xml {
            Some(names) => out.extend(["<", &names.row, ">"]),
            None => out.push_str(if out.len() > 1 { ",{" } else { "{" }),
        }
        for ((before, after), cell) in self.cells.iter().zip(cells) {
            out.push_str(before);
            match self.xml {
                Some(_) => xml::escape(cell.as_ref(), false, out)?,
                None => json::quote(cell.as_ref(), out),
            }
            out.push_str(after);
        }
        match self.xml {
            Some(names) => out.extend(["</", &names.row, ">"]),
            None => out.push('}'),
        }
        check_size(out.len() as u64, self.limits)
    }

    pub fn finish(mut self) -> String {
        match self.xml {
            Some(names) => self.out.extend(["</", &names.root, ">"]),
            None => self.out.push(']'),
        }
        self.out
    }
}
