//! Exact decimals: machine integers while they fit, and `bigdecimal` beyond.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

use crate::limits::Charge;
use crate::{Result, fail};

/// Keeps the cost of one operation bounded.
const MAX_DIGITS: u64 = 2000;
const MAX_SCALE: u32 = 18;
/// The digits that a division keeps after the point, at least.
const QUOTIENT_SCALE: i64 = 18;

#[derive(Clone, Debug)]
pub struct Decimal(Repr);

#[derive(Clone, Debug)]
enum Repr {
    /// Digits, and how many of them follow the point. There are no trailing zeros after the point.
    Small(i64, u32),
    Big(Arc<(BigDecimal, Charge)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Floor,
    Ceiling,
    Truncate,
    /// Halves go towards positive infinity, as in `fn:round`.
    HalfCeiling,
    HalfEven,
}

const POWERS: [i64; 19] = {
    let mut powers = [1; 19];
    let mut index = 1;
    while index < 19 {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

impl Decimal {
    /// `digits` divided by ten to the power of `scale`.
    #[inline]
    pub fn new(digits: i128, mut scale: u32) -> Decimal {
        if let Ok(mut digits) = i64::try_from(digits) {
            while scale > 0 && digits % 10 == 0 {
                (digits, scale) = (digits / 10, scale - 1);
            }
            if scale <= MAX_SCALE {
                return Decimal(Repr::Small(digits, scale));
            }
            return Decimal::from_big(BigDecimal::new(digits.into(), scale.into()));
        }
        match scale > 0 && digits % 10 == 0 {
            true => Decimal::new(digits / 10, scale - 1),
            false => Decimal::from_big(BigDecimal::new(digits.into(), scale.into())),
        }
    }

    fn from_big(value: BigDecimal) -> Decimal {
        let value = value.normalized();
        let value = if value.fractional_digit_count() < 0 { value.with_scale(0) } else { value };
        let (digits, scale) = value.as_bigint_and_scale();
        match digits.to_i64() {
            Some(digits) if scale <= MAX_SCALE.into() => Decimal(Repr::Small(digits, scale as u32)),
            _ => {
                let charge = Charge::new(digits.bits() as usize / 8);
                Decimal(Repr::Big(Arc::new((value, charge))))
            }
        }
    }

    fn checked(value: BigDecimal) -> Result<Decimal> {
        let value = Decimal::from_big(value);
        let big = value.big();
        if big.digits() > MAX_DIGITS || big.fractional_digit_count() > MAX_DIGITS as i64 {
            fail!("FOAR0002", "the result has more than the limit of {MAX_DIGITS} digits");
        }
        Ok(value)
    }

    fn big(&self) -> BigDecimal {
        match &self.0 {
            Repr::Small(digits, scale) => BigDecimal::new((*digits).into(), (*scale).into()),
            Repr::Big(value) => value.0.clone(),
        }
    }

    /// Reads the lexical form of `xs:decimal`.
    pub fn parse(text: &str) -> Option<Decimal> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (mut digits, mut count, mut point) = (0_i64, 0, None);
        for byte in unsigned.bytes() {
            match byte {
                b'0'..=b'9' => {
                    (digits, count) = (digits.wrapping_mul(10).wrapping_add((byte - b'0').into()), count + 1)
                }
                b'.' if point.is_none() => point = Some(count),
                _ => return None,
            }
        }
        let scale = count - point.unwrap_or(count);
        let sign = if text.starts_with('-') { -1 } else { 1 };
        match count {
            1..=18 => Some(Decimal::new((digits * sign).into(), scale as u32)),
            19..=MAX_DIGITS => {
                let digits: BigInt = unsigned.replace('.', "").parse().ok()?;
                Some(Decimal::from_big(BigDecimal::new(digits * sign, scale as i64)))
            }
            _ => None,
        }
    }

    /// The exact value of a finite double.
    pub fn exact(value: f64) -> Option<Decimal> {
        if value.abs() < 1e18 && value == value as i64 as f64 {
            return Some((value as i64).into());
        }
        BigDecimal::try_from(value).ok().map(Decimal::from_big)
    }

    /// The decimal with the fewest digits that reads back as this double.
    pub fn shortest(value: f64) -> Option<Decimal> {
        // Up to 15 digits, only one decimal of each length can read back as the same double.
        let scaled = (value * 1e4) as i64;
        let close = [scaled, scaled.saturating_add(scaled.signum())]
            .into_iter()
            .find(|&digits| value.abs() < 1e10 && digits as f64 / 1e4 == value);
        close.map(|digits| Decimal::new(digits.into(), 4)).or_else(|| Decimal::parse(&value.to_string()))
    }

    /// The value, if it is whole and fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        if let Repr::Small(digits, 0) = self.0 { Some(digits) } else { None }
    }

    pub fn to_i128(&self) -> Option<i128> {
        self.big().to_i128()
    }

    #[inline]
    pub fn to_f64(&self) -> f64 {
        match self.0 {
            Repr::Small(digits, scale) if digits.unsigned_abs() < 1 << 53 => {
                digits as f64 / POWERS[scale as usize] as f64
            }
            _ => self.to_string().parse().unwrap_or(f64::NAN),
        }
    }

    pub fn sign(&self) -> i64 {
        self.cmp(&0.into()) as i64
    }

    pub fn negated(&self) -> Decimal {
        match self.0 {
            Repr::Small(digits, scale) => Decimal::new(-i128::from(digits), scale),
            Repr::Big(_) => Decimal::from_big(-self.big()),
        }
    }

    pub fn abs(&self) -> Decimal {
        if self.sign() < 0 { self.negated() } else { self.clone() }
    }

    /// Both values' digits at one scale, if they are small.
    #[inline]
    fn aligned(&self, other: &Decimal) -> Option<(i128, i128, u32)> {
        let (&Repr::Small(left, left_scale), &Repr::Small(right, right_scale)) = (&self.0, &other.0) else {
            return None;
        };
        let scale = left_scale.max(right_scale);
        let widen = |digits: i64, from: u32| i128::from(digits) * i128::from(POWERS[(scale - from) as usize]);
        Some((widen(left, left_scale), widen(right, right_scale), scale))
    }

    #[inline]
    pub fn plus(&self, other: &Decimal) -> Result<Decimal> {
        match self.aligned(other) {
            Some((left, right, scale)) => Ok(Decimal::new(left + right, scale)),
            None => Decimal::checked(self.big() + other.big()),
        }
    }

    pub fn times(&self, other: &Decimal) -> Result<Decimal> {
        match (&self.0, &other.0) {
            (&Repr::Small(left, a), &Repr::Small(right, b)) => {
                Ok(Decimal::new(i128::from(left) * i128::from(right), a + b))
            }
            _ => Decimal::checked(self.big() * other.big()),
        }
    }

    /// The quotient to 18 places or more, with halves rounded towards zero. The divisor must not be zero.
    pub fn divided_by(&self, other: &Decimal) -> Result<Decimal> {
        if let Some((left, right, _)) = self.aligned(other)
            && let Some(widened) = left.checked_mul(1_000_000).filter(|widened| widened % right == 0)
        {
            return Ok(Decimal::new(widened / right, 6));
        }
        let parts = |value: &Decimal| value.big().normalized().into_bigint_and_exponent();
        let ((left, left_scale), (right, right_scale)) = (parts(self), parts(other));
        let scale = QUOTIENT_SCALE.max(left_scale - right_scale + QUOTIENT_SCALE);
        let left = left * BigInt::from(10).pow((scale - left_scale + right_scale) as u32);
        let (quotient, remainder) = (&left / &right, &left % &right);
        let away = if left.sign() == right.sign() { 1 } else { -1 };
        let rounded = if remainder.magnitude() * 2_u8 > *right.magnitude() { quotient + away } else { quotient };
        Decimal::checked(BigDecimal::new(rounded, scale))
    }

    /// The truncated quotient and the remainder. The divisor must not be zero.
    pub fn divide_whole(&self, other: &Decimal) -> (Decimal, Decimal) {
        if let Some((left, right, scale)) = self.aligned(other) {
            return (Decimal::new(left / right, 0), Decimal::new(left % right, scale));
        }
        let (left, right) = (self.big(), other.big());
        let scale = left.fractional_digit_count().max(right.fractional_digit_count());
        let digits = |value: BigDecimal| value.with_scale(scale).into_bigint_and_exponent().0;
        let (left, right) = (digits(left), digits(right));
        (Decimal::from_big((&left / &right).into()), Decimal::from_big(BigDecimal::new(left % right, scale)))
    }

    /// Multiplies by a power of ten.
    pub fn shifted(&self, places: i64) -> Decimal {
        let (digits, scale) = self.big().into_bigint_and_exponent();
        Decimal::from_big(BigDecimal::new(digits, scale - places))
    }

    /// Rounds to a number of places after the point, or before it if negative.
    pub fn round(&self, places: i64, rounding: Rounding) -> Decimal {
        match self.0 {
            Repr::Small(_, scale) if places >= scale.into() => self.clone(),
            Repr::Small(digits, scale) if places >= 0 => {
                let unit = POWERS[scale as usize - places as usize];
                let (floor, rest) = (digits.div_euclid(unit), digits.rem_euclid(unit));
                let up = match rounding {
                    Rounding::Floor => false,
                    Rounding::Ceiling => rest > 0,
                    Rounding::Truncate => rest > 0 && digits < 0,
                    Rounding::HalfCeiling => rest * 2 >= unit,
                    Rounding::HalfEven => rest * 2 > unit || rest * 2 == unit && floor % 2 != 0,
                };
                Decimal::new((floor + i64::from(up)).into(), places as u32)
            }
            _ => {
                let mode = match rounding {
                    Rounding::Floor => RoundingMode::Floor,
                    Rounding::Ceiling => RoundingMode::Ceiling,
                    Rounding::Truncate => RoundingMode::Down,
                    Rounding::HalfCeiling if self.sign() < 0 => RoundingMode::HalfDown,
                    Rounding::HalfCeiling => RoundingMode::HalfUp,
                    Rounding::HalfEven => RoundingMode::HalfEven,
                };
                let big = self.big();
                let places = places.clamp(-(MAX_DIGITS as i64) - 1, big.fractional_digit_count());
                Decimal::from_big(big.with_scale_round(places, mode))
            }
        }
    }

    /// Appends the canonical form.
    pub fn write(&self, out: &mut String) {
        let Repr::Small(digits, scale) = self.0 else { return out.push_str(&self.big().to_plain_string()) };
        let mut buffer = itoa::Buffer::new();
        let (text, scale) = (buffer.format(digits.unsigned_abs()), scale as usize);
        let (whole, fraction) = text.split_at(text.len().saturating_sub(scale));
        out.push_str(if digits < 0 { "-" } else { "" });
        out.push_str(if whole.is_empty() { "0" } else { whole });
        if scale > 0 {
            out.push('.');
            out.extend(std::iter::repeat_n('0', scale - fraction.len()));
            out.push_str(fraction);
        }
    }
}

impl From<i64> for Decimal {
    #[inline]
    fn from(value: i64) -> Decimal {
        Decimal(Repr::Small(value, 0))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.write_str(&text)
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Decimal) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Decimal) -> Ordering {
        self.aligned(other).map_or_else(|| self.big().cmp(&other.big()), |(left, right, _)| left.cmp(&right))
    }
}
