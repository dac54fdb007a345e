use wharf_xpath::tree::NodeRef;
use wharf_xpath::{NodeKind, parse_json, parse_xml};

use crate::paths::select;

const XML: &str = "<?xml version=\"1.0\"?>\r\n<!-- c --><p:o xmlns:p=\"urn:p\" xmlns=\"urn:d\" a='1 &amp;\t2' p:b=\"&#xE9;\">\
    t&lt;<![CDATA[<&]]>é\r\n<e/><?pi data?><ü xml:lang='de' xmlns=''>]</ü ></p:o>\n";
const JSON: &str =
    r#"{"a":[1,-2.50,{"b":[]}],"c":[],"d":{"e":[[],[null]],"f":"é\n\u00e9\ud83d\ude00"},"":true,"g":[1e3]}"#;

/// Seeded copies of `text`, each with a few pieces removed, repeated or inserted.
fn mutations(text: &str, pieces: &[&str]) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(7);
    let mutate = |_| {
        let mut chars: Vec<char> = text.chars().collect();
        for _ in 0..random.usize(1..3) {
            let start = random.usize(..chars.len());
            let end = (start + random.usize(..4)).min(chars.len());
            let piece = pieces[random.usize(..pieces.len())].chars().collect();
            let replacement = random.choice([Vec::new(), chars[start..end].repeat(2), piece]).unwrap();
            chars.splice(start..end, replacement);
        }
        String::from_iter(chars)
    };
    (0..10_000).map(mutate).collect()
}

fn ours(node: NodeRef<'_>) -> String {
    let attributes: String =
        node.attributes().map(|a| format!(" {{{}}}{}={:?}", a.uri(), a.local_name(), a.text())).collect();
    match node.kind() {
        NodeKind::Text => node.text().into(),
        NodeKind::Comment | NodeKind::ProcessingInstruction => "<!>".into(),
        _ => format!(
            "<{{{}}}{}{attributes}>{}</>",
            node.uri(),
            node.local_name(),
            node.children().map(ours).collect::<String>()
        ),
    }
}

fn theirs(node: roxmltree::Node<'_, '_>) -> String {
    let attributes: String = node
        .attributes()
        .map(|a| format!(" {{{}}}{}={:?}", a.namespace().unwrap_or(""), a.name(), a.value()))
        .collect();
    let name = node.tag_name();
    match node.node_type() {
        roxmltree::NodeType::Text => node.text().unwrap().into(),
        roxmltree::NodeType::Comment | roxmltree::NodeType::PI => "<!>".into(),
        _ => format!(
            "<{{{}}}{}{attributes}>{}</>",
            name.namespace().unwrap_or(""),
            name.name(),
            node.children().map(theirs).collect::<String>()
        ),
    }
}

