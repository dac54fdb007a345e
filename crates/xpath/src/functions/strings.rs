//! Functions on strings and URIs.

use std::fmt::Write;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::sequences::window;
use super::{Args, Entry};
use crate::name::{collapse, is_xml_char, trim, words};
use crate::value::{CODEPOINT_COLLATION, Collation, Item, Seq, Type};
use crate::{Result, fail, uri};

pub(super) const TABLE: &[Entry] = &[
    ("string", ".item()? -> string", string),
    ("concat", "anyAtomicType?; anyAtomicType?... -> string", |a| {
        join(a, a.values.iter().flat_map(|value| value.iter()), "")
    }),
    ("string-join", "anyAtomicType*; =string -> string", |a| join(a, a.get(0).iter(), &a.string(1))),
    ("substring", "string?; double; =double -> string", substring),
    ("string-length", "~string? -> integer", |a| Ok(a.string(0).chars().count().into())),
    ("normalize-space", "~string? -> string", |a| Ok(collapse(&a.string(0)).into())),
    ("normalize-unicode", "string?; =string -> string", normalize_unicode),
    ("upper-case", "string? -> string", |a| Ok(a.string(0).to_uppercase().into())),
    ("lower-case", "string? -> string", |a| Ok(a.string(0).to_lowercase().into())),
    ("translate", "string?; string; string -> string", translate),
    ("contains", "string?; string?; =string -> boolean", |a| match a.collation(2)? {
        Collation::Codepoint => Ok(a.string(0).contains(&*a.string(1)).into()),
        _ => search(a, false, |_, found| found.is_some().into()),
    }),
    ("starts-with", "string?; string?; =string -> boolean", |a| match a.collation(2)? {
        Collation::Codepoint => Ok(a.string(0).starts_with(&*a.string(1)).into()),
        _ => search(a, false, |_, found| found.is_some_and(|found| found.start == 0).into()),
    }),
    ("ends-with", "string?; string?; =string -> boolean", |a| match a.collation(2)? {
        Collation::Codepoint => Ok(a.string(0).ends_with(&*a.string(1)).into()),
        _ => search(a, true, |text, found| found.is_some_and(|found| found.end == text.len()).into()),
    }),
    ("substring-before", "string?; string?; =string -> string", |a| {
        search(a, false, |text, found| found.map_or("", |found| &text[..found.start]).into())
    }),
    ("substring-after", "string?; string?; =string -> string", |a| {
        search(a, false, |text, found| suffix(a, text, found.map_or(text.len(), |found| found.end)))
    }),
    ("contains-token", "string*; string; =string -> boolean", |a| {
        let (token, collation) = (a.string(1), a.collation(2)?);
        Ok(a.get(0)
            .iter()
            .any(|list| words(&list.string()).any(|word| collation.compare(word, trim(&token)).is_eq()))
            .into())
    }),
    ("compare", "string?; string?; =string -> integer?", |a| {
        let collation = a.collation(2)?;
        Ok(a.item(0)
            .zip(a.item(1))
            .map(|(left, right)| collation.compare(&left.string(), &right.string()) as i64)
            .into())
    }),
    ("codepoint-equal", "string?; string? -> boolean?", |a| {
        Ok(a.item(0).zip(a.item(1)).map(|(left, right)| left.string() == right.string()).into())
    }),
    ("collation-key", "string; =string -> base64Binary", |a| {
        Ok(Item::Binary(a.collation(1)?.key(&a.string(0)).as_bytes().into(), Type::Base64Binary).into())
    }),
    ("codepoints-to-string", "integer* -> string", codepoints_to_string),
    ("string-to-codepoints", "string? -> integer*", |a| {
        a.cx.room(a.string(0).len() * size_of::<Item>())?;
        Ok(a.string(0).chars().map(|c| c as i64).collect())
    }),
    ("encode-for-uri", "string? -> string", |a| {
        Ok(percent_encode(&a.string(0), |byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte)).into())
    }),
    ("iri-to-uri", "string? -> string", |a| {
        Ok(percent_encode(&a.string(0), |byte| byte.is_ascii_graphic() && !b"<>\"{}|\\^`".contains(&byte)).into())
    }),
    ("escape-html-uri", "string? -> string", |a| Ok(escape_html_uri(&a.string(0)).into())),
    ("resolve-uri", "string?; =string -> anyURI?", resolve_uri),
    ("static-base-uri", "-> anyURI?", |a| Ok(a.call.statics.base_uri.as_deref().map(Item::uri).into())),
    ("default-collation", "-> string", |a| Ok(collation_uri(a.call.statics.collation).into())),
    ("default-language", "-> language", |_| Ok(Item::String("en".into(), Type::Language).into())),
];

fn string(args: &mut Args<'_, '_>) -> Result<Seq> {
    match args.item(0) {
        Some(Item::String(text, _)) => Ok(text.clone().into()),
        Some(item @ (Item::Map(_) | Item::Array(_) | Item::Function(_))) => {
            fail!("FOTY0014", "{} has no string value", item.describe())
        }
        Some(item) if args.call.statics.compatible => Ok(item.plain_string().into()),
        _ => Ok(args.string(0).into()),
    }
}

fn join<'a>(args: &Args<'_, '_>, items: impl Iterator<Item = &'a Item>, separator: &str) -> Result<Seq> {
    let mut out = String::with_capacity(64);
    for (index, item) in items.enumerate() {
        args.cx.append(&mut out, if index > 0 { separator } else { "" })?;
        match item {
            Item::String(..) | Item::Node(_) => args.cx.append(&mut out, &item.string())?,
            Item::Double(_) if args.call.statics.compatible => out.push_str(&item.plain_string()),
            _ => item.write(&mut out),
        }
    }
    Ok(out.into())
}

