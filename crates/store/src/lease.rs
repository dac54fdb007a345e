//! The lease under which a node owns runs, and the transactions that check it.

use std::sync::atomic::Ordering;

use model::Id;
use uuid::Uuid;

use crate::sql::{Pool, Row, Transaction, args, damaged};
use crate::{Error, Node, PortId, Result, Writer};

impl Writer {
    pub fn node(&self) -> Node {
        self.node
    }

    /// Takes a new lease, and lets go of all that an earlier one of this node had.
    pub async fn join(&mut self) -> Result<Node> {
        let (key, nodes) = (self.store.key.clone(), self.store.nodes());
        if let Some(nodes) = &nodes {
            nodes.leave(self.node.lease).await?;
        }
        let mut transaction = self.connection.begin().await?;
        let sealed = key.seal(Uuid::new_v4().as_bytes())?;
        let sql = "INSERT INTO installation (id, seed, last_lease) VALUES (1, ?, 1) ON CONFLICT (id)
                   DO UPDATE SET last_lease = installation.last_lease + 1 RETURNING seed, last_lease, edition";
        let installation = transaction.fetch(sql, args![sealed.as_slice()]).await?.remove(0);
        let seed = Uuid::from_slice(&key.open(installation.get(0)?)?).map_err(damaged)?;
        let (lease, edition) = (installation.get(1)?, installation.get::<i64>(2)?);
        let sql = "SELECT coalesce(max(id), 0), (SELECT coalesce(max(last_id), 0) FROM blocks) FROM (
                   SELECT max(id) AS id FROM pending UNION ALL SELECT max(id) FROM finished
                   UNION ALL SELECT max(id) FROM messages) AS newest";
        let newest = transaction.fetch(sql, args![]).await?.remove(0);
        let (last_id, last_in_blocks) = (newest.id(0)?, newest.id(1)?);

        let mut number = 0;
        if let Some(nodes) = nodes {
            let sql = "INSERT INTO nodes (lease, number, session, seen_at, report)
                       SELECT ?, free, ?, clock_millis(), 'null' FROM generate_series(0, 255) AS free
                       WHERE free NOT IN (SELECT number FROM nodes) ORDER BY free LIMIT 1 RETURNING number";
            let joined = transaction.fetch(sql, args![lease, nodes.session()]).await?;
            number =
                joined.first().ok_or_else(|| Error::Setup("the database has 256 nodes already".into()))?.unsigned(0)?;
            let sql = "INSERT INTO fences (lease, commits, edition, last_in_blocks) VALUES (?, 0, ?, ?)";
            transaction.execute(sql, args![lease, edition, last_in_blocks]).await?;
        } else {
            // The folder's lock proves that every earlier lease is dead.
            transaction
                .execute("UPDATE pending SET owner = NULL, interrupted = 1 WHERE owner IS NOT NULL", args![])
                .await?;
        }
        transaction.commit().await?;
        if let Pool::Postgres(server) = &self.store.readers {
            server.lease_is_spoiled.store(false, Ordering::Relaxed);
        }
        if self.node.lease == 0 {
            self.edition = edition;
        }
        (self.node, self.last_in_blocks) = (Node { number, lease, last_id, seed }, last_in_blocks);
        Ok(self.node)
    }

    /// Says that this node has put every save up to `edition` to work. Until then its commits fail as [`Error::Behind`].
    pub fn set_edition(&mut self, edition: i64) {
        self.edition = edition;
    }

    pub fn edition(&self) -> i64 {
        self.edition
    }

    /// Takes those of these duties that no node has, for as long as the lease lasts. Returns all that it has.
    pub async fn take_duties(&mut self, wanted: &[PortId]) -> Result<Vec<PortId>> {
        let (mut transaction, _) = self.begin_fenced().await?;
        let lease = transaction.lease;
        let sql = "INSERT INTO duties (port_id, lease) VALUES {(?, ?)} ON CONFLICT DO NOTHING";
        let mut wanted = wanted.to_vec();
        wanted.sort();
        transaction.execute_rows(sql, || args![], &wanted, |args, port| args.with(*port).with(lease)).await?;
        let held = transaction.fetch("SELECT port_id FROM duties WHERE lease = ?", args![lease]).await?;
        transaction.end(held.iter().map(|row| row.get(0).map(PortId)).collect()).await
    }

    /// A transaction that can commit only under a lease that still stands, and on the current revisions. Also returns
    /// the id up to which a run finishes inside a block of the search index.
    pub(crate) async fn begin_fenced(&mut self) -> Result<(Transaction<'_>, Id)> {
        let lease = self.node.lease;
        let pass = || {
            format!(
                "UPDATE fences SET commits = commits + 1 WHERE lease = {lease} RETURNING commits, edition, last_in_blocks"
            )
        };
        let (mut transaction, mut fence) = self.connection.begin_shared(pass).await?;
        transaction.lease = lease;
        if !transaction.is_shared() {
            return Ok((transaction, self.last_in_blocks));
        }
        match transaction.check_fence(fence.pop(), self.edition) {
            Ok(last_in_blocks) => Ok((transaction, last_in_blocks)),
            Err(error) => transaction.end(Err(error)).await,
        }
    }

    /// A transaction during which no node commits a run.
    pub(crate) async fn begin_alone(&mut self) -> Result<Transaction<'_>> {
        let mut transaction = self.connection.begin().await?;
        if transaction.is_shared() {
            transaction.fetch("SELECT 1 FROM installation FOR UPDATE", args![]).await?;
            transaction.fetch("SELECT 1 FROM fences FOR UPDATE", args![]).await?;
        }
        Ok(transaction)
    }
}

impl Transaction<'_> {
    fn check_fence(&mut self, fence: Option<Row>, edition: i64) -> Result<Id> {
        let (lease, fence) = (self.lease, fence.ok_or(Error::LeaseLost)?);
        let open = self.postgres().ok_or(Error::LeaseLost)?;
        if open.lease_is_spoiled() {
            return Err(Error::LeaseLost);
        }
        open.set_mark(lease, fence.get(0)?);
        if fence.get::<i64>(1)? == edition { fence.id(2) } else { Err(Error::Behind) }
    }
}
