//! The `file` adapters.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use crate::harness::*;

/// Takes files with these further settings, and posts them in order to `/out`.
fn taking(settings: &str) -> String {
    format!(
        r#"
        ports:
          In: {{ type: receive, adapter: {{ use: file, folder: in, {settings} }}, adapter_message_type: Order }}
          Out:
            type: send
            subscription: "true"
            ordered: true
            adapter: {{ use: http, url: $DEST/out, headers: {{ X-File: "{{{{Context.FileName}}}}|{{{{Context.FileStem}}}}|{{{{Context.FileSize}}}}" }} }}"#
    )
}

/// Writes what is posted, with these settings.
fn writing(settings: &str) -> String {
    format!(
        r#"
        ports:
          In: {{ type: receive, adapter: $IN, adapter_message_type: Order }}
          Out: {{ type: send, subscription: "true", adapter: {{ use: file, {settings} }} }}"#
    )
}

const QUICKLY: &str = "settle: 0s, poll: 100ms";

fn names(wharf: &Wharf, folder: &str) -> Vec<String> {
    wharf.files(folder).into_keys().collect()
}

fn texts(wharf: &Wharf, folder: &str) -> Vec<String> {
    let mut texts: Vec<_> = wharf.files(folder).into_values().map(|bytes| String::from_utf8(bytes).unwrap()).collect();
    texts.sort();
    texts
}

