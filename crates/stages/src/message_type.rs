//! A compiled Message Type.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use expr::Value;
use model::document::{self, Format};
use model::{Body, Name, Promotions, Setup};
use xpath::Path;

use crate::components::Written;
use crate::schemas::{Schema, Schemas};

pub struct MessageType {
    pub name: Name,
    pub format: Format,
    pub encoding: Option<String>,
    pub(crate) schema: Option<Arc<Schema>>,
    namespaces: Vec<(String, String)>,
    promotions: Vec<Promotion>,
}

struct Promotion {
    name: Name,
    text: String,
    path: Path,
    list: bool,
}

impl MessageType {
    pub(crate) fn compile(
        name: &Name,
        written: &document::MessageType,
        schemas: &Schemas,
        setup: &Setup,
    ) -> MessageType {
        if let Some(label) = written.encoding.as_ref().filter(|label| Encoding::for_label(label.as_bytes()).is_none()) {
            setup
                .at("encoding")
                .problem(format!("`{label}` is not an encoding; use a name such as utf-8 or windows-1252"));
        }
        if written.format.syntax().is_none() && !written.promotions.is_empty() {
            setup
                .at("promotions")
                .problem("only `xml` and `json` have promotions; convert the message with a pipeline first");
        }
        let namespaces: Vec<_> =
            written.namespaces.iter().map(|(prefix, uri)| (prefix.as_str(), uri.as_str())).collect();
        let promotions = written.promotions.iter().filter_map(|(name, promotion)| {
            let setup = setup.at("promotions").at(name);
            if written.format == Format::Xml && promotion.path.starts_with('$') {
                setup.problem("a path that starts with `$` is JSONPath, which cannot read `xml`; use XPath");
            }
            let path = setup.check(Path::compile(&promotion.path, &namespaces))?;
            Some(Promotion { name: name.clone(), text: promotion.path.clone(), path, list: promotion.list })
        });
        MessageType {
            name: name.clone(),
            format: written.format,
            encoding: written.encoding.clone(),
            schema: written
                .schema
                .as_ref()
                .and_then(|schema| schemas.for_format(schema, written.format, &setup.at("schema"))),
            namespaces: written.namespaces.clone().into_iter().collect(),
            promotions: promotions.collect(),
        }
    }

    /// Evaluates every promotion. With `lenient`, one that cannot be read is missing.
    pub(crate) fn promote(&self, body: &Body, max_depth: usize, lenient: bool) -> Result<Promotions, String> {
        let mut values = Vec::with_capacity(self.promotions.len());
        for promotion in &self.promotions {
            match self.evaluate(promotion, body, max_depth) {
                Ok(Value::Missing) => {}
                Ok(value) => values.push((promotion.name.clone(), value)),
                Err(_) if lenient && self.tree(body, max_depth).is_ok() => {}
                Err(_) if lenient => break,
                Err(error) => return Err(error),
            }
        }
        Ok(Promotions { message_type: self.name.clone(), values: values.into_iter().collect() })
    }

    pub(crate) fn promotion(&self, name: &str, body: &Body, max_depth: usize) -> Result<Value, String> {
        let promotion = self.promotions.iter().find(|promotion| promotion.name == name);
        promotion.map_or(Ok(Value::Missing), |promotion| self.evaluate(promotion, body, max_depth))
    }

    fn evaluate(&self, promotion: &Promotion, body: &Body, max_depth: usize) -> Result<Value, String> {
        Value::select(&promotion.path, &self.tree(body, max_depth)?, Some(&self.name), promotion.list)
            .map_err(|error| format!("the promotion {}.{} failed: {error}", self.name, promotion.name))
    }

