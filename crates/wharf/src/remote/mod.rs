//! The commands that talk to a running server.

pub mod apply;
pub mod export;
pub mod runs;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::{Method, Url};
use serde_json::Value;

#[derive(clap::Args)]
pub struct Server {
    /// The server's admin API. The token is read from WHARF_TOKEN.
    #[arg(long, env = "WHARF_URL", default_value = "http://127.0.0.1:8080", global = true)]
    url: Url,
    /// A PEM file of certificates to trust, besides the system's.
    #[arg(long, env = "WHARF_CA_FILE", value_name = "FILE", global = true)]
    ca_file: Option<PathBuf>,
}

pub struct Client {
    http: reqwest::Client,
    base: Url,
    token: String,
}

/// What the server said in refusing a call.
#[derive(Debug)]
pub struct Refused {
    pub status: u16,
    pub body: Value,
}

impl Client {
    pub fn new(flags: &Server) -> Result<Client> {
        let token = ["WHARF_TOKEN", "WHARF_ADMIN_TOKEN"].into_iter().find_map(|name| std::env::var(name).ok());
        let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if let Some(file) = &flags.ca_file {
            http = http
                .tls_certs_merge(reqwest::Certificate::from_pem_bundle(crate::source::read_text(file)?.as_bytes())?);
        }
        Ok(Client {
            http: http.build()?,
            base: flags.url.clone(),
            token: token.context("set WHARF_TOKEN to an API token")?,
        })
    }

    /// `path` is below `/api/v1`.
    pub async fn bytes(
        &self,
        method: Method,
        path: &[&str],
        query: &[(String, String)],
        body: Option<&Value>,
    ) -> Result<Vec<u8>> {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("WHARF_URL must start with http:// or https://"))?
            .pop_if_empty()
            .extend(["api", "v1"])
            .extend(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let request = self
            .http
            .request(method, url)
            .bearer_auth(&self.token)
            .body(body.map(Value::to_string).unwrap_or_default());
        let response =
            request.send().await.with_context(|| format!("no answer from {}; is WHARF_URL right?", self.base))?;
        let (status, bytes) = (response.status(), response.bytes().await?);
        if !status.is_success() {
            bail!(Refused { status: status.as_u16(), body: serde_json::from_slice(&bytes).unwrap_or_default() });
        }
        Ok(bytes.into())
    }

    pub async fn json(
        &self,
        method: Method,
        path: &[&str],
        query: &[(String, String)],
        body: Option<&Value>,
    ) -> Result<Value> {
        serde_json::from_slice(&self.bytes(method, path, query, body).await?)
            .context("the answer is not from Wharf's admin API")
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.json(Method::GET, path, &[], None).await
    }
}

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the server answered {}: {}", self.status, shown(&self.body["detail"]))
    }
}

impl std::error::Error for Refused {}

/// A value for a terminal. Strangers' text must not be able to move the cursor or forge a line.
pub fn shown(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    text.chars()
        .flat_map(
            |character| if character.is_control() { character.escape_default().collect() } else { vec![character] },
        )
        .collect()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
