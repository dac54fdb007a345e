//! Items, and their string forms.

use std::borrow::Cow;
use std::fmt::{Display, LowerExp, Write};
use std::sync::Arc;

use base64::Engine;

use super::{Array, DateTime, Decimal, Duration, Function, Map, Text, Type};
use crate::limits::deep;
use crate::name::QName;
use crate::tree::{Node, NodeKind, NodeRef};
use crate::{Result, fail};

/// One item. An atomic value that several types share a form for carries its [`Type`].
#[derive(Clone, Debug)]
pub enum Item {
    Node(Node),
    /// `xs:string` and its subtypes, `xs:untypedAtomic` and `xs:anyURI`.
    String(Text, Type),
    Boolean(bool),
    Integer(i64, Type),
    /// `xs:decimal`, and integers that need more than 64 bits.
    Decimal(Decimal, Type),
    Double(f64),
    Float(f32),
    Duration(Duration, Type),
    /// Dates, times and the Gregorian fragments.
    DateTime(DateTime, Type),
    QName(Arc<QName>),
    Binary(Arc<[u8]>, Type),
    Map(Arc<Map>),
    Array(Arc<Array>),
    Function(Arc<Function>),
}

impl Item {
    #[inline]
    pub fn untyped(text: impl Into<Text>) -> Item {
        Item::String(text.into(), Type::UntypedAtomic)
    }

    pub fn uri(text: &str) -> Item {
        Item::String(text.into(), Type::AnyUri)
    }

    /// An `xs:integer` of any size.
    pub fn integer(value: Decimal) -> Item {
        value.to_i64().map_or_else(|| Item::Decimal(value, Type::Integer), Item::from)
    }

    #[inline]
    pub fn typed_value(node: NodeRef<'_>) -> Item {
        let plain = matches!(node.kind(), NodeKind::Comment | NodeKind::ProcessingInstruction | NodeKind::Namespace);
        Item::String(node.string_value().into(), if plain { Type::String } else { Type::UntypedAtomic })
    }

    #[inline]
    pub fn atomic_type(&self) -> Option<Type> {
        Some(match self {
            Item::String(_, of)
            | Item::Integer(_, of)
            | Item::Decimal(_, of)
            | Item::Duration(_, of)
            | Item::DateTime(_, of)
            | Item::Binary(_, of) => *of,
            Item::Boolean(_) => Type::Boolean,
            Item::Double(_) => Type::Double,
            Item::Float(_) => Type::Float,
            Item::QName(_) => Type::QName,
            Item::Node(_) | Item::Map(_) | Item::Array(_) | Item::Function(_) => return None,
        })
    }

    #[inline]
    pub fn is_atomic(&self) -> bool {
        !matches!(self, Item::Node(_) | Item::Map(_) | Item::Array(_) | Item::Function(_))
    }

    #[inline]
    pub fn is_numeric(&self) -> bool {
        matches!(self, Item::Integer(..) | Item::Decimal(..) | Item::Double(_) | Item::Float(_))
    }

    #[inline]
    pub fn is_nan(&self) -> bool {
        matches!(self, Item::Double(value) if value.is_nan()) || matches!(self, Item::Float(value) if value.is_nan())
    }

