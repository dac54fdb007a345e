//! Transactions on a connection that may break, also in the middle of a commit.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use sqlx::{AssertSqlSafe, Executor, PgConnection, PgTransaction};

use super::dialect::Statement;
use super::{SETTINGS, Server, run};
use crate::sql::Row;
use crate::{Error, LEASE, Result};

/// The writer's connection, which is made anew after any failure.
pub(crate) struct Line {
    server: Arc<Server>,
    idle: Option<PgConnection>,
}

pub(crate) enum Transaction<'a> {
    Pooled(PgTransaction<'static>, Arc<Server>),
    /// The connection goes back to its line only when the transaction has ended. Otherwise it is closed, which frees
    /// the locks at once.
    Writing {
        connection: PgConnection,
        line: &'a mut Line,
        mark: Option<Mark>,
    },
}

/// What a fence's `commits` reads if the transaction commits.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    lease: i64,
    commits: i64,
}

impl Line {
    pub(super) fn new(server: Arc<Server>) -> Line {
        Line { server, idle: None }
    }

    /// `sql` starts with `BEGIN`, and may go on with a statement whose rows are returned.
    pub async fn begin(&mut self, sql: &str) -> Result<(Transaction<'_>, Vec<Row>)> {
        let server = self.server.clone();
        let open = async |mut connection: PgConnection| {
            let rows = server.guard(connection.fetch_all(AssertSqlSafe(sql))).await?;
            Ok::<_, Error>((connection, rows.into_iter().map(Row::Postgres).collect()))
        };
        // The server may have restarted while the connection was idle, which is no reason to fail.
        let (connection, rows) = match OptionFuture::from(self.idle.take().map(&open)).await {
            Some(Ok(opened)) => opened,
            _ => open(self.reconnect().await?).await?,
        };
        Ok((Transaction::Writing { connection, line: self, mark: None }, rows))
    }

    async fn reconnect(&self) -> Result<PgConnection> {
        // The server may not have noticed that the last connection is gone, and would keep its locks.
        const END_EARLIER: &str = "SET plan_cache_mode = force_generic_plan;
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()";
        let mut connection = self.server.connect("writer").await?;
        self.server.guard(run(&mut connection, END_EARLIER)).await?;
        self.server.guard(run(&mut connection, SETTINGS)).await?;
        Ok(connection)
    }

    /// Finds out whether a commit that got no answer was made. If that cannot be done soon, the lease is given up,
    /// which frees whatever runs the commit took.
    async fn has_committed(&mut self, mark: Mark) -> Result<bool> {
        let deadline = Instant::now() + LEASE;
        while Instant::now() < deadline {
            if let Ok(mut connection) = self.reconnect().await {
                let read =
                    sqlx::query_scalar("SELECT commits FROM fences WHERE lease = $1 FOR UPDATE").bind(mark.lease);
                if let Ok(found) = self.server.guard(read.fetch_optional(&mut connection)).await {
                    self.idle = Some(connection);
                    return found.map(|commits: i64| commits == mark.commits).ok_or(Error::LeaseLost);
                }
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        self.server.lease_is_spoiled.store(true, Ordering::Relaxed);
        Err(Error::LeaseLost)
    }
}

impl Transaction<'_> {
    pub async fn execute(&mut self, statement: Statement) -> Result<u64> {
        let (connection, server) = self.parts();
        let query = sqlx::query_with(AssertSqlSafe(statement.sql), statement.args);
        Ok(server.guard(query.execute(connection)).await?.rows_affected())
    }

    pub async fn fetch(&mut self, statement: Statement) -> Result<Vec<Row>> {
        let (connection, server) = self.parts();
        let query = sqlx::query_with(AssertSqlSafe(statement.sql), statement.args);
        Ok(server.guard(query.fetch_all(connection)).await?.into_iter().map(Row::Postgres).collect())
    }

    pub fn lease_is_spoiled(&mut self) -> bool {
        self.parts().1.lease_is_spoiled.load(Ordering::Relaxed)
    }

    pub fn set_mark(&mut self, lease: i64, commits: i64) {
        if let Transaction::Writing { mark, .. } = self {
            *mark = Some(Mark { lease, commits });
        }
    }

    pub async fn commit(self) -> Result<()> {
        let (mut connection, line, mark) = match self {
            Transaction::Pooled(open, server) => return server.guard(open.commit()).await,
            Transaction::Writing { connection, line, mark } => (connection, line, mark),
        };
        let Err(error) = line.server.guard(run(&mut connection, "COMMIT")).await else {
            line.idle = Some(connection);
            return Ok(());
        };
        drop(connection);
        match mark {
            Some(mark) if line.has_committed(mark).await? => Ok(()),
            _ => Err(error),
        }
    }

    pub async fn roll_back(self) {
        if let Transaction::Writing { mut connection, line, .. } = self {
            let rolled_back = line.server.guard(run(&mut connection, "ROLLBACK")).await;
            line.idle = rolled_back.ok().map(|()| connection);
        }
    }

    fn parts(&mut self) -> (&mut PgConnection, &Server) {
        match self {
            Transaction::Pooled(open, server) => (open, server),
            Transaction::Writing { connection, line, .. } => (connection, &line.server),
        }
    }
}
