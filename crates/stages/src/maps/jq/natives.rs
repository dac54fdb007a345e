//! The built-in filters: jaq's, less those that reach the server, and ours.

use expr::{Syntax, Value};
use jaq_core::native::{Fun, bome, run, v};
use jaq_core::{Cv, Error, ValXs};
use jaq_json::{Num, Val};

use super::guard::Guarded;
use super::values::{JqValues, text_of, write_json};
use crate::formats::csv::write_cell;
use crate::formats::json::{self, Builder, Lists};

/// Definitions that go after jaq's own, and so take their place.
pub(super) const DEFINITIONS: &str = r#"
def tonumber: if isnumber then . else _number end;
def tostring: if type == "number" then tojson else "\(.)" end;
def from_entries: reduce .[] as $e ({}; . + {($e | .key // .name // .Key // .Name | tostring): ($e | if has("value") then .value else .Value end)});
def join($s): map(if . == null then "" else tostring end) | if length == 0 then "" else reduce .[1:][] as $x (.[0]; . + $s + $x) end;
def @csv: _csv;
def @tsv: map(if . == null then "" else tostring end | split("\\") | join("\\\\") | split("\t") | join("\\t") | split("\n") | join("\\n") | split("\r") | join("\\r")) | join("\t");
def IN(s): any(s == .; .);
def INDEX(s; f): reduce s as $x ({}; .[$x | f | tostring] = $x);
def INDEX(f): INDEX(.[]; f);
"#;

/// Goes before jaq's definitions. The native `range` takes no steps that the guard would see.
pub(super) const PRELUDE: &str = "def range($from; $to; $by): _range($from; $to; $by) | .;";

pub(super) fn all() -> impl Iterator<Item = Fun<Guarded>> {
    let theirs = jaq_core::funs::<Guarded>().chain(jaq_std::funs()).chain(jaq_json::funs());
    let theirs = theirs.filter(|(name, ..)| !["env", "now", "fromjson", "tojson"].contains(name));
    let theirs =
        theirs.map(|(name, arguments, native)| (if name == "range" { "_range" } else { name }, arguments, native));
    let ours: [jaq_core::native::Filter<jaq_core::RunPtr<Guarded>>; 7] = [
        ("now", v(0), |cv| bome(Ok(Val::from(cv.0.data().world.now.as_microsecond() as f64 / 1e6)))),
        ("fromjson", v(0), from_json),
        ("tojson", v(0), |cv| answer(to_json(&cv.1, cv.0.data().world.limits.nesting).map(Val::from))),
        ("_number", v(0), to_number),
        ("_csv", v(0), to_csv),
        ("_times", v(2), times),
        ("_call", v(2), call),
    ];
    theirs.chain(ours.map(run::<Guarded>))
}

fn answer<'a>(result: Result<Val, String>) -> ValXs<'a, Val> {
    bome(result.map_err(Error::str))
}

fn to_json(value: &Val, max_depth: usize) -> Result<String, String> {
    let mut text = String::new();
    write_json(value, max_depth, &mut text).map(|()| text)
}

/// jaq's own parser has no limit on nesting.
fn from_json<'a>((context, input): Cv<'a, Guarded>) -> ValXs<'a, Val> {
    let Some(text) = text_of(&input) else { return bome(Err(Error::typ(input, "text"))) };
    let tree = Syntax::Json.parse(&text, context.data().world.limits.nesting);
    let tree = tree.map_err(|error| format!("{} {error}", expr::quote(&text)));
    answer(tree.map(|tree| json::from_node(&JqValues, tree.borrow(), Lists::default())))
}

/// Also reads numbers as CSV and XML spell them, such as `085` or ` +1.50`.
fn to_number<'a>((_, input): Cv<'a, Guarded>) -> ValXs<'a, Val> {
    let Some(text) = text_of(&input) else { return bome(Err(Error::typ(input, "number"))) };
    let written = text.trim();
    if !written.parse::<f64>().is_ok_and(f64::is_finite) {
        return answer(Err(format!("{} is not a number", expr::quote(&text))));
    }
    let digits = written.trim_start_matches(['+', '-']).trim_start_matches('0').replace(".e", "e").replace(".E", "E");
    let sign = if written.starts_with('-') { "-" } else { "" };
    let zero = if digits.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "0" };
    answer(Ok(JqValues.number(&format!("{sign}{zero}{}", digits.trim_end_matches('.')))))
}

fn to_csv<'a>((context, input): Cv<'a, Guarded>) -> ValXs<'a, Val> {
    let Val::Arr(cells) = &input else { return bome(Err(Error::typ(input, "array"))) };
    let mut row = String::new();
    let written = cells.iter().enumerate().try_for_each(|(position, cell)| {
        row.push_str(if position > 0 { "," } else { "" });
        match (cell, text_of(cell)) {
            (_, Some(text)) => write_cell(&text, [',', '"'], context.data().world.guard_formulas, &mut row),
            (Val::Arr(_) | Val::Obj(_), _) => return Err("a CSV cell cannot hold an array or an object".into()),
            (Val::Null, _) => {}
            _ => write_json(cell, 0, &mut row)?,
        }
        Ok(())
    });
    answer(written.map(|()| row.into()))
}

/// `*`, which repeats text, and so can ask for any amount of memory in one step.
fn times<'a>((mut context, _): Cv<'a, Guarded>) -> ValXs<'a, Val> {
    let (right, left) = (context.pop_var(), context.pop_var());
    if let (Val::TStr(text) | Val::BStr(text), Val::Num(count)) | (Val::Num(count), Val::TStr(text) | Val::BStr(text)) =
        (&left, &right)
        && matches!(count, Num::Int(_) | Num::BigInt(_))
    {
        context.data().reserve(count.as_isize().unwrap_or(isize::MAX).max(0).saturating_mul(text.len() as isize));
    }
    // One multiplication of huge integers cannot be interrupted.
    if let (Val::Num(Num::BigInt(left)), Val::Num(Num::BigInt(right))) = (&left, &right)
        && left.bits() + right.bits() > 1 << 16
    {
        return answer(Err("the product is too large a number".into()));
    }
    bome(left * right)
}

/// Calls a custom function with an array of arguments.
fn call<'a>((mut context, _): Cv<'a, Guarded>) -> ValXs<'a, Val> {
    let (arguments, name) = (context.pop_var(), context.pop_var());
    let (guard, depth) = (*context.data(), context.data().world.limits.nesting);
    let argument = |value: &Val| match (value, text_of(value)) {
        (_, Some(text)) => Ok(Value::text(text)),
        (Val::Num(_), _) => to_json(value, 0).map(|digits| Value::Number(digits.into())),
        _ => to_json(value, depth).map(|text| Value::body(Syntax::Json, &text, None)),
    };
    let Val::Arr(arguments) = arguments else { return bome(Err(Error::typ(arguments, "array"))) };
    let result = arguments.iter().map(argument).collect::<Result<Vec<_>, _>>().and_then(|arguments| {
        guard.world.functions.call_within(guard.allowance, &text_of(&name).unwrap_or_default(), &arguments)
    });
    // Running out of time is not an error that `try` may catch.
    guard.check_time();
    answer(result.and_then(|value| json::from_value(&JqValues, &value, depth)))
}
