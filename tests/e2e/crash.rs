//! Kills the server at seeded moments under load, and checks that nothing is lost, changed, reordered or doubled.
//!
//! `CRASH_KILLS` and `CRASH_SEED` make a longer or another run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::harness::*;

const APPLICATION: &str = r#"
    ports:
      Web: { type: receive, adapter: $IN, adapter_message_type: Order }
      Inbox:
        type: receive
        adapter: { use: file, folder: inbox, archive_folder: archive, settle: 0s, poll: 100ms }
        adapter_message_type: Order
      Plain: { type: send, subscription: '$IS(Order)', adapter: { use: http, url: $DEST/plain } }
      Picky: { type: send, subscription: '$IS(Order)', adapter: { use: http, url: $DEST/picky } }
      Ordered:
        type: send
        subscription: '$IS(Order)'
        ordering_key: "{{Promoted.Key}}"
        retry: { count: 1000, interval: 30ms, backoff: 1 }
        adapter: { use: http, url: $DEST/ordered }
      Ask:
        type: send
        mode: two_way
        subscription: '$IS(Order)'
        adapter: { use: http, url: $DEST/ask }
        adapter_message_type: Reply
      Replies: { type: send, subscription: '$IS(Reply)', adapter: { use: file, folder: replies, file_name: "{{Promoted.For}}.json" } }
      Clashing: { type: send, subscription: '$IS(Order)', adapter: { use: file, folder: clashing, file_name: "{{Promoted.Key}}.json" } }
    "#;

/// Each lane is one sender with its own ordering key. Lane 0 drops files, and the others post.
const LANES: u64 = 7;
/// The senders pause while this many runs wait, so that the last drain is short.
const LONGEST_BACKLOG: u64 = 1000;
const FULL_INBOX: u64 = 300;

#[derive(Default)]
struct Load {
    flowing: AtomicBool,
    done: AtomicBool,
    offered: Mutex<BTreeSet<u64>>,
    acknowledged: Mutex<BTreeSet<u64>>,
}

#[test]
fn kills_under_load_lose_and_double_nothing() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (kills, seed) = (setting("CRASH_KILLS", 15), setting("CRASH_SEED", 1));
    let (wharf, load) = (Wharf::serve(APPLICATION), Load::default());
    let stumbled = Mutex::new(BTreeSet::new());
    wharf.destination.answer(move |request| match (request.path.as_str(), request.json()["id"].as_u64().unwrap()) {
        ("/picky", id) if is_unwanted(id) => (400, String::new()),
        ("/ordered", id) if stumbles(id) && stumbled.lock().unwrap().insert(id) => (503, String::new()),
        (_, id) => (200, reply(id)),
    });
    fs::create_dir_all(wharf.path("files/inbox")).unwrap();
    std::thread::scope(|scope| {
        let (wharf, load) = (&wharf, &load);
        (0..LANES).for_each(|lane| drop(scope.spawn(move || load.send(wharf, lane, seed))));
        let supervised = scope.spawn(move || supervise(wharf, load, kills, seed)).join();
        load.done.store(true, Relaxed);
        supervised.unwrap();
    });
    eventually("the inbox to empty", || {
        fs::read_dir(wharf.path("files/inbox")).unwrap().next().is_none().then_some(())
    });
    wharf.settle();

    let (offered, acknowledged) = (load.offered.into_inner().unwrap(), load.acknowledged.into_inner().unwrap());
    let published: BTreeSet<u64> = arrivals(&wharf, "/plain").into_iter().collect();
    assert_eq!(acknowledged.difference(&published).next(), None, "an acknowledged order was lost");
    assert!(published.is_subset(&offered));
    let dropped: BTreeSet<u64> = acknowledged.iter().copied().filter(|id| id % LANES == 0).collect();
    assert!(dropped.len() as u64 >= kills && acknowledged.len() > dropped.len(), "there was too little load");
    let repeats = check_requests(&wharf, &published);
    check_order(&wharf, kills);
    check_files(&wharf, &published, &dropped);
    check_ledger(&wharf, &published, &dropped);
    let (acknowledged, published, files) = (acknowledged.len(), published.len(), dropped.len());
    println!(
        "{kills} kills, seed {seed}: {acknowledged} acknowledged ({files} files), {published} published, {repeats} sends repeated"
    );
}

fn supervise(wharf: &Wharf, load: &Load, kills: u64, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..kills {
        let waiting = wharf.get("/applications/Shop/ledger").json()["waiting"].as_u64().unwrap();
        load.flowing.store(waiting < LONGEST_BACKLOG, Relaxed);
        pause(random.u64(0..700));
        // The senders must not go on calling an address that another test may be given.
        load.flowing.store(false, Relaxed);
        wharf.kill();
        assert!(!wharf.log().contains("panicked"), "{}", wharf.log());
        // Some deaths come while it is still recovering from the last one.
        if random.u8(..4) == 0 {
            wharf.spawn(Command::new(BIN), &[]);
            pause(random.u64(0..60));
            wharf.kill();
        }
        // Lets the destination record what the dead process had sent, before its successor sends more.
        wharf.call("POST", &wharf.destination.url, &[], order(0)).unwrap();
        pause(20);
        wharf.start();
    }
}

