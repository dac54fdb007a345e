//! `smime_encode`. The `cms` crate gives the structures of RFC 5652, and aws-lc the cryptography.

use aws_lc_rs::cipher::{AES_256, PaddedBlockEncryptingKey, UnboundCipherKey};
use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{Pkcs1PublicEncryptingKey, PublicEncryptingKey};
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use cms::cert::{CertificateChoices, IssuerAndSerialNumber};
use cms::content_info::{CmsVersion, ContentInfo};
use cms::enveloped_data::{
    EncryptedContentInfo, EnvelopedData, KeyTransRecipientInfo, RecipientIdentifier, RecipientInfo, RecipientInfos,
};
use cms::signed_data::{
    CertificateSet, EncapsulatedContentInfo, SignedData, SignerIdentifier, SignerInfo, SignerInfos,
};
use der::asn1::{ObjectIdentifier, OctetString, SetOfVec};
use der::{Any, Decode, Encode};
use indexmap::IndexMap;
use model::Setup;
use model::document::{Authentication, Text};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};
use schemars::JsonSchema;
use serde::Deserialize;
use x509_cert::Certificate;
use x509_cert::attr::Attribute;
use x509_cert::spki::AlgorithmIdentifierOwned;

use super::mime::{self, Writer};
use super::{Component, Emitted, private_key, read_key};
use crate::View;

const DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.1");
const SIGNED_DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.2");
const ENVELOPED_DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.3");
const CONTENT_TYPE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.3");
const MESSAGE_DIGEST: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.4");
const SIGNING_TIME: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.5");
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const SHA_256: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.1");
const AES_256_CBC: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.1.42");

/// Makes the body an S/MIME message: signed (RSA with SHA-256, as `multipart/signed`), encrypted (AES-256-CBC), or
/// first signed and then encrypted. It needs no `mime_encode` before it. An expired certificate is an error.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// An authentication of type `certificate`, with its private key, to sign with.
    sign: Option<String>,
    /// An authentication of type `certificate` that holds the recipient's.
    encrypt: Option<String>,
    /// A template. If left out, the body's own.
    content_type: Option<Text>,
    /// A template. With it, the body is an attachment of that name.
    file_name: Option<Text>,
    /// More headers, such as `Subject`, as templates. They are neither signed nor encrypted.
    #[serde(default)]
    headers: IndexMap<String, Text>,
}

type Failed = Box<dyn std::error::Error>;

struct Signer {
    /// Its own first.
    chain: Vec<Certificate>,
    key: RsaKeyPair,
}

pub(super) fn build(config: Config, setup: &Setup) -> Option<Component> {
    if config.sign.is_none() && config.encrypt.is_none() {
        setup.problem("give `sign`, `encrypt` or both");
    }
    let writer = Writer::new(&config.content_type, &config.file_name, &config.headers, setup);
    let signer = config.sign.map(|name| read_signer(&name, &setup.at("sign")));
    let recipient = config.encrypt.map(|name| Some(read_chain(&name, &setup.at("encrypt"))?.0));
    let (signer, recipient) = (signer.flatten(), recipient.flatten());
    let apply = move |view: &View| {
        let mut entity = writer.entity(view)?;
        if let Some(signer) = &signer {
            entity =
                signer.as_ref()?.sign(&entity, view.around.now).map_err(|error| format!("signing failed: {error}"))?;
        }
        if let Some(chain) = &recipient {
            entity = encrypt(entity, &chain.as_ref()?[0], view.around.now)
                .map_err(|error| format!("encrypting failed: {error}"))?;
        }
        Ok(Emitted::bytes(writer.heading(view)? + &entity, Some(mime::MESSAGE)))
    };
    Some(Component::new(apply).slow())
}

type Chain = Result<Vec<Certificate>, String>;

fn read_chain<'a>(name: &str, setup: &Setup<'a>) -> Option<(Chain, &'a Option<model::document::Secret>)> {
    let Authentication::Certificate { certificate, private_key } = setup.authentication(name)? else {
        return setup.check(Err(format!("`{name}` is not of type `certificate`")));
    };
    let chain = read_key(certificate, setup, |pem| {
        let parse = |block: Result<CertificateDer, _>| Certificate::from_der(&block.ok()?).ok();
        let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem.as_bytes()).map(parse).collect();
        match chain.as_deref() {
            Some([own, ..]) if own.tbs_certificate.subject_public_key_info.algorithm.oid == RSA => {
                Ok(chain.unwrap_or_default())
            }
            Some([_, ..]) => Err(format!("the certificate of `{name}` is not for an RSA key")),
            _ => Err(format!(
                "the `certificate` of `{name}` is not in PEM, which starts with -----BEGIN CERTIFICATE-----"
            )),
        }
    })?;
    Some((chain, private_key))
}

fn read_signer(name: &str, setup: &Setup) -> Option<Result<Signer, String>> {
    let (chain, key) = read_chain(name, setup)?;
    let key = read_key(private_key(key, name, setup)?, setup, |pem| {
        let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            _ => None,
        };
        let key = key.ok_or(format!(
            "the `private_key` of `{name}` is not an unencrypted RSA key of 2048 bits or more in PEM"
        ))?;
        let public =
            chain.as_ref().map(|chain| chain[0].tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes());
        match public.is_ok_and(|public| public != key.public_key().as_ref()) {
            true => Err(format!("the `private_key` of `{name}` does not belong to its first certificate")),
            false => Ok(key),
        }
    })?;
    Some(chain.and_then(|chain| Ok(Signer { chain, key: key? })))
}

