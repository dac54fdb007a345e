//! HTTP, and the WCF adapters that run on it.

use model::Json;
use serde_json::{Map, json};
use url::Url;

use super::{Job, Transport, given};
use crate::names::literal;
use crate::xml::{self, Element};

const ADDRESSING: &str = "http://www.w3.org/2005/08/addressing";

impl Job<'_, '_> {
    pub fn http(&mut self) -> Result<Json, &'static str> {
        if self.endpoint.receives() {
            self.notes.differ("It lets anyone call, since IIS's authentication is not in the bindings. Give it an `authentication` if IIS had one.");
            if self.is_on("LoopBack") {
                self.notes
                    .block("It answered with the request itself. Set `response_subscription` to match the request.");
            }
            let mut adapter = self.listener("None")?;
            adapter["content_type"] = json!(
                self.first(&["ResponseContentType"]).filter(|_| self.endpoint.is_two_way()).map(|it| literal(&it))
            );
            return Ok(adapter);
        }
        let mut adapter = self.caller(&self.get("AuthenticationScheme"))?;
        adapter["content_type"] = literal(&self.first(&["ContentType"]).unwrap_or("text/xml".into())).into();
        adapter["timeout"] = json!(self.number("RequestTimeout").map(|seconds| format!("{seconds}s")));
        Ok(adapter)
    }

    /// `protocol` is the binding's name in lower case, without its ending.
    pub fn wcf(&mut self, protocol: &str) -> Result<Transport, &'static str> {
        let configuration = xml::parse(&self.get("BindingConfiguration")).ok();
        let binding = configuration.as_ref().map(Element::of).unwrap_or_default();
        let carrier = binding.children().find(|part| matches!(part.name(), "httpTransport" | "httpsTransport"));
        if protocol == "custom" && (carrier.is_none() || binding.at("binaryMessageEncoding").0.is_some()) {
            return Err("Only text over HTTP is.");
        }
        let stated = |setting: &str, configured: &str| self.first(&[setting]).or(given(configured).map(Into::into));
        let security = binding.at("security");
        let is_secured = protocol.starts_with("ws") || protocol == "custom" && security.0.is_some();
        let mode = stated("SecurityMode", security.attribute("mode"))
            .unwrap_or(if is_secured { "Message" } else { "None" }.into());
        let credential = match carrier {
            Some(carrier) => carrier.attribute("authenticationScheme").into(),
            None if mode == "None" => String::new(),
            None => stated("TransportClientCredentialType", security.at("transport").attribute("clientCredentialType"))
                .unwrap_or(if is_secured { "Windows" } else { "" }.into()),
        };
        let is_mtom = stated("MessageEncoding", binding.attribute("messageEncoding")).is_some_and(|it| it == "Mtom");
        let timeout = stated("SendTimeout", binding.attribute("sendTimeout")).and_then(|text| seconds(&text));
        if mode.contains("Message") {
            self.notes.block("It uses WS-Security, which is not built in. Use TLS with an authentication, or write the SOAP `header`.");
        }
        if is_mtom || binding.at("mtomMessageEncoding").0.is_some() {
            self.notes.block("It uses MTOM. Its messages are plain SOAP here.");
        }
        let behaviours = xml::parse(&self.get("EndpointBehaviorConfiguration")).ok();
        for behaviour in behaviours.iter().flat_map(|it| Element::of(it).children()).filter(|it| it.name() != "webHttp")
        {
            self.notes.block(format!(
                "Its endpoint behaviour {} is .NET code. Set what it did on the adapter.",
                behaviour.name()
            ));
        }
        let mut adapter =
            if self.endpoint.receives() { self.listener(&credential)? } else { self.caller(&credential)? };
        if !self.endpoint.receives() {
            adapter["timeout"] = json!(timeout.map(|seconds| format!("{seconds}s")));
        } else if mode.starts_with("Transport") && mode != "TransportCredentialOnly" {
            self.notes.differ("It required HTTPS, which is a setting of the whole server here.");
        }
        if protocol == "webhttp" {
            self.rest(&mut adapter);
            return Ok(Transport { adapter, ..Transport::default() });
        }
        let version = match protocol {
            "custom" => {
                given(binding.at("textMessageEncoding").attribute("messageVersion")).unwrap_or("Soap12WSAddressing10")
            }
            _ if protocol.starts_with("ws") => "Soap12WSAddressing10",
            _ => "Soap11",
        };
        Ok(self.soap(adapter, version))
    }

    fn listener(&mut self, credential: &str) -> Result<Json, &'static str> {
        let address = &self.endpoint.address;
        let path =
            Url::parse(address).map_or(address.split('?').next().unwrap_or("").into(), |url| url.path().to_owned());
        if let Some((_, query)) = address.split_once('?') {
            self.notes.differ(format!("It is found by its path alone, with or without `?{query}`."));
        }
        if !self.endpoint.is_two_way() {
            self.notes.remark("It answers 202 with a JSON receipt.");
        }
        let authentication = match credential {
            "" | "None" | "Anonymous" => None,
            _ => {
                self.notes.block(format!(
                    "Its callers used {credential} authentication against Windows. Choose what they use now."
                ));
                Some(self.authentication(json!({ "type": "basic", "username": "caller" }), "password"))
            }
        };
        let (path, anonymous) =
            (format!("/{}", path.trim_start_matches('/')), authentication.is_none().then_some(true));
        Ok(json!({ "use": "http", "path": path, "anonymous": anonymous, "authentication": authentication }))
    }

    fn caller(&mut self, credential: &str) -> Result<Json, &'static str> {
        let url = Url::parse(&self.endpoint.address).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.ok_or("Its address is not an HTTP URL.")?;
        let user = self.first(&["UserName"]).or(given(url.username()).map(Into::into));
        let has_password = url.password().is_some();
        let _always_for_http = (url.set_username(""), url.set_password(None));
        if url.query().is_some() {
            self.notes.remark("Its URL is a constant, which the API shows. Look whether the query holds a key.");
        }
        let authentication = match credential {
            "" | "None" | "Anonymous" if !has_password => None,
            "" | "None" | "Anonymous" | "Basic" => Some(self.password(user)),
            "Certificate" => None,
            other => {
                self.notes.block(format!(
                    "It used {other} authentication, which the `http` adapter does not. Give it another."
                ));
                None
            }
        };
        if credential == "Certificate" || self.first(&["ClientCertificate", "Certificate"]).is_some() {
            self.notes.block(
                "Its client certificate is in the Windows store. Export it as PEM, and set `client_certificate`.",
            );
        }
        if self.is_on("UseSSO") || self.is_on("UseAcsAuthentication") || self.is_on("UseSasAuthentication") {
            self.notes
                .block("Its credentials came from single sign-on or a token service. Give it an `authentication`.");
        }
        let proxy = self.first(&["ProxyAddress"]).filter(|_| self.get("ProxyToUse") == "UserSpecified");
        let named = self.first(&["ProxyName"]).filter(|_| self.is_on("UseProxy"));
        let proxy = proxy.or(named.map(|name| format!("http://{name}:{}", self.number("ProxyPort").unwrap_or(80))));
        if proxy.is_some() && self.first(&["ProxyUserName"]).is_some() {
            self.notes.block("Its proxy needs a password. Give it a `proxy_authentication`.");
        }
        Ok(
            json!({ "use": "http", "url": self.constant("Url", url.as_str())?, "authentication": authentication, "proxy": proxy }),
        )
    }

    /// WCF-WebHttp's methods, URL templates and headers.
    fn rest(&mut self, adapter: &mut Json) {
        let (written, receives) = (self.get("HttpMethodAndUrl"), self.endpoint.receives());
        let mapping = xml::parse(&written).ok();
        let operations = mapping.as_ref().map(Element::of).unwrap_or_default().all("Operation");
        let mut methods: Vec<_> =
            operations.iter().map(|it| given(it.attribute("Method")).unwrap_or("POST").to_uppercase()).collect();
        methods.extend(given(&written).filter(|_| mapping.is_none()).map(str::to_uppercase));
        methods.sort();
        methods.dedup();
        let tail = operations.first().map_or("", |operation| operation.attribute("Url"));
        if operations.iter().any(|it| it.attribute("Url") != tail) || methods.len() > 1 && !receives {
            self.notes.block("It has several operations, of which only one is converted. Give each a port.");
        }
        let (key, tail) = if receives {
            ("path", tail.split('?').next().unwrap_or("").into())
        } else {
            ("url", self.url_template(tail))
        };
        let start = adapter[key].as_str().unwrap_or("").trim_end_matches('/');
        let slash = if tail.is_empty() || tail.starts_with('?') || !receives && self.endpoint.address.ends_with('/') {
            ""
        } else {
            "/"
        };
        adapter[key] = format!("{start}{slash}{}", tail.trim_start_matches('/')).into();
        if receives {
            adapter["methods"] = json!((!methods.is_empty()).then_some(&methods));
            if self.first(&["VariablePropertyMapping"]).is_some_and(|mapping| mapping.contains("<Variable")) {
                self.notes.differ("The variables in its URL are not promoted. Read them as `Context.Path.name` and `Context.Query.name`.");
            }
        } else {
            adapter["method"] = json!(
                operations
                    .first()
                    .and_then(|it| given(it.attribute("Method")))
                    .map(str::to_uppercase)
                    .or(methods.pop())
            );
        }
        let (lines, mut headers) = (self.get("HttpHeaders"), Map::new());
        for (name, value) in
            lines.lines().filter_map(|line| line.split_once(':')).filter(|_| !receives || self.endpoint.is_two_way())
        {
            let (name, value) = (name.trim(), literal(value.trim()));
            let lower = name.to_lowercase();
            let is_secret =
                ["authorization", "key", "token", "secret", "password"].iter().any(|part| lower.contains(part));
            match lower.as_str() {
                "content-type" => adapter["content_type"] = value.into(),
                _ if is_secret && (receives || !adapter["authentication"].is_null()) => {
                    self.notes.block(format!("Its header {name} looks like a secret, and is left out."))
                }
                _ if is_secret => {
                    adapter["authentication"] =
                        self.authentication(json!({ "type": "api_key", "header": name }), "key").into()
                }
                _ => drop(headers.insert(name.into(), value.into())),
            }
        }
        adapter["headers"] = headers.into();
    }

    /// Each `{name}` becomes the promotion that `VariablePropertyMapping` gives it.
    fn url_template(&mut self, tail: &str) -> String {
        let mapping = xml::parse(&self.get("VariablePropertyMapping")).ok();
        let variables = mapping.as_ref().map(Element::of).unwrap_or_default().all("Variable");
        let mut pieces = tail.split('{');
        let mut template = pieces.next().unwrap_or("").to_owned();
        for (name, after) in pieces.map(|piece| piece.split_once('}').unwrap_or((piece, ""))) {
            let element = variables
                .iter()
                .find(|it| it.attribute("Name") == name)
                .map_or(name, |it| it.attribute("PropertyName"));
            let mut fitting =
                self.builder.types.properties.iter().filter(|(full, _)| full.ends_with(&format!(".{element}")));
            match (fitting.next(), fitting.next()) {
                (Some((_, property)), None) => template.push_str(&format!("{{{{Promoted.{}}}}}", property.name)),
                _ => {
                    self.notes.block(format!("Its URL needs the property {element}, which not exactly one schema promotes. Put a token in its place."));
                    template.push_str(name);
                }
            }
            template.push_str(after);
        }
        template
    }

    fn soap(&mut self, mut adapter: Json, version: &str) -> Transport {
        let (receives, format) =
            (self.endpoint.receives(), if version.starts_with("Soap11") { "soap11" } else { "soap12" });
        let keeps_faults = !receives && self.endpoint.is_two_way() && self.is_on("PropagateFaultMessage");
        let mut unwrap =
            vec![json!({ "use": "envelope", "action": "unwrap", "keep_faults": keeps_faults.then_some(true) })];
        match (self.get("InboundBodyLocation").as_str(), self.get("InboundNodeEncoding").as_str()) {
            ("UseEnvelope", _) => unwrap.clear(),
            ("UseBodyPath", "Hex") => self.notes.block("It read its body as hexadecimal. Decode that in a `script`."),
            ("UseBodyPath", encoding) => {
                let text = if matches!(encoding, "String" | "Base64") { "/text()" } else { "" };
                let path = literal(&format!("({})[1]{text}", self.get("InboundBodyPathExpression")));
                unwrap.push(json!({ "use": "envelope", "action": "unwrap", "path": path }));
                unwrap.extend((encoding == "Base64").then(|| json!({ "use": "base64_decode" })));
            }
            _ => {}
        }
        if self.get("OutboundBodyLocation") == "UseTemplate" {
            self.notes.block("It put messages in a template. Make that a `template` map before the SOAP envelope.");
        }
        let mut wrap = json!({ "use": "envelope", "format": format });
        if receives {
            self.notes
                .differ("It serves no WSDL, and refuses a message with an HTTP status and not with a SOAP Fault.");
            if version.contains("Addressing") && self.endpoint.is_two_way() {
                self.notes.block(
                    "Its answers need WS-Addressing headers. Give its `envelope` a `header` with Action and RelatesTo.",
                );
            }
            return Transport { adapter, unwrap, wrap: vec![wrap] };
        }
        let action = self.action();
        if format == "soap11" {
            adapter["headers"] = json!({ "SOAPAction": format!("\"{action}\"") });
        } else {
            wrap["soap_action"] = json!(given(&action));
        }
        if version.contains("Addressing") {
            let part = |name: &str, value: &str| format!("<a:{name} xmlns:a=\"{ADDRESSING}\">{value}</a:{name}>");
            let action = action.replace('&', "&amp;").replace('<', "&lt;");
            let parts = [
                part("Action", &action),
                part("MessageID", "urn:uuid:{{guid()}}"),
                part("To", adapter["url"].as_str().unwrap_or("")),
            ];
            wrap["header"] = parts.concat().into();
        }
        if keeps_faults {
            adapter["accept_status"] = json!([500]);
        }
        Transport { adapter, unwrap, wrap: vec![wrap] }
    }

    fn action(&mut self) -> String {
        let written = self.get("StaticAction");
        let Ok(mapping) = xml::parse(&written) else { return literal(&written) };
        let operations = Element::of(&mapping).all("Operation");
        if operations.len() > 1 {
            let names: Vec<_> = operations.iter().map(|operation| operation.attribute("Name")).collect();
            self.notes.block(format!(
                "It chose its action by BTS.Operation, among {}. Only the first is set: give each a port.",
                names.join(", ")
            ));
        }
        literal(operations.first().map_or("", |operation| operation.attribute("Action")))
    }
}

/// From `hh:mm:ss`.
fn seconds(span: &str) -> Option<u64> {
    let parts: Vec<u64> = span.split(':').map(|part| part.parse::<u16>().ok().map(u64::from)).collect::<Option<_>>()?;
    let [hours, minutes, seconds] = parts[..] else { return None };
    Some(hours * 3600 + minutes * 60 + seconds).filter(|total| *total > 0)
}
