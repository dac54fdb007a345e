//! The C# methods that BizTalk's mapper writes into a map's `msxsl:script` for its stock functoids.
//!
//! They take text, and most give empty text for input that they cannot use.

mod dotnet;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::time::SystemTime;

use foldhash::HashMap;
use xpath::name::QName;
use xpath::value::{Item, Seq};

use dotnet::{date, number, show};

/// The namespace that maps bind to `userCSharp`.
pub const NAMESPACE: &str = "http://schemas.microsoft.com/BizTalk/2003/userCSharp";

/// Whether a call is to a stock method. A [`Host`](crate::Host) function of the same name comes first.
pub fn is_stock(name: &QName, arity: usize) -> bool {
    name.uri == NAMESPACE && arities(&name.local).is_some_and(|arities| arities.contains(&arity))
}

fn arities(method: &str) -> Option<RangeInclusive<usize>> {
    if let Some((step, _)) = cumulative(method) {
        return Some(if step == "AddTo" { 2..=3 } else { 1..=1 });
    }
    Some(match method {
        "DateCurrentDate" | "DateCurrentTime" | "DateCurrentDateTime" => 0..=0,
        "StringSize" | "StringUpperCase" | "StringLowerCase" | "StringTrimLeft" | "StringTrimRight" | "MathAbs"
        | "MathInt" | "MathSqrt" | "LogicalNot" | "LogicalIsString" | "LogicalIsNumeric" | "LogicalIsDate"
        | "LogicalExistence" | "ConvertChr" | "ConvertAsc" | "ConvertHex" | "ConvertOct" | "IsNumeric" | "IsDate"
        | "ValToBool" | "MathSin" | "MathCos" | "MathTan" | "MathAtan" | "MathExp" | "MathLog" | "MathLog10"
        | "MathExp10" => 1..=1,
        "MathRound" => 1..=2,
        "StringLeft" | "StringRight" | "StringFind" | "MathDivide" | "MathMod" | "MathPow" | "MathLogn"
        | "LogicalEq" | "LogicalNe" | "LogicalGt" | "LogicalGte" | "LogicalLt" | "LogicalLte" | "DateAddDays" => 2..=2,
        "StringSubstring" => 3..=3,
        "StringConcat" | "MathAdd" | "MathSubtract" | "MathMultiply" | "MathMax" | "MathMin" | "LogicalAnd"
        | "LogicalOr" => 1..=usize::MAX,
        _ => return None,
    })
}

/// Whether calling it changes what later calls give, so that it must run even if its result is not used.
pub(crate) fn has_effect(method: &str) -> bool {
    cumulative(method).is_some_and(|(step, _)| step != "Get")
}

/// `InitCumulativeSum` is the step `Init` of the total `Sum`.
fn cumulative(method: &str) -> Option<(&str, &'static str)> {
    let (step, kind) = method.split_once("Cumulative")?;
    let kind = ["Sum", "Avg", "Min", "Max", "Concat"].into_iter().find(|known| *known == kind)?;
    ["Init", "AddTo", "Get"].contains(&step).then_some((step, kind))
}

