use std::process::Command;

use super::Cluster;
use crate::delivery::to_out;
use crate::harness::*;

#[test]
fn nodes_that_start_together_migrate_and_save_once_and_a_misfit_is_refused() {
    let cluster = Cluster::serve(3, &to_out(""));
    assert_eq!(cluster.database.query("SELECT count(*) FROM revisions"), "1");
    let nodes = cluster.nodes[2].get("/nodes").json();
    assert_eq!((nodes["database"].as_str(), nodes["items"].as_array().unwrap().len()), (Some("postgres"), 3));
    cluster.nodes.iter().enumerate().for_each(|(id, node)| _ = node.order(id));
    assert_eq!(cluster.nodes[0].settle(), "completed 6");

    let refusal = |key: &str, url: &str| {
        let mut command = Command::new(BIN);
        command.args(["serve", "--database", url]).env("WHARF_SECRET_KEY", key);
        let folder = tempfile::tempdir().unwrap();
        let output = command.current_dir(&folder).output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    let url = &cluster.database.url;
    assert_contains(&refusal(&"cd".repeat(32), url), "secret key is not the one");
    assert_contains(&refusal("", url), "set WHARF_SECRET_KEY");
    let wrong_password = refusal(SECRET_KEY, &url.replace("wharf-secret", "mistyped"));
    assert!(wrong_password.contains("password authentication failed") && !wrong_password.contains("mistyped"));
    cluster.database.query("INSERT INTO _sqlx_migrations VALUES (99, 'later', now(), true, '', 0)");
    assert_contains(&refusal(SECRET_KEY, url), "newer Wharf");
    assert_eq!(cluster.database.query("SELECT count(*) FROM nodes"), "3");
}

#[test]
fn a_sqlite_installation_moves_with_all_that_it_holds() {
    let cluster = Cluster::prepare(0, "");
    let yaml = to_out("ordered: true, tracking: enabled_with_body, retry: { count: 0 }")
        .replace("$DEST/out }", "$DEST/out, authentication: Erp }")
        .replace(
            "adapter_message_type: Order",
            "adapter_message_type: Order, deduplicate: { key: '{{Promoted.Id}}', window: 1h }",
        )
        + "authentications: { Erp: { type: bearer, token: moved-along } }";
    let mut wharf = Wharf::serve_on_sqlite(&yaml, "");
    wharf.destination.answer(|request| (if request.json()["id"] == 1 { 400 } else { 200 }, ()));
    let large = json!({"id": 3, "note": "\0é".repeat(1 << 20)}).to_string();
    (0..3).for_each(|id| _ = wharf.order(id));
    wharf.post(&large).expect(202);
    wharf.reach("waiting 2, completed 5, error 1");
    let before = wharf.runs("");
    let migrate = |wharf: &Wharf| wharf.cli(&["migrate-store", "--database", &cluster.database.url]);
    assert_contains(&migrate(&wharf).1, "another Wharf is running");
    wharf.kill();
    let (moved, printed) = migrate(&wharf);
    assert!(moved && printed.contains("3 pending"), "{printed}");
    assert_contains(&wharf.cli(&["serve"]).1, "was moved to PostgreSQL");

    wharf.launch(Command::new(BIN), &["--database", &cluster.database.url]);
    assert_eq!((wharf.ledger().as_str(), wharf.runs("")), ("waiting 2, completed 5, error 1", before));
    assert_eq!(wharf.body_of(&wharf.run("port=Out&status=completed")).text(), r#"{"id":0}"#);
    (2..5).for_each(|id| _ = wharf.order(id));
    wharf.destination.answer(|_| (200, ()));
    wharf.act(&wharf.run("status=error"), "resume", &Value::Null).expect(200);
    assert_eq!(wharf.settle(), "completed 12");
    let sent = wharf.destination.at("/out");
    assert_eq!(sent.iter().map(|sent| sent.json()["id"].as_u64().unwrap()).collect::<Vec<_>>(), [0, 1, 1, 2, 3, 4]);
    assert!(sent[4].text() == large && sent[5].header("authorization") == "Bearer moved-along");
    wharf.save(&yaml.replace("  Out:", "  New: { type: 'null', subscription: 'true' }\n          Out:")).expect(200);

    wharf = Wharf::serve_on_sqlite(&yaml, "");
    wharf.kill();
    assert_contains(&migrate(&wharf).1, "name a new, empty one");
    wharf.start();
}
