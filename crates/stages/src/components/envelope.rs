//! `envelope`.

use expr::{Place, Syntax, Template, TypedPath};
use model::Setup;
use model::document::{Format, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use xpath::tree::NodeRef;

use super::split::{item_of, select_nodes};
use super::{Component, Emitted, PipelineStage, path};
use crate::View;
use crate::formats::json::{Builder, JsonText};

/// Puts the body in an envelope, or takes it out of one. Wrapping belongs to the Assemble stage, and unwrapping to
/// Disassemble.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// `wrap` if left out.
    action: Option<Action>,
    /// The SOAP version. Unwrapping takes either if this and `path` are left out.
    format: Option<Soap>,
    /// To wrap in something else than SOAP: an XML or JSON template that holds `{{Message.Body}}`.
    template: Option<Text>,
    /// To unwrap something else than SOAP: XPath or JSONPath to the one value to keep.
    path: Option<Text>,
    /// An XML template for what goes in the SOAP header.
    header: Option<Text>,
    /// A template for the `action` in the content type of SOAP 1.2. For 1.1, give the adapter a `SOAPAction` header.
    soap_action: Option<Text>,
    /// Unwrap a SOAP Fault like any other body. By default it fails the run, with the fault's code and reason.
    #[serde(default)]
    keep_faults: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Wrap,
    Unwrap,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Soap {
    Soap11,
    Soap12,
}

pub(super) fn build(config: Config, setup: &Setup) -> Option<Component> {
    let (wraps, format) = (config.action != Some(Action::Unwrap), config.format);
    let misplaced = [
        ("template", config.template.is_some() && (!wraps || format.is_some()), "wrapping with no `format`"),
        ("path", config.path.is_some() && (wraps || format.is_some()), "unwrapping with no `format`"),
        ("header", config.header.is_some() && (!wraps || format.is_none()), "wrapping in SOAP"),
        (
            "soap_action",
            config.soap_action.is_some() && (!wraps || format != Some(Soap::Soap12)),
            "wrapping in SOAP 1.2",
        ),
        ("keep_faults", config.keep_faults && (wraps || config.path.is_some()), "unwrapping SOAP"),
    ];
    for (key, _, purpose) in misplaced.into_iter().filter(|(_, is_misplaced, _)| *is_misplaced) {
        setup.at(key).problem(format!("`{key}` is only for {purpose}"));
    }
    let template = |key: &str, text: &Option<Text>| text.as_ref().map(|text| setup.at(key).template(text));
    Some(match (wraps, format, &config.template, &config.path) {
        (true, Some(soap), ..) => {
            let (header, action) = (template("header", &config.header), template("soap_action", &config.soap_action));
            Component::new(move |view| soap.wrap(view, header.as_ref(), action.as_ref()))
        }
        (true, None, Some(text), _) => {
            let (syntax, template) = (Syntax::of(text), setup.at("template").template(text));
            let (place, format) =
                if syntax == Syntax::Xml { (Place::Xml, Format::Xml) } else { (Place::Json, Format::Json) };
            Component::new(move |view| well_formed(Emitted::text(format, template.render(view, place)?), syntax, view))
        }
        (true, None, None, _) => return setup.check(Err("wrapping needs a `format` or a `template`")),
        (false, _, _, Some(text)) => {
            let path = path(text, &setup.at("path"))?;
            Component::new(move |view| take_out(view, &path)).at(PipelineStage::Disassemble)
        }
        (false, ..) => {
            Component::new(move |view| unwrap(view, format, config.keep_faults)).at(PipelineStage::Disassemble)
        }
    })
}

impl Soap {
    fn namespace(self) -> &'static str {
        match self {
            Soap::Soap11 => "http://schemas.xmlsoap.org/soap/envelope/",
            Soap::Soap12 => "http://www.w3.org/2003/05/soap-envelope",
        }
    }

    fn wrap(self, view: &View, header: Option<&Template>, action: Option<&Template>) -> Result<Emitted, String> {
        let mut text = format!("<soap:Envelope xmlns:soap=\"{}\">", self.namespace());
        if let Some(header) = header {
            text.extend(["<soap:Header>", &header.render(view, Place::Xml)?, "</soap:Header>"]);
            let so_far = format!("{text}</soap:Envelope>");
            Syntax::Xml.parse(&so_far, view.limits().nesting).map_err(|error| format!("the `header` {error}"))?;
        }
        let body = (!view.message.body.bytes().is_empty()).then(|| view.tree_as(Syntax::Xml)).transpose()?;
        let root = body.and_then(|tree| tree.first_child_element()).map(|root| root.to_xml());
        text.extend(["<soap:Body>", &root.unwrap_or_default(), "</soap:Body></soap:Envelope>"]);
        let content_type = match (self, action.map(|action| action.render(view, Place::Header)).transpose()?) {
            (Soap::Soap11, _) => arcstr::literal!("text/xml; charset=utf-8"),
            (Soap::Soap12, None) => arcstr::literal!("application/soap+xml; charset=utf-8"),
            (Soap::Soap12, Some(action)) => {
                arcstr::format!("application/soap+xml; charset=utf-8; action={}", super::mime::quoted(&action))
            }
        };
        Ok(Emitted::bytes(text, Some(content_type)))
    }
}

