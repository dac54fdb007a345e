use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use model::adapter::*;
use model::{Json, Limits, Message};
pub use serde_json::json;
use wharf_stages::Revision;
pub use wharf_stages::dry_run::{DryRun, Report, Start};

/// One Message Type for each format, named after it. A test's own `message_types` are added to them.
const FORMATS: [&str; 5] = ["Xml", "Json", "Csv", "Txt", "Binary"];

pub struct App(pub Revision);

/// What reached the port `Out`, and the errors of all runs.
pub struct Results {
    pub sent: Vec<Message>,
    pub errors: Vec<String>,
}

/// An adapter, `use: none`, that a dry run never gets as far as using.
struct Nowhere;

pub fn compile_with(document: Json, limits: Limits) -> Result<App, String> {
    let mut document = document;
    document["application"] = "Test".into();
    for name in FORMATS {
        if document["message_types"][name].is_null() {
            document["message_types"][name] = json!({ "format": name.to_lowercase() });
        }
    }
    let catalogue = Catalogue {
        receivers: vec![Kind::<dyn Receiver>::new("none", &["Header.*"], |_: Json, _| Some(Arc::new(Nowhere)))],
        senders: vec![Kind::<dyn Sender>::new("none", &["StatusCode"], |_: Json, _| Some(Arc::new(Nowhere)))],
    };
    let problems = |all: Vec<model::Problem>| all.iter().map(|problem| format!("{problem}\n")).collect();
    wharf_stages::compile(&document, &catalogue, &limits).map(App).map_err(problems)
}

pub fn yaml(text: &str) -> Json {
    let margin =
        text.lines().find(|line| !line.trim().is_empty()).map_or(0, |line| line.len() - line.trim_start().len());
    let text: String = text.lines().flat_map(|line| [line.get(margin..).unwrap_or(""), "\n"]).collect();
    serde_saphyr::from_str::<Option<Json>>(&text).unwrap().unwrap_or(json!({}))
}

#[track_caller]
pub fn app(text: &str) -> App {
    compile_with(yaml(text), Limits::default()).unwrap_or_else(|problems| panic!("{problems}"))
}

/// Adds the port `In`, which gives messages the type `from` and has the leg `solicit`, and `Out`, which takes all.
pub fn with_ports(mut document: Json, from: &str, solicit: Json) -> Json {
    document["ports"]["In"] =
        json!({ "type": "receive", "adapter": { "use": "none" }, "adapter_message_type": from, "solicit": solicit });
    document["ports"]["Out"] = json!({ "type": "send", "adapter": { "use": "none" }, "subscription": "true" });
    document
}

/// `components` is the inside of a YAML list, and `rest` is more of the Application.
pub fn pipeline_document(from: &str, components: &str, rest: &str) -> Json {
    let mut document = yaml(rest);
    document["pipelines"]["P"]["components"] = yaml(&format!("[{components}]"));
    with_ports(document, from, json!({ "pipeline": "P" }))
}

#[track_caller]
pub fn pipeline(from: &str, components: &str, rest: &str) -> App {
    compile_with(pipeline_document(from, components, rest), Limits::default()).unwrap_or_else(|all| panic!("{all}"))
}

#[track_caller]
pub fn pipeline_problems(components: &str, rest: &str) -> String {
    compile_with(pipeline_document("Binary", components, rest), Limits::default()).err().expect("it has no problem")
}

/// The map is called `M`, and `rest` may give it more keys.
pub fn map_document(language: &str, [from, to]: [&str; 2], code: &str, rest: &str) -> Json {
    let mut document = yaml(rest);
    for (key, value) in [("language", language), ("target", to), ("code", code)] {
        document["maps"]["M"][key] = value.into();
    }
    with_ports(document, from, json!({ "map": { "universal": "M" } }))
}

pub fn impatient() -> Limits {
    Limits { run_time: Duration::from_millis(300), ..Limits::default() }
}

/// So that only another limit can end it, however slow the machine.
pub fn patient() -> Limits {
    Limits { run_time: Duration::from_secs(600), ..Limits::default() }
}

pub fn payload(body: impl AsRef<[u8]>) -> Payload {
    Payload { bytes: body.as_ref().to_vec().into(), ..Payload::default() }
}

pub fn text_of(message: &Message) -> String {
    String::from_utf8_lossy(message.body.bytes()).into()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text}");
}

