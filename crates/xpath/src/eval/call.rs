//! Function items: making them, calling them, and looking things up in maps and arrays.

use std::sync::Arc;

use super::{Collector, Context, Focus};
use crate::syntax::{Closure, Expr};
use crate::value::{Function, Item, Occurs, Seq, SeqType, Type};
use crate::{Result, fail};

/// Evaluates arguments, on the stack if they are few, and hands them to `work`.
#[inline]
pub fn with_arguments<T>(
    arguments: &[Expr],
    cx: &mut Context<'_>,
    focus: Focus<'_>,
    work: impl FnOnce(&mut Context<'_>, &mut [Seq]) -> Result<T>,
) -> Result<T> {
    let (mut one, mut two, mut three, mut many);
    let values: &mut [Seq] = match arguments {
        [] => &mut [],
        [a] => {
            one = [a.eval(cx, focus)?];
            &mut one
        }
        [a, b] => {
            two = [a.eval(cx, focus)?, b.eval(cx, focus)?];
            &mut two
        }
        [a, b, c] => {
            three = [a.eval(cx, focus)?, b.eval(cx, focus)?, c.eval(cx, focus)?];
            &mut three
        }
        _ => {
            many = arguments.iter().map(|argument| argument.eval(cx, focus)).collect::<Result<Vec<_>>>()?;
            &mut many
        }
    };
    work(cx, values)
}

/// Calls a function, map or array.
pub fn call(cx: &mut Context<'_>, function: &Item, mut arguments: Vec<Seq>) -> Result<Seq> {
    let parameters = parameters(function, arguments.len())?;
    for (argument, parameter) in arguments.iter_mut().zip(parameters) {
        *argument = parameter.coerce(std::mem::take(argument))?;
    }
    match function {
        Item::Function(function) => cx.frame(|cx| function.run(cx, arguments)),
        _ => member(function, &arguments[0][0]),
    }
}

fn parameters(function: &Item, arity: usize) -> Result<&[SeqType]> {
    static KEY: [SeqType; 1] = [SeqType::atomic(Type::AnyAtomic, Occurs::Once)];
    static POSITION: [SeqType; 1] = [SeqType::atomic(Type::Integer, Occurs::Once)];
    let parameters: &[SeqType] = match function {
        Item::Function(function) => &function.parameters,
        Item::Map(_) => &KEY,
        Item::Array(_) => &POSITION,
        _ => fail!("XPTY0004", "{} is not a function", function.describe()),
    };
    if parameters.len() != arity {
        fail!("XPTY0004", "a function of {} arguments is called with {arity}", parameters.len());
    }
    Ok(parameters)
}

fn member(container: &Item, key: &Item) -> Result<Seq> {
    match container {
        Item::Map(map) => Ok(map.get(key).cloned().unwrap_or_default()),
        Item::Array(array) => {
            let position = SeqType::atomic(Type::Integer, Occurs::Once).coerce(key.clone().into())?;
            Ok(array.members()[array.index(&position[0])?].clone())
        }
        _ => fail!("XPTY0004", "{} is not a map or an array", container.describe()),
    }
}

pub(super) fn lookup(base: &Expr, key: Option<&Expr>, cx: &mut Context<'_>, focus: Focus<'_>) -> Result<Seq> {
    let mut found = Collector::default();
    for container in base.eval(cx, focus)?.iter() {
        match (container, key) {
            (Item::Map(map), None) => map.iter().try_for_each(|(_, value)| found.extend(cx, value.clone()))?,
            (Item::Array(array), None) => {
                array.members().iter().try_for_each(|value| found.extend(cx, value.clone()))?
            }
            (Item::Map(_) | Item::Array(_), Some(key)) => {
                key.eval(cx, focus)?.atomize()?.iter().try_for_each(|key| found.extend(cx, member(container, key)?))?;
            }
            _ => fail!("XPTY0004", "{} is not a map or an array", container.describe()),
        }
    }
    Ok(found.finish())
}

/// A dynamic call, or with missing arguments a partial application.
pub(super) fn apply(
    function: &Expr,
    arguments: &[Option<Expr>],
    cx: &mut Context<'_>,
    focus: Focus<'_>,
) -> Result<Seq> {
    let function = match function.eval(cx, focus)? {
        Seq::One(function) => function,
        other => fail!("XPTY0004", "expected a function but found {}", other.describe()),
    };
    if arguments.iter().all(Option::is_some) {
        let values = arguments.iter().flatten().map(|argument| argument.eval(cx, focus)).collect::<Result<_>>()?;
        return call(cx, &function, values);
    }
    let (mut fixed, mut open) = (Vec::new(), Vec::new());
    for (argument, parameter) in arguments.iter().zip(parameters(&function, arguments.len())?) {
        fixed.push(argument.as_ref().map(|argument| parameter.coerce(argument.eval(cx, focus)?)).transpose()?);
        open.extend(argument.is_none().then(|| parameter.clone()));
    }
    let result = if let Item::Function(function) = &function { function.result.clone() } else { SeqType::ANY };
    let body = move |cx: &mut Context<'_>, supplied: Vec<Seq>| {
        let mut supplied = supplied.into_iter();
        call(cx, &function, fixed.iter().filter_map(|value| value.clone().or_else(|| supplied.next())).collect())
    };
    Ok(Function::new(None, open, result, body).into())
}

/// Makes a function item that keeps the variables it reads and, if it is a named function, the focus.
pub(super) fn capture(closure: &Arc<Closure>, cx: &Context<'_>, focus: Focus<'_>) -> Function {
    let mut captured: Vec<(usize, Seq)> = Vec::new();
    closure.body.any(&mut |expr| {
        if let Expr::Local(slot) = *expr
            && slot < closure.first_slot
            && captured.iter().all(|(known, _)| *known != slot)
        {
            captured.push((slot, cx.get(slot).clone()));
        }
        false
    });
    let (item, position, size) = (focus.item.filter(|_| closure.name.is_some()).cloned(), focus.position, focus.size);
    let code = closure.clone();
    Function::new(closure.name.clone(), closure.parameters.clone(), closure.result.clone(), move |cx, arguments| {
        for (slot, value) in captured.iter().cloned().chain((code.first_slot..).zip(arguments)) {
            cx.set(slot, value);
        }
        code.result.coerce(code.body.eval(cx, Focus { item: item.as_ref(), position, size })?)
    })
}
