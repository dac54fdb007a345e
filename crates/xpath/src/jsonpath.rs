//! JSONPath (RFC 9535) over the tree, through `jsonpath-rust`.

use std::cell::{Cell, OnceCell};

use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use jsonpath_rust::query::queryable::Queryable;

use crate::limits::deep;
use crate::tree::json_out::{Value, entries, value_to_json};
use crate::tree::{JsonKind, NodeRef};
use crate::{Error, Result, Selected, Selection, fail, parse_json};

/// The values that one query may look at, besides ten for each node of the tree.
const BUDGET: usize = 2_000_000;
const MAX_LENGTH: usize = 4096;

#[derive(Debug)]
pub(crate) enum JsonPath {
    /// `$.a.b`, which needs no library.
    Keys(Vec<String>),
    Query(JpQuery),
}

impl JsonPath {
    pub fn compile(text: &str) -> Result<JsonPath> {
        if text.len() > MAX_LENGTH {
            return Err(Error::limit(format!("the JSONPath is longer than the limit of {MAX_LENGTH} bytes")));
        }
        let query = deep(|| parse_json_path(text))
            .map_err(|error| Error::new("XPST0003", format!("invalid JSONPath: {error}")))?;
        let plain =
            text[1..].chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.') && !text.contains("..");
        Ok(if plain {
            JsonPath::Keys(text.split('.').skip(1).map(String::from).collect())
        } else {
            JsonPath::Query(query)
        })
    }

    pub fn select(&self, root: NodeRef<'_>) -> Result<Selection> {
        if root.json_kind().is_none() {
            fail!("XPTY0004", "a JSONPath needs JSON, but this is XML");
        }
        match self {
            JsonPath::Keys(keys) => {
                let found = keys.iter().try_fold(Value::Node(root), |value, key| match value {
                    Value::Node(node) if node.json_kind() == Some(JsonKind::Object) => {
                        entries(node).find(|(name, _)| name == key).map(|(_, value)| value)
                    }
                    _ => None,
                });
                selection(found.as_slice())
            }
            JsonPath::Query(query) => {
                REMAINING.set(BUDGET + 10 * root.weight());
                let root = View::of(Value::Node(root));
                let found = deep(|| js_path_process(query, &root))
                    .map_err(|error| Error::new("XPTY0004", error.to_string()))?;
                if REMAINING.get() == 0 {
                    return Err(Error::limit(format!("the JSONPath looks at more than the limit of {BUDGET} values")));
                }
                selection(&found.iter().filter_map(|found| found.val.source).collect::<Vec<_>>())
            }
        }
    }
}

fn selection(values: &[Value<'_>]) -> Result<Selection> {
    if let [only] = values
        && let Some(members) = only.members()
    {
        return Ok(Selection { items: members.map(|member| Selected::Node(member.owned())).collect(), array: true });
    }
    let node = |value: &Value<'_>| match value {
        Value::Node(node) => Ok(node.owned()),
        // A key's array has no node of its own, so it becomes a tree.
        _ => parse_json(&value_to_json(*value), usize::MAX).map_err(|error| Error::new("FOJS0001", error.to_string())),
    };
    Ok(Selection {
        items: values.iter().map(|value| node(value).map(Selected::Node)).collect::<Result<_>>()?,
        array: false,
    })
}

thread_local! {
    /// The library cannot be interrupted, so once this runs out every container looks empty.
    static REMAINING: Cell<usize> = const { Cell::new(0) };
}

fn spend(values: usize) -> bool {
    REMAINING.set(REMAINING.get().saturating_sub(values + 1));
    REMAINING.get() > 0
}

/// A value as the library wants it. Containers are unfolded only when it looks inside.
#[derive(Clone, Default)]
struct View<'a> {
    source: Option<Value<'a>>,
    scalar: Scalar<'a>,
    members: OnceCell<Option<Vec<View<'a>>>>,
    entries: OnceCell<Option<Vec<(&'a str, View<'a>)>>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Scalar<'a> {
    #[default]
    Null,
    Boolean(bool),
    Integer(i64),
    Number(f64),
    Text(std::borrow::Cow<'a, str>),
    Container,
}

