//! A send adapter as three functions: render, send and check.

use std::sync::Arc;

use expr::{Place, Scope};
use indexmap::IndexMap;
use model::Setup;
use model::adapter::{Attempt, BoxFuture, Delivery, Outgoing, Payload, SendError, Sender, Trouble};
use model::document::{Period, Text};

use crate::setting::Setting;

/// See [`Sender`] and [`Delivery`], which say what each must do.
pub(crate) trait Client: Send + Sync + 'static {
    type Message: Rendered;

    fn render(&self, outgoing: &Outgoing<'_>) -> Result<Self::Message, String>;

    fn destination(&self, message: &Self::Message) -> String;

    /// It is dropped when the `timeout` has passed.
    fn send(&self, message: Self::Message) -> impl Future<Output = Result<Payload, SendError>> + Send;

    fn check(&self) -> impl Future<Output = Result<String, String>> + Send;
}

pub(crate) trait Rendered: Send + 'static {
    fn settings(&self) -> Vec<(String, String)>;
}

/// A port's `headers`.
pub(crate) struct Headers(Vec<(String, Setting<String>)>);

struct Port<C>(Arc<C>, Period);

struct Prepared<C: Client>(Port<C>, C::Message);

pub(crate) fn sender(timeout: Period, client: impl Client) -> Option<Arc<dyn Sender>> {
    Some(Arc::new(Port(Arc::new(client), timeout)))
}

impl<C: Client> Sender for Port<C> {
    fn prepare(&self, outgoing: &Outgoing<'_>) -> Result<Box<dyn Delivery>, String> {
        Ok(Box::new(Prepared(Port(self.0.clone(), self.1), self.0.render(outgoing)?)))
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(self.0.check())
    }
}

impl<C: Client> Delivery for Prepared<C> {
    fn destination(&self) -> String {
        self.0.0.destination(&self.1)
    }

    fn settings(&self) -> Vec<(String, String)> {
        self.1.settings()
    }

    fn send<'a>(self: Box<Self>, _: Attempt<'a>) -> BoxFuture<'a, Result<Payload, SendError>> {
        let Prepared(Port(client, timeout), message) = *self;
        Box::pin(async move {
            let sent = tokio::time::timeout(timeout.0, client.send(message)).await;
            sent.unwrap_or_else(|_| {
                Err(passing(format!("the server gave no answer within the `timeout` of {timeout}")))
            })
        })
    }
}

impl Headers {
    pub fn new(headers: &IndexMap<String, Text>, setup: &Setup) -> Headers {
        let header = |(name, text): (&String, &Text)| {
            Some((name.clone(), Setting::new(text, Place::Setting, Ok, &setup.at("headers").at(name))?))
        };
        Headers(headers.iter().filter_map(header).collect())
    }

    pub fn render(&self, scope: &dyn Scope) -> Result<Vec<(String, String)>, String> {
        self.0.iter().map(|(name, value)| Ok((name.clone(), value.get(scope)?))).collect()
    }
}

/// A setting that may be left out.
pub(crate) fn optional<T: Clone>(
    text: Option<&Text>,
    parse: fn(String) -> Result<T, String>,
    setup: &Setup,
) -> Option<Setting<T>> {
    Setting::new(text?, Place::Setting, parse, setup)
}

pub(crate) fn unreachable(cause: impl Into<String>) -> SendError {
    SendError::new(Trouble::Unreachable, cause)
}

pub(crate) fn passing(cause: impl Into<String>) -> SendError {
    SendError::new(Trouble::Passing, cause)
}

pub(crate) fn permanent(cause: impl Into<String>) -> SendError {
    SendError::new(Trouble::Permanent, cause)
}
