//! An element of a stylesheet, after `use-when`, shadow attributes and the stripping of white space.

use std::rc::Rc;
use std::sync::Arc;

use smol_str::SmolStr;
use xpath::name::{QName, is_blank, ns, trim, words};
use xpath::syntax::Statics;
use xpath::tree::NodeRef;
use xpath::value::Collation;
use xpath::{Result, fail};

use super::grammar;
use crate::program::Place;

pub struct Element {
    pub place: Place,
    pub attributes: Vec<(QName, String)>,
    pub children: Vec<Child>,
    pub inherited: Rc<Inherited>,
}

pub enum Child {
    Text(String),
    Element(Element),
}

/// What the standard attributes of an element and of its ancestors say.
#[derive(Clone, Default)]
pub struct Inherited {
    pub version: f64,
    pub expand_text: bool,
    pub collation: Collation,
    pub element_namespace: SmolStr,
    pub default_mode: Option<QName>,
    pub excluded: Vec<String>,
    pub extensions: Vec<String>,
    pub base_uri: Option<Arc<str>>,
}

impl Child {
    pub fn element(&self) -> Option<&Element> {
        if let Child::Element(element) = self { Some(element) } else { None }
    }

    pub fn is(&self, local: &str) -> bool {
        self.element().is_some_and(|element| element.xsl() == local)
    }

    pub fn is_blank(&self) -> bool {
        matches!(self, Child::Text(text) if is_blank(text))
    }
}

