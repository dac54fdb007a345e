//! The `wharf` command.

mod backup;
mod check;
mod config;
mod demo;
mod import;
mod remote;
mod schema;
mod serve;
mod source;
mod test;
mod transform;
mod yaml;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use remote::Client;
#[cfg(not(unix))]
use std::alloc::System as Allocator;
#[cfg(unix)]
use tikv_jemallocator::Jemalloc as Allocator;

/// A message is freed on another thread than it was made on, where jemalloc uses its memory again while it is still cached.
#[global_allocator]
static ALLOCATOR: stages::Metered<Allocator> = stages::Metered(Allocator);

/// Maps and scripts recurse. Only the part of a stack that is used takes memory.
const STACK_BYTES: usize = 16 << 20;

const EXAMPLES: &str = "Examples:
  wharf demo                            Try it, with sample traffic
  wharf check orders                    Validate orders/application.yaml
  wharf serve --apply orders            Run the server with that Application
  wharf apply orders --dry-run          See what saving it would change
  wharf runs --promoted Id=4711         Find what happened to a message
  wharf runs resume -a Orders           Resume all that is held
  wharf transform map.xsl order.xml     Try a map";

/// Wharf, an open enterprise service bus.
#[derive(Parser)]
#[command(name = "wharf", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server.
    Serve(Box<config::Flags>),
    /// Serve a ready example with sample traffic, and say what to try.
    Demo(demo::Flags),
    /// Copy the data folder into a new folder, whether or not the server is running.
    Backup(backup::Flags),
    /// Check a backup, and put it into a data folder that has no database.
    Restore(backup::Flags),
    /// Move a stopped server's database from its data folder to an empty PostgreSQL database.
    MigrateStore(config::Whereabouts),
    /// Validate an Application, and name the file and line of each problem.
    Check {
        /// A YAML file, or a folder that holds application.yaml.
        path: PathBuf,
        /// The server's TOML config, for its file_roots and limits.
        #[arg(long, env = "WHARF_CONFIG", value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Save an Application on a running server, and show what changed.
    Apply {
        /// A YAML file, or a folder that holds application.yaml.
        path: PathBuf,
        /// Show what would change, and save nothing.
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        server: remote::Server,
    },
    /// Write a running server's Application as YAML, without its secrets.
    Export {
        name: String,
        /// A folder for application.yaml, with maps, schemas and scripts as files. Without it, the YAML is printed.
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        server: remote::Server,
    },
    /// Convert another product's artifacts to Applications.
    #[command(subcommand)]
    Import(import::Command),
    /// Search a running server's runs, and resume, terminate or resend them.
    Runs {
        #[command(flatten)]
        runs: Box<remote::runs::Flags>,
        #[command(flatten)]
        server: remote::Server,
    },
    /// Give a local user a new password and print it. The server may be running.
    ResetPassword {
        #[arg(default_value = "admin")]
        user: String,
        #[command(flatten)]
        server: config::Whereabouts,
    },
    /// Print the admin API's OpenAPI document.
    Openapi,
    /// Print the JSON Schema of application.yaml, for an editor.
    Schema,
    /// Print a script that completes these commands in a shell.
    Completions { shell: clap_complete::Shell },
    /// Run an Application's own test cases, sending nothing.
    Test(test::Flags),
    /// Run one .xsl or .jq file and print the result.
    Transform(transform::Flags),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(flags) => config::Config::load(*flags).and_then(|config| on_runtime(serve::run(config))),
        Command::Demo(flags) => on_runtime(demo::run(flags)),
        Command::Backup(flags) => backup::back_up(flags),
        Command::Restore(flags) => backup::restore(flags),
        Command::MigrateStore(server) => on_runtime(backup::migrate_store(server)),
        Command::Check { path, config } => check::run(&path, config),
        Command::Apply { path, dry_run, server } => {
            on_runtime(async { remote::apply::run(&Client::new(&server)?, &path, dry_run).await })
        }
        Command::Export { name, out, server } => {
            on_runtime(async { remote::export::run(&Client::new(&server)?, &name, out.as_deref()).await })
        }
        Command::Import(command) => import::run(command),
        Command::Runs { runs, server } => on_runtime(async { remote::runs::run(&Client::new(&server)?, *runs).await }),
        Command::ResetPassword { user, server } => on_runtime(async {
            let records = bus::open_records(server.load()?.place()?).await?;
            println!("The password of {user} is now {}", admin::reset_password(&records, &user).await?);
            Ok(())
        }),
        Command::Openapi => print(format!("{:#}\n", admin::openapi())),
        Command::Schema => print(format!("{:#}\n", schema::document())),
        Command::Completions { shell } => {
            let mut script = vec![];
            clap_complete::generate(shell, &mut Cli::command(), "wharf", &mut script);
            print(script)
        }
        Command::Test(flags) => test::run(flags),
        Command::Transform(flags) => transform::run(flags),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

/// A pipe that closes early, as with `head`, is no error.
fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let written = std::io::stdout().write_all(text.as_ref());
    Ok(written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?)
}

fn on_runtime(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let filter = std::env::var("WHARF_LOG").unwrap_or_else(|_| "info,sqlx=warn".into());
    let colour = std::io::IsTerminal::is_terminal(&std::io::stderr());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    match std::env::var("WHARF_LOG_FORMAT").as_deref() {
        Ok("json") => log.json().flatten_event(true).init(),
        Ok("text") | Err(_) => log.with_ansi(colour).init(),
        Ok(_) => anyhow::bail!("WHARF_LOG_FORMAT is `text` or `json`"),
    }
    // Each connection is an open file, and the usual soft limit is only 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!("the limit on open files cannot be raised: {error}");
    }
    stages::set_long_work_runner(|work| tokio::task::block_in_place(work));
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let result = runtime.block_on(work);
    // Whatever is still running has outlasted the drain, and is stored.
    runtime.shutdown_background();
    result
}
