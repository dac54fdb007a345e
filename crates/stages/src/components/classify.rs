//! `classify`.

use expr::{Place, Syntax};
use indexmap::IndexMap;
use model::Setup;
use model::document::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted};
use crate::pipeline::type_template;

/// Gives a message the type of the first rule that holds. If none does, it gets the type of its root element, or
/// else its type stays.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// Each has `when`, an expression, and `message_type`, a template.
    #[serde(default)]
    rules: Vec<Rule>,
    /// For XML: the Message Type of each root element, which is written `namespace#name`, or `name` if it has no namespace.
    #[serde(default)]
    roots: IndexMap<String, String>,
    /// Fail a message that gets no type here.
    #[serde(default)]
    required: bool,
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
    for (root, name) in &config.roots {
        setup.at("roots").at(root).find("message_types", &setup.application.message_types, name);
    }
    Some(Component::new(move |view| {
        let mut emitted = Emitted::unchanged(view);
        for (when, message_type) in &rules {
            if when.holds(view)? {
                emitted.message_type = Some(message_type.render(view, Place::Setting)?.into());
                break;
            }
        }
        let mut unknown = "no rule holds for the message".to_owned();
        if emitted.message_type.is_none() && !config.roots.is_empty() {
            // A response may have no body.
            if view.message.body.bytes().is_empty() && view.is_rightly_empty() {
                return Ok(emitted);
            }
            let tree = view.tree_as(Syntax::Xml)?;
            let root = tree.borrow().elements().next().ok_or("the body has no root element")?;
            let name = format!("{}{}{}", root.uri(), if root.uri().is_empty() { "" } else { "#" }, root.local_name());
            emitted.message_type = config.roots.get(&name).map(Into::into);
            unknown = format!("the root element {name} is not among the `roots`");
        }
        if config.required && emitted.message_type.is_none() { Err(unknown) } else { Ok(emitted) }
    }))
}
