//! Checks a result against a case's assertions.

use wharf_xslt::{Options, Outcome, Output};
use xpath::eval::NoHost;
use xpath::functions::regex::Regex;
use xpath::name::{QName, collapse, is_blank};
use xpath::syntax::Statics;
use xpath::tree::{NodeRef, XmlOptions, parse_xml_with};
use xpath::value::{Item, Seq};
use xpath::{Error, NodeKind, Result};

use crate::Verdict;
use crate::catalog::{Case, LIMITS, evaluate, file, get, read, read_text, resolve, statics_at};

pub struct Observed<'a> {
    pub outcome: Result<Outcome>,
    pub messages: Vec<Seq>,
    pub documents: Vec<(String, Outcome)>,
    /// Runs the case again, straight into the serializer.
    pub serialize: Option<&'a dyn Fn() -> Result<Output>>,
    pub statics: Option<Statics>,
}

impl Default for Observed<'_> {
    fn default() -> Self {
        let outcome = Ok(Outcome { value: Seq::Empty, options: Options::fragment() });
        Observed { outcome, messages: Vec::new(), documents: Vec::new(), serialize: None, statics: None }
    }
}

pub fn judge(case: &Case, observed: &Observed<'_>) -> Verdict {
    check(case.child("result").and_then(|result| result.elements().next()).expect("an assertion"), observed)
}

fn rank(verdict: &Verdict) -> u8 {
    match verdict {
        Verdict::Pass => 0,
        Verdict::OtherCode(_) => 1,
        _ => 2,
    }
}

fn check(assertion: NodeRef<'_>, observed: &Observed<'_>) -> Verdict {
    let parts = || assertion.elements().map(|part| check(part, observed));
    let within = |outcome: Outcome| {
        assertion
            .elements()
            .map(move |part| check(part, &Observed { outcome: Ok(outcome.clone()), ..Observed::default() }))
    };
    let best = |verdicts: &mut dyn Iterator<Item = Verdict>| {
        verdicts.min_by_key(rank).unwrap_or(Verdict::Fail(format!("nothing for {}", assertion.local_name())))
    };
    match (assertion.local_name(), &observed.outcome) {
        ("all-of", _) => parts().max_by_key(rank).unwrap_or(Verdict::Pass),
        ("any-of", _) => best(&mut parts()),
        ("not", Ok(_)) if rank(&best(&mut parts())) == 2 => Verdict::Pass,
        ("error", Err(error)) => expect_error(assertion, error),
        ("error" | "assert-serialization-error", _) => match observed.text() {
            Err(error) if observed.serialize.is_some() || assertion.local_name() != "error" => {
                expect_error(assertion, &error)
            }
            _ => Verdict::Fail(format!(
                "expected error {}, got {}",
                get(assertion, "code").unwrap_or(""),
                observed.show()
            )),
        },
        ("assert-message", _) => best(
            &mut observed
                .messages
                .iter()
                .flat_map(|value| within(Outcome { value: value.clone(), options: Options::fragment() })),
        ),
        (_, Err(error)) => Verdict::Fail(error.to_string()),
        ("assert-result-document", _) => {
            let wanted = get(assertion, "uri").unwrap_or("");
            let named = observed
                .documents
                .iter()
                .filter(|(uri, _)| *uri == resolve(assertion, wanted) || uri.ends_with(&format!("/{wanted}")));
            best(&mut named.flat_map(|(_, outcome)| within(outcome.clone())))
        }
        (name, Ok(outcome)) => match holds(assertion, &outcome.value, observed) {
            Ok(true) => Verdict::Pass,
            Ok(false) => Verdict::Fail(difference(name, &expected_text(assertion).unwrap_or_default(), observed)),
            Err(error) => Verdict::Fail(format!("{name}: {error}")),
        },
    }
}

/// Shows both sides from shortly before where they part.
fn difference(name: &str, expected: &str, observed: &Observed<'_>) -> String {
    let actual = if name.contains("serialization") { observed.text().unwrap_or_default() } else { observed.show() };
    let expected = if name == "assert-xml" { without_prolog(expected) } else { expected }.replace("\r\n", "\n");
    let start = expected.chars().zip(actual.chars()).take_while(|(a, b)| a == b).count().saturating_sub(40);
    let part = |text: &str| text.chars().skip(start).take(220).collect::<String>();
    format!("{name} {} GOT {}", part(&expected), part(&actual))
}

fn expect_error(assertion: NodeRef<'_>, error: &Error) -> Verdict {
    match get(assertion, "code").unwrap_or("*") {
        code if code == "*" || code.rsplit(['}', ':']).next() == Some(error.code()) => Verdict::Pass,
        // Refusing a whole feature is not the error that the case is about.
        code if error.code() == "XPST0017"
            || error.message().ends_with("is not supported") && !code.starts_with("XTSE") =>
        {
            Verdict::Fail(format!("expected {code}, got {error}"))
        }
        code => Verdict::OtherCode(format!("expected {code}, got {error}")),
    }
}

fn expected_text(assertion: NodeRef<'_>) -> Result<String> {
    let text = match (file(assertion), get(assertion, "encoding")) {
        (Some(uri), Some(encoding)) => read(&uri).and_then(|bytes| {
            xpath::decode(&bytes, Some(encoding), false, None).map(Into::into).map_err(|error| error.to_string())
        }),
        (Some(uri), None) => read_text(&uri),
        (None, _) => Ok(assertion.string_value().into()),
    };
    text.map_err(|cause| Error::new("FODC0002", cause))
}

