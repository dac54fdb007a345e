//! Several nodes on a PostgreSQL server of the test's own.

mod callers;
mod faults;
mod sharing;
mod starting;

use std::process::Command;
use std::sync::Arc;

use super::server::Server;
use crate::harness::*;

/// The nodes share a destination and a file root.
struct Cluster {
    nodes: Vec<Wharf>,
    database: Arc<Database>,
    postgres: Server,
}

impl Cluster {
    fn serve(count: usize, yaml: &str) -> Cluster {
        let cluster = Cluster::prepare(count, yaml);
        in_parallel(count, count, |n| cluster.nodes[n].launch(Command::new(BIN), &["--apply", "application.yaml"]));
        cluster
    }

    fn prepare(count: usize, yaml: &str) -> Cluster {
        let postgres = Server::start("postgres");
        let url = format!("postgres://wharf:wharf-secret@127.0.0.1:{}/wharf", postgres.port);
        let (database, destination) = (Arc::new(Database::create(&url)), Destination::up());
        let mut nodes: Vec<Wharf> = vec![];
        for _ in 0..count {
            let config = nodes.first().map(|first| format!("file_roots = [{:?}]", first.path("files")));
            let mut node = Wharf::prepare(yaml, &config.unwrap_or_default(), destination.clone());
            node.database = Some(database.clone());
            nodes.push(node);
        }
        Cluster { nodes, database, postgres }
    }

    fn destination(&self) -> &Destination {
        &self.nodes[0].destination
    }

    /// The node that alone runs `port`, and then the others.
    fn by_duty(&self, port: &str) -> (&Wharf, Vec<&Wharf>) {
        let has_it = |node: &Wharf| {
            let all = node.get("/nodes").json();
            let this = all["items"].as_array().unwrap().iter().find(|node| node["is_this"] == true).unwrap();
            this["ports"].as_array().unwrap().iter().any(|duty| duty["port"] == port)
        };
        let holder = eventually("a node to take the port", || self.nodes.iter().position(has_it));
        (
            &self.nodes[holder],
            self.nodes.iter().enumerate().filter(|(n, _)| *n != holder).map(|(_, node)| node).collect(),
        )
    }
}

fn is_ready(node: &Wharf) -> bool {
    node.call("GET", &node.admin_url("/readyz"), &[], "").unwrap().status == 200
}
