//! Collations: Unicode code points, HTML's ASCII case-blind one, and a language-neutral alphabetical one.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub const CODEPOINT_COLLATION: &str = "http://www.w3.org/2005/xpath-functions/collation/codepoint";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collation {
    #[default]
    Codepoint,
    AsciiCaseBlind,
    /// Compares base letters, then (from strength 2) accents, then (from 3) case. It has no rules for any one language.
    Alphabetical {
        strength: u8,
        upper_first: bool,
        numeric: bool,
    },
}

impl Collation {
    pub fn from_uri(uri: &str) -> Option<Collation> {
        match uri {
            CODEPOINT_COLLATION => Some(Collation::Codepoint),
            "http://www.w3.org/2005/xpath-functions/collation/html-ascii-case-insensitive" => {
                Some(Collation::AsciiCaseBlind)
            }
            _ => {
                let query = uri.strip_prefix("http://www.w3.org/2013/collation/UCA")?;
                let query = if query.is_empty() { query } else { query.strip_prefix('?')? };
                let (mut strength, mut upper_first, mut numeric) = (3, false, false);
                for (name, value) in query.split(';').filter_map(|parameter| parameter.split_once('=')) {
                    match (name, value) {
                        // This is an approximation of the Unicode Collation Algorithm, which only a fallback allows.
                        ("fallback", "no") => return None,
                        ("strength", "primary" | "1") => strength = 1,
                        ("strength", "secondary" | "2") => strength = 2,
                        ("caseFirst", _) => upper_first = value == "upper",
                        ("numeric", _) => numeric = value == "yes",
                        _ => {}
                    }
                }
                Some(Collation::Alphabetical { strength, upper_first, numeric })
            }
        }
    }

    /// A string whose code point order is this collation's order.
    #[inline]
    pub fn key(self, text: &str) -> Cow<'_, str> {
        match self {
            Collation::Codepoint => Cow::Borrowed(text),
            Collation::AsciiCaseBlind => Cow::Owned(text.to_ascii_lowercase()),
            Collation::Alphabetical { strength, upper_first, numeric } => {
                Cow::Owned(levels(text, strength, upper_first, numeric))
            }
        }
    }

    #[inline]
    pub fn compare(self, left: &str, right: &str) -> Ordering {
        if self == Collation::Codepoint { left.cmp(right) } else { self.key(left).cmp(&self.key(right)) }
    }

    /// Where `needle` first occurs in `text`, or with `last`, where it last does.
    pub fn find(self, text: &str, needle: &str, last: bool) -> Option<Range<usize>> {
        let search = |text: &str, needle: &str| {
            let start = if last { text.rfind(needle) } else { text.find(needle) }?;
            Some(start..start + needle.len())
        };
        let Collation::Alphabetical { strength, .. } = self else { return search(&self.key(text), &self.key(needle)) };
        // The folded text, and for each of its bytes the offset of the character it came from.
        let fold = |text: &str| {
            let (mut folded, mut offsets) = (String::new(), Vec::new());
            for (at, c) in text.char_indices() {
                for c in c.nfd().filter(|&c| strength > 1 || !is_combining_mark(c)) {
                    if strength > 2 { folded.push(c) } else { folded.extend(c.to_lowercase()) }
                }
                offsets.resize(folded.len(), at);
            }
            offsets.push(text.len());
            (folded, offsets)
        };
        let (folded, offsets) = fold(text);
        search(&folded, &fold(needle).0)
            .map(|found| if found.start == 0 { 0 } else { offsets[found.start] }..offsets[found.end])
    }
}

fn levels(text: &str, strength: u8, upper_first: bool, numeric: bool) -> String {
    let (mut letters, mut accents, mut cases) = (String::new(), String::from('\0'), String::from('\0'));
    let mut chars = text.nfd().peekable();
    while let Some(c) = chars.next() {
        if is_combining_mark(c) {
            accents.push(c);
            continue;
        }
        if numeric && c.is_ascii_digit() {
            let digits: String =
                std::iter::once(c).chain(std::iter::from_fn(|| chars.next_if(char::is_ascii_digit))).collect();
            let digits = digits.trim_start_matches('0');
            letters.extend(['2', char::from_u32(digits.len() as u32 + 1).unwrap_or(char::MAX)]);
            letters.push_str(digits);
            continue;
        }
        // Spaces and punctuation sort before digits, and digits before letters.
        let class = if c.is_alphabetic() {
            '3'
        } else if c.is_numeric() {
            '2'
        } else {
            '1'
        };
        let expansion = match c.to_lowercase().next().unwrap_or(c) {
            'ß' => "ss".into(),
            'æ' => "ae".into(),
            'œ' => "oe".into(),
            'ø' => "o".into(),
            'ł' => "l".into(),
            lower => String::from(lower),
        };
        for letter in expansion.chars() {
            letters.extend([class, letter]);
            accents.push(if letter.is_ascii() && !c.is_ascii() { '2' } else { '1' });
            cases.push(if c.is_uppercase() == upper_first { '1' } else { '2' });
        }
    }
    [letters, accents, cases][..usize::from(strength)].concat()
}
