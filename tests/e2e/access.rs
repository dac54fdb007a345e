//! Roles, logins, tokens and the audit log.

use crate::harness::*;

const SHOP: &str = r#"
        authentications: { Erp: { type: bearer, token: very-secret } }
        constants: { Erp: $DEST }
        ports:
          In: { type: receive, adapter: $IN, adapter_message_type: Order }
          Out: { type: send, subscription: "Promoted.Id == 1", adapter: { use: http, url: "{{Constant.Erp}}/out", authentication: Erp } }
        "#;

fn token(wharf: &Wharf, name: &str, rights: Value) -> String {
    let made = wharf.api("POST", &format!("/tokens/{name}"), &json!({"rights": rights})).expect(200);
    format!("Bearer {}", made.json()["token"].as_str().unwrap())
}

fn call(wharf: &Wharf, token: &str, method: &str, path: &str, body: &Value) -> Exchange {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    wharf.call(method, &wharf.admin_url(path), &[("authorization", token)], body).unwrap()
}

fn log_in(wharf: &Wharf, username: &str, password: &str) -> Exchange {
    call(wharf, "", "POST", "/auth/login", &json!({"username": username, "password": password}))
}

fn cookie(login: &Exchange) -> &str {
    login.header("set-cookie").split(';').next().unwrap()
}

/// The least caller in the list of the walk below who may make each call. Written apart from the route table, on purpose.
fn least_caller(operation: &str) -> usize {
    match operation {
        "methods" | "log_in" | "begin" | "finish" => 0,
        "current_session" | "log_out" | "change_password" | "openapi" | "catalogue" | "list_applications"
        | "search_runs" | "held_causes" | "count_runs" | "read_flow" | "traffic" | "events" | "metrics"
        | "open_alerts" | "list_nodes" => 1,
        "read_application" | "ledger" | "list_ports" | "list_variables" | "list_artifacts" | "read_artifact"
        | "list_revisions" | "read_revision" | "diff_revision" | "explain_message" | "read_run" => 2,
        "start_port" | "stop_port" | "set_variable" | "resume_runs" | "terminate_runs" | "resume_run"
        | "terminate_run" | "resend_run" => 3,
        "save_application" | "check_application" | "put_artifact" | "delete_artifact" | "rename_artifact"
        | "roll_back" | "test_connection" | "dry_run" => 4,
        "read_body" | "explain_run" | "replay" => 5,
        _ => 6,
    }
}

#[test]
fn every_route_answers_each_role_as_it_should_and_shows_nothing_of_another_application() {
    let wharf = Wharf::serve(SHOP);
    wharf.order(4711);
    let run = wharf.run("status=suspended")["id"].as_str().unwrap().to_owned();
    let grant = |application: &str, role: &str, more: bool| json!({"grants": {application: {"role": role, "bodies": more, "authentications": more}}});
    let callers = [
        String::new(),
        token(&wharf, "stranger", grant("Other", "contributor", true)),
        token(&wharf, "viewer", grant("Shop", "viewer", false)),
        token(&wharf, "operator", grant("*", "operator", false)),
        token(&wharf, "contributor", grant("Shop", "contributor", false)),
        token(&wharf, "trusted", grant("Shop", "contributor", true)),
        token(&wharf, "administrator", json!({"administrator": true})),
    ];
    let openapi = wharf.get("/openapi.json").json();
    assert_eq!(
        openapi,
        serde_json::from_str::<Value>(include_str!("../../docs/openapi.json")).unwrap(),
        "run `wharf openapi > docs/openapi.json`"
    );
    let mut walked = 0;
    for (template, operations) in openapi["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let name = operation["operationId"].as_str().unwrap();
            let fills = [
                ("{app}", "Shop"),
                ("{run}", &run),
                ("{flow}", &run),
                ("{kind}", "ports"),
                ("{number}", "9"),
                ("{port}", "X"),
                ("{name}", "X"),
            ];
            let mut path = fills.iter().fold(template.clone(), |path, (hole, value)| path.replace(hole, value));
            path += if name.ends_with("_runs") && method == "post" { "?application=Shop&port=X" } else { "" };
            // The event stream does not end, and has a test of its own.
            for (level, caller) in callers.iter().enumerate().take(if name == "events" { 1 } else { 7 }) {
                let answer = call(&wharf, caller, &method.to_uppercase(), &path, &Value::Null);
                let hidden = answer.status == 404
                    && level == 1
                    && (answer.text().contains("no Application") || answer.text().contains("no run"));
                let refused = matches!(answer.status, 401 | 403) || hidden;
                // A contributor's empty document would remove the authentication.
                let expected = level < least_caller(name)
                    || level == 4 && matches!(name, "save_application" | "check_application");
                assert_eq!(refused, expected, "{name} for caller {level}: {} {}", answer.status, answer.text());
                assert!(answer.status < 500 && !answer.text().contains("very-secret"), "{name}: {}", answer.text());
                assert!(
                    level > 1 || hidden || !["Shop", "4711"].iter().any(|own| answer.text().contains(own)),
                    "{name}: {}",
                    answer.text()
                );
                walked += 1;
            }
        }
    }
    assert!(walked > 300, "{walked}");
}

