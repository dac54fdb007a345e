use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use super::subjects::{Azure, Ftp, S3, Sftp, Subject, run};
use super::{receive_port, send_port, suite, two_way_port};
use crate::harness::*;

#[test]
fn sftp() {
    let sftp = Sftp::start();
    suite::run(&sftp);
    behaves_as_a_folder(&sftp, &sftp.settings());
    takes_files_in_place(&sftp, &sftp.settings());

    let (server, wharf) = (&sftp.0, Wharf::serve(""));
    let test = |login: &str, key: &str| {
        let adapter = format!(
            "use: sftp, host: 127.0.0.1, port: {}, authentication: {login}, host_key: {key:?}, folder: .",
            server.port
        );
        wharf.test_connection(&send_port(&server.authentications(), &adapter, ""), "Out")
    };
    let printed = |program, arguments: &[&str]| String::from_utf8(run(program, arguments, b"")).unwrap();
    let fingerprint = printed("ssh-keygen", &["-lf", server.path("host-ed25519.pub").to_str().unwrap()]);
    test("User", &fingerprint).unwrap();
    test("Login", &printed("ssh-keyscan", &["-p", &server.port.to_string(), "127.0.0.1"])).unwrap();
    let refusal = test("Login", &server.read("user.pub")).unwrap_err();
    assert_contains(
        &refusal,
        &format!("{}, which is not the port's `host_key`", fingerprint.split(' ').nth(1).unwrap()),
    );
    wharf.assert_adapters_refused(
        "type: send, subscription: 'true'",
        &[
            ("use: sftp, host: h, authentication: A, folder: f", "`host_key` is missing"),
            ("use: sftp, host: h, authentication: A, folder: f, host_key: any", "ssh-keyscan"),
            ("use: sftp, host: 'sftp://h', authentication: A, folder: f, host_key: any", "no scheme"),
            ("use: ftp, host: h, foldr: f", "did you mean `folder`"),
        ],
    );
}

#[test]
fn ftp() {
    let ftp = Ftp::start();
    suite::run(&ftp);
    behaves_as_a_folder(&ftp, &ftp.settings());
    takes_files_in_place(&ftp, &ftp.settings());

    let (logins, port) = (ftp.0.authentications(), ftp.0.port);
    let to = |port: u16, more: &str| {
        send_port(
            &logins,
            &format!("use: ftp, host: localhost, port: {port}, authentication: Login, folder: ways, {more}"),
            "",
        )
    };
    let wharf = Wharf::serve(&to(port + 1, "encryption: tls, ca: Ca"));
    wharf.order(1);
    wharf.reach("completed 2");
    wharf.save(&to(port + 2, "encryption: none")).expect(200);
    wharf.order(2);
    wharf.reach("completed 4");
    assert_eq!(ftp.stored("ways").len(), 2);
    // Two installations want the same names at once, on a server that tells no sizes.
    let rivals = [(); 2].map(|()| Wharf::serve(&to(port + 2, "encryption: none, file_name: '{{Promoted.Id}}.json'")));
    in_parallel(120, 2, |number| rivals[number % 2].order(number / 2));
    rivals.iter().for_each(|wharf| wharf.reach("completed 120"));
    assert_eq!(ftp.stored("ways").len(), 122);
    // By default, a server that has no TLS never sees the password.
    assert_contains(&wharf.test_connection(&to(port + 2, ""), "Out").unwrap_err(), "AUTH TLS failed");
}

#[test]
fn s3() {
    let s3 = S3::start();
    suite::run(&s3);
    behaves_as_a_folder(&s3, &s3.settings());
    assert_contains(&String::from_utf8_lossy(&s3.curl("/names/fail/a.json", &["-I"], b"")), "application/json");
}

#[test]
fn azure_blob() {
    let azure = Azure::start();
    suite::run(&azure);
    behaves_as_a_folder(&azure, &azure.settings());
    assert_contains(&String::from_utf8_lossy(&azure.curl("/names/fail/a.json?", &["-I"], b"")), "application/json");
}

fn behaves_as_a_folder(subject: &dyn Subject, settings: &str) {
    let (logins, wharf) = (subject.server().authentications(), Wharf::serve(""));
    let texts = |lane: &str| {
        let mut all: Vec<_> =
            subject.stored(lane).into_iter().map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect();
        all.sort();
        all
    };
    let write = |choice: &str| {
        let adapter = format!("{settings}, folder: names/{choice}, file_name: a.json, if_exists: {choice}");
        wharf.save(&send_port(&logins, &adapter, "")).expect(200);
    };
    write("suffix");
    in_parallel(10, 10, |id| wharf.order(id));
    wharf.reach("completed 20");
    assert_eq!(texts("names/suffix"), Vec::from_iter((0..10).map(|id| format!(r#"{{"id":{id}}}"#))));
    for (choice, ledger, kept) in [("overwrite", "completed 24", 2), ("fail", "completed 27, error 1", 1)] {
        write(choice);
        for id in [1, 2] {
            wharf.order(id);
            wharf.settle();
        }
        assert_eq!(
            (wharf.ledger(), texts(&format!("names/{choice}"))),
            (ledger.into(), vec![format!(r#"{{"id":{kept}}}"#)])
        );
    }

    let fetch = format!("{settings}, action: fetch, folder: names/fail, file_name: '{{{{Promoted.Key}}}}'");
    let wharf = Wharf::serve(&two_way_port(&logins, &fetch, "X: '{{Context.FileName}} {{Context.FileSize}}'"));
    let fetched = wharf.post(r#"{"key":"a.json"}"#).expect(200);
    assert_eq!([&fetched.text(), fetched.header("x")], [r#"{"id":1}"#, "a.json 8"]);
    wharf.assert_unanswered(r#"{"key":"b.json"}"#, "b.json cannot be read");
    wharf.assert_unanswered(r#"{"key":"../overwrite/a.json"}"#, "slash");

    let archives =
        format!("{settings}, folder: inbox, pattern: '*.XML', archive_folder: done, settle: 50ms, poll: 100ms");
    let wharf = Wharf::serve(&receive_port(&logins, &archives, ""));
    subject.put("inbox", "left.txt", b"left");
    for (count, text) in [(1, "first"), (2, "second")] {
        subject.put("inbox", "a.xml", text.as_bytes());
        assert_eq!(wharf.destination.wait("/out", count)[count - 1].text(), text);
        eventually("the file to be archived", || (texts("done").len() == count).then_some(()));
        pause(300);
    }
    assert_eq!([texts("inbox"), texts("done")], [vec!["left"], vec!["first", "second"]]);
}

/// A file that can be read and not removed is published once, also across a restart.
fn takes_files_in_place(subject: &dyn Subject, settings: &str) {
    subject.put("fixed", "a", b"once");
    let allow = |mode| set_permissions(subject.server().path("home/fixed"), Permissions::from_mode(mode)).unwrap();
    allow(0o555);
    let adapter = format!("{settings}, folder: fixed, in_place: true, settle: 50ms, poll: 100ms");
    let wharf = Wharf::serve(&receive_port(&subject.server().authentications(), &adapter, ""));
    assert_contains(&wharf.wait_for_trouble("Back"), "cannot be removed");
    wharf.reach("completed 2");
    wharf.restart();
    allow(0o755);
    eventually("the file to go", || subject.stored("fixed").is_empty().then_some(()));
    assert_eq!((wharf.settle(), wharf.destination.texts("/out")), ("completed 2".into(), vec!["once".into()]));
}
