use model::Limits;

use crate::harness::*;

const REST: &str = "
    constants: { Site: Oslo }
    functions: { pick: { code: 'const pick = (from, key) => from[key]' }, spin: { code: 'function spin() { for (;;); }' } }
    maps: { M: { bindings: { site: '{{Constant.Site}}', missing: '{{Split.Index}}' } } }";

fn limited(formats: [&str; 2], code: &str, limits: Limits) -> App {
    compile_with(map_document("jq", formats, code, REST), limits).unwrap_or_else(|problems| panic!("{problems}"))
}

fn jq(code: &str) -> App {
    limited(["Json", "Json"], code, patient())
}

#[test]
fn digits_text_and_order_survive() {
    let message = r#"{"z":123456789012345678901,"price":1.10,"code":"085","none":[],"e":1E3,"s":"\"$é\n{{x}}"}"#;
    assert_eq!(jq(".").one(format!("\u{feff}{message}")), message);
    assert_eq!(
        jq("[.z + 1, 4 / 2, (4 / 2 | tostring), .price * 2, (.price | tostring)]").one(message),
        r#"[123456789012345678902,2,"2",2.2,"1.10"]"#
    );
    assert_eq!(jq("map(tonumber)").one(r#"["085"," +1.50","-.5","0","1.",7]"#), "[85,1.50,-0.5,0,1,7]");
    jq("tonumber").fails(r#""1,5""#, "\"1,5\" is not a number");
}

#[test]
fn it_has_what_jq_users_expect() {
    let cases = [
        ("[$site, $missing, pick({a: [1]}; \"a\")]", r#"["Oslo",null,[1]]"#),
        ("{a: 2} | .a *= 3 | . * {b: (\"ab\" * 2)}", r#"{"a":6,"b":"abab"}"#),
        ("[[1, null, \"a\"] | join(\"-\"), @csv, @tsv]", r#"["1--a","1,,a","1\t\ta"]"#),
        ("[{name: \"a\", value: false}] | from_entries | with_entries(.key += \"b\")", r#"{"ab":false}"#),
        ("[range(3)] | [(1 | IN(0, 1)), (INDEX(.) | keys), (tojson | fromjson)]", r#"[true,["0","1","2"],[0,1,2]]"#),
        ("[0 | todate, (\"a1\" | sub(\"[0-9]\"; \"x\") | @base64)] # a comment", r#"["1970-01-01T00:00:00Z","YXg="]"#),
        ("[{k: 2}, {k: 1}, {k: 2}] | group_by(.k) | map(length)", "[1,2]"),
    ];
    cases.iter().for_each(|(code, result)| assert_eq!(jq(code).one("0"), *result, "{code}"));
}

#[test]
fn it_reads_and_writes_each_format() {
    let map = |formats, code| limited(formats, code, patient());
    assert_eq!(map(["Xml", "Xml"], "{b: {\"@n\": .a.n}}").one("<a><n>1&amp;</n></a>"), r#"<b n="1&amp;"></b>"#);
    assert_eq!(map(["Txt", "Json"], "split(\",\")").one("a,b"), r#"["a","b"]"#);
    assert_eq!(map(["Json", "Csv"], ".[] | @csv").one(r#"[["=1","a,b"],[-1,true]]"#), "'=1,\"a,b\"\n-1,true\n");
    map(["Json", "Xml"], "\"<a>\"").fails("0", "the result cannot be read as XML");
}

#[test]
fn mistakes_are_named() {
    jq(".[]").fails("[1,2]", "Map (M): the program gave several results");
    jq(".[]").fails("[]", "gave no result");
    jq(".a.b").fails(r#"{"a":1}"#, "cannot index 1 with \"b\"");
    jq("1 / .").fails("0", "division by zero");
    jq("halt").fails("0", "halted");
    let problem = |code| compile_with(map_document("jq", ["Json", "Json"], code, ""), patient()).err().unwrap();
    assert_contains(&problem("{a: 1}\n| .[ |"), "maps.M.code: this is not valid jq: line 2");
    assert_contains(&problem(".a |\n $other"), "line 2, column 2: there is no variable `$other`");
    for outside in ["env", "$ENV", "input"] {
        assert_contains(&problem(outside), "there is no");
    }
    assert_contains(&problem("import \"a\" as a; 1"), "cannot import");
}

#[test]
fn an_endless_program_hits_a_limit() {
    let timed =
        ["def f: f; f", "last(range(1e18))", "try until(false; .) catch 1", "last(repeat(1))", "try spin catch 1"];
    for code in timed {
        limited(["Json", "Json"], code, impatient()).fails("0", "longer than the `run_time` limit of 300ms");
    }
    let greedy = [
        "\"x\" * 99999999999",
        "{a: \"x\"} | .a *= 99999999999",
        "\"x\" | until(false; . + .)",
        "def f: [[[[[[[[.]]]]]]]] | f; f",
    ];
    for code in greedy {
        jq(code).fails("0", "more than the limit of 512 MiB of memory");
    }
    jq("def f: 1 + f; f").fails("0", "recurses too deeply");
    jq("3 | until(false; . * .)").fails("0", "too large a number");
    jq("\"[\" * 100000 | fromjson").fails("0", "limit of 256");
    jq("reduce range(300) as $n (0; [.])").fails("0", "`nesting` limit");
    assert_eq!(jq("[range(100000)] | add").one("0"), "4999950000");
}
