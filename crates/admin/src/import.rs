//! Converting a BizTalk application.

use axum::Json;
use axum::extract::State;
use base64::prelude::{BASE64_STANDARD, Engine};
use bus::Bus;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::plumbing::{Body, Reply};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Upload {
    /// The exported bindings and the project sources.
    files: Vec<UploadedFile>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UploadedFile {
    /// Relative to the folder that holds them all.
    path: String,
    /// Its bytes in Base64. A file that is only to be named in the report needs none.
    #[serde(default)]
    content: String,
}

pub(crate) async fn import_biztalk(State(bus): State<Bus>, Body(upload): Body<Upload>) -> Reply<biztalk::Import> {
    let file = |UploadedFile { path, content }| biztalk::File {
        path,
        bytes: BASE64_STANDARD.decode(content).map_err(|_| "its `content` is not Base64".into()),
    };
    let import = || biztalk::import(upload.files.into_iter().map(file).collect(), bus.catalogue(), bus.limits());
    Ok(Json(tokio::task::block_in_place(import)))
}
