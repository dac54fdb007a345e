//! Reading, writing and converting the formats of messages, for components, maps and functions alike.

pub(crate) mod csv;
pub(crate) mod flat_file;
pub(crate) mod json;
pub(crate) mod table;
pub(crate) mod xml;

use std::io::Read;

use model::{Limits, size_text};

/// More than this is measured before it is kept, so that a bomb takes time but no memory.
const KEPT_UNMEASURED: u64 = 16 << 20;

/// Reads all that `open` yields, within the `decompressed` limit.
pub(crate) fn expand<R: Read>(limits: &Limits, open: impl Fn() -> Result<R, String>) -> Result<(Vec<u8>, R), String> {
    let damaged = |error: std::io::Error| format!("the data is damaged or cut short: {error}");
    let (mut reader, mut bytes) = (open()?, vec![]);
    let mut size = reader.by_ref().take(KEPT_UNMEASURED).read_to_end(&mut bytes).map_err(damaged)? as u64;
    if size == KEPT_UNMEASURED {
        bytes = vec![];
        size += std::io::copy(&mut reader.take(limits.decompressed), &mut std::io::sink()).map_err(damaged)?;
        check_size(size, limits)?;
        bytes.reserve_exact(size as usize);
        reader = open()?;
        reader.read_to_end(&mut bytes).map_err(damaged)?;
    }
    check_size(size, limits).map(|()| (bytes, reader))
}

/// For output that can be many times the size of its input.
pub(crate) fn check_size(size: u64, limits: &Limits) -> Result<(), String> {
    if size <= limits.decompressed {
        return Ok(());
    }
    Err(format!("the result is larger than the `decompressed` limit of {}", size_text(limits.decompressed)))
}

/// Where the text after `before` starts.
pub(crate) fn place(before: &str) -> String {
    let line = before.rsplit('\n').next().unwrap_or_default();
    format!("line {}, column {}", before.matches('\n').count() + 1, line.chars().count() + 1)
}
