//! Takes messages through real legs with the dry run, which needs no server.

mod harness;

mod csv;
mod dry_run;
mod encodings;
mod flat_file;
mod javascript;
mod jq;
mod manual;
mod reference;
mod schemas;
mod split;
mod xlsx;
mod xml_json;
mod xslt;

#[global_allocator]
static ALLOCATOR: wharf_stages::Metered<std::alloc::System> = wharf_stages::Metered(std::alloc::System);
