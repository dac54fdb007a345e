//! Values on their way into and out of JavaScript.

use std::borrow::Cow;

use expr::Value;
use rquickjs::object::Property;
use rquickjs::{Array, Coerced, Ctx, IntoJs, Object, Type};

use super::Fault;
use crate::formats::json::Builder;

/// A double is sure to keep this many digits.
const EXACT_DIGITS: usize = 15;

pub(crate) struct JsValues<'a, 'js>(pub &'a Ctx<'js>);

impl<'js> Builder for JsValues<'_, 'js> {
    type Built = rquickjs::Result<rquickjs::Value<'js>>;

    fn null(&self) -> Self::Built {
        rquickjs::Null.into_js(self.0)
    }

    fn boolean(&self, value: bool) -> Self::Built {
        value.into_js(self.0)
    }

    /// One that JavaScript would round goes in as text.
    fn number(&self, digits: &str) -> Self::Built {
        let mantissa = digits.split(['e', 'E']).next().unwrap_or(digits);
        let significant = mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
        let is_exact = |number: &f64| {
            let is_safe = number.abs() < 2f64.powi(53) || mantissa != digits && number.is_finite();
            is_safe && (significant <= EXACT_DIGITS || number.to_string() == digits)
        };
        digits.parse().ok().filter(is_exact).map_or_else(|| self.text(digits), |number| number.into_js(self.0))
    }

    fn text(&self, text: &str) -> Self::Built {
        text.into_js(self.0)
    }

    fn array(&self, items: impl Iterator<Item = Self::Built>) -> Self::Built {
        let array = Array::new(self.0.clone())?;
        for (position, item) in items.enumerate() {
            array.set(position, item?)?;
        }
        Ok(array.into_value())
    }

    fn object<'k>(&self, entries: impl Iterator<Item = (Cow<'k, str>, Self::Built)>) -> Self::Built {
        let object = Object::new(self.0.clone())?;
        for (key, value) in entries {
            // Defined and not assigned, so that `__proto__` is a key like any other.
            object.prop(&*key, Property::from(value?).writable().enumerable().configurable())?;
        }
        Ok(object.into_value())
    }
}

pub(crate) fn to_value<'js>(ctx: &Ctx<'js>, value: rquickjs::Value<'js>, max_depth: usize) -> Result<Value, Fault> {
    let text = || value.get::<Coerced<String>>().map(|text| text.0);
    Ok(match value.type_of() {
        Type::Undefined | Type::Null => Value::Missing,
        Type::Bool => Value::Boolean(value.as_bool() == Some(true)),
        Type::String => Value::text(text()?),
        Type::Float if value.as_float().is_some_and(|number| !number.is_finite()) => {
            return Err(format!("it gave {}, which is not a number that a message can hold", text()?).into());
        }
        Type::Int | Type::Float | Type::BigInt => Value::Number(text()?.into()),
        _ => Value::parse_json(&to_json_text(ctx, value)?, max_depth).map_err(|error| format!("its result {error}"))?,
    })
}

pub(crate) fn to_json_text<'js>(ctx: &Ctx<'js>, value: rquickjs::Value<'js>) -> Result<String, Fault> {
    if value.is_promise() {
        return Err("it gave a promise, but there is nothing to wait for here; leave out `async`".to_owned().into());
    }
    let kind = value.type_name();
    Ok(ctx.json_stringify(value)?.ok_or_else(|| format!("it gave a {kind}, which is not data"))?.to_string()?)
}
