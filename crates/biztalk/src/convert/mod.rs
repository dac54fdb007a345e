//! Writes one Application.

mod filter;
mod maps;
mod pipelines;
mod ports;
mod repair;
mod scripts;
mod transport;
mod types;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use model::adapter::Catalogue;
use model::{Json, Limits};
use serde_json::{Map, json};

use crate::ImportedApplication;
use crate::names::{Taken, word};
use crate::plan::Plan;
use crate::report::{Entry, Notes};
use crate::sources::Sources;

#[rustfmt::skip]
const SECTIONS: [&str; 10] = [
    "constants", "authentications", "variables", "ports", "send_port_groups", "pipelines", "maps", "functions",
    "message_types", "schemas",
];

/// The Application so far. Each module of this one adds its own part.
struct Builder<'a> {
    plan: &'a Plan<'a>,
    sources: &'a Sources,
    sections: IndexMap<&'static str, Map<String, Json>>,
    taken: HashMap<&'static str, Taken>,
    /// The report, by section and name in the document.
    lines: IndexMap<(&'static str, String), Line>,
    types: types::Types,
    maps: HashMap<usize, maps::Converted>,
    /// The source of the method that each function stands for.
    functions: HashMap<String, String>,
    endpoints: Vec<ports::Endpoint<'a>>,
    /// The orchestration that each port or group is bound to.
    bound: HashMap<(&'a str, &'a str), &'a str>,
    routes_failures: bool,
    /// Whether some port publishes messages with no type of their own.
    publishes_untyped: bool,
    /// The last part of the name of each property that a filter reads.
    filtered: HashSet<String>,
    /// For a promotion that a message can inherit from what it was made of, the variable that carries it.
    inherited: IndexMap<String, String>,
    /// The name of each constant and pipeline by its content, so that ports share them.
    shared: HashMap<(&'static str, String), String>,
    /// How each folder was first spelled, by its lower case.
    folders: HashMap<String, String>,
    environment: Vec<String>,
}

struct Line {
    kind: &'static str,
    name: String,
    file: String,
    notes: Notes,
}

pub fn convert(
    plan: &Plan,
    sources: &Sources,
    catalogue: &Catalogue,
    limits: &Limits,
) -> (ImportedApplication, Vec<Entry>) {
    let mut builder = Builder {
        plan,
        sources,
        sections: SECTIONS.into_iter().map(|section| (section, Map::new())).collect(),
        taken: HashMap::new(),
        lines: IndexMap::new(),
        types: types::Types::new(),
        maps: HashMap::new(),
        functions: HashMap::new(),
        endpoints: vec![],
        bound: HashMap::new(),
        routes_failures: false,
        publishes_untyped: false,
        filtered: HashSet::new(),
        inherited: IndexMap::new(),
        shared: HashMap::new(),
        folders: HashMap::new(),
        environment: vec![],
    };
    builder.add_schemas();
    builder.add_maps();
    builder.survey_ports();
    builder.add_pipelines();
    builder.add_ports();
    builder.report_the_rest();
    builder.repair(catalogue, limits);
    builder.disable_blocked_ports();

    let document = builder.document();
    let order = |section: &str| SECTIONS.iter().position(|known| *known == section).unwrap_or(SECTIONS.len());
    builder.lines.sort_by(|one, _, other, _| order(one.0).cmp(&order(other.0)));
    let entries = builder.lines.into_values().map(|it| it.notes.entry(Some(&plan.name), it.kind, &it.name, &it.file));
    (ImportedApplication { name: plan.name.clone(), document, environment: builder.environment }, entries.collect())
}

impl Builder<'_> {
    fn document(&self) -> Map<String, Json> {
        let description = match self.plan.file {
            "" => "Imported from a BizTalk project with no bindings.".into(),
            file => format!("Imported from the BizTalk bindings {file}."),
        };
        let top = [("application".into(), json!(self.plan.name)), ("description".into(), json!(description))];
        let filled = self.sections.iter().filter(|(_, section)| !section.is_empty());
        top.into_iter().chain(filled.map(|(key, section)| (key.to_string(), section.clone().into()))).collect()
    }

    fn claim(&mut self, section: &'static str, wanted: &str) -> String {
        self.taken.entry(section).or_default().claim(wanted)
    }

    fn put(&mut self, section: &'static str, name: &str, value: Json) {
        self.sections[section].insert(name.into(), tidy(value));
    }

    /// Adds `value` unless the section has something with the same `content`. Gives its name.
    fn share(&mut self, section: &'static str, wanted: &str, content: String, value: Json) -> String {
        let key = (section, content);
        if let Some(name) = self.shared.get(&key) {
            return name.clone();
        }
        let name = self.claim(section, wanted);
        self.put(section, &name, value);
        self.shared.insert(key, name.clone());
        name
    }

    /// The token of a constant with this value.
    fn constant(&mut self, wanted: &str, value: &str) -> String {
        format!("{{{{Constant.{}}}}}", self.share("constants", &word(wanted), value.into(), value.into()))
    }

    fn report(&mut self, key: (&'static str, &str), kind: &'static str, name: &str, file: &str, notes: Notes) {
        self.lines.insert((key.0, key.1.into()), Line { kind, name: name.into(), file: file.into(), notes });
    }

    /// Orchestrations and parties, which have no counterpart.
    fn report_the_rest(&mut self) {
        let (plan, mut seen) = (self.plan, HashSet::new());
        let instead =
            "Orchestrations do not run here. Rebuild its steps as subscriptions, maps and two-way or loopback ports.";
        let modules = plan.binding.all("ModuleRefCollection/ModuleRef/Services/Service");
        for service in modules.into_iter().filter(|_| plan.is_first) {
            let (name, mut notes) = (service.attribute("Name"), Notes::blocked(instead));
            let ports = service.all("Ports/Port").into_iter().flat_map(|port| port.children());
            let ports: Vec<_> = ports.map(|port| port.attribute("Name")).filter(|name| !name.is_empty()).collect();
            notes.remarks.extend((!ports.is_empty()).then(|| format!("It is bound to {}.", ports.join(", "))));
            self.report(("orchestrations", name), "Orchestration", name, plan.file, notes);
            seen.insert(name);
        }
        for source in self.sources.orchestrations.all.iter().filter(|it| plan.projects.contains(&it.project)) {
            if !seen.contains(source.full_name.as_str()) {
                self.report(
                    ("orchestrations", &source.file),
                    "Orchestration",
                    &source.full_name,
                    &source.file,
                    Notes::blocked(instead),
                );
            }
        }
        for party in plan.binding.at("PartyCollection").children().filter(|_| plan.is_first) {
            let notes =
                Notes::blocked("There are no parties or agreements. Tell partners apart by port or by a promotion.");
            let name = Some(party.attribute("Name")).filter(|name| !name.is_empty()).unwrap_or(party.name());
            self.report(("parties", name), "Party", name, plan.file, notes);
        }
    }
}

/// Leaves out the keys that say nothing: those with null, or with an empty mapping.
fn tidy(value: Json) -> Json {
    match value {
        Json::Object(entries) => {
            let entries = entries.into_iter().map(|(key, value)| (key, tidy(value)));
            entries.filter(|(_, value)| !value.is_null() && value.as_object().is_none_or(|it| !it.is_empty())).collect()
        }
        Json::Array(items) => items.into_iter().map(tidy).collect(),
        other => other,
    }
}

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
