//! The Decode and Encode stages. Checks against other programs' files are among the end-to-end tests.

use model::Limits;
use model::adapter::Payload;

use crate::harness::*;

#[test]
fn packing_comes_back_whole_or_not_at_all() {
    let text = "0123456789".repeat(200);
    for format in ["gzip", "zip", "zstd"] {
        let packed = pipeline("Txt", &format!("{{ use: compress, format: {format} }}"), "").run(&text).only();
        assert_eq!(packed.envelope.message_type.unwrap(), "Txt");
        let (packed, document) = (packed.body.bytes(), pipeline_document("Txt", "{ use: decompress }", ""));
        let limited = |decompressed| compile_with(document.clone(), Limits { decompressed, ..patient() }).unwrap();
        assert_eq!(limited(2000).one(packed), text);
        limited(1999)
            .fails(packed, "Pipeline (decompress): the result is larger than the `decompressed` limit of 1999 bytes");
        limited(2000).fails(&packed[..packed.len() - 4], "damaged or cut short");
    }
    pipeline("Txt", "{ use: decompress, format: gzip }", "")
        .fails(zip_of(&[]), "the body is zip, but `format` says gzip");
}

#[test]
fn a_large_body_is_measured_first() {
    let packed = zstd::bulk::compress(&vec![7; 20 << 20], 1).unwrap();
    let limited = |decompressed| {
        compile_with(pipeline_document("Txt", "{ use: decompress }", ""), Limits { decompressed, ..patient() })
    };
    assert!(limited(20 << 20).unwrap().run(&packed).only().body.bytes()[..] == vec![7; 20 << 20]);
    limited(18 << 20).unwrap().fails(&packed, "limit of 18 MiB");
}

#[test]
fn each_file_of_an_archive_is_an_item() {
    let archive = zip_of(&[("in/", b""), ("in/é.txt", b"1"), ("__MACOSX/in/._a", b"x"), ("../b.txt", b"2")]);
    let results =
        pipeline("Txt", "{ use: decompress, file_name_variable: Name }", "variables: { Name: {} }").run(archive);
    let names: Vec<_> =
        results.sent.iter().map(|sent| sent.envelope.variables.get("Name").unwrap().to_text()).collect();
    assert_eq!((results.texts(), names), (vec!["1".into(), "2".into()], vec!["é.txt".into(), "b.txt".into()]));
}

#[test]
fn base64_is_read_as_it_is_pasted() {
    let app = pipeline("Txt", "{ use: base64_decode }", "");
    for text in ["Pz8/Pg==", "\u{feff}Pz8/\r\nPg\r\n", "Pz8_Pg"] {
        assert_eq!(app.one(text), "???>");
    }
    app.fails("Pz8/\nP!g", "line 2, column 2: '!' is not Base64");
    assert_eq!(pipeline("Txt", "{ use: base64_encode, url_safe: true }", "").one("???>"), "Pz8_Pg==");
}

#[test]
fn transcoding_keeps_the_declaration_true() {
    let to_latin = pipeline("Xml", "{ use: transcode, to: windows-1252 }", "");
    let expected = b"<?xml version=\"1.0\" encoding=\"windows-1252\"?><a>\xe9&#321;</a>";
    assert_eq!(to_latin.run("<a>éŁ</a>").only().body.bytes()[..], expected[..]);
    assert_eq!(
        pipeline("Xml", "{ use: transcode }", "").one(expected),
        "<?xml version=\"1.0\" encoding=\"utf-8\"?><a>é&#321;</a>"
    );
    assert_eq!(pipeline("Txt", "{ use: transcode, from: latin1 }", "").one(b"\xe9"), "é");
    pipeline("Txt", "{ use: transcode, to: latin1 }", "").fails("Ł", "`Ł` cannot be written in windows-1252");
}

