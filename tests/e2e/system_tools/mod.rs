//! Checks that need other programs installed.

mod full_disk;
mod listeners;
mod oidc;
mod syncs;
mod tls;
