//! The `schedule` adapter. Its calendar is tested beside its code, where time can be chosen.

use crate::harness::*;

fn ticking(settings: &str) -> String {
    format!(
        r#"
        constants: {{ Report: 'the "daily" one' }}
        ports:
          Clock: {{ type: receive, adapter: {{ use: schedule, {settings} }}, adapter_message_type: Failed }}
          Out: {{ type: send, subscription: "true", ordered: true, adapter: {{ use: http, url: $DEST/out, headers: {{ X-At: "{{{{Context.ScheduledAt}}}}" }} }} }}"#
    )
}

/// When each tick so far was due.
fn times(wharf: &Wharf, count: usize) -> Vec<jiff::Timestamp> {
    wharf.destination.wait("/out", count).iter().map(|tick| tick.header("x-at").parse().unwrap()).collect()
}

#[test]
fn ticks_keep_their_pace_and_carry_the_payload() {
    let wharf =
        Wharf::serve(&ticking("every: 100ms, time_zone: Asia/Kolkata, payload: { run: '{{Constant.Report}}' }"));
    for pair in times(&wharf, 5).windows(2) {
        let apart = pair[1].duration_since(pair[0]).as_millis();
        assert!(apart > 0 && apart % 100 == 0, "{pair:?}");
    }
    let tick = &wharf.destination.at("/out")[0];
    assert_eq!(tick.json(), json!({"run": "the \"daily\" one"}));
    assert!(tick.header("x-at").ends_with("+05:30"));
}

#[test]
fn restarts_and_saves_repeat_no_tick() {
    let wharf = Wharf::serve(&ticking("every: 1h, payload: first"));
    wharf.reach("completed 2");
    wharf.restart();
    wharf.save(&ticking("every: 1h, payload: second")).expect(200);
    pause(500);
    assert_eq!((wharf.settle().as_str(), wharf.destination.texts("/out")), ("completed 2", vec!["first".into()]));
}

#[test]
fn ticks_missed_while_the_server_was_down_collapse_into_one() {
    for rhythm in ["every: 1s", "cron: '* * * * * *'"] {
        let wharf = Wharf::serve(&ticking(rhythm));
        times(&wharf, 1);
        assert!(wharf.stop().success());
        pause(3100);
        let back = jiff::Timestamp::now();
        wharf.start();
        let times = eventually("a tick on time", || Some(times(&wharf, 1)).filter(|times| times.last() > Some(&back)));
        let gaps: Vec<_> = times.windows(2).map(|pair| pair[1].duration_since(pair[0]).as_secs()).collect();
        // The tick that is made up for is due one period after the last, and the rest of the gap has none.
        assert!(gaps[0] == 1 && gaps.iter().all(|gap| *gap > 0) && gaps.iter().any(|gap| *gap >= 3), "{gaps:?}");
    }
}

#[test]
fn even_the_first_tick_is_made_up_for() {
    let due = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 4).unwrap();
    let wharf = Wharf::serve(&ticking(&format!("cron: '{} * * *'", due.strftime("%-S %-M %-H"))));
    pause(500);
    assert!(wharf.stop().success());
    eventually("the tick to be missed", || (jiff::Timestamp::now() > due).then_some(()));
    wharf.start();
    assert_eq!(times(&wharf, 1), [due]);
}

#[test]
fn nothing_ticks_outside_the_dates() {
    let wharf = Wharf::serve(&ticking("every: 10ms, end_date: 2020-01-01"));
    pause(200);
    wharf.save(&ticking("every: 10ms, start_date: 2999-01-01")).expect(200);
    pause(200);
    assert_eq!(wharf.ledger(), "");
    wharf.save(&ticking("every: 10ms, start_date: 2020-01-01, end_date: 2999-01-01")).expect(200);
    times(&wharf, 2);
}

#[test]
fn wrong_settings_are_refused_when_saved() {
    Wharf::serve("").assert_adapters_refused(
        "type: receive",
        &[
            ("use: schedule", "`every` or `cron`"),
            ("use: schedule, every: 1s, cron: '* * * * *'", "not both"),
            ("use: schedule, every: 0s", "at least 10ms"),
            ("use: schedule, cron: '0 0 30 2 *'", "no date fits"),
            ("use: schedule, every: 1s, time_zone: Oslo", "Europe/Oslo"),
            ("use: schedule, every: 1s, start_date: 01/02/2030", "2030-01-31"),
            ("use: schedule, every: 1s, start_date: 2030-01-02, end_date: 2030-01-01", "before `start_date`"),
            ("use: schedule, every: 1s, daily_window: { from: '8:00', to: '25:00' }", "25:00"),
        ],
    );
}
