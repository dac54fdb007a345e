//! Compiling a jq program.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Def, Pattern, Term};
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::ops::Math;
use jaq_core::path::Part;

use super::{Program, natives};
use crate::formats::place;

const MOST_ARGUMENTS: usize = 8;
/// Compiling recurses as deeply as the program nests, and this is a generous guess of what a byte of it can need.
const STACK_PER_BYTE: usize = 8 << 10;

pub(super) fn program<'a>(
    code: &str,
    bindings: impl Iterator<Item = &'a String>,
    functions: impl Iterator<Item = &'a str>,
) -> Result<Program, String> {
    let variables: Vec<_> = bindings.map(|name| format!("${name}")).collect();
    let callers: String = functions.filter(|name| name.is_ascii() && code.contains(name)).flat_map(callers).collect();
    let stack = (code.len() * STACK_PER_BYTE).clamp(8 << 20, 1 << 30);
    stacker::grow(stack, || compile(code, &variables, &callers))
}

/// Definitions that let a program call the custom function `name`.
fn callers(name: &str) -> impl Iterator<Item = String> {
    (0..=MOST_ARGUMENTS).map(move |count| {
        let names: Vec<_> = (0..count).map(|number| format!("$a{number}")).collect();
        let parameters = if count > 0 { format!("({})", names.join("; ")) } else { String::new() };
        format!("def {name}{parameters}: _call(\"{name}\"; [{}]);", names.join(", "))
    })
}

fn compile(code: &str, variables: &[String], callers: &str) -> Result<Program, String> {
    let at = |part: &str| {
        let offset = part.as_ptr().addr().wrapping_sub(code.as_ptr().addr());
        place(code.get(..offset).unwrap_or(code))
    };
    let arena = Arena::default();
    let Some(mut body) = load::parse(code, |parser| parser.term()) else {
        // Only the loader says what is wrong.
        let errors = Loader::new([]).load(&arena, File { code, path: () }).err().into_iter().flatten();
        let first = errors.into_iter().find_map(|(_, error)| match error {
            load::Error::Lex(errors) => errors.first().map(|(wanted, found)| (wanted.as_str(), *found)),
            load::Error::Parse(errors) => errors.first().map(|(wanted, found)| (wanted.as_str(), *found)),
            load::Error::Io(_) => None,
        });
        let expected = |(wanted, found)| format!("this is not valid jq: {}: expected {wanted}", at(found));
        return Err(first.map_or("a jq map cannot import modules".into(), expected));
    };
    guard_products(&mut body);
    let parse = |text| load::parse(text, |parser| parser.defs()).unwrap_or_default();
    let theirs: Vec<Def> = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).collect();
    let definitions = parse(natives::PRELUDE).into_iter().chain(theirs as Vec<Def<&str>>);
    let main = Def { name: "_main", args: vec![], body };
    let definitions = definitions.chain(parse(natives::DEFINITIONS)).chain(parse(callers)).chain([main]);
    // As a definition's body it could call itself by that name, which does no harm.
    let modules = Loader::new(definitions).load(&arena, File { code: "_main", path: () });
    let modules = modules.map_err(|_| "the program cannot be loaded")?;
    let natives = natives::all().map(|(name, arguments, native)| -> (&str, _, _) { (name, arguments, native) });
    let compiler =
        jaq_core::Compiler::default().with_funs(natives).with_global_vars(variables.iter().map(String::as_str));
    compiler.compile(modules).map(Program).map_err(|errors| {
        let undefined = errors.iter().flat_map(|(_, errors)| errors).map(|(name, kind)| {
            let hint = if name.starts_with('$') { "; a binding would define it" } else { "" };
            format!("{}: there is no {} `{name}` that can be used like this{hint}", at(name), kind.as_str())
        });
        undefined.collect::<Vec<_>>().join("; ")
    })
}

/// Turns each `*` into a call that checks the limits first.
fn guard_products<'a>(term: &mut Term<&'a str>) {
    let inner: Vec<&mut Term<&'a str>> = match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) => vec![],
        Term::Str(_, parts) => {
            parts.iter_mut().filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None }).collect()
        }
        Term::Arr(items) => items.as_deref_mut().into_iter().collect(),
        Term::Obj(entries) => entries.iter_mut().flat_map(|(key, value)| [key].into_iter().chain(value)).collect(),
        Term::Neg(only) | Term::Label(_, only) => vec![only],
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, source, _, arguments) => arguments.iter_mut().chain([&mut **source]).collect(),
        Term::TryCatch(body, handler) => handler.as_deref_mut().into_iter().chain([&mut **body]).collect(),
        Term::IfThenElse(branches, otherwise) => {
            branches.iter_mut().flat_map(|(test, then)| [test, then]).chain(otherwise.as_deref_mut()).collect()
        }
        Term::Def(definitions, rest) => definitions.iter_mut().map(|one| &mut one.body).chain([&mut **rest]).collect(),
        Term::Call(_, arguments) => arguments.iter_mut().collect(),
        Term::Path(start, path) => {
            let bounds = path.0.iter_mut().flat_map(|(part, _)| match part {
                Part::Index(index) => [Some(index), None],
                Part::Range(from, to) => [from.as_mut(), to.as_mut()],
            });
            bounds.flatten().chain([&mut **start]).collect()
        }
    };
    inner.into_iter().for_each(guard_products);
    *term = match std::mem::take(term) {
        Term::BinOp(left, BinaryOp::Math(Math::Mul), right) => Term::Call("_times", vec![*left, *right]),
        Term::BinOp(left, BinaryOp::UpdateMath(Math::Mul), right) => {
            let product = Term::Call("_times", vec![Term::Id, Term::Var("$*")]);
            let update = Term::BinOp(left, BinaryOp::Update, product.into());
            Term::BinOp(right, BinaryOp::Pipe(Some(Pattern::Var("$*"))), update.into())
        }
        other => other,
    };
}
