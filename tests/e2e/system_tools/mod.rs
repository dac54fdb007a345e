//! Checks that need other programs installed.

mod syncs;
mod tls;
