//! What differs between two documents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::secrets;
use crate::{Json, Location};

/// One value that was added, removed or changed. A secret is never shown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// Such as `ports.Out.subscription`.
    pub path: String,
    /// Null if it was added.
    pub before: Option<Json>,
    /// Null if it was removed.
    pub after: Option<Json>,
}

/// Both documents may hold their secrets.
pub fn differences(before: &Json, after: &Json) -> Vec<Difference> {
    let mut found = vec![];
    compare(Some(before), Some(after), &Location::default(), &mut found);
    found
}

fn compare(before: Option<&Json>, after: Option<&Json>, location: &Location, found: &mut Vec<Difference>) {
    let is_sequence = location.0.last().is_some_and(|key| key == "open_variables" || key == "close_variables");
    match (before, after) {
        (Some(Json::Object(old)), Some(Json::Object(new))) if !is_sequence => {
            let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
            keys.for_each(|key| compare(old.get(key), new.get(key), &location.at(key), found));
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) if old.len() == new.len() => {
            old.iter()
                .zip(new)
                .enumerate()
                .for_each(|(at, (old, new))| compare(Some(old), Some(new), &location.at(at), found));
        }
        // Assignments run in the order written, which equality does not look at.
        _ if before == after && (!is_sequence || before.map(Json::to_string) == after.map(Json::to_string)) => {}
        _ => {
            let shown = |value: Option<&Json>| value.map(|value| masked(value, location));
            found.push(Difference { path: location.to_string(), before: shown(before), after: shown(after) });
        }
    }
}

fn masked(value: &Json, location: &Location) -> Json {
    match (location.0.as_slice(), value) {
        ([section, ..], _) if section != "authentications" => value.clone(),
        ([_, _, key, ..], _) if secrets::is_secret(key) => "(secret)".into(),
        (_, Json::Object(entries)) => {
            entries.iter().map(|(key, value)| (key.clone(), masked(value, &location.at(key)))).collect()
        }
        _ => value.clone(),
    }
}
