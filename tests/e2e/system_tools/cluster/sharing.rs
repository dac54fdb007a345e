use std::time::{Duration, Instant};

use super::Cluster;
use crate::delivery::to_out;
use crate::harness::*;

#[test]
fn a_save_on_one_node_governs_the_next_message_on_any_and_strands_nothing() {
    let cluster = Cluster::serve(2, &to_out(""));
    let [a, b] = &cluster.nodes[..] else { unreachable!() };
    a.save(&to_out("").replace("/out", "/new")).expect(200);
    b.order(1);
    assert_eq!((b.settle().as_str(), cluster.destination().at("/new").len()), ("completed 2", 1));

    b.command("/applications/Shop/ports/Out/stop").expect(200);
    a.order(2);
    b.save(&to_out("").replace("Out:", "Other:")).refused(422, "1 waiting or held");
    a.command("/applications/Shop/ports/Out/start").expect(200);
    assert_eq!(a.settle(), "completed 4");
    a.api("POST", "/applications/Shop/artifacts/ports/Out/rename", &json!({"to": "Renamed"})).expect(200);
    b.order(3);
    assert_eq!((b.settle().as_str(), b.runs("port=Renamed").len()), ("completed 6", 3));

    a.api("DELETE", "/applications/Shop", &Value::Null).expect(204);
    eventually("the other node to drop it", || (b.post("{}").status == 404).then_some(()));
}

#[test]
fn repeats_variables_and_logins_hold_across_nodes() {
    let cluster = Cluster::serve(
        3,
        r#"
        variables: { Count: { scope: application, default: 0 }, Mine: {} }
        ports:
          In:
            type: receive
            adapter: $IN
            adapter_message_type: Order
            deduplicate: { key: "{{Promoted.Id}}", window: 1h }
            solicit: { close_variables: { Count: "{{Variable.Count + 1}}", Mine: "{{Variable.Count}}" } }
          Out: { type: send, subscription: "true", adapter: { use: http, url: "$DEST/out?n={{Variable.Mine}}" } }
          Also: { type: "null", subscription: "true" }
        "#,
    );
    let flows = in_parallel(180, 9, |n| cluster.nodes[n % 3].order(n / 3).json()["flow_id"].to_string());
    assert!(flows.chunks(3).all(|same| same[0] == same[1] && same[1] == same[2] && same[0] != "null"));
    assert_eq!(cluster.nodes[0].settle(), "completed 300");
    let number = |request: &Exchange| request.path.rsplit('=').next().unwrap().parse().unwrap();
    let mut numbers: Vec<u64> = cluster.destination().at("/out").iter().map(number).collect();
    numbers.sort();
    assert_eq!(numbers, (1..=60).collect::<Vec<_>>());
    for node in &cluster.nodes {
        assert_contains(&node.get("/applications/Shop/variables").text(), "60");
    }
    let completed = || {
        let traffic = cluster.nodes[1].get("/traffic").json();
        traffic["points"].as_array().unwrap().iter().map(|point| point["completed"].as_u64().unwrap()).sum::<u64>()
    };
    eventually("one node's chart to show them all", || (completed() == 300).then_some(()));

    let [a, b, _] = &cluster.nodes[..] else { unreachable!() };
    let login = json!({"username": "admin", "password": PASSWORD}).to_string();
    let session = a.call("POST", &a.admin_url("/auth/login"), &[("content-type", "application/json")], login).unwrap();
    let cookie = session.header("set-cookie").split(';').next().unwrap();
    b.call("GET", &b.admin_url("/api/v1/session"), &[("cookie", cookie)], "").unwrap().expect(200);
}

#[test]
fn order_and_pace_hold_whichever_node_accepts() {
    let yaml = to_out("ordered: true")
        + r#"  Paced: { type: send, subscription: "true", rate_limit: 40, adapter: { use: http, url: $DEST/paced } }"#;
    let cluster = Cluster::serve(3, &yaml);
    let began = Instant::now();
    in_parallel(120, 4, |id| cluster.nodes[id % 3].order(id));
    cluster.destination().wait("/paced", 120);
    assert!(began.elapsed() > Duration::from_millis(2950));
    assert_eq!(cluster.nodes[0].settle(), "completed 360");
    let ids: Vec<u64> =
        cluster.destination().at("/out").iter().map(|sent| sent.json()["id"].as_u64().unwrap()).collect();
    assert!((0..4).all(|lane| ids.iter().filter(|id| *id % 4 == lane).is_sorted()), "{ids:?}");
    assert_eq!(cluster.database.query("SELECT count(*) FROM messages"), "0");

    // A port's trouble shows on the nodes that do not run it.
    let (_, others) = cluster.by_duty("Out");
    cluster.destination().answer(|_| (503, ()));
    others[0].order(120);
    assert_contains(&others[1].wait_for_trouble("Out"), "503");
    cluster.destination().answer(|_| (200, ()));
    eventually("the trouble to clear", || others[1].trouble("Out").is_none().then_some(()));
}

#[test]
fn a_backlog_on_one_node_spreads_to_the_others() {
    let cluster = Cluster::serve(3, &to_out("concurrency: 2"));
    cluster.nodes[0].command("/applications/Shop/ports/Out/stop").expect(200);
    in_parallel(1200, 32, |id| cluster.nodes[0].order(id));
    cluster.destination().answer(|_| (200, pause(10)));
    cluster.nodes[0].command("/applications/Shop/ports/Out/start").expect(200);
    assert_eq!((cluster.nodes[0].settle().as_str(), cluster.destination().at("/out").len()), ("completed 2400", 1200));
    let sql = "SELECT count(*) FROM ledger JOIN ports ON id = port_id WHERE name = 'Out' AND status = 2 AND runs > 100";
    assert_eq!(cluster.database.query(sql), "3");
}
