//! `wharf demo`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::{self, Config};
use crate::serve::{Server, stop_signal};

const APPLICATION: &str = include_str!("../../../config/demo/application.yaml");
const SAMPLE_ORDER: &str = include_str!("../../../config/demo/order.xml");
/// Posted at each start, so that there is something to mend: two orders that cannot be invoiced, and a return that
/// nothing subscribes to.
const TROUBLE: [(&str, &str); 3] = [
    ("orders", r#"{"id": "4711", "country": "NO", "quantity": "two", "total": 349.90}"#),
    ("orders", r#"{"id": "4712", "country": "DE", "quantity": "3 pcs", "total": 84.00}"#),
    ("returns", r#"{"id": "R-17", "order": "S-1001", "reason": "Damaged in transit"}"#),
];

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
    // Nobody learns this one. It only keeps the first start from printing a password that is replaced below.
    config.admin_password = Some(uuid::Uuid::new_v4().to_string());

    let stop = stop_signal()?;
    let server = Server::start(&config).await?;
    let password = admin::reset_password(&server.bus.records(), "admin").await?;
    let (dir, admin, http) = (dir.display(), &server.admin_url, &server.http_url);
    println!(
        r#"
Wharf is routing orders, and sample ones keep arriving.

  Open {admin} and log in as admin with the password {password} (each start makes a new one).

  In Tracking, find order 4711 and see why it failed. Then edit it and resume it.
  Under Suspended, a return is waiting for a subscription.

In another terminal, from this folder:

  Post an order:        curl {http}/orders -d '{{"id": "A-1", "country": "US", "total": 1250.00}}'
  Drop one as a file:   cp {dir}/order.xml {dir}/files/inbox/
  Ask and be answered:  curl {http}/quote -d '{{"id": "Q-1", "country": "NO", "total": 80}}'
  See where they went:  ls {dir}/files/*

Each start applies the rules in {dir}/application.yaml. Ctrl-C stops the server.
"#
    );
    tokio::select! {
        () = stop => {}
        failed = post_samples(http) => failed?,
    }
    server.stop().await;
    Ok(())
}

async fn post_samples(origin: &str) -> Result<()> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    let post = async |path: &str, body: String| {
        let request = client.post(format!("{origin}/{path}")).header("Content-Type", "application/json").body(body);
        if let Err(error) = request.send().await.and_then(reqwest::Response::error_for_status) {
            tracing::warn!("a sample message was not taken: {error}");
        }
    };
    for (path, body) in TROUBLE {
        post(path, body.into()).await;
    }
    for (number, country) in (1001_u64..).zip(["US", "NO", "CA", "DE", "FR"].into_iter().cycle()) {
        let (id, quantity, total) = (format!("S-{number}"), 1 + number % 4, number * 397 % 1500);
        let order = serde_json::json!({"id": id, "country": country, "quantity": quantity, "total": total});
        post("orders", order.to_string()).await;
        if number % 3 == 0 {
            post("quote", order.to_string()).await;
        }
        // The pace rises and falls, as real traffic does.
        tokio::time::sleep(Duration::from_secs_f64(0.7 + 0.45 * (number as f64 / 12.0).sin())).await;
    }
    Ok(())
}
