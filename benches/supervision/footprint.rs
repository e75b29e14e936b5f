//! Memory, descriptors and wake-ups, read from /proc.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use verger::scripted::Reply;

use crate::report::Report;
use crate::support::{Team, Victim, tls};

const TURNS: usize = 5_000;
const TURNS_A_SESSION: usize = 100;
const AGENTS: usize = 100;
const QUIET: Duration = Duration::from_secs(60);

struct Reading {
    rss: f64,
    anonymous: f64,
    descriptors: f64,
}

pub fn soak(report: &mut Report) {
    let (team, api) = team_with_tls();
    team.write(
        "habits/h.toml",
        "[[habit]]\nname = \"h\"\ntool_patterns = [\"Read(**/pass*)\", \"Bash(git *)\"]\nreminder = \"r\"",
    );
    team.agent("dev", &format!("{api}\nbudget.daily_usd = 1000"));
    team.ok(&["start", "dev"]);
    // Nothing reads its output.
    let mut follower = team.spawn(&["logs", "dev", "-f"]);
    let pid = team.status()["pid"].clone();
    let mut readings = Vec::new();
    for turn in 1..=TURNS {
        let mut request = team.ask("Hello.");
        let call = match turn % 10 {
            1 => Some(Reply::tool("Read", json!({ "file_path": "/etc/passwd" }))),
            2 => Some(Reply::verger("remember", json!({ "text": format!("Fact number {turn} about the build.") }))),
            3 => Some(Reply::verger("recall", json!({ "query": "What about the build?" }))),
            _ => None,
        };
        if let Some(call) = call {
            request = team.step(&request, call);
        }

        if turn % TURNS_A_SESSION == 1 {
            request = team.step(&request, Reply::verger("handoff", json!({ "note": "A note." })));
        }
        team.end_turn(&request);
        if turn % (TURNS / 5) == 0 {
            sleep(Duration::from_secs(1));
            let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as f64;
            readings.push(Reading {
                rss: mebibytes(&pid, "Rss"),
                anonymous: mebibytes(&pid, "Anonymous"),
                descriptors,
            });
        }
    }
    let (first, last) = (&readings[0], &readings[4]);
    report.target("daemon RSS after 5,000 turns and 50 cycles, idle", last.rss, "MiB", 8.0);
    report.figure("  of which anonymous", last.anonymous, "MiB");
    report.figure("  the most at any thousandth turn", readings.iter().map(|one| one.rss).fold(0.0, f64::max), "MiB");
    report.target("  growth since turn 1,000", last.rss - first.rss, "MiB", 0.25);
    report.target("  the same of what is anonymous", last.anonymous - first.anonymous, "MiB", 0.25);
    report.target("  descriptors gained since turn 1,000", last.descriptors - first.descriptors, "", 0.0);

    let thinking = team.ask("Think.");
    report.figure("  in the middle of a turn", mebibytes(&pid, "Rss"), "MiB");
    team.end_turn(&thinking);
    let write = json!({ "file_path": "/workspace/large", "content": "a line of a large file\n".repeat(200_000) });
    team.end_turn(&team.step(&team.ask("Write."), Reply::tool("Write", write)));
    sleep(Duration::from_secs(1));
    report.target("  after a turn with a 5 MB request", mebibytes(&pid, "Rss"), "MiB", 8.0);
    let claude = team.pid(Victim::ClaudeCode).unwrap().as_raw_pid().into();
    report.figure("Claude Code's RSS then", mebibytes(&claude, "Rss"), "MiB");
    follower.kill().unwrap();
    follower.wait().unwrap();
}

pub fn idle(report: &mut Report) {
    let (team, api) = team_with_tls();
    team.configure("session.sleep_after = \"0s\"");
    let names: Vec<_> = (0..AGENTS).map(|number| format!("agent{number}")).collect();
    names.iter().for_each(|name| team.agent(name, &api));
    team.ok(&["start", "--all"]);
    for name in &names {
        team.ok(&["send", name, "Hello."]);
        team.request().reply(Reply::text("Done."));
    }
    let all_asleep = |agents: &Value| agents.as_array().unwrap().iter().all(|agent| agent["state"] == "asleep");
    let agents = crate::support::eventually(|| Some(team.json(&["status"])).filter(all_asleep));
    let pids: Vec<_> = agents.as_array().unwrap().iter().map(|agent| &agent["pid"]).collect();
    // Connection pools and name-lookup threads take this long to time out.
    sleep(QUIET);

    let switches = || pids.iter().map(|pid| context_switches(pid)).sum::<f64>();
    let before = switches();
    let model_calls = std::iter::from_fn(|| team.model.next(QUIET)).count();
    report.target("100 agents asleep after a turn each: model calls in 60 s", model_calls as f64, "", 0.0);
    report.target("  wake-ups of any daemon thread in 60 s", switches() - before, "", 0.0);
    let daemons: f64 = pids.iter().map(|pid| mebibytes(pid, "Pss")).sum();
    let podman = mebibytes(&team.pid(Victim::PodmanService).unwrap().as_raw_pid().into(), "Pss");
    report.figure("  PSS of the daemons", daemons, "MiB");
    report.target("  PSS with Podman's service", daemons + podman, "MiB", 300.0);
    report.target("  largest RSS", pids.iter().map(|pid| mebibytes(pid, "Rss")).fold(0.0, f64::max), "MiB", 8.0);
    report.times("  `verger status`", &crate::commands::time(|| drop(team.ok(&["status"]))));
}

/// A real daemon speaks TLS and holds the host's trust store, so these do too. Gives the setting for it.
fn team_with_tls() -> (Team, String) {
    let mut team = Team::new();
    let ((url, certificate), trusted) = (tls::in_front_of(team.model.address), team.scratch.path().join("trusted.pem"));
    fs::write(&trusted, fs::read_to_string("/etc/ssl/certs/ca-certificates.crt").unwrap() + &certificate).unwrap();
    team.env.push(("SSL_CERT_FILE", trusted));
    (team, format!("api.base_url = {url:?}"))
}

pub fn mebibytes(pid: &Value, field: &str) -> f64 {
    sum_of(&format!("/proc/{pid}/smaps_rollup"), |name| name == field) / 1024.0
}

fn context_switches(pid: &Value) -> f64 {
    let threads =
        fs::read_dir(format!("/proc/{pid}/task")).unwrap().map(|thread| thread.unwrap().path().join("status"));
    threads.map(|status| sum_of(status.to_str().unwrap(), |name| name.ends_with("ctxt_switches"))).sum()
}

fn sum_of(file: &str, is_wanted: impl Fn(&str) -> bool) -> f64 {
    let text = fs::read_to_string(file).unwrap();
    let fields = text.lines().filter_map(|line| line.split_once(':')).filter(|(name, _)| is_wanted(name));
    fields.map(|(_, value)| value.trim().trim_end_matches(" kB").parse::<f64>().unwrap()).sum()
}
