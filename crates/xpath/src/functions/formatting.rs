//! `fn:format-number` and `fn:format-integer`.

use super::{Args, Entry, Prepared};
use crate::format::{DecimalFormat, Picture, format_integer};
use crate::syntax::Statics;
use crate::value::{Item, Seq};
use crate::{Result, fail};

pub(super) const TABLE: &[Entry] = &[
    ("format-number", "numeric?; string; =string? -> string", format_number),
    ("format-integer", "integer?; string; =string? -> string", |a| {
        a.item(0)
            .and_then(Item::decimal)
            .map_or(Ok(String::new()), |value| format_integer(&value, &a.string(1)))
            .map(Seq::from)
    }),
];

pub(super) fn picture(statics: &Statics, text: &str, format: Option<&str>) -> Result<Picture> {
    let name = format.map(|name| statics.qname(name, "")).transpose().map_err(|error| error.recode("FODF1280"))?;
    match (statics.decimal_formats.iter().find(|(known, _)| *known == name), &name) {
        (Some((_, symbols)), _) => Picture::new(text, symbols),
        (None, None) => Picture::new(text, &DecimalFormat::default()),
        (None, Some(name)) => fail!("FODF1280", "there is no decimal format named {name}"),
    }
}

fn format_number(args: &mut Args<'_, '_>) -> Result<Seq> {
    let number = args.item(0).unwrap_or(&Item::Double(f64::NAN));
    Ok(match &args.call.prepared {
        Prepared::Picture(picture) => picture.format(number),
        _ => picture(&args.call.statics, &args.string(1), args.item(2).map(Item::string).as_deref())?.format(number),
    }
    .into())
}
