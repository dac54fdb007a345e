use super::subjects::{Imap, Smtp, Subject};
use super::{receive_port, send_port, suite, two_way_port};
use crate::harness::*;

#[test]
fn smtp() {
    suite::run(&Smtp::start());
}

#[test]
fn a_mail_has_its_values_as_text() {
    let smtp = Smtp::start();
    let mail = r#"from: 'Café <shop@example.com>', to: '{{Promoted.Id}} <{{Promoted.Key}}>; "Doe, J" <j@example.com>',
        cc: '{{Promoted.Total}}', bcc: hidden@example.com, reply_to: desk@example.com, subject: 'Blåbær {{Promoted.Id}}',
        text: 'Hei {{Promoted.Id}}', html: '<p title="{{Promoted.Id}}">Hei<br>',
        attachments: [{ name: 'Årsoppgjør é.json' }, { name: note.txt, content: 'for {{Promoted.Key}}' }]"#;
    let adapter = format!("{}, {}", smtp.settings(), mail.replace('\n', ""));
    let wharf = Wharf::serve(&two_way_port(&smtp.server.authentications(), &adapter, ""));
    let name = r#"x@example.com, "<b>&"#;
    let order =
        json!({"id": name, "key": "ann@example.com", "total": ["a@example.com", "B <b@example.com>"]}).to_string();
    assert_eq!(wharf.post(&order).expect(200).text(), "");

    let mail = smtp.get("message/latest");
    let people = ["To", "Cc", "Bcc", "ReplyTo"]
        .map(|key| Value::from_iter(mail[key].as_array().unwrap().iter().map(|one| one["Address"].clone())));
    let expected = [&["ann", "j"][..], &["a", "b"], &["hidden"], &["desk"]];
    assert_eq!(people, expected.map(|names| Value::from_iter(names.iter().map(|name| format!("{name}@example.com")))));
    let text = |pointer| mail.pointer(pointer).unwrap().as_str().unwrap().trim();
    assert_eq!(["/From/Name", "/To/0/Name", "/To/1/Name"].map(text), ["Café", name, "Doe, J"]);
    assert_eq!(["/Subject", "/Text"].map(text), [format!("Blåbær {name}"), format!("Hei {name}")]);
    assert_eq!(text("/HTML"), r#"<p title="x@example.com, &quot;&lt;b&gt;&amp;">Hei<br>"#);
    assert_eq!(["/Attachments/0/FileName", "/Attachments/1/FileName"].map(text), ["Årsoppgjør é.json", "note.txt"]);
    let parts = ["/Attachments/0/PartID", "/Attachments/1/PartID"]
        .map(|id| smtp.api("GET", &format!("message/latest/part/{}", text(id)), ""));
    assert_eq!(parts, [order.as_bytes(), b"for ann@example.com"]);

    for key in ["a@example.com>, <b@example.com", "a@example.com\r\nBcc: b@example.com"] {
        wharf.assert_unanswered(json!({"id": 1, "key": key, "total": ""}).to_string(), "`to`");
    }
    assert_eq!(smtp.get("messages")["total"], 1);
}

#[test]
fn a_mail_is_retried_after_4xx_and_not_after_5xx() {
    let smtp = Smtp::start();
    let adapter = format!("{}, from: shop@example.com, to: '{{{{Promoted.Key}}}}', subject: Order", smtp.settings());
    let yaml = send_port(&smtp.server.authentications(), &adapter, "")
        .replace("count: 0", "count: 1000, interval: 100ms, backoff: 1");
    let wharf = Wharf::serve(&yaml);
    assert_contains(&wharf.failure_of(r#"{"key":"a@example.org"}"#), "550");
    smtp.api("PUT", "chaos", r#"{"Recipient": {"ErrorCode": 451, "Probability": 100}}"#);
    wharf.post(r#"{"key":"a@example.com"}"#).expect(202);
    assert_contains(&wharf.wait_for_trouble("Out"), "451");
    smtp.api("PUT", "chaos", "{}");
    wharf.reach("completed 3, error 1");
    assert_eq!(smtp.get("message/latest")["Text"].as_str().unwrap().trim(), r#"{"key":"a@example.com"}"#);
}

#[test]
fn imap() {
    let imap = Imap::start();
    suite::run(&imap);

    let mail: &[u8] = b"From: Ann <ann@example.com>\r\nTo: a@example.com, b@example.com\r\nSubject: =?iso-8859-1?Q?Bl=E5?=\r\n\
        Content-Type: multipart/mixed; boundary=b\r\n\r\n\
        --b\r\nContent-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\nb=E6r\r\n\
        --b\r\nContent-Type: image/png; name=logo.png\r\n\r\nlogo\r\n\
        --b\r\nContent-Type: text/csv; charset=iso-8859-1\r\nContent-Transfer-Encoding: base64\r\n\
        Content-Disposition: attachment; filename*=utf-8''..%2F%C3%85r.CSV\r\n\r\n5Ttm\r\n--b--\r\n";
    let receive = |lane: &str, more: &str, seen: &str| {
        imap.create(lane);
        imap.deliver(lane, mail);
        let adapter = format!(
            "use: imap, host: localhost, port: {}, encryption: starttls, authentication: Login, ca: Ca, poll: 100ms, folder: {lane}, {more}",
            imap.0.port + 1
        );
        let wharf = Wharf::serve(&receive_port(&imap.0.authentications(), &adapter, &format!("X: '{seen}'")));
        let request = wharf.destination.wait("/out", 1).remove(0);
        (wharf, request)
    };
    let (_wharf, whole) = receive("whole", "", "{{Context.From}} {{Context.To}} {{Context.Subject}}");
    assert_eq!((&whole.body[..], whole.header("x")), (mail, "ann@example.com a@example.com,b@example.com Blå"));
    eventually("it to be marked", || (imap.flags("whole") == ["S"]).then_some(()));

    let (_wharf, body) = receive("body", "take: body, archive_folder: Erledigt ü", "");
    assert_eq!(body.text(), "bær");
    eventually("it to be moved", || {
        (imap.flags("body").is_empty() && imap.flags("Erledigt &APw-").len() == 1).then_some(())
    });

    let (wharf, file) = receive("files", "take: attachments, pattern: '*.csv'", "{{Context.FileName}}");
    assert_eq!(
        (&file.body[..], file.header("x"), file.header("content-type")),
        (&b"\xe5;f"[..], "År.CSV", "text/csv; charset=iso-8859-1")
    );
    imap.deliver("files", b"Subject: forgot it\r\n\r\nsee attached\r\n");
    assert_contains(wharf.run("status=error")["error"].as_str().unwrap(), "no attachment");
    assert_eq!(wharf.settle(), "completed 2, error 1");
}
