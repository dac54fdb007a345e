//! Primary and postfix expressions, and the binding of function names.

use std::sync::Arc;

use super::lexer::Token;
use super::parser::Parser;
use super::type_parser::cast_target;
use super::{Call, Cast, Closure, Expr, Scope, Target};
use crate::functions;
use crate::name::{QName, ns};
use crate::value::{Decimal, Item, Occurs, Seq, SeqType, Type, parse_double};
use crate::{Error, Result, fail};

const RESERVED: [&str; 18] = [
    "array",
    "attribute",
    "comment",
    "document-node",
    "element",
    "empty-sequence",
    "function",
    "if",
    "item",
    "map",
    "namespace-node",
    "node",
    "processing-instruction",
    "schema-attribute",
    "schema-element",
    "switch",
    "text",
    "typeswitch",
];

fn target(scope: &mut dyn Scope, name: &QName, arity: usize) -> Result<Target> {
    if let Some(target) = scope.function(name, arity)? {
        return Ok(target);
    }
    let statics = scope.statics().clone();
    if let Some(function) = functions::find(name, arity) {
        let parameters = (0..arity).map(|index| function.parameter(index).clone()).collect();
        let call = Call { function, arguments: Vec::new(), statics, prepared: Default::default() };
        return Ok(Target { parameters, result: function.result.clone(), call: Expr::Call(Box::new(call)) });
    }
    match cast_target(name) {
        Ok((to, list)) if arity == 1 => Ok(Target {
            parameters: vec![SeqType::atomic(Type::AnyAtomic, Occurs::Optional)],
            result: SeqType::atomic(to, if list { Occurs::Any } else { Occurs::Optional }),
            call: Expr::Cast(Box::new(Cast {
                operand: Expr::Context,
                to,
                list,
                optional: true,
                test_only: false,
                statics,
            })),
        }),
        _ => fail!(
            "XPST0017",
            "there is no function {name}() that takes {arity} argument{}",
            if arity == 1 { "" } else { "s" }
        ),
    }
}

fn with_arguments(mut call: Expr, mut arguments: Vec<Expr>) -> Expr {
    match &mut call {
        Expr::Host(host) => host.arguments = arguments,
        Expr::Cast(cast) => cast.operand = arguments.remove(0),
        Expr::Call(builtin) => builtin.set_arguments(arguments),
        _ => {}
    }
    call
}

/// A static call on the function of this name.
pub fn function_call(scope: &mut dyn Scope, name: &QName, arguments: Vec<Expr>) -> Result<Expr> {
    Ok(with_arguments(target(scope, name, arguments.len())?.call, arguments))
}

/// `name#arity`. The slots from `first_slot` on must be free.
pub fn function_reference(scope: &mut dyn Scope, name: &QName, arity: usize, first_slot: usize) -> Result<Expr> {
    if arity > 10_000 {
        fail!("FOAR0002", "a function cannot take {arity} arguments");
    }
    let Target { parameters, result, mut call } = target(scope, name, arity)?;
    if let Expr::Host(host) = &mut call {
        host.referenced = true;
    }
    let body = with_arguments(call, (first_slot..first_slot + arity).map(Expr::Local).collect());
    Ok(Expr::Closure(Arc::new(Closure { name: Some(name.clone()), parameters, result, first_slot, body })))
}

impl Parser<'_, '_> {
    pub fn call(&mut self, name: &QName, arguments: Vec<Expr>) -> Expr {
        let call = function_call(self.scope, name, arguments);
        self.defer(call)
    }

    fn reference(&mut self, name: &QName, arity: usize) -> Expr {
        let slot = self.next_slot();
        let reference = function_reference(self.scope, name, arity, slot);
        self.defer(reference)
    }

