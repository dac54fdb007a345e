//! From the text of a stylesheet to a [`Program`].

mod constructors;
mod declarations;
mod element;
mod expressions;
mod flow;
pub mod grammar;
mod instructions;
mod modules;
mod patterns;
mod settings;
mod templates;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use smol_str::SmolStr;
use xpath::format::DecimalFormat;
use xpath::name::QName;
use xpath::syntax::Statics;
use xpath::value::{Seq, SeqType};
use xpath::{Result, fail};

use self::modules::Declaration;
use crate::Host;
use crate::program::Program;

pub fn compile(text: &str, uri: &str, host: &dyn Host, parameters: &[(QName, Seq)]) -> Result<Program> {
    let modules = modules::load(text, uri, host, parameters)?;
    let mut compiler = Compiler {
        host,
        declarations: &modules.declarations,
        probes: modules.probes,
        program: Program { modules: modules.documents.clone(), ..Program::default() },
        globals: IndexMap::new(),
        signatures: Vec::new(),
        templates: Vec::new(),
        attribute_sets: IndexMap::new(),
        aliases: HashMap::default(),
        decimal_formats: Arc::default(),
        namespace_sets: Vec::new(),
        contexts: HashMap::default(),
        statics: Arc::default(),
        locals: Vec::new(),
        iteration: None,
        current_global: None,
        uses_current: false,
        uses_size: false,
        in_pattern: false,
    };
    compiler.mode(None);
    compiler.program.default_mode = compiler.mode(modules.default_mode.clone());
    compiler.settings()?;
    compiler.definitions()?;
    Ok(compiler.program)
}

struct Compiler<'a> {
    host: &'a dyn Host,
    declarations: &'a [Declaration],
    probes: bool,
    program: Program,
    globals: IndexMap<QName, &'a Declaration>,
    /// The parameters and result of each stylesheet function.
    signatures: Vec<(Vec<SeqType>, SeqType)>,
    templates: Vec<&'a Declaration>,
    attribute_sets: IndexMap<QName, Vec<&'a Declaration>>,
    /// For a namespace in the stylesheet, the prefix and namespace in the result.
    aliases: HashMap<String, (SmolStr, SmolStr)>,
    decimal_formats: Arc<Vec<(Option<QName>, DecimalFormat)>>,
    /// Literal result elements that declare the same namespaces share one list.
    namespace_sets: Vec<Arc<[(SmolStr, SmolStr)]>>,
    contexts: HashMap<((u64, u32), usize), Arc<Statics>>,
    statics: Arc<Statics>,
    /// The variables in scope, by slot.
    locals: Vec<Local>,
    /// The parameters of the innermost `xsl:iterate`.
    iteration: Option<Vec<usize>>,
    current_global: Option<usize>,
    uses_current: bool,
    /// Something compiled since this was cleared may read `last()`.
    uses_size: bool,
    in_pattern: bool,
}

struct Local {
    name: QName,
    used: bool,
}

impl<'a> Compiler<'a> {
    /// The declarations of one kind, by rising precedence.
    fn all(&self, local: &'static str) -> impl DoubleEndedIterator<Item = &'a Declaration> + use<'a> {
        self.declarations.iter().filter(move |declaration| declaration.element.xsl() == local)
    }
}

/// For each key, the value with the highest precedence. Two that differ at that precedence are error `code`.
fn winners<'a, K: std::hash::Hash + Eq, V>(
    candidates: Vec<(K, V, &'a Declaration)>,
    same: impl Fn(&V, &V) -> bool,
    code: &str,
) -> Result<IndexMap<K, (V, &'a Declaration)>> {
    let mut best: IndexMap<K, (V, &Declaration)> = IndexMap::new();
    for (key, value, declaration) in candidates.into_iter().rev() {
        match best.get(&key) {
            Some((winner, other)) if other.precedence == declaration.precedence && !same(winner, &value) => {
                let (kind, name) = (other.element.xsl(), other.element.get("name").unwrap_or(""));
                return other.element.locate(|| fail!(code, "xsl:{kind} {name} conflicts with an earlier declaration"));
            }
            Some(_) => {}
            None => _ = best.insert(key, (value, declaration)),
        }
    }
    best.reverse();
    Ok(best)
}
