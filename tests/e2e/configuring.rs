//! Artifacts one by one, revisions, `wharf apply` and `wharf export`.

use crate::harness::*;

const SHOP: &str = r#"
        constants: { Url: $DEST, Wait: 5s, Odd: "$${HOME} 085: #", Digits: "1.10", Word: "no" }
        variables: { Who: {}, WhoElse: {} }
        authentications: { Erp: { type: bearer, token: very-secret } }
        message_types:
          Order: { format: json, promotions: { Id: /id, Kind: /kind } }
          Note: { format: txt }
        maps:
          ToNote: { language: template, source: Order, target: Note, code: "Order {{Promoted.Order.Id}}\n  for {{Variable.Who}} {{Variable.WhoElse}}\n\n" }
        pipelines:
          Sort: { components: [{ use: classify, rules: [{ when: "true", message_type: Order }] }] }
        ports:
          In:
            type: receive
            adapter: $IN
            adapter_message_type: Order
            deduplicate: { key: "{{Promoted.Id}}", window: 1h }
            solicit: { pipeline: { name: Sort }, open_variables: { Who: a, WhoElse: "{{Variable.Who}}" } }
          Out:
            type: send
            solicit: { map: { typed: { Order: ToNote } } }
            adapter: { use: http, url: "{{Constant.Url}}/out", timeout: "{{Constant.Wait}}", authentication: Erp }
        send_port_groups:
          All: { subscription: '$IS(Order) && Promoted.Kind == "Order" && Config.PortName in ["In", "x"]', ports: [Out] }
        "#;

#[test]
fn a_rename_updates_every_reference_and_nothing_else() {
    let wharf = Wharf::serve(SHOP);
    let order =
        |id: u32| wharf.post(json!({"id": id, "kind": "Order"}).to_string()).expect(202).json()["published"].clone();
    order(1);
    wharf.settle();
    let used_by = wharf.get("/applications/Shop/artifacts/message_types/Order").json()["used_by"].clone();
    assert_eq!(used_by.as_array().unwrap().len(), 6, "{used_by}");
    wharf
        .api("DELETE", "/applications/Shop/artifacts/maps/ToNote", &Value::Null)
        .refused(422, "ports.Out.solicit.map.typed.Order");

    let rename = |old: &str, to: &str| {
        wharf.api("POST", &format!("/applications/Shop/artifacts/{old}/rename"), &json!({"to": to}))
    };
    for old in [
        "message_types/Order",
        "message_types/Note",
        "maps/ToNote",
        "pipelines/Sort",
        "variables/Who",
        "constants/Url",
        "constants/Wait",
        "authentications/Erp",
        "ports/In",
        "ports/Out",
        "send_port_groups/All",
    ] {
        rename(old, &format!("New{}", old.split_once('/').unwrap().1)).expect(200);
    }
    rename("ports/NewIn", "NewOut").refused(422, "already");
    let document = wharf.get("/applications/Shop").json();
    let subscription =
        r#"{{Message.MessageType}} == "NewOrder" && Promoted.Kind == "Order" && Config.PortName in ["NewIn", "x"]"#;
    assert_eq!(document["send_port_groups"]["NewAll"]["subscription"], subscription);

    // The renamed port still knows its keys and its runs.
    assert_eq!((order(1), order(2)), (json!(0), json!(1)));
    let sent = &wharf.destination.wait("/out", 2)[1];
    assert_eq!((sent.text().as_str(), sent.header("authorization")), ("Order 2\n  for a a\n\n", "Bearer very-secret"));
    assert_eq!(wharf.runs("port=NewIn").len(), 3);
}

#[test]
fn history_has_authors_and_diffs_and_a_roll_back_keeps_states_and_new_secrets() {
    let wharf = Wharf::serve(SHOP);
    let put = |path: &str, value: Value| {
        wharf.api("PUT", &format!("/applications/Shop/artifacts/{path}"), &value).expect(200).json()
    };
    assert_eq!(
        put("constants/Wait", json!("9s"))["differences"],
        json!([{"path": "constants.Wait", "before": "5s", "after": "9s"}])
    );
    put("authentications/Erp", json!({"type": "bearer", "token": "rotated-secret"}));
    wharf.command("/applications/Shop/ports/Out/stop").expect(200);
    let history = wharf.get("/applications/Shop/revisions").json();
    assert_eq!(
        (&history["items"][0]["author"], &history["items"][3]["author"]),
        (&json!("admin token"), &json!("--apply"))
    );
    let secret = json!([{"path": "authentications.Erp.token", "before": "(secret)", "after": "(secret)"}]);
    assert_eq!(wharf.get("/applications/Shop/revisions/3/diff").json()["items"], secret);
    assert!(!wharf.get("/applications/Shop/revisions/3/diff?from=0").text().contains("-secret"));

    let rolled = wharf.command("/applications/Shop/revisions/1/rollback").expect(200).json();
    assert_eq!(
        rolled,
        json!({"revision": 5, "differences": [{"path": "constants.Wait", "before": "9s", "after": "5s"}]})
    );
}

