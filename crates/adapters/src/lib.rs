//! The protocols that ports speak, one folder each. [`model::adapter`] is the contract that they implement.

mod alerts;
mod file;
mod http;
mod schedule;
mod setting;
#[cfg(test)]
mod tests;
mod tls;

use std::path::PathBuf;

use model::adapter::Catalogue;

pub use http::{HttpPorts, Listener, Peer};
pub use tls::{ServerTls, TlsFiles};

pub struct Settings {
    /// The folders that file ports may work under. They are absolute, and need not exist yet.
    pub file_roots: Vec<PathBuf>,
}

/// Every adapter, and the server that HTTP receive ports appear on. It does no I/O and needs no runtime.
pub fn catalogue(settings: Settings) -> (Catalogue, HttpPorts) {
    let (ports, disk) = (HttpPorts::default(), file::Disk::new(settings.file_roots));
    let catalogue = Catalogue {
        receivers: vec![http::receiver(&ports), file::receiver(disk.clone()), schedule::receiver(), alerts::receiver()],
        senders: vec![http::sender(), file::sender(disk)],
    };
    (catalogue, ports)
}

/// Reports a two-way port on an adapter that has nobody to answer.
fn require_one_way(adapter: &str, setup: &model::Setup) {
    if setup.two_way {
        setup.at("use").problem(format!("`{adapter}` has no caller to answer, so the port must be `one_way`"));
    }
}
