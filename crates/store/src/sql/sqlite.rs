//! SQLite: one file, which one node has to itself.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use sqlx::sqlite::{
    SqliteArguments, SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous,
};
use sqlx::{Arguments, AssertSqlSafe, ConnectOptions, SqliteConnection, SqliteExecutor};

use super::{Args, Connection, Pool, Row, Value, migrator};
use crate::{Error, Result};

const MIGRATIONS: [(&str, &str); 2] = [
    ("bus", include_str!("../../../../migrations/sqlite/0001_bus.sql")),
    ("operations", include_str!("../../../../migrations/sqlite/0002_operations.sql")),
];

/// The most rows in one statement. Each count up to it has a prepared statement of its own.
pub(super) const MOST_ROWS: usize = 64;

/// Opens or creates the file, and brings its schema up to date.
pub(crate) async fn connect(file: &Path) -> Result<(Pool, Connection)> {
    let writing = options(file)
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
        .statement_cache_capacity(12 * MOST_ROWS);
    let mut connection = writing.connect().await?;
    migrator(&MIGRATIONS).run(&mut connection).await?;
    let readers = SqlitePoolOptions::new().max_connections(4).connect_lazy_with(options(file).read_only(true));
    Ok((Pool::Sqlite(readers), Connection::Sqlite(connection)))
}

pub(crate) fn options(file: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new().filename(file).disable_statement_logging()
}

pub(super) async fn execute(on: &mut SqliteConnection, sql: Arc<str>, args: Args) -> Result<u64> {
    Ok(sqlx::query_with(AssertSqlSafe(sql), bind(args)).execute(on).await?.rows_affected())
}

pub(crate) async fn fetch(from: impl SqliteExecutor<'_>, sql: Arc<str>, args: Args) -> Result<Vec<Row>> {
    Ok(sqlx::query_with(AssertSqlSafe(sql), bind(args)).fetch_all(from).await?.into_iter().map(Row::Sqlite).collect())
}

/// The text of a template for this many rows.
pub(super) fn expand(template: &str, rows: usize) -> Arc<str> {
    type Texts = [Option<Arc<str>>; MOST_ROWS];
    static KNOWN: LazyLock<Mutex<HashMap<String, Texts>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock();
    let texts = match known.get_mut(template) {
        Some(texts) => texts,
        None => known.entry(template.into()).or_insert([const { None }; _]),
    };
    let write = || {
        let parts: Vec<_> = template.split(['{', '}']).collect();
        [parts[0], &vec![parts[1]; rows].join(", "), parts[2]].concat().into()
    };
    texts[rows - 1].get_or_insert_with(write).clone()
}

fn bind(args: Args) -> SqliteArguments {
    let mut bound = SqliteArguments::default();
    bound.reserve(args.0.len(), 0);
    for value in args.0 {
        let added = match value {
            Value::Integer(number) => bound.add(number),
            Value::Text(text) => bound.add(text),
            Value::Bytes(bytes) => bound.add(bytes.map(Vec::from)),
        };
        added.expect("integers, text and bytes always encode");
    }
    bound
}

pub(super) fn error_kind(code: &str) -> fn(String) -> Error {
    const TOO_BIG: i32 = 18;
    const CONSTRAINT: i32 = 19;
    match code.parse().map(|code: i32| code & 0xff) {
        Ok(TOO_BIG | CONSTRAINT) => Error::Refused,
        _ => Error::Unavailable,
    }
}
