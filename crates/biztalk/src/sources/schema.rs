//! An XSD, and what its annotations say of routing.

use crate::xml::{self, Element, is_true};

pub struct Schema {
    pub code: String,
    pub namespace: String,
    pub is_qualified: bool,
    pub roots: Vec<Root>,
    /// In a property schema: the name and XSD type of each property.
    pub properties: Vec<(String, String)>,
    /// The locations of the schemas that it includes or imports.
    pub references: Vec<String>,
    /// `Flat File`, `EDI` and so on, if it is not plain XML.
    pub standard: String,
}

pub struct Root {
    pub name: String,
    /// In an envelope: the element whose children are the messages.
    pub body: Option<String>,
    pub promotions: Vec<Promotion>,
}

pub struct Promotion {
    pub property: String,
    /// Where the property schema is: a path or a .NET name.
    pub location: String,
    pub path: String,
}

impl Schema {
    pub(super) fn read(code: String) -> Result<Schema, String> {
        let root = xml::parse(&code)?;
        let schema = Element::of(&root);
        if schema.name() != "schema" {
            return Err("It is not an XSD.".into());
        }
        let infos = schema.all("annotation/appinfo/schemaInfo");
        let info =
            |name: &str| infos.iter().map(|info| info.attribute(name)).find(|value| !value.is_empty()).unwrap_or("");
        let imports = schema.all("annotation/appinfo/imports/namespace");
        let promotion = |property: Element| {
            let (prefix, name) = property.attribute("name").split_once(':')?;
            let location = imports.iter().find(|import| import.attribute("prefix") == prefix)?.attribute("location");
            Some(Promotion {
                property: name.into(),
                location: location.into(),
                path: property.attribute("xpath").into(),
            })
        };
        let root_of = |element: Element| {
            let mut bodies =
                element.all("annotation/appinfo/recordInfo").into_iter().map(|it| it.attribute("body_xpath"));
            let properties = element.all("annotation/appinfo/properties/property");
            Root {
                name: element.attribute("name").into(),
                body: bodies.find(|path| !path.is_empty() && is_true(info("is_envelope"))).map(Into::into),
                promotions: properties.into_iter().filter_map(promotion).collect(),
            }
        };
        let (elements, holds_properties) = (schema.all("element"), info("schema_type") == "property");
        let only = info("root_reference");
        let is_root = |element: &Element| !holds_properties && (only.is_empty() || element.attribute("name") == only);
        let property = |it: &Element| (it.attribute("name").into(), it.resolve(it.attribute("type")).1.into());
        let locations = schema.children().map(|directive| directive.attribute("schemaLocation"));
        Ok(Schema {
            namespace: schema.attribute("targetNamespace").into(),
            is_qualified: schema.attribute("elementFormDefault") == "qualified",
            roots: elements.iter().copied().filter(is_root).map(root_of).collect(),
            properties: elements.iter().filter(|_| holds_properties).map(property).collect(),
            references: locations.filter(|location| !location.is_empty()).map(Into::into).collect(),
            standard: info("standard").replace("XML", ""),
            code,
        })
    }
}
