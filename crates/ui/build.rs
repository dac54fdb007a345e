//! Builds `web-ui/` in a copy under `OUT_DIR`, so that the sources stay untouched, and lists the result for `lib.rs`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

/// What the build reads, from the top of the repository.
const SOURCES: [&str; 5] =
    ["web-ui/src", "web-ui/public", "web-ui/index.html", "web-ui/vite.config.ts", "web-ui/tsconfig.json"];
const PACKAGES: [&str; 3] = ["web-ui/package.json", "web-ui/package-lock.json", "web-ui/.npmrc"];

fn main() -> ExitCode {
    build()
        .inspect_err(|error| eprintln!("the web UI cannot be built: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn build() -> io::Result<()> {
    let variable =
        |name| env::var_os(name).map(PathBuf::from).ok_or_else(|| io::Error::other("run this through cargo"));
    let (repository, out) = (variable("CARGO_MANIFEST_DIR")?.join("../.."), variable("OUT_DIR")?);
    let copy = out.join("web-ui");

    let packages = copy_in(&repository, &out, &PACKAGES)?;
    unless_done(&out.join("installed"), packages, || {
        npm(&copy, &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])
    })?;
    let sources = copy_in(&repository, &out, &SOURCES)?;
    unless_done(&out.join("built"), packages ^ sources, || npm(&copy, &["run", "build"]))?;

    let dist = copy.join("dist");
    let entries = files(&dist)?.into_iter().map(|file| {
        let address = file.strip_prefix(&dist).unwrap_or(&file).to_string_lossy().replace('\\', "/");
        format!("({address:?}, include_bytes!({file:?})),\n")
    });
    fs::write(out.join("files.rs"), format!("&[\n{}]", entries.collect::<String>()))
}

/// Returns a digest of what was copied. A fresh clone has new dates on the same content, and that needs no build.
fn copy_in(repository: &Path, out: &Path, inputs: &[&str]) -> io::Result<u64> {
    let mut digest = DefaultHasher::new();
    for input in inputs {
        println!("cargo::rerun-if-changed=../../{input}");
        if out.join(input).is_dir() {
            fs::remove_dir_all(out.join(input))?;
        }
        for file in files(&repository.join(input))? {
            let (name, content) = (file.strip_prefix(repository).unwrap_or(&file), fs::read(&file)?);
            (name, &content).hash(&mut digest);
            let target = out.join(name);
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(target, content)?;
        }
    }
    Ok(digest.finish())
}

fn unless_done(stamp: &Path, digest: u64, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    if fs::read(stamp).is_ok_and(|done| done == digest.to_le_bytes()) {
        return Ok(());
    }
    // Work that is cut short has spoiled the last result too.
    fs::write(stamp, "")?;
    work()?;
    fs::write(stamp, digest.to_le_bytes())
}

fn npm(folder: &Path, arguments: &[&str]) -> io::Result<()> {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    // Cargo reads this script's standard output as instructions.
    let status = Command::new(program).args(arguments).current_dir(folder).stdout(io::stderr()).status();
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => {
            Err(io::Error::other(format!("`npm {}` failed; it needs Node.js 20.19 or later", arguments.join(" "))))
        }
        Err(error) => Err(io::Error::other(format!("`npm` cannot be run ({error}); install Node.js 20.19 or later"))),
    }
}

/// The file itself, or all that are under a folder, in a fixed order.
fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = vec![];
    for entry in fs::read_dir(path)? {
        found.extend(files(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}
