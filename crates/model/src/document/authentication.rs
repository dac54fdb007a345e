//! Credentials that ports check or present.

use aws_lc_rs::{constant_time, hmac};
use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Text;

/// Every field of type [`Secret`] must be named in [`super::secrets`].
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Authentication {
    ApiKey {
        /// The header that carries the key.
        #[serde(default = "default_key_header")]
        header: String,
        key: Secret,
    },
    Basic {
        username: Text,
        password: Secret,
    },
    Bearer {
        token: Secret,
    },
    /// A signature of the body.
    Hmac(Hmac),
    /// OAuth 2 client credentials, with which an `http` send port gets its tokens.
    Oauth2(Oauth2),
    /// A user's SSH key, for `sftp`.
    SshKey {
        username: Text,
        /// In OpenSSH's, PuTTY's or PEM form.
        private_key: Secret,
        /// That of the private key, if it has one.
        passphrase: Option<Secret>,
    },
    /// A key for `s3` or `azure_blob`.
    AccessKey {
        /// The access key's id, or the name of the Azure storage account.
        id: Text,
        key: Secret,
    },
    /// An OpenPGP key, for pipeline components: a partner's public key, or our own private one.
    Pgp(Pgp),
    /// An X.509 certificate, for TLS and pipeline components: an authority's, a partner's, or our own with its private key.
    Certificate {
        /// In PEM. Those of its issuers may follow it.
        certificate: String,
        /// In PEM, with no passphrase.
        private_key: Option<Secret>,
    },
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Oauth2 {
    pub token_url: String,
    pub client_id: Text,
    pub client_secret: Secret,
    /// Scopes, with spaces between them.
    pub scope: Option<String>,
    /// The API that tokens are for, if the provider asks for it.
    pub audience: Option<String>,
    /// Where the provider wants the client's id and secret.
    #[serde(default)]
    pub credentials_in: CredentialsIn,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CredentialsIn {
    #[default]
    Header,
    Body,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pgp {
    /// As `gpg --armor --export` writes it.
    pub public_key: Option<String>,
    /// As `gpg --armor --export-secret-keys` writes it.
    pub private_key: Option<Secret>,
    /// That of the private key, if it has one.
    pub passphrase: Option<Secret>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hmac {
    pub key: Secret,
    /// The header that carries the signature.
    #[serde(default = "default_signature_header")]
    pub header: String,
    #[serde(default)]
    pub algorithm: HmacAlgorithm,
    #[serde(default)]
    pub encoding: HmacEncoding,
    /// Text before the signature, such as `sha256=`.
    #[serde(default)]
    pub prefix: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HmacAlgorithm {
    Sha1,
    #[default]
    Sha256,
    Sha384,
    Sha512,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HmacEncoding {
    #[default]
    Hex,
    Base64,
}

/// Encrypted at rest and never returned. A save that leaves it out keeps its value.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Text")]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Compares in constant time.
    pub fn matches(&self, offered: &[u8]) -> bool {
        constant_time::verify_slices_are_equal(self.0.as_bytes(), offered).is_ok()
    }
}

impl TryFrom<Text> for Secret {
    type Error = &'static str;

    fn try_from(text: Text) -> Result<Secret, Self::Error> {
        // An unset variable must not turn into a port that lets everyone in.
        if text.is_empty() { Err("a secret cannot be empty") } else { Ok(Secret(text.0)) }
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<secret>")
    }
}

impl Hmac {
    /// The header's value for `body`.
    pub fn sign(&self, body: &[u8]) -> String {
        let tag = hmac::sign(&self.signing_key(), body);
        match self.encoding {
            HmacEncoding::Hex => format!("{}{}", self.prefix, hex::encode(tag)),
            HmacEncoding::Base64 => format!("{}{}", self.prefix, BASE64_STANDARD.encode(tag)),
        }
    }

    pub fn verify(&self, body: &[u8], signature: &str) -> bool {
        let tag = signature.trim().strip_prefix(&self.prefix).and_then(|encoded| match self.encoding {
            HmacEncoding::Hex => hex::decode(encoded).ok(),
            HmacEncoding::Base64 => BASE64_STANDARD.decode(encoded).ok(),
        });
        tag.is_some_and(|tag| hmac::verify(&self.signing_key(), body, &tag).is_ok())
    }

    fn signing_key(&self) -> hmac::Key {
        let algorithm = match self.algorithm {
            HmacAlgorithm::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            HmacAlgorithm::Sha256 => hmac::HMAC_SHA256,
            HmacAlgorithm::Sha384 => hmac::HMAC_SHA384,
            HmacAlgorithm::Sha512 => hmac::HMAC_SHA512,
        };
        hmac::Key::new(algorithm, self.key.expose().as_bytes())
    }
}

fn default_key_header() -> String {
    "X-Api-Key".into()
}

fn default_signature_header() -> String {
    "X-Signature".into()
}
