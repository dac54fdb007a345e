//! Times each map language and component at three sizes: `cargo bench --bench stages [-- PART-OF-A-NAME]`.
//!
//! A figure is the least CPU time, over 80 ms of tries, for one message through a receive port and a null port, with
//! parsing. The growth is the time for a byte at 10 MB over that at 100 KB, so 1 is linear. It needs `gpg` and
//! `openssl` to make keys.

#[allow(dead_code)]
#[path = "../tests/suite/harness.rs"]
mod harness;

use std::process::Command;
use std::time::{Duration, Instant};

use harness::*;
use model::Json;

#[cfg(unix)]
#[global_allocator]
static ALLOCATOR: wharf_stages::Metered<tikv_jemallocator::Jemalloc> =
    wharf_stages::Metered(tikv_jemallocator::Jemalloc);

const SIZES: [usize; 3] = [1_000, 100_000, 10_000_000];

const SCHEMAS: &str = r#"
variables: { Made: {} }
functions: { total: { code: 'const total = (all) => all.orders.reduce((sum, order) => sum + order.price, 0)' } }
schemas:
  J: { type: json_schema, code: '{"properties": {"orders": {"items": {"required": ["id"], "properties": {"price": {"minimum": 0}}}}}}' }
  X:
    type: xsd
    code: |
      <schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="orders"><complexType><sequence>
        <element name="order" maxOccurs="unbounded"><complexType><sequence>
          <element name="id" type="int"/><element name="name" type="string"/><element name="price" type="decimal"/>
        </sequence></complexType></element>
      </sequence></complexType></element></schema>"#;

/// The language, the input, the target and the code.
const MAPS: [(&str, &str, &str, &str); 4] = [
    ("template", "Json", "Json", r#"{"wrapped": {{Message.Body}}}"#),
    ("template", "Json", "Txt", "{{total(Message.Body)}}"),
    ("jq", "Json", "Json", "[.orders[] | {number: .id, name, gross: (.price * 1.25)}]"),
    (
        "xslt",
        "Xml",
        "Xml",
        "<all xsl:version='3.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'><xsl:for-each select='*/order'>\
        <o number='{id}' gross='{price * 1.25}'><xsl:value-of select='name'/></o></xsl:for-each></all>",
    ),
];

/// The input, the component that prepares it, and the component to time.
const COMPONENTS: [(&str, &str, &str); 34] = [
    ("Json", "", "compress, format: gzip"),
    ("Json", "", "compress, format: zip"),
    ("Json", "", "compress, format: zstd"),
    ("Json", "compress, format: gzip", "decompress, format: gzip"),
    ("Json", "compress, format: zip", "decompress, format: zip"),
    ("Json", "compress, format: zstd", "decompress, format: zstd"),
    ("Json", "", "base64_encode"),
    ("Json", "base64_encode", "base64_decode"),
    ("Json", "", "transcode, to: windows-1252"),
    ("Json", "", "hmac_sign, authentication: H, variable: Made"),
    ("Json", "hmac_sign, authentication: H, variable: Made", "hmac_verify, authentication: H"),
    ("Json", "", "pgp_encrypt, authentication: P"),
    ("Json", "pgp_encrypt, authentication: P", "pgp_decrypt, authentication: P"),
    ("Json", "", "pgp_sign, authentication: P"),
    ("Json", "pgp_sign, authentication: P", "pgp_verify, authentication: P"),
    ("Json", "", "mime_encode"),
    ("Json", "mime_encode", "mime_decode"),
    ("Json", "", "smime_encode, sign: C, encrypt: C"),
    ("Json", "", "split, path: '$.orders[*]'"),
    ("Xml", "", "split"),
    ("Csv", "", "split"),
    ("Csv", "", "csv_to_json"),
    ("Csv", "", "csv_to_xml"),
    ("Binary", "", "xlsx_to_json"),
    ("Xml", "", "xml_to_json"),
    ("Json", "", "json_to_xml, root: all"),
    ("Json", "", "json_to_csv"),
    ("Xml", "", "xml_to_csv"),
    ("Xml", "", "envelope, format: soap12"),
    ("Xml", "envelope, format: soap12", "envelope, action: unwrap"),
    ("Xml", "", "validate, schema: X"),
    ("Json", "", "validate, schema: J"),
    ("Json", "", "classify, rules: [{ when: 'count(Message.Body.XPath(\"/orders/id\")) > 1', message_type: Txt }]"),
    ("Json", "", "script, code: 'const process = (m) => [{ body: JSON.parse(m.body).orders.map((o) => o.name) }]'"),
];

fn main() {
    let (flags, parts): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return;
    }
    let is_wanted = |name: &str| parts.is_empty() || parts.iter().any(|part| name.contains(part));
    let mut rest = yaml(SCHEMAS);
    rest["authentications"] = keys();
    let rest = rest.to_string();
    println!("| Stage | Reads | 1 KB, µs | 100 KB, ms | 10 MB, ms | Growth |\n|---|---|--:|--:|--:|--:|");
    for (language, from, to, code) in MAPS.into_iter().filter(|(language, ..)| is_wanted(language)) {
        let name = format!("`{language}` map{}", if code.contains("total(") { " with a function" } else { "" });
        row(&name, from, map_document(language, [from, to], code, &rest), |size| payload(input(from, size)));
    }
    for (from, before, component) in COMPONENTS.into_iter().filter(|(.., component)| is_wanted(component)) {
        let before =
            pipeline(from, &if before.is_empty() { String::new() } else { format!("{{ use: {before} }}") }, &rest);
        let prepared = |size| {
            let made = before.run(input(from, size)).only();
            let mut payload = payload(made.body.bytes());
            payload.context.push(
                "Header.X-Signature",
                made.envelope.variables.get("Made").map_or("".into(), |made| made.to_text()),
            );
            payload
        };
        let mut parts = component.split(", ");
        let (name, variant) = (
            parts.next().unwrap(),
            parts.find_map(|part| part.strip_prefix("format: ").or(part.strip_prefix("action: "))),
        );
        let name = format!("`{name}`{}", variant.map(|variant| format!(", {variant}")).unwrap_or_default());
        row(&name, from, pipeline_document(from, &format!("{{ use: {component} }}"), &rest), prepared);
    }
}

