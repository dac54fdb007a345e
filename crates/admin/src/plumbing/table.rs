//! The route table. A call cannot be added without saying who may make it.

use axum::Router;
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodFilter, MethodRouter, any, on};
use serde_json::{Value, json};

use super::describe::{Described, Schemas};
use crate::Api;
use crate::access::{Guard, Need, guard};

/// For calls that anyone can make, since their bodies are read before any login.
const LARGEST_PUBLIC_BODY: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Table {
    prefix: &'static str,
    tag: &'static str,
    routes: Vec<(String, MethodRouter<Api>, Need, Option<&'static str>)>,
    paths: serde_json::Map<String, Value>,
    schemas: Schemas,
}

macro_rules! verbs {
    ($($(#[$doc:meta])* $name:ident: $method:ident, $changes:literal;)*) => {$(
        $(#[$doc])*
        pub fn $name<H: Handler<T, Api> + Described<D>, T: 'static, D>(&mut self, path: &str, need: Need, handler: H, summary: &str) {
            self.add::<H, D>(Method::$method, path, on(MethodFilter::$method, handler), (need, $changes), summary);
        }
    )*};
}

impl Table {
    /// Sets the start of the following calls' paths, and the heading that they are listed under.
    pub fn under(&mut self, prefix: &'static str, tag: &'static str) {
        (self.prefix, self.tag) = (prefix, tag);
    }

    verbs! {
        get: GET, false;
        /// A POST that changes nothing of an Application.
        ask: POST, false;
        post: POST, true;
        put: PUT, true;
        delete: DELETE, true;
    }

    fn add<H: Described<D>, D>(
        &mut self,
        method: Method,
        path: &str,
        route: MethodRouter<Api>,
        (need, changes): (Need, bool),
        summary: &str,
    ) {
        let path = format!("{}{path}", self.prefix);
        let name = std::any::type_name::<H>().rsplit("::").next().unwrap_or_default();
        let audited = changes || matches!(need, Need::Bodies(_));
        let mut operation = json!({"operationId": name, "summary": summary, "tags": [self.tag], "x-needs": need.to_string(), "x-audited": audited});
        if need == Need::Nothing {
            operation["security"] = json!([]);
        }
        self.schemas.describe::<H, D>(&mut operation, &path);
        self.paths.entry(&path).or_insert(json!({}))[method.as_str().to_lowercase()] = operation;
        let route = if need == Need::Nothing {
            route.layer(axum::extract::DefaultBodyLimit::max(LARGEST_PUBLIC_BODY))
        } else {
            route
        };
        self.routes.push((path, route, need, audited.then_some(name)));
    }

    pub fn into_router(self, api: &Api) -> Router<Api> {
        let guarded = |need, audit_as| from_fn_with_state(Guard { api: api.clone(), need, audit_as }, guard);
        let unknown = any(StatusCode::NOT_FOUND).layer(guarded(Need::Login, None));
        let router = Router::new().route("/api/{*unknown}", unknown);
        self.routes.into_iter().fold(router, |router, (path, route, need, audit_as)| {
            router.route(&path, route.route_layer(guarded(need, audit_as)))
        })
    }

    pub fn into_document(self) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Wharf", "version": env!("CARGO_PKG_VERSION"), "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"}},
            "security": [{"token": []}, {"session": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {
                    "token": {"type": "http", "scheme": "bearer"},
                    "session": {"type": "apiKey", "in": "cookie", "name": "wharf_session", "description": "Any call but a GET also needs the session's `csrf_token` in the header X-CSRF-Token."},
                },
                "schemas": self.schemas.into_definitions(),
            },
        })
    }
}
