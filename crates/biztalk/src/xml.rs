//! Reading BizTalk's XML, in which any element may be missing, empty or nil.

use xpath::Node;
use xpath::tree::NodeRef;

/// An element that may be absent. Children are found by their local names.
#[derive(Clone, Copy, Default)]
pub struct Element<'a>(pub Option<NodeRef<'a>>);

/// The root element.
pub fn parse(text: &str) -> Result<Node, String> {
    let document =
        xpath::parse_xml(text.trim(), 256).map_err(|error| format!("It is not well-formed XML: {error}."))?;
    document.first_child_element().ok_or_else(|| "It has no root element.".into())
}

impl<'a> Element<'a> {
    pub fn of(node: &'a Node) -> Element<'a> {
        Element(Some(node.borrow()))
    }

    pub fn name(self) -> &'a str {
        self.0.map_or("", NodeRef::local_name)
    }

    pub fn children(self) -> impl Iterator<Item = Element<'a>> {
        self.0.into_iter().flat_map(NodeRef::elements).map(|child| Element(Some(child)))
    }

    /// All at a path such as `Stages/Stage`.
    pub fn all(self, path: &str) -> Vec<Element<'a>> {
        path.split('/').fold(vec![self], |found, step| {
            found.into_iter().flat_map(Element::children).filter(|child| child.name() == step).collect()
        })
    }

    pub fn at(self, path: &str) -> Element<'a> {
        self.all(path).first().copied().unwrap_or_default()
    }

    pub fn descendants(self) -> impl Iterator<Item = Element<'a>> {
        let all = self.0.into_iter().flat_map(NodeRef::subtree);
        all.filter(|node| node.kind() == xpath::NodeKind::Element).map(|node| Element(Some(node)))
    }

    pub fn attribute(self, name: &str) -> &'a str {
        self.0.and_then(|node| node.attribute("", name)).unwrap_or("")
    }

    pub fn value(self) -> String {
        self.0.map(|node| node.string_value().trim().into()).unwrap_or_default()
    }

    pub fn text(self, path: &str) -> String {
        self.at(path).value()
    }

    pub fn is_on(self, path: &str) -> bool {
        is_true(&self.text(path))
    }

    /// The namespace and local part of a name such as `ns0:Order`.
    pub fn resolve<'n>(self, name: &'n str) -> (&'a str, &'n str) {
        let (prefix, local) = name.split_once(':').unwrap_or(("", name));
        (self.0.and_then(|node| node.resolve_prefix(prefix)).unwrap_or(""), local)
    }
}

pub fn is_true(text: &str) -> bool {
    ["true", "yes", "-1", "1"].iter().any(|yes| text.eq_ignore_ascii_case(yes))
}

/// A message type as BizTalk writes it.
pub fn root_name(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.into() } else { format!("{namespace}#{name}") }
}