pub fn zip_of(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(vec![]));
    for (name, bytes) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A workbook as Excel writes it, with an empty sheet first. Style 1 is a date, 2 a date and time, and 3 a time.
pub fn workbook(rows: &str) -> Vec<u8> {
    workbook_with_cover("", rows)
}

pub fn workbook_with_cover(cover: &str, rows: &str) -> Vec<u8> {
    let main = r#"xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main""#;
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let links = |targets: &[(&str, &str)]| {
        let link = |(at, (kind, target)): (usize, &(&str, &str))| {
            format!(r#"<Relationship Id="r{at}" Type="{kinds}/{kind}" Target="{target}"/>"#)
        };
        let all: String = targets.iter().enumerate().map(link).collect();
        format!(
            r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{all}</Relationships>"#
        )
    };
    let files = [
        ("_rels/.rels", links(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/_rels/workbook.xml.rels", links(&[("worksheet", "worksheets/a.xml"), ("worksheet", "worksheets/b.xml")])),
        (
            "xl/workbook.xml",
            format!(
                r#"<workbook {main} xmlns:r="{kinds}"><sheets><sheet name="Notes" sheetId="1" r:id="r0"/><sheet name="Prices" sheetId="2" r:id="r1"/></sheets></workbook>"#
            ),
        ),
        (
            "xl/styles.xml",
            format!(
                r#"<styleSheet {main}><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="21"/></cellXfs></styleSheet>"#
            ),
        ),
        (
            "xl/sharedStrings.xml",
            format!("<sst {main}><si><t>id</t></si><si><r><t>Zo</t></r><r><t>ë</t></r></si></sst>"),
        ),
        ("xl/worksheets/a.xml", format!("<worksheet {main}><sheetData>{cover}</sheetData></worksheet>")),
        ("xl/worksheets/b.xml", format!("<worksheet {main}><sheetData>{rows}</sheetData></worksheet>")),
    ];
    zip_of(&files.each_ref().map(|(name, text)| (*name, text.as_bytes())))
}

impl App {
    /// Receives at `In`. Every destination answers with `reply`.
    pub fn report(&self, payload: Payload, reply: &str) -> Report {
        let start = Start::Received { port: "In".into(), payload };
        DryRun::new(&self.0).run(start, &mut |_, _| Ok(self::payload(reply))).unwrap()
    }

    pub fn receive(&self, payload: Payload) -> Results {
        let runs = self.report(payload, "").runs;
        let errors = runs.iter().filter_map(|run| run.outcome.error.clone()).collect();
        let sent = runs.into_iter().filter(|run| run.port == "Out").filter_map(|run| run.sent);
        Results { sent: sent.map(|sent| sent.message).collect(), errors }
    }

    pub fn run(&self, body: impl AsRef<[u8]>) -> Results {
        self.receive(payload(body))
    }

    #[track_caller]
    pub fn all(&self, body: impl AsRef<[u8]>) -> Vec<String> {
        let results = self.run(body);
        assert_eq!(results.errors, [""; 0]);
        results.texts()
    }

    #[track_caller]
    pub fn one(&self, body: impl AsRef<[u8]>) -> String {
        text_of(&self.run(body).only())
    }

    #[track_caller]
    pub fn fails(&self, body: impl AsRef<[u8]>, cause: &str) {
        let results = self.run(body);
        assert_eq!((results.texts(), results.errors.len()), (vec![], 1), "{:?}", results.errors);
        assert_contains(&results.errors[0], cause);
    }
}

impl Results {
    pub fn texts(&self) -> Vec<String> {
        self.sent.iter().map(text_of).collect()
    }

    #[track_caller]
    pub fn only(mut self) -> Message {
        assert_eq!((&self.errors, self.sent.len()), (&vec![], 1));
        self.sent.remove(0)
    }
}

impl Receiver for Nowhere {
    fn start(self: Arc<Self>, _: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>> {
        unreachable!("a dry run receives nothing")
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        unreachable!("a dry run checks nothing")
    }
}

impl Sender for Nowhere {
    fn prepare(&self, _: &Outgoing<'_>) -> Result<Box<dyn Delivery>, String> {
        Ok(Box::new(Nowhere))
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        unreachable!("a dry run checks nothing")
    }
}

impl Delivery for Nowhere {
    fn destination(&self) -> String {
        "nowhere".into()
    }

    fn send<'a>(self: Box<Self>, _: Attempt<'a>) -> BoxFuture<'a, Result<Payload, SendError>> {
        unreachable!("a dry run sends nothing")
    }
}
