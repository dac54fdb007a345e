//! Writing nodes as XML.

use crate::name::{Name, is_xml_char};
use crate::tree::{NodeKind, NodeRef, Sink};

pub(crate) fn to_xml(node: NodeRef<'_>) -> String {
    let mut writer = Writer::default();
    match node.kind() {
        NodeKind::Attribute | NodeKind::Namespace => writer.text(node.text()),
        _ => node.send(&mut writer),
    }
    writer.out
}

#[derive(Default)]
struct Writer {
    out: String,
    open: Vec<std::ops::Range<usize>>,
    in_tag: bool,
}

impl Writer {
    fn content(&mut self, parts: &[&str]) {
        if std::mem::take(&mut self.in_tag) {
            self.out.push('>');
        }
        self.out.extend(parts.iter().copied());
    }

    fn escape(&mut self, text: &str, attribute: bool) {
        for c in text.chars() {
            match c {
                '<' => self.out.push_str("&lt;"),
                '>' => self.out.push_str("&gt;"),
                '&' => self.out.push_str("&amp;"),
                '"' | '\t' | '\n' if attribute => self.out.push_str(&format!("&#{};", c as u32)),
                _ if c == '\r' || !is_xml_char(c) => self.out.push_str(&format!("&#{};", c as u32)),
                _ => self.out.push(c),
            }
        }
    }
}

impl Sink for Writer {
    fn start_element(&mut self, name: Name<'_>) {
        self.content(&["<"]);
        let start = self.out.len();
        name.write(&mut self.out);
        self.open.push(start..self.out.len());
        self.in_tag = true;
    }

    fn namespace(&mut self, prefix: &str, uri: &str) {
        self.attribute(
            if prefix.is_empty() { Name::local("xmlns") } else { Name { prefix: "xmlns", uri: "", local: prefix } },
            uri,
        );
    }

    fn attribute(&mut self, name: Name<'_>, value: &str) {
        self.out.push(' ');
        name.write(&mut self.out);
        self.out.push_str("=\"");
        self.escape(value, true);
        self.out.push('"');
    }

    fn end_element(&mut self) {
        let name = self.open.pop().unwrap_or_default();
        if std::mem::take(&mut self.in_tag) {
            return self.out.push_str("/>");
        }
        self.out.push_str("</");
        self.out.extend_from_within(name);
        self.out.push('>');
    }

    fn text(&mut self, text: &str) {
        self.content(&[]);
        self.escape(text, false);
    }

    fn comment(&mut self, text: &str) {
        self.content(&["<!--", text, "-->"]);
    }

    fn processing_instruction(&mut self, target: &str, text: &str) {
        self.content(&["<?", target, if text.is_empty() { "" } else { " " }, text, "?>"]);
    }
}