    /// Names the promotions that find nothing only because the body has a default namespace, and gives the fix.
    pub(crate) fn namespace_hint(&self, body: &Body, max_depth: usize) -> Option<String> {
        let tree = self.tree(body, max_depth).ok()?;
        let select = |path: &Path| Value::select(path, &tree, None, false).ok();
        let default = select(&Path::compile("namespace-uri(/*)", &[]).ok()?)?;
        let default = default.to_text();
        let prefixed = self.namespaces.iter().filter(|(prefix, _)| !prefix.is_empty());
        let namespaces: Vec<_> =
            prefixed.map(|(prefix, uri)| (prefix.as_str(), uri.as_str())).chain([("", &*default)]).collect();
        let finds = |path: &Path| select(path).is_some_and(|value| !value.is_missing());
        let mended = |promotion: &&Promotion| {
            !finds(&promotion.path) && Path::compile(&promotion.text, &namespaces).is_ok_and(|path| finds(&path))
        };
        let names: Vec<_> = self.promotions.iter().filter(mended).map(|promotion| promotion.name.as_str()).collect();
        (!names.is_empty()).then(|| {
            let (names, message_type) = (names.join(", "), &self.name);
            format!("{names} would be found in the message's namespace; give {message_type} `namespaces: {{ \"\": {default:?} }}`")
        })
    }

    pub fn tree(&self, body: &Body, max_depth: usize) -> Result<xpath::Node, String> {
        let syntax =
            self.format.syntax().ok_or_else(|| format!("the Message Type {} is neither XML nor JSON", self.name))?;
        body.tree(syntax, self.encoding.as_deref(), max_depth)
    }

    pub(crate) fn prefixes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.namespaces.iter().map(|(prefix, uri)| (prefix.as_str(), uri.as_str()))
    }

    pub(crate) fn has_promotion(&self, name: &str) -> bool {
        self.promotions.iter().any(|promotion| promotion.name == name)
    }

    /// Makes UTF-8 that a component wrote a body of this type. What `is_read_in` stays UTF-8, since it
    /// may have come in a file with characters that this type's encoding lacks.
    pub(crate) fn adopt(&self, utf8: &Body, written: Written, is_read_in: bool) -> Result<Body, String> {
        let format = if let Written::As(format) = written { format } else { self.format };
        let declares = format == Format::Xml && utf8.bytes().starts_with(b"<?xml ");
        if self.encoding.is_none() && !declares && (utf8.content_type().is_some() || format.syntax().is_some()) {
            return Ok(utf8.clone());
        }
        if format == self.format && !is_read_in {
            return self.write(String::from_utf8_lossy(utf8.bytes()).into());
        }
        let content_type = arcstr::format!("{}; charset=utf-8", format.media_type());
        Ok(Body::new(utf8.bytes().clone(), Some(content_type)))
    }

    /// A body of this type that holds `text`, in the encoding that its XML declaration or this type states.
    pub fn write(&self, text: String) -> Result<Body, String> {
        let declared = (self.format == Format::Xml).then(|| declared_encoding(&text)).flatten();
        let encoding = match declared.or(self.encoding.as_deref()) {
            Some(label) => {
                Encoding::for_label(label.as_bytes()).ok_or_else(|| format!("`{label}` is not an encoding"))?
            }
            None => UTF_8,
        };
        // XML and JSON are UTF-8 unless they say otherwise, and some servers refuse a charset on them.
        let implied =
            encoding == UTF_8 && self.format != Format::Csv && self.format != Format::Txt && self.encoding.is_none();
        let charset = if [UTF_16LE, UTF_16BE].contains(&encoding) { "utf-16" } else { encoding.name() };
        let content_type =
            (!implied).then(|| arcstr::format!("{}; charset={}", self.format.media_type(), charset.to_lowercase()));
        Ok(Body::new(encode(text, encoding, self.format == Format::Xml)?, content_type))
    }
}

/// With `references`, a character that the encoding lacks becomes a character reference, and otherwise an error.
pub(crate) fn encode(text: String, encoding: &'static Encoding, references: bool) -> Result<Vec<u8>, String> {
    if encoding == UTF_8 {
        return Ok(text.into_bytes());
    }
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let order = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Ok("\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(order).collect());
    }
    let (bytes, _, lossy) = encoding.encode(&text);
    let lacks = |character: &char| encoding.encode(character.encode_utf8(&mut [0; 4])).2;
    match (lossy && !references).then(|| text.chars().find(lacks)).flatten() {
        Some(character) => Err(format!("`{character}` cannot be written in {}", encoding.name())),
        None => Ok(bytes.into_owned()),
    }
}

pub(crate) fn declared_encoding(xml: &str) -> Option<&str> {
    let (declaration, _) = xml.strip_prefix("<?xml ")?.split_once("?>")?;
    declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)
}
