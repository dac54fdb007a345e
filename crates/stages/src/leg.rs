//! The stages of one leg, in their order for each direction.

use expr::{Place, Template, Value};
use indexmap::IndexMap;
use model::document::{self, Text, VariableScope};
use model::{Failure, Message, Name, Setup, Stage};

use crate::Run;
use crate::compile::Artifacts;
use crate::components::{Emitted, Output, PipelineStage};
use crate::maps::Assignment;
use crate::pipeline::{self, Placed};

#[derive(Default)]
pub(crate) struct Leg {
    open: Vec<(Name, Template)>,
    pipeline: Vec<Placed>,
    map: Assignment,
    close: Vec<(Name, Template)>,
    outbound: bool,
    pub slow: bool,
    /// Whether it can assign an application variable.
    pub writes: bool,
}

/// The items that a component made of a message.
pub(crate) struct Items {
    pub count: u64,
    pub items: Box<dyn Iterator<Item = Emitted> + Send>,
    /// The component's position in the pipeline.
    pub made_by: usize,
}

impl Leg {
    pub fn compile(written: &document::Leg, outbound: bool, artifacts: &Artifacts, setup: &Setup) -> Leg {
        let assignments = |key: &str, written: &IndexMap<String, Text>| -> Vec<(Name, Template)> {
            let compile = |(name, text): (&String, &Text)| {
                let setup = setup.at(key).at(name);
                setup.find("variables", &setup.application.variables, name);
                (name.into(), setup.template(text))
            };
            written.iter().map(compile).collect()
        };
        let open = assignments("open_variables", &written.open_variables);
        let close = assignments("close_variables", &written.close_variables);
        let pipeline =
            written.pipeline.as_ref().map(|used| pipeline::compile_use(used, outbound, &setup.at("pipeline")));
        let map = written.map.as_ref().and_then(|map| Assignment::compile(map, artifacts, &setup.at("map")));
        let (pipeline, map) = (pipeline.unwrap_or_default(), map.unwrap_or_default());

        let variables = &setup.application.variables;
        let is_shared = |name: &Name| variables.get(name).is_some_and(|v| v.scope == VariableScope::Application);
        let writes = open.iter().chain(&close).any(|(name, _)| is_shared(name))
            || pipeline.iter().any(|placed| placed.component.assigns_variables) && variables.keys().any(is_shared);
        let slow = pipeline.iter().any(|placed| placed.component.slow);
        Leg { open, pipeline, map, close, outbound, slow, writes }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.pipeline.is_empty() && !self.map.any(|_| true) && self.close.is_empty()
    }

    pub fn maps_read_clock(&self) -> bool {
        self.map.any(|map| map.reads_clock)
    }

    /// Takes `message` through the leg, from its start or, for an item of a split, from the component at `from`.
    /// It stops early if a component makes items. After a failure, `message` is as far as it got.
    pub fn run(&self, run: &mut Run, message: &mut Message, from: usize) -> Result<Option<Items>, Failure> {
        if from == 0 {
            self.open(run, message)?;
            if self.outbound {
                self.run_map(run, message)?;
            }
        }
        for (position, placed) in self.pipeline.iter().enumerate().skip(from) {
            let failed = |cause: String| Failure::named(Stage::Pipeline, &placed.name, cause);
            if let Some(when) = &placed.when
                && !when.holds(&run.view(message)).map_err(|error| failed(error.into()))?
            {
                continue;
            }
            match (placed.component.apply)(&run.view(message)).map_err(failed)? {
                Output::One(emitted) => {
                    run.remember_ancestor(message);
                    self.take_emitted(run, message, emitted, position)?;
                }
                Output::Items { count, .. } if count > run.revision().limits.split_items => {
                    let limit = run.revision().limits.split_items;
                    return Err(failed(format!("{count} items are more than the `split_items` limit of {limit}")));
                }
                Output::Items { count, items } => {
                    run.remember_ancestor(message);
                    run.step(Stage::Pipeline, message).detail = Some(arcstr::format!("{}: {count} items", placed.name));
                    return Ok(Some(Items { count, items, made_by: position }));
                }
            }
        }
        if message.envelope.message_type.is_none() {
            let cause =
                "the message has no type; give the port an `adapter_message_type`, or classify it in a pipeline";
            return Err(Failure::new(Stage::Pipeline, cause));
        }
        if !self.outbound {
            self.run_map(run, message)?;
        }
        assign_all(run, message, &self.close, Stage::CloseVariables)?;
        Ok(None)
    }

