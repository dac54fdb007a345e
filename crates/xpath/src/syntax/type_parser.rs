//! Sequence types, kind tests and the targets of casts.

use std::sync::Arc;

use super::lexer::Token;
use super::parser::Parser;
use super::{Cast, Expr};
use crate::name::{QName, is_ncname, ns, trim};
use crate::tree::NodeKind;
use crate::value::{ItemType, NameTest, NodeTest, Occurs, SeqType, Type};
use crate::{Error, Result, fail};

/// The atomic type that a cast makes, and whether it makes a list of them.
pub(super) fn cast_target(name: &QName) -> Result<(Type, bool)> {
    match if name.uri == ns::XS { name.local.as_str() } else { "" } {
        "NMTOKENS" => Ok((Type::NmToken, true)),
        "IDREFS" => Ok((Type::IdRef, true)),
        "ENTITIES" => Ok((Type::Entity, true)),
        "anyAtomicType" | "anySimpleType" | "NOTATION" => fail!("XPST0080", "nothing can be cast to {name}"),
        local if let Some(to) = Type::named(local) => Ok((to, false)),
        _ => fail!("XQST0052", "{name} is not a known simple type"),
    }
}

impl Parser<'_, '_> {
    fn type_name(&mut self) -> Result<QName> {
        self.name(&self.statics.element_namespace.clone())
    }

    pub fn cast(&mut self, operand: Expr, test_only: bool) -> Result<Expr> {
        let target = cast_target(&self.type_name()?);
        let (optional, statics) = (self.eat("?"), self.statics.clone());
        Ok(self.defer(
            target.map(|(to, list)| Expr::Cast(Box::new(Cast { operand, to, list, optional, test_only, statics }))),
        ))
    }

    pub fn sequence_type(&mut self) -> Result<SeqType> {
        if self.next_is("(") && self.eat("empty-sequence") {
            self.advance();
            self.expect(")")?;
            return Ok(SeqType { item: ItemType::Any, occurs: Occurs::Never });
        }
        let item = self.nested(Self::item_type)?;
        let indicators = [("?", Occurs::Optional), ("*", Occurs::Any), ("+", Occurs::Many)];
        let occurs =
            indicators.into_iter().find(|(symbol, _)| self.eat(symbol)).map_or(Occurs::Once, |(_, occurs)| occurs);
        Ok(SeqType { item, occurs })
    }

    fn item_type(&mut self) -> Result<ItemType> {
        if self.at_kind_test() {
            return Ok(ItemType::Node(Arc::new(self.kind_test()?)));
        }
        let word = self.word();
        if matches!(word, "item" | "map" | "array" | "function") && self.next_is("(") {
            self.advance();
            if word == "function" && !self.next_is("*") {
                let parameters = self.list("(", ")", Self::sequence_type)?;
                self.expect("as")?;
                return Ok(ItemType::Function(Some(Arc::new((parameters, self.sequence_type()?)))));
            }
        } else if word != "(" {
            return self.atomic_type().map(ItemType::Atomic);
        }
        self.advance();
        let item = match word {
            "(" => self.nested(Self::item_type)?,
            "item" => ItemType::Any,
            "map" if self.eat("*") => ItemType::Map(None),
            "map" => ItemType::Map(Some(Arc::new((
                self.atomic_type()?,
                self.expect(",").and_then(|()| self.sequence_type())?,
            )))),
            "array" if self.eat("*") => ItemType::Array(None),
            "array" => ItemType::Array(Some(Arc::new(self.sequence_type()?))),
            _ => self.expect("*").map(|()| ItemType::Function(None))?,
        };
        self.expect(")")?;
        Ok(item)
    }

    fn atomic_type(&mut self) -> Result<Type> {
        let name = self.type_name()?;
        let found = Type::named(&name.local).filter(|_| name.uri == ns::XS);
        let found = found.map(Some).ok_or_else(|| Error::new("XPST0051", format!("{name} is not a known atomic type")));
        Ok(self.defer(found).unwrap_or(Type::AnyAtomic))
    }

    pub fn at_kind_test(&self) -> bool {
        let kinds = [
            "node",
            "text",
            "comment",
            "element",
            "attribute",
            "document-node",
            "processing-instruction",
            "namespace-node",
            "schema-element",
            "schema-attribute",
        ];
        kinds.contains(&self.word()) && self.next_is("(")
    }

    pub fn kind_test(&mut self) -> Result<NodeTest> {
        let word = self.word();
        self.advance();
        self.advance();
        let any = |kind| NodeTest::of(kind, NameTest::default());
        let test = match word {
            "node" => NodeTest::default(),
            "text" => any(NodeKind::Text),
            "comment" => any(NodeKind::Comment),
            "namespace-node" => any(NodeKind::Namespace),
            "element" => self.named_test(NodeKind::Element)?,
            "attribute" => self.named_test(NodeKind::Attribute)?,
            "document-node" if matches!(self.word(), "element" | "schema-element") && self.at_kind_test() => {
                NodeTest::with_root(self.kind_test()?)
            }
            "document-node" => any(NodeKind::Document),
            "processing-instruction" => self.instruction_test()?,
            _ => {
                let name = self.type_name()?;
                self.defer(Err(Error::new(
                    "XPST0008",
                    format!("{word}({name}) needs a schema, and schemas are not supported"),
                )))
            }
        };
        self.expect(")")?;
        Ok(test)
    }

    fn instruction_test(&mut self) -> Result<NodeTest> {
        let name = match &self.token {
            Token::Name("", target) => NameTest::new(None, Some(target)),
            Token::String(target) if is_ncname(trim(target)) => NameTest::new(None, Some(trim(target))),
            Token::String(target) => fail!("XPTY0004", "\"{target}\" cannot name a processing instruction"),
            _ => return Ok(NodeTest::of(NodeKind::ProcessingInstruction, NameTest::default())),
        };
        self.advance();
        Ok(NodeTest::of(NodeKind::ProcessingInstruction, name))
    }

    fn named_test(&mut self, kind: NodeKind) -> Result<NodeTest> {
        let name = if self.at(")") || self.eat("*") { NameTest::default() } else { self.exact_name(kind)? };
        let test = NodeTest::of(kind, name);
        if !self.eat(",") {
            return Ok(test);
        }
        let annotation = self.type_name()?;
        let local = annotation.local.as_str();
        let known = matches!(local, "anyType" | "untyped" | "anySimpleType" | "NMTOKENS" | "IDREFS" | "ENTITIES");
        if annotation.uri != ns::XS || !known && Type::named(local).is_none() {
            self.defer::<()>(Err(Error::new("XPST0008", format!("{annotation} is not a known type"))));
        }
        let satisfiable = if kind == NodeKind::Element {
            self.eat("?");
            matches!(local, "anyType" | "untyped")
        } else {
            matches!(local, "anyType" | "anySimpleType" | "anyAtomicType" | "untypedAtomic")
        };
        Ok(test.annotated(local, satisfiable))
    }
}
