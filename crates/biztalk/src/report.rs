//! What became of each artifact.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;

use crate::Import;

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "ImportEntry")]
pub struct Entry {
    /// Null for a file that belongs to none.
    pub application: Option<String>,
    /// Such as `Send port`, `Map` or `File`.
    pub kind: &'static str,
    pub name: String,
    pub file: String,
    pub outcome: Outcome,
    /// What to do instead, what differs, and what else is worth knowing, in that order.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ImportOutcome")]
pub enum Outcome {
    Converted,
    Approximated,
    Unsupported,
}

/// What is learnt about one artifact while it is converted. Each note is whole sentences.
#[derive(Default, Clone)]
pub(crate) struct Notes {
    /// Why it cannot run yet. A port that has one is disabled.
    pub obstacles: Vec<String>,
    /// How it behaves differently.
    pub differences: Vec<String>,
    pub remarks: Vec<String>,
}

impl Notes {
    pub fn blocked(reason: impl Into<String>) -> Notes {
        Notes { obstacles: vec![reason.into()], ..Notes::default() }
    }

    pub fn block(&mut self, reason: impl Into<String>) {
        add_once(&mut self.obstacles, reason.into());
    }

    pub fn differ(&mut self, how: impl Into<String>) {
        add_once(&mut self.differences, how.into());
    }

    pub fn remark(&mut self, text: impl Into<String>) {
        add_once(&mut self.remarks, text.into());
    }

    pub fn entry(self, application: Option<&str>, kind: &'static str, name: &str, file: &str) -> Entry {
        let outcome = match (self.obstacles.is_empty(), self.differences.is_empty()) {
            (false, _) => Outcome::Unsupported,
            (true, false) => Outcome::Approximated,
            (true, true) => Outcome::Converted,
        };
        let notes = [self.obstacles, self.differences, self.remarks].concat();
        Entry { application: application.map(Into::into), kind, name: name.into(), file: file.into(), outcome, notes }
    }
}

fn add_once(notes: &mut Vec<String>, note: String) {
    notes.extend((!notes.contains(&note)).then_some(note));
}

impl Outcome {
    fn label(self) -> &'static str {
        match self {
            Outcome::Converted => "converted",
            Outcome::Approximated => "approximated",
            Outcome::Unsupported => "unsupported",
        }
    }
}

fn sections(import: &Import) -> impl Iterator<Item = (&str, &[Entry])> {
    let runs = import.report.chunk_by(|one, next| one.application == next.application);
    runs.map(|entries| (entries[0].application.as_deref().unwrap_or("Other files"), entries))
}

fn totals(entries: &[Entry]) -> String {
    let count = |outcome: Outcome| {
        format!("{} {}", entries.iter().filter(|entry| entry.outcome == outcome).count(), outcome.label())
    };
    [Outcome::Converted, Outcome::Approximated, Outcome::Unsupported].map(count).join(", ")
}

/// For a terminal.
pub fn as_text(import: &Import) -> String {
    let mut text = String::new();
    for (heading, entries) in sections(import) {
        let _infallible = writeln!(text, "{heading}: {}", totals(entries));
        for Entry { kind, name, outcome, notes, .. } in entries {
            let _infallible = writeln!(text, "  {:<12}  {kind} {name}", outcome.label());
            text.extend(notes.iter().flat_map(|note| ["                  ", note, "\n"]));
        }
        text.push('\n');
    }
    text.replace(|character: char| character.is_control() && character != '\n', " ")
}

/// A page that needs no other file.
pub fn as_html(import: &Import) -> String {
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut page = format!("{PAGE_START}<p>{}</p>\n", totals(&import.report));
    for (heading, entries) in sections(import) {
        let _infallible = writeln!(page, "<h2>{}</h2><p>{}</p>\n<table>{COLUMNS}", escaped(heading), totals(entries));
        for Entry { kind, name, file, outcome, notes, .. } in entries {
            let (outcome, name, file) = (outcome.label(), escaped(name), escaped(file));
            let notes: String = notes.iter().flat_map(|note| ["<p>".into(), escaped(note), "</p>".into()]).collect();
            let cells =
                format!("<td class={outcome}>{outcome}<td>{kind}<td>{name}<br><small>{file}</small><td>{notes}");
            let _infallible = writeln!(page, "<tr>{cells}</tr>");
        }
        page.push_str("</table>\n");
    }
    page
}

const COLUMNS: &str = "<tr><th>Outcome<th>Kind<th>Artifact<th>Notes</tr>";
const PAGE_START: &str = r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>BizTalk import</title>
<style>
:root { color-scheme: light dark; font: 14px/1.5 system-ui, sans-serif }
body { max-width: 80rem; margin: 2rem auto; padding: 0 1rem }
table { width: 100%; border-collapse: collapse; table-layout: fixed }
th, td { padding: .4rem .6rem; border-top: 1px solid #8884; text-align: left; vertical-align: top; overflow-wrap: anywhere }
th:nth-child(-n+2) { width: 7.5rem } th:nth-child(3) { width: 28% }
td p { margin: 0 0 .3rem } small { opacity: .7 }
.converted { color: light-dark(#17692d, #6fd68a) }
.approximated { color: light-dark(#855a00, #f0c05a) }
.unsupported { color: light-dark(#b3261e, #ff8f87); font-weight: 600 }
</style>
<h1>BizTalk import</h1>
"#;
