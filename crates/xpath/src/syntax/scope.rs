//! The static context.

use std::sync::Arc;

use smol_str::SmolStr;

use super::Expr;
use crate::format::DecimalFormat;
use crate::name::{QName, ns, split_qname, trim};
use crate::value::{Collation, SeqType};
use crate::{Result, fail};

/// What the host tells the compiler about names.
pub trait Scope {
    fn statics(&self) -> &Arc<Statics>;

    /// The first slot of the frame that the host's own variables do not use.
    fn first_slot(&self) -> usize {
        0
    }

    /// An [`Expr::Local`], [`Expr::Global`] or constant.
    fn variable(&mut self, name: &QName) -> Option<Expr>;

    /// A function of the host's. It is asked before the built-in library.
    fn function(&mut self, _name: &QName, _arity: usize) -> Result<Option<Target>> {
        Ok(None)
    }
}

/// A host's function, as the compiler sees it.
#[derive(Clone, Debug)]
pub struct Target {
    pub parameters: Vec<SeqType>,
    pub result: SeqType,
    /// What a call becomes. An [`Expr::Host`] is given the call's arguments.
    pub call: Expr,
}

/// The parts of the static context that functions also read at run time.
#[derive(Clone, Debug, Default)]
pub struct Statics {
    /// Prefixes and their URIs. Later ones win.
    pub namespaces: Vec<(SmolStr, SmolStr)>,
    pub element_namespace: SmolStr,
    pub base_uri: Option<Arc<str>>,
    pub collation: Collation,
    /// XPath 1.0 compatibility mode.
    pub compatible: bool,
    /// `None` names the default format.
    pub decimal_formats: Arc<Vec<(Option<QName>, DecimalFormat)>>,
}

impl Statics {
    /// A context that declares `xs`, `xsi`, `fn`, `map`, `array`, `math` and `err`, and then `namespaces`, in which the
    /// empty prefix sets the default element namespace.
    pub fn standard(namespaces: &[(&str, &str)]) -> Statics {
        let usual = [
            ("xs", ns::XS),
            ("xsi", ns::XSI),
            ("fn", ns::FN),
            ("map", ns::MAP),
            ("array", ns::ARRAY),
            ("math", ns::MATH),
            ("err", ns::ERR),
        ];
        let namespaces = usual.iter().chain(namespaces).map(|&(prefix, uri)| (prefix.into(), uri.into())).collect();
        let statics = Statics { namespaces, ..Statics::default() };
        Statics { element_namespace: statics.namespace("").unwrap_or("").into(), ..statics }
    }

    pub fn namespace(&self, prefix: &str) -> Option<&str> {
        let declared = self.namespaces.iter().rfind(|(known, _)| known == prefix).map(|(_, uri)| uri.as_str());
        declared.or((prefix == "xml").then_some(ns::XML))
    }

    /// Reads `prefix:local`, `Q{uri}local`, or a plain name in `default_uri`. Fails with `FOCA0002` if it is none of
    /// these, and with `FONS0004` for an unknown prefix.
    pub fn qname(&self, text: &str, default_uri: &str) -> Result<QName> {
        let text = trim(text);
        match split_qname(text) {
            Some(("", local)) => Ok(QName::new("", default_uri, local)),
            Some((prefix, local)) => match self.namespace(prefix) {
                Some(uri) => Ok(QName::new(prefix, uri, local)),
                None => fail!("FONS0004", "prefix \"{prefix}\" is not declared"),
            },
            None if let Some(name) = QName::from_expanded(text) => Ok(name),
            None => fail!("FOCA0002", "\"{text}\" is not a valid name"),
        }
    }

    /// Resolves a reference against the base URI, if there is one.
    pub fn resolve(&self, reference: &str) -> String {
        self.base_uri.as_ref().map_or_else(|| reference.into(), |base| crate::uri::resolve(base, reference))
    }

    pub fn collation(&self, uri: &str) -> Result<Collation> {
        match Collation::from_uri(uri).or_else(|| Collation::from_uri(&self.resolve(uri))) {
            Some(collation) => Ok(collation),
            None => fail!("FOCH0002", "collation \"{uri}\" is not supported"),
        }
    }
}

/// A scope with no functions of its own. Its variables take the first slots of the frame, in order.
#[derive(Clone, Debug, Default)]
pub struct BasicScope {
    pub statics: Arc<Statics>,
    pub variables: Vec<QName>,
}

impl Scope for BasicScope {
    fn statics(&self) -> &Arc<Statics> {
        &self.statics
    }

    fn first_slot(&self) -> usize {
        self.variables.len()
    }

    fn variable(&mut self, name: &QName) -> Option<Expr> {
        self.variables.iter().rposition(|known| known == name).map(Expr::Local)
    }
}
