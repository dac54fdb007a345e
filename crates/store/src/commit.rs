//! Group commit: many changes in one transaction, a statement for each table.

use foldhash::{HashMap, HashSet};
use model::{Id, Status};

use crate::causes::cause_of;
use crate::parts::PART;
use crate::sql::{Args, Transaction, args, to_json};
use crate::{Change, Due, Error, Key, Page, PortId, Receipt, Result, RunInfo, Writer, now_millis};

#[derive(Debug, Default)]
pub struct Committed {
    /// For each change, whether it was left out as a repeat.
    pub repeats: Vec<Option<Repeat>>,
    /// For each [`Due`], what was taken.
    pub pages: Vec<Page>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Repeat {
    /// Which of the change's receipts was known.
    pub key: Key,
    /// The flow that it first came with.
    pub flow: Id,
}

impl Writer {
    /// Makes all of `changes` and then takes the backlog that `due` asks for, or does nothing. No change may remove a
    /// run that another of them adds.
    pub async fn commit(&mut self, changes: &[&Change], due: &[Due]) -> Result<Committed> {
        let (node, last_in_blocks) = (i64::from(self.node.number), self.last_in_blocks);
        let mut transaction = self.begin().await?;
        let repeats = transaction.record_receipts(changes).await?;
        let fresh = changes.iter().zip(&repeats).filter(|(_, repeat)| repeat.is_none());
        let changes: Vec<&Change> = fresh.map(|(change, _)| *change).collect();
        transaction.write_state(&changes).await?;
        transaction.write_runs(&changes).await?;
        let finished = changes.iter().flat_map(|change| &change.finished).map(|row| row.run.id);
        transaction.touch_blocks(&finished.filter(|id| *id <= last_in_blocks).collect::<Vec<_>>()).await?;
        transaction.count(&changes, node).await?;
        let mut pages = Vec::with_capacity(due.len());
        for due in due {
            pages.push(transaction.take_due(due).await?);
        }
        transaction.commit().await?;
        Ok(Committed { repeats, pages })
    }
}

fn all<'a, T>(changes: &[&'a Change], part: fn(&'a Change) -> &'a Vec<T>) -> Vec<&'a T> {
    changes.iter().flat_map(|change| part(change)).collect()
}

