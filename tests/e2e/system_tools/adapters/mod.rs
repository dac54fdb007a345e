//! Each adapter against its real server, which `tests/servers install all` provides.

mod brokers;
mod examples;
mod files;
mod http;
mod mail;
mod sql;
mod subjects;
mod suite;

use crate::harness::*;

/// A port `Out` that sends each order that is posted to `/in`, and gives up at once. `more` has its other keys.
fn send_port(authentications: &str, adapter: &str, more: &str) -> String {
    format!(
        "{authentications}
ports:
  In: {{ type: receive, adapter: $IN, adapter_message_type: Order }}
  Out: {{ type: send, subscription: '$IS(Order)', retry: {{ count: 0 }}, adapter: {{ {adapter} }}, {more} }}"
    )
}

/// A port `Ask` whose response answers the caller of `/in`.
fn two_way_port(authentications: &str, adapter: &str, headers: &str) -> String {
    format!(
        "{authentications}
ports:
  In:
    type: receive
    mode: two_way
    adapter: {{ use: http, path: /in, anonymous: true, headers: {{ {headers} }} }}
    adapter_message_type: Order
    response_subscription: '$IS(Failed)'
  Ask: {{ type: send, mode: two_way, subscription: '$IS(Order)', adapter: {{ {adapter} }}, adapter_message_type: Failed }}"
    )
}

/// A port `Back` whose messages go to the destination's `/out`, in order.
fn receive_port(authentications: &str, adapter: &str, headers: &str) -> String {
    format!(
        "{authentications}
ports:
  Back: {{ type: receive, adapter: {{ {adapter} }}, adapter_message_type: Failed }}
  On: {{ type: send, subscription: 'true', ordered: true, adapter: {{ use: http, url: $DEST/out, headers: {{ {headers} }} }} }}"
    )
}

impl Wharf {
    /// Tests the connection of a port in a draft.
    fn test_connection(&self, yaml: &str, port: &str) -> Result<String, String> {
        let request = json!({"document": self.document(yaml), "port": port});
        let tested = self.api("POST", "/applications/Shop/test-connection", &request).expect(200).json();
        let detail = tested["detail"].as_str().unwrap().to_owned();
        if tested["ok"] == true { Ok(detail) } else { Err(detail) }
    }

    /// Posts an order that must fail, and returns the cause.
    #[track_caller]
    fn failure_of(&self, body: impl AsRef<[u8]>) -> String {
        self.error_in(self.post(body).expect(202))
    }

    /// Posts a request that must fail with this cause.
    #[track_caller]
    fn assert_unanswered(&self, body: impl AsRef<[u8]>, cause: &str) {
        assert_contains(&self.error_in(self.post(body).expect(502)), cause);
    }

    #[track_caller]
    fn error_in(&self, answer: Exchange) -> String {
        let flow = answer.json()["flow_id"].as_str().unwrap().to_owned();
        self.run(&format!("status=error&flow_id={flow}"))["error"].as_str().unwrap().into()
    }
}
