//! Sequence constructors, and the instructions that need little compiling.

use xpath::name::ns;
use xpath::syntax::{Expr, HostCall};
use xpath::value::Seq;
use xpath::{Error, Result, fail};

use super::element::{Child, Element};
use super::grammar::{self, Role};
use super::{Compiler, constructors};
use crate::library::Callee;
use crate::mapper;
use crate::program::{Avt, Body, Content, Evaluate, Instruction, Message, Op, ResultDocument, Source};

/// Whether the value of an unused variable must be worked out all the same. BizTalk's maps add up totals that way.
fn keep_for_effect(source: &mut Source) -> bool {
    let Source::Select(expr) = source else { return true };
    let has_effect = |call: &HostCall| Callee::of(call) == Callee::Mapper(true) && mapper::has_effect(&call.name.local);
    match expr {
        Expr::Host(call) if has_effect(call) => {
            call.id = Callee::Mapper(false).id();
            true
        }
        _ => expr.any(&mut |part| matches!(part, Expr::Host(call) if has_effect(call))),
    }
}

impl Compiler<'_> {
    pub fn body(&mut self, parent: &Element, children: &[Child]) -> Result<Body> {
        self.scoped(|compiler| {
            let (mut body, mut conditions) = (Vec::new(), Vec::new());
            for child in children {
                match child {
                    Child::Text(text) => {
                        body.push(Instruction { op: compiler.text(parent, text, false)?, place: parent.place.clone() })
                    }
                    Child::Element(element) => compiler.instruction(element, &mut body)?,
                }
                if conditions.contains(&Some(false)) && body.len() > conditions.len() && !child.is_blank() {
                    fail!("XTSE0010", "xsl:on-empty must come last");
                }
                conditions.resize(
                    body.len(),
                    [false, true].into_iter().find(|&full| child.is(if full { "on-non-empty" } else { "on-empty" })),
                );
            }
            if conditions.iter().any(Option::is_some) {
                return Ok(vec![Instruction {
                    op: Op::Conditional(conditions.into_iter().zip(body).collect()),
                    place: parent.place.clone(),
                }]);
            }
            body.retain_mut(|step| match &mut step.op {
                Op::Variable(slot, value) if !compiler.locals[*slot].used && value.of.is_none() => {
                    keep_for_effect(&mut value.source)
                }
                _ => true,
            });
            Ok(body)
        })
    }

    fn text(&mut self, parent: &Element, text: &str, raw: bool) -> Result<Op> {
        Ok(
            match if parent.inherited.expand_text {
                self.template_of(parent, text, false)?
            } else {
                Avt::Fixed(text.into())
            } {
                Avt::Fixed(text) => Op::Text(text, raw),
                template => Op::ValueOf(Box::new(Content::Template(template)), raw),
            },
        )
    }

    /// Content whose value is wanted as a sequence.
    pub fn items(&mut self, parent: &Element, children: &[Child]) -> Result<Source> {
        Ok(Source::Items(self.body(parent, children)?, parent.inherited.base_uri.clone()))
    }

    /// The `select` attribute or else the content. Having both is error `code`.
    pub fn select_or_items(&mut self, element: &Element, code: &str) -> Result<Source> {
        match self.optional(element, "select")? {
            Some(_) if element.significant().any(|child| !child.is("fallback")) => {
                fail!(code, "xsl:{} has both select and content", element.xsl())
            }
            Some(select) => Ok(Source::Select(select)),
            None => self.items(element, &element.children),
        }
    }

    pub fn select_or_body(&mut self, element: &Element, code: &str) -> Result<Body> {
        Ok(match self.select_or_items(element, code)? {
            Source::Select(select) => vec![Instruction { op: Op::Sequence(select), place: element.place.clone() }],
            Source::Items(body, _) | Source::Tree(body, _) => body,
        })
    }

    pub fn instruction(&mut self, element: &Element, body: &mut Body) -> Result<()> {
        if element.xsl() != "fallback" {
            body.push(Instruction { op: element.locate(|| self.op(element))?, place: element.place.clone() });
        }
        Ok(())
    }

    fn op(&mut self, element: &Element) -> Result<Op> {
        // These pass the focus on to code that may ask for its size.
        self.uses_size |= matches!(element.xsl(), "call-template" | "apply-imports" | "next-match");
        let children = &element.children;
        let raw = element.flag("disable-output-escaping") == Some(true);
        Ok(match element.xsl() {
            "" if element.inherited.extensions.iter().any(|uri| uri == element.node().uri()) => {
                self.fallback(element)?
            }
            "" => self.literal(element)?,
            "text" => match &children[..] {
                [] => Op::Text(String::new(), raw),
                [Child::Text(text)] => self.text(element, text, raw)?,
                _ => fail!("XTSE0010", "xsl:text may hold only text"),
            },
            "value-of" => Op::ValueOf(Box::new(self.content(element, "XTSE0870")?), raw),
            "element" => self.element(element)?,
            "attribute" => Op::Attribute(Box::new((self.computed_name(element)?, self.content(element, "XTSE0840")?))),
            "comment" => Op::Comment(Box::new(self.content(element, "XTSE0940")?)),
            "processing-instruction" => Op::ProcessingInstruction(Box::new((
                self.avt_or(element, "name", "")?,
                self.content(element, "XTSE0880")?,
            ))),
            "namespace" => {
                Op::Namespace(Box::new((self.avt_or(element, "name", "")?, self.content(element, "XTSE0910")?)))
            }
            "document" => Op::Document(self.body(element, children)?, element.inherited.base_uri.clone()),
            "copy" => self.copy(element)?,
            "copy-of" => {
                Op::CopyOf(self.expression(element, "select")?, element.flag("copy-namespaces") != Some(false))
            }
            "sequence" if element.get("select").is_some() && element.significant().next().is_none() => {
                Op::Sequence(self.expression(element, "select")?)
            }
            "sequence" | "on-empty" | "on-non-empty" => Op::Block(self.select_or_body(element, "XTSE3185")?),
            "fork" => element
                .only(&["sequence", "for-each-group", "fallback"])
                .and_then(|_| self.body(element, children))
                .map(Op::Block)?,
            "variable" if element.get("static").or(element.get("visibility")).is_some() => {
                fail!("XTSE0090", "a local variable cannot be static or have a visibility")
            }
            "variable" => {
                let value = self.value(element)?;
                Op::Variable(self.declare(element.required_name()?), Box::new(value))
            }
            "if" => Op::Choose(vec![self.branch(element)?]),
            "choose" => self.choose(element)?,
            "for-each" => self.for_each(element)?,
            "for-each-group" => self.group(element)?,
            "perform-sort" => self.perform_sort(element)?,
            "apply-templates" => self.apply_templates(element)?,
            "call-template" => self.call_template(element)?,

            "apply-imports" => Op::NextMatch(self.arguments(element, &[])?, true),
            "next-match" => Op::NextMatch(self.arguments(element, &["fallback"])?, false),
            "iterate" => self.iterate(element)?,
            "next-iteration" | "break" => self.leave_iteration(element)?,
            "try" => self.try_catch(element)?,
            "analyze-string" => self.analyze_string(element)?,
            "number" => self.number(element)?,
            "message" => self.message(element)?,
            "assert" => {
                let failure = vec![Instruction { op: self.message(element)?, place: element.place.clone() }];
                let holds = (self.optional(element, "test")?, Vec::new(), element.place.clone());
                Op::Choose(vec![holds, (None, failure, element.place.clone())])
            }
            "result-document" => self.result_document(element)?,
            "source-document" => {
                self.check_accumulators(element, element.get("use-accumulators").unwrap_or(""))?;
                Op::SourceDocument(Box::new((
                    self.avt_or(element, "href", "")?,
                    self.enter(element),
                    self.body(element, children)?,
                )))
            }
            "map" => Op::Map(self.items(element, children)?),
            "map-entry" => {
                Op::MapEntry(Box::new((self.expression(element, "key")?, self.select_or_items(element, "XTSE3280")?)))
            }
            "merge" => self.merge(element)?,
            "evaluate" => self.evaluate(element)?,
            "where-populated" => Op::WherePopulated(self.items(element, children)?),
            other => match grammar::find(other) {
                None | Some((Role::Declaration, _)) if element.forwards() => self.fallback(element)?,
                None => fail!("XTSE0010", "there is no instruction xsl:{other}"),
                Some(_) => fail!("XTSE0010", "xsl:{other} is not allowed here"),
            },
        })
    }

    /// What stands in for an instruction that this processor lacks.
    fn fallback(&mut self, element: &Element) -> Result<Op> {
        let mut bodies = Vec::new();
        for fallback in element.children.iter().filter_map(Child::element).filter(|child| child.xsl() == "fallback") {
            bodies.push(self.body(fallback, &fallback.children)?);
        }
        let standard = element.node().uri() == ns::XSL;
        let error = Error::new(
            if standard { "XTSE0010" } else { "XTDE1450" },
            format!("instruction {} is not supported", element.node().lexical_name()),
        );
        match bodies.is_empty() {
            false => Ok(Op::Block(bodies.into_iter().flatten().collect())),
            true if self.probes && !standard => Ok(Op::Fail(error)),
            true => Err(error),
        }
    }

    fn branch(&mut self, element: &Element) -> Result<(Option<Expr>, Body, crate::program::Place)> {
        element.locate(|| {
            Ok((self.optional(element, "test")?, self.body(element, &element.children)?, element.place.clone()))
        })
    }

    fn choose(&mut self, element: &Element) -> Result<Op> {
        let branches = element.only(&["when", "otherwise"])?;
        let whens = branches.iter().take_while(|branch| branch.xsl() == "when").count();
        if whens == 0 || branches.len() > whens + 1 {
            fail!("XTSE0010", "xsl:choose needs one xsl:when or more, and then at most one xsl:otherwise");
        }
        branches.into_iter().map(|branch| self.branch(branch)).collect::<Result<_>>().map(Op::Choose)
    }

    fn message(&mut self, element: &Element) -> Result<Op> {
        let select = self.optional(element, "select")?.unwrap_or(Expr::Const(Seq::Empty));
        let mut body = self.body(element, &element.children)?;
        body.insert(0, Instruction { op: Op::Sequence(select), place: element.place.clone() });
        let assertion = element.xsl() == "assert";
        let terminate = self.avt_among(element, "terminate", constructors::BOOLEANS)?;
        Ok(Op::Message(Box::new(Message {
            content: Source::Items(body, element.inherited.base_uri.clone()),
            terminate: terminate.unwrap_or(Avt::Fixed(assertion.to_string())),
            code: self.avt_or(element, "error-code", &format!("Q{{{}}}XTMM900{}", ns::ERR, u8::from(assertion)))?,
            statics: self.enter(element),
        })))
    }

    fn result_document(&mut self, element: &Element) -> Result<Op> {
        let mut settings = Vec::new();
        for attribute in grammar::serialization_parameters().chain(["output-version"]) {
            let Some(template) = self.avt(element, attribute)? else { continue };
            let name = attribute.trim_start_matches("output-");
            if let Some(value) = template.fixed() {
                self.set_output(&mut Default::default(), element, name, value)?;
            }
            settings.push((name.into(), template));
        }
        self.program.redirects = true;
        let (href, format, body) =
            (self.avt(element, "href")?, self.avt(element, "format")?, self.body(element, &element.children)?);
        Ok(Op::ResultDocument(Box::new(ResultDocument { href, format, settings, statics: self.enter(element), body })))
    }

    fn evaluate(&mut self, element: &Element) -> Result<Op> {
        self.avt_among(element, "schema-aware", constructors::BOOLEANS)?;
        Ok(Op::Evaluate(Box::new(Evaluate {
            xpath: self.expression(element, "xpath")?,
            context_item: self.optional(element, "context-item")?,
            namespace_context: self.optional(element, "namespace-context")?,
            with_params: self.optional(element, "with-params")?,
            base_uri: self.avt(element, "base-uri")?,
            arguments: self.arguments(element, &["fallback"])?,
            of: self.declared_type(element)?,
            statics: self.enter(element),
        })))
    }
}
