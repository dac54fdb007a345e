//! Reads a stylesheet's modules into one list of declarations, and evaluates what is static on the way.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use xpath::eval::{Context, Focus};
use xpath::name::{QName, is_blank, ns};
use xpath::syntax::{Expr, HostCall, Scope, Statics, Target, parse, parse_type};
use xpath::tree::{NodeRef, XmlOptions, parse_xml_with};
use xpath::value::{Collation, Seq, deep_equal};
use xpath::{Error, Limits, Location, Node, NodeKind, ParseError, Result, fail};

use super::element::{Child, Element, Inherited};
use super::expressions::parse_template;
use super::grammar::{self, Role};
use crate::Host;
use crate::library::{self, Callee};
use crate::program::Place;

/// Modules can include each other many times over.
const MAX_MODULES: usize = 2000;
const MAX_DEPTH: usize = 400;
const STATIC_TIME: Duration = Duration::from_secs(10);

pub struct Declaration {
    pub element: Element,
    pub precedence: usize,
    pub lowest_import: usize,
    /// The value of a static variable or parameter.
    pub value: Option<Seq>,
}

#[derive(Default)]
pub struct Modules {
    /// By rising precedence, and then in the order written.
    pub declarations: Vec<Declaration>,
    pub documents: HashMap<String, Node>,
    pub default_mode: Option<QName>,
    /// The stylesheet asks whether functions or elements exist, so it may mention some that do not.
    pub probes: bool,
}

pub fn load(text: &str, uri: &str, host: &dyn Host, parameters: &[(QName, Seq)]) -> Result<Modules> {
    let mut loader = Loader {
        host,
        parameters,
        modules: Modules::default(),
        variables: Vec::new(),
        active: Vec::new(),
        count: 0,
        started: Instant::now(),
        precedence: 0,
        statics: Arc::default(),
    };
    let document = loader.parse(text, uri)?;
    loader.level(&document, uri)?;
    Ok(loader.modules)
}

struct Loader<'a> {
    host: &'a dyn Host,
    parameters: &'a [(QName, Seq)],
    modules: Modules,
    /// The static variables so far, each with its depth of import and whether it is a parameter.
    variables: Vec<(QName, Seq, usize, bool)>,
    /// The modules being read, each with whether it was imported.
    active: Vec<(String, bool)>,
    count: usize,
    started: Instant,
    precedence: usize,
    statics: Arc<Statics>,
}

fn malformed(error: ParseError, uri: &str) -> Error {
    Error::new("XTSE0165", error.message).at(|| Location {
        file: uri.into(),
        line: error.line as u32,
        column: error.column as u32,
    })
}

