use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::server::tagged_lines;
use super::{PASSWORD, Server, Subject, TAG, run};
use crate::harness::{Value, json};

/// `adapter` is `amqp` or `amqp10`.
pub struct Rabbit {
    pub adapter: &'static str,
    pub server: Server,
}

pub struct Kafka(pub Server);
pub struct Mqtt(pub Server);

impl Rabbit {
    pub fn start(adapter: &'static str) -> Rabbit {
        Rabbit { adapter, server: Server::start("rabbitmq") }
    }

    /// Calls the management API.
    pub fn api(&self, method: &str, path: &str, body: Value) -> Value {
        let (url, user) =
            (format!("http://127.0.0.1:{}/api/{path}", self.server.port + 2), format!("wharf:{PASSWORD}"));
        let arguments = ["-sSf", "-X", method, "-u", &user, "--json", "@-", &url];
        serde_json::from_slice(&run("curl", &arguments, body.to_string().as_bytes())).unwrap_or_default()
    }

    /// Takes all of a queue's messages.
    pub fn get(&self, queue: &str) -> Vec<Value> {
        let request = json!({"count": 1000, "ackmode": "ack_requeue_false", "encoding": "base64"});
        serde_json::from_value(self.api("POST", &format!("queues/%2F/{queue}/get"), request)).unwrap()
    }

    pub fn publish(&self, queue: &str, properties: Value, bytes: &[u8]) {
        let message = json!({"routing_key": queue, "properties": properties, "payload": BASE64_STANDARD.encode(bytes), "payload_encoding": "base64"});
        assert_eq!(self.api("POST", "exchanges/%2F/amq.default/publish", message)["routed"], true);
    }

    fn settings(&self, key: &str, lane: &str) -> String {
        let place = if self.adapter == "amqp" { format!("{key}: {lane}") } else { format!("address: /queues/{lane}") };
        format!("use: {}, {}, {place}", self.adapter, self.server.settings())
    }
}

impl Subject for Rabbit {
    fn server(&self) -> &Server {
        &self.server
    }

    fn create(&self, lane: &str) {
        self.api("PUT", &format!("queues/%2F/{lane}"), json!({"durable": true}));
    }

    fn sender(&self, lane: &str) -> Option<String> {
        Some(format!("{}, headers: {{ tag: '{TAG}' }}", self.settings("routing_key", lane)))
    }

    fn receiver(&self, lane: &str) -> Option<(String, &'static str)> {
        Some((self.settings("queue", lane), "Context.Header.tag"))
    }

    fn put(&self, lane: &str, tag: &str, bytes: &[u8]) {
        self.publish(lane, json!({"headers": {"tag": tag}, "delivery_mode": 2}), bytes);
    }

    fn stored(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let read = |one: &Value| {
            (
                text(&one["properties"]["headers"]["tag"]),
                BASE64_STANDARD.decode(text(&one["payload"]).replace('\n', "")).unwrap(),
            )
        };
        self.get(lane).iter().map(read).collect()
    }
}

impl Kafka {
    pub fn start() -> Kafka {
        Kafka(Server::start("kafka"))
    }

    pub fn kcat(&self, arguments: &[&str], input: &[u8]) -> Vec<u8> {
        run("kcat", &[&["-q", "-b", &format!("127.0.0.1:{}", self.0.port + 1)], arguments].concat(), input)
    }
}

impl Subject for Kafka {
    fn server(&self) -> &Server {
        &self.0
    }

    fn create(&self, lane: &str) {
        let is_ready =
            || String::from_utf8_lossy(&self.kcat(&["-L", "-t", lane], b"")).contains("partition 2, leader 1");
        crate::harness::eventually("the topic", || is_ready().then_some(()));
    }

    /// The one lane that must keep its order has one key. The others use all partitions.
    fn sender(&self, lane: &str) -> Option<String> {
        let key = if lane == "ordered" { lane } else { TAG };
        Some(format!("use: kafka, {}, topic: {lane}, key: '{key}', headers: {{ tag: '{TAG}' }}", self.0.settings()))
    }

    fn receiver(&self, lane: &str) -> Option<(String, &'static str)> {
        Some((format!("use: kafka, {}, topic: {lane}, group: {lane}", self.0.settings()), "Context.Header.tag"))
    }

    fn put(&self, lane: &str, tag: &str, bytes: &[u8]) {
        self.kcat(&["-P", "-t", lane, "-p0", "-H", &format!("tag={tag}"), "/dev/stdin"], bytes);
    }

    fn stored(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
        let printed = self.kcat(&["-C", "-e", "-t", lane, "-f", "%h\n%R%s"], b"");
        let (mut rest, mut all) = (&printed[..], vec![]);
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let headers = String::from_utf8_lossy(rest.split_off(..=end).unwrap());
            let length = u32::from_be_bytes(rest.split_off(..4).unwrap().try_into().unwrap()) as usize;
            all.push((
                headers["tag=".len()..].split([',', '\n']).next().unwrap().into(),
                rest.split_off(..length).unwrap().into(),
            ));
        }
        all
    }
}

impl Mqtt {
    pub fn start() -> Mqtt {
        Mqtt(Server::start("mosquitto"))
    }

    fn login(&self) -> String {
        format!("-h 127.0.0.1 -p {} -u wharf -P {PASSWORD} -q 1", self.0.port + 1)
    }

    /// It goes on with the session of the lane's receive port, and ends after `more`.
    fn subscribe(&self, lane: &str, more: &str) -> Vec<u8> {
        let arguments = format!("{} -c -i {lane} -t {lane}/# -F %t\t%x {more}", self.login());
        Command::new("mosquitto_sub").args(arguments.split(' ')).output().unwrap().stdout
    }
}

impl Subject for Mqtt {
    fn server(&self) -> &Server {
        &self.0
    }

    fn create(&self, lane: &str) {
        self.subscribe(lane, "-E");
    }

    fn sender(&self, lane: &str) -> Option<String> {
        Some(format!("use: mqtt, {}, topic: '{lane}/{TAG}'", self.0.settings()))
    }

    fn receiver(&self, lane: &str) -> Option<(String, &'static str)> {
        Some((format!("use: mqtt, {}, topic: '{lane}/#', client_id: {lane}", self.0.settings()), "Context.Topic"))
    }

    fn put(&self, lane: &str, tag: &str, bytes: &[u8]) {
        let (login, topic) = (self.login(), format!("{lane}/{tag}"));
        run("mosquitto_pub", &login.split(' ').chain(["-s", "-t", &topic]).collect::<Vec<_>>(), bytes);
    }

    fn stored(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
        tagged_lines(&self.subscribe(lane, "-W 1"))
    }

    fn crash(&self) {
        self.0.control("stop");
    }
}
