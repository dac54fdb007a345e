//! A large body is stored in parts. On its way to or from one row, a body is copied whole three or four times.

use model::{Body, Id};

use crate::sql::{Args, Transaction, args, damaged};
use crate::{Removed, Result};

/// A row of `messages` holds at most this much, and one that holds this much has further parts.
pub(crate) const PART: usize = 4 << 20;

impl Transaction<'_> {
    /// Stores what the row of the message has no room for.
    pub(crate) async fn add_parts(&mut self, message: Id, body: &[u8]) -> Result<()> {
        for start in (PART..=body.len()).step_by(PART) {
            let sql = "INSERT INTO message_parts (message_id, start, total, bytes) VALUES (?, ?, ?, ?)";
            let part = &body[start..body.len().min(start + PART)];
            self.execute(sql, args![message, start as i64, body.len() as i64, part]).await?;
        }
        Ok(())
    }

    /// Call this once the messages that `runs` no longer need have been deleted.
    pub(crate) async fn remove_parts(&mut self, runs: &[&Removed]) -> Result<()> {
        let large: Vec<Id> = runs.iter().filter(|run| run.size >= PART as u64).filter_map(|run| run.message).collect();
        let sql = "DELETE FROM message_parts WHERE message_id IN ({?})
                   AND NOT EXISTS (SELECT 1 FROM messages WHERE id = message_id)";
        self.execute_rows(sql, Args::default, &large, |args, id| args.with(*id)).await.map(drop)
    }
}

/// The whole body, given what the row of the message holds.
pub(crate) async fn whole(from: &mut Transaction<'_>, message: Id, first: &Body) -> Result<Body> {
    let mut bytes = first.bytes().to_vec();
    loop {
        let sql = "SELECT total, bytes FROM message_parts WHERE message_id = ? AND start = ?";
        let rows = from.fetch(sql, args![message, bytes.len() as i64]).await?;
        let row = rows.first().ok_or_else(|| damaged("a part of a message is missing"))?;
        let total = row.get::<i64>(0)? as usize;
        bytes.reserve_exact(total.saturating_sub(bytes.len()));
        bytes.extend_from_slice(row.get(1)?);
        if bytes.len() >= total {
            return Ok(Body::new(bytes, first.content_type().cloned()));
        }
    }
}
