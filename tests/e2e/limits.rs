//! Limits, back pressure and retention.

use crate::harness::*;

const TO_NULL: &str = r#"
        message_types:
          Order: { format: json, promotions: { Id: /id } }
          Doc: { format: xml, promotions: { Id: /a } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Xml: { type: receive, adapter: { use: http, path: /xml, anonymous: true }, adapter_message_type: Doc }
          Drop: { type: null, subscription: "Promoted.Id != 0" }
        "#;

#[test]
fn bad_bodies_are_refused_with_cause_and_place_and_the_server_stays_up() {
    let wharf = Wharf::serve_with(TO_NULL, "[limits]\nbody = '1 MiB'\nnesting = 8", Destination::up());
    wharf.post("{\n\"id\": 1,,}").refused(422, "line 2");
    wharf.post_to("/xml", &[], "<a>\n<b></a>").refused(422, "line 2");
    wharf.post("[".repeat(500_000)).refused(422, "nest");
    wharf.post_to("/xml", &[], "<a>".repeat(9) + &"</a>".repeat(9)).refused(422, "nest");
    wharf.post_to("/xml", &[], "<a>".repeat(8) + "1" + &"</a>".repeat(8)).expect(202);
    wharf.post(format!(r#"{{"id":"{}"}}"#, "x".repeat((1 << 20) - 9))).expect(202);
    assert_eq!(wharf.settle(), "completed 4, error 4");
}

#[test]
fn a_short_disk_refuses_new_messages_and_lets_stored_ones_drain() {
    let wharf = Wharf::serve_on_sqlite(&TO_NULL.replace("Drop: {", "Drop: { state: stopped,"), "");
    wharf.order(1);
    std::fs::write(wharf.path("wharf.toml"), "[limits]\ndisk_reserve = '1000 PiB'").unwrap();
    wharf.restart();
    assert_ne!(wharf.post("{}").refused(503, "disk_reserve").header("retry-after"), "");
    wharf.call("GET", &wharf.admin_url("/readyz"), &[], "").unwrap().expect(503);
    wharf.command("/applications/Shop/ports/Drop/start").expect(200);
    assert_eq!(wharf.settle(), "completed 2");
}

#[test]
fn retention_forgets_finished_and_refused_runs_but_no_other_held_one() {
    for rule in ["age = '1s'", "size = '1 B'"] {
        let wharf = Wharf::serve_with(TO_NULL, &format!("[retention]\n{rule}"), Destination::up());
        wharf.order(0);
        wharf.order(1);
        wharf.post("{").expect(422);
        let left = eventually("retention", || Some(wharf.runs("")).filter(|runs| runs.len() == 1));
        assert_eq!((&left[0]["status"], wharf.body_of(&left[0]).text().as_str()), (&json!("suspended"), r#"{"id":0}"#));
        assert_eq!(wharf.ledger(), "completed 2, suspended 1, terminated 1");
    }
}
