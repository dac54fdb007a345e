//! The stock pipelines, and those made of stock components.

use indexmap::IndexMap;
use model::Json;
use serde_json::{Map, json};

use super::filter::among;
use super::types::{JSON, TEXT, Type, UNTYPED};
use super::{Builder, given};
use crate::names::{label, quoted, short, word};
use crate::report::Notes;
use crate::sources::Component;
use crate::xml::{self, Element, root_name};

/// A component is repeated for each type only up to this many.
const MOST_TYPES: usize = 100;

#[derive(Default)]
pub struct Converted {
    pub name: String,
    pub components: Vec<Json>,
    /// For each promotion that a message inherits from an envelope or a header, expressions that may give its value.
    pub inherited: IndexMap<String, Vec<String>>,
    /// Whether messages come out of it with a type.
    pub classifies: bool,
}

impl Builder<'_> {
    /// Converts each `.btp` as it is written, whether or not a port uses it.
    pub fn add_pipelines(&mut self) {
        let (plan, sources) = (self.plan, self.sources);
        for source in sources.pipelines.all.iter().filter(|it| plan.projects.contains(&it.project)) {
            let mut notes = Notes::default();
            let converted = self.components(&source.content, &source.file, &mut notes);
            let name = self.share_pipeline(short(&source.full_name), converted.components);
            notes.remarks.extend(name.as_ref().map(|name| format!("It is the pipeline {name}.")));
            let is_first = name.as_ref().filter(|name| !self.lines.contains_key(&("pipelines", name.to_string())));
            self.report(
                ("pipelines", is_first.unwrap_or(&source.file)),
                "Pipeline",
                &source.full_name,
                &source.file,
                notes,
            );
        }
    }

    /// A pipeline with no components needs no name.
    pub fn share_pipeline(&mut self, wanted: &str, components: Vec<Json>) -> Option<String> {
        let pipeline = (!components.is_empty()).then(|| json!({ "components": components }))?;
        Some(self.share("pipelines", &label(wanted), pipeline.to_string(), pipeline))
    }

    /// The pipeline that a port names, with the settings in its `data`.
    pub fn pipeline(&mut self, reference: Element, data: &str, notes: &mut Notes) -> Converted {
        let (name, mut from) = (reference.attribute("Name"), self.plan.file);
        let stock = Some(name.trim_start_matches("Microsoft.BizTalk.DefaultPipelines."));
        let stock =
            stock.filter(|it| ["", "XMLReceive", "XMLTransmit", "PassThruReceive", "PassThruTransmit"].contains(it));
        let mut components = match stock {
            Some("XMLReceive") => {
                vec![Component { name: "Microsoft.BizTalk.Component.XmlDasmComp".into(), ..Component::default() }]
            }
            Some("XMLTransmit") => {
                vec![Component { name: "Microsoft.BizTalk.Component.XmlAsmComp".into(), ..Component::default() }]
            }
            Some(_) => vec![],
            None if let Some(position) = self.sources.pipelines.find(name, from) => {
                from = &self.sources.pipelines.all[position].file;
                self.sources.pipelines.all[position].content.clone()
            }
            None => {
                notes.block(match name.starts_with("Microsoft.") {
                    true => {
                        format!("The pipeline {name} has no counterpart. Put one together from Wharf's components.")
                    }
                    false => format!(
                        "The pipeline {name} is not among the files. Add its .btp and project, and import again."
                    ),
                });
                vec![]
            }
        };
        match given(data).map(xml::parse) {
            Some(Ok(data)) => apply_settings(Element::of(&data), &mut components),
            Some(Err(cause)) => notes.block(format!("Its pipeline settings cannot be read. {cause}")),
            None => {}
        }
        Converted { name: short(name).into(), ..self.components(&components, from, notes) }
    }

    fn components(&mut self, components: &[Component], from: &str, notes: &mut Notes) -> Converted {
        let mut out = Converted::default();
        for component in components {
            let kind = component.name.split(',').next().unwrap_or("");
            match kind.strip_prefix("Microsoft.BizTalk.Component.").unwrap_or("") {
                "XmlDasmComp" | "FFDasmComp" if out.classifies => notes.differ(
                    "BizTalk picked one of several disassemblers by probing each message. Only the first is used: give each kind of file a port.",
                ),
                "XmlDasmComp" => self.disassemble_xml(component, from, &mut out, notes),
                "FFDasmComp" => self.disassemble_flat_file(component, from, &mut out, notes),
                "FFAsmComp" => self.assemble_flat_file(component, from, &mut out, notes),
                "XmlAsmComp" => {
                    if !component.get("EnvelopeDocSpecNames").is_empty() || !component.get("XmlAsmProcessingInstructions").is_empty() {
                        notes.block("Its XML assembler adds an envelope or processing instructions. Use `envelope` with a `template`.");
                    }
                    if let Some(charset) = given(component.get("TargetCharset")) {
                        out.components.push(json!({ "use": "transcode", "to": charset }));
                    }
                }
                "XmlValidator" => self.validate(component.get("DocumentSpecName"), from, &mut out, notes),
                "JsonDecoder" => {
                    let [root, namespace] = ["RootNode", "RootNodeNamespace"].map(|name| given(component.get(name)));
                    let known = self.types.by_root.get(&root_name(namespace.unwrap_or(""), root.unwrap_or("")));
                    let unqualified = namespace.map(|_| !known.is_some_and(|known| known.is_qualified));
                    out.components.push(json!({ "use": "json_to_xml", "root": root, "namespace": namespace, "unqualified": unqualified }));
                }
                "JsonEncoder" => self.encode_json(component, &mut out, notes),
                "PartyRes" => notes.differ("Parties are not resolved."),
                "MIME_SMIME_Decoder" => {
                    notes.differ("Its MIME decoder keeps the first part. It does not decrypt, and checks no signature.");
                    out.components.push(json!({ "use": "mime_decode", "parts": "first" }));
                }
                "MIME_SMIME_Encoder" if component.is_on("EnableEncryption") || !["", "0", "NoSign"].contains(&component.get("SignatureType")) => {
                    notes.block("Its MIME encoder signs or encrypts. Add `smime_encode`, with the certificates as authentications.")
                }
                "MIME_SMIME_Encoder" => out.components.push(json!({ "use": "mime_encode" })),
                _ => notes.block(format!("The pipeline component {kind} is .NET code. Replace it with components or a `script`.")),
            }
        }
        out
    }

    fn disassemble_xml(&mut self, component: &Component, from: &str, out: &mut Converted, notes: &mut Notes) {
        let listed = format!("{}|{}", component.get("DocumentSpecNames"), component.get("EnvelopeSpecNames"));
        let listed: Vec<_> =
            listed.split('|').filter_map(given).filter_map(|name| self.schema(name, from, notes)).collect();
        let is_listed = |known: &Type| listed.iter().any(|(schema, _)| known.schema.as_ref() == Some(schema));
        let (any_document, any_envelope) =
            (component.get("DocumentSpecNames").is_empty(), component.get("EnvelopeSpecNames").is_empty());
        let types = self.types.by_root.iter();
        let types: Vec<_> = types
            .filter(|(_, it)| is_listed(it) || if it.body.is_some() { any_envelope } else { any_document })
            .collect();
        let roots: Map<_, _> = types.iter().map(|(root, known)| (root.to_string(), json!(known.name))).collect();
        let is_strict = !component.is_on("AllowUnrecognizedMessage");
        if is_strict && any_document && !self.has_every_schema() {
            notes.differ("Some of the application's schemas are not among the files, so XML with an unknown root passes as Untyped.");
        }
        let required = (is_strict && (!any_document || self.has_every_schema())).then_some(true);
        let classify = (!roots.is_empty()).then(|| json!({ "use": "classify", "roots": roots, "required": required }));
        out.components.extend(classify.clone());
        let envelopes: Vec<_> = types.iter().filter_map(|(_, known)| Some((known, known.body.as_ref()?))).collect();
        // Envelopes may hold each other, in an order that only the message knows.
        for _ in 0..envelopes.len().min(3) {
            for (known, body) in &envelopes {
                let split = json!({ "use": "split", "when": is_type(&known.name), "path": format!("{body}/*"), "message_type": UNTYPED });
                out.components.push(split);
            }
            out.components.extend(classify.clone());
        }
        for (known, _) in envelopes {
            for (name, _) in &known.promotions {
                out.inherited.entry(name.clone()).or_default().push(format!("Promoted.{}.{name}", known.name));
            }
        }
        self.plain_type(UNTYPED);
        out.classifies = true;
        if component.is_on("ValidateDocument") {
            self.validate(component.get("DocumentSpecNames"), from, out, notes);
        }
    }

    /// Whether the binding file lists no schema that is missing.
    fn has_every_schema(&self) -> bool {
        let tracked = self.plan.binding.all("ModuleRefCollection/ModuleRef/TrackedSchemas/Schema");
        let is_there =
            |schema: &Element| self.sources.schemas.find(schema.attribute("FullName"), self.plan.file).is_some();
        !self.types.schemas.is_empty() && tracked.iter().all(is_there)
    }

    fn disassemble_flat_file(&mut self, component: &Component, from: &str, out: &mut Converted, notes: &mut Notes) {
        out.classifies = true;
        let Some(name) = given(component.get("DocumentSpecName")) else {
            return notes.block("Its flat file disassembler names no document schema.");
        };
        let Some((schema, known)) = self.schema(name, from, notes) else { return };
        let [header, trailer] =
            ["HeaderSpecName", "TrailerSpecName"].map(|key| self.schema(given(component.get(key))?, from, notes));
        let promotions =
            header.as_ref().and_then(|(_, known)| known.as_ref()).map_or(&[][..], |known| &known.promotions);
        let variable = header.as_ref().filter(|_| component.is_on("PreserveHeader") || !promotions.is_empty());
        let variable = variable.map(|(schema, _)| self.header_variable(schema));
        for (name, path) in promotions {
            let value =
                format!("Variable.{}.XPath({})", variable.as_deref().unwrap_or(""), quoted(&format!("string({path})")));
            out.inherited.entry(name.clone()).or_default().push(value);
        }
        if component.is_on("RecoverableInterchangeProcessing") {
            notes.differ(
                "A record that does not fit the schema fails the whole file. After that, documents fail one by one.",
            );
        }
        out.components.push(json!({
            "use": "flat_file_to_xml",
            "schema": schema,
            "header_schema": header.map(|(schema, _)| schema),
            "trailer_schema": trailer.map(|(schema, _)| schema),
            "header_variable": variable,
            "message_type": known.map(|known| known.name),
        }));
        if component.is_on("ValidateDocumentStructure") {
            out.components.push(json!({ "use": "validate", "schema": schema }));
        }
    }

    fn assemble_flat_file(&mut self, component: &Component, from: &str, out: &mut Converted, notes: &mut Notes) {
        let keys = ["DocumentSpecName", "HeaderSpecName", "TrailerSpecName"];
        let [body, header, trailer] = keys.map(|key| self.schema(given(component.get(key))?, from, notes));
        let promotes =
            |frame: &(String, Option<Type>)| frame.1.as_ref().is_some_and(|known| !known.promotions.is_empty());
        if header.iter().chain(&trailer).any(promotes) {
            notes.differ("Properties are not demoted into its header or trailer. Give `xml_to_flat_file` a `header` or `trailer` template.");
        }
        notes.remark(
            "A value that is too long for its positions fails the run. With `truncate: true` it is cut, as in BizTalk.",
        );
        let kept = header.as_ref().map(|(schema, _)| format!("{{{{Variable.{}}}}}", self.header_variable(schema)));
        let [body, header, trailer] = [body, header, trailer].map(|frame| frame.map(|(schema, _)| schema));
        out.components.push(json!({
            "use": "xml_to_flat_file",
            "schema": body,
            "header_schema": header,
            "header": kept,
            "trailer_schema": trailer,
            "encoding": given(component.get("TargetCharset")),
            "message_type": self.plain_type(TEXT),
        }));
    }

    fn header_variable(&mut self, schema: &str) -> String {
        let variable = json!({ "description": format!("The flat file's header, as XML of {schema}.") });
        self.share("variables", &word(short(schema)), format!("header {schema}"), variable)
    }

    /// Against the schemas in `listed`, or else against that of each type.
    fn validate(&mut self, listed: &str, from: &str, out: &mut Converted, notes: &mut Notes) {
        let listed: Vec<_> =
            listed.split('|').filter_map(given).filter_map(|name| self.schema(name, from, notes)).collect();
        if let [(schema, _)] = &listed[..] {
            return out.components.push(json!({ "use": "validate", "schema": schema }));
        }
        match self.types_by_schema().filter(|_| out.classifies) {
            Some(all) => out.components.extend(all.iter().map(|(schema, when)| json!({ "use": "validate", "when": when, "schema": schema }))),
            None => notes.block("It validates each message against its own schema. Add `validate`, or give the Message Types a `schema`."),
        }
    }

    fn encode_json(&mut self, component: &Component, out: &mut Converted, notes: &mut Notes) {
        notes.differ("Its JSON encoder writes numbers and booleans as text. A jq map can give them their types.");
        let (keep_root, to) = (!component.is_on("RemoveOuterEnvelope"), self.plain_type(JSON));
        let convert = |when: &str, schema: Option<&String>| json!({ "use": "xml_to_json", "when": when, "schema": schema, "keep_root": keep_root, "message_type": to });
        // The schema says which elements are arrays even when there is one of them.
        match self.types_by_schema() {
            Some(all) => out.components.extend(all.iter().map(|(schema, when)| convert(when, Some(schema)))),
            None => {
                notes.differ("An element is an array only where it repeats, until `xml_to_json` is given a `schema`.")
            }
        }
        out.components.push(convert(&format!("{{{{Message.MessageType}}}} != {}", quoted(to)), None));
    }

    /// Each schema of documents, with the test for its types. `None` if there are none, or too many.
    fn types_by_schema(&self) -> Option<Vec<(String, String)>> {
        let mut all = IndexMap::<&String, Vec<String>>::new();
        for known in self.types.by_root.values().filter(|known| known.body.is_none()) {
            known.schema.iter().for_each(|schema| all.entry(schema).or_default().push(known.name.clone()));
        }
        let test =
            |(schema, types): (&&String, &Vec<String>)| (schema.to_string(), among("Message.MessageType", types));
        (1..=MOST_TYPES).contains(&all.len()).then(|| all.iter().map(test).collect())
    }

    fn schema(&mut self, reference: &str, from: &str, notes: &mut Notes) -> Option<(String, Option<Type>)> {
        let found = self.schema_and_type(reference, from);
        if found.is_none() {
            let name = reference.split(',').next().unwrap_or("");
            notes
                .block(format!("The schema {name} is not among the files. Add it with its project, and import again."));
        }
        found
    }
}

fn is_type(name: &str) -> String {
    among("Message.MessageType", &[name.into()])
}

/// A port's settings list the components in the pipeline's order.
fn apply_settings(data: Element, components: &mut [Component]) {
    let mut rest = components.iter_mut();
    for settings in data.all("Stages/Stage/Components/Component") {
        let is_it =
            |component: &Component| component.name.split(',').next() == settings.attribute("Name").split(',').next();
        let Some(skipped) = rest.as_slice().iter().position(is_it) else { continue };
        let properties = settings.at("Properties").children().map(|it| (it.name().to_owned(), it.value()));
        if let Some(component) = rest.nth(skipped) {
            component.properties.extend(properties);
        }
    }
}
