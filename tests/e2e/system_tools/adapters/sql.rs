use super::subjects::{Sql, Subject};
use super::{receive_port, suite, two_way_port};
use crate::harness::*;

#[test]
fn postgres() {
    let sql = run_all("postgres");
    sql.query("CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric(9, 2)");
    let columns = [
        ("0::numeric", "0"),
        ("-0.00001200", "-0.00001200"),
        ("1e20::numeric", "100000000000000000000"),
        ("10000.0001", "10000.0001"),
        ("'NaN'::numeric", r#""NaN""#),
        ("5::price", "5.00"),
        ("0.1::float4", "0.1"),
        ("true", "true"),
        ("'ok'::mood", r#""ok""#),
        ("'<a/>'::xml", r#""<a/>""#),
        ("'a'::char(2)", r#""a ""#),
        ("'1999-12-31'::date", r#""1999-12-31""#),
        ("'infinity'::timestamp", r#""infinity""#),
        ("'2030-01-31 10:30+01'::timestamptz", r#""2030-01-31T09:30:00Z""#),
        ("ARRAY[[1.10, NULL], [3, 4]]", "[[1.10,null],[3,4]]"),
        ("ARRAY[]::text[]", "[]"),
        ("to_jsonb(1.10)", "1.10"),
    ];
    assert_columns(&sql, &columns);
    let wharf = serve(
        &sql,
        &asks(&sql, r#"statement: "INSERT INTO items (id) VALUES (77) RETURNING interval '1 day' AS span""#),
    );
    wharf.assert_unanswered("{}", "add `::text`");
    assert_eq!(sql.query("SELECT count(*) FROM items WHERE id = 77"), "0\n");

    sql.query(
        "CREATE PROCEDURE twice(a bigint, INOUT b bigint) LANGUAGE plpgsql AS $$ BEGIN COMMIT; b := a * 2; END $$",
    );
    let call = "procedure: twice, parameters: { a: { value: '{{Promoted.Id}}', type: integer }, b: { value: 0, type: integer } }";
    assert_eq!(serve(&sql, &asks(&sql, call)).post(r#"{"id":21}"#).text(), r#"[{"b":42}]"#);
}

#[test]
fn mysql() {
    let sql = run_all("mysql");
    sql.query(
        "SET sql_mode = ''; CREATE TABLE odd (a tinyint(1), b bigint unsigned, c year, d bit(9), e date, f timestamp(3), g time, h enum('x'), i varchar(9) COLLATE utf8mb4_bin, j float);
         SET time_zone = '+01:00'; INSERT INTO odd VALUES (5, 18446744073709551615, 2030, 257, '0000-00-00', '2030-01-31 10:30:00.25', '-100:00:01', 'x', 'é', 0.1)",
    );
    let odd = r#"[{"a":5,"b":18446744073709551615,"c":2030,"d":257,"e":null,"f":"2030-01-31T09:30:00.25Z","g":"-100:00:01","h":"x","i":"é","j":0.1}]"#;
    assert_eq!(serve(&sql, &asks(&sql, "statement: SELECT * FROM odd")).post("{}").text(), odd);
    assert_columns(&sql, &[("-0.00001200", "-0.00001200"), ("NULL", "null")]);

    sql.query("CREATE PROCEDURE twice(a bigint) SELECT a * 2 AS b");
    let call = "procedure: twice, parameters: { a: { value: '{{Promoted.Id}}', type: integer } }";
    assert_eq!(serve(&sql, &asks(&sql, call)).post(r#"{"id":21}"#).text(), r#"[{"b":42}]"#);
}

#[test]
fn sqlite() {
    let sql = run_all("sqlite");
    assert_columns(&sql, &[("0.1", "0.1"), ("'085'", r#""085""#), ("NULL", "null")]);
    let wharf = Wharf::serve("");
    wharf.assert_adapters_refused(
        "type: send, subscription: 'true'",
        &[
            ("use: sql, driver: sqlite, database: ../wharf-data/wharf.db, statement: SELECT 1", "file_roots"),
            (
                "use: sql, driver: sqlite, database: a, statement: 'SELECT {{Promoted.Id}}'",
                "cannot be written into SQL",
            ),
            ("use: sql, driver: sqlite, database: a, statement: 'SELECT :id'", "`id` is not in `parameters`"),
            (
                r#"use: sql, driver: sqlite, database: a, statement: "SELECT ':id'", parameters: { id: { value: 1 } }"#,
                "outside quotes",
            ),
            ("use: sql, driver: postgres, database: a, statement: SELECT 1", "`host` is missing"),
        ],
    );
    wharf.assert_adapters_refused(
        "type: receive, adapter_message_type: Order",
        &[
            ("use: sql, driver: sqlite, database: a, query: DELETE FROM t RETURNING *", "could lose them"),
            ("use: sql, driver: sqlite, database: a, query: 'SELECT 1 WHERE id > :watermark', watermark: { column: id, start: 0 }", "ORDER BY"),
            ("use: sql, driver: sqlite, database: a, query: 'SELECT :watermark ORDER BY 1', watermark: { column: day, type: date, start: 2030-01-01 }", "`settle`"),
            ("use: sql, driver: sqlite, database: a, query: SELECT 1 ORDER BY 1, watermark: { column: id, start: 0 }", ":watermark"),
        ],
    );
}

fn run_all(driver: &'static str) -> Sql {
    let sql = Sql::start(driver);
    suite::run(&sql);
    values_keep_their_type_and_digits(&sql);
    statements_take_effect_together(&sql);
    a_watermark_outlasts_a_crash(&sql);
    a_limit_cuts_no_rows_off(&sql);
    if driver != "sqlite" {
        rows_that_commit_late_are_not_missed(&sql);
    }
    a_failing_after_publishes_nothing_twice(&sql);
    sql
}

fn serve(sql: &Sql, yaml: &str) -> Wharf {
    Wharf::serve_with(yaml, &suite::config(sql), Destination::up())
}

fn asks(sql: &Sql, more: &str) -> String {
    two_way_port(
        &sql.server().authentications(),
        &format!("{}, {more}", sql.settings()),
        "X: '{{Context.RowCount}} {{Context.RowsAffected}}'",
    )
}

fn polls(sql: &Sql, more: &str) -> String {
    receive_port(&sql.server().authentications(), &format!("{}, poll: 100ms, {more}", sql.settings()), "")
}

/// Each is an expression, and the JSON that it gives.
fn assert_columns(sql: &Sql, columns: &[(&str, &str)]) {
    let named = |write: fn(usize, &(&str, &str)) -> String| {
        columns.iter().enumerate().map(|(n, one)| write(n, one)).collect::<Vec<_>>().join(",")
    };
    let select =
        format!("statement: {:?}", format!("SELECT {}", named(|n, (expression, _)| format!("{expression} AS c{n}"))));
    assert_eq!(
        serve(sql, &asks(sql, &select)).post("{}").text(),
        format!("[{{{}}}]", named(|n, (_, json)| format!(r#""c{n}":{json}"#)))
    );
}

fn values_keep_their_type_and_digits(sql: &Sql) {
    let types =
        [["numeric(30, 2)", "decimal(30, 2)", "text"], ["timestamp", "datetime(6)", "text"], ["bytea", "blob", "blob"]];
    let [decimal, time, bytes] = types.map(|each| sql.pick(each));
    sql.query(&format!("CREATE TABLE items (id bigint PRIMARY KEY, name text, price {decimal}, day date, seen {time}, data {bytes}, ok boolean)"));
    let kinds = ["id integer", "name text", "price decimal", "day date", "seen timestamp", "data binary", "ok boolean"];
    let parameters = kinds.map(|each| each.split_once(' ').unwrap()).map(|(name, kind)| {
        format!(
            r#"{name}: {{ value: '{{{{Message.Body}}}}.XPath("/{name}")', type: {kind}, nullable: {} }}"#,
            name != "id"
        )
    });
    let statements = "'INSERT INTO items VALUES (:id, :name, :price, :day, :seen, :data, :ok)', 'SELECT * FROM items WHERE id = :id'";
    let adapter = format!("statements: [{statements}], parameters: {{ {} }}", parameters.join(", "));
    let wharf = serve(sql, &asks(sql, &adapter));

    let price = sql.pick([
        "1234567890123456789012345678.10",
        "1234567890123456789012345678.10",
        r#""1234567890123456789012345678.10""#,
    ]);
    let item = format!(
        r#"{{"id":900719925474099312,"name":"085'); DROP TABLE items; -- :id ? \\ é😀","price":{price},"day":"2030-01-31","seen":"2030-01-31T09:30:00.123456","data":"AP8=","ok":{}}}"#,
        sql.pick(["true", "1", "1"])
    );
    let answer = wharf.post(&item).expect(200);
    assert_eq!([&answer.text(), answer.header("x")], [&format!("[{item}]"), "1 1"]);
    let nulls = r#"[{"id":2,"name":"","price":null,"day":null,"seen":null,"data":null,"ok":null}]"#;
    assert_eq!(wharf.post(r#"{"id":2,"name":"","price":""}"#).text(), nulls);
    wharf.assert_unanswered("{}", "`id`: it has no value");
    wharf.assert_unanswered(r#"{"id":3,"price":"1,50"}"#, "is not a number");
    wharf.assert_unanswered(r#"{"id":3,"day":"01/02/2030"}"#, "is not a date");

    wharf.save(&asks(sql, &format!("{adapter}, format: xml"))).expect(200);
    assert_eq!(
        wharf.post(r#"{"id":4,"name":"<&>"}"#).text(),
        "<Rows><Row><id>4</id><name>&lt;&amp;&gt;</name></Row></Rows>"
    );
    wharf.save(&asks(sql, "statement: SELECT * FROM items WHERE id = 5")).expect(200);
    assert_eq!(wharf.post("{}").text(), "[]");
    assert!(
        wharf.test_connection(&asks(sql, "statement: SELECT * FROM nowhere"), "Ask").unwrap_err().contains("nowhere")
    );
}

fn statements_take_effect_together(sql: &Sql) {
    sql.query("CREATE TABLE pairs (id int PRIMARY KEY)");
    let both = "statements: ['INSERT INTO pairs VALUES (:a)', 'INSERT INTO pairs VALUES (:b)'], \
        parameters: { a: { value: '{{Promoted.Id}}', type: integer }, b: { value: '{{Promoted.Key}}', type: integer } }";
    // With its default retry, which a broken rule must not wait for.
    let yaml = super::send_port(&sql.server().authentications(), &format!("{}, {both}", sql.settings()), "");
    let wharf = serve(sql, &yaml.replace("retry: { count: 0 }, ", ""));
    wharf.failure_of(r#"{"id":1,"key":1}"#);
    wharf.post(r#"{"id":2,"key":3}"#).expect(202);
    assert_eq!(wharf.settle(), "completed 3, error 1");
    assert_eq!(sql.query("SELECT id FROM pairs ORDER BY id"), "2\n3\n");
}

fn a_watermark_outlasts_a_crash(sql: &Sql) {
    // Seven rows share each time, so that some batches would end among them.
    let row = |id: usize| format!("({id}, '2030-01-31 09:30:00.{:06}')", id / 7 + 1);
    let insert = |ids: std::ops::Range<usize>| {
        sql.query(&format!("INSERT INTO changes VALUES {}", ids.map(row).collect::<Vec<_>>().join(",")))
    };
    sql.query(&format!("CREATE TABLE changes (id int, changed {})", sql.pick(["timestamp", "datetime(6)", "text"])));
    insert(0..1400);
    let watermark = "watermark: { column: changed, type: timestamp, start: '2030-01-01 00:00:00' }";
    let query = |order: &str| {
        format!("query: 'SELECT * FROM changes WHERE changed >= :watermark ORDER BY {order}', {watermark}")
    };
    let yaml = |order| polls(sql, &query(order)).replace("ordered: true", "ordered: false");
    let wharf = serve(sql, &yaml("changed DESC"));
    assert_contains(&wharf.wait_for_trouble("Back"), "rising order");
    wharf.save(&yaml("changed, id")).expect(200);
    wharf.destination.wait("/out", 1);
    wharf.restart();
    let ids = || {
        wharf
            .destination
            .at("/out")
            .iter()
            .map(|one| one.json()["id"].as_u64().unwrap())
            .collect::<std::collections::BTreeSet<_>>()
    };
    eventually("every row", || (ids().len() == 1400).then_some(()));
    let before: usize = wharf.settle().trim_start_matches("completed ").parse().unwrap();
    assert!((2800..2814).contains(&before), "{before}");
    wharf.restart();
    insert(1400..1403);
    eventually("the new rows", || (ids().len() == 1403).then_some(()));
    assert_eq!(wharf.settle(), format!("completed {}", before + 6));
}

fn a_limit_cuts_no_rows_off(sql: &Sql) {
    sql.query(
        "CREATE TABLE lots (id int, lot int); INSERT INTO lots VALUES (1, 1), (2, 2), (3, 2), (4, 2), (5, 3), (6, 3)",
    );
    let yaml = |limit: u32| {
        let query = format!("SELECT * FROM lots WHERE lot > :watermark ORDER BY lot, id LIMIT {limit}");
        polls(sql, &format!("query: '{query}', watermark: {{ column: lot, start: 0, settle: 0s }}"))
    };
    let wharf = serve(sql, &yaml(2));
    assert_contains(&wharf.wait_for_trouble("Back"), "share the watermark 2");
    wharf.save(&yaml(5)).expect(200);
    let ids: Vec<_> = wharf.destination.wait("/out", 6).iter().map(|row| row.json()["id"].as_u64().unwrap()).collect();
    assert_eq!((ids, wharf.settle()), ((1..=6).collect(), "completed 12".into()));
}

fn rows_that_commit_late_are_not_missed(sql: &Sql) {
    let (id, time) = (sql.pick(["serial", "int auto_increment", ""]), sql.pick(["timestamp", "datetime(6)", ""]));
    let now = sql.pick(["now()", "now(6)", ""]);
    sql.query(&format!("CREATE TABLE late (id {id} PRIMARY KEY, made {time} DEFAULT {now}, name text)"));
    let ports = ["id, start: 0", "made, type: timestamp, start: '2020-01-01 00:00:00'"].map(|watermark| {
        let column = watermark.split(',').next().unwrap();
        let query = format!("SELECT * FROM late WHERE {column} > :watermark ORDER BY {column}");
        serve(sql, &polls(sql, &format!("query: '{query}', watermark: {{ column: {watermark} }}")))
    });
    std::thread::scope(|threads| {
        let sleep = sql.pick(["pg_sleep", "sleep", ""]);
        threads.spawn(move || {
            sql.query(&format!("BEGIN; INSERT INTO late (name) VALUES ('slow'); SELECT {sleep}(10); COMMIT"))
        });
        let sleeping = sql.pick([
            "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
            "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'",
            "",
        ]);
        eventually("the slow row", || (!sql.query(sleeping).is_empty()).then_some(()));
        sql.query("INSERT INTO late (name) VALUES ('quick')");
        ports.iter().for_each(|wharf| assert_contains(&wharf.wait_for_trouble("Back"), "open transaction"));
    });
    for wharf in ports {
        let names: Vec<_> = wharf.destination.wait("/out", 2).iter().map(|row| row.json()["name"].clone()).collect();
        assert_eq!(names, ["slow", "quick"]);
    }
}

fn a_failing_after_publishes_nothing_twice(sql: &Sql) {
    sql.query("CREATE TABLE outbox (id int); INSERT INTO outbox VALUES (1), (2)");
    let adapter =
        "query: 'SELECT id FROM outbox ORDER BY id', after: 'INSERT INTO sent VALUES (:id)', message_per: poll";
    let wharf = serve(sql, &polls(sql, adapter));
    assert_contains(&wharf.wait_for_trouble("Back"), "`after` fails");
    pause(400);
    sql.query("CREATE TABLE sent (id int)");
    eventually("`after` to succeed in vain", || {
        wharf.trouble("Back").filter(|trouble| trouble.contains("has left 2 rows"))
    });
    pause(400);
    assert_eq!(sql.query("SELECT id FROM sent ORDER BY id"), "1\n2\n");
    assert_eq!(wharf.destination.texts("/out"), [r#"[{"id":1},{"id":2}]"#]);
}
