//! Runs a compiled stylesheet.

mod accumulators;
mod constructors;
mod documents;
mod functions;
mod grouping;
mod instructions;
mod keys;
mod matching;
mod numbering;
mod output;
mod sorting;
mod strings;
mod templates;

use std::cell::{Cell, OnceCell, RefCell};

use foldhash::HashMap;
use xpath::eval::{Context, Focus};
use xpath::name::{QName, ns};
use xpath::serialize::{Method, Options, Serializer};
use xpath::value::{Item, Seq};
use xpath::{Result, fail};

pub use self::constructors::resolve_name;
pub use self::documents::set_output;
pub use self::numbering::start_at;
use self::output::Output;
pub use self::sorting::check_language;
use self::templates::Passed;
use crate::program::{Program, Rule};
use crate::{Host, Input, Outcome, Start};

/// Runs straight into the serializer when the result is markup or text and nothing can redirect it.
pub fn transform(program: &Program, input: Input, host: &dyn Host) -> Result<crate::Output> {
    let (options, limits) = (&program.output, input.limits);
    if program.redirects
        || !builds_tree(options, input.build_tree)
        || options.item_separator.is_some()
        || is_raw(options)
    {
        return evaluate(program, input, host)?.serialize(limits);
    }
    let mut out = Output::serializer(Serializer::new(options));
    Run::new(program, input, host)?.start(&mut out)?;
    let serializer = out.into_serializer().unwrap_or_else(|| Serializer::new(options));
    let method = serializer.method();
    crate::Output::new(serializer.finish()?, method, options)
}

pub fn evaluate(program: &Program, input: Input, host: &dyn Host) -> Result<Outcome> {
    let (tree, base_uri) = (builds_tree(&program.output, input.build_tree), input.output_uri.clone());
    let run = Run::new(program, input, host)?;
    let mut cx = Context::new(&run, run.input.limits);
    let value = documents::deliver(&mut cx, &program.output, tree, base_uri.as_deref(), |_, out| run.start(out))?;
    match run.redirected.take() {
        Some(_)
            if value.iter().any(|item| !tree || item.node().is_some_and(|root| root.children().next().is_some())) =>
        {
            fail!("XTDE1490", "the main result is written both directly and by xsl:result-document")
        }
        Some(outcome) => Ok(outcome),
        None => Ok(Outcome { value, options: program.output.clone() }),
    }
}

fn is_raw(options: &Options) -> bool {
    matches!(options.method, Some(Method::Json | Method::Adaptive))
}

fn builds_tree(options: &Options, wanted: Option<bool>) -> bool {
    wanted.or(options.build_tree).unwrap_or(!is_raw(options))
}

/// The state of one transformation. Expressions reach it as their host, which is why it is all in cells.
struct Run<'p> {
    program: &'p Program,
    host: &'p dyn Host,
    input: Input,
    /// Each value, and whether its evaluation has begun.
    globals: Vec<(OnceCell<Seq>, Cell<bool>)>,
    current: RefCell<Current>,
    /// The arguments of a tail call or of `xsl:next-iteration`, on their way out of the body that gave them.
    handover: Cell<Vec<Passed>>,
    /// Not 0 while a variable, function or the like is being evaluated.
    temporary: Cell<usize>,
    output_uri: RefCell<Option<String>>,
    written: RefCell<foldhash::HashSet<String>>,
    /// An error in a global variable is final: neither `xsl:try` nor a pattern may swallow it.
    global_failed: Cell<bool>,
    redirected: Cell<Option<Outcome>>,
    keys: RefCell<keys::Indexes>,
    accumulators: RefCell<accumulators::Values>,
    /// For a positional step of a pattern, by its address: the last parent asked about, and the children that pass.
    siblings: RefCell<HashMap<usize, (xpath::Node, Seq)>>,
    /// For an `xsl:number`, by its address: the last node counted, and its number.
    numbers: RefCell<HashMap<usize, (xpath::Node, i64)>>,
    remembered: RefCell<functions::Remembered>,
    totals: RefCell<crate::mapper::Totals>,
}

/// What `current-group()` and its kin give.
#[derive(Default)]
struct Current {
    group: Option<Seq>,
    grouping_key: Option<Seq>,
    captures: Seq,
    merge: Option<Box<grouping::MergeGroup>>,
}

/// The parts of the context that instructions pass down, and that expressions cannot see.
#[derive(Clone, Copy, Default)]
struct Env<'e> {
    focus: Focus<'e>,
    mode: usize,
    /// The current template rule, and its rank in the mode.
    rule: Option<(&'e Rule, usize)>,
    tunnel: &'e [Passed],
}

impl<'e> Env<'e> {
    /// With a new focus, and so with no current template rule.
    #[inline]
    fn at(&self, focus: Focus<'e>) -> Env<'e> {
        Env { focus, rule: None, ..*self }
    }
}

/// How a sequence constructor ended.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Done,
    Break,
    TailCall(usize),
}

