use super::Cluster;
use crate::harness::*;

#[test]
fn a_caller_gets_the_reply_or_the_failure_that_another_node_produced() {
    for durable in [true, false] {
        let yaml = r#"
            ports:
              In: { type: receive, mode: two_way, adapter: $IN, adapter_message_type: Order, response_subscription: '$IS(Reply)', durable: $D }
              Ask: { type: send, mode: two_way, subscription: '$IS(Order)', rate_limit: 1000, adapter: { use: http, url: $DEST/ask }, adapter_message_type: Reply }
            "#;
        let cluster = Cluster::serve(2, &yaml.replace("$D ", &format!("{durable} ")));
        cluster.destination().answer(|request| match request.json()["id"].as_u64().unwrap() {
            666 => (503, String::new()),
            id => (200, json!({"for": id}).to_string()),
        });
        let caller = cluster.by_duty("Ask").1[0];
        let answers =
            in_parallel(60, 12, |id| caller.post(json!({"id": id}).to_string()).expect(200).json()["for"].clone());
        assert_eq!(answers, (0..60).map(Value::from).collect::<Vec<_>>());
        caller.post(r#"{"id":666}"#).refused(502, "the flow ended without");
        assert_eq!(caller.settle(), "completed 121, error 1");
        assert_eq!(cluster.database.query("SELECT count(*) FROM callers"), "0");
    }
}

#[test]
fn a_reply_on_any_node_answers_exactly_one_caller() {
    let cluster = Cluster::serve(
        3,
        r#"
        ports:
          In:
            type: receive
            mode: two_way
            adapter: $IN
            adapter_message_type: Order
            response_from: bus
            response_timeout: 20s
            response_subscription: '$IS(Reply) && {{Promoted.For}} == {{Request.Promoted.Id}}'
          Out: { type: send, subscription: '$IS(Order)', adapter: { use: http, url: $DEST/out } }
          Callback: { type: receive, adapter: { use: http, path: /callback, anonymous: true }, adapter_message_type: Reply }
        "#,
    );
    let mut answers = std::thread::scope(|scope| {
        let callers =
            scope.spawn(|| in_parallel(12, 12, |n| cluster.nodes[n % 2].post(r#"{"id":7}"#).expect(200).json()));
        cluster.destination().wait("/out", 12);
        let reply = |n: usize| json!({"for": 7, "n": n}).to_string();
        in_parallel(12, 12, |n| cluster.nodes[n % 3].post_to("/callback", &[], reply(n)).expect(202));
        callers.join().unwrap().iter().map(|answer| answer["n"].as_u64().unwrap()).collect::<Vec<_>>()
    });
    answers.sort();
    assert_eq!(answers, (0..12).collect::<Vec<_>>());
    cluster.nodes[2].post_to("/callback", &[], r#"{"for":7}"#).expect(202);
    assert_eq!(cluster.nodes[2].settle(), "completed 36, suspended 1");
}
