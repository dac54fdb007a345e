//! `CLUSTER_FAULTS` and `CLUSTER_SEED` make a longer or another run of the last test.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, RwLock};
use std::time::{Duration, Instant};

use super::{Cluster, is_ready};
use crate::delivery::to_out;
use crate::harness::*;

const APPLICATION: &str = r#"
    ports:
      Web: { type: receive, adapter: $IN, adapter_message_type: Order }
      Inbox: { type: receive, adapter: { use: file, folder: inbox, settle: 0s, poll: 100ms }, adapter_message_type: Order }
      Clock: { type: receive, adapter: { use: schedule, cron: "* * * * * *", payload: "{}" }, adapter_message_type: Reply }
      Plain: { type: send, subscription: '$IS(Order)', adapter: { use: http, url: $DEST/plain } }
      Ordered: { type: send, subscription: '$IS(Order)', ordering_key: "{{Promoted.Key}}", adapter: { use: http, url: $DEST/ordered } }
      Ticks: { type: send, subscription: '$IS(Reply)', adapter: { use: http, url: "$DEST/tick?at={{Context.ScheduledAt}}" } }
    "#;
/// Each lane is one sender with its own ordering key. Lane 0 drops files, and the others post to any node.
const LANES: u64 = 5;

#[derive(Default)]
struct Load {
    done: AtomicBool,
    /// A node's address is called only while it is that node's.
    is_up: [RwLock<bool>; 3],
    acknowledged: Mutex<BTreeSet<u64>>,
}