impl<'p> Run<'p> {
    fn new(program: &'p Program, mut input: Input, host: &'p dyn Host) -> Result<Run<'p>> {
        if let Some(Item::Node(node)) = &input.context {
            input.context = documents::strip_space(program, node).map(Item::Node);
        }
        let wanted = &program.context_item;
        if wanted.required && input.context.is_none() {
            fail!("XTDE3086", "the stylesheet requires a context item");
        }
        if let Some((of, item)) =
            wanted.of.as_ref().zip(input.context.as_ref()).filter(|(of, item)| !of.item.matches(item))
        {
            fail!("XTTE0590", "the context item must be {of}, not {}", item.describe());
        }
        if let Some(missing) = program
            .globals
            .iter()
            .find(|global| global.required && input.parameters.iter().all(|(name, _)| *name != global.name))
        {
            return Err(missing.value.place.mark(xpath::Error::new(
                "XTDE0050",
                format!("no value is given for the required parameter ${}", missing.name),
            )));
        }
        Ok(Run {
            program,
            host,
            globals: program.globals.iter().map(|_| Default::default()).collect(),
            current: RefCell::default(),
            handover: Cell::default(),
            temporary: Cell::new(0),
            output_uri: RefCell::new(input.output_uri.clone()),
            written: RefCell::default(),
            global_failed: Cell::new(false),
            redirected: Cell::new(None),
            keys: RefCell::default(),
            accumulators: RefCell::default(),
            siblings: RefCell::default(),
            numbers: RefCell::default(),
            totals: RefCell::default(),
            remembered: RefCell::default(),
            input,
        })
    }

    fn start(&self, out: &mut Output<'_>) -> Result<()> {
        let (program, input) = (self.program, &self.input);
        let cx = &mut Context::new(self, input.limits);
        input.now.into_iter().for_each(|now| cx.set_now(now));
        if let Some(root) = input.context.as_ref().and_then(Item::node).map(|node| node.root())
            && let Some(uri) = root.document_uri()
        {
            cx.remember_document(uri, root.owned());
        }
        let passed = |tunnel: bool| -> Vec<Passed> {
            let given = input.template_parameters.iter().filter(|(_, _, tunnels)| *tunnels == tunnel);
            given
                .filter_map(|(name, value, _)| Some((program.parameter_names.get_index_of(name)?, value.clone())))
                .collect()
        };
        let (arguments, tunnel) = (passed(false), passed(true));
        let env = Env {
            focus: input.context.as_ref().map(Focus::on).unwrap_or_default(),
            mode: program.default_mode,
            rule: None,
            tunnel: &tunnel,
        };
        let mut call = |name: &QName| match program.named_templates.get(name) {
            Some(&template) => self.call_template(cx, template, &env, &arguments, out),
            None => fail!("XTDE0040", "there is no template named {name}"),
        };
        let (mode, selection) = match &input.start {
            Start::Template(name) => return call(name),
            Start::Default if input.context.is_none() => return call(&QName::new("xsl", ns::XSL, "initial-template")),
            Start::Function(name, values) => {
                let Some(&index) = program.function_names.get(&(name.clone(), values.len())) else {
                    fail!("XTDE0041", "there is no function {name}() of {} arguments", values.len())
                };
                let result = self.call_function(cx, index, &mut values.clone(), false)?;
                return out.sequence(cx, result);
            }
            Start::Default => (&None, &None),
            Start::Mode(mode, selection) => (mode, selection),
        };
        let Some(selection) = selection.clone().or_else(|| input.context.clone().map(Seq::One)) else {
            fail!("XTDE0044", "there is nothing to apply templates to")
        };
        let mode = match mode {
            None => program.default_mode,
            Some(name) if name.is(ns::XSL, "unnamed") => 0,
            Some(_)
                if let Some(index) = program.modes.iter().position(|known| known.name == *mode && !known.private) =>
            {
                index
            }
            Some(name) => fail!("XTDE0045", "there is no mode named {name}"),
        };
        self.apply_to_all(cx, &selection, &Env { mode, ..env }, &arguments, out)
    }

    /// Runs `work` where no result document may be written.
    #[inline]
    fn temporarily<T>(&self, work: impl FnOnce() -> T) -> T {
        self.temporary.set(self.temporary.get() + 1);
        let result = work();
        self.temporary.set(self.temporary.get() - 1);
        result
    }

    /// Runs `work` as functions and global variables run: in a new frame, with no current group or captured substrings.
    #[inline]
    fn isolated<T>(&self, cx: &mut Context<'_>, work: impl FnOnce(&mut Context<'_>) -> Result<T>) -> Result<T> {
        let outer = self.current.take();
        let result = self.temporarily(|| cx.frame(work));
        self.current.replace(outer);
        result
    }
}
