//! Which ports and projects make up each Application.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::names::{Taken, label, nearness, stem};
use crate::sources::Sources;
use crate::xml::Element;

#[derive(Default)]
pub struct Plan<'a> {
    pub name: String,
    /// The binding file, if it has one.
    pub file: &'a str,
    pub binding: Element<'a>,
    /// Whether it is the first of its binding file, and so reports what the file holds besides ports.
    pub is_first: bool,
    /// Its `ReceivePort`, `SendPort` and `DistributionList` elements.
    pub members: Vec<Element<'a>>,
    pub projects: BTreeSet<usize>,
}

/// One for each application in each binding file, and one for each project that none of those uses.
pub fn plan(sources: &Sources) -> Vec<Plan<'_>> {
    let mut plans: Vec<_> =
        sources.bindings.iter().flat_map(|(file, root)| of_binding(file, Element::of(root), sources)).collect();
    let with_artifacts: BTreeSet<usize> = (sources.schemas.all.iter().map(|it| it.project))
        .chain(sources.maps.all.iter().map(|it| it.project))
        .chain(sources.pipelines.all.iter().map(|it| it.project))
        .chain(sources.orchestrations.all.iter().map(|it| it.project))
        .collect();
    let used: BTreeSet<usize> = plans.iter().flat_map(|plan| &plan.projects).copied().collect();
    let bound = plans.len();
    // Several files for one application are its environments.
    let is_one_application = bound > 0 && plans.iter().all(|plan| plan.name == plans[0].name);
    for project in with_artifacts.difference(&used).copied() {
        if is_one_application {
            plans[..bound].iter_mut().for_each(|plan| _ = plan.projects.insert(project));
        } else {
            plans.push(Plan {
                name: sources.projects[project].assembly.clone(),
                projects: [project].into(),
                ..Plan::default()
            });
        }
    }
    let mut taken = Taken::default();
    plans.iter_mut().for_each(|plan| plan.name = taken.claim(&label(&plan.name)));
    plans
}

fn of_binding<'a>(file: &'a str, binding: Element<'a>, sources: &Sources) -> Vec<Plan<'a>> {
    let modules: Vec<_> = binding.all("ModuleRefCollection/ModuleRef").iter().map(|it| it.attribute("Name")).collect();
    let stated = modules.iter().find_map(|name| name.strip_prefix("[Application:")?.strip_suffix(']'));
    let usual = stated.unwrap_or(stem(file));
    let mut applications = IndexMap::<String, Vec<Element>>::new();
    for path in [
        "ReceivePortCollection/ReceivePort",
        "SendPortCollection/SendPort",
        "DistributionListCollection/DistributionList",
    ] {
        for member in binding.all(path) {
            let name = Some(member.text("ApplicationName")).filter(|name| !name.is_empty() && !is_placeholder(name));
            applications.entry(name.unwrap_or(usual.into())).or_default().push(member);
        }
    }
    if applications.is_empty() {
        applications.insert(usual.into(), vec![]);
    }
    let nearest = |assembly: &&str| {
        let namesakes = sources.projects.iter().enumerate().filter(|(_, project)| project.assembly == *assembly);
        namesakes.max_by_key(|(_, project)| nearness(&project.folder, file)).map(|(position, _)| position)
    };
    let around = sources.projects.iter().enumerate().skip(1);
    let around = around.filter(|(_, project)| file.starts_with(&format!("{}/", project.folder))).map(|(at, _)| at);
    let listed: BTreeSet<usize> = modules.iter().filter_map(nearest).chain(around).collect();
    let plan = |(position, (name, members)): (usize, (String, Vec<Element<'a>>))| {
        let named = members.iter().flat_map(|member| member.descendants()).filter_map(|part| match part.name() {
            "Transform" => Some(sources.maps.all[sources.maps.find(part.attribute("FullName"), file)?].project),
            name if name.ends_with("Pipeline") => {
                Some(sources.pipelines.all[sources.pipelines.find(part.attribute("Name"), file)?].project)
            }
            _ => None,
        });
        let projects = named.chain(listed.iter().copied()).collect();
        Plan { name, file, binding, is_first: position == 0, members, projects }
    };
    applications.into_iter().enumerate().map(plan).collect()
}

/// Deployment tools fill in `$(Name)` and `${Name}` before BizTalk sees the file.
pub fn is_placeholder(text: &str) -> bool {
    text.contains("$(") || text.contains("${")
}
