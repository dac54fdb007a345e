//! Filters, as subscriptions.

use std::cmp::Ordering;

use super::Builder;
use super::ports::Endpoint;
use super::types::{FAILED, UNTYPED};
use crate::names::{quoted, short};
use crate::plan::is_placeholder;
use crate::report::Notes;
use crate::xml::{self, Element};

/// By BizTalk's number for each.
const OPERATORS: [&str; 7] = ["==", "<", "<=", ">", ">=", "!=", "exists"];
const EXISTS: &str = "exists";

pub struct Statement {
    pub property: String,
    operator: &'static str,
    pub value: String,
}

/// Groups of which one must hold, each with statements that all must.
pub fn read(owner: Element) -> Result<Vec<Vec<Statement>>, String> {
    let text = owner.text("Filter");
    if text.is_empty() {
        return Ok(vec![]);
    }
    let filter = xml::parse(&text).map_err(|cause| format!("Its filter cannot be read. {cause}"))?;
    let statement = |it: Element| {
        let operator = it.attribute("Operator").parse().ok().and_then(|number: usize| OPERATORS.get(number));
        let operator =
            operator.ok_or_else(|| format!("Its filter has the unknown operator {}.", it.attribute("Operator")))?;
        Ok(Statement { property: it.attribute("Property").into(), operator, value: it.attribute("Value").into() })
    };
    let groups = Element::of(&filter).all("Group").into_iter().map(|group| group.all("Statement"));
    groups.filter(|group| !group.is_empty()).map(|group| group.into_iter().map(statement).collect()).collect()
}

/// The test that `token` is one of `values`.
pub fn among(token: &str, values: &[String]) -> String {
    match values {
        [] => "false".into(),
        [only] => format!("{{{{{token}}}}} == {}", quoted(only)),
        _ => format!("{{{{{token}}}}} in [{}]", values.iter().map(|it| quoted(it)).collect::<Vec<_>>().join(", ")),
    }
}

