//! The values that tokens have for one message.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};

use expr::{Error, ErrorField, Scope, Source, Syntax, Token, Value};
use jiff::Timestamp;
use model::document::Format;
use model::{Fault, Id, Limits, Message, Name, Values};
use uuid::Uuid;

use crate::Revision;
use crate::message_type::MessageType;
use crate::schemas::Shape;

/// All that a leg reads besides its message. The same surroundings give the same result.
pub struct Surroundings<'a> {
    pub revision: &'a Revision,
    /// The application variables. A leg's writes land here, for its caller to commit.
    pub variables: Values,
    pub now: Timestamp,
    /// The waiting request, on the response side of a two-way receive port.
    pub request: Option<Message>,
    /// A secret of this installation, from which `guid()` and idempotency keys are derived.
    pub(crate) seed: Uuid,
    pub(crate) run: Id,
    pub(crate) guids: AtomicU32,
}

/// A message at one point of a leg.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub around: &'a Surroundings<'a>,
    pub message: &'a Message,
    /// In a subscription, a promotion of another type is missing, whatever the ancestry.
    pub(crate) subscribing: bool,
}

impl<'a> Surroundings<'a> {
    pub fn new(revision: &'a Revision, variables: Values, seed: Uuid, run: Id) -> Surroundings<'a> {
        Surroundings { revision, variables, now: Timestamp::now(), request: None, seed, run, guids: AtomicU32::new(1) }
    }

    /// The same surroundings, on the response side of `request`.
    pub fn answering(&self, request: Message) -> Surroundings<'a> {
        Surroundings { variables: self.variables.clone(), request: Some(request), guids: AtomicU32::new(1), ..*self }
    }

    /// How a subscription sees `message`.
    pub fn subscribing(&'a self, message: &'a Message) -> View<'a> {
        View { around: self, message, subscribing: true }
    }

    /// Derived, not drawn, so that every attempt gets the same one without a commit in between.
    pub(crate) fn derived_id(&self, message: Id, number: u32) -> Uuid {
        let number = i64::from(number) << 1 | i64::from(self.request.is_some());
        let name = [self.run.0, message.0, number].map(i64::to_be_bytes);
        uuid::Builder::from_random_bytes(Uuid::new_v5(&self.seed, name.as_flattened()).into_bytes()).into_uuid()
    }
}

