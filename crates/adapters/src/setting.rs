//! A setting that may hold tokens.

use expr::{Place, Scope, Template};
use model::Setup;

type Parse<T> = fn(String) -> Result<T, String>;

/// One that holds no tokens but constants is parsed once, and so is checked when it is saved.
pub(crate) enum Setting<T> {
    Fixed(T),
    Varying { key: String, template: Template, place: Place, parse: Parse<T> },
}

impl<T: Clone> Setting<T> {
    /// `setup` is at the setting's key.
    pub fn new(text: &str, place: Place, parse: Parse<T>, setup: &Setup) -> Option<Setting<T>> {
        let template = setup.template(text);
        // It did not compile, which has been reported.
        if template.parts().is_empty() && !text.is_empty() {
            return None;
        }
        match template.fixed(place) {
            Some(text) => setup.check(text.map_err(String::from).and_then(parse)).map(Setting::Fixed),
            None => Some(Setting::Varying { key: setup.location.0.last()?.clone(), template, place, parse }),
        }
    }

    pub fn get(&self, scope: &dyn Scope) -> Result<T, String> {
        match self {
            Setting::Fixed(value) => Ok(value.clone()),
            Setting::Varying { key, template, place, parse } => {
                let text = template.render(scope, *place).map_err(String::from);
                text.and_then(parse).map_err(|cause| format!("`{key}`: {cause}"))
            }
        }
    }
}