    pub fn postfix(&mut self) -> Result<Expr> {
        let mut base = self.primary()?;
        loop {
            base = match self.word() {
                "[" => Expr::Filter(Box::new(base), Box::new(self.predicate()?)),
                "(" => Expr::Apply(Box::new(base), self.arguments()?),
                "?" => self.lookup(base)?,
                _ => return Ok(base),
            };
            self.rise()?;
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        match (&self.token, self.word()) {
            (Token::Number(_), _) => self.number(),
            (Token::String(text), _) => {
                let value = Expr::constant(text.as_str());
                self.advance();
                Ok(value)
            }
            (_, ".") => {
                self.advance();
                Ok(Expr::Context)
            }
            (_, "$") => self.variable(),
            (_, "(") => self.enclosed("(", ")"),
            (_, "?") => self.lookup(Expr::Context),
            (_, "[") => Ok(Expr::ArrayOf(self.list("[", "]", Self::single)?)),
            (_, "array") if self.next_is("{") => {
                self.advance();
                Ok(Expr::ArrayOfItems(Box::new(self.enclosed("{", "}")?)))
            }
            (_, "map") if self.next_is("{") => {
                self.advance();
                let entry =
                    |parser: &mut Self| Ok([parser.single()?, parser.expect(":").and_then(|()| parser.single())?]);
                Ok(Expr::MapOf(self.list("{", "}", entry)?))
            }
            (_, "function") if self.next_is("(") => self.nested(Self::inline_function),
            (Token::Name(..) | Token::Expanded(..), word) if !RESERVED.contains(&word) => self.named_function(),
            _ => self.expected("an expression"),
        }
    }

    fn number(&mut self) -> Result<Expr> {
        let Token::Number(text) = self.token else { return self.expected("a number") };
        // XPath 1.0 allowed "10div 3".
        if self.touches_name() && !self.statics.compatible {
            self.advance();
            return self.expected("a space after the number");
        }
        self.advance();
        Ok(Expr::constant(match Decimal::parse(text) {
            Some(value) if text.contains('.') => value.into(),
            Some(value) => Item::integer(value),
            None if text.contains(['e', 'E']) => Item::Double(parse_double(text).unwrap_or(f64::NAN)),
            None => fail!("FOAR0002", "the number has too many digits"),
        }))
    }

    fn variable(&mut self) -> Result<Expr> {
        self.expect("$")?;
        let name = self.name("")?;
        if let Some(index) = self.locals.iter().rposition(|local| *local == name) {
            return Ok(Expr::Local(self.scope.first_slot() + index));
        }
        let found = self.scope.variable(&name);
        Ok(self.defer(found.ok_or_else(|| Error::new("XPST0008", format!("variable ${name} is not declared")))))
    }

    fn enclosed(&mut self, open: &str, close: &str) -> Result<Expr> {
        self.expect(open)?;
        let inner = if self.at(close) { Expr::Const(Seq::Empty) } else { self.expr()? };
        self.expect(close)?;
        Ok(inner)
    }

    pub fn list<T>(&mut self, open: &str, close: &str, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut all = Vec::new();
        while !self.eat(close) {
            if !all.is_empty() && !self.eat(",") {
                return self.expected(&format!("',' or '{close}'"));
            }
            all.push(read(self)?);
        }
        Ok(all)
    }

    fn arguments(&mut self) -> Result<Vec<Option<Expr>>> {
        self.list("(", ")", |parser| {
            if (parser.next_is(",") || parser.next_is(")")) && parser.eat("?") {
                Ok(None)
            } else {
                parser.single().map(Some)
            }
        })
    }

    fn named_function(&mut self) -> Result<Expr> {
        let name = self.name(ns::FN)?;
        if !self.eat("#") {
            let arguments = self.arguments()?;
            return Ok(self.apply_named(&name, arguments));
        }
        let arity = match self.token {
            Token::Number(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                digits.parse().unwrap_or(usize::MAX)
            }
            _ => return self.expected("the number of arguments"),
        };
        self.advance();
        Ok(self.reference(&name, arity))
    }

    fn apply_named(&mut self, name: &QName, arguments: Vec<Option<Expr>>) -> Expr {
        if arguments.iter().all(Option::is_some) {
            return self.call(name, arguments.into_iter().flatten().collect());
        }
        Expr::Apply(Box::new(self.reference(name, arguments.len())), arguments)
    }

    /// What follows `=>`.
    pub fn arrow(&mut self, first: Expr) -> Result<Expr> {
        let function = match self.word() {
            "$" => Ok(self.variable()?),
            "(" => Ok(self.enclosed("(", ")")?),
            _ => Err(self.name(ns::FN)?),
        };
        let mut arguments = self.arguments()?;
        arguments.insert(0, Some(first));
        Ok(match function {
            Ok(function) => Expr::Apply(Box::new(function), arguments),
            Err(name) => self.apply_named(&name, arguments),
        })
    }

    fn lookup(&mut self, base: Expr) -> Result<Expr> {
        self.expect("?")?;
        let key = match self.token {
            Token::Symbol("*") | Token::Name("*", _) => {
                self.advance_by(1);
                None
            }
            // In `map { $m?a:b }` only `a` is the key.
            Token::Name("", name) | Token::Name(name, _) => {
                self.advance_by(name.len());
                Some(Expr::constant(name))
            }
            Token::Number(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => Some(self.number()?),
            _ => Some(self.enclosed("(", ")")?),
        };
        Ok(Expr::Lookup(Box::new(base), key.map(Box::new)))
    }

    fn inline_function(&mut self) -> Result<Expr> {
        self.advance();
        let declared = |parser: &mut Self| if parser.eat("as") { parser.sequence_type() } else { Ok(SeqType::ANY) };
        let parameter = |parser: &mut Self| Ok((parser.expect("$").and_then(|()| parser.name(""))?, declared(parser)?));
        let (names, parameters): (Vec<QName>, Vec<SeqType>) = self.list("(", ")", parameter)?.into_iter().unzip();
        if let Some((_, name)) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
            fail!("XQST0039", "parameter ${name} is declared twice");
        }
        let (result, first_slot) = (declared(self)?, self.next_slot());
        self.locals.extend(names);
        let body = self.enclosed("{", "}")?;
        Ok(Expr::Closure(Arc::new(Closure { name: None, parameters, result, first_slot, body })))
    }
}
