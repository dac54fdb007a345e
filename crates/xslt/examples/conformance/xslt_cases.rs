//! Runs one case of the XSLT suite.

use std::cell::RefCell;

use wharf_xslt::{Host, Input, Outcome, Start, Stylesheet};
use xpath::name::{QName, ns};
use xpath::tree::NodeRef;
use xpath::value::Seq;
use xpath::{Error, Result};

use crate::Verdict;
use crate::assertions::{Observed, judge};
use crate::catalog::{Case, Files, LIMITS, children, evaluate, file, get, load_source, read_text, resolve, statics_at};

struct Recorder {
    files: Files,
    messages: RefCell<Vec<Seq>>,
    documents: RefCell<Vec<(String, Outcome)>>,
}

impl Host for Recorder {
    fn read(&self, uri: &str) -> Result<Vec<u8>, String> {
        xpath::eval::Host::read(&self.files, uri)
    }

    fn message(&self, content: &Seq) {
        self.messages.borrow_mut().push(content.clone());
    }

    fn result_document(&self, uri: &str, result: Outcome) -> Result<(), String> {
        self.documents.borrow_mut().push((uri.into(), result));
        Ok(())
    }
}

pub fn run(case: &Case) -> Verdict {
    let test = case.child("test").expect("a test");
    if children(test, "package").chain(case.environment("package")).next().is_some() {
        return Verdict::LeftOut("needs packages".into());
    }
    if case
        .environment("collation")
        .any(|collation| statics_at(test).collation(get(collation, "uri").unwrap_or("")).is_err())
    {
        return Verdict::LeftOut("needs a collation of the suite's own".into());
    }
    let mut sheets = children(test, "stylesheet").chain(case.environment("stylesheet"));
    let Some(uri) = sheets.find(|sheet| get(*sheet, "role") != Some("secondary")).and_then(file) else {
        return Verdict::LeftOut("needs a stylesheet that the source names".into());
    };
    let files = [Some(uri.clone())].into_iter().chain(case.environment("source").map(file)).flatten();
    if files.into_iter().any(|uri| crate::catalog::read(&uri).is_err()) {
        return Verdict::LeftOut("its file is not in the archive".into());
    }
    let host = Recorder { files: case.files(), messages: RefCell::default(), documents: RefCell::default() };
    let prepared = prepare(case, test, &uri, &host);
    if prepared.as_ref().is_err_and(|error| error.message() == "xsl:package is not supported") {
        return Verdict::LeftOut("needs packages".into());
    }
    let outcome =
        prepared.as_ref().map_err(Error::clone).and_then(|(sheet, input)| sheet.evaluate(input.clone(), &host));
    let (messages, documents) = (host.messages.take(), host.documents.take());
    let serialize =
        || prepared.as_ref().map_err(Error::clone).and_then(|(sheet, input)| sheet.transform(input.clone(), &host));
    judge(case, &Observed { outcome, messages, documents, serialize: Some(&serialize), statics: None })
}

fn prepare(case: &Case, test: NodeRef<'_>, uri: &str, host: &Recorder) -> Result<(Stylesheet, Input)> {
    let name = |node: NodeRef<'_>| statics_at(node).qname(get(node, "name").unwrap_or(""), "");
    let select = |node: NodeRef<'_>, context| {
        evaluate(get(node, "select").unwrap_or("."), statics_at(node), context, &[], &host.files)
    };
    let mut input = Input { limits: LIMITS, ..Input::default() };
    for parameter in case.environment("param").chain(children(test, "param")) {
        input.parameters.push((name(parameter)?, select(parameter, None)?));
    }
    let text = read_text(uri).map_err(|cause| Error::new("XTSE0165", cause))?;
    let sheet = Stylesheet::compile_with(&text, uri, host, &input.parameters)?;
    if let Some(source) = case.environment("source").find(|source| get(*source, "role") == Some(".")) {
        let has_document = file(source).is_some() || source.elements().next().is_some();
        let document = has_document.then(|| load_source(source)).transpose()?.map(Into::into);
        input.context =
            evaluate(get(source, "select").unwrap_or("."), statics_at(source), document.as_ref(), &[], &host.files)?
                .into_first();
    }
    let output = children(test, "output").next();
    input.output_uri = Some(resolve(test, output.and_then(|output| get(output, "file")).unwrap_or("main.xml")))
        .filter(|uri| !uri.ends_with("#absent"));
    input.build_tree = output.and_then(|output| get(output, "tree")).map(|tree| tree == "yes");
    for start in test.elements().filter(|child| child.local_name().starts_with("initial-")) {
        let values = children(start, "param").map(|parameter| select(parameter, None)).collect::<Result<Vec<Seq>>>()?;
        for (parameter, value) in
            children(start, "param").zip(&values).filter(|_| start.local_name() != "initial-function")
        {
            input.template_parameters.push((name(parameter)?, value.clone(), get(parameter, "tunnel") == Some("yes")));
        }
        input.start = match start.local_name() {
            "initial-template" => Start::Template(name(start)?),
            "initial-function" => Start::Function(name(start)?, values),
            _ => {
                let mode = match get(start, "name") {
                    Some("#default") => None,
                    Some("#unnamed") => Some(QName::new("xsl", ns::XSL, "unnamed")),
                    _ => Some(name(start)?),
                };
                Start::Mode(mode, get(start, "select").map(|_| select(start, None)).transpose()?)
            }
        };
    }
    Ok((sheet, input))
}
