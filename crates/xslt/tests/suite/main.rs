mod host;
mod limits;
mod mapper;
mod maps;

use wharf_xslt::{Host, Input, Limits, NoHost, Result, Stylesheet};

/// Wraps declarations in a stylesheet whose first line is the wrapper's.
fn stylesheet(version: &str, declarations: &str) -> String {
    format!(
        r##"<xsl:stylesheet version="{version}" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:f="urn:f" xmlns:xs="http://www.w3.org/2001/XMLSchema" exclude-result-prefixes="#all"><xsl:output omit-xml-declaration="yes"/>
{declarations}</xsl:stylesheet>"##
    )
}

fn transform(sheet: &str, input: &str, limits: Limits, host: &dyn Host) -> Result<String> {
    let parse = if input.starts_with('<') { xpath::parse_xml } else { xpath::parse_json };
    let input = Input::new(parse(input, usize::MAX).unwrap()).limits(limits);
    let output = Stylesheet::compile(sheet, "maps/main.xsl", host)?.transform(input, host)?;
    Ok(String::from_utf8(output.bytes).unwrap())
}

/// The output, or the text of the error.
fn run(version: &str, declarations: &str, input: &str) -> String {
    transform(&stylesheet(version, declarations), input, Limits::default(), &NoHost)
        .unwrap_or_else(|error| error.to_string())
}

fn root(body: &str) -> String {
    format!(r#"<xsl:template match="/">{body}</xsl:template>"#)
}
