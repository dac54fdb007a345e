//! Subscriptions, promotions, maps and the four port types.

use crate::harness::*;

#[test]
fn copies_follow_subscriptions_groups_and_states() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          A: { type: send, subscription: "{{Promoted.Id}} in [2, 3]", adapter: { use: http, url: $DEST/a } }
          B: { type: send, adapter: { use: http, url: $DEST/b } }
          Off: { type: send, state: disabled, subscription: "true", adapter: { use: http, url: $DEST/off } }
          Drop: { type: null, subscription: '{{Config.PortName}} == "In" && {{Promoted.Reply.For}} == null' }
        send_port_groups:
          Both: { subscription: "{{Promoted.Id}} in [1, 3]", ports: [A, B, Off] }
        "#,
    );
    (1..=3).for_each(|id| _ = wharf.order(id));
    assert_eq!(wharf.settle(), "completed 12");
    let sorted = |path| {
        std::collections::BinaryHeap::from_iter(wharf.destination.at(path).iter().map(|r| r.json()["id"].as_u64()))
            .into_sorted_vec()
    };
    assert_eq!(
        (sorted("/a"), sorted("/b"), sorted("/off")),
        ([1, 2, 3, 3].map(Some).into(), [1, 3].map(Some).into(), vec![])
    );
}