fn holds(assertion: NodeRef<'_>, value: &Seq, observed: &Observed<'_>) -> Result<bool> {
    let text = expected_text(assertion)?;
    let ask = |test: &str| {
        let statics = observed.statics.clone().unwrap_or_else(|| statics_at(assertion));
        evaluate(
            test,
            statics,
            value.first().filter(|_| value.len() == 1),
            &[(QName::local("result"), value.clone())],
            &NoHost,
        )?
        .truth()
    };
    match assertion.local_name() {
        "assert" => ask(&text),
        "assert-true" | "assert-false" => {
            Ok(matches!(&**value, [Item::Boolean(truth)] if *truth == (assertion.local_name() == "assert-true")))
        }
        "assert-empty" => Ok(value.is_empty()),
        "assert-count" => ask(&format!("count($result) = {text}")),
        "assert-eq" => {
            ask(&format!("count($result) = 1 and (deep-equal(data($result), ({text})) or $result = ({text}))"))
        }
        "assert-deep-eq" => ask(&format!("deep-equal($result, ({text}))")),
        "assert-type" => ask(&format!("$result instance of {text}")),
        "assert-permutation" => ask(&format!(
            "let $all := ({text}) return count($all) = count($result) and (every $one in $all satisfies
                count($all[deep-equal(., $one)]) = count($result[deep-equal(., $one)]))"
        )),
        "assert-string-value" => {
            let actual = value.iter().map(Item::string).collect::<Vec<_>>().join(" ");
            // The XSLT suite normalizes by default, and the XPath suite only on request.
            let normalize = get(assertion, "normalize-space").map_or(observed.statics.is_none(), |flag| flag == "true");
            Ok(if normalize { collapse(&actual) == collapse(&text) } else { actual == text })
        }
        "assert-xml" => same_xml(&text, &as_xml(value)?, get(assertion, "ignore-prefixes") == Some("true")),
        "assert-serialization" => {
            let (expected, actual) = (text.replace("\r\n", "\n"), observed.text()?);
            Ok(expected.trim() == actual.trim()
                || get(assertion, "method") == Some("xml") && same_xml(&expected, &actual, false)?)
        }
        "serialization-matches" => {
            Regex::new(&text, get(assertion, "flags").unwrap_or(""))?.is_match(&observed.text()?)
        }
        // Warnings are not reported, and "not" arrives here only when its assertion held.
        _ => Ok(false),
    }
}

fn as_xml(value: &Seq) -> Result<String> {
    Outcome { value: value.clone(), options: Options::fragment() }
        .serialize(LIMITS)
        .map(|output| String::from_utf8_lossy(&output.bytes).into())
}

impl Observed<'_> {
    fn text(&self) -> Result<String> {
        let output = self.serialize.map_or_else(|| self.outcome.clone()?.serialize(LIMITS), |serialize| serialize())?;
        let text = xpath::decode(&output.bytes, Some(&output.encoding), false, None);
        let mark = if output.bytes.starts_with("\u{FEFF}".as_bytes()) { "\u{FEFF}" } else { "" };
        text.map(|text| format!("{mark}{text}")).map_err(|error| Error::new("SERE0008", error.to_string()))
    }

    fn show(&self) -> String {
        let shown =
            self.outcome.clone().map(|outcome| as_xml(&outcome.value).unwrap_or_else(|_| outcome.value.describe()));
        shown.unwrap_or_else(|error| error.to_string())
    }
}

fn without_prolog(text: &str) -> &str {
    let text = text.trim_start_matches('\u{FEFF}');
    let text =
        text.trim_start().strip_prefix("<?xml ").and_then(|rest| rest.split_once("?>")).map_or(text, |(_, rest)| rest);
    text.trim_start().strip_prefix("<!DOCTYPE").and_then(|rest| rest.split_once('>')).map_or(text, |(_, rest)| rest)
}

fn same_xml(expected: &str, actual: &str, ignore_prefixes: bool) -> Result<bool> {
    let parse = |text: &str| {
        let options = XmlOptions { fragment: true, ..XmlOptions::default() };
        parse_xml_with(without_prolog(text).trim_matches(xpath::name::is_space), options)
            .map_err(|error| Error::new("FODC0006", error.to_string()))
    };
    Ok(same_node(parse(expected)?.borrow(), parse(actual)?.borrow(), ignore_prefixes))
}

/// Compares names, prefixes, attributes in any order, and children. Unused namespace declarations do not count.
fn same_node(a: NodeRef<'_>, b: NodeRef<'_>, ignore_prefixes: bool) -> bool {
    let counts = |child: &NodeRef<'_>| {
        a.kind() != NodeKind::Document || child.kind() != NodeKind::Text || !is_blank(child.text())
    };
    let same = |(a, b)| same_node(a, b, ignore_prefixes);
    a.kind() == b.kind()
        && a.is(b.uri(), b.local_name())
        && (ignore_prefixes || a.prefix() == b.prefix())
        && a.text() == b.text()
        && a.attributes().count() == b.attributes().count()
        && a.attributes().all(|mine| b.attributes().any(|theirs| same((mine, theirs))))
        && a.children().filter(counts).count() == b.children().filter(counts).count()
        && a.children().filter(counts).zip(b.children().filter(counts)).all(same)
}
