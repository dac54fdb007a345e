//! Atomic types, node tests and sequence types.

use std::fmt;
use std::sync::Arc;

use smol_str::SmolStr;

use super::{Function, Item, Seq, cast};
use crate::eval::call;
use crate::name::name_tag;
use crate::tree::{NodeKind, NodeRef};
use crate::{Result, fail};

macro_rules! atomic_types {
    ($($name:ident $text:literal $parent:ident,)*) => {
        /// A built-in atomic type, or one of the unions `xs:numeric` and `xs:error`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Type { $($name,)* }

        const TYPES: &[(Type, &str, Type)] = &[$((Type::$name, $text, Type::$parent),)*];
    };
}

atomic_types! {
    AnyAtomic "anyAtomicType" AnyAtomic, UntypedAtomic "untypedAtomic" AnyAtomic, Numeric "numeric" AnyAtomic,
    Error "error" AnyAtomic, Boolean "boolean" AnyAtomic, AnyUri "anyURI" AnyAtomic, QName "QName" AnyAtomic,
    Notation "NOTATION" AnyAtomic, HexBinary "hexBinary" AnyAtomic, Base64Binary "base64Binary" AnyAtomic,
    String "string" AnyAtomic, NormalizedString "normalizedString" String, Token "token" NormalizedString,
    Language "language" Token, NmToken "NMTOKEN" Token, Name "Name" Token, NcName "NCName" Name, Id "ID" NcName,
    IdRef "IDREF" NcName, Entity "ENTITY" NcName,
    Double "double" Numeric, Float "float" Numeric, Decimal "decimal" Numeric, Integer "integer" Decimal,
    NonPositiveInteger "nonPositiveInteger" Integer, NegativeInteger "negativeInteger" NonPositiveInteger,
    Long "long" Integer, Int "int" Long, Short "short" Int, Byte "byte" Short,
    NonNegativeInteger "nonNegativeInteger" Integer, PositiveInteger "positiveInteger" NonNegativeInteger,
    UnsignedLong "unsignedLong" NonNegativeInteger, UnsignedInt "unsignedInt" UnsignedLong,
    UnsignedShort "unsignedShort" UnsignedInt, UnsignedByte "unsignedByte" UnsignedShort,
    Duration "duration" AnyAtomic, YearMonthDuration "yearMonthDuration" Duration,
    DayTimeDuration "dayTimeDuration" Duration,
    DateTime "dateTime" AnyAtomic, DateTimeStamp "dateTimeStamp" DateTime, Date "date" AnyAtomic, Time "time" AnyAtomic,
    GYearMonth "gYearMonth" AnyAtomic, GYear "gYear" AnyAtomic, GMonthDay "gMonthDay" AnyAtomic,
    GDay "gDay" AnyAtomic, GMonth "gMonth" AnyAtomic,
}

impl Type {
    /// The type with this local name in the XML Schema namespace.
    pub fn named(local: &str) -> Option<Type> {
        TYPES.iter().find(|entry| entry.1 == local).map(|entry| entry.0)
    }

    #[inline]
    fn parent(self) -> Type {
        TYPES[self as usize].2
    }

    /// Whether this is `other` or derives from it.
    #[inline]
    pub fn is(mut self, other: Type) -> bool {
        while self != other && self != Type::AnyAtomic {
            self = self.parent();
        }
        self == other
    }

    #[inline]
    pub fn primitive(mut self) -> Type {
        while !matches!(self.parent(), Type::AnyAtomic | Type::Numeric) {
            self = self.parent();
        }
        self
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "xs:{}", TYPES[*self as usize].1)
    }
}

/// A test on a name. A missing part is a wildcard.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NameTest {
    pub uri: Option<Box<str>>,
    pub local: Option<Box<str>>,
    /// [`name_tag`] of the local name.
    pub tag: u16,
}

impl NameTest {
    pub fn new(uri: Option<&str>, local: Option<&str>) -> NameTest {
        NameTest {
            uri: uri.map(Into::into),
            local: local.map(Into::into),
            tag: name_tag(local.unwrap_or("").as_bytes()),
        }
    }

