//! The `wharf` command.

mod backup;
mod check;
mod config;
mod demo;
mod serve;
mod source;
mod yaml;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Maps and scripts recurse. Only the part of a stack that is used takes memory.
const STACK_BYTES: usize = 16 << 20;

/// Wharf, an open enterprise service bus.
#[derive(Parser)]
#[command(version)]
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
    /// Validate an Application, and name the file and line of each problem.
    Check {
        /// A YAML file, or a folder that holds application.yaml.
        path: PathBuf,
        /// The server's TOML config, for its file_roots and limits.
        #[arg(long, env = "WHARF_CONFIG", value_name = "FILE")]
        config: Option<PathBuf>,
    },
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(flags) => config::Config::load(*flags).and_then(|config| on_runtime(serve::run(config))),
        Command::Demo(flags) => on_runtime(demo::run(flags)),
        Command::Backup(flags) => on_runtime(backup::back_up(flags)),
        Command::Restore(flags) => on_runtime(backup::restore(flags)),
        Command::Check { path, config } => check::run(&path, config),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn on_runtime(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let filter = std::env::var("WHARF_LOG").unwrap_or_else(|_| "info".into());
    let colour = std::io::IsTerminal::is_terminal(&std::io::stderr());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(colour)
        .with_writer(std::io::stderr)
        .init();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let result = runtime.block_on(work);
    // Whatever is still running has outlasted the drain, and is stored.
    runtime.shutdown_background();
    result
}
