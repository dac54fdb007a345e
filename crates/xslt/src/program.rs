//! A compiled stylesheet. Names have become indexes, and variables slots.

use std::sync::Arc;

use foldhash::HashMap;
use smol_str::SmolStr;
use xpath::functions::regex::Regex;
use xpath::name::QName;
use xpath::serialize::Options;
use xpath::syntax::{Expr, Predicate, Statics, Step};
use xpath::value::{Collation, NameTest, NodeTest, SeqType};
use xpath::{Error, Location, Node};

#[derive(Default)]
pub struct Program {
    pub templates: Vec<Template>,
    pub named_templates: HashMap<QName, usize>,
    pub modes: Vec<Mode>,
    pub default_mode: usize,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    pub function_names: HashMap<(QName, usize), usize>,
    pub keys: Vec<(QName, Vec<KeyDefinition>)>,
    pub attribute_sets: Vec<Body>,
    pub accumulators: Vec<Accumulator>,
    /// The names of template parameters. A parameter is known by its index here.
    pub parameter_names: indexmap::IndexSet<QName>,
    pub output: Options,
    pub named_outputs: HashMap<QName, Options>,
    pub character_maps: HashMap<QName, HashMap<char, String>>,
    /// Whether to strip white space in elements of a name. The first match counts.
    pub space_rules: Vec<(NameTest, bool)>,
    pub context_item: ContextItem,
    /// Some `xsl:result-document` may write the main result.
    pub redirects: bool,
    /// The stylesheet's own modules, for `document('')`.
    pub modules: HashMap<String, Node>,
}

/// The element of the stylesheet that something was compiled from.
#[derive(Clone)]
pub struct Place(pub Node);

impl Place {
    #[cold]
    pub fn mark(&self, error: Error) -> Error {
        error.at(|| {
            let (line, column) = self.0.borrow().line_and_column();
            Location { file: self.0.borrow().root().document_uri().unwrap_or("").into(), line, column }
        })
    }
}

pub struct Template {
    pub parameters: Vec<Parameter>,
    pub body: Body,
    pub result: Option<SeqType>,
    pub context_item: Option<ContextItem>,
    pub base_uri: Option<Arc<str>>,
    pub place: Place,
}

#[derive(Clone, Default, PartialEq)]
pub struct ContextItem {
    pub required: bool,
    pub absent: bool,
    pub of: Option<SeqType>,
}

pub struct Parameter {
    pub name: usize,
    pub slot: usize,
    pub tunnel: bool,
    pub required: bool,
    pub default: Value,
}

pub struct Argument {
    pub name: usize,
    pub tunnel: bool,
    pub value: Value,
}

/// The value of a variable or parameter.
pub struct Value {
    pub source: Source,
    pub of: Option<SeqType>,
    pub place: Place,
}

pub enum Source {
    Select(Expr),
    /// A temporary tree, and its base URI.
    Tree(Body, Option<Arc<str>>),
    Items(Body, Option<Arc<str>>),
}

pub struct Global {
    pub name: QName,
    pub parameter: bool,
    pub required: bool,
    pub value: Value,
}

pub struct Function {
    pub parameters: Vec<SeqType>,
    pub value: Value,
    /// Calls with the same arguments must give the same result, down to the identity of its nodes.
    pub remembers: bool,
}

pub struct KeyDefinition {
    pub pattern: Pattern,
    pub value: Source,
    pub composite: bool,
    pub compatible: bool,
    pub collation: Collation,
}

pub struct Accumulator {
    pub name: QName,
    pub initial: Value,
    /// Each with whether it applies at the end of a node. `$value` is in slot 0.
    pub rules: Vec<(Pattern, bool, Value)>,
}

