//! Compiles the document and takes out whatever is refused, so that the rest can be saved.

use model::adapter::Catalogue;
use model::{Json, Limits, Problem};

use super::Builder;
use super::transport::stand_in;
use crate::report::Notes;

/// Taking out a schema can break a pipeline, and that a port. No chain is nearly this long.
const MOST_ROUNDS: usize = 12;

impl Builder<'_> {
    pub fn repair(&mut self, catalogue: &Catalogue, limits: &Limits) {
        let mut problems = vec![];
        for _ in 0..MOST_ROUNDS {
            problems = stages::compile(&self.document().into(), catalogue, limits).err().unwrap_or_default();
            if problems.is_empty() {
                return;
            }
            problems.iter().for_each(|problem| self.take_out(problem));
        }
        let obstacles = problems.iter().map(|problem| format!("It is not valid yet: {problem}.")).collect();
        self.report(
            ("application", ""),
            "Application",
            &self.plan.name,
            self.plan.file,
            Notes { obstacles, ..Notes::default() },
        );
    }

    fn take_out(&mut self, problem: &Problem) {
        let keys: Vec<&str> = problem.location.0.iter().map(String::as_str).collect();
        let [section, name, within @ ..] = &keys[..] else { return };
        let Some((&section, artifacts)) = self.sections.iter_mut().find(|(known, _)| *known == section) else { return };
        let remove = |holder: &mut Json, key: &str| drop(holder.as_object_mut().map(|it| it.shift_remove(key)));
        let Some(artifact) = artifacts.get_mut(*name) else { return };
        match (section, within) {
            ("ports" | "send_port_groups", [key @ ("subscription" | "response_subscription"), ..]) => {
                artifact[key] = "false".into()
            }
            ("ports", ["adapter", ..]) => {
                artifact["adapter"] = stand_in(name, artifact["type"] == "receive" && artifact["mode"] == "two_way")
            }
            ("ports", [leg @ ("solicit" | "response"), key, ..]) => remove(&mut artifact[leg], key),
            ("ports", [key, ..]) => remove(artifact, key),
            ("ports", []) => {}
            ("message_types", ["promotions", promotion, ..]) => remove(&mut artifact["promotions"], promotion),
            _ => drop(artifacts.shift_remove(*name)),
        }
        let reason = match within {
            [] | ["code"] => format!("It is left out: {}.", problem.message),
            _ => format!("Its `{}` is left out: {}.", within.join("."), problem.message),
        };
        if !self.lines.contains_key(&(section, name.to_string())) {
            self.report((section, name), "Part", &format!("{section}.{name}"), self.plan.file, Notes::default());
        }
        self.lines[&(section, name.to_string())].notes.block(reason);
    }
}
