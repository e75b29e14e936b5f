use std::fs;
use std::path::PathBuf;

use serde_json::json;
use verger::message::Name;
use verger::scripted::{Reply, Request};

use crate::support::*;
use crate::{HELD, await_held};

pub fn transcript(team: &Team, request: &Request) -> PathBuf {
    let folder = team.home.transcripts(&Name::agent("dev").unwrap());
    folder.join(format!("-workspace/{}.jsonl", request.session()))
}

#[test]
#[ignore = "needs scripts/test"]
fn whatever_is_killed_mail_stands_once_and_the_turn_carries_on() {
    for victim in [Victim::Daemon, Victim::Container, Victim::ClaudeCode, Victim::PodmanService] {
        let team = Team::running("");
        let sender = team.spawn(&["send", "dev", "OPENING", "--wait"]);
        let first = team.request();
        team.send("FOLDED");
        let held = team.step(&first, Reply::bash("sleep 0.2"));
        assert_has(held.news(), "FOLDED");
        team.send("QUEUED");
        match victim {
            Victim::Daemon => team.crash_daemon(),
            _ => assert!(team.kill(victim)),
        }

        let mut request = team.request();
        assert_has(request.conversation(), "Your session was restarted");
        request = team.step(&request, Reply::bash("true"));
        assert_eq!(request.session(), first.session(), "{victim:?}");
        assert_once_in_order(request.conversation(), &["OPENING", "FOLDED", "QUEUED"]);
        request.reply(Reply::text("Finished."));
        assert_eq!(finish(sender).stdout, "Finished.\n");
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn a_crash_just_after_the_handoff_keeps_the_note() {
    let team = Team::running("");
    let first = team.ask("THE-JOB");
    first.reply(Reply::verger("handoff", json!({ "note": "THE-NOTE" })).and_bash(HELD));
    await_held(&team);
    team.await_state("cycling");
    team.crash_daemon();
    let fresh = team.request();
    assert_ne!(fresh.session(), first.session());
    assert_once_in_order(fresh.conversation(), &["THE-NOTE", "THE-JOB"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn where_the_transcript_cannot_tell_the_message_comes_again_as_a_repeat() {
    let team = Team::running("");
    let first = team.ask("EARLIER");
    team.end_turn(&first);
    let id = team.send("IN-DOUBT");
    team.request().reply(Reply::bash(HELD));
    await_held(&team);
    team.kill(Victim::Daemon);
    team.await_state("stopped");
    team.ok(&["stop", "dev"]);

    // The link leads to a true transcript, which Claude Code follows and the daemon must not.
    let path = transcript(&team, &first);
    fs::rename(&path, path.with_file_name("moved")).unwrap();
    std::os::unix::fs::symlink("moved", &path).unwrap();
    team.ok(&["start", "dev"]);
    let news = team.request().news();
    assert_has(&news, &format!("<verger-message id=\"{id}\""));
    assert_has(&news, "repeat=\"true\">\nIN-DOUBT");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_session_that_cannot_resume_gives_way_to_a_fresh_one() {
    let team = Team::running("");
    let first = team.ask("EARLIER");
    team.end_turn(&first);
    team.ok(&["stop", "dev"]);
    fs::write(transcript(&team, &first), "").unwrap();
    team.ok(&["start", "dev"]);
    let fresh = team.ask("LATER");
    assert_ne!(fresh.session(), first.session());
    assert_once_in_order(fresh.conversation(), &["left no note", "EARLIER", "LATER"]);
}
