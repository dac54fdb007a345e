//! Reads schema documents that the full validator has accepted. Every `None` means "leave it to that one".

use foldhash::HashMap;
use xpath::name::ns::XS;
use xpath::tree::NodeRef;

use super::values::Simple;
use super::{Attribute, Content, Element, Particle, Screen, Term, Type};

/// Groups and base types are written out where they are used, and this bounds what that can grow to.
const MOST_STEPS: usize = 500_000;

struct Reader<'a> {
    /// By their kind, namespace and name.
    globals: HashMap<(&'a str, &'a str, &'a str), NodeRef<'a>>,
    /// Each element declaration's position among the types.
    positions: HashMap<(u64, u32, u32), usize>,
    declarations: Vec<NodeRef<'a>>,
    steps: usize,
}

impl Screen {
    /// Only the first document's elements are taken as roots.
    pub fn read(documents: &[NodeRef]) -> Option<Screen> {
        let mut reader =
            Reader { globals: HashMap::default(), positions: HashMap::default(), declarations: vec![], steps: 0 };
        for document in documents {
            let is_conditional =
                document.subtree().any(|node| node.uri() == "http://www.w3.org/2007/XMLSchema-versioning");
            if is_conditional || document.attribute("", "defaultAttributes").is_some() {
                return None;
            }
            for global in parts(*document).filter(|part| !["import", "include"].contains(&part.local_name())) {
                // A redefinition or an override has no name.
                let key = (global.local_name(), target_of(global), global.attribute("", "name")?);
                reader.globals.insert(key, global).is_none().then_some(())?;
            }
        }
        let roots = parts(*documents.first()?).filter(|global| global.local_name() == "element");
        let mut screen = Screen { roots: roots.filter_map(|root| reader.element(root)).collect(), types: vec![] };
        while let Some(declaration) = reader.declarations.get(screen.types.len()).copied() {
            screen.types.push(reader.type_of(declaration));
        }
        Some(screen)
    }
}

impl<'a> Reader<'a> {
    fn element(&mut self, node: NodeRef<'a>) -> Option<Element> {
        let node = self.referred(node)?;
        let kind = *self.positions.entry(node.key()).or_insert_with(|| {
            self.declarations.push(node);
            self.declarations.len() - 1
        });
        Some(Element {
            namespace: namespace_of(node, "elementFormDefault")?.into(),
            name: node.attribute("", "name")?.into(),
            kind,
        })
    }

    fn type_of(&mut self, element: NodeRef<'a>) -> Option<Type> {
        let is_plain =
            |node: NodeRef| node.attribute("", "abstract").is_none() && node.attribute("", "fixed").is_none();
        let definition = match (element.attribute("", "type"), &parts(element).collect::<Vec<_>>()[..]) {
            (None, [inline]) => Some(*inline).filter(|inline| inline.local_name() == "complexType"),
            (Some(_), []) => self.global(element, "type", "complexType"),
            _ => return None,
        };
        match definition {
            _ if !is_plain(element) || definition.is_some_and(|complex| !is_plain(complex)) => None,
            Some(complex) => self.complex(complex),
            None => Some(Type { attributes: vec![], content: Content::Text(self.simple_of(element, "type")?) }),
        }
    }

    fn complex(&mut self, definition: NodeRef<'a>) -> Option<Type> {
        self.step()?;
        let derived = parts(definition).find(|part| part.local_name().ends_with("Content"));
        let own = match derived {
            Some(content) => parts(content).next().filter(|how| how.local_name() == "extension")?,
            None => definition,
        };
        if [definition].into_iter().chain(derived).any(|node| node.attribute("", "mixed").is_some()) {
            return None;
        }
        let mut whole = match derived.map(|_| self.global(own, "base", "complexType")) {
            Some(Some(base)) => self.complex(base)?,
            Some(None) => Type { attributes: vec![], content: Content::Text(self.simple_of(own, "base")?) },
            None => Type { attributes: vec![], content: Content::Empty },
        };
        for part in parts(own) {
            if part.local_name().to_lowercase().contains("attribute") {
                self.attributes(part, &mut whole.attributes)?;
                continue;
            }
            let added = self.particle(part)?;
            whole.content = match whole.content {
                Content::Empty => Content::Elements(added),
                Content::Elements(base) if !matches!(added.term, Term::All(_)) => {
                    Content::Elements(Particle { term: Term::Sequence(vec![base, added]), least: 1, most: 1 })
                }
                _ => return None,
            };
        }
        Some(whole)
    }

