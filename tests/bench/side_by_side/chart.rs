//! The ratios as an SVG picture: a dot for each case, on a logarithmic scale.

use super::report::ratios;
use super::{Figures, Mode, WORKS};

const SIZES: [(usize, &str); 3] = [(1, "#1c7ed6"), (10, "#e8590c"), (100, "#5f3dc4")];

pub(super) fn draw(all: &[Figures]) -> String {
    let x = |ratio: f64| 200.0 + (ratio.log2() + 1.0) * 100.0;
    let text = |x: f64, y: usize, anchor: &str, words: &str| {
        format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
    };
    let mut parts = vec![text(450.0, 20, "middle", "Wharf's rate over Camel's, at 64 and 256 connections")];
    for ratio in [0.5, 1.0, 2.0, 4.0, 8.0, 16.0] {
        let colour = if ratio == 1.0 { "#212529" } else { "#dee2e6" };
        parts.push(format!(r#"<path d="M{} 54V490" stroke="{colour}"/>"#, x(ratio)));
        parts.push(text(x(ratio), 506, "middle", &format!("{ratio}×")));
    }
    for (number, (kilobytes, colour)) in SIZES.into_iter().enumerate() {
        let left = 350.0 + 80.0 * number as f64;
        parts.push(format!(r#"<circle cx="{left}" cy="37" r="4" fill="{colour}"/>"#));
        parts.push(text(left + 9.0, 41, "start", &format!("{kilobytes} KB")));
    }
    let modes = [
        (Mode::OneWay, "Durable, one-way"),
        (Mode::TwoWay, "Durable, request-response"),
        (Mode::InMemory, "In memory, request-response"),
    ];
    for (group, (mode, title)) in modes.into_iter().enumerate() {
        let top = 66 + 145 * group;
        parts.push(format!(r#"<g font-weight="bold">{}</g>"#, text(8.0, top, "start", title)));
        for (row, work) in WORKS.into_iter().enumerate() {
            let y = top + 20 * (row + 1);
            parts.push(text(180.0, y, "end", work));
            for (case, ratio) in
                ratios(all, &[mode], "Camel", |case| case).into_iter().filter(|(case, _)| case.work == work)
            {
                let colour = SIZES.iter().find(|(kilobytes, _)| *kilobytes == case.kilobytes).unwrap().1;
                parts.push(format!(
                    r#"<circle cx="{:.0}" cy="{}" r="4" fill="{colour}" opacity=".8"/>"#,
                    x(ratio),
                    y - 4
                ));
            }
        }
    }
    let open = r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 520" font-family="sans-serif" font-size="12"><rect width="740" height="520" fill="#fff"/>"##;
    format!("{open}\n{}\n</svg>\n", parts.join("\n"))
}
