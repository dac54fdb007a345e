//! The `http` adapters.

mod receive;
mod send;

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

const AUTHENTICATIONS: &str = r#"
        authentications:
          Key: { type: api_key, header: X-Partner, key: key-secret }
          Basic: { type: basic, username: Aladdin, password: open sesame }
          Bearer: { type: bearer, token: token-secret }
          Hmac: { type: hmac, key: Jefe, header: X-Signed, prefix: "sha256=" }"#;

/// Test case 2 of RFC 4231.
const SIGNED_BODY: &str = "what do ya want for nothing?";
/// Each authentication, with its header and the value for that body. The basic one is the example of RFC 7617.
const CREDENTIALS: [(&str, &str, &str); 4] = [
    ("Key", "x-partner", "key-secret"),
    ("Basic", "authorization", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="),
    ("Bearer", "authorization", "Bearer token-secret"),
    ("Hmac", "x-signed", "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"),
];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = vec![];
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

/// One request or response as text, or nothing if the connection has closed.
fn read_message(stream: &TcpStream) -> String {
    let (mut reader, mut text) = (BufReader::with_capacity(1, stream), String::new());
    while !text.ends_with("\r\n\r\n") && reader.read_line(&mut text).unwrap_or(0) > 0 {}
    let length = text.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut text).unwrap();
    text
}
