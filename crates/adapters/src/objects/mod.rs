//! The `s3` and `azure_blob` adapters: the file engine on an object store.

mod store;

use expr::Place;
use model::Setup;
use model::adapter::{Kind, Receiver, Sender};
use model::document::{Authentication, Period, Secret};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::{Certificate, ClientOptions, RetryConfig};
use schemars::JsonSchema;
use serde::Deserialize;

use self::store::{Clients, Objects};
use crate::file::{self, FileReceive, FileSend};
use crate::parts::kind;
use crate::remote::CONNECT_TIMEOUT;
use crate::tls::Trust;

/// Objects in a bucket of Amazon S3, or of a store that speaks its protocol.
#[derive(Deserialize, JsonSchema)]
struct S3Config {
    /// The bucket, which must exist.
    bucket: String,
    /// The bucket's region.
    #[serde(default = "default_region")]
    region: String,
}

/// Blobs in a container of Azure Blob Storage.
#[derive(Deserialize, JsonSchema)]
struct AzureConfig {
    /// The container, which must exist.
    container: String,
}

#[derive(Deserialize, JsonSchema)]
struct AccessConfig {
    /// An `access_key` authentication. Credentials are never taken from the server's environment.
    authentication: String,
    /// The service's `https://` or `http://` address, unless it is Amazon's or Microsoft's usual one.
    endpoint: Option<String>,
    /// A `certificate` authentication that holds authorities to trust, besides the system's.
    ca: Option<String>,
    /// For one request, with its transfer.
    #[serde(default = "default_timeout")]
    timeout: Period,
}

struct Access {
    id: String,
    key: Secret,
    endpoint: Option<String>,
    ca: Option<String>,
    timeout: Period,
}

pub(crate) fn s3_receiver() -> Kind<dyn Receiver> {
    kind("s3", file::CONTEXT, |(bucket, access, files): (_, _, FileReceive), setup| {
        file::inbox("s3", s3(bucket, access, setup)?, files, true, setup)
    })
}

pub(crate) fn s3_sender() -> Kind<dyn Sender> {
    kind("s3", file::CONTEXT, |(bucket, access, files): (_, _, FileSend), setup| {
        file::outbox(s3(bucket, access, setup)?, files, setup)
    })
}

pub(crate) fn azure_receiver() -> Kind<dyn Receiver> {
    kind("azure_blob", file::CONTEXT, |(container, access, files): (_, _, FileReceive), setup| {
        file::inbox("azure_blob", azure(container, access, setup)?, files, true, setup)
    })
}

pub(crate) fn azure_sender() -> Kind<dyn Sender> {
    kind("azure_blob", file::CONTEXT, |(container, access, files): (_, _, FileSend), setup| {
        file::outbox(azure(container, access, setup)?, files, setup)
    })
}

fn s3(config: S3Config, access: AccessConfig, setup: &Setup) -> Option<Objects> {
    let (access, bucket, region) =
        (Access::new(access, setup), name("bucket", &config.bucket, setup), name("region", &config.region, setup));
    let (access, bucket, region) = (access?, bucket?, region?);
    Some(Objects::new(format!("s3://{bucket}"), false, move || {
        let builder = AmazonS3Builder::new()
            .with_bucket_name(&bucket)
            .with_region(&region)
            .with_access_key_id(&access.id)
            .with_secret_access_key(access.key.expose())
            .with_disable_bulk_delete(true)
            .with_client_options(access.options()?)
            .with_retry(retry());
        Clients::new(access.endpoint.iter().fold(builder, AmazonS3Builder::with_endpoint).build()?, &access.options()?)
    }))
}

fn azure(config: AzureConfig, access: AccessConfig, setup: &Setup) -> Option<Objects> {
    let (access, container) = Access::new(access, setup).zip(name("container", &config.container, setup))?;
    Some(Objects::new(format!("azure://{}/{container}", access.id), true, move || {
        let builder = MicrosoftAzureBuilder::new()
            .with_container_name(&container)
            .with_account(&access.id)
            .with_access_key(access.key.expose())
            .with_client_options(access.options()?)
            .with_retry(retry());
        let store = access.endpoint.iter().cloned().fold(builder, MicrosoftAzureBuilder::with_endpoint).build()?;
        Clients::new(store, &access.options()?)
    }))
}

impl Access {
    fn new(config: AccessConfig, setup: &Setup) -> Option<Access> {
        let (at_endpoint, at_key, name) = (setup.at("endpoint"), setup.at("authentication"), &config.authentication);
        let endpoint =
            config.endpoint.and_then(|text| at_endpoint.check(parse_endpoint(&at_endpoint.fixed(&text, Place::Url)?)));
        let ca = Trust::new(config.ca.as_deref(), None, setup).ca;
        let Authentication::AccessKey { id, key } = at_key.authentication(name)? else {
            return at_key.check(Err(format!("`{name}` must be an `access_key` authentication")));
        };
        // It goes into a header, on which the library would panic.
        if !id.bytes().all(|byte| byte.is_ascii_graphic()) {
            at_key.problem(format!("the `id` of `{name}` holds a space, a line break or an accent"));
        }
        Some(Access { id: id.0.clone(), key: key.clone(), endpoint, ca, timeout: config.timeout })
    }

    fn options(&self) -> object_store::Result<ClientOptions> {
        let authorities = self.ca.as_ref().map_or(Ok(vec![]), |ca| Certificate::from_pem_bundle(ca.as_bytes()))?;
        let is_plain = self.endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http:"));
        let options = ClientOptions::new()
            .with_timeout(self.timeout.0)
            .with_connect_timeout(CONNECT_TIMEOUT)
            .with_allow_http(is_plain);
        Ok(authorities.into_iter().fold(options, ClientOptions::with_root_certificate))
    }
}

/// The bus retries. The library's own retry of a write that did arrive would find the name taken, and make a second file.
fn retry() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

fn name(key: &str, text: &str, setup: &Setup) -> Option<String> {
    let (setup, is_allowed) = (setup.at(key), |c: char| c.is_ascii_alphanumeric() || "-._$".contains(c));
    let name = Some(setup.fixed(text, Place::Setting)?).filter(|name| !name.is_empty() && name.chars().all(is_allowed));
    setup.check(name.ok_or(format!("`{key}` is a plain name, with no scheme or slash")))
}

/// The text may hold a key, so an error leaves it out.
fn parse_endpoint(text: &str) -> Result<String, &'static str> {
    let is_plain = |url: &url::Url| {
        matches!(url.scheme(), "http" | "https") && !url.authority().contains('@') && url.query().is_none()
    };
    let url = url::Url::parse(text)
        .ok()
        .filter(is_plain)
        .ok_or("an endpoint is like https://host:port/path, with no login or query")?;
    Ok(url.as_str().trim_end_matches('/').into())
}

fn default_region() -> String {
    "us-east-1".into()
}

fn default_timeout() -> Period {
    Period::seconds(300)
}
