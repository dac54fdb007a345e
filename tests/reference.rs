//! Pages of the manual that are written from typed configs. `WHARF_WRITE_DOCS=1` renews them.

use model::Json;

/// The description and settings of one config.
pub fn section(title: &str, schema: &Json) -> String {
    let mut text = format!("\n## {title}\n\n{}\n", schema["description"].as_str().unwrap());
    for (position, (name, setting)) in schema["properties"].as_object().into_iter().flatten().enumerate() {
        text += if position == 0 { "\n| Setting | Value | Meaning |\n|---|---|---|\n" } else { "" };
        let is_required = schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        let meaning = setting["description"].as_str().unwrap_or_else(|| panic!("{title}: {name} has no comment"));
        let (value, required) = (value_of(setting, schema), if is_required { ", required" } else { "" });
        text += &format!("| `{name}` | {value}{required} | {} |\n", meaning.replace('\n', " "));
    }
    text
}

pub fn assert_current(name: &str, page: &str) {
    let file = format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("WHARF_WRITE_DOCS").is_some() {
        std::fs::write(&file, page).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == page,
        "docs/{name} is stale; run this test with WHARF_WRITE_DOCS=1"
    );
}

fn value_of(setting: &Json, schema: &Json) -> String {
    let first = |value: &Json| if value.is_array() { value[0].clone() } else { value.clone() };
    if let Some(pointer) = setting["$ref"].as_str().or(setting["anyOf"][0]["$ref"].as_str()) {
        return value_of(schema.pointer(&pointer[1..]).unwrap(), schema);
    }
    if let Some(choices) = setting["enum"].as_array().or(setting["oneOf"].as_array()) {
        let quoted = |choice: &Json| format!("`{}`", choice.get("const").unwrap_or(choice).as_str().unwrap());
        return choices.iter().map(quoted).collect::<Vec<_>>().join(", ");
    }
    let words = [
        ("string", "text"),
        ("boolean", "true or false"),
        ("integer", "number"),
        ("array", "list"),
        ("object", "mapping"),
    ];
    words.into_iter().find(|(name, _)| first(&setting["type"]) == *name).map_or("any", |(_, word)| word).into()
}
