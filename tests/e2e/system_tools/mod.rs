//! Checks that need other programs installed.

mod adapters;
mod encodings;
mod full_disk;
mod listeners;
mod oidc;
mod syncs;
mod tls;
