//! Reads OpenPGP keys, and picks the part of one that may be used for a purpose.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use model::Setup;
use model::document::{Authentication, Pgp};
use parking_lot::Mutex;
use pgp::composed::{Deserializable, SignedPublicKey, SignedSecretKey};
use pgp::packet::{KeyFlags, PublicKey, PublicSubkey, Signature, SignatureType};
use pgp::types::{KeyDetails, Password, SigningKey, VerifyingKey};

use crate::components::{private_key, read_key};

const MOST_UNLOCKED: usize = 8;

/// By a hash of key and passphrase. A passphrase is made to be slow to try, and a save would otherwise try it for
/// every component and port.
static UNLOCKED: Mutex<BTreeMap<Vec<u8>, Arc<Private>>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub(super) struct Public(SignedPublicKey);

pub(super) struct Private {
    pub key: SignedSecretKey,
    public: Public,
}

#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Primary(&'a PublicKey),
    Sub(&'a PublicSubkey),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Signing,
    Encryption,
}

fn find<'a>(name: &str, setup: &Setup<'a>) -> Option<&'a Pgp> {
    setup.check(match setup.authentication(name)? {
        Authentication::Pgp(keys) => Ok(keys),
        _ => Err(format!("`{name}` is not of type `pgp`")),
    })
}

impl Public {
    /// The authentication's public key, or else the public half of its private one.
    pub fn read(name: &str, setup: &Setup) -> Option<Result<Public, String>> {
        let Some(armored) = &find(name, setup)?.public_key else {
            return Some(Private::read(name, setup)?.map(|private| private.public.clone()));
        };
        read_key(armored, setup, |armored| {
            let key = SignedPublicKey::from_string(armored).map(|(key, _)| Public::vouched(key));
            key.map_err(|error| {
                format!("the `public_key` of `{name}` is not what `gpg --armor --export` writes: {error}")
            })
        })
    }

    /// Anyone can add to a key, so only what the key has signed itself is kept.
    fn vouched(mut key: SignedPublicKey) -> Public {
        let primary = &key.primary_key;
        key.public_subkeys.retain(|subkey| subkey.verify_bindings(primary).is_ok());
        key.details.revocation_signatures.retain(|signature| signature.verify_key(primary).is_ok());
        key.details.direct_signatures.retain(|signature| signature.verify_key(primary).is_ok());
        for user in &mut key.details.users {
            user.signatures
                .retain(|signature| signature.verify_certification(primary, pgp::types::Tag::UserId, &user.id).is_ok());
        }
        Public(key)
    }

