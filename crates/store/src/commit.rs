//! Group commit: many changes in one transaction, a statement for each table.

use std::collections::BTreeMap;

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
        let node = i64::from(self.node.number);
        loop {
            let (mut transaction, last_in_blocks) = self.begin_fenced().await?;
            let written = transaction.write(changes, due, node, last_in_blocks).await;
            match transaction.end(written).await {
                // The other node has got through, so this ends.
                Err(Error::Contended(cause)) => tracing::debug!("a commit is tried again: {cause}"),
                done => return done,
            }
        }
    }
}

fn all<'a, T>(changes: &[&'a Change], part: fn(&'a Change) -> &'a Vec<T>) -> Vec<&'a T> {
    changes.iter().flat_map(|change| part(change)).collect()
}

impl Transaction<'_> {
    /// Nodes lock rows in the order of these steps, and within a step in the order of their keys.
    async fn write(&mut self, changes: &[&Change], due: &[Due], node: i64, last_in_blocks: Id) -> Result<Committed> {
        let repeats = self.record_receipts(changes).await?;
        let numbered: Vec<_> = changes.iter().copied().enumerate().filter(|(at, _)| repeats[*at].is_none()).collect();
        self.write_state(&numbered).await?;
        self.write_callers(&numbered).await?;
        let changes: Vec<&Change> = numbered.into_iter().map(|(_, change)| change).collect();
        self.write_runs(&changes).await?;
        self.count(&changes, node).await?;
        let mut pages = Vec::with_capacity(due.len());
        for due in due {
            pages.push(self.take_due(due).await?);
        }
        let finished = changes.iter().flat_map(|change| &change.finished).map(|row| row.run.id);
        self.touch_blocks(&finished.filter(|id| *id <= last_in_blocks).collect::<Vec<_>>()).await?;
        Ok(Committed { repeats, pages })
    }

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
        new.sort_by_key(|receipt| receipt.key);
        let sql = "DELETE FROM receipts WHERE expires_at <= ? AND key IN ({?})";
        self.execute_rows(sql, || args![now], &new, |args, receipt| args.with(receipt.key)).await?;
        let sql = "INSERT INTO receipts (key, flow_id, expires_at) VALUES {(?, ?, ?)} ON CONFLICT DO NOTHING";
        let bind = |args: Args, new: &&Receipt| args.with(new.key).with(new.flow).with(new.expires_at);
        if self.execute_rows(sql, Args::default, &new, bind).await? < new.len() as u64 {
            return Err(Error::Contended("another node has just stored one of the keys".into()));
        }
        Ok(repeats)
    }

    async fn write_state(&mut self, changes: &[(usize, &Change)]) -> Result<()> {
        let released: Vec<_> = changes.iter().flat_map(|(_, change)| &change.released).collect();
        let sql = "DELETE FROM receipts WHERE key IN ({?})";
        self.execute_rows(sql, Args::default, &released, |args, key| args.with(**key)).await?;
        // Only a port's last one counts.
        let checkpoints: BTreeMap<_, _> = changes
            .iter()
            .filter_map(|(_, change)| change.checkpoint.as_ref())
            .map(|(port, text)| (*port, text))
            .collect();
        for (port, checkpoint) in checkpoints {
            self.execute("UPDATE ports SET checkpoint = ? WHERE id = ?", args![checkpoint.as_str(), port]).await?;
        }
        let mut written: Vec<_> =
            changes.iter().filter_map(|(at, change)| Some((*at, change.variables.as_ref()?))).collect();
        written.sort_by_key(|(_, new)| new.application.0);
        for (change, new) in written {
            let sql = "UPDATE applications SET variables = ?, variables_version = variables_version + 1
                       WHERE id = ? AND variables_version = ?";
            if self.execute(sql, args![&to_json(&new.values), new.application, new.version]).await? != 1 {
                return Err(Error::Overtaken { change, caller: None });
            }
        }
        Ok(())
    }

    async fn write_runs(&mut self, changes: &[&Change]) -> Result<()> {
        let (lease, removed) = (self.lease, all(changes, |change| &change.removed));
        let positions = self.place_in_order(changes).await?;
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
        self.insert_rows(sql, &pending, |args, row| {
            let args =
                with_run(args, &row.run).with(row.owned.then_some(lease)).with(row.due_at).with(row.ordering_key);
            args.with(positions.get(&row.run.id).copied().unwrap_or(row.position))
                .with(row.message)
                .with(row.size as i64)
                .with(row.refused)
                .with(row.interrupted)
                .with(&row.progress)
                .with(row.run.error.as_deref().filter(|_| row.run.status.is_held()).map(cause_of))
        })
        .await?;

        // Before the inserts, which can then use the freed pages.
        self.remove_messages(removed.iter().filter_map(|run| run.message).collect()).await?;
        self.remove_parts(&removed).await?;
        let sql = "INSERT INTO messages (id, first_run, last_run, envelope, packed, content_type, body)
                   VALUES {(?, ?, ?, ?, ?, ?, ?)}";
        let messages = all(changes, |change| &change.messages);
        self.insert_rows(sql, &messages, |args, row| {
            let (args, bytes) = (
                args.with(row.id).with(row.runs.0).with(row.runs.1).with(&row.envelope).with(row.is_packed),
                row.body.bytes(),
            );
            args.with(row.body.content_type().map(|text| text.as_str())).with(bytes.slice(..bytes.len().min(PART)))
        })
        .await?;
        for row in messages {
            self.add_parts(row.id, row.body.bytes()).await?;
        }

        let sql = "INSERT INTO finished (id, port_id, status, flow_id, parent_id, message_type, error, terms, steps)
                   VALUES {(?, ?, ?, ?, ?, ?, ?, ?, ?)}";
        let finished = all(changes, |change| &change.finished);
        self.insert_rows(sql, &finished, |args, row| with_run(args, &row.run).with(&row.steps)).await?;
        let sql = "INSERT INTO step_bodies (run_id, step, envelope, content_type, body) VALUES {(?, ?, ?, ?, ?)}
                   ON CONFLICT (run_id, step) DO UPDATE
                   SET envelope = excluded.envelope, content_type = excluded.content_type, body = excluded.body";
        self.insert_rows(sql, &all(changes, |change| &change.step_bodies), |args, row| {
            args.with(row.run).with(row.step as i64).with(row.envelope.as_ref()).with_body(&row.body)
        })
        .await?;

        let left = removed.iter().filter_map(|run| Some((run.port, run.ordering_key?)));
        let joined = pending.iter().filter_map(|row| Some((row.run.port, row.ordering_key?)));
        let keys: HashSet<_> = left.chain(joined).collect();
        self.advance_keys(&keys.into_iter().collect::<Vec<_>>()).await
    }

    /// Deletes those that no run needs any more.
    async fn remove_messages(&mut self, mut ids: Vec<Id>) -> Result<()> {
        const REMOVE: &str = "DELETE FROM messages WHERE id IN ({?}) AND NOT EXISTS (SELECT 1 FROM pending
            WHERE pending.id BETWEEN messages.first_run AND messages.last_run AND pending.message_id = messages.id)";
        ids.sort_unstable();
        ids.dedup();
        let bind = |args: Args, id: &Id| args.with(*id);
        if self.execute_rows(REMOVE, Args::default, &ids, bind).await? < ids.len() as u64 && self.is_shared() {
            // Two nodes that end a message's last two runs at once each still see the other's. So they take turns.
            let sql = "SELECT 1 FROM messages WHERE id IN ({?}) AND first_run <> last_run ORDER BY id FOR UPDATE";
            if self.execute_rows(sql, Args::default, &ids, bind).await? > 0 {
                self.execute_rows(REMOVE, Args::default, &ids, bind).await?;
            }
        }
        Ok(())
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
        self.insert_rows(sql, &deltas, bind).await?;
        match self.is_shared().then(|| changes.iter().map(|change| change.tracked_bytes()).sum()) {
            Some(bytes @ 1..) => self.add_tracked_bytes(node, bytes).await,
            _ => Ok(()),
        }
    }
}

fn with_run(args: Args, run: &RunInfo) -> Args {
    let args = args.with(run.id).with(run.port).with(run.status).with(run.flow).with(run.parent);
    args.with(run.message_type.as_deref()).with(run.error.as_deref()).with(&run.terms.0)
}
