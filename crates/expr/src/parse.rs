//! Text to [`Node`], by recursive descent.

use std::ops::Range;

use crate::functions::Function;
use crate::select::TypedPath;
use crate::syntax::{Comparison, Node, Operand, Operator};
use crate::token::ROOTS;
use crate::{Artifact, Error, Names, Result, Source, Token, Value, number, quote};

/// Keeps parsing and evaluation far from the end of the stack.
const MAX_DEPTH: usize = 100;

const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

pub(crate) struct Parser<'a> {
    text: &'a str,
    pub at: usize,
    depth: usize,
    names: &'a dyn Names,
    /// Unknown names do not stop the parse, so that one save reports them all.
    errors: Vec<Error>,
    /// Where each quoted text so far stands, without its quotes.
    quoted: Vec<Range<usize>>,
}

impl<'a> Parser<'a> {
    pub fn run<T>(
        text: &'a str,
        names: &'a dyn Names,
        parse: impl FnOnce(&mut Parser<'a>) -> Result<T>,
    ) -> std::result::Result<T, Vec<Error>> {
        let mut parser = Parser { text, at: 0, depth: 0, names, errors: vec![], quoted: vec![] };
        match parse(&mut parser) {
            Ok(parsed) if parser.errors.is_empty() => return Ok(parsed),
            Ok(_) => {}
            Err(error) => parser.errors.push(error),
        }
        parser.errors.dedup();
        Err(parser.errors)
    }

    pub fn whole(&mut self) -> Result<Node> {
        let node = self.expression()?;
        self.skip_space();
        match self.rest() {
            "" => Ok(node),
            rest if rest.starts_with('=') => Err(self.unexpected("`==`")),
            _ => Err(self.unexpected("an operator such as `==`, `&&` or `||`")),
        }
    }

    /// `{{ … }}` and any paths after it.
    pub fn braces(&mut self) -> Result<Node> {
        self.expect("{{")?;
        let node = self.expression()?;
        self.expect("}}")?;
        self.paths(node)
    }

    fn expression(&mut self) -> Result<Node> {
        let outer = self.depth;
        self.deepen()?;
        let node = self.joined("||", Node::Or, |parser| parser.joined("&&", Node::And, Parser::comparison));
        self.depth = outer;
        node
    }

    fn joined(
        &mut self,
        operator: &str,
        join: fn(Vec<Operand>) -> Node,
        operand: fn(&mut Self) -> Result<Node>,
    ) -> Result<Node> {
        let mut operands = vec![];
        loop {
            let (start, depth) = (self.at, self.depth);
            let node = operand(self)?;
            self.depth = depth;
            let text = self.text[start..self.at].trim();
            let more = self.eat(operator);
            if !more && operands.is_empty() {
                return Ok(node);
            }
            operands.push(Operand { node, text: text.into() });
            if !more {
                return Ok(join(operands));
            }
        }
    }

    fn comparison(&mut self) -> Result<Node> {
        let earlier_quoted = self.quoted.len();
        let left = Box::new(self.sum()?);
        let comparison = match COMPARISONS.iter().find(|(symbol, _)| self.eat(symbol)) {
            Some((_, comparison)) => *comparison,
            None if self.eat_word("in") => Comparison::Equal,
            None => return Ok(*left),
        };
        let right = Box::new(self.sum()?);
        for (one, other) in [(&left, &right), (&right, &left)] {
            if let (Node::Token { token, .. }, Node::Literal(_) | Node::List(_)) = (&**one, &**other) {
                let spans = self.quoted[earlier_quoted..].iter().cloned();
                token
                    .source
                    .names_a()
                    .into_iter()
                    .for_each(|kind| spans.clone().for_each(|span| self.names.refers(kind, span)));
            }
        }
        let negated = comparison == Comparison::NotEqual;
        let is_null = |node: &Node| matches!(node, Node::Literal(Value::Missing));
        Ok(match comparison {
            Comparison::Equal | Comparison::NotEqual if is_null(&right) => Node::IsMissing { operand: left, negated },
            Comparison::Equal | Comparison::NotEqual if is_null(&left) => Node::IsMissing { operand: right, negated },
            _ => Node::Compare(comparison, left, right),
        })
    }

    fn sum(&mut self) -> Result<Node> {
        self.chain([("+", Operator::Add), ("-", Operator::Subtract)], |parser| {
            parser.chain([("*", Operator::Multiply), ("/", Operator::Divide)], Parser::unary)
        })
    }

    fn chain(&mut self, operators: [(&str, Operator); 2], operand: fn(&mut Self) -> Result<Node>) -> Result<Node> {
        let is_text = |node: &Node| matches!(node, Node::Literal(Value::Text(_)) | Node::Call(Function::Concat, _));
        let mut left = operand(self)?;
        while let Some((_, operator)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            self.deepen()?;
            let right = operand(self)?;
            // Only quoted text makes `+` join, so that what it does never depends on the data.
            left = if *operator == Operator::Add && (is_text(&left) || is_text(&right)) {
                Node::Call(Function::Concat, vec![left, right])
            } else {
                Node::Arithmetic(*operator, Box::new(left), Box::new(right))
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Node> {
        if self.eat("!") {
            self.deepen()?;
            return Ok(Node::Not(Box::new(self.unary()?)));
        }
        if self.eat("-") {
            self.deepen()?;
            let (zero, operand) = (Node::Literal(Value::integer(0)), self.unary()?);
            return Ok(match operand {
                Node::Literal(value @ Value::Number(_)) => Node::Literal(Value::from_number(&-value.require_number()?)),
                _ => Node::Arithmetic(Operator::Subtract, Box::new(zero), Box::new(operand)),
            });
        }
        let node = self.primary()?;
        self.paths(node)
    }

    fn primary(&mut self) -> Result<Node> {
        self.skip_space();
        match self.rest().chars().next() {
            Some('{') if self.rest().starts_with("{{") => self.braces(),
            Some('"' | '\'') => Ok(Node::Literal(Value::text(self.string()?))),
            Some('0'..='9') => self.number(),
            Some('(') => {
                self.at += 1;
                let node = self.expression()?;
                self.expect(")").map(|()| node)
            }
            Some('[') => {
                self.at += 1;
                self.list("]").map(Node::List)
            }
            Some(first) if is_name_char(first) => self.named(),
            _ => Err(self.unexpected("a value")),
        }
    }

    fn named(&mut self) -> Result<Node> {
        let name = self.dotted_name();
        let end = self.at;
        if self.eat("(") {
            self.names.refers(Artifact::Function, end - name.trim_start_matches("Function.").len()..end);
            let arguments = self.list(")")?;
            return Ok(match Function::resolve(name, &arguments, self.names) {
                Ok(function) => Node::Call(function, arguments),
                Err(error) => self.unknown(error),
            });
        }
        Ok(match name {
            "true" | "false" => Node::Literal(Value::Boolean(name == "true")),
            "null" => Node::Literal(Value::Missing),
            _ => match Token::parse(name).and_then(|token| Ok((self.names.token(&token)?, token))) {
                Ok((fixed, token)) => {
                    match &token.source {
                        Source::Variable(name) => self.names.refers(Artifact::Variable, end - name.len()..end),
                        Source::Constant(name) => self.names.refers(Artifact::Constant, end - name.len()..end),
                        Source::Promoted { message_type: Some(qualifier), name } => {
                            let dot = end - name.len() - 1;
                            self.names.refers(Artifact::MessageType, dot - qualifier.len()..dot);
                        }
                        _ => {}
                    }
                    Node::Token { token, text: name.into(), fixed }
                }
                Err(error) => self.unknown(error),
            },
        })
    }

    /// A hyphen belongs to the name in `Header.X-Id`, and is a minus in `Variable.N-1` and `Variable.A-Variable.B`.
    fn dotted_name(&mut self) -> &'a str {
        let rest = self.rest();
        let in_context = rest.strip_prefix("Request.").unwrap_or(rest).starts_with("Context.");
        let ends = |(at, character): &(usize, char)| {
            let after = &rest[at + character.len_utf8()..];
            let starts_token = || ROOTS.iter().any(|root| after.strip_prefix(root).is_some_and(|r| r.starts_with('.')));
            match character {
                '.' => !after.starts_with(is_name_char) || path_method(&rest[*at..]).is_some(),
                '-' => {
                    starts_token() || !after.starts_with(|c: char| c.is_alphabetic() || in_context && c.is_numeric())
                }
                other => !is_name_char(*other),
            }
        };
        let length = rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at);
        self.at += length;
        &rest[..length]
    }

    fn paths(&mut self, mut node: Node) -> Result<Node> {
        let outer = self.depth;
        while let Some(method) = path_method(self.rest()) {
            self.deepen()?;
            self.at += method.len();
            let mut path = self.string()?;
            self.expect(")")?;
            if method == ".JPath(" && !path.starts_with('$') {
                path.insert_str(0, if path.starts_with('[') { "$" } else { "$." });
            }
            node = match TypedPath::compile(&path, self.names.namespaces()) {
                Ok(path) => Node::Select(Box::new(node), path),
                Err(error) => self.unknown(error),
            };
        }
        self.depth = outer;
        Ok(node)
    }

    fn list(&mut self, close: &str) -> Result<Vec<Node>> {
        let mut nodes = vec![];
        while !self.eat(close) {
            if !nodes.is_empty() && !self.eat(",") {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            nodes.push(self.expression()?);
        }
        Ok(nodes)
    }

    fn number(&mut self) -> Result<Node> {
        let rest = self.rest();
        let length = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
        let number = number::read(&rest[..length]).ok_or_else(|| self.unexpected("a number"))?;
        self.at += length;
        Ok(Node::Literal(Value::from_number(&number)))
    }

    /// A backslash before any other character stays, so that regular expressions need no doubling.
    fn string(&mut self) -> Result<String> {
        self.skip_space();
        let mut characters = self.rest().chars();
        let Some(delimiter @ ('"' | '\'')) = characters.next() else { return Err(self.unexpected("text in quotes")) };
        let mut text = String::new();
        while let Some(character) = characters.next() {
            if character == delimiter {
                let start = std::mem::replace(&mut self.at, self.text.len() - characters.as_str().len());
                self.quoted.push(start + 1..self.at - 1);
                return Ok(text);
            }
            match (character == '\\').then(|| characters.next()).flatten() {
                Some('n') => text.push('\n'),
                Some('r') => text.push('\r'),
                Some('t') => text.push('\t'),
                Some(escaped @ ('"' | '\'' | '\\')) => text.push(escaped),
                Some(other) => text.extend(['\\', other]),
                None => text.push(character),
            }
        }
        Err(Error(format!("the quote at {} is never closed", self.place())))
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip_space(&mut self) {
        self.at = self.text.len() - self.rest().trim_start().len();
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.skip_space();
        let found = self.rest().starts_with(symbol);
        self.at += if found { symbol.len() } else { 0 };
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.skip_space();
        self.rest().strip_prefix(word).is_some_and(|after| !after.starts_with(is_name_char)) && self.eat(word)
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error(format!("the expression is nested more than {MAX_DEPTH} deep at {}", self.place())));
        }
        Ok(())
    }

    fn unknown(&mut self, error: Error) -> Node {
        self.errors.push(error);
        Node::Literal(Value::Missing)
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = if self.rest().is_empty() { "the end".into() } else { quote(self.rest()) };
        Error(format!("expected {wanted} at {}, found {found}", self.place()))
    }

    fn place(&self) -> String {
        let before = &self.text[..self.at];
        let column = before.rsplit('\n').next().unwrap_or("").chars().count() + 1;
        match before.matches('\n').count() {
            0 => format!("character {column}"),
            breaks => format!("line {}, character {column}", breaks + 1),
        }
    }
}

fn is_name_char(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn path_method(text: &str) -> Option<&'static str> {
    [".XPath(", ".JPath("].into_iter().find(|method| text.starts_with(method))
}
