//! What every call is made of: the route table, typed input and output, and refusals.

mod describe;
mod input;
mod output;
mod problem;
mod table;

pub(crate) use describe::{Describe, Operation};
pub(crate) use input::{Body, IfMatch, Params};
pub(crate) use output::{Items, Moved, Raw, Tagged, Time};
pub(crate) use problem::{Mistake, Problem, dress};
pub(crate) use table::Table;

pub(crate) type Reply<T> = Result<axum::Json<T>, Problem>;