impl<'a> View<'a> {
    pub fn limits(&self) -> &'a Limits {
        &self.around.revision.limits
    }

    pub fn message_type(&self) -> Option<&'a MessageType> {
        self.around.revision.types.get(self.message.envelope.message_type.as_ref()?).map(|known| &**known)
    }

    pub fn format(&self) -> Format {
        self.message_type().map_or(Format::Binary, |known| known.format)
    }

    pub fn text(&self) -> Result<Cow<'a, str>, String> {
        self.text_as(self.format() == Format::Xml)
    }

    /// For a component that knows better than the type whether the body is XML.
    pub(crate) fn text_as(&self, xml: bool) -> Result<Cow<'a, str>, String> {
        let text = self.message.body.text(xml, self.encoding());
        text.map_err(|error| format!("the body cannot be read as text: {error}"))
    }

    /// The body's tree. One that is untyped, or of another format, is XML if it starts with `<` and otherwise JSON.
    pub fn tree(&self) -> Result<xpath::Node, String> {
        let body = &self.message.body;
        let looks = || body.text(true, self.encoding()).map_or(Syntax::Json, |text| Syntax::of(&text));
        body.tree(self.format().syntax().unwrap_or_else(looks), self.encoding(), self.limits().nesting)
    }

    pub(crate) fn tree_as(&self, syntax: Syntax) -> Result<xpath::Node, String> {
        self.message.body.tree(syntax, self.encoding(), self.limits().nesting)
    }

    /// What the schema of its type says of which elements repeat.
    pub(crate) fn shape(&self) -> Option<Shape<'a>> {
        self.message_type()?.schema.as_ref()?.shape()
    }

    pub(crate) fn context(&self, name: &str) -> Value {
        let mut values = self.message.envelope.context.all(name).map(Value::text);
        match (values.next(), values.next()) {
            (Some(first), Some(second)) => Value::List([first, second].into_iter().chain(values).collect()),
            (only, _) => only.unwrap_or_default(),
        }
    }

    fn encoding(&self) -> Option<&'a str> {
        self.message_type()?.encoding.as_deref()
    }

    fn of_request(&self) -> Option<View<'a>> {
        self.around.request.as_ref().map(|message| View { around: self.around, message, subscribing: false })
    }

    fn read(&self, source: &Source) -> Result<Value, String> {
        let envelope = &self.message.envelope;
        Ok(match source {
            Source::MessageType => envelope.message_type.clone().map_or(Value::Missing, Value::Text),
            Source::MessageId => Value::text(envelope.id.to_string()),
            Source::FlowId => Value::text(envelope.flow.to_string()),
            Source::Body => match (self.format().syntax(), self.text()?) {
                (Some(syntax), text) if !text.is_empty() => Value::body(syntax, &text, envelope.message_type.clone()),
                (_, text) => Value::text(text),
            },
            Source::Promoted { message_type, name } => self.promoted(message_type.as_ref(), name)?,
            Source::Variable(name) => self.variable(name),
            // Constants were put in when the Application was compiled.
            Source::Constant(_) => Value::Missing,
            Source::PortName => Value::Text(envelope.port.clone()),
            Source::Context(name) => self.context(name),
            Source::SplitIndex => envelope.split.map_or(Value::Missing, |(index, _)| Value::integer(index)),
            Source::SplitCount => envelope.split.map_or(Value::Missing, |(_, count)| Value::integer(count)),
            Source::Error(field) => {
                envelope.fault.as_ref().and_then(|fault| fault_field(fault, *field)).unwrap_or_default()
            }
        })
    }

    pub fn variable(&self, name: &str) -> Value {
        self.around.revision.variable(name, self.message, &self.around.variables)
    }

    /// A response or an exception message may have no body. A received document without one is malformed.
    pub(crate) fn is_rightly_empty(&self) -> bool {
        let (envelope, ports) = (&self.message.envelope, &self.around.revision.ports);
        let was_received = || ports.get(&envelope.port).is_some_and(|port| port.receiver.is_some());
        self.message.body.bytes().is_empty() && (envelope.fault.is_some() || !was_received())
    }

    fn promoted(&self, wanted: Option<&Name>, name: &Name) -> Result<Value, String> {
        let envelope = &self.message.envelope;
        let is_wanted = |message_type: &Name| wanted.is_none_or(|wanted| wanted == message_type);
        // After an outbound split or map, a name that the published type lacks can only mean the current one's.
        let declares = |message_type: &Name| {
            let known = || self.around.revision.types.get(message_type);
            Some(message_type) == envelope.message_type.as_ref()
                || known().is_none_or(|known| known.has_promotion(name))
        };
        match (&envelope.promoted, self.message_type()) {
            (Some(published), _) if is_wanted(&published.message_type) && declares(&published.message_type) => {
                Ok(published.values.get(name).cloned().unwrap_or_default())
            }
            _ if self.subscribing => Ok(Value::Missing),
            (_, Some(current)) if is_wanted(&current.name) && self.is_rightly_empty() => Ok(Value::Missing),
            (_, Some(current)) if is_wanted(&current.name) => {
                current.promotion(name, &self.message.body, self.limits().nesting)
            }
            _ => {
                let ancestor = envelope.ancestors.iter().find(|ancestor| Some(&ancestor.message_type) == wanted);
                Ok(ancestor.and_then(|ancestor| ancestor.values.get(name)).cloned().unwrap_or_default())
            }
        }
    }
}

impl Scope for View<'_> {
    fn value(&self, token: &Token) -> expr::Result<Value> {
        let view = if token.request { self.of_request() } else { Some(*self) };
        view.map_or(Ok(Value::Missing), |view| view.read(&token.source).map_err(Error))
    }

    fn body_tree(&self, request: bool) -> expr::Result<(xpath::Node, Option<Name>)> {
        let view = if request { self.of_request() } else { Some(*self) };
        let view = view.ok_or_else(|| Error("no request is waiting here".into()))?;
        Ok((view.tree().map_err(Error)?, view.message.envelope.message_type.clone()))
    }

    fn call(&self, function: &str, arguments: &[Value]) -> expr::Result<Value> {
        self.around.revision.functions.call(function, arguments).map_err(Error)
    }

    fn now(&self) -> Timestamp {
        self.around.now
    }

    fn guid(&self) -> String {
        let number = self.around.guids.fetch_add(1, Ordering::Relaxed);
        self.around.derived_id(self.message.envelope.id, number).to_string()
    }

    fn max_depth(&self) -> usize {
        self.limits().nesting
    }
}

fn fault_field(fault: &Fault, field: ErrorField) -> Option<Value> {
    Some(match field {
        ErrorField::Message => Value::text(&fault.message),
        ErrorField::Port => Value::Text(fault.port.clone()),
        ErrorField::Stage => Value::text(fault.stage.to_string()),
        ErrorField::MessageType => Value::Text(fault.message_type.clone()?),
        ErrorField::RunId => Value::text(fault.run.to_string()),
        ErrorField::StatusCode => Value::integer(fault.status_code?.into()),
        ErrorField::ResponseBody => Value::text(fault.response_body.as_ref()?),
    })
}