#[test]
fn only_finished_files_that_fit_the_pattern_are_taken() {
    // With so long a `poll`, it is the change that wakes the port.
    let wharf = Wharf::serve(&taking("pattern: '*a*', settle: 50ms, poll: 1h"));
    let left = [".a.json", "a.json.part", "a.tmp", "b.json", "~$a.json"];
    left.iter().for_each(|name| wharf.drop_file(&format!("in/{name}"), "{}"));
    wharf.drop_file("in/a folder/a.json", "{}");
    wharf.drop_file("in/Ä A.JSON", r#"{"id":1}"#);
    assert_eq!(wharf.destination.wait("/out", 1)[0].header("x-file"), "Ä A.JSON|Ä A|8");
    wharf.wait_for_files("in", left.len() + 1);
    assert_eq!((wharf.settle().as_str(), names(&wharf, "in/a folder").len()), ("completed 2", 1));
}

#[test]
fn a_file_that_is_still_being_written_is_taken_once_and_whole() {
    let wharf = Wharf::serve(&taking("settle: 2s, poll: 50ms"));
    wharf.drop_file("in/slow.json", "");
    let (mut file, text) =
        (File::create(wharf.path("files/in/slow.json")).unwrap(), r#"{"id":1,"key":"written byte by byte"}"#);
    for byte in text.bytes() {
        file.write_all(&[byte]).unwrap();
        // As a copy that keeps the original's time may look.
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        pause(80);
    }
    wharf.wait_for_files("in", 0);
    assert_eq!((wharf.settle().as_str(), wharf.destination.texts("/out")), ("completed 2", vec![text.into()]));
}

#[test]
fn a_full_folder_is_taken_oldest_first() {
    let wharf = Wharf::serve(&taking(QUICKLY));
    wharf.command("/applications/Shop/ports/In/stop").expect(200);
    let bodies: Vec<_> = (0..300).map(|id| format!(r#"{{"id":{id}}}"#)).collect();
    for (id, body) in bodies.iter().enumerate().rev() {
        let name = format!("waiting/{}.json", id * 7 % 300);
        wharf.drop_file(&name, body);
        let file = File::options().write(true).open(wharf.path("files").join(name)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(id as u64)).unwrap();
    }
    let _absent = fs::remove_dir(wharf.path("files/in"));
    fs::rename(wharf.path("files/waiting"), wharf.path("files/in")).unwrap();
    pause(300);
    assert_eq!(wharf.ledger(), "");
    wharf.command("/applications/Shop/ports/In/start").expect(200);
    wharf.reach("completed 600");
    assert_eq!(wharf.destination.texts("/out"), bodies);
}

#[test]
fn a_bad_file_is_held_or_left_and_blocks_no_other() {
    let wharf = Wharf::serve_with(&taking(QUICKLY), "[limits]\nbody = '1 KiB'", Destination::up());
    wharf.drop_file("in/large.json", [b' '; 1025]);
    wharf.drop_file("in/malformed.json", "{");
    wharf.drop_file("in/good.json", "{}");
    wharf.reach("completed 2, error 1");
    assert_eq!(wharf.body_of(&wharf.run("status=error")).text(), "{");
    assert_contains(&wharf.wait_for_trouble("In"), "large.json is larger than the `body` limit of 1 KiB");
    assert!(wharf.wait_for_files("in", 1).contains_key("large.json"));
    wharf.drop_file("in/large.json", "{}");
    wharf.reach("completed 4, error 1");
    eventually("the trouble to clear", || wharf.trouble("In").is_none().then_some(()));
}

#[test]
fn an_empty_file_is_held_and_not_mapped_to_a_blank_document() {
    let map = "\n        maps: { Id: { language: template, target: Reply, code: '[{{Promoted.Id}}]' } }";
    let wharf =
        Wharf::serve(&(taking(QUICKLY).replace("Order }", "Order, solicit: { map: { universal: Id } } }") + map));
    wharf.drop_file("in/empty.json", "");
    wharf.drop_file("in/good.json", r#"{"id":1}"#);
    wharf.wait_for_files("in", 0);
    assert_eq!(
        (wharf.settle().as_str(), wharf.destination.texts("/out")),
        ("completed 2, error 1", vec!["[1]".into()])
    );
    assert_contains(wharf.run("status=error")["error"].as_str().unwrap(), "cannot be read as JSON");
}

#[test]
fn archived_files_with_one_name_all_survive() {
    let wharf = Wharf::serve(&taking(&format!("{QUICKLY}, archive_folder: in/done")));
    for count in 1..=3 {
        wharf.drop_file("in/daily.json", format!("[{count}]"));
        wharf.wait_for_files("in/done", count);
    }
    assert_eq!(texts(&wharf, "in/done"), ["[1]", "[2]", "[3]"]);
    assert!(names(&wharf, "in/done").iter().all(|name| name.starts_with("daily") && name.ends_with(".json")));
    assert_eq!(wharf.settle(), "completed 6");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_was_stored_but_not_removed_is_not_published_again() {
    // The archive can be made, but this file's path in it would be longer than the system allows.
    let (deep, name) = (format!("{}/", "d".repeat(99)).repeat(39), "n".repeat(200));
    let wharf = Wharf::serve(&taking(&format!("{QUICKLY}, archive_folder: {deep}")));
    wharf.drop_file(&format!("in/{name}"), "{}");
    assert_contains(&wharf.wait_for_trouble("In"), "was received, but");
    assert_eq!(wharf.settle(), "completed 2");
    wharf.restart();
    wharf.save(&taking(&format!("{QUICKLY}, archive_folder: done"))).expect(200);
    wharf.wait_for_files("in", 0);
    assert_eq!((wharf.settle().as_str(), names(&wharf, "done")), ("completed 2", vec![name]));
}

#[test]
fn two_ports_on_one_folder_take_each_file_once() {
    let second = format!(
        "\n          In2: {{ type: receive, adapter: {{ use: file, folder: in, {QUICKLY} }}, adapter_message_type: Order }}"
    );
    let wharf = Wharf::serve(&(taking(QUICKLY).replace("ordered: true", "ordered: false") + &second));
    (0..200).for_each(|id| wharf.drop_file(&format!("in/{id}"), format!("[{id}]")));
    wharf.wait_for_files("in", 0);
    assert_eq!(wharf.settle(), "completed 400");
    assert_eq!(std::collections::BTreeSet::from_iter(wharf.destination.texts("/out")).len(), 200);
}

#[test]
fn the_default_name_is_the_id_and_a_reader_never_sees_a_part() {
    let wharf = Wharf::serve(&writing("folder: out/deep"));
    let body = format!(r#"{{"key":"{}"}}"#, "x".repeat(4 << 20));
    let flows = std::thread::scope(|scope| {
        let posting = scope
            .spawn(|| [(); 3].map(|()| wharf.post(&body).expect(202).json()["flow_id"].as_str().unwrap().to_owned()));
        let deadline = std::time::Instant::now() + Duration::from_secs(60);
        let mut seen = 0;
        while seen < 3 && std::time::Instant::now() < deadline {
            let files = fs::read_dir(wharf.path("files/out/deep")).into_iter().flatten().flatten();
            let visible = files.filter(|file| !file.file_name().to_string_lossy().starts_with('.'));
            seen = visible.inspect(|file| assert_eq!(file.metadata().unwrap().len(), body.len() as u64)).count();
        }
        posting.join().unwrap()
    });
    assert_eq!(names(&wharf, "out/deep"), flows.map(|id| id + ".json"));
}

#[test]
fn if_exists_says_what_a_second_file_of_one_name_does() {
    let cases = [
        ("suffix", &["[1]", "[1]", "[2]"][..], "completed 6"),
        ("overwrite", &["[2]"], "completed 6"),
        ("fail", &["[1]"], "completed 4, error 2"),
    ];
    for (if_exists, files, ledger) in cases {
        let wharf = Wharf::serve(&writing(&format!("folder: out, file_name: same.json, if_exists: {if_exists}")));
        for body in ["[1]", "[1]", "[2]"] {
            wharf.post(body).expect(202);
            wharf.settle();
        }
        assert_eq!(texts(&wharf, "out"), files);
        assert_eq!(wharf.ledger(), ledger);
        assert!(names(&wharf, "out").iter().all(|name| name.starts_with("same") && name.ends_with(".json")));
    }
}

#[test]
fn a_repeat_knows_its_own_file_from_a_twin() {
    let wharf = Wharf::serve_on_sqlite(&writing("folder: out, file_name: same.json"), "");
    // Both runs fail at first, so every later attempt may be a repeat.
    wharf.drop_file("out", "");
    (0..2).for_each(|_| _ = wharf.order(1));
    assert_contains(&wharf.wait_for_trouble("Out"), "same.json cannot be written");
    wharf.kill();
    fs::remove_file(wharf.path("files/out")).unwrap();
    // Going back to this copy of the database is like dying after each write and before its record.
    let database = fs::read_dir(wharf.path("wharf-data")).unwrap().map(|file| file.unwrap().path());
    let database: Vec<_> = database.map(|path| (fs::read(&path).unwrap(), path)).collect();
    for _ in 0..2 {
        database.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
        wharf.start();
        assert_eq!(wharf.settle(), "completed 4");
        assert_eq!(texts(&wharf, "out"), [r#"{"id":1}"#; 2]);
        wharf.kill();
    }
}

#[test]
fn values_cannot_lead_out_of_the_folder() {
    let wharf = Wharf::serve(&writing("folder: 'out/{{Promoted.Key}}', file_name: '{{Promoted.Id}}'"));
    let long = "x".repeat(300);
    for (key, id) in
        [("..", "a"), ("a/../..", "a"), ("a", ".."), ("a", "../b"), ("a", "/b"), ("a", ""), ("a", &long), ("é", "b c")]
    {
        wharf.post(json!({"key": key, "id": id}).to_string()).expect(202);
    }
    assert_eq!(wharf.settle(), "completed 9, error 7");
    assert_eq!(
        [names(&wharf, ""), names(&wharf, "out/a"), names(&wharf, "out/é")].map(|names| names.join(",")),
        ["out", "", "b c"]
    );
}

#[cfg(unix)]
#[test]
fn links_cannot_lead_out_of_the_roots() {
    let link =
        |wharf: &Wharf, to: &str, name: &str| std::os::unix::fs::symlink(wharf.path(to), wharf.path(name)).unwrap();
    let wharf = Wharf::serve(&taking(QUICKLY));
    wharf.drop_file("../private/secret.json", "{}");
    wharf.drop_file("in/.keep", "");
    link(&wharf, "private/secret.json", "files/in/link.json");
    assert_contains(&wharf.wait_for_trouble("In"), "link.json is a link");

    link(&wharf, "private", "files/door");
    wharf.save(&taking(QUICKLY).replace("folder: in", "folder: door")).expect(200);
    eventually("the port to refuse the folder", || {
        wharf.trouble("In").filter(|trouble| trouble.contains("file_roots"))
    });
    wharf.save(&writing("folder: door/below")).expect(200);
    wharf.order(1);
    assert_contains(wharf.run("status=error")["error"].as_str().unwrap(), "file_roots");
    assert_eq!(
        (wharf.ledger().as_str(), names(&wharf, "../private")),
        ("completed 1, error 1", vec!["secret.json".into()])
    );
}

#[test]
fn wrong_settings_are_refused_when_saved() {
    let wharf = Wharf::serve(&writing("folder: out"));
    wharf.assert_adapters_refused(
        "type: receive",
        &[
            ("use: file, folder: ../private", "file_roots"),
            ("use: file, folder: in, archive_folder: ./in/", "taken again"),
            ("use: file, folder: in, pattern: '[a'", "[a"),
            ("use: file, folder: in, pattern: 'a/*'", "*.xml"),
            ("use: file, folder: in, poll: 0s", "more than zero"),
        ],
    );
    wharf.assert_adapters_refused(
        "type: receive, mode: two_way, response_subscription: 'true'",
        &[("use: file, folder: in", "one_way")],
    );
    wharf.assert_adapters_refused(
        "type: send, subscription: 'true'",
        &[
            ("use: file, folder: ../files-too", "file_roots"),
            ("use: file, folder: out, file_name: ../a", "inside `folder`"),
            ("use: file, folder: out, if_exists: overwite", "overwrite"),
        ],
    );
}

#[test]
fn an_object_that_is_replaced_just_before_its_removal_is_taken_too() {
    let store = Destination::up();
    // The object's version, which is also its ETag and its content. The first removal comes too late.
    let version = std::sync::Mutex::new(Some(1));
    store.answer(move |request| {
        let mut version = version.lock().unwrap();
        let text = version.map(|version: u8| version.to_string());
        let headers = [("etag", text.clone().unwrap_or_default()), ("last-modified", "Thu, 31 Jan 2030 09:30:00 GMT".into())];
        let (status, body) = match (request.method.as_str(), text) {
            ("GET", text) if request.path.contains("list-type") => {
                let entry = |tag| {
                    format!("<Contents><Key>in/a</Key><Size>1</Size><LastModified>2030-01-31T09:30:00Z</LastModified><ETag>{tag}</ETag></Contents>")
                };
                (200, format!("<ListBucketResult>{}</ListBucketResult>", text.map(entry).unwrap_or_default()))
            }
            ("DELETE", _) => {
                let is_refused = request.header("if-match") == "1";
                *version = is_refused.then_some(2);
                (if is_refused { 412 } else { 204 }, String::new())
            }
            (_, text) => text.map_or((404, String::new()), |text| (200, text)),
        };
        (status, (headers, body))
    });
    let wharf = Wharf::serve(&format!(
        "
        authentications: {{ Key: {{ type: access_key, id: a, key: b }} }}
        ports:
          In:
            type: receive
            adapter: {{ use: s3, endpoint: '{}', bucket: b, authentication: Key, folder: in, settle: 0s, poll: 100ms }}
            adapter_message_type: Failed
          Out: {{ type: send, subscription: 'true', ordered: true, adapter: {{ use: http, url: $DEST/out }} }}",
        store.url
    ));
    wharf.destination.wait("/out", 2);
    assert_eq!(wharf.destination.texts("/out"), ["1", "2"]);
}
