//! verger beside bare Claude Code and two other supervisors, each in a container of the same make, sample by sample.

use std::collections::BTreeMap;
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

/// Each has new processes, since two Claude Codes that do the same work differ by more than some of what is measured.
const ROUNDS: usize = 5;
const SENDS: usize = 20;
const CALLS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Bare,
    Verger,
    Sdk,
    Hcom,
}

const SIDES: [Side; 4] = [Side::Bare, Side::Verger, Side::Sdk, Side::Hcom];

struct Field {
    /// Those of all but verger.
    sessions: BTreeMap<Side, Session>,
    _containers: [Bare; 3],
    team: Team,
}

pub fn side_by_side(report: &mut Report) {
    let [mut sends, mut calls] = [(); 2].map(|()| each(|_| Samples::default()));
    for round in 0..ROUNDS {
        let field = Field::start();
        let firsts = each(|side| field.turn(side).1);
        for side in (0..SENDS).flat_map(rotation) {
            sends.entry(side).or_default().push(field.turn(side).0);
        }
        let mut requests = each(|side| field.send(side).1);
        for call in 0..CALLS {
            for side in rotation(call) {
                // hcom's hooks go on working for a while.
                sleep(SETTLE / 4);
                let time = timed_call(field.model(side), requests.get_mut(&side).unwrap(), call);
                calls.entry(side).or_default().push(time);
            }
        }
        requests.values().for_each(|request| request.reply(Reply::text("Done.")));
        if round + 1 == ROUNDS {
            sizes(report, &firsts);
            memory(report, &field);
        }
    }

    sends.iter().for_each(|(side, samples)| report.times(&format!("send to model request: {}", side.name()), samples));
    let ratio = |side| sends[&Side::Verger].median() / sends[&side].median();
    report.target("  verger against bare", ratio(Side::Bare), "x", 1.5);
    report.figure("  against the SDK, which stores nothing", ratio(Side::Sdk), "x");
    report.target("  against hcom", ratio(Side::Hcom), "x", 0.333);

    calls.iter().for_each(|(side, samples)| report.times(&format!("a tool call: {}", side.name()), samples));
    let added = |side| calls[&side].above(&calls[&Side::Bare]);
    report.target("  added by verger", added(Side::Verger), "ms", 1.0);
    for peer in [Side::Sdk, Side::Hcom] {
        report.figure(&format!("  added by {}", peer.name()), added(peer), "ms");
    }
    report.target("  verger's against hcom's", added(Side::Verger) / added(Side::Hcom), "x", 0.1);
}

fn each<T>(make: impl Fn(Side) -> T) -> BTreeMap<Side, T> {
    SIDES.into_iter().map(|side| (side, make(side))).collect()
}

/// No side always comes first.
fn rotation(turn: usize) -> impl Iterator<Item = Side> {
    SIDES.into_iter().cycle().skip(turn).take(SIDES.len())
}

/// hcom's are in the conversation, and part of them are those of the terminal mode that it drives.
fn sizes(report: &mut Report, firsts: &BTreeMap<Side, Request>) {
    let size = |side| {
        let request: &Request = &firsts[&side];
        (request.system_prompt().len() + request.json()["tools"].to_string().len() + request.conversation().len())
            as f64
    };
    for side in [Side::Verger, Side::Sdk, Side::Hcom] {
        report.figure(&format!("bytes added to the first request: {}", side.name()), size(side) - size(Side::Bare), "");
    }
}

fn memory(report: &mut Report, field: &Field) {
    sleep(Duration::from_secs(3));
    let daemon = || mebibytes(&field.team.status()["pid"], "Rss");
    let awake = each(|side| match field.sessions.get(&side) {
        Some(session) => tree_rss(session.pid),
        None => daemon() + tree_rss(field.team.pid(Victim::Container).unwrap().as_raw_pid() as u32),
    });
    for (side, rss) in &awake {
        report.figure(&format!("RSS of an idle agent, awake: {}", side.name()), *rss, "MiB");
    }
    field.team.edit("agents/dev/agent.toml", "session.sleep_after = \"0s\"");
    field.team.await_state("asleep");
    sleep(Duration::from_secs(1));
    report.target("  verger's, asleep", daemon(), "MiB", 8.0);
    let smaller_peer = awake[&Side::Sdk].min(awake[&Side::Hcom]);
    report.target("  against the smaller peer, which has no sleep", daemon() / smaller_peer, "x", 0.05);
}

fn tree_rss(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let children: String =
        threads.flat_map(|thread| fs::read_to_string(thread.unwrap().path().join("children"))).collect();
    mebibytes(&pid.into(), "Rss")
        + children.split_whitespace().map(|child| tree_rss(child.parse().unwrap())).sum::<f64>()
}

impl Side {
    fn name(self) -> &'static str {
        match self {
            Self::Bare => "bare",
            Self::Verger => "verger",
            Self::Sdk => "Agent SDK",
            Self::Hcom => "hcom",
        }
    }
}

impl Field {
    fn start() -> Self {
        let team = Team::running("nudge.after_tool_calls = 1000");
        let [mut bare, mut sdk, mut hcom] = ["bare", "sdk", "hcom"].map(|name| Bare::named(&team, name, false));
        let sessions = BTreeMap::from([
            (Side::Bare, bare.start()),
            (Side::Sdk, sdk.start_peer(&["/opt/peers/bin/python", "-c", include_str!("../peers/sdk.py")])),
            (Side::Hcom, hcom.start_peer(&["sh", "-c", include_str!("../peers/hcom.sh"), "sh"])),
        ]);
        Self { sessions, _containers: [bare, sdk, hcom], team }
    }

    fn model(&self, side: Side) -> &Model {
        self.sessions.get(&side).map_or(&self.team.model, |session| &session.model)
    }

    /// From the start of the command that sends, or where there is none from the write of a line.
    fn send(&self, side: Side) -> (Duration, Request) {
        let (mut command, started) = (self.team.command(&["send", "dev", "Hello."]), Instant::now());
        let mut sender = None;
        match side {
            Side::Verger => sender = Some(command.spawn().unwrap()),
            Side::Bare => self.sessions[&side].say("Hello."),
            Side::Sdk | Side::Hcom => self.sessions[&side].write("Hello."),
        }
        loop {
            let request = self.model(side).next(PATIENCE).unwrap_or_else(|| panic!("{} made no request", side.name()));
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

    fn turn(&self, side: Side) -> (Duration, Request) {
        let (time, request) = self.send(side);
        request.reply(Reply::text("Done."));
        while let Some(aside) = self.model(side).next(SETTLE * if side == Side::Hcom { 4 } else { 1 }) {
            aside.reply(Reply::text("Done."));
        }
        (time, request)
    }
}
