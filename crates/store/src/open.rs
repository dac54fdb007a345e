//! Opening the database.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use model::Id;
use uuid::Uuid;

use crate::sql::{Pool, postgres, sqlite};
use crate::{Error, Node, Records, Result, SecretKey, Store, Writer};

pub(crate) const DATABASE: &str = "wharf.db";
/// Its name once it has been copied to PostgreSQL, so that nothing in it is sent from both.
pub(crate) const MOVED: &str = "wharf.db.moved";
pub(crate) const KEY: &str = "secret.key";

/// Where the database is.
pub struct Place {
    /// The data folder, which is this node's alone.
    pub folder: PathBuf,
    /// A PostgreSQL URL. Without one, the database is a file in the folder.
    pub url: Option<String>,
    /// Without one, the key is a file in the folder.
    pub key: Option<SecretKey>,
}

impl Store {
    /// Opens or creates the database, and takes over whatever an earlier process in the folder left unfinished.
    pub async fn open(place: Place) -> Result<(Store, Writer)> {
        let mut folder_lock = lock(&place.folder)?;
        let (store, mut writer) = Store::connect(place).await?;
        // The lock proves that the process which wrote its name there is dead, so its lease need not run out first.
        if let Some(nodes) = store.nodes() {
            let mut earlier = String::new();
            folder_lock.read_to_string(&mut earlier).map_err(unusable(&store.folder))?;
            nodes.dismiss_session(&earlier).await?;
            let write = folder_lock.rewind().and_then(|()| folder_lock.write_all(nodes.session().as_bytes()));
            write.map_err(unusable(&store.folder))?;
        }
        writer.folder_lock = Some(folder_lock);
        writer.join().await?;
        Ok((store, writer))
    }

    /// Opens the records of an existing database, whether or not a server is running on it.
    pub async fn open_records(place: Place) -> Result<Records> {
        if place.url.is_none() {
            require_database(&place.folder)?;
        }
        let (store, writer) = Store::connect(place).await?;
        Ok(Records::new(store, Arc::new(writer.into())))
    }

    pub(crate) async fn connect(place: Place) -> Result<(Store, Writer)> {
        let Place { folder, url, key } = place;
        let file = folder.join(DATABASE);
        if url.is_none() && !file.exists() && folder.join(MOVED).exists() {
            let folder = folder.display();
            return Err(Error::Setup(format!(
                "the database in {folder} was moved to PostgreSQL; name it with --database"
            )));
        }
        let key = Arc::new(match key {
            Some(key) => key,
            // A key that one node made up would be lost with that node's disk, and the others would not have it.
            None if url.is_some() && !folder.join(KEY).exists() => {
                let advice =
                    "set WHARF_SECRET_KEY to the same 64 hex digits on every node; `openssl rand -hex 32` makes them";
                return Err(Error::Setup(advice.into()));
            }
            None => SecretKey::from_file(&folder.join(KEY), !file.exists())?,
        });
        let (readers, connection) = match url {
            Some(url) => postgres::connect(&url).await?,
            None => sqlite::connect(&file).await?,
        };
        let node = Node { number: 0, lease: 0, last_id: Id(0), seed: Uuid::nil() };
        let store = Store { readers, folder, key };
        let writer =
            Writer { connection, store: store.clone(), node, edition: 0, last_in_blocks: Id(0), folder_lock: None };
        Ok((store, writer))
    }

    /// Bytes that can still be written to the database's disk, if that is this machine's.
    pub fn free_space(&self) -> Option<u64> {
        fs4::available_space(&self.folder).ok().filter(|_| matches!(self.readers, Pool::Sqlite(_)))
    }

    pub async fn close(&self) {
        match &self.readers {
            Pool::Sqlite(pool) => pool.close().await,
            Pool::Postgres(server) => server.close().await,
        }
    }
}

pub(crate) fn lock(folder: &Path) -> Result<File> {
    let mut builder = DirBuilder::new();
    // It holds every message.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(unusable(folder))?;
    let file = File::options().read(true).write(true).create(true).truncate(false).open(folder.join("lock"));
    let file = file.map_err(unusable(folder))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::Setup(format!(
            "another Wharf is running on the data folder {}; give each a --data-dir of its own",
            folder.display()
        ))),
        Err(TryLockError::Error(error)) => Err(unusable(folder)(error)),
    }
}

pub(crate) fn require_database(folder: &Path) -> Result<()> {
    std::fs::metadata(folder.join(DATABASE)).map(drop).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => Error::Setup(format!("there is no {DATABASE} in {}", folder.display())),
        _ => unusable(folder)(error),
    })
}

pub(crate) fn unusable(folder: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::Setup(format!("the folder {} cannot be used: {error}", folder.display()))
}