impl Loader<'_> {
    fn parse(&mut self, text: &str, uri: &str) -> Result<Node> {
        let options = XmlOptions {
            base_uri: Some(uri.into()),
            loaded: true,
            locations: true,
            max_depth: MAX_DEPTH,
            fragment: false,
        };
        let document = parse_xml_with(text, options).map_err(|error| malformed(error, uri))?;
        self.modules.probes |= text.contains("function-available") || text.contains("element-available");
        self.modules.documents.insert(uri.into(), document.clone());
        Ok(document)
    }

    /// Reads a module and those it includes, which share one precedence.
    fn level(&mut self, root: &Node, uri: &str) -> Result<()> {
        let (lowest_import, mut found) = (self.precedence, Vec::new());
        self.module(root, uri, true, &mut found)?;
        let precedence = self.precedence;
        self.modules.declarations.extend(found.into_iter().map(|(element, value)| Declaration {
            element,
            precedence,
            lowest_import,
            value,
        }));
        self.precedence += 1;
        Ok(())
    }

    fn module(
        &mut self,
        root: &Node,
        uri: &str,
        imported: bool,
        found: &mut Vec<(Element, Option<Seq>)>,
    ) -> Result<()> {
        let node =
            root.borrow().elements().next().filter(|_| root.kind() == NodeKind::Document).unwrap_or(root.borrow());
        let inherited = Rc::new(Inherited { version: 3.0, base_uri: node.base_uri(), ..Inherited::default() });
        self.active.push((uri.into(), imported));
        if let Some(element) = self.shallow(node, &inherited)? {
            if self.active.len() == 1 {
                self.modules.default_mode = element.inherited.default_mode.clone();
            }
            element.locate(|| match element.xsl() {
                "stylesheet" | "transform" => {
                    grammar::check(&element).and_then(|()| self.declarations(&element, found))
                }
                "package" => fail!("XTSE0010", "xsl:package is not supported"),
                "" if element.standard("version").is_some() => {
                    self.deep(node, &inherited).map(|element| found.extend(element.map(|element| (element, None))))
                }
                "" => fail!(
                    "XTSE0150",
                    "this is not a stylesheet: its root is {}, which has no xsl:version",
                    node.lexical_name()
                ),
                other => fail!("XTSE0010", "xsl:{other} cannot be the root of a stylesheet"),
            })?;
        }
        self.active.pop();
        Ok(())
    }

    fn declarations(&mut self, root: &Element, found: &mut Vec<(Element, Option<Seq>)>) -> Result<()> {
        root.choice("input-type-annotations", &["preserve", "strip", "unspecified"])?;
        for node in root.node().children() {
            match (node.kind(), node.uri()) {
                (NodeKind::Text, _) if !is_blank(node.text()) => {
                    fail!("XTSE0120", "text is not allowed between declarations")
                }
                (NodeKind::Element, "") => {
                    fail!("XTSE0130", "top-level element {} has no namespace", node.local_name())
                }
                (NodeKind::Element, ns::XSL) if let Some(element) = self.deep(node, &root.inherited)? => {
                    let (keep, value) = element.locate(|| self.declaration(&element, found))?;
                    found.extend(keep.then_some((element, value)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether to keep a top-level element, and its static value.
    fn declaration(
        &mut self,
        element: &Element,
        found: &mut Vec<(Element, Option<Seq>)>,
    ) -> Result<(bool, Option<Seq>)> {
        match (element.xsl(), grammar::find(element.xsl())) {
            ("include" | "import", _) => self.refer(element, found).map(|()| (false, None)),
            ("variable" | "param", _) if element.flag("static") == Some(true) => {
                Ok((true, Some(self.static_variable(element)?)))
            }
            (_, Some((Role::Declaration | Role::Both, _))) => Ok((true, None)),
            ("import-schema", _) => fail!("XTSE1650", "xsl:import-schema is not supported"),
            ("use-package" | "expose", _) => fail!("XTSE0010", "xsl:{} is not supported", element.xsl()),
            _ if element.forwards() => Ok((false, None)),
            (other, _) => fail!("XTSE0010", "xsl:{other} is not a declaration"),
        }
    }

    fn refer(&mut self, element: &Element, found: &mut Vec<(Element, Option<Seq>)>) -> Result<()> {
        let (uri, import) = (
            element.statics().resolve(xpath::name::trim(element.get("href").unwrap_or(""))),
            element.xsl() == "import",
        );
        if let Some(at) = self.active.iter().position(|(active, _)| *active == uri) {
            let through_import = import || self.active[at + 1..].iter().any(|(_, imported)| *imported);
            fail!(if through_import { "XTSE0210" } else { "XTSE0180" }, "\"{uri}\" includes or imports itself");
        }
        self.count += 1;
        if self.count > MAX_MODULES {
            return Err(Error::limit(format!("the stylesheet has more than the limit of {MAX_MODULES} modules")));
        }
        let (file, fragment) = uri.split_once('#').unwrap_or((&uri, ""));
        let mut root = match self.modules.documents.get(file) {
            Some(known) => known.clone(),
            None => {
                let bytes = self
                    .host
                    .read(file)
                    .map_err(|cause| Error::new("XTSE0165", format!("cannot read \"{file}\": {cause}")))?;
                self.parse(&xpath::decode(&bytes, None, true, None).map_err(|error| malformed(error, file))?, file)?
            }
        };
        if !fragment.is_empty() {
            let Some(embedded) = root.borrow().element_with_id(fragment) else {
                fail!("XTSE0165", "\"{file}\" has no element with the ID {fragment}")
            };
            root = embedded.owned();
        }
        if import { self.level(&root, &uri) } else { self.module(&root, &uri, false, found) }
    }

    fn static_variable(&mut self, element: &Element) -> Result<Seq> {
        let (name, parameter, required) =
            (element.required_name()?, element.xsl() == "param", element.flag("required") == Some(true));
        if element.significant().next().is_some() || required && element.get("select").is_some() {
            fail!(
                if element.get("select").is_some() && !required { "XTSE0620" } else { "XTSE0010" },
                "static ${name} cannot have this content or default"
            );
        }
        if element.flag("tunnel") == Some(true)
            || element.get("visibility").is_some_and(|value| value.trim() != "private")
        {
            fail!("XTSE0020", "static ${name} must be private and cannot tunnel");
        }
        self.statics = Arc::new(element.statics());
        let of = element.get("as").map(|text| parse_type(text, self)).transpose()?;
        let supplied =
            self.parameters.iter().find(|(known, _)| parameter && *known == name).map(|(_, value)| value.clone());
        let (value, code) = match (supplied, element.get("select")) {
            (Some(value), _) => (value, "XTTE0590"),
            (None, _) if required => fail!("XTDE0050", "no value is given for the required parameter ${name}"),
            (None, Some(text)) => {
                (self.evaluate(element, |loader| parse(text, loader))?, if parameter { "XTTE0600" } else { "XTTE0570" })
            }
            (None, None) => {
                (if of.is_some() { Seq::Empty } else { "".into() }, if parameter { "XTDE0700" } else { "XTTE0570" })
            }
        };
        let value = of.map_or(Ok(value.clone()), |of| of.coerce(value).map_err(|error| error.recode(code)))?;
        let depth = self.active.iter().filter(|(_, imported)| *imported).count();
        match self.variables.iter().rfind(|(known, ..)| *known == name) {
            Some((_, _, earlier_depth, _)) if *earlier_depth < depth => return Ok(value),
            Some((_, earlier, earlier_depth, kind))
                if *earlier_depth > depth
                    && (*kind != parameter || !deep_equal(earlier, &value, Collation::Codepoint).unwrap_or(false)) =>
            {
                fail!("XTSE3450", "static ${name} differs from an imported one that came before it")
            }
            _ => self.variables.push((name, value.clone(), depth, parameter)),
        }
        Ok(value)
    }

    /// All the static expressions of a stylesheet share one allowance of time.
    fn context(&self) -> Context<'_> {
        let limits =
            Limits { time: STATIC_TIME.saturating_sub(self.started.elapsed()), memory: 64 << 20, ..Limits::default() };
        Context::new(self, limits)
    }

    fn evaluate(&mut self, element: &Element, compile: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Seq> {
        self.statics = Arc::new(Statics { compatible: false, ..element.statics() });
        compile(self)?.eval(&mut self.context(), Focus::default())
    }

    /// An element without its children, unless `use-when` leaves it out.
    fn shallow(&mut self, node: NodeRef<'_>, inherited: &Rc<Inherited>) -> Result<Option<Element>> {
        let attributes =
            node.attributes().map(|attribute| (attribute.name().owned(), attribute.text().into())).collect();
        let mut element =
            Element { place: Place(node.owned()), attributes, children: Vec::new(), inherited: inherited.clone() };
        match self.settle(&mut element) {
            Ok(wanted) => Ok(wanted.then_some(element)),
            Err(error) => Err(element.place.mark(error)),
        }
    }

    fn settle(&mut self, element: &mut Element) -> Result<bool> {
        // The conditions see this element's own standard attributes, whose faults count only if it stays.
        let outer = element.inherited.clone();
        let mut inherited = element.inherit();
        let shadows = element
            .attributes
            .iter()
            .filter(|(name, _)| name.uri.is_empty() && name.local.starts_with('_') && !element.xsl().is_empty());
        let mut shadows: Vec<(QName, String)> = shadows.cloned().collect();
        shadows.sort_by_key(|(name, _)| name.local != "_use-when");
        let conditions = shadows.iter().filter(|(name, _)| name.local == "_use-when").count();
        self.unshadow(element, &shadows[..conditions])?;
        if let Some(test) = element.standard("use-when")
            && !self.evaluate(element, |loader| parse(test, loader))?.truth()?
        {
            return Ok(false);
        }
        if shadows.len() > conditions {
            self.unshadow(element, &shadows[conditions..])?;
            element.inherited = outer;
            inherited = element.inherit();
        }
        inherited.map(|()| true)
    }

    fn unshadow(&mut self, element: &mut Element, shadows: &[(QName, String)]) -> Result<()> {
        for (shadow, template) in shadows {
            self.statics = Arc::new(element.statics());
            let template = parse_template(template, false, |rest| xpath::syntax::parse_prefix(rest, self))?;
            let value = template.eval(&mut self.context(), Focus::default())?.into_owned();
            let name = QName::local(&shadow.local[1..]);
            element.attributes.retain(|(known, _)| *known != name && known != shadow);
            element.attributes.push((name, value));
        }
        Ok(())
    }

    fn deep(&mut self, node: NodeRef<'_>, inherited: &Rc<Inherited>) -> Result<Option<Element>> {
        let Some(mut element) = self.shallow(node, inherited)? else { return Ok(None) };
        if element.forwards()
            && node.uri() == ns::XSL
            && node.parent().is_some_and(|parent| parent.parent() == Some(node.root()))
            && grammar::find(element.xsl()).is_none_or(|(role, _)| matches!(role, Role::Instruction | Role::Part))
        {
            return Ok(Some(element));
        }
        let unknown = element.forwards() && node.uri() == ns::XSL && grammar::find(element.xsl()).is_none();
        for child in node.children() {
            match (child.kind(), element.children.last_mut()) {
                (NodeKind::Text, Some(Child::Text(text))) => text.push_str(child.text()),
                (NodeKind::Text, _) => element.children.push(Child::Text(child.text().into())),
                (NodeKind::Element, _) if !unknown || child.is(ns::XSL, "fallback") => {
                    let child = xpath::limits::deep(|| self.deep(child, &element.inherited))?;
                    element.children.extend(child.map(Child::Element));
                }
                _ => {}
            }
        }
        if element.xsl() != "text" && node.inherited("space") != Some("preserve") {
            element.children.retain(|child| !child.is_blank());
        }
        element.locate(|| grammar::check(&element))?;
        Ok(Some(element))
    }
}

impl Scope for Loader<'_> {
    fn statics(&self) -> &Arc<Statics> {
        &self.statics
    }

    fn variable(&mut self, name: &QName) -> Option<Expr> {
        self.variables.iter().rfind(|(known, ..)| known == name).map(|(_, value, ..)| Expr::Const(value.clone()))
    }

    fn function(&mut self, name: &QName, arity: usize) -> Result<Option<Target>> {
        Ok(xpath::eval::Host::function(self, name, arity, &self.statics))
    }
}

impl xpath::eval::Host for Loader<'_> {
    fn call(&self, _: &mut Context<'_>, call: &HostCall, _: Focus<'_>, arguments: &mut [Seq]) -> Result<Seq> {
        let Callee::Standard(function) = Callee::of(call) else { fail!("XPST0017", "{}() is not static", call.name) };
        library::introspect(function, call, arguments, &|name, arity| self.host.has_function(name, arity))
    }

    fn function(&self, name: &QName, arity: usize, statics: &Arc<Statics>) -> Option<Target> {
        library::find(name, arity, statics).filter(library::is_static)
    }

    fn read(&self, uri: &str) -> Result<Vec<u8>, String> {
        self.host.read(uri)
    }
}
