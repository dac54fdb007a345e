//! Declarations that hold no code: outputs, character maps, decimal formats, aliases, white space and modes.

use std::sync::Arc;

use foldhash::HashMap;
use xpath::eval::load_document;
use xpath::format::{DecimalFormat, digit_value};
use xpath::name::{QName, trim, words};
use xpath::serialize::Options;
use xpath::value::Occurs;
use xpath::{Result, fail};

use super::element::Element;
use super::modules::Declaration;
use super::patterns::name_priority;
use super::{Compiler, grammar, winners};
use crate::program::{BuiltIn, ContextItem, Mode};

/// The attributes of merged declarations: a name and an attribute, with the value and where it came from.
type Merged<'a> = Vec<((Option<QName>, &'a str), (&'a str, &'a Declaration))>;

const LISTS: [&str; 3] = ["cdata-section-elements", "suppress-indentation", "use-character-maps"];

impl<'a> Compiler<'a> {
    pub fn settings(&mut self) -> Result<()> {
        self.decimal_formats()?;
        self.character_maps()?;
        self.outputs()?;
        self.aliases()?;
        self.space_rules()?;
        self.modes()?;
        for (index, declaration) in self.all("global-context-item").enumerate() {
            let element = &declaration.element;
            let wanted = element.locate(|| self.context_item(element))?;
            if index > 0 && wanted != self.program.context_item {
                return element.locate(|| fail!("XTSE3087", "xsl:global-context-item conflicts with an earlier one"));
            }
            self.program.context_item = wanted;
        }
        Ok(())
    }

    pub fn context_item(&mut self, element: &Element) -> Result<ContextItem> {
        let (usage, of) = (element.choice("use", &["optional", "required", "absent"])?, self.declared_type(element)?);
        if of.as_ref().is_some_and(|of| of.occurs != Occurs::Once) {
            fail!("XTSE0020", "the type of a context item must be that of one item");
        }
        if usage == Some(2) && of.is_some() {
            fail!(
                if element.xsl() == "context-item" { "XTSE3088" } else { "XTSE3089" },
                "an absent context item cannot have a type"
            );
        }
        Ok(ContextItem { required: usage == Some(1), absent: usage == Some(2), of })
    }

