//! Order, concurrency, backlog and shutdown.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::harness::*;

pub fn to_out(port_keys: &str) -> String {
    format!(
        r#"
        ports:
          In: {{ type: receive, adapter: $IN, adapter_message_type: Order }}
          Out: {{ type: send, subscription: "true", adapter: {{ use: http, url: $DEST/out }}, {port_keys} }}
        "#
    )
}

fn ids(requests: &[Exchange]) -> Vec<u64> {
    requests.iter().map(|request| request.json()["id"].as_u64().unwrap()).collect()
}

#[test]
fn nothing_overtakes_the_backlog_of_an_ordered_port_after_a_restart() {
    let wharf = Wharf::serve_with(&to_out("ordered: true"), "", Destination::down());
    (0..40).for_each(|id| _ = wharf.order(id));
    wharf.kill();
    wharf.destination.come_up();
    wharf.start();
    (40..80).for_each(|id| _ = wharf.order(id));
    assert_eq!(wharf.settle(), "completed 160");
    assert_eq!(ids(&wharf.destination.at("/out")), (0..80).collect::<Vec<_>>());
}

#[test]
fn a_held_message_blocks_only_its_own_key_until_it_is_terminated() {
    let wharf = Wharf::serve(&to_out(r#"ordering_key: "{{Promoted.Key}}""#));
    wharf.destination.answer(|request| (if request.json()["id"] == 0 { 400 } else { 200 }, ()));
    for (id, key) in ["a", "a", "b", "a", "b"].iter().enumerate() {
        wharf.post(json!({"id": id, "key": key}).to_string()).expect(202);
    }
    wharf.reach("waiting 2, completed 7, error 1");
    wharf.act(&wharf.run("status=error"), "terminate", &Value::Null).expect(200);
    assert_eq!(wharf.settle(), "completed 9, terminated 1");
    assert_eq!(ids(&wharf.destination.at("/out"))[1..], [2, 4, 1, 3]);
}

#[test]
fn an_ordered_port_sends_one_at_a_time_however_many_publish_at_once() {
    let wharf = Wharf::serve(&to_out("ordering_key: '{{Promoted.Key}}'"));
    let sending: [AtomicUsize; 100] = std::array::from_fn(|_| AtomicUsize::new(0));
    wharf.destination.answer(move |request| {
        let of_key = &sending[request.json()["key"].as_u64().unwrap() as usize];
        let beside = of_key.fetch_add(1, Ordering::SeqCst);
        pause(2);
        of_key.fetch_sub(1, Ordering::SeqCst);
        (if beside == 0 { 200 } else { 400 }, ())
    });
    in_parallel(800, 8, |id| wharf.post(json!({"key": id / 8}).to_string()).expect(202));
    wharf.reach("completed 1600");
}

#[test]
fn a_retry_keeps_its_place_on_an_ordered_port() {
    let wharf = Wharf::serve(&to_out("ordered: true, retry: { count: 3, interval: 50ms }"));
    let seen = AtomicUsize::new(0);
    wharf.destination.answer(move |_| (if seen.fetch_add(1, Ordering::SeqCst) < 2 { 503 } else { 200 }, ()));
    (0..3).for_each(|id| _ = wharf.order(id));
    wharf.settle();
    assert_eq!(ids(&wharf.destination.at("/out")), [0, 0, 0, 1, 2]);
}

#[test]
fn concurrency_is_the_most_at_once_and_shows_as_running() {
    let wharf = Wharf::serve(&to_out("concurrency: 3"));
    let gate = Arc::new(std::sync::RwLock::new(()));
    let (closed, theirs) = (gate.write().unwrap(), gate.clone());
    wharf.destination.answer(move |_| (200, drop(theirs.read())));
    (0..10).for_each(|id| _ = wharf.order(id));
    wharf.destination.wait("/out", 3);
    assert_eq!(wharf.ledger(), "waiting 7, running 3, completed 10");
    assert_eq!((wharf.runs("status=running").len(), wharf.runs("status=waiting").len()), (3, 7));
    wharf.act(&wharf.run("status=running"), "terminate", &Value::Null).refused(409, "running");

    wharf.command("/applications/Shop/ports/Out/stop").expect(200);
    drop(closed);
    wharf.reach("waiting 7, completed 13");
    wharf.act(&wharf.run("status=waiting"), "terminate", &Value::Null).expect(200);
    wharf.command("/applications/Shop/ports/Out/start").expect(200);
    assert_eq!(wharf.settle(), "completed 19, terminated 1");
    assert_eq!(wharf.destination.at("/out").len(), 9);
}

#[test]
fn a_dead_destination_is_waited_for_and_delays_no_other_port() {
    let application = to_out("") + r#"  Live: { type: null, subscription: "true" }"#;
    let wharf = Wharf::serve_with(&application, "", Destination::down());
    // More than a port's window, so that the rest must come from the store.
    in_parallel(1500, 16, |id| wharf.order(id));
    wharf.reach("waiting 1500, completed 3000");
    let ports = wharf.get("/applications/Shop/ports").json();
    assert!(ports["items"][1]["trouble"].is_string() && ports["items"][2]["trouble"].is_null(), "{ports}");

    wharf.destination.come_up();
    assert_eq!(wharf.settle(), "completed 4500");
    let mut delivered = ids(&wharf.destination.at("/out"));
    delivered.sort_unstable();
    assert_eq!(delivered, (0..1500).collect::<Vec<_>>());
    assert!(wharf.get("/applications/Shop/ports").json()["items"][1]["trouble"].is_null());
}

#[test]
fn sigterm_finishes_the_work_in_hand_and_repeats_nothing() {
    let wharf = Wharf::serve(&to_out("concurrency: 2"));
    wharf.destination.answer(|_| (200, pause(500)));
    (0..30).for_each(|id| _ = wharf.order(id));
    assert!(wharf.stop().success());
    wharf.destination.answer(|_| (200, ()));
    wharf.start();
    assert_eq!(wharf.settle(), "completed 60");
    assert_eq!(wharf.destination.at("/out").len(), 30);
}