    pub fn open(&self, run: &mut Run, message: &mut Message) -> Result<(), Failure> {
        assign_all(run, message, &self.open, Stage::OpenVariables)
    }

    /// Makes what the component at `position` emitted the current message.
    pub fn take_emitted(
        &self,
        run: &mut Run,
        message: &mut Message,
        emitted: Emitted,
        position: usize,
    ) -> Result<(), Failure> {
        let placed = &self.pipeline[position];
        let failed = |cause: String| Failure::named(Stage::Pipeline, &placed.name, cause);
        let changed = !emitted.body.is_same(&message.body);
        message.body = emitted.body;
        for (name, value) in emitted.variables {
            assign(run, message, &name, value).map_err(failed)?;
        }
        let stated = match (emitted.message_type, &placed.message_type) {
            (None, Some(template)) => {
                template.render(&run.view(message), Place::Setting).map(|name| Some(name.into())).map_err(String::from)
            }
            (stated, _) => Ok(stated),
        };
        let retyped = stated.and_then(|stated: Option<Name>| {
            stated.map(|name| run.revision().message_type(&name).map(|known| known.name.clone())).transpose()
        });
        // A bad item takes its type too, so that it can be mended and resumed.
        if let Ok(Some(name)) = &retyped {
            message.envelope.message_type = Some(name.clone());
        }
        let current = message.envelope.message_type.as_ref().and_then(|name| run.revision().types.get(name));
        if let Some((known, written)) = current.zip(emitted.written) {
            let is_read_in = placed.component.stage == PipelineStage::Disassemble;
            message.body = known.adopt(&message.body, written, is_read_in).map_err(failed)?;
        }
        emitted.error.map_or(retyped, Err).map_err(failed)?;
        let step = run.step(Stage::Pipeline, message);
        (step.detail, step.body) = (Some(placed.name.clone()), changed.then(|| message.body.clone()));
        Ok(())
    }

    fn run_map(&self, run: &mut Run, message: &mut Message) -> Result<(), Failure> {
        let Some(map) = self.map.pick(message.envelope.message_type.as_ref()) else { return Ok(()) };
        let body = map
            .mapper
            .apply(&run.view(message), &map.target)
            .map_err(|cause| Failure::named(Stage::Map, &map.name, cause))?;
        run.remember_ancestor(message);
        (message.body, message.envelope.message_type) = (body, Some(map.target.name.clone()));
        let step = run.step(Stage::Map, message);
        (step.detail, step.body) = (Some(map.name.clone()), Some(message.body.clone()));
        Ok(())
    }
}

fn assign_all(
    run: &mut Run,
    message: &mut Message,
    assignments: &[(Name, Template)],
    stage: Stage,
) -> Result<(), Failure> {
    for (name, template) in assignments {
        let value = template.value(&run.view(message)).map_err(String::from);
        value
            .and_then(|value| assign(run, message, name, value))
            .map_err(|cause| Failure::named(stage, name, cause))?;
    }
    if !assignments.is_empty() {
        run.step(stage, message);
    }
    Ok(())
}

fn assign(run: &mut Run, message: &mut Message, name: &Name, value: Value) -> Result<(), String> {
    match run.revision().variables.get(name).map(|variable| variable.scope) {
        Some(VariableScope::Flow) => message.envelope.variables.set(name, value),
        Some(VariableScope::Application) if value.is_missing() => {}
        Some(VariableScope::Application) => run.around.variables.set(name, value),
        None => return Err(format!("{} is not a variable of this Application", expr::quote(name))),
    }
    Ok(())
}
