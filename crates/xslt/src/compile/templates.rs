//! Templates, their parameters, the instructions that invoke them, and each mode's table of rules.

use std::sync::Arc;

use xpath::name::{trim, words};
use xpath::syntax::{Expr, SetOperator};
use xpath::tree::Axis;
use xpath::value::{Decimal, ItemType, NameTest, NodeTest, SeqType};
use xpath::{NodeKind, Result, fail};

use super::Compiler;
use super::element::{Element, leading};
use super::modules::Declaration;
use crate::program::{Apply, Argument, Body, Mode, Op, Parameter, Pattern, Rule, Selection, Template, Test};

impl Compiler<'_> {
    pub fn template_names(&mut self) -> Result<()> {
        // A literal result element among the declarations is a simplified stylesheet.
        self.templates = self
            .declarations
            .iter()
            .filter(|declaration| matches!(declaration.element.xsl(), "template" | ""))
            .collect();
        for (name, winner) in self.named(&["template"], "XTSE0660")? {
            let index = self.templates.iter().position(|template| std::ptr::eq(*template, winner));
            self.program.named_templates.extend(index.map(|index| (name, index)));
        }
        Ok(())
    }

    pub fn template_bodies(&mut self) -> Result<()> {
        let mut rules = Vec::new();
        for (index, declaration) in self.templates.clone().into_iter().enumerate() {
            let element = &declaration.element;
            element.locate(|| {
                rules.extend(self.rules(declaration, index)?);
                self.scoped(|compiler| compiler.template(element)).map(|template| self.program.templates.push(template))
            })?;
        }
        rules.reverse();
        rules.sort_by(|(a, _), (b, _)| b.precedence.cmp(&a.precedence).then(b.priority.total_cmp(&a.priority)));
        for (index, mode) in self.program.modes.iter_mut().enumerate() {
            mode.rules = rules
                .iter()
                .filter(|(_, modes)| modes.as_ref().is_none_or(|modes| modes.contains(&index)))
                .map(|(rule, _)| rule.clone())
                .collect();
            index_rules(mode);
        }
        Ok(())
    }

    /// A template's rules, each with its modes. `None` stands for all of them.
    fn rules(&mut self, declaration: &Declaration, template: usize) -> Result<Vec<(Rule, Option<Vec<usize>>)>> {
        let Declaration { element, precedence, lowest_import, .. } = declaration;
        let rule = |pattern, priority: f64| Rule {
            pattern: Arc::new(pattern),
            template,
            precedence: *precedence,
            lowest_import: *lowest_import,
            priority: priority + 0.0,
            whole: element.get("priority").is_some(),
        };
        if element.xsl().is_empty() {
            return Ok(vec![(rule(Pattern { test: Test::Root, current: None }, -0.5), Some(vec![0]))]);
        }
        if element.get("match").is_none()
            && (element.get("name").is_none() || element.get("mode").or(element.get("priority")).is_some())
        {
            fail!("XTSE0500", "a template needs match, or else a name and no mode or priority");
        }
        let modes = self.template_modes(element)?;
        let Some(priority) = element.get("priority") else {
            return Ok(self
                .alternatives(element, "match")?
                .into_iter()
                .map(|(pattern, priority)| (rule(pattern, priority), modes.clone()))
                .collect());
        };
        let Some(priority) = Decimal::parse(trim(priority)) else {
            fail!("XTSE0530", "priority \"{priority}\" is not a number")
        };
        Ok(self
            .alternatives(element, "match")?
            .into_iter()
            .map(|(pattern, _)| (rule(pattern, priority.to_f64()), modes.clone()))
            .collect())
    }

    fn template_modes(&mut self, element: &Element) -> Result<Option<Vec<usize>>> {
        let list: Vec<&str> = words(element.get("mode").unwrap_or("#default")).collect();
        if list == ["#all"] {
            return Ok(None);
        }
        if list.is_empty()
            || list.iter().enumerate().any(|(index, word)| {
                list[..index].contains(word) || word.starts_with('#') && !matches!(*word, "#default" | "#unnamed")
            })
        {
            fail!("XTSE0550", "\"{}\" is not a list of modes", list.join(" "));
        }
        let modes = list.into_iter().map(|word| self.mode_named(element, word)).collect::<Result<_>>();
        modes.map(Some).map_err(|error| if error.code() == "XTSE0020" { error.recode("XTSE0550") } else { error })
    }

    fn mode_named(&mut self, element: &Element, word: &str) -> Result<usize> {
        Ok(self.mode(match word {
            "#default" => element.inherited.default_mode.clone(),
            "#unnamed" => None,
            _ => Some(element.unreserved(word)?),
        }))
    }

    fn template(&mut self, element: &Element) -> Result<Template> {
        let (place, base_uri) = (element.place.clone(), element.inherited.base_uri.clone());
        let mut template =
            Template { parameters: Vec::new(), body: Vec::new(), result: None, context_item: None, base_uri, place };
        if element.xsl().is_empty() {
            return self.instruction(element, &mut template.body).map(|()| template);
        }
        let (context_items, rest) = leading(&element.children, "context-item");
        let (parameters, rest) = leading(rest, "param");
        template.context_item = match context_items[..] {
            [] => None,
            [only] => Some(self.context_item(only)?),
            _ => fail!("XTSE0010", "a template may have only one xsl:context-item"),
        };
        if template.context_item.as_ref().is_some_and(|item| item.absent) && element.get("name").is_none() {
            fail!("XTSE0020", "a template rule always has a context item");
        }
        template.parameters = self.parameters(&parameters)?;
        template.result = self.declared_type(element)?;
        template.body = self.body(element, rest)?;
        template.result.take_if(|of| always_gives(&template.body, of));
        if template.result.is_none() && template.context_item.is_none() {
            mark_tail_calls(&mut template.body);
        }
        Ok(template)
    }

    pub fn parameters(&mut self, elements: &[&Element]) -> Result<Vec<Parameter>> {
        let mut parameters: Vec<Parameter> = Vec::new();
        for element in elements {
            element.locate(|| {
                let (qname, default) = (element.required_name()?, self.value(element)?);
                let name = self.program.parameter_names.insert_full(qname.clone()).0;
                if parameters.iter().any(|earlier| earlier.name == name) {
                    fail!("XTSE0580", "parameter ${qname} is declared twice");
                } else if element.flag("static") == Some(true) {
                    fail!("XTSE0020", "only a stylesheet parameter can be static");
                }
                let (tunnel, required) = (element.flag("tunnel") == Some(true), element.flag("required") == Some(true));
                parameters.push(Parameter { name, slot: self.declare(qname), tunnel, required, default });
                Ok(())
            })?;
        }
        Ok(parameters)
    }

    /// The `xsl:with-param` children of an element, whose other children must be among `others`.
    pub fn arguments(&mut self, element: &Element, others: &[&str]) -> Result<Vec<Argument>> {
        let mut arguments: Vec<Argument> = Vec::new();
        for child in
            element.only(&[&["with-param"], others].concat())?.into_iter().filter(|child| child.xsl() == "with-param")
        {
            child.locate(|| {
                let name = self.program.parameter_names.insert_full(child.required_name()?).0;
                if arguments.iter().any(|earlier| earlier.name == name) {
                    fail!("XTSE0670", "parameter ${} is passed twice", self.program.parameter_names[name]);
                }
                arguments.push(Argument {
                    name,
                    tunnel: child.flag("tunnel") == Some(true),
                    value: self.value(child)?,
                });
                Ok(())
            })?;
        }
        Ok(arguments)
    }

    pub fn apply_templates(&mut self, element: &Element) -> Result<Op> {
        let mode = Some(trim(element.get("mode").unwrap_or("#default"))).filter(|mode| *mode != "#current");
        let sorts: Vec<&Element> =
            element.children.iter().filter_map(|child| child.element()).filter(|child| child.xsl() == "sort").collect();
        Ok(Op::Apply(Box::new(Apply {
            select: self
                .optional(element, "select")?
                .map_or(Selection::Children, |select| selection(select, sorts.is_empty())),
            mode: mode.map(|mode| self.mode_named(element, mode)).transpose()?,
            arguments: self.arguments(element, &["sort"])?,
            sorts: self.sorts(&sorts)?,
        })))
    }

    pub fn call_template(&mut self, element: &Element) -> Result<Op> {
        let (name, arguments) = (element.required_name()?, self.arguments(element, &[])?);
        let Some(&index) = self.program.named_templates.get(&name) else {
            fail!("XTSE0650", "there is no template named {name}")
        };
        let mut passed: Vec<_> = arguments
            .iter()
            .filter(|argument| !argument.tunnel)
            .map(|argument| &self.program.parameter_names[argument.name])
            .collect();
        let declared = self.templates[index].element.children.iter().filter_map(|child| child.element());
        for parameter in declared.filter(|child| child.xsl() == "param" && child.flag("tunnel") != Some(true)) {
            let (wanted, before) = (parameter.required_name()?, passed.len());
            passed.retain(|name| **name != wanted);
            if passed.len() == before && parameter.flag("required") == Some(true) {
                fail!("XTSE0690", "template {name} requires the parameter ${wanted}");
            }
        }
        if let Some(extra) = passed.first().filter(|_| !element.compatible()) {
            fail!("XTSE0680", "template {name} has no parameter ${extra}");
        }

        Ok(Op::Call(index, arguments, false))
    }
}

