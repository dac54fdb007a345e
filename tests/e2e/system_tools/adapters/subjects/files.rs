use std::fs;
use std::os::unix::fs::chown;

use super::{PASSWORD, Server, Subject, TAG, run};

const QUICK: &str = "settle: 50ms, poll: 100ms";
/// That of the user whom the file servers see.
const OWNER: Option<u32> = Some(4242);

pub struct Sftp(pub Server);
pub struct Ftp(pub Server);
pub struct S3(pub Server);
pub struct Azure(pub Server);

impl Sftp {
    pub fn start() -> Sftp {
        Sftp(Server::start("openssh"))
    }

    /// The host key is not of the type that a client would ask for first.
    pub fn settings(&self) -> String {
        let (port, key) = (self.0.port, self.0.read("host-ecdsa.pub"));
        format!("use: sftp, host: localhost, port: {port}, authentication: Login, host_key: '{}'", key.trim())
    }
}

impl Ftp {
    pub fn start() -> Ftp {
        Ftp(Server::start("vsftpd"))
    }

    pub fn settings(&self) -> String {
        format!("use: ftp, {}", self.0.settings())
    }
}

impl S3 {
    pub fn start() -> S3 {
        S3(Server::start("seaweedfs"))
    }

    pub fn settings(&self) -> String {
        format!("use: s3, bucket: wharf, endpoint: 'https://localhost:{}', authentication: Key, ca: Ca", self.0.port)
    }

    pub fn curl(&self, path: &str, more: &[&str], input: &[u8]) -> Vec<u8> {
        let (url, user) = (format!("http://127.0.0.1:{}/wharf{path}", self.0.port + 1), format!("wharf:{PASSWORD}"));
        let signed = [
            "-sSf",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            &user,
            "-Hx-amz-content-sha256: UNSIGNED-PAYLOAD",
            &url,
        ];
        run("curl", &[&signed, more].concat(), input)
    }

    fn store(&self, lane: &str, tag: &str, bytes: &[u8]) {
        self.curl(&format!("/{lane}/{}", encode(tag)), &["-XPUT", "--data-binary", "@-"], bytes);
    }

    fn contents(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
        let listing = self.curl(&format!("?list-type=2&prefix={lane}%2F"), &[], b"");
        objects(&listing, "Key", |name| self.curl(&format!("/{}", encode(name)), &[], b""))
    }
}

impl Azure {
    pub fn start() -> Azure {
        Azure(Server::start("azurite"))
    }

    pub fn settings(&self) -> String {
        format!(
            "use: azure_blob, container: wharf, endpoint: 'https://localhost:{}/wharf', authentication: Key, ca: Ca",
            self.0.port
        )
    }

    /// `path` ends with `?` or `&`.
    pub fn curl(&self, path: &str, more: &[&str], input: &[u8]) -> Vec<u8> {
        let (url, ca) = (
            format!("https://localhost:{}/wharf/wharf{path}{}", self.0.port, self.0.read("sas")),
            self.0.path("ca.pem"),
        );
        run("curl", &[&["-sSf", "--cacert", ca.to_str().unwrap(), &url], more].concat(), input)
    }

    fn store(&self, lane: &str, tag: &str, bytes: &[u8]) {
        self.curl(
            &format!("/{lane}/{}?", encode(tag)),
            &["-XPUT", "-Hx-ms-blob-type: BlockBlob", "--data-binary", "@-"],
            bytes,
        );
    }

    fn contents(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
        let listing = self.curl(&format!("?restype=container&comp=list&prefix={lane}/&"), &[], b"");
        objects(&listing, "Name", |name| self.curl(&format!("/{}?", encode(name)), &[], b""))
    }
}

/// For the servers that keep files in the user's home.
macro_rules! on_disk {
    ($($subject:ty),*) => {$(
        impl $subject {
            fn store(&self, lane: &str, tag: &str, bytes: &[u8]) {
                let (folder, unfinished) = (self.0.path("home").join(lane), self.0.path(&format!("unfinished-{tag}")));
                fs::create_dir_all(&folder).and_then(|()| chown(&folder, OWNER, None)).unwrap();
                fs::write(&unfinished, bytes).and_then(|()| chown(&unfinished, OWNER, None)).unwrap();
                fs::rename(unfinished, folder.join(tag)).unwrap();
            }

            fn contents(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
                let entries = fs::read_dir(self.0.path("home").join(lane)).into_iter().flatten().flatten();
                entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap_or_default())).collect()
            }
        }
    )*};
}

on_disk!(Sftp, Ftp);

macro_rules! file_subject {
    ($($subject:ty: $crash:literal),*) => {$(
        impl Subject for $subject {
            fn server(&self) -> &Server {
                &self.0
            }

            fn sender(&self, lane: &str) -> Option<String> {
                Some(format!("{}, folder: {lane}, file_name: '{TAG}'", self.settings()))
            }

            fn receiver(&self, lane: &str) -> Option<(String, &'static str)> {
                Some((format!("{}, folder: {lane}, {QUICK}", self.settings()), "Context.FileName"))
            }

            fn put(&self, lane: &str, tag: &str, bytes: &[u8]) {
                self.store(lane, tag, bytes);
            }

            fn stored(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
                self.contents(lane)
            }

            fn crash(&self) {
                self.0.control($crash);
            }
        }
    )*};
}

file_subject!(Sftp: "kill", Ftp: "kill", S3: "kill", Azure: "stop");

fn objects(listing: &[u8], element: &str, get: impl Fn(&str) -> Vec<u8>) -> Vec<(String, Vec<u8>)> {
    let (listing, start) = (String::from_utf8_lossy(listing), format!("<{element}>"));
    let names =
        listing.split(&start).skip(1).map(|rest| rest.split('<').next().unwrap()).filter(|name| !name.ends_with('/'));
    names.map(|name| (name.rsplit('/').next().unwrap().into(), get(name))).collect()
}

fn encode(name: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-');
    percent_encoding::utf8_percent_encode(name, KEPT).to_string()
}
