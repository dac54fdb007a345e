//! `xslt` maps.

use std::sync::Arc;

use expr::{Syntax, Template, Value};
use model::document::{self, Format};
use model::{Body, Limits, Name, Setup};
use xpath::tree::{Sink, TreeBuilder};
use xpath::value::Decimal;
use xslt::{Host, Input, Item, Method, QName, Seq, Stylesheet};

use super::Mapper;
use crate::View;
use crate::effort::{Allowance, attempt};
use crate::files::{Files, shown};
use crate::message_type::MessageType;

const NAMESPACE: &str = "urn:wharf";

struct XsltMap {
    name: Name,
    stylesheet: Stylesheet,
    parameters: Vec<QName>,
    bindings: Vec<Template>,
    files: Arc<Files>,
}

struct Compiling<'a> {
    map: &'a str,
    files: &'a Files,
    setup: &'a Setup<'a>,
}

struct Running<'a> {
    map: &'a str,
    files: &'a Files,
    view: &'a View<'a>,
    allowance: Allowance,
}

/// What a stylesheet can include or read: the Application's maps and schemas.
pub(crate) fn readable_files(application: &document::Application) -> Files {
    let mut files = Files::default();
    application.maps.iter().for_each(|(name, map)| files.add(name, map.file.as_deref(), &map.code));
    application.schemas.iter().for_each(|(name, schema)| files.add(name, schema.file.as_deref(), &schema.code));
    files
}

pub(super) fn compile(
    name: &Name,
    written: &document::Map,
    files: &Arc<Files>,
    setup: &Setup,
) -> Option<Box<dyn Mapper>> {
    let bindings = super::bindings(written, setup);
    let address = &files.iter().find(|file| file.name == *name)?.address;
    let host = Compiling { map: name, files, setup };
    host.note_clock(&written.code);
    let compiled = Stylesheet::compile(&written.code, address, &host).map_err(|error| shown(&error.to_string()));
    let stylesheet = setup.at("code").check(compiled)?;
    let parameters = written.bindings.keys().filter_map(|key| {
        let declared = stylesheet.parameters().find(|name| name.borrow().local == key);
        let known = stylesheet.parameters().map(|name| name.borrow().local);
        let unknown = || format!("the stylesheet has no xsl:param `{key}`; {}", model::suggest(key, known));
        setup.at("bindings").at(key).check(declared.cloned().ok_or_else(unknown))
    });
    let parameters = parameters.collect();
    Some(Box::new(XsltMap { name: name.clone(), stylesheet, parameters, bindings, files: files.clone() }))
}

/// Runs a stylesheet by itself, for `wharf transform`. `input` is XML or JSON.
pub fn transform(
    (code, address): (&str, &str),
    input: &str,
    parameters: &[(String, String)],
    limits: &Limits,
    host: &dyn Host,
) -> Result<Vec<u8>, String> {
    let values: Vec<_> = parameters
        .iter()
        .map(|(name, text)| {
            (QName::from_expanded(name).unwrap_or_else(|| QName::local(name)), Item::untyped(text.as_str()).into())
        })
        .collect();
    let stylesheet = Stylesheet::compile_with(code, address, host, &values).map_err(|error| error.to_string())?;
    let tree = Syntax::of(input).parse(input, limits.nesting).map_err(|error| format!("the input {error}"))?;
    let limits = xslt::Limits { time: limits.run_time, ..Default::default() };
    let output = stylesheet.transform(Input { parameters: values, limits, ..Input::new(tree) }, host);
    output.map(|output| output.bytes).map_err(|error| error.to_string())
}

impl Mapper for XsltMap {
    fn apply(&self, view: &View, target: &MessageType) -> Result<Body, String> {
        let (limits, size) = (view.limits(), view.message.body.bytes().len());
        let mut parameters = vec![];
        // A missing value leaves the parameter its default.
        for (name, value) in self.parameters.iter().zip(super::bound(&self.bindings, view)?) {
            if !value.is_missing() {
                parameters.push((name.clone(), to_sequence(&value, true, limits.nesting)?));
            }
        }
        let context = match view.format() {
            Format::Xml | Format::Json if size > 0 => view.tree()?,
            _ => {
                let mut document = TreeBuilder::document(None);
                document.text(&view.text()?);
                document.finish()
            }
        };
        let output = attempt(limits.run_time, size, |allowance| {
            let limits = xslt::Limits { time: allowance.left(), ..Default::default() };
            let input = Input {
                parameters: parameters.clone(),
                limits,
                now: view.around.now.try_into().ok(),
                ..Input::new(context.clone())
            };
            let output =
                self.stylesheet.transform(input, &Running { map: &self.name, files: &self.files, view, allowance });
            let output = output.map_err(|error| shown(&error.to_string()));
            // Running out of time in a function is not an error that `xsl:try` may hide.
            if allowance.is_spent() { Err(allowance.refusal()) } else { output }
        })?;
        if target.format == Format::Json && !matches!(output.method, Method::Json | Method::Text | Method::Adaptive) {
            return Err(format!(
                "{} is JSON, so the stylesheet needs `xsl:output` with the method json or text",
                target.name
            ));
        }
        let body = match output.encoding.eq_ignore_ascii_case("utf-8") {
            true => target.write(String::from_utf8(output.bytes).map_err(|error| error.to_string())?)?,
            false => {
                let content_type = arcstr::format!("{}; charset={}", target.format.media_type(), output.encoding);
                Body::new(output.bytes, Some(content_type))
            }
        };
        super::well_formed(body, target, view, "stylesheet")
    }
}

