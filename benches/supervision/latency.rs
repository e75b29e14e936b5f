//! Each of verger's samples is taken next to the floor's, on conversations of the same length.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;
use verger::scripted::{Model, Reply, Request};

use crate::bare::{Bare, Session};
use crate::report::{Report, Samples};
use crate::support::cache::extends;
use crate::support::{PATIENCE, Team, finish};

/// Lets the last sample's after-work end before the next begins.
pub const SETTLE: Duration = Duration::from_millis(120);

pub fn awake(report: &mut Report) {
    sends(report, "a short message", "Hello.", 100);
    sends(report, "a 32 KiB message", &"some words ".repeat(32 * 1024 / 11), 20);
    tool_calls(report);
}

fn sends(report: &mut Report, what: &str, text: &str, count: usize) {
    let team = Team::running("");
    let mut bare = Bare::new(&team, false);
    let session = bare.start();
    let (ours, floor) = (timed_send(&team, "Hello.").1, timed_say(&session, "Hello.", Instant::now()).1);
    if count == 100 {
        let size = |request: &Request| request.system_prompt().len() + request.json()["tools"].to_string().len();
        report.target("prompt and tool text that verger adds", (size(&ours) - size(&floor)) as f64, "bytes", 4_000.0);
        let full = Team::new();
        full.configure("board = true\napprove = [\"Bash(git push*)\"]\nmay = { read = [\"*\"], start = [\"*\"] }");
        full.ok(&["new", "dev", "--form"]);
        full.ok(&["start", "dev"]);
        report.target("  with everything on", (size(&full.request()) - size(&floor)) as f64, "bytes", 8_000.0);
    }
    let (mut ours, mut floor) = (Samples::default(), Samples::default());
    for _ in 0..count {
        ours.push(timed_send(&team, text).0);
        floor.push(timed_say(&session, text, Instant::now()).0);
    }
    report.times(&format!("{what} to model request: bare"), &floor);
    report.times("  from the start of `verger send`", &ours);
    report.target("  ratio", ours.median() / floor.median(), "x", 1.5);
}

/// From the model's answer with a call in it to the request with its result. Each round has new
/// processes, since two Claude Codes that do the same work differ by more than is being measured.
fn tool_calls(report: &mut Report) {
    let [mut ours, mut floor, mut hooked] = [(); 3].map(|()| Samples::default());
    for _ in 0..10 {
        let team = Team::new();
        let habit = |n| {
            format!(
                "[[habit]]\nname = \"{n}\"\ntool_patterns = [\"Bash(tool{n} *)\", \"Read(**/*.x{n})\"]\nreminder = \"r\"\n"
            )
        };
        team.write("habits/many.toml", &(0..20).map(habit).collect::<String>());
        team.agent("dev", "nudge.after_tool_calls = 1000");
        team.ok(&["start", "dev"]);
        let mut bares = [false, true].map(|has_hook| Bare::new(&team, has_hook));
        let sessions = bares.each_mut().map(Bare::start);
        team.send("Work.");
        sessions.iter().for_each(|session| session.say("Work."));
        let models = [&team.model, &sessions[0].model, &sessions[1].model];
        let mut requests = models.map(|model| model.next(PATIENCE).unwrap());
        sleep(10 * SETTLE);
        for call in 0..60 {
            for side in (0..3).map(|turn| (turn + call) % 3) {
                let time = timed_call(models[side], &mut requests[side], call);
                [&mut ours, &mut floor, &mut hooked][side].push(time);
            }
        }
    }
    report.times("a tool call: bare, with no hook", &floor);
    report.times("  bare, with one hook that is answered at once", &hooked);
    report.times("  verger, with 20 habits", &ours);
    report.figure("  Claude Code's own cost of that hook", hooked.above(&floor), "ms");
    report.target("  added to bare with the hook", ours.above(&hooked), "ms", 1.0);
    report.target("  added to bare with no hook", ours.above(&floor), "ms", 1.0);
}

