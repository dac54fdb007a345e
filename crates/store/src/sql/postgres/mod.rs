//! PostgreSQL: a server that several nodes share, and that may go away at any moment.

mod dialect;
mod transaction;

pub(crate) use dialect::{Inserts, statement};
pub(crate) use transaction::{Line, Transaction};

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgSslMode};
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, PgPool};
use tokio::sync::Notify;

use super::{Connection, Inner, Pool, Row, migrator};
use crate::{Error, Result};

const MIGRATIONS: [(&str, &str); 1] = [("bus", include_str!("../../../../../migrations/postgres/0001_bus.sql"))];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// `pending` is empty one minute and has a million rows the next, so statistics mislead. Every statement is written
/// for an index, and with these settings it is planned so.
const SETTINGS: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET join_collapse_limit = 1; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '60s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) struct Server {
    options: PgConnectOptions,
    /// How the `application_name` of this process's connections begins.
    pub session: String,
    pools: Mutex<[PgPool; 2]>,
    hung_up: Notify,
    /// Set when this node can no longer tell which runs its lease owns.
    pub lease_is_spoiled: AtomicBool,
}

/// Renewing the lease must not wait behind searches.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Quick,
    Slow,
}

/// Connects, and brings the schema up to date. Of nodes that start together, one does that and the others wait.
pub(crate) async fn connect(url: &str) -> Result<(Pool, Connection)> {
    let session = format!("wharf {}", uuid::Uuid::new_v4().simple());
    let options = read_url(url)?.application_name(&session).disable_statement_logging();
    let (pools, place) = (pools(&options).into(), format!("{}:{}", options.get_host(), options.get_port()));
    let server = Arc::new(Server { options, session, pools, hung_up: Notify::new(), lease_is_spoiled: false.into() });
    let mut connection = server.connect("start").await.map_err(|error| match error {
        Error::Unavailable(cause) => Error::Unavailable(format!("PostgreSQL at {place}: {cause}")),
        other => other,
    })?;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut connection).await?;
    if encoding != "UTF8" {
        return Err(Error::Setup(format!("the database's encoding is {encoding}; create it with ENCODING 'UTF8'")));
    }
    run(&mut connection, "SET client_min_messages = warning").await?;
    migrator(&MIGRATIONS).run(&mut connection).await?;
    sqlx::Connection::close(connection).await?;
    Ok((Pool::Postgres(server.clone()), Connection::Postgres(Line::new(server))))
}

/// Unless the URL says otherwise, a server on another machine must prove who it is.
fn read_url(url: &str) -> Result<PgConnectOptions> {
    let options = url.starts_with("postgres").then(|| url.parse::<PgConnectOptions>().ok()).flatten();
    // The URL is not repeated, since it may hold the password.
    let options =
        options.ok_or_else(|| Error::Setup("the database's URL is not like postgres://user@host:5432/name".into()))?;
    let host = options.get_host().trim_matches(['[', ']']);
    let is_local = options.get_socket().is_some()
        || host == "localhost"
        || host.starts_with('/')
        || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
    Ok(match options.get_ssl_mode() {
        PgSslMode::Prefer if !url.contains("mode=prefer") => {
            options.ssl_mode(if is_local { PgSslMode::Disable } else { PgSslMode::VerifyFull })
        }
        _ => options,
    })
}

fn pools(options: &PgConnectOptions) -> [PgPool; 2] {
    [4, 6].map(|connections| {
        PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(|connection, _| Box::pin(async move { run(connection, SETTINGS).await }))
            .connect_lazy_with(options.clone())
    })
}

async fn run(connection: &mut PgConnection, sql: &'static str) -> sqlx::Result<()> {
    sqlx::Executor::execute(connection, sql).await.map(drop)
}

impl Server {
    pub fn pool(&self, lane: Lane) -> PgPool {
        self.pools.lock()[lane as usize].clone()
    }

    pub async fn fetch(&self, lane: Lane, statement: dialect::Statement) -> Result<Vec<Row>> {
        let pool = self.pool(lane);
        let rows = self.guard(sqlx::query_with(AssertSqlSafe(statement.sql), statement.args).fetch_all(&pool)).await?;
        Ok(rows.into_iter().map(Row::Postgres).collect())
    }

    /// A transaction beside the writer's.
    pub async fn begin(self: &Arc<Self>, sql: &'static str) -> Result<super::Transaction<'static>> {
        let open = self.guard(self.pool(Lane::Slow).begin_with(sql)).await?;
        Ok(Inner::Postgres(Transaction::Pooled(open, self.clone())).into())
    }

    /// Gives up every connection. One whose packets vanish would otherwise keep its statement waiting for ever.
    pub fn hang_up(&self) {
        *self.pools.lock() = pools(&self.options);
        self.hung_up.notify_waiters();
    }

    /// Ends `work` at a [`Server::hang_up`].
    pub async fn guard<T>(&self, work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            done = work => Ok(done?),
            () = self.hung_up.notified() => Err(Error::Unavailable("it does not answer".into())),
        }
    }

    pub async fn close(&self) {
        for lane in [Lane::Quick, Lane::Slow] {
            self.pool(lane).close().await;
        }
    }

    async fn connect(&self, purpose: &str) -> Result<PgConnection> {
        let options = self.options.clone().application_name(&format!("{} {purpose}", self.session));
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, options.connect());
        Ok(connecting.await.map_err(|_| Error::Unavailable("it does not answer".into()))??)
    }
}

pub(super) fn error_kind(code: &str) -> fn(String) -> Error {
    match code.get(..2) {
        // A rollback, as after a deadlock.
        Some("40") => Error::Contended,
        // Cardinality, data, constraints and limits.
        Some("21" | "22" | "23" | "54") => Error::Refused,
        _ => Error::Unavailable,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_local_server_goes_unverified_unasked() {
        for (url, mode) in [
            ("postgres://db.example/wharf", "VerifyFull"),
            ("postgres://10.0.0.1/wharf?sslmode=disable", "Disable"),
            ("postgres://db.example/wharf?sslmode=prefer", "Prefer"),
            ("postgresql://[::1]/wharf", "Disable"),
            ("postgres://localhost/wharf?sslmode=require", "Require"),
        ] {
            assert_eq!(format!("{:?}", super::read_url(url).unwrap().get_ssl_mode()), mode, "{url}");
        }
        assert!(!super::read_url("mysql://a:secret@b").unwrap_err().to_string().contains("secret"));
    }
}
