//! Sets what a case expects against what happened.

use std::path::Path;

use anyhow::Result;
use expr::Value;
use model::document::{PortKind, Text};
use model::{Body, Message, Status};
use stages::dry_run::{Record, Report};
use stages::{Port, Revision};

use super::cases::{self, Answer, Case, Expected, Failure};
use super::compare;

/// Each is a few lines for the user.
pub fn differences(case: &Case, report: &Report, revision: &Revision, folder: &Path) -> Result<Vec<String>> {
    let mut found = failures(&case.failures, report);
    for port in revision.ports.values().filter(|port| port.kind != PortKind::Receive) {
        let expected = case.expect.get(&port.name).map_or(&[][..], Vec::as_slice);
        let actual: Vec<_> =
            report.runs.iter().filter_map(|record| passed_on(record, port).map(|message| (record, message))).collect();
        if actual.len() != expected.len() {
            found.push(format!("{}: expected {} message(s), got {}", port.name, expected.len(), actual.len()));
            let surplus = actual.iter().skip(expected.len()).take(3);
            found.extend(surplus.map(|(_, message)| format!("+ {}", compare::start_of(&text_of(message, revision)))));
        }
        for (position, (expected, (record, message))) in expected.iter().zip(actual).enumerate() {
            let mut own =
                body(cases::bytes(&expected.body, &expected.file, folder)?, &expected.contains, message, revision);
            own.extend(envelope(expected, record, message, report, revision));
            found.extend(own.into_iter().map(|what| format!("{}, message {}: {what}", port.name, position + 1)));
        }
    }
    if let Some(expected) = &case.answer {
        found.extend(answer(expected, report, revision, folder)?.into_iter().map(|what| format!("the answer: {what}")));
    }
    Ok(found)
}

/// What a send port sent, a null port dropped, or a loopback published.
fn passed_on<'a>(record: &'a Record, port: &Port) -> Option<&'a Message> {
    let completed = Some(&record.outcome).filter(|outcome| outcome.status == Status::Completed && !outcome.split);
    let message = match port.kind {
        PortKind::Send => record.sent.as_ref().map(|sent| &sent.message),
        _ => completed.map(|outcome| &outcome.message),
    };
    message.filter(|_| record.port == port.name)
}

fn failures(expected: &[Failure], report: &Report) -> Vec<String> {
    let mut actual: Vec<_> =
        report.runs.iter().filter_map(|record| Some((record, record.outcome.error.as_ref()?))).collect();
    let mut found = vec![];
    for wanted in expected {
        let fits = |(record, error): &(&Record, &String)| {
            record.port == wanted.port
                && wanted.status.is_none_or(|status| status == record.outcome.status)
                && wanted.error.as_ref().is_none_or(|part| error.contains(&part.0))
        };
        match actual.iter().position(fits) {
            Some(position) => drop(actual.remove(position)),
            None => {
                let status = wanted.status.map(|status| format!(" as {status}")).unwrap_or_default();
                let error = wanted.error.as_ref().map(|part| format!(" with {:?}", part.0)).unwrap_or_default();
                found.push(format!("{}: expected a run to fail{status}{error}", wanted.port));
            }
        }
    }
    let unexpected = actual.iter().take(10);
    found.extend(
        unexpected.map(|(record, error)| format!("{}: a run ended as {}: {error}", record.port, record.outcome.status)),
    );
    found
}

fn envelope(
    expected: &Expected,
    record: &Record,
    message: &Message,
    report: &Report,
    revision: &Revision,
) -> Vec<String> {
    let mut found = vec![];
    let message_type = message.envelope.message_type.as_deref();
    found.extend(expected.message_type.as_ref().and_then(|wanted| unequal("the type", wanted, message_type)));
    let destination = record.sent.as_ref().map_or("", |sent| &sent.destination);
    if let Some(wanted) = expected.destination.as_ref().filter(|wanted| !destination.ends_with(&wanted.0)) {
        found.push(format!("the destination {destination:?} does not end with {:?}", wanted.0));
    }
    for (name, wanted) in &expected.variables {
        let actual = revision.variable(name, message, &report.variables);
        found.extend(unequal(
            &format!("the variable {name}"),
            &Value::from_json(wanted).to_text(),
            Some(&actual.to_text()),
        ));
    }
    found
}

fn answer(expected: &Answer, report: &Report, revision: &Revision, folder: &Path) -> Result<Vec<String>> {
    let Some(actual) = &report.answer else { return Ok(vec!["the caller got none".into()]) };
    let message = Message { body: Body::new(actual.bytes.clone(), actual.content_type.clone()), ..Message::default() };
    let mut found = body(cases::bytes(&expected.body, &expected.file, folder)?, &expected.contains, &message, revision);
    let status = actual.context.get(":status");
    found.extend(expected.status.and_then(|wanted| unequal("the status", &wanted.to_string(), status)));
    for (name, wanted) in &expected.headers {
        let stated = actual.content_type.as_deref().filter(|_| name.eq_ignore_ascii_case("content-type"));
        found.extend(unequal(
            &format!("the header {name}"),
            wanted,
            stated.or(actual.context.get(&name.to_lowercase())),
        ));
    }
    Ok(found)
}

fn body(expected: Option<Vec<u8>>, contains: &Option<Text>, message: &Message, revision: &Revision) -> Vec<String> {
    let (text, mut found) = (text_of(message, revision), vec![]);
    if let Some(expected) = expected.filter(|expected| expected != message.body.bytes()) {
        found.extend(match (xpath::decode(&expected, None, true, None), decode(message, revision)) {
            (Ok(expected), Some(actual)) => {
                compare::diff(&expected, &actual).map(|diff| format!("the body differs (- expected, + actual)\n{diff}"))
            }
            _ => {
                Some(format!("the body differs: expected {} bytes, got {}", expected.len(), message.body.bytes().len()))
            }
        });
    }
    let missing = contains.as_ref().filter(|part| !text.contains(&part.0));
    found.extend(missing.map(|part| format!("{:?} is not in the body: {}", part.0, compare::start_of(&text))));
    found
}

fn decode(message: &Message, revision: &Revision) -> Option<String> {
    let known = message.envelope.message_type.as_ref().and_then(|name| revision.message_type(name).ok());
    message.body.text(true, known.and_then(|known| known.encoding.as_deref())).ok().map(Into::into)
}

fn text_of(message: &Message, revision: &Revision) -> String {
    decode(message, revision).unwrap_or_else(|| String::from_utf8_lossy(message.body.bytes()).into())
}

fn unequal(what: &str, expected: &str, actual: Option<&str>) -> Option<String> {
    (Some(expected) != actual).then(|| format!("{what} is {:?}, not {expected:?}", actual.unwrap_or_default()))
}
