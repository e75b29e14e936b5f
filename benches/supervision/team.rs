//! Agents writing to each other.

use std::thread::sleep;
use std::time::Instant;

use serde_json::json;
use verger::message::Draft;
use verger::scripted::Reply;

use crate::bare::Bare;
use crate::latency::{SETTLE, timed_say};
use crate::report::{Report, Samples};
use crate::support::{Team, assert_once_in_order};

pub fn talk(report: &mut Report) {
    between_agents(report);
    backlog(report);
}

/// The sender is a stand-in for Claude Code, so that the clock can start at its `send` call.
fn between_agents(report: &mut Report) {
    let team = Team::new();
    let stub = team.scratch.path().join("claude");
    let rpc = json!({ "id": 1, "method": "tools/call", "params": { "name": "send", "arguments": { "to": "dev", "text": "Hello.", "owes": "nothing" } } });
    let call = json!({ "type": "control_request", "request_id": "r", "request": { "subtype": "mcp_message", "message": rpc } });
    std::fs::write(&stub, "#!/bin/sh\nexec 3<&0; cat <&3 >/dev/null & exec cat calls").unwrap();
    assert!(team.program("chmod").arg("755").arg(&stub).status().unwrap().success());
    assert!(team.program("mkfifo").arg(team.workspace("qa").join("calls")).status().unwrap().success());
    team.agent("dev", "");
    team.agent("qa", &format!("sandbox.mounts = [\"{}:/usr/local/sbin/claude\"]", stub.display()));
    team.ok(&["start", "--all"]);
    team.ok(&["send", "qa", "Wake."]);
    let mut calls = std::fs::File::options().write(true).open(team.workspace("qa").join("calls")).unwrap();
    let mut bare = Bare::new(&team, false);
    let session = bare.start();
    let (mut ours, mut floor) = (Samples::default(), Samples::default());
    for round in 0..=100 {
        let (line, started) = (format!("{call}\n"), Instant::now());
        std::io::Write::write_all(&mut calls, line.as_bytes()).unwrap();
        let request = team.request();
        team.end_turn(&request);
        sleep(SETTLE);
        let bare_time = timed_say(&session, "Hello.", Instant::now()).0;
        if round > 0 {
            ours.push(request.received_at - started);
            floor.push(bare_time);
        }
    }
    report.times("a message to model request: bare", &floor);
    report.times("  from another agent's `send` call", &ours);
    report.target("  ratio", ours.median() / floor.median(), "x", 1.5);
}

fn backlog(report: &mut Report) {
    let team = Team::new();
    ["dev", "qa"].iter().for_each(|name| team.agent(name, ""));
    team.ok(&["status"]);
    let qa = team.lease("qa");
    let marks: Vec<_> = (0..1_000).map(|number| format!("MARK-{number}.")).collect();
    for mark in &marks {
        qa.send(&Draft { to: "dev".into(), text: mark.clone(), ..Draft::default() }).unwrap();
    }
    team.ok(&["start", "dev"]);
    let (mut requests, mut conversation) = (0, String::new());
    while let Some(request) = team.model.next(20 * SETTLE) {
        request.reply(Reply::text("Done."));
        (requests, conversation) = (requests + 1, request.conversation());
    }
    assert_once_in_order(conversation, &marks.iter().map(String::as_str).collect::<Vec<_>>());
    report.target("model requests for a backlog of 1,000, with the reminder", f64::from(requests), "", 20.0);
}
