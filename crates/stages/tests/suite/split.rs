use model::Limits;

use crate::harness::*;

fn splitter(from: &str, path: &str, rest: &str) -> App {
    pipeline(from, &format!("{{ use: split, path: {path:?} }}"), rest)
}

#[test]
fn an_element_carries_its_declarations_in_any_encoding() {
    let batch = r#"<?xml version="1.0" encoding="ISO-8859-1"?><b xmlns="urn:a" xmlns:p="urn:p"><!-- c -->
        <g xmlns:p="urn:q"><i p:x="é"/></g><g><i xmlns="urn:z">&amp;<![CDATA[</i>]]></i></g></b>"#;
    let items = [
        r#"<i xmlns="urn:a" xmlns:p="urn:q" p:x="é"/>"#,
        r#"<i xmlns:p="urn:p" xmlns="urn:z">&amp;<![CDATA[</i>]]></i>"#,
    ];
    let app = splitter("Xml", "/*/*/*", "");
    assert_eq!(app.all(batch.chars().map(|one| one as u8).collect::<Vec<_>>()), items);
    assert_eq!(app.all(format!("\u{feff}{batch}")), items);
    assert_eq!(
        app.all(format!("\u{feff}{batch}").encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>()),
        items
    );
    assert_eq!(splitter("Xml", "/b/i", "").all("<!DOCTYPE b [<!ENTITY e 'x'>]><b><i>&e;</i></b>"), ["<i>x</i>"]);
}

