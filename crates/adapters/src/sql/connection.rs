//! One connection to any of the three databases.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use model::adapter::Trouble;
use sqlx::error::BoxDynError;
use sqlx::mysql::{MySqlConnection, MySqlDatabaseError};
use sqlx::postgres::PgConnection;
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection, SqliteError, SqliteRow};
use sqlx::{
    AssertSqlSafe, Column, ConnectOptions, Connection as _, Either, Executor, Row as _, SqlSafeStr, TypeInfo, ValueRef,
};

use super::rows::Row;
use super::statement::Statement;
use super::value::{Type, Value};
use super::{Database, Driver, Site, mysql, postgres};
use crate::file::{EntryKind, Files};
use crate::remote::Server;

pub(super) enum Connection {
    Postgres(PgConnection),
    Mysql(MySqlConnection),
    Sqlite(SqliteConnection),
}

/// A statement's rows, and how many it changed.
pub(super) type Results<'a> = BoxStream<'a, sqlx::Result<Either<u64, Row>>>;

/// The same code for each driver's own type.
macro_rules! on_each {
    ($connection:expr, $inner:ident => $work:expr) => {
        match $connection {
            Connection::Postgres($inner) => $work,
            Connection::Mysql($inner) => $work,
            Connection::Sqlite($inner) => $work,
        }
    };
}

impl Database {
    pub async fn connect(&self) -> Result<Connection, String> {
        match &self.site {
            Site::Server(server, name) => {
                let steps = async {
                    let connected = match self.driver {
                        Driver::Postgres => postgres::options(server, name).connect().await.map(Connection::Postgres),
                        _ => mysql::options(server, name).connect().await.map(Connection::Mysql),
                    };
                    connected.map_err(|error| match error {
                        sqlx::Error::Database(error) if error.code().is_some_and(|code| code.starts_with("28")) => {
                            server.refused_login(error.message())
                        }
                        sqlx::Error::Database(error) => error.message().into(),
                        sqlx::Error::Tls(error) => Server::failed_handshake(error),
                        sqlx::Error::Io(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                            Server::failed_handshake(error)
                        }
                        sqlx::Error::Io(error) => error.to_string(),
                        error => error.to_string(),
                    })
                };
                server.connect(steps).await
            }
            Site::File(disk, path) => {
                let open = async {
                    disk.admit(path.parent().unwrap_or(path)).await?;
                    if disk.stamp(path).await?.kind != EntryKind::File {
                        return Err("it is a folder, a link or a special file".into());
                    }
                    let options = SqliteConnectOptions::new().filename(path).busy_timeout(self.timeout.0 / 2);
                    Ok::<_, BoxDynError>(Connection::Sqlite(options.disable_statement_logging().connect().await?))
                };
                open.await.map_err(|error| format!("{} cannot be opened: {error}", path.display()))
            }
        }
    }
}

impl Connection {
    pub async fn tested(mut self) -> Option<Connection> {
        on_each!(&mut self, inner => inner.ping().await).ok().map(|()| self)
    }

    pub async fn prepare(&mut self, statement: &Statement) -> sqlx::Result<()> {
        let sql = AssertSqlSafe(statement.sql.clone()).into_sql_str();
        on_each!(self, inner => inner.prepare(sql).await.map(drop))
    }

    /// SQLite cannot wait for the right to write in a transaction that began by reading.
    pub async fn begin(&mut self) -> sqlx::Result<()> {
        self.command(if matches!(self, Connection::Sqlite(_)) { "BEGIN IMMEDIATE" } else { "BEGIN" }).await
    }

    pub async fn command(&mut self, sql: &'static str) -> sqlx::Result<()> {
        on_each!(self, inner => inner.execute(sqlx::raw_sql(sql)).await.map(drop))
    }

    /// Returns how many rows it changed, and reads none.
    pub async fn execute(&mut self, statement: &Statement, values: &[Value]) -> sqlx::Result<u64> {
        let counts = self.run(statement, values, false).map_ok(|result| result.left().unwrap_or(0));
        counts.try_fold(0, async |sum, count| Ok(sum + count)).await
    }

