//! Saving an Application while it runs.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::harness::*;

fn routed_to(port: &str, keys: &str) -> String {
    format!(
        r#"
        ports:
          In: {{ type: receive, adapter: {{ use: http, path: /in, anonymous: true, methods: [POST, {method}] }}, adapter_message_type: Order }}
          {port}: {{ type: send, subscription: "true", adapter: {{ use: http, url: $DEST/out }}, {keys} }}
        "#,
        method = if port == "A" { "PUT" } else { "PATCH" }
    )
}

#[test]
fn saves_under_load_lose_and_refuse_nothing() {
    let wharf = Wharf::serve(&routed_to("A", ""));
    let done = AtomicBool::new(false);
    let sent: usize = std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            in_parallel(4, 4, |_| {
                (0..5000)
                    .take_while(|_| !done.load(Ordering::SeqCst))
                    .inspect(|id| _ = (wharf.order(*id), pause(10)))
                    .count()
            })
        });
        for (old, new) in [("A", "B"), ("B", "A")].into_iter().cycle().take(10) {
            // Removing the old port is refused while it has a run in hand. Then it goes out of use first.
            let alone = routed_to(new, "state: started");
            if wharf.save(&alone).status != 200 {
                let retiring = routed_to(old, "").replace("\"true\"", "\"false\"");
                wharf
                    .save(&(alone.trim_end().to_owned() + "\n" + retiring.trim_end().lines().last().unwrap()))
                    .expect(200);
                eventually("the old port to drain", || (wharf.save(&alone).status == 200).then_some(()));
            }
        }
        done.store(true, Ordering::SeqCst);
        load.join().unwrap().iter().sum()
    });
    assert_eq!(wharf.settle(), format!("completed {}", 2 * sent));
    assert_eq!(wharf.destination.at("/out").len(), sent);
}

#[test]
fn a_save_that_would_strand_messages_is_refused_with_their_count() {
    let wharf = Wharf::serve(&routed_to("A", "state: stopped"));
    (0..3).for_each(|id| _ = wharf.order(id));
    let refusal = wharf.save(&routed_to("B", "")).refused(422, "3 waiting or held");
    assert_eq!(refusal.json()["problems"][0]["path"], "ports.A");
    let retyped = routed_to("A", "").replace("Order", "Other") + "message_types: { Other: { format: txt } }";
    wharf.save(&retyped).refused(422, "message_types.Order");

    // A state that is left out keeps its value.
    wharf.save(&routed_to("A", "concurrency: 1")).expect(200);
    assert_eq!(wharf.get("/applications/Shop").json()["ports"]["A"]["state"], "stopped");
    assert_eq!(wharf.ledger(), "waiting 3, completed 3");
}

#[test]
fn a_waiting_run_uses_the_revision_of_its_next_attempt() {
    let wharf =
        Wharf::serve(&routed_to("A", "retry: { count: 1000, interval: 20ms, backoff: 1 }").replace("/out", "/wrong"));
    wharf.destination.answer(|request| (if request.path == "/out" { 200 } else { 503 }, ()));
    wharf.order(1);
    wharf.destination.wait("/wrong", 30);
    wharf.save(&routed_to("A", "")).expect(200);
    assert_eq!(wharf.settle(), "completed 2");
    assert!(wharf.run("port=A")["steps"].as_array().unwrap().len() < 30);
}

#[test]
fn secrets_are_kept_when_left_out_and_never_shown_or_stored_bare() {
    let wharf = Wharf::serve(
        r#"
        authentications: { Erp: { type: bearer, token: very-secret } }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Out: { type: send, subscription: "true", adapter: { use: http, url: $DEST/out, authentication: Erp } }
        "#,
    );
    let read = wharf.get("/applications/Shop");
    let mut document = read.json();
    assert_eq!(document["authentications"], json!({"Erp": {"type": "bearer"}}));
    document["description"] = "edited".into();
    let put = |tag: &str| wharf.api_with("PUT", "/applications/Shop", &[("if-match", tag)], document.to_string());
    assert_eq!(put(read.header("etag")).expect(200).json()["revision"], 2);
    put(read.header("etag")).refused(412, "the current one is 2");
    assert_eq!(put("\"2\"").json()["revision"], 2);

    wharf.restart();
    wharf.order(1);
    assert_eq!(wharf.destination.wait("/out", 1)[0].header("authorization"), "Bearer very-secret");
    assert!(!wharf.stored().contains("very-secret"));
}

#[test]
fn applications_share_nothing_not_even_a_path() {
    let wharf = Wharf::serve(&routed_to("A", ""));
    let mut other = wharf.document(&routed_to("A", "").replace("/out", "/other"));
    wharf.api("PUT", "/applications/Other", &other).refused(422, "the name in the address");
    other["application"] = "Other".into();
    wharf.api("PUT", "/applications/Other", &other).refused(422, "already taken by another Application");
    other["ports"]["In"]["adapter"]["path"] = "/elsewhere".into();
    wharf.api("PUT", "/applications/Other", &other).expect(200);
    wharf.order(1);
    wharf.settle();
    assert_eq!((wharf.runs("application=Other").len(), wharf.destination.at("/other").len()), (0, 0));
    assert_eq!(
        wharf.get("/applications").json()["items"][0],
        json!({"application": "Other", "revision": 1, "running": true})
    );
}

#[test]
fn an_application_that_no_longer_compiles_waits_to_be_mended() {
    let application = |folder: &str| {
        format!(
            r#"ports: {{ Out: {{ type: send, subscription: "true", adapter: {{ use: file, folder: '{folder}' }} }} }}"#
        )
    };
    let wharf = Wharf::serve(&application("out"));
    wharf.save(&application(wharf.path("files/out").to_str().unwrap())).expect(200);
    std::fs::write(wharf.path("wharf.toml"), "file_roots = ['elsewhere']").unwrap();
    wharf.restart();
    assert_contains(&wharf.log(), "file_roots");
    assert_eq!(wharf.get("/applications").json()["items"][0]["running"], false);
    wharf.save(&application("out")).expect(200);
    assert_eq!(wharf.get("/applications").json()["items"][0]["running"], true);
}
