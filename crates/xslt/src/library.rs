//! The functions that XSLT adds to XPath: their signatures, and those that need no running transformation.

use std::sync::Arc;

use xpath::name::{QName, ns};
use xpath::syntax::{BasicScope, Expr, HostCall, Statics, Target, parse_type};
use xpath::value::{Item, Seq, SeqType, Type};
use xpath::{Result, functions};

use crate::compile::grammar;

/// What a [`HostCall`]'s `id` stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Callee {
    Standard(Standard),
    /// One of the [`Host`](crate::Host)'s.
    External,
    /// One that does not exist, in a stylesheet that tests for it first.
    Missing,
    /// A stock method of BizTalk's mapper, and whether its result is used.
    Mapper(bool),
    Stylesheet(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standard {
    SystemProperty,
    AvailableSystemProperties,
    FunctionAvailable,
    ElementAvailable,
    TypeAvailable,
    Document,
    Key,
    CurrentGroup,
    CurrentGroupingKey,
    CurrentMergeGroup,
    CurrentMergeKey,
    CurrentOutputUri,
    RegexGroup,
    UnparsedEntityUri,
    UnparsedEntityPublicId,
    CopyOf,
    Snapshot,
    AccumulatorBefore,
    AccumulatorAfter,
    StreamAvailable,
    NodeSet,
    ObjectType,
}

const EXSLT: &str = "http://exslt.org/common";
const MSXSL: &str = "urn:schemas-microsoft-com:xslt";

/// Namespace, name, function, least number of arguments, parameters, and result.
type Entry = (&'static str, &'static str, Standard, usize, &'static [&'static str], &'static str);

const TABLE: &[Entry] = &[
    (ns::FN, "system-property", Standard::SystemProperty, 1, &["string"], "string"),
    (ns::FN, "available-system-properties", Standard::AvailableSystemProperties, 0, &[], "QName*"),
    (ns::FN, "function-available", Standard::FunctionAvailable, 1, &["string", "integer"], "boolean"),
    (ns::FN, "element-available", Standard::ElementAvailable, 1, &["string"], "boolean"),
    (ns::FN, "type-available", Standard::TypeAvailable, 1, &["string"], "boolean"),
    (ns::FN, "document", Standard::Document, 1, &["item()*", "node()"], "node()*"),
    (ns::FN, "key", Standard::Key, 2, &["string", "anyAtomicType*", "node()"], "node()*"),
    (ns::FN, "current-group", Standard::CurrentGroup, 0, &[], "item()*"),
    (ns::FN, "current-grouping-key", Standard::CurrentGroupingKey, 0, &[], "anyAtomicType*"),
    (ns::FN, "current-merge-group", Standard::CurrentMergeGroup, 0, &["string"], "item()*"),
    (ns::FN, "current-merge-key", Standard::CurrentMergeKey, 0, &[], "anyAtomicType*"),
    (ns::FN, "current-output-uri", Standard::CurrentOutputUri, 0, &[], "anyURI?"),
    (ns::FN, "regex-group", Standard::RegexGroup, 1, &["integer"], "string"),
    (ns::FN, "unparsed-entity-uri", Standard::UnparsedEntityUri, 1, &["string", "node()"], "anyURI"),
    (ns::FN, "unparsed-entity-public-id", Standard::UnparsedEntityPublicId, 1, &["string", "node()"], "string"),
    (ns::FN, "copy-of", Standard::CopyOf, 0, &["item()*"], "item()*"),
    (ns::FN, "snapshot", Standard::Snapshot, 0, &["item()*"], "item()*"),
    (ns::FN, "accumulator-before", Standard::AccumulatorBefore, 1, &["string"], "item()*"),
    (ns::FN, "accumulator-after", Standard::AccumulatorAfter, 1, &["string"], "item()*"),
    (ns::FN, "stream-available", Standard::StreamAvailable, 1, &["string?"], "boolean"),
    (EXSLT, "node-set", Standard::NodeSet, 1, &["item()*"], "node()*"),
    (MSXSL, "node-set", Standard::NodeSet, 1, &["item()*"], "node()*"),
    (EXSLT, "object-type", Standard::ObjectType, 1, &["item()*"], "string"),
];

const PROPERTIES: &[(&str, &str)] = &[
    ("version", "3.0"),
    ("vendor", "Wharf"),
    ("vendor-url", "urn:wharf"),
    ("product-name", "Wharf XSLT"),
    ("product-version", env!("CARGO_PKG_VERSION")),
    ("is-schema-aware", "no"),
    ("supports-serialization", "yes"),
    ("supports-backwards-compatibility", "yes"),
    ("supports-namespace-axis", "yes"),
    ("supports-streaming", "no"),
    ("supports-dynamic-evaluation", "yes"),
    ("supports-higher-order-functions", "yes"),
    ("xpath-version", "3.1"),
    ("xsd-version", "1.1"),
];

impl Callee {
    const EXTERNAL: usize = TABLE.len();

    #[inline]
    pub fn of(call: &HostCall) -> Callee {
        match call.id.checked_sub(Callee::EXTERNAL) {
            None => Callee::Standard(TABLE[call.id].2),
            Some(0) => Callee::External,
            Some(1) => Callee::Missing,
            Some(index @ (2 | 3)) => Callee::Mapper(index == 3),
            Some(index) => Callee::Stylesheet(index - 4),
        }
    }

    pub fn id(self) -> usize {
        match self {
            Callee::Standard(function) => TABLE.iter().position(|entry| entry.2 == function).unwrap_or(0),
            Callee::External => Callee::EXTERNAL,
            Callee::Missing => Callee::EXTERNAL + 1,
            Callee::Mapper(wanted) => Callee::EXTERNAL + 2 + usize::from(wanted),
            Callee::Stylesheet(index) => Callee::EXTERNAL + 4 + index,
        }
    }

    pub fn target(self, name: &QName, parameters: Vec<SeqType>, result: SeqType, statics: &Arc<Statics>) -> Target {
        use Standard::{
            AccumulatorAfter, AccumulatorBefore, CopyOf, Key, Snapshot, UnparsedEntityPublicId, UnparsedEntityUri,
        };
        let uses_focus = matches!(
            self,
            Callee::Standard(
                Key | CopyOf
                    | Snapshot
                    | AccumulatorBefore
                    | AccumulatorAfter
                    | UnparsedEntityUri
                    | UnparsedEntityPublicId
            )
        );
        let call = HostCall {
            id: self.id(),
            name: name.clone(),
            statics: statics.clone(),
            arguments: Vec::new(),
            uses_focus,
            referenced: false,
            result: result.clone(),
        };
        Target { parameters, result, call: Expr::Host(Box::new(call)) }
    }

    /// A function that takes and gives anything.
    pub fn untyped(self, name: &QName, arity: usize, statics: &Arc<Statics>) -> Target {
        self.target(name, vec![SeqType::ANY; arity], SeqType::ANY, statics)
    }
}

/// The function of XSLT's that has this name and arity.
pub fn find(name: &QName, arity: usize, statics: &Arc<Statics>) -> Option<Target> {
    let entry = TABLE.iter().find(|entry| name.is(entry.0, entry.1) && (entry.3..=entry.4.len()).contains(&arity))?;
    let mut scope = BasicScope { statics: Arc::new(Statics::standard(&[("", ns::XS)])), variables: Vec::new() };
    let mut parse = |text: &&str| parse_type(text, &mut scope).ok();
    let parameters = entry.4[..arity].iter().map(&mut parse).collect::<Option<_>>()?;
    Some(Callee::Standard(entry.2).target(name, parameters, parse(&entry.5)?, statics))
}

/// Whether `use-when` and other static expressions may make this call.
pub fn is_static(target: &Target) -> bool {
    matches!(&target.call, Expr::Host(call) if call.id <= Standard::TypeAvailable as usize)
}

/// The text of an argument that must be one string.
pub fn string_argument(value: &Seq, call: &HostCall) -> Result<Item> {
    let value = if call.statics.compatible {
        value.first().map(Item::string).unwrap_or_default().into()
    } else {
        value.clone()
    };
    let text = SeqType::atomic(Type::String, xpath::value::Occurs::Once).coerce(value);
    Ok(text.map_err(|error| error.within(format_args!("{}()", call.name)))?[0].clone())
}

/// Answers a question about the processor. `declared` knows the functions of the stylesheet and of its host.
pub fn introspect(
    function: Standard,
    call: &HostCall,
    arguments: &[Seq],
    declared: &dyn Fn(&QName, usize) -> bool,
) -> Result<Seq> {
    let statics = &call.statics;
    let name = |default_uri: &str, code: &str| {
        statics.qname(&string_argument(&arguments[0], call)?.string(), default_uri).map_err(|error| error.recode(code))
    };
    Ok(match function {
        Standard::SystemProperty => {
            let name = name("", "XTDE1390")?;
            PROPERTIES.iter().find(|(local, _)| name.is(ns::XSL, local)).map_or("", |(_, value)| value).into()
        }
        Standard::FunctionAvailable => {
            let name = name(ns::FN, "XTDE1400")?;
            let arity = arguments
                .get(1)
                .map(|arity| arity.clone().atom())
                .transpose()?
                .flatten()
                .map(|arity| xpath::value::to_number(&arity) as usize);
            let exists = |arity: usize| {
                functions::find(&name, arity).is_some()
                    || find(&name, arity, statics).is_some()
                    || declared(&name, arity)
                    || arity == 0 && name.is(ns::FN, "current")
                    || arity == 1
                        && name.uri == ns::XS
                        && xpath::syntax::function_call(&mut BasicScope::default(), &name, vec![Expr::Context]).is_ok()
            };
            arity.map_or_else(|| (0..32).any(exists), exists).into()
        }
        Standard::ElementAvailable => {
            let name = name(statics.namespace("").unwrap_or(""), "XTDE1440")?;
            (name.uri == ns::XSL && grammar::find(&name.local).is_some()).into()
        }
        Standard::TypeAvailable => {
            let name = name(&statics.element_namespace, "XTDE1428")?;
            let others = ["anyType", "anySimpleType", "untyped", "NMTOKENS", "IDREFS", "ENTITIES"];
            (name.uri == ns::XS && (Type::named(&name.local).is_some() || others.contains(&name.local.as_str()))).into()
        }
        _ => PROPERTIES.iter().map(|(local, _)| QName::new("xsl", ns::XSL, local)).collect(),
    })
}
