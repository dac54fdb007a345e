//! Forgetting old runs, a little at a time so that traffic is never held up for long.

use model::Id;

use crate::sql::{Pool, Transaction, args};
use crate::{ApplicationId, Change, Result, Store, Writer, now_millis};

/// Rows deleted in one transaction.
const CHUNK: i64 = 4000;
/// About what PostgreSQL needs for a row besides its texts and its body, with its index entry.
const ROW_BYTES: i64 = 128;

impl Store {
    /// The bytes in use: of the whole file in SQLite, and of what Tracking holds in PostgreSQL.
    pub async fn size(&self) -> Result<u64> {
        let sql = match self.readers {
            Pool::Sqlite(_) => {
                "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            }
            Pool::Postgres(_) => "SELECT greatest(sum(bytes), 0)::bigint FROM tracked_bytes",
        };
        self.readers.fetch(sql, args![]).await?[0].unsigned(0)
    }

    /// Makes the room of deleted rows usable again. PostgreSQL looks once a minute by itself, which is too seldom for
    /// tables that every message passes through.
    pub async fn vacuum(&self) -> Result<()> {
        let Pool::Postgres(_) = self.readers else { return Ok(()) };
        let sql =
            "SELECT name FROM unnest(ARRAY['pending', 'messages', 'callers', 'fences', 'ledger', 'ports']) AS name
                   WHERE pg_stat_get_dead_tuples(name::regclass) > 50000 + pg_stat_get_live_tuples(name::regclass) / 5";
        for table in self.readers.fetch(sql, args![]).await? {
            self.readers.fetch(&format!("VACUUM (SKIP_LOCKED) {}", table.get::<&str>(0)?), args![]).await?;
        }
        Ok(())
    }

    /// The id of the last run in the oldest chunk of those that may be forgotten and are older than `before`.
    pub async fn oldest_chunk(&self, before: Id) -> Result<Option<Id>> {
        // Without the inner limit, PostgreSQL sorts the whole table.
        let sql = "SELECT max(id) FROM (SELECT id FROM (SELECT id FROM finished WHERE id < ? ORDER BY id LIMIT ?) AS ended
                   UNION ALL SELECT id FROM pending WHERE status <> 0 AND refused = 1 AND id < ? ORDER BY id LIMIT ?) AS oldest";
        Ok(self.readers.fetch(sql, args![before, CHUNK, before, CHUNK]).await?[0].get::<Option<i64>>(0)?.map(Id))
    }

    /// Held runs up to `last` whose senders were refused.
    pub async fn refused_runs(&self, application: ApplicationId, last: Id) -> Result<Vec<Id>> {
        let sql = "SELECT id FROM pending WHERE status <> 0 AND refused = 1 AND id <= ?
                   AND port_id IN (SELECT id FROM ports WHERE application_id = ?)";
        self.readers.fetch(sql, args![last, application]).await?.iter().map(|row| row.id(0)).collect()
    }
}

impl Writer {
    /// Deletes the finished runs up to `last`, and returns their number. Their counts stay in the ledger.
    pub async fn forget(&mut self, last: Id) -> Result<u64> {
        let mut transaction = self.connection.begin().await?;
        if transaction.is_shared() {
            // No node has this number, so no commit waits for its row.
            let bytes = transaction.tracked_bytes(last).await?;
            transaction.add_tracked_bytes(-1, -bytes).await?;
        }
        let sql = "DELETE FROM step_bodies WHERE run_id <= ? AND EXISTS (SELECT 1 FROM finished WHERE id = run_id)";
        transaction.execute(sql, args![last]).await?;
        let forgotten = transaction.execute("DELETE FROM finished WHERE id <= ?", args![last]).await?;
        transaction.forget_blocks(last).await?;
        transaction.commit().await.map(|()| forgotten)
    }

    /// Deletes a chunk of expired receipts, and expired records, and gives a chunk of free pages back to the disk. Returns whether there
    /// is more of either.
    pub async fn tidy(&mut self) -> Result<bool> {
        const SPARE_PAGES: i64 = 4096;
        let mut transaction = self.connection.begin().await?;
        let sql = "DELETE FROM receipts WHERE key IN (SELECT key FROM receipts WHERE expires_at <= ? LIMIT ?)";
        let expired = transaction.execute(sql, args![now_millis(), CHUNK]).await?;
        transaction.execute("DELETE FROM records WHERE expires_at <= ?", args![now_millis()]).await?;
        let free: i64 = match transaction.is_shared() {
            true => 0,
            false => transaction.fetch("PRAGMA freelist_count", args![]).await?[0].get(0)?,
        };
        if free > SPARE_PAGES {
            transaction.execute("PRAGMA incremental_vacuum(512)", args![]).await?;
        }
        transaction.commit().await?;
        Ok(expired == CHUNK as u64 || free > SPARE_PAGES)
    }
}

impl Transaction<'_> {
    /// What the finished runs up to `last` count for in `tracked_bytes`.
    pub(crate) async fn tracked_bytes(&mut self, last: Id) -> Result<i64> {
        let sql = "SELECT ((SELECT coalesce(sum(? + octet_length(terms) + octet_length(steps)), 0) FROM finished WHERE id <= ?)
                   + (SELECT coalesce(sum(? + octet_length(body)), 0) FROM step_bodies
                      WHERE run_id <= ? AND EXISTS (SELECT 1 FROM finished WHERE id = run_id)))::bigint";
        self.fetch(sql, args![ROW_BYTES, last, ROW_BYTES, last]).await?[0].get(0)
    }

    pub(crate) async fn add_tracked_bytes(&mut self, node: i64, bytes: i64) -> Result<()> {
        let sql = "INSERT INTO tracked_bytes (node, bytes) VALUES {(?, ?)}
                   ON CONFLICT (node) DO UPDATE SET bytes = tracked_bytes.bytes + excluded.bytes";
        self.insert_rows(sql, &[bytes], |args, bytes| args.with(node).with(*bytes)).await
    }
}

impl Change {
    pub(crate) fn tracked_bytes(&self) -> i64 {
        let runs = self.finished.iter().map(|row| row.run.terms.0.len() + row.steps.len());
        runs.chain(self.step_bodies.iter().map(|row| row.body.bytes().len()))
            .map(|bytes| ROW_BYTES + bytes as i64)
            .sum()
    }
}
