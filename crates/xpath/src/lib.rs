//! One tree for XML and JSON, with XPath 3.1 and JSONPath over it.
//!
//! ```
//! use wharf_xpath::{Path, Selected, parse_json};
//!
//! let order = parse_json(r#"{"Lines": [{"Qty": 2}, {"Qty": 3}]}"#, 100)?;
//! let total = Path::compile("sum(/Lines/Qty)", &[])?.select(&order)?;
//! assert!(matches!(&total.items[..], [Selected::Number(digits)] if digits == "5"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The crate root has what most callers need. The modules are for hosts that add variables and functions of their
//! own, as XSLT does: compile with [`syntax::parse`] in a [`syntax::Scope`], and run with an [`eval::Host`].

mod decode;
mod error;
pub mod eval;
pub mod format;
pub mod functions;
mod jsonpath;
pub mod limits;
pub mod name;
mod path;
pub mod serialize;
pub mod syntax;
pub mod tree;
pub mod uri;
pub mod value;

pub use decode::decode;
pub use error::{Error, Location, ParseError, Result};
pub use limits::Limits;
pub use path::{Path, Selected, Selection};
pub use tree::{JsonKind, Node, NodeKind, parse_json, parse_xml};