impl Load {
    fn send(&self, wharf: &Wharf, lane: u64, seed: u64) {
        let (mut random, mut id) = (fastrand::Rng::with_seed(seed * LANES + lane), lane);
        while !self.done.load(Relaxed) {
            // Files come in bursts, so that kills find several claimed at once.
            pause(if lane == 0 && random.u8(..8) > 0 { 0 } else { random.u64(0..if lane == 0 { 100 } else { 15 }) });
            // Files wait outside the ledger, so the supervisor cannot see their backlog.
            let inbox_is_full = || fs::read_dir(wharf.path("files/inbox")).unwrap().count() as u64 > FULL_INBOX;
            if !self.flowing.load(Relaxed) || lane == 0 && inbox_is_full() {
                pause(5);
                continue;
            }
            id += LANES;
            self.offered.lock().unwrap().insert(id);
            if lane == 0 {
                let path = wharf.path(&format!("files/inbox/{id}.json"));
                fs::write(path.with_extension("tmp"), order(id)).unwrap();
                fs::rename(path.with_extension("tmp"), path).unwrap();
            } else if wharf.call("POST", &wharf.url("/in"), &[], order(id)).map(|answer| answer.expect(202)).is_err() {
                continue;
            }
            self.acknowledged.lock().unwrap().insert(id);
        }
    }
}

/// Every port got every order, and a repeat says that it is one. Returns how many there were, beyond those asked for.
fn check_requests(wharf: &Wharf, published: &BTreeSet<u64>) -> usize {
    let mut repeats = 0;
    for path in ["/plain", "/picky", "/ordered", "/ask"] {
        let (requests, mut keys) = (wharf.destination.at(path), BTreeMap::new());
        for request in &requests {
            let (id, key) = (id_of(&request.body), request.header("idempotency-key"));
            assert_eq!(*keys.entry(id).or_insert(key), key, "{id} was published twice for {path}");
        }
        assert_eq!(published.iter().find(|id| !keys.contains_key(id)), None, "an order never came to {path}");
        assert_eq!(keys.values().collect::<BTreeSet<_>>().len(), published.len(), "keys at {path}");
        repeats += requests.len() - published.len();
    }
    repeats - published.iter().filter(|id| stumbles(**id)).count()
}

/// Within a key nothing is overtaken, not even by a repeat, and a kill repeats at most the one order in flight.
fn check_order(wharf: &Wharf, kills: u64) {
    let arrivals = arrivals(wharf, "/ordered");
    for lane in 0..LANES {
        let ids: Vec<u64> = arrivals.iter().copied().filter(|id| id % LANES == lane).collect();
        assert_eq!(ids.windows(2).find(|pair| pair[0] > pair[1]), None, "an order was overtaken");
        let extra =
            |same: &[u64]| same.len().checked_sub(1 + usize::from(stumbles(same[0]))).expect("a 503 was not retried");
        assert!(ids.chunk_by(u64::eq).map(extra).sum::<usize>() as u64 <= 2 * kills, "too many repeats");
    }
}

/// Each folder has one whole file for each order, and nothing else.
fn check_files(wharf: &Wharf, published: &BTreeSet<u64>, dropped: &BTreeSet<u64>) {
    for (folder, ids, text) in
        [("clashing", published, order as fn(_) -> _), ("replies", published, reply), ("archive", dropped, order)]
    {
        let mut expected: BTreeSet<String> = ids.iter().map(|id| text(*id)).collect();
        for (name, bytes) in wharf.files(folder) {
            let is_expected = expected.remove(&*String::from_utf8_lossy(&bytes));
            assert!(is_expected && !name.starts_with('.'), "{folder}/{name} is a second copy, damaged or left over");
        }
        assert_eq!(expected.len(), 0, "files are missing from {folder}");
    }
}

/// Each port counts each order once, and the unwanted ones are held with their bodies.
fn check_ledger(wharf: &Wharf, published: &BTreeSet<u64>, dropped: &BTreeSet<u64>) {
    let unwanted: Vec<u64> = published.iter().copied().filter(|id| is_unwanted(*id)).collect();
    let (all, files, held) = (published.len(), dropped.len(), unwanted.len());
    for port in wharf.get("/applications/Shop/ports").json()["items"].as_array().unwrap() {
        let completed = match port["name"].as_str().unwrap() {
            "Web" => all - files,
            "Inbox" => files,
            "Picky" => all - held,
            _ => all,
        };
        assert_eq!(port["ledger"]["completed"], completed, "{port}");
    }
    assert_eq!(wharf.ledger(), format!("completed {}, error {held}", 7 * all - held));
    for id in unwanted {
        assert_eq!(id_of(&wharf.body_of(&wharf.run(&format!("status=error&promoted.Id={id}"))).body), id);
    }
}

fn arrivals(wharf: &Wharf, path: &str) -> Vec<u64> {
    wharf.destination.at(path).iter().map(|request| id_of(&request.body)).collect()
}

/// Also checks every byte.
fn id_of(body: &[u8]) -> u64 {
    let id = serde_json::from_slice::<Value>(body).unwrap()["id"].as_u64().unwrap();
    assert!(body == order(id).as_bytes(), "{id} was changed");
    id
}

/// A few are larger than a page of the database, or a read from a socket.
fn order(id: u64) -> String {
    let mut random = fastrand::Rng::with_seed(id);
    let length = if random.u8(..50) == 0 { 20_000 } else { random.usize(..400) };
    let note: String = std::iter::repeat_with(|| random.alphanumeric()).take(length).collect();
    format!(r#"{{"id":{id},"key":"lane-{}","note":"{note}"}}"#, id % LANES)
}

fn reply(id: u64) -> String {
    format!(r#"{{"for":{id}}}"#)
}

/// The destination of `Picky` always refuses it.
fn is_unwanted(id: u64) -> bool {
    id.is_multiple_of(53)
}

/// The destination of `Ordered` fails it once.
fn stumbles(id: u64) -> bool {
    id.is_multiple_of(31)
}
