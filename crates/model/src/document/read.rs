//! JSON to the typed document, reporting every mistake and not only the first.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use super::{Application, Authentication, Function, Map, MessageType, Pipeline, Port, Schema, SendPortGroup, Variable};
use crate::{Json, Location, Name, Problems, suggest};

/// Each mistake costs another pass over its artifact, so their number is bounded.
const MOST_MISTAKES: usize = 50;

type Constants = IndexMap<Name, Json>;

impl Application {
    /// Whatever cannot be read is reported and left out, so that the rest can still be checked.
    pub fn read(document: &Json, problems: &Problems) -> Option<Application> {
        let Json::Object(mut top) = document.clone() else {
            problems.add(&Location::default(), "an Application is a mapping that starts with `application: NAME`");
            return None;
        };
        // A section with nothing under it reads as null.
        top.retain(|_, value| !value.is_null());
        let mut sections = Sections { top, constants: Constants::new(), problems };
        sections.constants = sections.read::<Json>("constants", |_, _| {});
        let variables = sections.read::<Variable>("variables", |value, _| {
            if value.is_null() {
                *value = Json::Object(Default::default());
            }
        });
        let authentications = sections.read::<Authentication>("authentications", |value, constants| {
            value.as_object_mut().into_iter().flatten().for_each(|(_, field)| _ = fill_constant(field, constants));
        });
        let ports = sections.read::<Port>("ports", |value, _| {
            if let Some(kind @ Json::Null) = value.get_mut("type") {
                *kind = "null".into();
            }
        });
        let schemas = sections.read::<Schema>("schemas", |_, _| {});
        let message_types = sections.read::<MessageType>("message_types", |_, _| {});
        let functions = sections.read::<Function>("functions", |_, _| {});
        let maps = sections.read::<Map>("maps", |_, _| {});
        let pipelines = sections.read::<Pipeline>("pipelines", |_, _| {});
        let send_port_groups = sections.read::<SendPortGroup>("send_port_groups", |_, _| {});
        let Sections { top, constants, .. } = sections;
        let rest = read_leniently(top.into(), &Location::default(), &constants, problems)?;
        Some(Application {
            constants,
            variables,
            authentications,
            schemas,
            message_types,
            functions,
            maps,
            pipelines,
            ports,
            send_port_groups,
            ..rest
        })
    }
}

struct Sections<'a> {
    top: serde_json::Map<String, Json>,
    constants: Constants,
    problems: &'a Problems,
}

impl Sections<'_> {
    /// Takes one section out of the document. One that is no mapping stays, to be reported with the rest.
    fn read<T: DeserializeOwned>(&mut self, section: &str, tidy: fn(&mut Json, &Constants)) -> IndexMap<Name, T> {
        let artifacts = self.top.get_mut(section).and_then(Json::as_object_mut).map(std::mem::take).unwrap_or_default();
        let read = |(name, mut value): (String, Json)| {
            tidy(&mut value, &self.constants);
            let artifact = read_leniently(value, &Location::of(&[section, &name]), &self.constants, self.problems)?;
            Some((name.into(), artifact))
        };
        artifacts.into_iter().filter_map(read).collect()
    }
}

/// Reads `value`. After each mistake it drops the offending part and tries again.
pub fn read_leniently<T: DeserializeOwned>(
    mut value: Json,
    base: &Location,
    constants: &Constants,
    problems: &Problems,
) -> Option<T> {
    for _ in 0..MOST_MISTAKES {
        let error = match serde_path_to_error::deserialize(&value) {
            Ok(read) => return Some(read),
            Err(error) => error,
        };
        let keys = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        let (mut inner, text) = (Location(keys.collect()), error.inner().to_string());
        // A constant may stand for a number, a duration or a choice too.
        if value.pointer_mut(&inner.pointer()).is_some_and(|part| fill_constant(part, constants)) {
            continue;
        }
        let named = text.split('`').nth(1).unwrap_or_default();
        if text.starts_with("unknown field") && value.pointer(&inner.at(named).pointer()).is_some() {
            inner = inner.at(named);
        }
        let location = Location([&base.0[..], &inner.0[..]].concat());
        if !(text.starts_with("missing field") && problems.was_dropped(&location.at(named))) {
            problems.add(&location, reword(&text));
        }
        problems.drop_value(location);
        // Removing an item would shift the places of those after it, so the whole list goes.
        let Some((key, Json::Object(parent))) =
            inner.0.pop().and_then(|key| Some((key, value.pointer_mut(&inner.pointer())?)))
        else {
            break;
        };
        parent.shift_remove(&key);
    }
    problems.drop_value(base.clone());
    None
}

/// Replaces `{{Constant.Name}}`, standing alone, with its value.
fn fill_constant(value: &mut Json, constants: &Constants) -> bool {
    let token =
        value.as_str().and_then(|text| text.strip_prefix("{{")?.strip_suffix("}}")?.trim().strip_prefix("Constant."));
    let constant = token.and_then(|name| constants.get(name)).filter(|constant| *constant != value);
    constant.map(|constant| *value = constant.clone()).is_some()
}

/// Turns serde's words into ours.
pub fn reword(error: &str) -> String {
    let mut quoted = error.split('`').skip(1).step_by(2);
    let named = quoted.next().unwrap_or_default();
    match error.split(" `").next() {
        Some("unknown field") => format!("`{named}` is not a key here; {}", suggest(named, quoted)),
        Some("unknown variant") => format!("`{named}` is not a choice here; {}", suggest(named, quoted)),
        Some("missing field") if named == "code" => {
            "`code` is missing; give it inline, or name a `file` in a YAML file".into()
        }
        Some("missing field") => format!("`{named}` is missing"),
        // What was found is left out, since it may be a secret in the wrong place.
        _ => match error.rsplit_once(", expected ").filter(|_| error.starts_with("invalid ")).map(|(_, wanted)| wanted)
        {
            Some("u8" | "u16" | "u32" | "u64" | "usize") => "expected a whole number of zero or more".into(),
            Some("f64") => "expected a number".into(),
            Some("a boolean") => "expected true or false".into(),
            Some("a sequence") => "expected a list".into(),
            Some("a string") => "expected text".into(),
            Some(wanted) if wanted == "a map" || wanted.contains("struct ") || wanted.contains("tagged enum") => {
                "expected a mapping of keys to values".into()
            }
            _ => error.into(),
        },
    }
}
