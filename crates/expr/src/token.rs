//! The names that may stand between `{{` and `}}`.

use crate::{Name, Result, fail};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Token {
    /// Whether it starts with `Request.` and so reads the waiting request.
    pub request: bool,
    pub source: Source,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Source {
    MessageType,
    MessageId,
    FlowId,
    Body,
    Promoted {
        message_type: Option<Name>,
        name: Name,
    },
    Variable(Name),
    Constant(Name),
    PortName,
    /// What follows `Context.`, such as `Header.X-Id` or `FileName`.
    Context(Name),
    SplitIndex,
    SplitCount,
    Error(ErrorField),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ErrorField {
    Message,
    Port,
    Stage,
    MessageType,
    RunId,
    StatusCode,
    ResponseBody,
}

/// The things of an Application that an expression can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Artifact {
    Constant,
    Variable,
    MessageType,
    Function,
    Port,
}

pub(crate) const ROOTS: [&str; 10] =
    ["Message", "Promoted", "Variable", "Constant", "Config", "Context", "Split", "Error", "Request", "Function"];

const FIXED: [(&str, Source); 14] = [
    ("Message.MessageType", Source::MessageType),
    ("Message.Id", Source::MessageId),
    ("Message.FlowId", Source::FlowId),
    ("Message.Body", Source::Body),
    ("Config.PortName", Source::PortName),
    ("Split.Index", Source::SplitIndex),
    ("Split.Count", Source::SplitCount),
    ("Error.Message", Source::Error(ErrorField::Message)),
    ("Error.Port", Source::Error(ErrorField::Port)),
    ("Error.Stage", Source::Error(ErrorField::Stage)),
    ("Error.MessageType", Source::Error(ErrorField::MessageType)),
    ("Error.RunId", Source::Error(ErrorField::RunId)),
    ("Error.StatusCode", Source::Error(ErrorField::StatusCode)),
    ("Error.ResponseBody", Source::Error(ErrorField::ResponseBody)),
];

impl Source {
    /// What its value is the name of, if it is a name.
    pub(crate) fn names_a(&self) -> Option<Artifact> {
        match self {
            Source::MessageType | Source::Error(ErrorField::MessageType) => Some(Artifact::MessageType),
            Source::PortName | Source::Error(ErrorField::Port) => Some(Artifact::Port),
            _ => None,
        }
    }
}

impl Token {
    /// Reads a dotted name such as `Promoted.Order.Id`.
    pub fn parse(dotted: &str) -> Result<Token> {
        let (request, name) = dotted.strip_prefix("Request.").map_or((false, dotted), |rest| (true, rest));
        if let Some((_, source)) = FIXED.iter().find(|(fixed, _)| *fixed == name) {
            return Ok(Token { request, source: source.clone() });
        }
        let source = match name.split_once('.') {
            Some(("Variable", rest)) => Source::Variable(rest.into()),
            Some(("Constant", rest)) => Source::Constant(rest.into()),
            Some(("Context", rest)) => Source::Context(rest.into()),
            Some(("Promoted", rest)) => match rest.rsplit_once('.') {
                Some((message_type, name)) => {
                    Source::Promoted { message_type: Some(message_type.into()), name: name.into() }
                }
                None => Source::Promoted { message_type: None, name: rest.into() },
            },
            Some((root @ ("Message" | "Config" | "Split" | "Error"), _)) => {
                let known: Vec<_> = FIXED.iter().map(|(name, _)| *name).filter(|name| name.starts_with(root)).collect();
                fail!("`{dotted}` is not a token; use one of {}", known.join(", "))
            }
            _ => fail!("`{dotted}` is not a token; put text in quotes, or start with one of {}", ROOTS.join(", ")),
        };
        Ok(Token { request, source })
    }
}