fn selection(select: Expr, unsorted: bool) -> Selection {
    fn gather(select: &Expr, tests: &mut [Vec<NodeTest>; 2]) -> bool {
        match select {
            Expr::Set(SetOperator::Union, pair) => pair.iter().all(|part| gather(part, tests)),
            Expr::Walk(walk)
                if let (Expr::Context, [(axis @ (Axis::Attribute | Axis::Child), test)]) =
                    (&walk.from, &walk.steps[..]) =>
            {
                tests[usize::from(*axis == Axis::Child)].push(test.clone());
                true
            }
            _ => false,
        }
    }
    let mut tests: [Vec<NodeTest>; 2] = Default::default();
    let nearby = match &select {
        Expr::Sequence(parts) if let [first, second] = &parts[..] => {
            gather(first, &mut tests) && tests[1].is_empty() && {
                let count = tests[0].len();
                gather(second, &mut tests) && tests[0].len() == count
            }
        }
        _ => gather(&select, &mut tests),
    };
    if nearby && unsorted { Selection::Nearby(tests) } else { Selection::Other(select) }
}

/// Whether the body is certain to give the type, so that it can write straight to its caller's output.
fn always_gives(body: &Body, of: &SeqType) -> bool {
    let kind = match body.iter().map(|step| &step.op).filter(|op| !matches!(op, Op::Variable(..))).collect::<Vec<_>>()[..]
    {
        [Op::Text(..) | Op::ValueOf(..)] => NodeKind::Text,
        [Op::Literal(_) | Op::Element(_)] => NodeKind::Element,
        _ => return *of == SeqType::ANY,
    };
    of.occurs.allows(1) && matches!(&of.item, ItemType::Node(test) if **test == NodeTest::of(kind, NameTest::default()))
}

