use std::collections::HashMap;

use super::*;

/// Variables by name, a body, and the constant `Base`.
#[derive(Default)]
struct World {
    variables: HashMap<String, Value>,
    body: String,
    namespaces: Vec<Namespaces>,
}

impl Names for World {
    fn token(&self, token: &Token) -> Result<Option<Value>> {
        match &token.source {
            Source::Constant(name) if name == "Base" => Ok(Some(Value::text("http://erp/v1"))),
            Source::Constant(name) => fail!("no constant {name}"),
            _ => Ok(None),
        }
    }
    fn function(&self, name: &str) -> Result<()> {
        fail!("no function {name}")
    }
    fn namespaces(&self) -> &[Namespaces] {
        &self.namespaces
    }
}

impl Scope for World {
    fn value(&self, token: &Token) -> Result<Value> {
        match &token.source {
            Source::Variable(name) if name == "Broken" => fail!("broken"),
            Source::Variable(name) | Source::Context(name) => {
                Ok(self.variables.get(name.as_str()).cloned().unwrap_or_default())
            }
            Source::Body => Ok(Value::body(Syntax::of(&self.body), &self.body, None)),
            _ => Ok(Value::Missing),
        }
    }
    fn body_tree(&self, _: bool) -> Result<(xpath::Node, Option<Name>)> {
        Ok((Syntax::of(&self.body).parse(&self.body, 256)?, Some("Order".into())))
    }
    fn call(&self, name: &str, _: &[Value]) -> Result<Value> {
        fail!("no function {name}")
    }
    fn now(&self) -> jiff::Timestamp {
        "2026-03-29T01:30:05.25Z".parse().unwrap()
    }
    fn guid(&self) -> String {
        "a-guid".into()
    }
    fn max_depth(&self) -> usize {
        256
    }
}

fn world(body: &str) -> World {
    let variables = serde_json::json!({
        "Zip": "085", "N": 85, "Word": "abc", "Empty": "", "Flag": true, "Skus": ["A", "B"], "None": [],
        "Header.X-B3-1": "h", "order-id": "7", "Object": {"a": [1]},
    });
    let variables = variables.as_object().unwrap().iter().map(|(k, v)| (k.clone(), Value::from_json(v))).collect();
    World { variables, body: body.into(), namespaces: vec![] }
}

fn evaluate(text: &str, world: &World) -> String {
    match Expression::compile(text, world) {
        Ok(expression) => {
            expression.value(world).and_then(|v| v.to_json(256)).unwrap_or_else(|e| format!("error: {e}"))
        }
        Err(errors) => format!("refused: {}", errors.iter().map(|e| e.0.as_str()).collect::<Vec<_>>().join("; ")),
    }
}

#[track_caller]
fn check(world: &World, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let got = evaluate(text, world);
        let is_message = expected.starts_with("error") || expected.starts_with("refused");
        assert!(if is_message { got.starts_with(expected) } else { got == *expected }, "{text} gave {got}");
    }
}