#[test]
fn an_application_is_deleted_only_when_nothing_waits() {
    let wharf = Wharf::serve(SHOP);
    wharf.order(1);
    wharf.api("DELETE", "/applications/Shop", &Value::Null).refused(422, "1 waiting or held");
    wharf.command("/runs/terminate?application=Shop").expect(200);
    wharf.api("DELETE", "/applications/Shop", &Value::Null).expect(204);
    eventually("the port to go", || (wharf.post("{}").status == 404).then_some(()));
    wharf.restart();
    assert_eq!(wharf.get("/applications").json()["items"], json!([]));
    wharf.api_with("PUT", "/applications/Shop", &[("if-match", "0")], wharf.document(SHOP).to_string()).expect(200);
    wharf.order(2);
}

#[test]
fn export_and_apply_round_trip_and_a_dry_run_shows_the_diff() {
    let wharf = Wharf::serve(SHOP);
    let escaping = json!({"language": "template", "target": "Note", "file": "../escaped.txt", "code": "a\nb"});
    wharf.api("PUT", "/applications/Shop/artifacts/maps/Escaping", &escaping).expect(200);
    std::fs::write(wharf.path("one.yaml"), wharf.cli(&["export", "Shop"]).1).unwrap();
    assert!(wharf.cli(&["export", "Shop", "--out", "git"]).0);
    assert!(!wharf.path("escaped.txt").exists());
    for path in ["one.yaml", "git"] {
        assert_eq!(wharf.cli(&["apply", path]), (true, "Shop is unchanged\n".into()));
        assert!(wharf.cli(&["check", path]).0);
    }
    let yaml = std::fs::read_to_string(wharf.path("git/application.yaml")).unwrap();
    assert!(yaml.contains("file: maps/ToNote.tmpl") && !yaml.contains("very-secret"), "{yaml}");

    let map = wharf.path("git/maps/ToNote.tmpl");
    std::fs::write(&map, std::fs::read_to_string(&map).unwrap().replace("Order {", "Note {")).unwrap();
    let diff = wharf.cli(&["apply", "git", "--dry-run"]).1;
    assert_contains(&diff, "maps.ToNote.code:\n  - Order {{Promoted.Order.Id}}\n  + Note {{Promoted.Order.Id}}\n");
    assert_contains(&wharf.cli(&["apply", "git"]).1, "now at revision 3");
    std::fs::write(wharf.path("git/application.yaml"), yaml.replace("target: Note", "target: Nope")).unwrap();
    let (succeeded, printed) = wharf.cli(&["apply", "git"]);
    let line = yaml.lines().position(|line| line.contains("target: Note")).unwrap() + 1;
    assert!(!succeeded && printed.contains(&format!("application.yaml:{line}: maps.ToNote.target")), "{printed}");
}

#[test]
fn any_text_survives_an_export() {
    let mut random = fastrand::Rng::with_seed(5);
    let pieces = [
        "\n", "\r", " ", "\t", "#", ":", "-", "'", "\"", "\\", "${", "}", "$", "null", "1", "0", ".", "e", "é", "|",
        "~", "\u{85}", "true", "---",
    ];
    let mut text = || (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let wharf = Wharf::serve("description: none");
    let constants: serde_json::Map<_, _> = (0..2000).map(|number| (format!("C{number}"), text().into())).collect();
    wharf.api("PUT", "/applications/Shop", &json!({"constants": constants})).expect(200);
    assert!(wharf.cli(&["export", "Shop", "--out", "git"]).0);
    assert_eq!(wharf.cli(&["apply", "git", "--dry-run"]).1, "Shop is unchanged\n");
}

#[test]
fn a_connection_is_tested_on_the_saved_port_or_a_draft() {
    let (wharf, dead) = (Wharf::serve(SHOP), Destination::down());
    let test = |body: Value| wharf.api("POST", "/applications/Shop/test-connection", &body);
    assert_eq!(test(json!({"port": "Out"})).json()["ok"], true);
    let mut draft = wharf.get("/applications/Shop").json();
    draft["constants"]["Url"] = dead.url.as_str().into();
    let failed = test(json!({"port": "Out", "document": draft})).json();
    assert!(failed["ok"] == false && failed["detail"].as_str().unwrap().contains(&dead.url[7..]), "{failed}");
    test(json!({"port": "Nope"})).refused(400, "`port`");
}
