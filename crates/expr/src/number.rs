//! Exact decimals. Values keep their digits as text, and become numbers only to be compared or computed with.

use bigdecimal::BigDecimal;

/// Longer digits or a larger exponent would make arithmetic on a stranger's message arbitrarily slow.
const MAX_DIGITS: usize = 1000;
const QUOTIENT_DIGITS: u64 = 28;

/// The number that `text` spells, if it spells one.
pub(crate) fn read(text: &str) -> Option<BigDecimal> {
    let text = text.trim_ascii();
    if let Ok(integer) = text.parse::<i64>() {
        return Some(integer.into());
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let spelled = (1..=MAX_DIGITS).contains(&(whole.len() + fraction.len()))
        && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
        && exponent.parse::<i16>().is_ok_and(|exponent| usize::from(exponent.unsigned_abs()) <= MAX_DIGITS);
    spelled.then(|| text.parse().ok())?
}

/// Digits that are valid in JSON and XML.
pub(crate) fn write(number: &BigDecimal) -> String {
    number.to_plain_string()
}

/// The one spelling that all equal numbers share.
pub(crate) fn canonical(number: &BigDecimal) -> String {
    write(&number.normalized())
}

pub(crate) fn divide(dividend: &BigDecimal, divisor: &BigDecimal) -> BigDecimal {
    (dividend / divisor).with_prec(QUOTIENT_DIGITS).normalized()
}
