//! `flat_file_to_xml` and `xml_to_flat_file`.

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use expr::{Place, Syntax, Template, Value};
use model::Setup;
use model::document::{Format, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted, Output, flow_variable};
use crate::View;
use crate::formats::flat_file::{self, Layout, Layouts};
use crate::message_type::encode;

/// Converts a delimited or positional file to XML, as an XSD with [flat-file annotations](flat-files.md) lays it out.
/// A file that holds the root record several times is a split.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ToXml {
    /// The XSD of the documents.
    schema: String,
    /// The XSD of what comes before the first document.
    header_schema: Option<String>,
    /// The XSD of what comes after the last.
    trailer_schema: Option<String>,
    /// A variable that gets the header, as XML.
    header_variable: Option<String>,
    /// A variable that gets the trailer, as XML.
    trailer_variable: Option<String>,
    /// For a file with no byte order mark or charset. If left out: its type's `encoding`, the schema's code page, or UTF-8.
    encoding: Option<String>,
}

/// Converts XML to a delimited or positional file, as an XSD with [flat-file annotations](flat-files.md) lays it out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ToFlatFile {
    /// The XSD of the document. If left out, the Application's flat-file schema that has the message's root element.
    schema: Option<String>,
    /// The XSD of a header.
    header_schema: Option<String>,
    /// The XSD of a trailer.
    trailer_schema: Option<String>,
    /// An XML template for the header. If left out or empty, its fields have the schema's default values.
    header: Option<Text>,
    /// The same for the trailer.
    trailer: Option<Text>,
    /// If left out: the schema's code page, or UTF-8.
    encoding: Option<String>,
    /// Cut a value that is too long for its positions, as BizTalk does. By default it fails the run.
    #[serde(default)]
    truncate: bool,
}

pub(super) fn to_xml(config: ToXml, setup: &Setup) -> Option<Component> {
    let optional = |key: &str, name: &Option<String>| name.as_ref().and_then(|name| layout(name, &setup.at(key)));
    let variable = |key: &str, name: &Option<String>, schema: &Option<String>| {
        needs_schema(key, name.is_some(), schema, setup);
        name.as_ref().map(|name| flow_variable(name, &setup.at(key)))
    };
    let variables = [
        variable("header_variable", &config.header_variable, &config.header_schema),
        variable("trailer_variable", &config.trailer_variable, &config.trailer_schema),
    ];
    let layouts = Layouts {
        header: optional("header_schema", &config.header_schema),
        trailer: optional("trailer_schema", &config.trailer_schema),
        body: layout(&config.schema, &setup.at("schema"))?,
    };
    let stated = stated_encoding(&config.encoding, setup);
    let usual = setup.at("schema").check(encoding_of(stated, &layouts.body))?;
    let apply = move |view: &View| {
        let (body, by_label) = (&view.message.body, |label: &str| Encoding::for_label(label.as_bytes()));
        let of_type = || view.message_type()?.encoding.as_deref().and_then(by_label);
        let fallback = stated.or_else(of_type).unwrap_or(usual);
        let text = body.text(false, Some(fallback.name()));
        let text = text.map_err(|error| format!("the body cannot be read as text: {error}"))?;
        let marked = Encoding::for_bom(body.bytes()).map(|(encoding, _)| encoding);
        let encoding = marked.or_else(|| body.charset().and_then(by_label)).unwrap_or(fallback);
        let read = flat_file::read(&text, &layouts, encoding, view.limits())?;

        let frames = variables.iter().zip([read.header, read.trailer]);
        let frames = frames.filter_map(|(name, xml)| Some((name.clone()?, Value::body(Syntax::Xml, &xml?, None))));
        let (frames, xml, count) = (frames.collect::<Vec<_>>(), Bytes::from(read.xml), read.documents.len() as u64);
        let items = read.documents.into_iter();
        let items = items
            .map(move |range| Emitted { variables: frames.clone(), ..Emitted::text(Format::Xml, xml.slice(range)) });
        Ok(if count == 1 { Output::of(items.collect()) } else { Output::Items { count, items: Box::new(items) } })
    };
    // A small file can hold thousands of documents, and each goes through the rest of the leg.
    Some(Component::new(apply).slow())
}

