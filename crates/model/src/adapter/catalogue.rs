//! The adapters that a server has.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{Receiver, Sender};
use crate::document::Plugin;
use crate::{Json, Setup, suggest};

#[derive(Default)]
pub struct Catalogue {
    pub receivers: Vec<Kind<dyn Receiver>>,
    pub senders: Vec<Kind<dyn Sender>>,
}

/// One thing that `use` can name. Its typed config gives both its parsing and its schema.
pub struct Kind<T: ?Sized> {
    pub name: &'static str,
    /// The `Context` tokens that it sets. `Header.*` stands for any name in that group.
    pub context: &'static [&'static str],
    pub schema: fn() -> schemars::Schema,
    build: Build<T>,
}

type Build<T> = Box<dyn Fn(Json, &Setup<'_>) -> Option<Arc<T>> + Send + Sync>;

impl<T: ?Sized> Kind<T> {
    /// `build` does no I/O, since checking a document calls it. It returns `None` only after reporting a problem.
    pub fn new<C: DeserializeOwned + JsonSchema>(
        name: &'static str,
        context: &'static [&'static str],
        build: impl Fn(C, &Setup<'_>) -> Option<Arc<T>> + Send + Sync + 'static,
    ) -> Kind<T> {
        let build = Box::new(move |settings, setup: &Setup<'_>| build(setup.read(settings)?, setup));
        Kind { name, context, schema: || schemars::schema_for!(C), build }
    }

    /// Builds the one of `kinds` that `plugin` names. `what` says what they are, such as "a send adapter".
    pub fn build(kinds: &[Kind<T>], what: &str, plugin: &Plugin, setup: &Setup<'_>) -> Option<Arc<T>> {
        let Some(kind) = kinds.iter().find(|kind| kind.name == plugin.kind) else {
            let known = kinds.iter().map(|kind| kind.name);
            setup.at("use").problem(format!("`{}` is not {what}; {}", plugin.kind, suggest(&plugin.kind, known)));
            return None;
        };
        (kind.build)(plugin.settings.clone().into(), setup)
    }
}

impl Catalogue {
    /// Every `Context` token that some adapter sets.
    pub fn context(&self) -> impl Iterator<Item = &'static str> {
        let receivers = self.receivers.iter().flat_map(|kind| kind.context);
        receivers.chain(self.senders.iter().flat_map(|kind| kind.context)).copied()
    }
}
