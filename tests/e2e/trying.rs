//! Dry runs and replay.

use crate::harness::*;

const SHOP: &str = r#"
        tracking: enabled_with_body
        authentications: { Erp: { type: api_key, key: very-secret } }
        variables: { Who: {}, Seen: { scope: application, default: 0 } }
        maps:
          Receipt: { language: template, target: Reply, code: '{"for": {{Promoted.For}}, "at": {{now()}}, "id": {{guid()}}, "of": {{Message.Id}}}' }
        ports:
          In:
            type: receive
            adapter: $IN
            adapter_message_type: Order
            solicit: { open_variables: { Who: "{{Context.Header.X-Who}}" }, close_variables: { Seen: "{{Variable.Seen + 1}}" } }
          Ask:
            type: send
            mode: two_way
            subscription: '$IS(Order) && Promoted.Id > 1'
            adapter: { use: http, url: "$DEST/ask?v=1", authentication: Erp, headers: { X-Id: "{{Promoted.Id}}" } }
            adapter_message_type: Reply
          Out: { type: send, subscription: '$IS(Reply)', solicit: { map: { universal: Receipt } }, adapter: { use: http, url: $DEST/out } }
          Rest: { type: null, subscription: '$IS(Order)' }
        "#;

#[test]
fn a_dry_run_shows_every_step_and_sends_and_stores_nothing() {
    let wharf = Wharf::serve(SHOP);
    let request = json!({"port": "In", "body": r#"{"id": 2}"#, "context": {"Header.X-Who": "ann"}, "replies": {"Ask": {"body": r#"{"for": 7}"#}}});
    let answer = wharf.api("POST", "/applications/Shop/dry-run", &request).expect(200);
    let report = answer.json();
    let run = |port: &str| report["runs"].as_array().unwrap().iter().find(|run| run["port"] == port).unwrap();
    assert_eq!(
        (&run("In")["steps"][0]["variables"], &run("In")["steps"][1]["variables"]),
        (&json!({}), &json!({"Who": "ann"}))
    );
    assert_eq!((&run("Ask")["settings"]["x-id"], &report["application_variables"]), (&json!("2"), &json!({"Seen": 1})));
    assert!(
        run("Out")["steps"][1]["body"]["text"].as_str().unwrap().starts_with(r#"{"for": 7,"#)
            && !answer.text().contains("very-secret")
    );
    assert_eq!((wharf.ledger().as_str(), wharf.destination.at("/ask").len()), ("", 0));
    assert_eq!(wharf.get("/applications/Shop/variables").json(), json!({"Seen": 0}));

    let mut draft = wharf.get("/applications/Shop").json();
    draft["maps"]["Receipt"]["code"] = "{".into();
    let tried = wharf.api(
        "POST",
        "/applications/Shop/dry-run",
        &json!({"document": draft, "port": "Out", "message_type": "Order", "body": "{}"}),
    );
    assert_contains(tried.json()["runs"][0]["error"].as_str().unwrap(), "Map (Receipt)");
}

#[test]
fn replay_reports_only_the_messages_that_a_draft_would_change() {
    let wharf = Wharf::serve(SHOP);
    wharf
        .destination
        .answer(|request| (200, json!({"for": request.json()["id"].as_u64().map(|id| id * 10)}).to_string()));
    (1..=3).for_each(|id| _ = wharf.order(id));
    let ledger = wharf.settle();
    let replay = |pointer: &str, edit: &dyn Fn(&str) -> String| {
        let mut document = wharf.get("/applications/Shop").json();
        let text = document.pointer_mut(pointer).unwrap();
        *text = edit(text.as_str().unwrap()).into();
        wharf.api("POST", "/applications/Shop/replay", &json!({"document": document})).expect(200).json()
    };
    let same = replay("/tracking", &|_| "enabled".into());
    assert_eq!((&same["replayed"], &same["changed"], &same["ports_without_reply"]), (&json!(3), &json!(0), &json!([])));

    let narrowed = replay("/ports/Ask/subscription", &|text| text.replace("> 1", "> 2"));
    let changes = &narrowed["messages"][0]["changes"];
    assert_eq!(
        (&narrowed["changed"], &changes[0]["port"], &changes[0]["after"]),
        (&json!(1), &json!("Ask"), &Value::Null)
    );
    assert!(changes[1]["before"]["body"]["text"].as_str().unwrap().starts_with(r#"{"for": 20,"#), "{changes}");
    assert_eq!(
        replay("/ports/Ask/subscription", &|text| text.replace("> 1", "> 0"))["ports_without_reply"],
        json!(["Ask"])
    );
    assert_eq!(replay("/maps/Receipt/code", &|text| text.replace("\"at\"", "\"on\""))["changed"], 2);
    assert_eq!(replay("/ports/Ask/adapter/url", &|text| text.replace("v=1", "v=2"))["changed"], 2);
    assert_eq!((wharf.ledger(), wharf.destination.at("/ask").len()), (ledger, 2));
}
