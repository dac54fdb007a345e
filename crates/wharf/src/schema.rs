//! `wharf schema`: the JSON Schema of `application.yaml`, for editors.

use model::adapter::Kind;
use serde_json::{Value, json};

pub fn document() -> Value {
    let (adapters, _) = adapters::catalogue(adapters::Settings { file_roots: vec![] });
    let mut schema: Value = schemars::schema_for!(model::document::Application).into();
    let of_components = json!({
        "label": {"type": "string", "description": "Names it in errors, and in a port's own `settings`."},
        "when": {"type": "string", "description": "An expression. The component is skipped unless it holds."},
        "message_type": {"type": "string", "description": "The type of what it gives."},
    });
    let definitions = &mut schema["$defs"];
    let receiver = choice(definitions, "Receive", &adapters.receivers, &json!({}));
    let sender = choice(definitions, "Send", &adapters.senders, &json!({}));
    let component = choice(definitions, "Component", stages::components::kinds(), &of_components);
    definitions["Pipeline"]["properties"]["components"]["items"] = component;
    let port = &mut definitions["Port"];
    port["if"] = json!({"properties": {"type": {"const": "receive"}}});
    port["then"] = json!({"properties": {"adapter": receiver}});
    port["else"] = json!({"properties": {"adapter": sender, "backup_adapter": sender}});
    loosen(&mut schema);
    schema
}

/// The settings of whichever of `kinds` a `use` names. `shared` are those that all of them take.
fn choice<T: ?Sized>(definitions: &mut Value, group: &str, kinds: &[Kind<T>], shared: &Value) -> Value {
    let cases = kinds.iter().map(|kind| {
        let name = format!("{group}.{}", kind.name);
        let text = (kind.schema)().as_value().to_string().replace("\"#/$defs/", &format!("\"#/$defs/{name}/$defs/"));
        let mut settings: Value = serde_json::from_str(&text).expect("only the text of references has changed");
        settings.as_object_mut().and_then(|keys| keys.shift_remove("$schema"));
        settings["properties"]["use"] = json!({"description": settings["description"]});
        for (key, setting) in shared.as_object().into_iter().flatten() {
            settings["properties"][key] = setting.clone();
        }
        definitions[&name] = settings;
        json!({"if": {"properties": {"use": {"const": kind.name}}, "required": ["use"]}, "then": {"$ref": format!("#/$defs/{name}")}})
    });
    let (cases, names): (Vec<_>, Vec<_>) = (cases.collect(), kinds.iter().map(|kind| kind.name).collect());
    definitions[group] = json!({"properties": {"use": {"enum": names}}, "required": ["use"], "allOf": cases});
    json!({"$ref": format!("#/$defs/{group}")})
}

/// A constant may stand for any value and a `file` for `code`, and an editor reads `085` or `null` as no text.
fn loosen(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(loosen),
        Value::Object(keys) => {
            keys.iter_mut().filter(|(key, _)| *key != "default").for_each(|(_, inner)| loosen(inner));
            keys.get_mut("required")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|all| all.retain(|key| key != "code"));
            let has_type = |name: &str| match keys.get("type") {
                Some(Value::Array(types)) => types.contains(&name.into()),
                one => one.is_some_and(|one| one == name),
            };
            let mut others = vec![json!({"type": "string", "pattern": r"\{\{.*\}\}"})];
            match keys.get("enum").and_then(Value::as_array) {
                Some(words) => others.extend(words.contains(&"null".into()).then(|| json!({"type": "null"}))),
                None if keys.contains_key("const") => return,
                None if has_type("string") && !keys.contains_key("pattern") => others = vec![json!({"type": "number"})],
                None if ["string", "integer", "number", "boolean"].into_iter().any(has_type) => {}
                None => return,
            }
            let description = keys.shift_remove("description");
            others.insert(0, schema.take());
            schema["anyOf"] = others.into();
            description.into_iter().for_each(|text| schema["description"] = text);
        }
        _ => {}
    }
}
