//! The `alerts` adapter.

use crate::harness::*;

/// `Out` sends orders to `/out`, with these further keys. Alerts go to `/alerts`.
fn watching(rules: &str, out: &str) -> String {
    format!(
        r#"
        ports:
          In: {{ type: receive, adapter: $IN, adapter_message_type: Order }}
          Out: {{ type: send, subscription: '$IS(Order)', adapter: {{ use: http, url: $DEST/out }}, {out} }}
          Watch: {{ type: receive, adapter: {{ use: alerts, poll: 50ms, {rules} }}, adapter_message_type: Reply }}
          Tell:
            type: send
            subscription: '$IS(Reply)'
            ordered: true
            adapter: {{ use: http, url: $DEST/alerts, headers: {{ X-Alert: "{{{{Context.Alert.Rule}}}} {{{{Context.Alert.Port}}}} {{{{Context.Alert.State}}}}" }} }}"#
    )
}

/// Waits for these alerts, and then long enough to see that no other follows.
#[track_caller]
fn expect(wharf: &Wharf, alerts: &[&str]) -> Vec<Value> {
    wharf.destination.wait("/alerts", alerts.len());
    pause(400);
    let sent = wharf.destination.at("/alerts");
    assert_eq!(sent.iter().map(|alert| alert.header("x-alert")).collect::<Vec<_>>(), alerts);
    sent.iter().map(Exchange::json).collect()
}

fn fail_orders(wharf: &Wharf, status: u16) {
    wharf.destination.answer(move |request| (if request.path == "/out" { status } else { 200 }, ""));
}

/// Unlike a kill, it leaves no send to be repeated.
fn restart(wharf: &Wharf) {
    assert!(wharf.stop().success());
    wharf.start();
}

#[test]
fn held_runs_alert_once_by_default_across_restarts_and_saves() {
    let wharf = Wharf::serve(&watching("", ""));
    fail_orders(&wharf, 400);
    wharf.order(1);
    let started = expect(&wharf, &["Held Out started"]).remove(0);
    assert_eq!(started["summary"], "Held started on Shop/Out: 1 run held");
    assert_eq!((&started["when"], &started["application"]), (&json!("held"), &json!("Shop")));
    let first = wharf.run("status=error");
    restart(&wharf);
    wharf.save(&watching("", "").replace("50ms", "40ms")).expect(200);
    expect(&wharf, &["Held Out started"]);
    assert_eq!(wharf.get("/alerts?application=Shop").json()["items"][0]["since"], started["since"]);
    wharf.act(&first, "terminate", &Value::Null);
    assert_eq!(expect(&wharf, &["Held Out started", "Held Out cleared"])[1]["since"], started["since"]);
}

#[test]
fn a_backlog_alerts_by_size_and_by_age() {
    let rules = "rules: { Long: { when: backlog, above: 2, ports: [Out] }, Old: { when: backlog_age, for: 300ms, ports: [Out] } }";
    let wharf = Wharf::serve(&watching(rules, "state: stopped"));
    (0..2).for_each(|id| _ = wharf.order(id));
    expect(&wharf, &["Old Out started"]);
    wharf.order(2);
    expect(&wharf, &["Old Out started", "Long Out started"]);
    wharf.save(&watching("rules: { Old: { when: backlog_age, for: 300ms, ports: [Out] } }", "")).expect(200);
    let removed = expect(&wharf, &["Old Out started", "Long Out started", "Long Out cleared"]).remove(2);
    assert_eq!(removed["detail"], "the rule no longer watches this port");
    wharf.command("/applications/Shop/ports/Out/start").expect(200);
    expect(&wharf, &["Old Out started", "Long Out started", "Long Out cleared", "Old Out cleared"]);
}

#[test]
fn a_failing_port_clears_when_it_delivers_and_not_when_the_server_forgets() {
    let wharf = Wharf::serve(&watching(
        "rules: { Down: { when: failing, for: 100ms } }",
        "retry: { interval: 1h, max_interval: 1h }",
    ));
    fail_orders(&wharf, 503);
    wharf.order(1);
    assert_contains(expect(&wharf, &["Down Out started"])[0]["detail"].as_str().unwrap(), "503");
    restart(&wharf);
    expect(&wharf, &["Down Out started"]);
    fail_orders(&wharf, 200);
    wharf.order(2);
    expect(&wharf, &["Down Out started", "Down Out cleared"]);
}

#[test]
fn a_silent_source_alerts_until_it_speaks() {
    let rules = |lasting| watching(&format!("rules: {{ Quiet: {{ when: silent, for: {lasting}, ports: [In] }} }}"), "");
    let wharf = Wharf::serve(&rules("200ms"));
    expect(&wharf, &["Quiet In started"]);
    restart(&wharf);
    wharf.save(&rules("1h")).expect(200);
    expect(&wharf, &["Quiet In started"]);
    wharf.order(1);
    expect(&wharf, &["Quiet In started", "Quiet In cleared"]);
}

#[test]
fn wrong_rules_are_refused_when_saved() {
    Wharf::serve("").assert_adapters_refused(
        "type: receive",
        &[
            ("use: alerts, rules: { A: { when: helt } }", "did you mean `held`"),
            ("use: alerts, rules: { A: { when: held, ports: [Nobody] } }", "Nobody"),
            ("use: alerts, rules: { A: { when: backlog } }", "`above`"),
            ("use: alerts, rules: { A: { when: failing, above: 1 } }", "only for"),
            ("use: alerts, rules: { A: { when: backlog_age } }", "`for`"),
            ("use: alerts, rules: { A: { when: silent, for: 1h } }", "`ports`"),
        ],
    );
}
