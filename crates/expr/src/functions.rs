//! The built-in functions.

use std::cmp::Ordering;

use bigdecimal::{RoundingMode, ToPrimitive};
use regex::Regex;

use crate::syntax::Node;
use crate::{Error, Name, Names, Result, Scope, Value, clock, compare, fail, quote};

#[derive(Debug, Clone)]
pub(crate) enum Function {
    If,
    Coalesce,
    Concat,
    Now,
    Guid,
    /// With its pattern, when that is known before any message is.
    Matches(Option<Regex>),
    /// One that needs only its arguments' values.
    Pure(fn(&[Value]) -> Result<Value>),
    Custom(Name),
}

const MANY: usize = usize::MAX;

/// Name, fewest and most arguments, and what it does.
const BUILT_IN: [(&str, usize, usize, Function); 25] = [
    ("if", 3, 3, Function::If),
    ("coalesce", 1, MANY, Function::Coalesce),
    ("concat", 1, MANY, Function::Concat),
    ("now", 0, 2, Function::Now),
    ("guid", 0, 0, Function::Guid),
    ("matches", 2, 2, Function::Matches(None)),
    ("exists", 1, 1, Function::Pure(|values| Ok(Value::Boolean(!values[0].items().is_empty())))),
    ("count", 1, 1, Function::Pure(|values| Ok(Value::integer(values[0].items().len() as u64)))),
    ("min", 1, MANY, Function::Pure(|values| extreme(values, Ordering::Less))),
    ("max", 1, MANY, Function::Pure(|values| extreme(values, Ordering::Greater))),
    ("sum", 1, MANY, Function::Pure(sum)),
    ("round", 1, 2, Function::Pure(round)),
    ("contains", 2, 2, Function::Pure(|values| any_text(values, |text, part| text.contains(part)))),
    ("starts_with", 2, 2, Function::Pure(|values| any_text(values, |text, part| text.starts_with(part)))),
    ("ends_with", 2, 2, Function::Pure(|values| any_text(values, |text, part| text.ends_with(part)))),
    ("lower", 1, 1, Function::Pure(|values| each_text(&values[0], str::to_lowercase))),
    ("upper", 1, 1, Function::Pure(|values| each_text(&values[0], str::to_uppercase))),
    ("trim", 1, 1, Function::Pure(|values| each_text(&values[0], |text| text.trim().into()))),
    ("text", 1, 1, Function::Pure(|values| each_text(&values[0], str::to_owned))),
    ("number", 1, 1, Function::Pure(|values| each(&values[0], number))),
    ("length", 1, 1, Function::Pure(|values| each(&values[0], length))),
    ("substring", 2, 3, Function::Pure(substring)),
    ("replace", 3, 3, Function::Pure(replace)),
    ("join", 2, 2, Function::Pure(join)),
    ("first", 1, 1, Function::Pure(|values| Ok(values[0].items().first().cloned().unwrap_or_default()))),
];

pub fn built_in_functions() -> impl Iterator<Item = &'static str> {
    BUILT_IN.into_iter().map(|(name, ..)| name)
}

impl Function {
    /// Finds the function, and checks the arguments that are already known.
    pub fn resolve(name: &str, arguments: &[Node], names: &dyn Names) -> Result<Function> {
        let Some((_, fewest, most, function)) = BUILT_IN.into_iter().find(|(known, ..)| *known == name) else {
            let name = name.strip_prefix("Function.").unwrap_or(name);
            return names.function(name).map(|()| Function::Custom(name.into()));
        };
        if !(fewest..=most).contains(&arguments.len()) {
            let wanted = match most {
                MANY => format!("at least {fewest}"),
                _ if most == fewest => format!("{fewest}"),
                _ => format!("{fewest} to {most}"),
            };
            fail!("the number of arguments to {name}() must be {wanted}, not {}", arguments.len());
        }
        let fixed = |index: usize| arguments.get(index).and_then(Node::fixed).map(Value::to_text);
        match function {
            Function::Matches(_) => Ok(Function::Matches(fixed(1).map(|text| pattern(&text)).transpose()?)),
            Function::Now => {
                names.reads_clock();
                let (format, zone) = (fixed(0).unwrap_or_default(), fixed(1).unwrap_or_default());
                clock::format(jiff::Timestamp::UNIX_EPOCH, &format, &zone).map(|_| function)
            }
            _ => Ok(function),
        }
    }

