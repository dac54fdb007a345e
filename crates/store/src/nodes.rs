//! What nodes that share PostgreSQL know of each other, and tell each other.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::Timestamp;
use sqlx::postgres::PgListener;

use crate::sql::postgres::{Lane, Server, statement};
use crate::sql::{Arg, Args, Pool, Row, Transaction, args};
use crate::{LEASE, PortId, Result, Store, now_millis};

const CHANNEL: &str = "wharf";
/// Any number that nothing else in the database locks.
const SAVE_LOCK: i64 = 0x0077_6861_7266;

#[derive(Clone)]
pub struct Nodes(pub(crate) Arc<Server>);

#[derive(Debug, Clone)]
pub struct Peer {
    pub lease: i64,
    pub number: u8,
    pub seen_at: Timestamp,
    /// Since it renewed its lease, by the database's clock.
    pub silent_for: Duration,
    /// What it said then, as JSON.
    pub report: String,
    pub duties: Vec<PortId>,
    session: String,
}

/// While it lives, no other node saves.
pub struct SaveLock(#[expect(dead_code, reason = "it holds the lock")] Transaction<'static>);

/// What nodes announce. Some may be missed, so it only saves waiting for the next look.
pub struct Announcements(PgListener, Arc<Server>);

impl Store {
    /// `None` if the database is this node's alone.
    pub fn nodes(&self) -> Option<Nodes> {
        if let Pool::Postgres(server) = &self.readers { Some(Nodes(server.clone())) } else { None }
    }

    /// How many saves there have been.
    pub async fn edition(&self) -> Result<i64> {
        self.readers.fetch("SELECT edition FROM installation", args![]).await?[0].get(0)
    }
}

impl Nodes {
    /// Returns whether the lease still stands.
    pub async fn renew(&self, lease: i64, report: &str) -> Result<bool> {
        let sql = "UPDATE nodes SET seen_at = clock_millis(), report = ? WHERE lease = ? RETURNING lease";
        let renewed = self.fetch(sql, args![report, lease]).await?;
        Ok(!renewed.is_empty() && !self.0.lease_is_spoiled.load(Ordering::Relaxed))
    }

    /// All that have a lease, this one too.
    pub async fn peers(&self) -> Result<Vec<Peer>> {
        let sql = "SELECT lease, number, seen_at, greatest(clock_millis() - seen_at, 0), report, session,
                   coalesce((SELECT json_agg(port_id)::text FROM duties WHERE duties.lease = nodes.lease), '[]')
                   FROM nodes ORDER BY number";
        let read = |row: &Row| {
            Ok(Peer {
                lease: row.get(0)?,
                number: row.unsigned(1)?,
                seen_at: row.time(2)?,
                silent_for: Duration::from_millis(row.unsigned(3)?),
                report: row.get(4)?,
                session: row.get(5)?,
                duties: row.json::<Vec<i64>>(6)?.into_iter().map(PortId).collect(),
            })
        };
        self.fetch(sql, args![]).await?.iter().map(read).collect()
    }

    /// Ends the lease of a node that has not renewed it in time. Returns whether this call did.
    pub async fn dismiss(&self, peer: &Peer) -> Result<bool> {
        self.disconnect(&peer.session).await;
        self.end_lease(peer.lease, LEASE).await
    }

    pub async fn leave(&self, lease: i64) -> Result<()> {
        self.end_lease(lease, Duration::ZERO).await.map(drop)
    }

    /// The ports with runs that are due and that no node has taken.
    pub async fn ports_with_backlog(&self) -> Result<Vec<PortId>> {
        let sql = "SELECT id FROM ports WHERE (SELECT due_at FROM pending
                   WHERE port_id = ports.id AND owner IS NULL AND due_at IS NOT NULL ORDER BY due_at LIMIT 1) <= ?";
        self.fetch(sql, args![now_millis()]).await?.iter().map(|row| row.get(0).map(PortId)).collect()
    }

    pub async fn lock_saves(&self) -> Result<SaveLock> {
        let mut transaction = self.0.begin("BEGIN").await?;
        transaction.execute("SELECT pg_advisory_xact_lock(?)", args![SAVE_LOCK]).await?;
        Ok(SaveLock(transaction))
    }

    /// `text` must be under 8,000 bytes. It is never part of a commit, since those that notify take turns.
    pub async fn announce(&self, text: &str) -> Result<()> {
        self.fetch("SELECT pg_notify(?, ?)", args![CHANNEL, text]).await.map(drop)
    }

    pub async fn listen(&self) -> Result<Announcements> {
        let mut listener = self.0.guard(PgListener::connect_with(&self.0.pool(Lane::Quick))).await?;
        self.0.guard(listener.listen(CHANNEL)).await?;
        Ok(Announcements(listener, self.0.clone()))
    }

    /// Fails every statement in progress, for when the database has stopped answering.
    pub fn hang_up(&self) {
        self.0.hang_up();
    }

    pub(crate) fn session(&self) -> &str {
        &self.0.session
    }

    /// Ends the lease of a process that is known to be dead.
    pub(crate) async fn dismiss_session(&self, session: &str) -> Result<()> {
        for peer in self.peers().await?.iter().filter(|peer| peer.session == session) {
            self.disconnect(session).await;
            self.leave(peer.lease).await?;
        }
        Ok(())
    }

    pub(crate) async fn fetch(&self, sql: &str, args: Args) -> Result<Vec<Row>> {
        self.0.fetch(Lane::Quick, statement(sql, args, Args::default(), 0)).await
    }

    /// `sql` ends in `IN ({?})`.
    pub(crate) async fn fetch_each(&self, sql: &str, first: Args, keys: &[impl Arg + Copy]) -> Result<Vec<Row>> {
        if keys.is_empty() {
            return Ok(vec![]);
        }
        let values = keys.iter().copied().fold(Args::default(), Args::with);
        self.0.fetch(Lane::Quick, statement(sql, first, values, keys.len())).await
    }

    /// A node that was paused in a transaction still has its locks. If its role is another, they time out instead.
    async fn disconnect(&self, session: &str) {
        let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE starts_with(application_name, ?)";
        if let Err(error) = self.fetch(sql, args![session]).await {
            tracing::warn!("the connections of a lost node were not closed: {error}");
        }
    }

    /// Frees its runs, its duties and its callers, in the transaction that fences it off.
    async fn end_lease(&self, lease: i64, if_silent_for: Duration) -> Result<bool> {
        let mut transaction = self.0.begin("BEGIN").await?;
        let (sql, silence) = (
            "DELETE FROM nodes WHERE lease = ? AND greatest(clock_millis() - seen_at, 0) >= ?",
            if_silent_for.as_millis(),
        );
        if transaction.execute(sql, args![lease, silence as i64]).await? == 0 {
            return Ok(false);
        }
        for sql in [
            "DELETE FROM fences WHERE lease = ?",
            "DELETE FROM duties WHERE lease = ?",
            "DELETE FROM callers WHERE lease = ?",
            "UPDATE pending SET owner = NULL, interrupted = 1 WHERE owner = ?",
        ] {
            transaction.execute(sql, args![lease]).await?;
        }
        transaction.commit().await.map(|()| true)
    }
}

impl Announcements {
    pub async fn next(&mut self) -> Result<String> {
        Ok(self.1.guard(self.0.recv()).await?.payload().into())
    }
}
