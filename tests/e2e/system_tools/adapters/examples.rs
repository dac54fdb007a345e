//! The examples that need servers, as they are in `config/examples` but for their addresses.

use std::process::Command;

use super::subjects::{PASSWORD, Sftp, Smtp, Sql, Subject};
use crate::harness::*;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/examples");

fn file(path: &str) -> String {
    std::fs::read_to_string(format!("{EXAMPLES}/{path}")).unwrap()
}

/// `changes` replace the ports that `tests/servers` uses by default, and the like.
fn serve(example: &str, changes: &[(&str, String)], environment: &[(&str, String)]) -> Wharf {
    let yaml = file(&format!("{example}/application.yaml")).replace("http://127.0.0.1:9000", "$DEST");
    let yaml: String =
        yaml.lines().filter(|line| !line.starts_with("application:")).flat_map(|line| [line, "\n"]).collect();
    let yaml = changes.iter().fold(yaml, |yaml, (usual, ours)| yaml.replace(usual, ours));
    let (wharf, mut command) = (Wharf::prepare(&yaml, "", Destination::up()), Command::new(BIN));
    command.envs(environment.iter().cloned());
    wharf.launch(command, &["--apply", "application.yaml"]);
    wharf
}

fn with_postgres(example: &str) -> (Sql, Wharf) {
    let sql = Sql::start("postgres");
    sql.query(&file(&format!("{example}/schema.sql")));
    let wharf = serve(
        example,
        &[("15432", sql.server().port.to_string())],
        &[("DB_PASSWORD", PASSWORD.into()), ("DB_CA", sql.server().read("ca.pem"))],
    );
    (sql, wharf)
}

#[test]
fn sql_to_rest_sends_each_new_order_once() {
    let (sql, wharf) = with_postgres("sql-to-rest");
    assert_eq!(
        wharf.destination.wait("/orders/1", 1)[0].text(),
        r#"{"number":1,"customer":"Example Hardware","total":450.00}"#
    );
    wharf.reach("completed 4");
    sql.query("INSERT INTO orders (customer, total) VALUES ('Third', 0.10)");
    wharf.restart();
    wharf.destination.wait("/orders/3", 1);
    assert_eq!(wharf.settle(), "completed 6");
}

#[test]
fn sftp_csv_sends_the_rows_and_mails_the_bad_one() {
    let (sftp, smtp) = (Sftp::start(), Smtp::start());
    let environment = [
        ("SFTP_PASSWORD", PASSWORD.into()),
        ("MAIL_PASSWORD", PASSWORD.into()),
        ("MAIL_CA", smtp.server.read("ca.pem")),
    ];
    let (stand_in, key) = (format!("SHA256:{}", "A".repeat(43)), sftp.0.read("host-ed25519.pub"));
    let changes =
        [("12022", sftp.0.port.to_string()), ("12587", smtp.server.port.to_string()), (&stand_in, key.trim().into())];
    let wharf = serve("sftp-csv", &changes, &environment);
    sftp.put("prices", "prices.csv", file("sftp-csv/prices.csv").as_bytes());
    assert_eq!(wharf.destination.wait("/prices/085", 1)[0].text(), r#"{"sku":"085","name":"Rope; 10 m","price":1.10}"#);
    wharf.destination.wait("/prices/310", 1);
    eventually("the mail", || (smtp.get("messages")["total"] == 1).then_some(()));
    let mail = smtp.get("message/latest");
    assert_eq!([&mail["To"][0]["Address"], &mail["Subject"]], ["ops@example.com", "A bad row in prices.csv"]);
    assert_contains(mail["Text"].as_str().unwrap(), "line 3");
    assert_contains(&String::from_utf8_lossy(&smtp.api("GET", "message/latest/part/2", "")), "120;Cleat");
    eventually("the file to be archived", || (sftp.stored("prices/done").len() == 1).then_some(()));
}

#[test]
fn stock_lookup_gives_500_callers_each_their_own_answer() {
    let (sql, wharf) = with_postgres("stock-lookup");
    sql.query("INSERT INTO stock SELECT 'S-' || n, n, n + 0.10 FROM generate_series(0, 499) n");
    let together = std::sync::Barrier::new(500);
    let ask = |sku: &str| wharf.call("GET", &wharf.url(&format!("/stock/{sku}")), &[], "").unwrap();
    in_parallel(500, 500, |n| {
        together.wait();
        assert_eq!(
            ask(&format!("S-{n}")).expect(200).text(),
            format!(r#"{{"sku":"S-{n}","available":{n},"price":{n}.10}}"#)
        );
    });
    ask("x'%20OR%20'1'='1").expect(404);
}
