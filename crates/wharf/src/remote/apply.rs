//! `wharf apply`.

use std::path::Path;

use anyhow::Result;
use model::{Location, Problem};
use reqwest::Method;
use serde_json::Value;

use super::{Client, Refused, export, items, shown};
use crate::source::{Source, Unset, artifacts_with_code};

pub async fn run(client: &Client, path: &Path, dry_run: bool) -> Result<()> {
    let source = Source::read(path, Unset::Refuse)?;
    let mut document = source.complete()?.clone();
    let Some(name) = document["application"].as_str().map(str::to_owned) else {
        return Err(
            source.report(vec![Problem { location: Location::default(), message: "`application` is missing".into() }])
        );
    };
    match client.get(&["applications", &name]).await {
        Ok(current) => forget_exported_names(&mut document, &current),
        Err(error) if error.downcast_ref().is_some_and(|refused: &Refused| refused.status == 404) => {}
        Err(error) => return Err(error),
    }
    let answer = match dry_run {
        true => client.json(Method::POST, &["applications", &name, "check"], &[], Some(&document)).await,
        false => client.json(Method::PUT, &["applications", &name], &[], Some(&document)).await,
    };
    let answer = match answer.map_err(anyhow::Error::downcast::<Refused>) {
        Ok(answer) => answer,
        Err(Ok(refused)) if refused.body["problems"].is_array() => refused.body,
        Err(other) => return Err(other.map_or_else(|error| error, Into::into)),
    };
    if let problems @ [_, ..] = items(&answer["problems"]) {
        return Err(source.report(problems.iter().map(read_problem).collect()));
    }
    let differences = items(&answer["differences"]);
    differences.iter().for_each(print_difference);
    match (differences.len(), dry_run) {
        (0, _) => println!("{name} is unchanged"),
        (count, true) => println!("{name} would have {count} change(s); nothing was saved"),
        (_, false) => println!("{name} is now at revision {}", answer["revision"]),
    }
    Ok(())
}

/// An export makes up a file for code that has none. Applying it again must not count that as a change.
fn forget_exported_names(document: &mut Value, current: &Value) {
    for (location, artifact) in artifacts_with_code(document) {
        let had_none = current.pointer(&location.pointer()).is_some_and(|stored| stored.get("file").is_none());
        if had_none && artifact.get("file").and_then(Value::as_str) == Some(&export::made_up_name(&location, artifact))
        {
            artifact.shift_remove("file");
        }
    }
}

fn read_problem(problem: &Value) -> Problem {
    let keys = problem["pointer"].as_str().unwrap_or_default().split('/').skip(1);
    Problem {
        location: Location(keys.map(|key| key.replace("~1", "/").replace("~0", "~")).collect()),
        message: shown(&problem["message"]),
    }
}

fn print_difference(difference: &Value) {
    let text = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => format!("{text}\n"),
        other => serde_saphyr::to_string(other).unwrap_or_else(|_| format!("{other}\n")),
    };
    let (before, after) = (text(&difference["before"]), text(&difference["after"]));
    println!("{}{}", shown(&difference["path"]), if before == after { " changes" } else { ":" });
    let diff = similar::TextDiff::from_lines(&before, &after);
    for change in diff.grouped_ops(2).iter().flatten().flat_map(|operation| diff.iter_changes(operation)) {
        println!("  {} {}", change.tag(), shown(&change.value().trim_end().replace('\t', "    ").into()));
    }
}
