//! `validate`.

use model::Setup;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted};

/// Fails a message that breaks a schema. Unlike the `schema` of a Message Type, it applies at this point only.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// The name of an XSD or a JSON Schema.
    schema: String,
}

pub(super) fn build(config: Config, setup: &Setup) -> Option<Component> {
    crate::schemas::check(&config.schema, None, &setup.at("schema"));
    Some(Component::new(move |view| {
        view.around.revision.schemas.get(&config.schema)?.validate(view).map(|()| Emitted::unchanged(view))
    }))
}
