//! The suites' catalogues, and which of their cases apply to this processor.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use xpath::eval::{Context, Focus, load_document};
use xpath::name::{QName, words};
use xpath::syntax::{BasicScope, Statics, optimize, parse};
use xpath::tree::NodeRef;
use xpath::value::{Item, Seq};
use xpath::{Limits, Node, Result, uri};

pub const LIMITS: Limits = Limits { time: Duration::from_secs(30), memory: 1 << 30, depth: 20_000 };

pub struct Case {
    pub suite: &'static str,
    pub id: String,
    node: Node,
    catalog: Node,
}

pub fn cases(folder: &Path, suite: &'static str) -> Vec<Case> {
    let load = |uri: &str| load_document(read(uri), uri).ok()?.first_child_element();
    let catalog = load(&format!("file://{}/catalog.xml", folder.display())).expect("the catalogue");
    let mut cases = Vec::new();
    // The catalogues also list sets that the archives leave out.
    for set in children(catalog.borrow(), "test-set").filter_map(|set| load(&file(set)?)) {
        for case in children(set.borrow(), "test-case") {
            let id = format!("{suite}/{}/{}", get(set.borrow(), "name").unwrap_or(""), get(case, "name").unwrap_or(""));
            cases.push(Case { suite, id, node: case.owned(), catalog: catalog.clone() });
        }
    }
    cases
}

pub fn children<'a>(node: NodeRef<'a>, name: &'static str) -> impl Iterator<Item = NodeRef<'a>> {
    node.elements().filter(move |child| child.local_name() == name)
}

pub fn get<'a>(node: NodeRef<'a>, name: &str) -> Option<&'a str> {
    node.attribute("", name)
}

pub fn resolve(node: NodeRef<'_>, reference: &str) -> String {
    uri::resolve(&node.base_uri().unwrap_or_default(), reference)
}

/// The URI of an element's `file`.
pub fn file(node: NodeRef<'_>) -> Option<String> {
    get(node, "file").map(|file| resolve(node, file))
}

pub fn read(uri: &str) -> Result<Vec<u8>, String> {
    let path = uri.strip_prefix("file://").ok_or("only files can be read")?;
    std::fs::read(path.replace("%20", " ")).map_err(|error| error.to_string())
}

pub fn read_text(uri: &str) -> Result<String, String> {
    xpath::decode(&read(uri)?, None, true, None).map(Into::into).map_err(|error| error.to_string())
}

/// The usual prefixes, and those in scope in the catalogue.
pub fn statics_at(node: NodeRef<'_>) -> Statics {
    let namespaces: Vec<(&str, &str)> = node.namespaces().filter(|(prefix, _)| !prefix.is_empty()).collect();
    Statics { base_uri: node.base_uri(), ..Statics::standard(&namespaces) }
}

pub fn evaluate(
    text: &str,
    statics: Statics,
    context: Option<&Item>,
    variables: &[(QName, Seq)],
    host: &dyn xpath::eval::Host,
) -> Result<Seq> {
    let mut scope =
        BasicScope { statics: Arc::new(statics), variables: variables.iter().map(|(name, _)| name.clone()).collect() };
    let expr = optimize(parse(text, &mut scope)?);
    let mut cx = Context::new(host, LIMITS);
    variables.iter().enumerate().for_each(|(slot, (_, value))| cx.set(slot, value.clone()));
    expr.eval(&mut cx, context.map(Focus::on).unwrap_or_default())
}