#[test]
fn a_dead_nodes_runs_and_ports_go_on_within_15_seconds() {
    let cluster = Cluster::serve(2, APPLICATION);
    let (holder, others) = cluster.by_duty("Ordered");
    cluster.destination().answer(|request| (200, pause(if request.path == "/ordered" { 3000 } else { 0 })));
    holder.order(1);
    cluster.destination().wait("/ordered", 1);
    holder.kill();
    let (died, ticks) = (Instant::now(), cluster.destination().at("/tick").len());
    others[0].order(2);
    cluster.destination().answer(|_| (200, ()));
    cluster.destination().wait("/ordered", 3);
    cluster.destination().wait("/tick", ticks + 2);
    println!("the work went on after {:?}", died.elapsed());
    assert!(died.elapsed() < Duration::from_secs(15));
    assert_eq!(cluster.destination().texts("/ordered"), [r#"{"id":1}"#, r#"{"id":1}"#, r#"{"id":2}"#]);
}

#[test]
fn while_the_database_is_away_nothing_is_acknowledged_and_nothing_is_sent_twice() {
    let cluster = Cluster::serve(2, &to_out(""));
    cluster.destination().answer(|_| (200, pause(1500)));
    // The other node has nothing to commit when the database is back.
    (0..2).for_each(|id| _ = cluster.nodes[0].order(id));
    cluster.destination().wait("/out", 2);
    cluster.postgres.run("kill");
    for node in &cluster.nodes {
        node.post("{}").refused(503, "database");
        eventually("the node to say so", || (!is_ready(node)).then_some(()));
    }
    // Longer than a lease.
    pause(9000);
    cluster.postgres.run("start");
    eventually("both to recover", || cluster.nodes.iter().all(is_ready).then_some(()));
    cluster.nodes[1].order(2);
    assert_eq!((cluster.nodes[0].settle().as_str(), cluster.destination().at("/out").len()), ("completed 6", 3));
}

#[test]
fn a_rolling_restart_loses_nothing_and_repeats_nothing() {
    let (cluster, load) = (Cluster::serve(3, APPLICATION), Load::default());
    load.during(&cluster, || {
        for n in [0, 1, 2, 0, 1, 2] {
            pause(700);
            *load.is_up[n].write().unwrap() = false;
            assert!(cluster.nodes[n].stop().success());
            cluster.nodes[n].start();
            *load.is_up[n].write().unwrap() = true;
        }
    });
    assert_eq!(load.check(&cluster, 0), 0, "sends were repeated");
}

#[test]
fn kills_pauses_and_database_crashes_lose_double_and_reorder_nothing() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (faults, seed) = (setting("CLUSTER_FAULTS", 8), setting("CLUSTER_SEED", 1));
    let (cluster, load) = (Cluster::serve(3, APPLICATION), Load::default());
    let (mut random, mut kinds) = (fastrand::Rng::with_seed(seed), BTreeMap::<_, usize>::new());
    load.during(&cluster, || {
        for fault in 0..faults {
            pause(random.u64(200..1200));
            // The node with the ordered port has the most to lose.
            let holder = cluster.by_duty("Ordered").0;
            let is_holder = |node: &Wharf| std::ptr::eq(node, holder);
            let n = if random.bool() { cluster.nodes.iter().position(is_holder).unwrap() } else { random.usize(..3) };
            let node = &cluster.nodes[n];
            let kind =
                ["pause", "database", "kill", "database", "kill", "replace", "database", "kill"][fault as usize % 8];
            *kinds.entry(kind).or_default() += 1;
            let taken_over = || {
                eventually("a takeover", || (cluster.database.query("SELECT count(*) FROM nodes") == "2").then_some(()))
            };
            let signal = |name: &str| {
                assert!(Command::new("kill").args([name, &node.pid().to_string()]).status().unwrap().success())
            };
            match kind {
                "pause" => {
                    signal("-STOP");
                    taken_over();
                    pause(random.u64(0..1000));
                    signal("-CONT");
                }
                "database" => {
                    cluster.postgres.run(if random.bool() { "kill" } else { "stop" });
                    pause(random.u64(0..1000));
                    cluster.postgres.run("start");
                }
                _ => {
                    node.kill();
                    *load.is_up[n].write().unwrap() = false;
                    assert!(!node.log().contains("panicked"), "{}", node.log());
                    if kind == "replace" {
                        taken_over();
                    }
                    node.start();
                    *load.is_up[n].write().unwrap() = true;
                }
            }
            let is_member = |node: &Wharf| is_ready(node) && node.get("/nodes").text().contains(r#""is_this":true"#);
            eventually("every node to be ready", || cluster.nodes.iter().all(is_member).then_some(()));
        }
    });
    let repeats = load.check(&cluster, kinds["pause"]);
    println!(
        "{kinds:?}, seed {seed}: {} acknowledged, {repeats} sends repeated",
        load.acknowledged.lock().unwrap().len()
    );
}

impl Load {
    fn during(&self, cluster: &Cluster, faults: impl FnOnce() + Send) {
        self.is_up.iter().for_each(|is_up| *is_up.write().unwrap() = true);
        let inbox = cluster.nodes[0].path("files/inbox");
        std::fs::create_dir_all(&inbox).unwrap();
        std::thread::scope(|scope| {
            (0..LANES).for_each(|lane| drop(scope.spawn(move || self.send(cluster, lane))));
            let ended = scope.spawn(faults).join();
            self.done.store(true, Relaxed);
            ended.unwrap();
        });
        eventually("the inbox to empty", || std::fs::read_dir(&inbox).unwrap().next().is_none().then_some(()));
        cluster.nodes[0].command("/applications/Shop/ports/Clock/stop").expect(200);
        pause(1500);
        // A long run leaves a backlog, so this waits for as long as that shrinks.
        let left = || cluster.database.query("SELECT count(*) FROM pending").parse::<u64>().unwrap();
        while let before @ 1.. = left() {
            eventually(&format!("{before} runs to go on"), || (left() < before).then_some(()));
            pause(200);
        }
        cluster.nodes[0].settle();
    }

    fn send(&self, cluster: &Cluster, lane: u64) {
        let (mut random, mut id) = (fastrand::Rng::with_seed(lane), lane);
        while !self.done.load(Relaxed) {
            pause(random.u64(0..80));
            id += LANES;
            let (order, n) = (json!({"id": id, "key": lane}).to_string(), random.usize(..3));
            if lane == 0 {
                cluster.nodes[0].drop_file(&format!("inbox/{id:09}.json"), order);
            } else {
                let (node, is_up) = (&cluster.nodes[n], self.is_up[n].read().unwrap());
                if !*is_up || !node.call("POST", &node.url("/in"), &[], order).is_ok_and(|answer| answer.status == 202)
                {
                    continue;
                }
            }
            self.acknowledged.lock().unwrap().insert(id);
        }
    }

    /// Returns how many sends were repeated.
    fn check(&self, cluster: &Cluster, pauses: usize) -> usize {
        let (acknowledged, destination) = (self.acknowledged.lock().unwrap(), cluster.destination());
        let mut repeats = 0;
        // What was published twice has two idempotency keys.
        let mut distinct = |path: &str, name: fn(&Exchange) -> String| {
            let (requests, mut keys) = (destination.at(path), BTreeMap::new());
            for request in &requests {
                let key = request.header("idempotency-key");
                assert_eq!(*keys.entry(name(request)).or_insert(key), key, "{} was published twice", name(request));
            }
            repeats += requests.len() - keys.len();
            keys.into_keys().collect::<BTreeSet<_>>()
        };
        let [orders, ordered] = ["/plain", "/ordered"].map(|path| distinct(path, |sent| sent.json()["id"].to_string()));
        let ticks = distinct("/tick", |sent| sent.path.clone());
        assert!(orders == ordered && ticks.len() > 2 && acknowledged.len() > 100);
        assert_eq!(
            acknowledged.iter().find(|id| !orders.contains(&id.to_string())),
            None,
            "an acknowledged order was lost"
        );
        assert_eq!(cluster.nodes[1].ledger(), format!("completed {}", 3 * orders.len() + 2 * ticks.len()));
        assert_eq!(
            cluster.database.query("SELECT (SELECT count(*) FROM pending) + (SELECT count(*) FROM messages)"),
            "0"
        );

        // An order that was not acknowledged has no place to keep.
        let arrivals: Vec<u64> =
            destination.at("/ordered").iter().map(|sent| sent.json()["id"].as_u64().unwrap()).collect();
        for lane in 0..LANES {
            let (mut seen, mut late) = (BTreeSet::new(), 0);
            for id in arrivals.iter().filter(|id| *id % LANES == lane && acknowledged.contains(id)) {
                let is_overtaken = seen.last().is_some_and(|last| *last > id);
                assert!(!seen.insert(id) || !is_overtaken, "{id} was overtaken");
                late += usize::from(is_overtaken);
            }
            // A node that is paused just as it writes a request finishes that when it wakes.
            assert!(late <= pauses, "{late} repeats came after later orders");
        }
        repeats
    }
}