    #[inline(always)]
    pub fn matches(&self, node: NodeRef<'_>) -> bool {
        (self.local.is_none() || self.tag == node.tag() || node.kind() == NodeKind::Namespace)
            && (self.local.is_none() && self.uri.is_none() || node.has_name(self.uri.as_deref(), self.local.as_deref()))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeTest {
    /// `None` for `node()`.
    pub kind: Option<NodeKind>,
    pub name: NameTest,
    pub extra: Option<Box<Extra>>,
}

/// The rare parts of a node test.
#[derive(Clone, Debug, PartialEq)]
pub enum Extra {
    /// `document-node(element(…))`.
    Root(NodeTest),
    /// A type annotation, and whether untyped nodes have it.
    Annotation(SmolStr, bool),
}

impl NodeTest {
    pub fn of(kind: NodeKind, name: NameTest) -> NodeTest {
        NodeTest { kind: Some(kind), name, extra: None }
    }

    pub fn with_root(root: NodeTest) -> NodeTest {
        NodeTest { extra: Some(Box::new(Extra::Root(root))), ..NodeTest::of(NodeKind::Document, NameTest::default()) }
    }

    pub fn annotated(self, type_name: &str, satisfiable: bool) -> NodeTest {
        NodeTest { extra: Some(Box::new(Extra::Annotation(type_name.into(), satisfiable))), ..self }
    }

    /// The test on the root element in `document-node(element(…))`.
    pub fn root(&self) -> Option<&NodeTest> {
        if let Some(Extra::Root(root)) = self.extra.as_deref() { Some(root) } else { None }
    }

    #[inline(always)]
    pub fn matches(&self, node: NodeRef<'_>) -> bool {
        self.kind.is_none_or(|kind| kind == node.kind())
            && self.name.matches(node)
            && self.extra.as_ref().is_none_or(|extra| extra.matches(node))
    }

    fn within(&self, other: &NodeTest) -> bool {
        let part = |mine: &Option<Box<str>>, theirs: &Option<Box<str>>| theirs.is_none() || mine == theirs;
        let extra = match (self.extra.as_deref(), other.extra.as_deref()) {
            (Some(Extra::Root(mine)), Some(Extra::Root(theirs))) => mine.within(theirs),
            (_, Some(Extra::Annotation(name, _))) if name == "anyType" => true,
            (mine, theirs) => theirs.is_none() || mine == theirs,
        };
        (other.kind.is_none() || self.kind == other.kind)
            && part(&self.name.uri, &other.name.uri)
            && part(&self.name.local, &other.name.local)
            && extra
    }
}

impl Extra {
    fn matches(&self, node: NodeRef<'_>) -> bool {
        match self {
            Extra::Annotation(_, satisfiable) => *satisfiable,
            Extra::Root(test) => {
                let mut content =
                    node.children().filter(|child| matches!(child.kind(), NodeKind::Element | NodeKind::Text));
                content.next().is_some_and(|root| test.matches(root)) && content.next().is_none()
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ItemType {
    Any,
    Atomic(Type),
    Node(Arc<NodeTest>),
    Map(Option<Arc<(Type, SeqType)>>),
    Array(Option<Arc<SeqType>>),
    /// The parameters and the result.
    Function(Option<Arc<(Vec<SeqType>, SeqType)>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occurs {
    Never,
    Once,
    Optional,
    Many,
    Any,
}

impl Occurs {
    #[inline]
    pub fn allows(self, count: usize) -> bool {
        match self {
            Occurs::Never => count == 0,
            Occurs::Once => count == 1,
            Occurs::Optional => count <= 1,
            Occurs::Many => count >= 1,
            Occurs::Any => true,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SeqType {
    pub item: ItemType,
    pub occurs: Occurs,
}

impl ItemType {
    #[inline]
    pub fn matches(&self, item: &Item) -> bool {
        match (self, item) {
            (ItemType::Any, _) => true,
            (ItemType::Atomic(wanted), _) => item.atomic_type().is_some_and(|actual| actual.is(*wanted)),
            (ItemType::Node(test), Item::Node(node)) => test.matches(node.borrow()),
            _ => self.matches_function(item),
        }
    }

    fn matches_function(&self, item: &Item) -> bool {
        match (self, item) {
            (ItemType::Map(None), Item::Map(_)) | (ItemType::Array(None), Item::Array(_)) => true,
            (ItemType::Function(None), Item::Map(_) | Item::Array(_) | Item::Function(_)) => true,
            (ItemType::Map(Some(entry)), Item::Map(map)) => {
                map.iter().all(|(key, value)| ItemType::Atomic(entry.0).matches(key) && entry.1.matches(value))
            }
            (ItemType::Array(Some(member)), Item::Array(array)) => {
                array.members().iter().all(|value| member.matches(value))
            }
            (ItemType::Function(Some(wanted)), Item::Function(function)) => {
                accepts(&function.parameters, &function.result, wanted)
            }
            (ItemType::Function(Some(wanted)), Item::Map(map)) => {
                takes_one(&wanted.0, Type::AnyAtomic)
                    && wanted.1.occurs.allows(0)
                    && map.iter().all(|(_, value)| wanted.1.matches(value))
            }
            (ItemType::Function(Some(wanted)), Item::Array(array)) => {
                takes_one(&wanted.0, Type::Integer) && array.members().iter().all(|value| wanted.1.matches(value))
            }
            _ => false,
        }
    }

    fn within(&self, other: &ItemType) -> bool {
        use ItemType::{Any, Array, Atomic, Function, Map, Node};
        match (self, other) {
            (_, Any) | (Map(_), Map(None)) | (Array(_), Array(None)) | (Atomic(Type::Error), _) => true,
            (Map(_) | Array(_) | Function(_), Function(None)) => true,
            (Atomic(mine), Atomic(theirs)) => mine.is(*theirs),
            (Node(mine), Node(theirs)) => mine.within(theirs),
            (Map(mine), Map(Some(theirs))) => {
                let (key, value) = mine.as_deref().unwrap_or(&(Type::AnyAtomic, SeqType::ANY));
                key.is(theirs.0) && value.within(&theirs.1)
            }
            (Array(mine), Array(Some(theirs))) => mine.as_deref().unwrap_or(&SeqType::ANY).within(theirs),
            (Function(Some(mine)), Function(Some(theirs))) => accepts(&mine.0, &mine.1, theirs),
            (Map(mine), Function(Some(theirs))) => {
                let value = mine.as_deref().map_or(&SeqType::ANY, |entry| &entry.1);
                takes_one(&theirs.0, Type::AnyAtomic) && theirs.1.occurs.allows(0) && value.within(&theirs.1)
            }
            (Array(mine), Function(Some(theirs))) => {
                takes_one(&theirs.0, Type::Integer) && mine.as_deref().unwrap_or(&SeqType::ANY).within(&theirs.1)
            }
            _ => false,
        }
    }
}

fn takes_one(parameters: &[SeqType], of: Type) -> bool {
    matches!(parameters, [only] if only.within(&SeqType::atomic(of, Occurs::Once)))
}

fn accepts(parameters: &[SeqType], result: &SeqType, wanted: &(Vec<SeqType>, SeqType)) -> bool {
    parameters.len() == wanted.0.len()
        && result.within(&wanted.1)
        && wanted.0.iter().zip(parameters).all(|(theirs, mine)| theirs.within(mine))
}

impl SeqType {
    pub const ANY: SeqType = SeqType { item: ItemType::Any, occurs: Occurs::Any };

    pub const fn atomic(of: Type, occurs: Occurs) -> SeqType {
        SeqType { item: ItemType::Atomic(of), occurs }
    }

    #[inline]
    pub fn matches(&self, value: &[Item]) -> bool {
        self.occurs.allows(value.len())
            && (matches!(self.item, ItemType::Any) || value.iter().all(|item| self.item.matches(item)))
    }

    fn within(&self, other: &SeqType) -> bool {
        (0..3).all(|count| !self.occurs.allows(count) || other.occurs.allows(count))
            && (self.occurs == Occurs::Never || self.item.within(&other.item))
    }

    /// Applies the function conversion rules: atomization, casting of untyped values, and promotion.
    #[inline]
    pub fn coerce(&self, value: Seq) -> Result<Seq> {
        if !matches!(self.item, ItemType::Function(Some(_))) && self.matches(&value) {
            return Ok(value);
        }
        if let (ItemType::Atomic(Type::String), Seq::One(Item::Node(node)), true) =
            (&self.item, &value, self.occurs != Occurs::Never)
        {
            return Ok(node.string_value().into());
        }
        self.convert(value)
    }

    /// What XPath 1.0 compatibility does to an argument first: one item is enough, and anything is a string or number.
    pub fn loosen(&self, value: Seq) -> Seq {
        if self.occurs.allows(2) {
            return value;
        }
        match (&self.item, value.into_first()) {
            (ItemType::Atomic(Type::String), first)
                if first.as_ref().is_none_or(|item| item.is_atomic() || item.node().is_some()) =>
            {
                first.as_ref().map(Item::plain_string).unwrap_or_default().into()
            }
            (ItemType::Atomic(Type::Double | Type::Numeric), first) => {
                first.as_ref().map_or(f64::NAN, super::to_number).into()
            }
            (_, first) => first.into(),
        }
    }

    fn convert(&self, value: Seq) -> Result<Seq> {
        let value = match &self.item {
            ItemType::Atomic(wanted) => match value.atomize()? {
                Seq::One(item) => Seq::One(promote(item, *wanted)?),
                items => items.iter().map(|item| promote(item.clone(), *wanted)).collect::<Result<Seq>>()?,
            },
            ItemType::Function(Some(signature)) => value.iter().map(|item| adapt(item, signature)).collect(),
            _ => value,
        };
        if !self.matches(&value) {
            let found =
                value.iter().find(|item| !self.item.matches(item)).map_or_else(|| value.describe(), Item::describe);
            fail!("XPTY0004", "expected {self} but found {found}");
        }
        Ok(value)
    }
}

fn promote(item: Item, wanted: Type) -> Result<Item> {
    match (item.atomic_type().map(Type::primitive), wanted) {
        (_, Type::AnyAtomic) => Ok(item),
        (Some(Type::UntypedAtomic), Type::QName | Type::Notation) => {
            fail!("XPTY0117", "an untyped value cannot become {wanted}")
        }
        (Some(Type::UntypedAtomic), _)
        | (Some(Type::Decimal | Type::Float), Type::Double)
        | (Some(Type::Decimal), Type::Float)
        | (Some(Type::AnyUri), Type::String) => cast(&item, wanted),
        _ => Ok(item),
    }
}

/// Wraps a function so that it has the wanted signature, and checks each call against both.
fn adapt(item: &Item, signature: &Arc<(Vec<SeqType>, SeqType)>) -> Item {
    let (name, arity) = match item {
        Item::Function(function) if function.parameters == signature.0 && function.result == signature.1 => {
            return item.clone();
        }
        Item::Function(function) => (function.name.clone(), function.parameters.len()),
        Item::Map(_) | Item::Array(_) => (None, 1),
        _ => return item.clone(),
    };
    if arity != signature.0.len() {
        return item.clone();
    }
    let (inner, result) = (item.clone(), signature.1.clone());
    Function::new(name, signature.0.clone(), result.clone(), move |cx, arguments| {
        result.coerce(call(cx, &inner, arguments)?)
    })
    .into()
}

impl fmt::Display for SeqType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.item {
            _ if self.occurs == Occurs::Never => f.write_str("empty-sequence()"),
            ItemType::Any => f.write_str("item()"),
            ItemType::Atomic(of) => write!(f, "{of}"),
            ItemType::Node(test) => {
                let kinds = [
                    "document-node",
                    "element",
                    "attribute",
                    "text",
                    "comment",
                    "processing-instruction",
                    "namespace-node",
                ];
                write!(
                    f,
                    "{}({})",
                    test.kind.map_or("node", |kind| kinds[kind as usize]),
                    test.name.local.as_deref().unwrap_or("")
                )
            }
            ItemType::Map(None) => f.write_str("map(*)"),
            ItemType::Map(Some(entry)) => write!(f, "map({}, {})", entry.0, entry.1),
            ItemType::Array(None) => f.write_str("array(*)"),
            ItemType::Array(Some(member)) => write!(f, "array({member})"),
            ItemType::Function(None) => f.write_str("function(*)"),
            ItemType::Function(Some(signature)) => write!(f, "a function of {} arguments", signature.0.len()),
        }?;
        f.write_str(["", "", "?", "+", "*"][self.occurs as usize])
    }
}
