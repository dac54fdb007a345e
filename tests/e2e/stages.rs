//! Stages on a live bus: splits that outlast a crash, limits that spare other runs, and the tracking levels.

use std::io::Write;

use crate::harness::*;

const BATCH: &str = "
    variables: { Count: { scope: application, default: 0 }, Place: {} }
    pipelines: { Split: { components: [{ use: split }] } }
    ports:
      In:
        type: receive
        adapter: { use: file, folder: in, settle: 0s, poll: 50ms }
        adapter_message_type: Order
        solicit: { pipeline: Split, close_variables: { Count: '{{Variable.Count + 1}}', Place: '{{Variable.Count}}' } }
      Out:
        type: send
        state: stopped
        subscription: 'true'
        adapter: { use: http, url: '$DEST/out?{{Split.Index}}-{{Split.Count}}-{{Variable.Place}}' }
";

#[test]
fn a_kill_in_the_middle_of_a_split_neither_loses_nor_repeats_an_item() {
    const ITEMS: u64 = 6000;
    let wharf = Wharf::serve(BATCH);
    let items: Vec<_> = (1..=ITEMS).map(|id| json!({ "id": id, "padding": "x".repeat(1000) })).collect();
    std::fs::create_dir_all(wharf.path("files/in")).unwrap();
    std::fs::write(wharf.path("batch.json"), json!(items).to_string()).unwrap();
    std::fs::rename(wharf.path("batch.json"), wharf.path("files/in/batch.json")).unwrap();
    let published = || wharf.get("/applications/Shop/ledger").json()["completed"].as_u64().unwrap();
    let mut last = 0;
    for _ in 0..2 {
        last = eventually("another chunk", || Some(published()).filter(|now| *now > last));
        wharf.restart();
    }
    wharf.reach(&format!("waiting {ITEMS}, completed {}", ITEMS + 1));
    wharf.command("/applications/Shop/ports/Out/start");
    assert_eq!(wharf.settle(), format!("completed {}", 2 * ITEMS + 1));
    let mut sent: Vec<_> =
        wharf.destination.at("/out").iter().map(|one| (one.json()["id"].as_u64().unwrap(), one.path.clone())).collect();
    sent.sort();
    assert!(sent == (1..=ITEMS).map(|id| (id, format!("/out?{id}-{ITEMS}-{id}"))).collect::<Vec<_>>());
}

#[test]
fn a_body_that_is_stored_in_parts_comes_back_whole() {
    let wharf = Wharf::serve(
        "
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Failed }
          Out: { type: send, state: stopped, ordered: true, subscription: 'true', adapter: { use: http, url: $DEST/out } }",
    );
    let bodies =
        [4 << 20, (8 << 20) + 1].map(|size| (0..=250).collect::<Vec<u8>>().repeat(size / 251 + 1)[..size].to_vec());
    bodies.iter().for_each(|body| drop(wharf.post(body).expect(202)));
    wharf.restart();
    assert!(wharf.body_of(&wharf.run("port=Out")).body == bodies[1]);
    wharf.command("/applications/Shop/ports/Out/start");
    assert!(wharf.destination.wait("/out", 2).into_iter().map(|request| request.body).eq(bodies));
}