    fn particle(&mut self, node: NodeRef<'a>) -> Option<Particle> {
        self.step()?;
        let occurs = |name| match node.attribute("", name) {
            Some("unbounded") => Some(u32::MAX),
            stated => stated.map_or(Some(1), |number| number.parse().ok()),
        };
        let (least, most) = (occurs("minOccurs")?, occurs("maxOccurs").filter(|most| *most > 0)?);
        let model = if node.local_name() == "group" { parts(self.referred(node)?).next()? } else { node };
        let mut inner =
            || parts(model).map(|part| self.particle(part)).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
        let term = match model.local_name() {
            "element" => Term::Element(self.element(model)?),
            "sequence" => Term::Sequence(inner()?),
            "choice" => Term::Choice(inner()?),
            "all" => Term::All(inner().filter(|all| all.iter().all(|part| matches!(part.term, Term::Element(_))))?),
            _ => return None,
        };
        Some(Particle { term, least, most })
    }

    fn attributes(&mut self, node: NodeRef<'a>, all: &mut Vec<Attribute>) -> Option<()> {
        self.step()?;
        let declared = self.referred(node)?;
        match node.local_name() {
            // An attribute that only the wildcard allows is not found, and so is left to the full validator.
            "anyAttribute" => {}
            "attributeGroup" => parts(declared).try_for_each(|part| self.attributes(part, all))?,
            _ => {
                let is_required = match node.attribute("", "use") {
                    Some("required") => true,
                    None | Some("optional") => false,
                    Some(_) => return None,
                };
                let mut value = self.simple_of(declared, "type")?;
                [node, declared]
                    .iter()
                    .filter_map(|either| either.attribute("", "fixed"))
                    .for_each(|fixed| value.fix(fixed));
                let (namespace, name) =
                    (namespace_of(declared, "attributeFormDefault")?.into(), declared.attribute("", "name")?.into());
                all.push(Attribute { namespace, name, is_required, value });
            }
        }
        Some(())
    }

    /// The simple type that an attribute of `node` names, or that `node` holds.
    fn simple_of(&mut self, node: NodeRef<'a>, attribute: &str) -> Option<Simple> {
        self.step()?;
        let definition = match node.attribute("", attribute).map(|name| expand(node, name)) {
            Some((XS, built_in)) => return Simple::built_in(built_in),
            Some(_) => self.global(node, attribute, "simpleType")?,
            None => parts(node).find(|part| part.local_name() == "simpleType")?,
        };
        let restriction = parts(definition).next().filter(|how| how.local_name() == "restriction")?;
        let facets = parts(restriction).filter(|part| part.local_name() != "simpleType");
        let facets = facets.map(|facet| Some((facet.local_name(), facet.attribute("", "value")?)));
        self.simple_of(restriction, "base")?.restricted(&facets.collect::<Option<Vec<_>>>()?)
    }

    /// What `node` refers to, or else itself.
    fn referred(&self, node: NodeRef<'a>) -> Option<NodeRef<'a>> {
        node.attribute("", "ref").map_or(Some(node), |_| self.global(node, "ref", node.local_name()))
    }

    fn global(&self, node: NodeRef<'a>, attribute: &str, kind: &'a str) -> Option<NodeRef<'a>> {
        let (namespace, name) = expand(node, node.attribute("", attribute)?);
        self.globals.get(&(kind, namespace, name)).copied()
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        // Attribute groups may refer to each other in a circle.
        (self.steps < MOST_STEPS && stacker::remaining_stack().is_none_or(|bytes| bytes > 256 << 10)).then_some(())
    }
}

fn parts(node: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    node.elements().filter(|part| !part.is(XS, "annotation"))
}

fn expand<'a>(node: NodeRef<'a>, name: &'a str) -> (&'a str, &'a str) {
    let (prefix, local) = name.split_once(':').unwrap_or(("", name));
    (node.resolve_prefix(prefix).unwrap_or(prefix), local)
}

fn schema_attribute<'a>(node: NodeRef<'a>, name: &str) -> Option<&'a str> {
    node.root().elements().next()?.attribute("", name)
}

fn target_of(node: NodeRef<'_>) -> &str {
    schema_attribute(node, "targetNamespace").unwrap_or("")
}

/// Of an element's or attribute's declaration. `default` names the schema's setting for local ones.
fn namespace_of<'a>(declaration: NodeRef<'a>, default: &str) -> Option<&'a str> {
    match declaration.attribute("", "form").or_else(|| schema_attribute(declaration, default)) {
        _ if declaration.attribute("", "targetNamespace").is_some() => None,
        _ if declaration.parent()?.is(XS, "schema") => Some(target_of(declaration)),
        Some("qualified") => Some(target_of(declaration)),
        None | Some("unqualified") => Some(""),
        Some(_) => None,
    }
}
