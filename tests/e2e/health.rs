use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use verger::scripted::Reply;

use crate::crashes::transcript;
use crate::support::*;
use crate::with_faulty_claude;

const IMPATIENT: &str = "session.stall_after = \"3s\"";

#[test]
#[ignore = "needs scripts/test"]
fn a_slow_start_a_slow_stream_and_a_long_tool_are_healthy() {
    let team = with_faulty_claude(IMPATIENT);
    fs::write(team.workspace("dev").join("slow-start"), "").unwrap();
    team.send("Work.");
    team.await_state("starting");
    let slow =
        team.request().begin(Reply::tool("Bash", json!({ "command": "sleep 4; echo SLEPT", "timeout": 20_000 })));
    for _ in 0..10 {
        sleep(Duration::from_millis(400));
        slow.ping();
    }
    slow.finish();
    assert_has(team.request().news(), "SLEPT");
    assert_eq!((team.history("stalled").len(), team.history("died").len()), (0, 0));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_tool_that_never_returns_is_interrupted_and_named() {
    let team = Team::new();
    let hangs = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "sleep 600" }] }] } });
    team.write("agents/dev/settings.json", &hangs.to_string());
    team.agent("dev", IMPATIENT);
    team.ok(&["start", "dev"]);
    let next = team.step(&team.ask("Work."), Reply::tool("Grep", json!({ "pattern": "x" })));
    assert_has(next.news(), "verger interrupted you because the tool Grep made no progress");
    assert_eq!(team.history("woke").len(), 1);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_stream_that_stops_is_interrupted_and_the_turn_goes_on() {
    let team = Team::running(IMPATIENT);
    let _half = team.ask("KEPT").begin(Reply::text("Never finished."));
    assert_has(team.await_state("waiting")["detail"].to_string(), "stalled");
    assert_once_in_order(team.request().conversation(), &["KEPT", "Carry on"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_process_that_ignores_the_interrupt_is_restarted_and_resumed() {
    let team = Team::running(IMPATIENT);
    let first = team.ask("KEPT");
    let frozen = team.step(&first, Reply::bash("sleep 0.3"));
    rustix::process::kill_process(team.pid(Victim::ClaudeCode).unwrap(), rustix::process::Signal::STOP).unwrap();
    frozen.reply(Reply::text("Never read."));
    team.await_status(|status| status["reason"] == "stalled; interrupting it");
    let resumed = team.request();
    assert_eq!(resumed.session(), first.session());
    assert_once_in_order(resumed.conversation(), &["KEPT", "was restarted"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn repeated_death_becomes_failed_with_its_cause_and_keeps_the_mail() {
    let team = with_faulty_claude("");
    fs::write(team.workspace("dev").join("broken"), "").unwrap();
    team.send("KEPT");
    let failed = team.await_state("failed");
    assert_has(
        failed["reason"].to_string(),
        "8 failures in a row, the last because it exited with code 127: cannot load",
    );
    assert_eq!((&failed["queued"], team.has_container("dev")), (&json!(1), false));

    fs::remove_file(team.workspace("dev").join("broken")).unwrap();
    team.await_status(|status| status["pid"].is_null());
    team.ok(&["start", "dev"]);
    assert_has(team.request().news(), "KEPT");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_message_that_kills_every_attempt_is_set_aside_alone_and_can_be_retried() {
    let team = with_faulty_claude("");
    team.ok(&["stop", "dev"]);
    let bad = ["GOOD-1", "FAULT-EXIT", "GOOD-2"].map(|text| team.send(text))[1].clone();
    team.ok(&["start", "dev"]);
    let mut request = team.request();
    let session = request.session().to_owned();
    while !request.conversation().contains("GOOD-2") {
        request = team.step(&request, Reply::text("Done."));
    }
    assert_once_in_order(request.conversation(), &["GOOD-1", "GOOD-2"]);
    assert_eq!(request.session(), session);
    team.end_turn(&request);
    assert_eq!((&team.status()["set_aside"], &team.json(&["trace", &bad])["stage"]), (&json!(1), &json!("set_aside")));
    assert_has(team.ok(&["inbox"]), &format!("Message {bad} was set aside"));

    fs::write(team.workspace("dev").join("cured"), "").unwrap();
    team.ok(&["retry", &bad]);
    assert_has(team.request().news(), "FAULT-EXIT");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_message_whose_work_is_fatal_is_found_among_others_and_set_aside() {
    let team = with_faulty_claude("");
    team.ok(&["stop", "dev"]);
    let [bad, good] = ["MARK-FATAL", "MARK-GOOD"].map(|text| team.send(text));
    team.ok(&["start", "dev"]);
    let mut request = team.request();
    while request.conversation().contains("MARK-FATAL") {
        // The tool's result passes the stub on its way in.
        request = team.step(&request, Reply::verger("send", json!({ "to": "FAULT-EXIT", "text": "x" })));
    }
    assert_has(request.news(), "repeat=\"true\">\nMARK-GOOD");
    team.end_turn(&request);
    assert_eq!([bad, good].map(|id| team.json(&["trace", &id])["stage"].clone()), ["set_aside", "delivered"]);
    assert_once_in_order(team.ok(&["inbox"]), &["was set aside", "Done."]);
}

/// Rejects every request that holds the poison, and gives the first that does not.
fn reject_while_poisoned(team: &Team) -> verger::scripted::Request {
    // Claude Code makes several requests of each attempt.
    for _ in 0..60 {
        let request = team.request();
        if !request.conversation().contains("POISON") {
            return request;
        }
        request.reply(Reply::error(400, "messages.3: invalid content"));
    }
    panic!("the attempts have no end");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_conversation_that_the_api_rejects_for_good_gives_way_and_its_transcript_stays() {
    let team = Team::running("");
    let first = team.ask("THE-JOB");
    first.reply(Reply::bash("echo POI''SON"));
    let fresh = reject_while_poisoned(&team);
    assert_ne!(fresh.session(), first.session());
    assert_once_in_order(fresh.conversation(), &["invalid content", "THE-JOB", "Carry on"]);
    assert_has(fs::read_to_string(transcript(&team, &first)).unwrap(), "THE-JOB");
    assert_eq!(team.history("waiting").len(), 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_message_that_the_api_rejects_is_set_aside_and_its_sender_is_told() {
    let team = Team::running("");
    let sender = team.spawn(&["send", "dev", "POISON", "--wait"]);
    team.end_turn(&reject_while_poisoned(&team));
    let told = finish(sender);
    assert_eq!(told.code, 69);
    assert_has(told.stderr, "was set aside");
    assert_lacks(team.ask("Hello.").conversation(), "POISON");
}
