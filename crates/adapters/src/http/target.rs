//! Where a request goes, and where it may.

use std::sync::Arc;

use expr::{Part, Template};
use hyper::Uri;
use hyper::header::HeaderValue;
use url::{Host, Position, Url};

#[derive(Debug)]
pub(super) struct Target {
    pub url: Url,
    pub uri: Uri,
    pub host: HeaderValue,
}

/// One entry of `allowed_hosts`.
#[derive(Debug)]
pub(super) struct AllowedHost {
    /// With a dot in front, it stands for every name that ends so.
    name: String,
    port: Option<u16>,
}

impl Target {
    /// The text may hold a key, so an error leaves it out.
    pub fn parse(text: String) -> Result<Arc<Target>, String> {
        Target::new(Url::parse(&text).map_err(|error| format!("this is not a URL like https://host/path: {error}"))?)
    }

    pub fn new(url: Url) -> Result<Arc<Target>, String> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err("a URL starts with http:// or https://".into());
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("a URL cannot hold a user name or password; use a `basic` authentication".into());
        }
        let uri =
            url[..Position::AfterQuery].parse().map_err(|error| format!("the URL cannot be requested: {error}"))?;
        let host = super::headers::parse_value(url[Position::BeforeHost..Position::AfterPort].into())?;
        Ok(Arc::new(Target { url, uri, host }))
    }

    /// Without its query, where many services put their keys.
    pub fn shown(&self) -> &str {
        &self.url[..Position::AfterPath]
    }

    /// The host, and the port unless it is the usual one.
    pub fn authority(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    pub fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }

    /// An empty list allows every host.
    pub fn check(&self, allowed: &[AllowedHost]) -> Result<(), String> {
        if allowed.is_empty() || allowed.iter().any(|host| host.allows(&self.url)) {
            return Ok(());
        }
        Err(format!("the host {} is not in `allowed_hosts`", self.authority()))
    }
}

impl AllowedHost {
    pub fn parse(text: &str) -> Result<AllowedHost, String> {
        let wrong = || format!("{} is not a host like example.com, *.example.com or 10.0.0.5:8443", expr::quote(text));
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| wrong())?)),
            None => (text, None),
        };
        let (dot, name) = name.strip_prefix("*.").map_or(("", name), |rest| (".", rest));
        let host =
            Host::parse(name).ok().filter(|_| !name.contains('*') && !name.starts_with('.')).ok_or_else(wrong)?;
        Ok(AllowedHost { name: format!("{dot}{host}"), port })
    }

    fn allows(&self, url: &Url) -> bool {
        let named = match self.name.starts_with('.') {
            true => url.domain().is_some_and(|domain| domain.ends_with(&self.name)),
            false => url.host_str() == Some(&self.name),
        };
        named && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

/// The start of a `url` template that is the same for every message, if it reaches past the host and port.
pub(super) fn fixed_start(template: &Template) -> Option<String> {
    let mut start = String::new();
    for part in template.parts() {
        match part {
            Part::Literal(text) => start.push_str(text),
            Part::Value(expression) => {
                let Some(value) = expression.fixed() else { break };
                let text = value.to_text();
                // Only a value that starts the URL is inserted as it is.
                let kept = |c: &char| !"/?#".contains(*c);
                start += &if start.is_empty() { text.to_string() } else { text.chars().filter(kept).collect() };
            }
        }
    }
    let (_, rest) = start.split_once("://")?;
    rest.trim_start_matches(['/', '\\']).contains(['/', '?', '#']).then_some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allowed_hosts_match_whole_names() {
        let allowed =
            ["Example.com", "*.partner.test", "10.0.0.5:8443", "[::1]"].map(|host| AllowedHost::parse(host).unwrap());
        let allows = |url: &str| Target::parse(url.into()).is_ok_and(|target| target.check(&allowed).is_ok());
        for url in ["https://EXAMPLE.com:9/x", "http://a.b.partner.test", "https://10.0.0.5:8443", "http://[::1]:80/"] {
            assert!(allows(url), "{url}");
        }
        let others =
            ["http://example.com.other.test", "http://notpartner.test", "http://partner.test", "https://10.0.0.5"];
        for url in others.into_iter().chain([
            "http://example.com@other.test",
            "http://other.test\\@example.com",
            "ftp://example.com",
        ]) {
            assert!(!allows(url), "{url}");
        }
        for host in ["*", "https://example.com", "example.com/x", "", "a*.test"] {
            assert!(AllowedHost::parse(host).is_err(), "{host}");
        }
    }
}
