//! Finds the items of XML without building its tree.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use xpath::name::{is_blank, is_ncname};

use super::Cuts;
use crate::View;

/// `None` stands for any.
#[derive(Clone, Copy)]
struct Step<'a> {
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    /// Whether it was written with no prefix.
    bare: bool,
}

/// An element that has started and not ended.
struct Open {
    start: usize,
    /// How many declarations were in scope before it.
    outer_declarations: usize,
    /// Whether the path leads here, and whether it would if names with no prefix fitted any namespace.
    on_path: bool,
    nearly_on_path: bool,
    item_insert: Option<(u32, u32)>,
}

struct Scanner<'a> {
    steps: Vec<Step<'a>>,
    /// The path is `//name`.
    anywhere: bool,
    open: Vec<Open>,
    /// Attribute names and their values as written, outermost first.
    declarations: Vec<(String, String)>,
    in_item: bool,
    /// The namespace in which the path would have found an item.
    near_miss: Option<String>,
}

/// Returns false if the path or the document is an unusual one. So is a malformed one, which the tree's parser
/// describes better.
pub(super) fn scan(text: &str, path: &str, view: &View, cuts: &mut Cuts) -> Result<bool, String> {
    let Some(mut scanner) = Scanner::new(path, view) else { return Ok(false) };
    let (mut reader, mut roots) = (Reader::from_str(text), 0);
    reader.config_mut().allow_dangling_amp = true;
    loop {
        let start = reader.buffer_position() as usize;
        let (tag, ends) = match reader.read_event() {
            Ok(Event::Start(tag)) => (Some(tag), false),
            Ok(Event::Empty(tag)) => (Some(tag), true),
            Ok(Event::End(_)) => (None, true),
            Ok(Event::Eof) if scanner.open.is_empty() && roots == 1 => break,
            Ok(Event::Comment(_) | Event::PI(_) | Event::Decl(_)) => continue,
            Ok(Event::Text(text)) if is_blank(&text) => continue,
            Ok(Event::Text(_) | Event::CData(_) | Event::GeneralRef(_)) if !scanner.open.is_empty() => continue,
            _ => return Ok(false),
        };
        if let Some(tag) = tag {
            roots += usize::from(scanner.open.is_empty());
            if scanner.open.len() >= view.limits().nesting || scanner.start(&tag, start, cuts).is_none() {
                return Ok(false);
            }
        }
        if let Some(ended) = scanner.open.pop_if(|_| ends) {
            scanner.declarations.truncate(ended.outer_declarations);
            if let Some(insert) = ended.item_insert {
                scanner.in_item = false;
                cuts.add(ended.start..reader.buffer_position() as usize, insert)?;
            }
        }
    }
    match scanner.near_miss.filter(|_| cuts.pieces.is_empty()) {
        Some(namespace) => Err(namespace_hint(path, &namespace)),
        None => Ok(true),
    }
}

pub(super) fn namespace_hint(path: &str, namespace: &str) -> String {
    format!(
        "`{path}` finds nothing only because the message's elements are in another namespace; give its Message Type `namespaces: {{ \"\": {namespace:?} }}`"
    )
}

impl<'a> Scanner<'a> {
    fn new(path: &'a str, view: &View<'a>) -> Option<Scanner<'a>> {
        let declared =
            |prefix: &str| view.message_type()?.prefixes().find(|(known, _)| *known == prefix).map(|(_, uri)| uri);
        let step = |written: &'a str| {
            let (prefix, name) = written.split_once(':').map_or((None, written), |(prefix, name)| (Some(prefix), name));
            let namespace = match (prefix, name) {
                (None, "*") | (Some("*"), _) => None,
                (None, _) => Some(declared("").unwrap_or("")),
                (Some(prefix), _) => Some(declared(prefix)?),
            };
            let name = (name == "*" || is_ncname(name)).then(|| Some(name).filter(|name| *name != "*"))?;
            Some(Step { namespace, name, bare: prefix.is_none() })
        };
        let anywhere = path.starts_with("//");
        let steps: Vec<_> =
            path.strip_prefix(if anywhere { "//" } else { "/" })?.split('/').map(step).collect::<Option<_>>()?;
        let usual = !anywhere || steps.len() == 1;
        usual.then_some(Scanner {
            steps,
            anywhere,
            open: vec![],
            declarations: vec![],
            in_item: false,
            near_miss: None,
        })
    }

    /// `None` if the tree must decide.
    fn start(&mut self, tag: &BytesStart, start: usize, cuts: &mut Cuts) -> Option<()> {
        let (depth, outer_declarations) = (self.open.len(), self.declarations.len());
        let mut open = Open { start, outer_declarations, on_path: false, nearly_on_path: false, item_insert: None };
        let outer = self
            .open
            .last()
            .filter(|_| !self.anywhere)
            .map_or((true, true), |outer| (outer.on_path, outer.nearly_on_path));
        if let Some(step) = self.steps.get(if self.anywhere { 0 } else { depth }).copied().filter(|_| outer.1) {
            let declares_any = tag.attributes_raw().contains("xmlns");
            for attribute in tag.attributes().with_checks(false).take_while(|_| declares_any) {
                let attribute = attribute.ok()?;
                if attribute.key.as_namespace_binding().is_some() {
                    let plain = Some(&attribute.value).filter(|value| !value.contains(['&', '"']))?;
                    self.declarations.push((attribute.key.0.into(), plain.to_string()));
                }
            }
            let (prefix, name) = tag.name().0.split_once(':').unwrap_or(("", tag.name().0));
            let declares = |(key, _): &&(String, String)| key.get("xmlns:".len()..).unwrap_or("") == prefix;
            let namespace = self.declarations.iter().rfind(declares).map_or("", |(_, uri)| uri);
            let (named, placed) = (
                step.name.is_none_or(|wanted| wanted == name),
                step.namespace.is_none_or(|wanted| wanted == namespace),
            );
            (open.on_path, open.nearly_on_path) = (outer.0 && named && placed, named && (placed || step.bare));
            let is_last = self.anywhere || depth + 1 == self.steps.len();
            if is_last && open.nearly_on_path && self.near_miss.is_none() {
                let outermost = self.declarations.iter().find(|(key, _)| key == "xmlns").map_or("", |(_, uri)| uri);
                self.near_miss = Some(if namespace.is_empty() { outermost } else { namespace }.into());
            }
            if is_last && open.on_path {
                // Items within items overlap.
                (!std::mem::replace(&mut self.in_item, true)).then_some(())?;
                open.item_insert = Some((self.inherited(outer_declarations, cuts), 1 + tag.name().0.len() as u32));
            }
        }
        self.open.push(open);
        // Each lookup goes through them all.
        (self.declarations.len() < 200).then_some(())
    }

    /// The insert that holds the declarations which an item has from its ancestors.
    fn inherited(&self, outer: usize, cuts: &mut Cuts) -> u32 {
        let mut insert = String::new();
        for (position, (key, uri)) in self.declarations[..outer].iter().enumerate() {
            if !self.declarations[position + 1..].iter().any(|(inner, _)| inner == key) {
                insert.extend([" ", key, "=\"", uri, "\""]);
            }
        }
        if cuts.inserts.last() != Some(&insert) {
            cuts.inserts.push(insert);
        }
        cuts.inserts.len() as u32 - 1
    }
}