pub fn timed_call(model: &Model, request: &mut Request, number: usize) -> Duration {
    sleep(Duration::from_millis(10));
    let read = Reply::tool("Read", json!({ "file_path": "/etc/login.defs", "offset": number + 1, "limit": 1 }));
    let answer = request.begin(read);
    let started = Instant::now();
    answer.finish();
    *request = model.next(PATIENCE).unwrap();
    request.received_at - started
}

pub fn waking(report: &mut Report) {
    let team = Team::running("session.sleep_after = \"0s\"");
    let mut bare = Bare::new(&team, false);
    let (mut ours, mut floor, mut cycles) = (Samples::default(), Samples::default(), Samples::default());
    for round in 0..41 {
        let woken = timed_send(&team, "Hello.").0;
        team.await_state("asleep");
        sleep(SETTLE);
        let started = Instant::now();
        let resumed = timed_say(&bare.start(), "Hello.", started).0;
        bare.remove();
        sleep(SETTLE);
        // The first round makes the sessions that the others resume.
        if round > 0 {
            ours.push(woken);
            floor.push(resumed);
        }
    }
    report.times("create a container, resume, to model request: bare", &floor);
    report.times("  from the start of `verger send`, asleep", &ours);
    report.target("  ratio", ours.median() / floor.median(), "x", 1.15);

    let mut request = team.ask("Work.");
    for _ in 0..20 {
        sleep(SETTLE);
        let started = Instant::now();
        request = team.step(&request, Reply::verger("handoff", json!({ "note": "A note.", "unfinished": true })));
        cycles.push(request.received_at - started);
    }
    report.times("a handoff to the next session's first request", &cycles);
    // 0.5 s where a resume takes 0.32 s.
    report.target("  against the bare resume", cycles.median() / floor.median(), "x", 1.56);
    prefixes(report);
}

/// Each request must begin with the whole of the one before it, or the prompt cache misses.
fn prefixes(report: &mut Report) {
    let team = Team::new();
    team.configure("board = true");
    team.write(
        "habits/h.toml",
        "[[habit]]\nname = \"h\"\ntool_patterns = [\"Bash\"]\nreminder = \"r\"\nrepeat = \"always\"",
    );
    team.agent("dev", "nudge.after_tool_calls = 2\nsession.sleep_after = \"0s\"");
    team.ok(&["start", "dev"]);
    let mut requests = Vec::new();
    for _ in 0..10 {
        requests.push(team.ask("Work."));
        team.send("And this.");
        team.ok(&["decision", "add", "A rule."]);
        // A nudge that is ignored comes ever more seldom.
        for call in [Reply::bash("true"), Reply::bash("true"), Reply::verger("recall", json!({ "query": "rule" }))] {
            requests.push(team.step(requests.last().unwrap(), call));
        }
        team.end_turn_with(requests.last().unwrap(), "asleep");
    }
    ["nudged", "reminded", "slept"].iter().for_each(|kind| assert!(team.history(kind).len() >= 5, "{kind}"));
    let breaks = requests.windows(2).filter(|pair| !extends(&pair[1], &pair[0])).count();
    report.target("broken prefixes in 40 requests, through mail, reminders, nudges and sleep", breaks as f64, "", 0.0);
}

fn timed_send(team: &Team, text: &str) -> (Duration, Request) {
    let mut command = team.command(&["send", "dev", text]);
    let started = Instant::now();
    let sender = command.spawn().unwrap();
    let request = team.request();
    assert_eq!(finish(sender).code, 0);
    team.end_turn(&request);
    sleep(SETTLE);
    (request.received_at - started, request)
}

pub fn timed_say(session: &Session, text: &str, started: Instant) -> (Duration, Request) {
    session.say(text);
    let request = session.model.next(PATIENCE).unwrap();
    request.reply(Reply::text("Done."));
    session.await_turn_end();
    sleep(SETTLE);
    (request.received_at - started, request)
}
