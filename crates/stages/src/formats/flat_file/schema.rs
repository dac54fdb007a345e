//! From an annotated XSD to a [`Layout`].

use std::cell::{Cell, OnceCell};

use encoding_rs::Encoding;
use model::document::{Application, SchemaKind};
use xpath::Node;
use xpath::name::ns::XS;
use xpath::tree::NodeRef;

use super::{DateFormat, Delimiter, Field, Item, Layout, Order, Record, Shape};
use crate::formats::xml;

const BIZTALK: &str = "http://schemas.microsoft.com/BizTalk/2003";
const DEEPEST: usize = 64;
const MOST_ITEMS: usize = 100_000;
const WIDEST: usize = 1 << 20;

struct Compiler<'a> {
    info: Info<'a>,
    application: &'a Application,
    /// The Application's XSDs, parsed when a name is first not found in the schema that uses it.
    others: &'a OnceCell<Vec<Node>>,
    items: Cell<usize>,
}

/// One annotation, which may be absent.
#[derive(Clone, Copy)]
struct Info<'a>(Option<NodeRef<'a>>);

/// What an item takes over from the record that holds it.
#[derive(Clone, Copy)]
struct Within<'a> {
    namespace: &'a str,
    stops: &'a [Delimiter],
    positional: bool,
    depth: usize,
}

/// An item with its `sequence_number`.
type Numbered = (usize, Item);

/// Whether it is worth compiling.
pub(crate) fn is_flat_file(code: &str) -> bool {
    code.contains("recordInfo") && code.contains("Flat File")
}

pub(crate) fn compile(code: &str, application: &Application) -> Result<Layout, String> {
    let schema = parse(code).ok_or("it is not an XSD")?;
    let (schema, others) = (schema.borrow(), OnceCell::new());
    let info = Info::of(schema, "schemaInfo");
    let mut roots = schema.elements().filter(|child| child.is(XS, "element"));
    let root = match info.get("root_reference") {
        Some(name) => roots.find(|root| root.attribute("", "name") == Some(name)),
        None => roots.find(|root| Info::of(*root, "recordInfo").0.is_some()),
    };
    let root = root.filter(|root| Info::of(*root, "recordInfo").get("structure").is_some() || is_flat_file(code));
    let root = root.ok_or("it has no root element with a `recordInfo` annotation")?;
    let compiler = Compiler { info, application, others: &others, items: Cell::new(0) };
    let top = Within { namespace: "", stops: &[], positional: false, depth: 0 };
    let Shape::Record(root) = compiler.element(root, top)?.1.shape else {
        return Err("its root element has no fields".into());
    };
    Ok(Layout {
        root: *root,
        encoding: info.get("codepage").filter(|page| !["", "0"].contains(page)).map(code_page),
        counts_bytes: info.is("count_positions_by_byte", false),
        drops_empty: info.is("suppress_empty_nodes", false),
        drops_empty_optional: !info.is("generate_empty_nodes", true),
        ends_early: info.is("allow_early_termination", false),
        breaks_up_root: info.is("allow_message_breakup_of_infix_root", false),
        case: match info.get("case") {
            Some("upper") => Some(str::to_uppercase),
            Some("lower") => Some(str::to_lowercase),
            _ => None,
        },
    })
}

fn parse(code: &str) -> Option<Node> {
    xpath::parse_xml(code, 256).ok()?.first_child_element().filter(|root| root.borrow().is(XS, "schema"))
}

fn code_page(number: &str) -> Result<&'static Encoding, String> {
    let label = match number.parse().unwrap_or(0) {
        65001 => "utf-8".into(),
        1200 => "utf-16le".into(),
        1201 => "utf-16be".into(),
        20127 => "us-ascii".into(),
        866 => "ibm866".into(),
        932 => "shift_jis".into(),
        936 => "gbk".into(),
        949 => "euc-kr".into(),
        950 => "big5".into(),
        20866 => "koi8-r".into(),
        54936 => "gb18030".into(),
        page @ 28591..=28606 => format!("iso-8859-{}", page - 28590),
        page => format!("windows-{page}"),
    };
    Encoding::for_label(label.as_bytes())
        .ok_or_else(|| format!("the code page {number} is not supported; give the component an `encoding`"))
}

