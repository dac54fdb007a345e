//! `wharf check`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{Config, Flags};
use crate::source::{Source, Unset};

pub fn run(path: &Path, config: Option<PathBuf>) -> Result<()> {
    let config = Config::load(Flags { config, ..Flags::default() })?;
    let revision = Source::read(path, Unset::StandIn)?.compile(&config)?;
    println!("{} is valid: {} port(s)", revision.name, revision.ports.len());
    Ok(())
}