#[test]
fn xml_that_we_accept_is_read_the_same_by_another_parser_and_survives_writing() {
    let pieces = [
        "<", ">", "&", ";", "\"", "'", "/", ":", " ", "--", "]]>", "<x>", "</e>", " a='2'", "&#0;", "\u{1}",
        "\u{FFFF}", "é", "\r",
    ];
    let mut accepted = 0;
    // roxmltree keeps a lone carriage return that follows a reference, so those are left out.
    for text in mutations(XML, &pieces).into_iter().filter(|text| !text.replace("\r\n", "").contains('\r')) {
        let Ok(tree) = parse_xml(&text, 100) else { continue };
        let other = roxmltree::Document::parse(&text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(ours(tree.borrow()), theirs(other.root()), "{text:?}");
        assert_eq!(ours(parse_xml(&tree.to_xml(), 100).unwrap().borrow()), ours(tree.borrow()), "{text:?}");
        accepted += 1;
    }
    assert!((1000..8000).contains(&accepted), "{accepted}");
}

#[test]
fn json_is_accepted_and_read_as_another_parser_does() {
    for text in
        mutations(JSON, &["[", "]", "{", "}", ",", ":", "\"", "\\", "0", "-", ".", "[]", "null", "\n", " ", "\\ud800"])
    {
        let value = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        assert_eq!(
            parse_json(&text, 100).ok().map(|tree| value(&tree.to_json())).filter(Option::is_some),
            value(&text).map(Some),
            "{text}"
        );
    }
}

#[test]
fn faults_name_their_cause_and_place() {
    let laughs = (1..10).fold("<!ENTITY e0 'ha'>".to_owned(), |all, n| {
        format!("{all}<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))
    });
    for (text, expected) in [
        ("<a>\n <b></a>", "expected the end tag </b> at line 2, column 5"),
        ("<a>R&D</a>", "'&' must start a reference; write '&amp;' for the character itself at line 1, column 5"),
        ("<a p:b='1'/>", "prefix \"p\" is not declared"),
        ("<a xmlns:p='u' xmlns:q='u' p:b='1' q:b='2'/>", "attribute \"b\" appears twice"),
        ("<a/><b/>", "there is more content after the root element"),
        ("", "expected the root element but the text ends"),
        ("<a><a><a><a/></a></a></a>", "elements nest deeper than the limit of 3"),
        (
            "<!DOCTYPE a [<!ENTITY e SYSTEM 'other.xml'>]><a>&e;</a>",
            "&e; is an external entity, and those are never read",
        ),
        ("<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "entities nest deeper than the limit"),
        (&format!("<!DOCTYPE a [{laughs}]><a>&e9;</a>"), "entities and defaults expand past the limit"),
        (&format!("<!DOCTYPE a [{laughs}]><a b='&e9;'/>"), "entities and defaults expand past the limit"),
    ] {
        let error = parse_xml(text, 3).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{text}: {error}");
    }
    assert_eq!(
        parse_json("[[[[1]]]]", 3).unwrap_err().to_string(),
        "values nest deeper than the limit of 3 at line 1, column 4"
    );
    assert_eq!(
        parse_json("{\"a\":1,\n}", 3).unwrap_err().to_string(),
        "expected another entry after the comma but found '}' at line 2, column 1"
    );
}

#[test]
fn a_dtd_supplies_entities_and_defaults() {
    let text = "<!DOCTYPE a [<!ENTITY co 'A&#38;#38;B'><!ENTITY e '<b>&co;</b>'><!ATTLIST b n CDATA '1'>]><a t='&co;'>x&co;&e;y</a>";
    assert_eq!(parse_xml(text, 3).unwrap().to_xml(), r#"<a t="A&amp;B">xA&amp;B<b n="1">A&amp;B</b>y</a>"#);
}

#[test]
fn indexed_searches_agree_with_plain_ones() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut name = || ["a", "a", "a", "b", "n:a"][random.usize(..5)];
    let rows: String = (0..3000)
        .map(|n| format!("<row><{}/><g><{}/></g></row>{}", name(), name(), if n % 700 == 0 { "<b/>" } else { "" }))
        .collect();
    let tree = parse_xml(&format!("<r xmlns:n='urn:n'>{rows}</r>"), 10).unwrap();
    for (named, plain) in [
        ("//a", "//*[name() = 'a']"),
        ("//n:a", "//*[name() = 'n:a']"),
        ("/r/b", "/r/*[name() = 'b']"),
        ("/r/row[9]//b", "/r/*[name() = 'row'][9]//*[name() = 'b']"),
    ] {
        let same = format!(
            "every $n in 1 to 20 satisfies deep-equal({named}[$n] ! generate-id(), {plain}[$n] ! generate-id())"
        );
        assert_eq!(select(&format!("count({named}) = count({plain}) and ({same})"), &tree), "true", "{named}");
    }
}

#[test]
fn no_expression_crashes_the_compiler_or_the_evaluator() {
    let tree = parse_xml(XML, 10).unwrap();
    let sample = "for $a in //*[@a != '2'][last()] return map{'k': [substring($a, 1.5, 2) || format-number(-7 idiv 2, '#,##0.0')]}?k?*";
    let pieces = [
        "(",
        ")",
        "[",
        "]",
        "?",
        "$",
        "é",
        "'",
        "1e999",
        "9999999999999999999",
        "-",
        "/",
        "::",
        "(:",
        ",",
        "Q{",
        "#1",
        " to ",
    ];
    let errors =
        mutations(sample, &pieces).iter().take(4000).filter(|text| select(text, &tree).starts_with(['X', 'F'])).count();
    assert!((1000..3900).contains(&errors), "{errors}");
    let stacked = (0..100).fold("1".to_owned(), |inner, _| format!("({inner}{})", "+.".repeat(150)));
    assert_eq!(select(&format!("count(.{})", "/self::node()[1]".repeat(190)), &tree), "1");
    for deep in [stacked, "(".repeat(100_000), "a/".repeat(100_000), "1+".repeat(100_000), "a[".repeat(100_000)] {
        assert_eq!(select(&deep, &tree), "XPDY0130");
    }
}
