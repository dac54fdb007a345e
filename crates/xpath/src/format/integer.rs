//! Integers as digits, letters, Roman numerals and words: `fn:format-integer`, `xsl:number` and the parts of dates.

use std::sync::LazyLock;

use crate::value::Decimal;
use crate::{Error, Result};

/// The value of a decimal digit of any script.
pub fn digit_value(c: char) -> Option<u32> {
    static DIGIT: LazyLock<Option<regex::Regex>> = LazyLock::new(|| regex::Regex::new(r"\p{Nd}").ok());
    if c.is_ascii() || !c.is_numeric() {
        return c.to_digit(10);
    }
    let is_digit = |code: u32| {
        char::from_u32(code).zip(DIGIT.as_ref()).is_some_and(|(c, digit)| digit.is_match(c.encode_utf8(&mut [0; 4])))
    };
    // Unicode keeps each script's digits together, from zero up.
    (0..=c as u32).rev().take_while(|&code| is_digit(code)).count().checked_sub(1).map(|before| before as u32 % 10)
}

pub(super) fn digit_with_value(zero: char, value: u32) -> char {
    char::from_u32(zero as u32 + value).unwrap_or(zero)
}

/// Whether separators at these places, nearest first, repeat at one interval over all the picture's digits.
pub(super) fn is_regular(places: &[usize], digits: usize) -> bool {
    places.first().is_some_and(|&size| {
        size > 0
            && places.iter().zip(1..).all(|(&place, count)| place == size * count)
            && digits <= size * (places.len() + 1)
    })
}

/// `fn:format-integer`.
pub fn format_integer(value: &Decimal, picture: &str) -> Result<String> {
    let (token, modifier) = picture.rsplit_once(';').unwrap_or((picture, ""));
    let rest = modifier.strip_suffix(['a', 't']).unwrap_or(modifier);
    let variation = rest.strip_prefix(['c', 'o']).unwrap_or("?");
    if token.is_empty()
        || !(rest.is_empty()
            || variation.is_empty()
            || variation.len() > 2 && variation.starts_with('(') && variation.ends_with(')'))
    {
        return Err(invalid(picture));
    }
    let sign = if value.sign() < 0 { "-" } else { "" };
    Ok(format!("{sign}{}", Numbering::new(token)?.format(&value.abs(), rest.starts_with('o'))))
}

fn invalid(picture: &str) -> Error {
    Error::new("FODF1310", format!("invalid picture \"{picture}\""))
}

