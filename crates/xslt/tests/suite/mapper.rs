//! The stock methods of BizTalk's mapper.

use wharf_xslt::mapper::NAMESPACE;

use crate::{root, run};

fn in_map(body: &str, input: &str) -> String {
    let script = "<msxsl:script xmlns:msxsl='urn:schemas-microsoft-com:xslt' language='C#'>not read</msxsl:script>";
    let body = format!("<xsl:for-each select='.' xmlns:u='{NAMESPACE}'>{body}</xsl:for-each>");
    run("1.0", &(root(&body) + script), input)
}

#[test]
fn each_gives_what_its_c_sharp_does() {
    let cases = [
        ("StringConcat('a', /r/n, /r/none, 1000000, true())", "a21000000true"),
        ("StringSize('é😀')", "3"),
        ("StringFind('aéc', 'c')", "3"),
        ("StringFind('abc', '')", "0"),
        ("StringLeft('abc', '2.9')", "ab"),
        ("StringLeft('abc', 'x')", ""),
        ("StringRight('abc', '9')", "abc"),
        ("StringRight('abc', '-1')", ""),
        ("StringSubstring('abcde', '2', '4')", "bcd"),
        ("StringSubstring('abcde', '4', '99')", "de"),
        ("StringSubstring('abcde', '0', '2')", ""),
        ("StringSubstring('abcde', '3', '2')", ""),
        ("StringUpperCase('straße é')", "STRAßE É"),
        ("StringTrimLeft('  a ')", "a "),
        ("MathAdd('0.1', ' 0.2 ')", "0.3"),
        ("MathAdd('1,5', '1e1', '+.5')", "25.5"),
        ("MathAdd('1', '')", ""),
        ("MathAdd('1', 'inf')", ""),
        ("MathSubtract('10', '3', '2')", "5"),
        ("MathMultiply('1e10', '1e5')", "1E+15"),
        ("MathMultiply('-1', '0')", "0"),
        ("MathDivide('1', '100000')", "1E-05"),
        ("MathDivide('1', '10000')", "0.0001"),
        ("MathDivide('2', '3')", "0.666666666666667"),
        ("MathDivide('1', '0')", ""),
        ("MathMod('-7', '3')", "-1"),
        ("MathInt('-1.5')", "-2"),
        ("MathInt('3e9')", ""),
        ("MathRound('2.5')", "2"),
        ("MathRound('1.375', '2')", "1.38"),
        ("MathRound('1.5', '16')", ""),
        ("MathMax('2', '10', '3')", "10"),
        ("MathSqrt('-1')", ""),
        ("LogicalEq('01', '1.0')", "true"),
        ("LogicalNe('a', 'A')", "true"),
        ("LogicalGt('10', '9')", "true"),
        ("LogicalLt('10', '9a')", "true"),
        ("LogicalAnd(' TRUE ', '2')", "true"),
        ("LogicalOr('-1', 'yes')", "false"),
        ("LogicalNot('')", "true"),
        ("LogicalExistence(boolean(/r/none))", "false"),
        ("LogicalIsString(/r/none)", "false"),
        ("LogicalIsDate('2030-02-30')", "false"),
        ("LogicalIsDate('20300131')", "false"),
        ("LogicalIsDate('1/31/2030 4:05 PM')", "true"),
        ("DateAddDays('2030-01-31T10:00:00', '1')", "2030-02-01"),
        ("DateAddDays('01/02/2030', '-2')", "2029-12-31"),
        ("DateAddDays('soon', '1')", ""),
        ("StringSize(u:DateCurrentDateTime())", "19"),
        ("ConvertChr('65')", "A"),
        ("ConvertChr('200')", ""),
        ("ConvertAsc('A')", "65"),
        ("ConvertHex('-1')", "FFFFFFFF"),
        ("ConvertOct('8')", "10"),
    ];
    for (call, expected) in cases {
        let body = format!(r#"<xsl:value-of select="u:{call}"/>"#);
        assert_eq!(in_map(&body, "<r><n>2</n><n>3</n></r>"), expected, "{call}");
    }
    assert!(in_map("<xsl:value-of select='u:StringLeft(1)'/>", "<r/>").contains("XPST0017"));
}

#[test]
fn totals_are_kept_by_variables_that_nothing_reads() {
    let total = |kind: &str, input: &str| {
        let body = format!(
            "<xsl:variable name='a' select='u:InitCumulative{kind}(0)'/>
            <xsl:for-each select='/r/n'><xsl:variable name='b' select='u:AddToCumulative{kind}(0, string(.), 1000)'/></xsl:for-each>
            <xsl:value-of select='u:GetCumulative{kind}(0)'/>"
        );
        in_map(&body, input)
    };
    let input = "<r><n>1.5</n><n>x</n><n>7.5</n></r>";
    assert_eq!(
        ["Sum", "Avg", "Min", "Max", "Concat"].map(|kind| total(kind, input)),
        ["9", "3", "1.5", "7.5", "1.5x7.5"]
    );
    assert_eq!(total("Sum", "<r/>"), "");
}
