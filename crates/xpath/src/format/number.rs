//! `fn:format-number`.

use super::integer::{digit_value, digit_with_value};
use crate::value::{Item, Rounding, to_number};
use crate::{Error, Result};

/// The symbols that `fn:format-number` reads in a picture and writes in its result.
#[derive(Clone, Debug, PartialEq)]
pub struct DecimalFormat {
    pub decimal_separator: char,
    pub grouping_separator: char,
    pub exponent_separator: char,
    pub minus_sign: char,
    pub percent: char,
    pub per_mille: char,
    pub zero_digit: char,
    pub digit: char,
    pub pattern_separator: char,
    pub infinity: String,
    pub nan: String,
}

impl Default for DecimalFormat {
    fn default() -> DecimalFormat {
        DecimalFormat {
            decimal_separator: '.',
            grouping_separator: ',',
            exponent_separator: 'e',
            minus_sign: '-',
            percent: '%',
            per_mille: '‰',
            zero_digit: '0',
            digit: '#',
            pattern_separator: ';',
            infinity: "Infinity".into(),
            nan: "NaN".into(),
        }
    }
}

impl DecimalFormat {
    /// Sets a property by its attribute name in `xsl:decimal-format`. Returns false if the name or value is wrong.
    pub fn set(&mut self, name: &str, value: &str) -> bool {
        let symbol = match name {
            "infinity" | "NaN" => {
                *(if name == "NaN" { &mut self.nan } else { &mut self.infinity }) = value.into();
                return true;
            }
            "decimal-separator" => &mut self.decimal_separator,
            "grouping-separator" => &mut self.grouping_separator,
            "exponent-separator" => &mut self.exponent_separator,
            "minus-sign" => &mut self.minus_sign,
            "percent" => &mut self.percent,
            "per-mille" => &mut self.per_mille,
            "zero-digit" => &mut self.zero_digit,
            "digit" => &mut self.digit,
            "pattern-separator" => &mut self.pattern_separator,
            _ => return false,
        };
        value.parse().map(|value| *symbol = value).is_ok()
    }

    /// Whether no two symbols of a picture are the same.
    pub fn is_unambiguous(&self) -> bool {
        let symbols = [
            self.decimal_separator,
            self.grouping_separator,
            self.exponent_separator,
            self.percent,
            self.per_mille,
            self.digit,
            self.pattern_separator,
        ];
        symbols.iter().enumerate().all(|(index, symbol)| !symbols[..index].contains(symbol) && !self.is_digit(*symbol))
    }

    fn is_digit(&self, c: char) -> bool {
        digit_value(c).is_some_and(|value| c as u32 - value == self.zero_digit as u32)
    }

    fn is_active(&self, c: char) -> bool {
        self.is_digit(c) || [self.decimal_separator, self.grouping_separator, self.digit].contains(&c)
    }
}

/// A picture that has been checked and analysed.
#[derive(Clone, Debug)]
pub struct Picture {
    symbols: DecimalFormat,
    positive: Layout,
    negative: Layout,
}

#[derive(Clone, Debug, Default)]
struct Layout {
    prefix: String,
    suffix: String,
    /// The power of ten for a percent or per-mille sign.
    shift: i64,
    min_integer: usize,
    scaling: usize,
    min_fraction: usize,
    max_fraction: usize,
    exponent: usize,
    /// Counted in digits from the decimal point.
    integer_groups: Vec<usize>,
    fraction_groups: Vec<usize>,
    regular: bool,
}

impl Picture {
    pub fn new(text: &str, symbols: &DecimalFormat) -> Result<Picture> {
        let invalid = |why: &str| Error::new("FODF1310", format!("invalid picture \"{text}\": {why}"));
        let mut parts = text.split(symbols.pattern_separator).map(|part| Layout::new(part, symbols).map_err(invalid));
        let positive = parts.next().transpose()?.unwrap_or_default();
        let negative = parts.next().transpose()?;
        let negative = negative.unwrap_or_else(|| Layout {
            prefix: format!("{}{}", symbols.minus_sign, positive.prefix),
            ..positive.clone()
        });
        if parts.next().is_some() {
            return Err(invalid("it has more than two parts"));
        }
        Ok(Picture { symbols: symbols.clone(), positive, negative })
    }

    pub fn format(&self, number: &Item) -> String {
        let approximate = to_number(number);
        if approximate.is_nan() {
            return self.symbols.nan.clone();
        }
        let layout = if approximate.is_sign_negative() { &self.negative } else { &self.positive };
        let mut out = String::with_capacity(32);
        out.push_str(&layout.prefix);
        let overflows =
            matches!(number, Item::Double(value) if (value * 10_f64.powi(layout.shift as i32)).is_infinite());
        match number.shortest_decimal().filter(|_| !overflows) {
            Some(value) if layout.shift > 0 => self.digits(value.abs().shifted(layout.shift), layout, &mut out),
            Some(value) => self.digits(value.abs(), layout, &mut out),
            None => out.push_str(&self.symbols.infinity),
        }
        out + &layout.suffix
    }

