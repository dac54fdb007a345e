//! `decompress` and `compress`.

use std::io::{Cursor, Read, Write};

use bytes::Bytes;
use expr::Place;
use model::document::Text;
use model::{Limits, Name, Setup};
use schemars::JsonSchema;
use serde::Deserialize;
use zip::ZipArchive;

use super::{Component, Emitted, Output, flow_variable};
use crate::View;
use crate::formats::{check_size, expand};

/// Unpacks the body, up to the `decompressed` limit. A zip archive with several files is a split, one item a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Decompress {
    /// If left out, the body's first bytes say.
    format: Option<Packing>,
    /// A variable that gets the name of each file of a zip archive, without its folders.
    file_name_variable: Option<String>,
}

/// Packs the body.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Compress {
    /// `gzip` if left out.
    format: Option<Packing>,
    /// The name of the file in a zip archive, as a template. If left out: the message's id and its format's extension.
    file_name: Option<Text>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Packing {
    Gzip,
    Zip,
    Zstd,
}

pub(super) type Archive = ZipArchive<Cursor<Bytes>>;

pub(super) fn decompress(config: Decompress, setup: &Setup) -> Option<Component> {
    let variable = config.file_name_variable.map(|name| flow_variable(&name, &setup.at("file_name_variable")));
    let apply = move |view: &View| -> Result<Output, String> {
        let (packed, limits) = (view.message.body.bytes(), view.limits());
        let found = match &packed[..] {
            [0x1f, 0x8b, ..] => Some(Packing::Gzip),
            [b'P', b'K', ..] => Some(Packing::Zip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Packing::Zstd),
            _ => None,
        };
        let bytes = match (found, config.format) {
            (Some(found), Some(wanted)) if found != wanted => {
                return Err(format!("the body is {}, but `format` says {}", found.name(), wanted.name()));
            }
            (None, wanted) => {
                return Err(format!("the body is not {}", wanted.map_or("gzip, zip or zstd", Packing::name)));
            }
            (Some(Packing::Gzip), _) => expand(limits, || Ok(flate2::bufread::MultiGzDecoder::new(&packed[..])))?.0,
            (Some(Packing::Zstd), _) => {
                expand(limits, || zstd::Decoder::with_buffer(&packed[..]).map_err(|error| error.to_string()))?.0
            }
            (Some(Packing::Zip), _) => return unzip(packed, limits, variable.clone()),
        };
        Ok(Emitted::bytes(bytes, None).into())
    };
    Some(Component::new(apply).slow())
}

/// Opens an archive whose files are whole, and together within the limit. The sizes that it states prove nothing.
pub(super) fn open_archive(packed: &Bytes, limits: &Limits) -> Result<Archive, String> {
    let opened = ZipArchive::new(Cursor::new(packed.clone()));
    let (mut archive, mut total) =
        (opened.map_err(|error| format!("the zip archive is damaged or cut short: {error}"))?, 0);
    for position in 0..archive.len() {
        let name = expr::quote(&file_name(&archive, position));
        let unreadable = |error: &dyn std::fmt::Display| format!("{name} in the zip archive cannot be read: {error}");
        let file = archive.by_index(position).map_err(|error| unreadable(&error))?;
        check_size(total.max(file.size()), limits)?;
        let size = std::io::copy(&mut file.take(limits.decompressed - total + 1), &mut std::io::sink());
        total += size.map_err(|error| unreadable(&error))?;
        check_size(total, limits)?;
    }
    Ok(archive)
}

fn unzip(packed: &Bytes, limits: &Limits, variable: Option<Name>) -> Result<Output, String> {
    let mut archive = open_archive(packed, limits)?;
    // Folders, and what macOS adds to every archive, are no messages.
    let is_file =
        |name: String| !name.ends_with(['/', '\\']) && !name.starts_with("__MACOSX/") && !name.ends_with(".DS_Store");
    let files: Vec<_> = (0..archive.len()).filter(|position| is_file(file_name(&archive, *position))).collect();
    let count = files.len() as u64;
    let items = files.into_iter().map(move |position| {
        let (name, mut bytes) = (file_name(&archive, position), vec![]);
        let read = archive.by_index(position).map_err(Into::into).and_then(|mut file| file.read_to_end(&mut bytes));
        let emitted = Emitted { error: read.err().map(|error| error.to_string()), ..Emitted::bytes(bytes, None) };
        emitted.assigning(variable.as_ref(), name.rsplit(['/', '\\']).next())
    });
    Ok(if count == 1 { Output::of(items.collect()) } else { Output::Items { count, items: Box::new(items) } })
}

fn file_name(archive: &Archive, position: usize) -> String {
    archive.name_for_index(position).and_then(Result::ok).unwrap_or_default().into()
}

pub(super) fn compress(config: Compress, setup: &Setup) -> Option<Component> {
    let format = config.format.unwrap_or(Packing::Gzip);
    if config.file_name.is_some() && format != Packing::Zip {
        setup.at("file_name").problem("only `format: zip` has a file name");
    }
    let file_name = config.file_name.map(|name| setup.at("file_name").template(&name));
    Some(Component::new(move |view| {
        let name = match &file_name {
            Some(template) => template.render(view, Place::FileName)?,
            None => format!("{}.{}", view.message.envelope.id, view.format().extension()),
        };
        let packed = pack(view.message.body.bytes(), format, &name).map_err(|error| error.to_string())?;
        Ok(Emitted::bytes(packed, Some(arcstr::format!("application/{}", format.name()))))
    }))
}

/// Holds no time, so that every attempt sends the same bytes.
fn pack(bytes: &[u8], format: Packing, file_name: &str) -> std::io::Result<Vec<u8>> {
    match format {
        Packing::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(vec![], flate2::Compression::default());
            encoder.write_all(bytes).and_then(|()| encoder.finish())
        }
        Packing::Zstd => zstd::bulk::compress(bytes, zstd::DEFAULT_COMPRESSION_LEVEL),
        Packing::Zip => {
            let mut archive = zip::ZipWriter::new(Cursor::new(vec![]));
            archive.start_file(
                file_name,
                zip::write::SimpleFileOptions::default().last_modified_time(Default::default()),
            )?;
            archive.write_all(bytes)?;
            Ok(archive.finish()?.into_inner())
        }
    }
}

impl Packing {
    fn name(self) -> &'static str {
        match self {
            Packing::Gzip => "gzip",
            Packing::Zip => "zip",
            Packing::Zstd => "zstd",
        }
    }
}
