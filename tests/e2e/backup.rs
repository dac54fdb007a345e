//! `wharf backup` and `wharf restore`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::harness::*;

const APPLICATION: &str = r#"
    authentications:
      Erp: { type: bearer, token: kept-secret }
    ports:
      In: { type: receive, adapter: $IN, adapter_message_type: Order }
      Live: { type: send, subscription: "true", adapter: { use: file, folder: out, file_name: same.json } }
      Later: { type: send, state: stopped, subscription: "true", adapter: { use: http, url: $DEST/later, authentication: Erp } }
    "#;

/// What it printed, as `Err` if it failed.
fn run(wharf: &Wharf, command: &str) -> Result<String, String> {
    let output = Command::new(BIN).args(command.split(' ')).current_dir(wharf.home.path()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(text) } else { Err(text) }
}

#[test]
fn a_backup_taken_under_load_restores_whole() {
    let (wharf, acknowledged, done) =
        (Wharf::serve_on_sqlite(APPLICATION, ""), Mutex::new(BTreeSet::new()), AtomicBool::new(false));
    let before = std::thread::scope(|scope| {
        let (wharf, acknowledged, done) = (&wharf, &acknowledged, &done);
        for lane in 0..4 {
            let ids = (lane..20_000).step_by(4).take_while(|_| !done.load(Ordering::Relaxed));
            scope.spawn(move || {
                for id in ids {
                    wharf.order(id);
                    acknowledged.lock().unwrap().insert(id);
                }
            });
        }
        let before = eventually("load", || Some(acknowledged.lock().unwrap().clone()).filter(|ids| ids.len() > 200));
        let backed_up = run(wharf, "backup saved/today");
        done.store(true, Ordering::Relaxed);
        assert_contains(&backed_up.unwrap(), "the secret key");
        before
    });
    let all = acknowledged.into_inner().unwrap().len();
    wharf.reach(&format!("waiting {all}, completed {}", 2 * all));
    let written = wharf.files("out");
    wharf.kill();
    fs::remove_dir_all(wharf.path("wharf-data")).unwrap();
    run(&wharf, "restore saved/today").unwrap();
    #[cfg(unix)]
    for path in ["saved/today", "saved/today/wharf.db", "saved/today/secret.key", "wharf-data", "wharf-data/secret.key"]
    {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(wharf.path(path)).unwrap()) & 0o077, 0, "{path}");
    }

    wharf.start();
    wharf.command("/applications/Shop/ports/Later/start").expect(200);
    let (ledger, sent) = (wharf.settle(), wharf.destination.at("/later"));
    let ids: BTreeSet<_> = sent.iter().map(|request| request.json()["id"].as_u64().unwrap() as usize).collect();
    assert!(
        before.is_subset(&ids) && sent.iter().all(|request| request.header("authorization") == "Bearer kept-secret")
    );
    assert_eq!((ledger, sent.len()), (format!("completed {}", 3 * ids.len()), ids.len()));
    // The runs that were unfinished in the backup know the files that they have written since.
    assert_eq!(wharf.files("out"), written);
}

#[test]
fn nothing_is_overwritten_and_a_damaged_backup_is_refused() {
    let wharf = Wharf::serve_on_sqlite(APPLICATION, "");
    let refused = |command, cause| assert_contains(&run(&wharf, command).unwrap_err(), cause);
    refused("backup saved --data-dir nowhere", "no wharf.db in nowhere");
    run(&wharf, "backup saved --config wharf.toml").unwrap();
    refused("backup saved", "not empty");
    refused("restore saved", "another Wharf is running");
    wharf.kill();
    refused("restore saved", "move that folder away");
    refused("restore nowhere --data-dir new", "no wharf.db in nowhere");

    let whole = fs::read(wharf.path("saved/wharf.db")).unwrap();
    for damaged in [&whole[..whole.len() / 2], &[], b"not a database"] {
        fs::write(wharf.path("saved/wharf.db"), damaged).unwrap();
        refused("restore saved --data-dir new", "damaged");
    }
    fs::write(wharf.path("saved/wharf.db"), whole).unwrap();
    run(&wharf, "restore saved --data-dir new").unwrap();
}
