//! Compiling one port.

use std::time::Duration;

use expr::Template;
use model::adapter::{Catalogue, Kind};
use model::document::{self, Mode, PortKind};
use model::{Hours, Name, Setup};

use super::Artifacts;
use super::names::Usage;
use crate::leg::Leg;
use crate::{Answering, Port};

const DEFAULT_CONCURRENCY: usize = 64;
const MOST_CONCURRENCY: usize = 10_000;
const DEFAULT_RESPONSE_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn compile(
    name: &Name,
    written: &document::Port,
    catalogue: &Catalogue,
    artifacts: &Artifacts,
    setup: &Setup,
) -> Port {
    let (receives, two_way) = (written.kind == PortKind::Receive, written.is_two_way());
    let on_leg = artifacts.known.names(Usage::Leg);
    let response_side = &Setup { two_way, ..setup.clone() };
    let setup = &Setup { names: &on_leg, ..response_side.clone() };
    check_keys(written, setup);

    let outbound_setup = if receives && two_way { response_side } else { setup };
    let leg = |key: &str, written: &Option<document::Leg>, outbound: bool| {
        let setup = if outbound { outbound_setup } else { setup };
        Leg::compile(&written.clone().unwrap_or_default(), outbound, artifacts, &setup.at(key))
    };
    let (solicit, response) = (("solicit", &written.solicit), ("response", &written.response));
    let (inbound, outbound) = if receives { (solicit, response) } else { (response, solicit) };
    let inbound = leg(inbound.0, inbound.1, false);
    let adapter = |kind: PortKind| written.adapter.as_ref().filter(|_| written.kind == kind);
    let adapter_setup = &outbound_setup.at("adapter");
    let ((outbound, sender, backup), reads_clock) = artifacts.watching_clock(|| {
        let build = |plugin: Option<_>, key| {
            Kind::build(&catalogue.senders, "a send adapter", plugin?, &outbound_setup.at(key))
        };
        let backup = written.backup_adapter.as_ref().filter(|_| written.kind == PortKind::Send);
        (leg(outbound.0, outbound.1, true), build(adapter(PortKind::Send), "adapter"), build(backup, "backup_adapter"))
    });
    let message_type = |key: &str, name: &Option<String>| {
        name.as_ref().and_then(|name| artifacts.message_type(name, &setup.at(key))).map(|known| known.name.clone())
    };
    let ordering_key = written.ordering_key.as_ref().map(|key| setup.at("ordering_key").template(key));
    Port {
        name: name.clone(),
        kind: written.kind,
        two_way,
        state: written.state,
        tracking: written.tracking.unwrap_or(setup.application.tracking),
        receiver: adapter(PortKind::Receive)
            .and_then(|plugin| Kind::build(&catalogue.receivers, "a receive adapter", plugin, adapter_setup)),
        concurrency: written.concurrency.unwrap_or(DEFAULT_CONCURRENCY),
        rate_limit: written.rate_limit,
        service_window: written.service_window.as_ref().and_then(|window| {
            let setup = setup.at("service_window");
            let zone = Hours::read_zone(window.time_zone.as_deref().unwrap_or("UTC"), &setup.at("time_zone"));
            Hours::read(&window.from, &window.to, &setup).zip(zone)
        }),
        retry: written.retry,
        exception_type: message_type("exception_message_type", &written.exception_message_type),
        answering: answering(written, response_side),
        reads_clock: reads_clock || outbound.maps_read_clock(),
        sender,
        backup,
        adapter_type: message_type("adapter_message_type", &written.adapter_message_type),
        inbound,
        outbound,
        ordering: ordering_key.or((written.ordered == Some(true)).then(Template::default)),
        deduplicate: written
            .deduplicate
            .as_ref()
            .map(|rule| (setup.at("deduplicate").at("key").template(&rule.key), rule.window.0)),
    }
}