impl Element {
    pub fn node(&self) -> NodeRef<'_> {
        self.place.0.borrow()
    }

    /// The local name of an XSLT element, and nothing for any other.
    pub fn xsl(&self) -> &str {
        if self.node().uri() == ns::XSL { self.node().local_name() } else { "" }
    }

    fn get_in(&self, uri: &str, local: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name.is(uri, local)).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, local: &str) -> Option<&str> {
        self.get_in("", local)
    }

    /// An attribute that is in the XSLT namespace unless the element is.
    pub fn standard(&self, local: &str) -> Option<&str> {
        self.get_in(if self.xsl().is_empty() { ns::XSL } else { "" }, local)
    }

    pub fn flag(&self, local: &str) -> Option<bool> {
        self.standard(local).and_then(grammar::boolean)
    }

    /// The index of an attribute's value among those it may have.
    pub fn choice(&self, local: &str, choices: &[&str]) -> Result<Option<usize>> {
        let Some(value) = self.get(local) else { return Ok(None) };
        match choices.iter().position(|choice| *choice == trim(value)) {
            None => fail!("XTSE0020", "{local} must be one of {}, not \"{value}\"", choices.join(", ")),
            found => Ok(found),
        }
    }

    pub fn forwards(&self) -> bool {
        self.inherited.version > 3.0
    }

    pub fn compatible(&self) -> bool {
        self.inherited.version < 2.0
    }

    /// The children, apart from white space that `xml:space` kept.
    pub fn significant(&self) -> impl Iterator<Item = &Child> {
        self.children.iter().filter(|child| !child.is_blank())
    }

    /// The children, which must all be XSLT elements of these names.
    pub fn only(&self, allowed: &[&str]) -> Result<Vec<&Element>> {
        let check = |child: &'_ Child| child.element().is_some_and(|element| allowed.contains(&element.xsl()));
        if !self.significant().all(check) {
            fail!("XTSE0010", "xsl:{} may hold only xsl:{}", self.xsl(), allowed.join(", xsl:"));
        }
        Ok(self.children.iter().filter_map(Child::element).collect())
    }

    /// Runs `work`, and gives any error this element's place.
    pub fn locate<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        xpath::limits::deep(work).map_err(|error| self.place.mark(error))
    }

    pub fn statics(&self) -> Statics {
        Statics {
            namespaces: self.node().namespaces().map(|(prefix, uri)| (prefix.into(), uri.into())).collect(),
            element_namespace: self.inherited.element_namespace.clone(),
            base_uri: self.inherited.base_uri.clone(),
            collation: self.inherited.collation,
            compatible: self.compatible(),
            decimal_formats: Arc::default(),
        }
    }

    /// Reads a name that is written in an attribute.
    pub fn qname(&self, text: &str) -> Result<QName> {
        self.statics().qname(text, "").map_err(|error| {
            let code = if error.code() == "FONS0004" { "XTSE0280" } else { "XTSE0020" };
            error.recode(code)
        })
    }

    /// The `name` attribute of something that the stylesheet declares.
    pub fn name(&self) -> Result<Option<QName>> {
        self.get("name").map(|text| self.unreserved(text)).transpose()
    }

    pub fn required_name(&self) -> Result<QName> {
        self.name().map(Option::unwrap_or_default)
    }

    pub fn unreserved(&self, text: &str) -> Result<QName> {
        let name = self.qname(text)?;
        let entry = matches!(self.xsl(), "template" | "call-template") && name.is(ns::XSL, "initial-template");
        if is_reserved(&name.uri) && !entry {
            fail!("XTSE0080", "{name} is in a reserved namespace");
        }
        Ok(name)
    }

    /// Applies this element's own standard attributes to what it inherits.
    pub fn inherit(&mut self) -> Result<()> {
        let base = self.get_in(ns::XML, "base");
        if base.is_none() && !grammar::STANDARD.split(' ').any(|name| self.standard(name).is_some()) {
            return Ok(());
        }
        let mut own = Inherited::clone(&self.inherited);
        if base.is_some() {
            own.base_uri = self.node().base_uri();
        }
        if let Some(version) = self.standard("version").filter(|_| self.xsl() != "output") {
            let Some(version) = xpath::value::Decimal::parse(trim(version)) else {
                fail!("XTSE0110", "\"{version}\" is not a version number")
            };
            own.version = version.to_f64();
        }
        if let Some(text) = self.standard("expand-text") {
            let Some(expand) = grammar::boolean(text) else { fail!("XTSE0020", "expand-text must be yes or no") };
            own.expand_text = expand;
        }
        if let Some(list) = self.standard("default-collation") {
            let statics = self.statics();
            let Some(collation) = words(list).find_map(|uri| statics.collation(uri).ok()) else {
                fail!("XTSE0125", "no collation among \"{list}\" is supported")
            };
            own.collation = collation;
        }
        if let Some(uri) = self.standard("xpath-default-namespace") {
            own.element_namespace = trim(uri).into();
        }
        if let Some(mode) = self.standard("default-mode").map(trim) {
            own.default_mode = (mode != "#unnamed").then(|| self.qname(mode)).transpose()?;
        }
        if self.standard("default-validation").is_some_and(|value| !matches!(trim(value), "strip" | "preserve")) {
            fail!("XTSE0020", "default-validation must be strip or preserve");
        }
        own.excluded.extend(self.prefixes("exclude-result-prefixes", ["XTSE0808", "XTSE0809"])?);
        own.extensions.extend(self.prefixes("extension-element-prefixes", ["XTSE1430"; 2])?);
        if let Some(uri) = own.extensions.iter().find(|uri| is_reserved(uri)) {
            fail!("XTSE0085", "{uri} is reserved, and cannot be an extension namespace");
        }
        self.inherited = Rc::new(own);
        Ok(())
    }

    /// The namespaces of a list of prefixes. The codes are for an unknown prefix and for a missing default.
    fn prefixes(&self, attribute: &str, codes: [&str; 2]) -> Result<Vec<String>> {
        let list = self.standard(attribute).unwrap_or("");
        if trim(list) == "#all" && codes[0] != codes[1] {
            return Ok(self.node().namespaces().map(|(_, uri)| uri.into()).collect());
        }
        let resolve = |prefix: &str| match self.node().resolve_prefix(if prefix == "#default" { "" } else { prefix }) {
            Some(uri) => Ok(uri.into()),
            None => {
                fail!(codes[usize::from(prefix == "#default")], "{attribute} names \"{prefix}\", which is not declared")
            }
        };
        words(list).map(resolve).collect()
    }
}

fn is_reserved(uri: &str) -> bool {
    [ns::XSL, ns::FN, ns::MAP, ns::ARRAY, ns::MATH, ns::XML, ns::XS, ns::XSI, ns::ERR, ns::XMLNS].contains(&uri)
}

/// The leading children of one name, and the rest.
pub fn leading<'a>(children: &'a [Child], local: &str) -> (Vec<&'a Element>, &'a [Child]) {
    let run = children.iter().take_while(|child| child.is(local) || child.is_blank()).count();
    let (head, rest) =
        children.split_at(children[..run].iter().rposition(|child| child.is(local)).map_or(0, |last| last + 1));
    (head.iter().filter_map(Child::element).collect(), rest)
}
