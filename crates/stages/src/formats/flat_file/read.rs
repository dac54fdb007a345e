//! From a flat file to XML.
//!
//! Each item takes as many occurrences as it can, and gives the last few back if what follows it then does not fit.
//! XML is written as the file is read, and cut off again on the way back.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::Encoding;
use foldhash::HashSet;
use model::Limits;
use xpath::limits::deep;

use super::{Delimiter, Field, Item, Layout, Order, Record, Ruler, Shape};
use crate::formats::{check_size, place, xml};

const DECLARATION: &str = r#"<?xml version="1.0" encoding="utf-8"?>"#;
const MOST_GIVEN_BACK: usize = 8;
const MOST_TRAILER_LINES: usize = 100;
/// The steps allowed for each byte, and for any file. A schema that needs more would take quadratic time.
const STEPS: (usize, usize) = (200, 5_000_000);

pub(crate) struct Layouts {
    pub header: Option<Layout>,
    pub body: Layout,
    pub trailer: Option<Layout>,
}

#[derive(Default)]
pub(crate) struct Read {
    pub xml: String,
    /// Where each document lies in `xml`.
    pub documents: Vec<Range<usize>>,
    pub header: Option<String>,
    pub trailer: Option<String>,
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    layout: &'a Layout,
    ruler: Ruler,
    exact: bool,
    /// In the body of a plain table, its delimiter: a spreadsheet saves an empty row as a line of those.
    filler: Option<u8>,
    limits: &'a Limits,
    xml: String,
    /// Those of the records that are open, each of which moves its own into its start tag when it ends.
    attributes: String,
    /// Whether the current record has had a child.
    begun: bool,
    steps_left: usize,
    /// An error that no other reading can mend.
    fatal: Option<String>,
    /// The furthest place where something did not fit, and what would have.
    furthest: (usize, Vec<Wanted<'a>>),
}

#[derive(Clone, Copy)]
struct Mark {
    at: usize,
    xml: usize,
    attributes: usize,
    begun: bool,
}

#[derive(Clone, Copy)]
enum Wanted<'a> {
    Child(&'a Delimiter, &'a str, &'a Record),
    Start(&'a Record),
    End(&'a Record),
    Width(&'a Field),
    Closing(&'a Field),
    Date(&'a Field),
}

/// The record being read, and the one that holds it.
#[derive(Clone, Copy)]
struct Frame<'a> {
    record: &'a Record,
    parent: Option<&'a Record>,
}

pub(crate) fn read(
    text: &str,
    layouts: &Layouts,
    encoding: &'static Encoding,
    limits: &Limits,
) -> Result<Read, String> {
    let text = text.trim_end_matches('\u{1a}').trim_end_matches(['\r', '\n']);
    // Where lines end as the schema says, a lone LF is data. Otherwise any line break will do.
    let has_crlf = |record: &Record| record.stops.iter().any(|stop| stop.text.ends_with("\r\n"));
    let tries_exact = text.contains("\r\n") && layouts.body.root.any(&has_crlf);
    let attempt = |exact: bool| {
        let mut reader = Reader {
            text,
            at: 0,
            layout: &layouts.body,
            ruler: Ruler(None),
            exact,
            filler: None,
            limits,
            xml: String::new(),
            attributes: String::new(),
            begun: false,
            steps_left: text.len().saturating_mul(STEPS.0).saturating_add(STEPS.1),
            fatal: None,
            furthest: (0, vec![]),
        };
        let read = reader.file(layouts, encoding);
        read.filter(|_| reader.fatal.is_none()).ok_or_else(|| reader.error(text))
    };
    tries_exact.then(|| attempt(true).ok()).flatten().map_or_else(|| attempt(false), Ok)
}

impl<'a> Reader<'a> {
    fn file(&mut self, layouts: &'a Layouts, encoding: &'static Encoding) -> Option<Read> {
        let mut read = Read::default();
        if let Some(header) = &layouts.header {
            self.document(header, encoding)?;
            read.header = Some(std::mem::take(&mut self.xml));
        }
        if let Some(trailer) = &layouts.trailer {
            self.cut_trailer(trailer, &layouts.body, encoding)?;
            read.trailer = Some(std::mem::take(&mut self.xml));
        }
        self.filler = layouts.body.root.table_delimiter();
        let is_framed = read.header.is_some() || read.trailer.is_some();
        while !self.only_blanks_left() || (read.documents.is_empty() && !is_framed) {
            let (start, from) = (self.xml.len(), self.at);
            self.xml.push_str(DECLARATION);
            self.document(&layouts.body, encoding)?;
            read.documents.push(start..self.xml.len());
            if self.at == from && !self.only_blanks_left() {
                return self.want(Wanted::Start(&layouts.body.root));
            }
            if read.documents.len() as u64 > self.limits.split_items {
                let most = self.limits.split_items;
                return self.give_up(format!("there are more documents than the `split_items` limit of {most}"));
            }
        }
        Some(Read { xml: std::mem::take(&mut self.xml), ..read })
    }

    /// One root record, and what parts it from the next.
    fn document(&mut self, layout: &'a Layout, encoding: &'static Encoding) -> Option<()> {
        (self.layout, self.ruler) = (layout, layout.ruler(encoding));
        let root = &layout.root;
        if root.any(&|record| record.has_lines()) || root.positional {
            self.skip_blank_lines();
        }
        self.record(root, None)?;
        if let Some(delimiter) = root.delimiter.as_ref().filter(|_| root.order == Order::Infix && !self.is_at_end()) {
            let parts = layout.breaks_up_root || delimiter.line_break.is_some();
            let length = delimiter.length_in(self.rest(), self.exact).filter(|_| parts);
            self.at += length.or_else(|| self.want(Wanted::End(root)))?;
        }
        Some(())
    }

    /// Reads the trailer, and ends the text before it. It starts after the last delimiter from which it fits.
    fn cut_trailer(&mut self, trailer: &'a Layout, body: &'a Layout, encoding: &'static Encoding) -> Option<()> {
        let (text, start) = (self.text, self.mark());
        let parts = |at: &usize| {
            let delimiter = body.root.delimiter.as_ref().filter(|delimiter| delimiter.line_break.is_none());
            let before = &text.as_bytes()[..*at];
            *at == start.at
                || matches!(before.last(), Some(b'\n' | b'\r')) && text.as_bytes().get(*at) != Some(&b'\n')
                || delimiter.is_some_and(|delimiter| before.ends_with(delimiter.text.as_bytes()))
        };
        let is_tagged = trailer.root.any(&|record| !record.tag.is_empty());
        for from in (start.at..text.trim_end().len()).rev().filter(parts).take(MOST_TRAILER_LINES) {
            // A trailer with no tag fits nearly any line, and must not swallow the last record of a file that lacks it.
            let is_here = |record: &Record| !record.tag.is_empty() && self.finds_tag(record, &text[from..]);
            if !is_tagged && body.root.any(&is_here) {
                break;
            }
            self.reset(Mark { at: from, ..start });
            if self.document(trailer, encoding).is_some() && self.only_blanks_left() {
                (self.text, self.at) = (text[..from].trim_end_matches(['\r', '\n']), start.at);
                self.at = self.at.min(self.text.len());
                self.furthest = (0, vec![]);
                return Some(());
            }
        }
        self.give_up(format!("the file does not end with the trailer {}", trailer.root.name))
    }

    fn record(&mut self, record: &'a Record, parent: Option<&'a Record>) -> Option<()> {
        if !self.finds_tag(record, &self.text[self.at..]) {
            return self.want(Wanted::Start(record));
        }
        let start = self.mark();
        self.at += if record.positional { 0 } else { record.tag.len() };
        self.xml.extend([&record.opening, ">"]);
        let inside = self.xml.len();
        self.begun = false;
        let frame = Frame { record, parent };
        self.sequence(&record.items, frame, &mut HashSet::default())?;
        self.close(frame)?;
        self.begun = start.begun;
        if self.layout.drops_empty
            && parent.is_some()
            && (self.xml.len(), self.attributes.len()) == (inside, start.attributes)
        {
            self.xml.truncate(start.xml);
            return Some(());
        }
        if self.attributes.len() > start.attributes {
            self.xml.insert_str(inside - 1, &self.attributes[start.attributes..]);
            self.attributes.truncate(start.attributes);
        }
        self.xml.extend(["</", &record.name, ">"]);
        check_size(self.xml.len() as u64, self.limits).map_or_else(|error| self.give_up(error), Some)
    }

    /// Takes what ends a record, and checks that nothing of it is left.
    fn close(&mut self, Frame { record, parent }: Frame<'a>) -> Option<()> {
        if let Some(delimiter) = record.delimiter.as_ref().filter(|_| record.order == Order::Postfix && self.begun) {
            // The last line break of a file is gone, and is often missing anyway.
            let last = &delimiter.text.as_bytes()[..delimiter.line_break.unwrap_or(0)];
            let length = delimiter.length_in(self.rest(), self.exact).or((self.rest() == last).then_some(last.len()));
            self.at += length.or(self.is_at_end().then_some(0)).or_else(|| self.want(Wanted::End(record)))?;
            return Some(());
        }
        let Some(parent) = parent.filter(|parent| parent.delimiter.is_some()) else { return Some(()) };
        while record.positional && self.rest().starts_with(b" ") && !self.is_at_stop(parent) {
            self.at += 1;
        }
        if self.is_at_stop(parent) { Some(()) } else { self.want(Wanted::End(record)) }
    }

    /// `dead_ends` has each rest of `items`, by its length, with a place from which it is known not to fit.
    fn sequence(&mut self, items: &'a [Item], frame: Frame<'a>, dead_ends: &mut HashSet<(usize, usize)>) -> Option<()> {
        let fixed = items.iter().take_while(|item| (item.min, item.max) == (1, 1)).count();
        items[..fixed].iter().try_for_each(|item| self.occurrence(item, 0, frame))?;
        let Some((item, later)) = items[fixed..].split_first() else { return Some(()) };
        let here = (later.len(), self.at * 2 + usize::from(self.begun));
        if dead_ends.contains(&here) {
            return None;
        }
        let mut ways_back = self.repeat(item, later, frame)?;
        while deep(|| self.sequence(later, frame, dead_ends)).is_none() {
            let Some(mark) = ways_back.pop() else {
                dead_ends.insert(here);
                return None;
            };
            self.reset(mark);
        }
        Some(())
    }

    /// Reads all the occurrences that fit, and gives the starts of the last ones that could be done without.
    fn repeat(&mut self, item: &'a Item, later: &'a [Item], frame: Frame<'a>) -> Option<Vec<Mark>> {
        (0..item.min).try_for_each(|count| self.occurrence(item, count, frame))?;
        let mut ways_back = vec![];
        let is_untagged = matches!(&item.shape, Shape::Record(record) if record.tag.is_empty());
        for count in item.min..item.max {
            let mark = self.mark();
            let mut tagged = later.iter().filter(|other| is_untagged && !other.tag().is_empty());
            let belongs_to_another = tagged.any(|other| {
                let fits = self.occurrence(other, 0, frame).is_some();
                self.reset(mark);
                fits
            });
            let fits = !belongs_to_another && self.occurrence(item, count, frame).is_some();
            // An empty first field takes no text, but has its place.
            if !fits || self.at == mark.at && (self.begun == mark.begun || self.is_at_end()) {
                self.reset(mark);
                break;
            }
            if !later.is_empty() {
                ways_back.drain(..usize::from(ways_back.len() == MOST_GIVEN_BACK));
                ways_back.push(mark);
            }
        }
        Some(ways_back)
    }

    /// After a failure, the caller goes back.
    fn occurrence(&mut self, item: &'a Item, count: usize, frame: Frame<'a>) -> Option<()> {
        self.spend(1)?;
        let holder = frame.record;
        match &item.shape {
            Shape::Sequence(items) => self.sequence(items, frame, &mut HashSet::default()),
            Shape::Choice(items) => {
                let (mark, mut may_be_empty) = (self.mark(), false);
                for item in items {
                    let fits = self.repeat(item, &[], frame).is_some();
                    if fits && (self.at, self.begun) != (mark.at, mark.begun) {
                        return Some(());
                    }
                    may_be_empty |= fits;
                    self.reset(mark);
                }
                may_be_empty.then_some(())
            }
            Shape::Field(field) => {
                self.delimiter(holder, count, &field.name)?;
                let value = if holder.positional { self.fixed(field, holder)? } else { self.delimited(field, holder)? };
                if holder.positional && value.is_empty() && count >= item.min && self.is_at_stop(holder) {
                    return Some(());
                }
                self.put(field, &value, item.min == 0)
            }
            Shape::Record(record) => {
                self.delimiter(holder, count, &record.name)?;
                if holder.has_lines() {
                    self.skip_blank_lines();
                    if self.is_at_end() {
                        return self.want(Wanted::Start(record));
                    }
                } else if (item.min, item.max, &*record.tag) == (0, 1, "") && holder.delimiter.is_some() {
                    // The writer keeps the place of a record that is left out.
                    if self.is_at_stop(holder) {
                        return Some(());
                    }
                }
                self.record(record, Some(holder))
            }
        }
    }

    /// Takes the delimiter that comes before a child. That of a postfix record is the one after the child before.
    fn delimiter(&mut self, holder: &'a Record, count: usize, child: &'a str) -> Option<()> {
        let is_due = std::mem::replace(&mut self.begun, true) || holder.order == Order::Prefix;
        let delimiter = holder.repeating.as_ref().filter(|_| count > 0).or(holder.delimiter.as_ref());
        let Some(delimiter) = delimiter.filter(|_| is_due) else { return Some(()) };
        // `;` is not there if `;` and a line break is.
        let length = delimiter.length_in(self.rest(), self.exact).filter(|own| Some(*own) == self.stop_length(holder));
        self.at += length.or_else(|| self.want(Wanted::Child(delimiter, child, holder)))?;
        Some(())
    }

    fn delimited(&mut self, field: &'a Field, holder: &'a Record) -> Option<Cow<'a, str>> {
        let (text, start) = (self.text, self.at);
        if let Some(wrap) = field.wrap.filter(|wrap| text[start..].starts_with(*wrap)) {
            return self.wrapped(field, wrap, holder).map(Cow::Owned);
        }
        let (mut unescaped, mut copied) = (String::new(), start);
        loop {
            self.at += self.rest().iter().take_while(|byte| !holder.notable[**byte as usize]).count();
            if self.is_at_stop(holder) {
                break;
            }
            let mut characters = text[self.at..].chars();
            let (first, next) = (characters.next()?, characters.next());
            if let Some(next) = next.filter(|_| Some(first) == holder.escape) {
                unescaped.push_str(&text[copied..self.at]);
                copied = self.at + first.len_utf8();
                self.at += next.len_utf8();
            }
            self.at += first.len_utf8();
        }
        self.spend(self.at - start)?;
        Some(if copied == start { text[start..self.at].into() } else { (unescaped + &text[copied..self.at]).into() })
    }

    /// As in CSV, the wrap character twice stands for itself.
    fn wrapped(&mut self, field: &'a Field, wrap: char, holder: &Record) -> Option<String> {
        let mut characters = self.text[self.at + wrap.len_utf8()..].chars();
        let mut value = String::new();
        while let Some(character) = characters.next() {
            self.spend(1)?;
            if character == wrap && !characters.as_str().starts_with(wrap) {
                self.at = self.text.len() - characters.as_str().len();
                return Some(value);
            }
            let is_escape = character == wrap || Some(character) == holder.escape;
            value.extend(if is_escape { characters.next() } else { Some(character) });
        }
        self.want(Wanted::Closing(field))
    }

    fn fixed(&mut self, field: &'a Field, holder: &'a Record) -> Option<Cow<'a, str>> {
        let whole_gap = self.advance(field.offset, holder);
        let start = self.at;
        let is_whole = self.advance(field.width, holder) && whole_gap;
        self.spend(self.at - start)?;
        if !is_whole && !self.layout.ends_early {
            return self.want(Wanted::Width(field));
        }
        let value = &self.text[start..self.at];
        let unwrapped =
            field.wrap.and_then(|wrap| value.trim_matches(field.pad).strip_prefix(wrap)?.strip_suffix(wrap));
        Some(unwrapped.unwrap_or(value).into())
    }

    /// Says whether the record was long enough. A character that is split by a count in bytes goes to the next field.
    fn advance(&mut self, width: usize, holder: &Record) -> bool {
        let mut used = 0;
        for character in self.text[self.at..].chars() {
            if used == width || holder.notable[self.rest()[0] as usize] && self.is_at_stop(holder) {
                break;
            }
            used += self.ruler.of(character);
            if used > width {
                return true;
            }
            self.at += character.len_utf8();
        }
        used == width
    }

    fn put(&mut self, field: &'a Field, padded: &str, optional: bool) -> Option<()> {
        let value =
            if field.pads_left { padded.trim_start_matches(field.pad) } else { padded.trim_end_matches(field.pad) };
        let value = match &field.date {
            _ if value.is_empty() && !padded.is_empty() && field.numeric && field.pad == '0' => "0".into(),
            Some(format) if !value.is_empty() => {
                Cow::Owned(format.read(value).or_else(|| self.want(Wanted::Date(field)))?)
            }
            _ => Cow::Borrowed(value),
        };
        if value.is_empty() && (self.layout.drops_empty || optional && self.layout.drops_empty_optional) {
            return Some(());
        }
        let written = match &field.opening {
            None => xml::attribute(&field.name, &value, &mut self.attributes),
            Some(opening) => {
                self.xml.extend([opening, ">"]);
                xml::escape(&value, false, &mut self.xml).map(|()| self.xml.extend(["</", &field.name, ">"]))
            }
        };
        written.map_or_else(
            |cause| self.give_up(format!("{}: in the field {}, {cause}", place(&self.text[..self.at]), field.name)),
            Some,
        )
    }

    fn finds_tag(&self, record: &Record, text: &str) -> bool {
        let before = if record.positional { self.ruler.cut(text, record.tag_offset) } else { "" };
        record.tag.is_empty() || !before.contains('\n') && text[before.len()..].starts_with(&record.tag)
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    fn only_blanks_left(&self) -> bool {
        self.rest().iter().all(|byte| byte.is_ascii_whitespace() || Some(*byte) == self.filler)
    }

    fn stop_length(&self, record: &Record) -> Option<usize> {
        record.stops.iter().filter_map(|stop| stop.length_in(self.rest(), self.exact)).max()
    }

    fn is_at_stop(&self, record: &Record) -> bool {
        // A delimiter at the end of the file has lost its line break.
        let is_last = |stop: &Delimiter| stop.line_break.is_some_and(|at| self.rest() == &stop.text.as_bytes()[..at]);
        self.is_at_end() || self.stop_length(record).is_some() || record.stops.iter().any(is_last)
    }

    fn skip_blank_lines(&mut self) {
        let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\r' | b'\n') || Some(**byte) == self.filler;
        let blanks = self.rest().iter().take_while(is_blank).count();
        let last_break = self.rest()[..blanks].iter().rposition(|byte| matches!(byte, b'\r' | b'\n'));
        self.at += if blanks == self.rest().len() { blanks } else { last_break.map_or(0, |at| at + 1) };
        self.spend(blanks);
    }

    fn mark(&self) -> Mark {
        Mark { at: self.at, xml: self.xml.len(), attributes: self.attributes.len(), begun: self.begun }
    }

    fn reset(&mut self, mark: Mark) {
        (self.at, self.begun) = (mark.at, mark.begun);
        self.xml.truncate(mark.xml);
        self.attributes.truncate(mark.attributes);
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        match self.steps_left.checked_sub(steps) {
            Some(left) => self.steps_left = left,
            None => return self.give_up("the schema fits the file in too many ways; give its records tags".into()),
        }
        Some(())
    }

    fn give_up<T>(&mut self, cause: String) -> Option<T> {
        self.fatal.get_or_insert(cause);
        self.steps_left = 0;
        None
    }

    fn want<T>(&mut self, wanted: Wanted<'a>) -> Option<T> {
        let (at, all) = &mut self.furthest;
        if self.at > *at {
            *at = self.at;
            all.clear();
        }
        all.extend((self.at == *at && all.len() < 16).then_some(wanted));
        None
    }

    fn error(&mut self, text: &str) -> String {
        let (at, wanted) = &self.furthest;
        let wanted: indexmap::IndexSet<_> = wanted.iter().map(Wanted::to_string).collect();
        let wanted: Vec<_> = wanted.into_iter().take(6).collect();
        let line: String = text[*at..].chars().take_while(|next| !matches!(next, '\r' | '\n')).take(30).collect();
        let found = match line.as_str() {
            _ if text.trim().is_empty() => "an empty file".into(),
            "" if *at == text.len() => "the end of the file".into(),
            "" => "the end of the line".into(),
            _ => format!("`{}`", line.escape_debug()),
        };
        let usual = || format!("{}: expected {}, but found {found}", place(&text[..*at]), wanted.join(", or "));
        self.fatal.take().unwrap_or_else(usual)
    }
}

impl std::fmt::Display for Wanted<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Wanted::Child(delimiter, child, record) => write!(f, "{delimiter} and then {}/{child}", record.name),
            Wanted::Start(record) if record.tag.is_empty() => write!(f, "the record {}", record.name),
            Wanted::Start(record) => write!(f, "the tag `{}` of {}", record.tag, record.name),
            Wanted::End(record) => write!(f, "the end of {}", record.name),
            Wanted::Width(Field { name, width, .. }) => {
                write!(f, "all {width} positions of {name} (`allow_early_termination` lets a record be short)")
            }
            Wanted::Closing(field) => write!(f, "{} to have its closing wrap character", field.name),
            Wanted::Date(field) => {
                let format = field.date.as_ref().map_or("", |format| &format.written);
                write!(f, "the {} that ends here to be a date like {format}", field.name)
            }
        }
    }
}
