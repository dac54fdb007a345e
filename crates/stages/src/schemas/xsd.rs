//! XML Schema 1.0 and 1.1.

use std::sync::{Arc, OnceLock};

use expr::Syntax;
use model::Name;
use xpath::Node;
use xpath::name::ns::XS;
use xpath::tree::NodeRef;
use xsd_schema::parser::resolver::{EmbeddedLoader, SchemaLoader};
use xsd_schema::validation::errors::PathStep;
use xsd_schema::validation::{
    SchemaValidator, SchemaValidity, ValidationError, ValidationFlags, ValidationSink, ValidationWarning,
    drive_quick_xml,
};
use xsd_schema::xml::ParseLimits;
use xsd_schema::{LocationRequest, SchemaError, SchemaResolver, SchemaResult, SchemaSet, SchemaSetBuilder};

use super::screen::Screen;
use super::shape::{Shape, Shapes};
use super::{Built, MOST_FAULTS, Validator};
use crate::View;
use crate::effort::long_work;
use crate::files::{Files, shown};
use crate::formats::xml::without_declaration;
use crate::pool::Pool;

/// The screen needs a tree, which the full validator does without.
const LARGEST_SCREENED: usize = 16 << 20;

/// An Application's XSDs, each with its parsed root element.
#[derive(Debug)]
struct Library {
    files: Files,
    roots: Vec<Result<Node, String>>,
}

#[derive(Debug)]
struct Loader(Arc<Library>);

struct Xsd {
    library: Arc<Library>,
    /// The positions of the schema, first, and of all that it refers to.
    members: Vec<usize>,
    idle: Pool<Compiled>,
    shapes: OnceLock<Shapes>,
    /// Set once the schema is known to compile.
    screen: OnceLock<Screen>,
}

self_cell::self_cell!(
    struct Compiled {
        owner: SchemaSet,
        #[not_covariant]
        dependent: SchemaValidator,
    }
);

// SAFETY: the validator is not `Send` only because it refers to its set, which is `Send` but not `Sync`. That reference
// is the only one, and the two always move together.
#[expect(unsafe_code, reason = "each thread would otherwise compile every schema anew")]
unsafe impl Send for Compiled where SchemaSet: Send {}

struct Faults<'a>(&'a mut Vec<String>);

pub(super) fn compile(files: Files) -> Vec<(Name, Built)> {
    let root = |code: &str| {
        let root = Syntax::Xml.parse(code, 256).map_err(|error| format!("the schema {error}"))?.first_child_element();
        root.filter(|root| root.borrow().is(XS, "schema")).ok_or("the root element is not `xs:schema`".to_owned())
    };
    let library = Arc::new(Library { roots: files.iter().map(|file| root(&file.code)).collect(), files });
    let members: Vec<_> = (0..library.roots.len()).map(|position| library.closure(position)).collect();
    let build = |position: usize| -> Built {
        let own = members[position].clone()?;
        let mut xsd = Xsd {
            library: library.clone(),
            members: own,
            idle: Pool::of(None),
            shapes: OnceLock::new(),
            screen: OnceLock::new(),
        };
        // A part of another schema may lean on that one's other parts, and is checked with it.
        let includes_it = |other: &Vec<usize>| other.contains(&position) && !xsd.members.contains(&other[0]);
        if !members.iter().flatten().any(includes_it) {
            xsd.idle = Pool::of(Some(xsd.build()?));
        }
        Ok(Box::new(xsd))
    };
    library.files.iter().enumerate().map(|(position, file)| (file.name.clone(), build(position))).collect()
}

impl Library {
    fn address(&self, position: usize) -> &str {
        self.files.iter().nth(position).map_or("", |file| &file.address)
    }

    /// The schemas that a directive means. An import whose location fits none takes those of its namespace.
    fn resolve(&self, location: Option<&str>, base: &str, namespace: Option<&str>) -> Result<Vec<usize>, String> {
        let absolute = |location: &str| xpath::uri::resolve(base, &location.replace('\\', "/"));
        let located = location.map(|location| self.files.find(&absolute(location)));
        if let Some(Ok(found)) = &located {
            return Ok(self.files.iter().position(|file| file.name == found.name).into_iter().collect());
        }
        let targets = |position: &usize| {
            let root = self.roots[*position].as_ref();
            namespace.is_some() && root.is_ok_and(|root| root.borrow().attribute("", "targetNamespace") == namespace)
        };
        let of_namespace: Vec<_> = (0..self.roots.len()).filter(targets).collect();
        match located {
            Some(Err(error)) if of_namespace.is_empty() && built_in(namespace).is_none() => Err(error),
            _ => Ok(of_namespace),
        }
    }

    fn closure(&self, first: usize) -> Result<Vec<usize>, String> {
        let (mut members, mut next) = (vec![first], 0);
        while let Some(&member) = members.get(next) {
            let within = |cause: &String| match next {
                0 => cause.clone(),
                _ => format!("in {}: {cause}", shown(self.address(member))),
            };
            let root = self.roots[member].as_ref().map_err(within)?.borrow();
            let directives = ["import", "include", "redefine", "override"];
            for directive in root.elements().filter(|child| directives.contains(&child.local_name())) {
                let [location, namespace] = ["schemaLocation", "namespace"].map(|name| directive.attribute("", name));
                for found in self.resolve(location, self.address(member), namespace).map_err(|cause| within(&cause))? {
                    members.extend((!members.contains(&found)).then_some(found));
                }
            }
            next += 1;
        }
        Ok(members)
    }
}

