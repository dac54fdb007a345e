//! Encryption at rest, with AES-256-GCM.

use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::Path;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};

use crate::{Error, Result};

pub struct SecretKey(RandomizedNonceKey);

impl std::str::FromStr for SecretKey {
    type Err = Error;

    fn from_str(digits: &str) -> Result<SecretKey> {
        let key = hex::decode(digits.trim()).ok().and_then(|bytes| RandomizedNonceKey::new(&AES_256_GCM, &bytes).ok());
        key.map(SecretKey).ok_or_else(|| Error::Setup("a secret key is 64 hex digits".into()))
    }
}

impl SecretKey {
    /// Reads the key file, or writes a new one for a new database.
    pub(crate) fn from_file(path: &Path, may_create: bool) -> Result<SecretKey> {
        let digits = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && may_create => create(path),
            read => read,
        };
        let unusable =
            |error| format!("WHARF_SECRET_KEY is not set, and the key file {} cannot be used: {error}", path.display());
        digits.map_err(|error| Error::Setup(unusable(error)))?.parse()
    }

    pub(crate) fn seal(&self, plain: &[u8]) -> Result<Vec<u8>> {
        let mut sealed = plain.to_vec();
        let nonce = self.0.seal_in_place_append_tag(Aad::empty(), &mut sealed);
        let nonce = nonce.map_err(|_| Error::Setup("a secret could not be encrypted".into()))?;
        Ok([nonce.as_ref().as_slice(), &sealed].concat())
    }

    pub(crate) fn open(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = sealed.split_first_chunk::<NONCE_LEN>().and_then(|(nonce, sealed)| {
            self.0
                .open_in_place(Nonce::from(nonce), Aad::empty(), &mut sealed.to_vec())
                .ok()
                .map(|plain| plain.to_vec())
        });
        opened.ok_or_else(|| Error::Setup("the secret key is not the one that this database was created with".into()))
    }
}

/// The file appears whole and synced, since a database whose key is lost cannot be opened.
fn create(path: &Path) -> std::io::Result<String> {
    let mut key = [0; 32];
    aws_lc_rs::rand::fill(&mut key).map_err(|_| std::io::Error::other("the system gives no random numbers"))?;
    let (digits, unfinished) = (hex::encode(key), path.with_extension("new"));
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create(true).truncate(true).open(&unfinished)?;
    file.write_all(digits.as_bytes())?;
    file.sync_all()?;
    std::fs::rename(unfinished, path)?;
    if cfg!(unix) {
        File::open(path.parent().unwrap_or(path))?.sync_all()?;
    }
    Ok(digits)
}
