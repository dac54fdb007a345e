//! `wharf runs`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Client, items, shown};
use crate::print;

#[derive(clap::Args)]
pub struct Flags {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    filter: Filter,
    /// The most runs to list.
    #[arg(long, default_value_t = 50)]
    limit: u32,
    /// Print the API's JSON.
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a run's whole flow as a tree of runs and steps.
    Show { id: String },
    /// Print the held or tracked body.
    Body { id: String },
    /// Say why each subscription matches the run's message or does not.
    Explain { id: String },
    /// Group the held runs by their cause.
    Causes(Filter),
    /// Resume one held run, or all that pass the filters.
    Resume {
        #[command(flatten)]
        target: Target,
        /// A file with the body to resume one run with.
        #[arg(long, value_name = "FILE", requires = "id")]
        body: Option<PathBuf>,
    },
    /// Give up one held run, or all that pass the filters.
    Terminate(Target),
    /// Send a finished run's message through its port again.
    Resend { id: String },
}

#[derive(clap::Args)]
struct Target {
    #[arg(required_unless_present = "application", conflicts_with = "Filter")]
    id: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// Do not ask before acting on several.
    #[arg(long, short)]
    yes: bool,
}

#[derive(clap::Args, serde::Serialize)]
struct Filter {
    #[arg(long, short, value_name = "NAME")]
    application: Option<String>,
    #[arg(long, value_name = "NAME")]
    port: Option<String>,
    /// One status, or several with commas.
    #[arg(long)]
    status: Option<String>,
    #[arg(long, value_name = "ID")]
    flow_id: Option<String>,
    #[arg(long, value_name = "NAME")]
    message_type: Option<String>,
    /// Started at or after this time, such as 2027-01-31T08:00:00Z.
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Started before this time.
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// As `wharf runs causes` prints it.
    #[arg(long)]
    cause: Option<String>,
    #[arg(long, value_name = "NAME=VALUE")]
    promoted: Vec<String>,
    #[arg(long, value_name = "NAME=VALUE")]
    variable: Vec<String>,
}

pub async fn run(client: &Client, flags: Flags) -> Result<()> {
    let lines = match flags.command {
        None => {
            let query = [flags.filter.query()?, vec![("limit".into(), flags.limit.to_string())]].concat();
            let page = client.json(Method::GET, &["runs"], &query, None).await?;
            let columns = ["id", "started_at", "application", "port", "status", "message_type", "promoted", "error"];
            if flags.json { vec![page.to_string()] } else { table(items(&page["items"]), &columns) }
        }
        Some(Command::Causes(filter)) => {
            let causes = client.json(Method::GET, &["runs", "causes"], &filter.query()?, None).await?;
            table(items(&causes["items"]), &["count", "application", "port", "status", "newest_run", "cause"])
        }
        Some(Command::Show { id }) => {
            tree(&client.get(&["flows", &shown(&client.get(&["runs", &id]).await?["flow_id"])]).await?)
        }
        Some(Command::Explain { id }) => explanation(&client.get(&["runs", &id, "explain"]).await?),
        Some(Command::Body { id }) => {
            return print(&client.bytes(Method::GET, &["runs", &id, "body"], &[], None).await?);
        }
        Some(Command::Resend { id }) => {
            vec![format!(
                "sent again as run {}",
                shown(&client.json(Method::POST, &["runs", &id, "resend"], &[], None).await?["id"])
            )]
        }
        Some(Command::Resume { target, body }) => {
            let edit = json!({"body": body.as_deref().map(crate::source::read_text).transpose()?});
            vec![format!("resumed {} run(s)", act(client, "resume", target, Some(&edit)).await?)]
        }
        Some(Command::Terminate(target)) => {
            vec![format!("terminated {} run(s)", act(client, "terminate", target, None).await?)]
        }
    };
    print((lines.join("\n") + "\n").as_bytes())
}

