//! The server's settings. A flag beats its `WHARF_*` variable, which beats the TOML file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use adapters::TlsFiles;
use anyhow::{Context, Result};
use bus::Retention;
use bytesize::ByteSize;
use model::Limits;
use model::document::Period;
use serde::Deserialize;

#[derive(Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flags {
    /// A TOML file with these settings, and with limits and retention.
    #[arg(long, env = "WHARF_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    pub config: Option<PathBuf>,
    /// Where the database and the secret key are kept [default: ./wharf-data]
    #[arg(long, env = "WHARF_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// A PostgreSQL database to share with other nodes, as postgres://user@host/name [default: a file in the data folder]
    #[arg(long, env = "WHARF_DATABASE", value_name = "URL", hide_env_values = true)]
    pub database: Option<String>,
    /// The address of the admin API [default: 127.0.0.1:8080]
    #[arg(long, env = "WHARF_ADMIN_LISTEN", value_name = "ADDR")]
    pub admin_listen: Option<String>,
    /// The address of the HTTP receive ports [default: 127.0.0.1:8081]
    #[arg(long, env = "WHARF_HTTP_LISTEN", value_name = "ADDR")]
    pub http_listen: Option<String>,
    /// An Application to save at the start: a YAML file, or a folder that holds application.yaml. May be repeated.
    #[arg(long, env = "WHARF_APPLY", value_name = "PATH", value_delimiter = ',')]
    pub apply: Vec<PathBuf>,
    /// A folder under which file ports may work. May be repeated [default: ./files]
    #[arg(long = "file-root", env = "WHARF_FILE_ROOTS", value_name = "DIR", value_delimiter = ',')]
    pub file_roots: Vec<PathBuf>,
    #[arg(skip)]
    pub limits: WrittenLimits,
    #[arg(skip)]
    pub retention: WrittenRetention,
    #[arg(skip)]
    pub drain_timeout: Option<Period>,
    #[arg(skip)]
    pub admin_tls: Option<TlsFiles>,
    #[arg(skip)]
    pub http_tls: Option<TlsFiles>,
    #[arg(skip)]
    pub secure_cookies: bool,
    #[arg(skip)]
    pub public_http_url: Option<String>,
    #[arg(skip)]
    pub oidc: Option<admin::Oidc>,
}

/// For commands that work on a server's database.
#[derive(clap::Args)]
pub struct Whereabouts {
    /// The server's TOML config, for its data_dir and database.
    #[arg(long, env = "WHARF_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The server's data folder [default: ./wharf-data]
    #[arg(long, env = "WHARF_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The PostgreSQL database, as postgres://user@host/name
    #[arg(long, env = "WHARF_DATABASE", value_name = "URL", hide_env_values = true)]
    database: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenLimits {
    body: Option<ByteSize>,
    decompressed: Option<ByteSize>,
    nesting: Option<usize>,
    split_items: Option<u64>,
    run_time: Option<Period>,
    memory: Option<ByteSize>,
    disk_reserve: Option<ByteSize>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenRetention {
    age: Option<Period>,
    size: Option<ByteSize>,
}

pub struct Config {
    pub data_dir: PathBuf,
    pub database: Option<String>,
    pub admin_listen: String,
    pub http_listen: String,
    pub admin_tls: Option<TlsFiles>,
    pub http_tls: Option<TlsFiles>,
    pub apply: Vec<PathBuf>,
    pub file_roots: Vec<PathBuf>,
    pub limits: Limits,
    pub retention: Retention,
    pub drain_timeout: Duration,
    pub admin_token: Option<String>,
    pub admin_password: Option<String>,
    pub secure_cookies: bool,
    pub public_http_url: Option<String>,
    pub oidc: Option<admin::Oidc>,
}

impl Config {
    pub fn load(flags: Flags) -> Result<Config> {
        let file = flags.config.as_deref().map(read_file).transpose()?.unwrap_or_default();
        let first_of = |lists: [Vec<PathBuf>; 2]| lists.into_iter().find(|list| !list.is_empty());
        let file_roots = first_of([flags.file_roots, file.file_roots]).unwrap_or_else(|| vec!["files".into()]);
        let (limits, retention) = (Limits::default(), Retention::default());
        let size = |written: Option<ByteSize>, default: u64| written.map_or(default, |size| size.as_u64());
        let period = |written: Option<Period>, default: Duration| written.map_or(default, |period| period.0);
        Ok(Config {
            data_dir: flags.data_dir.or(file.data_dir).unwrap_or_else(|| "wharf-data".into()),
            database: flags.database.or(file.database).filter(|url| !url.is_empty()),
            admin_listen: flags.admin_listen.or(file.admin_listen).unwrap_or_else(|| "127.0.0.1:8080".into()),
            http_listen: flags.http_listen.or(file.http_listen).unwrap_or_else(|| "127.0.0.1:8081".into()),
            admin_tls: file.admin_tls,
            http_tls: file.http_tls,
            apply: first_of([flags.apply, file.apply]).unwrap_or_default(),
            file_roots: file_roots.iter().map(std::path::absolute).collect::<Result<_, _>>().context("`file_roots`")?,
            limits: Limits {
                body: size(file.limits.body, limits.body),
                decompressed: size(file.limits.decompressed, limits.decompressed),
                nesting: file.limits.nesting.unwrap_or(limits.nesting),
                split_items: file.limits.split_items.unwrap_or(limits.split_items),
                run_time: period(file.limits.run_time, limits.run_time),
                memory: size(file.limits.memory, limits.memory),
                disk_reserve: size(file.limits.disk_reserve, limits.disk_reserve),
            },
            retention: Retention {
                age: period(file.retention.age, retention.age),
                size: size(file.retention.size, retention.size),
            },
            drain_timeout: period(file.drain_timeout, Duration::from_secs(60)),
            admin_token: variable("WHARF_ADMIN_TOKEN"),
            admin_password: variable("WHARF_ADMIN_PASSWORD"),
            secure_cookies: file.secure_cookies || file.oidc.as_ref().is_some_and(admin::Oidc::is_secure),
            public_http_url: file.public_http_url,
            oidc: file.oidc.map(|oidc| oidc.with_secret(variable("WHARF_OIDC_CLIENT_SECRET"))),
        })
    }

    pub fn adapters(&self) -> (model::adapter::Catalogue, adapters::HttpPorts) {
        adapters::catalogue(adapters::Settings { file_roots: self.file_roots.clone() })
    }

    pub fn place(&self) -> Result<bus::Place> {
        let key = variable("WHARF_SECRET_KEY").map(|digits| digits.parse()).transpose().context("WHARF_SECRET_KEY")?;
        Ok(bus::Place { folder: self.data_dir.clone(), url: self.database.clone(), key })
    }
}

impl Whereabouts {
    pub fn load(self) -> Result<Config> {
        let Whereabouts { config, data_dir, database } = self;
        Config::load(Flags { config, data_dir, database, ..Default::default() })
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Paths in the file are relative to it.
fn read_file(path: &Path) -> Result<Flags> {
    let mut file: Flags =
        toml::from_str(&crate::source::read_text(path)?).with_context(|| path.display().to_string())?;
    let tls = file.admin_tls.iter_mut().chain(&mut file.http_tls);
    let pem_files = tls.flat_map(|tls| [&mut tls.certificate, &mut tls.key].into_iter().chain(&mut tls.client_ca));
    for written in file.data_dir.iter_mut().chain(&mut file.apply).chain(&mut file.file_roots).chain(pem_files) {
        *written = path.with_file_name("").join(&written);
    }
    Ok(file)
}