fn built_in(namespace: Option<&str>) -> Option<&'static str> {
    match namespace? {
        "http://www.w3.org/XML/1998/namespace" => Some("embedded://xml.xsd"),
        "http://www.w3.org/1999/xlink" => Some("embedded://xlink.xsd"),
        _ => None,
    }
}

impl Xsd {
    fn documents(&self) -> Vec<NodeRef<'_>> {
        self.members.iter().filter_map(|member| self.library.roots[*member].as_ref().ok()).map(Node::borrow).collect()
    }

    fn build(&self) -> Result<Compiled, String> {
        let invalid = |error: SchemaError| shown(&format!("this is not a valid XSD: {error}"));
        let (mut builder, library) =
            (SchemaSetBuilder::xsd11_with_loader(Box::new(Loader(self.library.clone()))), self.library.clone());
        builder.set_location_rewriter(move |request: &LocationRequest<'_>, _: &SchemaResolver| {
            request.kind?;
            let found = library.resolve(Some(request.location), request.base_uri, request.namespace).ok()?;
            found.first().map(|position| library.address(*position)).or(built_in(request.namespace)).map(String::from)
        });
        builder.try_add(self.library.address(self.members[0])).map_err(invalid)?;
        // No directive leads to a schema that is imported by its namespace alone.
        for import in self.documents().into_iter().flat_map(NodeRef::elements).filter(|child| child.is(XS, "import")) {
            if import.attribute("", "schemaLocation").is_none() {
                for found in self.library.resolve(None, "", import.attribute("", "namespace"))? {
                    builder.try_add(self.library.address(found)).map_err(invalid)?;
                }
            }
        }
        let compiled = builder.compile().map_err(invalid)?;
        self.screen.get_or_init(|| Screen::read(&self.documents()).unwrap_or_default());
        let flags = ValidationFlags::default();
        Ok(Compiled::new(compiled.into_schema_set(), |set| SchemaValidator::new_fragment_buffer(set, flags)))
    }
}

impl Validator for Xsd {
    fn faults(&self, view: &View) -> Result<Vec<String>, String> {
        let screen = self.screen.get().filter(|_| view.message.body.bytes().len() <= LARGEST_SCREENED);
        if screen.is_some_and(|screen| view.tree_as(Syntax::Xml).is_ok_and(|tree| screen.passes(tree.borrow()))) {
            return Ok(vec![]);
        }
        let text = view.text_as(true)?;
        // The library reads no DTD, so its entities and defaults are put in first.
        let expanded = text.contains("<!DOCTYPE").then(|| view.tree_as(Syntax::Xml).map(|tree| tree.to_xml()));
        let expanded = expanded.transpose()?;
        let text = expanded.as_deref().unwrap_or(without_declaration(&text));
        let compiled = self.idle.take().map_or_else(|| long_work(|| self.build()), Ok)?;
        let mut faults = vec![];
        let outcome = compiled.with_dependent(|set, validator| {
            let mut runtime = validator.start_run(Faults(&mut faults));
            runtime.set_parse_limits(ParseLimits::none().with_max_depth(view.limits().nesting));
            drive_quick_xml(text.as_bytes(), &mut runtime, set)
        });
        self.idle.give_back(compiled);
        match outcome {
            Ok(outcome) if faults.is_empty() && outcome.root_validity != Some(SchemaValidity::Valid) => {
                view.tree_as(Syntax::Xml).map(|_| vec!["the schema does not declare its root element".into()])
            }
            Ok(_) => Ok(faults),
            // Our own parser names the line.
            Err(error) => view.tree_as(Syntax::Xml).and(Err(format!("the body cannot be read as XML: {error}"))),
        }
    }

    fn shape(&self) -> Option<Shape<'_>> {
        Some(self.shapes.get_or_init(|| Shapes::read(&self.documents())).document())
    }
}

impl SchemaLoader for Loader {
    fn load(&self, location: &str) -> SchemaResult<String> {
        if EmbeddedLoader.can_load(location) {
            return EmbeddedLoader.load(location);
        }
        let file = self.0.files.find(location).map_err(SchemaError::resolution)?;
        Ok(without_declaration(&file.code).into())
    }

    fn can_load(&self, _location: &str) -> bool {
        true
    }
}

impl ValidationSink for Faults<'_> {
    fn on_error(&mut self, error: ValidationError) {
        if self.0.len() <= MOST_FAULTS {
            let steps = error.instance_path().into_iter().flat_map(|path| path.steps());
            let step = |step: &PathStep| match (step.name().local_name(), step.position()) {
                (name, None) => format!("/@{name}"),
                (name, Some(1)) => format!("/{name}"),
                (name, Some(position)) => format!("/{name}[{position}]"),
            };
            let place =
                Some(steps.map(step).collect()).filter(|place: &String| !place.is_empty()).unwrap_or("/".into());
            self.0.push(format!("at {place}: {} (rule {})", error.message, error.constraint));
        }
    }

    fn on_warning(&mut self, _warning: ValidationWarning) {}
}
