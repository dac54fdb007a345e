//! Runs one case of the XPath suite.

use std::sync::Arc;

use wharf_xslt::{Options, Outcome};
use xpath::Result;
use xpath::format::DecimalFormat;
use xpath::name::QName;
use xpath::syntax::Statics;
use xpath::value::{Item, Seq};

use crate::Verdict;
use crate::assertions::{Observed, judge};
use crate::catalog::{Case, evaluate, file, get, load_source, read_text};

pub fn run(case: &Case) -> Verdict {
    let test = case.child("test").expect("a test");
    let Ok(text) = file(test).map_or(Ok(test.string_value().into()), |uri| read_text(&uri)) else {
        return Verdict::LeftOut("its file is not in the archive".into());
    };
    let namespaces: Vec<(&str, &str)> =
        case.environment("namespace").filter_map(|node| get(node, "prefix").zip(get(node, "uri"))).collect();
    let mut statics = Statics {
        base_uri: test.base_uri(),
        compatible: case.needs("xpath-1.0-compatibility"),
        ..Statics::standard(&namespaces)
    };
    for base in case.environment("static-base-uri") {
        statics.base_uri = get(base, "uri").filter(|uri| *uri != "#UNDEFINED").map(Into::into);
    }
    if case.environment("collation").any(|collation| statics.collation(get(collation, "uri").unwrap_or("")).is_err()) {
        return Verdict::LeftOut("needs a collation of the suite's own".into());
    }
    for declared in case.environment("decimal-format") {
        let mut format = DecimalFormat::default();
        declared.attributes().for_each(|attribute| _ = format.set(attribute.local_name(), attribute.text()));
        let name = get(declared, "name").and_then(|name| crate::catalog::statics_at(declared).qname(name, "").ok());
        Arc::make_mut(&mut statics.decimal_formats).push((name, format));
    }
    let (context, variables) = match bindings(case, &statics) {
        Ok(found) => found,
        Err(error) if error.message().contains("No such file") => {
            return Verdict::LeftOut("its file is not in the archive".into());
        }
        Err(error) => return Verdict::Fail(format!("its environment: {error}")),
    };
    let result = evaluate(&text, statics.clone(), context.as_ref(), &variables, &case.files());
    let outcome = result.map(|value| Outcome { value, options: Options::fragment() });
    judge(case, &Observed { outcome, statics: Some(statics), ..Observed::default() })
}

type Variables = Vec<(QName, Seq)>;

fn bindings(case: &Case, statics: &Statics) -> Result<(Option<Item>, Variables)> {
    let (mut context, mut variables) = (None, Vec::new());
    let select = |node| evaluate(get(node, "select").unwrap_or("()"), statics.clone(), None, &[], &case.files());
    for source in case.environment("source") {
        match get(source, "role") {
            Some(".") => context = Some(load_source(source)?.into()),
            Some(role) => variables.push((QName::local(role.trim_start_matches('$')), load_source(source)?.into())),
            None => {}
        }
    }
    for item in case.environment("context-item") {
        context = select(item)?.into_first();
    }
    for parameter in case.environment("param") {
        variables.push((statics.qname(get(parameter, "name").unwrap_or(""), "")?, select(parameter)?));
    }
    Ok((context, variables))
}
