//! What supervision costs, beside bare Claude Code in the same container and the same run.
//! `scripts/bench` runs it; `docs/performance.md` has the method and the figures.
#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod bare;
mod board;
mod commands;
mod crowd;
mod footprint;
mod gateway;
mod knowledge;
mod latency;
mod peers;
mod report;
mod team;
mod views;

use std::process::ExitCode;

use report::Report;

type Part = fn(&mut Report);

const PARTS: [(&str, Part); 13] = [
    ("peers", peers::side_by_side),
    ("latency", latency::awake),
    ("wake", latency::waking),
    ("team", team::talk),
    ("gateway", gateway::model_and_proxy),
    ("soak", footprint::soak),
    ("idle", footprint::idle),
    ("commands", commands::small_and_large),
    ("recall", knowledge::recall),
    ("habits", knowledge::habits),
    ("board", board::small_and_large),
    ("views", views::large_team),
    ("crowd", crowd::on_one_server),
];

fn main() -> ExitCode {
    let mut report = Report::default();
    for name in std::env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        let (_, part) = PARTS.iter().find(|(part, _)| *part == name).unwrap_or_else(|| panic!("no such part: {name}"));
        println!("\n{name}");
        part(&mut report);
    }
    report.verdict()
}