#[test]
fn hmac_gives_the_value_of_rfc_4231() {
    let rest = "{ variables: { S: {}, Shared: { scope: application } }, authentications: { K: { type: hmac, key: Jefe }, B: { type: bearer, token: t } } }";
    let (body, expected) =
        ("what do ya want for nothing?", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    let signed = pipeline("Txt", "{ use: hmac_sign, authentication: K, variable: S }", rest).run(body).only();
    assert_eq!(signed.envelope.variables.get("S").unwrap().to_text(), expected);
    let verify = pipeline("Txt", &format!("{{ use: hmac_verify, authentication: K, signature: {expected} }}"), rest);
    assert_eq!(verify.one(body), body);
    verify.fails("other", "the signature does not match");
    pipeline("Txt", "{ use: hmac_verify, authentication: K }", rest).fails(body, "no X-Signature header");
    let problems = pipeline_problems("{ use: hmac_sign, authentication: B, variable: Shared }", rest);
    assert_contains(&problems, "`B` is not of type `hmac`");
    assert_contains(&problems, "`Shared` must have `scope: flow`");
}

#[test]
fn mime_keeps_bytes_and_accents() {
    let encode = "{ use: mime_encode, file_name: 'Résumé 1.bin', headers: { Subject: 'Grüße, und noch viel mehr Grüße aus Köln am Rhein' } }";
    let bytes: Vec<u8> = (0..=255).collect();
    let message = pipeline("Binary", encode, "").run(&bytes).only();
    assert!(message.body.bytes().is_ascii() && text_of(&message).lines().all(|line| line.len() <= 76));
    let parsed = mail_parser::MessageParser::new().parse(&message.body.bytes()[..]).unwrap();
    assert_eq!(parsed.subject(), Some("Grüße, und noch viel mehr Grüße aus Köln am Rhein"));
    let decode = pipeline("Binary", "{ use: mime_decode, file_name_variable: Name }", "variables: { Name: {} }");
    let part = decode.run(message.body.bytes()).only();
    assert_eq!(
        (&part.body.bytes()[..], &*part.envelope.variables.get("Name").unwrap().to_text()),
        (&bytes[..], "Résumé 1.bin")
    );
    decode.fails("just text", "no MIME headers");
}

#[test]
fn the_parts_of_a_form_are_items() {
    let form = "--b\r\nContent-Disposition: form-data; name=note\r\n\r\nhello\r\n--b\r\nContent-Type: text/csv; charset=latin1\r\n\
        Content-Disposition: form-data; name=f; filename=a.csv\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\na\r\n=E9\r\n--b--\r\n";
    let posted = |body: &str| Payload { content_type: Some("multipart/form-data; boundary=b".into()), ..payload(body) };
    let all = pipeline("Csv", "{ use: mime_decode }", "");
    assert_eq!(all.receive(posted(form)).texts()[0], "hello");
    assert_contains(&all.receive(posted(&form[..form.len() - 9])).errors[0], "cut short");
    let files = pipeline("Csv", "{ use: mime_decode, parts: attachments }, { use: csv_to_json }", "");
    assert_eq!(files.receive(posted(form)).texts(), [r#"[{"a":"é"}]"#]);
}

#[test]
fn a_key_that_cannot_be_read_is_a_problem_when_saving() {
    let rest = "authentications: { P: { type: pgp, public_key: x }, C: { type: certificate, certificate: x }, E: { type: pgp, private_key: '${KEY}' } }";
    let problems = pipeline_problems(
        "{ use: pgp_encrypt, authentication: P, sign_with: P }, { use: smime_encode, encrypt: C }",
        rest,
    );
    for cause in [
        "`public_key` of `P` is not what",
        "sign_with: the authentication `P` has no `private_key`",
        "`C` is not in PEM",
    ] {
        assert_contains(&problems, cause);
    }
    pipeline("Txt", "{ use: pgp_sign, authentication: E }", rest)
        .fails("x", "the environment variable KEY was not set");
}
