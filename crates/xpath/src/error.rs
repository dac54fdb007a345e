//! The errors of parsing a document and of compiling or evaluating an expression.

use std::fmt;

use crate::name::{QName, ns};
use crate::value::Seq;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns early with an [`Error`] made of a standard code and a formatted message.
#[macro_export]
macro_rules! fail {
    ($code:expr, $($message:tt)+) => { return Err($crate::Error::new($code, format!($($message)+))) };
}

/// A static or dynamic error, with the code that the standards give it.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: QName,
    message: String,
    location: Option<Location>,
    value: Seq,
}

/// A place in a stylesheet. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// The standard's code for "an implementation limit was exceeded".
const LIMIT: &str = "XPDY0130";

impl Error {
    #[cold]
    pub fn new(code: &str, message: impl Into<String>) -> Error {
        Error::raised(QName::new("err", ns::ERR, code), message.into(), Seq::Empty)
    }

    /// An error with any code and an attached value, as `fn:error` raises.
    pub fn raised(code: QName, message: String, value: Seq) -> Error {
        Error(Box::new(Details { code, message, location: None, value }))
    }

    /// A limit on time, memory or depth was reached. Stylesheets cannot catch these.
    #[cold]
    pub fn limit(message: impl Into<String>) -> Error {
        Error::new(LIMIT, message)
    }

    pub fn is_limit(&self) -> bool {
        self.code() == LIMIT
    }

    /// The local part of the code, such as `XPTY0004`.
    pub fn code(&self) -> &str {
        &self.0.code.local
    }

    pub fn name(&self) -> &QName {
        &self.0.code
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn value(&self) -> &Seq {
        &self.0.value
    }

    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// Records where the error happened, unless a closer place is already known.
    pub fn at(mut self, location: impl FnOnce() -> Location) -> Error {
        self.0.location.get_or_insert_with(location);
        self
    }

    /// The same error under the code that its context calls for. A limit stays a limit.
    pub fn recode(mut self, code: &str) -> Error {
        if !self.is_limit() {
            self.0.code = QName::new("err", ns::ERR, code);
        }
        self
    }

    /// Puts `context` in front of the message.
    pub fn within(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.0.message)?;
        match &self.0.location {
            Some(Location { file, line, column }) => write!(f, " ({file}, line {line}, column {column})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// Why bytes or text are not a document. Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub message: String,
    pub line: usize,
    pub column: usize,
}

impl ParseError {
    /// An error at the end of `before`, the text that precedes the fault.
    #[cold]
    pub(crate) fn after(before: &[u8], message: impl Into<String>) -> ParseError {
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        ParseError {
            message: message.into(),
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: before[line_start..].iter().filter(|&&byte| byte & 0xC0 != 0x80).count() + 1,
        }
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at line {}, column {}", self.message, self.line, self.column)
    }
}

impl std::error::Error for ParseError {}
