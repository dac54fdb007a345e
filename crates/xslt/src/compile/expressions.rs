//! XPath inside a stylesheet: its scope, value templates and types.

use std::sync::Arc;

use xpath::name::{QName, ns};
use xpath::syntax::{Binder, Expr, Scope, Statics, Target, optimize, parse, parse_prefix, parse_type};
use xpath::value::{NameTest, Occurs, SeqType};
use xpath::{Result, fail};

use super::element::Element;
use super::{Compiler, Local};
use crate::library::{self, Callee};
use crate::program::Avt;

/// Splits a value template. `expression` parses the expression at the start of a text, and returns what follows it.
pub fn parse_template<'t>(
    mut text: &'t str,
    first_only: bool,
    mut expression: impl FnMut(&'t str) -> Result<(Expr, &'t str)>,
) -> Result<Avt> {
    let (mut parts, mut fixed) = (Vec::new(), String::new());
    while let Some(at) = text.find(['{', '}']) {
        fixed.push_str(&text[..at]);
        let (brace, rest) = text[at..].split_at(1);
        if let Some(rest) = rest.strip_prefix(brace) {
            fixed.push_str(brace);
            text = rest;
            continue;
        }
        if brace == "}" {
            fail!("XTSE0370", "a '}}' in a value template must be doubled");
        }
        let (expr, rest) =
            expression(rest).map_err(|error| if rest.contains('}') { error } else { error.recode("XTSE0350") })?;
        let Some(rest) = rest.strip_prefix('}') else {
            fail!(
                if rest.contains('}') { "XPST0003" } else { "XTSE0350" },
                "expected '}}' in a value template but found \"{rest}\""
            )
        };
        parts.push((std::mem::take(&mut fixed), Some(expr)));
        text = rest;
    }
    fixed.push_str(text);
    if parts.is_empty() {
        return Ok(Avt::Fixed(fixed));
    }
    parts.extend((!fixed.is_empty()).then_some((fixed, None)));
    Ok(Avt::Parts(parts, first_only))
}

impl Compiler<'_> {
    /// Makes an element's static context the current one. Neighbours share theirs.
    pub fn enter(&mut self, element: &Element) -> Arc<Statics> {
        let key = (element.node().scope_key(), std::rc::Rc::as_ptr(&element.inherited) as usize);
        let formats = &self.decimal_formats;
        self.statics = self
            .contexts
            .entry(key)
            .or_insert_with(|| Arc::new(Statics { decimal_formats: formats.clone(), ..element.statics() }))
            .clone();
        self.statics.clone()
    }

    pub fn declare(&mut self, name: QName) -> usize {
        self.locals.push(Local { name, used: false });
        self.locals.len() - 1
    }

    /// Runs `work`, and then forgets the variables that it declared.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let count = self.locals.len();
        let result = work(self);
        self.locals.truncate(count);
        result
    }

    fn finish(&mut self, mut expr: Expr) -> Expr {
        if std::mem::take(&mut self.uses_current) {
            expr = Expr::Bind(Binder::Let, self.locals.len(), Box::new([Expr::Context, expr]));
        }
        self.uses_size |= expr.uses().size;
        optimize(expr)
    }

    pub fn optional(&mut self, element: &Element, attribute: &str) -> Result<Option<Expr>> {
        let Some(text) = element.get(attribute) else { return Ok(None) };
        self.enter(element);
        match parse(text, self) {
            Ok(expr) => Ok(Some(self.finish(expr))),
            Err(error) => Err(element.place.mark(error.within(format_args!("in {attribute}")))),
        }
    }

    /// An attribute that the grammar requires.
    pub fn expression(&mut self, element: &Element, attribute: &str) -> Result<Expr> {
        self.optional(element, attribute).map(Option::unwrap_or_default)
    }

    pub fn template_of(&mut self, element: &Element, text: &str, first_only: bool) -> Result<Avt> {
        self.enter(element);
        parse_template(text, first_only, |rest| parse_prefix(rest, self).map(|(expr, rest)| (self.finish(expr), rest)))
    }

    pub fn avt(&mut self, element: &Element, attribute: &str) -> Result<Option<Avt>> {
        element.get(attribute).map(|text| self.template_of(element, text, element.compatible())).transpose()
    }

    pub fn avt_or(&mut self, element: &Element, attribute: &str, default: &str) -> Result<Avt> {
        Ok(self.avt(element, attribute)?.unwrap_or_else(|| Avt::Fixed(default.into())))
    }

    /// A value template that, if it is fixed, must be one of `choices`.
    pub fn avt_among(&mut self, element: &Element, attribute: &str, choices: &[&str]) -> Result<Option<Avt>> {
        let template = self.avt(element, attribute)?;
        if let Some(Avt::Fixed(_)) = template {
            element.choice(attribute, choices)?;
        }
        Ok(template)
    }

    pub fn declared_type(&mut self, element: &Element) -> Result<Option<SeqType>> {
        self.enter(element);
        element.get("as").map(|text| parse_type(text, self)).transpose()
    }

    /// A list of name tests, as in `xsl:strip-space` and `xsl:catch`.
    pub fn name_tests(&mut self, element: &Element, list: &str, default_uri: &str) -> Result<Vec<NameTest>> {
        let statics = self.enter(element);
        let test = |word: &str| {
            let (any_uri, any_local) = (word == "*" || word.starts_with("*:"), word.ends_with('*'));
            let name = statics.qname(&word.trim_start_matches("*:").replace('*', "x"), default_uri);
            let name = name.map_err(|error| {
                if error.code() == "FONS0004" { error.recode("XTSE0280") } else { error.recode("XTSE0020") }
            })?;
            Ok(NameTest::new((!any_uri).then_some(&name.uri), (!any_local).then_some(&name.local)))
        };
        xpath::name::words(list).map(test).collect()
    }
}