#[test]
fn sending_an_authentication_somewhere_new_needs_the_right_to_edit_it() {
    let wharf = Wharf::serve(SHOP);
    let contributor = token(&wharf, "c", json!({"grants": {"Shop": {"role": "contributor"}}}));
    let save = |pointer: &str, value: Value| {
        let mut document = wharf.get("/applications/Shop").json();
        *document.pointer_mut(pointer).unwrap() = value;
        call(&wharf, &contributor, "PUT", "/api/v1/applications/Shop", &document)
    };
    save("/ports/Out/subscription", json!("true")).expect(200);
    save("/ports/Out/adapter/url", json!("http://127.0.0.1:1/out")).refused(403, "`Erp`");
    save("/constants/Erp", json!("http://127.0.0.1:1")).refused(403, "`Erp`");
    save("/authentications/Erp", json!({"type": "bearer", "token": "another"})).refused(403, "`Erp`");
    let rename = |kind: &str| {
        call(
            &wharf,
            &contributor,
            "POST",
            &format!("/api/v1/applications/Shop/artifacts/{kind}/Erp/rename"),
            &json!({"to": "New"}),
        )
    };
    rename("authentications").refused(403, "permission");
    rename("constants").expect(200);
}

#[test]
fn a_session_needs_its_csrf_token_and_ends_with_its_password() {
    let wharf = Wharf::serve_with(SHOP, "secure_cookies = true", Destination::up());
    let user = |password: Value, role: &str| {
        wharf.api("PUT", "/users/ops", &json!({"password": password, "rights": {"grants": {"Shop": {"role": role}}}}))
    };
    user(json!("short"), "operator").refused(400, "`password`");
    user(json!("long enough"), "operator").expect(204);
    let (first, second) =
        (log_in(&wharf, "ops", "long enough").expect(200), log_in(&wharf, "ops", "long enough").expect(200));
    ["HttpOnly", "SameSite=Lax", "Secure"].iter().for_each(|flag| assert_contains(first.header("set-cookie"), flag));
    let with = |login: &Exchange, csrf: &Exchange, method: &str, path: &str, body: Value| {
        let csrf = csrf.json();
        let headers = [("cookie", cookie(login)), ("x-csrf-token", csrf["csrf_token"].as_str().unwrap())];
        wharf.call(method, &wharf.admin_url(&format!("/api/v1{path}")), &headers, body.to_string()).unwrap()
    };
    with(&first, &second, "POST", "/applications/Shop/ports/Out/stop", json!({})).refused(403, "X-CSRF-Token");
    with(&first, &first, "POST", "/applications/Shop/ports/Out/stop", json!({})).expect(200);
    user(Value::Null, "viewer").expect(204);
    with(&first, &first, "POST", "/applications/Shop/ports/Out/start", json!({})).refused(403, "operator");

    with(&first, &first, "PUT", "/session/password", json!({"current": "not this", "new": "another long one"}))
        .refused(400, "`current`");
    with(&first, &first, "PUT", "/session/password", json!({"current": "long enough", "new": "another long one"}))
        .expect(204);
    with(&second, &second, "GET", "/session", json!({})).expect(401);
    with(&first, &first, "DELETE", "/session", json!({})).expect(204);
    with(&first, &first, "GET", "/session", json!({})).expect(401);
    let from_elsewhere = wharf.call(
        "POST",
        &wharf.admin_url("/auth/login"),
        &[("sec-fetch-site", "cross-site")],
        r#"{"username":"","password":""}"#,
    );
    from_elsewhere.unwrap().refused(403, "own page");
}

