use std::fs;
use std::io::{BufRead, BufReader};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;
use crate::{HELD, await_held};

#[test]
#[ignore = "needs scripts/test"]
fn there_is_one_daemon_for_an_agent_and_a_signal_leaves_no_container() {
    let team = Team::new();
    team.agent("dev", "");
    for signal in [Signal::TERM, Signal::INT] {
        let daemon = team.spawn(&["run", "dev"]);
        team.ask("Work.").reply(Reply::bash(HELD));
        await_held(&team);
        let twin = team.run(&["run", "dev"]);
        let advised = "error: dev is already running\n help: `verger stop NAME` ends that daemon\n";
        assert_eq!((twin.code, twin.stderr.as_str()), (75, advised));
        assert!(team.has_container("dev"));

        kill_process(Pid::from_child(&daemon), signal).unwrap();
        assert_eq!(finish(daemon).code, 0);
        assert!(!team.has_container("dev"));
        assert_eq!(team.status()["state"], "stopped");
        fs::remove_file(team.workspace("dev").join("held")).unwrap();
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn start_stop_and_restart_take_names_or_all_and_leave_neighbours_alone() {
    let (team, neighbour) = (Team::new(), Team::running(""));
    neighbour.end_turn(&neighbour.ask("Hello."));
    team.agent("dev", "");
    team.agent("dev2", "");
    assert_eq!(team.ok(&["start", "--all"]), "dev is asleep\ndev2 is asleep\n");
    team.ok(&["send", "dev2", "Hello."]);
    team.request().reply(Reply::text("Hello."));
    team.end_turn(&team.ask("Hello."));
    let before = team.pid(Victim::Daemon);
    assert_eq!(team.ok(&["start", "dev"]), "dev is idle\n");

    team.agent("dev", "model = 5");
    assert_eq!(team.run(&["restart", "dev"]).code, 78);
    assert_eq!(team.pid(Victim::Daemon), before);
    team.agent("dev", "");
    team.ok(&["restart", "dev"]);
    assert_ne!(team.pid(Victim::Daemon), before);
    assert!(!team.has_container("dev") && team.has_container("dev2"));

    assert_eq!(team.ok(&["stop", "--all"]), "dev is stopped\ndev2 is stopped\n");
    assert!(!team.has_container("dev2") && neighbour.has_container("dev"));
}

#[test]
#[ignore = "needs scripts/test"]
fn stop_removes_the_container_that_a_killed_daemon_left() {
    let team = Team::running("");
    team.ask("Work.").reply(Reply::bash(HELD));
    await_held(&team);
    team.kill(Victim::Daemon);
    assert_eq!(team.await_state("stopped")["reason"], "its daemon was killed");
    assert!(team.has_container("dev"));
    team.ok(&["stop", "dev"]);
    assert!(!team.has_container("dev"));
}

#[test]
#[ignore = "needs scripts/test"]
fn status_and_logs_tell_the_story() {
    let team = Team::running("");
    let mut follower = team.spawn(&["logs", "dev", "-f"]);
    let request = team.step(&team.ask("Look around."), Reply::text("Looking.").and_bash("ls -a"));
    team.send("Waiting in line.");
    let status = team.await_status(|status| status["context_tokens"] == 10_000);
    for (key, value) in [
        ("name", json!("dev")),
        ("state", json!("working")),
        ("reason", json!(null)),
        ("session", json!(1)),
        ("queued", json!(1)),
    ] {
        assert_eq!(status[key], value, "{key}");
    }
    assert!(status["spent_today_usd"].as_f64().unwrap() > 0.0);
    let table = team.ok(&["status"]);
    assert_once_in_order(
        &table,
        &["NAME", "STATE", "CONTEXT", "QUEUED", "TODAY", "dev", "working", "10k 1%", "1 for ", "$0.00"],
    );

    let followed = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let story: Vec<_> = followed.take(5).map(|line| line.split_once("  ").unwrap().1.to_owned()).collect();
    let expected = [
        "daemon   started",
        "session  1 opens",
        "mail     ada #1 Look around.",
        "says     Looking.",
        "tool     Bash ls -a",
    ];
    assert_eq!(story, expected);
    // Its reader has gone, so the next line ends it, quietly.
    request.reply(Reply::text("Done."));
    let ended = finish(follower);
    assert_eq!((ended.code, ended.stderr.as_str()), (0, ""));

    assert_has(team.ok(&["logs", "dev", "--since", "1h"]), "Look around.");
    assert_eq!(team.ok(&["logs", "dev", "--since", "2999-01-01"]), "");
}

#[test]
#[ignore = "needs scripts/test"]
fn no_command_lets_an_agents_escapes_reach_the_terminal() {
    let team = Team::running("");
    let hostile = "A\u{1b}[2J\u{1b}]52;c;eA==\u{7}\rB\u{9b}31m\u{202e}\n00:00:00  mail     forged";
    let sender = team.spawn(&["send", "dev", hostile, "--wait"]);
    let next = team.step(
        &team.request(),
        Reply::text(hostile).and_bash(&format!("false {hostile:?}")).and_tool(hostile, json!({})),
    );
    team.step(&next, Reply::text(hostile).and_bash("true")).reply(Reply::text(hostile));
    let mut shown = vec![finish(sender).stdout];
    team.ask("More.").reply(Reply::error(402, hostile));
    team.await_state("waiting");

    let commands: [&[&str]; 4] = [&["logs", "dev"], &["inbox"], &["status"], &["trace", "1"]];
    for command in commands {
        let plain = team.ok(command);
        assert!(!plain.contains("\n00:00:00"), "{plain}");
        shown.extend([plain, team.ok(&[command, &["--json"]].concat())]);
    }
    shown.push(fs::read_to_string(team.home.run_folder().join("dev.log")).unwrap());
    for text in shown {
        assert_has(&text, "\\u001b");
        assert!(!text.contains(['\u{1b}', '\u{7}', '\r', '\u{9b}', '\u{202e}']), "{text:?}");
    }
    assert_eq!(team.json(&["inbox"])[0]["text"], hostile);
}

#[test]
#[ignore = "needs scripts/test"]
fn the_demo_shows_the_whole_job_with_no_key() {
    let team = Team::new();
    fs::remove_file(team.home.config.join("api-key")).unwrap();
    let steps = [
        "The model is scripted",
        "  mail  ",
        "Read /workspace/add.sh",
        "  habit  ",
        "  nudge  ",
        "session 1 ends",
        "2 opens",
        "dev replies",
    ];
    assert_once_in_order(team.ok(&["demo"]), &steps);
}

#[test]
#[ignore = "needs scripts/test"]
fn with_no_runtime_folder_the_demo_leaves_no_podman_service_of_its_own() {
    let mut team = Team::new();
    let scratch = team.scratch.path().to_owned();
    // Podman itself keeps the folder that its storage was made with.
    team.shell(
        r#"mkdir bin && printf '#!/bin/sh\necho "$*" >>%s/calls\nXDG_RUNTIME_DIR=%s exec %s "$@"\n' \
             "$PWD" "$XDG_RUNTIME_DIR" "$(command -v podman)" >bin/podman && chmod +x bin/podman"#,
    );
    let path = format!("{}/bin:{}", scratch.display(), std::env::var("PATH").unwrap());
    team.env = vec![("VERGER_HOME", scratch.clone()), ("XDG_RUNTIME_DIR", scratch.join("none")), ("PATH", path.into())];
    team.ok(&["demo"]);
    let socket = scratch.join("state/run/podman/podman.sock");
    // The team ends the service that it finds here.
    std::os::unix::fs::symlink(&socket, scratch.join("podman.sock")).unwrap();
    let calls = fs::read_to_string(scratch.join("calls")).unwrap();
    let services: Vec<_> = calls.lines().filter_map(|call| Some(call.split_once(" unix://")?.1)).collect();
    assert_eq!(services, [socket.to_str().unwrap()]);
}

#[test]
#[ignore = "needs scripts/test"]
fn the_live_demo_uses_the_configured_api_and_key() {
    let team = Team::new();
    let demo = team.spawn(&["demo", "--live"]);
    let request = team.request();
    assert_eq!(request.header("x-api-key"), Some(KEY));
    request.reply(Reply::text("LIVE-REPLY"));
    let ran = finish(demo);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_has(&ran.stdout, "dev replies: LIVE-REPLY");
    assert_lacks(&ran.stdout, "scripted");
}
