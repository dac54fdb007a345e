//! Which tokens an Application has, and which names it may give.

use std::cell::{Cell, RefCell};

use expr::{Error, Names, Namespaces, Source, Token, Value};
use foldhash::HashMap;
use model::adapter::Catalogue;
use model::document::Application;
use model::{Location, Name, Problems, Setup, suggest};

const LONGEST_NAME: usize = 128;

pub(crate) struct Known<'a> {
    application: &'a Application,
    problems: &'a Problems,
    context: Vec<&'static str>,
    namespaces: Vec<Namespaces>,
    inherited: RefCell<HashMap<Name, Vec<Name>>>,
    clock_reads: Cell<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Usage {
    Subscription,
    Leg,
    /// Where a request may be waiting.
    ResponseSide,
}

pub(crate) struct KnownFor<'a> {
    known: &'a Known<'a>,
    usage: Usage,
}

impl<'a> Known<'a> {
    pub fn new(application: &'a Application, catalogue: &Catalogue, problems: &'a Problems) -> Known<'a> {
        let declaring = application.message_types.iter().filter(|(_, written)| !written.namespaces.is_empty());
        let namespaces = declaring.map(|(name, written)| Namespaces {
            message_type: name.clone(),
            prefixes: written.namespaces.clone().into_iter().collect(),
        });
        let mut context: Vec<_> = catalogue.context().collect();
        context.sort_unstable();
        context.dedup();
        Known {
            application,
            problems,
            context,
            namespaces: namespaces.collect(),
            inherited: RefCell::default(),
            clock_reads: Cell::new(0),
        }
    }

    pub fn names(&'a self, usage: Usage) -> KnownFor<'a> {
        KnownFor { known: self, usage }
    }

    pub fn inherited(&self) -> HashMap<Name, Vec<Name>> {
        self.inherited.take()
    }

    pub fn clock_reads(&self) -> usize {
        self.clock_reads.get()
    }

    /// Passes if `name` is one of `known`, or has a problem of its own that is reported already.
    fn require<'n>(
        &self,
        what: &str,
        section: &str,
        name: &str,
        known: impl Iterator<Item = &'n Name> + Clone,
    ) -> expr::Result<()> {
        if known.clone().any(|known| known == name) || self.problems.was_dropped(&Location::of(&[section, name])) {
            return Ok(());
        }
        Err(Error(format!("there is no {what} `{name}`; {}", suggest(name, known.map(Name::as_str)))))
    }

    fn require_promotion(&self, message_type: Option<&Name>, name: &str) -> expr::Result<()> {
        let types = &self.application.message_types;
        if let Some(message_type) = message_type {
            self.require("Message Type", "message_types", message_type, types.keys())?;
        }
        if self.problems.any_dropped("message_types") {
            return Ok(());
        }
        let candidates = types.iter().filter(|(known, _)| message_type.is_none_or(|wanted| wanted == *known));
        let what = message_type.map_or("promotion".into(), |message_type| format!("{message_type} promotion"));
        self.require(&what, "message_types", name, candidates.flat_map(|(_, written)| written.promotions.keys()))
    }

    fn require_context(&self, name: &str) -> expr::Result<()> {
        let covers = |known: &&str| known.strip_suffix('*').map_or(*known == name, |group| name.starts_with(group));
        if self.context.iter().any(covers) {
            return Ok(());
        }
        Err(Error(format!("no adapter sets `Context.{name}`; {}", suggest(name, self.context.iter().copied()))))
    }
}

impl Names for KnownFor<'_> {
    fn token(&self, token: &Token) -> expr::Result<Option<Value>> {
        let (known, application) = (self.known, self.known.application);
        if token.request && self.usage != Usage::ResponseSide {
            return Err(Error(
                "`Request` tokens can be used only on the response side of a two-way receive port".into(),
            ));
        }
        match &token.source {
            Source::Constant(name) => {
                known.require("constant", "constants", name, application.constants.keys())?;
                return Ok(application.constants.get(name).map(Value::from_json));
            }
            Source::Variable(name) => known.require("variable", "variables", name, application.variables.keys())?,
            Source::Context(name) => known.require_context(name)?,
            Source::Promoted { message_type, name } => {
                known.require_promotion(message_type.as_ref(), name)?;
                if let Some(message_type) = message_type.clone().filter(|_| self.usage != Usage::Subscription) {
                    let mut inherited = known.inherited.borrow_mut();
                    let names = inherited.entry(message_type).or_default();
                    names.extend((!names.contains(name)).then(|| name.clone()));
                }
            }
            _ => {}
        }
        Ok(None)
    }

    fn function(&self, name: &str) -> expr::Result<()> {
        let custom = self.known.application.functions.keys();
        let built_in: Vec<Name> = expr::built_in_functions().filter(|known| *known != name).map(Name::from).collect();
        self.known.require("function", "functions", name, custom.chain(&built_in))
    }

    fn namespaces(&self) -> &[Namespaces] {
        &self.known.namespaces
    }

    fn reads_clock(&self) {
        self.known.clock_reads.update(|reads| reads + 1);
    }
}

/// Checks that every name can stand in a URL or, where it is used so, in a token.
pub(super) fn check(top: &Setup) {
    let application = top.application;
    check_label(&application.application, &top.at("application"));
    let labels = [
        ("authentications", application.authentications.keys().collect::<Vec<_>>()),
        ("schemas", application.schemas.keys().collect()),
        ("message_types", application.message_types.keys().collect()),
        ("maps", application.maps.keys().collect()),
        ("pipelines", application.pipelines.keys().collect()),
        ("ports", application.ports.keys().collect()),
        ("send_port_groups", application.send_port_groups.keys().collect()),
    ];
    for (section, names) in labels {
        names.into_iter().for_each(|name| check_label(name, &top.at(section).at(name)));
    }
    application.constants.keys().for_each(|name| check_word(name, &top.at("constants")));
    application.variables.keys().for_each(|name| check_word(name, &top.at("variables")));
    application.functions.keys().for_each(|name| check_word(name, &top.at("functions")));
    for (message_type, written) in &application.message_types {
        let setup = top.at("message_types").at(message_type).at("promotions");
        written.promotions.keys().for_each(|name| check_word(name, &setup));
    }
}

fn check_label(name: &str, setup: &Setup) {
    let forbidden = |character: char| character.is_control() || "/\\{}".contains(character);
    if name.trim_matches('.').is_empty()
        || name.trim() != name
        || name.chars().count() > LONGEST_NAME
        || name.contains(forbidden)
    {
        setup.problem(format!(
            "a name has 1 to {LONGEST_NAME} characters, with no slash, no brace and no space at either end"
        ));
    }
}

fn check_word(name: &str, section: &Setup) {
    let is_part =
        |part: &str| !part.is_empty() && part.chars().all(|character| character.is_alphanumeric() || character == '_');
    if !name.split('-').all(is_part) || !name.split('-').skip(1).all(|part| part.starts_with(char::is_alphabetic)) {
        section
            .at(name)
            .problem("this name is used in tokens, so it may have only letters, digits, `_`, and `-` before a letter");
    }
}
