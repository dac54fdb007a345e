//! XPath's regular expressions, translated for the `regex` crate, or for `fancy-regex` if they refer back.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use crate::eval::Context;
use crate::name::is_space;
use crate::{Error, Result, fail};

#[derive(Debug)]
pub struct Regex {
    engine: Engine,
    /// For each group, the group that encloses it. Group 0 is the whole match.
    pub(super) parents: Vec<usize>,
    /// The `q` flag, which also makes a replacement literal.
    pub(super) literal: bool,
    matches_empty: bool,
}

#[derive(Debug)]
enum Engine {
    Linear(regex::Regex),
    Backtracking(fancy_regex::Regex),
}

/// Where each group matched.
pub type Groups = [Option<Range<usize>>];

fn gave_up(error: fancy_regex::Error) -> Error {
    Error::limit(format!("a regular expression gave up: {error}"))
}

impl Regex {
    pub fn new(pattern: &str, flags: &str) -> Result<Regex> {
        if let Some(flag) = flags.chars().find(|flag| !"smixq".contains(*flag)) {
            fail!("FORX0001", "'{flag}' is not a flag of regular expressions");
        }
        let invalid = |why: &dyn std::fmt::Display| {
            Error::new("FORX0002", format!("invalid regular expression \"{pattern}\": {why}"))
        };
        let literal = flags.contains('q');
        let mut translator =
            Translator { rest: pattern, flags, out: String::new(), parents: vec![0], open: vec![0], fancy: false };
        if literal {
            translator.out = regex::escape(pattern);
        } else {
            translator.translate().map_err(|why| invalid(&why))?;
        }
        let source = if flags.contains('i') { format!("(?i){}", translator.out) } else { translator.out };
        let engine = match translator.fancy {
            true => Engine::Backtracking(fancy_regex::Regex::new(&source).map_err(|error| invalid(&error))?),
            false => Engine::Linear(
                regex::RegexBuilder::new(&source).size_limit(32 << 20).build().map_err(|error| invalid(&error))?,
            ),
        };
        let regex = Regex { engine, parents: translator.parents, literal, matches_empty: false };
        Ok(Regex { matches_empty: regex.is_match("")?, ..regex })
    }

    /// Compiles a pattern that is only known at run time, once for each evaluation.
    pub fn cached(cx: &mut Context<'_>, pattern: &str, flags: &str) -> Result<Arc<Regex>> {
        let key = (pattern.into(), flags.into());
        if let Some(known) = cx.caches().regexes.get(&key) {
            return Ok(known.clone());
        }
        cx.tick(1000)?;
        let (regex, cache) = (Arc::new(Regex::new(pattern, flags)?), &mut cx.caches().regexes);
        if cache.len() >= 32 {
            cache.clear();
        }
        cache.insert(key, regex.clone());
        Ok(regex)
    }

    pub fn matches_empty(&self) -> bool {
        self.matches_empty
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match &self.engine {
            Engine::Linear(regex) => Ok(regex.is_match(text)),
            Engine::Backtracking(regex) => regex.is_match(text).map_err(gave_up),
        }
    }

    /// Visits each match. Without `groups`, only the whole match is reported.
    pub fn each_match(
        &self,
        text: &str,
        groups: bool,
        mut visit: impl FnMut(Range<usize>, &Groups) -> Result<()>,
    ) -> Result<()> {
        let mut report = |groups: Vec<Option<Range<usize>>>| visit(groups[0].clone().unwrap_or_default(), &groups);
        match &self.engine {
            Engine::Linear(regex) if groups && self.parents.len() > 1 => regex
                .captures_iter(text)
                .try_for_each(|found| report(found.iter().map(|group| group.map(|group| group.range())).collect())),
            Engine::Linear(regex) => {
                regex.find_iter(text).try_for_each(|found| visit(found.range(), &[Some(found.range())]))
            }
            Engine::Backtracking(regex) => regex.captures_iter(text).try_for_each(|found| {
                report(found.map_err(gave_up)?.iter().map(|group| group.map(|group| group.range())).collect())
            }),
        }
    }
}

const NAME_START: &str = r":A-Z_a-z\xC0-\xD6\xD8-\xF6\xF8-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{200C}\x{200D}\x{2070}-\x{218F}\x{2C00}-\x{2FEF}\x{3001}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFFD}\x{10000}-\x{EFFFF}";
const NAME_REST: &str = r"\-.0-9\xB7\x{300}-\x{36F}\x{203F}\x{2040}";
const CATEGORIES: &str =
    "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po Z Zs Zl Zp S Sm Sc Sk So C Cc Cf Co Cn";

