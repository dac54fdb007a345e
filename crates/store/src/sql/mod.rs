//! The thin layer between our statements and the two databases.
//!
//! A statement is written once, with `?` for each value. A part between braces is repeated for each of many rows, in
//! `VALUES {(?, ?)}` or `IN ({?})`. Text in a `/*pg … */` comment is for PostgreSQL alone.

pub(crate) mod postgres;
pub(crate) mod sqlite;
mod values;

pub(crate) use values::{Arg, Args, Row, Value, args, to_json};

use std::sync::Arc;

use sqlx::SqlStr;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};

use crate::{Error, Result};
use postgres::{Lane, Line, Server};

/// The connections for reading.
#[derive(Clone)]
pub(crate) enum Pool {
    Sqlite(Arc<sqlite::Readers>),
    Postgres(Arc<Server>),
}

/// The connection for writing.
pub(crate) enum Connection {
    Sqlite(sqlite::Link),
    Postgres(Line),
}

/// Dropping it rolls it back.
pub(crate) struct Transaction<'a> {
    inner: Inner<'a>,
    inserts: postgres::Inserts,
    pub lease: i64,
}

enum Inner<'a> {
    Sqlite(sqlite::Transaction<'a>),
    Postgres(postgres::Transaction<'a>),
}

impl Pool {
    pub async fn fetch(&self, sql: &str, args: Args) -> Result<Vec<Row>> {
        match self {
            Pool::Sqlite(pool) => pool.begin().await?.link().fetch(sql, args),
            Pool::Postgres(server) => {
                server.fetch(Lane::Slow, postgres::statement(sql, args, Args::default(), 0)).await
            }
        }
    }

    /// For reads that must all see the same moment.
    pub async fn snapshot(&self) -> Result<Transaction<'static>> {
        match self {
            Pool::Sqlite(pool) => Ok(Inner::Sqlite(pool.begin().await?).into()),
            Pool::Postgres(server) => server.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await,
        }
    }
}

impl Connection {
    pub async fn begin(&mut self) -> Result<Transaction<'_>> {
        let inner = match self {
            Connection::Sqlite(connection) => Inner::Sqlite(connection.begin()?),
            Connection::Postgres(line) => Inner::Postgres(line.begin("BEGIN").await?.0),
        };
        Ok(inner.into())
    }

    /// On PostgreSQL, runs `first` in the same round trip and returns its rows.
    pub async fn begin_shared(&mut self, first: impl FnOnce() -> String) -> Result<(Transaction<'_>, Vec<Row>)> {
        let Connection::Postgres(line) = self else { return Ok((self.begin().await?, vec![])) };
        let (open, rows) = line.begin(&format!("BEGIN; {}", first())).await?;
        Ok((Inner::Postgres(open).into(), rows))
    }
}

impl<'a> From<Inner<'a>> for Transaction<'a> {
    fn from(inner: Inner<'a>) -> Transaction<'a> {
        Transaction { inner, inserts: Default::default(), lease: 0 }
    }
}

impl<'a> Transaction<'a> {
    /// Whether other nodes write at the same time.
    pub fn is_shared(&self) -> bool {
        matches!(self.inner, Inner::Postgres(_))
    }

    /// Returns the number of rows changed.
    pub async fn execute(&mut self, sql: &str, args: Args) -> Result<u64> {
        self.flush().await?;
        match &mut self.inner {
            Inner::Sqlite(open) => open.link().run(sql, [args], |_| Ok(())),
            Inner::Postgres(open) => open.execute(postgres::statement(sql, args, Args::default(), 0)).await,
        }
    }

    pub async fn fetch(&mut self, sql: &str, args: Args) -> Result<Vec<Row>> {
        self.flush().await?;
        match &mut self.inner {
            Inner::Sqlite(open) => open.link().fetch(sql, args),
            Inner::Postgres(open) => open.fetch(postgres::statement(sql, args, Args::default(), 0)).await,
        }
    }

