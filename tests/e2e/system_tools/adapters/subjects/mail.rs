use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::chown;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Server, Subject, TAG};
use crate::harness::Value;

const NOBODY: Option<u32> = Some(65534);

pub struct Smtp {
    pub server: Server,
    client: reqwest::blocking::Client,
    /// The attachment of each mail that has been read, by its id.
    known: Mutex<HashMap<String, Vec<u8>>>,
}

pub struct Imap(pub Server);

impl Smtp {
    pub fn start() -> Smtp {
        let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        Smtp { server: Server::start("mailpit"), client, known: Mutex::default() }
    }

    pub fn settings(&self) -> String {
        format!("use: smtp, {}", self.server.settings())
    }

    pub fn api(&self, method: &str, path: &str, body: &str) -> Vec<u8> {
        let url = format!("http://127.0.0.1:{}/api/v1/{path}", self.server.port + 1);
        let answer = self.client.request(method.parse().unwrap(), url).body(body.to_owned()).send().unwrap();
        answer.error_for_status().unwrap().bytes().unwrap().into()
    }

    pub fn get(&self, path: &str) -> Value {
        serde_json::from_slice(&self.api("GET", path, "")).unwrap()
    }
}

impl Subject for Smtp {
    fn server(&self) -> &Server {
        &self.server
    }

    fn sender(&self, lane: &str) -> Option<String> {
        let mail = format!("from: wharf@example.com, to: {lane}@example.com, subject: '{TAG}'");
        Some(format!(
            "{}, {mail}, attachments: [{{ name: a.bin, content_type: application/octet-stream }}]",
            self.settings()
        ))
    }

    fn put(&self, _: &str, _: &str, _: &[u8]) {
        unreachable!("no adapter receives by SMTP")
    }

    fn stored(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
        let (found, mut known) =
            (self.get(&format!("search?limit=1000000&query=to:{lane}@")), self.known.lock().unwrap());
        let read = |mail: &Value| {
            let id = mail["ID"].as_str().unwrap();
            let bytes = known.entry(id.into()).or_insert_with(|| self.api("GET", &format!("message/{id}/part/2"), ""));
            (mail["Subject"].as_str().unwrap().into(), bytes.clone())
        };
        found["messages"].as_array().unwrap().iter().rev().map(read).collect()
    }
}

impl Imap {
    pub fn start() -> Imap {
        Imap(Server::start("dovecot"))
    }

    pub fn settings(&self) -> String {
        format!("use: imap, {}, poll: 100ms", self.0.settings())
    }

    /// As a mail server delivers to a Maildir, whose names give the order.
    pub fn deliver(&self, folder: &str, mail: &[u8]) {
        static NEXT: AtomicU32 = AtomicU32::new(1_900_000_000);
        let (name, folder) =
            (format!("{}.wharf", NEXT.fetch_add(1, Ordering::Relaxed)), self.0.path(&format!("mail/.{folder}")));
        let unfinished = folder.join("tmp").join(&name);
        fs::write(&unfinished, mail).and_then(|()| chown(&unfinished, NOBODY, None)).unwrap();
        fs::rename(unfinished, folder.join("new").join(name)).unwrap();
    }

    /// The flags of each mail in a folder.
    pub fn flags(&self, folder: &str) -> Vec<String> {
        let mails =
            ["new", "cur"].into_iter().flat_map(|part| fs::read_dir(self.0.path(&format!("mail/.{folder}/{part}"))));
        mails
            .flatten()
            .map(|mail| mail.unwrap().file_name().to_string_lossy().split(":2,").nth(1).unwrap_or("").into())
            .collect()
    }
}

impl Subject for Imap {
    fn server(&self) -> &Server {
        &self.0
    }

    fn create(&self, lane: &str) {
        for part in ["", "new", "cur", "tmp"] {
            let folder = self.0.path(&format!("mail/.{lane}/{part}"));
            fs::create_dir(&folder).and_then(|()| chown(&folder, NOBODY, None)).unwrap();
        }
    }

    fn receiver(&self, lane: &str) -> Option<(String, &'static str)> {
        Some((format!("{}, folder: {lane}, take: attachments, delete: true", self.settings()), "Context.Subject"))
    }

    fn put(&self, lane: &str, tag: &str, bytes: &[u8]) {
        let lines: String = bytes.chunks(57).map(|line| BASE64_STANDARD.encode(line) + "\r\n").collect();
        let head = format!("From: a@example.com\r\nSubject: =?utf-8?B?{}?=\r\n", BASE64_STANDARD.encode(tag));
        let part = "Content-Type: application/octet-stream\r\nContent-Transfer-Encoding: base64\r\nContent-Disposition: attachment; filename=a.bin";
        self.deliver(
            lane,
            format!("{head}Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n{part}\r\n\r\n{lines}\r\n--b--\r\n")
                .as_bytes(),
        );
    }

    fn stored(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
        self.flags(lane).into_iter().map(|flags| (flags, vec![])).collect()
    }
}