/// Returns how many runs it reached.
async fn act(client: &Client, action: &str, target: Target, body: Option<&Value>) -> Result<u64> {
    if let Some(id) = &target.id {
        return client.json(Method::POST, &["runs", id, action], &[], body).await.map(|_| 1);
    }
    let mut query = target.filter.query()?;
    let count = async |query: &[_]| {
        anyhow::Ok(client.json(Method::GET, &["runs", "count"], query, None).await?["count"].as_u64().unwrap_or(0))
    };
    // Runs that are held while the question is open must not be swept along.
    let newest = client.json(Method::GET, &["runs"], &[("limit".into(), "1".into())], None).await?;
    let newest = newest["items"][0]["id"].as_str().and_then(|id| id.parse::<model::Id>().ok()).unwrap_or_default();
    query.push(("next".into(), model::Id(newest.0 + 1).to_string()));
    let total = count(&query).await?;
    if total == 0 {
        return Ok(0);
    }
    if !target.yes && !confirm(&format!("{action} {total} run(s)"))? {
        bail!("this would {action} {total} run(s); nothing was done. Add --yes to go ahead");
    }
    let progress = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            count(&query).await.into_iter().for_each(|left| eprintln!("{} of {total}", total.saturating_sub(left)));
        }
    };
    let path = ["runs", action];
    tokio::select! {
        done = client.json(Method::POST, &path, &query, None) => Ok(done?["count"].as_u64().unwrap_or(0)),
        never = progress => never,
    }
}

fn confirm(question: &str) -> Result<bool> {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() {
        eprint!("{question}? [y/N] ");
        std::io::stdin().read_line(&mut answer)?;
    }
    Ok(matches!(answer.trim(), "y" | "Y" | "yes"))
}

impl Filter {
    fn query(&self) -> Result<Vec<(String, String)>> {
        let mut query = vec![];
        for (name, value) in json!(self).as_object().into_iter().flatten() {
            query.extend(value.as_str().map(|text| (name.clone(), text.to_owned())));
            for pair in items(value).iter().filter_map(Value::as_str) {
                let (key, text) = pair.split_once('=').with_context(|| format!("--{name} takes NAME=VALUE"))?;
                query.push((format!("{name}.{key}"), text.into()));
            }
        }
        Ok(query)
    }
}

fn table(rows: &[Value], columns: &[&str]) -> Vec<String> {
    let cell = |column: &str, value: &Value| match value {
        Value::Object(pairs) => {
            pairs.iter().map(|(name, value)| format!("{name}={:.24}", shown(value))).collect::<Vec<_>>().join(" ")
        }
        _ if column == "started_at" => format!("{:.19}Z", shown(value)),
        _ => shown(value),
    };
    let header = columns.iter().map(|column| column.to_uppercase()).collect();
    let cells = rows.iter().map(|row| columns.iter().map(|column| cell(column, &row[column])).collect());
    let lines: Vec<Vec<String>> = [header].into_iter().chain(cells).collect();
    let widths: Vec<_> =
        (0..columns.len()).map(|at| lines.iter().map(|line| line[at].chars().count()).max().unwrap_or(0)).collect();
    let padded = |line: &Vec<String>| {
        line.iter().zip(&widths).map(|(text, width)| format!("{text:width$}  ")).collect::<String>().trim_end().into()
    };
    lines.iter().map(padded).collect()
}

fn tree(flow: &Value) -> Vec<String> {
    let words = |of: &Value, keys: &[&str]| {
        keys.iter().map(|key| shown(&of[key])).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("  ")
    };
    let mut lines = vec![];
    for run in items(&flow["runs"]) {
        let indent = "    ".repeat(run["depth"].as_u64().unwrap_or(0).min(20) as usize);
        lines.push(format!("{indent}{}", words(run, &["port", "status", "id", "started_at"])));
        lines.extend(
            items(&run["steps"])
                .iter()
                .map(|step| format!("{indent}  - {}", words(step, &["stage", "message_type", "detail", "error"]))),
        );
    }
    lines.extend((flow["truncated"] == true).then(|| "The flow has more runs; list them with --flow-id.".into()));
    lines
}

fn explanation(explained: &Value) -> Vec<String> {
    let mut lines = Vec::from_iter(
        explained["error"].is_string().then(|| format!("It cannot be published: {}", shown(&explained["error"]))),
    );
    for subscription in items(&explained["subscriptions"]) {
        let group = if subscription["group"].is_string() {
            format!(" (in {})", shown(&subscription["group"]))
        } else {
            String::new()
        };
        lines.push(format!(
            "{}{group}: {}",
            shown(&subscription["port"]),
            if subscription["matched"] == true { "matches" } else { "does not match" }
        ));
        for clause in items(&subscription["clauses"]) {
            let result = if clause["result"].is_null() { &clause["error"] } else { &clause["result"] };
            lines.push(format!("  {}  ->  {}  {}", shown(&clause["text"]), shown(result), shown(&clause["values"])));
        }
    }
    lines.extend(items(&explained["hints"]).iter().map(|hint| format!("Hint: {}", shown(hint))));
    lines
}
