//! Receive locations, send ports and send port groups.

use indexmap::IndexMap;
use model::Json;
use serde_json::{Map, json};

use super::filter::{self, among};
use super::transport::{Transport, stand_in};
use super::types::{FAILED, UNTYPED};
use super::{Builder, given};
use crate::names::{label, short, word};
use crate::report::Notes;
use crate::xml::{Element, is_true};

/// A receive location or a send port, which becomes a port.
#[derive(Clone)]
pub struct Endpoint<'a> {
    pub name: String,
    pub port: Element<'a>,
    /// The `ReceiveLocation` or the `PrimaryTransport`.
    pub location: Element<'a>,
    pub address: String,
}

/// The names of the elements that describe a leg.
struct LegKeys<'a> {
    holder: Element<'a>,
    pipeline: &'static str,
    data: &'static str,
    maps: &'static str,
}

impl<'a> Endpoint<'a> {
    pub fn receives(&self) -> bool {
        self.port.name() == "ReceivePort"
    }

    pub fn is_two_way(&self) -> bool {
        is_true(self.port.attribute("IsTwoWay"))
    }

    /// The adapter's name, and its settings.
    pub fn transport(&self) -> (&'a str, String) {
        let prefix = if self.receives() { "ReceiveLocation" } else { "" };
        let kind = self.location.at(&format!("{prefix}TransportType")).attribute("Name");
        (kind, self.location.text(&format!("{prefix}TransportTypeData")))
    }

    fn legs(&self) -> (LegKeys<'a>, LegKeys<'a>) {
        let (holder, receives) = (if self.receives() { self.location } else { self.port }, self.receives());
        let maps = if receives { ["Transforms", "OutboundTransforms"] } else { ["InboundTransforms", "Transforms"] };
        let pipeline = if receives { "SendPipeline" } else { "TransmitPipeline" };
        (
            LegKeys { holder, pipeline: "ReceivePipeline", data: "ReceivePipelineData", maps: maps[0] },
            LegKeys { holder, pipeline, data: "SendPipelineData", maps: maps[1] },
        )
    }
}

impl<'a> Builder<'a> {
    /// Learns what every port's conversion needs to know of the others.
    pub fn survey_ports(&mut self) {
        let plan = self.plan;
        for service in plan.binding.all("ModuleRefCollection/ModuleRef/Services/Service") {
            for reference in service.all("Ports/Port").into_iter().flat_map(Element::children) {
                let kind = reference.name().trim_end_matches("Ref");
                self.bound.insert((kind, reference.attribute("Name")), service.attribute("Name"));
            }
        }
        for port in plan.members.iter().copied() {
            self.routes_failures |= port.is_on("RouteFailedMessage");
            for statement in filter::read(port).into_iter().flatten().flatten() {
                if ["BTS.MessageType", "ErrorReport.MessageType"].contains(&statement.property.as_str())
                    && !statement.value.is_empty()
                {
                    self.type_of_root(&statement.value);
                }
                self.filtered.insert(short(&statement.property).into());
            }
            let mut locations = port.all(if port.name() == "ReceivePort" {
                "ReceiveLocations/ReceiveLocation"
            } else {
                "PrimaryTransport"
            });
            if locations.is_empty() && port.name() != "DistributionList" {
                locations.push(Element::default());
            }
            for location in &locations {
                let name =
                    self.claim("ports", &label(if locations.len() > 1 { *location } else { port }.attribute("Name")));
                self.endpoints.push(Endpoint { name, port, location: *location, address: location.text("Address") });
            }
        }
    }

    pub fn add_ports(&mut self) {
        let endpoints = self.endpoints.clone();
        endpoints.iter().for_each(|endpoint| self.add_port(endpoint));
        // Only now is it known which properties are inherited, and which ports are in groups.
        let groups = self.plan.members.iter().filter(|member| member.name() == "DistributionList");
        let grouped: Vec<String> = groups.flat_map(|group| self.add_group(*group)).collect();
        for endpoint in endpoints.iter().filter(|endpoint| !endpoint.receives()) {
            self.subscribe(endpoint, grouped.contains(&endpoint.name));
        }
    }