    fn digits(&self, mut value: crate::value::Decimal, layout: &Layout, out: &mut String) {
        let symbols = &self.symbols;
        let mut exponent = 0;
        if layout.exponent > 0 && value.sign() != 0 {
            let text = value.to_string();
            let magnitude = match text.strip_prefix("0.") {
                Some(fraction) => -(fraction.bytes().take_while(|&byte| byte == b'0').count() as i64),
                None => text.find('.').unwrap_or(text.len()) as i64,
            };
            exponent = magnitude - layout.scaling as i64;
            value = value.shifted(-exponent);
        }
        let mut text = String::with_capacity(24);
        value.round(layout.max_fraction as i64, Rounding::HalfEven).write(&mut text);
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let whole = if whole == "0" { "" } else { whole };
        let digit = |byte: u8| digit_with_value(symbols.zero_digit, (byte - b'0').into());
        let width = whole.len().max(layout.min_integer);
        for (index, byte) in std::iter::repeat_n(b'0', width - whole.len()).chain(whole.bytes()).enumerate() {
            let place = width - index;
            let grouped = if layout.regular {
                place.is_multiple_of(layout.integer_groups[0])
            } else {
                layout.integer_groups.contains(&place)
            };
            out.extend((grouped && index > 0).then_some(symbols.grouping_separator));
            out.push(digit(byte));
        }
        for (index, byte) in
            fraction.bytes().chain(std::iter::repeat(b'0')).take(fraction.len().max(layout.min_fraction)).enumerate()
        {
            out.extend((index == 0).then_some(symbols.decimal_separator));
            out.extend(layout.fraction_groups.contains(&index).then_some(symbols.grouping_separator));
            out.push(digit(byte));
        }
        if layout.exponent > 0 {
            out.push(symbols.exponent_separator);
            out.extend((exponent < 0).then_some(symbols.minus_sign));
            out.extend(format!("{:01$}", exponent.abs(), layout.exponent.min(1000)).bytes().map(digit));
        }
    }
}

impl Layout {
    fn new(text: &str, symbols: &DecimalFormat) -> Result<Layout, &'static str> {
        let passive = |c: char| !symbols.is_active(c);
        let prefix = &text[..text.len() - text.trim_start_matches(passive).len()];
        let active = text.trim_matches(passive);
        let suffix = &text[prefix.len() + active.len()..];
        let (mantissa, exponent) = active.split_once(symbols.exponent_separator).unwrap_or((active, ""));
        let (integer, fraction) = mantissa.split_once(symbols.decimal_separator).unwrap_or((mantissa, ""));
        let signs: Vec<char> = text.chars().filter(|c| [symbols.percent, symbols.per_mille].contains(c)).collect();
        let is_place = |c: &char| *c == symbols.digit || symbols.is_digit(*c);
        let places = |part: &str| part.chars().filter(is_place).count();
        let mandatory = |part: &str| part.chars().filter(|&c| symbols.is_digit(c)).count();
        let group = symbols.grouping_separator;
        let faults = [
            (places(mantissa) == 0, "it has no digit"),
            (mantissa.contains(passive), "other text stands among the digits"),
            (fraction.contains(symbols.decimal_separator), "it has two decimal separators"),
            (
                signs.len() + usize::from(!exponent.is_empty()) > 1,
                "it has more than one of percent, per-mille and exponent",
            ),
            (mandatory(exponent) != exponent.chars().count(), "the exponent may hold only digits"),
            (
                integer.ends_with(group)
                    || fraction.starts_with(group)
                    || mantissa.contains(&String::from_iter([group, group])),
                "a grouping separator is misplaced",
            ),
            (
                integer.trim_start_matches([symbols.digit, group]).contains(symbols.digit),
                "an optional digit follows a mandatory one",
            ),
            (
                fraction.trim_end_matches([symbols.digit, group]).contains(symbols.digit),
                "a mandatory digit follows an optional one",
            ),
        ];
        if let Some((_, why)) = faults.iter().find(|(faulty, _)| *faulty) {
            return Err(why);
        }
        let mut layout = Layout {
            prefix: prefix.into(),
            suffix: suffix.into(),
            shift: signs.first().map_or(0, |&sign| if sign == symbols.percent { 2 } else { 3 }),
            min_integer: mandatory(integer),
            scaling: mandatory(integer),
            min_fraction: mandatory(fraction),
            max_fraction: places(fraction),
            exponent: mandatory(exponent),
            integer_groups: integer.rmatch_indices(group).map(|(at, _)| places(&integer[at..])).collect(),
            fraction_groups: fraction.match_indices(group).map(|(at, _)| places(&fraction[..at])).collect(),
            regular: false,
        };
        layout.regular = super::integer::is_regular(&layout.integer_groups, places(integer));
        if layout.min_integer == 0 && layout.max_fraction == 0 {
            if layout.exponent > 0 {
                (layout.min_fraction, layout.max_fraction) = (1, 1)
            } else {
                layout.min_integer = 1
            }
        }
        if layout.exponent > 0 && layout.min_integer == 0 && places(integer) > 0 {
            layout.min_integer = 1;
        }
        if layout.min_integer == 0 && layout.min_fraction == 0 {
            layout.min_fraction = 1;
        }
        Ok(layout)
    }
}
