//! Writes docs/components.md from the components' typed configs.

use std::fmt::Write;

use model::Json;

const INTRODUCTION: &str = "# Pipeline components

<!-- Written from the configs in crates/stages/src/components. To renew it: WHARF_WRITE_DOCS=1 cargo test -p wharf-stages reference -->

[Pipelines](pipelines.md) says how they are put together. Every component also takes these settings:

| Setting | Meaning |
|---|---|
| `label` | Its name in errors and tracking, and the name by which a port overrides its settings |
| `when` | An expression. A message for which it does not hold passes the component by |
| `message_type` | A template that gives the type of each message that it emits. If left out, the type stays |
";

#[test]
fn the_reference_is_current() {
    let mut page = String::from(INTRODUCTION);
    for kind in wharf_stages::components::kinds() {
        let schema = (kind.schema)().to_value();
        write!(page, "\n## `{}`\n\n{}\n", kind.name, schema["description"].as_str().unwrap()).unwrap();
        for (position, (name, setting)) in schema["properties"].as_object().into_iter().flatten().enumerate() {
            page.push_str(if position == 0 { "\n| Setting | Value | Meaning |\n|---|---|---|\n" } else { "" });
            let is_required = schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
            let meaning =
                setting["description"].as_str().unwrap_or_else(|| panic!("{}.{name} has no comment", kind.name));
            let (value, required) = (value_of(setting, &schema), if is_required { ", required" } else { "" });
            writeln!(page, "| `{name}` | {value}{required} | {} |", meaning.replace('\n', " ")).unwrap();
        }
    }
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/components.md");
    if std::env::var_os("WHARF_WRITE_DOCS").is_some() {
        std::fs::write(file, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == page,
        "docs/components.md is stale; run this test with WHARF_WRITE_DOCS=1"
    );
}

fn value_of(setting: &Json, schema: &Json) -> String {
    let first = |value: &Json| if value.is_array() { value[0].clone() } else { value.clone() };
    if let Some(pointer) = setting["$ref"].as_str().or(setting["anyOf"][0]["$ref"].as_str()) {
        return value_of(schema.pointer(&pointer[1..]).unwrap(), schema);
    }
    if let Some(choices) = setting["enum"].as_array() {
        return choices.iter().map(|choice| format!("`{}`", choice.as_str().unwrap())).collect::<Vec<_>>().join(", ");
    }
    let words = [
        ("string", "text"),
        ("boolean", "true or false"),
        ("integer", "number"),
        ("array", "list"),
        ("object", "mapping"),
    ];
    words.into_iter().find(|(name, _)| first(&setting["type"]) == *name).unwrap().1.into()
}
