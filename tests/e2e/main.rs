//! Drives the real binary from outside. Everything that these tests talk to, they start themselves on loopback.

mod harness;

mod access;
mod admin;
mod alerts;
mod backup;
mod biztalk;
mod cases;
mod commands;
mod configuring;
mod crash;
mod delivery;
mod failure;
mod files;
mod http;
mod limits;
mod manual;
mod operating;
mod pace;
mod request_response;
mod routing;
mod saving;
mod schedule;
mod stages;
#[cfg(feature = "system-tools")]
mod system_tools;
mod trying;
mod variables;
