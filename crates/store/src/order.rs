//! The order of an ordered port's runs.

use std::collections::BTreeMap;

use foldhash::HashMap;
use model::Id;

use crate::sql::{Transaction, args};
use crate::{Change, Key, PortId, Result, now_millis};

impl Transaction<'_> {
    /// Gives new ordered runs their places, in commit order. By its id, a run could slip in ahead of one that has
    /// started already, and the two would be sent side by side. The port's row is also the lock under which one node at
    /// a time changes that port's order.
    pub(crate) async fn place_in_order(&mut self, changes: &[&Change]) -> Result<HashMap<Id, Id>> {
        let mut new: BTreeMap<PortId, Vec<Id>> = BTreeMap::new();
        for change in changes {
            for row in change.pending.iter().filter(|row| row.ordering_key.is_some()) {
                let is_new = row.position == row.run.id && change.removed.iter().all(|old| old.id != row.run.id);
                new.entry(row.run.port).or_default().extend(is_new.then_some(row.run.id));
            }
            for old in change.removed.iter().filter(|old| old.ordering_key.is_some()) {
                new.entry(old.port).or_default();
            }
        }
        let (shared, mut positions) = (self.is_shared(), HashMap::default());
        for (port, runs) in new.into_iter().filter(|(_, runs)| shared || !runs.is_empty()) {
            // A backlog from before the port was ordered has its ids as places, so no place is below a run's id.
            let (floor, count) = (runs.iter().max().copied().unwrap_or_default(), runs.len() as i64);
            let sql = "UPDATE ports SET last_position = CASE WHEN last_position > ? THEN last_position ELSE ? END + ?
                       WHERE id = ? RETURNING last_position";
            let last: i64 = self.fetch(sql, args![floor, floor, count, port]).await?[0].get(0)?;
            positions.extend(runs.into_iter().zip((last - count + 1..).map(Id)));
        }
        Ok(positions)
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
}
