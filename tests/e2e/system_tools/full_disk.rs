//! A disk that is really full: a small tmpfs that only the server sees, made with `unshare`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::harness::*;

const APPLICATION: &str = r#"
    ports:
      In: { type: receive, adapter: $IN, adapter_message_type: Order }
      Inbox: { type: receive, adapter: { use: file, folder: inbox, settle: 0s, poll: 100ms }, adapter_message_type: Order }
      Out: { type: send, subscription: "true", adapter: { use: http, url: $DEST/out } }
      Copy: { type: send, subscription: "true", adapter: { use: file, folder: ../disk/out } }
    "#;

#[test]
fn a_full_disk_loses_nothing_and_the_server_recovers_by_itself() {
    // With no reserve, nothing warns of it before a write fails.
    let config = "data_dir = 'disk/data'\nfile_roots = ['files', 'disk']\n[limits]\ndisk_reserve = 0";
    let (wharf, mut command) = (Wharf::prepare(APPLICATION, config, Destination::up()), Command::new("unshare"));
    let script =
        "mkdir disk && mount -t tmpfs -o size=96m tmpfs disk && head -c 92M /dev/zero >disk/ballast && exec \"$@\"";
    command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh", BIN]);
    wharf.launch(command, &["--apply", "application.yaml"]);
    let disk = format!("/proc/{}/cwd/disk", wharf.pid());
    let order = |id: usize| format!(r#"{{"id":{id},"note":"{}"}}"#, "x".repeat(20_000));

    let lanes = in_parallel(8, 8, |lane| {
        let is_accepted = |id: &usize| {
            let answer = wharf.post(order(*id));
            let accepted = answer.status == 202;
            if !accepted {
                answer.refused(503, "full");
            }
            accepted
        };
        (lane..2000).step_by(8).take_while(is_accepted).collect::<Vec<_>>()
    });
    let mut acknowledged: BTreeSet<usize> = lanes.concat().into_iter().collect();
    assert!((1..1000).contains(&acknowledged.len()));
    // Too large for any space that the last failed commit has left.
    let large = format!(r#"{{"id":5000,"note":"{}"}}"#, "x".repeat(2_000_000));
    wharf.drop_file("inbox/late.json", &large);
    assert_contains(&wharf.wait_for_trouble("Inbox"), "full");
    wharf.call("GET", &wharf.admin_url("/healthz"), &[], "").unwrap().expect(200);

    fs::remove_file(format!("{disk}/ballast")).unwrap();
    wharf.wait_for_files("inbox", 0);
    wharf.post(order(5001)).expect(202);
    acknowledged.insert(5001);
    let expected: Vec<String> =
        BTreeSet::from_iter(acknowledged.into_iter().map(order).chain([large])).into_iter().collect();
    assert_eq!(wharf.settle(), format!("completed {}", 3 * expected.len()));
    wharf.call("GET", &wharf.admin_url("/readyz"), &[], "").unwrap().expect(200);
    let copies =
        fs::read_dir(format!("{disk}/out")).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    for mut delivered in [wharf.destination.texts("/out"), copies.collect()] {
        delivered.sort();
        assert!(delivered == expected, "{} were delivered, of {}", delivered.len(), expected.len());
    }
}
