//! Pipeline components. Adding one is a typed config, whose comments are its reference, and a line in `LISTED`.

mod classify;
mod compression;
mod convert;
mod envelope;
mod flat_file;
mod hmac;
mod mime;
mod pgp;
mod read_table;
mod recode;
mod script;
mod smime;
mod split;
mod validate;
mod write_csv;
mod xlsx;

use std::sync::{Arc, LazyLock};

use arcstr::ArcStr;
use bytes::Bytes;
use expr::{TypedPath, Value};
use model::adapter::Kind;
use model::document::{Format, Secret, VariableScope};
use model::{Body, Name, Setup};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::View;

/// Every component that `use` can name, in the order of their stages.
pub fn kinds() -> &'static [Kind<Component>] {
    &LISTED.1
}

/// The same, each with the stage that it has unless its settings choose another.
pub fn kinds_with_stages() -> impl Iterator<Item = (PipelineStage, &'static Kind<Component>)> {
    LISTED.0.iter().copied().zip(kinds())
}

static LISTED: LazyLock<(Vec<PipelineStage>, Vec<Kind<Component>>)> = LazyLock::new(|| {
    use PipelineStage::{Any, Assemble, Decode, Disassemble, Encode};
    [
        kind(Decode, "decompress", compression::decompress),
        kind(Decode, "base64_decode", recode::base64_decode),
        kind(Decode, "transcode", recode::transcode),
        kind(Decode, "hmac_verify", hmac::verify),
        kind(Decode, "pgp_decrypt", pgp::decrypt),
        kind(Decode, "pgp_verify", pgp::verify),
        kind(Decode, "mime_decode", mime::decode),
        kind(Disassemble, "split", split::build),
        kind(Disassemble, "csv_to_json", read_table::csv_to_json),
        kind(Disassemble, "csv_to_xml", read_table::csv_to_xml),
        kind(Disassemble, "xlsx_to_json", xlsx::build),
        kind(Disassemble, "flat_file_to_xml", flat_file::to_xml),
        kind(Disassemble, "xml_to_json", convert::xml_to_json),
        kind(Any, "classify", classify::build),
        kind(Any, "validate", validate::build),
        kind(Any, "script", script::build),
        kind(Assemble, "json_to_csv", write_csv::from_json),
        kind(Assemble, "xml_to_csv", write_csv::from_xml),
        kind(Assemble, "xml_to_flat_file", flat_file::to_flat_file),
        kind(Assemble, "json_to_xml", convert::json_to_xml),
        kind(Assemble, "envelope", envelope::build),
        kind(Encode, "compress", compression::compress),
        kind(Encode, "base64_encode", recode::base64_encode),
        kind(Encode, "hmac_sign", hmac::sign),
        kind(Encode, "pgp_encrypt", pgp::encrypt),
        kind(Encode, "pgp_sign", pgp::sign),
        kind(Encode, "mime_encode", mime::encode),
        kind(Encode, "smime_encode", smime::build),
    ]
    .into_iter()
    .unzip()
});

/// The pipeline itself handles the settings that all components have, `label`, `when` and `message_type`.
pub struct Component {
    pub stage: PipelineStage,
    /// The error names the place in the message.
    pub(crate) apply: Box<Apply>,
    /// Whether it can take long even on a small message, and so must run off the I/O threads.
    pub(crate) slow: bool,
    /// Whether it can assign application variables.
    pub(crate) assigns_variables: bool,
}

type Apply = dyn Fn(&View) -> Result<Output, String> + Send + Sync;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, JsonSchema)]
pub enum PipelineStage {
    Decode,
    Disassemble,
    Any,
    Assemble,
    Encode,
}

pub(crate) enum Output {
    One(Emitted),
    /// Each item becomes a run of its own. They are asked for one at a time, and the same message must always give
    /// the same items, since after a crash the committed ones are skipped by their number.
    Items {
        count: u64,
        items: Box<dyn Iterator<Item = Emitted> + Send>,
    },
}

#[derive(Default)]
pub(crate) struct Emitted {
    pub body: Body,
    /// Set if the body is UTF-8 that the component wrote, to which its type's `encoding` is still to be applied.
    pub written: Option<Written>,
    /// Takes the place of the component's `message_type` setting.
    pub message_type: Option<Name>,
    pub variables: Vec<(Name, Value)>,
    /// Why this item fails by itself.
    pub error: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum Written {
    As(Format),
    AsItsType,
}

fn kind<C: DeserializeOwned + JsonSchema + 'static>(
    stage: PipelineStage,
    name: &'static str,
    build: fn(C, &Setup) -> Option<Component>,
) -> (PipelineStage, Kind<Component>) {
    let staged = move |built: Component| if built.stage == PipelineStage::Any { built.at(stage) } else { built };
    (stage, Kind::new(name, &[], move |config, setup| build(config, setup).map(staged).map(Arc::new)))
}