#[test]
fn a_failing_subscription_holds_its_own_copy_only() {
    let application = |limit: &str| {
        format!(
            r#"
            ports:
              In: {{ type: receive, adapter: $IN, adapter_message_type: Order }}
              Large: {{ type: send, subscription: 'Promoted.Total > {limit}', adapter: {{ use: http, url: $DEST/large }} }}
              Other: {{ type: null, subscription: 'Promoted.Total > 1 && Promoted.Id == 2' }}
              All: {{ type: send, subscription: "true", adapter: {{ use: http, url: $DEST/all }} }}
            "#
        )
    };
    let wharf = Wharf::serve(&application("100"));
    wharf.post(r#"{"id":1,"total":"lots"}"#).expect(202);
    assert_eq!(wharf.settle(), "completed 2, error 1");
    let run = wharf.run("status=error");
    assert_eq!((&run["port"], &run["steps"][0]["stage"]), (&json!("Large"), &json!("Subscription")));
    assert_contains(run["error"].as_str().unwrap(), "\"lots\" cannot be ordered against the number 100");

    wharf.save(&application("\"a\"")).expect(200);
    wharf.act(&run, "resume", &Value::Null).expect(200);
    assert_eq!(wharf.settle(), "completed 3");
    assert_eq!((wharf.destination.at("/large").len(), wharf.destination.at("/all").len()), (1, 1));
}

#[test]
fn digits_and_text_survive_promotion_comparison_and_mapping() {
    let wharf = Wharf::serve(
        r#"
        constants: { Rate: 1.10, Zip: 085, Country: NO }
        message_types:
          Order: { format: json, promotions: { Id: $.id, Price: /price, Zip: /zip, Note: /note, Tags: { path: /tags, list: true } } }
          Out: { format: json }
        maps:
          Copy:
            language: template
            target: Out
            code: '[{{Promoted.Id}},{{Promoted.Price}},{{Promoted.Zip}},"{{Promoted.Note}}",{{Promoted.Tags}},"{{Constant.Rate}} {{Constant.Zip}} {{Constant.Country}}"]'
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Neighbour: { type: send, subscription: "Promoted.Id == 123456789012345679", adapter: { use: http, url: $DEST/wrong } }
          Out:
            type: send
            state: stopped
            subscription: 'Promoted.Id == 123456789012345678 && Promoted.Price == 1.1 && Promoted.Zip == "085"'
            solicit: { map: { universal: Copy } }
            adapter: { use: http, url: $DEST/out }
        "#,
    );
    wharf
        .post(r#"{"id":123456789012345678,"price":1.10,"zip":"085","note":"& \" $1 {{Constant.Rate}}","tags":["a"]}"#)
        .expect(202);
    wharf.restart();
    wharf.command("/applications/Shop/ports/Out/start").expect(200);
    assert_eq!(wharf.settle(), "completed 2");
    assert_eq!(
        wharf.destination.texts("/out"),
        [r#"[123456789012345678,1.10,"085","& \" $1 {{Constant.Rate}}",["a"],"1.10 085 NO"]"#]
    );
}

#[test]
fn every_encoding_reads_the_same_and_passes_through_unchanged() {
    let wharf = Wharf::serve(
        r#"
        message_types:
          X: { format: xml, promotions: { City: /city } }
          J: { format: json, promotions: { City: /city } }
          Old: { format: json, encoding: windows-1252, promotions: { City: /city } }
        ports:
          X: { type: receive, adapter: { use: http, path: /x, anonymous: true }, adapter_message_type: X }
          J: { type: receive, adapter: { use: http, path: /j, anonymous: true }, adapter_message_type: J }
          Old: { type: receive, adapter: { use: http, path: /old, anonymous: true }, adapter_message_type: Old }
          Out: { type: send, ordered: true, subscription: 'Promoted.City == "Tromsø"', adapter: { use: http, url: $DEST/out } }
        "#,
    );
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let cases: [(&str, &str, Vec<u8>); 8] = [
        ("/x", "text/xml", "\u{feff}<city>Tromsø</city>".into()),
        ("/x", "text/xml; charset=utf-8", utf16("\u{feff}<city>Tromsø</city>")),
        ("/x", "text/xml", utf16("<?xml version='1.0' encoding='UTF-16'?><city>Tromsø</city>")),
        ("/x", "text/xml", b"<?xml version='1.0' encoding='ISO-8859-1'?><city>Troms\xf8</city>".into()),
        ("/x", "text/xml; charset=\"ISO-8859-1\"", b"<city>Troms\xf8</city>".into()),
        ("/j", "application/json", "\u{feff}{\"city\":\"Tromsø\"}".into()),
        ("/j", "application/json; Charset=latin1", b"{\"city\":\"Troms\xf8\"}".into()),
        ("/old", "application/json", b"{\"city\":\"Troms\xf8\"}".into()),
    ];
    for (path, content_type, body) in &cases {
        wharf.post_to(path, &[("content-type", content_type)], body).expect(202);
    }
    assert_eq!(wharf.settle(), "completed 16");
    for (sent, (_, content_type, body)) in wharf.destination.at("/out").iter().zip(&cases) {
        assert_eq!((sent.header("content-type"), &sent.body), (*content_type, body));
    }
    wharf.post_to("/j", &[], b"{\"city\":\"Troms\xf8\"}").refused(422, "`encoding`");
}

#[test]
fn a_typed_table_picks_by_type_and_writes_each_format() {
    let wharf = Wharf::serve(
        r#"
        message_types:
          Order: { format: xml, namespaces: { "": "urn:o" }, promotions: { Name: /Order/Name, To: /Order/To } }
          Other: { format: txt }
          Label: { format: xml }
          Row: { format: csv, encoding: windows-1252 }
        maps:
          ToLabel: { language: template, source: Order, target: Label, code: '<Label for="{{Promoted.Name}}">{{Promoted.To}}</Label>' }
          ToRow: { language: template, target: Row, code: '{{Promoted.Name}};{{Promoted.To}}.XPath("City")' }
          Broken: { language: template, target: Label, code: '<Label>{{Promoted.Name}}' }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Text: { type: receive, adapter: { use: http, path: /text, anonymous: true }, adapter_message_type: Other }
          Labels:
            type: send
            ordered: true
            subscription: "true"
            solicit: { map: { typed: { Order: ToLabel } } }
            adapter: { use: http, url: $DEST/labels }
          Rows: { type: send, subscription: '$IS(Order)', solicit: { map: { universal: ToRow } }, adapter: { use: http, url: $DEST/rows } }
          Slip: { type: null, subscription: '$IS(Order)', solicit: { map: { universal: Broken } } }
        "#,
    );
    wharf.post(r#"<Order xmlns="urn:o"><Name>=1+"&amp;</Name><To><City>Bodø</City></To></Order>"#).expect(202);
    wharf.post_to("/text", &[], "as it came").expect(202);
    assert_eq!(wharf.settle(), "completed 5, error 1");
    let label = r#"<Label for="=1+&quot;&amp;"><To xmlns="urn:o"><City>Bodø</City></To></Label>"#;
    assert_eq!(wharf.destination.texts("/labels"), [label, "as it came"]);
    let row = &wharf.destination.at("/rows")[0];
    assert_eq!(
        (row.body.as_slice(), row.header("content-type")),
        (b"\"'=1+\"\"&\";Bod\xf8".as_slice(), "text/csv; charset=windows-1252")
    );
    assert_contains(wharf.run("status=error")["error"].as_str().unwrap(), "Map (Broken): in the template's output");
}

#[test]
fn a_response_sees_its_ancestors_and_its_own_context() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Ask: { type: send, mode: two_way, subscription: '$IS(Order)', adapter: { use: http, url: $DEST/ask }, adapter_message_type: Reply }
          Never: { type: null, subscription: '$IS(Reply) && Promoted.Order.Id == 7' }
          Out:
            type: send
            subscription: '$IS(Reply)'
            adapter: { use: http, url: "$DEST/out?order={{Promoted.Order.Id}}&status={{Context.StatusCode}}&from={{Config.PortName}}" }
        "#,
    );
    wharf.destination.answer(|_| (204, ()));
    let flow = wharf.order(7).json()["flow_id"].clone();
    assert_eq!(wharf.settle(), "completed 3");
    let out = &wharf.destination.at("/out")[0];
    assert_eq!((out.path.as_str(), out.body.len()), ("/out?order=7&status=204&from=Ask", 0));
    assert_eq!(out.method, "POST");
    let runs = wharf.runs(&format!("flow_id={}", flow.as_str().unwrap()));
    assert_eq!(runs.iter().map(|run| run["port"].as_str().unwrap()).collect::<Vec<_>>(), ["Out", "Ask", "In"]);
    assert_eq!((&runs[0]["parent_id"], &runs[1]["parent_id"]), (&runs[1]["id"], &runs[2]["id"]));
}

#[test]
fn a_cycle_stops_at_max_republishes_however_it_fans_out() {
    let wharf = Wharf::serve(
        r#"
        max_republishes: 40
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          A: { type: loopback, subscription: '$IS(Order)', exception_message_type: Failed }
          B: { type: loopback, subscription: '$IS(Order) && Promoted.Id == 2' }
        "#,
    );
    wharf.order(1);
    assert_eq!(wharf.settle(), "completed 41, error 1");
    assert_contains(wharf.run("status=error")["error"].as_str().unwrap(), "`max_republishes`");
    wharf.order(2);
    // The first two publishes are side by side, and count as one.
    assert_eq!(wharf.settle(), "completed 83, error 44");
}

#[test]
fn a_repeated_key_is_acknowledged_and_not_published() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order, deduplicate: { key: "{{Context.Header.X-Id}}", window: 1h } }
          Brief:
            type: receive
            adapter: { use: http, path: /brief, anonymous: true }
            adapter_message_type: Order
            deduplicate: { key: "{{Promoted.Id}}", window: 50ms }
          Out: { type: send, subscription: "true", adapter: { use: http, url: "$DEST/{{Config.PortName}}" } }
        "#,
    );
    let post = |key, body| wharf.post_to("/in", &[("x-id", key)], body);
    let receipts = in_parallel(16, 16, |_| post("a", "{}").expect(202).json());
    assert_eq!(receipts.iter().filter(|receipt| receipt["published"] == 1).count(), 1);
    assert!(receipts.iter().all(|receipt| receipt["flow_id"] == receipts[0]["flow_id"]));
    wharf.settle();
    wharf.restart();
    assert_eq!(post("a", "{}").json()["published"], 0);
    // A refused message has not used its key up, and a message with no key is never a repeat.
    post("b", "{").expect(422);
    for receipt in [post("b", "{}"), wharf.order(1), wharf.order(1)] {
        assert_eq!(receipt.json()["published"], 1);
    }
    for _ in 0..2 {
        wharf.post_to("/brief", &[], r#"{"id":1}"#).expect(202);
        pause(100);
    }
    assert_eq!(wharf.settle(), "completed 28, error 1");
    assert_eq!((wharf.destination.at("/In").len(), wharf.destination.at("/Brief").len()), (4, 2));
}

#[test]
fn a_message_that_stays_untyped_or_gets_an_unknown_type_is_refused() {
    let wharf = Wharf::serve(
        r#"
        pipelines:
          Sort:
            components:
              - use: classify
                rules: [{ when: 'exists(Message.Body.XPath("/kind"))', message_type: '{{Message.Body}}.XPath("/kind")' }]
        ports:
          In: { type: receive, adapter: $IN, solicit: { pipeline: Sort } }
          Drop: { type: null, subscription: '$IS(Order)' }
        "#,
    );
    wharf.post(r#"{"kind":"Order"}"#).expect(202);
    wharf.post(r#"{"kind":"Ordr"}"#).refused(422, "is not a Message Type of this Application; did you mean `Order`?");
    wharf.post("{}").refused(422, "has no type");
    assert_eq!(wharf.settle(), "completed 2, error 2");
}
