//! Compiling a pipeline for one position on one port.

use std::sync::Arc;

use expr::{Expression, Place, Template};
use model::adapter::Kind;
use model::document::{PipelineUse, Plugin, Text};
use model::{Json, Location, Name, Setup, suggest};

use crate::components::{self, Component, PipelineStage};

const MOST_IN_A_STAGE: usize = 255;

/// A component with the settings that every component has.
pub(crate) struct Placed {
    /// Its label, or else what it is.
    pub name: Name,
    pub component: Arc<Component>,
    pub when: Option<Expression>,
    pub message_type: Option<Template>,
}

/// Compiles the pipeline that a leg uses, with the port's own settings. `setup` is at the leg's `pipeline` key.
pub(crate) fn compile_use(used: &PipelineUse, outbound: bool, setup: &Setup) -> Vec<Placed> {
    let Some(pipeline) = setup.find("pipelines", &setup.application.pipelines, &used.name) else { return vec![] };
    let labels = || pipeline.components.iter().filter_map(label);
    for unknown in used.settings.keys().filter(|key| !labels().any(|label| label == *key)) {
        let message =
            format!("no component of `{}` has the label `{unknown}`; {}", used.name, suggest(unknown, labels()));
        setup.at("settings").at(unknown).problem(message);
    }
    let own = Setup { location: Location::of(&["pipelines", &used.name, "components"]), ..setup.clone() };
    let placed = pipeline.components.iter().enumerate().filter_map(|(position, plugin)| {
        let mut plugin = plugin.clone();
        match label(&plugin).and_then(|label| used.settings.get_key_value(label)) {
            Some((label, settings)) => {
                plugin.settings.extend(settings.clone());
                place(plugin, &setup.at("settings").at(label))
            }
            None => place(plugin, &own.at(position)),
        }
    });
    let placed: Vec<_> = placed.collect();
    if outbound {
        check_outbound_order(&placed, setup);
    }
    placed
}

/// Checks a pipeline as it is written, whether or not a port uses it. `setup` is at its `components` key.
pub(crate) fn check(components: &[Plugin], setup: &Setup) {
    let mut stages = vec![];
    for (position, plugin) in components.iter().enumerate() {
        if let Some(twice) =
            label(plugin).filter(|_| components[..position].iter().any(|other| label(other) == label(plugin)))
        {
            setup.at(position).at("label").problem(format!("two components have the label `{twice}`"));
        }
        stages.extend(place(plugin.clone(), &setup.at(position)).map(|placed| placed.component.stage));
    }
    if let Some(full) =
        stages.iter().find(|stage| stages.iter().filter(|other| other == stage).count() > MOST_IN_A_STAGE)
    {
        setup.problem(format!("the {full:?} stage holds at most {MOST_IN_A_STAGE} components"));
    }
}

/// A template that gives a Message Type. If that is known already, it is checked now.
pub(crate) fn type_template(text: &str, setup: &Setup) -> Template {
    let template = setup.template(text);
    if let Some(Ok(name)) = template.fixed(Place::Setting).filter(|_| !template.parts().is_empty() || text.is_empty()) {
        setup.find("message_types", &setup.application.message_types, &name);
    }
    template
}

fn place(mut plugin: Plugin, setup: &Setup) -> Option<Placed> {
    let mut common = |key: &str| setup.at(key).read::<Text>(plugin.settings.shift_remove(key)?);
    let (label, when, message_type) = (common("label"), common("when"), common("message_type"));
    let when = when.and_then(|text| setup.at("when").expression(&text));
    let message_type = message_type.map(|text| type_template(&text, &setup.at("message_type")));
    let component = Kind::build(components::kinds(), "a pipeline component", &plugin, setup)?;
    Some(Placed { name: label.as_deref().unwrap_or(&plugin.kind).into(), component, when, message_type })
}

fn label(plugin: &Plugin) -> Option<&str> {
    plugin.settings.get("label").and_then(Json::as_str)
}

fn check_outbound_order(placed: &[Placed], setup: &Setup) {
    let mut past_assembly: Option<&Placed> = None;
    for this in placed {
        match (this.component.stage, past_assembly) {
            (PipelineStage::Assemble, Some(earlier)) => setup.problem(format!(
                "`{}` cannot follow `{}`: an outbound pipeline has at most one assembler, before every encoder",
                this.name, earlier.name
            )),
            (PipelineStage::Assemble | PipelineStage::Encode, _) => past_assembly = Some(this),
            _ => {}
        }
    }
}