/// Checks a pattern against XPath's grammar, and writes it in the libraries' syntax.
struct Translator<'a> {
    rest: &'a str,
    flags: &'a str,
    out: String,
    parents: Vec<usize>,
    /// The innermost capturing group at each open parenthesis.
    open: Vec<usize>,
    fancy: bool,
}

type Checked<T> = std::result::Result<T, &'static str>;

enum Escape {
    Char(char),
    Class(String),
}

fn push_char(out: &mut String, c: char) {
    let _ = if c.is_ascii_alphanumeric() { out.write_char(c) } else { write!(out, "\\x{{{:X}}}", c as u32) };
}

impl Translator<'_> {
    fn skip_space(&mut self, in_class: bool) {
        if !in_class && self.flags.contains('x') {
            self.rest = self.rest.trim_start_matches(is_space);
        }
    }

    fn next(&mut self, in_class: bool) -> Option<char> {
        self.skip_space(in_class);
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, text: &str, in_class: bool) -> bool {
        self.skip_space(in_class);
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// The text up to a closing brace.
    fn braced(&mut self, in_class: bool) -> Checked<String> {
        let (inside, rest) = self.rest.split_once('}').ok_or("a '}' is missing")?;
        self.rest = rest;
        Ok(if !in_class && self.flags.contains('x') { inside.replace(is_space, "") } else { inside.into() })
    }

    fn translate(&mut self) -> Checked<()> {
        let mut repeatable = false;
        while let Some(c) = self.next(false) {
            match c {
                '?' | '*' | '+' | '{' if !repeatable => return Err("there is nothing to repeat"),
                '?' | '*' | '+' | '{' => self.quantifier(c)?,
                '|' => self.out.push('|'),
                '(' => {
                    let (outer, plain) = (self.open.last().copied().unwrap_or(0), self.eat("?:", false));
                    self.open.push(if plain { outer } else { self.parents.len() });
                    self.parents.extend((!plain).then_some(outer));
                    self.out.push_str(if plain { "(?:" } else { "(" });
                }
                ')' if self.open.len() == 1 => return Err("a ')' has no '('"),
                ')' => {
                    self.open.pop();
                    self.out.push(')');
                }
                '[' => {
                    let class = self.class(0)?;
                    self.out.push_str(&class);
                }
                ']' | '}' => return Err("a closing bracket must be escaped"),
                '.' => self.out.push_str(if self.flags.contains('s') { "(?s:.)" } else { r"[^\n\r]" }),
                '^' if self.flags.contains('m') => {
                    // A newline at the very end starts no further line.
                    self.fancy = true;
                    self.out.push_str(r"(?:\A|(?<=\n)(?!\z))");
                }
                '^' => self.out.push_str(r"(?:\A)"),
                '$' => self.out.push_str(if self.flags.contains('m') { "(?m:$)" } else { r"(?:\z)" }),
                '\\' if self.rest.starts_with(|c| ('1'..='9').contains(&c)) => self.back_reference()?,
                '\\' => match self.escape(false)? {
                    Escape::Char(c) => push_char(&mut self.out, c),
                    Escape::Class(class) => _ = write!(self.out, "(?-i:{class})"),
                },
                _ => push_char(&mut self.out, c),
            }
            repeatable = !matches!(c, '?' | '*' | '+' | '{' | '|' | '(');
        }
        if self.open.len() > 1 { Err("a ')' is missing") } else { Ok(()) }
    }

    fn quantifier(&mut self, first: char) -> Checked<()> {
        self.out.push(first);
        if first == '{' {
            let bounds = self.braced(false)?;
            let (low, high) = bounds.split_once(',').unwrap_or((&bounds, ""));
            let number = |text: &str| text.parse::<u32>().ok().filter(|_| !text.starts_with('+'));
            if !number(low).is_some_and(|low| high.is_empty() || number(high).is_some_and(|high| low <= high)) {
                return Err("the bounds of a repetition are wrong");
            }
            let _ = write!(self.out, "{bounds}}}");
        }
        if self.eat("?", false) {
            self.out.push('?');
        }
        Ok(())
    }

    fn back_reference(&mut self) -> Checked<()> {
        let mut group = 0;
        while let Some(digit) = self.rest.chars().next().and_then(|c| c.to_digit(10))
            && (group == 0 || group * 10 + (digit as usize) < self.parents.len())
        {
            group = group * 10 + digit as usize;
            self.next(false);
        }
        if group >= self.parents.len() || self.open.contains(&group) {
            return Err("a back-reference names a group that has not ended");
        }
        self.fancy = true;
        // A group that took no part matches the empty string.
        let _ = write!(self.out, r"(?:(?({group})\k<{group}>|))");
        Ok(())
    }

    /// What follows a backslash.
    fn escape(&mut self, in_class: bool) -> Checked<Escape> {
        let c = self.next(in_class).ok_or("the pattern ends in a backslash")?;
        let members = match c.to_ascii_lowercase() {
            _ if let Some(index) = "nrt".find(c) => return Ok(Escape::Char(['\n', '\r', '\t'][index])),
            _ if r"\|.-^?*+{}()[]$".contains(c) => return Ok(Escape::Char(c)),
            's' => r"\x20\t\n\r".into(),
            'd' => r"\p{Nd}".into(),
            'w' => r"\p{L}\p{M}\p{N}\p{S}".into(),
            'i' => NAME_START.into(),
            'c' => [NAME_START, NAME_REST].concat(),
            'p' if self.eat("{", in_class) => match self.braced(in_class)? {
                name if CATEGORIES.split(' ').any(|known| known == name) => format!(r"\p{{{name}}}"),
                name => name.strip_prefix("Is").and_then(block).ok_or("there is no such category or block")?,
            },
            _ => return Err("there is no such escape"),
        };
        Ok(Escape::Class(format!("[{}{members}]", if c.is_ascii_uppercase() { "^" } else { "" })))
    }

    /// What follows a `[`.
    fn class(&mut self, depth: usize) -> Checked<String> {
        let mut out = String::from(if self.eat("^", true) { "[^" } else { "[" });
        let start = out.len();
        loop {
            if out.len() > start && self.eat("]", true) {
                return Ok(out + "]");
            }
            if out.len() > start && depth < 50 && self.eat("-[", true) {
                let subtracted = self.class(depth + 1)?;
                return if self.eat("]", true) {
                    Ok(format!("[{out}]--{subtracted}]"))
                } else {
                    Err("a subtraction must come last")
                };
            }
            let bare_hyphen = self.rest.starts_with('-');
            match self.class_member()? {
                Escape::Class(class) => out.push_str(&class),
                Escape::Char(low) => {
                    push_char(&mut out, low);
                    if !["-]", "-[", "--["].iter().any(|end| self.rest.starts_with(end)) && self.eat("-", true) {
                        let bare_hyphen = bare_hyphen || self.rest.starts_with('-');
                        match self.class_member()? {
                            Escape::Char(high) if low <= high && !bare_hyphen => {
                                out.push('-');
                                push_char(&mut out, high);
                            }
                            _ => return Err("a range of characters is wrong"),
                        }
                    }
                }
            }
        }
    }

    fn class_member(&mut self) -> Checked<Escape> {
        match self.next(true).ok_or("a ']' is missing")? {
            '[' | ']' => Err("a bracket inside a class must be escaped"),
            '\\' => self.escape(true),
            c => Ok(Escape::Char(c)),
        }
    }
}

/// The members of a Unicode block, by its name without spaces.
fn block(name: &str) -> Option<String> {
    let name = match name {
        "Greek" => "GreekandCoptic",
        "CombiningMarksforSymbols" => "CombiningDiacriticalMarksforSymbols",
        "PrivateUse" => return Some(r"\x{E000}-\x{F8FF}\x{F0000}-\x{10FFFF}".into()),
        "HighSurrogates" | "LowSurrogates" | "HighPrivateUseSurrogates" => return Some("a&&b".into()),
        name => name,
    };
    // Blocks start at multiples of 16.
    let mut blocks = (0..=0x10FFF).filter_map(|start| unicode_blocks::find_unicode_block(char::from_u32(start << 4)?));
    let found = blocks.find(|block| block.name().chars().filter(|&c| c != ' ').eq(name.chars()))?;
    Some(format!(r"\x{{{:X}}}-\x{{{:X}}}", found.start(), found.end()))
}
