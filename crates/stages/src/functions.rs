//! Custom functions.

use expr::Value;
use model::{Limits, Setup};
use rquickjs::function::Rest;

use crate::effort::{Allowance, attempt};
use crate::formats::json::from_value;
use crate::javascript::{Code, JsValues, Sandbox, to_value};

pub(crate) struct Functions {
    codes: Vec<Code>,
    pub sandbox: Sandbox,
    limits: Limits,
}

impl Functions {
    pub fn compile(setup: &Setup) -> Functions {
        let functions = Functions::unchecked(setup);
        for code in &functions.codes {
            if code.name.contains('-') || code.name.starts_with(|first: char| first.is_ascii_digit()) {
                setup.at(&code.name).problem("this is not a name that a JavaScript function can have");
            } else if expr::built_in_functions().any(|built_in| code.name == built_in) {
                setup.at(&code.name).problem(format!("`{}` is a built-in function; choose another name", code.name));
            } else {
                functions.check(code, &setup.at(&code.name).at("code"));
            }
        }
        functions
    }

    pub fn unchecked(setup: &Setup) -> Functions {
        let codes = setup.application.functions.iter().map(|(name, written)| Code {
            name: name.clone(),
            text: written.code.as_str().into(),
            file: written.file.as_ref().map_or_else(|| name.clone(), Into::into),
        });
        let codes: Vec<_> = codes.collect();
        Functions { sandbox: Sandbox::new(codes.clone()), codes, limits: setup.limits.clone() }
    }

    pub fn none(limits: &Limits) -> Functions {
        Functions { codes: vec![], sandbox: Sandbox::new(vec![]), limits: limits.clone() }
    }

    /// Reports code that does not compile, whose top level fails, or that does not define its function.
    pub fn check(&self, code: &Code, setup: &Setup) {
        setup.check(attempt(self.limits.run_time, 0, |allowance| self.sandbox.run(code, allowance, |_, _| Ok(()))));
    }

    pub fn has(&self, name: &str) -> bool {
        self.codes.iter().any(|code| code.name == name)
    }

    pub fn call(&self, name: &str, arguments: &[Value]) -> Result<Value, String> {
        let size = arguments.iter().flat_map(Value::items).map(|item| item.to_text().len()).sum();
        attempt(self.limits.run_time, size, |allowance| self.call_within(allowance, name, arguments))
    }

    /// For a map, whose time the call counts towards.
    pub fn call_within(&self, allowance: Allowance, name: &str, arguments: &[Value]) -> Result<Value, String> {
        let code = self.codes.iter().find(|code| code.name == name);
        let (code, depth) = (code.ok_or_else(|| format!("there is no function `{name}`"))?, self.limits.nesting);
        let result = self.sandbox.run(code, allowance, |ctx, function| {
            let mut values = Vec::with_capacity(arguments.len());
            for argument in arguments {
                values.push(from_value(&JsValues(ctx), argument, depth)??);
            }
            to_value(ctx, function.call((Rest(values),))?, depth)
        });
        result.map_err(|cause| format!("the function {name} failed: {cause}"))
    }
}
