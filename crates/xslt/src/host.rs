//! What a stylesheet can reach outside itself.

use crate::{Outcome, QName, Seq};

/// The program that runs a stylesheet. Every method refuses by default, so a stylesheet reads no file and no network
/// unless its host does that for it. Compiling and running each take a host, and the two may differ.
pub trait Host {
    /// The bytes for `xsl:include`, `xsl:import`, `doc()`, `document()`, `unparsed-text()` or `json-doc()`, or why there
    /// are none. The URI is resolved against the stylesheet's and has no inner `..`, but it comes from the stylesheet
    /// or its input: it may be absolute, or start with `../`.
    fn read(&self, _uri: &str) -> Result<Vec<u8>, String> {
        Err("this stylesheet may read nothing".into())
    }

    /// Whether [`call`](Host::call) answers this function. A call on any other unknown function does not compile.
    fn has_function(&self, _name: &QName, _arity: usize) -> bool {
        false
    }

    /// Answers a function. An error becomes `XTDE1420` with the place of the call.
    fn call(&self, name: &QName, _arguments: &[Seq]) -> Result<Seq, String> {
        Err(format!("{name}() is not available here"))
    }

    /// Receives the document node of an `xsl:message`, or the text of `trace()`. A message that terminates is also
    /// the text of the error.
    fn message(&self, _content: &Seq) {}

    /// Receives an `xsl:result-document` that has an `href`.
    fn result_document(&self, _uri: &str, _result: Outcome) -> Result<(), String> {
        Err("this stylesheet may write only its main result".into())
    }
}

/// A host that offers nothing.
pub struct NoHost;

impl Host for NoHost {}
