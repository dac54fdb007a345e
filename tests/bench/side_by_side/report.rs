//! The tables, in Markdown.

use super::{Case, Figures, Mode, WORKS};

pub(super) fn print(all: &[Figures]) {
    println!("\n| Wharf against | geometric mean | lowest | highest | cases |\n|---|--:|--:|--:|--:|");
    let in_memory = |case: Case| Case { mode: Mode::InMemory, ..case };
    for (what, ratios) in [
        ("Camel, both durable", ratios(all, &[Mode::OneWay, Mode::TwoWay], "Camel", |case| case)),
        ("… one-way", ratios(all, &[Mode::OneWay], "Camel", |case| case)),
        ("… request-response", ratios(all, &[Mode::TwoWay], "Camel", |case| case)),
        ("Camel, both in memory", ratios(all, &[Mode::InMemory], "Camel", |case| case)),
        ("Camel in memory, Wharf durable", ratios(all, &[Mode::TwoWay], "Camel", in_memory)),
        ("Node-RED, both in memory", ratios(all, &[Mode::InMemory], "Node-RED", |case| case)),
        ("nginx, Wharf durable and routing on JSON", ratios(all, &[Mode::OneWay], "nginx", |case| case)),
    ] {
        let mut ratios: Vec<f64> = ratios.into_iter().map(|(_, ratio)| ratio).collect();
        ratios.sort_by(f64::total_cmp);
        if let Some((lowest, highest)) = ratios.first().zip(ratios.last()) {
            println!("| {what} | {:.2} | {lowest:.2} | {highest:.2} | {} |", geometric_mean(&ratios), ratios.len());
        }
    }

    for mode in [Mode::OneWay, Mode::TwoWay, Mode::InMemory] {
        let pairs: Vec<_> = pairs(all, &[mode], "Camel", |case| case).collect();
        let Some((wharf, camel)) = pairs.first() else { continue };
        let [ours, theirs] = [wharf, camel].map(|figures| figures.start_up.as_secs_f64());
        println!(
            "\n### {}\n\nStart-up: Wharf {ours:.2} s, Camel {theirs:.2} s. Each pair is Wharf / Camel.\n",
            mode.name()
        );
        println!(
            "| Work | KB | connections | messages/s | ratio | CPU µs | peak MB | at this rate | p50 ms | p99 ms | others |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|");
        for (wharf, camel) in pairs {
            let Case { work, kilobytes, connections, .. } = wharf.case;
            let both = |figure: fn(&Figures) -> f64| format!("{:.0} / {:.0}", figure(wharf), figure(camel));
            let latency = wharf.latency.zip(camel.latency).map_or("| |".into(), |(ours, theirs)| {
                format!("{:.0} | {:.1} / {:.1} | {:.1} / {:.1}", ours[0], ours[1], theirs[1], ours[2], theirs[2])
            });
            let of_case = || all.iter().filter(|figures| figures.case == wharf.case);
            let others = of_case().skip(2).map(|other| format!("{} {:.0}/s", other.engine, other.rate));
            let refusals =
                of_case().filter(|one| one.refused > 0).map(|one| format!("{} refused {}", one.engine, one.refused));
            println!(
                "| {work} | {kilobytes} | {connections} | {} | {:.2} | {} | {} | {latency} | {} |",
                both(|figures| figures.rate),
                wharf.rate / camel.rate,
                both(|figures| figures.cpu_micros),
                both(|figures| figures.peak_megabytes),
                others.chain(refusals).collect::<Vec<_>>().join(", "),
            );
        }
    }
}

/// Wharf's rate over the peer's, in each of the cases that every mode has.
pub(super) fn ratios(all: &[Figures], modes: &[Mode], peer: &str, peers_case: fn(Case) -> Case) -> Vec<(Case, f64)> {
    let usual = pairs(all, modes, peer, peers_case).filter(|(wharf, _)| WORKS.contains(&wharf.case.work));
    usual.map(|(wharf, peer)| (wharf.case, wharf.rate / peer.rate)).collect()
}

pub(super) fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn pairs<'a>(
    all: &'a [Figures],
    modes: &[Mode],
    peer: &str,
    peers_case: fn(Case) -> Case,
) -> impl Iterator<Item = (&'a Figures, &'a Figures)> {
    let ours = all.iter().filter(|figures| figures.engine == "Wharf" && modes.contains(&figures.case.mode));
    ours.filter_map(move |wharf| {
        Some((wharf, all.iter().find(|other| other.engine == peer && other.case == peers_case(wharf.case))?))
    })
}
