//! The expression tree, which is also what the evaluator runs.

use std::sync::Arc;

use super::Statics;
use crate::functions::Builtin;
use crate::name::QName;
use crate::tree::Axis;
use crate::value::{Collation, Comparison, NodeTest, Operator, Seq, SeqType, Type};

#[derive(Clone, Debug, Default)]
pub enum Expr {
    Const(Seq),
    #[default]
    Context,
    Root,
    /// A slot in the current frame.
    Local(usize),
    /// A variable that the host holds.
    Global(usize),
    Sequence(Vec<Expr>),
    Range(Box<[Expr; 2]>),
    Step(Box<Step>),
    /// `/`, and whether its results come out in document order without being sorted.
    Path(Box<[Expr; 2]>, bool),
    /// Steps that need no evaluation of other expressions, from one node or from each node of a variable.
    Walk(Box<Walk>),
    Memo(Box<Memo>),
    Filter(Box<Expr>, Box<Predicate>),
    /// `!`.
    Map(Box<[Expr; 2]>),
    /// The slot, then the value and the body.
    Bind(Binder, usize, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    Or(Vec<Expr>),
    And(Vec<Expr>),
    Compare(Compare, Box<[Expr; 2]>),
    /// The flag is for XPath 1.0 compatibility.
    Arithmetic(Operator, Box<[Expr; 2]>, bool),
    /// Unary minus, or with false, plus.
    Negate(Box<Expr>, bool),
    Set(SetOperator, Box<[Expr; 2]>),
    InstanceOf(Box<Expr>, SeqType),
    Treat(Box<Expr>, SeqType),
    Cast(Box<Cast>),
    Call(Box<Call>),
    Host(Box<HostCall>),
    /// A call on a function item. A missing argument is a `?`.
    Apply(Box<Expr>, Vec<Option<Expr>>),
    Closure(Arc<Closure>),
    MapOf(Vec<[Expr; 2]>),
    /// `[a, b]`.
    ArrayOf(Vec<Expr>),
    /// `array { a }`.
    ArrayOfItems(Box<Expr>),
    /// `?`. A missing key is `*`.
    Lookup(Box<Expr>, Option<Box<Expr>>),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub axis: Axis,
    pub test: NodeTest,
    pub predicates: Vec<Predicate>,
}

#[derive(Clone, Debug)]
pub struct Walk {
    /// `Context`, `Root` or `Local`.
    pub from: Expr,
    /// Steps with no predicates, whose nodes come in document order when they start from one node.
    pub steps: Vec<(Axis, NodeTest)>,
}

/// An expression whose last value is kept, and used again while its inputs stay the same.
#[derive(Clone, Debug)]
pub struct Memo {
    pub expr: Expr,
    /// The variables that it reads.
    pub variables: Vec<Expr>,
    /// It also reads which tree the context node is in.
    pub rooted: bool,
    /// No other memo has this number.
    pub id: u64,
}

#[derive(Clone, Debug)]
pub struct Predicate {
    pub test: Expr,
    pub kind: PredicateKind,
    /// The test is a comparison whose right side is the same for every item.
    pub steady: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PredicateKind {
    /// A condition on the item alone.
    Boolean,
    /// Has the same value for every item.
    Fixed,
    /// `[last()]`.
    Last,
    /// May be a number, or reads the position.
    Positional,
    /// Reads the size.
    Sized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binder {
    For,
    Let,
    Some,
    Every,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compare {
    Value(Comparison, Collation),
    General(Comparison, Collation),
    /// A general comparison under XPath 1.0's rules.
    Compatible(Comparison, Collation),
    /// `is`, `<<` and `>>`.
    Node(Comparison),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug)]
pub struct Cast {
    pub operand: Expr,
    pub to: Type,
    /// The target is a list of `to`, such as `xs:NMTOKENS`.
    pub list: bool,
    pub optional: bool,
    /// `castable as`.
    pub test_only: bool,
    pub statics: Arc<Statics>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: &'static Builtin,
    pub arguments: Vec<Expr>,
    pub statics: Arc<Statics>,
    /// What the function has worked out from its constant arguments, such as a regular expression.
    pub(crate) prepared: crate::functions::Prepared,
}

/// A call that the [`Host`](crate::eval::Host) answers.
#[derive(Clone, Debug)]
pub struct HostCall {
    pub id: usize,
    pub name: QName,
    pub statics: Arc<Statics>,
    pub arguments: Vec<Expr>,
    pub uses_focus: bool,
    /// The call is the body of a function item such as `f#1`.
    pub referenced: bool,
    /// The result always has this type.
    pub result: SeqType,
}

/// An inline function, or a reference to a named one.
#[derive(Clone, Debug)]
pub struct Closure {
    pub name: Option<QName>,
    pub parameters: Vec<SeqType>,
    pub result: SeqType,
    /// The slot of the first parameter. The body sees the slots below it as they were when the item was made.
    pub first_slot: usize,
    pub body: Expr,
}

impl Expr {
    pub fn constant(value: impl Into<Seq>) -> Expr {
        Expr::Const(value.into())
    }

    pub fn step(axis: Axis, test: NodeTest) -> Expr {
        Expr::Step(Box::new(Step { axis, test, predicates: Vec::new() }))
    }

    pub fn path(left: Expr, right: Expr) -> Expr {
        Expr::Path(Box::new([left, right]), false)
    }
}
