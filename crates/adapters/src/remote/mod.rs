//! What the adapters that connect to a server have in common.

mod connections;
mod receive;
mod send;
mod server;

pub(crate) use connections::{Pool, Shared};
pub(crate) use receive::{Arrived, Broker, Consumer, Source, default_prefetch, hand_over, is_closed, unless_closed};
pub(crate) use send::{Client, Headers, Rendered, optional, passing, permanent, sender, unreachable};
pub(crate) use server::{
    Encryption, Login, Protocol, Server, ServerConfig, Stream, default_timeout, login, with_causes,
};
