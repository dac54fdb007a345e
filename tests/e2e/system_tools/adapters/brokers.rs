use super::subjects::{Kafka, Mqtt, Rabbit, Subject};
use super::{receive_port, send_port, suite};
use crate::harness::*;

#[test]
fn amqp() {
    let rabbit = Rabbit::start("amqp");
    suite::run(&rabbit);
    properties_go_both_ways(&rabbit);

    // Each message has its own outcome, however many are under way.
    rabbit.create("known");
    let (logins, settings) = (rabbit.server.authentications(), rabbit.server.settings());
    let adapter = format!("use: amqp, {settings}, routing_key: '{{{{Promoted.Key}}}}'");
    let wharf = Wharf::serve(&send_port(&logins, &adapter, ""));
    in_parallel(100, 16, |id| {
        wharf.post(json!({"id": id, "key": if id % 2 == 0 { "known" } else { "unknown" }}).to_string()).expect(202)
    });
    assert_eq!(wharf.settle(), "completed 150, error 50");
    assert_eq!(wharf.runs("status=error&promoted.Key=known").len(), 0);
    assert_contains(wharf.run("status=error")["error"].as_str().unwrap(), r#"no queue for the routing key "unknown""#);
    assert_eq!(rabbit.get("known").len(), 50);
    assert_contains(&wharf.failure_of(json!({"key": "k".repeat(256)}).to_string()), "255 bytes");
    let too_large = json!({"key": "known", "id": "x".repeat(17 << 20)}).to_string();
    assert_contains(&wharf.failure_of(too_large), "larger than configured max size");

    let missing = |adapter: String, cause| {
        assert_contains(&wharf.test_connection(&send_port(&logins, &adapter, ""), "Out").unwrap_err(), cause)
    };
    missing(format!("use: amqp, {settings}, routing_key: nowhere"), "no queue 'nowhere'");
    missing(format!("use: amqp, {settings}, exchange: nowhere"), "no exchange 'nowhere'");
    missing(format!("use: amqp, {settings}, exchange: x, virtual_host: nowhere"), "vhost nowhere not found");
}

#[test]
fn amqp10() {
    let rabbit = Rabbit::start("amqp10");
    suite::run(&rabbit);
    properties_go_both_ways(&rabbit);

    let (logins, settings) = (rabbit.server.authentications(), rabbit.server.settings());
    let to = |address| send_port(&logins, &format!("use: amqp10, {settings}, address: {address}"), "");
    let wharf = Wharf::serve(&to("/exchanges/amq.direct/unbound"));
    assert_contains(&wharf.failure_of("{}"), "did not take the message");
    assert_contains(&wharf.test_connection(&to("/queues/nowhere"), "Out").unwrap_err(), "nowhere");
}

fn properties_go_both_ways(rabbit: &Rabbit) {
    rabbit.create("stated");
    let logins = rabbit.server.authentications();
    let adapter = rabbit.sender("stated").unwrap() + ", correlation_id: 'for {{Promoted.Id}}'";
    let wharf = Wharf::serve(&send_port(&logins, &adapter, ""));
    wharf.post_to("/in", &[("x-tag", "t"), ("content-type", "application/json")], r#"{"id":7}"#).expect(202);
    wharf.reach("completed 2");
    let properties = &rabbit.get("stated")[0]["properties"];
    let stated = ["correlation_id", "content_type", "delivery_mode"].map(|key| properties[key].clone());
    assert_eq!(stated, [json!("for 7"), json!("application/json"), json!(2)]);
    assert_eq!(properties["message_id"].as_str().unwrap().len(), 36);

    let stated =
        json!({"message_id": "m", "correlation_id": "c", "content_type": "text/csv", "headers": {"n": 5, "ok": true}});
    rabbit.publish("stated", stated, b"a,b");
    let seen = "X: '{{Context.MessageId}} {{Context.CorrelationId}} {{Context.Header.n}} {{Context.Header.ok}}'";
    wharf.save(&receive_port(&logins, &rabbit.receiver("stated").unwrap().0, seen)).expect(200);
    let request = &wharf.destination.wait("/out", 1)[0];
    assert_eq!([request.header("x"), request.header("content-type")], ["m c 5 true", "text/csv"]);
}

#[test]
fn kafka() {
    let kafka = Kafka::start();
    suite::run(&kafka);

    let (logins, settings) = (kafka.0.authentications(), kafka.0.settings());
    kafka.create("packed");
    for codec in ["gzip", "snappy", "lz4", "zstd"] {
        kafka.kcat(
            &["-P", "-t", "packed", "-p1", "-K:", "-z", codec],
            format!("{codec}:{}", "x".repeat(500)).as_bytes(),
        );
    }
    kafka.kcat(&["-P", "-t", "packed", "-p1", "-K:", "-Z"], b"gone:\n");
    let seen = "X: '{{Context.Topic}} {{Context.Partition}} {{Context.Offset}} {{Context.Key}} {{Context.Tombstone}}'";
    let reads =
        |more: &str| receive_port(&logins, &format!("use: kafka, {settings}, topic: packed, group: g, {more}"), seen);
    let wharf = Wharf::serve(&reads("mechanism: scram_sha512"));
    let arrived: Vec<_> =
        wharf.destination.wait("/out", 5).iter().map(|one| format!("{} {}", one.header("x"), one.body.len())).collect();
    let expected = ["0 gzip false 500", "1 snappy false 500", "2 lz4 false 500", "3 zstd false 500", "4 gone true 0"];
    assert_eq!(arrived, expected.map(|rest| format!("packed 1 {rest}")));
    assert_contains(&wharf.test_connection(&reads("mechanism: scram_sha256"), "Back").unwrap(), "3 partition(s)");
    assert_contains(
        &wharf.test_connection(&reads("").replace("topic: packed", "topic: nowhere"), "Back").unwrap_err(),
        "no topic nowhere",
    );

    let open = format!("use: kafka, host: 127.0.0.1, port: {}, encryption: none, topic: packed", kafka.0.port + 1);
    let wharf = Wharf::serve(&send_port(&logins, &open, "").replace("retry: { count: 0 }, ", ""));
    assert_contains(&wharf.failure_of(json!({"id": "x".repeat(17 << 20)}).to_string()), "TooLarge");
    wharf.order(1);
    wharf.reach("completed 3, error 1");
}

#[test]
fn mqtt() {
    let mqtt = Mqtt::start();
    suite::run(&mqtt);

    let (logins, settings) = (mqtt.0.authentications(), mqtt.0.settings());
    let wharf = Wharf::serve(&send_port(
        &logins,
        &format!("use: mqtt, {settings}, topic: 'state/{{{{Promoted.Key}}}}', retain: true"),
        "",
    ));
    assert_contains(&wharf.failure_of(r#"{"key":"a/b"}"#), "slash");
    assert_contains(&wharf.failure_of(r##"{"key":"#"}"##), "is not a topic");
    wharf.post(r#"{"key":"door"}"#).expect(202);
    wharf.reach("completed 4, error 2");
    let seen = "X: '{{Context.Topic}} {{Context.Retained}}'";
    let late = Wharf::serve(&receive_port(&logins, &format!("use: mqtt, {settings}, topic: state/+"), seen));
    assert_eq!(late.destination.wait("/out", 1)[0].header("x"), "state/door true");
}
