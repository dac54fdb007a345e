//! SQLite: one file, which one node has to itself.
//!
//! A statement runs on the thread that asks for it. Handing each to a thread of the connection's own took longer than
//! most statements do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql};
use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode};
use sqlx::{ConnectOptions, Connection as _};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::block_in_place;

use super::{Args, Connection, Pool, Row, Value, migrator};
use crate::{Error, Result};

const MIGRATIONS: [(&str, &str); 2] = [
    ("bus", include_str!("../../../../migrations/sqlite/0001_bus.sql")),
    ("operations", include_str!("../../../../migrations/sqlite/0002_operations.sql")),
];
/// A small cache stays in the processor's, and may grow for one large commit. With a long log, pages that are used again
/// and again reach the database only once.
const WRITING: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -2048; PRAGMA cache_spill = -32768;
    PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 134217728";
const READERS: u32 = 4;

pub(crate) struct Link(rusqlite::Connection);

/// The connections for reading, which are opened as they are needed.
pub(crate) struct Readers {
    file: PathBuf,
    idle: Mutex<Vec<Link>>,
    turns: Arc<Semaphore>,
}

/// Dropping it rolls it back.
pub(super) enum Transaction<'a> {
    Writing(&'a mut Link),
    Reading(Option<Link>, Arc<Readers>, #[expect(dead_code, reason = "it is only held")] OwnedSemaphorePermit),
}

/// Opens or creates the file, and brings its schema up to date.
pub(crate) async fn connect(file: &Path) -> Result<(Pool, Connection)> {
    let creating = SqliteConnectOptions::new()
        .filename(file)
        .disable_statement_logging()
        .create_if_missing(true)
        .page_size(16384)
        .auto_vacuum(SqliteAutoVacuum::Incremental)
        .journal_mode(SqliteJournalMode::Wal);
    let mut migrating = creating.connect().await?;
    migrator(&MIGRATIONS).run(&mut migrating).await?;
    migrating.close().await?;
    let writer = Link::open(file, true)?;
    writer.0.execute_batch(WRITING)?;
    let readers = Readers { file: file.into(), idle: Mutex::default(), turns: Semaphore::new(READERS as usize).into() };
    Ok((Pool::Sqlite(readers.into()), Connection::Sqlite(writer)))
}

impl Link {
    pub fn open(file: &Path, writes: bool) -> Result<Link> {
        let access = if writes { OpenFlags::SQLITE_OPEN_READ_WRITE } else { OpenFlags::SQLITE_OPEN_READ_ONLY };
        let connection = rusqlite::Connection::open_with_flags(file, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.set_prepared_statement_cache_capacity(128);
        Ok(Link(connection))
    }

    pub fn close(self) -> Result<()> {
        self.0.close().map_err(|(_, error)| error.into())
    }

    pub(super) fn begin(&mut self) -> Result<Transaction<'_>> {
        self.fetch("BEGIN IMMEDIATE", Args::default())?;
        Ok(Transaction::Writing(self))
    }

    pub fn fetch(&mut self, sql: &str, args: Args) -> Result<Vec<Row>> {
        self.fetch_each(sql, [args])
    }

    pub(super) fn fetch_each(&mut self, sql: &str, all: impl IntoIterator<Item = Args>) -> Result<Vec<Row>> {
        let mut rows = vec![];
        self.run(sql, all, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Runs a statement once for each of `all`. Returns the number of rows changed.
    pub fn run(
        &mut self,
        sql: &str,
        all: impl IntoIterator<Item = Args>,
        mut found: impl FnMut(Row) -> Result<()>,
    ) -> Result<u64> {
        block_in_place(|| {
            let (mut statement, mut changed) = (self.0.prepare_cached(sql)?, 0);
            for args in all {
                let mut rows = statement.query(rusqlite::params_from_iter(&args.0))?;
                while let Some(row) = rows.next()? {
                    let cells = (0..row.as_ref().column_count()).map(|column| row.get(column));
                    found(Row::Sqlite(cells.collect::<rusqlite::Result<_>>()?))?;
                }
                changed += self.0.changes();
            }
            Ok(changed)
        })
    }
}

impl Readers {
    pub(super) async fn begin(self: &Arc<Self>) -> Result<Transaction<'static>> {
        let turn = self.turns.clone().acquire_owned().await.map_err(|_| Error::Unavailable("it is closed".into()))?;
        let kept = self.idle.lock().pop();
        let link = kept.map_or_else(|| Link::open(&self.file, false), Ok)?;
        link.0.execute_batch("BEGIN")?;
        Ok(Transaction::Reading(Some(link), self.clone(), turn))
    }

    pub async fn close(&self) {
        let _all = self.turns.acquire_many(READERS).await;
        self.turns.close();
        self.idle.lock().clear();
    }
}

impl Transaction<'_> {
    pub fn link(&mut self) -> &mut Link {
        match self {
            Transaction::Writing(link) => link,
            Transaction::Reading(link, ..) => link.as_mut().expect("it is there until the drop"),
        }
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        let Link(connection) = self.link();
        let has_ended = connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok();
        if let Transaction::Reading(link, readers, _) = self {
            readers.idle.lock().extend(link.take().filter(|_| has_ended));
        }
    }
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Value::Integer(Some(number)) => ValueRef::Integer(*number),
            Value::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
            Value::Bytes(Some(bytes)) => ValueRef::Blob(bytes),
            _ => ValueRef::Null,
        }))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        match error.sqlite_error_code() {
            Some(ErrorCode::TooBig | ErrorCode::ConstraintViolation) => Error::Refused(error.to_string()),
            _ => Error::Unavailable(error.to_string()),
        }
    }
}