    /// The parts that are meant for `purpose` and are neither revoked nor expired, newest first.
    pub fn parts(&self, purpose: Purpose, now: Timestamp) -> Result<Vec<Part<'_>>, String> {
        let SignedPublicKey { primary_key, details, public_subkeys } = &self.0;
        let id = format!("{:X}", primary_key.fingerprint());
        let is_revocation = |signature: &&Signature| {
            matches!(signature.typ(), Some(SignatureType::SubkeyRevocation | SignatureType::CertRevocation))
        };
        let expiry = |key: &dyn KeyDetails, binding: &Signature| {
            let lifetime =
                binding.key_expiration_time().and_then(|time| time.as_secs()).filter(|seconds| *seconds > 0)?;
            Timestamp::from_second(i64::from(key.created_at().as_secs()) + i64::from(lifetime))
                .ok()
                .filter(|end| *end <= now)
        };
        let serves = |key: &dyn KeyDetails, flags: KeyFlags| match purpose {
            Purpose::Signing => flags.sign() || flags == KeyFlags::default() && key.algorithm().can_sign(),
            Purpose::Encryption => {
                flags.encrypt_comms()
                    || flags.encrypt_storage()
                    || flags == KeyFlags::default() && key.algorithm().can_encrypt()
            }
        };
        let own = details.users.iter().flat_map(|user| &user.signatures).chain(&details.direct_signatures);
        let own = own.filter(|signature| !is_revocation(signature)).max_by_key(|signature| signature.created());
        if !details.revocation_signatures.is_empty() {
            return Err(format!("the key {id} is revoked"));
        }
        if let Some(end) = own.and_then(|binding| expiry(primary_key, binding)) {
            return Err(format!("the key {id} expired on {end}"));
        }
        let subkeys = public_subkeys.iter().filter(|subkey| {
            let binding = subkey.signatures.iter().max_by_key(|signature| signature.created());
            !subkey.signatures.iter().any(|signature| is_revocation(&signature))
                && binding.is_some_and(|binding| {
                    expiry(&subkey.key, binding).is_none() && serves(&subkey.key, binding.key_flags())
                })
        });
        let mut parts: Vec<_> = subkeys.map(|subkey| Part::Sub(&subkey.key)).collect();
        parts.sort_by_key(|part| std::cmp::Reverse(part.key().created_at()));
        parts.extend(
            serves(primary_key, own.map(Signature::key_flags).unwrap_or_default())
                .then_some(Part::Primary(primary_key)),
        );
        let wanted = if purpose == Purpose::Signing { "signing" } else { "encryption" };
        Some(parts)
            .filter(|parts| !parts.is_empty())
            .ok_or(format!("the key {id} has no {wanted} key that is still valid"))
    }
}

impl Private {
    pub fn read(name: &str, setup: &Setup) -> Option<Result<Arc<Private>, String>> {
        let written = find(name, setup)?;
        let passphrase = written.passphrase.as_ref().map_or("", |secret| secret.expose());
        read_key(private_key(&written.private_key, name, setup)?, setup, |armored| {
            let id = digest(&SHA256, [armored, "\0", passphrase].concat().as_bytes()).as_ref().to_vec();
            if let Some(known) = UNLOCKED.lock().get(&id) {
                return Ok(known.clone());
            }
            let private = Arc::new(Private::unlock(name, armored, passphrase)?);
            let mut unlocked = UNLOCKED.lock();
            if unlocked.len() >= MOST_UNLOCKED {
                unlocked.retain(|_, key| Arc::strong_count(key) > 1);
            }
            unlocked.insert(id, private.clone());
            Ok(private)
        })
    }

    /// A primary key that is kept offline stays locked.
    fn unlock(name: &str, armored: &str, passphrase: &str) -> Result<Private, String> {
        let (mut key, _) = SignedSecretKey::from_string(armored).map_err(|_| {
            format!("the `private_key` of `{name}` is not what `gpg --armor --export-secret-keys` writes")
        })?;
        let password = Password::from(passphrase);
        let mut opened = key.primary_key.remove_password(&password).is_ok();
        for subkey in &mut key.secret_subkeys {
            opened |= subkey.key.remove_password(&password).is_ok();
        }
        if !opened {
            return Err(format!("the `passphrase` of `{name}` is missing or does not open its private key"));
        }
        Ok(Private { public: Public::vouched(key.to_public_key()), key })
    }

    pub fn signing_key(&self, now: Timestamp) -> Result<&dyn SigningKey, String> {
        let subkeys = self.key.secret_subkeys.iter().map(|subkey| &subkey.key as &dyn SigningKey);
        let secrets = subkeys.chain([&self.key.primary_key as &dyn SigningKey]);
        let secret_of = |part: &Part| secrets.clone().find(|secret| secret.fingerprint() == part.key().fingerprint());
        self.public
            .parts(Purpose::Signing, now)?
            .iter()
            .find_map(secret_of)
            .ok_or("the private key has no signing key".into())
    }
}

impl<'a> Part<'a> {
    pub fn key(self) -> &'a dyn VerifyingKey {
        match self {
            Part::Primary(key) => key,
            Part::Sub(key) => key,
        }
    }
}
