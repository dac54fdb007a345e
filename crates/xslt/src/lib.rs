//! An XSLT 3.0 processor, without schema awareness, streaming and packages. It runs 1.0 and 2.0 stylesheets too.
//!
//! Compile a [`Stylesheet`] once and share it between threads. It reaches only what its [`Host`] hands it.
//!
//! ```
//! use wharf_xslt::{Input, NoHost, Stylesheet, xpath};
//!
//! let map = Stylesheet::compile(
//!     r#"<xsl:transform version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
//!          <xsl:output omit-xml-declaration="yes"/>
//!          <xsl:param name="currency"/>
//!          <xsl:template match="/"><Total unit="{$currency}"><xsl:value-of select="sum(//@price)"/></Total></xsl:template>
//!        </xsl:transform>"#,
//!     "maps/total.xslt",
//!     &NoHost,
//! )?;
//! let order = xpath::parse_xml(r#"<Order><Line price="2"/><Line price="3"/></Order>"#, 100)?;
//! let output = map.transform(Input::new(order).parameter("currency", "EUR"), &NoHost)?;
//! assert_eq!(output.bytes, br#"<Total unit="EUR">5</Total>"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod host;
mod input;
mod library;
pub mod mapper;
mod program;
mod run;

pub use host::{Host, NoHost};
pub use input::{Input, Start};
pub use xpath;
pub use xpath::name::QName;
pub use xpath::serialize::{Method, Options};
pub use xpath::value::{Item, Seq};
pub use xpath::{Error, Limits, Result};

/// A compiled stylesheet.
pub struct Stylesheet(program::Program);

/// A serialized result.
#[derive(Clone, Debug)]
pub struct Output {
    pub bytes: Vec<u8>,
    pub method: Method,
    /// The name of the encoding of `bytes`.
    pub encoding: String,
}

/// A result that is not yet serialized: one document node, or for JSON and adaptive output any sequence.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub value: Seq,
    pub options: Options,
}

impl Stylesheet {
    /// Compiles a stylesheet. `uri` names it in errors, and is the base of its includes and of `document()`. It may be a
    /// relative path such as `maps/order.xslt`; an include of `../lib/a.xsl` then asks the host for `lib/a.xsl`.
    pub fn compile(text: &str, uri: &str, host: &dyn Host) -> Result<Stylesheet> {
        Stylesheet::compile_with(text, uri, host, &[])
    }

    /// Compiles with values for static parameters.
    pub fn compile_with(text: &str, uri: &str, host: &dyn Host, parameters: &[(QName, Seq)]) -> Result<Stylesheet> {
        compile::compile(text, uri, host, parameters).map(Stylesheet)
    }

    /// Runs the stylesheet, and serializes its result as `xsl:output` says.
    pub fn transform(&self, input: Input, host: &dyn Host) -> Result<Output> {
        run::transform(&self.0, input, host)
    }

    /// Runs the stylesheet, and returns its result as nodes or items.
    pub fn evaluate(&self, input: Input, host: &dyn Host) -> Result<Outcome> {
        run::evaluate(&self.0, input, host)
    }

    /// The names of the stylesheet's parameters.
    pub fn parameters(&self) -> impl Iterator<Item = &QName> {
        self.0.globals.iter().filter(|global| global.parameter).map(|global| &global.name)
    }

    /// The stylesheet's unnamed `xsl:output`.
    pub fn output(&self) -> &Options {
        &self.0.output
    }
}

impl std::fmt::Debug for Stylesheet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stylesheet").finish_non_exhaustive()
    }
}

impl Outcome {
    pub fn serialize(&self, limits: Limits) -> Result<Output> {
        let mut cx = xpath::eval::Context::new(&xpath::eval::NoHost, limits);
        let text = xpath::serialize::serialize(&mut cx, &self.value, &self.options)?;
        Output::new(text, self.options.method, &self.options)
    }
}

impl Output {
    fn new(text: String, method: Option<Method>, options: &Options) -> Result<Output> {
        Ok(Output {
            bytes: options.encode(text)?,
            method: method.unwrap_or(Method::Xml),
            encoding: options.encoding_name().into(),
        })
    }
}
