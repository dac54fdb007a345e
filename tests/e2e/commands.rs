//! `wharf check`, `wharf demo` and the server's own settings.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::harness::*;

/// Runs the binary in a folder with these files. Returns whether it succeeded, and all that it printed.
pub fn run(files: &[(&str, &[u8])], arguments: &[&str]) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    let output = Command::new(BIN).args(arguments).current_dir(folder.path()).env("SITE", "oslo").output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn check_lists_every_problem_once_with_its_line() {
    let yaml = r#"application: Shop
constants: { Site: "${SITE}", Lost: "${NOT_SET_ANYWHERE}", Pause: 5s }
authentications:
  Key: { type: api_key, key: "${NOT_NEEDED_TO_CHECK}" }
message_types:
  Order: { format: json, promotions: { Id: /id } }
  Text: { format: txt, promotions: { Id: /id } }
maps:
  Gone: { language: template, target: Order, file: gone.txt }
ports:
  In:
    type: receive
    adapter: { use: htp, path: /in }
    adapter_message_type: Ordr
    ordered: true
  Out:
    type: send
    subscripton: "true"
    concurrency: many
    retry: { interval: "{{Constant.Pause}}", max_interval: 5 }
    solicit:
      map: { universal: Gone }
      open_variables: { Nope: "{{Promoted.Ids}} {{Request.Promoted.Id}}" }
    adapter: { use: file, folder: "{{Constant.Site}}" }
"#;
    let (succeeded, printed) = run(&[("application.yaml", yaml.as_bytes())], &["check", "."]);
    let expected = [
        "2: constants.Lost: the environment variable NOT_SET_ANYWHERE is not set",
        "7: message_types.Text.promotions: only `xml` and `json` have promotions",
        "9: maps.Gone.file: ./gone.txt cannot be read",
        "13: ports.In.adapter.use: `htp` is not a receive adapter; did you mean `http`?",
        "14: ports.In.adapter_message_type: `Ordr` is not in `message_types`; did you mean `Order`?",
        "15: ports.In.ordered: `ordered` is only for send, loopback and null ports",
        "16: ports.Out.subscription: the port needs a `subscription`",
        "18: ports.Out.subscripton: `subscripton` is not a key here; did you mean `subscription`?",
        "19: ports.Out.concurrency: expected a whole number",
        "20: ports.Out.retry.max_interval: \"5\" is not a duration",
        "23: ports.Out.solicit.open_variables.Nope: `Nope` is not in `variables`",
        "23: ports.Out.solicit.open_variables.Nope: there is no promotion `Ids`; did you mean `Id`?",
        "23: ports.Out.solicit.open_variables.Nope: `Request` tokens can be used only on the response side",
    ];
    assert!(!succeeded);
    assert_eq!(printed.lines().count(), expected.len() + 1, "{printed}");
    printed
        .lines()
        .zip(expected)
        .for_each(|(line, problem)| assert_contains(line, &format!("application.yaml:{problem}")));
}

#[test]
fn check_reads_yaml_as_editors_save_it() {
    let yaml = "\u{feff}application: Blåbær\r\nvariables:\r\nports:\r\n  A: &drop\r\n    type: null\r\n    subscription: true\r\n  B:\r\n    <<: *drop\r\n";
    let utf16: Vec<u8> = yaml.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [yaml.as_bytes(), &utf16] {
        assert_eq!(run(&[("a.yaml", bytes)], &["check", "a.yaml"]), (true, "Blåbær is valid: 2 port(s)\n".into()));
    }
    for (yaml, cause) in [
        ("application: A\nports:\n  P:\n    subscription: {{Message.Id}} == 1\n", "a.yaml:4: this is not valid YAML"),
        ("application: A\nvariables:\n  V:\n    default: {{Constant.A}}\n", "must be in quotes"),
        ("application: A\napplication: B\n", "a.yaml:2"),
        ("", "an Application is a mapping"),
    ] {
        assert_contains(&run(&[("a.yaml", yaml.as_bytes())], &["check", "a.yaml"]).1, cause);
    }
}

#[test]
fn serve_refuses_to_start_on_a_mistake() {
    let sample = include_bytes!("../../config/wharf.toml").as_slice();
    let serve = [
        "serve",
        "--config",
        "w.toml",
        "--apply",
        "a.yaml",
        "--admin-listen",
        "127.0.0.1:0",
        "--http-listen",
        "127.0.0.1:0",
    ];
    for (config, cause) in [(sample, "a.yaml:2: portz"), (b"[limits]\nbodi = 1", "unknown field `bodi`")] {
        let (succeeded, printed) = run(&[("w.toml", config), ("a.yaml", b"application: A\nportz: {}")], &serve);
        assert!(!succeeded);
        assert_contains(&printed, cause);
    }
}

#[test]
fn the_demo_routes_a_posted_order_and_a_dropped_one() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(BIN);
    command.args(["demo", "--admin-listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]).current_dir(folder.path());
    let mut demo = Killed(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::new(demo.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let mut follow = |label: &str| {
        let line = lines.find(|line| line.contains(label)).unwrap();
        let (url, body) = line.split_once("curl ").unwrap().1.split_once(" -d ").unwrap();
        client
            .post(url)
            .body(body.trim_matches('\'').to_owned())
            .send()
            .unwrap()
            .error_for_status()
            .unwrap()
            .text()
            .unwrap()
    };
    follow("Post an order");
    assert_eq!(follow("Ask and be answered").trim(), r#"{"id": "Q-1", "total_with_shipping": 92.50}"#);

    let home = folder.path().join("wharf-demo");
    std::fs::copy(home.join("order.xml"), home.join("files/inbox/order.xml")).unwrap();
    let read = |name: &str| eventually(name, || std::fs::read_to_string(home.join("files").join(name)).ok());
    assert_eq!(read("americas/A-1.json"), read("review/A-1.json"));
    assert_eq!(read("rest-of-world/F-1.json"), r#"{"id": "F-1", "country": "NO", "total": 349.90}"#);
    assert_contains(&read("americas/S-1001.json"), "US");
}