fn answering(written: &document::Port, setup: &Setup) -> Option<Answering> {
    Some(Answering {
        subscription: setup.at("response_subscription").expression(written.response_subscription.as_ref()?)?,
        timeout: written.response_timeout.map_or(DEFAULT_RESPONSE_TIMEOUT, |timeout| timeout.0),
        from: written.response_from.unwrap_or_default(),
        durable: written.durable.unwrap_or(true),
    })
}

/// Checks that the port has the keys that its type and mode need, and no others.
fn check_keys(port: &document::Port, setup: &Setup) {
    // With its mode unreadable, what the port needs is anybody's guess.
    if setup.problems.was_dropped(&setup.location.at("mode")) {
        return;
    }
    let (receives, sends, two_way) = (port.kind == PortKind::Receive, port.kind == PortKind::Send, port.is_two_way());
    let subscribers = (!receives, "send, loopback and null ports");
    let answering = (receives && two_way, "two-way receive ports");
    let allowed = [
        ("adapter", port.adapter.is_some(), (receives || sends, "receive and send ports")),
        (
            "adapter_message_type",
            port.adapter_message_type.is_some(),
            (receives || two_way, "ports that publish: receive, loopback and two-way send"),
        ),
        ("response", port.response.is_some(), (two_way, "two-way ports")),
        ("subscription", port.subscription.is_some(), subscribers),
        ("ordered", port.ordered.is_some(), subscribers),
        ("ordering_key", port.ordering_key.is_some(), subscribers),
        ("concurrency", port.concurrency.is_some(), subscribers),
        ("rate_limit", port.rate_limit.is_some(), subscribers),
        ("service_window", port.service_window.is_some(), subscribers),
        ("backup_adapter", port.backup_adapter.is_some(), (sends, "send ports")),
        ("retry", port.retry.is_some(), (sends, "send ports")),
        ("response_subscription", port.response_subscription.is_some(), answering),
        ("response_timeout", port.response_timeout.is_some(), answering),
        ("response_from", port.response_from.is_some(), answering),
        ("durable", port.durable.is_some(), answering),
        ("deduplicate", port.deduplicate.is_some(), (receives && !two_way, "one-way receive ports")),
    ];
    for (key, _, (_, ports)) in allowed.into_iter().filter(|(_, present, (fits, _))| *present && !fits) {
        setup.at(key).problem(format!("`{key}` is only for {ports}"));
    }
    let mistakes = [
        ("adapter", (receives || sends) && port.adapter.is_none(), "the port needs an `adapter`".into()),
        (
            "adapter_message_type",
            sends && two_way && port.adapter_message_type.is_none(),
            "a two-way send port needs an `adapter_message_type` for its responses".into(),
        ),
        (
            "response_subscription",
            receives && two_way && port.response_subscription.is_none(),
            "a two-way receive port needs a `response_subscription`".into(),
        ),
        (
            "mode",
            port.kind == PortKind::Loopback && port.mode == Some(Mode::OneWay),
            "a loopback port is always two-way".into(),
        ),
        ("mode", port.kind == PortKind::Null && two_way, "a null port is always one-way".into()),
        (
            "ordered",
            port.ordered == Some(false) && port.ordering_key.is_some(),
            "a port with an `ordering_key` is ordered".into(),
        ),
        (
            "concurrency",
            port.concurrency.is_some_and(|most| !(1..=MOST_CONCURRENCY).contains(&most)),
            format!("`concurrency` is from 1 to {MOST_CONCURRENCY}"),
        ),
        (
            "rate_limit",
            port.rate_limit.is_some_and(|rate| !(0.000_01..=1e6).contains(&rate)),
            "`rate_limit` is from 0.00001 to 1000000 a second".into(),
        ),
        ("retry", port.retry.is_some_and(|retry| retry.backoff < 1.0), "`backoff` is at least 1".into()),
    ];
    for (key, _, message) in mistakes.into_iter().filter(|(_, made, _)| *made) {
        setup.at(key).problem(message);
    }
}