impl<'a> View<'a> {
    fn of(value: Value<'a>) -> View<'a> {
        let scalar = match value {
            Value::Node(node) => match node.json_kind() {
                Some(JsonKind::Null) => Scalar::Null,
                Some(JsonKind::Boolean) => Scalar::Boolean(node.string_value() == "true"),
                Some(JsonKind::String) => Scalar::Text(node.string_value()),
                Some(JsonKind::Number) => {
                    let digits = node.string_value();
                    digits.parse().map_or_else(|_| Scalar::Number(digits.parse().unwrap_or(f64::NAN)), Scalar::Integer)
                }
                _ => Scalar::Container,
            },
            Value::Repeated(_) => Scalar::Container,
        };
        View { source: Some(value), ..scalar.into() }
    }

    fn entries(&self) -> Option<&Vec<(&'a str, View<'a>)>> {
        let unfold = || match self.source? {
            Value::Node(node) if node.json_kind() == Some(JsonKind::Object) => {
                Some(entries(node).map(|(key, value)| (key, View::of(value))).collect())
            }
            _ => None,
        };
        self.entries.get_or_init(unfold).as_ref().filter(|entries| spend(entries.len()))
    }
}

impl Queryable for View<'_> {
    fn get(&self, key: &str) -> Option<&Self> {
        self.entries()?.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    fn as_array(&self) -> Option<&Vec<Self>> {
        let unfold = || Some(self.source?.members()?.map(|member| View::of(Value::Node(member))).collect());
        self.members.get_or_init(unfold).as_ref().filter(|members| spend(members.len()))
    }

    fn as_object(&self) -> Option<Vec<(&str, &Self)>> {
        Some(self.entries()?.iter().map(|(key, value)| (*key, value)).collect())
    }

    fn as_str(&self) -> Option<&str> {
        if let Scalar::Text(text) = &self.scalar { Some(text) } else { None }
    }

    fn as_i64(&self) -> Option<i64> {
        if let Scalar::Integer(value) = self.scalar { Some(value) } else { None }
    }

    fn as_f64(&self) -> Option<f64> {
        if let Scalar::Number(value) = self.scalar { Some(value) } else { self.as_i64().map(|value| value as f64) }
    }

    fn as_bool(&self) -> Option<bool> {
        if let Scalar::Boolean(value) = self.scalar { Some(value) } else { None }
    }

    fn null() -> Self {
        View::default()
    }
}

impl PartialEq for View<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (&self.scalar, &other.scalar, self.entries(), other.entries()) {
            (_, _, Some(mine), Some(theirs)) => {
                mine.len() == theirs.len() && mine.iter().all(|(key, value)| deep(|| other.get(key) == Some(value)))
            }
            (Scalar::Container, Scalar::Container, None, None) => deep(|| self.as_array() == other.as_array()),
            (Scalar::Container, ..) => false,
            (Scalar::Number(_), ..) | (_, Scalar::Number(_), ..) => self.as_f64() == other.as_f64(),
            (mine, theirs, ..) => mine == theirs,
        }
    }
}

impl std::fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.scalar.fmt(f)
    }
}

impl<'a> From<Scalar<'a>> for View<'a> {
    fn from(scalar: Scalar<'a>) -> Self {
        View { scalar, ..View::default() }
    }
}

impl From<Vec<Self>> for View<'_> {
    fn from(members: Vec<Self>) -> Self {
        View { members: Some(members).into(), ..Scalar::Container.into() }
    }
}

macro_rules! scalars {
    ($($from:ty => $make:expr;)*) => {$(
        impl From<$from> for View<'_> {
            fn from(value: $from) -> Self {
                ($make)(value).into()
            }
        }
    )*};
}

scalars! {
    bool => Scalar::Boolean;
    i64 => Scalar::Integer;
    f64 => Scalar::Number;
    String => |text: String| Scalar::Text(text.into());
    &str => |text: &str| Scalar::Text(text.to_owned().into());
}
