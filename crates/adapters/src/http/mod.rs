//! HTTP/1.1, received on the server's one listener and sent through one pool of connections.

mod body;
mod client;
mod credentials;
mod headers;
mod listener;
mod multipart;
mod oauth2;
mod pool;
mod problem;
mod receive;
mod routes;
mod send;
mod server;
mod target;

pub use listener::{Listener, Peer};
pub(crate) use receive::receiver;
pub(crate) use send::sender;
pub use server::HttpPorts;

use hyper::Method;

/// Any letter case will do.
fn parse_method(text: String) -> Result<Method, String> {
    const METHODS: [&str; 8] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY"];
    let known = METHODS.into_iter().find(|name| name.eq_ignore_ascii_case(text.trim()));
    known
        .and_then(|name| name.parse().ok())
        .ok_or_else(|| format!("{} is not an HTTP method; {}", expr::quote(&text), model::suggest(&text, METHODS)))
}
