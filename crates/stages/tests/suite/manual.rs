//! The model itself: the order of stages, how a message gets its type, and what a subscription can read.

use model::{Limits, Status};

use crate::harness::*;

/// Each stage of each leg adds its mark to the body, or to the variable `Seen` along with the body that it saw.
fn marking_leg(document: &mut model::Json, leg: &str, assignment: &str) -> model::Json {
    document["maps"][leg] =
        json!({ "language": "template", "target": "Txt", "code": format!("{{{{Message.Body}}}} {leg}-map") });
    let code = format!("const process = (m) => [{{ body: m.body + ' {leg}-pipeline' }}]");
    document["pipelines"][leg] = json!({ "components": [{ "use": "script", "code": code }] });
    let note = |stage: &str| json!({ "Seen": format!("{{{{Variable.Seen}}}}{leg}-{stage}({{{{Message.Body}}}}) ") });
    let map = match assignment {
        "typed" => json!({ "typed": { "Txt": leg } }),
        "missed" => json!({ "typed": { "Xml": leg } }),
        "universal" => json!({ "universal": leg }),
        _ => json!(null),
    };
    json!({ "open_variables": note("open"), "pipeline": leg, "map": map, "close_variables": note("close") })
}

#[test]
fn each_of_the_four_legs_runs_its_stages_in_order_under_each_map_assignment() {
    for assignment in ["none", "typed", "missed", "universal"] {
        let mut document = yaml(
            r#"
            variables: { Seen: { default: '' } }
            ports:
              In:
                { type: receive, mode: two_way, adapter: { use: none }, adapter_message_type: Txt, response_subscription: '{{Config.PortName}} == "Out"' }
              Out:
                { type: send, mode: two_way, adapter: { use: none }, adapter_message_type: Txt, subscription: '{{Config.PortName}} == "In"' }"#,
        );
        for (port, key, leg) in
            [("In", "solicit", "a"), ("Out", "solicit", "b"), ("Out", "response", "c"), ("In", "response", "d")]
        {
            document["ports"][port][key] = marking_leg(&mut document, leg, assignment);
        }
        let report = compile_with(document, Limits::default()).unwrap().report(payload("ask"), "reply");
        let maps = ["typed", "universal"].contains(&assignment);
        let marked =
            |text: &str| text.split(' ').filter(|word| maps || !word.ends_with("-map")).collect::<Vec<_>>().join(" ");
        let (asked, replied) = (marked("ask a-pipeline a-map"), marked("reply c-pipeline c-map"));
        let (sent, answered) =
            (marked(&format!("{asked} b-map b-pipeline")), marked(&format!("{replied} d-map d-pipeline")));
        assert_eq!(text_of(&report.runs[1].sent.as_ref().unwrap().message), sent);
        assert_eq!(report.answer.unwrap().bytes, answered);
        assert_eq!(
            report.runs[0].outcome.message.envelope.variables.get("Seen").unwrap().to_text(),
            format!(
                "a-open(ask) a-close({asked}) b-open({asked}) b-close({sent}) c-open(reply) c-close({replied}) d-open({replied}) d-close({answered}) "
            )
        );
    }
}

