//! What a port, adapter or component is given to compile its settings with.

use std::cell::RefCell;
use std::ops::Range;

use expr::{Artifact, Expression, Names, Place, Template};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use crate::document::{self, Application, Authentication, Reference};
use crate::{Json, Limits, Location, Name, Problems, suggest};

/// A place in the document being compiled. Whatever is wrong is reported at that place and compiling goes on, so that
/// one save lists every problem. What is built after a problem is thrown away, and so may be incomplete.
#[derive(Clone)]
pub struct Setup<'a> {
    pub application: &'a Application,
    pub limits: &'a Limits,
    pub names: &'a dyn Names,
    pub problems: &'a Problems,
    pub notes: &'a RefCell<Notes>,
    pub location: Location,
    /// Whether the port being compiled is two-way.
    pub two_way: bool,
}

/// What compiling learns about a document on the way.
#[derive(Debug, Default)]
pub struct Notes {
    /// What ports have claimed with [`Setup::exclusive`].
    pub claims: Vec<(String, Location)>,
    pub references: Vec<Reference>,
}

/// Passes questions on, and notes the references in one text.
struct Noting<'a>(&'a Setup<'a>, &'a str);

impl<'a> Setup<'a> {
    pub fn at(&self, key: impl ToString) -> Setup<'a> {
        Setup { location: self.location.at(key), ..self.clone() }
    }

    pub fn problem(&self, message: impl Into<String>) {
        self.problems.add(&self.location, message);
    }

    /// Reports the error, if there is one.
    pub fn check<T>(&self, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|error| self.problem(error.to_string())).ok()
    }

    /// Reads settings into their typed config.
    pub fn read<T: DeserializeOwned>(&self, settings: Json) -> Option<T> {
        document::read_leniently(settings, &self.location, &self.application.constants, self.problems)
    }

    pub fn template(&self, text: &str) -> Template {
        self.report(Template::compile(text, &Noting(self, text))).unwrap_or_default()
    }

    pub fn expression(&self, text: &str) -> Option<Expression> {
        self.report(Expression::compile(text, &Noting(self, text)))
    }

    /// A setting that is needed before there is a message, and so may hold no tokens but constants.
    pub fn fixed(&self, text: &str, place: Place) -> Option<String> {
        let rendered = self.report(Template::compile(text, &Noting(self, text)))?.fixed(place);
        let varies = || expr::Error("only constants can be used here, since there is no message yet".into());
        self.check(rendered.unwrap_or_else(|| Err(varies())))
    }

    /// Reads a [`Setup::fixed`] setting. `what` says what it should be, such as "a date like 2030-01-31".
    pub fn parse<T>(&self, text: &str, what: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.fixed(text, Place::Setting)?;
        self.check(parse(text.trim()).ok_or_else(|| format!("{} is not {what}", expr::quote(&text))))
    }

    pub fn authentication(&self, name: &str) -> Option<&'a Authentication> {
        self.find("authentications", &self.application.authentications, name)
    }

    /// Looks up `name` in `artifacts`, which is the document's `section`.
    pub fn find<'t, T>(&self, section: &str, artifacts: &'t IndexMap<Name, T>, name: &str) -> Option<&'t T> {
        self.note(section, name, None);
        let found = artifacts.get(name);
        if found.is_none() && !self.problems.was_dropped(&Location::of(&[section, name])) {
            self.problem(format!(
                "`{name}` is not in `{section}`; {}",
                suggest(name, artifacts.keys().map(Name::as_str))
            ));
        }
        found
    }

    /// Claims something that only one port on the server may have, such as `POST /orders`.
    pub fn exclusive(&self, resource: String) {
        self.notes.borrow_mut().claims.push((resource, self.location.clone()));
    }

    fn note(&self, section: &str, name: &str, span: Option<Range<usize>>) {
        let reference = Reference { section: section.into(), name: name.into(), location: self.location.clone(), span };
        self.notes.borrow_mut().references.push(reference);
    }

    fn report<T>(&self, compiled: Result<T, Vec<expr::Error>>) -> Option<T> {
        compiled.map_err(|errors| errors.into_iter().for_each(|error| self.problem(error.0))).ok()
    }
}

impl Names for Noting<'_> {
    fn token(&self, token: &expr::Token) -> expr::Result<Option<expr::Value>> {
        self.0.names.token(token)
    }

    fn function(&self, name: &str) -> expr::Result<()> {
        self.0.names.function(name)
    }

    fn namespaces(&self) -> &[expr::Namespaces] {
        self.0.names.namespaces()
    }

    fn reads_clock(&self) {
        self.0.names.reads_clock();
    }

    fn refers(&self, to: Artifact, span: Range<usize>) {
        let section = match to {
            Artifact::Constant => "constants",
            Artifact::Variable => "variables",
            Artifact::MessageType => "message_types",
            Artifact::Function => "functions",
            Artifact::Port => "ports",
        };
        self.0.note(section, &self.1[span.clone()], Some(span));
    }
}
