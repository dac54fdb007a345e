//! `classify`.

use expr::Place;
use model::Setup;
use model::document::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted};
use crate::pipeline::type_template;

/// Gives a message the type of the first rule that holds. If none does, its type stays.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// Each has `when`, an expression, and `message_type`, a template.
    rules: Vec<Rule>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rule {
    /// An expression.
    when: Text,
    /// A template.
    message_type: Text,
}

pub(super) fn build(config: Config, setup: &Setup) -> Option<Component> {
    let rules = config.rules.iter().enumerate().filter_map(|(position, rule)| {
        let setup = setup.at("rules").at(position);
        let message_type = type_template(&rule.message_type, &setup.at("message_type"));
        Some((setup.at("when").expression(&rule.when)?, message_type))
    });
    let rules: Vec<_> = rules.collect();
    Some(Component::new(move |view| {
        let mut emitted = Emitted::unchanged(view);
        for (when, message_type) in &rules {
            if when.holds(view)? {
                emitted.message_type = Some(message_type.render(view, Place::Setting)?.into());
                break;
            }
        }
        Ok(emitted)
    }))
}