    fn add_port(&mut self, endpoint: &Endpoint<'a>) {
        let (Endpoint { name, port, location, .. }, mut notes) = (endpoint, Notes::default());
        let (receives, two_way) = (endpoint.receives(), endpoint.is_two_way());
        let converted = match location.0 {
            _ if port.attribute("IsStatic") == "false" => {
                Err("It is dynamic. Give it an adapter whose address is a template, such as an http `url` with `allowed_hosts`.".into())
            }
            None if receives => Err("It has no receive location. Give it an adapter.".into()),
            _ => self.transport(endpoint, &mut notes),
        };
        let transport = converted.unwrap_or_else(|reason: String| {
            notes.block(reason);
            Transport { adapter: stand_in(name, receives && two_way), ..Transport::default() }
        });
        let (inbound, outbound) = endpoint.legs();
        let publishes = receives || two_way;
        let inbound = publishes.then(|| self.leg(endpoint, inbound, (&transport.unwrap, true), &mut notes));
        let outbound =
            (!receives || two_way).then(|| self.leg(endpoint, outbound, (&transport.wrap, false), &mut notes));
        let (solicit, response) = if receives { (inbound, outbound) } else { (outbound, inbound) };
        let description =
            [location.text("Description"), port.text("Description")].into_iter().find(|it| !it.is_empty());
        let mut written = json!({
            "type": if receives { "receive" } else { "send" },
            "mode": two_way.then_some("two_way"),
            "description": description,
            "state": if receives { "stopped" } else { "started" },
            "subscription": (!receives).then_some("false"),
            "adapter": transport.adapter,
            "adapter_message_type": publishes.then(|| self.plain_type(UNTYPED)),
            "solicit": solicit,
            "response": response,
            "exception_message_type": port.is_on("RouteFailedMessage").then(|| self.plain_type(FAILED)),
        });
        if receives {
            self.receiving(endpoint, &mut written, &mut notes);
        } else {
            self.sending(endpoint, &transport, &mut written, &mut notes);
        }
        self.put("ports", name, written);
        let (kind, own) = if receives { ("Receive location", location.attribute("Name")) } else { ("Send port", "") };
        let shown = given(own).map_or(port.attribute("Name").into(), |own| format!("{}/{own}", port.attribute("Name")));
        notes.remarks.extend((*name != port.attribute("Name")).then(|| format!("It is the port {name}.")));
        self.report(("ports", name), kind, &shown, self.plan.file, notes);
    }

    fn receiving(&mut self, endpoint: &Endpoint, written: &mut Json, notes: &mut Notes) {
        let (port, location) = (endpoint.port, endpoint.location);
        let orchestration = self.bound.get(&("ReceivePort", port.attribute("Name")));
        if endpoint.is_two_way() {
            let answering = self.endpoints.iter().filter(|other| !other.receives() && other.is_two_way());
            let answering: Vec<_> = answering.map(|other| other.name.clone()).collect();
            let is_reply = format!(" && {{{{Message.MessageType}}}} != \"{FAILED}\"");
            written["response_subscription"] =
                json!(among("Config.PortName", &answering) + if self.routes_failures { &is_reply } else { "" });
            match orchestration {
                Some(name) => notes.block(format!(
                    "The orchestration {name} answered it. Rebuild that, and set `response_subscription`."
                )),
                None if answering.is_empty() => {
                    notes.block("No two-way send port answers it. Set `response_subscription`.")
                }
                None => {}
            }
        } else if let Some(name) = orchestration {
            notes.differ(format!(
                "It fed the orchestration {name}. What nothing else subscribes to is suspended until that is rebuilt."
            ));
        }
        let limits = ["ServiceWindowEnabled", "StartDateEnabled", "EndDateEnabled"];
        if limits.iter().any(|key| location.is_on(&format!("ReceiveLocation{key}"))) {
            notes.differ("Its schedule is not kept: it receives whenever it is started. A send port can have a `service_window`.");
        }
        if !["", "0"].contains(&port.text("Authentication").as_str()) {
            notes.block("It required senders to be known parties. Give its adapter an authentication.");
        }
        if location.text("Enable") == "false" {
            notes.remark("The bindings have it as not enabled.");
        }
    }

