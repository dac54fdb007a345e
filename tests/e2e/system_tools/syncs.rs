//! A kill cannot show a missing sync, since the kernel survives it. So these read the system calls, with `strace`.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use crate::harness::*;

const APPLICATION: &str = r#"
    ports:
      Web: { type: receive, adapter: $IN, adapter_message_type: Order }
      Inbox: { type: receive, adapter: { use: file, folder: inbox, settle: 0s }, adapter_message_type: Order }
      Out: { type: send, subscription: '$IS(Order)', adapter: { use: file, folder: out, file_name: "sent-{{Promoted.Id}}" } }
    "#;
const WAL: &str = "-wal>";

/// The calls in the order of their beginning.
struct Trace(Vec<Call>);

/// With the lines of the trace at which it began and returned.
struct Call {
    text: String,
    began: usize,
    ended: usize,
}

#[test]
fn a_sync_of_the_log_comes_before_each_202() {
    let (trace, flows) = trace(|wharf| {
        in_parallel(40, 8, |id| {
            wharf.post(format!(r#"{{"id":{id},"mark":"body-{id}-"}}"#)).expect(202).json()["flow_id"].clone()
        })
    });
    for (id, flow) in flows.iter().enumerate() {
        let stored = trace.first(&["pwrite", WAL, &format!("body-{id}-")]);
        trace.assert_synced(WAL, stored, trace.first(&["202 Accepted", flow.as_str().unwrap()]));
    }
}

#[test]
fn a_sent_file_and_its_folder_are_synced_before_the_run_completes() {
    let (trace, _) = trace(|wharf| in_parallel(10, 4, |id| wharf.order(id)));
    for id in 0..10 {
        let renamed = trace.first(&["rename", &format!("out/sent-{id}")]);
        let temporary =
            renamed.text.split('"').find(|part| part.ends_with(".tmp")).unwrap().rsplit('/').next().unwrap();
        trace.assert_synced(temporary, trace.first(&["write(", temporary]), renamed);
        // The record of a completed run names its destination.
        trace.assert_synced("files/out>", renamed, trace.first(&["pwrite", WAL, &format!("out/sent-{id}")]));
    }
}

#[test]
fn a_received_file_is_claimed_stored_and_removed_with_a_sync_between_each() {
    let (trace, ()) = trace(|wharf| {
        wharf.drop_file("inbox/first.json", r#"{"id":1,"mark":"body-1-"}"#);
        wharf.wait_for_files("out", 1);
        wharf.wait_for_files("inbox", 0);
    });
    let (claimed, stored) = (trace.first(&["rename", "inbox/first.json"]), trace.first(&["pwrite", WAL, "body-1-"]));
    trace.assert_synced("files/inbox>", claimed, stored);
    trace.assert_synced(".wharf-claimed-", claimed, stored);
    trace.assert_synced(WAL, stored, trace.first(&["unlink", "first.json"]));
}

fn trace<T>(work: impl FnOnce(&Wharf) -> T) -> (Trace, T) {
    let (wharf, mut strace) = (Wharf::prepare(APPLICATION, "", Destination::down()), Command::new("strace"));
    // With -D the server is our own child, and the tracer ends with it.
    strace.args(["-D", "-f", "-y", "-s", "70000", "-o", "trace", "-e", "trace=/write|sync|rename|unlink|send", BIN]);
    wharf.launch(strace, &["--apply", "application.yaml"]);
    let (result, pid) = (work(&wharf), wharf.pid().to_string());
    wharf.settle();
    wharf.kill();
    let is_last = |line: &str| line.split(' ').next() == Some(&pid) && line.contains("+++ killed");
    let text = eventually("the trace to end", || {
        fs::read_to_string(wharf.path("trace")).ok().filter(|text| text.lines().any(is_last))
    });

    let (mut calls, mut unfinished) = (Vec::<Call>::new(), HashMap::<&str, usize>::new());
    for (number, (thread, text)) in text.lines().filter_map(|line| line.split_once(' ')).enumerate() {
        if let Some(call) = unfinished.remove(thread).map(|index| &mut calls[index]) {
            call.text += text;
            call.ended = number;
            continue;
        }
        if text.ends_with("<unfinished ...>") {
            unfinished.insert(thread, calls.len());
        }
        calls.push(Call { text: text.trim().into(), began: number, ended: number });
    }
    (Trace(calls), result)
}

impl Trace {
    #[track_caller]
    fn first(&self, parts: &[&str]) -> &Call {
        let found = self.0.iter().find(|call| parts.iter().all(|part| call.text.contains(part)));
        found.unwrap_or_else(|| panic!("no call has {parts:?}"))
    }

    /// A sync of `file` began after one call had returned, and succeeded before the other began.
    #[track_caller]
    fn assert_synced(&self, file: &str, after: &Call, before: &Call) {
        let syncs = |text: &str| text.starts_with("fsync(") || text.starts_with("fdatasync(");
        let mut between = self.0.iter().filter(|call| after.ended < call.began && call.ended < before.began);
        let synced = between.any(|call| syncs(&call.text) && call.text.contains(file) && call.text.ends_with("= 0"));
        assert!(synced, "{file} was not synced between {:.200} and {:.200}", after.text, before.text);
    }
}
