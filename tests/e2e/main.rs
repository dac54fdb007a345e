//! Drives the real binary from outside. Everything that these tests talk to, they start themselves on loopback.

mod harness;

mod admin;
mod commands;
mod delivery;
mod failure;
mod limits;
mod request_response;
mod routing;
mod saving;
mod variables;
