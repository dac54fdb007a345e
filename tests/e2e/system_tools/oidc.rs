//! Logging in through the `oidc-provider` package. `npm ci` in tests/oidc installs it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::harness::*;

/// Wharf's real address is not known until it has started, so the browser below swaps this for it.
const PUBLIC: &str = "http://127.0.0.1:1";

/// Follows redirects and keeps cookies. It stops at the first answer that sends it nowhere, or back to Wharf's page.
fn browse(
    wharf: &Wharf,
    user: &str,
    cookies: &mut BTreeMap<String, String>,
    tamper: impl Fn(String) -> String,
) -> Exchange {
    let mut url = wharf.admin_url("/auth/oidc");
    loop {
        let jar = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ");
        let answer = wharf.call("GET", &url, &[("cookie", &jar)], "").unwrap();
        for line in answer.headers.get_all("set-cookie") {
            let (name, value) = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            cookies.insert(name.into(), value.into());
        }
        url = match answer.header("location") {
            "" | "/" => return answer,
            page if page.starts_with("/interaction/") => {
                format!("{}?user={user}", reqwest::Url::parse(&url).unwrap().join(page).unwrap())
            }
            back if back.starts_with(PUBLIC) && back.contains("/auth/oidc/callback?") => {
                tamper(back.replace(PUBLIC, &wharf.admin_url("")))
            }
            elsewhere => elsewhere.into(),
        };
    }
}

#[test]
fn a_provider_s_groups_become_rights() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/oidc/provider.js");
    let callback = format!("{PUBLIC}/auth/oidc/callback");
    let mut provider = Killed(
        Command::new("node").args([script, &callback]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(),
    );
    let mut printed = BufReader::new(provider.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let issuer = printed.find(|line| line.starts_with("http")).expect("run `npm ci` in tests/oidc");
    let config = format!(
        "[oidc]\nissuer = '{issuer}'\nclient_id = 'wharf'\nredirect_url = '{callback}'\n\
         groups.order-desk = {{ grants = {{ Shop = {{ role = 'operator' }} }} }}"
    );
    let wharf = Wharf::serve_with("description: none", &config, Destination::up());
    browse(&wharf, "ann", &mut BTreeMap::new(), |url| url).refused(502, "provider");
    wharf.kill();
    let mut command = Command::new(BIN);
    command.env("WHARF_OIDC_CLIENT_SECRET", "client-secret").env("NO_PROXY", "127.0.0.1");
    wharf.launch(command, &[]);

    let mut cookies = BTreeMap::new();
    browse(&wharf, "ann", &mut cookies, |url| url).expect(303);
    let cookie = format!("wharf_session={}", cookies["wharf_session"]);
    let session = wharf.call("GET", &wharf.admin_url("/api/v1/session"), &[("cookie", &cookie)], "").unwrap().json();
    assert_eq!(
        (&session["name"], &session["rights"]["grants"]["Shop"]["role"]),
        (&json!("oidc:ann"), &json!("operator"))
    );
    assert_eq!(session["rights"]["administrator"], false);

    browse(&wharf, "bob", &mut BTreeMap::new(), |url| url).refused(403, "in no group");
    browse(&wharf, "ann", &mut BTreeMap::new(), |url| url.replace("state=", "state=x"))
        .refused(400, "did not begin in this browser");
    assert!(!wharf.log().contains("client-secret"));
}
