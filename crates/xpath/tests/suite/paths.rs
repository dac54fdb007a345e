use wharf_xpath::{Node, Path, Selected, parse_json, parse_xml};

pub fn select(path: &str, node: &Node) -> String {
    let selection = match Path::compile(path, &[("n", "urn:n")]).and_then(|path| path.select(node)) {
        Ok(selection) => selection,
        Err(error) => return error.code().into(),
    };
    let show = |item: &Selected| match item {
        Selected::Node(node) if node.json_kind().is_some() => node.to_json(),
        Selected::Node(node) => node.to_xml(),
        Selected::Text(text) => format!("'{text}'"),
        Selected::Number(digits) => digits.clone(),
        Selected::Boolean(value) => value.to_string(),
    };
    let items = selection.items.iter().map(show).collect::<Vec<_>>().join(" ");
    if selection.array { format!("array {items}") } else { items }
}

#[test]
fn xpath_reads_xml() {
    let order = parse_xml(r#"<o xmlns:p="urn:n" id="7"><l q="2">a&amp;b</l><l q="3"/><p:t>1.5</p:t></o>"#, 10).unwrap();
    for (path, expected) in [
        ("/o/@id", "7"),
        ("/o/l[1]", r#"<l xmlns:p="urn:n" q="2">a&amp;b</l>"#),
        ("string(//n:t)", "'1.5'"),
        ("/*[local-name()='o']/*[local-name()='t' and namespace-uri()='urn:n']/text()", "1.5"),
        ("sum(//l/@q) * 1e20", "500000000000000000000"),
        ("//l/@q != 2", "true"),
        ("count(//l[last()]/preceding::node())", "2"),
        ("0.1 + 0.2", "0.3"),
        ("number('x')", "'NaN'"),
        ("/o/x:l", "XPST0081"),
        ("/o/", "XPST0003"),
        ("let $f := function($f) { $f($f) } return $f($f)", "XPDY0130"),
    ] {
        assert_eq!(select(path, &order), expected, "{path}");
    }
}

#[test]
fn xpath_and_jsonpath_read_json() {
    let text = r#"{"e":[],"o":{"one":[1.50],"n":null,"a b":"\n","m":[[1],[]],"z":[]},"l":[{"q":1},{"q":2}],"f":[]}"#;
    let order = parse_json(text, 10).unwrap();
    for (path, expected) in [
        ("/", text),
        ("$", text),
        ("/o/one", "1.50"),
        ("/o/m/item", "1"),
        ("$.o.one", "array 1.50"),
        ("$.e", "array "),
        ("$.o.missing", ""),
        ("$.l.q", ""),
        ("$.o['a b']", r#""\n""#),
        ("$.l[?@.q > 1].q", "2"),
        ("$..q", "1 2"),
        ("$.o['one','z']", "[1.50] []"),
        ("$.[", "XPST0003"),
    ] {
        assert_eq!(select(path, &order), expected, "{path}");
    }
}
