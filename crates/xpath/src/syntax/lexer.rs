//! XPath's tokens. Whether a name is an operator is left to the parser.

use crate::name::{is_name_char, is_name_start, is_space};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A prefix, which may be empty or `*`, and a local part, which may be `*` if there is a prefix.
    Name(&'a str, &'a str),
    /// `Q{uri}local` or `Q{uri}*`.
    Expanded(&'a str, &'a str),
    Number(&'a str),
    String(String),
    Symbol(&'static str),
    /// Text that is no token, and why.
    Invalid(&'static str),
    End,
}

const SYMBOLS: [&str; 33] = [
    "!=", "<=", ">=", "<<", ">>", "//", "::", ":=", "..", "||", "=>", "(", ")", "[", "]", "{", "}", ",", "/", "@", "$",
    ".", "*", "+", "-", "=", "<", ">", "|", "!", "?", "#", ":",
];

/// The token at or after `from`, with its start and end.
pub(super) fn next(text: &str, from: usize) -> (Token<'_>, usize, usize) {
    let Some(rest) = skip(&text[from..]) else { return (Token::Invalid("a comment is not closed"), from, text.len()) };
    let start = text.len() - rest.len();
    let (token, length) = token(rest);
    (token, start, start + length)
}

fn skip(mut text: &str) -> Option<&str> {
    let mut depth = 0;
    loop {
        text = text.trim_start_matches(is_space);
        if let Some(rest) = text.strip_prefix("(:") {
            (text, depth) = (rest, depth + 1);
        } else if depth == 0 {
            return Some(text);
        } else if let Some(rest) = text.strip_prefix(":)") {
            (text, depth) = (rest, depth - 1);
        } else {
            text = &text[text.chars().next()?.len_utf8()..];
        }
    }
}

fn ncname(text: &str) -> &str {
    if text.starts_with(is_name_start) { &text[..text.find(|c| !is_name_char(c)).unwrap_or(text.len())] } else { "" }
}

fn local_part(text: &str) -> &str {
    if text.starts_with('*') { "*" } else { ncname(text) }
}

fn token(text: &str) -> (Token<'_>, usize) {
    match text.as_bytes() {
        [] => (Token::End, 0),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(text),
        [quote @ (b'"' | b'\''), ..] => string(text, char::from(*quote)),
        [b'Q', b'{', ..] => match text[2..].split_once('}') {
            Some((uri, rest)) if !uri.contains('{') && !local_part(rest).is_empty() => {
                (Token::Expanded(uri, local_part(rest)), uri.len() + 3 + local_part(rest).len())
            }
            _ => (Token::Invalid("Q{…} must be followed by a name"), 2),
        },
        [b'*', b':', ..] if !ncname(&text[2..]).is_empty() => {
            (Token::Name("*", ncname(&text[2..])), 2 + ncname(&text[2..]).len())
        }
        _ => match ncname(text) {
            "" => match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
                Some(symbol) => (Token::Symbol(symbol), symbol.len()),
                None => (Token::Invalid("this character has no meaning in XPath"), 0),
            },
            first => match text[first.len()..].strip_prefix(':').map_or("", local_part) {
                "" => (Token::Name("", first), first.len()),
                local => (Token::Name(first, local), first.len() + 1 + local.len()),
            },
        },
    }
}

fn number(text: &str) -> (Token<'_>, usize) {
    let digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let mut end = digits(0);
    if text[end..].starts_with('.') {
        end = digits(end + 1);
    }
    if text[end..].starts_with(['e', 'E']) {
        let exponent = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        if digits(exponent) > exponent {
            end = digits(exponent);
        }
    }
    (Token::Number(&text[..end]), end)
}

fn string(text: &str, quote: char) -> (Token<'_>, usize) {
    let mut value = String::new();
    let mut rest = &text[1..];
    while let Some((part, after)) = rest.split_once(quote) {
        value.push_str(part);
        let Some(more) = after.strip_prefix(quote) else { return (Token::String(value), text.len() - after.len()) };
        value.push(quote);
        rest = more;
    }
    (Token::Invalid("a string is not closed"), text.len())
}
