//! Instructions that make nodes.

use std::sync::Arc;

use smol_str::SmolStr;
use xpath::name::{QName, ns};
use xpath::{Result, fail};

use super::element::Element;
use super::{Compiler, grammar};
use crate::program::{self, Avt, ComputedName, Content, Instruction, Level, Literal, Number, Op, Source};
use crate::run::resolve_name;

pub const BOOLEANS: &[&str] = &["yes", "no", "true", "false", "1", "0"];

impl Compiler<'_> {
    pub fn literal(&mut self, element: &Element) -> Result<Op> {
        let mut attributes: Vec<(QName, Avt)> = Vec::new();
        for (name, value) in &element.attributes {
            if name.uri != ns::XSL {
                let name = if name.uri.is_empty() { name.clone() } else { self.aliased(name.clone()) };
                attributes.push((name, self.template_of(element, value, element.compatible())?));
            } else if !grammar::listed(grammar::STANDARD, &name.local)
                && !grammar::listed("inherit-namespaces use-attribute-sets type validation", &name.local)
                && !element.forwards()
            {
                fail!("XTSE0805", "a literal result element has no attribute {name}");
            }
        }
        grammar::check_validation(element.standard("validation"), element.standard("type"))?;
        if element.standard("inherit-namespaces").is_some() && element.flag("inherit-namespaces").is_none() {
            fail!("XTSE0020", "xsl:inherit-namespaces must be yes or no");
        }
        let (name, attribute_sets, body) = (
            self.aliased(element.node().name().owned()),
            self.used_attribute_sets(element)?,
            self.body(element, &element.children)?,
        );
        let names =
            std::iter::once(&name).chain(attributes.iter().map(|(name, _)| name).filter(|name| !name.uri.is_empty()));
        let namespaces = self.result_namespaces(element, names);
        let sealed = attribute_sets.is_empty() && self.aliases.is_empty() && adds_only_children(&body);
        let inherit = element.flag("inherit-namespaces") != Some(false);
        Ok(Op::Literal(Box::new(Literal { name, namespaces, attribute_sets, attributes, sealed, inherit, body })))
    }

    fn aliased(&self, name: QName) -> QName {
        match self.aliases.get(name.uri.as_str()) {
            Some((prefix, uri)) => QName::new(prefix, uri, &name.local),
            None => name,
        }
    }

    /// The namespaces that a literal result element copies, and those that its names need.
    fn result_namespaces<'n>(
        &mut self,
        element: &Element,
        names: impl Iterator<Item = &'n QName>,
    ) -> Arc<[(SmolStr, SmolStr)]> {
        let inherited = &element.inherited;
        let copied = |uri: &str| {
            let excluded = uri == ns::XSL
                || inherited.excluded.iter().chain(&inherited.extensions).any(|excluded| excluded == uri);
            self.aliases.values().any(|(_, target)| target == uri) || !excluded && !self.aliases.contains_key(uri)
        };
        let mut set: Vec<(SmolStr, SmolStr)> = element
            .node()
            .namespaces()
            .filter(|(_, uri)| copied(uri))
            .map(|(prefix, uri)| (prefix.into(), uri.into()))
            .collect();
        for (index, name) in names.enumerate().filter(|(_, name)| name.prefix != "xml") {
            match set.iter_mut().find(|(prefix, _)| *prefix == name.prefix) {
                Some((_, uri)) if index == 0 => *uri = name.uri.clone(),
                None if index == 0 || !name.prefix.is_empty() => set.push((name.prefix.clone(), name.uri.clone())),
                _ => {}
            }
        }
        self.namespace_sets
            .iter()
            .find(|known| known[..] == set[..])
            .cloned()
            .unwrap_or_else(|| self.namespace_sets.push_mut(set.into()).clone())
    }

    pub fn computed_name(&mut self, element: &Element) -> Result<ComputedName> {
        let (name, namespace, statics) =
            (self.avt_or(element, "name", "")?, self.avt(element, "namespace")?, self.enter(element));
        if let (Some(text), Some(uri)) =
            (name.fixed(), namespace.as_ref().map_or(Some(None), |uri| uri.fixed().map(Some)))
            && let Ok(name) = resolve_name(text, uri, &statics, element.xsl() == "attribute")
        {
            return Ok(ComputedName::Fixed(name));
        }
        Ok(ComputedName::Computed { name, namespace, statics })
    }

    pub fn element(&mut self, element: &Element) -> Result<Op> {
        let (name, mut body) = (self.computed_name(element)?, self.used_attribute_sets(element)?);
        body.extend(self.body(element, &element.children)?);
        Ok(Op::Element(Box::new(program::Element {
            name,
            inherit: element.flag("inherit-namespaces") != Some(false),
            body,
        })))
    }

    pub fn copy(&mut self, element: &Element) -> Result<Op> {
        Ok(Op::Copy(Box::new(program::Copy {
            select: self.optional(element, "select")?,
            namespaces: element.flag("copy-namespaces") != Some(false),
            inherit: element.flag("inherit-namespaces") != Some(false),
            attribute_sets: self.used_attribute_sets(element)?,
            body: self.body(element, &element.children)?,
        })))
    }

    pub fn content(&mut self, element: &Element, code: &str) -> Result<Content> {
        let source = self.select_or_items(element, code)?;
        let selects = matches!(source, Source::Select(_));
        let separator = self.avt_or(
            element,
            "separator",
            if selects || !matches!(element.xsl(), "value-of" | "attribute") { " " } else { "" },
        )?;
        let first_only =
            selects && element.compatible() && element.xsl() == "value-of" && element.get("separator").is_none();
        Ok(match source {
            Source::Items(mut body, _)
                if body.len() == 1 && matches!(body[0].op, Op::Text(..) | Op::ValueOf(_, false)) =>
            {
                match body.remove(0).op {
                    Op::ValueOf(content, _) => *content,
                    Op::Text(text, _) => Content::Template(Avt::Fixed(text)),
                    _ => Content::Template(Avt::Fixed(String::new())),
                }
            }
            source => Content::Joined(source, separator, first_only),
        })
    }

    pub fn number(&mut self, element: &Element) -> Result<Op> {
        if element.get("value").is_some()
            && ["select", "level", "count", "from"].iter().any(|other| element.get(other).is_some())
        {
            fail!("XTSE0975", "xsl:number with value cannot have select, level, count or from");
        }
        self.avt_among(element, "letter-value", &["alphabetic", "traditional"])?;
        let reads_state =
            |attribute| element.get(attribute).is_some_and(|text| text.contains('$') || text.contains("current"));
        let number = Number {
            value: self.optional(element, "value")?,
            select: self.optional(element, "select")?,
            level: [Level::Single, Level::Multiple, Level::Any]
                [element.choice("level", &["single", "multiple", "any"])?.unwrap_or(0)],
            count: self.pattern(element, "count")?,
            from: self.pattern(element, "from")?,
            stable: !reads_state("count") && !reads_state("from"),
            format: self.avt_or(element, "format", "1")?,
            lang: self.avt(element, "lang")?,
            ordinal: self.avt(element, "ordinal")?,
            start_at: self.avt(element, "start-at")?,
            grouping: self.avt(element, "grouping-separator")?.zip(self.avt(element, "grouping-size")?),
            compatible: element.compatible(),
        };
        number
            .start_at
            .as_ref()
            .and_then(Avt::fixed)
            .map(crate::run::start_at)
            .transpose()
            .map_err(|error| error.recode("XTSE0020"))?;
        number
            .lang
            .as_ref()
            .and_then(Avt::fixed)
            .map(crate::run::check_language)
            .transpose()
            .map_err(|error| error.recode("XTSE0020"))?;
        Ok(Op::Number(Box::new(number)))
    }
}

/// Whether the instructions are certain to add no attribute or namespace to the element they are in.
fn adds_only_children(body: &[Instruction]) -> bool {
    body.iter().all(|instruction| match &instruction.op {
        Op::Text(..)
        | Op::ValueOf(..)
        | Op::Literal(_)
        | Op::Element(_)
        | Op::Comment(_)
        | Op::Variable(..)
        | Op::Number(_) => true,
        Op::Choose(branches) => branches.iter().all(|(_, body, _)| adds_only_children(body)),
        Op::ForEach(each) => adds_only_children(&each.body),
        Op::Group(group) => adds_only_children(&group.body),
        _ => false,
    })
}
