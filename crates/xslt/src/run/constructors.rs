//! Instructions that make and copy nodes.

use std::borrow::Cow;
use std::sync::Arc;

use xpath::eval::{Context, Focus};
use xpath::name::{QName, is_ncname, is_space, ns, split_qname, trim};
use xpath::syntax::{Expr, Statics};
use xpath::value::{Item, Seq};
use xpath::{NodeKind, Result, fail};

use super::{Env, Output, Run};
use crate::program::{Avt, ComputedName, Content, Copy, Element, Instruction, Literal, Op};

/// The name that `xsl:element` or `xsl:attribute` gives its node.
pub fn resolve_name(text: &str, namespace: Option<&str>, statics: &Statics, attribute: bool) -> Result<QName> {
    let [malformed, undeclared, reserved] =
        if attribute { ["XTDE0850", "XTDE0860", "XTDE0865"] } else { ["XTDE0820", "XTDE0830", "XTDE0835"] };
    let Some((prefix, local)) = split_qname(trim(text)) else { fail!(malformed, "\"{text}\" is not a valid name") };
    if attribute && prefix.is_empty() && local == "xmlns" && namespace.is_none_or(str::is_empty) {
        fail!("XTDE0855", "an attribute cannot be named xmlns");
    }
    let uri = match (namespace.map(trim), prefix) {
        (Some(ns::XMLNS), _) => fail!(reserved, "the xmlns namespace is reserved"),
        (Some(uri), _) => uri,
        (None, "") => statics.namespace("").filter(|_| !attribute).unwrap_or(""),
        (None, _) if let Some(uri) = statics.namespace(prefix) => uri,
        (None, _) => fail!(undeclared, "prefix \"{prefix}\" is not declared"),
    };
    let prefix = match (uri, prefix) {
        (ns::XML, _) => "xml",
        ("", _) | (_, "xml" | "xmlns") => "",
        _ => prefix,
    };
    Ok(QName::new(prefix, uri, local))
}

impl ComputedName {
    #[inline]
    fn eval(&self, cx: &mut Context<'_>, focus: Focus<'_>, attribute: bool) -> Result<Cow<'_, QName>> {
        match self {
            ComputedName::Fixed(name) => Ok(Cow::Borrowed(name)),
            ComputedName::Computed { name, namespace, statics } => {
                let namespace = namespace.as_ref().map(|uri| uri.eval(cx, focus)).transpose()?;
                name.with(cx, focus, |_, text| {
                    resolve_name(text, namespace.as_deref(), statics, attribute).map(Cow::Owned)
                })
            }
        }
    }
}

