//! Opening the data folder.

use std::fs::{DirBuilder, File, TryLockError};
use std::path::Path;
use std::sync::Arc;

use model::Id;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, SqlStr};
use uuid::Uuid;

use crate::sql::{CACHED_STATEMENTS, args, damaged};
use crate::{Error, Node, Records, Result, SecretKey, Store, Writer};

const MIGRATIONS: [(&str, &str); 2] = [
    ("bus", include_str!("../../../migrations/sqlite/0001_bus.sql")),
    ("operations", include_str!("../../../migrations/sqlite/0002_operations.sql")),
];

impl Store {
    /// Opens or creates the database in `folder`, and takes over whatever an earlier process left unfinished.
    /// Without `key`, the key is a file in the folder.
    pub async fn open(folder: &Path, key: Option<SecretKey>) -> Result<(Store, Writer)> {
        let folder_lock = lock(folder)?;
        let (store, mut writer) = Store::connect(folder, key).await?;
        writer.folder_lock = Some(folder_lock);
        writer.node = writer.join().await?;
        Ok((store, writer))
    }

    /// Opens the records of an existing database, whether or not a server is running on it.
    pub async fn open_records(folder: &Path, key: Option<SecretKey>) -> Result<Records> {
        if !folder.join("wharf.db").exists() {
            return Err(Error::Setup(format!(
                "there is no database in {}; name its folder with --data-dir",
                folder.display()
            )));
        }
        let (store, writer) = Store::connect(folder, key).await?;
        Ok(Records::new(store, Arc::new(writer.into())))
    }

    async fn connect(folder: &Path, key: Option<SecretKey>) -> Result<(Store, Writer)> {
        let file = folder.join("wharf.db");
        let key = Arc::new(match key {
            Some(key) => key,
            None => SecretKey::from_file(&folder.join("secret.key"), !file.exists())?,
        });
        let options = SqliteConnectOptions::new().filename(file).disable_statement_logging();
        let writing = options
            .clone()
            .create_if_missing(true)
            .page_size(8192)
            .auto_vacuum(SqliteAutoVacuum::Incremental)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("fullfsync", "on")
            .pragma("cache_size", "-16384")
            .pragma("temp_store", "memory")
            .pragma("wal_autocheckpoint", "2000")
            .pragma("journal_size_limit", (64 << 20).to_string())
            .row_buffer_size(1024)
            .statement_cache_capacity(CACHED_STATEMENTS);
        let mut connection = writing.connect().await?;
        migrate(&mut connection).await?;

        let node = Node { number: 0, lease: 0, last_id: Id(0), seed: Uuid::nil() };
        let statements = Default::default();
        let writer =
            Writer { connection, statements, node, key: key.clone(), last_in_blocks: Id(0), folder_lock: None };
        let readers = SqlitePoolOptions::new().max_connections(4).connect_lazy_with(options.read_only(true));
        Ok((Store { readers, folder: folder.into(), key }, writer))
    }

    /// Bytes that can still be written to the database's disk.
    pub fn free_space(&self) -> std::io::Result<u64> {
        fs4::available_space(&self.folder)
    }

    pub async fn close(&self) {
        self.readers.close().await;
    }
}

impl Writer {
    pub fn node(&self) -> Node {
        self.node
    }

    /// Takes a new lease. The folder's lock proves that every earlier one is dead, so their runs are let go.
    async fn join(&mut self) -> Result<Node> {
        let (key, number) = (self.key.clone(), self.node.number);
        let mut transaction = self.begin().await?;
        let sealed = key.seal(Uuid::new_v4().as_bytes())?;
        let sql =
            "INSERT INTO installation (id, seed) VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET id = 1 RETURNING seed";
        let seed = key.open(transaction.fetch(sql, args![sealed.as_slice()]).await?[0].get(0)?)?;

        let sql = "INSERT INTO nodes (number, lease) VALUES (?, (SELECT coalesce(max(lease), 0) + 1 FROM nodes))
                   ON CONFLICT (number) DO UPDATE SET lease = excluded.lease RETURNING lease";
        let lease = transaction.fetch(sql, args![i64::from(number)]).await?[0].get(0)?;
        let sql = "UPDATE pending SET owner = NULL, interrupted = 1 WHERE owner NOT IN (SELECT lease FROM nodes)";
        transaction.execute(sql, args![]).await?;

        let sql = "SELECT coalesce(max(id), 0) FROM (SELECT max(id) AS id FROM pending UNION ALL
                   SELECT max(id) FROM finished UNION ALL SELECT max(id) FROM messages) AS greatest";
        let last_id = transaction.fetch(sql, args![]).await?[0].id(0)?;
        let last_in_blocks =
            transaction.fetch("SELECT coalesce(max(last_id), 0) FROM blocks", args![]).await?[0].id(0)?;
        transaction.commit().await?;
        self.last_in_blocks = last_in_blocks;
        Ok(Node { number, lease, last_id, seed: Uuid::from_slice(&seed).map_err(damaged)? })
    }
}

pub(crate) fn lock(folder: &Path) -> Result<File> {
    let unusable = |error| Error::Setup(format!("the data folder {} cannot be used: {error}", folder.display()));
    let mut builder = DirBuilder::new();
    // It holds every message.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(unusable)?;
    let file = File::create(folder.join("lock")).map_err(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(Error::Setup(format!("another Wharf is running on the data folder {}", folder.display())))
        }
        Err(TryLockError::Error(error)) => Err(unusable(error)),
    }
}

async fn migrate(connection: &mut sqlx::SqliteConnection) -> Result<()> {
    let migrations = MIGRATIONS.into_iter().zip(1..).map(|((name, sql), version)| {
        Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    });
    Migrator::with_migrations(migrations.collect()).run(connection).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => {
            Error::Setup("the database was written by a newer Wharf than this one".into())
        }
        other => Error::Setup(format!("the database cannot be brought up to date: {other}")),
    })
}
