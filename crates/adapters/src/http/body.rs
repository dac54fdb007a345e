//! Reading and decoding a body, of a request or a reply, within the limits.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::Body;
use hyper::header::CONTENT_ENCODING;
use model::document::Period;
use model::{Room, size_text};

/// How much is set aside on the word of a `Content-Length`, and how much is decoded at a time.
const STEP: u64 = 256 << 10;

#[derive(Debug)]
pub(super) enum Unread {
    TooLarge { limit: &'static str, bytes: u64 },
    NoRoom,
    Stalled(Duration),
    CutShort(hyper::Error),
    UnknownEncoding(String),
    Corrupt(std::io::Error),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Encoding {
    Gzip,
    Deflate,
}

/// Refuses a body whose stated length is over the limit.
pub(super) fn check_length(body: &impl Body, limit: u64) -> Result<(), Unread> {
    if body.size_hint().lower() > limit { Err(Unread::TooLarge { limit: "body", bytes: limit }) } else { Ok(()) }
}

/// Even a body of one chunk is copied, because a chunk would keep its connection's whole buffer alive.
pub(super) async fn read(
    body: &mut (impl Body<Data = Bytes, Error = hyper::Error> + Unpin),
    limit: u64,
    longest_silence: Duration,
    mut grow: impl FnMut(u64) -> bool,
) -> Result<Bytes, Unread> {
    check_length(body, limit)?;
    let mut bytes = Vec::with_capacity(body.size_hint().lower().min(STEP) as usize);
    while !body.is_end_stream() {
        let frame = tokio::time::timeout(longest_silence, body.frame()).await;
        let Some(frame) = frame.map_err(|_| Unread::Stalled(longest_silence))? else { break };
        let Ok(chunk) = frame.map_err(Unread::CutShort)?.into_data() else { continue };
        if (bytes.len() + chunk.len()) as u64 > limit {
            return Err(Unread::TooLarge { limit: "body", bytes: limit });
        }
        if !grow(chunk.len() as u64) {
            return Err(Unread::NoRoom);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into_boxed_slice().into())
}

impl Encoding {
    pub fn of(headers: &HeaderMap) -> Result<Option<Encoding>, Unread> {
        let stated = headers.get_all(CONTENT_ENCODING).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        match stated.collect::<Vec<_>>().join(", ").to_ascii_lowercase().as_str() {
            "" | "identity" => Ok(None),
            "gzip" | "x-gzip" => Ok(Some(Encoding::Gzip)),
            "deflate" => Ok(Some(Encoding::Deflate)),
            other => Err(Unread::UnknownEncoding(expr::quote(other))),
        }
    }

    /// Decodes off the I/O threads. `room` grows with the result, and comes back with it.
    pub async fn decode(self, bytes: Bytes, limit: u64, mut room: Room) -> Result<(Bytes, Room), Unread> {
        let decode = move || self.inflate(&bytes, limit, &mut room).map(|decoded| (decoded, room));
        tokio::task::spawn_blocking(decode).await.map_err(|panic| Unread::Corrupt(panic.into()))?
    }

    fn inflate(self, bytes: &[u8], limit: u64, room: &mut Room) -> Result<Bytes, Unread> {
        let decoder: &mut dyn Read = match (self, bytes) {
            (_, []) => return Ok(Bytes::new()),
            (Encoding::Gzip, _) => &mut MultiGzDecoder::new(bytes),
            (Encoding::Deflate, [method, flags, ..])
                if method & 0x0f == 8 && u16::from_be_bytes([*method, *flags]).is_multiple_of(31) =>
            {
                &mut ZlibDecoder::new(bytes)
            }
            // Some senders leave the zlib wrapper out (RFC 9110, section 8.4.1.2).
            (Encoding::Deflate, _) => &mut DeflateDecoder::new(bytes),
        };
        let mut decoded = Vec::new();
        loop {
            match decoder.take(STEP).read_to_end(&mut decoded).map_err(Unread::Corrupt)? {
                0 => return Ok(decoded.into_boxed_slice().into()),
                _ if decoded.len() as u64 > limit => {
                    return Err(Unread::TooLarge { limit: "decompressed", bytes: limit });
                }
                more if !room.grow(more as u64) => return Err(Unread::NoRoom),
                _ => {}
            }
        }
    }
}

impl std::fmt::Display for Unread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Unread::TooLarge { limit, bytes } => {
                write!(f, "the body is larger than the `{limit}` limit of {}", size_text(*bytes))
            }
            Unread::NoRoom => model::adapter::Refusal::short_of_memory().fmt(f),
            Unread::Stalled(silence) => write!(f, "no more of the body came for {}", Period(*silence)),
            Unread::CutShort(error) => write!(f, "the body was cut short: {}", root_cause(error)),
            Unread::UnknownEncoding(name) => {
                write!(f, "the Content-Encoding {name} is not supported; use gzip, deflate or none")
            }
            Unread::Corrupt(error) => write!(f, "the body is not compressed as its Content-Encoding says: {error}"),
        }
    }
}

/// The innermost error, which is the one that says what happened.
pub(super) fn root_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a (dyn std::error::Error + 'static) {
    error.source().map_or(error, root_cause)
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use model::Budget;

    use super::*;

    #[test]
    fn every_form_decodes_whole_or_not_at_all() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let plain: Vec<u8> = (0..random.usize(100..3000)).map(|_| random.u8(b'a'..=b'h')).collect();
            let level = Compression::new(random.u32(0..=9));
            let forms: [(Encoding, &mut dyn Read); 3] = [
                (Encoding::Gzip, &mut GzEncoder::new(&plain[..], level)),
                (Encoding::Deflate, &mut ZlibEncoder::new(&plain[..], level)),
                (Encoding::Deflate, &mut DeflateEncoder::new(&plain[..], level)),
            ];
            for (encoding, encoder) in forms {
                let mut packed = vec![];
                encoder.read_to_end(&mut packed).unwrap();
                let inflate = |bytes, limit| encoding.inflate(bytes, limit, &mut Budget::new(0).take(0));
                let size = plain.len() as u64;
                assert_eq!(inflate(&packed, size).unwrap(), plain);
                assert!(matches!(inflate(&packed, size - 1), Err(Unread::TooLarge { .. })));
                assert!(matches!(inflate(&packed[..random.usize(1..packed.len() - 1)], size), Err(Unread::Corrupt(_))));
            }
        }
    }
}
