//! What Wharf packs, signs and encrypts is read by gzip, zstd, unzip, gpg and openssl, and the other way round.

use std::process::Command;

use crate::harness::*;

/// A folder that holds `data`, and GnuPG's home.
struct Tools(tempfile::TempDir);

impl Tools {
    fn new() -> Tools {
        let tools = Tools(tempfile::tempdir().unwrap());
        tools.write("data", &data());
        tools
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    /// Returns what the script prints. `input` is in the file `in`.
    #[track_caller]
    fn run(&self, script: &str, input: &[u8]) -> Vec<u8> {
        self.write("in", input);
        let script = script
            .replace("GPG", "gpg --batch --quiet --pinentry-mode loopback --passphrase hush --trust-model always");
        let output = Command::new("sh")
            .args(["-ec", &script])
            .current_dir(&self.0)
            .env("GNUPGHOME", self.0.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    fn text(&self, script: &str) -> String {
        String::from_utf8(self.run(script, b"")).unwrap()
    }
}

impl Drop for Tools {
    fn drop(&mut self) {
        // Ends the agent of this home, if gpg started one.
        let _none = Command::new("gpgconf").args(["--kill", "gpg-agent"]).env("GNUPGHOME", self.0.path()).output();
    }
}

fn data() -> Vec<u8> {
    (0..70_000u64).map(|n| (n * n % 251) as u8).chain(*b"\r\nends with a space \n").collect()
}

/// For each pipeline, a two-way port at `/NAME` that answers with what it made, and with the variable `Made`.
fn serve(authentications: Value, pipelines: &[(&str, &str)]) -> Wharf {
    let mut yaml =
        format!("authentications: {authentications}\nvariables: {{ Made: {{ default: '' }} }}\npipelines:\n");
    pipelines.iter().for_each(|(name, components)| yaml += &format!("  {name}: {{ components: [{components}] }}\n"));
    yaml += "ports:\n";
    for (name, _) in pipelines {
        yaml += &format!(
            "  {name}: {{ type: receive, mode: two_way, adapter_message_type: Failed, solicit: {{ pipeline: {name} }}, response_subscription: 'true',
              adapter: {{ use: http, path: /{name}, anonymous: true, headers: {{ Made: '{{{{Variable.Made}}}}' }} }} }}\n"
        );
    }
    Wharf::serve(&yaml)
}

#[track_caller]
fn through(wharf: &Wharf, pipeline: &str, body: &[u8]) -> Vec<u8> {
    wharf.post_to(&format!("/{pipeline}"), &[], body).expect(200).body
}

#[test]
fn gzip_zstd_and_zip() {
    let pipelines = [
        ("gzip", "{ use: compress }"),
        ("zstd", "{ use: compress, format: zstd }"),
        ("zip", "{ use: compress, format: zip, file_name: a b.bin }"),
        ("unpack", "{ use: decompress }"),
    ];
    let (tools, wharf) = (Tools::new(), serve(json!({}), &pipelines));
    for (pipeline, reader) in [("gzip", "gzip -dc <in"), ("zstd", "zstd -dc <in"), ("zip", "unzip -p in 'a b.bin'")] {
        assert!(tools.run(reader, &through(&wharf, pipeline, &data())) == data(), "{reader}");
    }
    let in_two = "head -c 100 data | gzip; tail -c +101 data | gzip";
    for writer in [
        "gzip -c data",
        in_two,
        "zstd -c data",
        "zip -q - data | cat",
        "zip -q0 a.zip data; cat a.zip",
        "zip -q -fz b.zip data; cat b.zip",
    ] {
        assert!(through(&wharf, "unpack", &tools.run(writer, b"")) == data(), "{writer}");
    }
    wharf.post_to("/unpack", &[], tools.run("zip -q -P hush - data", b"")).refused(422, "assword");
}

#[test]
fn openpgp() {
    let tools = Tools::new();
    tools.write("gpg-agent.conf", b"s2k-count 65536");
    tools.text(
        "GPG --quick-generate-key ours@example.com future-default default never
        GPG --quick-generate-key theirs@example.com rsa2048 cert never
        for use in sign encr; do GPG --quick-add-key $(gpg --with-colons -k theirs | grep -m1 ^fpr | cut -d: -f10) rsa2048 $use; done
        GPG --faked-system-time 20200101T000000 --quick-generate-key old@example.com future-default default 1y",
    );
    let authentications = json!({
        "Ours": { "type": "pgp", "private_key": tools.text("GPG --armor --export-secret-keys ours"), "passphrase": "hush" },
        "Theirs": { "type": "pgp", "public_key": tools.text("gpg --armor --export theirs").replace('\n', "\r\n") },
        "Old": { "type": "pgp", "public_key": tools.text("gpg --armor --export old") },
    });
    let pipelines = [
        ("encrypt", "{ use: pgp_encrypt, authentication: Theirs, armor: false }"),
        ("both", "{ use: pgp_encrypt, authentication: Theirs, sign_with: Ours }"),
        ("expired", "{ use: pgp_encrypt, authentication: Old }"),
        ("sign", "{ use: pgp_sign, authentication: Ours }"),
        ("detach", "{ use: pgp_sign, authentication: Ours, variable: Made, armor: false }"),
        ("decrypt", "{ use: pgp_decrypt, authentication: Ours }"),
        ("checked", "{ use: pgp_decrypt, authentication: Ours, verify_with: Theirs }"),
        ("verify", "{ use: pgp_verify, authentication: Theirs }"),
        ("detached", "{ use: pgp_verify, authentication: Theirs, signature: '{{Context.Header.Signature}}' }"),
    ];
    let wharf = serve(authentications, &pipelines);
    let signed = "GPG --status-file status -d in; grep -q 'GOODSIG.*ours' status";
    for (pipeline, reader) in [("encrypt", "GPG -d in"), ("both", signed), ("sign", signed)] {
        assert!(tools.run(reader, &through(&wharf, pipeline, &data())) == data(), "{pipeline}");
    }
    let made = wharf.post_to("/detach", &[], data()).expect(200);
    tools.run("base64 -d in >data.sig; GPG --verify data.sig data", made.header("made").as_bytes());
    wharf.post_to("/expired", &[], "x").refused(422, "expired on 2020-12-31");

    let readable = [
        ("decrypt", "GPG -r ours -e <data"),
        (
            "decrypt",
            "printf '\\357\\273\\277\\r\\n'; GPG -a -r theirs -r ours --compress-algo bzip2 -e <data | sed 's/$/\\r/'",
        ),
        ("checked", "GPG -u theirs -r ours -se <data"),
        ("verify", "GPG -u theirs -s <data"),
        ("verify", "GPG -u theirs -z0 -as <data"),
    ];
    for (pipeline, writer) in readable {
        assert!(through(&wharf, pipeline, &tools.run(writer, b"")) == data(), "{writer}");
    }
    assert_eq!(through(&wharf, "verify", &tools.run("GPG -u theirs --clearsign <in", b"a\n-b\n")), b"a\n-b\n");
    let signature = tools.text("GPG -u theirs -b <data | base64 -w0");
    wharf.post_to("/detached", &[("signature", &signature)], data()).expect(200);
    wharf.post_to("/detached", &[("signature", &signature)], "other").refused(422, "has been changed");

    let refused = [
        ("decrypt", "GPG -r theirs -e <data", "not encrypted to this key"),
        ("decrypt", "GPG -r ours -e <data | head -c -3", "pgp_decrypt"),
        ("decrypt", "GPG -u theirs -s <data", "not encrypted"),
        ("checked", "GPG -r ours -e <data", "not signed"),
        ("checked", "GPG -u ours -r ours -se <data", "not by this key"),
        ("verify", "GPG --store <data", "not signed"),
        ("verify", "echo pay 10 | GPG -u theirs -z0 -s | sed s/pay.10/pay\\ 90/", "has been changed"),
        ("verify", "echo pay 10 | GPG -u theirs --clearsign | sed s/pay.10/pay\\ 90/", "has been changed"),
    ];
    for (pipeline, writer, cause) in refused {
        wharf.post_to(&format!("/{pipeline}"), &[], tools.run(writer, b"")).refused(422, cause);
    }
}

#[test]
fn mime_and_smime() {
    let tools = Tools::new();
    tools.text("for who in ours theirs; do openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=$who -keyout $who.key -out $who.pem; done");
    let authentications = json!({
        "Ours": { "type": "certificate", "certificate": tools.text("cat ours.pem"), "private_key": tools.text("cat ours.key") },
        "Theirs": { "type": "certificate", "certificate": tools.text("cat theirs.pem") },
    });
    let pipelines = [
        ("mime", "{ use: mime_encode, file_name: é.bin }"),
        ("sign", "{ use: smime_encode, sign: Ours, headers: { Subject: Grüße } }"),
        ("encrypt", "{ use: smime_encode, encrypt: Theirs }"),
        ("both", "{ use: smime_encode, sign: Ours, encrypt: Theirs, file_name: a.bin }"),
        ("decode", "{ use: mime_decode, parts: first }"),
    ];
    let wharf = serve(authentications, &pipelines);
    let (verify, decrypt) =
        ("openssl smime -verify -CAfile ours.pem", "openssl cms -decrypt -recip theirs.pem -inkey theirs.key");
    let body = "tr -d '\\r' | sed '1,/^$/d' | openssl base64 -d";
    for (pipeline, reader) in [
        ("mime", "cat <in".into()),
        ("sign", format!("{verify} <in")),
        ("encrypt", format!("{decrypt} <in")),
        ("both", format!("{decrypt} <in >signed; {verify} <signed")),
    ] {
        assert!(
            tools.run(&format!("{reader} >entity; <entity {body}"), &through(&wharf, pipeline, &data())) == data(),
            "{pipeline}"
        );
    }
    let theirs = tools.run("openssl smime -sign -text -signer theirs.pem -inkey theirs.key <in", b"one line");
    assert_eq!(through(&wharf, "decode", &theirs), b"one line");
}
