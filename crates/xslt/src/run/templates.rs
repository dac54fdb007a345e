//! Choosing and invoking templates.

use xpath::eval::{Context, Focus};
use xpath::tree::NodeRef;
use xpath::value::{Item, Seq};
use xpath::{Error, NodeKind, Result, fail};

use super::{Env, Flow, Output, Run};
use crate::program::{Apply, Argument, BuiltIn, ContextItem, Mode, Parameter, Rule, Selection, Source, Template};

/// A parameter's name and the value passed for it.
pub type Passed = (usize, Seq);

/// Tail calls need no stack, so a chain of them may be this many times longer than the limit on depth.
const TAIL_CALLS_PER_LEVEL: usize = 250;

impl Run<'_> {
    /// The ordinary arguments, and if there are new tunnel arguments, all the tunnel ones.
    #[inline]
    pub(super) fn arguments(
        &self,
        cx: &mut Context<'_>,
        arguments: &[Argument],
        env: &Env<'_>,
    ) -> Result<(Vec<Passed>, Option<Vec<Passed>>)> {
        let (mut ordinary, mut tunnel) = (Vec::new(), None);
        for argument in arguments {
            let value = self.value(cx, &argument.value, env, "XTTE0570")?;
            let list: &mut Vec<Passed> =
                if argument.tunnel { tunnel.get_or_insert_with(|| env.tunnel.to_vec()) } else { &mut ordinary };
            list.retain(|(name, _)| *name != argument.name);
            list.push((argument.name, value));
        }
        Ok((ordinary, tunnel))
    }

    #[inline(never)]
    pub(super) fn apply_templates(
        &self,
        cx: &mut Context<'_>,
        apply: &Apply,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let (arguments, tunnel) =
            if apply.arguments.is_empty() { Default::default() } else { self.arguments(cx, &apply.arguments, env)? };
        let inner =
            Env { mode: apply.mode.unwrap_or(env.mode), tunnel: tunnel.as_deref().unwrap_or(env.tunnel), ..*env };
        let items = match &apply.select {
            Selection::Other(select) => select.eval(cx, env.focus)?,
            Selection::Nearby([attributes, children]) => {
                let parent = env.focus.node()?.borrow();
                let attributes = parent.attributes().filter(|node| attributes.iter().any(|test| test.matches(*node)));
                let children = parent.children().filter(|node| children.iter().any(|test| test.matches(*node)));
                return self.apply_to_nodes(cx, attributes.chain(children), &inner, &arguments, out);
            }
            Selection::Children => match env.focus.item()?.node() {
                Some(parent) if apply.sorts.is_empty() => {
                    return self.apply_to_nodes(cx, parent.children(), &inner, &arguments, out);
                }
                Some(parent) => parent.children().collect(),
                None => fail!("XTTE0510", "xsl:apply-templates without select needs a node as the context item"),
            },
        };
        let items = self.sorted(cx, items, &apply.sorts, env)?;
        self.apply_to_all(cx, &items, &inner, &arguments, out)
    }

    pub(super) fn apply_to_all(
        &self,
        cx: &mut Context<'_>,
        items: &[Item],
        env: &Env<'_>,
        arguments: &[Passed],
        out: &mut Output<'_>,
    ) -> Result<()> {
        (1..).zip(items).try_for_each(|(position, item)| {
            self.apply(cx, &env.at(Focus::at(item, position, items.len())), arguments, out, |_, _| true)
        })
    }

    fn apply_to_nodes<'n>(
        &self,
        cx: &mut Context<'_>,
        nodes: impl Iterator<Item = NodeRef<'n>> + Clone,
        env: &Env<'_>,
        arguments: &[Passed],
        out: &mut Output<'_>,
    ) -> Result<()> {
        let (size, mode, mut handle) =
            (nodes.clone().count(), &self.program.modes[env.mode], xpath::eval::Handle::default());
        for (position, node) in (1..).zip(nodes) {
            if node.kind() == NodeKind::Text && mode.by_kind[NodeKind::Text as usize].is_empty() {
                self.built_in_text(cx, mode, node, out)?;
            } else {
                self.apply(cx, &env.at(Focus::at(handle.on(node), position, size)), arguments, out, |_, _| true)?;
            }
        }
        Ok(())
    }

    /// Runs the best of the `eligible` rules for the context item.
    #[inline]
    fn apply(
        &self,
        cx: &mut Context<'_>,
        env: &Env<'_>,
        arguments: &[Passed],
        out: &mut Output<'_>,
        eligible: impl Fn(&Rule, usize) -> bool,
    ) -> Result<()> {
        let (mode, item) = (&self.program.modes[env.mode], env.focus.item()?);
        let candidates = match item.node().map(|node| (node.kind(), node.tag())) {
            Some((NodeKind::Element | NodeKind::Attribute, _)) if mode.needs_types => {
                fail!("XTTE3100", "this mode takes only nodes that a schema has typed")
            }
            Some((NodeKind::Element | NodeKind::Attribute, tag)) if let Some(named) = mode.by_tag.get(&tag) => named,
            found => &mode.by_kind[found.map_or(7, |(kind, _)| kind as usize)],
        };
        cx.frame(|cx| {
            for (index, &rank) in candidates.iter().enumerate() {
                let (rule, rank) = (&mode.rules[rank as usize], rank as usize);
                if eligible(rule, rank) && self.matches(cx, &rule.pattern, item)? {
                    if mode.fail_on_multiple {
                        self.check_unrivalled(cx, mode, rule, &candidates[index + 1..], item)?;
                    }
                    return self.invoke(cx, rule.template, &Env { rule: Some((rule, rank)), ..*env }, arguments, out);
                }
            }
            self.built_in(cx, mode, item, env, arguments, out)
        })?;
        out.account(cx)
    }

    fn check_unrivalled(
        &self,
        cx: &mut Context<'_>,
        mode: &Mode,
        best: &Rule,
        others: &[u32],
        item: &Item,
    ) -> Result<()> {
        for rule in others.iter().map(|&rank| &mode.rules[rank as usize]) {
            if (rule.precedence, rule.priority) == (best.precedence, best.priority)
                && rule.template != best.template
                && self.matches(cx, &rule.pattern, item)?
            {
                fail!("XTDE0540", "two template rules match {} equally well", item.describe());
            }
        }
        Ok(())
    }

    pub(super) fn next_match(
        &self,
        cx: &mut Context<'_>,
        arguments: &[Argument],
        imports: bool,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let (Some((current, current_rank)), Some(_)) = (env.rule, env.focus.item) else {
            fail!("XTDE0560", "there is no current template rule here")
        };
        let (arguments, tunnel) = self.arguments(cx, arguments, env)?;
        let eligible = |rule: &Rule, rank: usize| match imports {
            true => (current.lowest_import..current.precedence).contains(&rule.precedence),
            false => rank > current_rank && !(rule.whole && rule.template == current.template),
        };
        self.apply(cx, &Env { tunnel: tunnel.as_deref().unwrap_or(env.tunnel), ..*env }, &arguments, out, eligible)
    }

    #[inline]
    fn built_in_text(&self, cx: &mut Context<'_>, mode: &Mode, node: NodeRef<'_>, out: &mut Output<'_>) -> Result<()> {
        match mode.on_no_match {
            BuiltIn::ShallowSkip | BuiltIn::DeepSkip => Ok(()),
            BuiltIn::Fail => fail!("XTDE0555", "no template rule matches the text \"{:.40}\"", node.text()),
            _ => out.text(cx, node.text(), false),
        }
    }

    fn built_in(
        &self,
        cx: &mut Context<'_>,
        mode: &Mode,
        item: &Item,
        env: &Env<'_>,
        arguments: &[Passed],
        out: &mut Output<'_>,
    ) -> Result<()> {
        use BuiltIn::{DeepCopy, DeepSkip, Fail, ShallowCopy, ShallowSkip, TextOnlyCopy};
        use NodeKind::{Attribute, Document, Element, Text};
        let Some(node) = item.node() else {
            return match (mode.on_no_match, item) {
                (Fail, _) => fail!("XTDE0555", "no template rule matches {}", item.describe()),
                (TextOnlyCopy | ShallowSkip, Item::Array(array)) => {
                    array.members().iter().try_for_each(|member| self.apply_to_all(cx, member, env, arguments, out))
                }
                (TextOnlyCopy, _) if item.is_atomic() => out.text(cx, &item.string(), false),
                (ShallowCopy | DeepCopy, _) => out.item(cx, item),
                _ => Ok(()),
            };
        };
        let inside = |cx: &mut Context<'_>, out: &mut Output<'_>| {
            self.apply_to_nodes(cx, node.attributes(), env, arguments, out)?;
            self.apply_to_nodes(cx, node.children(), env, arguments, out)
        };
        match (mode.on_no_match, node.kind()) {
            (Fail, _) => fail!("XTDE0555", "no template rule matches {}", item.describe()),
            (TextOnlyCopy, Element | Document) | (DeepSkip, Document) => {
                self.apply_to_nodes(cx, node.children(), env, arguments, out)
            }
            (TextOnlyCopy, Text | Attribute) => out.text(cx, node.text(), false),
            (ShallowSkip, Element | Document) => inside(cx, out),
            (ShallowCopy, Element) => {
                out.start_copy(node, true, true);
                inside(cx, out).and_then(|()| out.end(cx))
            }
            (ShallowCopy, Document) if out.is_at_top() => inside(cx, out),
            (ShallowCopy, Document) => {
                let mut tree = Output::tree(node.base_uri());
                inside(cx, &mut tree).and_then(|()| out.sequence(cx, tree.into_items()))
            }
            (ShallowCopy | DeepCopy, _) => out.copy(cx, node, true),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    pub(super) fn call(
        &self,
        cx: &mut Context<'_>,
        template: usize,
        arguments: &[Argument],
        tail: bool,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<Flow> {
        let (arguments, tunnel) = self.arguments(cx, arguments, env)?;
        if tail {
            self.handover.set(arguments);
            return Ok(Flow::TailCall(template));
        }
        self.call_template(
            cx,
            template,
            &Env { tunnel: tunnel.as_deref().unwrap_or(env.tunnel), ..*env },
            &arguments,
            out,
        )
        .map(|()| Flow::Done)
    }

    pub(super) fn call_template(
        &self,
        cx: &mut Context<'_>,
        template: usize,
        env: &Env<'_>,
        arguments: &[Passed],
        out: &mut Output<'_>,
    ) -> Result<()> {
        cx.frame(|cx| self.invoke(cx, template, env, arguments, out)).and_then(|()| out.account(cx))
    }

    /// Runs a template, and then any that it ends by calling, in the current frame.
    #[inline]
    fn invoke(
        &self,
        cx: &mut Context<'_>,
        template: usize,
        env: &Env<'_>,
        arguments: &[Passed],
        out: &mut Output<'_>,
    ) -> Result<()> {
        let mut flow = self.enter(cx, &self.program.templates[template], env, arguments, out)?;
        let mut calls = 0;
        while let Flow::TailCall(next) = flow {
            let next = &self.program.templates[next];
            calls += 1;
            if calls / TAIL_CALLS_PER_LEVEL > self.input.limits.depth {
                return Err(next.place.mark(Error::limit(format!(
                    "templates call each other more than the limit of {} times in a row; the recursion may be endless",
                    calls - TAIL_CALLS_PER_LEVEL
                ))));
            }
            out.account(cx).map_err(|error| next.place.mark(error))?;
            flow = self.enter(cx, next, env, &self.handover.take(), out)?;
        }
        Ok(())
    }

    #[inline]
    fn enter(
        &self,
        cx: &mut Context<'_>,
        template: &Template,
        env: &Env<'_>,
        arguments: &[Passed],
        out: &mut Output<'_>,
    ) -> Result<Flow> {
        if template.context_item.is_some() || template.result.is_some() {
            return self
                .enter_checked(cx, template, env, arguments, out)
                .map(|()| Flow::Done)
                .map_err(|error| template.place.mark(error));
        }
        template.parameters.iter().try_for_each(|parameter| self.bind(cx, parameter, env, arguments))?;
        self.body(cx, &template.body, env, out)
    }

    fn enter_checked(
        &self,
        cx: &mut Context<'_>,
        template: &Template,
        env: &Env<'_>,
        arguments: &[Passed],
        out: &mut Output<'_>,
    ) -> Result<()> {
        let env = &match (&template.context_item, env.focus.item) {
            (Some(ContextItem { absent: true, .. }), _) => env.at(Focus::default()),
            (Some(ContextItem { required: true, .. }), None) => {
                fail!("XTTE3090", "this template requires a context item")
            }
            (Some(ContextItem { of: Some(of), .. }), Some(item)) if !of.item.matches(item) => {
                fail!("XTTE0590", "the context item must be {of}, not {}", item.describe())
            }
            _ => *env,
        };
        template.parameters.iter().try_for_each(|parameter| self.bind(cx, parameter, env, arguments))?;
        let Some(of) = &template.result else { return self.body(cx, &template.body, env, out).map(drop) };
        let items = self.collect(cx, &template.body, env, || Output::items(template.base_uri.clone()))?;
        out.sequence(cx, of.coerce(items).map_err(|error| error.recode("XTTE0505"))?)
    }

    fn bind(&self, cx: &mut Context<'_>, parameter: &Parameter, env: &Env<'_>, arguments: &[Passed]) -> Result<()> {
        let default = &parameter.default;
        let value = match if parameter.tunnel { env.tunnel } else { arguments }
            .iter()
            .find(|(name, _)| *name == parameter.name)
        {
            Some((_, value)) => default.check(value.clone(), "XTTE0590")?,
            None if parameter.required || default.is_mandatory() => {
                let name = &self.program.parameter_names[parameter.name];
                return Err(default
                    .place
                    .mark(Error::new("XTDE0700", format!("no value is given for the required parameter ${name}"))));
            }
            None => self.value(cx, default, env, "XTTE0600")?,
        };
        cx.set(parameter.slot, value);
        Ok(())
    }
}

impl crate::program::Value {
    /// Whether this is the default of a parameter whose type it does not fit, because it is empty.
    pub(super) fn is_mandatory(&self) -> bool {
        self.of.as_ref().is_some_and(|of| !of.occurs.allows(0))
            && matches!(self.source, Source::Select(xpath::syntax::Expr::Const(Seq::Empty)))
    }
}
