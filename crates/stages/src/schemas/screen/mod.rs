//! Passes documents that are plainly valid by an XSD, many times faster than the full validator.
//!
//! It knows the usual part of XSD, and never says that a document is invalid: whatever it does not know or cannot
//! match goes to the full validator, which also words every error.

mod read;
mod values;

use std::iter::Peekable;

use xpath::NodeKind;
use xpath::name::ns::XSI;
use xpath::tree::NodeRef;

use values::Simple;

#[derive(Default)]
pub(super) struct Screen {
    roots: Vec<Element>,
    /// `None` for one that needs the full validator.
    types: Vec<Option<Type>>,
}

#[derive(Clone)]
struct Element {
    namespace: String,
    name: String,
    /// A position in [`Screen::types`].
    kind: usize,
}

struct Type {
    attributes: Vec<Attribute>,
    content: Content,
}

struct Attribute {
    namespace: String,
    name: String,
    is_required: bool,
    value: Simple,
}

enum Content {
    Empty,
    Text(Simple),
    Elements(Particle),
}

struct Particle {
    term: Term,
    least: u32,
    most: u32,
}

enum Term {
    Element(Element),
    Sequence(Vec<Particle>),
    Choice(Vec<Particle>),
    All(Vec<Particle>),
}

impl Screen {
    pub fn passes(&self, document: NodeRef) -> bool {
        let passes = |root| self.element(self.roots.iter().find(|declared| declared.names(root))?, root);
        document.elements().next().and_then(passes).is_some()
    }

    fn element(&self, declared: &Element, node: NodeRef) -> Option<()> {
        let Type { attributes, content } = self.types[declared.kind].as_ref()?;
        let mut missing = attributes.iter().filter(|attribute| attribute.is_required).count();
        for found in node.attributes().filter(|found| !found.is(XSI, "schemaLocation")) {
            let attribute = attributes.iter().find(|attribute| found.is(&attribute.namespace, &attribute.name))?;
            attribute.value.admits(&found.string_value()).then_some(())?;
            missing -= usize::from(attribute.is_required);
        }
        let fits = match content {
            Content::Empty => node.children().next().is_none(),
            Content::Text(simple) => node.elements().next().is_none() && simple.admits(&node.string_value()),
            Content::Elements(particle) => {
                let is_blank = |child: &NodeRef| {
                    child.kind() != NodeKind::Element
                        && child.string_value().bytes().all(|byte| b" \t\r\n".contains(&byte))
                };
                let counts = |child: &NodeRef| child.kind() != NodeKind::Comment && !is_blank(child);
                let mut children = node.children().filter(counts).peekable();
                self.particle(particle, &mut children)?;
                children.next().is_none()
            }
        };
        (fits && missing == 0).then_some(())
    }

    /// Takes as many children as it can. That may miss a way to match, but any way that it finds is one.
    fn particle<'a>(
        &self,
        particle: &Particle,
        children: &mut Peekable<impl Iterator<Item = NodeRef<'a>>>,
    ) -> Option<()> {
        let mut count = 0;
        while count < particle.most && children.peek().is_some_and(|next| particle.term.starts_with(*next)) {
            self.term(&particle.term, children)?;
            count += 1;
        }
        (count >= particle.least || particle.term.may_be_empty()).then_some(())
    }

    /// The next child starts `term`.
    fn term<'a>(&self, term: &Term, children: &mut Peekable<impl Iterator<Item = NodeRef<'a>>>) -> Option<()> {
        let started = |parts: &[Particle], next: Option<&NodeRef>| {
            parts.iter().position(|part| next.is_some_and(|next| part.term.starts_with(*next)))
        };
        match term {
            Term::Element(declared) => self.element(declared, children.next()?),
            Term::Sequence(parts) => parts.iter().try_for_each(|part| self.particle(part, children)),
            Term::Choice(parts) => self.particle(&parts[started(parts, children.peek())?], children),
            Term::All(parts) => {
                let mut seen = vec![false; parts.len()];
                while let Some(at) = started(parts, children.peek()) {
                    (!std::mem::replace(&mut seen[at], true)).then_some(())?;
                    self.particle(&parts[at], children)?;
                }
                parts.iter().zip(seen).all(|(part, seen)| seen || part.least == 0).then_some(())
            }
        }
    }
}

impl Element {
    fn names(&self, node: NodeRef) -> bool {
        node.is(&self.namespace, &self.name) && node.kind() == NodeKind::Element
    }
}

impl Particle {
    fn may_be_empty(&self) -> bool {
        self.least == 0 || self.term.may_be_empty()
    }
}

impl Term {
    fn starts_with(&self, node: NodeRef) -> bool {
        match self {
            Term::Element(declared) => declared.names(node),
            Term::Sequence(parts) => {
                let decides = parts.iter().map(|part| (part.term.starts_with(node), part));
                decides
                    .into_iter()
                    .find(|(starts, part)| *starts || !part.may_be_empty())
                    .is_some_and(|(starts, _)| starts)
            }
            Term::Choice(parts) | Term::All(parts) => parts.iter().any(|part| part.term.starts_with(node)),
        }
    }

    fn may_be_empty(&self) -> bool {
        match self {
            Term::Element(_) => false,
            Term::Sequence(parts) | Term::All(parts) => parts.iter().all(Particle::may_be_empty),
            Term::Choice(parts) => parts.iter().any(Particle::may_be_empty),
        }
    }
}
