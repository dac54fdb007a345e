//! Flow and application variables, and what stays the same between attempts.

use crate::harness::*;

#[test]
fn assignments_run_in_order_and_each_copy_has_its_own() {
    let wharf = Wharf::serve(
        r#"
        variables: { Z: { default: none }, A: {} }
        ports:
          In:
            type: receive
            adapter: $IN
            adapter_message_type: Order
            solicit:
              open_variables: { Z: "{{Promoted.Id}}", A: "{{Variable.Z}}!" }
          Reset:
            type: send
            subscription: "true"
            solicit: { close_variables: { Z: "{{Promoted.Key}}" } }
            adapter: { use: http, url: "$DEST/reset?{{Variable.Z}}" }
          Keep: { type: send, subscription: "true", adapter: { use: http, url: "$DEST/keep?{{Variable.Z}}&{{Variable.A}}" } }
        "#,
    );
    wharf.order(5);
    assert_eq!(wharf.destination.wait("/reset", 1)[0].path, "/reset?none");
    assert_eq!(wharf.destination.wait("/keep", 1)[0].path, "/keep?5&5%21");
    assert_eq!(wharf.run("port=In&variable.A=5!")["variables"], json!({"Z": "5", "A": "5!"}));
}

#[test]
fn a_counter_gives_each_message_its_own_number_and_survives() {
    let application = r#"
        variables:
          Next: { scope: application, default: 0 }
          Mine: {}
        ports:
          In:
            type: receive
            adapter: $IN
            adapter_message_type: Order
            solicit:
              open_variables: { Next: "{{Variable.Next + 1}}", Mine: "{{Variable.Next}}" }
          Out: { type: send, subscription: "true", adapter: { use: http, url: "$DEST/out?{{Variable.Mine}}" } }
        "#;
    let wharf = Wharf::serve(application);
    in_parallel(100, 16, |id| wharf.order(id));
    wharf.post("{").expect(422);
    let mut numbers: Vec<u64> =
        wharf.destination.wait("/out", 100).iter().map(|r| r.path[5..].parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, (1..=100).collect::<Vec<_>>());

    wharf.settle();
    wharf.save(&application.replace("default: 0", "default: 9")).expect(200);
    wharf.restart();
    assert_eq!(wharf.get("/applications/Shop/variables").json(), json!({"Next": 100}));
    wharf
        .api_with("PUT", "/applications/Shop/variables/Next", &[], r#"{"value": 99999999999999999999}"#.into())
        .expect(204);
    wharf.api("PUT", "/applications/Shop/variables/Mine", &json!({"value": 1})).refused(404, "scope: application");
    wharf.order(0);
    assert_eq!(wharf.destination.wait("/out", 101)[100].path, "/out?100000000000000000000");
}

#[test]
fn the_clock_guids_and_counters_keep_their_first_values_through_retries_and_a_crash() {
    let wharf = Wharf::serve(
        r#"
        variables: { Sent: { scope: application, default: 0 } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Out:
            type: send
            subscription: "true"
            retry: { count: 1, interval: 30ms }
            solicit: { open_variables: { Sent: "{{Variable.Sent + 1}}" } }
            adapter: { use: http, url: "$DEST/out?{{Variable.Sent}}&{{guid()}}&{{guid()}}&{{now()}}" }
        "#,
    );
    wharf.destination.answer(|_| (503, pause(2000)));
    wharf.order(1);
    wharf.destination.wait("/out", 1);
    wharf.kill();
    wharf.destination.answer(|_| (503, ()));
    wharf.start();
    assert_eq!(wharf.settle(), "completed 1, error 1");
    let attempts = wharf.destination.at("/out");
    assert_eq!(attempts.len(), 3);
    assert!(attempts.iter().all(|attempt| attempt.path == attempts[0].path), "{attempts:?}");
    assert!(attempts.iter().all(|attempt| attempt.header("idempotency-key") == attempts[0].header("idempotency-key")));
    let parts: Vec<_> = attempts[0].path.split('&').collect();
    assert!(parts[0] == "/out?1" && parts[1] != parts[2]);

    wharf.destination.answer(|_| (200, ()));
    wharf.act(&wharf.run("status=error"), "resume", &Value::Null).expect(200);
    assert!(wharf.destination.wait("/out", 4)[3].path.starts_with("/out?1&"));
    assert_eq!(wharf.get("/applications/Shop/variables").json(), json!({"Sent": 1}));
}