/// The running totals of one transformation, by kind and slot.
#[derive(Default)]
pub(crate) struct Totals(HashMap<(&'static str, i32), Total>);

#[derive(Default)]
struct Total {
    number: Option<f64>,
    count: u32,
    text: String,
    charge: Option<xpath::limits::Charge>,
}

impl Totals {
    /// Without `wanted` the result is left out, since a running concatenation would be copied at every step.
    pub fn call(&mut self, method: &str, arguments: &[Seq], now: Option<SystemTime>, wanted: bool) -> Seq {
        let texts: Vec<Cow<str>> =
            arguments.iter().map(|items| items.first().map_or("".into(), Item::plain_string)).collect();
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let text = |text: Option<String>| Seq::from(text.unwrap_or_default().as_str());
        if let Some((step, kind)) = cumulative(method) {
            return text(self.step(step, kind, &texts, wanted));
        }
        match (method, &texts[..]) {
            ("LogicalExistence", _) => arguments[0].first().is_some_and(|item| item.truth().unwrap_or(true)).into(),
            ("StringSize", [all]) => (units(all) as f64).into(),
            ("StringFind", [all, part]) => {
                all.find(part).filter(|_| !part.is_empty()).map_or(0.0, |at| units(&all[..at]) as f64 + 1.0).into()
            }
            _ if method.starts_with("Math") => text(math(method, &texts).map(show)),
            _ if method.starts_with("String") => text(string(method, &texts)),
            _ if method.starts_with("Convert") => text(convert(method, texts[0])),
            _ if method.starts_with("Date") => text(calendar(method, &texts, now.unwrap_or_else(SystemTime::now))),
            _ => logical(method, &texts).into(),
        }
    }

    fn step(&mut self, step: &str, kind: &'static str, texts: &[&str], wanted: bool) -> Option<String> {
        let slot = (kind, whole(texts[0]).filter(|slot| *slot >= 0)?);
        if step == "Init" {
            self.0.insert(slot, Total::default());
        }
        let total = self.0.get_mut(&slot)?;
        if let [_, value, ..] = texts {
            // An average divides by all its inputs, also those that are not numbers.
            total.count += 1;
            match (kind, number(value), total.number) {
                ("Concat", ..) => {
                    total.text.push_str(value);
                    total.charge = Some(xpath::limits::Charge::new(total.text.len()));
                }
                (_, None, _) => {}
                (_, first, None) => total.number = first,
                ("Min", Some(next), Some(least)) => total.number = Some(least.min(next)),
                ("Max", Some(next), Some(most)) => total.number = Some(most.max(next)),
                (_, Some(next), Some(sum)) => total.number = Some(sum + next),
            }
        }
        match (step, kind) {
            _ if !wanted => None,
            (_, "Concat") => Some(total.text.clone()),
            ("Get", "Avg") => total.number.map(|sum| show(sum / f64::from(total.count))),
            _ => total.number.map(show),
        }
    }
}

fn math(method: &str, texts: &[&str]) -> Option<f64> {
    let numbers: Vec<f64> = texts.iter().map(|text| number(text)).collect::<Option<_>>()?;
    let fold = |join: fn(f64, f64) -> f64| numbers.iter().copied().reduce(join);
    let (x, y) = (numbers[0], numbers.get(1).copied().unwrap_or(0.0));
    match method {
        "MathAdd" => fold(|a, b| a + b),
        "MathSubtract" => fold(|a, b| a - b),
        "MathMultiply" => fold(|a, b| a * b),
        "MathMax" => fold(f64::max),
        "MathMin" => fold(f64::min),
        "MathDivide" => (y != 0.0).then(|| x / y),
        "MathMod" => (y != 0.0).then(|| x % y),
        "MathAbs" => Some(x.abs()),
        "MathInt" => int32(x).map(|_| x.floor()),
        "MathSqrt" => (x >= 0.0).then(|| x.sqrt()),
        "MathRound" => {
            let scale = (0..=15).contains(&(y as i32)).then(|| 10f64.powi(y as i32))?;
            Some(if x.abs() < 1e16 { (x * scale).round_ties_even() / scale } else { x })
        }
        "MathSin" => Some(x.sin()),
        "MathCos" => Some(x.cos()),
        "MathTan" => Some(x.tan()),
        "MathAtan" => Some(x.atan()),
        "MathExp" => Some(x.exp()),
        "MathExp10" => Some(10f64.powf(x)),
        "MathPow" => Some(x.powf(y)),
        "MathLog" => (x > 0.0).then(|| x.ln()),
        "MathLog10" => (x > 0.0).then(|| x.log10()),
        _ => (x > 0.0 && y > 0.0 && y != 1.0).then(|| x.ln() / y.ln()),
    }
}

fn string(method: &str, texts: &[&str]) -> Option<String> {
    let all = texts[0];
    let position = |at: usize| usize::try_from(whole(texts[at])?).ok().filter(|position| *position > 0);
    let part = |skipped: usize, most: usize| {
        String::from_utf16_lossy(&all.encode_utf16().skip(skipped).take(most).collect::<Vec<_>>())
    };
    Some(match method {
        "StringConcat" => texts.concat(),
        "StringUpperCase" => all.chars().map(|letter| one_for_one(letter, letter.to_uppercase())).collect(),
        "StringLowerCase" => all.chars().map(|letter| one_for_one(letter, letter.to_lowercase())).collect(),
        "StringTrimLeft" => all.trim_start().into(),
        "StringTrimRight" => all.trim_end().into(),
        "StringLeft" => part(0, position(1)?),
        "StringRight" => part(units(all).saturating_sub(position(1)?), usize::MAX),
        _ => part(position(1)? - 1, position(2)?.checked_sub(position(1)?)? + 1),
    })
}

/// .NET changes case a character at a time, so `ß` stays.
fn one_for_one(letter: char, mut changed: impl ExactSizeIterator<Item = char>) -> char {
    if changed.len() == 1 { changed.next().unwrap_or(letter) } else { letter }
}

fn convert(method: &str, text: &str) -> Option<String> {
    let code = || int32(number(text)?.trunc());
    Some(match method {
        "ConvertAsc" => text.encode_utf16().next()?.to_string(),
        "ConvertChr" => char::from(u8::try_from(code()?).ok().filter(|code| (1..=127).contains(code))?).into(),
        "ConvertHex" => format!("{:X}", code()?),
        _ => format!("{:o}", code()?),
    })
}

fn calendar(method: &str, texts: &[&str], now: SystemTime) -> Option<String> {
    let now = jiff::Timestamp::try_from(now).ok()?;
    Some(match method {
        "DateCurrentDate" => now.strftime("%Y-%m-%d").to_string(),
        "DateCurrentTime" => now.strftime("%H:%M:%S").to_string(),
        "DateCurrentDateTime" => now.strftime("%Y-%m-%dT%H:%M:%S").to_string(),
        _ => date(texts[0])?.checked_add(jiff::Span::new().try_days(whole(texts[1])?).ok()?).ok()?.to_string(),
    })
}

fn logical(method: &str, texts: &[&str]) -> bool {
    let is_true = |text: &&str| text.trim().eq_ignore_ascii_case("true") || number(text).is_some_and(|n| n > 0.0);
    let order = || match (number(texts[0]), number(texts[1])) {
        (Some(left), Some(right)) => left.partial_cmp(&right),
        _ => Some(texts[0].encode_utf16().cmp(texts[1].encode_utf16())),
    };
    match method {
        "LogicalEq" => order().is_some_and(Ordering::is_eq),
        "LogicalNe" => order().is_none_or(Ordering::is_ne),
        "LogicalGt" => order().is_some_and(Ordering::is_gt),
        "LogicalGte" => order().is_some_and(Ordering::is_ge),
        "LogicalLt" => order().is_some_and(Ordering::is_lt),
        "LogicalLte" => order().is_some_and(Ordering::is_le),
        "LogicalAnd" | "ValToBool" => texts.iter().all(is_true),
        "LogicalOr" => texts.iter().any(is_true),
        "LogicalNot" => !is_true(&texts[0]),
        "LogicalIsString" => !texts[0].is_empty(),
        "LogicalIsNumeric" | "IsNumeric" => number(texts[0]).is_some(),
        _ => date(texts[0]).is_some() || dotnet::time(texts[0]).is_some(),
    }
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// C#'s cast, which drops the fraction.
fn whole(text: &str) -> Option<i32> {
    int32(number(text)?.trunc())
}

fn int32(value: f64) -> Option<i32> {
    (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&value.round_ties_even()).then_some(value as i32)
}
