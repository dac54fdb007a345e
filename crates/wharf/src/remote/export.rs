//! `wharf export`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use model::Location;
use serde_json::{Map, Value};

use super::Client;
use crate::source::artifacts_with_code;

/// A `file` comes from the server, and must not be able to replace anything but a map, a schema or a script.
const EXTENSIONS: [&str; 11] = ["xsl", "xslt", "jq", "js", "xsd", "json", "xml", "txt", "csv", "html", "tmpl"];

pub async fn run(client: &Client, name: &str, out: Option<&Path>) -> Result<()> {
    let mut document = client.get(&["applications", name]).await?;
    ["constants", "authentications"]
        .into_iter()
        .for_each(|section| document.get_mut(section).into_iter().for_each(escape_environment));
    let Some(folder) = out else {
        print!("{}", to_yaml(&document)?);
        return Ok(());
    };
    let count = write_folder(document, folder)?;
    println!(
        "wrote {count} file(s) to {}; secrets are left out, and keep their values when it is applied",
        folder.display()
    );
    Ok(())
}

/// Writes `application.yaml`, with maps, schemas and scripts as files. Gives the number of files.
pub fn write_folder(mut document: Value, folder: &Path) -> Result<usize> {
    let mut files = take_files(&mut document);
    files.insert("application.yaml".into(), to_yaml(&document)?);
    for (file, text) in &files {
        let path = folder.join(file);
        let write = || {
            std::fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| std::fs::write(&path, crate::source::encode_text(text)))
        };
        write().with_context(|| format!("{} cannot be written", path.display()))?;
    }
    Ok(files.len())
}

/// The file for code that was not read from one.
pub fn made_up_name(location: &Location, artifact: &Map<String, Value>) -> String {
    let extension = match ["language", "type"].into_iter().find_map(|key| artifact.get(key)?.as_str()) {
        Some("xslt") => "xsl",
        Some("jq") => "jq",
        Some("template") => "tmpl",
        Some("xsd") => "xsd",
        Some("json_schema") => "json",
        _ => "js",
    };
    let position = location.0.get(3).map(|position| format!("-{position}")).unwrap_or_default();
    format!("{}/{}{position}.{extension}", location.0[0], location.0[1])
}

/// Moves code out to files. A single line stays inline, unless it came from a file.
fn take_files(document: &mut Value) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for (location, artifact) in artifacts_with_code(document) {
        let Some(code) = artifact.get("code").and_then(Value::as_str).map(str::to_owned) else { continue };
        let own = artifact.get("file").and_then(Value::as_str).map(str::to_owned);
        let Some(file) = own.or_else(|| code.trim().contains('\n').then(|| made_up_name(&location, artifact))) else {
            continue;
        };
        let plain = file
            .trim_start_matches("./")
            .split('/')
            .all(|part| !part.is_empty() && !part.starts_with('.') && !part.contains(['\\', ':']));
        let known =
            file.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension.to_lowercase().as_str()));
        let clashes =
            files.iter().any(|(other, text): (&String, _)| other.eq_ignore_ascii_case(&file) && *text != code);
        if plain && known && !clashes {
            artifact.shift_remove("code");
            artifact.insert("file".into(), file.as_str().into());
            files.insert(file, code);
        }
    }
    files
}

fn escape_environment(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.replace("${", "$${"),
        Value::Array(items) => items.iter_mut().for_each(escape_environment),
        Value::Object(entries) => entries.values_mut().for_each(escape_environment),
        _ => {}
    }
}

fn to_yaml(document: &Value) -> Result<String> {
    Ok(serde_saphyr::to_string(document)?)
}
