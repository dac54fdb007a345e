//! Copying a data folder while a server uses it, and putting such a copy back.

use std::fs::{self, File};
use std::io::{self};
use std::path::Path;

use crate::open::{DATABASE, KEY, require_database};
use crate::sql::args;
use crate::sql::sqlite::Link;
use crate::{Error, Result};

/// The database's name until it is whole, so that a copy which was cut short is never taken for one.
const UNFINISHED: &str = "wharf.db.unfinished";

pub struct Copied {
    pub bytes: u64,
    /// Whether the secret key is a file, and so went along.
    pub has_key: bool,
}

/// Writes the database, as it was at one moment, into the new or empty folder `to`. It holds up no commit.
pub fn back_up(data: &Path, to: &Path) -> Result<Copied> {
    require_database(data)?;
    if fs::read_dir(to).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Setup(format!("{} is not empty; a backup needs a folder of its own", to.display())));
    }
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(to).map_err(unwritable(to))?;
    let write = || {
        let unfinished = std::path::absolute(to.join(UNFINISHED)).map_err(unwritable(to))?;
        create_private(&unfinished).map_err(unwritable(to))?;
        let name = unfinished.to_str().ok_or_else(|| Error::Setup("the backup's path must be UTF-8".into()))?;
        Link::open(&data.join(DATABASE), false)?.fetch("VACUUM INTO ?", args![name])?;
        finish(data, to).map_err(unwritable(to))
    };
    write().inspect_err(|_| _ = fs::remove_file(to.join(UNFINISHED)))
}

/// Checks a backup and copies it into `data`, which must hold no database.
pub fn restore(backup: &Path, data: &Path) -> Result<Copied> {
    require_database(backup)?;
    let _lock = crate::open::lock(data)?;
    let has_other_key = fs::read(data.join(KEY)).is_ok_and(|key| fs::read(backup.join(KEY)).ok() != Some(key));
    if has_other_key || ["", "-wal"].iter().any(|end| data.join(format!("{DATABASE}{end}")).exists()) {
        return Err(Error::Setup(format!(
            "{} holds a database or its key; move that folder away first",
            data.display()
        )));
    }
    let write = || {
        let unfinished = data.join(UNFINISHED);
        copy(&backup.join(DATABASE), &unfinished).map_err(unwritable(data))?;
        prepare(&unfinished).map_err(|error| Error::Setup(format!("the backup is damaged: {error}")))?;
        finish(backup, data).map_err(unwritable(data))
    };
    write().inspect_err(|_| _ = fs::remove_file(data.join(UNFINISHED)))
}

fn prepare(database: &Path) -> Result<()> {
    let mut connection = Link::open(database, true)?;
    let verdict: String = connection.fetch("PRAGMA integrity_check(1)", args![])?[0].get(0)?;
    if verdict != "ok" {
        return Err(Error::Setup(verdict));
    }
    // Any run that was waiting may have been sent since the backup was taken.
    connection.fetch("UPDATE pending SET interrupted = 1 WHERE interrupted = 0", args![])?;
    connection.close()
}

/// Brings the key along, and only then gives the database its name.
fn finish(from: &Path, to: &Path) -> io::Result<Copied> {
    let has_key = from.join(KEY).try_exists()?;
    if has_key {
        copy(&from.join(KEY), &to.join(KEY))?;
    }
    let database = File::options().write(true).open(to.join(UNFINISHED))?;
    database.sync_all()?;
    fs::rename(to.join(UNFINISHED), to.join(DATABASE))?;
    if cfg!(unix) {
        fs::canonicalize(to)?.ancestors().take(2).try_for_each(|folder| File::open(folder)?.sync_all())?;
    }
    Ok(Copied { bytes: database.metadata()?.len(), has_key })
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let (mut from, mut to) = (File::open(from)?, create_private(to)?);
    io::copy(&mut from, &mut to)?;
    to.sync_all()
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

fn unwritable(folder: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Setup(format!("the copy to {} failed: {error}", folder.display()))
}
