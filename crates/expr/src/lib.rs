//! Tokens, expressions, templates and the subscription index.
//!
//! This crate does not know where values come from. [`Names`] says what exists when text is compiled, and a
//! [`Scope`] supplies the values when it is evaluated.

mod clock;
mod compare;
mod eval;
mod functions;
mod index;
mod number;
mod parse;
mod select;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod token;
mod value;

pub use eval::{Clause, Expression};
pub use functions::built_in_functions;
pub use index::Index;
pub use select::{Namespaces, TypedPath};
pub use template::{Part, Place, Template, is_formula};
pub use token::{Artifact, ErrorField, Source, Token};
pub use value::{Syntax, Tree, Value};

/// The name of anything in an Application. Cheap to clone.
pub type Name = arcstr::ArcStr;

/// Why text could not be compiled or evaluated, in words for the user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

/// What an Application defines, asked while compiling.
pub trait Names {
    /// Refuses a token that names nothing. Returns the value of one that can never change.
    fn token(&self, token: &Token) -> Result<Option<Value>>;
    /// Refuses a custom function that does not exist.
    fn function(&self, name: &str) -> Result<()>;
    /// The Message Types that declare namespaces, which paths on their bodies may use.
    fn namespaces(&self) -> &[Namespaces];
    /// Told when the text calls `now()`.
    fn reads_clock(&self) {}
    /// Told which bytes of the text may be the name of an artifact.
    fn refers(&self, _to: Artifact, _span: std::ops::Range<usize>) {}
}

/// The values that tokens have for one message at one point of a leg.
pub trait Scope {
    fn value(&self, token: &Token) -> Result<Value>;
    /// The parsed body and its Message Type, of the waiting request if `request` is set.
    fn body_tree(&self, request: bool) -> Result<(xpath::Node, Option<Name>)>;
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value>;
    fn now(&self) -> jiff::Timestamp;
    fn guid(&self) -> String;
    /// How deeply a value may be nested when it has to be parsed.
    fn max_depth(&self) -> usize;
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<Error> for String {
    fn from(error: Error) -> String {
        error.0
    }
}

macro_rules! fail {
    ($($text:tt)*) => { return Err($crate::Error(format!($($text)*))) };
}
pub(crate) use fail;

/// Quotes users' data in a message, cut short so that a large body cannot flood a log.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
