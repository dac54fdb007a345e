//! W3C Trace Context, which a flow carries from the request that began it to every request that it makes.

use serde::{Deserialize, Serialize};

use crate::Context;

/// The flags `sampled` and `random`. Any other must be sent as zero.
const KNOWN_FLAGS: u8 = 0b11;
/// The recommendation asks that at least this much of a `tracestate` is passed on.
const LONGEST_STATE: usize = 512;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// 32 hex digits.
    pub id: String,
    pub flags: u8,
    /// The `tracestate`, which may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub state: String,
}

impl Trace {
    /// Reads the headers that an adapter saw. A `traceparent` that is not valid is ignored, and its `tracestate` too.
    pub fn of(context: &Context) -> Option<Trace> {
        let mut parents = context.all("Header.traceparent");
        let mut fields = parents.next().filter(|_| parents.next().is_none())?.trim().split('-');
        let is_hex = |field: &str| field.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        let mut field = |digits: usize| fields.next().filter(|field| field.len() == digits && is_hex(field));
        let (version, id, parent, flags) = (field(2)?, field(32)?, field(16)?, field(2)?);
        let is_zero = |field: &str| field.bytes().all(|digit| digit == b'0');
        // Only a later version may have more fields.
        if version == "ff" || version == "00" && fields.next().is_some() || is_zero(id) || is_zero(parent) {
            return None;
        }
        let mut state = String::new();
        for entry in context.all("Header.tracestate").flat_map(|list| list.split(',')).map(str::trim) {
            let is_valid = entry.contains('=') && entry.bytes().all(|byte| matches!(byte, b' '..=b'~'));
            let comma = if state.is_empty() { "" } else { "," };
            if is_valid && state.len() + comma.len() + entry.len() <= LONGEST_STATE {
                state.extend([comma, entry]);
            }
        }
        Some(Trace { id: id.into(), flags: u8::from_str_radix(flags, 16).ok()? & KNOWN_FLAGS, state })
    }

    /// The `traceparent` of the send with this [`crate::adapter::Outgoing::key`]. Half a UUID is never all zeros.
    pub fn parent(&self, key: uuid::Uuid) -> String {
        format!("00-{}-{:016x}-{:02x}", self.id, key.as_u64_pair().1, self.flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

    fn read(parents: &[&str], states: &[&str]) -> Option<Trace> {
        let mut context = Context::default();
        parents.iter().for_each(|parent| context.push("Header.TraceParent", parent));
        states.iter().for_each(|state| context.push("Header.tracestate", state));
        Trace::of(&context)
    }

    #[test]
    fn only_one_valid_parent_counts() {
        let later = format!("cc{}ff-more", &PARENT[2..53]);
        assert_eq!(read(&[&later], &[]).map(|trace| (trace.id, trace.flags)), Some((PARENT[3..35].into(), 3)));
        let zeroed = |part: &str| PARENT.replace(part, &"0".repeat(part.len()));
        let wrong = [PARENT.to_uppercase(), format!("{PARENT}-00"), format!("ff{}", &PARENT[2..]), PARENT[..54].into()];
        for parent in wrong.into_iter().chain([zeroed(&PARENT[3..35]), zeroed(&PARENT[36..52])]) {
            assert_eq!(read(&[&parent], &["a=1"]), None, "{parent}");
        }
        assert_eq!(read(&[PARENT, PARENT], &[]), None);
    }

    #[test]
    fn the_state_is_joined_and_cut_by_whole_entries() {
        let long = format!("long={}", "x".repeat(510));
        assert_eq!(read(&[PARENT], &["a=1, b=2,,", &long, "c=3"]).unwrap().state, "a=1,b=2,c=3");
    }
}
