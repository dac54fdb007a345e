//! XPath's thirteen axes.

use super::{NodeKind, NodeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Child,
    Attribute,
    Itself,
    Descendant,
    DescendantOrSelf,
    FollowingSibling,
    Following,
    Namespace,
    Parent,
    Ancestor,
    AncestorOrSelf,
    PrecedingSibling,
    Preceding,
}

impl Axis {
    pub fn named(name: &str) -> Option<Axis> {
        Some(match name {
            "child" => Axis::Child,
            "attribute" => Axis::Attribute,
            "self" => Axis::Itself,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "following-sibling" => Axis::FollowingSibling,
            "following" => Axis::Following,
            "namespace" => Axis::Namespace,
            "parent" => Axis::Parent,
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "preceding-sibling" => Axis::PrecedingSibling,
            "preceding" => Axis::Preceding,
            _ => return None,
        })
    }

    pub fn is_reverse(self) -> bool {
        matches!(self, Axis::Ancestor | Axis::AncestorOrSelf | Axis::PrecedingSibling | Axis::Preceding)
    }

    /// The kind of node that a name test on this axis selects.
    pub fn principal_kind(self) -> NodeKind {
        match self {
            Axis::Attribute => NodeKind::Attribute,
            Axis::Namespace => NodeKind::Namespace,
            _ => NodeKind::Element,
        }
    }

    /// Calls `visit` on each node of the axis, nearest first, until it returns false. Returns whether it never did.
    #[inline]
    pub fn walk<'a>(self, from: NodeRef<'a>, mut visit: impl FnMut(NodeRef<'a>) -> bool) -> bool {
        let in_content = |node: &NodeRef<'_>| node.record().kind != NodeKind::Attribute;
        match self {
            Axis::Child => from.children().all(visit),
            Axis::Attribute => from.attributes().all(visit),
            Axis::Itself => visit(from),
            Axis::Parent => from.parent().is_none_or(visit),
            Axis::Descendant | Axis::DescendantOrSelf => {
                let end = if from.namespace == 0 { from.record().end } else { 0 };
                (self == Axis::Descendant || visit(from))
                    && (from.content()..end).map(|id| from.at(id)).filter(in_content).all(visit)
            }
            _ => self.walk_far(from, &mut visit),
        }
    }

    fn walk_far<'a>(self, from: NodeRef<'a>, visit: &mut dyn FnMut(NodeRef<'a>) -> bool) -> bool {
        let in_content = |node: &NodeRef<'_>| node.record().kind != NodeKind::Attribute;
        match self {
            Axis::Ancestor => from.lineage().skip(1).all(visit),
            Axis::AncestorOrSelf => from.lineage().all(visit),
            Axis::Namespace => from.namespace_nodes().all(visit),
            Axis::FollowingSibling => match from.parent() {
                Some(parent) if from.namespace == 0 && in_content(&from) => {
                    from.run(from.record().end, parent.record().end).all(visit)
                }
                _ => true,
            },
            Axis::PrecedingSibling => {
                std::iter::successors(from.previous_sibling(), |node| node.previous_sibling()).all(visit)
            }
            Axis::Following => {
                let start = if from.namespace == 0 { from.record().end } else { from.id + 1 };
                (start..from.root().record().end).map(|id| from.at(id)).filter(in_content).all(visit)
            }
            _ => (0..from.id)
                .rev()
                .map(|id| from.at(id))
                .filter(|node| in_content(node) && node.record().end <= from.id)
                .all(visit),
        }
    }
}
