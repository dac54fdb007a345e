//! `classify`.

use std::sync::Arc;

use expr::{Expression, Place, Template};
use model::adapter::Kind;
use model::document::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted, Output, PipelineStage};
use crate::View;
use crate::pipeline::type_template;

/// Gives a message the type of the first rule that holds. If none does, its type stays.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Config {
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

struct Classify(Vec<(Expression, Template)>);

pub(super) fn kind() -> Kind<dyn Component> {
    Kind::<dyn Component>::new("classify", &[], |config: Config, setup| {
        let rules = config.rules.iter().enumerate().filter_map(|(position, rule)| {
            let setup = setup.at("rules").at(position);
            let message_type = type_template(&rule.message_type, &setup.at("message_type"));
            Some((setup.at("when").expression(&rule.when)?, message_type))
        });
        Some(Arc::new(Classify(rules.collect())))
    })
}

impl Component for Classify {
    fn stage(&self) -> PipelineStage {
        PipelineStage::Any
    }

    fn apply(&self, view: &View) -> Result<Output, String> {
        let mut emitted = Emitted::from(view.message.body.clone());
        for (when, message_type) in &self.0 {
            if when.holds(view)? {
                emitted.message_type = Some(message_type.render(view, Place::Setting)?.into());
                break;
            }
        }
        Ok(Output::One(emitted))
    }
}