/// A format token.
#[derive(Clone, Debug)]
pub enum Numbering {
    Digits(Digits),
    /// Runs of consecutive letters.
    Letters(&'static [(char, char)]),
    Roman {
        upper: bool,
    },
    /// `w`, `W` or `Ww`.
    Words(&'static str),
    /// One symbol for each number, such as circled digits: the symbol for zero, and the runs from one.
    Symbols(Option<char>, &'static [(char, char)]),
}

#[derive(Clone, Debug)]
pub struct Digits {
    pub zero: char,
    pub mandatory: usize,
    /// Mandatory and optional ones.
    pub places: usize,
    /// Each separator's distance from the right in digits, nearest first.
    pub separators: Vec<(usize, String)>,
    pub regular: bool,
}

impl Default for Digits {
    fn default() -> Digits {
        Digits { zero: '0', mandatory: 1, places: 1, separators: Vec::new(), regular: false }
    }
}

type Runs = &'static [(char, char)];

const SYMBOLS: &[(Option<char>, Runs)] = &[
    (Some('⓪'), &[('①', '⑳'), ('㉑', '㉟'), ('㊱', '㊿')]),
    (None, &[('⑴', '⒇')]),
    (Some('🄀'), &[('⒈', '⒛')]),
    (Some('⓿'), &[('❶', '❿'), ('⓫', '⓴')]),
    (None, &[('⓵', '⓾')]),
    (Some('🄋'), &[('➀', '➉')]),
    (Some('🄌'), &[('➊', '➓')]),
    (None, &[('㈠', '㈩')]),
    (None, &[('㊀', '㊉')]),
];
const ALPHABETS: &[&[(char, char)]] =
    &[&[('a', 'z')], &[('A', 'Z')], &[('α', 'ρ'), ('σ', 'ω')], &[('Α', 'Ρ'), ('Σ', 'Ω')]];

impl Numbering {
    /// Reads a primary format token. One that names no known sequence counts as `1`.
    pub fn new(token: &str) -> Result<Numbering> {
        let starts = |runs: &[(char, char)]| token.parse() == Ok(runs[0].0);
        Ok(match token {
            _ if token.chars().any(|c| digit_value(c).is_some()) => {
                Numbering::Digits(Digits::new(token).ok_or_else(|| invalid(token))?)
            }
            "i" | "I" => Numbering::Roman { upper: token == "I" },
            _ if let Some(style) = ["w", "W", "Ww"].into_iter().find(|style| *style == token) => {
                Numbering::Words(style)
            }
            _ if let Some(runs) = ALPHABETS.iter().find(|runs| starts(runs)) => Numbering::Letters(runs),
            _ if let Some((zero, runs)) = SYMBOLS.iter().find(|(_, runs)| starts(runs)) => {
                Numbering::Symbols(*zero, runs)
            }
            _ => Numbering::Digits(Digits::default()),
        })
    }

    /// Formats a number that is not negative. One that the sequence cannot show comes out in digits.
    pub fn format(&self, value: &Decimal, ordinal: bool) -> String {
        let all = |runs: &'static [(char, char)]| runs.iter().flat_map(|&(first, last)| first..=last);
        match (self, value.to_i64()) {
            (Numbering::Digits(digits), _) => {
                let text = value.to_string();
                digits.format(&text) + if ordinal { ordinal_suffix(&text) } else { "" }
            }
            (Numbering::Letters(runs), Some(mut rest @ 1..)) => {
                let (alphabet, mut letters): (Vec<char>, _) = (all(runs).collect(), Vec::new());
                while rest > 0 {
                    letters.push(alphabet[(rest - 1) as usize % alphabet.len()]);
                    rest = (rest - 1) / alphabet.len() as i64;
                }
                letters.iter().rev().collect()
            }
            (Numbering::Roman { upper }, Some(value @ 1..10_000)) => {
                if *upper {
                    roman(value).to_uppercase()
                } else {
                    roman(value)
                }
            }
            (Numbering::Words(style), Some(value)) => {
                in_case(&if ordinal { ordinal_words(words(value)) } else { words(value) }, style)
            }
            (Numbering::Symbols(zero, runs), Some(value))
                if let Some(symbol) = if value == 0 { *zero } else { all(runs).nth(value as usize - 1) } =>
            {
                symbol.into()
            }
            _ => Numbering::Digits(Digits::default()).format(value, ordinal),
        }
    }
}

impl Digits {
    pub(super) fn new(token: &str) -> Option<Digits> {
        let mut digits = Digits { mandatory: 0, places: 0, ..Digits::default() };
        for c in token.chars().rev() {
            if let Some(value) = digit_value(c) {
                let zero = char::from_u32(c as u32 - value)?;
                if digits.mandatory < digits.places || digits.mandatory > 0 && zero != digits.zero {
                    return None;
                }
                (digits.zero, digits.mandatory, digits.places) = (zero, digits.mandatory + 1, digits.places + 1);
            } else if c == '#' {
                digits.places += 1;
            } else if c.is_alphanumeric() || digits.separators.last().map_or(0, |(place, _)| *place) == digits.places {
                return None;
            } else {
                digits.separators.push((digits.places, c.into()));
            }
        }
        let places: Vec<usize> = digits.separators.iter().map(|(place, _)| *place).collect();
        digits.regular = is_regular(&places, digits.places)
            && digits.separators.iter().all(|(_, text)| *text == digits.separators[0].1);
        (places.last() != Some(&digits.places)).then_some(digits)
    }

    /// Pads, groups and transliterates ASCII digits.
    pub(super) fn format(&self, digits: &str) -> String {
        let (width, mut out) = (digits.len().max(self.mandatory), String::new());
        for (index, byte) in std::iter::repeat_n(b'0', width - digits.len()).chain(digits.bytes()).enumerate() {
            let place = width - index;
            let separator = self
                .separators
                .iter()
                .find(|(at, _)| if self.regular { place.is_multiple_of(*at) } else { place == *at });
            out.extend(separator.filter(|_| index > 0).map(|(_, text)| text.as_str()));
            out.push(digit_with_value(self.zero, (byte - b'0').into()));
        }
        out
    }
}

fn ordinal_suffix(digits: &str) -> &'static str {
    match digits.as_bytes() {
        [.., b'1', _] => "th",
        [.., b'1'] => "st",
        [.., b'2'] => "nd",
        [.., b'3'] => "rd",
        _ => "th",
    }
}

fn roman(mut value: i64) -> String {
    let mut out = String::new();
    for (worth, numeral) in [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1]
        .into_iter()
        .zip("m cm d cd c xc l xl x ix v iv i".split(' '))
    {
        out.push_str(&numeral.repeat((value / worth) as usize));
        value %= worth;
    }
    out
}

fn words(value: i64) -> String {
    const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
    const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
    const LARGE: &str = "hundred thousand million billion trillion quadrillion quintillion";
    let word = |list: &str, index: i64| list.split(' ').nth(index as usize).unwrap_or("").to_owned();
    let (head, rest) = match value {
        ..20 => return word(SMALL, value),
        20..100 => (word(TENS, value / 10 - 2), value % 10),
        _ => {
            let order = value.ilog10() / 3;
            let unit = 1000_i64.pow(order).max(100);
            (format!("{} {}", words(value / unit), word(LARGE, order.into())), value % unit)
        }
    };
    let joint = if value < 100 {
        "-"
    } else if rest < 100 {
        " and "
    } else {
        " "
    };
    if rest == 0 { head } else { head + joint + &words(rest) }
}

fn ordinal_words(cardinal: String) -> String {
    let endings = [
        ("one", "first"),
        ("two", "second"),
        ("three", "third"),
        ("ve", "fth"),
        ("eight", "eighth"),
        ("nine", "ninth"),
        ("y", "ieth"),
    ];
    endings.iter().find_map(|(old, new)| Some(cardinal.strip_suffix(old)?.to_owned() + new)).unwrap_or(cardinal + "th")
}

/// Lower-case text in the case of a token: `w`, `W` or `Ww`, and likewise with `n`.
pub(super) fn in_case(text: &str, token: &str) -> String {
    let title = |word: &str| if word == "and " { word.into() } else { word[..1].to_uppercase() + &word[1..] };
    match token {
        "W" | "N" => text.to_uppercase(),
        "Ww" | "Nn" => text.split_inclusive([' ', '-']).map(title).collect(),
        _ => text.into(),
    }
}