    #[inline]
    pub fn node(&self) -> Option<NodeRef<'_>> {
        if let Item::Node(node) = self { Some(node.borrow()) } else { None }
    }

    /// A number as a double.
    #[inline]
    pub fn double(&self) -> Option<f64> {
        match self {
            Item::Double(value) => Some(*value),
            Item::Integer(value, _) => Some(*value as f64),
            Item::Decimal(value, _) => Some(value.to_f64()),
            Item::Float(value) => Some(f64::from(*value)),
            _ => None,
        }
    }

    /// A number as a float.
    pub fn float(&self) -> Option<f32> {
        match self {
            Item::Integer(value, _) => Some(*value as f32),
            Item::Decimal(value, _) => value.to_string().parse().ok(),
            _ => self.double().map(|value| value as f32),
        }
    }

    /// The exact value of a finite number.
    pub fn decimal(&self) -> Option<Decimal> {
        match self {
            Item::Integer(value, _) => Some((*value).into()),
            Item::Decimal(value, _) => Some(value.clone()),
            _ => Decimal::exact(self.double()?),
        }
    }

    /// A finite number as the decimal with the fewest digits that reads back as the same number.
    pub fn shortest_decimal(&self) -> Option<Decimal> {
        match self {
            Item::Double(value) => Decimal::shortest(*value),
            Item::Float(value) => Decimal::parse(&value.to_string()),
            _ => self.decimal(),
        }
    }

    #[inline]
    pub fn truth(&self) -> Result<bool> {
        Ok(match self {
            Item::Boolean(value) => *value,
            Item::Node(_) => true,
            Item::String(text, _) => !text.is_empty(),
            Item::Integer(value, _) => *value != 0,
            Item::Decimal(value, _) => value.sign() != 0,
            Item::Double(_) | Item::Float(_) => !self.is_nan() && self.double() != Some(0.0),
            _ => fail!("FORG0006", "{} has no boolean value", self.describe()),
        })
    }

    pub fn atomize_into(&self, atoms: &mut Vec<Item>) -> Result<()> {
        match self {
            Item::Node(node) => atoms.push(Item::typed_value(node.borrow())),
            Item::Array(array) => {
                array.check_flat_size()?;
                deep(|| {
                    array
                        .members()
                        .iter()
                        .flat_map(|member| member.iter())
                        .try_for_each(|item| item.atomize_into(atoms))
                })?;
            }
            Item::Map(_) | Item::Function(_) => fail!("FOTY0013", "{} has no typed value", self.describe()),
            atom => atoms.push(atom.clone()),
        }
        Ok(())
    }

    /// The string value of a node or an atomic value. It is empty for maps, arrays and functions, which have none.
    #[inline]
    pub fn string(&self) -> Cow<'_, str> {
        match self {
            Item::String(text, _) => Cow::Borrowed(text),
            Item::Node(node) => node.string_value(),
            _ => {
                let mut out = String::new();
                self.write(&mut out);
                Cow::Owned(out)
            }
        }
    }

    /// The string value as XPath 1.0 has it, where a million is `1000000` and not `1.0E6`. Only
    /// magnitudes beyond 10^21 either way keep their exponent.
    #[inline]
    pub fn plain_string(&self) -> Cow<'_, str> {
        match self {
            Item::Double(value) if (1e6..1e21).contains(&value.abs()) || (1e-21..1e-6).contains(&value.abs()) => {
                value.to_string().into()
            }
            _ => self.string(),
        }
    }

    /// Appends the string value.
    pub fn write(&self, out: &mut String) {
        match self {
            Item::String(text, _) => out.push_str(text),
            Item::Node(node) => out.push_str(&node.string_value()),
            Item::Boolean(value) => out.push_str(if *value { "true" } else { "false" }),
            Item::Integer(value, _) => out.push_str(itoa::Buffer::new().format(*value)),
            Item::Decimal(value, _) => value.write(out),
            Item::Double(value) if *value != 0.0 && value.abs() < 1e6 && *value == f64::from(*value as i32) => {
                out.push_str(itoa::Buffer::new().format(*value as i32));
            }
            Item::Double(value) => write_floating(*value, *value, out),
            Item::Float(value) => write_floating(*value, f64::from(*value), out),
            Item::Duration(value, of) => value.write(*of, out),
            Item::DateTime(value, of) => value.write(*of, out),
            Item::QName(name) => QName::borrow(name).write(out),
            Item::Binary(bytes, Type::HexBinary) => bytes.iter().for_each(|byte| _ = write!(out, "{byte:02X}")),
            Item::Binary(bytes, _) => base64::prelude::BASE64_STANDARD.encode_string(bytes, out),
            Item::Map(_) | Item::Array(_) | Item::Function(_) => {}
        }
    }

    /// What an error message calls this item.
    pub fn describe(&self) -> String {
        match (self, self.atomic_type()) {
            (_, Some(of)) => format!("{of} \"{}\"", self.string().chars().take(40).collect::<String>()),
            (Item::Node(node), _) => format!("node {node:?}"),
            (Item::Map(_), _) => "a map".into(),
            (Item::Array(_), _) => "an array".into(),
            _ => "a function".into(),
        }
    }
}

fn write_floating(value: impl Display + LowerExp, wide: f64, out: &mut String) {
    let _ = if wide.is_infinite() {
        out.write_str(if wide < 0.0 { "-INF" } else { "INF" })
    } else if wide.is_nan() || wide == 0.0 || (0.999_999_99e-6..1e6).contains(&wide.abs()) {
        write!(out, "{value}")
    } else {
        let text = format!("{value:e}");
        out.write_str(&text.replace('e', if text.contains('.') { "E" } else { ".0E" }))
    };
}

macro_rules! conversions {
    ($($from:ty => $make:expr;)*) => {$(
        impl From<$from> for Item {
            #[inline]
            fn from(value: $from) -> Item {
                ($make)(value)
            }
        }
    )*};
}

conversions! {
    Node => Item::Node;
    NodeRef<'_> => |node: NodeRef<'_>| Item::Node(node.owned());
    bool => Item::Boolean;
    i64 => |value| Item::Integer(value, Type::Integer);
    usize => |value| Item::Integer(value as i64, Type::Integer);
    f64 => Item::Double;
    Decimal => |value| Item::Decimal(value, Type::Decimal);
    Text => |text| Item::String(text, Type::String);
    &str => |text| Item::String(Text::from(text), Type::String);
    String => |text| Item::String(Text::from(text), Type::String);
    Cow<'_, str> => |text| Item::String(Text::from(text), Type::String);
    QName => |name| Item::QName(Arc::new(name));
    Map => |map| Item::Map(Arc::new(map));
    Array => |array| Item::Array(Arc::new(array));
    Function => |function| Item::Function(Arc::new(function));
}