impl Component {
    fn new<O: Into<Output>>(apply: impl Fn(&View) -> Result<O, String> + Send + Sync + 'static) -> Component {
        let apply = Box::new(move |view: &View| apply(view).map(Into::into));
        Component { stage: PipelineStage::Any, apply, slow: false, assigns_variables: false }
    }

    /// For a component whose settings put it in another stage than the one that it is listed in.
    fn at(self, stage: PipelineStage) -> Component {
        Component { stage, ..self }
    }

    fn slow(self) -> Component {
        Component { slow: true, ..self }
    }
}

impl Output {
    /// A single one stays the same run.
    fn of(mut all: Vec<Emitted>) -> Output {
        match all.len() {
            1 => Output::One(all.remove(0)),
            count => Output::Items { count: count as u64, items: Box::new(all.into_iter()) },
        }
    }
}

impl Emitted {
    fn text(format: Format, utf8: impl Into<Bytes>) -> Emitted {
        let content_type = match format {
            Format::Xml => arcstr::literal!("application/xml"),
            Format::Json => arcstr::literal!("application/json"),
            Format::Csv => arcstr::literal!("text/csv; charset=utf-8"),
            Format::Txt | Format::Binary => arcstr::literal!("text/plain; charset=utf-8"),
        };
        Emitted { written: Some(Written::As(format)), ..Emitted::bytes(utf8, Some(content_type)) }
    }

    /// Text in whatever format its type has.
    fn any_text(utf8: impl Into<Bytes>) -> Emitted {
        Emitted { written: Some(Written::AsItsType), ..Emitted::bytes(utf8, None) }
    }

    /// With no `content_type`, the Message Type says what they are.
    fn bytes(bytes: impl Into<Bytes>, content_type: Option<ArcStr>) -> Emitted {
        Emitted { body: Body::new(bytes, content_type), ..Emitted::default() }
    }

    fn unchanged(view: &View) -> Emitted {
        Emitted { body: view.message.body.clone(), ..Emitted::default() }
    }

    fn assigning(mut self, variable: Option<&Name>, value: Option<&str>) -> Emitted {
        self.variables.extend(variable.map(|name| (name.clone(), value.map_or(Value::Missing, Value::text))));
        self
    }
}

impl From<Emitted> for Output {
    fn from(emitted: Emitted) -> Output {
        Output::One(emitted)
    }
}

/// A setting that names the variable which a component puts something in.
fn flow_variable(name: &str, setup: &Setup) -> Name {
    let found = setup.find("variables", &setup.application.variables, name);
    if found.is_some_and(|variable| variable.scope != VariableScope::Flow) {
        setup.problem(format!("`{name}` must have `scope: flow`, since each message has a value of its own"));
    }
    name.into()
}

/// An XPath or JSONPath setting, which has the prefixes of the message's type.
fn path(text: &str, setup: &Setup) -> Option<TypedPath> {
    setup.check(TypedPath::compile(&setup.fixed(text, expr::Place::Setting)?, setup.names.namespaces()))
}

/// Reads a key. A command that sends nothing leaves `${NAME}` in place of one that the environment lacks, and then it
/// is an error only to use it.
fn read_key<K>(text: &str, setup: &Setup, read: impl FnOnce(&str) -> Result<K, String>) -> Option<Result<K, String>> {
    match text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
        Some(name) => Some(Err(format!("there is no key, since the environment variable {name} was not set"))),
        None => setup.check(read(text)).map(Ok),
    }
}

fn private_key<'a>(key: &'a Option<Secret>, name: &str, setup: &Setup) -> Option<&'a str> {
    setup.check(key.as_ref().map(Secret::expose).ok_or(format!("the authentication `{name}` has no `private_key`")))
}

/// Declares a config that also has the settings of a CSV file. `flatten` would lose the places of their errors.
macro_rules! with_dialect {
    ($(#[$meta:meta])* struct $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($fields)*
            /// The character between CSV cells. If left out: comma, semicolon or tab, whichever the header uses.
            delimiter: Option<crate::formats::csv::Mark>,
            /// The character around a CSV cell that holds a delimiter or a line break. `"` if left out.
            quote: Option<crate::formats::csv::Mark>,
            /// Whether the first row of CSV names the columns. On if left out.
            header: Option<bool>,
            /// Lines to pass over at the start, such as a title. Blank lines count.
            #[serde(default)]
            skip_rows: usize,
        }

        impl $name {
            fn dialect(&self, setup: &model::Setup) -> crate::formats::csv::Dialect {
                let marks = crate::formats::csv::Marks::new(self.delimiter, self.quote, setup);
                crate::formats::csv::Dialect { marks, header: self.header.unwrap_or(true), skip_rows: self.skip_rows }
            }
        }
    };
}
use with_dialect;
