//! Rate limits, service windows and backup adapters.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use crate::delivery::to_out;
use crate::harness::*;

#[test]
fn a_rate_limit_spaces_a_burst_and_a_save_lifts_it() {
    let wharf = Wharf::serve(&to_out("rate_limit: 10"));
    let began = Instant::now();
    in_parallel(12, 12, |id| wharf.order(id));
    wharf.destination.wait("/out", 12);
    assert!(began.elapsed() > Duration::from_millis(1100));

    wharf.save(&to_out("rate_limit: 0.001")).expect(200);
    (12..15).for_each(|id| _ = wharf.order(id));
    wharf.reach("waiting 3, completed 27");
    wharf.save(&to_out("")).expect(200);
    assert_eq!(wharf.settle(), "completed 30");
    wharf.save(&to_out("rate_limit: 0")).refused(422, "`rate_limit` is from");
}

#[test]
fn messages_wait_until_the_service_window_opens() {
    let window = |from: i64, to: i64| {
        let local = |seconds| {
            let time = Timestamp::now() + SignedDuration::from_secs(seconds);
            time.in_tz("Asia/Kathmandu").unwrap().strftime("%H:%M:%S").to_string()
        };
        to_out(&format!(
            "service_window: {{ from: '{}', to: '{}', time_zone: Asia/Kathmandu }}",
            local(from),
            local(to)
        ))
    };
    let wharf = Wharf::serve(&window(3600, -3600));
    wharf.order(1);
    pause(700);
    assert_eq!(wharf.ledger(), "waiting 1, completed 1");
    let opens_at = || wharf.get("/applications/Shop/ports").json()["items"][1]["opens_at"].clone();
    assert!(opens_at().as_str().unwrap().parse::<Timestamp>().unwrap() > Timestamp::now());

    wharf.save(&window(2, 3600)).expect(200);
    assert_eq!((wharf.settle().as_str(), opens_at()), ("completed 2", Value::Null));

    wharf.save(&window(-3600, 2)).expect(200);
    eventually("the window to close", || opens_at().is_string().then_some(()));
    pause(1500);
    wharf.order(2);
    pause(300);
    assert_eq!(wharf.ledger(), "waiting 1, completed 3");
    wharf.save(&to_out("service_window: { from: '8 am', to: '17:00' }")).refused(422, "not a time like 08:00");
}

#[test]
fn the_backup_adapter_gets_what_the_first_gave_up_on() {
    let wharf =
        Wharf::serve(&to_out("retry: { count: 2, interval: 10ms }, backup_adapter: { use: http, url: $DEST/backup }"));
    wharf.destination.answer(|request| match (request.path.as_str(), request.json()["id"].as_u64().unwrap()) {
        ("/out", 1) => (400, ()),
        ("/out", 2) | (_, 3) => (503, ()),
        _ => (200, ()),
    });
    (0..4).for_each(|id| _ = wharf.order(id));
    assert_eq!(wharf.settle(), "completed 7, error 1");
    let attempts = |path| (0..4).map(move |id| (path, id));
    let count =
        |(path, id): (&str, u64)| wharf.destination.at(path).iter().filter(|sent| sent.json()["id"] == id).count();
    assert_eq!(attempts("/out").chain(attempts("/backup")).map(count).collect::<Vec<_>>(), [1, 1, 3, 3, 0, 1, 1, 3]);
    let steps = wharf.run("port=Out&promoted.Id=1")["steps"].to_string();
    assert!(steps.contains("400") && steps.contains("/backup"), "{steps}");

    wharf.destination.answer(|_| (200, ()));
    wharf.act(&wharf.run("status=error"), "resume", &Value::Null).expect(200);
    assert_eq!((wharf.settle().as_str(), count(("/out", 3))), ("completed 8", 4));
}
