//! The catalogue: its page in the manual, and "test connection" where that needs no server.

#[path = "../../../tests/reference.rs"]
mod page;

use std::io::Read;
use std::net::TcpListener;
use std::path::Path;

use model::adapter::Kind;
use model::document::Application;
use model::{Json, Limits, Location, Problems, Setup};
use serde_json::json;

struct AnyNames;

impl expr::Names for AnyNames {
    fn token(&self, _: &expr::Token) -> expr::Result<Option<expr::Value>> {
        Ok(None)
    }

    fn function(&self, _: &str) -> expr::Result<()> {
        Ok(())
    }

    fn namespaces(&self) -> &[expr::Namespaces] {
        &[]
    }
}

fn build<T: ?Sized>(kinds: &[Kind<T>], adapter: Json) -> std::sync::Arc<T> {
    let (problems, limits) = (&Problems::default(), &Limits::default());
    let application = &Application::read(&json!({"application": "A"}), problems).unwrap();
    let (notes, location) = (&Default::default(), Location::default());
    let setup = Setup { application, limits, names: &AnyNames, problems, notes, location, two_way: false };
    Kind::build(kinds, "an adapter", &serde_json::from_value(adapter).unwrap(), &setup).unwrap()
}

fn catalogue(root: &Path) -> model::adapter::Catalogue {
    crate::catalogue(crate::Settings { file_roots: vec![root.into()] }).0
}

#[test]
fn the_reference_is_current() {
    fn section<T: ?Sized>(kind: &Kind<T>, direction: &str) -> String {
        let tokens: Vec<_> = kind.context.iter().map(|name| format!("`{name}`")).collect();
        let context =
            if tokens.is_empty() { String::new() } else { format!("\n**Context:** {}.\n", tokens.join(", ")) };
        page::section(&format!("`{}` {direction}", kind.name), &(kind.schema)().to_value()) + &context
    }
    let catalogue = catalogue(Path::new("/"));
    let receivers = catalogue.receivers.iter().map(|kind| section(kind, "receive"));
    let mut sections: Vec<_> = receivers.chain(catalogue.senders.iter().map(|kind| section(kind, "send"))).collect();
    sections.sort();
    let introduction = "# Adapter settings

<!-- Written from the configs in crates/adapters/src. To renew it: WHARF_WRITE_DOCS=1 cargo test -p wharf-adapters reference -->

[Adapters](adapters.md) says how each behaves, and has the defaults.
";
    page::assert_current("adapter-settings.md", &(introduction.to_owned() + &sections.concat()));
}

#[tokio::test]
async fn an_http_check_connects_and_sends_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (senders, address) = (catalogue(Path::new("/")).senders, listener.local_addr().unwrap());
    let sender = |url: String| {
        build(&senders, json!({"use": "http", "url": url, "timeout": "300ms", "allowed_hosts": ["127.0.0.1"]}))
    };
    assert!(
        sender(format!("http://{address}/{{{{Message.Id}}}}")).check().await.unwrap().contains(&address.to_string())
    );
    assert_eq!(listener.accept().unwrap().0.read(&mut [0]).unwrap(), 0);
    // It listens, but makes no TLS handshake.
    assert!(sender(format!("https://{address}")).check().await.unwrap_err().contains("cannot connect"));
    assert!(sender("{{Message.Body}}".into()).check().await.unwrap_err().contains("choose the host"));
}

#[tokio::test]
async fn a_file_check_leaves_the_folder_as_it_is() {
    let root = tempfile::tempdir().unwrap();
    let catalogue = catalogue(root.path());
    ["a.xml", "b.txt"].iter().for_each(|name| std::fs::write(root.path().join(name), "").unwrap());
    let receiver = |folder| build(&catalogue.receivers, json!({"use": "file", "folder": folder, "pattern": "*.xml"}));
    let sender = |folder| build(&catalogue.senders, json!({"use": "file", "folder": folder}));
    assert!(receiver(".").check().await.unwrap().contains("1 file"));
    assert!(sender("{{Message.Id}}").check().await.unwrap().contains("can be written"));
    assert!(receiver("a.xml").check().await.unwrap_err().contains("a.xml"));
    assert!(sender("a.xml/x{{Message.Id}}").check().await.unwrap_err().contains("a.xml"));
    assert_eq!(std::fs::read_dir(root.path()).unwrap().count(), 2);
}

#[tokio::test]
async fn a_schedule_check_names_the_next_tick() {
    let receivers = catalogue(Path::new("/")).receivers;
    let schedule = |key: &str, day: &str| build(&receivers, json!({"use": "schedule", "cron": "30 6 * * *", key: day}));
    assert!(schedule("start_date", "2999-01-01").check().await.unwrap().contains("2999-01-01T06:30"));
    assert!(schedule("end_date", "2020-01-01").check().await.unwrap_err().contains("no more ticks"));
}
