//! An adapter's settings as several typed parts, so that adapters can share some.
//!
//! serde's `flatten` would lose the place of a mistake, and with it the constants that stand for numbers.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use model::adapter::Kind;
use model::{Json, Setup, suggest};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Map;

/// A tuple of configs. The adapter's description is theirs, joined.
pub(crate) trait Parts: Sized + 'static {
    fn schemas(generator: &mut SchemaGenerator) -> Vec<Schema>;
    fn take(settings: &mut Map<String, Json>, setup: &Setup) -> Option<Self>;
}

pub(crate) fn kind<T: ?Sized, P: Parts>(
    name: &'static str,
    context: &'static [&'static str],
    build: impl Fn(P, &Setup) -> Option<Arc<T>> + Send + Sync + 'static,
) -> Kind<T> {
    Kind::new(name, context, move |Unread(mut settings, _): Unread<P>, setup| {
        let parts = P::take(&mut settings, setup);
        for key in settings.keys() {
            let known = keys::<Unread<P>>();
            setup
                .at(key)
                .problem(format!("`{key}` is not a key here; {}", suggest(key, known.iter().map(|key| &**key))));
        }
        build(parts?, setup)
    })
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Unread<P>(Map<String, Json>, #[serde(skip)] PhantomData<P>);

impl<P: Parts> JsonSchema for Unread<P> {
    fn schema_name() -> Cow<'static, str> {
        "Settings".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let parts: Vec<Json> = P::schemas(generator).into_iter().map(Json::from).collect();
        let all = |key: &'static str| parts.iter().map(move |part| &part[key]);
        let description: Vec<_> = all("description").filter_map(Json::as_str).collect();
        let required: Vec<_> = all("required").filter_map(Json::as_array).flatten().collect();
        let properties: Map<_, _> = all("properties").filter_map(Json::as_object).flat_map(Map::clone).collect();
        json_schema!({
            "description": description.join(" "),
            "type": "object",
            "properties": properties,
            "additionalProperties": false,
            "required": required,
        })
    }
}

fn take<C: DeserializeOwned + JsonSchema>(settings: &mut Map<String, Json>, setup: &Setup) -> Option<C> {
    setup.read(Json::Object(keys::<C>().iter().filter_map(|key| settings.shift_remove_entry(key)).collect()))
}

fn keys<C: JsonSchema>() -> Vec<String> {
    let schema = C::json_schema(&mut SchemaGenerator::default());
    schema.get("properties").and_then(Json::as_object).into_iter().flat_map(Map::keys).cloned().collect()
}

macro_rules! tuple {
    ($($part:ident $index:tt),*) => {
        impl<$($part: DeserializeOwned + JsonSchema + 'static),*> Parts for ($($part,)*) {
            fn schemas(generator: &mut SchemaGenerator) -> Vec<Schema> {
                vec![$($part::json_schema(generator)),*]
            }

            fn take(settings: &mut Map<String, Json>, setup: &Setup) -> Option<Self> {
                let read = ($(take::<$part>(settings, setup),)*);
                Some(($(read.$index?,)*))
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
