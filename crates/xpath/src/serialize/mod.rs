//! Serialization: XML, XHTML, HTML, text, JSON and adaptive output.

mod html;
mod items;
mod options;
mod writer;

pub use items::serialize;
pub use options::{Method, Options};
pub use writer::Serializer;

use crate::tree::{NodeKind, NodeRef, Sink};

pub(crate) fn to_xml(node: NodeRef<'_>) -> String {
    static PLAIN: std::sync::LazyLock<Options> = std::sync::LazyLock::new(Options::fragment);
    let mut serializer = Serializer::new(&PLAIN);
    match node.kind() {
        NodeKind::Attribute | NodeKind::Namespace => serializer.text(node.text()),
        _ => node.send(&mut serializer),
    }
    // Only a JSON string can hold a character that XML cannot, and that is written as U+FFFD.
    serializer.finish_lossy()
}
