//! Serialization parameters.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use foldhash::HashMap;

use crate::name::{QName, split_qname, trim, words};
use crate::tree::{NodeKind, NodeRef};
use crate::value::{Item, Occurs, Seq, SeqType, Type, parse_double};
use crate::{Error, Result, fail};

const OUTPUT: &str = "http://www.w3.org/2010/xslt-xquery-serialization";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Xml,
    Xhtml,
    Html,
    Text,
    Json,
    Adaptive,
}

/// The parameters of `xsl:output`. `None` leaves one to the method's default.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// If `None`, it is HTML or XHTML when the first element is `html`, and else XML.
    pub method: Option<Method>,
    pub indent: Option<bool>,
    pub omit_xml_declaration: bool,
    pub standalone: Option<bool>,
    pub version: Option<String>,
    pub html_version: Option<f64>,
    pub encoding: Option<String>,
    pub byte_order_mark: Option<bool>,
    pub doctype_system: Option<String>,
    pub doctype_public: Option<String>,
    pub media_type: Option<String>,
    pub cdata_section_elements: Vec<QName>,
    pub suppress_indentation: Vec<QName>,
    pub escape_uri_attributes: Option<bool>,
    pub include_content_type: Option<bool>,
    pub normalization_form: Option<String>,
    pub undeclare_prefixes: bool,
    pub item_separator: Option<String>,
    pub allow_duplicate_names: bool,
    pub json_node_output_method: Option<Method>,
    pub build_tree: Option<bool>,
    pub character_map: HashMap<char, String>,
}

/// The characters that an encoding can hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repertoire {
    Unicode,
    UpTo(char),
    Of(&'static Encoding),
}

impl Repertoire {
    pub fn holds(self, c: char) -> bool {
        match self {
            Repertoire::Unicode => true,
            Repertoire::UpTo(last) => c <= last,
            Repertoire::Of(encoding) => !encoding.encode(c.encode_utf8(&mut [0; 4])).2,
        }
    }
}

const FLAGS: [&str; 8] = [
    "indent",
    "omit-xml-declaration",
    "byte-order-mark",
    "escape-uri-attributes",
    "include-content-type",
    "undeclare-prefixes",
    "allow-duplicate-names",
    "build-tree",
];

impl Options {
    /// XML with no declaration.
    pub fn fragment() -> Options {
        Options { method: Some(Method::Xml), omit_xml_declaration: true, ..Options::default() }
    }

