//! Schemas, for Message Types and the `validate` component.

use std::sync::Arc;

use model::Setup;
use model::document::Format;

use crate::View;

pub trait Validator: Send + Sync {
    /// The error names the place in the message and the rule that it breaks.
    fn validate(&self, view: &View) -> Result<(), String>;
}

pub struct Schemas;

impl Schemas {
    pub(crate) fn compile(setup: &Setup) -> Schemas {
        for name in setup.application.schemas.keys() {
            setup.at(name).problem("this version has no schema languages");
        }
        Schemas
    }

    /// The schema called `name`, if it can describe `format`.
    pub(crate) fn for_format(&self, name: &str, _format: Format, setup: &Setup) -> Option<Arc<dyn Validator>> {
        setup.find("schemas", &setup.application.schemas, name).and(None)
    }
}
