//! What this server can do, for forms, editors and generated clients.

use axum::Json;
use axum::extract::State;
use model::adapter::Kind;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use stages::components::{PipelineStage, kinds_with_stages};

use crate::Api;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Catalogue {
    version: &'static str,
    /// Where HTTP receive ports are reached, as far as the server knows.
    http_url: String,
    /// The JSON Schema of the Application document.
    application: Value,
    receive_adapters: Vec<Entry>,
    send_adapters: Vec<Entry>,
    /// Each also takes `label`, `when` and `message_type`.
    components: Vec<ComponentEntry>,
    /// The built-in functions of expressions.
    functions: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CatalogueEntry")]
struct Entry {
    /// What `use` says.
    name: &'static str,
    /// The JSON Schema of its settings.
    schema: Value,
    /// The `Context` tokens that it sets.
    context: &'static [&'static str],
}

#[derive(Serialize, JsonSchema)]
struct ComponentEntry {
    #[serde(flatten)]
    entry: Entry,
    /// Where it belongs in a pipeline. An `envelope` that unwraps belongs to Disassemble instead.
    stage: PipelineStage,
}

pub(crate) async fn catalogue(State(api): State<Api>) -> Json<Catalogue> {
    Json(Catalogue {
        version: env!("CARGO_PKG_VERSION"),
        http_url: api.settings.http_url.clone(),
        application: schemars::schema_for!(model::document::Application).into(),
        receive_adapters: api.bus.catalogue().receivers.iter().map(entry).collect(),
        send_adapters: api.bus.catalogue().senders.iter().map(entry).collect(),
        components: kinds_with_stages().map(|(stage, kind)| ComponentEntry { entry: entry(kind), stage }).collect(),
        functions: expr::built_in_functions().collect(),
    })
}

pub(crate) async fn openapi() -> Json<Value> {
    Json(crate::openapi())
}

fn entry<T: ?Sized>(kind: &Kind<T>) -> Entry {
    Entry { name: kind.name, schema: (kind.schema)().into(), context: kind.context }
}
