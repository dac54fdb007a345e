//! The tree of a parsed expression.

use crate::functions::Function;
use crate::select::TypedPath;
use crate::{Name, Token, Value};

#[derive(Debug)]
pub(crate) enum Node {
    Literal(Value),
    /// A token with its spelling, and its value if that can never change.
    Token {
        token: Token,
        text: Name,
        fixed: Option<Value>,
    },
    Select(Box<Node>, TypedPath),
    List(Vec<Node>),
    Not(Box<Node>),
    And(Vec<Operand>),
    Or(Vec<Operand>),
    Compare(Comparison, Box<Node>, Box<Node>),
    /// `== null`, or with `negated`, `!= null`.
    IsMissing {
        operand: Box<Node>,
        negated: bool,
    },
    Arithmetic(Operator, Box<Node>, Box<Node>),
    Call(Function, Vec<Node>),
}

/// One side of `&&` or `||`, with its source text for Explain.
#[derive(Debug)]
pub(crate) struct Operand {
    pub node: Node,
    pub text: String,
}

/// `in` is `Equal` with a list on the right.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Node {
    /// The value of a literal or a constant.
    pub fn fixed(&self) -> Option<&Value> {
        match self {
            Node::Literal(value) => Some(value),
            Node::Token { fixed, .. } => fixed.as_ref(),
            _ => None,
        }
    }

    /// How a token, or a path on one, is spelled. Two nodes with the same spelling have the same value.
    pub fn spelling(&self) -> Option<String> {
        match self {
            Node::Token { text, .. } => Some(text.to_string()),
            Node::Select(base, path) => {
                let method = if path.text.starts_with('$') { "JPath" } else { "XPath" };
                Some(format!("{}.{method}({:?})", base.spelling()?, path.text))
            }
            _ => None,
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Node> {
        (0..).map_while(|position| self.child(position))
    }

    pub fn child(&self, position: usize) -> Option<&Node> {
        match self {
            Node::Literal(_) | Node::Token { .. } => None,
            Node::Select(operand, _) | Node::Not(operand) | Node::IsMissing { operand, .. } => {
                (position == 0).then_some(operand)
            }
            Node::List(nodes) | Node::Call(_, nodes) => nodes.get(position),
            Node::And(operands) | Node::Or(operands) => operands.get(position).map(|operand| &operand.node),
            Node::Compare(_, left, right) | Node::Arithmetic(_, left, right) => {
                [&**left, &**right].get(position).copied()
            }
        }
    }
}