fn substring(args: &mut Args<'_, '_>) -> Result<Seq> {
    let text = args.string(0);
    let Range { start, end } = window(args, text.len());
    let offset = |text: &str, chars: usize| match text.as_bytes().get(..chars) {
        Some(head) if head.is_ascii() => chars,
        _ => text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at),
    };
    let rest = &text[offset(&text, start)..];
    Ok(if end == text.len() {
        suffix(args, &text, text.len() - rest.len())
    } else {
        rest[..offset(rest, end - start)].into()
    })
}

/// The first argument, whose string is `text`, from a byte offset on.
fn suffix(args: &Args<'_, '_>, text: &str, offset: usize) -> Seq {
    if let Some(Item::String(whole, _)) = args.item(0) { whole.suffix(offset).into() } else { text[offset..].into() }
}

fn search(args: &Args<'_, '_>, last: bool, answer: impl FnOnce(&str, Option<Range<usize>>) -> Seq) -> Result<Seq> {
    let text = args.string(0);
    Ok(answer(&text, args.collation(2)?.find(&text, &args.string(1), last)))
}

fn normalize_unicode(args: &mut Args<'_, '_>) -> Result<Seq> {
    let form = args.item(1).map_or("NFC".into(), |form| trim(&form.string()).to_uppercase());
    match normalized(&args.string(0), &form) {
        Some(text) => Ok(text.into()),
        None => fail!("FOCH0003", "normalization form \"{form}\" is not supported"),
    }
}

pub(crate) fn normalized(text: &str, form: &str) -> Option<String> {
    Some(match form {
        "" => text.into(),
        "NFC" => text.nfc().collect(),
        "NFD" => text.nfd().collect(),
        "NFKC" => text.nfkc().collect(),
        "NFKD" => text.nfkd().collect(),
        _ => return None,
    })
}

fn translate(args: &mut Args<'_, '_>) -> Result<Seq> {
    let (text, from, to) = (args.string(0), args.string(1), args.string(2));
    if from.len() > 256 {
        let replacements = to.chars().map(Some).chain(std::iter::repeat(None));
        let pairs: Vec<(char, Option<char>)> = from.chars().zip(replacements).collect();
        let table: foldhash::HashMap<char, Option<char>> = pairs.into_iter().rev().collect();
        return Ok(text.chars().filter_map(|c| table.get(&c).copied().unwrap_or(Some(c))).collect::<String>().into());
    }
    let mut out = String::with_capacity(text.len());
    if from.is_ascii() && to.is_ascii() {
        const DROP: u8 = 0xFF;
        let mut table: [u8; 128] = std::array::from_fn(|byte| byte as u8);
        for (index, byte) in from.bytes().enumerate().rev() {
            table[usize::from(byte)] = to.as_bytes().get(index).copied().unwrap_or(DROP);
        }
        out.extend(
            text.chars()
                .filter_map(|c| table.get(c as usize).map_or(Some(c), |&byte| (byte != DROP).then_some(byte.into()))),
        );
    } else {
        out.extend(
            text.chars().filter_map(|c| {
                from.chars().position(|known| known == c).map_or(Some(c), |index| to.chars().nth(index))
            }),
        );
    }
    Ok(out.into())
}

fn codepoints_to_string(args: &mut Args<'_, '_>) -> Result<Seq> {
    let character = |item: &Item| match item {
        Item::Integer(code, _)
            if let Some(c) = u32::try_from(*code).ok().and_then(char::from_u32).filter(|&c| is_xml_char(c)) =>
        {
            Ok(c)
        }
        _ => fail!("FOCH0001", "{} is not the code of an XML character", item.string()),
    };
    Ok(args.get(0).iter().map(character).collect::<Result<String>>()?.into())
}

pub(crate) fn escape_html_uri(text: &str) -> String {
    percent_encode(text, |byte| (b' '..=b'~').contains(&byte))
}

fn percent_encode(text: &str, keep: impl Fn(u8) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for byte in text.bytes() {
        let _ = if keep(byte) { out.write_char(byte.into()) } else { write!(out, "%{byte:02X}") };
    }
    out
}

fn resolve_uri(args: &mut Args<'_, '_>) -> Result<Seq> {
    args.map(|reference| {
        let reference = reference.string();
        let given = args.item(1).map(Item::string);
        match given.as_deref().or(args.call.statics.base_uri.as_deref()) {
            _ if !uri::is_valid(&reference) => fail!("FORG0002", "\"{reference}\" is not a valid URI"),
            _ if uri::is_absolute(&reference) => Ok(Item::uri(&reference)),
            None => fail!("FONS0005", "there is no base URI to resolve \"{reference}\" against"),
            Some(base)
                if given.is_some()
                    && !(uri::is_valid(base)
                        && uri::is_absolute(base)
                        && base.contains('/')
                        && !base.contains('#')) =>
            {
                fail!("FORG0002", "\"{base}\" cannot be a base URI")
            }
            Some(base) => Ok(Item::uri(&uri::resolve(base, &reference))),
        }
    })
}

fn collation_uri(collation: Collation) -> String {
    match collation {
        Collation::Codepoint => CODEPOINT_COLLATION.into(),
        Collation::AsciiCaseBlind => CODEPOINT_COLLATION.replace("codepoint", "html-ascii-case-insensitive"),
        Collation::Alphabetical { strength, upper_first, numeric } => {
            let options = [(upper_first, ";caseFirst=upper"), (numeric, ";numeric=yes")]
                .map(|(on, text)| if on { text } else { "" });
            format!(
                "http://www.w3.org/2013/collation/UCA?strength={}{}",
                ["primary", "secondary", "tertiary"][usize::from(strength) - 1],
                options.concat()
            )
        }
    }
}