impl Compiling<'_> {
    fn note_clock(&self, code: &str) {
        if ["current-date", "current-time", "DateCurrent"].iter().any(|name| code.contains(name)) {
            self.setup.names.reads_clock();
        }
    }
}

impl Host for Compiling<'_> {
    fn read(&self, address: &str) -> Result<Vec<u8>, String> {
        self.note_clock(&self.files.find(address)?.code);
        read(self.files, address)
    }

    fn has_function(&self, name: &QName, arity: usize) -> bool {
        let functions = &self.setup.application.functions;
        name.is(NAMESPACE, "body") && arity == 0
            || function_for(name, self.map, |name| functions.contains_key(name)).is_some()
    }
}

impl Host for Running<'_> {
    fn read(&self, address: &str) -> Result<Vec<u8>, String> {
        read(self.files, address)
    }

    fn has_function(&self, name: &QName, arity: usize) -> bool {
        let functions = &self.view.around.revision.functions;
        name.is(NAMESPACE, "body") && arity == 0 || function_for(name, self.map, |name| functions.has(name)).is_some()
    }

    fn call(&self, name: &QName, arguments: &[Seq]) -> Result<Seq, String> {
        if name.is(NAMESPACE, "body") && arguments.is_empty() {
            return Ok(self.view.text()?.as_ref().into());
        }
        let argument = |sequence: &Seq| match sequence.first() {
            // What stands in for a .NET method gets the text of the first node, as that method did.
            None if name.uri != NAMESPACE => Ok(Value::text("")),
            Some(Item::Node(node)) if name.uri != NAMESPACE => Ok(Value::text(node.string_value())),
            _ => to_value(sequence),
        };
        let arguments: Vec<_> = arguments.iter().map(argument).collect::<Result<_, _>>()?;
        let functions = &self.view.around.revision.functions;
        let function = function_for(name, self.map, |name| functions.has(name)).unwrap_or_default();
        to_sequence(&functions.call_within(self.allowance, &function, &arguments)?, false, self.view.limits().nesting)
    }
}

/// The custom function that answers a call. Besides `wharf:name()`, that is a call to a script or an assembly of
/// another processor. Maps often have different scripts of one name, so a function for this map alone comes first.
fn function_for(name: &QName, map: &str, exists: impl Fn(&str) -> bool) -> Option<String> {
    let is_foreign = !name.uri.starts_with("http://www.w3.org/");
    let own = (is_foreign && name.uri != NAMESPACE).then(|| format!("{map}_{}", name.local));
    own.into_iter().chain(is_foreign.then(|| name.local.to_string())).find(|function| exists(function))
}

/// With a byte order mark, since the text is UTF-8 by now whatever it declares.
fn read(files: &Files, address: &str) -> Result<Vec<u8>, String> {
    Ok(["\u{feff}", &files.find(address)?.code].concat().into_bytes())
}

/// With `untyped`, a single value takes whatever type its parameter declares.
fn to_sequence(value: &Value, untyped: bool, max_depth: usize) -> Result<Seq, String> {
    let item = |value: &Value| -> Result<Item, String> {
        Ok(match value {
            Value::Tree(tree) => tree.node(max_depth)?.into(),
            Value::Boolean(boolean) => (*boolean).into(),
            Value::List(_) => Syntax::Json.parse(&value.to_json(max_depth)?, max_depth)?.into(),
            other if untyped => Item::untyped(other.to_text().as_ref()),
            Value::Number(digits) => match (digits.parse::<i64>(), Decimal::parse(digits)) {
                (Ok(whole), _) => whole.into(),
                (_, Some(exact)) => exact.into(),
                _ => digits.parse().unwrap_or(f64::NAN).into(),
            },
            other => other.to_text().as_ref().into(),
        })
    };
    value.items().iter().map(item).collect()
}

fn to_value(sequence: &[Item]) -> Result<Value, String> {
    let value = |item: &Item| match item {
        Item::Node(node) => Ok(Value::from_node(node, None)),
        Item::Boolean(boolean) => Ok(Value::Boolean(*boolean)),
        Item::Map(_) | Item::Array(_) | Item::Function(_) => {
            let options = xslt::Options { method: Some(Method::Json), ..Default::default() };
            let json = xslt::Outcome { value: item.clone().into(), options }.serialize(Default::default());
            let json = json.map_err(|error| error.to_string())?.bytes;
            Ok(Value::body(Syntax::Json, &String::from_utf8_lossy(&json), None))
        }
        _ => Ok(item
            .shortest_decimal()
            .map_or_else(|| Value::text(item.string()), |number| Value::Number(number.to_string().into()))),
    };
    match sequence {
        [] => Ok(Value::Missing),
        [only] => value(only),
        all => all.iter().map(value).collect::<Result<_, _>>().map(Value::List),
    }
}
