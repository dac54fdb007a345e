//! Searching runs, tracking levels and Explain.

use crate::harness::*;

const TO_NULL: &str = r#"
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Drop: { type: null, subscription: '$IS(Order) && ({{Promoted.Total}} > 1 || Promoted.Id != null)' }
        "#;

#[test]
fn the_api_needs_its_token_and_refuses_in_one_form() {
    let wharf = Wharf::serve(TO_NULL);
    let bare = |path, headers| wharf.call("GET", &wharf.admin_url(path), headers, "").unwrap();
    bare("/healthz", &[]).expect(200);
    bare("/readyz", &[]).expect(200);
    bare("/api/v1/runs", &[]).refused(401, "send a token");
    bare("/api/nothing", &[("authorization", "Bearer wrong")]).refused(401, "the token is wrong");
    wharf.get("/nothing").refused(404, "no such call");
    wharf.get("/applications/Shp/ledger").refused(404, "no Application");
    wharf.get("/runs?staus=error").refused(400, "did you mean `status`?");
    wharf.get("/runs?status=held").refused(400, "not a status");
    wharf.get("/runs/12").refused(404, "no run");
    wharf.api_with("PUT", "/applications/Shop", &[], "ports: {}".into()).refused(400, "JSON");
}

#[test]
fn search_filters_and_pages() {
    let wharf = Wharf::serve(TO_NULL);
    (0..5).for_each(|id| _ = wharf.order(id));
    wharf.settle();
    let (mut seen, mut next) = (vec![], String::new());
    loop {
        let page = wharf.get(&format!("/runs?application=Shop&port=In&status=&limit=2&next={next}")).json();
        seen.extend(
            page["items"].as_array().unwrap().iter().map(|run| run["promoted"]["Id"].as_str().unwrap().to_owned()),
        );
        let Some(more) = page["next"].as_str() else { break };
        next = more.into();
    }
    assert_eq!(seen, ["4", "3", "2", "1", "0"]);
    let time = wharf.run("port=In&promoted.Id=3")["started_at"].as_str().unwrap().to_owned();
    let count = |query: &str| wharf.runs(query).len();
    assert_eq!(
        [count(&format!("port=In&from={time}")), count(&format!("port=In&to={time}")), count("to=2020-01-01")],
        [2, 3, 0]
    );
    assert_eq!([count("message_type=Order&status=completed,error"), count("message_type=Reply")], [10, 0]);
}

#[test]
fn each_tracking_level_keeps_what_it_says_and_the_ledger_counts_all() {
    for (level, runs, body_status) in [("only_on_error", 0, 404), ("enabled", 1, 404), ("enabled_with_body", 1, 200)] {
        let wharf =
            Wharf::serve(&format!("{}tracking: {level}", TO_NULL.replace("Drop: {", "Drop: { tracking: enabled,")));
        let flow = wharf.order(1).json()["flow_id"].clone();
        wharf.post("{").expect(422);
        assert_eq!(wharf.settle(), "completed 2, error 1");
        assert_eq!((wharf.runs("port=In&status=completed").len(), wharf.runs("port=Drop").len()), (runs, 1));
        assert_eq!(wharf.body_of(&json!({"id": flow})).status, body_status);
        let failed = wharf.body_of(&wharf.run("status=error"));
        assert_eq!((failed.text().as_str(), failed.header("content-disposition")), ("{", "attachment"));
    }
}

#[test]
fn explain_gives_each_clause_with_its_values() {
    let wharf = Wharf::serve(TO_NULL);
    let explain =
        |body: &str| wharf.api("POST", "/applications/Shop/explain", &json!({"message_type": "Order", "body": body}));
    let answer = explain(r#"{"total": 0.10}"#).expect(200);
    assert_contains(&answer.text(), r#""values":{"Promoted.Id":null,"Promoted.Total":0.10}"#);
    let subscription = &answer.json()["subscriptions"][0];
    assert_eq!((&subscription["matched"], &subscription["clauses"][0]["result"]), (&json!(false), &json!(true)));
    assert_eq!(subscription["clauses"][1]["text"], "({{Promoted.Total}} > 1 || Promoted.Id != null)");
    assert_contains(explain("{").json()["error"].as_str().unwrap(), "cannot be read as JSON");
    assert_eq!(wharf.ledger(), "");
}

#[test]
fn explain_names_a_default_namespace_that_a_path_misses() {
    let wharf = Wharf::serve(
        r#"
        message_types: { Order: { format: xml, promotions: { Id: /Order/Id } } }
        ports: { Drop: { type: null, subscription: "Promoted.Id == 1" } }
        "#,
    );
    let hints = |body: &str| {
        wharf.api("POST", "/applications/Shop/explain", &json!({"message_type": "Order", "body": body})).json()["hints"]
            .clone()
    };
    assert_contains(
        hints(r#"<Order xmlns="urn:o"><Id>1</Id></Order>"#)[0].as_str().unwrap(),
        r#"namespaces: { "": "urn:o" }"#,
    );
    assert_eq!(hints(r#"<Order xmlns="urn:o"/>"#), json!([]));
}
