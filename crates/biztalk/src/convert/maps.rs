//! Maps, and the types that they read and write.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::Builder;
use super::types::{TEXT, XML};
use crate::names::{file_name, short, word};
use crate::report::Notes;
use crate::sources::{Artifact, Map};
use crate::xml::{self, Element, root_name};

const XSL: &str = "http://www.w3.org/1999/XSL/Transform";

#[derive(Clone, Default)]
pub struct Converted {
    /// If it is in the document.
    pub name: Option<String>,
    pub source: Option<String>,
    /// Why it cannot run yet.
    pub obstacles: Vec<String>,
}

impl Builder<'_> {
    pub fn add_maps(&mut self) {
        let (plan, sources) = (self.plan, self.sources);
        for (position, source) in
            sources.maps.all.iter().enumerate().filter(|(_, it)| plan.projects.contains(&it.project))
        {
            let (name, mut notes) = (self.claim("maps", &word(short(&source.full_name))), Notes::default());
            let converted = self.add_map(&name, source, &mut notes).unwrap_or_else(|reason| {
                notes.block(reason);
                Converted::default()
            });
            self.maps.insert(position, Converted { obstacles: notes.obstacles.clone(), ..converted });
            self.report(("maps", &name), "Map", &source.full_name, &source.file, notes);
        }
    }

    fn add_map(&mut self, name: &str, source: &Artifact<Map>, notes: &mut Notes) -> Result<Converted, String> {
        let (map, uncompiled) = (
            &source.content,
            "It has not been compiled. Build the project, which writes a .btm.cs beside it, \
            or use Validate Map and put the .xsl beside it. Then import again.",
        );
        let code = with_xml_prefix(map.code.as_ref().ok_or(uncompiled)?, notes);
        let root = xml::parse(&code)?;
        let stylesheet = Element::of(&root);
        let (reads, writes) = roots_of(stylesheet);
        let is_alone = !source.file.to_lowercase().contains(".btm");
        let file = format!("maps/{}", if is_alone { source.file.clone() } else { format!("{name}.xsl") });
        let starts = |template: &Element| template.attribute("match").starts_with('/');
        if is_alone && !stylesheet.all("template").iter().any(starts) {
            notes.remark(format!(
                "No .btm names {}, so it is there for other maps to include.",
                file_name(&source.file)
            ));
            self.put("maps", name, json!({ "language": "xslt", "file": file, "code": code }));
            return Ok(Converted::default());
        }
        let mut type_of = |schemas: &[String], seen: Option<String>| {
            let stated = schemas.first().filter(|_| schemas.len() == 1);
            let stated = stated.and_then(|schema| self.schema_and_type(schema, &source.file)?.1);
            stated.map(|known| known.name).or_else(|| Some(self.type_of_root(&seen?)))
        };
        let (from, to) = (type_of(&map.sources, reads), type_of(&map.targets, writes));
        let to = match stylesheet.at("output").attribute("method") {
            "text" | "html" => self.plain_type(TEXT).into(),
            _ => to.unwrap_or_else(|| self.plain_type(XML).into()),
        };
        if map.sources.len() > 1 || map.targets.len() > 1 {
            notes.differ("It has several messages on one side. They are one message here, under the Root that an orchestration put around them.");
        }
        if code.contains(":DateCurrent") {
            notes.differ("Its current date and time are in UTC, where BizTalk's were the server's local time.");
        }
        self.bind_scripts(name, (&code, stylesheet), source, notes)?;
        self.put("maps", name, json!({ "language": "xslt", "source": from, "target": to, "file": file, "code": code }));
        Ok(Converted { name: Some(name.into()), source: from, obstacles: vec![] })
    }
}

/// The roots that a stylesheet reads and writes, if it is laid out as the mapper does it.
fn roots_of(stylesheet: Element) -> (Option<String>, Option<String>) {
    let main = stylesheet.all("template").into_iter().find_map(|template| {
        let name = template.attribute("match").strip_prefix('/')?;
        let (namespace, local) = if name.contains(':') { template.resolve(name) } else { ("", name) };
        xpath::name::is_ncname(local).then(|| (template, root_name(namespace, local)))
    });
    let top = stylesheet.all("template").into_iter().find(|template| template.attribute("match") == "/");
    let written = |template: Element| {
        let parts = template.children().filter(|part| part.name() != "variable").flat_map(Element::descendants);
        parts
            .filter_map(|part| part.0)
            .find(|node| node.uri() != XSL)
            .map(|node| root_name(node.uri(), node.local_name()))
    };
    let writes = top.and_then(written).or_else(|| written(main.as_ref()?.0));
    (main.map(|(_, reads)| reads), writes)
}

/// The mapper may give the namespace of `xml:lang` a second prefix, which XML forbids.
fn with_xml_prefix(code: &str, notes: &mut Notes) -> String {
    static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\sxmlns:(\w+)="http://www\.w3\.org/XML/1998/namespace""#).expect("the pattern is valid")
    });
    let mut mended = code.to_owned();
    for (declaration, [prefix]) in
        DECLARED.captures_iter(code).map(|found| found.extract()).filter(|(_, [it])| *it != "xml")
    {
        let replace = |text: &str, pattern: String, with: &str| {
            Regex::new(&pattern).map_or(text.into(), |pattern| pattern.replace_all(text, with).into_owned())
        };
        mended = replace(&mended.replace(declaration, ""), format!(r"\b{prefix}:"), "xml:");
        mended = replace(&mended, format!(r#"(exclude-result-prefixes="[^"]*)\b{prefix}\b"#), "$1");
        notes.remark(format!("Its prefix {prefix} stood for the reserved XML namespace, and is now xml."));
    }
    mended
}