#[test]
fn the_adapters_type_is_the_fallback_and_each_component_and_map_states_the_next() {
    let mut document = pipeline_document(
        "Txt",
        r#"{ use: split }, { use: classify, rules: [{ when: 'starts_with(Message.Body, "<")', message_type: Xml }, { when: 'Message.Body == "?"', message_type: '{{Message.Body}}' }] }"#,
        "maps: { M: { language: jq, source: Xml, target: Json, code: . } }",
    );
    document["ports"]["In"]["solicit"]["map"] = json!({ "typed": { "Xml": "M" } });
    let results = compile_with(document.clone(), Limits::default()).unwrap().run("plain\n<a>1</a>\n?");
    let types: Vec<_> = results.sent.iter().map(|sent| sent.envelope.message_type.clone().unwrap()).collect();
    assert_eq!(
        (results.texts(), types),
        (vec!["plain".into(), r#"{"a":"1"}"#.into()], vec!["Txt".into(), "Json".into()])
    );
    assert_contains(&results.errors[0], "Pipeline (classify): \"?\" is not a Message Type of this Application");

    document["ports"]["In"]["adapter_message_type"].take();
    document["pipelines"]["P"]["components"].as_array_mut().unwrap().remove(0);
    let untyped = compile_with(document, Limits::default()).unwrap();
    assert_eq!(untyped.one("<a/>"), r#"{"a":""}"#);
    untyped.fails("plain", "the message has no type");
}

#[test]
fn a_format_alone_parses_nothing_but_gates_schemas_and_promotions() {
    for format in ["Xml", "Json", "Csv", "Txt"] {
        assert_eq!(pipeline(format, "", "").run(b"<\xff{").only().body.bytes()[..], b"<\xff{"[..]);
    }
    let problems = pipeline_problems("", "
        schemas: { J: { type: json_schema, code: '{}' }, X: { type: xsd, code: '<schema xmlns=\"http://www.w3.org/2001/XMLSchema\"/>' } }
        message_types: { A: { format: xml, schema: J }, B: { format: json, schema: X }, C: { format: csv, schema: X }, D: { format: txt, promotions: { P: /a } } }");
    for place in
        ["A.schema: `J` is a JSON Schema", "B.schema: `X` is an XSD", "C.schema", "D.promotions: only `xml` and `json`"]
    {
        assert_contains(&problems, place);
    }
}

#[test]
fn a_types_schema_applies_at_every_publish_from_any_port_except_to_an_empty_response() {
    let app = app(r#"
        schemas: { S: { type: json_schema, code: '{"required": ["id"]}' } }
        message_types: { Order: { format: json, schema: S, promotions: { Id: /id } } }
        ports:
          In: { type: receive, adapter: { use: none }, adapter_message_type: Order }
          Ask: { type: send, mode: two_way, adapter: { use: none }, adapter_message_type: Order, subscription: '{{Config.PortName}} == "In"' }
          Out: { type: 'null', subscription: '{{Config.PortName}} == "Ask" && {{Message.MessageType}} == "Order"' }"#);
    let statuses =
        |body, reply| app.report(payload(body), reply).runs.iter().map(|run| run.outcome.status).collect::<Vec<_>>();
    assert_eq!(statuses("{}", ""), [Status::Error]);
    assert_eq!(statuses(r#"{"id":1}"#, "{}"), [Status::Completed, Status::Error]);
    assert_eq!(statuses(r#"{"id":1}"#, ""), [Status::Completed; 3]);
}

#[test]
fn a_promotion_is_a_scalar_a_list_a_subtree_or_the_whole_message_in_either_format() {
    let promotions = "promotions: { One: /O/Id, List: /O/Sku, Tree: /O/To, Whole: / }";
    let rest = format!("message_types: {{ X: {{ format: xml, {promotions} }}, J: {{ format: json, {promotions} }} }}");
    let map =
        |formats, code: &str| compile_with(map_document("template", formats, code, &rest), Limits::default()).unwrap();
    let xml = "<O><Id>1</Id><Sku>a</Sku><Sku>b</Sku><To><C>x</C></To></O>";
    let wrapped =
        map(["X", "Xml"], "<W>{{Promoted.One}}{{Promoted.List}}{{Promoted.Tree}}{{Promoted.Whole}}</W>").one(xml);
    assert_eq!(wrapped, format!("<W>1<Sku>a</Sku><Sku>b</Sku><To><C>x</C></To>{xml}</W>"));
    let json = r#"{"O":{"Id":1,"Sku":["a","b"],"To":{"C":"x"}}}"#;
    let wrapped =
        map(["J", "Json"], "[{{Promoted.One}},{{Promoted.List}},{{Promoted.Tree}},{{Promoted.Whole}}]").one(json);
    assert_eq!(wrapped, format!(r#"[1,["a","b"],{{"C":"x"}},{json}]"#));
}

#[test]
fn a_subscription_reads_each_kind_of_token_and_a_group_adds_its_own_copy() {
    let app = app(r#"
        variables: { V: {} }
        functions: { even: { code: 'const even = (n) => n % 2 == 0' } }
        message_types: { Order: { format: json, promotions: { N: /n } } }
        send_port_groups: { G: { subscription: '{{Promoted.N}} >= 4', ports: [Function] } }
        ports:
          In: { type: receive, adapter: { use: none }, adapter_message_type: Order, solicit: { close_variables: { V: '{{Promoted.N}}' } } }
          Promoted: { type: 'null', subscription: '{{Promoted.Order.N}} == 1 && {{Config.PortName}} == "In"' }
          Variable: { type: 'null', subscription: '{{Variable.V}} == 2' }
          Body: { type: 'null', subscription: '{{Message.Body}}.XPath("/n") == 3 && {{Message.Body}}.JPath("$.n") == 3' }
          Function: { type: send, adapter: { use: none }, subscription: '{{Function.even(Promoted.N)}}' }"#);
    let expected = ["Promoted", "Variable Function", "Body", "Function Function", "Function"];
    for (n, expected) in (1..).zip(expected) {
        let runs = app.report(payload(json!({ "n": n }).to_string()), "").runs;
        assert_eq!(runs[1..].iter().map(|run| run.port.as_str()).collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn an_outbound_pipeline_has_one_assembler_before_its_encoders_and_runs_every_component() {
    let outbound = |components: &str| {
        let mut document = pipeline_document("Json", components, "");
        document["ports"]["Out"]["solicit"] = document["ports"]["In"]["solicit"].take();
        compile_with(document, Limits::default())
    };
    let add = "{ use: script, code: 'const process = (m) => [{ body: { n: JSON.parse(m.body).n + 1 } }]' },";
    let app = outbound(&format!(
        "{} {{ use: json_to_xml }}, {{ use: base64_encode }}, {{ use: base64_encode }}",
        add.repeat(3)
    ))
    .unwrap();
    assert_eq!(app.one(r#"{"n":0}"#), "UEc0K016d3ZiajQ9");
    for wrong in ["{ use: json_to_xml }, { use: xml_to_csv }", "{ use: compress }, { use: json_to_xml }"] {
        assert_contains(&outbound(wrong).err().unwrap(), "at most one assembler, before every encoder");
    }
    assert!(outbound(&"{ use: classify, rules: [] },".repeat(255)).is_ok());
    assert_contains(&outbound(&"{ use: classify, rules: [] },".repeat(256)).err().unwrap(), "at most 255");
}

#[test]
fn an_exception_has_the_payload_that_entered_and_one_without_a_path_is_an_error() {
    let mut document = pipeline_document("Txt", "{ use: base64_decode }, { use: xml_to_json, label: read }", "");
    let held = compile_with(document.clone(), Limits::default()).unwrap().report(payload("eA=="), "");
    assert_eq!((held.runs.len(), held.runs[0].outcome.status), (1, Status::Error));
    assert_contains(
        held.runs[0].outcome.error.as_ref().unwrap(),
        "Pipeline (read): the body cannot be read as XML: expected the root element but found 'x' at line 1",
    );
    document["ports"]["In"]["exception_message_type"] = "Binary".into();
    let report = compile_with(document, Limits::default()).unwrap().report(payload("eA=="), "");
    let sent = &report.runs[1].sent.as_ref().unwrap().message;
    assert_eq!(
        (report.runs[0].outcome.status, &*text_of(sent), sent.envelope.message_type.as_deref()),
        (Status::Exception, "eA==", Some("Binary"))
    );
}
