//! Delimited and positional files, laid out by an XSD with BizTalk's flat-file annotations.

mod dates;
mod read;
mod schema;
mod write;

pub(crate) use read::{Layouts, read};
pub(crate) use schema::{compile, is_flat_file};
pub(crate) use write::write;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use dates::DateFormat;

/// All that one schema says of a file.
pub(crate) struct Layout {
    root: Record,
    /// The schema's code page, or why it cannot be used.
    pub encoding: Option<Result<&'static Encoding, String>>,
    counts_bytes: bool,
    drops_empty: bool,
    drops_empty_optional: bool,
    ends_early: bool,
    /// Whether the delimiter of an infix root may also part two documents.
    breaks_up_root: bool,
    case: Option<fn(&str) -> String>,
}

struct Item {
    min: usize,
    max: usize,
    shape: Shape,
}

enum Shape {
    Field(Field),
    Record(Box<Record>),
    Sequence(Vec<Item>),
    Choice(Vec<Item>),
}

struct Record {
    name: String,
    namespace: String,
    /// The start tag without its `>`.
    opening: String,
    tag: String,
    tag_offset: usize,
    positional: bool,
    delimiter: Option<Delimiter>,
    repeating: Option<Delimiter>,
    order: Order,
    escape: Option<char>,
    keeps_empty: bool,
    keeps_trailing: bool,
    items: Vec<Item>,
    /// What ends a field: the delimiters of this record and of those around it.
    stops: Vec<Delimiter>,
    /// The bytes that a stop or an escape can start with.
    notable: [bool; 256],
}

struct Field {
    name: String,
    /// The start tag without its `>`. An attribute has none.
    opening: Option<String>,
    offset: usize,
    /// Its width in a positional record, and its least width in a delimited one.
    width: usize,
    pad: char,
    pads_left: bool,
    wrap: Option<char>,
    numeric: bool,
    date: Option<DateFormat>,
    default: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Prefix,
    Infix,
    Postfix,
}

#[derive(Clone, PartialEq)]
struct Delimiter {
    text: String,
    /// Where a line break at its end starts.
    line_break: Option<usize>,
}

/// How positions are counted: in characters, or in the bytes of an encoding.
#[derive(Clone, Copy)]
struct Ruler(Option<&'static Encoding>);

impl Layout {
    /// The namespace and name of the root element.
    pub fn root(&self) -> (&str, &str) {
        (&self.root.namespace, &self.root.name)
    }

    /// What parts a document from a header or trailer, if its records are lines.
    pub fn line_break(&self) -> Option<&str> {
        self.root.delimiter.as_ref().filter(|_| self.root.has_lines()).map(|delimiter| delimiter.text.as_str())
    }

    fn ruler(&self, encoding: &'static Encoding) -> Ruler {
        Ruler(self.counts_bytes.then_some(encoding))
    }
}

impl Item {
    fn has_element(&self, name: &str) -> bool {
        match &self.shape {
            Shape::Field(field) => field.opening.is_some() && field.name == name,
            Shape::Record(record) => record.name == name,
            Shape::Sequence(items) | Shape::Choice(items) => items.iter().any(|item| item.has_element(name)),
        }
    }

    fn tag(&self) -> &str {
        match &self.shape {
            Shape::Record(record) => &record.tag,
            _ => "",
        }
    }
}

impl Record {
    fn has_lines(&self) -> bool {
        self.delimiter.as_ref().is_some_and(|delimiter| delimiter.line_break == Some(0))
    }

    /// What parts the fields, if this is lines of one record with no tag.
    fn table_delimiter(&self) -> Option<u8> {
        let [Item { shape: Shape::Record(row), .. }] = &self.items[..] else { return None };
        let [only] = row.delimiter.as_ref()?.text.as_bytes() else { return None };
        (self.has_lines() && row.tag.is_empty()).then_some(*only)
    }

    /// This record and all those in it.
    fn any(&self, test: &dyn Fn(&Record) -> bool) -> bool {
        fn among(items: &[Item], test: &dyn Fn(&Record) -> bool) -> bool {
            items.iter().any(|item| match &item.shape {
                Shape::Field(_) => false,
                Shape::Record(record) => record.any(test),
                Shape::Sequence(items) | Shape::Choice(items) => among(items, test),
            })
        }
        test(self) || among(&self.items, test)
    }
}

impl Delimiter {
    fn new(text: String) -> Delimiter {
        let before = ["\r\n", "\n", "\r"].into_iter().find_map(|ending| text.strip_suffix(ending));
        Delimiter { line_break: before.map(str::len), text }
    }

    /// Its length at the start of `rest`. Unless it is `exact`, any line break stands for its own.
    fn length_in(&self, rest: &[u8], exact: bool) -> Option<usize> {
        let Some(start) = self.line_break.filter(|_| !exact) else {
            return rest.starts_with(self.text.as_bytes()).then_some(self.text.len());
        };
        match rest.strip_prefix(&self.text.as_bytes()[..start])? {
            [b'\r', b'\n', ..] => Some(start + 2),
            [b'\r' | b'\n', ..] => Some(start + 1),
            _ => None,
        }
    }
}

impl std::fmt::Display for Delimiter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line_break {
            Some(0) => f.write_str("a line break"),
            _ => write!(f, "`{}`", self.text.escape_debug()),
        }
    }
}

impl Ruler {
    fn of(self, character: char) -> usize {
        match self.0 {
            None => 1,
            Some(encoding) if encoding == UTF_8 => character.len_utf8(),
            Some(encoding) if encoding == UTF_16LE || encoding == UTF_16BE => character.len_utf16() * 2,
            Some(encoding) if character.is_ascii() || encoding.is_single_byte() => 1,
            Some(encoding) => encoding.encode(character.encode_utf8(&mut [0; 4])).0.len(),
        }
    }

    fn measure(self, text: &str) -> usize {
        text.chars().map(|character| self.of(character)).sum()
    }

    /// The longest start of `text` that fits in `width`.
    fn cut(self, text: &str, width: usize) -> &str {
        let mut used = 0;
        let mut beyond = text.char_indices().filter(|(_, character)| {
            used += self.of(*character);
            used > width
        });
        &text[..beyond.next().map_or(text.len(), |(at, _)| at)]
    }
}