impl Signer {
    fn sign(&self, entity: &str, now: jiff::Timestamp) -> Result<String, Failed> {
        let hash = digest(&SHA256, entity.as_bytes());
        let attribute = |oid, value: Any| Ok::<_, der::Error>(Attribute { oid, values: vec![value].try_into()? });
        let time = der::asn1::UtcTime::from_unix_duration(std::time::Duration::from_secs(now.as_second().try_into()?))?;
        let attributes = SetOfVec::try_from(vec![
            attribute(CONTENT_TYPE, Any::encode_from(&DATA)?)?,
            attribute(SIGNING_TIME, Any::encode_from(&time)?)?,
            attribute(MESSAGE_DIGEST, Any::encode_from(&OctetString::new(hash.as_ref())?)?)?,
        ])?;
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), &attributes.to_der()?, &mut signature)?;
        let signer = SignerInfo {
            version: CmsVersion::V1,
            sid: SignerIdentifier::IssuerAndSerialNumber(identify(&self.chain[0], now)?),
            digest_alg: algorithm(SHA_256, None),
            signed_attrs: Some(attributes),
            signature_algorithm: algorithm(RSA, Some(Any::null())),
            signature: OctetString::new(signature)?,
            unsigned_attrs: None,
        };
        let certificates: Vec<_> = self.chain.iter().cloned().map(CertificateChoices::Certificate).collect();
        let signed = SignedData {
            version: CmsVersion::V1,
            digest_algorithms: vec![algorithm(SHA_256, None)].try_into()?,
            encap_content_info: EncapsulatedContentInfo { econtent_type: DATA, econtent: None },
            certificates: Some(CertificateSet(certificates.try_into()?)),
            crls: None,
            signer_infos: SignerInfos(vec![signer].try_into()?),
        };
        let signed = ContentInfo { content_type: SIGNED_DATA, content: Any::encode_from(&signed)? }.to_der()?;
        let signature = mime::entity("application/pkcs7-signature; name=\"smime.p7s\"", Some("smime.p7s"), &signed);
        // Made of the hash, it cannot be in what was hashed.
        let boundary: String = hash.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(format!(
            "Content-Type: multipart/signed; protocol=\"application/pkcs7-signature\"; micalg=sha-256;\r\n boundary=\"{boundary}\"\r\n\r\n--{boundary}\r\n{entity}\r\n--{boundary}\r\n{signature}\r\n--{boundary}--\r\n"
        ))
    }
}

fn encrypt(entity: String, recipient: &Certificate, now: jiff::Timestamp) -> Result<String, Failed> {
    let (mut secret, mut content) = ([0; 32], entity.into_bytes());
    aws_lc_rs::rand::fill(&mut secret)?;
    let context =
        PaddedBlockEncryptingKey::cbc_pkcs7(UnboundCipherKey::new(&AES_256, &secret)?)?.encrypt(&mut content)?;
    let iv = OctetString::new(<&[u8]>::try_from(&context)?)?;
    let public = PublicEncryptingKey::from_der(&recipient.tbs_certificate.subject_public_key_info.to_der()?)?;
    let public = Pkcs1PublicEncryptingKey::new(public)?;
    let mut wrapped = vec![0; public.ciphertext_size()];
    let recipient = RecipientInfo::Ktri(KeyTransRecipientInfo {
        version: CmsVersion::V0,
        rid: RecipientIdentifier::IssuerAndSerialNumber(identify(recipient, now)?),
        key_enc_alg: algorithm(RSA, Some(Any::null())),
        enc_key: OctetString::new(&*public.encrypt(&secret, &mut wrapped)?)?,
    });
    let enveloped = EnvelopedData {
        version: CmsVersion::V0,
        originator_info: None,
        recip_infos: RecipientInfos(vec![recipient].try_into()?),
        encrypted_content: EncryptedContentInfo {
            content_type: DATA,
            content_enc_alg: algorithm(AES_256_CBC, Some(Any::encode_from(&iv)?)),
            encrypted_content: Some(OctetString::new(content)?),
        },
        unprotected_attrs: None,
    };
    let enveloped = ContentInfo { content_type: ENVELOPED_DATA, content: Any::encode_from(&enveloped)? }.to_der()?;
    let content_type = "application/pkcs7-mime; smime-type=enveloped-data; name=\"smime.p7m\"";
    Ok(mime::entity(content_type, Some("smime.p7m"), &enveloped))
}

fn identify(certificate: &Certificate, now: jiff::Timestamp) -> Result<IssuerAndSerialNumber, String> {
    let fields = &certificate.tbs_certificate;
    if (fields.validity.not_after.to_unix_duration().as_secs() as i64) < now.as_second() {
        return Err(format!("the certificate of {} expired on {}", fields.subject, fields.validity.not_after));
    }
    Ok(IssuerAndSerialNumber { issuer: fields.issuer.clone(), serial_number: fields.serial_number.clone() })
}

fn algorithm(oid: ObjectIdentifier, parameters: Option<Any>) -> AlgorithmIdentifierOwned {
    AlgorithmIdentifierOwned { oid, parameters }
}
