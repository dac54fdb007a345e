//! Declarations that hold code, apart from templates: variables, functions, keys, attribute sets and accumulators.

use indexmap::IndexMap;
use xpath::name::{QName, words};
use xpath::syntax::Expr;
use xpath::value::{Seq, SeqType};
use xpath::{Result, fail};

use super::element::{Element, leading};
use super::modules::Declaration;
use super::{Compiler, winners};
use crate::program::{Accumulator, Body, Function, Global, Instruction, KeyDefinition, Op, Pattern, Source, Value};

impl<'a> Compiler<'a> {
    /// Learns every name first, because declarations may use each other in any order.
    pub fn definitions(&mut self) -> Result<()> {
        self.globals = self.named(&["variable", "param"], "XTSE0630")?;
        let functions = self.function_names()?;
        self.template_names()?;
        for declaration in self.all("attribute-set") {
            let name = declaration.element.locate(|| declaration.element.required_name())?;
            self.attribute_sets.entry(name).or_default().push(declaration);
        }
        for (index, (name, declaration)) in self.globals.clone().into_iter().enumerate() {
            self.current_global = Some(index);
            let global = declaration.element.locate(|| self.global(name, declaration))?;
            self.program.globals.push(global);
        }
        self.current_global = None;
        for Declaration { element, .. } in functions {
            let function = element.locate(|| self.scoped(|compiler| compiler.function_body(element)))?;
            self.program.functions.push(function);
        }
        for Declaration { element, .. } in self.all("key") {
            element.locate(|| self.key(element))?;
        }
        for (name, Declaration { element, .. }) in self.named(&["accumulator"], "XTSE3350")? {
            let accumulator = element.locate(|| self.scoped(|compiler| compiler.accumulator(name, element)))?;
            self.program.accumulators.push(accumulator);
        }
        self.attribute_set_bodies()?;
        self.template_bodies()
    }

