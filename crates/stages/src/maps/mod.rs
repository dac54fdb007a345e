//! Maps, and the Map Assignment that picks one for a message.

mod template;

use std::sync::Arc;

use model::document::{self, Language};
use model::{Body, Name, Setup};

use crate::View;
use crate::compile::Artifacts;
use crate::message_type::MessageType;

/// One map language.
pub trait Mapper: Send + Sync {
    fn apply(&self, view: &View, target: &MessageType) -> Result<Body, String>;

    /// Whether it can take long even on a small message, and so must run off the I/O threads.
    fn is_slow(&self) -> bool {
        true
    }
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
        let target = artifacts.message_type(&written.target, &setup.at("target"));
        let (mapper, reads_clock) = artifacts.watching_clock(|| match written.language {
            Language::Template => Some(template::compile(written, setup)),
            Language::Xslt | Language::Jq => {
                setup.at("language").problem("this version has only `template` maps");
                None
            }
        });
        Some(Map { name: name.clone(), target: target?, mapper: mapper?, reads_clock })
    }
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