#[test]
fn a_path_has_the_prefixes_of_the_type_and_a_near_miss_is_not_an_empty_batch() {
    let batch = r#"<b xmlns="urn:a"><i>1</i><j/></b>"#;
    for path in ["/b/i", "//i", "/b/i[. = 1]"] {
        splitter("Xml", path, "").fails(batch, r#"give its Message Type `namespaces: { "": "urn:a" }`"#);
        let typed = splitter("B", path, "message_types: { B: { format: xml, namespaces: { '': 'urn:a' } } }");
        assert_eq!(typed.all(batch), [r#"<i xmlns="urn:a">1</i>"#]);
        assert_eq!(typed.all(r#"<b xmlns="urn:a"/>"#), [""; 0]);
    }
    let prefixed = splitter("B", "/o:b/o:j", "message_types: { B: { format: xml, namespaces: { o: 'urn:a' } } }");
    assert_eq!(prefixed.all(batch), [r#"<j xmlns="urn:a"/>"#]);
}

#[test]
fn a_bad_item_fails_alone_and_a_cut_batch_fails_whole() {
    let xml = pipeline("Xml", "{ use: split }", "");
    let results = xml.run("<b><i>1</i><i>R & D</i><i a='1' a='2'/><i>4</i></b>");
    assert_eq!(results.texts(), ["<i>1</i>", "<i>4</i>"]);
    assert_contains(&results.errors[0], "Pipeline (split): item 2: the body cannot be read as XML");
    assert_contains(&results.errors[1], "item 3");
    for cut in ["<b><i>1</i>\n<i>2", "<b><i/></b>\n<b/>", "<b><i/>\n</c>", "<b><i/></b>\nx"] {
        xml.fails(cut, "line 2");
    }
    let json = pipeline("Json", "{ use: split }", "");
    ["[1,\n2", "[1]\n]", "[1,\n]", "[{\"a\":\n01}]"].iter().for_each(|cut| json.fails(cut, "line 2"));
    json.fails(r#"{"a":[1]}"#, "give the `path`");

    let results = pipeline("Csv", "{ use: split }", "")
        .run("a;b\r\n1;\"x\r\ny\"\r\n\r\n2\r\n3;\"open\r\n4;\"z\"\r\n5;6;7\r\n8;9");
    assert_eq!(results.texts(), ["a;b\r\n1;\"x\r\ny\"\r\n", "a;b\r\n4;\"z\"\r\n", "a;b\r\n8;9"]);
    assert_eq!(results.errors.len(), 3);
    for (error, cause) in
        results.errors.iter().zip(["line 5: it has 1 cells", "line 6: a quote is not closed", "line 8: it has 3"])
    {
        assert_contains(error, cause);
    }
}

#[test]
fn items_know_their_place_and_can_be_split_again() {
    let mut document = pipeline_document("Txt", "{ use: split, message_type: Json }, { use: split }", "");
    document["maps"]["M"] =
        json!({ "language": "template", "target": "Txt", "code": "{{Message.Body}} {{Split.Index}}/{{Split.Count}}" });
    document["ports"]["In"]["solicit"]["map"] = json!({ "universal": "M" });
    let app = compile_with(document, patient()).unwrap();
    assert_eq!(
        app.all("[1.10, 123456789012345678]\r\n\r\n[]\n[\"x\"]"),
        ["1.10 1/2", "123456789012345678 2/2", "\"x\" 1/1"]
    );
}

#[test]
fn converted_rows_are_split_as_what_they_have_become() {
    assert_eq!(
        pipeline("Csv", "{ use: csv_to_json }, { use: split }", "").all("a\n1\n2"),
        [r#"{"a":"1"}"#, r#"{"a":"2"}"#]
    );
    assert_eq!(pipeline("Csv", "{ use: csv_to_xml }, { use: split }", "").all("a\n1"), ["<Row><a>1</a></Row>"]);
}

#[test]
fn too_many_items_are_refused_before_any_is_published() {
    for (from, body) in [("Xml", "<b><i/><i/><i/></b>"), ("Json", "[1,2,3]"), ("Csv", "a\n1\n2\n3"), ("Txt", "1\n2\n3")]
    {
        let limited = |split_items| {
            compile_with(pipeline_document(from, "{ use: split }", ""), Limits { split_items, ..patient() })
        };
        limited(2).unwrap().fails(body, "`split_items` limit of 2");
        assert_eq!(limited(3).unwrap().all(body).len(), 3);
    }
}

#[test]
fn an_outbound_item_is_sent_by_itself_with_its_own_promotions() {
    let app = app("
        variables: { Id: {} }
        message_types: { Item: { format: json, promotions: { Id: /id } } }
        pipelines: { P: { components: [{ use: split, message_type: Item }] } }
        ports:
          In: { type: receive, adapter: { use: none }, adapter_message_type: Json }
          Out:
            type: send
            adapter: { use: none }
            subscription: 'true'
            solicit: { pipeline: P, close_variables: { Id: '{{Promoted.Id}}' } }");
    let sent = app.run(r#"[{"id":"a"},{"id":"b"}]"#).sent;
    let ids: Vec<_> = sent.iter().map(|message| message.envelope.variables.get("Id").unwrap().to_text()).collect();
    assert_eq!(ids, ["a", "b"]);
}

/// Parentheses or brackets make a path an unusual one, which is evaluated on the tree.
#[test]
fn the_scan_finds_what_the_tree_does() {
    fn xml(random: &mut fastrand::Rng, depth: u32) -> String {
        let name = *random.choice(&["a", "b", "p:a"]).unwrap();
        let declared =
            *random.choice(&["", "", " xmlns='urn:p'", " xmlns=''", " xmlns:p='urn:q'", " xmlns:p='urn:p'"]).unwrap();
        let inside: String = (0..random.u32(0..=depth)).map(|_| xml(random, depth - 1)).collect();
        format!("<{name}{declared} n='{}'>{inside}</{name}>", random.u32(..))
    }
    fn json(random: &mut fastrand::Rng, depth: u32) -> model::Json {
        match random.u32(0..if depth == 0 { 1 } else { 4 }) {
            0 => random.u32(..).into(),
            1 => (0..random.u32(0..3)).map(|_| json(random, depth - 1)).collect(),
            _ => json!({ "a": json(random, depth - 1), "item": json(random, depth - 1) }),
        }
    }
    let mut random = fastrand::Rng::with_seed(7);
    let types = "message_types: { B: { format: xml, namespaces: { p: 'urn:p' } } }";
    let names = xpath::Path::compile("string-join(//*/concat(namespace-uri(), local-name(), @n), ' ')", &[]).unwrap();
    let meaning = |app: &App, body: &str| -> Vec<_> {
        let read = |item: &String| format!("{:?}", names.select(&xpath::parse_xml(item, 9).unwrap()).unwrap().items);
        app.run(body).texts().iter().map(read).collect()
    };
    for path in ["/*/*", "/r/a", "/r/p:a/*", "/r/*:a/b", "//b", "//p:*"] {
        let (scan, tree) = (splitter("B", path, types), splitter("B", &format!("({path})"), types));
        for _ in 0..60 {
            let body = format!("<r xmlns:p='urn:p'>{}{}</r>", xml(&mut random, 3), xml(&mut random, 2));
            assert_eq!(meaning(&scan, &body), meaning(&tree, &body), "{path} on {body}");
        }
    }
    let paths = [
        ("$.a[*]", "$['a'][*]"),
        ("$.a", "$['a']"),
        ("$.a.a", "$['a'].a"),
        ("$[*].a[*]", "$[*]['a'][*]"),
        ("$[*].a", "$[*]['a']"),
    ];
    for (usual, unusual) in paths.into_iter().chain([("/a/a", "(/a/a)"), ("/item", "(/item)"), ("/*/*", "(/*/*)")]) {
        let (scan, tree) = (splitter("Json", usual, ""), splitter("Json", unusual, ""));
        for _ in 0..100 {
            let body = json(&mut random, 3).to_string();
            assert_eq!(scan.all(&body), tree.all(&body), "{usual} on {body}");
        }
    }
}

#[test]
fn a_dry_run_marks_the_runs_that_were_split_whatever_their_steps_are_called() {
    let marks = |components: &str, body: &str| {
        let report = pipeline("Json", components, "").report(payload(body), "");
        report.runs.iter().filter(|run| run.port == "In").map(|run| run.outcome.split).collect::<Vec<_>>()
    };
    assert_eq!(marks("{ use: split }, { use: split }", "[[1], []]"), [true, false, true, true]);
    assert_eq!(marks("{ use: split, label: 'all items' }", "{"), [false]);
}
