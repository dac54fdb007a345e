//! JSON Schema.

use std::borrow::Cow;
use std::sync::Arc;

use expr::Syntax;
use jsonschema::{Retrieve, Uri};
use model::{Json, Name};

use super::{Built, MOST_FAULTS, Validator};
use crate::View;
use crate::files::{File, Files, shown};
use crate::formats::json::{self, Builder, Lists};

/// The library finds every fault before it reports one, so for a large message it is asked only for the first.
const LARGEST_FULLY_REPORTED: usize = 256 << 10;

struct JsonSchema(jsonschema::Validator);

struct OwnSchemas(Arc<Files>);

struct SerdeValues;

pub(super) fn compile(files: Files) -> Vec<(Name, Built)> {
    let files = Arc::new(files);
    let build = |file: &File| -> Built {
        let options = jsonschema::options().with_retriever(OwnSchemas(files.clone())).with_base_uri(&file.address);
        let built = options.should_validate_formats(true).build(&parse(file)?).map_err(|error| {
            let place = error.instance_path().to_string();
            shown(&format!(
                "this is not a valid JSON Schema: {place}{}{error}",
                if place.is_empty() { "" } else { ": " }
            ))
        })?;
        Ok(Box::new(JsonSchema(built)))
    };
    files.iter().map(|file| (file.name.clone(), build(file))).collect()
}

fn parse(file: &File) -> Result<Json, String> {
    serde_json::from_str(&file.code).map_err(|error| format!("{} is not valid JSON: {error}", file.name))
}

impl Validator for JsonSchema {
    fn faults(&self, view: &View) -> Result<Vec<String>, String> {
        let instance = json::from_node(&SerdeValues, view.tree_as(Syntax::Json)?.borrow(), Lists::default());
        let describe = |error: jsonschema::ValidationError| {
            let place = error.instance_path().to_string();
            format!("at {}: {error} (rule {})", if place.is_empty() { "/" } else { &place }, error.schema_path())
        };
        Ok(match self.0.validate(&instance) {
            Ok(()) => vec![],
            Err(first) if view.message.body.bytes().len() > LARGEST_FULLY_REPORTED => vec![describe(first)],
            Err(_) => self.0.iter_errors(&instance).take(MOST_FAULTS + 1).map(describe).collect(),
        })
    }
}

impl Retrieve for OwnSchemas {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Json, Box<dyn std::error::Error + Send + Sync>> {
        let mut schemas = self.0.iter().filter_map(|file| parse(file).ok());
        let has_id = |schema: &Json| schema["$id"].as_str().is_some_and(|id| id.trim_end_matches('#') == uri.as_str());
        Ok(schemas.find(has_id).map_or_else(|| parse(self.0.find(uri.as_str())?), Ok)?)
    }
}

impl Builder for SerdeValues {
    type Built = Json;

    fn null(&self) -> Json {
        Json::Null
    }

    fn boolean(&self, value: bool) -> Json {
        value.into()
    }

    fn number(&self, digits: &str) -> Json {
        let out_of_range = if digits.starts_with('-') { f64::MIN } else { f64::MAX };
        digits.parse().map_or(out_of_range.into(), Json::Number)
    }

    fn text(&self, text: &str) -> Json {
        text.into()
    }

    fn array(&self, items: impl Iterator<Item = Json>) -> Json {
        items.collect()
    }

    fn object<'k>(&self, entries: impl Iterator<Item = (Cow<'k, str>, Json)>) -> Json {
        entries.collect()
    }
}
