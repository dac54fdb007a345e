//! `pgp_decrypt`, `pgp_verify`, `pgp_encrypt` and `pgp_sign`.

mod keys;

use base64::prelude::{BASE64_STANDARD, Engine};
use model::Setup;
use model::document::Text;
use pgp::composed::{
    CleartextSignedMessage, DecryptionOptions, Deserializable, DetachedSignature, Encryption, Message, MessageBuilder,
    TheRing, VerificationResult,
};
use pgp::crypto::sym::SymmetricKeyAlgorithm;
use pgp::types::{Password, SigningKey};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Component, Emitted, flow_variable};
use crate::View;
use crate::formats::expand;
use keys::{Part, Private, Public, Purpose};

const MISMATCH: &str = "the signature is not by this key, or the message has been changed";

/// Decrypts an OpenPGP message, armored or binary.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Decrypt {
    /// An authentication of type `pgp` with our private key.
    authentication: String,
    /// An authentication with the sender's public key. The message must then be signed by it too, as with
    /// `gpg --sign --encrypt`.
    verify_with: Option<String>,
}

/// Checks the signature of a signed or clear-signed OpenPGP message, and passes on what was signed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Verify {
    /// An authentication of type `pgp` with the sender's public key.
    authentication: String,
    /// A template that gives a detached signature, armored or in Base64. The body is then the data itself.
    signature: Option<Text>,
}

/// Encrypts the body with AES-256, to the newest valid encryption key of the recipient.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Encrypt {
    /// An authentication of type `pgp` with the recipient's public key.
    authentication: String,
    /// An authentication with our private key, to sign in the same message as `gpg --sign --encrypt` does.
    sign_with: Option<String>,
    /// Write text and not binary. On if left out.
    armor: Option<bool>,
}

/// Makes the body a signed OpenPGP message.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Sign {
    /// An authentication of type `pgp` with our private key.
    authentication: String,
    /// Write text and not binary. On if left out.
    armor: Option<bool>,
    /// A variable that gets a detached signature: armored, or in Base64 with `armor: false`. The body is then not
    /// changed.
    variable: Option<String>,
}

pub(super) fn decrypt(config: Decrypt, setup: &Setup) -> Option<Component> {
    let sender = config.verify_with.and_then(|name| Public::read(&name, &setup.at("verify_with")));
    let private = Private::read(&config.authentication, &setup.at("authentication"))?;
    let apply = move |view: &View| {
        let (key, unlocked) = (&private.as_ref()?.key, Password::empty());
        let open = || {
            let message = Some(parse(view)?).filter(Message::is_encrypted).ok_or("the message is not encrypted")?;
            // GnuPG uses its own kind of AEAD for the keys that its newer versions make.
            let decrypt_options = DecryptionOptions::new().enable_gnupg_aead();
            let ring = TheRing {
                secret_keys: vec![key],
                key_passwords: vec![&unlocked],
                decrypt_options,
                ..TheRing::default()
            };
            match message.decrypt_the_ring(ring, true) {
                Ok((message, _)) => decompress(message),
                Err(pgp::errors::Error::MissingKey) => Err("the message is not encrypted to this key".into()),
                Err(error) => Err(format!("the message cannot be decrypted: {error}")),
            }
        };
        let (bytes, message) = expand(view.limits(), open)?;
        sender.iter().try_for_each(|sender| check_signature(&message, sender.as_ref()?, view))?;
        Ok(Emitted::bytes(bytes, None))
    };
    Some(Component::new(apply).slow())
}

pub(super) fn verify(config: Verify, setup: &Setup) -> Option<Component> {
    let signature = config.signature.map(|text| setup.at("signature").template(&text));
    let sender = Public::read(&config.authentication, &setup.at("authentication"))?;
    let apply = move |view: &View| {
        let (body, sender) = (view.message.body.bytes(), sender.as_ref()?);
        let signed_by = |verify: &dyn Fn(Part) -> bool| {
            sender
                .parts(Purpose::Signing, view.around.now)?
                .into_iter()
                .any(verify)
                .then_some(())
                .ok_or(MISMATCH.to_owned())
        };
        if let Some(template) = &signature {
            let detached = read_detached(&template.render(view, expr::Place::Setting)?)?;
            signed_by(&|part| match part {
                Part::Primary(key) => detached.verify(key, body).is_ok(),
                Part::Sub(key) => detached.verify(key, body).is_ok(),
            })?;
            return Ok(Emitted::unchanged(view));
        }
        if without_padding(body).starts_with(b"-----BEGIN PGP SIGNED MESSAGE") {
            let (message, _) = CleartextSignedMessage::from_armor(without_padding(body)).map_err(unreadable)?;
            signed_by(&|part| match part {
                Part::Primary(key) => message.verify(key).is_ok(),
                Part::Sub(key) => message.verify(key).is_ok(),
            })?;
            let text = message.signed_text();
            let text = if memchr::memmem::find(body, b"\r\n").is_some() {
                text + "\r\n"
            } else {
                text.replace("\r\n", "\n") + "\n"
            };
            return Ok(Emitted::bytes(text, None));
        }
        let hint = "if it was signed and encrypted in one, give `pgp_decrypt` a `verify_with`";
        let open = || match parse(view).map_err(|cause| format!("{cause}; {hint}"))? {
            message if message.is_encrypted() => Err(format!("the message is encrypted; {hint}")),
            message => decompress(message),
        };
        let (bytes, message) = expand(view.limits(), open)?;
        check_signature(&message, sender, view).map(|()| Emitted::bytes(bytes, None))
    };
    Some(Component::new(apply).slow())
}

