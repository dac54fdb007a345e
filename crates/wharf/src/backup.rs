//! The commands that copy a whole database: `backup`, `restore` and `migrate-store`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;

use crate::config::Whereabouts;

#[derive(clap::Args)]
pub struct Flags {
    /// The backup's folder.
    dir: PathBuf,
    #[command(flatten)]
    server: Whereabouts,
}

pub fn back_up(flags: Flags) -> Result<()> {
    let (backup, data) = flags.folders()?;
    let copied = bus::back_up(&data, &backup)?;
    let key = match copied.has_key {
        true => "It holds every message and the secret key, so keep it private.",
        false => "It can be opened only with the server's WHARF_SECRET_KEY, which it does not hold.",
    };
    println!("Backed up {} to {} ({}). {key}", data.display(), backup.display(), ByteSize(copied.bytes));
    Ok(())
}

pub fn restore(flags: Flags) -> Result<()> {
    let (backup, data) = flags.folders()?;
    let copied = bus::restore(&backup, &data)?;
    let key = if copied.has_key { "" } else { " Start the server with the WHARF_SECRET_KEY that it had." };
    println!("Restored {} to {} ({}).{key}", backup.display(), data.display(), ByteSize(copied.bytes));
    Ok(())
}

pub async fn migrate_store(server: Whereabouts) -> Result<()> {
    let mut place = server.load()?.place()?;
    let url = place.url.take().context("name the PostgreSQL database with --database")?;
    let key = match place.key {
        Some(_) => "the same WHARF_SECRET_KEY".into(),
        None => format!("WHARF_SECRET_KEY set to what {} holds", place.folder.join("secret.key").display()),
    };
    for (table, rows) in bus::move_to_postgres(place, url).await? {
        println!("{rows:>12} {table}");
    }
    println!("Moved. Start each node with that --database, and with {key}.");
    Ok(())
}

impl Flags {
    fn folders(self) -> Result<(PathBuf, PathBuf)> {
        let config = self.server.load()?;
        ensure!(config.database.is_none(), "the database is in PostgreSQL; use its own pg_dump and pg_restore");
        Ok((self.dir, config.data_dir))
    }
}