    /// Runs `template` for all of `rows`. `first` gives the values of any marks before
    /// the braces, and there are none after them.
    pub async fn execute_rows<T>(
        &mut self,
        template: &str,
        first: impl Fn() -> Args,
        rows: &[T],
        bind: impl Fn(Args, &T) -> Args,
    ) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        self.flush().await?;
        match &mut self.inner {
            Inner::Sqlite(open) => open.link().run(&for_one(template), each(first, rows, bind), |_| Ok(())),
            Inner::Postgres(open) => {
                let values = rows.iter().fold(Args::default(), &bind);
                open.execute(postgres::statement(template, first(), values, rows.len())).await
            }
        }
    }

    /// Like [`Transaction::execute_rows`], for a statement that returns rows.
    pub async fn fetch_rows<T>(
        &mut self,
        template: &str,
        first: impl Fn() -> Args,
        rows: &[T],
        bind: impl Fn(Args, &T) -> Args,
    ) -> Result<Vec<Row>> {
        if rows.is_empty() {
            return Ok(vec![]);
        }
        self.flush().await?;
        match &mut self.inner {
            Inner::Sqlite(open) => open.link().fetch_each(&for_one(template), each(first, rows, bind)),
            Inner::Postgres(open) => {
                let values = rows.iter().fold(Args::default(), &bind);
                open.fetch(postgres::statement(template, first(), values, rows.len())).await
            }
        }
    }

    /// Like [`Transaction::execute_rows`]. Inserts that follow each other share a round trip, so each must be into
    /// another table, and its error may come from a later call.
    pub async fn insert_rows<T>(&mut self, template: &str, rows: &[T], bind: impl Fn(Args, &T) -> Args) -> Result<()> {
        if !self.is_shared() || rows.is_empty() {
            return self.execute_rows(template, Args::default, rows, bind).await.map(drop);
        }
        self.inserts.add(template, rows.iter().fold(Args::default(), bind), rows.len());
        Ok(())
    }

    pub async fn commit(mut self) -> Result<()> {
        self.flush().await?;
        match self.inner {
            Inner::Sqlite(mut open) => open.link().fetch("COMMIT", Args::default()).map(drop),
            Inner::Postgres(open) => open.commit().await,
        }
    }

    /// Commits if the work went well. Otherwise it rolls back, which is cheaper than being dropped.
    pub async fn end<T>(self, work: Result<T>) -> Result<T> {
        if work.is_ok() {
            self.commit().await?;
        } else if let Inner::Postgres(open) = self.inner {
            open.roll_back().await;
        }
        work
    }

    async fn flush(&mut self) -> Result<()> {
        if let Inner::Postgres(open) = &mut self.inner
            && let Some(inserts) = self.inserts.take()
        {
            open.execute(inserts).await?;
        }
        Ok(())
    }

    pub fn postgres(&mut self) -> Option<&mut postgres::Transaction<'a>> {
        if let Inner::Postgres(open) = &mut self.inner { Some(open) } else { None }
    }
}

/// SQLite is quickest with one short statement that it runs for each row.
fn for_one(template: &str) -> String {
    template.split(['{', '}']).collect()
}

fn each<T>(first: impl Fn() -> Args, rows: &[T], bind: impl Fn(Args, &T) -> Args) -> impl Iterator<Item = Args> {
    let mut most = 0;
    rows.iter().map(move |row| {
        let mut args = first();
        args.0.reserve(most);
        let args = bind(args, row);
        most = args.0.len();
        args
    })
}

/// `files` are each migration's name and text, in order.
fn migrator(files: &[(&'static str, &'static str)]) -> Migrator {
    let migrations = files.iter().zip(1..).map(|((name, sql), version)| {
        Migration::new(version, (*name).into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    });
    Migrator::with_migrations(migrations.collect())
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("a stored row is damaged: {cause}"))
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Error {
        Error::Setup(match error {
            MigrateError::VersionMissing(_) => {
                "the database was written by a newer Wharf than this one; upgrade this one".into()
            }
            other => format!("the database cannot be brought up to date: {other}"),
        })
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        let Some((cause, code)) = error.as_database_error().and_then(|cause| Some((cause, cause.code()?))) else {
            return Error::Unavailable(error.to_string());
        };
        postgres::error_kind(&code)(cause.message().into())
    }
}