impl<'a> Compiler<'a> {
    fn element(&self, used: NodeRef<'a>, within: Within) -> Result<Numbered, String> {
        let declared = self.referred(used, "element")?;
        let name = declared.attribute("", "name").ok_or("an element has no name")?;
        let schema = schema_of(declared);
        let form = declared.attribute("", "form").or(schema.attribute("", "elementFormDefault"));
        let qualified = declared.parent() == Some(schema) || form == Some("qualified");
        let namespace = schema.attribute("", "targetNamespace").filter(|_| qualified).unwrap_or("");
        let mut opening = format!("<{name}");
        if namespace != within.namespace {
            xml::attribute("xmlns", namespace, &mut opening)?;
        }
        let content = self.type_of(declared, "type", "complexType").filter(|of| child(*of, "simpleContent").is_none());
        let kind = if content.is_some() { "recordInfo" } else { "fieldInfo" };
        let info = Info(Info::of(used, kind).0.or(Info::of(declared, kind).0));
        let shape = match content {
            Some(content) => self
                .record((name, namespace, opening), info, content, within)
                .map(|record| Shape::Record(Box::new(record))),
            None => self.field(declared, Some(opening), info, within).map(Shape::Field),
        };
        let place = |cause: String| format!("{name}{}{cause}", if cause.contains(": ") { "/" } else { ": " });
        Ok((info.number("sequence_number")?, self.occurring(used, shape.map_err(place)?)?))
    }

    fn occurring(&self, node: NodeRef, shape: Shape) -> Result<Item, String> {
        let count = |name: &str| node.attribute("", name).map_or(1, |text| text.trim().parse().unwrap_or(usize::MAX));
        let (min, max) = (count("minOccurs"), count("maxOccurs"));
        if min > MOST_ITEMS {
            return Err(format!("an item may be required at most {MOST_ITEMS} times"));
        }
        Ok(Item { min, max, shape })
    }

    fn record(
        &self,
        (name, namespace, opening): (&str, &str, String),
        info: Info,
        content: NodeRef<'a>,
        within: Within,
    ) -> Result<Record, String> {
        let (positional, tag) = (info.get("structure") == Some("positional"), info.get("tag_name").unwrap_or(""));
        let mark = |name: &str| if positional { Ok(None) } else { self.mark(info, name) };
        let delimiter = mark("child_delimiter")?.map(Delimiter::new);
        let repeating = mark("repeating_delimiter")?.map(Delimiter::new);
        let escape = mark("escape_char")?.and_then(|text| text.chars().next());
        let mut stops = within.stops.to_vec();
        for own in delimiter.iter().chain(&repeating) {
            stops.extend((!stops.contains(own)).then(|| own.clone()));
        }
        let mut notable = [false; 256];
        let escapes = escape.map(String::from);
        stops
            .iter()
            .map(|stop| &stop.text)
            .chain(&escapes)
            .for_each(|text| notable[text.as_bytes()[0] as usize] = true);
        if stops.iter().any(|stop| stop.line_break == Some(0)) {
            (notable[b'\r' as usize], notable[b'\n' as usize]) = (true, true);
        }
        let mut items = vec![];
        self.content(content, Within { namespace, stops: &stops, positional, depth: within.depth }, &mut items)?;
        // Only their numbers say where attributes stand among elements.
        if items.iter().any(|(_, item)| matches!(item.shape, Shape::Field(Field { opening: None, .. }))) {
            items.sort_by_key(|(number, _)| *number);
        }
        let stated = info.get("child_order").filter(|order| *order != "default");
        Ok(Record {
            name: name.into(),
            namespace: namespace.into(),
            opening,
            tag: tag.into(),
            tag_offset: info.number("tag_offset")?,
            positional,
            order: match stated.or(self.info.get("default_child_order")) {
                Some("prefix") => Order::Prefix,
                Some("postfix") => Order::Postfix,
                Some("infix") => Order::Infix,
                _ if tag.is_empty() => Order::Infix,
                _ => Order::Prefix,
            },
            keeps_empty: info.is("preserve_delimiter_for_empty_data", true),
            keeps_trailing: !info.is("suppress_trailing_delimiters", false),
            items: items.into_iter().map(|(_, item)| item).collect(),
            delimiter,
            repeating,
            escape,
            stops,
            notable,
        })
    }