    /// Unless `wanted`, rows have no columns.
    pub fn run(&mut self, statement: &Statement, values: &[Value], wanted: bool) -> Results<'_> {
        let sql = AssertSqlSafe(statement.sql.clone());
        match self {
            Connection::Postgres(inner) => {
                let results = inner.fetch_many(values.iter().fold(sqlx::query(sql), postgres::bind));
                convert(results, |done| done.rows_affected(), wanted.then_some(postgres::cell))
            }
            Connection::Mysql(inner) => {
                let results = inner.fetch_many(values.iter().fold(sqlx::query(sql), mysql::bind));
                convert(results, |done| done.rows_affected(), wanted.then_some(mysql::cell))
            }
            Connection::Sqlite(inner) => {
                let query = values.iter().fold(sqlx::query(sql), |query, value| match value.kind {
                    Type::Integer => query.bind(value.read::<i64>()),
                    Type::Float => query.bind(value.read::<f64>()),
                    Type::Boolean => query.bind(value.read::<bool>()),
                    Type::Binary => query.bind(value.bytes.as_deref()),
                    _ => query.bind(value.text().as_deref()),
                });
                // After a statement that changes nothing, SQLite repeats the count of the last one that did.
                let count: fn(sqlx::sqlite::SqliteQueryResult) -> u64 =
                    if statement.writes() { |done| done.rows_affected() } else { |_| 0 };
                convert(inner.fetch_many(query), count, wanted.then_some(sqlite_cell))
            }
        }
    }
}

type Cell<R> = fn(&R, usize) -> Result<Value, BoxDynError>;

fn convert<'a, Done: 'a, R: sqlx::Row>(
    results: BoxStream<'a, sqlx::Result<Either<Done, R>>>,
    count: fn(Done) -> u64,
    cell: Option<Cell<R>>,
) -> Results<'a> {
    let mut names = None::<Arc<[String]>>;
    let convert = move |result| {
        let row: R = match result? {
            Either::Left(done) => {
                // A procedure may go on with other columns.
                names = None;
                return Ok(Either::Left(count(done)));
            }
            Either::Right(row) => row,
        };
        let Some(cell) = cell else { return Ok(Either::Right(Row::default())) };
        let names =
            names.get_or_insert_with(|| row.columns().iter().map(|column| column.name().into()).collect()).clone();
        let read = |(index, name): (usize, &String)| {
            if names[..index].contains(name) {
                return Err(format!("two columns are called `{name}`; name one with AS"));
            }
            cell(&row, index).map_err(|cause| format!("the column `{name}` cannot be read: {cause}"))
        };
        let values = names
            .iter()
            .enumerate()
            .map(read)
            .collect::<Result<_, _>>()
            .map_err(|cause| sqlx::Error::Decode(cause.into()))?;
        Ok(Either::Right(Row { names, values }))
    };
    results.map(convert).boxed()
}

/// A value has a type of its own, whatever its column was declared as.
fn sqlite_cell(row: &SqliteRow, index: usize) -> Result<Value, BoxDynError> {
    let raw = row.try_get_raw(index)?;
    Ok(match raw.type_info().name() {
        _ if raw.is_null() => Value::null(Type::Text),
        "INTEGER" => Value::new(Type::Integer, row.try_get_unchecked::<i64, _>(index)?),
        "REAL" => Value::new(Type::Float, row.try_get_unchecked::<f64, _>(index)?),
        "BLOB" => Value::binary(row.try_get_unchecked(index)?),
        _ => Value::new(Type::Text, row.try_get_unchecked::<&str, _>(index)?),
    })
}

/// Whether the same statement could succeed later.
pub(super) fn trouble(error: &sqlx::Error) -> Trouble {
    let passes = match error {
        sqlx::Error::Database(error) => {
            let code = error.code().unwrap_or_default();
            match (error.try_downcast_ref::<MySqlDatabaseError>(), error.try_downcast_ref::<SqliteError>()) {
                // Busy, locked, out of memory, read-only, an I/O error, a full disk, or a file that cannot be opened.
                (_, Some(_)) => code.parse::<u32>().is_ok_and(|code| matches!(code & 0xff, 5..=8 | 10 | 13..=15)),
                // A wrong or missing value, and a failed check.
                (Some(error), _) if code == "HY000" => !matches!(error.number(), 1267 | 1364 | 1366 | 1525 | 3819),
                // The connection, a replica, a deadlock, a cached plan, resources, locks, a shutdown or the system.
                _ => ["08", "25006", "40", "0A000", "53", "55P03", "57", "58", "70100", "XX"]
                    .iter()
                    .any(|class| code.starts_with(class)),
            }
        }
        sqlx::Error::Decode(_) | sqlx::Error::Encode(_) => false,
        _ => true,
    };
    if passes { Trouble::Passing } else { Trouble::Permanent }
}
