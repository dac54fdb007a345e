//! Functions on nodes, names and the focus.

use std::fmt::Write;

use super::{Args, Entry};
use crate::eval::{Context, document_order};
use crate::name::{QName, is_ncname, ns, split_qname, words};
use crate::tree::{NodeKind, NodeRef};
use crate::value::{Item, Seq, Type};
use crate::{Result, fail};

pub(super) const TABLE: &[Entry] = &[
    ("position", "-> integer", |a| a.focus.item().map(|_| a.focus.position.into())),
    ("last", "-> integer", |a| a.focus.item().map(|_| a.focus.size.into())),
    ("name", ".node()? -> string", |a| Ok(a.node(0).map_or("", NodeRef::lexical_name).into())),
    ("local-name", ".node()? -> string", |a| Ok(a.node(0).map_or("", NodeRef::local_name).into())),
    ("namespace-uri", ".node()? -> anyURI", |a| Ok(Item::uri(a.node(0).map_or("", NodeRef::uri)).into())),
    ("node-name", ".node()? -> QName?", |a| {
        Ok(a.node(0).filter(|node| !node.local_name().is_empty()).map(|node| node.name().owned()).into())
    }),
    ("nilled", ".node()? -> boolean?", |a| {
        Ok(a.node(0).filter(|node| node.kind() == NodeKind::Element).map(|_| false).into())
    }),
    ("data", ".item()* -> anyAtomicType*", |a| a.get(0).clone().atomize()),
    ("base-uri", ".node()? -> anyURI?", |a| {
        Ok(a.node(0).and_then(NodeRef::base_uri).map(|uri| Item::uri(&uri)).into())
    }),
    ("document-uri", ".node()? -> anyURI?", |a| Ok(a.node(0).and_then(NodeRef::document_uri).map(Item::uri).into())),
    ("root", ".node()? -> node()?", |a| Ok(a.node(0).map(NodeRef::root).into())),
    ("has-children", ".node()? -> boolean", |a| {
        Ok(a.node(0).is_some_and(|node| node.children().next().is_some()).into())
    }),
    ("generate-id", ".node()? -> string", |a| {
        Ok(a.node(0).map(|node| generate_id(a.cx, node)).unwrap_or_default().into())
    }),
    ("path", ".node()? -> string?", |a| Ok(a.node(0).map(path).into())),
    ("lang", "string?; .node() -> boolean", lang),
    ("innermost", "node()* -> node()*", innermost),
    ("outermost", "node()* -> node()*", outermost),
    ("id", "string*; .node() -> element()*", id),
    ("element-with-id", "string*; .node() -> element()*", id),
    ("idref", "string*; .node() -> node()*", idref),
    ("QName", "string?; string -> QName", qname),
    ("resolve-QName", "string?; element() -> QName?", resolve_qname),
    ("prefix-from-QName", "QName? -> NCName?", |a| Ok(name_part(a, |name| &name.prefix))),
    ("local-name-from-QName", "QName? -> NCName?", |a| Ok(name_part(a, |name| &name.local))),
    ("namespace-uri-from-QName", "QName? -> anyURI?", |a| Ok(name(a).map(|name| Item::uri(&name.uri)).into())),
    ("namespace-uri-for-prefix", "string?; element() -> anyURI?", |a| {
        Ok(a.node(1).and_then(|element| element.resolve_prefix(&a.string(0))).map(Item::uri).into())
    }),
    ("in-scope-prefixes", "element() -> string*", |a| {
        Ok(a.node(0).into_iter().flat_map(NodeRef::namespaces).map(|(prefix, _)| prefix).chain(["xml"]).collect())
    }),
];

fn name<'a>(args: &Args<'a, '_>) -> Option<&'a QName> {
    if let Some(Item::QName(name)) = args.item(0) { Some(name) } else { None }
}

fn name_part(args: &Args<'_, '_>, part: fn(&QName) -> &str) -> Seq {
    name(args).map(part).filter(|part| !part.is_empty()).map(|part| Item::String(part.into(), Type::NcName)).into()
}

fn qname(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (uri, text) = (args.string(0), args.string(1));
    match split_qname(&text) {
        Some((prefix, local)) if prefix.is_empty() || !uri.is_empty() => Ok(QName::new(prefix, &uri, local).into()),
        _ => fail!("FOCA0002", "\"{text}\" is not a valid name in namespace \"{uri}\""),
    }
}