fn row(name: &str, from: &str, mut document: Json, input: impl Fn(usize) -> model::adapter::Payload) {
    document["ports"]["Out"] = json!({ "type": "null", "subscription": "true" });
    let app = compile_with(document, patient()).unwrap_or_else(|problems| panic!("{problems}"));
    let [small, middle, large] = SIZES.map(|size| {
        let (payload, began, mut times) = (input(size), Instant::now(), vec![]);
        while times.is_empty() || began.elapsed() < Duration::from_millis(80) {
            let (start, started) =
                (Start::Received { port: "In".into(), payload: payload.clone() }, cpu_time::ThreadTime::now());
            let report = DryRun { most_runs: usize::MAX, ..DryRun::new(&app.0) }.run(start, &mut |_, _| unreachable!());
            times.push(started.elapsed());
            let runs = report.unwrap().runs;
            assert!(
                runs.len() > 1 && runs.iter().all(|run| run.outcome.error.is_none()),
                "{name}: {:?}",
                runs[0].outcome.error
            );
        }
        times.into_iter().min().unwrap().as_secs_f64()
    });
    let from = if from == "Binary" { "xlsx".into() } else { from.to_uppercase() };
    println!(
        "| {name} | {from} | {:.0} | {:.2} | {:.0} | {:.1} |",
        small * 1e6,
        middle * 1e3,
        large * 1e3,
        large / middle / 100.0
    );
}

/// Orders of about `size` bytes. For a workbook, that is the size of its sheet before it is packed.
fn input(format: &str, size: usize) -> Vec<u8> {
    let (mut random, mut records) = (fastrand::Rng::with_seed(1), String::new());
    for id in 1.. {
        let name: String = "Café ".chars().chain((0..40).map(|_| random.lowercase())).collect();
        let price = format!("{}.{:02}", random.u32(..500), random.u32(..100));
        records += &match format {
            "Json" => format!(r#"{}{{"id":{id},"name":"{name}","price":{price}}}"#, if id > 1 { "," } else { "" }),
            "Xml" => format!("<order><id>{id}</id><name>{name}</name><price>{price}</price></order>"),
            "Csv" => format!("{id},{name},{price}\r\n"),
            _ => format!(
                r#"<row><c><v>{id}</v></c><c t="inlineStr"><is><t>{name}</t></is></c><c><v>{price}</v></c></row>"#
            ),
        };
        if records.len() >= size {
            break;
        }
    }
    match format {
        "Json" => format!(r#"{{"orders":[{records}]}}"#).into(),
        "Xml" => format!("<orders>{records}</orders>").into(),
        "Csv" => format!("id,name,price\r\n{records}").into(),
        _ => workbook(&records),
    }
}

fn keys() -> Json {
    let home = tempfile::tempdir().unwrap();
    let run = |script: &str| {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&home).env("GNUPGHOME", home.path()).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let pgp = "gpg --batch --passphrase '' --quick-generate-key a@example.com future-default
        gpg --armor --export-secret-keys; gpgconf --kill gpg-agent";
    let certificate = run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout key");
    json!({
        "H": { "type": "hmac", "key": "k" },
        "P": { "type": "pgp", "private_key": run(pgp) },
        "C": { "type": "certificate", "certificate": certificate, "private_key": run("cat key") },
    })
}
