//! `wharf import biztalk`, and the Applications that it writes.

mod bindings;
mod sources;

use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::*;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/biztalk-sample");

type Files = Vec<(String, Vec<u8>)>;

/// The sample project as Visual Studio would have saved it, in UTF-16.
fn sample(change: impl Fn(String) -> String) -> Files {
    let in_folder = |folder: &'static str| {
        let names = std::fs::read_dir(Path::new(SAMPLE).join(folder)).unwrap().map(|it| it.unwrap().file_name());
        names.map(move |name| format!("{folder}{}", name.to_str().unwrap()))
    };
    let file = |path: String| {
        let text = format!("\u{feff}{}", change(std::fs::read_to_string(Path::new(SAMPLE).join(&path)).ok()?));
        Some((path, text.encode_utf16().flat_map(u16::to_le_bytes).collect()))
    };
    in_folder("").chain(in_folder("Harbour.Orders/")).filter_map(file).collect()
}

fn idle_server() -> Wharf {
    Wharf::serve("")
}

fn upload(wharf: &Wharf, files: &Files) -> Value {
    let file = |(path, bytes): &(String, Vec<u8>)| json!({ "path": path, "content": BASE64_STANDARD.encode(bytes) });
    wharf
        .api("POST", "/import/biztalk", &json!({ "files": files.iter().map(file).collect::<Vec<_>>() }))
        .expect(200)
        .json()
}

/// The outcome and the notes of the artifact whose name ends so.
#[track_caller]
fn line(import: &Value, name: &str) -> String {
    let mut entries = import["report"].as_array().unwrap().iter();
    let entry = entries.find(|entry| entry["name"].as_str().unwrap().ends_with(name)).expect(name);
    let notes: Vec<_> = entry["notes"].as_array().unwrap().iter().map(|note| note.as_str().unwrap()).collect();
    format!("{}: {}", entry["outcome"].as_str().unwrap(), notes.join(" "))
}

#[test]
fn the_sample_project_is_imported_and_runs() {
    let wharf = Wharf::prepare("", "", Destination::up());
    for (path, bytes) in sample(|text| text.replace("http://127.0.0.1:9000", &wharf.destination.url)) {
        let path = wharf.path(&format!("project/{path}"));
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, bytes)).unwrap();
    }
    let import = ["import", "biztalk", "project", "--out", "out"];
    let (succeeded, printed) = wharf.cli(&import);
    assert!(succeeded, "{printed}");
    assert_contains(&printed, "Harbour: 15 converted, 0 approximated, 0 unsupported");
    assert_contains(&std::fs::read_to_string(wharf.path("out/report.html")).unwrap(), "<td>Send port<td>Credit check");
    assert_eq!(wharf.cli(&["check", "out/Harbour"]), (true, "Harbour is valid: 7 port(s)\n".into()));
    assert_contains(&wharf.cli(&import).1, "is there already");

    let folder = |name: &str| wharf.path(&format!("files/D/Harbour/{name}"));
    let batch = "<h:Batch xmlns:h='urn:harbour:orders'><Site>Bergen</Site><Orders>
        <h:Order><Id>B-1</Id><Total>5</Total></h:Order><h:Order><Id>B-2</Id><Total>5000</Total></h:Order></Orders></h:Batch>";
    std::fs::create_dir_all(folder("In")).unwrap();
    std::fs::copy(Path::new(SAMPLE).join("orders.txt"), folder("In/orders.txt")).unwrap();
    for (name, text) in [
        ("batch.xml", batch),
        ("one.txt", "FILE;Bergen\r\nORD;C-1;x;DK\r\nLNET   001    1.00"),
        ("bad.txt", "FILE;Oslo\nORD;1"),
    ] {
        std::fs::write(folder("In").join(name), text).unwrap();
    }
    wharf.launch(Command::new(BIN), &["--apply", "out/Harbour"]);
    for port in ["FlatOrders", "XmlOrders"] {
        let path = format!("/applications/Harbour/artifacts/ports/{port}");
        assert_contains(&wharf.get(&path).text(), r#""state":"stopped""#);
        wharf.command(&format!("/applications/Harbour/ports/{port}/start")).expect(200);
    }
    eventually("every order to be delivered", || {
        let archived =
            wharf.runs("application=Harbour&port=Archive").len() + wharf.runs("application=Harbour&port=Failed").len();
        let ledger = wharf.get("/applications/Harbour/ledger").json();
        (archived >= 7 && ledger["waiting"] == 0 && ledger["running"] == 0).then_some(())
    });
    let ids = |name: &str| {
        let files = std::fs::read_dir(folder(name)).unwrap().map(|file| file.unwrap().path());
        let id = |text: String| text.split("Id>").nth(1).unwrap().trim_end_matches("</").to_owned();
        let mut ids: Vec<_> = files.map(|file| id(std::fs::read_to_string(file).unwrap())).collect();
        ids.sort();
        ids.join(" ")
    };
    assert_eq!([ids("Archive"), ids("Accounts")], ["A-1 A-2 A-3 B-1 B-2 C-1"; 2]);
    assert_eq!(ids("Bergen"), "B-1 B-2 C-1");
    let name =
        std::fs::read_dir(folder("Archive")).unwrap().next().unwrap().unwrap().file_name().into_string().unwrap();
    assert!(name.starts_with('{') && name.ends_with("}.xml") && name.len() == 42, "{name}");
    let order = r#"<ns0:Order xmlns:ns0="urn:harbour:orders"><Id>A-1</Id><Customer>ÅSEN FISK</Customer><Total>1205.2</Total></ns0:Order>"#;
    assert_eq!(wharf.destination.texts("/credit"), [order]);
    assert_eq!(wharf.destination.at("/credit")[0].header("content-type"), "text/xml");
    assert_eq!(std::fs::read_to_string(folder("Failed/bad.txt")).unwrap(), "FILE;Oslo\nORD;1");
}