fn resolve_qname(args: &mut Args<'_, '_>) -> Result<Seq> {
    args.map(|text| {
        let text = text.string();
        let Some((prefix, local)) = split_qname(&text) else { fail!("FOCA0002", "\"{text}\" is not a valid name") };
        match args.node(1).and_then(|element| element.resolve_prefix(prefix)) {
            None if !prefix.is_empty() => fail!("FONS0004", "prefix \"{prefix}\" is not declared"),
            uri => Ok(QName::new(prefix, uri.unwrap_or(""), local)),
        }
    })
}

fn generate_id(cx: &mut Context<'_>, node: NodeRef<'_>) -> String {
    let (tree, id, namespace) = node.key();
    // Trees are numbered as they come up, so that the same input always gives the same output.
    let numbers = &mut cx.caches().tree_numbers;
    let next = numbers.len() as u64 + 1;
    let tree = *numbers.entry(tree).or_insert(next);
    let mut digits = itoa::Buffer::new();
    let mut text = String::with_capacity(24);
    for (letter, number) in
        [('d', tree), ('e', id.into()), ('n', namespace.into())].into_iter().take(if namespace == 0 { 2 } else { 3 })
    {
        text.push(letter);
        text.push_str(digits.format(number));
    }
    text
}

fn path(node: NodeRef<'_>) -> String {
    let mut out =
        if node.root().kind() == NodeKind::Document { String::new() } else { format!("Q{{{}}}root()", ns::FN) };
    for step in node.lineage().collect::<Vec<_>>().into_iter().rev().skip(1) {
        let (uri, local) = (step.uri(), step.local_name());
        let siblings = std::iter::successors(Some(step), |node| node.previous_sibling());
        let position = siblings.filter(|other| other.kind() == step.kind() && other.is(uri, local)).count();
        let _ = match step.kind() {
            NodeKind::Attribute if uri.is_empty() => write!(out, "/@{local}"),
            NodeKind::Attribute => write!(out, "/@Q{{{uri}}}{local}"),
            NodeKind::Text => write!(out, "/text()[{position}]"),
            NodeKind::Comment => write!(out, "/comment()[{position}]"),
            NodeKind::ProcessingInstruction => write!(out, "/processing-instruction({local})[{position}]"),
            NodeKind::Namespace if local.is_empty() => write!(out, "/namespace::*[Q{{{}}}local-name()=\"\"]", ns::FN),
            NodeKind::Namespace => write!(out, "/namespace::{local}"),
            _ => write!(out, "/Q{{{uri}}}{local}[{position}]"),
        };
    }
    if out.is_empty() { "/".into() } else { out }
}

fn lang(args: &mut Args<'_, '_>) -> Result<Seq> {
    let declared = args.node(1).and_then(|node| node.inherited("lang")).map(|lang| lang.to_lowercase() + "-");
    Ok(declared.is_some_and(|declared| declared.starts_with(&(args.string(0).to_lowercase() + "-"))).into())
}

fn innermost(args: &mut Args<'_, '_>) -> Result<Seq> {
    let sorted = document_order(args.get(0).clone());
    let nodes: Vec<NodeRef<'_>> = sorted.iter().filter_map(Item::node).collect();
    let holds_next = |index: usize| nodes.get(index + 1).is_some_and(|next| nodes[index].contains(*next));
    Ok((0..nodes.len()).filter(|&index| !holds_next(index)).map(|index| nodes[index]).collect())
}

fn outermost(args: &mut Args<'_, '_>) -> Result<Seq> {
    let sorted = document_order(args.get(0).clone());
    let mut nodes: Vec<NodeRef<'_>> = sorted.iter().filter_map(Item::node).collect();
    nodes.dedup_by(|next, kept| kept.contains(*next));
    Ok(nodes.into_iter().collect())
}

fn document<'a>(args: &Args<'a, '_>) -> Result<NodeRef<'a>> {
    match args.node(1).map(NodeRef::root) {
        Some(root) if root.kind() == NodeKind::Document => Ok(root),
        _ => fail!("FODC0001", "IDs can be looked up only in a tree whose root is a document node"),
    }
}

fn id(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (document, mut found) = (document(args)?, Vec::new());
    for list in args.get(0).iter() {
        found.extend(words(&list.string()).filter(|id| is_ncname(id)).filter_map(|id| document.element_with_id(id)));
    }
    Ok(document_order(found.into_iter().collect()))
}

fn idref(args: &mut Args<'_, '_>) -> Result<Seq> {
    let wanted = |id: &str| is_ncname(id) && args.get(0).iter().any(|item| crate::name::trim(&item.string()) == id);
    Ok(document(args)?.subtree().filter(|node| node.is_idref() && words(node.text()).any(wanted)).collect())
}
