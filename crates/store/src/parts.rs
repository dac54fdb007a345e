//! How a message's body is stored. One of middling size is compressed, since the one writer and the disk are scarcer than
//! the other threads' time. A large one is in parts, since on its way to or from a row it is copied three or four times.

use std::ops::Range;

use model::{Body, Id};

use crate::sql::{Args, Row, Transaction, args, damaged};
use crate::{Removed, Result};

/// A row of `messages` holds at most this much, and one that holds this much has further parts.
pub(crate) const PART: usize = 4 << 20;

/// Compressing a larger one would hold up an I/O thread.
const PACKED: Range<usize> = 2 << 10..1 << 20;

/// The compressed form, if that is worth having.
pub(crate) fn pack(body: &Body) -> Option<Body> {
    let bytes = Some(body.bytes()).filter(|bytes| PACKED.contains(&bytes.len()))?;
    let packed = Some(lz4_flex::compress_prepend_size(bytes)).filter(|packed| packed.len() < bytes.len() / 4 * 3)?;
    Some(Body::new(packed.into_boxed_slice(), body.content_type().cloned()))
}

impl Row {
    /// Reads the columns `content_type`, `body` and `packed`.
    pub(crate) fn packed_body(&self, column: usize) -> Result<Body> {
        if !self.flag(column + 2)? {
            return self.body(column);
        }
        let bytes = lz4_flex::decompress_size_prepended(self.get(column + 1)?).map_err(damaged)?;
        Ok(Body::new(bytes, self.name(column)?))
    }
}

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