    fn sending(&mut self, endpoint: &Endpoint<'a>, primary: &Transport, written: &mut Json, notes: &mut Notes) {
        let (port, location) = (endpoint.port, endpoint.location);
        let retry_of =
            |transport: Element| ["RetryCount", "RetryInterval"].map(|key| transport.text(key).parse::<u32>().ok());
        if let [Some(count), interval] = retry_of(location) {
            let interval = interval.filter(|minutes| *minutes > 0).map_or("1s".into(), |minutes| format!("{minutes}m"));
            written["retry"] = json!({ "count": count, "interval": interval, "backoff": 1 });
        }
        if port.is_on("OrderedDelivery") || location.is_on("OrderedDelivery") {
            written["ordered"] = true.into();
            if !port.is_on("StopSendingOnFailure") && !port.is_on("RouteFailedMessage") {
                notes.differ(
                    "A message that fails holds up those after it until it is resumed or terminated. BizTalk went on.",
                );
            }
        }
        if location.is_on("ServiceWindowEnabled") {
            let [from, to] = ["FromTime", "ToTime"]
                .map(|key| location.text(key).split('T').nth(1).unwrap_or("").chars().take(8).collect::<String>());
            written["service_window"] = json!({ "from": from, "to": to, "time_zone": "UTC" });
            notes.differ("Its service window is read as UTC, since the bindings name no zone. Check the hours, and set `time_zone`.");
        }
        if !["", "5"].contains(&port.text("Priority").as_str()) {
            notes.differ("Its priority is not kept. Each port has a queue of its own, and none waits for another.");
        }
        let secondary = port.at("SecondaryTransport");
        let backup = Endpoint {
            name: format!("{} backup", endpoint.name),
            port,
            location: secondary,
            address: secondary.text("Address"),
        };
        if backup.address.is_empty() {
            return;
        }
        match self.transport(&backup, notes) {
            Ok(transport) => {
                if transport.wrap != primary.wrap {
                    notes.differ("Its backup transport gets the message in the same envelope as the primary one.");
                }
                if retry_of(secondary) != retry_of(location) || secondary.is_on("ServiceWindowEnabled") {
                    notes.differ("Its backup transport has the retries and the service window of the primary one.");
                }
                written["backup_adapter"] = transport.adapter;
            }
            Err(reason) => notes.block(format!("Its backup transport is not converted. {reason}")),
        }
    }

    /// `framing` is what the transport does to a message besides carrying it.
    fn leg(
        &mut self,
        endpoint: &Endpoint,
        keys: LegKeys,
        (framing, inbound): (&[Json], bool),
        notes: &mut Notes,
    ) -> Json {
        let data =
            [keys.holder.text(keys.data), endpoint.port.text(keys.data)].into_iter().find(|data| !data.is_empty());
        let reference = [keys.holder, endpoint.port]
            .map(|it| it.at(keys.pipeline))
            .into_iter()
            .find(|it| !it.attribute("Name").is_empty());
        let mut pipeline = self.pipeline(reference.unwrap_or_default(), &data.unwrap_or_default(), notes);
        if framing.iter().any(|component| component["keep_faults"] == true) {
            pipeline
                .components
                .iter_mut()
                .filter_map(Json::as_object_mut)
                .for_each(|it| drop(it.shift_remove("required")));
        }
        let parts = if inbound { [framing, &pipeline.components] } else { [&pipeline.components, framing] };
        let name = if framing.is_empty() { pipeline.name.clone() } else { format!("{}Soap", pipeline.name) };
        let name = self.share_pipeline(&name, parts.concat());

        let mut typed = Map::new();
        for transform in endpoint.port.at(keys.maps).all("Transform") {
            let full_name = transform.attribute("FullName");
            let map = self.sources.maps.find(full_name, self.plan.file).and_then(|position| self.maps.get(&position));
            let Some(map) = map else {
                notes.block(format!("The map {full_name} is not among the files. Add its project, and import again."));
                continue;
            };
            match (&map.name, &map.source) {
                (Some(_), Some(source)) if typed.contains_key(source) => {
                    notes.differ(format!("The map {full_name} is not used: an earlier one reads {source} too."))
                }
                (Some(name), Some(source)) => drop(typed.insert(source.clone(), json!(name))),
                (Some(name), None) => {
                    notes.block(format!("It is not known what the map {name} reads. Add it to the port's `map`."))
                }
                (None, _) if map.obstacles.is_empty() => {
                    notes.block(format!("The map {full_name} has no template for a root."))
                }
                (None, _) => {}
            }
            if !map.obstacles.is_empty() {
                notes.block(format!("The map {} is not ready. {}", short(full_name), map.obstacles.join(" ")));
            }
        }
        self.publishes_untyped |= inbound && !pipeline.classifies && endpoint.receives();
        if inbound && !typed.is_empty() && !pipeline.classifies {
            notes.differ(
                "Its pipeline gives messages no type, so its maps do not apply. Add `classify` if they should.",
            );
        }
        let variables = inbound.then(|| self.inherit(pipeline.inherited, &typed));
        json!({ "pipeline": name, "map": { "typed": typed }, "close_variables": variables })
    }

