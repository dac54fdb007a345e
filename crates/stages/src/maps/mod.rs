//! Maps, and the Map Assignment that picks one for a message.

mod jq;
mod template;
mod xslt;

pub use jq::transform as transform_with_jq;
pub(crate) use xslt::readable_files;
pub use xslt::transform as transform_with_xslt;

use std::sync::Arc;

use expr::{Template, Value};
use model::document::{self, Language};
use model::{Body, Name, Setup};

use crate::View;
use crate::compile::Artifacts;
use crate::message_type::MessageType;

/// One map language.
pub(crate) trait Mapper: Send + Sync {
    fn apply(&self, view: &View, target: &MessageType) -> Result<Body, String>;
}

pub(crate) struct Map {
    pub name: Name,
    pub target: Arc<MessageType>,
    pub mapper: Box<dyn Mapper>,
    pub reads_clock: bool,
}

#[derive(Default)]
pub(crate) enum Assignment {
    #[default]
    None,
    Typed(Vec<(Name, Arc<Map>)>),
    Universal(Arc<Map>),
}

impl Map {
    pub fn compile(name: &Name, written: &document::Map, artifacts: &Artifacts, setup: &Setup) -> Option<Map> {
        if let Some(source) = &written.source {
            artifacts.message_type(source, &setup.at("source"));
        }
        // One with no target is a part of others, and may make no sense by itself.
        let Some(target) = &written.target else {
            return setup
                .at("target")
                .check((written.language == Language::Xslt).then_some(None).ok_or("`target` is missing"))?;
        };
        let target = artifacts.message_type(target, &setup.at("target"));
        let (mapper, reads_clock) = artifacts.watching_clock(|| match written.language {
            Language::Template => Some(template::compile(written, setup)),
            Language::Jq => jq::compile(written, setup),
            Language::Xslt => xslt::compile(name, written, &artifacts.files, setup),
        });
        Some(Map { name: name.clone(), target: target?, mapper: mapper?, reads_clock })
    }
}

/// A slip in a map must not reach a partner.
fn well_formed(body: Body, target: &MessageType, view: &View, writer: &str) -> Result<Body, String> {
    if target.format.syntax().is_some() {
        target.tree(&body, view.limits().nesting).map_err(|error| format!("in the {writer}'s output, {error}"))?;
    }
    Ok(body)
}

fn bindings(written: &document::Map, setup: &Setup) -> Vec<Template> {
    written.bindings.iter().map(|(name, text)| setup.at("bindings").at(name).template(text)).collect()
}

fn bound(bindings: &[Template], view: &View) -> Result<Vec<Value>, String> {
    bindings.iter().map(|template| template.value(view).map_err(|error| format!("a binding failed: {error}"))).collect()
}

impl Assignment {
    pub fn compile(written: &document::MapAssignment, artifacts: &Artifacts, setup: &Setup) -> Option<Assignment> {
        match (&written.typed, &written.universal) {
            (None, None) => Some(Assignment::None),
            (None, Some(name)) => artifacts.map(name, &setup.at("universal")).map(Assignment::Universal),
            (Some(rows), None) => {
                let rows = rows.iter().filter_map(|(source, name)| {
                    let setup = setup.at("typed").at(source);
                    let stated = setup.application.maps.get(name.as_str()).and_then(|map| map.source.as_ref());
                    if let Some(stated) = stated.filter(|stated| *stated != source) {
                        setup.problem(format!("the map `{name}` reads `{stated}`, not `{source}`"));
                    }
                    let (source, map) = (artifacts.message_type(source, &setup), artifacts.map(name, &setup));
                    Some((source?.name.clone(), map?))
                });
                Some(Assignment::Typed(rows.collect()))
            }
            (Some(_), Some(_)) => {
                setup.problem("a Map Assignment is `typed` or `universal`, not both");
                None
            }
        }
    }

    pub fn pick(&self, message_type: Option<&Name>) -> Option<&Map> {
        match self {
            Assignment::None => None,
            Assignment::Typed(rows) => {
                rows.iter().find(|(source, _)| Some(source) == message_type).map(|(_, map)| &**map)
            }
            Assignment::Universal(map) => Some(map),
        }
    }

    pub fn any(&self, test: impl Fn(&Map) -> bool) -> bool {
        match self {
            Assignment::None => false,
            Assignment::Typed(rows) => rows.iter().any(|(_, map)| test(map)),
            Assignment::Universal(map) => test(map),
        }
    }
}
