//! Turns BizTalk's exported bindings and project sources into Applications, and reports on every artifact.
//!
//! Nothing here does I/O. [`sources`] reads the files, [`plan`] says what belongs to which Application, and [`convert`]
//! writes each document and compiles it, so that what comes out is valid.

mod convert;
mod names;
mod plan;
mod report;
mod sources;
mod xml;

pub use report::{Entry, Outcome, as_html, as_text};
pub use sources::{is_read, is_skipped_folder};

use model::Limits;
use model::adapter::Catalogue;
use schemars::JsonSchema;
use serde::Serialize;

/// A file of the folder. One that [`is_read`] does not want needs no `bytes`.
pub struct File {
    /// Relative to the folder.
    pub path: String,
    /// Or why it could not be read.
    pub bytes: Result<Vec<u8>, String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Import {
    pub applications: Vec<ImportedApplication>,
    /// Every artifact, and what became of it.
    pub report: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
pub struct ImportedApplication {
    pub name: String,
    /// The Application, with the code of its files in place.
    pub document: serde_json::Map<String, model::Json>,
    /// The secrets that BizTalk does not export. Each stands in `authentications` as `${NAME}`.
    pub environment: Vec<String>,
}

pub fn import(files: Vec<File>, catalogue: &Catalogue, limits: &Limits) -> Import {
    let (sources, unread) = sources::Sources::read(files);
    let mut import = Import { applications: vec![], report: vec![] };
    for plan in plan::plan(&sources) {
        let (application, entries) = convert::convert(&plan, &sources, catalogue, limits);
        import.applications.push(application);
        import.report.extend(entries);
    }
    import.report.extend(unread);
    import
}
