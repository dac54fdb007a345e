//! The parser's core, and the grammar from `Expr` down to paths. Names are resolved as they are read.

use std::sync::Arc;

use super::lexer::{self, Token};
use super::{Binder, Compare, Expr, Predicate, Scope, SetOperator, Statics, Step};
use crate::limits::deep;
use crate::name::{QName, collapse, is_name_start, ns};
use crate::tree::{Axis, NodeKind};
use crate::value::{Comparison, NameTest, NodeTest, Operator, Seq, SeqType};
use crate::{Error, Result, fail};

/// The evaluator recurses over the tree, so its height is bounded.
const MAX_HEIGHT: usize = 400;

/// Parses an expression. Pass the result through [`optimize`](super::optimize) before running it often.
pub fn parse(text: &str, scope: &mut dyn Scope) -> Result<Expr> {
    Parser::new(text, scope).whole(Parser::expr)
}

/// Parses the expression at the start of `text`, as inside the braces of a value template, where it may be left out.
/// Also returns the text that follows it.
pub fn parse_prefix<'a>(text: &'a str, scope: &mut dyn Scope) -> Result<(Expr, &'a str)> {
    let mut parser = Parser::new(text, scope);
    let expr = if parser.at("}") { Expr::Const(Seq::Empty) } else { parser.expr()? };
    let rest = &text[parser.start..];
    parser.deferred.map_or(Ok((expr, rest)), Err)
}

pub fn parse_type(text: &str, scope: &mut dyn Scope) -> Result<SeqType> {
    Parser::new(text, scope).whole(Parser::sequence_type)
}

pub(super) struct Parser<'a, 's> {
    text: &'a str,
    pub token: Token<'a>,
    start: usize,
    end: usize,
    pub scope: &'s mut dyn Scope,
    pub statics: Arc<Statics>,
    /// The variables that the expression itself binds, innermost last.
    pub locals: Vec<QName>,
    /// How far below the root the part being read lies, and how far its lowest leaf does.
    depth: usize,
    height: usize,
    /// The first unknown name. It is reported only if the syntax is right.
    deferred: Option<Error>,
}

/// Binary operators from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Compare,
    Concat,
    Range,
    Add,
    Multiply,
    Union,
    Intersect,
    Operand,
}

impl<'a, 's> Parser<'a, 's> {
    fn new(text: &'a str, scope: &'s mut dyn Scope) -> Self {
        let (token, start, end) = lexer::next(text, 0);
        Parser {
            text,
            token,
            start,
            end,
            statics: scope.statics().clone(),
            scope,
            locals: Vec::new(),
            depth: 0,
            height: 0,
            deferred: None,
        }
    }

    fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = read(&mut self)?;
        if self.token != Token::End {
            return self.expected("an operator or the end");
        }
        self.deferred.map_or(Ok(result), Err)
    }

    pub fn advance(&mut self) {
        (self.token, self.start, self.end) = lexer::next(self.text, self.end);
    }

    /// Takes only the first `length` bytes of the token.
    pub fn advance_by(&mut self, length: usize) {
        self.end = self.start + length;
        self.advance();
    }

    /// Whether a name follows the token with nothing between them.
    pub fn touches_name(&self) -> bool {
        self.text[self.end..].starts_with(is_name_start)
    }

    pub fn next_is(&self, symbol: &'static str) -> bool {
        lexer::next(self.text, self.end).0 == Token::Symbol(symbol)
    }

    /// The token as a symbol or keyword.
    pub fn word(&self) -> &'a str {
        match self.token {
            Token::Symbol(word) | Token::Name("", word) => word,
            _ => "",
        }
    }

    pub fn at(&self, word: &str) -> bool {
        self.word() == word
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.at(word);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { self.expected(&format!("'{word}'")) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let before: Vec<char> = self.text[..self.start].chars().collect();
        let place = format!(
            "at character {}, after \"{}\"",
            before.len() + 1,
            String::from_iter(&before[before.len().saturating_sub(30)..])
        );
        match self.token {
            Token::Invalid(why) => fail!("XPST0003", "{why} {place}"),
            Token::End => fail!("XPST0003", "expected {what} but the expression ends {place}"),
            _ => fail!("XPST0003", "expected {what} but found '{}' {place}", &self.text[self.start..self.end]),
        }
    }

    /// Keeps an error about a name for later, and goes on with a stand-in.
    pub fn defer<T: Default>(&mut self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.deferred.get_or_insert(error);
            T::default()
        })
    }

    /// Notes that what has been read at this depth gets a new node above it.
    pub fn rise(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > MAX_HEIGHT {
            return Err(Error::limit(format!("the expression nests deeper than the limit of {MAX_HEIGHT}")));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (depth, height, locals) = (self.depth, self.height, self.locals.len());
        (self.depth, self.height) = (depth + 1, depth);
        self.rise()?;
        let result = deep(|| read(self));
        (self.depth, self.height) = (depth, self.height.max(height));
        self.locals.truncate(locals);
        result
    }

    pub fn namespace(&mut self, prefix: &str) -> String {
        let uri = self.statics.namespace(prefix).map(String::from);
        self.defer(uri.ok_or_else(|| Error::new("XPST0081", format!("prefix \"{prefix}\" is not declared"))))
    }

    pub fn name(&mut self, default_uri: &str) -> Result<QName> {
        let name = match self.token {
            Token::Name("*", _) | Token::Name(_, "*") | Token::Expanded(_, "*") => return self.expected("a name"),
            Token::Name("", local) => QName::new("", default_uri, local),
            Token::Name(prefix, local) => QName::new(prefix, &self.namespace(prefix), local),
            Token::Expanded(uri, _) if uri == ns::XMLNS => fail!("XQST0070", "the xmlns namespace is reserved"),
            Token::Expanded(uri, local) => QName::new("", &collapse(uri), local),
            _ => return self.expected("a name"),
        };
        self.advance();
        Ok(name)
    }

    pub fn next_slot(&self) -> usize {
        self.scope.first_slot() + self.locals.len()
    }

    pub fn expr(&mut self) -> Result<Expr> {
        let mut parts = vec![self.single()?];
        while self.eat(",") {
            parts.push(self.single()?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Sequence(parts) })
    }

    pub fn single(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let binder = match parser.word() {
                "for" if parser.next_is("$") => Binder::For,
                "let" if parser.next_is("$") => Binder::Let,
                "some" if parser.next_is("$") => Binder::Some,
                "every" if parser.next_is("$") => Binder::Every,
                "if" if parser.next_is("(") => return parser.conditional(),
                _ => return parser.binary(Level::Or),
            };
            parser.advance();
            parser.binding(binder)
        })
    }

    fn binding(&mut self, binder: Binder) -> Result<Expr> {
        self.expect("$")?;
        let name = self.name("")?;
        self.expect(if binder == Binder::Let { ":=" } else { "in" })?;
        let (value, slot) = (self.single()?, self.next_slot());
        self.locals.push(name);
        let body = if self.eat(",") {
            self.nested(|parser| parser.binding(binder))?
        } else {
            self.expect(if matches!(binder, Binder::For | Binder::Let) { "return" } else { "satisfies" })?;
            self.single()?
        };
        Ok(Expr::Bind(binder, slot, Box::new([value, body])))
    }

    fn conditional(&mut self) -> Result<Expr> {
        self.advance();
        self.advance();
        let test = self.expr()?;
        self.expect(")")?;
        self.expect("then")?;
        let then = self.single()?;
        self.expect("else")?;
        Ok(Expr::If(Box::new([test, then, self.single()?])))
    }

    /// The level of the operator at hand, and that of its right operand.
    fn operator(&self) -> Option<(Level, Level)> {
        Some(match self.word() {
            "or" => (Level::Or, Level::And),
            "and" => (Level::And, Level::Compare),
            "=" | "!=" | "<" | "<=" | ">" | ">=" | "eq" | "ne" | "lt" | "le" | "gt" | "ge" | "is" | "<<" | ">>" => {
                (Level::Compare, Level::Concat)
            }
            "||" => (Level::Concat, Level::Range),
            "to" => (Level::Range, Level::Add),
            "+" | "-" => (Level::Add, Level::Multiply),
            "*" | "div" | "idiv" | "mod" => (Level::Multiply, Level::Union),
            "|" | "union" => (Level::Union, Level::Intersect),
            "intersect" | "except" => (Level::Intersect, Level::Operand),
            _ => return None,
        })
    }

    fn binary(&mut self, lowest: Level) -> Result<Expr> {
        let mut left = self.nested(Self::typed)?;
        let mut previous = Level::Operand;
        while let Some((level, tighter)) = self.operator().filter(|(level, _)| *level >= lowest) {
            if level == previous && matches!(level, Level::Compare | Level::Range) {
                return self.expected("parentheses around one of the two operations");
            }
            let word = self.word();
            self.advance();
            let right = self.nested(|parser| parser.binary(tighter))?;
            left = match (left, level == previous) {
                (Expr::Or(mut all), true) | (Expr::And(mut all), true) => {
                    all.push(right);
                    if level == Level::Or { Expr::Or(all) } else { Expr::And(all) }
                }
                (Expr::Call(mut call), true) if level == Level::Concat => {
                    call.arguments.push(right);
                    Expr::Call(call)
                }
                (left, _) => self.rise().and_then(|()| self.combine(word, left, right))?,
            };
            previous = level;
        }
        Ok(left)
    }

    fn combine(&mut self, word: &str, left: Expr, right: Expr) -> Result<Expr> {
        use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        let Statics { collation, compatible, .. } = *self.statics;
        let among = |words: [&str; 6]| words.iter().position(|known| *known == word);
        let comparisons = [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
        let pair = Box::new([left, right]);
        Ok(match word {
            "or" => Expr::Or(Vec::from(*pair)),
            "and" => Expr::And(Vec::from(*pair)),
            "||" => self.call(&QName::new("", ns::FN, "concat"), Vec::from(*pair)),
            "to" if compatible => {
                Expr::Range(Box::new(pair.map(|bound| self.call(&QName::new("", ns::FN, "head"), vec![bound]))))
            }
            "to" => Expr::Range(pair),
            "|" | "union" => Expr::Set(SetOperator::Union, pair),
            "intersect" => Expr::Set(SetOperator::Intersect, pair),
            "except" => Expr::Set(SetOperator::Except, pair),
            _ if let Some(at) = among(["=", "!=", "<", "<=", ">", ">="]) => Expr::Compare(
                if compatible { Compare::Compatible } else { Compare::General }(comparisons[at], collation),
                pair,
            ),
            _ if let Some(at) = among(["eq", "ne", "lt", "le", "gt", "ge"]) => {
                Expr::Compare(Compare::Value(comparisons[at], collation), pair)
            }
            _ if let Some(at) = among(["+", "-", "*", "div", "idiv", "mod"]) => {
                use Operator::{Add, Divide, IntegerDivide, Modulo, Multiply, Subtract};
                Expr::Arithmetic([Add, Subtract, Multiply, Divide, IntegerDivide, Modulo][at], pair, compatible)
            }
            "is" => Expr::Compare(Compare::Node(Equal), pair),
            _ => Expr::Compare(Compare::Node(if word == "<<" { Less } else { Greater }), pair),
        })
    }

    /// An operand with its arrows, casts and type tests.
    fn typed(&mut self) -> Result<Expr> {
        let mut operand = self.unary()?;
        while self.eat("=>") {
            self.rise()?;
            operand = self.arrow(operand)?;
        }
        for (word, test_only) in [("cast", false), ("castable", true)] {
            if self.eat(word) {
                self.expect("as")?;
                operand = self.cast(operand, test_only)?;
            }
        }
        if self.eat("treat") {
            self.expect("as")?;
            operand = Expr::Treat(Box::new(operand), self.sequence_type()?);
        }
        if self.eat("instance") {
            self.expect("of")?;
            operand = Expr::InstanceOf(Box::new(operand), self.sequence_type()?);
        }
        Ok(operand)
    }

    fn unary(&mut self) -> Result<Expr> {
        let mut minus = None;
        while matches!(self.word(), "-" | "+") {
            minus = Some(minus.unwrap_or(false) != self.at("-"));
            self.advance();
        }
        let mut operand = self.path()?;
        while self.eat("!") {
            self.rise()?;
            operand = Expr::Map(Box::new([operand, self.path()?]));
        }
        Ok(match minus {
            Some(minus) if self.statics.compatible => {
                Expr::Negate(Box::new(self.call(&QName::new("", ns::FN, "number"), vec![operand])), minus)
            }
            Some(minus) => Expr::Negate(Box::new(operand), minus),
            None => operand,
        })
    }

    fn path(&mut self) -> Result<Expr> {
        let mut path = match self.word() {
            "/" if !self.step_follows() => {
                self.advance();
                return Ok(Expr::Root);
            }
            "/" | "//" => Expr::Root,
            _ => self.step()?,
        };
        while matches!(self.word(), "/" | "//") {
            self.rise()?;
            if self.at("//") {
                path = Expr::path(path, Expr::step(Axis::DescendantOrSelf, NodeTest::default()));
            }
            self.advance();
            path = Expr::path(path, self.step()?);
        }
        Ok(path)
    }

    fn step_follows(&self) -> bool {
        match lexer::next(self.text, self.end).0 {
            Token::Symbol(symbol) => matches!(symbol, "*" | "@" | "." | ".." | "$" | "(" | "[" | "?"),
            token => token != Token::End,
        }
    }

    fn step(&mut self) -> Result<Expr> {
        let (axis, test) = match (&self.token, self.word()) {
            (_, "..") => {
                self.advance();
                (Axis::Parent, NodeTest::default())
            }
            (_, "@") => {
                self.advance();
                (Axis::Attribute, self.node_test(Axis::Attribute)?)
            }
            (Token::Name("", _), word) if self.next_is("::") => {
                let Some(axis) = Axis::named(word) else { return self.expected("an axis") };
                self.advance();
                self.advance();
                (axis, self.node_test(axis)?)
            }
            (_, "map" | "array") if self.next_is("{") => return self.postfix(),
            (Token::Name(..) | Token::Expanded(..), _)
                if !self.at_kind_test() && (self.next_is("(") || self.next_is("#")) =>
            {
                return self.postfix();
            }
            (Token::Name(..) | Token::Expanded(..), _) | (_, "*") => {
                let test = self.node_test(Axis::Child)?;
                let axis = match test.kind {
                    Some(NodeKind::Attribute) => Axis::Attribute,
                    Some(NodeKind::Namespace) => Axis::Namespace,
                    _ => Axis::Child,
                };
                (axis, test)
            }
            _ => return self.postfix(),
        };
        let mut predicates = Vec::new();
        while self.at("[") {
            self.rise()?;
            predicates.push(self.predicate()?);
        }
        Ok(Expr::Step(Box::new(Step { axis, test, predicates })))
    }

    pub fn predicate(&mut self) -> Result<Predicate> {
        self.expect("[")?;
        let test = self.expr()?;
        self.expect("]")?;
        Ok(Predicate::new(test))
    }

    fn node_test(&mut self, axis: Axis) -> Result<NodeTest> {
        if self.at_kind_test() {
            return self.kind_test();
        }
        let kind = axis.principal_kind();
        let wildcard = match self.token {
            Token::Symbol("*") => NameTest::default(),
            Token::Name("*", local) => NameTest::new(None, Some(local)),
            Token::Name(prefix, "*") => NameTest::new(Some(&self.namespace(prefix)), None),
            Token::Expanded(uri, "*") => NameTest::new(Some(&collapse(uri)), None),
            _ => return Ok(NodeTest::of(kind, self.exact_name(kind)?)),
        };
        self.advance();
        Ok(NodeTest::of(kind, wildcard))
    }

    pub fn exact_name(&mut self, kind: NodeKind) -> Result<NameTest> {
        let default_uri = if kind == NodeKind::Element { self.statics.element_namespace.clone() } else { "".into() };
        let name = self.name(&default_uri)?;
        Ok(NameTest::new(Some(&name.uri), Some(&name.local)))
    }
}
