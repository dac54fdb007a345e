//! Compiles an Application and runs the legs of its ports.
//!
//! Nothing here does I/O or waits. The live bus, Explain and every kind of dry run go through [`Run`], so they cannot
//! disagree.

mod compile;
pub mod components;
pub mod dry_run;
mod effort;
mod explain;
mod files;
mod formats;
mod functions;
mod javascript;
mod leg;
pub mod maps;
mod message_type;
mod meter;
mod pipeline;
mod pool;
mod revision;
mod run;
mod schemas;
mod view;

pub use compile::compile;
pub use effort::set_long_work_runner;
pub use explain::{Explained, Explanation};
pub use message_type::MessageType;
pub use meter::Metered;
pub use revision::{Answering, Port, Revision};
pub use run::{Host, Next, Outcome, Published, Ready, Route, Run, Split};
pub use view::{Surroundings, View};
