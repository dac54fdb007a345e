//! `script`.

use std::borrow::Cow;

use expr::{Template, Value};
use indexmap::IndexMap;
use model::document::Format;
use model::{Json, Name, Setup};
use rquickjs::object::Accessor;
use rquickjs::{Ctx, Function, Object, TypedArray};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted, Output};
use crate::View;
use crate::effort::attempt;
use crate::formats::json::{Builder, from_value};
use crate::functions::Functions;
use crate::javascript::{Code, Fault, JsValues, to_json_text, to_value};

/// Runs JavaScript that defines `process(message, settings)` and returns an array of messages. One message goes on in
/// the same run, several are a split, and none ends the run as completed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// The JavaScript.
    code: String,
    /// Where `code` is read from, relative to the YAML file.
    file: Option<String>,
    /// What the script gets as `settings`. Text among them is a template.
    #[serde(default)]
    settings: IndexMap<String, Json>,
}

enum Setting {
    Fixed(Value),
    Template(Template),
}

pub(super) fn build(config: Config, setup: &Setup) -> Option<Component> {
    let file = config.file.as_deref().unwrap_or("script").into();
    let code = Code { name: arcstr::literal!("process"), text: config.code.into(), file };
    Functions::unchecked(setup).check(&code, &setup.at("code"));
    let settings = config.settings.iter().map(|(name, value)| match value {
        Json::String(text) => (name.clone(), Setting::Template(setup.at("settings").at(name).template(text))),
        other => (name.clone(), Setting::Fixed(Value::from_json(other))),
    });
    let settings: Vec<_> = settings.collect();
    let component = Component::new(move |view| {
        let values = settings.iter().map(|(name, setting)| match setting {
            Setting::Fixed(value) => Ok((name.as_str(), value.clone())),
            Setting::Template(template) => Ok((name.as_str(), template.value(view)?)),
        });
        let values: Vec<_> = values.collect::<Result<_, String>>()?;
        attempt(view.limits().run_time, view.message.body.bytes().len(), |allowance| {
            let sandbox = &view.around.revision.functions.sandbox;
            sandbox.run(&code, allowance, |ctx, process| run(ctx, process, view, &values).map(Output::of))
        })
    });
    Some(Component { assigns_variables: true, ..component })
}

fn run<'js>(
    ctx: &Ctx<'js>,
    process: Function<'js>,
    view: &View,
    settings: &[(&str, Value)],
) -> Result<Vec<Emitted>, Fault> {
    let (js, depth) = (JsValues(ctx), view.limits().nesting);
    let object = |entries: &mut dyn Iterator<Item = (&str, Value)>| -> Result<_, Fault> {
        let entries = entries.map(|(name, value)| Ok((Cow::from(name), from_value(&js, &value, depth)?)));
        Ok(js.object(entries.collect::<Result<Vec<_>, String>>()?.into_iter())?)
    };
    let (message, envelope) = (Object::new(ctx.clone())?, &view.message.envelope);
    let body = view.text().ok().map(|text| js.text(&text)).transpose()?;
    match &body {
        Some(body) => message.set("body", body.clone())?,
        // Only a script that reads it needs the body to be text.
        None => {
            let cause = view.text().err().unwrap_or_default();
            let refuse = move |ctx: Ctx<'js>| Err::<(), _>(rquickjs::Exception::throw_type(&ctx, &cause));
            message.prop("body", Accessor::from(refuse))?
        }
    }
    let bytes = view.message.body.bytes().clone();
    message.prop("bytes", Accessor::from(cached_bytes(bytes)))?;
    message.set("messageType", envelope.message_type.as_deref())?;
    let variables = view.around.revision.variables.keys();
    let variables: Vec<_> = variables.map(|name| (name.as_str(), view.variable(name))).collect();
    message.set("variables", object(&mut variables.iter().cloned())?)?;
    let context = envelope.context.iter().map(|(name, _)| (name, view.context(name)));
    message.set("context", object(&mut { context })?)?;

    let returned: rquickjs::Value = process.call((message, object(&mut settings.iter().cloned())?))?;
    let wanted = "`process` must return an array of `{ body, messageType, variables }`";
    let returned = returned.into_array().ok_or(wanted.to_owned())?;
    let limit = view.limits().split_items;
    if returned.as_object().get::<_, f64>("length")? > limit as f64 {
        return Err(format!("it returned more messages than the `split_items` limit of {limit}").into());
    }
    let mut size = 0;
    let emit = |item: rquickjs::Result<rquickjs::Value<'js>>| -> Result<Emitted, Fault> {
        let item = item?.into_object().ok_or(wanted.to_owned())?;
        let mut emitted = new_body(ctx, item.get("body")?, body.as_ref(), view)?;
        size += emitted.body.bytes().len() as u64;
        crate::formats::check_size(size, view.limits())?;
        emitted.message_type = item.get::<_, Option<String>>("messageType")?.map(Name::from);
        for entry in item.get::<_, Option<Object>>("variables")?.iter().flat_map(Object::props::<String, _>) {
            let (name, value) = entry?;
            let value = to_value(ctx, value, depth)?;
            // One that was only passed along keeps what JavaScript cannot hold, such as the digits of `1.10`.
            let before = to_value(ctx, from_value(&js, &view.variable(&name), depth)??, depth)?;
            emitted.variables.extend((value != before).then(|| (name.into(), value)));
        }
        Ok(emitted)
    };
    returned.iter().map(emit).collect()
}

/// A getter that copies the bytes only if they are asked for, and only once.
fn cached_bytes<'js>(
    bytes: bytes::Bytes,
) -> impl Fn(Ctx<'js>, rquickjs::function::This<Object<'js>>) -> rquickjs::Result<TypedArray<'js, u8>> {
    move |ctx, message| {
        if let Some(made) = message.0.get("_bytes")? {
            return Ok(made);
        }
        let made = TypedArray::new_copy(ctx, &bytes[..])?;
        message.0.prop("_bytes", rquickjs::object::Property::from(made.clone())).map(|()| made)
    }
}

fn new_body<'js>(
    ctx: &Ctx<'js>,
    body: rquickjs::Value<'js>,
    received: Option<&rquickjs::Value<'js>>,
    view: &View,
) -> Result<Emitted, Fault> {
    if body.is_undefined() || Some(&body) == received {
        return Ok(Emitted::unchanged(view));
    }
    if let Some(bytes) = body.as_object().and_then(Object::as_typed_array::<u8>) {
        let each: rquickjs::Result<Vec<u8>> = (0..bytes.len() as u32).map(|at| bytes.as_object().get(at)).collect();
        return Ok(Emitted::bytes(each?, None));
    }
    Ok(match body.as_string() {
        Some(text) => Emitted::any_text(text.to_string()?),
        None => Emitted::text(Format::Json, to_json_text(ctx, body)?),
    })
}
