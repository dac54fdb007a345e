//! An Application as it is on disk: a YAML file, the files that it names, and `${NAME}` from the environment.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use model::{Json, Location, Problem};

use crate::config::Config;
use crate::yaml::{self, Lines};

pub struct Source {
    pub file: PathBuf,
    pub document: Json,
    lines: Lines,
    /// What went wrong in filling the document in. They are reported with its other problems.
    problems: Vec<Problem>,
}

pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What to do about a `${NAME}` that the environment lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Unset {
    Refuse,
    /// Lets a command that sends nothing do without the real secrets.
    StandIn,
}

impl Source {
    pub fn read(path: &Path, unset: Unset) -> Result<Source> {
        Source::read_with(path, unset, &|name| std::env::var(name).ok())
    }

    pub fn read_with(path: &Path, unset: Unset, environment: Environment) -> Result<Source> {
        let file = if path.is_dir() { path.join("application.yaml") } else { path.into() };
        let (mut document, lines) = yaml::read(&file)?;
        let mut problems = vec![];
        for section in ["constants", "authentications"] {
            let unset = if section == "constants" { Unset::Refuse } else { unset };
            document.get_mut(section).into_iter().for_each(|value| {
                fill_environment(value, &Location::of(&[section]), (environment, unset), &mut problems)
            });
        }
        if unset == Unset::StandIn {
            model::document::secrets::stand_in(&mut document);
        }
        for (location, artifact) in artifacts_with_code(&mut document) {
            let Some(name) = artifact.get("file").and_then(Json::as_str) else { continue };
            // With both, as in an export to one file, `file` is only the name that includes know it by.
            let code =
                match (read_text(&file.with_file_name("").join(name)), artifact.get("code").and_then(Json::as_str)) {
                    (Ok(read), Some(inline)) if read != inline => {
                        Err(anyhow!("the file and `code` differ; give only one"))
                    }
                    (_, Some(_)) => continue,
                    (read, None) => read,
                };
            match code {
                Ok(code) => _ = artifact.insert("code".into(), code.into()),
                Err(error) => problems.push(Problem { location: location.at("file"), message: format!("{error:#}") }),
            }
        }
        Ok(Source { file, document, lines, problems })
    }

    pub fn compile(&self, config: &Config) -> Result<stages::Revision> {
        match stages::compile(&self.document, &config.adapters().0, &config.limits) {
            Ok(revision) => self.complete().map(|_| revision),
            Err(problems) => Err(self.report(problems)),
        }
    }

    /// The document, if all of it could be filled in.
    pub fn complete(&self) -> Result<&Json> {
        if self.problems.is_empty() { Ok(&self.document) } else { Err(self.report(vec![])) }
    }

    /// Lists problems as `file:line: place: message`, in the order of the file.
    pub fn report(&self, mut problems: Vec<Problem>) -> anyhow::Error {
        let is_echo = |problem: &Problem| {
            self.problems
                .iter()
                .any(|own| own.location == problem.location || own.location == problem.location.at("file"))
        };
        problems.retain(|problem| !is_echo(problem));
        let mut all: Vec<_> =
            self.problems.iter().chain(&problems).map(|problem| (self.lines.of(&problem.location), problem)).collect();
        all.sort_by_key(|(line, _)| *line);
        let lines: Vec<_> =
            all.iter().map(|(line, problem)| format!("{}:{line}: {problem}", self.file.display())).collect();
        anyhow!("{}\n{} problem(s)", lines.join("\n"), lines.len())
    }
}

/// Reads a file as editors save it: with or without a byte order mark, or as XML in the encoding that it declares.
pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = || format!("{} cannot be read", path.display());
    let bytes = std::fs::read(path).with_context(unreadable)?;
    Ok(xpath::decode(&bytes, None, true, None).with_context(unreadable)?.into())
}

/// The bytes that [`read_text`] reads back as `text`. A byte order mark overrules an XML declaration of another encoding.
pub fn encode_text(text: &str) -> String {
    let reads_back = xpath::decode(text.as_bytes(), None, true, None).is_ok_and(|read| read == text);
    if reads_back { text.into() } else { format!("\u{feff}{text}") }
}

pub fn artifacts_with_code(document: &mut Json) -> Vec<(Location, &mut serde_json::Map<String, Json>)> {
    let mut found = vec![];
    for (section, artifacts) in document.as_object_mut().into_iter().flatten() {
        for (name, artifact) in artifacts.as_object_mut().into_iter().flatten() {
            let location = Location::of(&[section, name]);
            match section.as_str() {
                "schemas" | "functions" | "maps" => {
                    found.extend(artifact.as_object_mut().map(|artifact| (location, artifact)))
                }
                "pipelines" => {
                    let components =
                        artifact.get_mut("components").and_then(Json::as_array_mut).into_iter().flatten().enumerate();
                    found.extend(components.filter_map(|(position, one)| {
                        Some((location.at("components").at(position), one.as_object_mut()?))
                    }));
                }
                _ => {}
            }
        }
    }
    found
}

/// Replaces each `${NAME}`, once. `$${` stands for `${` itself.
fn fill_environment(value: &mut Json, location: &Location, from: (Environment, Unset), problems: &mut Vec<Problem>) {
    let (environment, unset) = from;
    match value {
        Json::Object(entries) => {
            entries.iter_mut().for_each(|(key, value)| fill_environment(value, &location.at(key), from, problems))
        }
        Json::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| fill_environment(item, &location.at(at), from, problems))
        }
        Json::String(text) => {
            let (mut filled, mut rest) = (String::new(), text.as_str());
            while let Some((before, after)) = rest.split_once("${") {
                let Some((name, after)) = after.split_once('}').filter(|_| !before.ends_with('$')) else {
                    filled.extend([before.strip_suffix('$').unwrap_or(before), "${"]);
                    rest = after;
                    continue;
                };
                match environment(name) {
                    Some(value) => filled.extend([before, &value]),
                    None if unset == Unset::StandIn => filled.extend([before, "${", name, "}"]),
                    None => problems.push(Problem {
                        location: location.clone(),
                        message: format!("the environment variable {name} is not set"),
                    }),
                }
                rest = after;
            }
            *text = filled + rest;
        }
        _ => {}
    }
}