#[test]
fn logins_are_throttled_and_a_lost_password_is_reset_while_the_server_runs() {
    let wharf = Wharf::serve(SHOP);
    let before = log_in(&wharf, "admin", PASSWORD).expect(200);
    for name in ["admin", "nobody"] {
        let statuses = in_parallel(12, 12, |_| log_in(&wharf, name, "wrong").status);
        assert!(
            (5..=6).contains(&statuses.iter().filter(|status| **status == 401).count()) && statuses.contains(&429),
            "{statuses:?}"
        );
    }
    let (succeeded, printed) = wharf.cli(&["reset-password"]);
    assert!(succeeded, "{printed}");
    log_in(&wharf, "admin", printed.split_whitespace().last().unwrap()).expect(200);
    wharf.call("GET", &wharf.admin_url("/api/v1/session"), &[("cookie", cookie(&before))], "").unwrap().expect(401);
    assert_contains(&wharf.cli(&["reset-password", "admn"]).1, "did you mean `admin`?");
}

#[test]
fn changes_resumes_and_body_views_are_audited_and_tokens_end() {
    let wharf = Wharf::serve(SHOP);
    wharf.order(2);
    let run = wharf.run("status=suspended");
    let viewer = token(&wharf, "v", json!({"grants": {"Shop": {"role": "viewer"}}}));
    call(&wharf, &viewer, "GET", &format!("/api/v1/runs/{}/body", run["id"].as_str().unwrap()), &Value::Null)
        .refused(403, "bodies");
    wharf.body_of(&run).expect(200);
    wharf.act(&run, "resume", &Value::Null).expect(200);
    wharf.api("PUT", "/applications/Shop/artifacts/constants/N", &json!(1)).expect(200);
    let log = wharf.get("/audit?application=Shop").json();
    let entries = log["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| format!("{} {} {}", entry["who"], entry["action"], entry["status"]).replace('"', ""));
    let expected = [
        "admin token put_artifact 200",
        "admin token resume_run 200",
        "admin token read_body 200",
        "token:v read_body 403",
    ];
    assert_eq!(entries.collect::<Vec<_>>(), expected);

    assert!(!wharf.get("/tokens").text().contains(&viewer[7..]));
    wharf.api("DELETE", "/tokens/v", &Value::Null).expect(204);
    call(&wharf, &viewer, "GET", "/api/v1/session", &Value::Null).expect(401);
    let expired =
        wharf.api("POST", "/tokens/e", &json!({"rights": {"administrator": true}, "expires_in": "0s"})).json();
    call(&wharf, &format!("Bearer {}", expired["token"].as_str().unwrap()), "GET", "/api/v1/session", &Value::Null)
        .expect(401);
}

#[test]
fn the_first_start_prints_a_password_once_and_keeps_it_out_of_the_json_log() {
    let wharf = Wharf::prepare(SHOP, "", Destination::down());
    let start = || {
        let (printed, log) = (wharf.path("printed"), wharf.path("log"));
        let mut command = std::process::Command::new(BIN);
        command.args(["serve", "--admin-listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]);
        command.current_dir(wharf.home.path()).env("WHARF_LOG_FORMAT", "json").env_remove("WHARF_ADMIN_PASSWORD");
        command.stdout(std::fs::File::create(&printed).unwrap()).stderr(std::fs::File::create(log).unwrap());
        let server = Killed(command.spawn().unwrap());
        let line = eventually("the log", || serde_json::from_str::<Value>(wharf.log().lines().last()?).ok());
        let url = line["message"].as_str().unwrap().split([' ', ',']).find(|word| word.contains("://")).unwrap();
        (server, format!("{url}/auth/login"), std::fs::read_to_string(printed).unwrap())
    };
    let first = start().2;
    let password = first.split_once("password ").unwrap().1.split('.').next().unwrap();
    assert!(!wharf.log().contains(password));
    let (_server, url, printed) = start();
    assert_eq!(printed, "");
    wharf.call("POST", &url, &[], json!({"username": "admin", "password": password}).to_string()).unwrap().expect(200);
}
