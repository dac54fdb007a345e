//! Where a document names its artifacts: "used by", renaming, and where authentications are sent.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::{Json, Location, Name};

/// The keys of the document that hold artifacts by name.
pub const SECTIONS: [&str; 10] = [
    "ports",
    "send_port_groups",
    "message_types",
    "maps",
    "pipelines",
    "schemas",
    "functions",
    "variables",
    "constants",
    "authentications",
];

/// One use of an artifact's name.
#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    pub section: Name,
    pub name: Name,
    pub location: Location,
    /// The name's bytes within the text there. Without it, the name is the whole value, or its key.
    pub span: Option<Range<usize>>,
}

/// Every reference in one document.
pub struct References<'a> {
    document: &'a Json,
    all: Vec<Reference>,
}

impl<'a> References<'a> {
    /// `compiled` are those that compiling `document` noted. That misses constants which stand for a whole setting,
    /// and calls in code, so these are looked for here.
    pub fn new(document: &'a Json, compiled: &[Reference]) -> References<'a> {
        let mut all: Vec<_> = compiled.iter().filter_map(|reference| settle(document, reference.clone())).collect();
        let functions: Vec<_> =
            document["functions"].as_object().into_iter().flat_map(|functions| functions.keys()).collect();
        each_text(document, &Location::default(), &mut |location, text| {
            let mut note = |section: &str, span: Range<usize>| {
                all.push(Reference {
                    section: section.into(),
                    name: text[span.clone()].into(),
                    location: location.clone(),
                    span: Some(span),
                });
            };
            let constant = text.strip_prefix("{{Constant.").and_then(|rest| rest.strip_suffix("}}"));
            if let Some(name) = constant.filter(|name| document["constants"].get(name).is_some()) {
                note("constants", text.len() - name.len() - 2..text.len() - 2);
            }
            let language =
                location.0.get(1).map(|name| &document["maps"][name]["language"]).filter(|_| location.0[0] == "maps");
            if location.0.last().is_some_and(|key| key == "code")
                && location.0[0] != "schemas"
                && language.is_none_or(|is| is != "template")
            {
                functions.iter().flat_map(|name| calls(text, name)).for_each(|span| note("functions", span));
            }
        });
        all.sort_by_key(|reference| {
            (reference.location.0.clone(), reference.span.as_ref().map(|span| span.start), reference.section.clone())
        });
        all.dedup();
        References { document, all }
    }

    /// The places that use an artifact, apart from its own definition.
    pub fn used_by(&self, section: &str, name: &str) -> Vec<&Location> {
        let mut places: Vec<_> = self.to(section, name).map(|reference| &reference.location).collect();
        places.retain(|location| !location.0.starts_with(&[section.into(), name.into()]));
        places.dedup();
        places
    }

    /// The document with an artifact and every use of it renamed.
    pub fn renamed(&self, section: &str, old: &str, new: &str) -> Json {
        let mut document = self.document.clone();
        // From the end of each text, so that the spans before stay true. Keys last, since they are part of locations.
        let (keys, values): (Vec<_>, Vec<_>) = self.to(section, old).rev().partition(|reference| is_key(reference));
        for Reference { location, span, .. } in values {
            if let Some(Json::String(text)) = document.pointer_mut(&location.pointer()) {
                text.replace_range(span.clone().unwrap_or(0..text.len()), new);
            }
        }
        let holders =
            keys.iter().map(|reference| Location(reference.location.0[..reference.location.0.len() - 1].into()));
        for holder in holders.chain([Location::of(&[section])]) {
            if let Some(Json::Object(entries)) = document.pointer_mut(&holder.pointer()) {
                *entries = std::mem::take(entries)
                    .into_iter()
                    .map(|(key, value)| (if key == old { new.into() } else { key }, value))
                    .collect();
            }
        }
        document
    }

    /// Each way in which an authentication is used, but for checking the callers of an HTTP port, with all the settings
    /// and constants around it. One that a save adds could send the secret somewhere new.
    pub fn exposures(&self) -> BTreeSet<(Name, String)> {
        let uses = self.all.iter().filter(|reference| reference.section == "authentications");
        let sent = uses.filter(|Reference { location, .. }| {
            !(location.0[0] == "ports"
                && location.0[2] == "adapter"
                && self.document["ports"][&location.0[1]]["type"] == "receive"
                && self.document["ports"][&location.0[1]]["adapter"]["use"] == "http")
        });
        let exposure = |Reference { name, location, .. }: &Reference| {
            let user = Location(location.0[..location.0.len() - 1].into());
            let constants =
                self.all.iter().filter(|other| other.section == "constants" && other.location.0.starts_with(&user.0));
            let values: Vec<_> =
                constants.map(|constant| &self.document["constants"][constant.name.as_str()]).collect();
            let mut settings = serde_json::json!([self.document.pointer(&user.pointer()), values]);
            settings.sort_all_objects();
            (name.clone(), settings.to_string())
        };
        sent.map(exposure).collect()
    }

    fn to(&self, section: &str, name: &str) -> impl DoubleEndedIterator<Item = &Reference> {
        self.all.iter().filter(move |reference| reference.section == section && reference.name == name)
    }
}

/// Points a reference at the text that holds the name, or drops it if the document has none there. That happens to
/// the settings that a port's pipeline inherits, which are noted at the pipeline too.
fn settle(document: &Json, mut reference: Reference) -> Option<Reference> {
    if document.pointer(&reference.location.pointer())?.is_object() && !is_key(&reference) {
        reference.location = reference.location.at("name");
    }
    let text = document.pointer(&reference.location.pointer())?.as_str();
    let named = text.and_then(|text| reference.span.clone().map_or(Some(text), |span| text.get(span)));
    (is_key(&reference) || named == Some(&reference.name)).then_some(reference)
}

/// Assignments have variables as their keys, and a typed table has Message Types.
fn is_key(Reference { section, location, span, .. }: &Reference) -> bool {
    let holder = location.0.iter().nth_back(1).map_or("", String::as_str);
    span.is_none() && (section == "variables" || section == "message_types" && holder == "typed")
}

fn each_text(value: &Json, location: &Location, visit: &mut dyn FnMut(&Location, &str)) {
    match value {
        Json::String(text) => visit(location, text),
        Json::Array(items) => items.iter().enumerate().for_each(|(at, item)| each_text(item, &location.at(at), visit)),
        Json::Object(entries) => entries.iter().for_each(|(key, value)| each_text(value, &location.at(key), visit)),
        _ => {}
    }
}

/// Where `name` stands before a parenthesis, by itself or after `wharf:`.
fn calls<'t>(code: &'t str, name: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
    let is_call = move |span: &Range<usize>| {
        let before = &code[..span.start];
        let alone = !before.ends_with(|character: char| character.is_alphanumeric() || "_$.:-".contains(character));
        (alone || before.ends_with("wharf:")) && code[span.end..].trim_start().starts_with('(')
    };
    code.match_indices(name).map(move |(at, _)| at..at + name.len()).filter(is_call)
}