    /// Adds what a type, a group or an extension holds.
    fn content(&self, holder: NodeRef<'a>, within: Within, items: &mut Vec<Numbered>) -> Result<(), String> {
        if within.depth > DEEPEST || self.items.get() > MOST_ITEMS {
            return Err(format!("it contains itself, nests over {DEEPEST} deep or has over {MOST_ITEMS} items"));
        }
        let within = Within { depth: within.depth + 1, ..within };
        for part in holder.elements().filter(|part| part.uri() == XS) {
            self.items.update(|items| items + 1);
            match part.local_name() {
                "element" => items.push(self.element(part, within)?),
                "attribute" => {
                    let declared = self.referred(part, "attribute")?;
                    let info = Info(Info::of(part, "fieldInfo").0.or(Info::of(declared, "fieldInfo").0));
                    let form = declared.attribute("", "form").or(schema_of(part).attribute("", "attributeFormDefault"));
                    if form == Some("qualified") || declared != part {
                        return Err("an attribute in a namespace cannot be a field".into());
                    }
                    let shape = Shape::Field(self.field(declared, None, info, within)?);
                    let min = usize::from(part.attribute("", "use") == Some("required"));
                    items.push((info.number("sequence_number")?, Item { min, max: 1, shape }));
                }
                "sequence" | "all" | "choice" | "group" => {
                    let mut inner = vec![];
                    self.content(self.referred(part, "group")?, within, &mut inner)?;
                    let is_once = |name| part.attribute("", name).is_none_or(|count| count == "1");
                    if part.local_name() != "choice" && is_once("minOccurs") && is_once("maxOccurs") {
                        items.append(&mut inner);
                        continue;
                    }
                    let mut inner: Vec<_> = inner.into_iter().map(|(_, item)| item).collect();
                    let shape = if part.local_name() == "choice" {
                        // A record with no tag would take the lines of those that have one.
                        inner.sort_by_key(|item| std::cmp::Reverse(item.tag().len()));
                        Shape::Choice(inner)
                    } else {
                        Shape::Sequence(inner)
                    };
                    let number = Info::of(part, "groupInfo").number("sequence_number")?;
                    items.push((number, self.occurring(part, shape)?));
                }
                "attributeGroup" => self.content(self.referred(part, "attributeGroup")?, within, items)?,
                "extension" => {
                    if let Some(base) = self.type_of(part, "base", "complexType") {
                        self.content(base, within, items)?;
                    }
                    self.content(part, within, items)?;
                }
                "complexContent" | "restriction" => self.content(part, within, items)?,
                "any" => return Err("`xs:any` has no layout".into()),
                _ => {}
            }
        }
        Ok(())
    }

    fn field(&self, node: NodeRef<'a>, opening: Option<String>, info: Info, within: Within) -> Result<Field, String> {
        let character = |name: &str| Ok::<_, String>(self.mark(info, name)?.and_then(|text| text.chars().next()));
        let (base, width) =
            (self.base_type(node), if within.positional { "pos_length" } else { "min_length_with_pad" });
        let format = info.get("datetime_format").filter(|format| !format.is_empty());
        let format = format.filter(|_| ["date", "time", "dateTime"].contains(&base));
        let numbers = ["decimal", "double", "float", "int", "long", "short", "byte", "integer"];
        Ok(Field {
            name: node.attribute("", "name").unwrap_or("").into(),
            opening,
            offset: info.number("pos_offset")?,
            width: info.number(width)?,
            pad: match character("pad_char")? {
                Some(own) => own,
                None => spelled(self.info, "default_pad_char", "pad_char")?
                    .and_then(|text| text.chars().next())
                    .unwrap_or(' '),
            },
            pads_left: info.get("justification") == Some("right"),
            wrap: character("wrap_char")?,
            numeric: numbers.iter().any(|number| base.to_lowercase().ends_with(number)),
            date: format.map(|format| DateFormat::new(format, base)).transpose()?,
            default: node.attribute("", "fixed").or(node.attribute("", "default")).unwrap_or("").into(),
        })
    }

