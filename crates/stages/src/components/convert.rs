//! `xml_to_json` and `json_to_xml`.

use expr::Syntax;
use model::Setup;
use model::document::Format;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted};
use crate::formats::json::{self, JsonText, Lists};
use crate::formats::xml;

/// Converts XML to JSON. An element is a key with no prefix, an attribute is `@name`, and text beside either is
/// `#text`. Every value is text, except that `xsi:nil` is null. An element is an array if it repeats, if the schema
/// lets it repeat, or if `arrays` names it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct XmlToJson {
    /// Elements that are arrays even when there is one of them, each as `Line` or `Order/Line`.
    #[serde(default)]
    arrays: Vec<String>,
    /// An XSD that says which elements can repeat. If left out, the one of the message's type, if it has one.
    schema: Option<String>,
    /// Whether the root element is the one key of the result, so that the same paths read both. On if left out.
    keep_root: Option<bool>,
}

/// Converts JSON to XML, the reverse of `xml_to_json`. An array repeats its key, a null is left out, and a character
/// that a name cannot have is written as `_x0020_`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct JsonToXml {
    /// An element to put around it all. If left out, the JSON must be an object with one key, which is the root.
    root: Option<String>,
    /// The namespace of every element.
    namespace: Option<String>,
    /// Put only the root element in the `namespace`, as an XSD has it unless it says `elementFormDefault="qualified"`.
    #[serde(default)]
    unqualified: bool,
}

pub(super) fn xml_to_json(config: XmlToJson, setup: &Setup) -> Option<Component> {
    config.schema.iter().for_each(|name| crate::schemas::check(name, Some(Format::Xml), &setup.at("schema")));
    for wrong in config.arrays.iter().filter(|name| !name.splitn(2, '/').all(xpath::name::is_ncname)) {
        setup.at("arrays").problem(format!("`{wrong}` is not like `Line` or `Order/Line`, with no prefixes"));
    }
    Some(Component::new(move |view| {
        let stated = config.schema.as_ref().map(|name| view.around.revision.schemas.get(name)).transpose()?;
        let (tree, mut shape) = (view.tree_as(Syntax::Xml)?, stated.map_or_else(|| view.shape(), |xsd| xsd.shape()));
        let mut top = tree.borrow();
        if let Some(root) = top.elements().next().filter(|_| config.keep_root == Some(false)) {
            (top, shape) = (root, shape.and_then(|shape| Some(shape.child(root.local_name())?.1.for_element(root))));
        }
        Ok(Emitted::text(Format::Json, json::from_node(&JsonText, top, Lists { names: &config.arrays, shape })))
    }))
}

pub(super) fn json_to_xml(config: JsonToXml, setup: &Setup) -> Option<Component> {
    config.root.iter().for_each(|name| check_element_name(name, &setup.at("root")));
    Some(Component::new(move |view| {
        let text = xml::from_json(&view.tree_as(Syntax::Json)?, config.root.as_deref(), config.namespace.as_deref())?;
        let is_prefixed = config.unqualified && config.namespace.as_ref().is_some_and(|it| !it.is_empty());
        Ok(Emitted::text(Format::Xml, if is_prefixed { with_prefixed_root(text) } else { text }))
    }))
}

/// Makes the default namespace, which only the root declares, that of a prefix.
fn with_prefixed_root(mut xml: String) -> String {
    xml.insert_str(xml.rfind("</").map_or(0, |at| at + 2), "ns0:");
    xml.replacen('<', "<ns0:", 1).replacen(" xmlns=", " xmlns:ns0=", 1)
}

pub(super) fn check_element_name(name: &str, setup: &Setup) {
    if !xpath::name::is_ncname(name) {
        setup.problem(format!("`{name}` is not a name that an XML element with no prefix can have"));
    }
}
