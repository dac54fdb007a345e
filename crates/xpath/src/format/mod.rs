//! Formatting numbers.

/// The symbols that `fn:format-number` uses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DecimalFormat {}