impl Case {
    pub fn child(&self, name: &'static str) -> Option<NodeRef<'_>> {
        children(self.node.borrow(), name).next()
    }

    /// The children of the case's environment.
    pub fn environment(&self, name: &'static str) -> impl Iterator<Item = NodeRef<'_>> {
        let own = self.child("environment");
        let shared = self
            .node
            .borrow()
            .parent()
            .into_iter()
            .chain([self.catalog.borrow()])
            .flat_map(|holder| children(holder, "environment"));
        let named = own
            .and_then(|own| get(own, "ref"))
            .and_then(|wanted| shared.into_iter().find(|known| get(*known, "name") == Some(wanted)));
        named.or(own).into_iter().flat_map(move |environment| children(environment, name))
    }

    /// The kind, value and wanted truth of each dependency, the case's own first.
    fn dependencies(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let holders = self.node.borrow().lineage().take(2);
        let all = holders.flat_map(|holder| {
            children(holder, "dependency").chain(children(holder, "dependencies").flat_map(NodeRef::elements))
        });
        all.map(|node| {
            (
                get(node, "type").unwrap_or(node.local_name()),
                get(node, "value").unwrap_or(""),
                get(node, "satisfied") != Some("false"),
            )
        })
    }

    pub fn needs(&self, feature: &str) -> bool {
        self.dependencies().any(|dependency| dependency == ("feature", feature, true))
    }

    fn spec(&self) -> &str {
        self.dependencies().find(|(kind, ..)| *kind == "spec").map_or("", |(_, value, _)| value)
    }

    /// The earliest version that the case is for.
    pub fn level(&self) -> &'static str {
        match self.spec() {
            _ if self.suite == "xpath" => "XPath 3.1",
            spec if spec.starts_with("XSLT10") => "XSLT 1.0",
            spec if spec.starts_with("XSLT20") => "XSLT 2.0",
            _ => "XSLT 3.0",
        }
    }

    pub fn unmet_dependency(&self) -> Option<String> {
        let current = |spec: &str| {
            matches!(spec, "XP31" | "XSLT30")
                || spec.ends_with('+') && (spec.starts_with("XP") || spec.starts_with("XSLT"))
        };
        if !self.spec().is_empty() && !words(self.spec()).any(current) {
            return Some("for XQuery or an earlier version only".into());
        }
        if let Some((kind, value, wanted)) =
            self.dependencies().find(|(kind, value, wanted)| provides(kind, value) != *wanted)
        {
            let value = if kind == "feature" { value } else { "" };
            return Some(format!("needs {}{kind} {value}", if wanted { "" } else { "the absence of " }));
        }
        if self
            .environment("source")
            .any(|source| get(source, "validation").is_some_and(|validation| validation != "skip"))
        {
            return Some("needs a source that a schema has typed".into());
        }
        self.environment("collection").next().map(|_| "needs collections".into())
    }

    /// What the case may read: files, and the URIs that its environment stands in for.
    pub fn files(&self) -> Files {
        let declared = self.environment("source").chain(self.environment("resource"));
        Files(declared.filter_map(|node| Some((resolve(node, get(node, "uri")?), node.owned()))).collect())
    }
}

/// The optional features and choices of this processor, in the catalogues' terms.
fn provides(kind: &str, value: &str) -> bool {
    const FEATURES: &str = "higherOrderFunctions higher_order_functions namespace-axis namespace_axis serialization infoset-dtd dtd \
        arbitraryPrecisionDecimal simple-uca-fallback backwards_compatibility built_in_derived_types disabling_output_escaping \
        dynamic_evaluation XPath_3.1 XSD_1.1 HTML4 HTML5 xpath-1.0-compatibility streaming-fallback";
    match kind {
        "feature" => words(FEATURES).any(|feature| feature == value),
        "language" | "default-language" | "languages_for_numbering" | "default_language_for_numbering" => value == "en",
        "xml-version" => words(value).any(|version| matches!(version, "1.0" | "1.0:5+")),
        "xsd-version" => value == "1.1",
        "unicode-normalization-form" => value != "FULLY-NORMALIZED",
        "calendar" | "supported_calendars_in_date_formatting_functions" => matches!(value, "AD" | "ISO"),
        "format-integer-sequence" => "Αα١①⑴⒈".contains(value),
        "combinations_for_numbering" => {
            value.contains("DIGIT ONE")
                && ["CIRCLED", "PARENTHESIZED", "FULL STOP"].iter().any(|kind| value.contains(kind))
        }
        "on-multiple-match" => value == "recover",
        "default_html_version" => value == "5",
        "unicode-version" | "available_documents" | "ordinal_scheme_name" | "ignore_doc_failure" => false,
        _ => true,
    }
}

pub struct Files(Vec<(String, Node)>);

impl xpath::eval::Host for Files {
    fn read(&self, uri: &str) -> Result<Vec<u8>, String> {
        match self.0.iter().find(|(known, _)| known == uri) {
            Some((_, node)) => source_bytes(node.borrow()),
            None => read(uri),
        }
    }
}

pub fn source_bytes(source: NodeRef<'_>) -> Result<Vec<u8>, String> {
    let content = children(source, "content").next().map(|content| content.string_value());
    // The catalogue has decoded inline content already, whatever encoding that declares.
    file(source).map_or_else(
        || Ok(format!("\u{FEFF}{}", content.unwrap_or_default().trim_start()).into_bytes()),
        |uri| read(&uri),
    )
}

pub fn load_source(source: NodeRef<'_>) -> Result<Node> {
    let uri = get(source, "uri").map(|uri| resolve(source, uri)).filter(|uri| !uri.starts_with("file:"));
    load_document(source_bytes(source), &uri.or(file(source)).unwrap_or_else(|| resolve(source, "")))
}
