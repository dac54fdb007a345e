//! `wharf demo`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::{self, Config};
use crate::serve::{Server, stop_signal};

const APPLICATION: &str = include_str!("../../../config/demo/application.yaml");
const SAMPLE_ORDER: &str = include_str!("../../../config/demo/order.xml");
const TRAFFIC_PAUSE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Flags {
    /// The folder for the demo's Application, files and database.
    #[arg(long, value_name = "DIR", default_value = "wharf-demo")]
    dir: PathBuf,
    /// The address of the admin API [default: 127.0.0.1:8080]
    #[arg(long, env = "WHARF_ADMIN_LISTEN", value_name = "ADDR")]
    admin_listen: Option<String>,
    /// The address of the HTTP receive ports [default: 127.0.0.1:8081]
    #[arg(long, env = "WHARF_HTTP_LISTEN", value_name = "ADDR")]
    http_listen: Option<String>,
}

pub async fn run(flags: Flags) -> Result<()> {
    let Flags { dir, admin_listen, http_listen } = flags;
    let unusable = || format!("the folder {} cannot be written; choose another with --dir", dir.display());
    std::fs::create_dir_all(dir.join("files/inbox")).with_context(unusable)?;
    // Files that are there already may have been edited, and that is welcome.
    for (name, text) in [("application.yaml", APPLICATION), ("order.xml", SAMPLE_ORDER)] {
        if !dir.join(name).exists() {
            std::fs::write(dir.join(name), text).with_context(unusable)?;
        }
    }
    let (data_dir, apply, file_roots) = (Some(dir.join("data")), vec![dir.clone()], vec![dir.join("files")]);
    let mut config =
        Config::load(config::Flags { data_dir, admin_listen, http_listen, apply, file_roots, ..Default::default() })?;
    let token = match &config.admin_token {
        Some(_) => "$WHARF_ADMIN_TOKEN".to_owned(),
        None => config.admin_token.insert(uuid::Uuid::new_v4().simple().to_string()).clone(),
    };

    let stop = stop_signal()?;
    let server = Server::start(&config).await?;
    let (dir, admin, http) = (dir.display(), &server.admin_url, &server.http_url);
    println!(
        r#"
Wharf is routing orders. A sample one arrives every few seconds. In another terminal, from this folder:

  Post an order:        curl {http}/orders -d '{{"id": "A-1", "country": "US", "total": 1250.00}}'
  Drop one as a file:   cp {dir}/order.xml {dir}/files/inbox/
  Ask and be answered:  curl {http}/quote -d '{{"id": "Q-1", "country": "NO", "total": 80}}'

  See where they went:  ls {dir}/files/*
  Find one:             curl -H "Authorization: Bearer {token}" '{admin}/api/v1/runs?promoted.Id=A-1'
  Count them all:       curl -H "Authorization: Bearer {token}" {admin}/api/v1/applications/Orders/ledger

The rules are in {dir}/application.yaml. Ctrl-C stops the server.
"#
    );
    tokio::select! {
        () = stop => {}
        failed = post_samples(format!("{http}/orders")) => failed?,
    }
    server.stop().await;
    Ok(())
}

async fn post_samples(url: String) -> Result<()> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    for (number, country) in (1001_u64..).zip(["US", "NO", "CA", "DE", "FR"].into_iter().cycle()) {
        let order = serde_json::json!({"id": format!("S-{number}"), "country": country, "total": number * 397 % 1500});
        if let Err(error) = client.post(&url).json(&order).send().await.and_then(reqwest::Response::error_for_status) {
            tracing::warn!("a sample order was not taken: {error}");
        }
        tokio::time::sleep(TRAFFIC_PAUSE).await;
    }
    Ok(())
}