    /// In BizTalk a message keeps the properties of its envelope, its header and what it was mapped from. Variables
    /// carry those that a filter reads.
    fn inherit(&mut self, mut values: IndexMap<String, Vec<String>>, mapped: &Map<String, Json>) -> Map<String, Json> {
        for source in self.types.by_root.values().filter(|known| mapped.contains_key(&known.name)) {
            for (name, _) in &source.promotions {
                values.entry(name.clone()).or_default().insert(0, format!("Promoted.{}.{name}", source.name));
            }
        }
        let is_read = |name: &String| {
            self.types.properties.iter().any(|(full, it)| it.name == *name && self.filtered.contains(short(full)))
        };
        values.retain(|name, _| is_read(name));
        let assign = |(name, values): (String, Vec<String>)| {
            let variable =
                json!({ "description": format!("The {name} of what the message was taken or mapped from.") });
            let variable = self.share("variables", &word(&name), name.clone(), variable);
            self.inherited.insert(name, variable.clone());
            let value =
                if let [only] = &values[..] { only.clone() } else { format!("coalesce({})", values.join(", ")) };
            (variable, json!(format!("{{{{{value}}}}}")))
        };
        values.into_iter().map(assign).collect()
    }

    fn subscribe(&mut self, endpoint: &Endpoint, is_grouped: bool) {
        let key = ("ports", endpoint.name.clone());
        let mut notes = std::mem::take(&mut self.lines[&key].notes);
        let subscription = self.subscription(endpoint.port, &mut notes);
        match (self.bound.get(&("SendPort", endpoint.port.attribute("Name"))), subscription.is_some() || is_grouped) {
            (Some(name), true) => notes.differ(format!("The orchestration {name} sent to it too.")),
            (Some(name), false) => {
                notes.block(format!("Only the orchestration {name} sent to it. Give it a `subscription`."))
            }
            (None, false) => notes.block("It has no filter and is in no group. Give it a `subscription`."),
            (None, true) => {}
        }
        let asks_for_type = subscription.as_ref().is_some_and(|it| it.contains("{{Message.MessageType}} =="));
        if self.publishes_untyped && !asks_for_type && !endpoint.port.all("Transforms/Transform").is_empty() {
            notes.differ("What came through a pass-through pipeline has no type, and is sent without its maps. Add `classify` there if they should apply.");
        }
        self.lines[&key].notes = notes;
        let Some(written) = self.sections["ports"][&endpoint.name].as_object_mut() else { return };
        match subscription {
            Some(subscription) => written["subscription"] = subscription.into(),
            None if is_grouped => drop(written.shift_remove("subscription")),
            None => {}
        }
        // A response starts afresh, where a variable would live on from the request.
        for variable in self.inherited.values().filter(|_| endpoint.is_two_way()) {
            let assigned = &mut written.entry("response").or_insert(json!({}))["close_variables"][variable];
            *assigned = if assigned.is_null() { "{{null}}".into() } else { assigned.take() };
        }
    }

    /// Gives the names of its members.
    fn add_group(&mut self, group: Element) -> Vec<String> {
        let (own, mut notes, mut members) = (group.attribute("Name"), Notes::default(), vec![]);
        for member in group.all("SendPorts/SendPortRef").iter().map(|member| member.attribute("Name")) {
            match self
                .endpoints
                .iter()
                .find(|it| !it.receives() && it.port.attribute("Name").eq_ignore_ascii_case(member))
            {
                Some(found) => members.extend((!members.contains(&found.name)).then(|| found.name.clone())),
                None => notes.differ(format!("Its member {member} is not in this Application, and is left out.")),
            }
        }
        let subscription = self.subscription(group, &mut notes);
        match (self.bound.get(&("DistributionList", own)), &subscription) {
            (Some(name), Some(_)) => notes.differ(format!("The orchestration {name} sent to it too.")),
            (Some(name), None) => {
                notes.block(format!("Only the orchestration {name} sent to it. Give it a `subscription`."))
            }
            (None, None) => notes.block("It has no filter. Give it a `subscription`."),
            (None, Some(_)) => {}
        }
        let (name, description) = (self.claim("send_port_groups", &label(own)), group.text("Description"));
        let written = json!({ "description": given(&description), "subscription": subscription.unwrap_or("false".into()), "ports": members });
        self.put("send_port_groups", &name, written);
        self.report(("send_port_groups", &name), "Send port group", own, self.plan.file, notes);
        members
    }

    pub fn disable_blocked_ports(&mut self) {
        for ((section, name), line) in self.lines.iter().filter(|(_, line)| !line.notes.obstacles.is_empty()) {
            let Some(written) = self.sections.get_mut(section).and_then(|section| section.get_mut(name)) else {
                continue;
            };
            if ["ports", "send_port_groups"].contains(section) {
                let own = written["description"].as_str().map(|own| format!(" ({own})")).unwrap_or_default();
                let description = format!("Not converted: {}{own}", line.notes.obstacles.join(" "));
                if let Some(written) = written.as_object_mut() {
                    written.shift_insert(1, "description".into(), description.into());
                }
            }
            if *section == "ports" {
                written["state"] = "disabled".into();
            }
        }
    }
}