#[test]
fn a_bad_item_is_held_alone_and_resumes_past_the_split() {
    let wharf = Wharf::serve(
        "
        message_types: { Rows: { format: csv }, Order: { format: json } }
        pipelines: { Read: { components: [{ use: split }, { use: csv_to_json, message_type: Order }] } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Rows, solicit: { pipeline: Read } }
          Out: { type: send, subscription: 'true', ordered: true, adapter: { use: http, url: $DEST/out } }",
    );
    let receipt = wharf.post("a,b\n1,2\n3\n5,6\n").expect(202).json();
    assert_eq!((&receipt["published"], &receipt["failed"]), (&json!(2), &json!(1)));
    let held = wharf.run("status=error");
    assert_eq!(wharf.body_of(&held).text(), "a,b\n3\n");
    wharf.act(&held, "resume", &json!({ "body": "a,b\n3,4\n" }));
    wharf.reach("completed 7");
    assert_eq!(
        wharf.destination.texts("/out"),
        [r#"[{"a":"1","b":"2"}]"#, r#"[{"a":"5","b":"6"}]"#, r#"[{"a":"3","b":"4"}]"#]
    );
    assert_eq!(wharf.post("a,b\n").expect(202).json()["published"], 0);
    wharf.post("a,b\n1\n").refused(422, "line 2");
}

#[test]
fn outbound_items_are_sent_in_order_and_each_fails_by_itself() {
    let wharf = Wharf::serve("
        pipelines: { Split: { components: [{ use: split }] } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Out: { type: send, subscription: 'true', ordered: true, solicit: { pipeline: Split }, adapter: { use: http, url: $DEST/out }, exception_message_type: Failed }
          Failures: { type: 'null', subscription: '$IS(Failed)' }".replace("subscription: 'true'", "subscription: '$IS(Order)'").as_str());
    wharf.destination.answer(|request| (if request.text() == "2" { 400 } else { 200 }, ""));
    ["[1,2,3]", "[4,5]"].iter().for_each(|batch| drop(wharf.post(batch).expect(202)));
    assert_eq!(wharf.settle(), "completed 9, exception 1");
    assert_eq!(wharf.destination.texts("/out"), ["1", "2", "3", "4", "5"]);
}

#[test]
fn bombs_and_endless_code_hit_their_limits_while_other_runs_go_on() {
    let yaml = "
        functions: { spin: { code: 'function spin(wanted) { while (wanted); return true }' } }
        maps: { Loop: { language: jq, target: Order, code: 'def f: f; f' } }
        pipelines: { Unpack: { components: [{ use: decompress }] } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Jq: { type: receive, adapter: { use: http, path: /jq, anonymous: true }, adapter_message_type: Order, solicit: { map: { universal: Loop } } }
          Zip: { type: receive, adapter: { use: http, path: /zip, anonymous: true }, adapter_message_type: Order, solicit: { pipeline: Unpack } }
          Out: { type: send, subscription: 'spin(Promoted.Id == 0)', adapter: { use: http, url: $DEST/out } }";
    let wharf = Wharf::serve_with(yaml, "[limits]\nrun_time = '4s'\ndecompressed = '1 MiB'", Destination::up());
    let mut bomb = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
    bomb.write_all(&vec![0; 2 << 20]).unwrap();
    wharf.post_to("/zip", &[], bomb.finish().unwrap()).refused(422, "`decompressed` limit of 1 MiB");
    // More of each than the server has I/O threads.
    let each = std::thread::available_parallelism().unwrap().get() + 1;
    std::thread::scope(|scope| {
        let endless = (0..each).flat_map(|_| {
            [
                scope.spawn(|| drop(wharf.post_to("/jq", &[], "{}").refused(422, "`run_time` limit of 4s"))),
                scope.spawn(|| drop(wharf.order(0))),
            ]
        });
        let endless: Vec<_> = endless.collect();
        pause(300);
        wharf.order(1);
        wharf.destination.wait("/out", 1);
        assert!(endless.iter().all(|request| !request.is_finished()));
    });
    assert_eq!(wharf.settle(), format!("completed {}, error {}", each + 2, 2 * each + 1));
}

#[test]
fn a_port_overrides_the_applications_tracking_level() {
    let wharf = Wharf::serve("
        tracking: only_on_error
        variables: { Site: {} }
        maps: { Wrap: { language: jq, target: Reply, code: '{for: .id}' } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order, solicit: { open_variables: { Site: '{{Context.Query.site}}' } } }
          Steps: { type: 'null', subscription: 'true', tracking: enabled, solicit: { map: { universal: Wrap } } }
          Bodies: { type: 'null', subscription: 'true', tracking: enabled_with_body }");
    wharf.post_to("/in?site=oslo", &[], r#"{"id":7}"#).expect(202);
    wharf.post_to("/in?site=rome", &[], r#"{"id":8}"#).expect(202);
    assert_eq!(wharf.settle(), "completed 6");
    let (steps, bodies) =
        (wharf.run("port=Steps&variable.Site=oslo&promoted.Id=7"), wharf.run("port=Bodies&promoted.Id=8"));
    assert!(steps["steps"].as_array().unwrap().iter().any(|step| step["stage"] == "Map"), "{steps}");
    assert_eq!((wharf.body_of(&steps).status, wharf.body_of(&bodies).text()), (404, r#"{"id":8}"#.into()));
    assert_eq!([wharf.runs("port=In").len(), wharf.runs("variable.Site=oslo&promoted.Id=8").len()], [0, 0]);
}

#[test]
fn a_pipeline_sees_the_signature_header_and_http_refuses_a_pgp_key() {
    let yaml = "
        authentications: { K: { type: hmac, key: Jefe }, P: { type: pgp, private_key: hush, passphrase: hush } }
        pipelines: { Check: { components: [{ use: hmac_verify, authentication: K }] } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Failed, solicit: { pipeline: Check } }
          Out: { type: send, subscription: 'true', adapter: { use: http, url: $DEST/out } }";
    let wharf = Wharf::serve(yaml);
    let signature = [("x-signature", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843")];
    wharf.post_to("/in", &signature, "what do ya want for nothing?").expect(202);
    wharf.post_to("/in", &signature, "something else").refused(422, "does not match");
    assert!(!wharf.get("/applications/Shop").text().contains("hush"));
    let refusal = wharf.save(&yaml.replace("url: $DEST/out", "url: $DEST/out, authentication: P")).expect(422);
    assert_contains(&refusal.text(), "`P` cannot be used over HTTP: it is a key for pipeline components");
}
