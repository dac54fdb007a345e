use std::time::Duration;

use wharf_xslt::{Limits, NoHost};

use crate::{root, run, stylesheet, transform};

/// Runs on a small stack, and returns the message of the limit that it hits.
fn limit_hit(declarations: &str, limits: Limits) -> String {
    let sheet = stylesheet("3.0", declarations);
    let work = move || transform(&sheet, "<d/>", limits, &NoHost);
    let error = std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap().unwrap_err();
    assert!(error.is_limit() && error.location().is_some(), "{declarations}: {error}");
    error.message().into()
}

fn select(expr: &str) -> String {
    root(&format!("<xsl:value-of select=\"{expr}\"/>"))
}

#[test]
fn endless_recursion_hits_the_depth_limit() {
    let call = "<xsl:call-template name='t'/>";
    for declarations in [
        root("<r><xsl:apply-templates select='.'/></r>"),
        format!("<xsl:template match='/' name='t'>{call}</xsl:template>"),
        format!("<xsl:template match='/' name='t'><xsl:try>{call}<xsl:catch/></xsl:try></xsl:template>"),
        select("f:f()") + "<xsl:function name='f:f'><xsl:sequence select='1 + f:f()'/></xsl:function>",
        select("let $f := function($f) { $f($f) } return $f($f)"),
    ] {
        assert!(
            limit_hit(&declarations, Limits { depth: 1000, ..Limits::default() }).contains("recursion may be endless")
        );
    }
}

#[test]
fn endless_work_hits_the_time_limit() {
    for declarations in [
        select("count(1 to 1000000000000)"),
        select("some $a in 1 to 1000000, $b in 1 to 1000000 satisfies $a + $b = 0"),
        root("<xsl:for-each select='1 to 1000000000000'/>"),
        select("f:f(100)")
            + "<xsl:function name='f:f'><xsl:param name='n'/><xsl:sequence select='if ($n) then f:f($n - 1) + f:f($n - 1) else 0'/></xsl:function>",
    ] {
        assert!(
            limit_hit(&declarations, Limits { time: Duration::from_millis(20), ..Limits::default() })
                .contains("time limit")
        );
    }
}

#[test]
fn growth_hits_the_memory_limit() {
    let doubling =
        |start: &str, step: &str| select(&format!("count(fold-left(1 to 64, {start}, function($a, $n) {{ {step} }}))"));
    let tree = r#"<xsl:template match="/" name="t"><xsl:param name="a" select="/"/><xsl:call-template name="t">
        <xsl:with-param name="a"><xsl:copy-of select="$a, $a"/></xsl:with-param></xsl:call-template></xsl:template>"#;
    for declarations in [
        doubling("'ab'", "$a || $a"),
        doubling("'aa'", "replace($a, 'a', $a)"),
        doubling("1", "$a, $a"),
        doubling("[1]", "array:join(($a, $a))")
            .replace("select=", "xmlns:array='http://www.w3.org/2005/xpath-functions/array' select="),
        select("data(fold-left(1 to 22, [1], function($a, $n) { [$a, $a] }))"),
        select("reverse(1 to 1000000000)"),
        root("<xsl:for-each select='1 to 1000000000'><line>text</line></xsl:for-each>"),
        tree.into(),
    ] {
        assert!(limit_hit(&declarations, Limits { memory: 2 << 20, ..Limits::default() }).contains("limit of"));
    }
}

#[test]
fn memory_that_is_released_does_not_count() {
    let sheet = stylesheet("3.0", &select("sum(for $n in 1 to 200 return count(reverse(1 to 2000)))"));
    assert_eq!(transform(&sheet, "<d/>", Limits { memory: 1 << 20, ..Limits::default() }, &NoHost).unwrap(), "400000");
}

#[test]
fn deep_but_finite_work_succeeds() {
    let countdown = r#"<xsl:template match="/" name="t"><xsl:param name="n" select="50000"/><xsl:choose><xsl:when test="$n = 0">done</xsl:when>
        <xsl:otherwise><xsl:call-template name="t"><xsl:with-param name="n" select="$n - 1"/></xsl:call-template></xsl:otherwise></xsl:choose></xsl:template>"#;
    assert_eq!(run("1.0", countdown, "<d/>"), "done");
    let nested = format!("{}x{}", "<a>".repeat(5000), "</a>".repeat(5000));
    assert_eq!(run("3.0", "<xsl:mode on-no-match='shallow-copy'/>", &nested), nested);
    assert_eq!(run("3.0", &select("count(fold-left(1 to 50000, [], function($a, $n) { [$a] }))"), "<d/>"), "1");
    assert_eq!(
        run("3.0", &select("count(fold-left(1 to 50000, (), function($a, $n) { function() { $a } }))"), "<d/>"),
        "1"
    );
}
