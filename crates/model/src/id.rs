//! Ids of runs, flows and messages.

use std::fmt;
use std::sync::atomic::{AtomicI64, AtomicU8, Ordering};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Microseconds since 2025, then one byte for the node. So ids sort by time, need no coordination, and append to an
/// index. Users see 16 hex digits, since JSON readers would round the number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub i64);

const EPOCH_MICROS: i64 = 1_735_689_600_000_000;
const NODE_BITS: u32 = 8;

/// Hands out one node's ids, each greater than the last even when the clock steps back.
#[derive(Debug)]
pub struct Ids {
    node: AtomicU8,
    tick: AtomicI64,
}

impl Id {
    /// The least id that `time` can have.
    pub fn at(time: Timestamp) -> Id {
        Id((time.as_microsecond() - EPOCH_MICROS).clamp(0, i64::MAX >> NODE_BITS) << NODE_BITS)
    }

    pub fn time(self) -> Timestamp {
        Timestamp::from_microsecond((self.0 >> NODE_BITS) + EPOCH_MICROS).unwrap_or_default()
    }
}

impl Ids {
    pub fn new(node: u8, after: Id) -> Ids {
        Ids { node: node.into(), tick: AtomicI64::new(after.0 >> NODE_BITS) }
    }

    pub fn renumber(&self, node: u8, after: Id) {
        self.node.store(node, Ordering::Relaxed);
        self.pass(after);
    }

    /// Makes later ids greater than one from another node, whose clock may be ahead.
    pub fn pass(&self, id: Id) {
        self.tick.fetch_max(id.0 >> NODE_BITS, Ordering::Relaxed);
    }

    pub fn next(&self) -> Id {
        let now = Id::at(Timestamp::now()).0 >> NODE_BITS;
        let advance = |last: i64| now.max(last + 1);
        let tick = advance(self.tick.update(Ordering::Relaxed, Ordering::Relaxed, advance));
        Id(tick << NODE_BITS | i64::from(self.node.load(Ordering::Relaxed)))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl std::str::FromStr for Id {
    type Err = String;

    fn from_str(text: &str) -> Result<Id, String> {
        let number = i64::from_str_radix(text, 16).ok().filter(|number| *number >= 0);
        number.map(Id).ok_or_else(|| format!("{} is not an id, which is 16 hex digits", expr::quote(text)))
    }
}

impl Serialize for Id {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Id, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for Id {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Id".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "pattern": "^[0-7][0-9a-f]{15}$"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_grow_past_stored_ones_that_are_ahead_of_the_clock() {
        let stored = Id::at(Timestamp::now() + jiff::SignedDuration::from_hours(1));
        let ids = Ids::new(7, stored);
        let (first, second) = (ids.next(), ids.next());
        assert!(stored < first && first < second);
        assert_eq!(first.0 & 0xff, 7);
        assert_eq!(first.to_string().parse(), Ok(first));
    }
}