impl Scope for Compiler<'_> {
    fn statics(&self) -> &Arc<Statics> {
        &self.statics
    }

    /// The slot after the stylesheet's own variables is kept for `current()`.
    fn first_slot(&self) -> usize {
        self.locals.len() + 1
    }

    fn variable(&mut self, name: &QName) -> Option<Expr> {
        if let Some(slot) = self.locals.iter().rposition(|local| local.name == *name) {
            self.locals[slot].used = true;
            return Some(Expr::Local(slot));
        }
        let index = self.globals.get_index_of(name).filter(|&index| Some(index) != self.current_global)?;
        Some(self.globals[index].value.clone().map_or(Expr::Global(index), Expr::Const))
    }

    fn function(&mut self, name: &QName, arity: usize) -> Result<Option<Target>> {
        if name.is(ns::FN, "current") && arity == 0 {
            self.uses_current = true;
            let result = SeqType { occurs: Occurs::Once, ..SeqType::ANY };
            return Ok(Some(Target { parameters: Vec::new(), result, call: Expr::Local(self.locals.len()) }));
        }
        let banned = [
            ("current-group", "XTSE1060"),
            ("current-grouping-key", "XTSE1070"),
            ("current-merge-group", "XTSE3470"),
            ("current-merge-key", "XTSE3500"),
        ];
        if let Some((_, code)) = banned.iter().find(|(local, _)| self.in_pattern && name.is(ns::FN, local)) {
            fail!(code, "a pattern cannot use {name}()");
        }
        let statics = &self.statics;
        Ok(if let Some(&index) = self.program.function_names.get(&(name.clone(), arity)) {
            let (parameters, result) = self.signatures[index].clone();
            Some(Callee::Stylesheet(index).target(name, parameters, result, statics))
        } else if let Some(standard) = library::find(name, arity, statics) {
            Some(standard)
        } else if self.host.has_function(name, arity) {
            Some(Callee::External.untyped(name, arity, statics))
        } else if crate::mapper::is_stock(name, arity) {
            Some(Callee::Mapper(true).untyped(name, arity, statics))
        } else {
            // XSLT 1.0 lets a stylesheet mention any function, so long as it does not call it.
            let tolerated = self.probes
                && statics.compatible
                && name.uri != ns::XS
                && xpath::functions::find(name, arity).is_none();
            tolerated.then(|| Callee::Missing.untyped(name, arity, statics))
        })
    }
}
