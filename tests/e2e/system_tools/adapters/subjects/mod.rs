//! The real servers, each with the adapters that speak to it and with a client that is not Wharf's.

mod brokers;
mod files;
mod mail;
mod server;
mod sql;

pub use brokers::{Kafka, Mqtt, Rabbit};
pub use files::{Azure, Ftp, S3, Sftp};
pub use mail::{Imap, Smtp};
pub use server::{PASSWORD, Server, run};
pub use sql::Sql;

/// A token for a short text that travels beside a message, as its file's name, a header or the like.
pub const TAG: &str = "{{Context.Header.X-Tag}}";

/// A lane is a queue, topic, table or folder that one scenario has to itself.
pub trait Subject: Sync {
    fn server(&self) -> &Server;

    fn create(&self, _lane: &str) {}

    /// The settings of the adapter that sends to a lane, with [`TAG`], if there is one.
    fn sender(&self, _lane: &str) -> Option<String> {
        None
    }

    /// The settings of the adapter that empties a lane, if there is one, and the token that has the tag.
    fn receiver(&self, _lane: &str) -> Option<(String, &'static str)> {
        None
    }

    /// With the server's own client.
    fn put(&self, lane: &str, tag: &str, bytes: &[u8]);

    /// The tags and bytes in a lane, with the server's own client. It may take them out.
    fn stored(&self, lane: &str) -> Vec<(String, Vec<u8>)>;

    /// The way in which it goes down without losing what it has confirmed.
    fn crash(&self) {
        self.server().control("kill");
    }
}
