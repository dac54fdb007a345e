//! Headers that a port writes, and headers that it shows as `Context`.

use arcstr::ArcStr;
use expr::Place;
use hyper::HeaderMap;
use hyper::header::{self, HeaderName, HeaderValue};
use indexmap::IndexMap;
use model::adapter::Outgoing;
use model::document::Authentication;
use model::document::Text;
use model::{Context, Setup};

use super::credentials;
use crate::setting::Setting;

/// A port's `headers` and `content_type`.
pub(super) struct Written(Vec<(HeaderName, Setting<HeaderValue>)>);

/// The headers that may carry a credential, and so never enter a `Context`.
pub(super) struct Hidden(Vec<HeaderName>);

impl Written {
    pub fn new(headers: &IndexMap<String, Text>, content_type: Option<&Text>, setup: &Setup) -> Written {
        let header = |name: &str, text: &Text, setup: Setup| {
            let (name, value) = (setup.check(parse_name(name)), Setting::new(text, Place::Header, parse_value, &setup));
            name.zip(value)
        };
        let listed = headers.iter().filter_map(|(name, text)| header(name, text, setup.at("headers").at(name)));
        let content_type = content_type.and_then(|text| header("Content-Type", text, setup.at("content_type")));
        Written(listed.chain(content_type).collect())
    }

    /// `Content-Type` is the message's own unless the port states one.
    pub fn render(&self, outgoing: &Outgoing<'_>, headers: &mut HeaderMap) -> Result<(), String> {
        headers.insert(header::CONTENT_TYPE, parse_value(outgoing.content_type.to_string())?);
        for (name, value) in &self.0 {
            headers.insert(name, value.get(outgoing.scope)?);
        }
        Ok(())
    }
}

impl Hidden {
    /// A partner may send one port's key to another, so those of the whole Application are hidden.
    pub fn new(setup: &Setup) -> Hidden {
        let usual = [header::AUTHORIZATION, header::PROXY_AUTHORIZATION, header::COOKIE, header::SET_COOKIE];
        // A signature holds for one body only, and a pipeline that checks signatures has to see it.
        let mut components = setup.application.pipelines.values().flat_map(|pipeline| &pipeline.components);
        let verifies = components.any(|component| component.kind == "hmac_verify");
        let is_hidden = |one: &&Authentication| !(verifies && matches!(one, Authentication::Hmac(_)));
        let stated = setup.application.authentications.values().filter(is_hidden).map(credentials::header_of);
        Hidden(stated.chain(["X-Api-Key"]).filter_map(|name| name.parse().ok()).chain(usual).collect())
    }

    /// A context of all other headers, with space for a few more entries.
    pub fn context(&self, headers: &HeaderMap) -> Context {
        let bytes: usize =
            headers.iter().map(|(name, value)| "Header.".len() + name.as_str().len() + value.len()).sum();
        let mut context = Context::with_capacity(headers.len() + 3, bytes + 64);
        for (name, value) in headers.iter().filter(|(name, _)| !self.0.contains(name)) {
            context.push_in("Header", name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        }
        context
    }
}

pub(super) fn content_type(headers: &HeaderMap) -> Option<ArcStr> {
    headers.get(header::CONTENT_TYPE)?.to_str().ok().filter(|text| !text.is_empty()).map(ArcStr::from)
}

pub(super) fn parse_name(text: &str) -> Result<HeaderName, String> {
    let name = text.parse().map_err(|_| format!("{} cannot be the name of a header", expr::quote(text)))?;
    if [header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::UPGRADE].contains(&name) {
        return Err(format!("`{text}` frames the message, so only Wharf may set it"));
    }
    Ok(name)
}

/// Accents go as UTF-8. The text may be a secret, so the error leaves it out.
pub(super) fn parse_value(text: String) -> Result<HeaderValue, String> {
    HeaderValue::try_from(text.into_bytes())
        .map_err(|_| "a header cannot hold a line break or control character".into())
}
