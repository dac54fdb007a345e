use model::Limits;

use crate::harness::*;

fn script_document(from: &str, code: &str, rest: &str) -> model::Json {
    let mut document =
        pipeline_document(from, "{ use: script, settings: { site: '{{Config.PortName}}', most: 2 } }", rest);
    document["pipelines"]["P"]["components"][0]["code"] = code.into();
    document
}

/// Evaluates `{{f(…)}}` into JSON.
fn calling(code: &str, arguments: &str, from: &str, limits: Limits) -> Result<App, String> {
    let mut document = map_document("template", [from, "Json"], &format!("{{{{f({arguments})}}}}"), "");
    document["functions"] = json!({ "f": { "code": code }, "twice": { "code": "const twice = (n) => n * 2" } });
    compile_with(document, limits)
}

#[test]
fn values_keep_their_shapes_and_digits() {
    let echo =
        |arguments: &str, from| calling("function f(...all) { return all }", arguments, from, patient()).unwrap();
    let json = r#"{"id":123456789012345678,"p":1.10,"t":"085","__proto__":{"n":null},"l":[0.1,true]}"#;
    assert_eq!(
        echo("Message.Body", "Json").one(json),
        r#"[{"id":"123456789012345678","p":1.1,"t":"085","__proto__":{"n":null},"l":[0.1,true]}]"#
    );
    let parts = r#"Message.Body.XPath("/o/l"), Message.Body.XPath("/o/to"), 1 == 1"#;
    assert_eq!(
        echo(parts, "Xml").one("<o><l>1</l><l>2</l><to c='NO'><city>Oslo</city></to></o>"),
        r#"[["1","2"],{"@c":"NO","city":"Oslo"},true]"#
    );
    let result = |code: &str| calling(&format!("const f = () => {code}"), "", "Txt", patient()).unwrap();
    assert_eq!(
        [result("twice(21)").one(""), result("2n ** 64n").one(""), result("undefined").one("")],
        ["42", "18446744073709551616", "null"]
    );
    result("0 / 0").fails("", "it gave NaN");
    result("Promise.resolve(1)").fails("", "it gave a promise");
    result("{\n throw new RangeError('no') }").fails("", "the function f failed: RangeError: no (f, line 2)");
}

#[test]
fn nothing_carries_over_between_messages() {
    let attempts = [
        ("let n = 0;", "return ++n"),
        ("", "return f.n = (f.n ?? 0) + 1"),
        ("", "return globalThis.n = (globalThis.n ?? 0) + 1"),
        ("", "return Math.n = (Math.n ?? 0) + 1"),
        ("", "return twice.n = (twice.n ?? 0) + 1"),
        ("", "return Object.prototype.n = ({}.n ?? 0) + 1"),
        ("", "const old = {}.valueOf; Object.prototype.valueOf = () => 1; return String(old)"),
        ("", "const p = Object.getPrototypeOf([].values()); return p.n = (p.n ?? 0) + 1"),
        ("", "return (0, eval)('var n = (typeof n == \"number\" ? n : 0) + 1; n')"),
        ("", "return Error.stackTraceLimit = (Error.stackTraceLimit ?? 0) + 1"),
    ];
    for (top, inside) in attempts {
        let app = calling(&format!("{top} function f() {{ {inside} }}"), "", "Txt", patient()).unwrap();
        let (first, second) = (app.run(""), app.run(""));
        assert_eq!((first.texts(), first.errors), (second.texts(), second.errors), "{inside}");
    }
    let usual = "class Late extends Error { constructor() { super(); this.name = 'Late' } }
        function f() { const counts = {}; counts['constructor'] = 1; counts.toString = 2; return [counts, new Late().name] }";
    assert_eq!(calling(usual, "", "Txt", patient()).unwrap().one(""), r#"[{"constructor":1,"toString":2},"Late"]"#);
}

#[test]
fn limits_stop_it_and_the_next_message_is_unharmed() {
    let cases = [
        ("for (;;) try { for (;;); } catch {}", impatient(), "longer than the `run_time` limit of 300ms"),
        ("/(a*)*b/.test('a'.repeat(99))", impatient(), "`run_time` limit"),
        ("const all = []; for (;;) all.push(new Uint8Array(1 << 26))", patient(), "limit of 512 MiB of memory"),
        ("(function down() { down() })()", patient(), "stack"),
        ("require('fs')", patient(), "require is not defined"),
    ];
    for (harm, limits, cause) in cases {
        let app =
            calling(&format!("function f(body) {{ if (body) {{ {harm} }} return 1 }}"), "Message.Body", "Txt", limits)
                .unwrap();
        app.fails("x", cause);
        assert_eq!(app.one(""), "1");
    }
}

#[test]
fn code_is_checked_when_saving() {
    let problem = |code| calling(code, "", "Txt", impatient()).err().unwrap();
    assert_contains(&problem("function f() {\n return ) }"), "functions.f.code: SyntaxError");
    assert_contains(&problem("function f() {\n return ) }"), "(f, line 2)");
    assert_contains(&problem("function g() {}"), "does not define a function `f`");
    assert_contains(&problem("for (;;);"), "`run_time` limit");
    assert_contains(
        &compile_with(script_document("Txt", "1", ""), patient()).err().unwrap(),
        "does not define a function `process`",
    );
}

#[test]
fn a_script_reads_the_message_and_returns_any_number() {
    let script = |from, code: &str| {
        let rest = "variables: { V: { default: a }, Count: { scope: application, default: 0 } }";
        compile_with(script_document(from, &format!("function process(m, s) {{ {code} }}"), rest), patient()).unwrap()
    };
    let mut posted = payload("é");
    posted.context.push("Header.x-id", 7);
    let all = "return [{ body: [m.body, [...m.bytes], m.messageType, m.variables.V, m.context, s], messageType: 'Json', variables: { V: 5, Count: 1 } }]";
    let report = script("Txt", all).report(posted, "");
    let sent = &report.runs[1].sent.as_ref().unwrap().message;
    assert_eq!(text_of(sent), r#"["é",[195,169],"Txt","a",{"Header.x-id":"7"},{"site":"In","most":2}]"#);
    assert_eq!(
        [sent.envelope.variables.get("V"), report.variables.get("Count")].map(|value| value.unwrap().to_text()),
        ["5", "1"]
    );

    assert_eq!(script("Txt", "return [...m.body].map((body) => ({ body }))").all("ab"), ["a", "b"]);
    assert_eq!(script("Txt", "return []").all("ab"), [""; 0]);
    let reversed = script("Binary", "m.bytes.reverse(); return [{ body: m.bytes }]");
    assert_eq!(reversed.run(b"\xff\x00").only().body.bytes()[..], b"\x00\xff"[..]);
    script("Binary", "return [{ body: m.body }]").fails(b"\xff", "cannot be read as text");
    let latin = b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>";
    assert_eq!(script("Xml", "return [m]").run(latin).only().body.bytes()[..], latin[..]);
    let edited = script("Xml", "return [{ body: m.body.replace('<a>', '<a>é') }]").run(latin).only();
    assert!(edited.body.bytes().ends_with(b"<a>\xe9\xe9</a>"));
    script("Txt", "return m").fails("", "must return an array");
    script("Txt", "return [{ variables: { W: 1 } }]").fails("", "\"W\" is not a variable");
}
