//! The servers that share the database.

use axum::Json;
use axum::extract::State;
use bus::{Bus, NodeReport};
use schemars::JsonSchema;
use serde::Serialize;

use crate::access::Who;
use crate::plumbing::{Reply, Time};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Nodes {
    database: Database,
    items: Vec<Node>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Database {
    Sqlite,
    Postgres,
}

#[derive(Serialize, JsonSchema)]
struct Node {
    /// A node that has gone leaves its number to the next.
    number: u8,
    /// Its machine's.
    name: String,
    version: String,
    started_at: Time,
    seen_at: Time,
    /// Whether it is the one that answers this call.
    is_this: bool,
    /// It has not renewed its lease in time. If that goes on, the others take over its work.
    is_late: bool,
    /// Runs in progress.
    running: u64,
    /// Those that run on this node alone, of the Applications that the caller may see.
    ports: Vec<NodePort>,
}

#[derive(Serialize, JsonSchema)]
struct NodePort {
    application: String,
    port: String,
}

pub(crate) async fn list_nodes(State(bus): State<Bus>, who: Who) -> Reply<Nodes> {
    let describe = |node: NodeReport| {
        let NodeReport { number, name, version, started_at, seen_at, is_this, is_late, running, ports } = node;
        let visible = ports.into_iter().filter(|(application, _)| who.rights.grant(application).is_some());
        let ports = visible
            .map(|(application, port)| NodePort { application: application.to_string(), port: port.to_string() });
        let (started_at, seen_at) = (Time(started_at), Time(seen_at));
        Node { number, name, version, started_at, seen_at, is_this, is_late, running, ports: ports.collect() }
    };
    let database = if bus.is_clustered() { Database::Postgres } else { Database::Sqlite };
    Ok(Json(Nodes { database, items: bus.nodes().await?.into_iter().map(describe).collect() }))
}
