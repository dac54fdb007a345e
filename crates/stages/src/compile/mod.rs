//! Turns a document into a [`Revision`], or into every problem that it has.

mod names;
mod port;

use std::cell::RefCell;
use std::sync::Arc;

use expr::{Index, Value};
use foldhash::HashMap;
use indexmap::IndexMap;
use model::adapter::Catalogue;
use model::document::{Application, PortKind};
use model::{Json, Limits, Location, Name, Problem, Problems, Setup};

use crate::files::Files;
use crate::functions::Functions;
use crate::maps::Map;
use crate::message_type::MessageType;
use crate::revision::{Revision, Subscription, Variable};
use crate::schemas::Schemas;
use crate::{Port, pipeline};
use names::{Known, Usage};

/// What has been compiled so far, for the parts that refer to it.
pub(crate) struct Artifacts<'a> {
    known: &'a Known<'a>,
    types: HashMap<Name, Arc<MessageType>>,
    maps: HashMap<Name, Arc<Map>>,
    pub files: Arc<Files>,
}

/// `document` has its secrets and the `code` of its files in place.
pub fn compile(document: &Json, catalogue: &Catalogue, limits: &Limits) -> Result<Revision, Vec<Problem>> {
    let problems = Problems::default();
    let read = Application::read(document, &problems);
    let revision = read.map(|application| compile_application(&application, catalogue, limits, &problems));
    let problems = problems.into_vec();
    revision.filter(|_| problems.is_empty()).ok_or(problems)
}

fn compile_application(
    application: &Application,
    catalogue: &Catalogue,
    limits: &Limits,
    problems: &Problems,
) -> Revision {
    let (known, notes) = (Known::new(application, catalogue, problems), RefCell::default());
    // A map or a pipeline may be used on a response side, so it may read the request.
    let names = &known.names(Usage::ResponseSide);
    let top =
        Setup { application, limits, names, problems, notes: &notes, location: Location::default(), two_way: false };
    names::check(&top);

    let functions = Functions::compile(&top.at("functions"));
    let schemas = Schemas::compile(&top.at("schemas"));
    let types = application.message_types.iter().map(|(name, written)| {
        (name.clone(), Arc::new(MessageType::compile(name, written, &schemas, &top.at("message_types").at(name))))
    });
    let files = Arc::new(crate::maps::readable_files(application));
    let mut artifacts = Artifacts { known: &known, types: types.collect(), maps: HashMap::default(), files };
    let maps = application.maps.iter().filter_map(|(name, written)| {
        Some((name.clone(), Arc::new(Map::compile(name, written, &artifacts, &top.at("maps").at(name))?)))
    });
    artifacts.maps = maps.collect();
    for (name, written) in &application.pipelines {
        pipeline::check(&written.components, &top.at("pipelines").at(name).at("components"));
    }
    let ports = application.ports.iter().map(|(name, written)| {
        (name.clone(), port::compile(name, written, catalogue, &artifacts, &top.at("ports").at(name)))
    });
    let ports = ports.collect();
    let subscriptions = subscriptions(&ports, &Setup { names: &known.names(Usage::Subscription), ..top.clone() });
    check_claims(&notes.borrow().claims, problems);

    let variables = application.variables.iter().map(|(name, written)| {
        let default = match &written.default {
            Json::String(text) => {
                top.at("variables").at(name).at("default").fixed(text, expr::Place::Text).map(Value::text)
            }
            other => Some(Value::from_json(other)),
        };
        (name.clone(), Variable { scope: written.scope, default: default.unwrap_or_default() })
    });
    let variables = variables.collect();
    let model::Notes { claims, references } = notes.take();
    Revision {
        name: application.application.clone(),
        limits: limits.clone(),
        max_republishes: application.max_republishes,
        variables,
        index: Index::new(subscriptions.iter().map(|subscription| &subscription.expression)),
        inherited: known.inherited(),
        claims,
        references,
        types: artifacts.types,
        ports,
        functions,
        schemas,
        subscriptions,
    }
}

fn subscriptions(ports: &IndexMap<Name, Port>, top: &Setup) -> Vec<Subscription> {
    let (application, mut subscriptions) = (top.application, vec![]);
    let mut grouped = vec![false; ports.len()];
    let mut of_groups = vec![];
    for (name, group) in &application.send_port_groups {
        let (setup, mut members) = (top.at("send_port_groups").at(name), vec![]);
        for (position, member) in group.ports.iter().enumerate() {
            let setup = setup.at("ports").at(position);
            match setup.find("ports", ports, member).and(ports.get_full(member.as_str())) {
                Some((_, _, port)) if port.kind == PortKind::Receive => {
                    setup.problem(format!("`{member}` is a receive port, which cannot subscribe"))
                }
                Some((index, ..)) if members.contains(&index) => setup.problem(format!("`{member}` is listed twice")),
                Some((index, ..)) => {
                    grouped[index] = true;
                    members.push(index);
                }
                None => {}
            }
        }
        let expression = setup.at("subscription").expression(&group.subscription);
        of_groups.extend(expression.map(|expression| Subscription {
            expression,
            group: Some(name.clone()),
            ports: members,
        }));
    }
    for (index, (name, port)) in
        application.ports.iter().enumerate().filter(|(_, (_, port))| port.kind != PortKind::Receive)
    {
        let setup = top.at("ports").at(name).at("subscription");
        match &port.subscription {
            Some(text) => subscriptions.extend(setup.expression(text).map(|expression| Subscription {
                expression,
                group: None,
                ports: vec![index],
            })),
            None if grouped[index] => {}
            None => setup.problem("the port needs a `subscription`, unless it is in a send port group"),
        }
    }
    subscriptions.extend(of_groups);
    subscriptions
}

fn check_claims(claims: &[(String, Location)], problems: &Problems) {
    let mut first_claims: HashMap<&str, &Location> = HashMap::default();
    for (resource, location) in claims {
        let first = *first_claims.entry(resource).or_insert(location);
        if first != location {
            problems.add(location, format!("{resource} is already taken by {first}"));
        }
    }
}

impl Artifacts<'_> {
    pub fn message_type(&self, name: &str, setup: &Setup) -> Option<Arc<MessageType>> {
        setup.find("message_types", &setup.application.message_types, name).and(self.types.get(name).cloned())
    }

    pub fn map(&self, name: &str, setup: &Setup) -> Option<Arc<Map>> {
        let written = setup.find("maps", &setup.application.maps, name)?;
        if written.target.is_none() && written.language == model::document::Language::Xslt {
            setup.problem(format!("the map `{name}` has no `target`, so it can only be included or read by others"));
        }
        self.maps.get(name).cloned()
    }

    /// Also says whether anything that `compile` compiled calls `now()`.
    pub fn watching_clock<T>(&self, compile: impl FnOnce() -> T) -> (T, bool) {
        let before = self.known.clock_reads();
        (compile(), self.known.clock_reads() > before)
    }
}