    /// The winning declaration of each name.
    pub fn named(&self, kinds: &[&str], code: &str) -> Result<IndexMap<QName, &'a Declaration>> {
        let mut candidates = Vec::new();
        for declaration in self.declarations.iter().filter(|declaration| kinds.contains(&declaration.element.xsl())) {
            candidates
                .extend(declaration.element.locate(|| declaration.element.name())?.map(|name| (name, (), declaration)));
        }
        Ok(winners(candidates, |(), ()| false, code)?
            .into_iter()
            .map(|(name, ((), declaration))| (name, declaration))
            .collect())
    }

    fn global(&mut self, name: QName, declaration: &Declaration) -> Result<Global> {
        let element = &declaration.element;
        if element.flag("tunnel") == Some(true) {
            fail!("XTSE0020", "a stylesheet parameter cannot tunnel");
        }
        if let Some(value) = &declaration.value {
            let value =
                Value { source: Source::Select(Expr::Const(value.clone())), of: None, place: element.place.clone() };
            return Ok(Global { name, parameter: false, required: false, value });
        }
        Ok(Global {
            name,
            parameter: element.xsl() == "param",
            required: element.flag("required") == Some(true),
            value: self.value(element)?,
        })
    }

    /// The value of a variable, a parameter or an argument.
    pub fn value(&mut self, element: &Element) -> Result<Value> {
        let of = self.declared_type(element)?;
        let base_uri = element.inherited.base_uri.clone();
        let source = match (self.optional(element, "select")?, element.children.is_empty()) {
            (Some(_), _) | (_, false) if element.flag("required") == Some(true) => {
                fail!("XTSE0010", "a required parameter cannot have a default")
            }
            (Some(_), false) if element.significant().next().is_some() => {
                fail!("XTSE0620", "xsl:{} has both select and content", element.xsl())
            }
            (Some(select), _) => Source::Select(select),
            (None, true) => Source::Select(Expr::Const(if of.is_some() { Seq::Empty } else { "".into() })),
            (None, false) if of.is_some() => self.items(element, &element.children)?,
            (None, false) => Source::Tree(self.body(element, &element.children)?, base_uri),
        };
        Ok(Value { source, of, place: element.place.clone() })
    }

    fn function_names(&mut self) -> Result<Vec<&'a Declaration>> {
        let mut candidates = Vec::new();
        for declaration in self.all("function") {
            let element = &declaration.element;
            let (name, signature) = element.locate(|| Ok((element.required_name()?, self.signature(element)?)))?;
            if name.uri.is_empty() {
                return element.locate(|| fail!("XTSE0740", "function {name} needs a namespace"));
            }
            candidates.push(((name, signature.0.len()), signature, declaration));
        }
        let mut functions = Vec::new();
        for (key, (signature, declaration)) in winners(candidates, |_, _| false, "XTSE0770")? {
            self.program.function_names.insert(key, functions.len());
            self.signatures.push(signature);
            functions.push(declaration);
        }
        Ok(functions)
    }

    fn signature(&mut self, element: &Element) -> Result<(Vec<SeqType>, SeqType)> {
        let mut declared = |element: &Element| Ok(self.declared_type(element)?.unwrap_or(SeqType::ANY));
        Ok((
            leading(&element.children, "param").0.into_iter().map(&mut declared).collect::<Result<_>>()?,
            declared(element)?,
        ))
    }

    fn function_body(&mut self, element: &Element) -> Result<Function> {
        let (parameters, rest) = leading(&element.children, "param");
        for parameter in parameters {
            let name = parameter.required_name()?;
            if parameter.get("select").is_some() || parameter.significant().next().is_some() {
                fail!("XTSE0760", "function parameter ${name} cannot have a default");
            } else if parameter.flag("required") == Some(false)
                || parameter.flag("tunnel") == Some(true)
                || parameter.flag("static") == Some(true)
            {
                fail!("XTSE0020", "function parameter ${name} cannot be optional, static or a tunnel");
            } else if self.locals.iter().any(|local| local.name == name) {
                fail!("XTSE0580", "parameter ${name} is declared twice");
            }
            self.declare(name);
        }
        if element
            .flag("override")
            .zip(element.flag("override-extension-function"))
            .is_some_and(|(old, new)| old != new)
        {
            fail!("XTSE0020", "override and override-extension-function disagree");
        }
        let fresh = element.choice("new-each-time", &["no", "false", "0", "yes", "true", "1", "maybe"])?;
        let value = Value {
            source: self.items(element, rest)?,
            of: self.declared_type(element)?,
            place: element.place.clone(),
        };
        let remembers = fresh.is_some_and(|index| index < 3) || element.flag("cache") == Some(true);
        Ok(Function { parameters: self.signature(element)?.0, value, remembers })
    }

    fn required_pattern(&mut self, element: &Element) -> Result<Pattern> {
        match self.pattern(element, "match")? {
            Some(pattern) => Ok(pattern),
            None => fail!("XTSE0010", "xsl:{} needs the attribute match", element.xsl()),
        }
    }

    fn key(&mut self, element: &Element) -> Result<()> {
        let (name, statics) = (element.required_name()?, self.enter(element));
        let value = match (self.optional(element, "use")?, element.significant().next()) {
            (Some(select), None) => Source::Select(select),
            (None, Some(_)) => self.items(element, &element.children)?,
            _ => fail!("XTSE1205", "xsl:key needs either use or content"),
        };
        let collation = element
            .get("collation")
            .map_or(Ok(statics.collation), |uri| statics.collation(uri.trim()))
            .map_err(|error| error.recode("XTSE1210"))?;
        let (composite, compatible) = (element.flag("composite") == Some(true), element.compatible());
        let definition =
            KeyDefinition { pattern: self.required_pattern(element)?, value, composite, compatible, collation };
        match self.program.keys.iter_mut().find(|(known, _)| *known == name) {
            Some((_, all)) if all[0].collation != collation => {
                fail!("XTSE1220", "the definitions of key {name} differ in collation")
            }
            Some((_, all)) if all[0].composite != composite => {
                fail!("XTSE1222", "the definitions of key {name} differ in being composite")
            }
            Some((_, all)) => {
                all.push(definition);
                // One definition that compares as XSLT 1.0 does makes them all do so.
                let compatible = all.iter().any(|definition| definition.compatible);
                all.iter_mut().for_each(|definition| definition.compatible = compatible);
            }
            None => self.program.keys.push((name, vec![definition])),
        }
        Ok(())
    }

    fn accumulator(&mut self, name: QName, element: &Element) -> Result<Accumulator> {
        let of = self.declared_type(element)?;
        let initial = Value {
            source: Source::Select(self.expression(element, "initial-value")?),
            of: of.clone(),
            place: element.place.clone(),
        };
        self.declare(QName::local("value"));
        let mut rules = Vec::new();
        for rule in element.only(&["accumulator-rule"])? {
            let value =
                Value { source: self.select_or_items(rule, "XTSE0010")?, of: of.clone(), place: rule.place.clone() };
            rules.push((self.required_pattern(rule)?, rule.choice("phase", &["start", "end"])? == Some(1), value));
        }
        if rules.is_empty() {
            fail!("XTSE0010", "accumulator {name} has no rule");
        }
        Ok(Accumulator { name, initial, rules })
    }

    /// Instructions that add the attribute sets which an element uses.
    pub fn used_attribute_sets(&mut self, element: &Element) -> Result<Body> {
        self.uses_size |= element.standard("use-attribute-sets").is_some();
        let instruction = |word: &str| match self
            .attribute_sets
            .get_index_of(&element.qname(word).map_err(|error| error.recode("XTSE0710"))?)
        {
            Some(index) => Ok(Instruction { op: Op::AttributeSet(index), place: element.place.clone() }),
            None => fail!("XTSE0710", "there is no attribute set named {word}"),
        };
        words(element.standard("use-attribute-sets").unwrap_or("")).map(instruction).collect()
    }

    fn attribute_set_bodies(&mut self) -> Result<()> {
        for declarations in self.attribute_sets.clone().into_values() {
            let mut body = Vec::new();
            for Declaration { element, .. } in declarations {
                element.locate(|| {
                    body.extend(self.used_attribute_sets(element)?);
                    element
                        .only(&["attribute"])?
                        .into_iter()
                        .try_for_each(|attribute| self.instruction(attribute, &mut body))
                })?;
            }
            self.program.attribute_sets.push(body);
        }
        // A set is sound once all that it uses are. Whatever never becomes sound is on a cycle.
        let sets = &self.program.attribute_sets;
        let mut sound = vec![false; sets.len()];
        let blocker = |set: usize, sound: &[bool]| {
            sets[set].iter().find(|step| matches!(step.op, Op::AttributeSet(used) if !sound[used]))
        };
        while let Some(next) = (0..sets.len()).find(|&set| !sound[set] && blocker(set, &sound).is_none()) {
            sound[next] = true;
        }
        match (0..sets.len()).find_map(|set| blocker(set, &sound)) {
            Some(step) => Err(step.place.mark(xpath::Error::new("XTSE0720", "an attribute set uses itself"))),
            None => Ok(()),
        }
    }
}