    pub fn call(&self, arguments: &[Node], scope: &dyn Scope) -> Result<Value> {
        let lazily = || arguments.iter().map(|argument| argument.value(scope));
        let values = || lazily().collect::<Result<Vec<_>>>();
        match self {
            Function::If => arguments[if arguments[0].holds(scope)? { 1 } else { 2 }].value(scope),
            Function::Coalesce => {
                lazily().find(|value| !matches!(value, Ok(v) if v.items().is_empty())).unwrap_or(Ok(Value::Missing))
            }
            Function::Concat => {
                let values = values()?;
                // Otherwise a missing part would slip into a file name or a URL unnoticed.
                if values.iter().any(Value::is_missing) {
                    return Ok(Value::Missing);
                }
                Ok(Value::text(values.iter().map(Value::to_text).collect::<String>()))
            }
            Function::Now => {
                let values = values()?;
                let text = |index: usize| values.get(index).map(Value::to_text).unwrap_or_default();
                clock::format(scope.now(), &text(0), &text(1)).map(Value::text)
            }
            Function::Guid => Ok(Value::text(scope.guid())),
            Function::Matches(Some(regex)) => any_text(&values()?, |text, _| regex.is_match(text)),
            Function::Matches(None) => {
                let values = values()?;
                let regex = pattern(&values[1].to_text())?;
                any_text(&values, |text, _| regex.is_match(text))
            }
            Function::Pure(function) => function(&values()?),
            Function::Custom(name) => scope.call(name, &values()?),
        }
    }
}

fn pattern(text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|error| Error(format!("{} is not a regular expression: {error}", quote(text))))
}

/// Applies `change` to a scalar or to each item of a list. A missing value stays missing.
fn each(value: &Value, change: impl Fn(&Value) -> Result<Value>) -> Result<Value> {
    match value {
        Value::Missing => Ok(Value::Missing),
        Value::List(items) => items.iter().map(change).collect::<Result<_>>().map(Value::List),
        scalar => change(scalar),
    }
}

fn each_text(value: &Value, change: impl Fn(&str) -> String) -> Result<Value> {
    each(value, |item| Ok(Value::text(change(&item.to_text()))))
}

fn any_text(values: &[Value], test: impl Fn(&str, &str) -> bool) -> Result<Value> {
    let passes = |item: &Value| values[1].items().iter().any(|part| test(&item.to_text(), &part.to_text()));
    Ok(Value::Boolean(values[0].items().iter().any(passes)))
}

fn extreme(values: &[Value], wanted: Ordering) -> Result<Value> {
    let mut best = &Value::Missing;
    for item in values.iter().flat_map(Value::items) {
        if best.to_text().is_empty() || compare::order(item, best)? == Some(wanted) && !item.to_text().is_empty() {
            best = item;
        }
    }
    Ok(best.clone())
}

fn sum(values: &[Value]) -> Result<Value> {
    Ok(Value::from_number(&values.iter().flat_map(Value::items).map(Value::require_number).sum::<Result<_>>()?))
}

fn round(values: &[Value]) -> Result<Value> {
    let places = values.get(1).map_or(Ok(0), whole_number)?.min(100) as i64;
    each(&values[0], |item| {
        Ok(Value::from_number(&item.require_number()?.with_scale_round(places, RoundingMode::HalfUp)))
    })
}

fn number(value: &Value) -> Result<Value> {
    if value.to_text().trim().is_empty() {
        return Ok(Value::Missing);
    }
    Ok(Value::from_number(&value.require_number()?))
}

fn length(value: &Value) -> Result<Value> {
    Ok(Value::integer(value.to_text().chars().count() as u64))
}

fn substring(values: &[Value]) -> Result<Value> {
    let (skip, take) = (whole_number(&values[1])?.saturating_sub(1), values.get(2).map_or(Ok(MANY), whole_number)?);
    each_text(&values[0], |text| text.chars().skip(skip).take(take).collect())
}

fn replace(values: &[Value]) -> Result<Value> {
    let (old, new) = (values[1].to_text(), values[2].to_text());
    each_text(&values[0], |text| if old.is_empty() { text.into() } else { text.replace(&*old, &new) })
}

fn join(values: &[Value]) -> Result<Value> {
    Ok(Value::text(values[0].items().iter().map(Value::to_text).collect::<Vec<_>>().join(&values[1].to_text())))
}

fn whole_number(value: &Value) -> Result<usize> {
    let whole = value.to_number().filter(|number| number.is_integer()).and_then(|number| number.to_usize());
    whole.ok_or_else(|| Error(format!("{} is not a whole number of zero or more", quote(&value.to_text()))))
}
