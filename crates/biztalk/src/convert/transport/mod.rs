//! BizTalk's adapters, as Wharf's.

mod files;
mod http;
mod messaging;

use std::collections::HashMap;

use model::Json;
use serde_json::json;

use super::ports::Endpoint;
use super::{Builder, given};
use crate::names::{label, word};
use crate::plan::is_placeholder;
use crate::report::Notes;
use crate::xml::{self, Element, is_true};

#[derive(Default)]
pub struct Transport {
    pub adapter: Json,
    /// Components that come before the inbound pipeline, and after the outbound one.
    pub unwrap: Vec<Json>,
    pub wrap: Vec<Json>,
}

/// One transport that is being converted.
struct Job<'j, 'a> {
    builder: &'j mut Builder<'a>,
    endpoint: &'j Endpoint<'a>,
    /// Its `TransportTypeData`, by name in lower case.
    settings: HashMap<String, String>,
    notes: &'j mut Notes,
}

/// What a port has until a person gives it an adapter. It reaches nothing outside the server.
pub fn stand_in(port: &str, answers: bool) -> Json {
    let place = format!("not-converted/{}", word(port));
    if answers {
        json!({ "use": "http", "path": format!("/{place}"), "anonymous": true })
    } else {
        json!({ "use": "file", "folder": place })
    }
}

impl<'a> Builder<'a> {
    pub fn transport(&mut self, endpoint: &Endpoint<'a>, notes: &mut Notes) -> Result<Transport, String> {
        let (kind, data) = endpoint.transport();
        let mut job = Job { builder: self, endpoint, settings: read_settings(&data)?, notes };
        let binding = job.get("BindingType").to_lowercase();
        let plain = |adapter: Json| Transport { adapter, ..Transport::default() };
        let protocol = match kind.to_uppercase().as_str() {
            "WCF-CUSTOM" | "WCF-CUSTOMISOLATED" => binding.trim_end_matches("binding").to_owned(),
            other => other.trim_start_matches("WCF-").to_lowercase(),
        };
        let converted = match protocol.as_str() {
            _ if is_placeholder(&endpoint.address) => {
                Err("A deployment tool was to fill in its address. Import the finished bindings.")
            }
            "file" => job.file().map(plain),
            "ftp" => job.ftp().map(plain),
            "sftp" => job.sftp().map(plain),
            "smtp" => job.smtp().map(plain),
            "sb-messaging" => job.service_bus().map(plain),
            "http" => job.http().map(plain),
            "basichttp" | "basichttps" | "wshttp" | "ws2007http" | "webhttp" | "custom" => job.wcf(&protocol),
            "sql" => {
                Err("Wharf's `sql` adapter has no driver for SQL Server. Put an HTTP service in front of the database.")
            }
            "oracledb" | "oracleebs" | "sap" | "siebel" => {
                Err("There is no adapter for that system. Call its HTTP API.")
            }
            "msmq" | "netmsmq" | "mqsc" | "mqseries" => {
                Err("There is no adapter for that queue. Use `amqp` or `amqp10`.")
            }
            "null" | "nulladapter" => Err("Make it a port of the type `null`."),
            "schedule" | "scheduledtask" => Err("Use the `schedule` adapter."),
            "pop3" => Err("Use the `imap` adapter."),
            _ => Err("It has no counterpart. Choose one of Wharf's adapters."),
        };
        converted.map_err(|reason| {
            let binding = given(&binding).map(|binding| format!(" with {binding}")).unwrap_or_default();
            format!(
                "Its {} adapter{binding} at {} is not converted. {reason}",
                given(kind).unwrap_or("unnamed"),
                shown(&endpoint.address)
            )
        })
    }
}

/// An address with nothing in it that could be a secret.
fn shown(address: &str) -> String {
    let address = address.split(['?', ';']).next().unwrap_or("");
    match address.split_once("://") {
        Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest)),
        None => address.into(),
    }
}

fn read_settings(data: &str) -> Result<HashMap<String, String>, String> {
    let children = |text: &str| -> Result<HashMap<String, String>, String> {
        let Some(text) = given(text) else { return Ok(HashMap::new()) };
        let root = xml::parse(text).map_err(|cause| format!("Its adapter's settings cannot be read. {cause}"))?;
        Ok(Element::of(&root).children().map(|setting| (setting.name().to_lowercase(), setting.value())).collect())
    };
    let mut settings = children(data)?;
    settings.extend(children(settings.get("adapterconfig").map_or("", String::as_str))?);
    Ok(settings)
}

impl Job<'_, '_> {
    fn get(&self, name: &str) -> String {
        self.settings.get(&name.to_lowercase()).cloned().unwrap_or_default()
    }

    /// The first of these settings that has a value.
    fn first(&self, names: &[&str]) -> Option<String> {
        names.iter().map(|name| self.get(name)).find(|value| !value.is_empty())
    }

    fn is_on(&self, name: &str) -> bool {
        is_true(&self.get(name))
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.get(name).parse().ok().filter(|number| *number > 0)
    }

    /// The token of a constant that is named after the port.
    fn constant(&mut self, what: &str, value: &str) -> Result<String, &'static str> {
        match value {
            "" => Err("Its address is missing."),
            _ if is_placeholder(value) => {
                Err("A deployment tool was to fill in its address. Import the finished bindings.")
            }
            _ => Ok(self.builder.constant(&format!("{}{what}", self.endpoint.name), value)),
        }
    }

    /// Adds an authentication, whose `secret` comes from the environment. Gives its name.
    fn authentication(&mut self, mut authentication: Json, secret: &str) -> String {
        let variable = word(&format!("{}_{}_{secret}", self.builder.plan.name, self.endpoint.name));
        let variable =
            self.builder.claim("environment", &variable.to_uppercase().replace(|c: char| !c.is_ascii(), "_"));
        authentication[secret] = format!("${{{variable}}}").into();
        let name = self.builder.claim("authentications", &label(&self.endpoint.name));
        self.builder.put("authentications", &name, authentication);
        self.notes
            .remark(format!("Its {} is read from the environment variable {variable}.", secret.replace('_', " ")));
        self.builder.environment.push(variable);
        name
    }

    fn password(&mut self, user: Option<String>) -> String {
        if user.as_deref().is_none_or(is_placeholder) {
            self.notes.block("The bindings do not have its user name. Put it in the port's authentication.");
        }
        let user = user.filter(|user| !is_placeholder(user)).unwrap_or("unknown".into());
        self.authentication(json!({ "type": "basic", "username": user }), "password")
    }
}
