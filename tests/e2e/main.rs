//! Drives the real binary from outside. Everything that these tests talk to, they start themselves on loopback.

mod harness;

mod admin;
mod alerts;
mod backup;
mod commands;
mod crash;
mod delivery;
mod failure;
mod files;
mod http;
mod limits;
mod request_response;
mod routing;
mod saving;
mod schedule;
#[cfg(feature = "system-tools")]
mod system_tools;
mod variables;
