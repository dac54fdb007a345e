//! Forgetting old runs, a little at a time so that traffic is never held up for long.

use model::Id;

use crate::sql::{args, fetch};
use crate::{ApplicationId, Result, Store, Writer, now_millis};

/// Rows deleted in one transaction.
const CHUNK: i64 = 4000;

impl Store {
    /// The bytes of the database that are in use.
    pub async fn size(&self) -> Result<u64> {
        let sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        fetch(&self.readers, sql, args![]).await?[0].get(0)
    }

    /// The id of the last run in the oldest chunk of those that may be forgotten and are older than `before`.
    pub async fn oldest_chunk(&self, before: Id) -> Result<Option<Id>> {
        let sql = "SELECT max(id) FROM (SELECT id FROM finished WHERE id < ? UNION ALL
                   SELECT id FROM pending WHERE status <> 0 AND refused = 1 AND id < ? ORDER BY id LIMIT ?) AS oldest";
        Ok(fetch(&self.readers, sql, args![before, before, CHUNK]).await?[0].get::<Option<i64>>(0)?.map(Id))
    }

    /// Held runs up to `last` whose senders were refused.
    pub async fn refused_runs(&self, application: ApplicationId, last: Id) -> Result<Vec<Id>> {
        let sql = "SELECT id FROM pending WHERE status <> 0 AND refused = 1 AND id <= ?
                   AND port_id IN (SELECT id FROM ports WHERE application_id = ?)";
        fetch(&self.readers, sql, args![last, application]).await?.iter().map(|row| row.id(0)).collect()
    }
}

impl Writer {
    /// Deletes the finished runs up to `last`, and returns their number. Their counts stay in the ledger.
    pub async fn forget(&mut self, last: Id) -> Result<u64> {
        let mut transaction = self.begin().await?;
        let sql = "DELETE FROM step_bodies WHERE run_id IN (SELECT id FROM finished WHERE id <= ?)";
        transaction.execute(sql, args![last]).await?;
        let forgotten = transaction.execute("DELETE FROM finished WHERE id <= ?", args![last]).await?;
        transaction.forget_blocks(last).await?;
        transaction.commit().await.map(|()| forgotten)
    }

    /// Deletes a chunk of expired receipts, and expired records, and gives a chunk of free pages back to the disk. Returns whether there
    /// is more of either.
    pub async fn tidy(&mut self) -> Result<bool> {
        const SPARE_PAGES: i64 = 4096;
        let mut transaction = self.begin().await?;
        let sql = "DELETE FROM receipts WHERE key IN (SELECT key FROM receipts WHERE expires_at <= ? LIMIT ?)";
        let expired = transaction.execute(sql, args![now_millis(), CHUNK]).await?;
        transaction.execute("DELETE FROM records WHERE expires_at <= ?", args![now_millis()]).await?;
        let free: i64 = transaction.fetch("PRAGMA freelist_count", args![]).await?[0].get(0)?;
        if free > SPARE_PAGES {
            transaction.execute("PRAGMA incremental_vacuum(512)", args![]).await?;
        }
        transaction.commit().await?;
        Ok(expired == CHUNK as u64 || free > SPARE_PAGES)
    }
}
