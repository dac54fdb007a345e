//! The XPath data model: sequences of nodes, atomic values, maps, arrays and functions.

mod arithmetic;
mod cast;
mod collation;
mod compare;
mod containers;
mod datetime;
mod decimal;
mod duration;
mod item;
mod seq;
mod text;
mod types;

pub use arithmetic::{Operator, arithmetic, negate};
pub use cast::{cast, cast_text, parse_double, to_number};
pub use collation::{CODEPOINT_COLLATION, Collation};
pub use compare::{Comparison, Key, compare, deep_equal, equal, general_compare, sort_order};
pub use containers::{Array, Function, Map};
pub use datetime::DateTime;
pub use decimal::{Decimal, Rounding};
pub use duration::Duration;
pub use item::Item;
pub use seq::Seq;
pub use text::Text;
pub use types::{ItemType, NameTest, NodeTest, Occurs, SeqType, Type};
