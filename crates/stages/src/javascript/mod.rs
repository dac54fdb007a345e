//! The JavaScript sandbox that functions and scripts run in. It has no files, no network and no timers.

mod values;

pub(crate) use values::{JsValues, to_json_text, to_value};

use std::sync::Arc;
use std::time::Instant;

use model::{Name, size_text};
use parking_lot::Mutex;
use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Context, Ctx, Function, Object, Runtime};

use crate::effort::Allowance;
use crate::pool::Pool;

const MEMORY: usize = 512 << 20;
const STACK: usize = 4 << 20;

/// Code that defines the function `name`.
#[derive(Clone)]
pub(crate) struct Code {
    pub name: Name,
    pub text: Arc<str>,
    /// What error messages call it.
    pub file: Name,
}

/// Engines in which an Application's functions are defined.
pub(crate) struct Sandbox {
    functions: Vec<Code>,
    idle: Pool<Engine>,
}

struct Engine {
    context: Context,
    deadline: Arc<Mutex<Instant>>,
    /// Its code, compiled, by the address of the text. The text is kept so that no other can take that address.
    compiled: foldhash::HashMap<usize, (Arc<str>, u32)>,
}

pub(crate) enum Fault {
    Thrown(rquickjs::Error),
    Other(String),
}

impl Sandbox {
    pub fn new(functions: Vec<Code>) -> Sandbox {
        Sandbox { functions, idle: Pool::of(None) }
    }

    /// Runs the top level of `code`, and gives `work` the function that it defines.
    pub fn run<T>(
        &self,
        code: &Code,
        allowance: Allowance,
        work: impl for<'js> FnOnce(&Ctx<'js>, Function<'js>) -> Result<T, Fault>,
    ) -> Result<T, String> {
        stacker::maybe_grow(STACK + (1 << 20), STACK * 2, || {
            let mut engine = self.idle.take().map_or_else(|| Engine::new(&self.functions), Ok)?;
            *engine.deadline.lock() = allowance.deadline;
            let Engine { context, compiled, .. } = &mut engine;
            let result = context.with(|ctx| {
                let run = || {
                    let defined: rquickjs::Value = maker(&ctx, code, compiled)?.call(())?;
                    let missing = || Fault::Other(format!("the code does not define a function `{}`", code.name));
                    work(&ctx, defined.into_function().ok_or_else(missing)?)
                };
                run().map_err(|fault| fault.describe(&ctx))
            });
            // Promises are never run, and would pile up. After a full attempt fails, much may be left to free.
            if !context.runtime().is_job_pending() && (result.is_ok() || allowance.brief) {
                self.idle.give_back(engine);
            }
            result.map_err(|cause| if allowance.is_spent() { allowance.refusal() } else { cause })
        })
    }
}

impl Engine {
    fn new(functions: &[Code]) -> Result<Engine, String> {
        let failed = |error: rquickjs::Error| format!("JavaScript cannot be started: {error}");
        let runtime = Runtime::new().map_err(failed)?;
        runtime.set_memory_limit(MEMORY);
        runtime.set_max_stack_size(STACK);
        let (context, mut compiled) = (Context::full(&runtime).map_err(failed)?, foldhash::HashMap::default());
        context.with(|ctx| {
            let mut prepare = || -> Result<(), Fault> {
                // The compiled code is kept where no script can reach it.
                ctx.store_userdata(rquickjs::Array::new(ctx.clone())?).map_err(|error| error.to_string())?;
                let by_name = Object::new(ctx.clone())?;
                for code in functions {
                    // One that does not compile is reported when it is run itself.
                    match maker(&ctx, code, &mut compiled) {
                        Ok(maker) => by_name.set(code.name.as_str(), maker)?,
                        Err(_) => drop(ctx.catch()),
                    }
                }
                Ok(ctx.eval::<Function, _>(include_str!("sandbox.js"))?.call((by_name,))?)
            };
            prepare().map_err(|fault| fault.describe(&ctx))
        })?;
        let deadline = Arc::new(Mutex::new(Instant::now()));
        let watched = deadline.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || Instant::now() >= *watched.lock())));
        Ok(Engine { context, deadline, compiled })
    }
}

/// A function that runs the top level of `code` and returns what it defines.
fn maker<'js>(
    ctx: &Ctx<'js>,
    code: &Code,
    compiled: &mut foldhash::HashMap<usize, (Arc<str>, u32)>,
) -> Result<Function<'js>, Fault> {
    let makers =
        ctx.userdata::<rquickjs::Array>().map(|makers| makers.clone()).ok_or("the engine is not ready".to_owned())?;
    if let Some((_, position)) = compiled.get(&code.text.as_ptr().addr()) {
        return Ok(makers.get(*position as usize)?);
    }
    let Code { name, text, file } = code;
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (true, Some(file.to_string()));
    // The outer `name` hides the global one, so that code which does not define its own is found out.
    let maker: Function =
        ctx.eval_with_options(format!("(({name}) => () => {{{text}\n;return {name}}})()"), options)?;
    compiled.insert(text.as_ptr().addr(), (text.clone(), makers.len() as u32));
    makers.set(makers.len(), maker.clone())?;
    Ok(maker)
}

impl Fault {
    fn describe(self, ctx: &Ctx) -> String {
        let thrown = match self {
            Fault::Other(cause) => return cause,
            Fault::Thrown(rquickjs::Error::Exception) => ctx.catch(),
            Fault::Thrown(error) => return error.to_string(),
        };
        let text = thrown.get::<Coerced<String>>().map(|text| text.0).unwrap_or_default();
        // With no memory left to make an error of, the engine throws null.
        if thrown.is_null() || text.is_empty() || text == "InternalError: out of memory" {
            return format!("it used more than the limit of {} of memory", size_text(MEMORY as u64));
        }
        let stack = thrown.as_exception().and_then(|error| error.stack()).unwrap_or_default();
        let place = stack.lines().find_map(|frame| {
            let mut parts = frame.trim_end_matches(')').rsplitn(3, ':').skip(1);
            let (line, file) = (parts.next()?.parse::<u32>().ok()?, parts.next()?.rsplit(['(', ' ']).next()?);
            (file != "eval_script" && file != "<input>").then(|| format!(" ({file}, line {line})"))
        });
        format!("{}{}", text.chars().take(1000).collect::<String>(), place.unwrap_or_default())
    }
}

impl From<rquickjs::Error> for Fault {
    fn from(error: rquickjs::Error) -> Fault {
        Fault::Thrown(error)
    }
}

impl From<String> for Fault {
    fn from(cause: String) -> Fault {
        Fault::Other(cause)
    }
}