pub(super) fn to_flat_file(config: ToFlatFile, setup: &Setup) -> Option<Component> {
    let frame = |key: &str, template: &Option<Text>, schema: &Option<String>| -> Option<(Layout, Template)> {
        needs_schema(key, template.is_some(), schema, setup);
        let template = template.as_ref().map(|text| setup.at(key).template(text)).unwrap_or_default();
        Some((layout(schema.as_ref()?, &setup.at(format!("{key}_schema")))?, template))
    };
    let header = frame("header", &config.header, &config.header_schema);
    let trailer = frame("trailer", &config.trailer, &config.trailer_schema);
    let stated = stated_encoding(&config.encoding, setup);
    let layouts: Vec<Layout> = match &config.schema {
        Some(name) => vec![layout(name, &setup.at("schema"))?],
        None => {
            let schemas = setup.application.schemas.values().filter(|schema| flat_file::is_flat_file(&schema.code));
            schemas.filter_map(|schema| flat_file::compile(&schema.code, setup.application).ok()).collect()
        }
    };
    setup.at("schema").check(layouts.first().ok_or("the Application has no usable flat-file schema"))?;
    Some(Component::new(move |view| {
        let tree = view.tree_as(Syntax::Xml)?;
        let root = tree.borrow().elements().next().ok_or("the body has no root element")?;
        let name = (root.uri(), root.local_name());
        let layout = layouts.iter().find(|layout| config.schema.is_some() || layout.root() == name);
        let layout = layout.ok_or_else(|| format!("no usable flat-file schema has the root {}#{}", name.0, name.1))?;
        let encoding = encoding_of(stated, layout)?;
        let write = |root, layout| flat_file::write(root, layout, (encoding, config.truncate), view.limits());
        let framing = |what: &str, frame: &Option<(Layout, Template)>| {
            let Some((layout, template)) = frame else { return Ok(String::new()) };
            let xml = template.render(view, Place::Xml)?;
            let tree = (!xml.trim().is_empty()).then(|| Syntax::Xml.parse(&xml, view.limits().nesting)).transpose();
            let tree = tree.map_err(|error| format!("the `{what}` {error}"))?;
            let root = tree.as_ref().and_then(|tree| tree.borrow().elements().next());
            flat_file::write(root, layout, (encoding, config.truncate), view.limits())
        };
        let mut text = framing("header", &header)?;
        for part in [write(Some(root), layout)?, framing("trailer", &trailer)?] {
            text.extend(
                layout.line_break().filter(|_| !text.is_empty() && !part.is_empty() && !text.ends_with(['\r', '\n'])),
            );
            text.push_str(&part);
        }
        let charset = if [UTF_16LE, UTF_16BE].contains(&encoding) { "utf-16" } else { encoding.name() };
        let content_type = arcstr::format!("text/plain; charset={}", charset.to_lowercase());
        Ok(Emitted::bytes(encode(text, encoding, false)?, Some(content_type)))
    }))
}

fn layout(name: &str, setup: &Setup) -> Option<Layout> {
    let schema = setup.find("schemas", &setup.application.schemas, name)?;
    let compiled = flat_file::compile(&schema.code, setup.application);
    setup.check(compiled.map_err(|cause| format!("`{name}` does not lay out a flat file: {cause}")))
}

fn needs_schema(key: &str, is_given: bool, schema: &Option<String>, setup: &Setup) {
    if is_given && schema.is_none() {
        setup.at(key).problem(format!("`{key}` needs a `{}_schema`", key.trim_end_matches("_variable")));
    }
}

fn stated_encoding(label: &Option<String>, setup: &Setup) -> Option<&'static Encoding> {
    let label = label.as_ref()?;
    let unknown = || format!("`{label}` is not an encoding; use a name such as utf-8 or windows-1252");
    setup.at("encoding").check(Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown))
}

fn encoding_of(stated: Option<&'static Encoding>, layout: &Layout) -> Result<&'static Encoding, String> {
    stated.map(Ok).or_else(|| layout.encoding.clone()).unwrap_or(Ok(UTF_8))
}
