//! Checks that need other programs installed.

mod adapters;
mod cluster;
mod encodings;
mod full_disk;
mod listeners;
mod oidc;
mod server;
mod syncs;
mod tls;
