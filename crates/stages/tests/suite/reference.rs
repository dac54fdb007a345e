//! Writes docs/components.md from the components' typed configs.

#[path = "../../../../tests/reference.rs"]
mod page;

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
    let kinds = wharf_stages::components::kinds().iter();
    let sections: String =
        kinds.map(|kind| page::section(&format!("`{}`", kind.name), &(kind.schema)().to_value())).collect();
    page::assert_current("components.md", &format!("{INTRODUCTION}{sections}"));
}
