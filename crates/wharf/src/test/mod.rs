//! `wharf test`.

mod cases;
mod compare;
mod judge;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use expr::Value;
use model::adapter::Payload;
use model::document::PortKind;
use model::{Location, Name, Problems, Values};
use stages::Revision;
use stages::dry_run::{DryRun, Report, Start};

use crate::config::{self, Config};
use crate::source::{Source, Unset};
use crate::yaml;
use cases::{Case, Cases};

#[derive(clap::Args)]
pub struct Flags {
    /// A YAML file, or a folder that holds application.yaml. The cases are in tests.yaml beside it.
    path: PathBuf,
    /// Another file of cases.
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Run only the cases whose names hold this text.
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// The server's TOML config, for its file_roots and limits.
    #[arg(long, env = "WHARF_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(flags: Flags) -> Result<()> {
    let config = Config::load(config::Flags { config: flags.config, ..Default::default() })?;
    let beside =
        if flags.path.is_dir() { flags.path.join("tests.yaml") } else { flags.path.with_file_name("tests.yaml") };
    let file = flags.cases.unwrap_or(beside);
    let (cases, lines) = read(&file)?;
    let environment = |name: &str| cases.environment.get(name).map(|text| text.0.clone()).or(std::env::var(name).ok());
    let revision = Source::read_with(&flags.path, Unset::StandIn, &environment)?.compile(&config)?;

    let (folder, mut passed, mut failed) = (file.with_file_name(""), 0, 0);
    let is_wanted = |case: &Case| flags.only.as_ref().is_none_or(|part| case.name.contains(part));
    for (position, case) in cases.cases.iter().enumerate().filter(|(_, case)| is_wanted(case)) {
        let judged =
            drive(case, &revision, &folder).and_then(|report| judge::differences(case, &report, &revision, &folder));
        let differences = judged.unwrap_or_else(|error| vec![format!("{error:#}")]);
        if differences.is_empty() {
            println!("ok      {}", case.name.0);
            passed += 1;
            continue;
        }
        println!("FAILED  {} ({}:{})", case.name.0, file.display(), lines.of(&Location::of(&["cases"]).at(position)));
        differences.iter().flat_map(|difference| difference.lines()).for_each(|line| println!("    {line}"));
        failed += 1;
    }
    match (passed, failed) {
        (0, 0) => bail!("{} has no case to run", file.display()),
        (_, 0) => println!("{passed} passed"),
        _ => bail!("{failed} failed, {passed} passed"),
    }
    Ok(())
}

fn read(file: &Path) -> Result<(Cases, yaml::Lines)> {
    let (mut document, lines) = yaml::read(file)?;
    cases::put_in_lists(&mut document);
    let problems = Problems::default();
    let cases = model::document::read_leniently(document, &Location::default(), &Default::default(), &problems);
    let describe = |problem: model::Problem| format!("{}:{}: {problem}", file.display(), lines.of(&problem.location));
    let problems: Vec<_> = problems.into_vec().into_iter().map(describe).collect();
    Ok((cases.filter(|_| problems.is_empty()).ok_or_else(|| anyhow!(problems.join("\n")))?, lines))
}

fn drive(case: &Case, revision: &Revision, folder: &Path) -> Result<Report> {
    check_names(case, revision)?;
    let is_shared = |name: &Name| revision.application_variables().any(|(shared, _)| shared == name);
    let variables = |shared: bool| -> Values {
        let of_scope = case.variables.iter().filter(|(name, _)| is_shared(name) == shared);
        of_scope.map(|(name, value)| (name.clone(), Value::from_json(value))).collect()
    };
    let (port, payload) = (case.port.clone(), case.payload(folder)?);
    let start = match (port, case.message_type.clone()) {
        (port, Some(message_type)) => Start::Published { message_type, payload, variables: variables(false), port },
        (Some(port), None) if variables(false).is_empty() => Start::Received { port, payload },
        (Some(_), None) => bail!("a received message starts a flow, so only application variables can be set for it"),
        (None, None) => {
            bail!("give the `port` that receives the message, or the `message_type` that it is published as")
        }
    };
    let mut replies = vec![];
    for (port, written) in &case.replies {
        replies.push((port, written.iter().map(|reply| reply.result(folder)).collect::<Result<Vec<_>>>()?));
    }
    let mut reply = |port: &stages::Port, _: &_| match replies.iter_mut().find(|(name, _)| **name == port.name) {
        // The last one answers all further sends.
        Some((_, left)) if left.len() > 1 => left.remove(0),
        found => found.and_then(|(_, left)| left.first().cloned()).unwrap_or(Ok(Payload::default())),
    };
    let usual = DryRun::new(revision);
    let dry_run =
        DryRun { variables: variables(true), now: case.now.unwrap_or(usual.now), most_runs: 100_000, ..usual };
    let report = dry_run.run(start, &mut reply).map_err(|cause| anyhow!(cause))?;
    if report.cut_short {
        bail!("the message led to more than {} runs", dry_run.most_runs);
    }
    Ok(report)
}

/// A misspelt name must not make a check pass.
fn check_names(case: &Case, revision: &Revision) -> Result<()> {
    let of_kind = |section: &str, name: &Name, what: &str, fits: fn(PortKind) -> bool| {
        let fitting = revision.ports.values().filter(|port| fits(port.kind)).map(|port| port.name.as_str());
        match fitting.clone().any(|known| known == name) {
            true => Ok(()),
            false => Err(anyhow!("`{section}`: `{name}` is not {what}; {}", model::suggest(name, fitting))),
        }
    };
    case.replies.keys().try_for_each(|name| of_kind("replies", name, "a send port", |kind| kind == PortKind::Send))?;
    case.expect
        .keys()
        .try_for_each(|name| of_kind("expect", name, "a subscriber", |kind| kind != PortKind::Receive))?;
    let expected = case.expect.values().flatten().flat_map(|expected| expected.variables.keys());
    match case.variables.keys().chain(expected).find(|name| !revision.has_variable(name)) {
        Some(name) => bail!("`{name}` is not a variable of this Application"),
        None => Ok(()),
    }
}
