//! The protocols that ports speak, one folder each. [`model::adapter`] is the contract that they implement.

mod alerts;
mod amqp;
mod amqp10;
mod file;
mod ftp;
mod http;
mod imap;
mod kafka;
mod mqtt;
mod objects;
mod parts;
mod remote;
mod schedule;
mod setting;
mod sftp;
mod smtp;
mod sql;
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
        receivers: vec![
            http::receiver(&ports),
            file::receiver(disk.clone()),
            schedule::receiver(),
            alerts::receiver(),
            sql::receiver(disk.clone()),
            sftp::receiver(),
            ftp::receiver(),
            objects::s3_receiver(),
            objects::azure_receiver(),
            amqp::receiver(),
            amqp10::receiver(),
            kafka::receiver(),
            mqtt::receiver(),
            imap::receiver(),
        ],
        senders: vec![
            http::sender(),
            file::sender(disk.clone()),
            sql::sender(disk),
            sftp::sender(),
            ftp::sender(),
            objects::s3_sender(),
            objects::azure_sender(),
            amqp::sender(),
            amqp10::sender(),
            kafka::sender(),
            mqtt::sender(),
            smtp::sender(),
        ],
    };
    (catalogue, ports)
}

/// Reports a two-way port on an adapter that has nobody to answer.
fn require_one_way(adapter: &str, setup: &model::Setup) {
    if setup.two_way {
        setup.at("use").problem(format!("`{adapter}` has no caller to answer, so the port must be `one_way`"));
    }
}

fn require_poll(poll: model::document::Period, setup: &model::Setup) {
    if poll.0.is_zero() {
        setup.at("poll").problem("`poll` must be more than zero");
    }
}

/// A command that sends nothing leaves `${NAME}` in place of a value that the environment lacks, which cannot be checked.
fn is_unfilled(text: &str) -> bool {
    text.starts_with("${") && text.ends_with('}')
}