#[derive(Default)]
pub struct Mode {
    pub name: Option<QName>,
    /// Best first.
    pub rules: Vec<Rule>,
    /// The rules that an element or attribute with this name tag could match.
    pub by_tag: HashMap<u16, Vec<u32>>,
    /// The rules that any other node of each kind could match, and last those for other items.
    pub by_kind: [Vec<u32>; 8],
    pub on_no_match: BuiltIn,
    pub fail_on_multiple: bool,
    pub needs_types: bool,
    pub private: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum BuiltIn {
    #[default]
    TextOnlyCopy,
    ShallowCopy,
    DeepCopy,
    ShallowSkip,
    DeepSkip,
    Fail,
}

#[derive(Clone)]
pub struct Rule {
    pub pattern: Arc<Pattern>,
    pub template: usize,
    pub precedence: usize,
    /// The lowest precedence among the modules that this rule's module imports.
    pub lowest_import: usize,
    pub priority: f64,
    /// With an explicit priority, the branches of a union count as one rule.
    pub whole: bool,
}

#[derive(Clone)]
pub struct Pattern {
    pub test: Test,
    /// The slot for `current()`, if it is used.
    pub current: Option<usize>,
}

#[derive(Clone)]
pub enum Test {
    /// `.[…]`.
    Item(Vec<Predicate>),
    Root,
    Step(Box<StepTest>),
    /// The node is among those that a variable or a call such as `key()` gives.
    Among(Expr),
    /// The node is among those that the expression selects from one of its ancestors or itself.
    Selected(Expr),
    /// The same, from one that passes the test.
    Below(Box<Test>, Expr),
    Union(Vec<Test>),
}

#[derive(Clone)]
pub struct StepTest {
    pub step: Step,
    /// A predicate may depend on the node's position among its siblings.
    pub positional: bool,
    /// The predicates give the same answer whenever they are asked.
    pub stable: bool,
    /// What the parent must match, or with `true`, some ancestor.
    pub above: Option<(Test, bool)>,
}

pub type Body = Vec<Instruction>;

pub struct Instruction {
    pub op: Op,
    pub place: Place,
}

pub enum Op {
    Text(String, bool),
    /// The flag disables output escaping.
    ValueOf(Box<Content>, bool),
    Literal(Box<Literal>),
    Element(Box<Element>),
    Attribute(Box<(ComputedName, Content)>),
    Comment(Box<Content>),
    ProcessingInstruction(Box<(Avt, Content)>),
    Namespace(Box<(Avt, Content)>),
    Document(Body, Option<Arc<str>>),
    Copy(Box<Copy>),
    /// The flag copies namespaces.
    CopyOf(Expr, bool),
    Sequence(Expr),
    Block(Body),
    Variable(usize, Box<Value>),
    /// The last branch may have no test.
    Choose(Vec<(Option<Expr>, Body, Place)>),
    ForEach(Box<ForEach>),
    Group(Box<Group>),
    PerformSort(Box<(Source, Vec<Sort>)>),
    Apply(Box<Apply>),
    /// The flag marks a call that is the last thing its template does.
    Call(usize, Vec<Argument>, bool),
    /// The flag is for `xsl:apply-imports`.
    NextMatch(Vec<Argument>, bool),
    Iterate(Box<Iterate>),
    NextIteration(Vec<Argument>),
    Break(Body),
    Try(Box<Try>),
    AnalyzeString(Box<Analyze>),
    Number(Box<Number>),
    Message(Box<Message>),
    ResultDocument(Box<ResultDocument>),
    SourceDocument(Box<(Avt, Arc<Statics>, Body)>),
    Map(Source),
    MapEntry(Box<(Expr, Source)>),
    Merge(Box<Merge>),
    Evaluate(Box<Evaluate>),
    WherePopulated(Source),
    /// Instructions among which are `xsl:on-empty` (false) and `xsl:on-non-empty` (true).
    Conditional(Vec<(Option<bool>, Instruction)>),
    AttributeSet(usize),
    Fail(Error),
}

/// A value template.
#[derive(Clone)]
pub enum Avt {
    Fixed(String),
    /// Each expression follows its text. The flag keeps only the first item of each, as XSLT 1.0 did.
    Parts(Vec<(String, Option<Expr>)>, bool),
}

/// What gives a text, attribute, comment, processing instruction or namespace node its value.
pub enum Content {
    Template(Avt),
    /// The separator, and whether only the first item counts.
    Joined(Source, Avt, bool),
}

pub struct Literal {
    pub name: QName,
    pub namespaces: Arc<[(SmolStr, SmolStr)]>,
    pub attribute_sets: Body,
    pub attributes: Vec<(QName, Avt)>,
    /// Nothing else can add an attribute or a namespace, so the start tag can be written at once.
    pub sealed: bool,
    pub inherit: bool,
    pub body: Body,
}

pub enum ComputedName {
    Fixed(QName),
    Computed { name: Avt, namespace: Option<Avt>, statics: Arc<Statics> },
}

pub struct Element {
    pub name: ComputedName,
    pub inherit: bool,
    /// Starts with any attribute sets.
    pub body: Body,
}

pub struct Copy {
    pub select: Option<Expr>,
    pub namespaces: bool,
    pub inherit: bool,
    pub attribute_sets: Body,
    pub body: Body,
}

pub struct Sort {
    pub key: Source,
    pub order: Option<Avt>,
    pub data_type: Option<Avt>,
    pub case_order: Option<Avt>,
    pub lang: Option<Avt>,
    pub collation: Option<Avt>,
    pub stable: Option<Avt>,
    pub statics: Arc<Statics>,
}

pub struct ForEach {
    pub select: Expr,
    pub sorts: Vec<Sort>,
    pub body: Body,
    /// The body may ask for `last()`, so the selection cannot be visited as it is found.
    pub sized: bool,
}

pub struct Group {
    pub select: Expr,
    pub by: Grouping,
    pub composite: bool,
    pub collation: Option<Avt>,
    pub statics: Arc<Statics>,
    pub sorts: Vec<Sort>,
    pub body: Body,
}

pub enum Grouping {
    Key(Expr),
    Adjacent(Expr),
    StartingWith(Pattern),
    EndingWith(Pattern),
}

pub struct Apply {
    pub select: Selection,
    /// `None` is the current mode.
    pub mode: Option<usize>,
    pub sorts: Vec<Sort>,
    pub arguments: Vec<Argument>,
}

pub enum Selection {
    Children,
    /// The attributes that pass one of the first tests, then the children that pass one of the second, as in `@*|node()`.
    Nearby([Vec<NodeTest>; 2]),
    Other(Expr),
}

pub struct Iterate {
    pub select: Expr,
    pub parameters: Vec<Parameter>,
    pub on_completion: Body,
    pub body: Body,
}

pub struct Try {
    pub body: Body,
    pub base_uri: Option<Arc<str>>,
    /// The first of the slots of the `err:` variables.
    pub slot: usize,
    pub catches: Vec<(Vec<NameTest>, Body)>,
}

/// The `err:` variables of `xsl:catch`, in the order of their slots.
pub const CATCH_VARIABLES: [&str; 6] = ["code", "description", "value", "module", "line-number", "column-number"];

pub struct Analyze {
    pub select: Expr,
    pub regex: Avt,
    pub flags: Avt,
    pub compiled: Option<Arc<Regex>>,
    pub matching: Body,
    pub non_matching: Body,
}

pub struct Number {
    pub value: Option<Expr>,
    pub select: Option<Expr>,
    pub level: Level,
    pub count: Option<Pattern>,
    pub from: Option<Pattern>,
    /// The patterns read no variable, so one node's number can be had from an earlier one's.
    pub stable: bool,
    pub format: Avt,
    pub lang: Option<Avt>,
    pub ordinal: Option<Avt>,
    pub start_at: Option<Avt>,
    pub grouping: Option<(Avt, Avt)>,
    pub compatible: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Single,
    Multiple,
    Any,
}

pub struct Message {
    pub content: Source,
    pub terminate: Avt,
    pub code: Avt,
    pub statics: Arc<Statics>,
}

pub struct ResultDocument {
    pub href: Option<Avt>,
    pub format: Option<Avt>,
    pub settings: Vec<(String, Avt)>,
    pub statics: Arc<Statics>,
    pub body: Body,
}

pub struct Merge {
    pub sources: Vec<MergeSource>,
    pub action: Body,
}

pub struct MergeSource {
    pub name: Option<String>,
    /// What gives `select` its context items, and whether those are URIs of documents.
    pub anchors: Option<(Expr, bool)>,
    pub select: Expr,
    pub sort_first: bool,
    pub keys: Vec<Sort>,
}

pub struct Evaluate {
    pub xpath: Expr,
    pub context_item: Option<Expr>,
    pub namespace_context: Option<Expr>,
    pub with_params: Option<Expr>,
    pub base_uri: Option<Avt>,
    pub arguments: Vec<Argument>,
    pub of: Option<SeqType>,
    pub statics: Arc<Statics>,
}

impl Avt {
    pub fn fixed(&self) -> Option<&str> {
        if let Avt::Fixed(text) = self { Some(text) } else { None }
    }
}
