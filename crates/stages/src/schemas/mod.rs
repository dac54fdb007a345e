//! Schemas, for Message Types and the `validate` component. They can refer to each other, and to nothing else.

mod json;
mod screen;
mod shape;
mod xsd;

pub(crate) use shape::Shape;

use std::sync::Arc;

use foldhash::HashMap;
use model::document::{Format, SchemaKind};
use model::{Name, Setup};

use crate::View;
use crate::files::Files;

/// A message with more faults than this is not read further.
const MOST_FAULTS: usize = 5;

pub(crate) trait Validator: Send + Sync {
    /// Each fault names the place in the message and the rule that it breaks.
    fn faults(&self, view: &View) -> Result<Vec<String>, String>;

    fn shape(&self) -> Option<Shape<'_>> {
        None
    }
}

type Built = Result<Box<dyn Validator>, String>;

pub(crate) struct Schema {
    name: Name,
    validator: Box<dyn Validator>,
}

pub(crate) struct Schemas(HashMap<Name, Arc<Schema>>);

impl Schemas {
    pub fn compile(setup: &Setup) -> Schemas {
        let of_kind = |kind: SchemaKind| {
            let mut files = Files::default();
            let written = setup.application.schemas.iter().filter(|(_, schema)| schema.kind == kind);
            written.for_each(|(name, schema)| files.add(name, schema.file.as_deref(), &schema.code));
            files
        };
        let compiled =
            xsd::compile(of_kind(SchemaKind::Xsd)).into_iter().chain(json::compile(of_kind(SchemaKind::JsonSchema)));
        let schemas = compiled.filter_map(|(name, validator)| {
            let validator = setup.at(&name).at("code").check(validator)?;
            Some((name.clone(), Arc::new(Schema { name, validator })))
        });
        Schemas(schemas.collect())
    }

    /// The schema called `name`, if it can describe `format`.
    pub fn for_format(&self, name: &str, format: Format, setup: &Setup) -> Option<Arc<Schema>> {
        check(name, Some(format), setup);
        self.0.get(name).cloned()
    }

    /// For a name that [`check`] has passed.
    pub fn get(&self, name: &str) -> Result<&Schema, String> {
        self.0.get(name).map(Arc::as_ref).ok_or_else(|| format!("there is no schema `{name}`"))
    }
}

/// Reports a name that is no schema, or none for `format`.
pub(crate) fn check(name: &str, format: Option<Format>, setup: &Setup) {
    match (setup.find("schemas", &setup.application.schemas, name).map(|schema| schema.kind), format) {
        (None, _) | (_, None) | (Some(SchemaKind::Xsd), Some(Format::Xml)) => {}
        (Some(SchemaKind::JsonSchema), Some(Format::Json)) => {}
        (Some(SchemaKind::Xsd), _) => setup.problem(format!("`{name}` is an XSD, which goes only with `xml`")),
        (Some(SchemaKind::JsonSchema), _) => {
            setup.problem(format!("`{name}` is a JSON Schema, which goes only with `json`"))
        }
    }
}

impl Schema {
    pub fn validate(&self, view: &View) -> Result<(), String> {
        let faults = self.validator.faults(view)?;
        if faults.is_empty() {
            return Ok(());
        }
        let more = if faults.len() > MOST_FAULTS { "; and more" } else { "" };
        let shown: Vec<_> = faults.iter().take(MOST_FAULTS).map(|fault| shorten(fault)).collect();
        Err(format!("the message breaks the schema {}: {}{more}", self.name, shown.join("; ")))
    }

    /// What an XSD says of which elements repeat.
    pub fn shape(&self) -> Option<Shape<'_>> {
        self.validator.shape()
    }
}

/// A fault may quote a value of any size. Its start has the place, and its end the rule.
fn shorten(fault: &str) -> String {
    match (fault.char_indices().nth(300), fault.char_indices().nth_back(150)) {
        (Some((head, _)), Some((tail, _))) if head < tail => format!("{}…{}", &fault[..head], &fault[tail..]),
        _ => fault.into(),
    }
}
