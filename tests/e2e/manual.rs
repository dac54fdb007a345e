//! The manual says what is so: its tutorial runs, its configs are valid, and its links lead somewhere.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::commands::run;
use crate::harness::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const SECTIONS: [&str; 9] = [
    "application",
    "authentications",
    "maps",
    "pipelines",
    "schemas",
    "functions",
    "variables",
    "message_types",
    "ports",
];

fn inside(folder: &str) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let pages = inside("docs").chain(inside(".")).filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

#[test]
fn the_tutorial_runs_as_written() {
    let folder = tempfile::tempdir().unwrap();
    let [admin, http] =
        [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|one| one.local_addr().unwrap());
    let page = std::fs::read_to_string(format!("{ROOT}/docs/tutorial.md"))
        .unwrap()
        .replace("127.0.0.1:8081", &http.to_string());
    let shell = |script: &str| {
        let mut shell = Command::new("sh");
        let path = format!("{}:{}", Path::new(BIN).parent().unwrap().display(), std::env::var("PATH").unwrap());
        shell.args(["-ec", script]).current_dir(&folder).env("PATH", path).env("NO_PROXY", "127.0.0.1");
        shell.env("WHARF_ADMIN_LISTEN", admin.to_string()).env("WHARF_HTTP_LISTEN", http.to_string());
        shell.env("WHARF_URL", format!("http://{admin}"));
        shell
    };
    let (blocks, mut exports, mut server) = (blocks(&page), String::new(), None);
    for (at, (_, script)) in blocks.iter().enumerate().filter(|(_, (language, _))| *language == "sh") {
        let try_it = || shell(&format!("{exports}\n{script}")).output().unwrap();
        match blocks.get(at + 1) {
            _ if script.starts_with("export") => exports += script,
            _ if script.starts_with("wharf serve") => {
                server = Some(Killed(shell(&format!("{exports}\nexec {script} 2>log >&2")).spawn().unwrap()));
                eventually("the server", || TcpStream::connect(http).ok());
                eventually("its port", || {
                    std::fs::read_to_string(folder.path().join("log")).ok().filter(|log| log.contains("API is on"))
                });
            }
            Some(("text", shown)) => {
                eventually(shown, || String::from_utf8_lossy(&try_it().stdout).contains(shown).then_some(()))
            }
            _ => {
                let output = try_it();
                assert!(output.status.success(), "{script}\n{output:?}");
            }
        }
    }
    assert!(server.is_some());
}

#[test]
fn every_config_is_valid() {
    let schema = jsonschema::validator_for(&serde_json::from_str(&run(&[], &["schema"]).1).unwrap()).unwrap();
    // A part of a document may leave out what the whole needs.
    let faults = |document: &Value| -> Vec<String> {
        let is_missing = |fault: &jsonschema::ValidationError| fault.to_string().ends_with("is a required property");
        schema.iter_errors(document).filter(|fault| !is_missing(fault)).map(|fault| fault.to_string()).collect()
    };
    let read = |text: &str| serde_saphyr::from_str::<Value>(text).unwrap_or_else(|error| panic!("{error} in {text}"));
    assert_eq!(
        faults(&read("ports: { A: { type: send, concurrency: '{{Constant.N}}', adapter: { use: http, ur: x } } }"))
            .len(),
        1
    );

    for example in inside("config/examples") {
        let document = read(&std::fs::read_to_string(example.join("application.yaml")).unwrap());
        assert_eq!(schema.iter_errors(&document).map(|fault| fault.to_string()).next(), None, "{example:?}");
    }
    for (path, page) in pages() {
        for (language, text) in blocks(&page) {
            let check = |yaml: &str, toml: &str| {
                let files = [("application.yaml", yaml.as_bytes()), ("wharf.toml", toml.as_bytes())];
                let (is_valid, printed) = run(&files, &["check", ".", "--config", "wharf.toml"]);
                assert!(is_valid, "{path:?}: {printed}");
            };
            match (language, text.split(':').next().unwrap()) {
                ("toml", _) => check("application: A", text),
                ("yaml", "application") => check(text, ""),
                ("yaml", "environment") => {}
                ("yaml", first) => {
                    for part in text.replace("\nadapter:", "\n---adapter:").split("\n---").map(read) {
                        let places = match first {
                            _ if SECTIONS.contains(&first) => vec![part],
                            "Watch" => vec![json!({"ports": part})],
                            "query" => {
                                vec![as_port("receive", json!({"adapter": merged(json!({"use": "sql"}), part)}))]
                            }
                            _ => ["receive", "send"].map(|kind| as_port(kind, part.clone())).into(),
                        };
                        let faults: Vec<_> = places.iter().map(faults).collect();
                        assert!(faults.iter().any(Vec::is_empty), "{path:?}: {faults:?}");
                    }
                }
                _ => {}
            }
        }
    }
}

fn as_port(kind: &str, settings: Value) -> Value {
    json!({"ports": {"Port": merged(json!({"type": kind}), settings)}})
}

fn merged(mut first: Value, second: Value) -> Value {
    first.as_object_mut().unwrap().extend(second.as_object().unwrap().clone());
    first
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " _-".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            let has_part = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == part);
            let is_there =
                if part.is_empty() { target.exists() } else { std::fs::read_to_string(target).is_ok_and(has_part) };
            assert!(is_there, "{path:?}: {link}");
        }
    }
}
