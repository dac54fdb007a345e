//! `wharf backup` and `wharf restore`.

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;

use crate::config::{self, Config};

#[derive(clap::Args)]
pub struct Flags {
    /// The backup's folder.
    dir: PathBuf,
    /// The server's TOML config, for its data_dir.
    #[arg(long, env = "WHARF_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The server's data folder [default: ./wharf-data]
    #[arg(long, env = "WHARF_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

pub async fn back_up(flags: Flags) -> Result<()> {
    let (backup, data) = flags.folders()?;
    let copied = bus::back_up(&data, &backup).await?;
    let key = match copied.has_key {
        true => "It holds every message and the secret key, so keep it private.",
        false => "It can be opened only with the server's WHARF_SECRET_KEY, which it does not hold.",
    };
    println!("Backed up {} to {} ({}). {key}", data.display(), backup.display(), ByteSize(copied.bytes));
    Ok(())
}

pub async fn restore(flags: Flags) -> Result<()> {
    let (backup, data) = flags.folders()?;
    let copied = bus::restore(&backup, &data).await?;
    let key = if copied.has_key { "" } else { " Start the server with the WHARF_SECRET_KEY that it had." };
    println!("Restored {} to {} ({}).{key}", backup.display(), data.display(), ByteSize(copied.bytes));
    Ok(())
}

impl Flags {
    fn folders(self) -> Result<(PathBuf, PathBuf)> {
        let Flags { dir, config, data_dir } = self;
        Ok((dir, Config::load(config::Flags { config, data_dir, ..Default::default() })?.data_dir))
    }
}