impl Run<'_> {
    #[inline(never)]
    pub(super) fn value_of(
        &self,
        cx: &mut Context<'_>,
        content: &Content,
        raw: bool,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        self.with_content(cx, content, env, |cx, text| out.text(cx, text, raw))
    }

    #[inline(never)]
    pub(super) fn literal(
        &self,
        cx: &mut Context<'_>,
        literal: &Literal,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        out.start_literal(literal.name.borrow(), &literal.namespaces, literal.inherit, literal.sealed);
        if !literal.attribute_sets.is_empty() {
            self.body(cx, &literal.attribute_sets, env, out)?;
        }
        for (name, value) in &literal.attributes {
            value.with(cx, env.focus, |cx, value| {
                if !literal.sealed {
                    return out.attribute(cx, name.borrow(), value);
                }
                out.sealed_attribute(name.borrow(), value);
                Ok(())
            })?;
        }
        self.body(cx, &literal.body, env, out)?;
        out.end(cx)
    }

    pub(super) fn element(
        &self,
        cx: &mut Context<'_>,
        element: &Element,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let name = element.name.eval(cx, env.focus, false)?;
        let name = QName::borrow(&name);
        if element.body.iter().any(|step| matches!(step.op, Op::Namespace(_))) {
            // The content may claim the element's prefix for another namespace, and then the element needs a new one.
            let content = self.collect(cx, &element.body, env, || Output::items(None))?;
            let claims = |node: xpath::tree::NodeRef<'_>| {
                node.kind() == NodeKind::Namespace && node.local_name() == name.prefix && node.text() != name.uri
            };
            let prefix = if !name.uri.is_empty() && content.iter().filter_map(Item::node).any(claims) {
                format!("{}_0", name.prefix)
            } else {
                name.prefix.into()
            };
            out.start(xpath::name::Name { prefix: &prefix, ..name }, element.inherit);
            out.sequence(cx, content)?;
        } else {
            out.start(name, element.inherit);
            self.body(cx, &element.body, env, out)?;
        }
        out.end(cx)
    }

    #[inline(never)]
    pub(super) fn attribute(
        &self,
        cx: &mut Context<'_>,
        name: &ComputedName,
        content: &Content,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let name = name.eval(cx, env.focus, true)?;
        self.with_content(cx, content, env, |cx, value| {
            let value = if name.is(ns::XML, "id") { xpath::name::collapse(value) } else { value.into() };
            out.attribute(cx, QName::borrow(&name), &value)
        })
    }

    pub(super) fn comment(
        &self,
        cx: &mut Context<'_>,
        content: &Content,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        self.with_content(cx, content, env, |cx, text| {
            let text = text.replace("--", "- -").replace("--", "- -") + if text.ends_with('-') { " " } else { "" };
            out.note(cx, None, &text)
        })
    }

    pub(super) fn processing_instruction(
        &self,
        cx: &mut Context<'_>,
        name: &Avt,
        content: &Content,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let name = name.eval(cx, env.focus)?;
        let name = trim(&name);
        if !is_ncname(name) || name.eq_ignore_ascii_case("xml") {
            fail!("XTDE0890", "\"{name}\" cannot name a processing instruction");
        }
        self.with_content(cx, content, env, |cx, text| {
            out.note(cx, Some(name), &text.trim_start_matches(is_space).replace("?>", "? >"))
        })
    }

    pub(super) fn namespace(
        &self,
        cx: &mut Context<'_>,
        prefix: &Avt,
        content: &Content,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let prefix = prefix.eval(cx, env.focus)?;
        self.with_content(cx, content, env, |cx, uri| match (trim(&prefix), uri) {
            (prefix, _) if prefix == "xmlns" || !prefix.is_empty() && !is_ncname(prefix) => {
                fail!("XTDE0920", "\"{prefix}\" cannot be a prefix")
            }
            (_, "") => fail!("XTDE0930", "a namespace node needs a URI"),
            (prefix, _) if (prefix == "xml") != (uri == ns::XML) => {
                fail!("XTDE0925", "the prefix xml and its namespace belong only to each other")
            }
            _ if uri == ns::XMLNS => fail!("XTDE0905", "\"{uri}\" cannot be a namespace"),
            (prefix, _) => out.namespace(cx, prefix, uri),
        })
    }

    pub(super) fn document(
        &self,
        cx: &mut Context<'_>,
        body: &[Instruction],
        base_uri: Option<Arc<str>>,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        if out.is_at_top() {
            return out
                .text(cx, "", false)
                .and_then(|()| self.body(cx, body, env, out))
                .and_then(|_| out.text(cx, "", false));
        }
        self.collect(cx, body, env, || Output::tree(base_uri)).and_then(|document| out.sequence(cx, document))
    }

    #[inline(never)]
    pub(super) fn copy(&self, cx: &mut Context<'_>, copy: &Copy, env: &Env<'_>, out: &mut Output<'_>) -> Result<()> {
        match copy.select.as_ref().map(|select| select.eval(cx, env.focus)).transpose()? {
            None => self.shallow_copy(cx, copy, env, out),
            Some(Seq::Empty) => Ok(()),
            Some(Seq::One(item)) => self.shallow_copy(cx, copy, &env.at(Focus::on(&item)), out),
            Some(_) => fail!("XTTE3180", "xsl:copy selects more than one item"),
        }
    }

    fn shallow_copy(&self, cx: &mut Context<'_>, copy: &Copy, env: &Env<'_>, out: &mut Output<'_>) -> Result<()> {
        let Some(item) = env.focus.item else { fail!("XTTE0945", "xsl:copy has no context item") };
        let Some(node) = item.node() else { return out.item(cx, item) };
        match node.kind() {
            NodeKind::Element => {
                out.start_copy(node, copy.namespaces, copy.inherit);
                self.body(cx, &copy.attribute_sets, env, out)?;
                self.body(cx, &copy.body, env, out)?;
                out.end(cx)
            }
            NodeKind::Document => self.document(cx, &copy.body, node.base_uri(), env, out),
            _ => out.copy(cx, node, true),
        }
    }

    pub(super) fn copy_of(
        &self,
        cx: &mut Context<'_>,
        select: &Expr,
        namespaces: bool,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let mut copy = |cx: &mut Context<'_>, item: &Item| match item.node() {
            Some(node) => out.copy(cx, node, namespaces),
            None => out.item(cx, item),
        };
        select.each(cx, env.focus, &mut |cx, item| copy(cx, item).map(|()| true)).map(drop)
    }
}