    /// Sets a parameter from its text, and returns false for an unknown name. Lists of names are added to.
    /// `namespace` resolves their prefixes.
    pub fn set(&mut self, name: &str, raw: &str, namespace: &dyn Fn(&str) -> Option<String>) -> Result<bool> {
        let value = trim(raw);
        let invalid = || Error::new("SEPM0016", format!("\"{raw}\" is not a valid value of {name}"));
        let flag = || match value {
            "yes" | "true" | "1" => Ok(true),
            "no" | "false" | "0" => Ok(false),
            _ => Err(invalid()),
        };
        let method = |count: usize| {
            let methods = [
                ("xml", Method::Xml),
                ("xhtml", Method::Xhtml),
                ("html", Method::Html),
                ("text", Method::Text),
                ("json", Method::Json),
                ("adaptive", Method::Adaptive),
            ];
            methods[..count]
                .iter()
                .find(|(name, _)| *name == value.trim_start_matches("Q{}"))
                .map(|(_, method)| Some(*method))
                .ok_or_else(invalid)
        };
        let names = || {
            let resolve = |word: &str| match split_qname(word) {
                Some((prefix, local)) => {
                    Some(QName::new("", &namespace(prefix).or(prefix.is_empty().then(String::new))?, local))
                }
                None => QName::from_expanded(word),
            };
            words(value).map(resolve).collect::<Option<Vec<QName>>>().ok_or_else(invalid)
        };
        match name {
            "method" => self.method = method(6)?,
            "json-node-output-method" => self.json_node_output_method = method(4)?,
            "indent" => self.indent = Some(flag()?),
            "omit-xml-declaration" => self.omit_xml_declaration = flag()?,
            "standalone" => self.standalone = if value == "omit" { None } else { Some(flag()?) },
            "version" => self.version = Some(value.into()),
            "html-version" => self.html_version = Some(parse_double(value).ok_or_else(invalid)?),
            "encoding" => self.encoding = Some(value.into()),
            "byte-order-mark" => self.byte_order_mark = Some(flag()?),
            "doctype-system" if raw.contains('"') && raw.contains('\'') => return Err(invalid()),
            "doctype-public"
                if !raw.chars().all(|c| c.is_ascii_alphanumeric() || " \r\n-'()+,./:=?;!*#@$_%".contains(c)) =>
            {
                return Err(invalid());
            }
            "doctype-system" => self.doctype_system = (!raw.is_empty()).then(|| raw.into()),
            "doctype-public" => self.doctype_public = (!raw.is_empty()).then(|| raw.into()),
            "media-type" => self.media_type = Some(value.into()),
            "cdata-section-elements" => self.cdata_section_elements.extend(names()?),
            "suppress-indentation" => self.suppress_indentation.extend(names()?),
            "escape-uri-attributes" => self.escape_uri_attributes = Some(flag()?),
            "include-content-type" => self.include_content_type = Some(flag()?),
            "normalization-form" => self.normalization_form = (value != "none").then(|| value.into()),
            "undeclare-prefixes" => self.undeclare_prefixes = flag()?,
            "item-separator" => self.item_separator = (raw != "#absent").then(|| raw.into()),
            "allow-duplicate-names" => self.allow_duplicate_names = flag()?,
            "build-tree" => self.build_tree = Some(flag()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads the second argument of `fn:serialize`.
    pub(crate) fn from_argument(argument: Option<&Item>) -> Result<Options> {
        let mut options = Options::fragment();
        match argument {
            None => {}
            Some(Item::Map(map)) => map
                .iter()
                .filter(|(_, value)| !value.is_empty())
                .try_for_each(|(key, value)| options.set_typed(&key.string(), value))?,
            Some(Item::Node(node)) => options.read_element(node.borrow())?,
            Some(other) => fail!("XPTY0004", "{} cannot hold serialization parameters", other.describe()),
        }
        Ok(options)
    }

    fn set_typed(&mut self, name: &str, value: &Seq) -> Result<()> {
        let typed = |of: Type, occurs: Occurs| SeqType::atomic(of, occurs).coerce(value.clone());
        let text = match (name, &**value) {
            ("use-character-maps", [Item::Map(map)]) => {
                return map.iter().try_for_each(|entry| match (&entry.0, &*entry.1) {
                    (Item::String(from, Type::String), [Item::String(to, Type::String)]) => {
                        self.map_character(from, to).map_err(|error| error.recode("SEPM0016"))
                    }
                    _ => fail!("XPTY0004", "a character map must map strings to strings"),
                });
            }
            ("use-character-maps", _) => fail!("XPTY0004", "use-character-maps must be a map"),
            ("cdata-section-elements" | "suppress-indentation", _) => {
                let expanded = |item: &Item| {
                    if let Item::QName(name) = item {
                        format!("Q{{{}}}{} ", name.uri, name.local)
                    } else {
                        String::new()
                    }
                };
                typed(Type::QName, Occurs::Any)?.iter().map(expanded).collect()
            }
            _ if FLAGS.contains(&name) || name == "standalone" => {
                typed(Type::Boolean, Occurs::Once)?[0].string().into_owned()
            }
            (_, [item]) => item.string().into_owned(),
            _ => return Ok(()),
        };
        self.set(name, &text, &|_| None).map(drop)
    }

    fn map_character(&mut self, from: &str, to: &str) -> Result<()> {
        let Ok(from) = from.parse() else { fail!("SEPM0017", "\"{from}\" is not one character") };
        if self.character_map.insert(from, to.into()).is_some() {
            fail!("SEPM0018", "character '{from}' is mapped twice");
        }
        Ok(())
    }

    /// Reads an `output:serialization-parameters` element.
    pub fn read_element(&mut self, root: NodeRef<'_>) -> Result<()> {
        if root.kind() != NodeKind::Element || !root.is(OUTPUT, "serialization-parameters") {
            fail!("XPTY0004", "expected an output:serialization-parameters element");
        }
        let plain = |element: NodeRef<'_>| element.attributes().filter(|attribute| attribute.uri().is_empty()).count();
        let invalid = |element: NodeRef<'_>| {
            Error::new("SEPM0017", format!("{} is not valid among serialization parameters", element.lexical_name()))
        };
        if plain(root) > 0 {
            return Err(invalid(root));
        }
        for (index, parameter) in root.elements().enumerate() {
            let (uri, name) = (parameter.uri(), parameter.local_name());
            if root.elements().take(index).any(|earlier| earlier.is(uri, name)) {
                fail!("SEPM0019", "parameter {name} is given twice");
            }
            match (uri, name, parameter.attribute("", "value"), plain(parameter)) {
                (OUTPUT, "use-character-maps", _, 0) => {
                    for entry in parameter.elements() {
                        match (entry.attribute("", "character"), entry.attribute("", "map-string")) {
                            (Some(from), Some(to)) if entry.is(OUTPUT, "character-map") && plain(entry) == 2 => {
                                self.map_character(from, to)?
                            }
                            _ => return Err(invalid(entry)),
                        }
                    }
                }
                (OUTPUT, _, Some(value), 1)
                    if matches!(
                        self.set(name, value, &|prefix| parameter.resolve_prefix(prefix).map(String::from)),
                        Ok(true)
                    ) => {}
                (OUTPUT | "", ..) => return Err(invalid(parameter)),
                _ => {}
            }
        }
        Ok(())
    }

    /// The encoding's name as the output declares it.
    pub fn encoding_name(&self) -> &str {
        self.encoding.as_deref().unwrap_or("UTF-8")
    }

    pub(super) fn repertoire(&self) -> Result<Repertoire> {
        let Some(label) = self.encoding.as_deref().filter(|label| !label.eq_ignore_ascii_case("utf-8")) else {
            return Ok(Repertoire::Unicode);
        };
        let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(label));
        // The web's table reads these labels as windows-1252, which other readers of our output do not.
        Ok(match Encoding::for_label_no_replacement(label.as_bytes()) {
            _ if is(&["us-ascii", "ascii"]) => Repertoire::UpTo('\x7F'),
            _ if is(&["iso-8859-1", "iso8859-1", "iso_8859-1", "latin1"]) => Repertoire::UpTo('\u{FF}'),
            Some(encoding) if encoding.output_encoding() == UTF_8 => Repertoire::Unicode,
            Some(encoding) => Repertoire::Of(encoding),
            None => fail!("SESU0007", "encoding \"{label}\" is not supported"),
        })
    }

    /// Encodes serialized text, with any byte order mark.
    pub fn encode(&self, mut text: String) -> Result<Vec<u8>> {
        let encoding = self.encoding.as_ref().and_then(|label| Encoding::for_label(label.as_bytes())).unwrap_or(UTF_8);
        let plain_utf16 = self.encoding_name().eq_ignore_ascii_case("utf-16");
        let repertoire = self.repertoire()?;
        if self.byte_order_mark.unwrap_or(plain_utf16) && repertoire == Repertoire::Unicode {
            text.insert(0, '\u{FEFF}');
        }
        if repertoire != Repertoire::Unicode
            && let Some(c) = text.chars().find(|&c| !c.is_ascii() && !repertoire.holds(c))
        {
            fail!("SERE0008", "character U+{:04X} cannot be written here in {}", c as u32, self.encoding_name());
        }
        Ok(match repertoire {
            Repertoire::UpTo(_) => text.chars().map(|c| c as u8).collect(),
            Repertoire::Of(encoding) => Cow::into_owned(encoding.encode(&text).0),
            _ if encoding == UTF_16BE || plain_utf16 => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.into_bytes(),
        })
    }
}