    /// The name of the built-in type that a field's type comes from.
    fn base_type(&self, mut node: NodeRef<'a>) -> &'a str {
        let mut key = "type";
        for _ in 0..DEEPEST {
            match self.type_of(node, key, "simpleType").and_then(|named| child(named, "restriction")) {
                Some(restriction) => (node, key) = (restriction, "base"),
                None => break,
            }
        }
        node.attribute("", key).and_then(|name| name.rsplit(':').next()).unwrap_or("string")
    }

    /// A delimiter or special character, which may be the schema's default.
    fn mark(&self, info: Info, name: &str) -> Result<Option<String>, String> {
        match info.get(&format!("{name}_type")) {
            Some("default") => spelled(self.info, &format!("default_{name}"), name),
            _ => spelled(info, name, name),
        }
    }

    fn type_of(&self, node: NodeRef<'a>, key: &str, kind: &str) -> Option<NodeRef<'a>> {
        child(node, kind).or_else(|| self.global(node, node.attribute("", key)?, kind))
    }

    fn referred(&self, node: NodeRef<'a>, kind: &str) -> Result<NodeRef<'a>, String> {
        let Some(name) = node.attribute("", "ref") else { return Ok(node) };
        self.global(node, name, kind).ok_or_else(|| format!("the {kind} `{name}` is in none of the schemas"))
    }

    fn global(&self, from: NodeRef<'a>, name: &str, kind: &str) -> Option<NodeRef<'a>> {
        let (prefix, local) = name.split_once(':').unwrap_or(("", name));
        let namespace = Some(from.resolve_prefix(prefix).unwrap_or("")).filter(|namespace| *namespace != XS)?;
        let look = |schema: NodeRef<'a>| {
            let found = schema.elements().find(|it| it.is(XS, kind) && it.attribute("", "name") == Some(local));
            found.filter(|_| schema.attribute("", "targetNamespace").is_none_or(|target| target == namespace))
        };
        look(schema_of(from)).or_else(|| {
            let all = self.application.schemas.values().filter(|schema| schema.kind == SchemaKind::Xsd);
            let others = self.others.get_or_init(|| all.filter_map(|schema| parse(&schema.code)).collect());
            others.iter().find_map(|schema| look(schema.borrow()))
        })
    }
}

/// The text of `key`, which `name`'s type says is characters or hexadecimal codes such as `0xD 0xA`.
fn spelled(info: Info, key: &str, name: &str) -> Result<Option<String>, String> {
    let Some(text) = info.get(key).filter(|text| !text.is_empty()) else { return Ok(None) };
    match info.get(&format!("{name}_type")) {
        Some("none") => Ok(None),
        Some("hex") => {
            let lower = text.to_lowercase();
            let codes = lower.split("0x").flat_map(str::split_whitespace);
            let read: Option<String> = codes.map(|code| char::from_u32(u32::from_str_radix(code, 16).ok()?)).collect();
            let read = read.filter(|read| !read.is_empty());
            read.map(Some).ok_or_else(|| format!("`{key}` is `{text}`, which is not like `0xD 0xA`"))
        }
        _ => Ok(Some(text.into())),
    }
}

fn child<'a>(node: NodeRef<'a>, name: &str) -> Option<NodeRef<'a>> {
    node.elements().find(|child| child.is(XS, name))
}

fn schema_of(node: NodeRef<'_>) -> NodeRef<'_> {
    node.root().elements().next().unwrap_or(node)
}

impl<'a> Info<'a> {
    fn of(node: NodeRef<'a>, name: &str) -> Info<'a> {
        let annotations = node.elements().filter(|child| child.is(XS, "annotation"));
        Info(annotations.flat_map(NodeRef::elements).flat_map(NodeRef::elements).find(|info| info.is(BIZTALK, name)))
    }

    fn get(self, name: &str) -> Option<&'a str> {
        self.0?.attribute("", name)
    }

    fn is(self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, |value| matches!(value, "true" | "yes" | "1"))
    }

    fn number(self, name: &str) -> Result<usize, String> {
        let read = |text: &str| text.trim().parse().ok().filter(|number| *number <= WIDEST);
        self.get(name).map_or(Some(0), read).ok_or_else(|| format!("`{name}` is not a number from 0 to {WIDEST}"))
    }
}
