//! Value templates, and the text of nodes that hold only text.

use std::borrow::Cow;

use xpath::eval::{Context, Focus};
use xpath::syntax::Expr;
use xpath::tree::NodeRef;
use xpath::value::{Item, Seq};
use xpath::{NodeKind, Result};

use super::{Env, Output, Run};
use crate::program::{Avt, Content, Source};

impl Avt {
    #[inline]
    pub fn eval(&self, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Cow<'_, str>> {
        self.fixed()
            .map_or_else(|| self.with(cx, focus, |_, text| Ok(Cow::Owned(text.into()))), |text| Ok(Cow::Borrowed(text)))
    }

    /// Hands the value to `work`, without copying it if that can be avoided.
    #[inline]
    pub(super) fn with<T>(
        &self,
        cx: &mut Context<'_>,
        focus: Focus<'_>,
        work: impl FnOnce(&mut Context<'_>, &str) -> Result<T>,
    ) -> Result<T> {
        let (parts, first_only) = match self {
            Avt::Fixed(text) => return work(cx, text),
            Avt::Parts(parts, first_only) => (parts, *first_only),
        };
        if let [(before, Some(expr))] = &parts[..]
            && before.is_empty()
        {
            return with_text(expr, " ", first_only, cx, focus, work);
        }
        let mut all = String::with_capacity(64);
        for (before, expr) in parts {
            all.push_str(before);
            expr.iter().try_for_each(|expr| {
                with_text(expr, " ", first_only, cx, focus, |cx, text| cx.append(&mut all, text))
            })?;
        }
        work(cx, &all)
    }
}

/// The value of an optional template, trimmed.
pub fn setting(template: &Option<Avt>, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Option<smol_str::SmolStr>> {
    template.as_ref().map(|template| template.with(cx, focus, |_, text| Ok(xpath::name::trim(text).into()))).transpose()
}

#[inline]
fn with_text<T>(
    expr: &Expr,
    separator: &str,
    first_only: bool,
    cx: &mut Context<'_>,
    focus: Focus<'_>,
    work: impl FnOnce(&mut Context<'_>, &str) -> Result<T>,
) -> Result<T> {
    let (value, joined);
    let text = match expr {
        Expr::Context if let Some(node) = focus.item.and_then(Item::node) => node.string_value(),
        Expr::Walk(walk) if let Some((first, false)) = walk.peek(cx, focus, first_only)? => {
            first.map(NodeRef::string_value).unwrap_or_default()
        }
        _ => {
            value = if first_only { expr.first(cx, focus)?.into() } else { expr.eval(cx, focus)? };
            match &value {
                Seq::One(item @ (Item::String(..) | Item::Node(_))) => item.string(),
                Seq::One(item @ Item::Double(_)) if first_only => item.plain_string(),
                _ => {
                    joined = join(cx, &value, separator)?;
                    Cow::Borrowed(joined.as_str())
                }
            }
        }
    };
    work(cx, &text)
}

/// Joins string values. Adjacent text nodes count as one, and empty ones as none.
fn join(cx: &mut Context<'_>, items: &[Item], separator: &str) -> Result<String> {
    let (mut all, mut previous) = (String::new(), None);
    let mut add = |cx: &mut Context<'_>, item: &Item| {
        let is_text = item.node().is_some_and(|node| node.kind() == NodeKind::Text);
        if is_text && item.string().is_empty() {
            return Ok(());
        }
        if previous.replace(is_text).is_some_and(|after_text| !(after_text && is_text)) {
            cx.append(&mut all, separator)?;
        }
        match item {
            Item::String(..) | Item::Node(_) => cx.append(&mut all, &item.string())?,
            _ => item.write(&mut all),
        }
        cx.tick(1)
    };
    for item in items {
        match item {
            Item::Array(_) | Item::Map(_) | Item::Function(_) => {
                Seq::One(item.clone()).atomize()?.iter().try_for_each(|atom| add(cx, atom))?
            }
            _ => add(cx, item)?,
        }
    }
    Ok(all)
}

impl Run<'_> {
    #[inline]
    pub(super) fn with_content<T>(
        &self,
        cx: &mut Context<'_>,
        content: &Content,
        env: &Env<'_>,
        work: impl FnOnce(&mut Context<'_>, &str) -> Result<T>,
    ) -> Result<T> {
        match content {
            Content::Joined(Source::Select(expr), Avt::Fixed(separator), first_only) => {
                with_text(expr, separator, *first_only, cx, env.focus, work)
            }
            Content::Template(template) => template.with(cx, env.focus, work),
            Content::Joined(source, separator, _) => {
                self.joined(cx, source, separator, env).and_then(|text| work(cx, &text))
            }
        }
    }

    fn joined(&self, cx: &mut Context<'_>, source: &Source, separator: &Avt, env: &Env<'_>) -> Result<String> {
        if let (Source::Items(body, _), Some("")) = (source, separator.fixed()) {
            let mut out = Output::string();
            return self.body(cx, body, env, &mut out).map(|_| out.into_string());
        }
        let items = self.produce(cx, source, env)?;
        separator.with(cx, env.focus, |cx, separator| join(cx, &items, separator))
    }
}
