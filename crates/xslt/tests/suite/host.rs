use std::cell::RefCell;

use wharf_xslt::{Host, Limits, QName, Seq};

use crate::{root, run, stylesheet, transform};

#[derive(Default)]
struct Artifacts {
    asked: RefCell<Vec<String>>,
}

impl Host for Artifacts {
    fn read(&self, uri: &str) -> Result<Vec<u8>, String> {
        self.asked.borrow_mut().push(uri.into());
        match uri {
            "lib/codes.xsl" => {
                Ok(stylesheet("3.0", r#"<xsl:variable name="codes" select="document('codes.xml')"/>"#).into())
            }
            "lib/codes.xml" => Ok("<c>DE</c>".into()),
            _ => Err("no such artifact".into()),
        }
    }

    fn has_function(&self, name: &QName, arity: usize) -> bool {
        name.is("urn:f", "twice") && arity == 1
    }

    fn call(&self, _: &QName, arguments: &[Seq]) -> Result<Seq, String> {
        arguments[0].first().map(|item| item.string().repeat(2).into()).ok_or("it needs a value".into())
    }
}

fn hosted(declarations: &str, host: &Artifacts) -> String {
    transform(&stylesheet("3.0", declarations), "<d/>", Limits::default(), host)
        .unwrap_or_else(|error| error.to_string())
}

#[test]
fn includes_and_documents_come_from_the_host_relative_to_their_module() {
    let host = Artifacts::default();
    let main = root("<xsl:value-of select='f:twice($codes), $codes is doc(\"../lib/codes.xml\")'/>")
        + "<xsl:include href='../lib/codes.xsl'/>";
    assert_eq!(hosted(&main, &host), "DEDE true");
    assert_eq!(*host.asked.borrow(), ["lib/codes.xsl", "lib/codes.xml"]);
}

#[test]
fn a_failing_host_function_is_an_error_with_its_place() {
    let error = hosted(&root("<xsl:value-of select='f:twice(())'/>"), &Artifacts::default());
    assert_eq!(error, "XTDE1420: f:twice() failed: it needs a value (maps/main.xsl, line 2, column 25)");
}

#[test]
fn without_a_host_nothing_can_be_read_or_written() {
    let file = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let select = |expr: &str| root(&format!("<xsl:value-of select=\"{expr}\"/>"));
    for (declarations, start) in [
        (select(&format!("unparsed-text('{file}')")), "FOUT1170"),
        (select(&format!("json-doc('{file}')")), "FOUT1170"),
        (select(&format!("document('{file}')")), "FODC0002"),
        (select(&format!("unparsed-text-available('{file}'), empty(environment-variable('PATH'))")), "false true"),
        (
            select(&format!(
                "parse-xml('&lt;!DOCTYPE a [&lt;!ENTITY e SYSTEM &quot;{file}&quot;>]>&lt;a>&amp;e;&lt;/a>')"
            )),
            "FODC0006",
        ),
        (format!("<xsl:include href='{file}'/>"), "XTSE0165: cannot read"),
        (root("<xsl:result-document href='out.xml'><r/></xsl:result-document>"), "XTDE1480: cannot write"),
    ] {
        let result = run("3.0", &declarations, "<d/>");
        assert!(result.starts_with(start), "{declarations}: {result}");
    }
}
