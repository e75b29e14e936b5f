//! verger beside bare Claude Code and two other supervisors, each in a container of the same make, sample by sample.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;
use verger::scripted::{Model, Reply, Request};

use crate::bare::{Bare, Session};
use crate::footprint::mebibytes;
use crate::latency::{SETTLE, timed_call};
use crate::report::{Report, Samples};
use crate::support::{PATIENCE, Team, Victim, finish};

const NAMES: [&str; 4] = ["bare", "verger", "Agent SDK", "hcom"];
const BARE: usize = 0;
const OURS: usize = 1;
const SDK: usize = 2;
const HCOM: usize = 3;
/// Each has new processes, since two Claude Codes that do the same work differ by more than some of what is measured.
const ROUNDS: usize = 5;
const SENDS: usize = 20;
const CALLS: usize = 50;

struct Field {
    /// Bare, the SDK and hcom.
    sessions: [Session; 3],
    _containers: [Bare; 3],
    team: Team,
}

pub fn side_by_side(report: &mut Report) {
    let [mut sends, mut calls] = [(); 2].map(|()| [(); 4].map(|()| Samples::default()));
    for round in 0..ROUNDS {
        let field = Field::start();
        let firsts = [BARE, OURS, SDK, HCOM].map(|side| field.turn(side).1);
        for sample in 0..SENDS * 4 {
            let side = (sample + sample / 4) % 4;
            sends[side].push(field.turn(side).0);
        }
        let mut requests = [BARE, OURS, SDK, HCOM].map(|side| field.send(side).1);
        for call in 0..CALLS {
            for side in (0..4).map(|turn| (turn + call) % 4) {
                // hcom's hooks go on working for a while.
                sleep(SETTLE / 4);
                calls[side].push(timed_call(field.model(side), &mut requests[side], call));
            }
        }
        requests.iter().for_each(|request| request.reply(Reply::text("Done.")));
        if round + 1 == ROUNDS {
            sizes(report, &firsts);
            memory(report, &field);
        }
    }

    NAMES
        .iter()
        .zip(&sends)
        .for_each(|(name, samples)| report.times(&format!("send to model request: {name}"), samples));
    let ratio = |side: usize| sends[OURS].median() / sends[side].median();
    report.target("  verger against bare", ratio(BARE), "x", 1.5);
    report.figure("  against the SDK, which stores nothing", ratio(SDK), "x");
    report.target("  against hcom", ratio(HCOM), "x", 0.333);

    NAMES.iter().zip(&calls).for_each(|(name, samples)| report.times(&format!("a tool call: {name}"), samples));
    let added = |side: usize| calls[side].above(&calls[BARE]);
    report.target("  added by verger", added(OURS), "ms", 1.0);
    [SDK, HCOM].iter().for_each(|&side| report.figure(&format!("  added by {}", NAMES[side]), added(side), "ms"));
    report.target("  verger's against hcom's", added(OURS) / added(HCOM), "x", 0.1);
}

/// hcom's are in the conversation, and part of them are those of the terminal mode that it drives.
fn sizes(report: &mut Report, firsts: &[Request; 4]) {
    let size = |request: &Request| {
        (request.system_prompt().len() + request.json()["tools"].to_string().len() + request.conversation().len())
            as f64
    };
    for side in [OURS, SDK, HCOM] {
        report.figure(
            &format!("bytes added to the first request: {}", NAMES[side]),
            size(&firsts[side]) - size(&firsts[BARE]),
            "",
        );
    }
}

fn memory(report: &mut Report, field: &Field) {
    sleep(Duration::from_secs(3));
    let daemon = || mebibytes(&field.team.status()["pid"], "Rss");
    let [bare, sdk, hcom] = field.sessions.each_ref().map(|session| tree_rss(session.pid));
    let ours = daemon() + tree_rss(field.team.pid(Victim::Container).unwrap().as_raw_pid() as u32);
    for (name, rss) in NAMES.iter().zip([bare, ours, sdk, hcom]) {
        report.figure(&format!("RSS of an idle agent, awake: {name}"), rss, "MiB");
    }
    field.team.edit("agents/dev/agent.toml", "session.sleep_after = \"0s\"");
    field.team.await_state("asleep");
    sleep(Duration::from_secs(1));
    report.target("  verger's, asleep", daemon(), "MiB", 8.0);
    report.target("  against the smaller peer, which has no sleep", daemon() / sdk.min(hcom), "x", 0.05);
}

fn tree_rss(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let children: String =
        threads.flat_map(|thread| fs::read_to_string(thread.unwrap().path().join("children"))).collect();
    mebibytes(&pid.into(), "Rss")
        + children.split_whitespace().map(|child| tree_rss(child.parse().unwrap())).sum::<f64>()
}

impl Field {
    fn start() -> Self {
        let team = Team::running("nudge.after_tool_calls = 1000");
        let mut containers = ["bare", "sdk", "hcom"].map(|name| Bare::named(&team, name, false));
        let sessions = [
            containers[0].start(),
            containers[1].start_peer(&["/opt/peers/bin/python", "-c", include_str!("../peers/sdk.py")]),
            containers[2].start_peer(&["sh", "-c", include_str!("../peers/hcom.sh"), "sh"]),
        ];
        Self { sessions, _containers: containers, team }
    }

    fn model(&self, side: usize) -> &Model {
        if side == OURS { &self.team.model } else { &self.sessions[side.saturating_sub(1)].model }
    }

    /// From the start of the command that sends, or where there is none from the write of a line.
    fn send(&self, side: usize) -> (Duration, Request) {
        let (mut command, started) = (self.team.command(&["send", "dev", "Hello."]), Instant::now());
        let sender = (side == OURS).then(|| command.spawn().unwrap());
        match side {
            BARE => self.sessions[0].say("Hello."),
            OURS => {}
            _ => self.sessions[side - 1].write("Hello."),
        }
        loop {
            let request = self.model(side).next(PATIENCE).unwrap_or_else(|| panic!("{} made no request", NAMES[side]));
            // In a terminal, Claude Code also asks for a title and the like.
            if request.json()["tools"].as_array().is_some_and(|tools| !tools.is_empty())
                && request.news().contains("Hello.")
            {
                sender.into_iter().for_each(|sender| assert_eq!(finish(sender).code, 0));
                return (request.received_at - started, request);
            }
            request.reply(Reply::text(&json!({ "title": "Hello" }).to_string()));
        }
    }

    fn turn(&self, side: usize) -> (Duration, Request) {
        let (time, request) = self.send(side);
        request.reply(Reply::text("Done."));
        while let Some(aside) = self.model(side).next(SETTLE * if side == HCOM { 4 } else { 1 }) {
            aside.reply(Reply::text("Done."));
        }
        (time, request)
    }
}
