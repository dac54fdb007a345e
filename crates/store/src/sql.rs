//! The thin layer between our statements and sqlx.

use std::sync::Arc;

use foldhash::HashMap;
use model::{Id, Name, Status};
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Arguments, AssertSqlSafe, Connection, Row as _, SqliteExecutor};

use crate::{ApplicationId, Error, PortId, Result, Writer};

/// The most rows in one statement. Each count up to it has a prepared statement of its own.
const MOST_ROWS: usize = 64;
pub(crate) const CACHED_STATEMENTS: usize = 12 * MOST_ROWS;

/// The values for a statement's `?` marks, in order.
#[derive(Default)]
pub(crate) struct Args(SqliteArguments);

pub(crate) trait Arg {
    fn add_to(self, args: &mut SqliteArguments);
}

macro_rules! args {
    ($($value:expr),* $(,)?) => { $crate::sql::Args::default()$(.with($value))* };
}
pub(crate) use args;

pub(crate) struct Row(SqliteRow);

/// The texts of multi-row statements, by their template and number of rows.
#[derive(Default)]
pub(crate) struct Statements(HashMap<(usize, usize), Arc<str>>);

pub(crate) struct Transaction<'a> {
    pub inner: sqlx::SqliteTransaction<'a>,
    statements: &'a mut Statements,
    pub lease: i64,
}

impl Writer {
    /// Dropping the transaction rolls it back.
    pub(crate) async fn begin(&mut self) -> Result<Transaction<'_>> {
        let inner = self.connection.begin_with("BEGIN IMMEDIATE").await?;
        Ok(Transaction { inner, statements: &mut self.statements, lease: self.node.lease })
    }
}

impl Transaction<'_> {
    /// Returns the number of rows changed.
    pub async fn execute(&mut self, sql: &'static str, args: Args) -> Result<u64> {
        Ok(sqlx::query_with(sql, args.0).execute(&mut *self.inner).await?.rows_affected())
    }

    pub async fn fetch(&mut self, sql: &'static str, args: Args) -> Result<Vec<Row>> {
        fetch(&mut *self.inner, sql, args).await
    }

    /// Runs `template` for all of `rows` in as few statements as it can. The part between braces is repeated for each
    /// row, and `first` gives the values of any marks before it.
    pub async fn execute_rows<T>(
        &mut self,
        template: &'static str,
        first: impl Fn() -> Args,
        rows: &[T],
        bind: impl Fn(Args, &T) -> Args,
    ) -> Result<u64> {
        let mut changed = 0;
        for chunk in rows.chunks(MOST_ROWS) {
            let (sql, args) = (self.statements.get(template, chunk.len()), chunk.iter().fold(first(), &bind));
            changed += sqlx::query_with(AssertSqlSafe(sql), args.0).execute(&mut *self.inner).await?.rows_affected();
        }
        Ok(changed)
    }

    /// Like [`Transaction::execute_rows`], for a statement that returns rows.
    pub async fn fetch_rows<T>(
        &mut self,
        template: &'static str,
        first: impl Fn() -> Args,
        rows: &[T],
        bind: impl Fn(Args, &T) -> Args,
    ) -> Result<Vec<Row>> {
        let mut found = vec![];
        for chunk in rows.chunks(MOST_ROWS) {
            let (sql, args) = (self.statements.get(template, chunk.len()), chunk.iter().fold(first(), &bind));
            found.extend(fetch(&mut *self.inner, AssertSqlSafe(sql), args).await?);
        }
        Ok(found)
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.inner.commit().await?)
    }
}

pub(crate) async fn fetch(from: impl SqliteExecutor<'_>, sql: impl sqlx::SqlSafeStr, args: Args) -> Result<Vec<Row>> {
    Ok(sqlx::query_with(sql, args.0).fetch_all(from).await?.into_iter().map(Row).collect())
}

impl Statements {
    fn get(&mut self, template: &'static str, rows: usize) -> Arc<str> {
        let expand = || {
            let parts: Vec<_> = template.split(['{', '}']).collect();
            [parts[0], &vec![parts[1]; rows].join(", "), parts[2]].concat().into()
        };
        self.0.entry((template.as_ptr().addr(), rows)).or_insert_with(expand).clone()
    }
}

impl Args {
    pub fn with(mut self, value: impl Arg) -> Args {
        value.add_to(&mut self.0);
        self
    }
}

macro_rules! arg {
    ($($type:ty: |$value:ident| $encoded:expr;)*) => {$(
        impl Arg for $type {
            fn add_to(self, args: &mut SqliteArguments) {
                let $value = self;
                args.add($encoded).expect("integers, text and bytes always encode");
            }
        }
    )*};
}

arg! {
    i64: |number| number;
    bool: |flag| i64::from(flag);
    Id: |id| id.0;
    PortId: |id| id.0;
    ApplicationId: |id| id.0;
    Status: |status| status as i64;
    &str: |text| text;
    String: |text| text;
    &Arc<str>: |text| text.clone();
    &[u8]: |bytes| bytes;
    crate::Key: |key| key.0.as_slice();
}

impl<T: Arg> Arg for Option<T> {
    fn add_to(self, args: &mut SqliteArguments) {
        match self {
            Some(value) => value.add_to(args),
            None => args.add(None::<i64>).expect("null always encodes"),
        }
    }
}

impl Row {
    pub fn get<'r, T: sqlx::Decode<'r, sqlx::Sqlite> + sqlx::Type<sqlx::Sqlite>>(&'r self, column: usize) -> Result<T> {
        Ok(self.0.try_get(column)?)
    }

    pub fn id(&self, column: usize) -> Result<Id> {
        self.get(column).map(Id)
    }

    pub fn time(&self, column: usize) -> Result<jiff::Timestamp> {
        jiff::Timestamp::from_millisecond(self.get(column)?).map_err(damaged)
    }

    pub fn name(&self, column: usize) -> Result<Option<Name>> {
        Ok(self.get::<Option<&str>>(column)?.map(Name::from))
    }

    pub fn status(&self, column: usize) -> Result<Status> {
        let number: i64 = self.get(column)?;
        Status::ALL.into_iter().find(|status| *status as i64 == number).ok_or_else(|| damaged("unknown status"))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(self.get(column)?).map_err(damaged)
    }
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Arc<str> {
    let mut buffer = Vec::with_capacity(512);
    serde_json::to_writer(&mut buffer, value).expect("what we store has only text keys");
    std::str::from_utf8(&buffer).expect("JSON is UTF-8").into()
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("a stored row is damaged: {cause}"))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        const TOO_BIG: i32 = 18;
        const CONSTRAINT: i32 = 19;
        let code = error.as_database_error().and_then(|error| error.code()?.parse::<i32>().ok());
        match code.map(|code| code & 0xff) {
            Some(TOO_BIG | CONSTRAINT) => Error::Refused(error.to_string()),
            _ => Error::Unavailable(error.to_string()),
        }
    }
}
