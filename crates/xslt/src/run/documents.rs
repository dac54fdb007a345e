//! Documents that a transformation reads and writes.

use xpath::eval::{Collector, Context, document_order};
use xpath::name::{is_blank, is_ncname, words};
use xpath::serialize::Options;
use xpath::syntax::{HostCall, Statics};
use xpath::tree::NodeRef;
use xpath::value::{Item, Seq};
use xpath::{Error, Node, NodeKind, Result, fail, uri};

use super::strings::setting;
use super::{Env, Output, Run, builds_tree};
use crate::Outcome;
use crate::program::{Program, ResultDocument};

/// Applies `xsl:strip-space` to a node's tree. It gives `None` if that removes the node itself.
pub(super) fn strip_space(program: &Program, node: &Node) -> Option<Node> {
    if program.space_rules.is_empty() || node.borrow().root().json_kind().is_some() {
        return Some(node.clone());
    }
    let marked =
        node.borrow().root().subtree().any(|node| node.kind() == NodeKind::Attribute && node.local_name() == "space");
    let strips = |parent: NodeRef<'_>| {
        parent.kind() == NodeKind::Element
            && program.space_rules.iter().find(|(test, _)| test.matches(parent)).is_some_and(|(_, strip)| *strip)
            && !(marked && parent.inherited("space") == Some("preserve"))
    };
    node.borrow()
        .pruned(|node| node.kind() == NodeKind::Text && is_blank(node.text()) && node.parent().is_some_and(strips))
}

/// The document at a resolved URI, or the element that its fragment names.
pub(super) fn load(cx: &mut Context<'_>, uri: &str) -> Result<Seq> {
    match uri.split_once('#') {
        None => cx.document(uri).map(Seq::from),
        Some((file, id)) if is_ncname(id) => Ok(cx.document(file)?.borrow().element_with_id(id).into()),
        Some((_, fragment)) => fail!("XTDE1160", "the fragment \"{fragment}\" is not an ID"),
    }
}

/// `document()`.
pub(super) fn document(cx: &mut Context<'_>, call: &HostCall, arguments: &[Seq]) -> Result<Seq> {
    let base_node = match arguments.get(1).map(|base| &**base) {
        None => None,
        Some([Item::Node(node), rest @ ..]) if rest.is_empty() || call.statics.compatible => Some(node.borrow()),
        Some(_) => fail!("XPTY0004", "the second argument of document() must be one node"),
    };
    let mut found = Collector::default();
    for item in arguments[0].iter() {
        if !matches!(item, Item::Node(_) | Item::String(..)) && !call.statics.compatible {
            fail!("XPTY0004", "{} is not a URI", item.describe());
        }
        let reference = item.string();
        let uri = match base_node.or(item.node()).map(NodeRef::base_uri) {
            Some(Some(base)) => uri::resolve(&base, reference.trim()),
            // A message has no address of its own, so what it names lies beside the stylesheet.
            Some(None)
                if base_node.or(item.node()).is_some_and(|node| node.root().kind() != NodeKind::Document)
                    && !uri::is_absolute(&reference) =>
            {
                fail!("XTDE1162", "there is no base URI to resolve \"{reference}\" against")
            }
            _ => call.statics.resolve(reference.trim()),
        };
        let nodes = load(cx, &uri)?;
        found.extend(cx, nodes)?;
    }
    Ok(document_order(found.finish()))
}

/// Sets a serialization parameter, including the two that refer to other things.
pub fn set_output(
    program: &Program,
    options: &mut Options,
    statics: &Statics,
    name: &str,
    value: &str,
    read: &dyn Fn(&str) -> Result<Node>,
) -> Result<()> {
    match name {
        "use-character-maps" => {
            words(value).try_for_each(|word| match program.character_maps.get(&statics.qname(word, "")?) {
                Some(map) => {
                    options.character_map.extend(map.clone());
                    Ok(())
                }
                None => fail!("XTSE1590", "there is no character map named {word}"),
            })
        }
        "parameter-document" => {
            read(&statics.resolve(value.trim()))?.borrow().elements().try_for_each(|root| options.read_element(root))
        }
        _ => options.set(name, value, &|prefix| statics.namespace(prefix).map(String::from)).map(drop),
    }
}

/// Runs what writes a final result, and returns that as a tree or as it is.
pub(super) fn deliver(
    cx: &mut Context<'_>,
    options: &Options,
    tree: bool,
    base_uri: Option<&str>,
    write: impl FnOnce(&mut Context<'_>, &mut Output<'_>) -> Result<()>,
) -> Result<Seq> {
    let base_uri = base_uri.map(Into::into);
    let mut out = if tree { Output::tree(base_uri) } else { Output::items(base_uri) };
    match &options.item_separator {
        Some(separator) if tree => {
            let mut items = Output::items(None);
            write(cx, &mut items)?;
            for (index, item) in items.into_items().iter().enumerate() {
                out.text(cx, if index > 0 { separator } else { "" }, false)?;
                out.item(cx, item)?;
            }
        }
        _ => write(cx, &mut out)?,
    }
    Ok(out.into_items())
}

impl Run<'_> {
    pub(super) fn result_document(&self, cx: &mut Context<'_>, document: &ResultDocument, env: &Env<'_>) -> Result<()> {
        if self.temporary.get() > 0 {
            fail!("XTDE1480", "xsl:result-document cannot be used while a variable or function is evaluated");
        }
        let mut options = match setting(&document.format, cx, env.focus)? {
            None => self.program.output.clone(),
            Some(name) => {
                match document.statics.qname(&name, "").ok().and_then(|name| self.program.named_outputs.get(&name)) {
                    Some(options) => options.clone(),
                    None => fail!("XTDE1460", "there is no xsl:output named {name}"),
                }
            }
        };
        let read = |uri: &str| xpath::eval::Host::document(self, uri);
        for (name, value) in &document.settings {
            set_output(self.program, &mut options, &document.statics, name, &value.eval(cx, env.focus)?, &read)
                .map_err(|error| error.recode("XTDE0030"))?;
        }
        let main = self.input.output_uri.as_deref().unwrap_or("");
        let uri = uri::resolve(main, &setting(&document.href, cx, env.focus)?.unwrap_or_default());
        if !self.written.borrow_mut().insert(uri.clone()) {
            fail!("XTDE1490", "two results are written to \"{uri}\"");
        }
        let outer = self.output_uri.replace(Some(uri.clone()).filter(|uri| !uri.is_empty()));
        let value = deliver(cx, &options, builds_tree(&options, None), Some(&uri), |cx, out| {
            self.body(cx, &document.body, env, out).map(drop)
        });
        self.output_uri.replace(outer);
        let outcome = Outcome { value: value.inspect_err(|_| _ = self.written.borrow_mut().remove(&uri))?, options };
        if uri != main {
            return self
                .host
                .result_document(&uri, outcome)
                .map_err(|cause| Error::new("XTDE1480", format!("cannot write \"{uri}\": {cause}")));
        }
        self.redirected.set(Some(outcome));
        Ok(())
    }
}
