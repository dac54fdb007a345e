//! Sequence constructors, variables and control flow.

use std::borrow::Cow;
use std::sync::Arc;

use xpath::eval::{Context, Focus};
use xpath::functions::RunScope;
use xpath::functions::regex::Regex;
use xpath::name::{QName, ns};
use xpath::syntax::{Statics, optimize, parse};
use xpath::tree::NodeRef;
use xpath::value::{Item, Map, NameTest, Occurs, Seq, SeqType, Type};
use xpath::{Error, NodeKind, Result, fail};

use super::{Env, Flow, Output, Run};
use crate::compile::grammar::boolean;
use crate::program::{Analyze, Evaluate, ForEach, Instruction, Iterate, Message, Op, Source, Try, Value};

impl Run<'_> {
    pub(super) fn body(
        &self,
        cx: &mut Context<'_>,
        body: &[Instruction],
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<Flow> {
        let mut flow = Flow::Done;
        for instruction in body {
            flow = self.op(cx, &instruction.op, env, out).map_err(|error| instruction.place.mark(error))?;
        }
        Ok(flow)
    }

    #[inline(always)]
    fn op(&self, cx: &mut Context<'_>, op: &Op, env: &Env<'_>, out: &mut Output<'_>) -> Result<Flow> {
        match op {
            Op::Text(text, raw) => out.text(cx, text, *raw)?,
            Op::ValueOf(content, raw) => self.value_of(cx, content, *raw, env, out)?,
            Op::Literal(literal) => self.literal(cx, literal, env, out)?,
            Op::Variable(slot, value) => self.value(cx, value, env, "XTTE0570").map(|value| cx.set(*slot, value))?,
            Op::Sequence(select) => select.eval(cx, env.focus).and_then(|items| out.sequence(cx, items))?,
            Op::Choose(branches) => {
                for (test, body, place) in branches {
                    if test
                        .as_ref()
                        .map_or(Ok(true), |test| test.test(cx, env.focus))
                        .map_err(|error| place.mark(error))?
                    {
                        return if body.is_empty() { Ok(Flow::Done) } else { self.body(cx, body, env, out) };
                    }
                }
            }
            Op::ForEach(each) => self.for_each(cx, each, env, out)?,
            Op::Apply(apply) => self.apply_templates(cx, apply, env, out)?,
            Op::Call(template, arguments, tail) => return self.call(cx, *template, arguments, *tail, env, out),
            Op::Copy(copy) => self.copy(cx, copy, env, out)?,
            Op::Attribute(parts) => self.attribute(cx, &parts.0, &parts.1, env, out)?,
            _ => return self.rare_op(cx, op, env, out),
        }
        Ok(Flow::Done)
    }

    /// The instructions that [`Run::op`] leaves, kept apart so that its stack frame stays small.
    #[inline(never)]
    fn rare_op(&self, cx: &mut Context<'_>, op: &Op, env: &Env<'_>, out: &mut Output<'_>) -> Result<Flow> {
        match op {
            Op::Element(element) => self.element(cx, element, env, out)?,
            Op::Comment(content) => self.comment(cx, content, env, out)?,
            Op::ProcessingInstruction(parts) => self.processing_instruction(cx, &parts.0, &parts.1, env, out)?,
            Op::Namespace(parts) => self.namespace(cx, &parts.0, &parts.1, env, out)?,
            Op::Document(body, base_uri) => self.document(cx, body, base_uri.clone(), env, out)?,
            Op::CopyOf(select, namespaces) => self.copy_of(cx, select, *namespaces, env, out)?,
            Op::Block(body) => return self.body(cx, body, env, out),
            Op::Group(group) => self.group(cx, group, env, out)?,
            Op::PerformSort(parts) => {
                let items = self.produce(cx, &parts.0, env).and_then(|items| self.sorted(cx, items, &parts.1, env))?;
                out.sequence(cx, items)?;
            }
            Op::NextMatch(arguments, imports) => self.next_match(cx, arguments, *imports, env, out)?,
            Op::Iterate(iterate) => self.iterate(cx, iterate, env, out)?,
            Op::NextIteration(arguments) => self.handover.set(self.arguments(cx, arguments, env)?.0),
            Op::Break(body) => return self.body(cx, body, env, out).map(|_| Flow::Break),
            Op::Try(attempt) => return self.attempt(cx, attempt, env, out),
            Op::AnalyzeString(analyze) => self.analyze_string(cx, analyze, env, out)?,
            Op::Number(number) => self.number(cx, number, env).and_then(|text| out.text(cx, &text, false))?,
            Op::Message(message) => self.message(cx, message, env)?,
            Op::ResultDocument(document) => self.result_document(cx, document, env)?,
            Op::SourceDocument(parts) => {
                let uri = parts.1.resolve(&parts.0.eval(cx, env.focus)?);
                let found = super::documents::load(cx, &uri)?;
                found.iter().try_for_each(|item| self.body(cx, &parts.2, &env.at(Focus::on(item)), out).map(drop))?;
            }
            Op::Map(entries) => {
                merge_maps(&self.produce(cx, entries, env)?).and_then(|map| out.sequence(cx, map.into()))?
            }
            Op::MapEntry(parts) => {
                let Some(key) = parts.0.atom(cx, env.focus)? else {
                    fail!("XPTY0004", "a map's key is an empty sequence")
                };
                let map = Map::from_iter([(key, self.produce(cx, &parts.1, env)?)]);
                out.sequence(cx, map.into())?;
            }
            Op::Merge(merge) => self.merge(cx, merge, env, out)?,
            Op::Evaluate(evaluate) => self.evaluate(cx, evaluate, env).and_then(|items| out.sequence(cx, items))?,
            Op::WherePopulated(source) => {
                let items = self.produce(cx, source, env)?;
                out.sequence(cx, items.iter().filter(|item| is_populated(item)).cloned().collect())?;
            }
            Op::Conditional(steps) => self.conditional(cx, steps, env, out)?,
            Op::AttributeSet(index) => {
                _ = cx.frame(|cx| self.body(cx, &self.program.attribute_sets[*index], env, out))?
            }
            Op::Fail(error) => return Err(error.clone()),
            Op::Text(..)
            | Op::ValueOf(..)
            | Op::Literal(_)
            | Op::Variable(..)
            | Op::Sequence(_)
            | Op::Choose(_)
            | Op::ForEach(_)
            | Op::Apply(_)
            | Op::Call(..)
            | Op::Copy(_)
            | Op::Attribute(_) => {}
        }
        Ok(Flow::Done)
    }

    #[inline]
    pub(super) fn produce(&self, cx: &mut Context<'_>, source: &Source, env: &Env<'_>) -> Result<Seq> {
        match source {
            Source::Select(select) => select.eval(cx, env.focus),
            Source::Tree(body, base_uri) => self.collect(cx, body, env, || Output::tree(base_uri.clone())),
            Source::Items(body, _) if let [Instruction { op: Op::Sequence(select), place }] = &body[..] => {
                select.eval(cx, env.focus).map_err(|error| place.mark(error))
            }
            Source::Items(body, base_uri) => self.collect(cx, body, env, || Output::items(base_uri.clone())),
        }
    }

    #[inline(never)]
    pub(super) fn collect(
        &self,
        cx: &mut Context<'_>,
        body: &[Instruction],
        env: &Env<'_>,
        start: impl FnOnce() -> Output<'static>,
    ) -> Result<Seq> {
        let mut out = start();
        self.body(cx, body, env, &mut out).map(|_| out.into_items())
    }

    /// Evaluates a variable. A value of the wrong type is error `code`.
    #[inline]
    pub(super) fn value(&self, cx: &mut Context<'_>, value: &Value, env: &Env<'_>, code: &str) -> Result<Seq> {
        let items =
            self.temporarily(|| self.produce(cx, &value.source, env)).map_err(|error| value.place.mark(error))?;
        value.check(items, code)
    }

    #[inline(never)]
    fn for_each(&self, cx: &mut Context<'_>, each: &ForEach, env: &Env<'_>, out: &mut Output<'_>) -> Result<()> {
        let mut position = 0;
        let mut visit = |cx: &mut Context<'_>, item: &Item, size: usize| {
            position += 1;
            self.body(cx, &each.body, &env.at(Focus::at(item, position, size)), out)?;
            out.account(cx)
        };
        if !each.sized && each.sorts.is_empty() {
            return each.select.each(cx, env.focus, &mut |cx, item| visit(cx, item, 0).map(|()| true)).map(drop);
        }
        let items = each.select.eval(cx, env.focus).and_then(|items| self.sorted(cx, items, &each.sorts, env))?;
        items.iter().try_for_each(|item| visit(cx, item, items.len()))
    }

    fn iterate(&self, cx: &mut Context<'_>, iterate: &Iterate, env: &Env<'_>, out: &mut Output<'_>) -> Result<()> {
        let items = iterate.select.eval(cx, env.focus)?;
        for parameter in &iterate.parameters {
            self.value(cx, &parameter.default, env, "XTTE0600").map(|value| cx.set(parameter.slot, value))?;
        }
        for (index, item) in items.iter().enumerate() {
            if self.body(cx, &iterate.body, &env.at(Focus::at(item, index + 1, items.len())), out)? == Flow::Break {
                return Ok(());
            }
            for (name, value) in self.handover.take() {
                if let Some(parameter) = iterate.parameters.iter().find(|parameter| parameter.name == name) {
                    cx.set(parameter.slot, parameter.default.check(value, "XTTE0590")?);
                }
            }
            out.account(cx)?;
        }
        self.body(cx, &iterate.on_completion, &env.at(Focus::default()), out).map(drop)
    }

    fn attempt(&self, cx: &mut Context<'_>, attempt: &Try, env: &Env<'_>, out: &mut Output<'_>) -> Result<Flow> {
        let mut buffer = Output::items(attempt.base_uri.clone());
        let error = match self.body(cx, &attempt.body, env, &mut buffer) {
            Ok(flow) => return out.sequence(cx, buffer.into_items()).map(|()| flow),
            Err(error) if error.is_limit() || self.global_failed.get() => return Err(error),
            Err(error) => error,
        };
        let name = error.name();
        let fits = |test: &NameTest| {
            test.uri.as_ref().is_none_or(|uri| **uri == *name.uri)
                && test.local.as_ref().is_none_or(|local| **local == *name.local)
        };
        let Some((_, handler)) = attempt.catches.iter().find(|(tests, _)| tests.iter().any(fits)) else {
            return Err(error);
        };
        let place = error.location();
        let (module, line, column) = (
            place.map(|at| at.file.as_str()),
            place.map(|at| i64::from(at.line)),
            place.map(|at| i64::from(at.column)),
        );
        let values = [
            name.clone().into(),
            error.message().into(),
            error.value().clone(),
            module.into(),
            line.into(),
            column.into(),
        ];
        (attempt.slot..).zip(values).for_each(|(slot, value)| cx.set(slot, value));
        self.body(cx, handler, env, out)
    }

    fn analyze_string(
        &self,
        cx: &mut Context<'_>,
        analyze: &Analyze,
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let input = SeqType::atomic(Type::String, Occurs::Optional).coerce(analyze.select.eval(cx, env.focus)?)?;
        let text = input.first().map(Item::string).unwrap_or_default();
        let regex = match &analyze.compiled {
            Some(regex) => Cow::Borrowed(regex),
            None => {
                let (pattern, flags) = (analyze.regex.eval(cx, env.focus)?, analyze.flags.eval(cx, env.focus)?);
                let recode = |error: Error| {
                    if error.code() == "FORX0001" { error.recode("XTDE1145") } else { error.recode("XTDE1140") }
                };
                Cow::Owned(Regex::cached(cx, &pattern, &flags).map_err(recode)?)
            }
        };
        // Each part, with its captured substrings if it is a match.
        let (mut parts, mut done): (Vec<(Item, Seq)>, _) = (Vec::new(), 0);
        regex.each_match(&text, true, |found, groups| {
            parts.extend((done < found.start).then(|| (text[done..found.start].into(), Seq::Empty)));
            parts.push((
                text[found.clone()].into(),
                groups.iter().map(|group| &text[group.clone().unwrap_or_default()]).collect(),
            ));
            done = found.end;
            cx.tick(1).and_then(|()| cx.room(parts.len() * size_of::<(Item, Seq)>()))
        })?;
        parts.extend((done < text.len()).then(|| (text[done..].into(), Seq::Empty)));
        let outer = std::mem::take(&mut self.current.borrow_mut().captures);
        let result = parts.iter().enumerate().try_for_each(|(index, (part, captures))| {
            self.current.borrow_mut().captures = captures.clone();
            let body = if captures.is_empty() { &analyze.non_matching } else { &analyze.matching };
            self.body(cx, body, &env.at(Focus::at(part, index + 1, parts.len())), out).and_then(|_| out.account(cx))
        });
        self.current.borrow_mut().captures = outer;
        result
    }

    fn message(&self, cx: &mut Context<'_>, message: &Message, env: &Env<'_>) -> Result<()> {
        let Some(terminate) = boolean(&message.terminate.eval(cx, env.focus)?) else {
            fail!("XTDE0030", "terminate must be yes or no")
        };
        let mut tree = Output::tree(None);
        let written = self.produce(cx, &message.content, env).and_then(|items| {
            items.iter().try_for_each(|item| match item.node().map(NodeRef::kind) {
                Some(NodeKind::Attribute | NodeKind::Namespace) => tree.text(cx, &item.string(), false),
                None if matches!(item, Item::Map(_) | Item::Function(_)) => tree.text(cx, &item.describe(), false),
                _ => tree.item(cx, item),
            })
        });
        // A fault in a message must not stop the transformation.
        match written {
            Err(error) if error.is_limit() => return Err(error),
            Err(error) => tree.text(cx, &error.to_string(), false)?,
            Ok(()) => {}
        }
        let content = tree.into_items();
        self.host.message(&content);
        if !terminate {
            return Ok(());
        }
        let code = message
            .statics
            .qname(&message.code.eval(cx, env.focus)?, "")
            .unwrap_or_else(|_| QName::new("err", ns::ERR, "XTMM9000"));
        Err(Error::raised(code, content.first().map(Item::string).unwrap_or_default().into_owned(), content.clone()))
    }

    /// A sequence constructor with `xsl:on-empty` or `xsl:on-non-empty` in it.
    fn conditional(
        &self,
        cx: &mut Context<'_>,
        steps: &[(Option<bool>, Instruction)],
        env: &Env<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let run = |cx: &mut Context<'_>, step: &Instruction| {
            self.collect(cx, std::slice::from_ref(step), env, || Output::items(step.place.0.borrow().base_uri()))
        };
        let (mut results, mut frames) = (Vec::new(), Vec::new());
        for (condition, step) in steps {
            // A later instruction may reuse the slots that this one reads.
            frames.push(condition.map(|_| cx.variables().to_vec()));
            results.push(if condition.is_none() { run(cx, step)? } else { Seq::Empty });
        }
        let full = results.iter().flat_map(|items| items.iter()).any(|item| !is_vacuous(item));
        let replaced = !full && steps.iter().any(|(condition, _)| *condition == Some(false));
        for (((condition, step), items), frame) in steps.iter().zip(results).zip(frames) {
            frame.into_iter().flatten().enumerate().for_each(|(slot, value)| cx.set(slot, value));
            let items = if *condition == Some(full) {
                run(cx, step)?
            } else if replaced {
                Seq::Empty
            } else {
                items
            };
            out.sequence(cx, items)?;
        }
        Ok(())
    }

    fn evaluate(&self, cx: &mut Context<'_>, evaluate: &Evaluate, env: &Env<'_>) -> Result<Seq> {
        let mut optional =
            |expr: &Option<xpath::syntax::Expr>| expr.as_ref().map(|expr| expr.eval(cx, env.focus)).transpose();
        let (context, namespaces, extra) = (
            optional(&evaluate.context_item)?.unwrap_or_default(),
            optional(&evaluate.namespace_context)?,
            optional(&evaluate.with_params)?,
        );
        let text = SeqType::atomic(Type::String, Occurs::Once).coerce(evaluate.xpath.eval(cx, env.focus)?)?;
        let mut statics = Statics { compatible: false, ..Statics::clone(&evaluate.statics) };
        match namespaces.as_deref() {
            None => {}
            Some([Item::Node(node)]) => {
                statics.namespaces =
                    node.borrow().namespaces().map(|(prefix, uri)| (prefix.into(), uri.into())).collect();
                statics.element_namespace = statics.namespace("").unwrap_or("").into();
            }
            Some(_) => fail!("XTTE3170", "namespace-context must be one node"),
        }
        statics.base_uri = super::strings::setting(&evaluate.base_uri, cx, env.focus)?
            .map(|uri| uri.as_str().into())
            .or(statics.base_uri);
        if context.len() > 1 {
            fail!("XTTE3210", "context-item must be at most one item");
        }
        let passed = self.arguments(cx, &evaluate.arguments, env)?.0;
        let mut variables: Vec<(QName, Seq)> =
            passed.into_iter().map(|(name, value)| (self.program.parameter_names[name].clone(), value)).collect();
        match extra.as_deref() {
            None => {}
            Some([Item::Map(map)]) if map.iter().all(|(key, _)| matches!(key, Item::QName(_))) => {
                variables.extend(map.iter().filter_map(|(key, value)| {
                    if let Item::QName(name) = key { Some((QName::clone(name), value.clone())) } else { None }
                }));
            }
            Some(_) => fail!("XTTE3165", "with-params must be a map whose keys are QNames"),
        }
        let (names, values): (Vec<QName>, Vec<Seq>) = variables.into_iter().unzip();
        let mut scope = RunScope { host: cx.host, statics: Arc::new(statics), variables: names };
        cx.tick(100 + text[0].string().len())?;
        let expr = optimize(parse(&text[0].string(), &mut scope).map_err(|error| error.recode("XTDE3160"))?);
        let result = self.isolated(cx, |cx| {
            values.into_iter().enumerate().for_each(|(slot, value)| cx.set(slot, value));
            expr.eval(cx, context.first().map(Focus::on).unwrap_or_default())
        })?;
        evaluate.of.as_ref().map_or(Ok(result.clone()), |of| of.coerce(result))
    }
}