fn render(text: &str, place: Place, value: &str) -> Result<String> {
    let mut world = world(r#"<?xml version="1.0"?><a><b>1</b><b>&lt;</b></a>"#);
    world.variables.insert("V".into(), Value::text(value));
    Template::compile(text, &world).unwrap().render(&world, place)
}

#[test]
fn comparisons_follow_the_types_of_their_sides() {
    check(
        &world(""),
        &[
            ("{{Variable.Zip}} == 85", "true"),
            ("{{Variable.Zip}} == '85'", "false"),
            ("Variable.N == '085.0'", "true"),
            ("Variable.Word == 1", "false"),
            ("Variable.Word != 1", "true"),
            ("Variable.Flag == 'TRUE'", "true"),
            ("123456789012345678 == 123456789012345679", "false"),
            ("'9' < '10'", "true"),
            ("'9' < '10a'", "false"),
            ("Variable.Word > 1", "error: \"abc\" cannot be ordered against the number 1"),
            ("Variable.Empty < 1", "false"),
            ("Variable.Nope != 1", "false"),
            ("Variable.Nope == null && Variable.Empty != null && null == Variable.None", "true"),
            ("Variable.Skus == 'B' && Variable.Skus != 'C' && !(Variable.Skus != 'A')", "true"),
            ("Variable.N in [1, 85] && 'A' in Variable.Skus", "true"),
            ("Variable.Word > 1 && Variable.N == 1", "false"),
            ("Variable.Word > 1 && Variable.N == 85", "error"),
            ("Variable.Word && true", "error: \"abc\" is neither true nor false"),
        ],
    );
}

#[test]
fn arithmetic_is_exact() {
    check(
        &world(""),
        &[
            ("0.1 + 0.2", "0.3"),
            ("1.10 * 3", "3.30"),
            ("1 + 2 * -3 - -1", "-4"),
            ("100 / 8", "12.5"),
            ("1000 / 10", "100"),
            ("1 / 3", "0.3333333333333333333333333333"),
            ("1 / 0", "error: division by zero"),
            ("Variable.N-1", "84"),
            ("Variable.N-Variable.order-id", "78"),
            ("Variable.Zip + Variable.Zip", "170"),
            ("Variable.Zip + '-' + Variable.N", "\"085-85\""),
            ("Variable.Nope + 1", "null"),
            ("Variable.Word * 2", "error: \"abc\" is not a number"),
            ("number('1e999999999')", "error"),
        ],
    );
}

#[test]
fn functions() {
    check(
        &world(""),
        &[
            ("{{upper(Context.Header.X-B3-1)}}", "\"H\""),
            ("lower(Variable.Skus)", r#"["a","b"]"#),
            ("[exists(Variable.Nope), exists(Variable.Empty), count(Variable.Skus), count(null)]", "[false,true,2,0]"),
            ("coalesce(Variable.Nope, Variable.None, 'x', Variable.Broken)", "\"x\""),
            ("if(Variable.Flag, 1, Variable.Broken)", "1"),
            (
                "[min(10, '9', Variable.Nope), max(Variable.Skus), sum([1, 2.5]), round(2.345, 2)]",
                r#"["9","B",3.5,2.35]"#,
            ),
            ("contains(Variable.Word, 'b') && starts_with(Variable.Skus, 'B') && !ends_with(null, '')", "true"),
            (r"matches(Variable.Zip, '^\d{3}$')", "true"),
            ("matches('a', '(')", "refused: \"(\" is not a regular expression"),
            ("[number(Variable.Zip), text(1.50), trim(' a '), length('né')]", r#"[85,"1.50","a",2]"#),
            ("[substring('abcd', 2, 2), replace('a-b', '-', ''), join(Variable.Skus, '+')]", r#"["bc","ab","A+B"]"#),
            ("[first(Variable.Skus), concat('a', 1), concat('a', null), guid()]", r#"["A","a1",null,"a-guid"]"#),
            ("now()", "\"2026-03-29T01:30:05.250+00:00\""),
            ("now('%H:%M', 'Europe/Oslo')", "\"03:30\""),
            ("now(\"yyyy-MM-dd'T'HHmmss.fff\")", "\"2026-03-29T013005.250\""),
            ("now('YYYY')", "refused: `Y` means nothing"),
            ("now('%Y', 'Oslo')", "refused: \"Oslo\" is not a time zone"),
            ("upper()", "refused: the number of arguments to upper() must be 1, not 0"),
        ],
    );
}

#[test]
fn mistakes_are_all_named_with_their_place() {
    check(
        &world(""),
        &[
            ("Constant.A == Constant.B && f(1)", "refused: no constant A; no constant B; no function f"),
            ("Variable.N = 1", "refused: expected `==` at character 12"),
            ("{{Variable.N} == 1", "refused: expected `}}` at character 13"),
            ("Variable.N == Order", "refused: `Order` is not a token; put text in quotes"),
            ("Message.Type", "refused: `Message.Type` is not a token; use one of Message.MessageType"),
            ("'open", "refused: the quote at character 1 is never closed"),
            (&"(".repeat(5000), "refused: the expression is nested more than 100 deep"),
            (&"1+".repeat(5000), "refused: the expression is nested more than 100 deep"),
            (&format!("{}true", "-1 > 0 || ".repeat(5000)), "true"),
        ],
    );
}

#[test]
fn paths_read_bodies_and_values() {
    check(
        &world(r#"{"id": 123456789012345678, "price": 1.10, "no": null, "to": {"city": "Oslo"}, "l": [1]}"#),
        &[
            ("{{Message.Body}}.XPath('/id')", "123456789012345678"),
            ("{{Message.Body}}.JPath('$.price')", "1.10"),
            ("Message.Body.JPath('to.city')", "\"Oslo\""),
            ("Message.Body.JPath('$.l')", "[1]"),
            ("Message.Body.XPath('/no') == null", "true"),
            ("Message.Body.XPath('/to')", r#"{"city":"Oslo"}"#),
            ("Message.Body.XPath('/to').XPath('city')", "\"Oslo\""),
            ("Variable.Word.XPath('/a')", "error: the value before the path \"/a\" cannot be read as JSON"),
        ],
    );
    let mut world = world(r#"<o xmlns="urn:o"><to><city>Oslo</city></to></o>"#);
    let prefixes = vec![("".into(), "urn:o".into()), ("p".into(), "urn:o".into())];
    world.namespaces.push(Namespaces { message_type: "Order".into(), prefixes });
    check(
        &world,
        &[
            ("Message.Body.XPath('/o/p:to').XPath('city')", "\"Oslo\""),
            ("Message.Body.XPath('/q:o')", "refused: the path \"/q:o\" is not valid"),
        ],
    );
}

#[test]
fn values_are_escaped_for_their_place() {
    let csv = Place::Csv { guard_formulas: true };
    for (text, place, value, expected) in [
        (
            "{{Constant.Base}}/{{Variable.V}}?q={{Variable.V}}",
            Place::Url,
            "a/b &",
            "http://erp/v1/a%2Fb%20%26?q=a%2Fb%20%26",
        ),
        ("{{Variable.V}}", Place::Text, "{{Variable.N}}", "{{Variable.N}}"),
        ("{{'{{'}}x}}", Place::Text, "", "{{x}}"),
        ("{{{Variable.V}}:{{Variable.Nope}}}", Place::Json, "k", r#"{"k":null}"#),
        (
            r#"["{{Variable.V}}",{{Variable.Skus}},{{Variable.Object}}]"#,
            Place::Json,
            "\"",
            r#"["\"",["A","B"],{"a":[1]}]"#,
        ),
        ("<e>{{Message.Body}}</e>", Place::Xml, "", "<e><a><b>1</b><b>&lt;</b></a></e>"),
        ("<e>{{Message.Body}}.XPath('//b')</e>", Place::Xml, "", "<e><b>1</b><b>&lt;</b></e>"),
        ("<e a='{{Message.Body}}.XPath('//b')'/>", Place::Xml, "", "<e a='1,&lt;'/>"),
        ("x;n-{{Variable.V}};\"{{Variable.V}}\"\n", csv, "a;\"", "x;\"n-a;\"\"\";\"a;\"\"\"\n"),
        ("{{Variable.V}},=1", csv, "=SUM(A1)", "'=SUM(A1),=1"),
        ("{{Variable.V}}", csv, "-1.5", "-1.5"),
        ("{{Variable.V}}", Place::Csv { guard_formulas: false }, "@x", "@x"),
        ("../{{Variable.V}}.xml", Place::FileName, "..", "../...xml"),
    ] {
        assert_eq!(render(text, place, value).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn a_value_that_would_leave_its_place_fails() {
    for (text, place, value) in [
        ("{{Variable.V}}.xml", Place::FileName, "../x"),
        ("{{Variable.V}}/x", Place::FileName, ".."),
        ("a/{{Variable.V}}{{Variable.V}}/x", Place::FileName, "."),
        ("http://h/a/{{Variable.V}}/b", Place::Url, ".."),
        ("{{Variable.V}}", Place::Header, "a\r\nb: c"),
        ("{{Variable.Nope}}", Place::Setting, ""),
        ("<{{Variable.V}}/>", Place::Xml, "a b='c'"),
        ("<!--{{Variable.V}}-->", Place::Xml, "--><x/>"),
        ("<a>{{Variable.V}}</a>", Place::Xml, "\u{1}"),
    ] {
        let error = render(text, place, value).unwrap_err();
        assert!(error.0.contains("{{Variable.") || error.0.contains("part of the path"), "{text}: {error}");
    }
}

fn noise(random: &mut fastrand::Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn any_text_arrives_as_the_same_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = ["&", "\"", "'", "$", "{{", "}}", "<", ">", "]]", "]", "\\", "\n", "\r", "\t", "é", "a", " "];
    for _ in 0..500 {
        let value = noise(&mut random, &pieces, 8);
        let json = render(r#"["{{Variable.V}}", {{Variable.V}}]"#, Place::Json, &value).unwrap();
        assert_eq!(serde_json::from_str::<[String; 2]>(&json).unwrap(), [value.clone(), value.clone()]);
        let xml = r#"<r><a b="{{Variable.V}}">{{Variable.V}}</a><c><![CDATA[{{Variable.V}}]]></c></r>"#;
        let read_back = world(&render(xml, Place::Xml, &value).unwrap());
        for path in ["/r/a/@b", "/r/a", "/r/c"] {
            let expression = Expression::compile(&format!("Message.Body.XPath('{path}')"), &read_back).unwrap();
            assert_eq!(expression.value(&read_back).unwrap().to_text(), value, "{}", read_back.body);
        }
    }
}

#[test]
fn no_text_makes_the_parser_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces = [
        "{{",
        "}}",
        "{",
        "(",
        ")",
        "[",
        "]",
        ",",
        "'",
        "\\",
        "é",
        "-",
        ".",
        "1",
        "Variable.",
        "N",
        "==",
        "&&",
        "!",
        " in ",
        "min",
        ".XPath(",
        "'/a'",
        " ",
        "+",
        "/",
        "\n",
    ];
    let world = world("<a/>");
    let mut compiled = 0;
    for _ in 0..20_000 {
        let text = noise(&mut random, &pieces, 9);
        compiled += usize::from(!evaluate(&text, &world).starts_with("refused"));
        let _ = Template::compile(&text, &world).map(|template| template.render(&world, Place::Xml));
    }
    assert!(compiled > 50, "{compiled}");
}

fn random_subscription(random: &mut fastrand::Rng, depth: usize) -> String {
    let tokens = ["Variable.A", "Variable.B", "Variable.C", "Variable.Broken"];
    let literals = ["1", "1.0", "'1'", "'01'", "'a'", "''", "true", "'true'", "0", "null", "-1"];
    let mut pick = |from: &[&'static str]| from[random.usize(..from.len())];
    let (token, literal, other) = (pick(&tokens), pick(&literals), pick(&literals));
    match random.usize(..if depth == 0 { 6 } else { 11 }) {
        0 | 1 => format!("{token} == {literal}"),
        2 => format!("{literal} == {token}"),
        3 => format!("{token} in [{literal}, {other}]"),
        4 => format!("{token} > {literal}"),
        5 => format!("{token} != {literal}"),
        6 => format!("!({})", random_subscription(random, depth - 1)),
        n => {
            let (left, right) = (random_subscription(random, depth - 1), random_subscription(random, depth - 1));
            format!("({left} {} {right})", if n == 7 { "||" } else { "&&" })
        }
    }
}

#[test]
fn the_index_never_skips_a_subscription_that_holds_or_fails() {
    let mut random = fastrand::Rng::with_seed(3);
    let values =
        serde_json::json!([1, 1.0, "1", "01", " 1", "a", "", true, false, "TRUE", 0, -1, null, [1, "a"], [true], []]);
    let values = values.as_array().unwrap();
    let compile = |text: String| Expression::compile(&text, &World::default()).unwrap();
    let subscriptions: Vec<_> = (0..400).map(|_| compile(random_subscription(&mut random, 2))).collect();
    let index = Index::new(subscriptions.iter());
    let mut skipped = 0;
    for _ in 0..200 {
        let variables =
            ["A", "B", "C"].map(|name| (name.into(), Value::from_json(&values[random.usize(..values.len())])));
        let world = World { variables: variables.into(), ..World::default() };
        let candidates = index.candidates(&world);
        for (_, subscription) in subscriptions.iter().enumerate().filter(|(at, _)| !candidates.contains(at)) {
            assert_eq!(subscription.holds(&world), Ok(false), "{} with {:?}", subscription.text(), world.variables);
            skipped += 1;
        }
    }
    assert!(skipped > 5000, "{skipped}");
}

#[test]
fn the_index_picks_the_clause_that_tells_subscriptions_apart() {
    let world = world("");
    let text = |n| format!("Variable.Word == 'abc' && Variable.Zip == {n}");
    let subscriptions: Vec<_> = (0..1000).map(|n| Expression::compile(&text(n), &world).unwrap()).collect();
    assert_eq!(Index::new(subscriptions.iter()).candidates(&world), [85]);
}