impl Builder<'_> {
    /// `None` if there is no filter. A statement that cannot be converted is false.
    pub fn subscription(&mut self, owner: Element, notes: &mut Notes) -> Option<String> {
        let groups = match read(owner) {
            Ok(groups) => groups,
            Err(reason) => {
                notes.block(reason);
                return Some("false".into());
            }
        };
        let groups: Vec<_> = groups.iter().map(|group| self.group(group, notes)).collect();
        let bracketed = |clauses: &Vec<String>| match clauses.len() > 1 && groups.len() > 1 {
            true => format!("({})", clauses.join(" && ")),
            false => clauses.join(" && "),
        };
        (!groups.is_empty()).then(|| groups.iter().map(bracketed).collect::<Vec<_>>().join(" || "))
    }

    fn group(&mut self, statements: &[Statement], notes: &mut Notes) -> Vec<String> {
        let mut clauses = vec![];
        // A failed message has only its error report to be routed by.
        if statements.iter().any(|it| it.property.starts_with("ErrorReport.")) {
            clauses.push(among("Message.MessageType", &[self.plain_type(FAILED).into()]));
        } else if self.routes_failures
            && !statements.iter().any(|it| it.property == "BTS.MessageType" && it.operator == "==")
        {
            clauses.push(format!("{{{{Message.MessageType}}}} != {}", quoted(FAILED)));
        }
        for statement in statements {
            let Statement { property, operator, value } = statement;
            let clause = self.clause(statement).unwrap_or_else(|reason| {
                let value = if *operator == EXISTS { String::new() } else { format!(" {}", quoted(value)) };
                notes.block(format!("Its filter asks for {property} {operator}{value}, {reason}"));
                "false".into()
            });
            clauses.extend((clause != "true").then_some(clause));
        }
        clauses
    }

    fn clause(&mut self, statement: &Statement) -> Result<String, &'static str> {
        let (property, operator, value) = (statement.property.as_str(), statement.operator, statement.value.as_str());
        let (family, name) = property.rsplit_once('.').unwrap_or(("", property));
        let of_port: Option<for<'e> fn(&'e Endpoint) -> Option<&'e str>> = match (family, name) {
            _ if is_placeholder(value) => {
                return Err("which a deployment tool was to fill in. Import the finished bindings.");
            }
            ("BTS" | "ErrorReport", "ReceivePortName") => Some(|it| it.receives().then(|| it.port.attribute("Name"))),
            ("BTS", "ReceiveLocationName") => Some(|it| it.receives().then(|| it.location.attribute("Name"))),
            ("BTS", "SPName") | ("ErrorReport", "SendPortName") => {
                Some(|it| (!it.receives()).then(|| it.port.attribute("Name")))
            }
            ("BTS", "InboundTransportType") => Some(|it| Some(it.transport().0)),
            ("BTS" | "ErrorReport", "InboundTransportLocation") | ("ErrorReport", "OutboundTransportLocation") => {
                Some(|it| Some(&it.address))
            }
            _ => None,
        };
        if let Some(of_port) = of_port {
            // What is the same for every message of a port is judged now.
            let fits = |it: &&Endpoint| {
                (family == "ErrorReport" || it.receives() || it.is_two_way())
                    && of_port(it).is_some_and(|own| holds(own, operator, value))
            };
            let ports: Vec<_> = self.endpoints.iter().filter(fits).map(|it| it.name.clone()).collect();
            if ports.is_empty() {
                return Err(
                    "which no port of this Application fits. Messages do not cross between Applications: put the ports in one.",
                );
            }
            return Ok(among(if family == "BTS" { "Config.PortName" } else { "Error.Port" }, &ports));
        }
        match (family, name, operator) {
            ("ErrorReport", "ErrorType", _) => Ok(holds("FailedMessage", operator, value).to_string()),
            ("ErrorReport", "FailureCode" | "FailureCategory" | "Description", EXISTS) => Ok("true".into()),
            ("ErrorReport", "FailureCode" | "FailureCategory" | "Description", _) => Err(
                "but failures have no such codes here. Ask for `Error.Stage`, `Error.StatusCode` or `Error.Message`.",
            ),
            ("BTS" | "ErrorReport", "MessageType", "==" | "!=" | EXISTS) => {
                let token = if family == "BTS" { "{{Message.MessageType}}" } else { "{{Error.MessageType}}" };
                let is_typed = format!("{token} != {}", quoted(self.plain_type(UNTYPED)));
                Ok(match operator {
                    EXISTS => is_typed,
                    "==" => format!("{token} == {}", quoted(&self.type_of_root(value))),
                    _ => format!("{is_typed} && {token} != {}", quoted(&self.type_of_root(value))),
                })
            }
            _ => {
                let unknown = "which no schema among the files promotes. Route by a promotion, a variable or the adapter's context.";
                let (token, kind) = self.property_value(property).ok_or(unknown)?;
                let numbers = ["decimal", "double", "float", "int", "long", "short", "byte", "integer"];
                let is_number = numbers.iter().any(|number| kind.to_lowercase().ends_with(number))
                    && value.trim_start_matches('-').replacen('.', "", 1).parse::<u128>().is_ok();
                Ok(match operator {
                    EXISTS => format!("exists({token})"),
                    _ if is_number => format!("{token} {operator} {value}"),
                    _ if kind == "boolean" => format!("{token} {operator} {}", xml::is_true(value)),
                    _ => format!("{token} {operator} {}", quoted(value)),
                })
            }
        }
    }

    /// An expression for a promoted property, and its XSD type.
    fn property_value(&self, full_name: &str) -> Option<(String, &str)> {
        let properties = &self.types.properties;
        let property = properties.get(full_name).or_else(|| properties.get(&format!(".{}", short(full_name))))?;
        let promoted = format!("{{{{Promoted.{}}}}}", property.name);
        let token = match self.inherited.get(&property.name) {
            Some(variable) => format!("coalesce({promoted}, {{{{Variable.{variable}}}}})"),
            None => promoted,
        };
        Some((token, &property.kind))
    }
}

/// BizTalk's own names ignore letter case.
fn holds(own: &str, operator: &str, value: &str) -> bool {
    match own.to_lowercase().cmp(&value.to_lowercase()) {
        _ if operator == EXISTS => true,
        Ordering::Less => matches!(operator, "<" | "<=" | "!="),
        Ordering::Equal => matches!(operator, "==" | "<=" | ">="),
        Ordering::Greater => matches!(operator, ">" | ">=" | "!="),
    }
}
