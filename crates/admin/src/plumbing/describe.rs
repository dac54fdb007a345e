//! Describes a call in OpenAPI from its handler's signature, so that the two cannot drift apart.

use axum::Json;
use axum::extract::{Path, State};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::Problem;
use super::problem::Refusal;

/// An extractor or a response. One that adds nothing to the description needs no method.
pub(crate) trait Describe {
    fn describe(_operation: &mut Operation) {}
}

/// A handler whose arguments and result can all describe themselves.
pub(crate) trait Described<Signature> {
    fn describe(operation: &mut Operation);
}

pub(crate) struct Operation<'a> {
    json: &'a mut Value,
    schemas: &'a mut Schemas,
}

/// A field that a request may leave out is always there in a response, so each direction has its own generator.
pub(crate) struct Schemas {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

impl Default for Schemas {
    fn default() -> Schemas {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
        Schemas {
            requests: settings.clone().for_deserialize().into_generator(),
            responses: settings.for_serialize().into_generator(),
        }
    }
}

impl Schemas {
    pub fn describe<H: Described<D>, D>(&mut self, json: &mut Value, path: &str) {
        json["parameters"] = json!([]);
        let mut operation = Operation { json, schemas: self };
        for name in path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')) {
            let schema = match name {
                "kind" => json!({"type": "string", "enum": model::document::SECTIONS}),
                "number" => json!({"type": "integer", "minimum": 1}),
                _ => json!({"type": "string", "minLength": 1}),
            };
            operation.parameter("path", name, schema);
        }
        H::describe(&mut operation);
    }

    /// A type that goes both ways is described as a request, which every response satisfies too.
    pub fn into_definitions(mut self) -> Map<String, Value> {
        let mut definitions = self.responses.take_definitions(true);
        definitions.extend(self.requests.take_definitions(true));
        definitions.sort_keys();
        definitions
    }
}

impl Operation<'_> {
    pub fn parameter(&mut self, place: &str, name: &str, mut schema: Value) {
        let mut parameter = json!({"name": name, "in": place, "required": place == "path"});
        if let Some(description) = schema.as_object_mut().and_then(|schema| schema.shift_remove("description")) {
            parameter["description"] = description;
        }
        parameter["schema"] = schema;
        self.json["parameters"].as_array_mut().into_iter().for_each(|all| all.push(parameter.clone()));
    }

    /// Each field of `T` is an optional query parameter.
    pub fn query<T: JsonSchema>(&mut self) {
        let schema = T::json_schema(&mut self.schemas.requests);
        for (name, field) in schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
            let mut field = field.clone();
            // A query has no null. Such a parameter is just left out.
            if let Some(kinds) = field["type"].as_array() {
                field["type"] = kinds[0].clone();
            } else if let Some(mut only) = field["anyOf"].get(0).cloned() {
                only["description"] = field["description"].as_str().unwrap_or_default().into();
                field = only;
            }
            field.as_object_mut().into_iter().for_each(|field| field.retain(|_, value| !value.is_null()));
            self.parameter("query", name, field);
        }
    }

    pub fn request<T: JsonSchema>(&mut self) {
        let schema = self.schemas.requests.subschema_for::<T>();
        self.json["requestBody"] = json!({"content": {"application/json": {"schema": schema}}});
    }

    pub fn json_response<T: JsonSchema>(&mut self, status: &str, description: &str, media_type: &str) {
        let schema = self.schemas.responses.subschema_for::<T>();
        self.response(status, description, json!({media_type: {"schema": schema}}));
    }

    pub fn response(&mut self, status: &str, description: &str, content: Value) {
        self.json["responses"][status] = json!({"description": description, "content": content});
    }
}

macro_rules! handlers {
    ($($argument:ident)*) => {
        impl<H, F, $($argument: Describe),*> Described<($($argument,)*)> for H
        where
            H: FnOnce($($argument),*) -> F,
            F: Future<Output: Describe>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                F::Output::describe(operation);
                operation.json_response::<Refusal>("default", "A refusal, with its cause", super::problem::MEDIA_TYPE);
            }
        }
    };
}

handlers!();
handlers!(A);
handlers!(A B);
handlers!(A B C);
handlers!(A B C D);
handlers!(A B C D E);

impl<T> Describe for State<T> {}
impl<T> Describe for Path<T> {}
impl<T> Describe for axum::extract::ConnectInfo<T> {}
impl Describe for axum::http::HeaderMap {}

impl<T: Describe> Describe for Result<T, Problem> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

/// Headers, and then the response that they go with.
impl<Headers, T: Describe> Describe for (Headers, T) {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

impl<T: JsonSchema> Describe for Json<T> {
    fn describe(operation: &mut Operation) {
        operation.json_response::<T>("200", "Done", "application/json");
    }
}

impl Describe for axum::response::NoContent {
    fn describe(operation: &mut Operation) {
        operation.response("204", "Done", json!({}));
    }
}
