//! Flows, causes, sending again, monitoring and `wharf runs`.

use std::io::{BufRead, BufReader};

use crate::harness::*;

const SHOP: &str = r#"
        tracking: enabled_with_body
        variables: { Channel: {} }
        ports:
          In:
            type: receive
            adapter: $IN
            adapter_message_type: Order
            deduplicate: { key: "{{Promoted.Id}}", window: 1h }
            solicit: { open_variables: { Channel: "{{coalesce(Context.Header.X-Channel, 'web')}}" } }
          Ask:
            type: send
            mode: two_way
            subscription: '$IS(Order) && Variable.Channel in ["web", "shop"]'
            adapter: { use: http, url: "$DEST/ask/{{Promoted.Id}}?{{Variable.Channel}}" }
            adapter_message_type: Reply
          Drop: { type: null, subscription: '$IS(Reply)' }
          Audit: { type: null, subscription: '$IS(Order) && Promoted.Id == 1' }
        "#;

fn id(run: &Value) -> &str {
    run["id"].as_str().unwrap()
}

#[test]
fn a_flow_is_a_tree_and_its_messages_can_be_sent_again() {
    let wharf = Wharf::serve(SHOP);
    wharf.post_to("/in", &[("x-channel", "shop")], r#"{"id":1}"#).expect(202);
    wharf.settle();
    let (received, asked) = (wharf.run("port=In"), wharf.run("port=Ask"));
    let flow = wharf.get(&format!("/flows/{}", id(&received))).json();
    let tree = flow["runs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| format!("{} {}", run["depth"], run["port"].as_str().unwrap()));
    assert_eq!(tree.collect::<Vec<_>>(), ["0 In", "1 Ask", "2 Drop", "1 Audit"]);
    assert_contains(&wharf.cli(&["runs", "show", id(&asked)]).1, "\n        Drop  completed");

    wharf.act(&received, "resend", &Value::Null).expect(200);
    assert!(wharf.cli(&["runs", "resend", id(&asked)]).0);
    assert_eq!(wharf.settle(), "completed 10");
    let sent = wharf.destination.at("/ask/1");
    assert_eq!(sent.iter().map(|request| request.path.as_str()).collect::<Vec<_>>(), ["/ask/1?shop"; 3]);
    assert_eq!(
        sent.iter().map(|request| request.header("idempotency-key")).collect::<std::collections::HashSet<_>>().len(),
        3
    );
    assert_eq!(wharf.runs(&format!("flow_id={}", id(&received))).len(), 6);
    assert_contains(&wharf.cli(&["runs", "explain", id(&received)]).1, "Ask: matches");
}

#[test]
fn held_runs_are_grouped_by_cause_and_resumed_by_it_from_a_terminal() {
    let wharf = Wharf::serve(SHOP);
    wharf.destination.answer(|request| (if request.json()["id"].as_u64() < Some(5) { 400 } else { 404 }, ()));
    (2..6).for_each(|id| _ = wharf.order(id));
    wharf.post_to("/in", &[("x-channel", "WEB")], r#"{"id":"\u001b[2J"}"#).expect(202);
    assert_eq!(wharf.settle(), "completed 4, error 4, suspended 1");
    let causes = wharf.get("/runs/causes?status=error").json();
    assert_eq!((&causes["items"][0]["count"], &causes["items"][1]["count"]), (&json!(3), &json!(1)));
    assert_contains(&wharf.cli(&["runs", "causes"]).1, "Adapter: the destination answered 400 Bad Request");
    let listed = wharf.cli(&["runs", "--status", "suspended", "--variable", "Channel=WEB"]).1;
    assert!(listed.lines().count() == 2 && listed.contains("Id=\\u{1b}[2J"), "{listed}");
    let suspended = wharf.run("status=suspended");
    assert_contains(
        &wharf.cli(&["runs", "explain", id(&suspended)]).1,
        r#"Hint: Ask: "WEB" and "web" differ only in letter case"#,
    );

    wharf.destination.answer(|_| (200, "{}"));
    let resume = ["runs", "resume", "-a", "Shop", "--cause", causes["items"][0]["cause"].as_str().unwrap(), "--yes"];
    assert_contains(&wharf.cli(&resume[..6]).1, "this would resume 3 run(s); nothing was done");
    assert_contains(&wharf.cli(&resume).1, "resumed 3 run(s)");
    assert_eq!(wharf.cli(&["runs", "terminate", id(&suspended)]).1, "terminated 1 run(s)\n");
    assert_eq!(wharf.settle(), "completed 10, error 1, terminated 1");
    assert_eq!(wharf.cli(&["runs", "body", id(&wharf.run("status=error"))]).1, r#"{"id":5}"#);
}

#[test]
fn explain_points_at_response_from_for_a_reply_through_another_port() {
    let wharf = Wharf::serve(
        r#"
        ports:
          In: { type: receive, mode: two_way, adapter: $IN, adapter_message_type: Order, response_subscription: '$IS(Reply) && Promoted.For == Request.Promoted.Id' }
          Back: { type: receive, adapter: { use: http, path: /back, anonymous: true }, adapter_message_type: Reply }
        "#,
    );
    wharf.post_to("/back", &[], r#"{"for":1}"#).expect(202);
    assert_contains(
        &wharf.get(&format!("/runs/{}/explain", id(&wharf.run("port=Back")))).text(),
        "`response_from: bus`",
    );
    assert_eq!(
        wharf.api("POST", "/applications/Shop/explain", &json!({"message_type": "Order", "body": "{}"})).json()["hints"],
        json!([])
    );
}

#[test]
fn metrics_traffic_and_events_count_what_happened() {
    let wharf = Wharf::serve(SHOP);
    let open = |rights: Value, name: &str| {
        let token = wharf.api("POST", &format!("/tokens/{name}"), &json!({"rights": rights})).json();
        let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        let stream =
            client.get(wharf.admin_url("/api/v1/events")).bearer_auth(token["token"].as_str().unwrap()).send().unwrap();
        BufReader::new(stream)
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line.unwrap().strip_prefix("data: ")?).ok())
    };
    assert_eq!(open(json!({}), "stranger").next(), Some(json!([])));
    let mut events = open(json!({"administrator": true}), "watcher");
    assert_eq!(events.next().unwrap()[0]["ports"][0]["ledger"]["completed"], 0);
    wharf.order(1);
    wharf.post("{").expect(422);
    assert!(
        events.any(|event| event[0]["ports"][0]["ledger"]["error"] == 1 && event[0]["message_types"]["Reply"] == 1)
    );
    wharf.settle();

    let points = wharf.get("/traffic?window=1h").json()["points"].as_array().unwrap().clone();
    let sum = |key: &str| points.iter().map(|point| point[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!((points.len(), sum("completed"), sum("failed")), (120, 4, 1));
    let metrics =
        wharf.call("GET", &wharf.admin_url("/metrics"), &[("authorization", "Bearer test-token")], "").unwrap().text();
    assert_contains(&metrics, "wharf_runs{application=\"Shop\",port=\"In\",status=\"error\"} 1\n");
    assert_contains(&metrics, "wharf_run_duration_seconds_bucket{application=\"Shop\",le=\"+Inf\"} 4\n");
}
