//! `hmac_verify` and `hmac_sign`.

use model::Setup;
use model::document::{Authentication, Hmac, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted, flow_variable};

/// Fails a message whose signature is missing or is not that of its body.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Verify {
    /// An authentication of type `hmac`.
    authentication: String,
    /// A template that gives the signature. If left out, it is read from the authentication's `header`.
    signature: Option<Text>,
}

/// Puts the signature of the body in a variable, for a header or a file name to use. The body is not changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Sign {
    /// An authentication of type `hmac`.
    authentication: String,
    /// The variable that gets the signature, with its prefix.
    variable: String,
}

pub(super) fn verify(config: Verify, setup: &Setup) -> Option<Component> {
    let signature = config.signature.map(|text| setup.at("signature").template(&text));
    let hmac = key(&config.authentication, setup)?;
    let header = format!("Header.{}", hmac.header);
    Some(Component::new(move |view| {
        let offered = signature.as_ref().map_or_else(|| Ok(view.context(&header)), |template| template.value(view))?;
        match offered.to_text() {
            none if none.is_empty() && signature.is_some() => Err("the message has no signature".into()),
            none if none.is_empty() => Err(format!("the message has no {} header", hmac.header)),
            offered if hmac.verify(view.message.body.bytes(), &offered) => Ok(Emitted::unchanged(view)),
            _ => Err("the signature does not match the body".into()),
        }
    }))
}

pub(super) fn sign(config: Sign, setup: &Setup) -> Option<Component> {
    let variable = flow_variable(&config.variable, &setup.at("variable"));
    let hmac = key(&config.authentication, setup)?;
    Some(Component::new(move |view| {
        Ok(Emitted::unchanged(view).assigning(Some(&variable), Some(&hmac.sign(view.message.body.bytes()))))
    }))
}

fn key(name: &str, setup: &Setup) -> Option<Hmac> {
    let setup = setup.at("authentication");
    setup.check(match setup.authentication(name)? {
        Authentication::Hmac(hmac) => Ok(hmac.clone()),
        _ => Err(format!("`{name}` is not of type `hmac`")),
    })
}