impl Value {
    /// Converts a value to the declared type. Failing that is error `code`.
    #[inline]
    pub(super) fn check(&self, items: Seq, code: &str) -> Result<Seq> {
        match &self.of {
            Some(of) => of
                .coerce(items)
                .map_err(|error| self.place.mark(if error.code() == "XPTY0004" { error.recode(code) } else { error })),
            None => Ok(items),
        }
    }
}

fn merge_maps(items: &[Item]) -> Result<Map> {
    let mut merged = Map::default();
    for item in items {
        let Item::Map(map) = item else { fail!("XTTE3375", "xsl:map may hold only maps, not {}", item.describe()) };
        if let Some((key, _)) = map.iter().find(|(key, value)| merged.insert(key.clone(), value.clone()).is_some()) {
            fail!("XTDE3365", "the map has two entries for {}", key.describe());
        }
    }
    Ok(merged)
}

fn any_member(item: &Item, test: fn(&Item) -> bool) -> bool {
    matches!(item, Item::Array(array) if array.members().iter().flat_map(|member| member.iter()).any(|item| xpath::limits::deep(|| test(item))))
}

/// Whether `xsl:where-populated` keeps an item.
fn is_populated(item: &Item) -> bool {
    match item {
        Item::Node(node) if matches!(node.kind(), NodeKind::Element | NodeKind::Document) => {
            node.borrow().children().next().is_some()
        }
        Item::Map(map) => map.iter().len() > 0,
        Item::Array(_) => any_member(item, is_populated),
        Item::Function(_) => true,
        _ => !item.string().is_empty(),
    }
}

/// Whether an item counts as nothing for `xsl:on-empty`.
fn is_vacuous(item: &Item) -> bool {
    match item {
        Item::Node(node) => matches!(node.kind(), NodeKind::Text | NodeKind::Document) && !is_populated(item),
        Item::Array(_) => !any_member(item, |item| !is_vacuous(item)),
        _ => item.is_atomic() && !is_populated(item),
    }
}
