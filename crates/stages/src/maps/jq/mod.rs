//! `jq` maps.

mod compile;
mod guard;
mod natives;
mod values;

use expr::{Syntax, Template};
use jaq_core::{Ctx, Vars};
use jaq_json::Val;
use model::document::{self, Format};
use model::{Body, Limits, Setup};

use super::Mapper;
use crate::View;
use crate::effort::{Allowance, attempt};
use crate::formats::json::{self, Builder, Lists};
use crate::formats::xml;
use crate::functions::Functions;
use crate::message_type::MessageType;
use guard::{Guard, Guarded};
use values::{JqValues, write_json};

struct JqMap {
    program: Program,
    bindings: Vec<Template>,
    guard_formulas: bool,
}

struct Program(jaq_core::Filter<Guarded>);

/// What a program can reach.
#[derive(Clone, Copy)]
struct World<'a> {
    functions: &'a Functions,
    limits: &'a Limits,
    now: jiff::Timestamp,
    guard_formulas: bool,
}

pub(super) fn compile(written: &document::Map, setup: &Setup) -> Option<Box<dyn Mapper>> {
    let bindings = super::bindings(written, setup);
    if written.code.contains("now") {
        setup.names.reads_clock();
    }
    let functions = setup.application.functions.keys().map(|name| name.as_str());
    let program = setup.at("code").check(compile::program(&written.code, written.bindings.keys(), functions))?;
    Some(Box::new(JqMap { program, bindings, guard_formulas: written.guard_formulas.unwrap_or(true) }))
}

/// Runs a program by itself, for `wharf transform`. `input` is JSON or XML, and each result is a line.
pub fn transform(code: &str, input: &str, parameters: &[(String, String)], limits: &Limits) -> Result<String, String> {
    let program = compile::program(code, parameters.iter().map(|(name, _)| name), std::iter::empty())?;
    let tree = Syntax::of(input).parse(input, limits.nesting).map_err(|error| format!("the input {error}"))?;
    let world =
        World { functions: &Functions::none(limits), limits, now: jiff::Timestamp::now(), guard_formulas: true };
    let input = || {
        let bindings = parameters.iter().map(|(_, value)| JqValues.text(value)).collect();
        Ok((json::from_node(&JqValues, tree.borrow(), Lists::default()), bindings))
    };
    program.run(world, Allowance::full(limits.run_time), input, |results| lines(results, limits))
}

impl Mapper for JqMap {
    fn apply(&self, view: &View, target: &MessageType) -> Result<Body, String> {
        let (limits, around) = (view.limits(), view.around);
        let bindings = super::bound(&self.bindings, view)?;
        let input = || {
            let lists = Lists { names: &[], shape: view.shape() };
            let body = match view.format().syntax() {
                Some(_) if view.message.body.bytes().is_empty() => Val::Null,
                Some(_) => json::from_node(&JqValues, view.tree()?.borrow(), lists),
                None => JqValues.text(&view.text()?),
            };
            let bindings = bindings.iter().map(|value| json::from_value(&JqValues, value, limits.nesting));
            Ok((body, bindings.collect::<Result<_, _>>()?))
        };
        let world = World {
            functions: &around.revision.functions,
            limits,
            now: around.now,
            guard_formulas: self.guard_formulas,
        };
        let text = attempt(limits.run_time, view.message.body.bytes().len(), |allowance| {
            self.program.run(world, allowance, input, |results| write(results, target.format, limits))
        })?;
        target.write(text)
    }
}

type Results<'a> = &'a mut dyn Iterator<Item = Result<Val, String>>;

impl Program {
    /// Values are made, used and dropped in here, since only here is the stack sure to be deep enough for them.
    fn run(
        &self,
        world: World,
        allowance: Allowance,
        input: impl FnOnce() -> Result<(Val, Vec<Val>), String>,
        write: impl FnOnce(Results) -> Result<String, String>,
    ) -> Result<String, String> {
        let before = crate::meter::held();
        let (body, bindings) = input()?;
        let input_size = crate::meter::held().wrapping_sub(before);
        Guard::watch(&self.0.lut, world, allowance, input_size, |guard| {
            let results = self.0.id.run((Ctx::<Guarded>::new(guard, Vars::new(bindings)), body));
            write(&mut results.map(|result| {
                guard.check();
                result.map_err(|exception| values::describe(exception))
            }))
        })
    }
}

fn write(results: Results, format: Format, limits: &Limits) -> Result<String, String> {
    let Some(syntax) = format.syntax() else { return lines(results, limits) };
    let only = results.next().ok_or("the program gave no result, but a map makes one message")??;
    if results.next().transpose()?.is_some() {
        return Err("the program gave several results, but a map makes one message; gather them with `[ … ]`".into());
    }
    let mut text = String::new();
    if let (Syntax::Xml, Some(markup)) = (syntax, values::text_of(&only)) {
        let parsed = Syntax::Xml.parse(&markup, limits.nesting).map_err(|error| format!("the result {error}"));
        return parsed.map(|_| markup.into());
    }
    write_json(&only, limits.nesting, &mut text)?;
    match syntax {
        Syntax::Json => Ok(text),
        Syntax::Xml => xml::from_json(&Syntax::Json.parse(&text, limits.nesting)?, None, None),
    }
}

/// A single result is all of the text. Several are lines.
fn lines(results: Results, limits: &Limits) -> Result<String, String> {
    let (mut text, mut count) = (String::new(), 0);
    for result in results {
        let result = result?;
        text.push_str(if count > 0 { "\n" } else { "" });
        match values::text_of(&result) {
            Some(line) => text.push_str(&line),
            None => write_json(&result, limits.nesting, &mut text)?,
        }
        count += 1;
    }
    Ok(if count > 1 { text + "\n" } else { text })
}
