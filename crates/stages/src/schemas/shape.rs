//! Which elements an XSD lets repeat, so that a list of one can be told from a single value.
//!
//! Names are matched without their namespaces, as the keys of the JSON are.

use foldhash::HashMap;
use xpath::name::ns::{self, XS};
use xpath::tree::NodeRef;

/// Positions in [`Shapes::types`].
const DOCUMENT: usize = 0;
const SIMPLE: usize = 1;

pub(super) struct Shapes {
    /// For each complex type, whether each of its children repeats, and the child's type.
    types: Vec<HashMap<String, (bool, usize)>>,
    named: HashMap<String, usize>,
}

/// What may be in one element.
#[derive(Clone, Copy)]
pub(crate) struct Shape<'a>(&'a Shapes, usize);

struct Reader<'a> {
    /// Top-level definitions, by their kind, namespace and name.
    globals: HashMap<(&'a str, &'a str), Vec<(&'a str, NodeRef<'a>)>>,
    substitutes: HashMap<&'a str, Vec<NodeRef<'a>>>,
    /// Each complex type's position.
    positions: HashMap<(u64, u32, u32), usize>,
}

impl Shapes {
    pub fn read(roots: &[NodeRef]) -> Shapes {
        let all_types = roots.iter().flat_map(|root| root.subtree()).filter(|node| node.is(XS, "complexType"));
        let all_types: Vec<_> = all_types.collect();
        let positions = all_types.iter().enumerate().map(|(position, node)| (node.key(), position + 2)).collect();
        let mut reader = Reader { globals: HashMap::default(), substitutes: HashMap::default(), positions };
        let mut types = vec![HashMap::default(); all_types.len() + 2];
        for (root, global) in roots.iter().flat_map(|root| root.elements().map(move |global| (root, global))) {
            let (namespace, name) = (root.attribute("", "targetNamespace").unwrap_or(""), name_of(global));
            reader.globals.entry((global.local_name(), name)).or_default().push((namespace, global));
            for head in global.attribute("", "substitutionGroup").unwrap_or("").split_whitespace() {
                reader.substitutes.entry(local(head)).or_default().push(global);
            }
        }
        for element in roots.iter().flat_map(|root| root.elements()).filter(|global| global.is(XS, "element")) {
            types[DOCUMENT].entry(name_of(element).into()).or_insert((false, reader.type_of(element)));
        }
        for (children, complex) in types[2..].iter_mut().zip(&all_types) {
            reader.gather(*complex, false, children, &mut vec![]);
        }
        let named = all_types.iter().enumerate().map(|(position, node)| (name_of(*node).into(), position + 2));
        Shapes { types, named: named.collect() }
    }

    pub fn document(&self) -> Shape<'_> {
        Shape(self, DOCUMENT)
    }
}

impl<'a> Shape<'a> {
    /// Whether the child repeats, and its shape.
    pub fn child(self, name: &str) -> Option<(bool, Shape<'a>)> {
        self.0.types[self.1].get(name).map(|(repeats, position)| (*repeats, Shape(self.0, *position)))
    }

    pub fn has_children(self) -> bool {
        !self.0.types[self.1].is_empty()
    }

    /// Follows `xsi:type`.
    pub fn for_element(self, element: NodeRef) -> Shape<'a> {
        let stated = element.attribute(ns::XSI, "type").and_then(|name| self.0.named.get(local(name)));
        stated.map_or(self, |position| Shape(self.0, *position))
    }
}

impl<'a> Reader<'a> {
    /// Adds the elements that `particle` allows. `open` holds the definitions that led here, in case they go round.
    fn gather(
        &self,
        particle: NodeRef<'a>,
        repeats: bool,
        children: &mut HashMap<String, (bool, usize)>,
        open: &mut Vec<(u64, u32, u32)>,
    ) {
        if open.contains(&particle.key()) {
            return;
        }
        open.push(particle.key());
        let repeats = repeats || particle.attribute("", "maxOccurs").is_some_and(|most| !matches!(most, "0" | "1"));
        let referred = match particle.local_name() {
            "element" => self.global(particle, "ref", "element"),
            "group" => self.global(particle, "ref", "group"),
            "extension" => self.global(particle, "base", "complexType"),
            _ => None,
        };
        referred.into_iter().for_each(|definition| self.gather(definition, repeats, children, open));
        if particle.local_name() != "element" {
            for inner in particle.elements().filter(|inner| !inner.is(XS, "annotation")) {
                let mut found = HashMap::default();
                self.gather(inner, repeats, &mut found, open);
                for (name, (repeats, kind)) in found {
                    // An element that a sequence names twice repeats too.
                    let twice = particle.local_name() != "choice";
                    children.entry(name).and_modify(|known| known.0 |= repeats || twice).or_insert((repeats, kind));
                }
            }
        } else if referred.is_none() {
            children.insert(name_of(particle).into(), (repeats, self.type_of(particle)));
            let is_global = particle.parent().is_some_and(|parent| parent.is(XS, "schema"));
            for member in self.substitutes.get(name_of(particle)).into_iter().flatten().filter(|_| is_global) {
                self.gather(*member, repeats, children, open);
            }
        }
        open.pop();
    }

    fn type_of(&self, element: NodeRef<'a>) -> usize {
        let inline = element.elements().find(|child| child.is(XS, "complexType"));
        let complex = inline.or_else(|| self.global(element, "type", "complexType"));
        complex.and_then(|complex| self.positions.get(&complex.key()).copied()).unwrap_or(SIMPLE)
    }

    /// The definition that an attribute of `node` names. One with no namespace may have been included into any.
    fn global(&self, node: NodeRef<'a>, attribute: &str, kind: &'a str) -> Option<NodeRef<'a>> {
        let name = node.attribute("", attribute)?;
        let namespace = node.resolve_prefix(name.split_once(':').map_or("", |(prefix, _)| prefix)).unwrap_or("");
        let candidates = self.globals.get(&(kind, local(name))).filter(|_| namespace != XS)?;
        candidates.iter().find(|(found, _)| *found == namespace).or(candidates.first()).map(|(_, node)| *node)
    }
}

fn name_of(definition: NodeRef<'_>) -> &str {
    definition.attribute("", "name").unwrap_or("")
}

fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}
