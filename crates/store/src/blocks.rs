//! The search index over finished runs.
//!
//! An index entry for each promoted value would put random keys on the commit path. Instead, a few thousand runs at a
//! time get one Bloom filter, built later from committed rows, and a search reads only the blocks that may hold a match.

use foldhash::HashSet;
use model::Id;
use serde_json::value::RawValue;

use crate::sql::{Args, Row, Transaction, args, damaged};
use crate::{Error, Filter, Result, Store, Terms, Writer};

const BLOCK_RUNS: i64 = 4096;
/// About one block in a thousand is read in vain.
const BITS_PER_TERM: usize = 16;
const PROBES: u64 = 8;
const FILTERS_PER_READ: i64 = 64;

/// A block whose filter is missing or out of date.
#[derive(Debug, Clone, Copy)]
pub struct Stale {
    first: Id,
    last: Id,
    changes: i64,
}

/// Finds the ranges of ids that may hold runs which pass a filter, newest first.
pub(crate) struct Ranges {
    terms: Vec<u64>,
    /// Everything from here up has been handed out.
    below: Id,
    floor: Id,
    ready: std::vec::IntoIter<(Id, Id)>,
}

impl Store {
    /// Where the next block would end, if enough runs that started before `before` have finished to fill it.
    pub async fn next_block(&self, before: Id) -> Result<Option<Id>> {
        let sql = "SELECT id FROM finished WHERE id > (SELECT coalesce(max(last_id), 0) FROM blocks) AND id < ?
                   ORDER BY id LIMIT 1 OFFSET ?";
        self.readers.fetch(sql, args![before, BLOCK_RUNS - 1]).await?.first().map(|row| row.id(0)).transpose()
    }

    pub async fn stale_blocks(&self) -> Result<Vec<Stale>> {
        let sql = "SELECT first_id, last_id, b.changes FROM blocks AS b LEFT JOIN block_filters AS f USING (last_id)
                   WHERE f.changes IS DISTINCT FROM b.changes";
        let read = |row: &Row| Ok(Stale { first: row.id(0)?, last: row.id(1)?, changes: row.get(2)? });
        self.readers.fetch(sql, args![]).await?.iter().map(read).collect()
    }

    /// The runs are read after `block.changes` was, so the filter has seen at least that many.
    pub async fn build_filter(&self, block: Stale) -> Result<Vec<u8>> {
        // Two long texts, since a row at a time would cost several times as much.
        let sql = "SELECT a.name, p.name, status, message_type, terms, flows FROM (
                       SELECT port_id, status, message_type, string_agg(terms, ',') AS terms, string_agg(CAST(flow_id AS TEXT), ',') AS flows
                       FROM finished WHERE id BETWEEN ? AND ? GROUP BY port_id, status, message_type
                   ) AS kinds JOIN ports AS p ON p.id = port_id JOIN applications AS a ON a.id = application_id";
        let mut terms: HashSet<u64> = HashSet::default();
        for row in self.readers.fetch(sql, args![block.first, block.last]).await? {
            let status = row.status(2)?.to_string();
            let kind = [Some(row.get(0)?), Some(row.get(1)?), Some(status.as_str()), row.get(3)?];
            terms.extend(
                (1..16).map(|chosen| {
                    kind_term(std::array::from_fn(|part| kind[part].filter(|_| chosen >> part & 1 == 1)))
                }),
            );
            let lists = format!("[{}]", row.get::<&str>(4)?);
            let pairs: Vec<Vec<&RawValue>> = serde_json::from_str(&lists).map_err(damaged)?;
            terms.extend(pairs.iter().flatten().map(|pair| hash(pair.get())));
            terms.extend(row.get::<&str>(5)?.split(',').map(hash));
        }
        let mut bits = vec![0; (terms.len() * BITS_PER_TERM).div_ceil(8).max(8)];
        let length = bits.len();
        terms.into_iter().flat_map(|term| probes(term, length)).for_each(|(byte, bit)| bits[byte] |= bit);
        Ok(bits)
    }
}

impl Writer {
    /// Starts the block that ends at `last`. It has no filter yet, so searches read all of it.
    pub async fn add_block(&mut self, last: Id) -> Result<()> {
        let mut transaction = self.begin_alone().await?;
        let sql = "INSERT INTO blocks (last_id, first_id, changes) SELECT ?, first_id, 0
                   FROM (SELECT coalesce(max(last_id), 0) + 1 AS first_id FROM blocks) AS next WHERE first_id <= ?";
        if transaction.execute(sql, args![last, last]).await? == 0 {
            return Err(Error::Conflict);
        }
        if transaction.is_shared() {
            transaction.execute("UPDATE fences SET last_in_blocks = ?", args![last]).await?;
        }
        transaction.commit().await?;
        self.last_in_blocks = last;
        Ok(())
    }

