//! Every call: its path, who may make it, and whether it is audited.

use crate::access::Role::{Contributor, Operator, Viewer};
use crate::access::{Need, accounts, audit, login, oidc};
use crate::plumbing::Table;
use crate::{
    applications, artifacts, catalogue, explain, import, live, metrics, nodes, replay, revisions, runs, trials,
};

/// Anything but a `get` or an `ask` is audited, and so is any call that needs the `bodies` permission.
#[rustfmt::skip]
pub(crate) fn table() -> Table {
    let (public, login_only, administrator) = (Need::Nothing, Need::Login, Need::Administrator);
    let (view, operate, contribute) = (Need::Role(Viewer), Need::Role(Operator), Need::Role(Contributor));
    let mut api = Table::default();

    api.under("/auth", "Logging in");
    api.get("/methods", public, login::methods, "The ways to log in");
    api.ask("/login", public, login::log_in, "Logs in with a password, and sets the session cookie");
    api.get("/oidc", public, oidc::begin, "Sends a browser to the OpenID Connect provider");
    api.get("/oidc/callback", public, oidc::finish, "Where the provider sends the browser back");
    api.under("/api/v1", "Logging in");
    api.get("/session", login_only, login::current_session, "Who is calling, and with what rights");
    api.delete("/session", login_only, login::log_out, "Logs out");
    api.put("/session/password", login_only, login::change_password, "Changes one's own password, and ends one's other sessions");

    api.under("/api/v1", "Access");
    api.get("/users", administrator, accounts::list_users, "Lists the local users");
    api.put("/users/{name}", administrator, accounts::put_user, "Adds or changes a user");
    api.delete("/users/{name}", administrator, accounts::delete_user, "Removes a user");
    api.get("/tokens", administrator, accounts::list_tokens, "Lists the API tokens");
    api.post("/tokens/{name}", administrator, accounts::create_token, "Makes a token, which is shown only this once");
    api.delete("/tokens/{name}", administrator, accounts::revoke_token, "Revokes a token");
    api.get("/audit", administrator, audit::audit_log, "Reads the audit log, newest first");

    api.under("/api/v1", "Reference");
    api.get("/openapi.json", login_only, catalogue::openapi, "This document");
    api.get("/catalogue", login_only, catalogue::catalogue, "The JSON Schemas of the Application document, adapters and components");

    api.under("/api/v1/applications", "Applications");
    api.get("", login_only, applications::list_applications, "Lists the Applications that the caller may see");
    api.get("/{app}", view, applications::read_application, "The document, without its secrets");
    api.put("/{app}", contribute, applications::save_application, "Validates the document, saves it and puts it to work");
    api.delete("/{app}", administrator, applications::delete_application, "Deletes an Application that has no waiting or held run");
    api.ask("/{app}/check", contribute, applications::check_application, "Validates a document and says what a save would change");
    api.get("/{app}/ledger", view, applications::ledger, "How many runs there have ever been in each status");
    api.get("/{app}/ports", view, applications::list_ports, "Each port's state, health and ledger");
    api.post("/{app}/ports/{port}/start", operate, applications::start_port, "Starts a port");
    api.post("/{app}/ports/{port}/stop", operate, applications::stop_port, "Stops a port");
    api.get("/{app}/variables", view, applications::list_variables, "The values of the application variables");
    api.put("/{app}/variables/{name}", operate, applications::set_variable, "Sets an application variable");

    api.under("/api/v1", "Applications");
    api.ask("/import/biztalk", administrator, import::import_biztalk, "Converts BizTalk bindings and sources to Applications with a report, and saves nothing");

    api.under("/api/v1/applications/{app}/artifacts/{kind}", "Artifacts");
    api.get("", view, artifacts::list_artifacts, "Lists the artifacts of one kind, with where each is used");
    api.get("/{name}", view, artifacts::read_artifact, "One artifact, with where it is used");
    api.put("/{name}", contribute, artifacts::put_artifact, "Adds or replaces one artifact");
    api.delete("/{name}", contribute, artifacts::delete_artifact, "Removes an artifact that nothing uses");
    api.post("/{name}/rename", contribute, artifacts::rename_artifact, "Renames an artifact wherever it is used");

    api.under("/api/v1/applications/{app}/revisions", "Revisions");
    api.get("", view, revisions::list_revisions, "The history, newest first");
    api.get("/{number}", view, revisions::read_revision, "One revision's document");
    api.get("/{number}/diff", view, revisions::diff_revision, "What differs from the revision before, or from another");
    api.post("/{number}/rollback", contribute, revisions::roll_back, "Saves an old revision again as the newest");

    api.under("/api/v1/applications/{app}", "Trying things out");
    api.post("/test-connection", contribute, trials::test_connection, "Checks that a port can reach its source or destination");
    api.ask("/dry-run", contribute, trials::dry_run, "Takes a message through the Application and sends nothing");
    api.ask("/replay", Need::Bodies(Contributor), replay::replay, "Finds the tracked messages whose routes or outputs a draft would change");
    api.ask("/explain", view, explain::explain_message, "Judges a message by each subscription, clause by clause");

    api.under("/api/v1", "Tracking");
    api.get("/runs", login_only, runs::search_runs, "Searches the runs, newest first");
    api.get("/runs/causes", login_only, runs::held_causes, "Groups the held runs by their cause");
    api.get("/runs/count", login_only, runs::count_runs, "Counts the runs that resuming or terminating by this filter would reach");
    api.post("/runs/resume", operate, runs::resume_runs, "Resumes every held run of one Application that passes the filter");
    api.post("/runs/terminate", operate, runs::terminate_runs, "Terminates every held run, or with that status every waiting one, that passes the filter");
    api.get("/runs/{run}", view, runs::read_run, "One run with its steps");
    api.get("/runs/{run}/body", Need::Bodies(Viewer), runs::read_body, "The held or tracked body");
    api.get("/runs/{run}/explain", Need::Bodies(Viewer), explain::explain_run, "Judges a run's message by today's subscriptions");
    api.post("/runs/{run}/resume", operate, runs::resume_run, "Resumes a held run, optionally with an edited body");
    api.post("/runs/{run}/terminate", operate, runs::terminate_run, "Gives up a held or waiting run");
    api.post("/runs/{run}/resend", operate, runs::resend_run, "Sends a finished run's message through its port again");
    api.get("/flows/{flow}", login_only, runs::read_flow, "A flow as a tree of runs with their steps");

    api.under("/api/v1", "Monitoring");
    api.get("/traffic", login_only, live::traffic, "Throughput, failures and latency over time");
    api.get("/alerts", login_only, live::open_alerts, "The alerts that have started and not cleared");
    api.get("/nodes", login_only, nodes::list_nodes, "The servers that share the database");
    api.get("/events", login_only, live::events, "Each Application's ports, as server-sent events whenever they change");
    api.under("", "Monitoring");
    api.get("/metrics", login_only, metrics::metrics, "Prometheus metrics of the Applications that the caller may see");
    api
}