/// Marks the calls after which a template has nothing left to do, so that recursion through them needs no stack.
fn mark_tail_calls(body: &mut Body) {
    match body.last_mut().map(|last| &mut last.op) {
        Some(Op::Call(_, arguments, tail)) => *tail = !arguments.iter().any(|argument| argument.tunnel),
        Some(Op::Choose(branches)) => branches.iter_mut().for_each(|(_, body, _)| mark_tail_calls(body)),
        _ => {}
    }
}

fn index_rules(mode: &mut Mode) {
    use NodeKind::{Attribute, Comment, Document, Element, Namespace, ProcessingInstruction, Text};
    let rules = &mode.rules;
    let pick = |wanted: &dyn Fn(&Test) -> bool| {
        (0..).zip(rules).filter(|(_, rule)| wanted(&rule.pattern.test)).map(|(index, _)| index).collect::<Vec<u32>>()
    };
    let named = |test: &Test| test.admits(Some(Element)) || test.admits(Some(Attribute));
    let kinds = [Document, Element, Attribute, Text, Comment, ProcessingInstruction, Namespace].map(Some);
    mode.by_kind = std::array::from_fn(|index| {
        pick(&|test| test.admits(kinds.get(index).copied().flatten()) && (test.tag().is_none() || !named(test)))
    });
    for tag in rules.iter().filter_map(|rule| rule.pattern.test.tag()) {
        mode.by_tag.entry(tag).or_insert_with(|| pick(&|test| named(test) && test.tag().is_none_or(|own| own == tag)));
    }
}
