//! `wharf import`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::config::{Config, Flags};
use crate::remote::export::write_folder;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Turn BizTalk's exported bindings and project sources into Applications, and report on every artifact.
    Biztalk {
        /// The folder that holds them, at any depth.
        dir: PathBuf,
        /// Gets a folder for each Application, and report.html.
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

pub fn run(Command::Biztalk { dir, out }: Command) -> Result<()> {
    let mut files = vec![];
    gather(&dir, "", &mut files).with_context(|| format!("the folder {} cannot be read", dir.display()))?;
    let config = Config::load(Flags::default())?;
    let import = biztalk::import(files, &config.adapters().0, &config.limits);
    if import.applications.is_empty() {
        print!("{}", biztalk::as_text(&import));
        bail!("{} has no binding file, schema, map or pipeline that can be read", dir.display());
    }
    let folders: Vec<_> = import.applications.iter().map(|application| out.join(&application.name)).collect();
    // What an earlier import wrote has probably been edited since.
    if let Some(taken) = folders.iter().find(|folder| folder.exists()) {
        bail!("{} is there already; remove it, or give another --out", taken.display());
    }
    for (application, folder) in import.applications.iter().zip(&folders) {
        write_folder(application.document.clone().into(), folder)?;
    }
    let page = out.join("report.html");
    std::fs::write(&page, biztalk::as_html(&import))
        .with_context(|| format!("{} cannot be written", page.display()))?;
    print!("{}", biztalk::as_text(&import));
    for (application, folder) in import.applications.iter().zip(&folders) {
        let needs = (!application.environment.is_empty())
            .then(|| format!(", which needs {}", application.environment.join(", ")));
        println!("wrote {}{}", folder.display(), needs.unwrap_or_default());
    }
    println!("The report is also in {}. Receive ports are stopped until you start them.", page.display());
    Ok(())
}

/// Links to folders are not followed, since they may lead in a circle.
fn gather(folder: &Path, prefix: &str, files: &mut Vec<biztalk::File>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = format!("{prefix}{name}");
        let bytes = match entry.file_type()?.is_dir() {
            true if biztalk::is_skipped_folder(&name) => continue,
            true => match gather(&entry.path(), &format!("{path}/"), files) {
                Ok(()) => continue,
                Err(error) => Err(error),
            },
            false if biztalk::is_read(&name) => std::fs::read(entry.path()),
            false => Ok(vec![]),
        };
        files.push(biztalk::File { path, bytes: bytes.map_err(|error| error.to_string()) });
    }
    Ok(())
}
