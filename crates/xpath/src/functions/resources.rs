//! Functions that read, parse and serialize documents. Whatever they read comes from the host.

use std::borrow::Cow;

use super::{Args, Entry};
use crate::name::is_xml_char;
use crate::serialize::{Options, serialize};
use crate::tree::{Node, XmlOptions, parse_xml_with};
use crate::value::Seq;
use crate::{Error, Result, decode, fail, uri};

pub(super) const TABLE: &[Entry] = &[
    ("doc", "string? -> document-node()?", |a| Ok(document(a)?.into())),
    ("doc-available", "string? -> boolean", |a| available(document(a).map(|found| found.is_some()))),
    ("collection", "=string? -> item()*", no_collection),
    ("uri-collection", "=string? -> anyURI*", no_collection),
    ("unparsed-text", "string?; =string -> string?", |a| Ok(xml_text(a)?.into())),
    ("unparsed-text-available", "string?; =string -> boolean", |a| available(xml_text(a).map(|found| found.is_some()))),
    ("unparsed-text-lines", "string?; =string -> string*", |a| {
        Ok(xml_text(a)?.unwrap_or_default().replace("\r\n", "\n").split_terminator(['\n', '\r']).collect())
    }),
    ("environment-variable", "string -> string?", |_| Ok(Seq::Empty)),
    ("available-environment-variables", "-> string*", |_| Ok(Seq::Empty)),
    ("parse-xml", "string? -> document-node(element(*))?", |a| parse(a, false)),
    ("parse-xml-fragment", "string? -> document-node()?", |a| parse(a, true)),
    ("serialize", "item()*; =item()? -> string", |a| {
        let (items, options) = (a.get(0), Options::from_argument(a.item(1))?);
        serialize(a.cx, items, &options).map(Seq::from)
    }),
];

fn available(found: Result<bool>) -> Result<Seq> {
    match found {
        Err(error) if error.is_limit() => Err(error),
        _ => Ok(found.unwrap_or(false).into()),
    }
}

fn no_collection(args: &mut Args<'_, '_>) -> Result<Seq> {
    fail!("FODC0002", "there is no collection \"{}\"", args.string(0))
}

fn document(args: &mut Args<'_, '_>) -> Result<Option<Node>> {
    let Some(reference) = args.item(0).map(|reference| reference.string()) else { return Ok(None) };
    if !uri::is_valid(&reference) {
        fail!("FODC0005", "\"{reference}\" is not a valid URI");
    }
    args.cx.document(&args.call.statics.resolve(&reference)).map(Some)
}

/// The text at the URI in the first argument.
pub(super) fn text(args: &mut Args<'_, '_>, encoding: Option<&str>) -> Result<Option<String>> {
    let Some(reference) = args.item(0).map(|reference| reference.string()) else { return Ok(None) };
    let unreadable =
        |code: &str, cause: &dyn std::fmt::Display| Error::new(code, format!("cannot read \"{reference}\": {cause}"));
    if !uri::is_valid(&reference) || reference.contains('#') {
        return Err(unreadable("FOUT1170", &"it is not a URI without a fragment"));
    }
    let bytes =
        args.cx.host.read(&args.call.statics.resolve(&reference)).map_err(|cause| unreadable("FOUT1170", &cause))?;
    args.cx.tick(bytes.len())?;
    let text = decode(&bytes, None, true, encoding).map(Cow::into_owned);
    text.map(Some).map_err(|cause| unreadable(if encoding.is_some() { "FOUT1190" } else { "FOUT1200" }, &cause))
}

fn xml_text(args: &mut Args<'_, '_>) -> Result<Option<String>> {
    let text = text(args, args.item(1).map(|encoding| encoding.string()).as_deref())?;
    if text.as_ref().is_some_and(|text| !text.chars().all(is_xml_char)) {
        fail!("FOUT1190", "\"{}\" holds a character that XML does not allow", args.string(0));
    }
    Ok(text)
}

fn parse(args: &mut Args<'_, '_>, fragment: bool) -> Result<Seq> {
    args.cx.room(args.string(0).len() * 4)?;
    let options = XmlOptions { fragment, base_uri: args.call.statics.base_uri.clone(), ..XmlOptions::default() };
    args.map(|text| parse_xml_with(&text.string(), options).map_err(|error| Error::new("FODC0006", error.to_string())))
}
