use wharf_xslt::{Input, NoHost, Stylesheet};

use crate::{root, run, stylesheet};

#[test]
fn xslt_1_keeps_its_own_rules() {
    let body = r#"<xsl:variable name="tree"><n>1</n><n>2</n></xsl:variable>
        <r first="{//a}" sum="{'1' + //a}" missing="{round(//none)}">
          <xsl:value-of select="count(e:node-set($tree)/n) + count(m:node-set($tree)/n)"
            xmlns:e="http://exslt.org/common" xmlns:m="urn:schemas-microsoft-com:xslt"/>
          <xsl:text disable-output-escaping="yes">&lt;raw/></xsl:text>
        </r>"#;
    assert_eq!(run("1.0", &root(body), "<d><a>5</a><a>6</a></d>"), r#"<r first="5" sum="6" missing="NaN">4<raw/></r>"#);
}

#[test]
fn xslt_1_writes_large_numbers_without_an_exponent() {
    let body =
        root(r#"<r a="{/d * 1000}"><xsl:value-of select="concat(/d * 1000, ' ', string(1 div /d div 10000))"/></r>"#);
    assert_eq!(run("1.0", &body, "<d>2500</d>"), r#"<r a="2500000">2500000 0.00000004</r>"#);
    assert_eq!(run("2.0", &body, "<d>2500</d>"), r#"<r a="2.5E6">2.5E6 4.0E-8</r>"#);
}

#[test]
fn a_map_built_entry_by_entry_keeps_its_order_its_latest_values_and_its_earlier_versions() {
    let body = r#"<xsl:value-of xmlns:map="http://www.w3.org/2005/xpath-functions/map" select="
            let $half := fold-left(1 to 500, map{}, function($m, $n) { map:put($m, $n mod 300, $n) }),
                $all := fold-left(501 to 1000, $half, function($m, $n) { map:put($m, $n mod 300, $n) })
            return (map:size($all), $all(1), $half(1), sum($all?*), map:keys($all)[position() = (1, 300)],
                    map:size(map:remove($all, 1 to 10)))"/>"#;
    assert_eq!(run("3.0", &root(body), "<d/>"), "300 901 301 255150 1 0 290");
}

#[test]
fn decimals_are_exact_at_any_size() {
    let body = r#"<xsl:value-of select="sum(//a/xs:decimal(.)), 9223372036854775807 + 1, 1 div 3, round(2.675, 2)"/>"#;
    let input = "<d><a>0.1</a><a>123456789012345678901234567890.2</a></d>";
    assert_eq!(
        run("3.0", &root(body), input),
        "123456789012345678901234567890.3 9223372036854775808 0.333333333333333333 2.68"
    );
}

#[test]
fn json_input_becomes_well_formed_xml() {
    let copy = root(r#"<r><xsl:copy-of select="*"/></r>"#);
    assert_eq!(
        run("3.0", &copy, r#"{"a b":[1,2],"1><x":"<"}"#),
        "<r><a_x0020_b>1</a_x0020_b><a_x0020_b>2</a_x0020_b><_x0031__x003E__x003C_x>&lt;</_x0031__x003E__x003C_x></r>"
    );
    assert_eq!(run("3.0", &copy, r#"{"a":"\u0000"}"#), "SERE0006: XML cannot hold character U+0000");
}

#[test]
fn errors_give_code_file_line_and_column() {
    let dynamic = run("3.0", &root("\n  <r><xsl:value-of select='xs:date(/d)'/></r>"), "<d>soon</d>");
    assert_eq!(dynamic, r#"FORG0001: "soon" is not a valid xs:date (maps/main.xsl, line 3, column 6)"#);
    let malformed = run("3.0", "<xsl:template>", "<d/>");
    assert_eq!(malformed, "XTSE0165: expected the end tag </xsl:template> (maps/main.xsl, line 2, column 15)");
}

#[test]
fn what_is_not_supported_fails_to_compile_by_name() {
    let never = |body: &str| root(&format!("<xsl:if test='/none'>{body}</xsl:if>"));
    for (version, declarations, name) in [
        ("1.0", never("<xsl:value-of select='f:StringConcat(1)'/>"), "f:StringConcat"),
        ("1.0", never("<f:write xsl:extension-element-prefixes='f'/>"), "f:write"),
        ("3.0", never("<xsl:value-of select='transform(map{})'/>"), "transform()"),
        ("3.0", never("<r xsl:validation='strict'/>"), "validation"),
        ("3.0", "<xsl:import-schema/>".into(), "xsl:import-schema"),
        ("3.0", "<xsl:use-package name='p'/>".into(), "xsl:use-package"),
    ] {
        let error = Stylesheet::compile(&stylesheet(version, &declarations), "m.xsl", &NoHost).unwrap_err();
        assert!(error.message().contains(name) && error.location().is_some(), "{error}");
    }
}

#[test]
fn the_output_is_in_the_declared_encoding() {
    let sheet = stylesheet("3.0", &(root("<r>é€</r>") + "<xsl:output encoding='ISO-8859-1'/>"));
    let input = Input::new(xpath::parse_xml("<d/>", 1).unwrap());
    let output = Stylesheet::compile(&sheet, "m.xsl", &NoHost).unwrap().transform(input, &NoHost).unwrap();
    assert_eq!((&output.bytes[..], &*output.encoding), (&b"<r>\xE9&#x20AC;</r>"[..], "ISO-8859-1"));
}

#[test]
fn generated_ids_are_the_same_in_every_run() {
    let ids = root("<xsl:value-of select='//*/generate-id()'/>");
    assert_eq!([run("3.0", &ids, "<d><a/></d>"), run("3.0", &ids, "<d><a/></d>")], ["d1e1 d1e2"; 2]);
}

#[test]
fn one_stylesheet_serves_many_threads() {
    let declarations = r#"<xsl:param name="n" as="xs:integer"/><xsl:key name="k" match="a" use="@n"/>"#;
    let sheet = stylesheet("3.0", &(root(r#"<xsl:value-of select="key('k', string($n)), sum(//a)"/>"#) + declarations));
    let sheet = &Stylesheet::compile(&sheet, "m.xsl", &NoHost).unwrap();
    std::thread::scope(|scope| {
        for n in 0..4 {
            scope.spawn(move || {
                let document = xpath::parse_xml(&format!("<d><a n='{n}'>{n}</a><a>10</a></d>"), 2).unwrap();
                let output = sheet.transform(Input::new(document).parameter("n", &n.to_string()), &NoHost).unwrap();
                assert_eq!(output.bytes, format!("{n} 1{n}").as_bytes());
            });
        }
    });
}

#[test]
fn a_value_remembered_for_one_tree_is_not_used_for_another() {
    let body = r#"<xsl:variable name="other"><a>7</a></xsl:variable>
        <xsl:for-each select="/d/a, $other/a, /d"><xsl:value-of select="sum(//a)"/>;</xsl:for-each>"#;
    assert_eq!(run("3.0", &root(body), "<d><a>1</a><a>2</a></d>"), "3;3;7;3;");
}

#[test]
fn a_value_remembered_for_some_variables_is_not_used_for_others() {
    let body = r#"<xsl:variable name="all" select="//a"/>
        <xsl:value-of select="for $n in (1, 1, 2, 3) return
            let $part := $all[position() >= $n], $k := string($n) return (sum($part/@v), count($all[@v = $k]))"/>"#;
    assert_eq!(run("3.0", &root(body), "<d><a v='1'/><a v='1'/><a v='3'/></d>"), "5 2 5 2 4 0 3 1");
}