fn take_out(view: &View, path: &TypedPath) -> Result<Emitted, String> {
    let tree = view.tree()?;
    let is_array =
        !path.text.contains(['*', '?']) && path.for_type(&tree, None).select(&tree).is_ok_and(|found| found.array);
    match &select_nodes(path, &tree, view)?[..] {
        items if is_array => Ok(Emitted::text(Format::Json, JsonText.array(items.iter().map(xpath::Node::to_json)))),
        [only] => Ok(item_of(only)),
        found => Err(format!("`{}` finds {} values, but an envelope holds one", path.text, found.len())),
    }
}

fn unwrap(view: &View, wanted: Option<Soap>, keep_faults: bool) -> Result<Emitted, String> {
    let tree = view.tree_as(Syntax::Xml)?;
    let root = tree.borrow().elements().next().ok_or("the body has no root element")?;
    let mut versions =
        [Soap::Soap11, Soap::Soap12].into_iter().filter(|soap| wanted.is_none_or(|wanted| wanted == *soap));
    let namespace =
        versions.find(|soap| root.is(soap.namespace(), "Envelope")).map(Soap::namespace).ok_or_else(|| {
            let version = wanted.map_or("", |soap| if soap == Soap::Soap11 { " 1.1" } else { " 1.2" });
            format!(
                "the root element {} in the namespace {:?} is not a SOAP{version} envelope",
                root.local_name(),
                root.uri()
            )
        })?;
    let body = root.elements().find(|child| child.is(namespace, "Body")).ok_or("the SOAP envelope has no Body")?;
    let mut contents = body.elements();
    match (contents.next(), contents.next()) {
        (None, _) => Ok(Emitted::text(Format::Xml, "")),
        (Some(fault), _) if fault.is(namespace, "Fault") && !keep_faults => {
            let part = |names: [&str; 2]| {
                let found = fault.subtree().find(|part| names.contains(&part.local_name()));
                found.map(NodeRef::string_value).unwrap_or_default().trim().chars().take(500).collect::<String>()
            };
            Err(format!(
                "the message is a SOAP Fault: {}: {}",
                part(["faultcode", "Value"]),
                part(["faultstring", "Text"])
            ))
        }
        (Some(only), None) => Ok(item_of(&only.owned())),
        (Some(_), Some(_)) => Err("the SOAP Body holds several elements; use `split`, or give a `path` to one".into()),
    }
}

fn well_formed(emitted: Emitted, syntax: Syntax, view: &View) -> Result<Emitted, String> {
    let parsed = emitted.body.tree(syntax, None, view.limits().nesting);
    parsed.map(|_| emitted).map_err(|error| format!("in the template's output, {error}"))
}