    /// Merges the declarations of one kind attribute by attribute. A `name` entry stands for each one that exists.
    fn merged(&self, local: &'static str, code: &str) -> Result<Merged<'a>> {
        let mut candidates = Vec::new();
        for declaration in self.all(local) {
            let name = declaration.element.locate(|| declaration.element.name())?;
            candidates.push(((name.clone(), "name"), "", declaration));
            for (attribute, value) in &declaration.element.attributes {
                let own = attribute.local == "version" || !grammar::listed(grammar::STANDARD, &attribute.local);
                if attribute.uri.is_empty()
                    && own
                    && attribute.local != "name"
                    && !LISTS.contains(&attribute.local.as_str())
                {
                    candidates.push(((name.clone(), attribute.local.as_str()), value.as_str(), declaration));
                }
            }
        }
        let same = |a: &&str, b: &&str| {
            a == b
                || local != "decimal-format"
                    && (words(a).eq(words(b)) || grammar::boolean(a).is_some_and(|a| Some(a) == grammar::boolean(b)))
        };
        Ok(winners(candidates, same, code)?.into_iter().collect())
    }

    fn decimal_formats(&mut self) -> Result<()> {
        let mut formats: indexmap::IndexMap<Option<QName>, (DecimalFormat, &Element)> = indexmap::IndexMap::new();
        for ((name, attribute), (value, declaration)) in self.merged("decimal-format", "XTSE1290")? {
            let (format, element) = formats.entry(name).or_insert((DecimalFormat::default(), &declaration.element));
            if !format.set(attribute, value) && !matches!(attribute, "name" | "version") && !element.forwards() {
                return element.locate(|| fail!("XTSE0020", "{attribute} must be one character"));
            }
        }
        for (format, element) in formats.values() {
            element.locate(|| match digit_value(format.zero_digit) {
                Some(0) if format.is_unambiguous() => Ok(()),
                Some(0) => fail!("XTSE1300", "two symbols of this decimal format are the same"),
                _ => fail!("XTSE1295", "zero-digit is not a digit zero"),
            })?;
        }
        self.decimal_formats = Arc::new(formats.into_iter().map(|(name, (format, _))| (name, format)).collect());
        Ok(())
    }

    fn character_maps(&mut self) -> Result<()> {
        let declared = self.named(&["character-map"], "XTSE1580")?;
        for name in declared.keys() {
            self.character_map(name, &declared, &mut Vec::new())?;
        }
        Ok(())
    }

    fn character_map(
        &mut self,
        name: &QName,
        declared: &indexmap::IndexMap<QName, &Declaration>,
        active: &mut Vec<QName>,
    ) -> Result<HashMap<char, String>> {
        if let Some(known) = self.program.character_maps.get(name) {
            return Ok(known.clone());
        }
        let Some(Declaration { element, .. }) = declared.get(name) else {
            fail!("XTSE1590", "there is no character map named {name}")
        };
        if active.contains(name) {
            fail!("XTSE1600", "character map {name} uses itself");
        }
        active.push(name.clone());
        let mut map = HashMap::default();
        element.locate(|| {
            for used in words(element.get("use-character-maps").unwrap_or("")) {
                map.extend(self.character_map(&element.qname(used)?, declared, active)?);
            }
            for entry in element.only(&["output-character"])? {
                let Ok(character) = entry.get("character").unwrap_or("").parse() else {
                    fail!("XTSE0020", "character must be one character")
                };
                map.insert(character, entry.get("string").unwrap_or("").into());
            }
            Ok(())
        })?;
        active.pop();
        self.program.character_maps.insert(name.clone(), map.clone());
        Ok(map)
    }

    fn outputs(&mut self) -> Result<()> {
        let mut outputs: HashMap<Option<QName>, Options> = HashMap::default();
        let mut merged = self.merged("output", "XTSE1560")?;
        for declaration in self.all("output") {
            let (name, element) = (declaration.element.name()?, &declaration.element);
            merged.extend(
                LISTS.iter().filter_map(|&list| Some(((name.clone(), list), (element.get(list)?, declaration)))),
            );
        }
        merged.sort_by_key(|((_, attribute), _)| *attribute == "parameter-document");
        for ((name, attribute), (value, Declaration { element, .. })) in merged {
            element.locate(|| self.set_output(outputs.entry(name).or_default(), element, attribute, value))?;
        }
        self.program.output = outputs.remove(&None).unwrap_or_default();
        self.program.named_outputs = outputs.into_iter().filter_map(|(name, options)| Some((name?, options))).collect();
        Ok(())
    }

    pub fn set_output(&self, options: &mut Options, element: &Element, attribute: &str, value: &str) -> Result<()> {
        let read = |uri: &str| load_document(self.host.read(uri), uri);
        crate::run::set_output(&self.program, options, &element.statics(), attribute, value, &read).map_err(|error| {
            match error.code() {
                "SEPM0016" if attribute == "method" => error.recode("XTSE1570"),
                "SEPM0016" => error.recode("XTSE0020"),
                _ => error,
            }
        })
    }

    fn aliases(&mut self) -> Result<()> {
        let mut candidates = Vec::new();
        for declaration in self.all("namespace-alias") {
            let element = &declaration.element;
            let binding = |attribute: &str| {
                let prefix = Some(trim(element.get(attribute).unwrap_or("")))
                    .filter(|prefix| *prefix != "#default")
                    .unwrap_or("");
                match element.node().resolve_prefix(prefix) {
                    None if !prefix.is_empty() => {
                        element.locate(|| fail!("XTSE0812", "prefix \"{prefix}\" is not declared"))
                    }
                    uri => Ok((prefix, uri.unwrap_or(""))),
                }
            };
            candidates.push((binding("stylesheet-prefix")?.1, binding("result-prefix")?, declaration));
        }
        let best = winners(candidates, |a, b| a.1 == b.1, "XTSE0810")?;
        self.aliases =
            best.into_iter().map(|(from, ((prefix, uri), _))| (from.into(), (prefix.into(), uri.into()))).collect();
        Ok(())
    }

    fn space_rules(&mut self) -> Result<()> {
        let mut rules: Vec<(usize, xpath::value::NameTest, bool)> = Vec::new();
        for Declaration { element, precedence, .. } in self.all("preserve-space").chain(self.all("strip-space")) {
            let strip = element.xsl() == "strip-space";
            for test in element.locate(|| {
                self.name_tests(element, element.get("elements").unwrap_or(""), &element.inherited.element_namespace)
            })? {
                if rules.contains(&(*precedence, test.clone(), !strip)) && !element.compatible() {
                    return element.locate(|| {
                        fail!("XTSE0270", "white space is both stripped and preserved in the same elements")
                    });
                }
                rules.push((*precedence, test, strip));
            }
        }
        rules.sort_by(|a, b| b.0.cmp(&a.0).then(name_priority(&b.1).total_cmp(&name_priority(&a.1))));
        if rules.iter().any(|(_, _, strip)| *strip) {
            self.program.space_rules = rules.into_iter().map(|(_, test, strip)| (test, strip)).collect();
        }
        Ok(())
    }

    /// The index of a mode, which exists from its first mention.
    pub fn mode(&mut self, name: Option<QName>) -> usize {
        let modes = &mut self.program.modes;
        modes.iter().position(|mode| mode.name == name).unwrap_or_else(|| {
            modes.push(Mode { name, ..Mode::default() });
            modes.len() - 1
        })
    }

    fn modes(&mut self) -> Result<()> {
        use BuiltIn::{DeepCopy, DeepSkip, Fail, ShallowCopy, ShallowSkip, TextOnlyCopy};
        for ((name, attribute), (value, Declaration { element, .. })) in self.merged("mode", "XTSE0545")? {
            let index = self.mode(name);
            let mode = &mut self.program.modes[index];
            let choice =
                |choices: &[&str]| element.locate(|| element.choice(attribute, choices).map(Option::unwrap_or_default));
            match attribute {
                "on-no-match" => {
                    let index =
                        choice(&["text-only-copy", "shallow-copy", "deep-copy", "shallow-skip", "deep-skip", "fail"])?;
                    mode.on_no_match = [TextOnlyCopy, ShallowCopy, DeepCopy, ShallowSkip, DeepSkip, Fail][index];
                }
                "on-multiple-match" => mode.fail_on_multiple = choice(&["use-last", "fail"])? == 1,
                "typed" => {
                    mode.needs_types =
                        choice(&["yes", "true", "1", "strict", "lax", "no", "false", "0", "unspecified"])? < 5
                }
                "visibility" if mode.name.is_none() => _ = choice(&["private"])?,
                "visibility" => mode.private = choice(&["private", "public", "final"])? == 0,
                "use-accumulators" => element.locate(|| self.check_accumulators(element, value))?,
                _ => {}
            }
        }
        Ok(())
    }

    pub fn check_accumulators(&self, element: &Element, list: &str) -> Result<()> {
        let mut seen = Vec::new();
        for word in words(list).filter(|_| trim(list) != "#all") {
            let name = element.qname(word).map_err(|error| error.recode("XTSE3300"))?;
            if seen.contains(&name)
                || !self.all("accumulator").any(|known| known.element.required_name().is_ok_and(|known| known == name))
            {
                fail!("XTSE3300", "accumulator {name} is unknown or listed twice");
            }
            seen.push(name);
        }
        Ok(())
    }
}
