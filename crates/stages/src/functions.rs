//! Custom functions.

use expr::Value;
use model::Setup;

pub struct Functions;

impl Functions {
    pub(crate) fn compile(setup: &Setup) -> Functions {
        for name in setup.application.functions.keys() {
            setup.at(name).problem("this version has no custom functions");
        }
        Functions
    }

    pub(crate) fn is_empty(&self) -> bool {
        true
    }

    pub(crate) fn call(&self, name: &str, _arguments: &[Value]) -> Result<Value, String> {
        Err(format!("there is no function `{name}`"))
    }
}
