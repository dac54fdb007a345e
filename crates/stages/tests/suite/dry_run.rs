use model::adapter::{SendError, Trouble};
use model::{Entry, Status};

use crate::harness::*;

const SHOP: &str = "
    max_republishes: 5
    variables: { Count: { scope: application, default: 0 } }
    ports:
      In: { type: receive, adapter: { use: none }, adapter_message_type: Txt }
      Out:
        type: send
        adapter: { use: none }
        subscription: '{{Message.MessageType}} == \"Txt\"'
        solicit: { open_variables: { Count: '{{Variable.Count + 1}}' } }
        exception_message_type: Binary
      Again: { type: loopback, subscription: '{{Message.MessageType}} == \"Csv\"' }
      Failures: { type: 'null', subscription: '{{Error.StatusCode}} == 503' }";

fn summary(report: &Report) -> Vec<String> {
    report.runs.iter().map(|run| format!("{} {}", run.port, run.outcome.status)).collect()
}

#[test]
fn a_failed_send_takes_the_exception_path_and_a_stored_message_can_go_again() {
    let app = app(SHOP);
    let down = SendError { status_code: Some(503), ..SendError::new(Trouble::Passing, "down") };
    let start = Start::Received { port: "In".into(), payload: payload("x") };
    let report = DryRun::new(&app.0).run(start, &mut |_, _| Err(down.clone())).unwrap();
    assert_eq!(summary(&report), ["In completed", "Out exception", "Failures completed"]);
    assert_eq!(report.runs[2].parent, Some(report.runs[1].outcome.run));

    let message = report.runs[0].outcome.published.as_ref().unwrap().message.clone();
    let again = DryRun { variables: report.variables, ..DryRun::new(&app.0) };
    let start = Start::Entered { port: "Out".into(), message, entry: Entry::Outbound(0) };
    let report = again.run(start, &mut |_, _| Ok(payload(""))).unwrap();
    assert_eq!(
        (summary(&report), &*report.variables.get("Count").unwrap().to_text()),
        (vec!["Out completed".into()], "2")
    );
}

#[test]
fn a_cycle_ends() {
    let app = app(SHOP);
    let run = |most_runs, port: Option<&str>| {
        let start = Start::Published {
            message_type: "Csv".into(),
            payload: payload(""),
            variables: Default::default(),
            port: port.map(Into::into),
        };
        DryRun { most_runs, ..DryRun::new(&app.0) }.run(start, &mut |_, _| Ok(payload("")))
    };
    let whole = run(6, None).unwrap();
    assert_eq!((whole.runs.len(), whole.runs[5].outcome.status, whole.cut_short), (6, Status::Error, false));
    assert!(run(5, None).unwrap().cut_short);
    assert_eq!(summary(&run(5, Some("Out")).unwrap()), ["Out completed"]);
    assert_contains(&run(5, Some("Ot")).err().unwrap(), "did you mean `Out`?");
}
