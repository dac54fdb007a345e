//! Moves secrets out of a document before it is stored or shown, and back in before it is compiled.

use serde_json::Map;

use crate::Json;

/// The keys of an authentication that hold a [`super::Secret`].
const SECRET_KEYS: [&str; 6] = ["client_secret", "key", "passphrase", "password", "private_key", "token"];

/// Removes the secrets, and returns them by authentication, each with its `type`.
pub fn take(document: &mut Json) -> Json {
    let taken = authentications(document).map(|(name, fields)| {
        let mut secrets: Map<_, _> = SECRET_KEYS.iter().filter_map(|key| fields.shift_remove_entry(*key)).collect();
        secrets.extend(fields.get("type").map(|kind| ("type".into(), kind.clone())));
        (name.clone(), Json::Object(secrets))
    });
    Json::Object(taken.collect())
}

/// Fills in, from what [`take`] returned, the secrets that `document` leaves out.
pub fn restore(document: &mut Json, secrets: &Json) {
    for (name, fields) in authentications(document) {
        let Some(Json::Object(known)) = secrets.get(name).filter(|known| known.get("type") == fields.get("type"))
        else {
            continue;
        };
        for (key, value) in known {
            if fields.get(key).is_none_or(Json::is_null) {
                fields.insert(key.clone(), value.clone());
            }
        }
    }
}

/// Gives each secret that is needed and left out a value, so that an exported document can be checked.
pub fn stand_in(document: &mut Json) {
    for (_, fields) in authentications(document) {
        if fields.get("type").is_some_and(|kind| kind == "pgp" || kind == "certificate" || kind == "ssh_key") {
            fields.entry("private_key").or_insert("${private_key}".into());
        }
        while let Err(error) = serde_json::from_value::<super::Authentication>(fields.clone().into())
            && let Some(key) = SECRET_KEYS.iter().find(|key| error.to_string() == format!("missing field `{key}`"))
        {
            fields.insert((*key).into(), "stand-in".into());
        }
    }
}

/// Whether this key of an authentication holds a secret.
pub fn is_secret(key: &str) -> bool {
    SECRET_KEYS.contains(&key)
}

fn authentications(document: &mut Json) -> impl Iterator<Item = (&String, &mut Map<String, Json>)> {
    let all = document.get_mut("authentications").and_then(Json::as_object_mut).into_iter().flatten();
    all.filter_map(|(name, fields)| Some((name, fields.as_object_mut()?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Authentication;

    #[test]
    fn every_secret_field_is_listed() {
        fn secret_fields(schema: &Json, found: &mut Vec<String>) {
            for (key, value) in schema.as_object().into_iter().flatten() {
                if [&value["$ref"], &value["anyOf"][0]["$ref"]].iter().any(|to| *to == "#/$defs/Secret") {
                    found.push(key.clone());
                }
                secret_fields(value, found);
            }
            schema.as_array().into_iter().flatten().for_each(|item| secret_fields(item, found));
        }
        let mut found = vec![];
        secret_fields(schemars::schema_for!(Authentication).as_value(), &mut found);
        found.sort();
        found.dedup();
        let mut listed = SECRET_KEYS.to_vec();
        listed.sort();
        assert_eq!(found, listed);
    }
}
