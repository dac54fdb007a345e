//! `wharf test` and `wharf transform`.

use crate::commands::run;
use crate::harness::*;

const SHOP: &str = "
application: Shop
variables: { Seen: {} }
message_types: { Order: { format: json, promotions: { Id: /id } } }
ports:
  In: { type: receive, adapter: { use: http, path: /in, anonymous: true }, adapter_message_type: Order }
  Out: { type: send, subscription: 'true', adapter: { use: file, folder: out, file_name: '{{Promoted.Id}}.json' } }
";

fn cases(yaml: &str) -> (bool, String) {
    run(&[("application.yaml", SHOP.as_bytes()), ("tests.yaml", yaml.as_bytes())], &["test", "."])
}

#[test]
fn every_example_passes_its_own_cases() {
    let examples: Vec<_> =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/examples")).unwrap().collect();
    assert!(examples.len() >= 5);
    for example in examples {
        let (passed, printed) = run(&[], &["test", example.unwrap().path().to_str().unwrap()]);
        assert!(passed, "{printed}");
    }
}

#[test]
fn a_failing_case_shows_what_differs() {
    let (passed, printed) = cases(
        r#"cases:
  - { name: same, port: In, body: '{"id":1, "a":[]}', expect: { Out: { body: { a: [], id: 1 } } } }
  - name: body
    port: In
    body: '{"id":1,"price":1.10}'
    expect: { Out: { body: { id: 1, price: 1.1 }, destination: 2.json, message_type: Other, variables: { Seen: x } } }
  - { name: unexpected, port: In, body: { id: 1 }, failures: [{ port: In }], answer: {} }
  - { name: broken, port: In, body: "{", expect: { Out: {} } }
  - { name: misspelt, port: In, expect: { Ot: [] } }
"#,
    );
    assert!(!passed);
    let expected = [
        "ok      same\nFAILED  body (./tests.yaml:3)\n    Out, message 1: the body differs (- expected, + actual)\n     {\n       \"id\": 1\n    -  \"price\": 1.1\n    +  \"price\": 1.10\n",
        "the type is \"Order\", not \"Other\"",
        "does not end with \"2.json\"",
        "the variable Seen is \"\", not \"x\"",
        "In: expected a run to fail\n    Out: expected 0 message(s), got 1\n    + {\"id\":1}\n    the answer: the caller got none",
        "In: a run ended as error: Publish: the body cannot be read as JSON",
        "Out: expected 1 message(s), got 0",
        "`Ot` is not a subscriber; did you mean `Out`?",
        "4 failed, 1 passed",
    ];
    expected.iter().for_each(|part| assert_contains(&printed, part));
}

#[test]
fn a_file_of_cases_that_checks_nothing_fails() {
    assert_eq!(cases("cases: []"), (false, "./tests.yaml has no case to run\n".into()));
    let (passed, printed) = cases("cases:\n  - name: a\n    expcet: {}\n");
    assert!(!passed);
    assert_contains(&printed, "tests.yaml:3: cases.0.expcet: `expcet` is not a key here; did you mean `expect`?");
}

#[test]
fn transform_runs_a_file_with_what_is_beside_it() {
    let sheet = |inside: &str| {
        format!(
            "<xsl:transform version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'>{inside}</xsl:transform>"
        )
    };
    let main = sheet("<xsl:import href='my part.xsl'/><xsl:param name='n'/><xsl:output method='text'/>");
    let part =
        sheet("<xsl:template match='/'><xsl:value-of select=\"concat(a, $n, document('codes.xml'))\"/></xsl:template>");
    let files: [(&str, &[u8]); 6] = [
        ("main.XSLT", main.as_bytes()),
        ("my part.xsl", part.as_bytes()),
        ("codes.xml", b"<c>3</c>"),
        ("in.xml", b"<?xml version='1.0' encoding='latin1'?><a>\xe9</a>"),
        ("in.json", b"\xef\xbb\xbf{\"a\": 1.10}"),
        ("map.jq", b"{a, $n}"),
    ];
    let transform = |map, input| run(&files, &["transform", map, input, "--param", "n=x=2"]);
    assert_eq!(transform("main.XSLT", "in.xml"), (true, "éx=23".into()));
    assert_eq!(transform("main.XSLT", "in.json"), (true, "1.10x=23".into()));
    assert_eq!(transform("map.jq", "in.json"), (true, "{\"a\":1.10,\"n\":\"x=2\"}\n".into()));
    let (passed, printed) = transform("map.jq", "map.jq");
    assert!(!passed);
    assert_contains(&printed, "map.jq: the input cannot be read as JSON");
}
