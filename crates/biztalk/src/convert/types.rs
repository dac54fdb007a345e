//! Schemas, the Message Types of their roots, and promoted properties.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Map, json};

use super::Builder;
use crate::names::{Taken, label, short, word};
use crate::report::Notes;
use crate::sources::{Artifact, Root, Schema};
use crate::xml::root_name;

/// What an adapter hands over, and what a pass-through pipeline leaves as it is.
pub const UNTYPED: &str = "Untyped";
pub const FAILED: &str = "FailedMessage";
pub const TEXT: &str = "Text";
pub const JSON: &str = "Json";
pub const XML: &str = "Xml";

#[derive(Default)]
pub struct Types {
    /// By `namespace#root`.
    pub by_root: IndexMap<String, Type>,
    /// By .NET name.
    pub properties: HashMap<String, Property>,
    /// The name of each schema that has been added, by its position among the sources.
    pub schemas: HashMap<usize, String>,
    names: Taken,
}

#[derive(Clone, Default)]
pub struct Type {
    pub name: String,
    pub schema: Option<String>,
    /// Whether the elements below the root are in its namespace too.
    pub is_qualified: bool,
    /// In an envelope: the path to the parent of its messages.
    pub body: Option<String>,
    /// The name and path of each promotion.
    pub promotions: Vec<(String, String)>,
}

pub struct Property {
    pub name: String,
    /// Its XSD type.
    pub kind: String,
}

impl Types {
    pub fn new() -> Types {
        let mut types = Types::default();
        [UNTYPED, FAILED, TEXT, JSON, XML].into_iter().for_each(|name| drop(types.names.claim(name)));
        types
    }
}

impl Builder<'_> {
    pub fn add_schemas(&mut self) {
        let (plan, schemas) = (self.plan, &self.sources.schemas.all);
        for position in (0..schemas.len()).filter(|at| plan.projects.contains(&schemas[*at].project)) {
            self.add_schema(position);
        }
    }

    /// Adds a schema and all that it refers to, unless that is done. Gives its name.
    pub fn add_schema(&mut self, first: usize) -> String {
        let (shelf, mut waiting) = (&self.sources.schemas, vec![first]);
        while let Some(position) = waiting.pop() {
            if self.types.schemas.contains_key(&position) {
                continue;
            }
            let source = &shelf.all[position];
            // A schema of another project is imported by its .NET name.
            let name = self.claim("schemas", &label(&source.full_name));
            self.types.schemas.insert(position, name.clone());
            let file = format!("schemas/{}", source.file);
            self.put("schemas", &name, json!({ "type": "xsd", "file": file, "code": source.content.code }));
            waiting.extend(source.content.references.iter().filter_map(|location| shelf.find(location, &source.file)));

            let mut notes = Notes::default();
            source.content.roots.iter().for_each(|root| self.add_root(root, source, &name, &mut notes));
            if !["", "Flat File"].contains(&source.content.standard.as_str()) {
                notes.differ(format!(
                    "It describes XML only: {} itself is not read or written.",
                    source.content.standard
                ));
            }
            let kind = if source.content.properties.is_empty() { "Schema" } else { "Property schema" };
            self.report(("schemas", &name), kind, &source.full_name, &source.file, notes);
        }
        self.types.schemas[&first].clone()
    }

    fn add_root(&mut self, root: &Root, source: &Artifact<Schema>, schema: &str, notes: &mut Notes) {
        let key = root_name(&source.content.namespace, &root.name);
        if let Some(other) = self.types.by_root.get(&key).and_then(|known| known.schema.as_ref()) {
            if !root.promotions.is_empty() || root.body.is_some() {
                notes.differ(format!("{key} is also a root of {other}, whose annotations apply."));
            }
            return;
        }
        let promotions: Vec<_> = (root.promotions.iter())
            .map(|it| (self.property(&it.property, &it.location, &source.file), it.path.clone()))
            .collect();
        let name = match self.types.by_root.get(&key) {
            Some(known) => known.name.clone(),
            None if self.types.names.has(&word(&root.name)) => {
                self.types.names.claim(&word(&format!("{}_{}", short(&source.full_name), root.name)))
            }
            None => self.types.names.claim(&word(&root.name)),
        };
        let paths: Map<_, _> = promotions.iter().map(|(name, path)| (name.clone(), json!(path))).collect();
        self.put("message_types", &name, json!({ "format": "xml", "description": key, "promotions": paths }));
        if source.content.roots.len() <= 5 {
            notes.remark(format!("{key} is the Message Type {name}."));
        }
        self.types.by_root.insert(
            key,
            Type {
                name,
                schema: Some(schema.into()),
                is_qualified: source.content.is_qualified,
                body: root.body.clone(),
                promotions,
            },
        );
    }

    /// The name of the promotion for a property, which is the same on every type.
    fn property(&mut self, element: &str, location: &str, from: &str) -> String {
        let schema = self.sources.schemas.find(location, from).map(|position| &self.sources.schemas.all[position]);
        let schema_name = schema.map_or(location, |schema| &schema.full_name);
        let full_name = format!("{}.{element}", schema_name.rsplit_once('.').map_or("", |(namespace, _)| namespace));
        if !self.types.properties.contains_key(&full_name) {
            let declared = schema.and_then(|schema| schema.content.properties.iter().find(|(name, _)| name == element));
            let kind = declared.map(|(_, kind)| kind.clone()).unwrap_or_default();
            let name = self.claim("promotions", &word(element));
            self.types.properties.insert(full_name.clone(), Property { name, kind });
        }
        self.types.properties[&full_name].name.clone()
    }

    /// The Message Type of `namespace#root`, which is made if no schema has that root.
    pub fn type_of_root(&mut self, key: &str) -> String {
        if !self.types.by_root.contains_key(key) {
            let name = self.types.names.claim(&word(key.rsplit('#').next().unwrap_or(key)));
            self.put("message_types", &name, json!({ "format": "xml", "description": key }));
            self.types.by_root.insert(key.into(), Type { name, ..Type::default() });
        }
        self.types.by_root[key].name.clone()
    }

    /// The schema that `reference` names, and the type of the root after its `+`, or of its only one.
    pub fn schema_and_type(&mut self, reference: &str, from: &str) -> Option<(String, Option<Type>)> {
        let reference = reference.split(',').next().unwrap_or("");
        let (location, root) = reference.rsplit_once('+').unwrap_or((reference, ""));
        let position = self.sources.schemas.find(location, from)?;
        let (name, schema) = (self.add_schema(position), &self.sources.schemas.all[position].content);
        let root = schema.roots.iter().find(|it| it.name == root || schema.roots.len() == 1);
        Some((name, root.and_then(|root| self.types.by_root.get(&root_name(&schema.namespace, &root.name)).cloned())))
    }

    /// One of the types that no schema stands behind.
    pub fn plain_type(&mut self, name: &'static str) -> &'static str {
        let (format, description) = match name {
            UNTYPED => ("binary", "What no pipeline has classified."),
            FAILED => ("binary", "A message that failed on a port with failed message routing."),
            TEXT => ("txt", "A flat file, or other text."),
            JSON => ("json", "What a JSON encoder wrote."),
            _ => ("xml", "XML of no known schema."),
        };
        self.put("message_types", name, json!({ "format": format, "description": description }));
        name
    }
}
