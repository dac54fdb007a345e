//! Values on their way into and out of jq.

use std::borrow::Cow;
use std::fmt::Write;

use jaq_core::Exn;
use jaq_json::{Num, Rc, Val};

use crate::formats::json::{Builder, quote};

pub(super) struct JqValues;

impl Builder for JqValues {
    type Built = Val;

    fn null(&self) -> Val {
        Val::Null
    }

    fn boolean(&self, value: bool) -> Val {
        Val::Bool(value)
    }

    fn number(&self, digits: &str) -> Val {
        let whole = (!digits.contains(['.', 'e', 'E'])).then(|| Num::from_str_radix(digits, 10)).flatten();
        Val::Num(whole.unwrap_or_else(|| Num::Dec(Rc::new(digits.into()))))
    }

    fn text(&self, text: &str) -> Val {
        Val::from(text.to_owned())
    }

    fn array(&self, items: impl Iterator<Item = Val>) -> Val {
        items.collect()
    }

    fn object<'k>(&self, entries: impl Iterator<Item = (Cow<'k, str>, Val)>) -> Val {
        Val::obj(entries.map(|(key, value)| (self.text(&key), value)).collect())
    }
}

pub(super) fn text_of(value: &Val) -> Option<Cow<'_, str>> {
    match value {
        Val::TStr(bytes) | Val::BStr(bytes) => Some(String::from_utf8_lossy(bytes)),
        _ => None,
    }
}

/// jaq's own writer allows more than JSON does, and writes `4 / 2` as `2.0`.
pub(super) fn write_json(value: &Val, depth_left: usize, out: &mut String) -> Result<(), String> {
    let deeper = || depth_left.checked_sub(1).ok_or("the result nests deeper than the `nesting` limit");
    match value {
        Val::Num(Num::Float(number)) if !number.is_finite() => {
            return Err(format!(
                "the result holds {number}, which is not a number in JSON; was there a division by zero?"
            ));
        }
        Val::Num(Num::Float(number)) if number.fract() == 0.0 && number.abs() < 1e17 => _ = write!(out, "{number}"),
        Val::Null | Val::Bool(_) | Val::Num(_) => _ = write!(out, "{value}"),
        Val::TStr(bytes) | Val::BStr(bytes) => quote(&String::from_utf8_lossy(bytes), out),
        Val::Arr(items) => {
            out.push('[');
            for (position, item) in items.iter().enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                write_json(item, deeper()?, out)?;
            }
            out.push(']');
        }
        Val::Obj(entries) => {
            out.push('{');
            for (position, (key, value)) in entries.iter().enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                let not_text = || format!("the result has the key {}, but a key must be text", start_of(key));
                quote(&text_of(key).ok_or_else(not_text)?, out);
                out.push(':');
                write_json(value, deeper()?, out)?;
            }
            out.push('}');
        }
    }
    // Values share their parts, so a small one can spell out to any size.
    if out.len() > 1 << 30 { Err("the result is larger than the limit of 1 GiB".into()) } else { Ok(()) }
}

pub(super) fn describe(exception: Exn<Val>) -> String {
    match exception.get_err().map(|error| error.into_val()) {
        Ok(value) => text_of(&value).map_or_else(|| start_of(&value), |text| start_of(&text)),
        Err(_) => "the program halted".into(),
    }
}

/// An error may quote the whole message.
fn start_of(value: &impl std::fmt::Display) -> String {
    struct Short(String);

    impl Write for Short {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            text.chars().try_for_each(|next| (self.0.len() < 400).then(|| self.0.push(next)).ok_or(std::fmt::Error))
        }
    }

    let mut short = Short(String::new());
    if write!(short, "{value}").is_ok() { short.0 } else { short.0 + "…" }
}
