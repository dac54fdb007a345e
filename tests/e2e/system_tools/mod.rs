//! Checks that need other programs installed.

mod full_disk;
mod listeners;
mod syncs;
mod tls;
