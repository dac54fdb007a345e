//! From the text of an expression to its compiled form.

mod analysis;
mod ast;
mod lexer;
mod optimize;
mod parser;
mod primary;
mod scope;
mod type_parser;

pub use analysis::Uses;
pub use ast::*;
pub use optimize::optimize;
pub use parser::{parse, parse_prefix, parse_type};
pub use primary::{function_call, function_reference};
pub use scope::{BasicScope, Scope, Statics, Target};
