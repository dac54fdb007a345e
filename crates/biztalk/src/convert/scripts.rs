//! The calls that a map makes into scripts and assemblies, and the functions that stand for them.

use std::cell::RefCell;

use indexmap::IndexSet;
use serde_json::json;
use xslt::mapper::is_stock;
use xslt::{Host, QName, Stylesheet};

use super::Builder;
use crate::names::file_name;
use crate::report::Notes;
use crate::sources::csharp::{Member, members};
use crate::sources::{Artifact, Map, Sources};
use crate::xml::{self, Element};

/// Lets a stylesheet compile, and notes the calls that are not to stock methods.
struct Listener<'a> {
    sources: &'a Sources,
    members: &'a [Member],
    calls: RefCell<IndexSet<QName>>,
}

impl Builder<'_> {
    /// Adds a function that fails, for each call that needs one. The error says why the map does not compile even so.
    pub fn bind_scripts(
        &mut self,
        map: &str,
        (code, stylesheet): (&str, Element),
        source: &Artifact<Map>,
        notes: &mut Notes,
    ) -> Result<(), String> {
        let scripts = stylesheet.all("script");
        let members: Vec<_> = scripts.iter().flat_map(|script| members(&script.value())).collect();
        let listener = Listener { sources: self.sources, members: &members, calls: RefCell::default() };
        Stylesheet::compile(code, file_name(&source.file), &listener)
            .map_err(|error| format!("Its XSLT does not compile: {error}."))?;

        let extensions = xml::parse(&source.content.extensions).ok();
        let objects = extensions.as_ref().map(Element::of).unwrap_or_default().all("ExtensionObject");
        for call in listener.calls.take() {
            let method = call.local.as_str();
            let class = objects
                .iter()
                .find(|object| object.attribute("Namespace") == call.uri)
                .map(|it| it.attribute("ClassName"));
            let own: Vec<_> =
                members.iter().filter(|member| member.name == method).map(|it| it.text.as_str()).collect();
            let (what, original) = match class {
                Some(class) => (format!("{class}.{method} in an assembly"), format!("{class}.{method}")),
                None if own.is_empty() => (format!("the extension {method}"), format!("{method} in {}", call.uri)),
                None => (format!("the script method {method}"), own.join("\n")),
            };
            let function = self.add_function(map, &call, &original);
            notes.block(format!("It calls {what}. Write the function {function} in JavaScript."));
            let names =
                |field: &Member| field.text.split(['=', ';']).next()?.split_whitespace().last().map(String::from);
            let fields = members.iter().filter(|member| member.name.is_empty()).filter_map(names);
            for field in
                fields.filter(|field| original.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == field))
            {
                notes.block(format!(
                    "Its script keeps {field} between calls, which a function cannot. Use position(), count() or a key in the XSLT."
                ));
            }
        }
        Ok(())
    }

    fn add_function(&mut self, map: &str, call: &QName, original: &str) -> String {
        let method = call.local.as_str();
        let is_taken = self.functions.get(method).is_some_and(|other| other != original)
            || expr::built_in_functions().any(|built_in| built_in == method)
            || (0..=3).any(|arity| is_stock(call, arity));
        let name = if is_taken { format!("{map}_{method}") } else { method.into() };
        if self.functions.insert(name.clone(), original.into()).is_none() {
            let lines = original.split(['\n', '\r', '\u{2028}', '\u{2029}']).filter(|line| !line.trim().is_empty());
            let quoted: String = lines.flat_map(|line| ["//   ", line, "\n"]).collect();
            let body =
                format!("function {name}(...values) {{\n  throw new Error(\"it has not been written yet\");\n}}\n");
            let file = format!("functions/{}.js", self.claim("functions", &name));
            self.put(
                "functions",
                &name,
                json!({ "file": file, "code": format!("// Write this to do what BizTalk ran:\n{quoted}{body}") }),
            );
        }
        name
    }
}

impl Host for Listener<'_> {
    fn read(&self, uri: &str) -> Result<Vec<u8>, String> {
        let wanted = file_name(uri).replace("%20", " ");
        let found = self.sources.maps.all.iter().find(|map| file_name(&map.file).eq_ignore_ascii_case(&wanted));
        let code = found.and_then(|map| map.content.code.as_ref()).ok_or("it is not among the files")?;
        Ok(format!("\u{feff}{code}").into_bytes())
    }

    fn has_function(&self, name: &QName, arity: usize) -> bool {
        let mut written =
            self.members.iter().filter(|member| name.local == member.name && member.parameters.len() == arity);
        let is_built_in = is_stock(name, arity) && written.all(Member::looks_stock);
        let is_custom = !is_built_in && !name.uri.starts_with("http://www.w3.org/");
        if is_custom {
            self.calls.borrow_mut().insert(name.clone());
        }
        is_custom
    }
}
