//! Taking stored runs into memory, which makes this node their owner.

use std::sync::Arc;

use foldhash::HashMap;
use model::{Id, Message, Progress};

use crate::parts;
use crate::sql::{Args, Row, Transaction, args};
use crate::{Caller, Pending, PortId, Result, RunInfo, Terms, Writer, now_millis};

/// Asks for a port's runs that are due, oldest first.
#[derive(Debug, Clone, Copy)]
pub struct Due {
    pub port: PortId,
    pub runs: usize,
    /// The first run is taken even if it is larger.
    pub bytes: u64,
}

#[derive(Debug, Default)]
pub struct Page {
    pub runs: Vec<Taken>,
    /// When the first run that was left is due, or was.
    pub next_due: Option<i64>,
}

#[derive(Debug)]
pub struct Taken {
    pub row: Pending,
    pub progress: Progress,
    /// Empty for a run that only waits for a response.
    pub message: Message,
    /// The lease that owns it.
    pub lease: i64,
    /// Another node's caller, who waits on its flow.
    pub caller: Option<Arc<Caller>>,
}

impl Writer {
    /// Takes those of `ids` that no node owns, from the first and as many as fit in `bytes`. Also returns how many of
    /// `ids` it got through.
    pub async fn take(&mut self, ids: &[Id], bytes: u64) -> Result<(Vec<Taken>, usize)> {
        let (mut transaction, _) = self.begin_fenced().await?;
        let sql = "SELECT id, size FROM pending WHERE owner IS NULL AND id IN ({?}) /*pg FOR UPDATE SKIP LOCKED */";
        let rows = transaction.fetch_rows(sql, Args::default, ids, |args, id| args.with(*id)).await?;
        let sizes = rows.iter().map(|row| Ok((row.id(0)?, row.unsigned(1)?))).collect::<Result<HashMap<Id, u64>>>()?;
        let through = fitting(ids.iter().map(|id| sizes.get(id).copied().unwrap_or(0)), bytes);
        let free: Vec<Id> = ids[..through].iter().copied().filter(|id| sizes.contains_key(id)).collect();
        let taken = transaction.own(&free).await?;
        transaction.commit().await?;
        Ok((taken, through))
    }
}

impl Transaction<'_> {
    pub(crate) async fn take_due(&mut self, due: &Due) -> Result<Page> {
        let sql = "SELECT id, size, due_at FROM pending WHERE port_id = ? AND owner IS NULL AND due_at IS NOT NULL
                   ORDER BY due_at, id LIMIT ? /*pg FOR UPDATE SKIP LOCKED */";
        let rows = self.fetch(sql, args![due.port, due.runs as i64 + 1]).await?;
        let next = rows
            .iter()
            .map(|row| Ok((row.id(0)?, row.unsigned(1)?, row.get(2)?)))
            .collect::<Result<Vec<(Id, u64, i64)>>>()?;
        let now = now_millis();
        let ready = next.iter().take(due.runs).take_while(|(.., due_at)| *due_at <= now);
        let count = fitting(ready.map(|(_, size, _)| *size), due.bytes);
        let ids: Vec<Id> = next[..count].iter().map(|(id, ..)| *id).collect();
        Ok(Page { runs: self.own(&ids).await?, next_due: next.get(count).map(|(.., due_at)| *due_at) })
    }

    /// Returns the runs in the order of `ids`.
    async fn own(&mut self, ids: &[Id]) -> Result<Vec<Taken>> {
        let lease = self.lease;
        let sql = "UPDATE pending SET owner = ? WHERE owner IS NULL AND id IN ({?})";
        self.execute_rows(sql, || args![lease], ids, |args, id| args.with(*id)).await?;
        let sql = "SELECT p.id, port_id, status, flow_id, parent_id, message_type, error, terms, due_at, ordering_key, position,
                   message_id, size, refused, interrupted, progress, envelope, content_type, body, packed
                   FROM pending AS p LEFT JOIN messages AS m ON m.id = p.message_id WHERE owner = ? AND p.id IN ({?})";
        let rows = self.fetch_rows(sql, || args![lease], ids, |args, id| args.with(*id)).await?;
        let mut found =
            rows.into_iter().map(|row| Ok((row.id(0)?, row.taken(lease)?))).collect::<Result<HashMap<_, _>>>()?;
        for Taken { row, message, .. } in found.values_mut() {
            if let Some(id) = row.message.filter(|_| message.body.bytes().len() == parts::PART) {
                message.body = parts::whole(self, id, &message.body).await?;
            }
        }
        if self.is_shared() {
            let callers = self.callers_of(&found.values().map(|taken| taken.row.run.flow).collect::<Vec<_>>()).await?;
            found.values_mut().for_each(|taken| taken.caller = callers.get(&taken.row.run.flow).cloned());
        }
        Ok(ids.iter().filter_map(|id| found.remove(id)).collect())
    }
}

/// How many of `sizes` fit in `bytes`, but at least one.
fn fitting(sizes: impl Iterator<Item = u64>, bytes: u64) -> usize {
    let mut total = 0;
    let fits = |(position, size): &(usize, u64)| {
        total += size;
        *position == 0 || total <= bytes
    };
    sizes.enumerate().take_while(fits).count()
}

impl Row {
    /// Reads the eight columns that `pending` and `finished` both start with.
    pub(crate) fn run(&self) -> Result<RunInfo> {
        Ok(RunInfo {
            id: self.id(0)?,
            port: PortId(self.get(1)?),
            status: self.status(2)?,
            flow: self.id(3)?,
            parent: self.get::<Option<i64>>(4)?.map(Id),
            message_type: self.name(5)?,
            error: self.get(6)?,
            terms: Terms(self.get::<&str>(7)?.into()),
        })
    }

    fn taken(&self, lease: i64) -> Result<Taken> {
        let row = Pending {
            run: self.run()?,
            owned: true,
            due_at: self.get(8)?,
            ordering_key: self.key(9)?,
            position: self.id(10)?,
            message: self.get::<Option<i64>>(11)?.map(Id),
            size: self.unsigned(12)?,
            refused: self.flag(13)?,
            interrupted: self.flag(14)?,
            progress: self.get::<&str>(15)?.into(),
        };
        let mut message = match row.message {
            Some(_) => Message { envelope: self.json(16)?, body: self.packed_body(17)? },
            None => Message::default(),
        };
        message.envelope.flow = row.run.flow;
        Ok(Taken { row, progress: self.json(15)?, message, lease, caller: None })
    }
}