impl Transaction<'_> {
    async fn record_receipts(&mut self, changes: &[&Change]) -> Result<Vec<Option<Repeat>>> {
        let now = now_millis();
        let sql = "SELECT key, flow_id FROM receipts WHERE expires_at > ? AND key IN ({?})";
        let offered = all(changes, |change| &change.receipts);
        let mut known: HashMap<Key, Id> = HashMap::default();
        for row in self.fetch_rows(sql, || args![now], &offered, |args, receipt| args.with(receipt.key)).await? {
            known.extend(row.key(0)?.zip(Some(row.id(1)?)));
        }
        let mut new: Vec<&Receipt> = vec![];
        let repeats = changes.iter().map(|change| {
            let repeat = change
                .receipts
                .iter()
                .find_map(|receipt| Some(Repeat { key: receipt.key, flow: *known.get(&receipt.key)? }));
            if repeat.is_none() {
                known.extend(change.receipts.iter().map(|receipt| (receipt.key, receipt.flow)));
                new.extend(&change.receipts);
            }
            repeat
        });
        let repeats = repeats.collect();
        let sql = "DELETE FROM receipts WHERE expires_at <= ? AND key IN ({?})";
        self.execute_rows(sql, || args![now], &new, |args, receipt| args.with(receipt.key)).await?;
        let sql = "INSERT INTO receipts (key, flow_id, expires_at) VALUES {(?, ?, ?)}";
        self.execute_rows(sql, Args::default, &new, |args, new| args.with(new.key).with(new.flow).with(new.expires_at))
            .await?;
        Ok(repeats)
    }

    async fn write_state(&mut self, changes: &[&Change]) -> Result<()> {
        let released = all(changes, |change| &change.released);
        self.execute_rows("DELETE FROM receipts WHERE key IN ({?})", Args::default, &released, |args, key| {
            args.with(**key)
        })
        .await?;
        for change in changes {
            if let Some((port, checkpoint)) = &change.checkpoint {
                self.execute("UPDATE ports SET checkpoint = ? WHERE id = ?", args![checkpoint.as_str(), *port]).await?;
            }
            if let Some(new) = &change.variables {
                let sql = "UPDATE applications SET variables = ?, variables_version = variables_version + 1
                           WHERE id = ? AND variables_version = ?";
                if self.execute(sql, args![&to_json(&new.values), new.application, new.version]).await? != 1 {
                    return Err(Error::Conflict);
                }
            }
        }
        Ok(())
    }

    async fn write_runs(&mut self, changes: &[&Change]) -> Result<()> {
        let (lease, removed) = (self.lease, all(changes, |change| &change.removed));
        for status in [Status::Waiting, Status::Error, Status::Suspended] {
            let ids: Vec<Id> = removed.iter().filter(|run| run.status == status).map(|run| run.id).collect();
            let sql = "DELETE FROM pending WHERE owner = ? AND status = ? AND id IN ({?})";
            if self.execute_rows(sql, || args![lease, status], &ids, |args, id| args.with(*id)).await?
                != ids.len() as u64
            {
                return Err(Error::Conflict);
            }
        }

        let pending = all(changes, |change| &change.pending);
        let sql =
            "INSERT INTO pending (id, port_id, status, flow_id, parent_id, message_type, error, terms, owner, due_at,
                   ordering_key, position, message_id, size, refused, interrupted, progress, cause)
                   VALUES {(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)}";
        self.execute_rows(sql, Args::default, &pending, |args, row| {
            let args =
                with_run(args, &row.run).with(row.owned.then_some(lease)).with(row.due_at).with(row.ordering_key);
            args.with(row.position)
                .with(row.message)
                .with(row.size as i64)
                .with(row.refused)
                .with(row.interrupted)
                .with(&row.progress)
                .with(row.run.error.as_deref().filter(|_| row.run.status.is_held()).map(cause_of))
        })
        .await?;

        // Before the inserts, which can then use the freed pages.
        let unneeded: Vec<Id> = removed.iter().filter_map(|run| run.message).collect();
        let sql = "DELETE FROM messages WHERE id IN ({?}) AND NOT EXISTS (SELECT 1 FROM pending
                   WHERE pending.id BETWEEN messages.first_run AND messages.last_run AND pending.message_id = messages.id)";
        self.execute_rows(sql, Args::default, &unneeded, |args, id| args.with(*id)).await?;
        let sql =
            "INSERT INTO messages (id, first_run, last_run, envelope, content_type, body) VALUES {(?, ?, ?, ?, ?, ?)}";
        let messages = all(changes, |change| &change.messages);
        self.execute_rows(sql, Args::default, &messages, |args, row| {
            let (args, bytes) =
                (args.with(row.id).with(row.runs.0).with(row.runs.1).with(&row.envelope), row.body.bytes());
            args.with(row.body.content_type().map(|text| text.as_str())).with(&bytes[..bytes.len().min(PART)])
        })
        .await?;
        for row in messages {
            self.add_parts(row.id, row.body.bytes()).await?;
        }

        let sql = "INSERT INTO finished (id, port_id, status, flow_id, parent_id, message_type, error, terms, steps)
                   VALUES {(?, ?, ?, ?, ?, ?, ?, ?, ?)}";
        let finished = all(changes, |change| &change.finished);
        self.execute_rows(sql, Args::default, &finished, |args, row| with_run(args, &row.run).with(&row.steps)).await?;
        let sql = "INSERT INTO step_bodies (run_id, step, envelope, content_type, body) VALUES {(?, ?, ?, ?, ?)}
                   ON CONFLICT (run_id, step) DO UPDATE
                   SET envelope = excluded.envelope, content_type = excluded.content_type, body = excluded.body";
        self.execute_rows(sql, Args::default, &all(changes, |change| &change.step_bodies), |args, row| {
            with_body(args.with(row.run).with(row.step as i64).with(row.envelope.as_ref()), &row.body)
        })
        .await?;

        let left = removed.iter().filter_map(|run| Some((run.port, run.ordering_key?)));
        let joined = pending.iter().filter_map(|row| Some((row.run.port, row.ordering_key?)));
        let keys: HashSet<_> = left.chain(joined).collect();
        self.advance_keys(&keys.into_iter().collect::<Vec<_>>()).await
    }

    /// Makes the first run of each ordering key due, unless it is held. The others are not, so they cost no memory and
    /// cannot overtake it.
    pub(crate) async fn advance_keys(&mut self, keys: &[(PortId, Key)]) -> Result<()> {
        let sql = "UPDATE pending SET due_at = ? WHERE due_at IS NULL AND status = 0 AND id IN (
                   SELECT (SELECT id FROM pending WHERE port_id = keys.column1 AND ordering_key = keys.column2
                           ORDER BY position, id LIMIT 1)
                   FROM (VALUES {(?, ?)}) AS keys)";
        let now = now_millis();
        self.execute_rows(sql, || args![now], keys, |args, (port, key)| args.with(*port).with(*key)).await.map(drop)
    }

    async fn count(&mut self, changes: &[&Change], node: i64) -> Result<()> {
        let mut deltas: HashMap<(PortId, Status), i64> = HashMap::default();
        for change in changes {
            let added = change.pending.iter().map(|row| &row.run).chain(change.finished.iter().map(|row| &row.run));
            let added = added
                .map(|run| (run.port, run.status))
                .chain(change.untracked.iter().map(|(_, port)| (*port, Status::Completed)));
            added.for_each(|key| *deltas.entry(key).or_default() += 1);
            change.removed.iter().for_each(|run| *deltas.entry((run.port, run.status)).or_default() -= 1);
        }
        let deltas: Vec<_> = deltas.into_iter().filter(|(_, delta)| *delta != 0).collect();
        let sql = "INSERT INTO ledger (port_id, status, node, runs) VALUES {(?, ?, ?, ?)}
                   ON CONFLICT (port_id, status, node) DO UPDATE SET runs = ledger.runs + excluded.runs";
        let bind = |args: Args, ((port, status), delta): &((PortId, Status), i64)| {
            args.with(*port).with(*status).with(node).with(*delta)
        };
        self.execute_rows(sql, Args::default, &deltas, bind).await.map(drop)
    }
}

fn with_run(args: Args, run: &RunInfo) -> Args {
    let args = args.with(run.id).with(run.port).with(run.status).with(run.flow).with(run.parent);
    args.with(run.message_type.as_deref()).with(run.error.as_deref()).with(&run.terms.0)
}

fn with_body(args: Args, body: &model::Body) -> Args {
    args.with(body.content_type().map(|text| text.as_str())).with(&body.bytes()[..])
}
