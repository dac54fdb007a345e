//! Pictures for numbers, integers and dates. Names and words are English.

mod date;
mod integer;
mod number;

pub use date::format_date;
pub use integer::{Digits, Numbering, digit_value, format_integer};
pub use number::{DecimalFormat, Picture};