    pub async fn set_filter(&mut self, block: Stale, bits: &[u8]) -> Result<()> {
        let mut transaction = self.connection.begin().await?;
        let sql =
            "INSERT INTO block_filters (last_id, changes, bits) SELECT last_id, ?, ? FROM blocks WHERE last_id = ?
                   ON CONFLICT (last_id) DO UPDATE SET changes = excluded.changes, bits = excluded.bits";
        transaction.execute(sql, args![block.changes, bits, block.last]).await?;
        transaction.commit().await
    }
}

impl Transaction<'_> {
    /// Notes runs that have finished inside existing blocks.
    pub(crate) async fn touch_blocks(&mut self, late: &[Id]) -> Result<()> {
        let sql =
            "UPDATE blocks SET changes = changes + 1 WHERE last_id IN (SELECT last_id FROM blocks WHERE last_id IN (
                   SELECT (SELECT min(last_id) FROM blocks WHERE last_id >= late.column1) FROM (VALUES {(?)}) AS late)
                   /*pg ORDER BY last_id FOR UPDATE */)";
        self.execute_rows(sql, Args::default, late, |args, id| args.with(*id)).await.map(drop)
    }

    /// Drops the blocks whose runs are all forgotten. The last one stays, to mark where the next begins.
    pub(crate) async fn forget_blocks(&mut self, last: Id) -> Result<()> {
        let sql = "DELETE FROM blocks WHERE last_id <= ? AND last_id < (SELECT max(last_id) FROM blocks)";
        self.execute(sql, args![last]).await?;
        self.execute("DELETE FROM block_filters WHERE last_id < (SELECT min(last_id) FROM blocks)", args![]).await?;
        // A run that was held for long can still finish below them, and the first block must take it in.
        self.execute("UPDATE blocks SET first_id = 0 WHERE last_id = (SELECT min(last_id) FROM blocks)", args![])
            .await
            .map(drop)
    }
}

impl Ranges {
    /// `filter` has at most one Application and one status.
    pub fn new(filter: &Filter) -> Ranges {
        let status = filter.statuses.first().map(|status| status.to_string());
        let application = filter.applications.as_ref().and_then(|names| names.first()).map(String::as_str);
        let kind = [application, filter.port.as_deref(), status.as_deref(), filter.message_type.as_deref()];
        let terms = filter.terms.iter().map(|(name, value)| hash(&Terms::needle(name, value)));
        let terms = terms
            .chain(filter.flow.map(|flow| hash(&flow.0.to_string())))
            .chain((kind != [None; 4]).then(|| kind_term(kind)));
        let (floor, below) = filter.id_range();
        Ranges { terms: terms.collect(), below, floor, ready: vec![].into_iter() }
    }

    /// The first id of the next range, and the one after its last.
    pub async fn next(&mut self, snapshot: &mut Transaction<'_>) -> Result<Option<(Id, Id)>> {
        while self.ready.len() == 0 && self.below > self.floor {
            let sql = "SELECT first_id, b.last_id, CASE WHEN f.changes = b.changes THEN bits END FROM blocks AS b
                       LEFT JOIN block_filters AS f USING (last_id) WHERE first_id < ? ORDER BY b.last_id DESC LIMIT ?";
            let mut found = vec![];
            let blocks = snapshot.fetch(sql, args![self.below, FILTERS_PER_READ]).await?;
            for block in &blocks {
                let (first, end) = (block.id(0)?, Id(block.id(1)?.0 + 1));
                // The newest runs are in no block yet.
                found.extend((end < self.below).then_some((end, self.below)));
                let may_hold = |bits: &[u8]| {
                    self.terms
                        .iter()
                        .flat_map(|term| probes(*term, bits.len()))
                        .all(|(byte, bit)| bits[byte] & bit != 0)
                };
                found.extend(
                    block.get::<Option<&[u8]>>(2)?.is_none_or(may_hold).then_some((first, end.min(self.below))),
                );
                self.below = first;
            }
            if blocks.is_empty() {
                found.push((self.floor, std::mem::replace(&mut self.below, self.floor)));
            }
            self.ready = found.into_iter();
        }
        Ok(self.ready.next().filter(|(_, end)| *end > self.floor).map(|(first, end)| (first.max(self.floor), end)))
    }
}

/// Each combination is a term of its own, since a common port and a common status may still be rare together.
fn kind_term(parts: [Option<&str>; 4]) -> u64 {
    hash(&parts.map(Option::unwrap_or_default).join("\n"))
}

/// FNV-1a with a final mix. Filters are stored, so this can never change.
fn hash(text: &str) -> u64 {
    let hash = text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
    let hash = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    hash ^ hash >> 29
}

fn probes(term: u64, bytes: usize) -> impl Iterator<Item = (usize, u8)> {
    let position =
        move |probe: u64| term.wrapping_add(probe.wrapping_mul(term.rotate_left(32) | 1)) % (bytes as u64 * 8);
    (0..PROBES).map(position).map(|bit| ((bit / 8) as usize, 1 << (bit % 8)))
}
