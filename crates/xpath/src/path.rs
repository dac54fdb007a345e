//! A compiled XPath or JSONPath that picks values out of a message.

use std::sync::Arc;
use std::time::Duration;

use crate::eval::{Context, Focus, NoHost};
use crate::jsonpath::JsonPath;
use crate::limits::deep;
use crate::syntax::{BasicScope, Expr, Statics, optimize, parse};
use crate::value::Item;
use crate::{Limits, Node, Result, fail};

const LIMITS: Limits = Limits { time: Duration::from_secs(5), memory: 512 << 20, depth: 1000 };

/// A path that can be shared between threads. It reaches nothing but the tree it is given.
#[derive(Debug)]
pub struct Path(Language);

#[derive(Debug)]
enum Language {
    XPath(Expr),
    JsonPath(JsonPath),
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub items: Vec<Selected>,
    /// A JSONPath selected exactly one array, and `items` are its members.
    pub array: bool,
}

#[derive(Clone, Debug)]
pub enum Selected {
    Node(Node),
    /// Any other atomic value, including NaN and the infinities.
    Text(String),
    /// Plain decimal digits, with no exponent.
    Number(String),
    Boolean(bool),
}

impl Path {
    /// Compiles JSONPath if the text starts with `$`, and else XPath 3.1. `namespaces` holds prefixes and their URIs;
    /// the empty prefix sets the default element namespace.
    pub fn compile(text: &str, namespaces: &[(&str, &str)]) -> Result<Path> {
        if text.trim_start().starts_with('$') {
            return Ok(Path(Language::JsonPath(JsonPath::compile(text.trim())?)));
        }
        let mut scope = BasicScope { statics: Arc::new(Statics::standard(namespaces)), variables: Vec::new() };
        Ok(Path(Language::XPath(optimize(parse(text, &mut scope)?))))
    }

    /// Evaluates the path, within 5 seconds and 512 MiB. In JSONPath, `$` is `context`.
    pub fn select(&self, context: &Node) -> Result<Selection> {
        let expr = match &self.0 {
            Language::XPath(expr) => expr,
            Language::JsonPath(path) => return path.select(context.borrow()),
        };
        let (context, mut items) = (Item::Node(context.clone()), Vec::new());
        for item in deep(|| expr.eval(&mut Context::new(&NoHost, LIMITS), Focus::on(&context)))?.iter() {
            add(item, &mut items)?;
        }
        Ok(Selection { items, array: false })
    }
}

fn add(item: &Item, items: &mut Vec<Selected>) -> Result<()> {
    match item {
        Item::Node(node) => items.push(Selected::Node(node.clone())),
        Item::Boolean(value) => items.push(Selected::Boolean(*value)),
        Item::Map(_) | Item::Array(_) | Item::Function(_) => {
            fail!("XPTY0004", "a path must give nodes or plain values, but this one gives {}", item.describe())
        }
        _ => items.push(match item.shortest_decimal() {
            Some(number) => Selected::Number(number.to_string()),
            None => Selected::Text(item.string().into_owned()),
        }),
    }
    Ok(())
}