pub(super) fn encrypt(config: Encrypt, setup: &Setup) -> Option<Component> {
    let signer = config.sign_with.and_then(|name| Private::read(&name, &setup.at("sign_with")));
    let recipient = Public::read(&config.authentication, &setup.at("authentication"))?;
    let apply = move |view: &View| {
        let (plain, rng) = (MessageBuilder::from_bytes("", view.message.body.bytes().clone()), &mut rand::rng());
        let mut builder = plain.seipd_v1(rng, SymmetricKeyAlgorithm::AES256);
        let addressed = match recipient.as_ref()?.parts(Purpose::Encryption, view.around.now)?[0] {
            Part::Primary(key) => builder.encrypt_to_key(rng, key),
            Part::Sub(key) => builder.encrypt_to_key(rng, key),
        };
        addressed.map_err(|error| format!("the key cannot be encrypted to: {error}"))?;
        write(builder, signer.as_ref().map(Result::as_deref).transpose()?, config.armor, view)
    };
    Some(Component::new(apply).slow())
}

pub(super) fn sign(config: Sign, setup: &Setup) -> Option<Component> {
    let variable = config.variable.map(|name| flow_variable(&name, &setup.at("variable")));
    let signer = Private::read(&config.authentication, &setup.at("authentication"))?;
    let apply = move |view: &View| {
        let (body, signer) = (view.message.body.bytes(), signer.as_deref()?);
        if variable.is_none() {
            return write(MessageBuilder::from_bytes("", body.clone()), Some(signer), config.armor, view);
        }
        let key = Box::new(signer.signing_key(view.around.now)?);
        let signed =
            DetachedSignature::sign_binary_data(&mut rand::rng(), &key, &Password::empty(), key.hash_alg(), &body[..]);
        let text = signed.and_then(|signature| match config.armor {
            Some(false) => pgp::ser::Serialize::to_bytes(&signature).map(|bytes| BASE64_STANDARD.encode(bytes)),
            _ => signature.to_armored_string(Default::default()),
        });
        let text = text.map_err(|error| format!("signing failed: {error}"))?;
        Ok(Emitted::unchanged(view).assigning(variable.as_ref(), Some(&text)))
    };
    Some(Component::new(apply).slow())
}

fn write<'a, E: Encryption>(
    mut builder: MessageBuilder<'a, pgp::composed::DummyReader, E>,
    signer: Option<&'a Private>,
    armor: Option<bool>,
    view: &View,
) -> Result<Emitted, String> {
    if let Some(key) = signer.map(|signer| signer.signing_key(view.around.now)).transpose()? {
        builder.sign(key, Password::empty(), key.hash_alg());
    }
    let (written, content_type) = match armor {
        Some(false) => (builder.to_vec(&mut rand::rng()), "application/octet-stream"),
        _ => (builder.to_armored_string(&mut rand::rng(), Default::default()).map(String::into_bytes), "text/plain"),
    };
    let written = written.map_err(|error| format!("the OpenPGP message cannot be written: {error}"))?;
    Ok(Emitted::bytes(written, Some(content_type.into())))
}

fn parse<'a>(view: &View<'a>) -> Result<Message<'a>, String> {
    let body = view.message.body.bytes();
    Message::from_reader(without_padding(body)).map(|(message, _)| message).map_err(unreadable)
}

/// Editors put these before armor. No packet starts with either.
fn without_padding(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start()
}

fn decompress(message: Message) -> Result<Message, String> {
    message.decompress().map_err(unreadable)
}

fn read_detached(text: &str) -> Result<DetachedSignature, String> {
    let bytes = BASE64_STANDARD.decode(text.trim()).unwrap_or_else(|_| text.into());
    let read = DetachedSignature::from_reader_single(&bytes[..]);
    read.map(|(signature, _)| signature).map_err(|_| "the signature is neither armored nor in Base64".into())
}

/// For a message that has been read to its end.
fn check_signature(message: &Message, sender: &Public, view: &View) -> Result<(), String> {
    if !message.is_signed() {
        return Err("the message is not signed".into());
    }
    let keys: Vec<_> = sender.parts(Purpose::Signing, view.around.now)?.into_iter().map(Part::key).collect();
    let results = message.verify_nested(&keys).map_err(unreadable)?;
    results.iter().any(|result| matches!(result, VerificationResult::Valid(_))).then_some(()).ok_or(MISMATCH.into())
}

fn unreadable(error: pgp::errors::Error) -> String {
    format!("the body is not a readable OpenPGP message: {}", error.to_string().chars().take(200).collect::<String>())
}
