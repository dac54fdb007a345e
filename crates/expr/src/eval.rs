//! Evaluating an expression.

use std::sync::Arc;

use bigdecimal::Zero;

use crate::parse::Parser;
use crate::syntax::{Comparison, Node, Operand, Operator};
use crate::{Error, Names, Result, Scope, Source, Syntax, Token, Value, compare, fail, number};

/// A compiled expression, such as a subscription. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Expression {
    pub(crate) root: Arc<Node>,
    text: String,
}

/// What one top-level operand of `&&` or `||` came to.
#[derive(Debug)]
pub struct Clause {
    pub text: String,
    pub result: Result<bool>,
    /// Each token that the clause reads, by its spelling.
    pub values: Vec<(String, Value)>,
    /// If it is false: two values that `==` finds unequal only for their letter case or surrounding space.
    pub near_miss: Option<(String, String)>,
}

impl Expression {
    pub fn compile(text: &str, names: &dyn Names) -> std::result::Result<Expression, Vec<Error>> {
        Ok(Expression::new(Parser::run(text, names, Parser::whole)?, text))
    }

    pub(crate) fn new(root: Node, text: &str) -> Expression {
        Expression { root: Arc::new(root), text: text.trim().into() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The value of a literal or a constant.
    pub fn fixed(&self) -> Option<&Value> {
        self.root.fixed()
    }

    pub fn value(&self, scope: &dyn Scope) -> Result<Value> {
        self.root.value(scope)
    }

    pub fn holds(&self, scope: &dyn Scope) -> Result<bool> {
        self.root.holds(scope)
    }

    /// Evaluates every clause, also those that an earlier one made needless.
    pub fn explain(&self, scope: &dyn Scope) -> Vec<Clause> {
        let clause = |node: &Node, text: &str| {
            let mut values = vec![];
            node.collect_values(scope, &mut values);
            let result = node.holds(scope);
            Clause {
                text: text.into(),
                near_miss: (result == Ok(false)).then(|| node.near_miss(scope)).flatten(),
                result,
                values,
            }
        };
        match &*self.root {
            Node::And(operands) | Node::Or(operands) => operands.iter().map(|o| clause(&o.node, &o.text)).collect(),
            single => vec![clause(single, &self.text)],
        }
    }
}

impl Node {
    pub(crate) fn holds(&self, scope: &dyn Scope) -> Result<bool> {
        self.value(scope)?.truth()
    }

    pub(crate) fn value(&self, scope: &dyn Scope) -> Result<Value> {
        Ok(match self {
            Node::Literal(value) | Node::Token { fixed: Some(value), .. } => value.clone(),
            Node::Token { token, .. } => scope.value(token)?,
            Node::Select(base, path) => {
                let (node, message_type) = match &**base {
                    Node::Token { token: Token { source: Source::Body, request }, .. } => scope.body_tree(*request)?,
                    base => return select_in(&base.value(scope)?, path, scope.max_depth()),
                };
                path.select(&node, message_type.as_ref())?
            }
            Node::List(items) => Value::List(items.iter().map(|item| item.value(scope)).collect::<Result<_>>()?),
            Node::Not(operand) => Value::Boolean(!operand.holds(scope)?),
            Node::And(operands) => Value::Boolean(all(operands, scope)?),
            Node::Or(operands) => {
                let decisive = operands.iter().map(|operand| operand.node.holds(scope)).find(|r| *r != Ok(false));
                Value::Boolean(decisive.unwrap_or(Ok(false))?)
            }
            Node::Compare(comparison, left, right) => {
                Value::Boolean(compare::holds(*comparison, &left.value(scope)?, &right.value(scope)?)?)
            }
            Node::IsMissing { operand, negated } => {
                Value::Boolean(operand.value(scope)?.items().is_empty() != *negated)
            }
            Node::Arithmetic(operator, left, right) => compute(*operator, &left.value(scope)?, &right.value(scope)?)?,
            Node::Call(function, arguments) => function.call(arguments, scope)?,
        })
    }

    fn near_miss(&self, scope: &dyn Scope) -> Option<(String, String)> {
        let Node::Compare(Comparison::Equal, left, right) = self else {
            return self.children().find_map(|child| child.near_miss(scope));
        };
        let (left, right) = (left.value(scope).ok()?, right.value(scope).ok()?);
        let mut pairs = left
            .items()
            .iter()
            .flat_map(|left| right.items().iter().map(move |right| (left.to_text(), right.to_text())));
        let found =
            pairs.find(|(left, right)| left != right && left.trim().to_lowercase() == right.trim().to_lowercase());
        found.map(|(left, right)| (left.into(), right.into()))
    }

    fn collect_values(&self, scope: &dyn Scope, values: &mut Vec<(String, Value)>) {
        match self.spelling() {
            Some(spelling) if values.iter().any(|(known, _)| *known == spelling) => {}
            Some(spelling) => values.extend(self.value(scope).ok().map(|value| (spelling, value))),
            None => self.children().for_each(|child| child.collect_values(scope, values)),
        }
    }
}

/// One false clause decides, even after another has failed. That is what lets the index skip a subscription.
fn all(operands: &[Operand], scope: &dyn Scope) -> Result<bool> {
    let mut outcome = Ok(true);
    for operand in operands {
        match operand.node.holds(scope) {
            Ok(false) => return Ok(false),
            result => outcome = outcome.and(result),
        }
    }
    outcome
}

fn select_in(value: &Value, path: &crate::select::TypedPath, max_depth: usize) -> Result<Value> {
    let unreadable = |error: Error| Error(format!("the value before the path {:?} {error}", path.text));
    match value {
        Value::Missing => Ok(Value::Missing),
        Value::Tree(tree) => path.select(&tree.node(max_depth).map_err(unreadable)?, tree.message_type.as_ref()),
        Value::List(items) => {
            let found: Vec<_> = items.iter().map(|item| select_in(item, path, max_depth)).collect::<Result<_>>()?;
            Ok(Value::List(found.iter().flat_map(Value::items).cloned().collect()))
        }
        // An empty element is a sub-tree with nothing in it.
        Value::Text(text) if text.trim().is_empty() => Ok(Value::Missing),
        scalar => {
            let text = scalar.to_text();
            path.select(&Syntax::of(&text).parse(&text, max_depth).map_err(unreadable)?, None)
        }
    }
}

fn compute(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    if left.is_missing() || right.is_missing() {
        return Ok(Value::Missing);
    }
    let (left, right) = (left.require_number()?, right.require_number()?);
    Ok(Value::from_number(&match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide if right.is_zero() => fail!("division by zero"),
        Operator::Divide => number::divide(&left, &right),
    }))
}
