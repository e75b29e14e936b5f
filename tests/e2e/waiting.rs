use std::fs;
use std::time::{Duration, Instant};

use serde_json::Value;
use verger::scripted::Reply;

use crate::support::*;

/// Gives this answer until Claude Code's own few retries are used up and the daemon waits.
fn fail_with(team: &Team, reply: &Reply) -> Value {
    let waits = team.history("waiting").len();
    while team.history("waiting").len() == waits {
        team.model.next(Duration::from_millis(50)).inspect(|request| request.reply(reply.clone()));
    }
    team.await_state("waiting")
}

#[test]
#[ignore = "needs scripts/test"]
fn a_short_rate_limit_is_shown_and_is_no_hang() {
    let team = Team::running("session.stall_after = \"3s\"");
    team.ask("KEPT").reply(Reply::error(429, "slow down").header("retry-after", "5"));
    let limited_at = Instant::now();
    assert_eq!(team.await_state("waiting")["reason"], "rate limit");
    assert_once_in_order(team.request().conversation(), &["KEPT"]);
    assert!(limited_at.elapsed() >= Duration::from_millis(4_900));
    assert_eq!(team.history("stalled").len(), 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_long_rate_limit_shows_its_end_and_survives_a_restart() {
    let team = Team::running("session.sleep_after = \"200ms\"");
    team.send("KEPT");
    let waiting = fail_with(&team, &Reply::error(429, "slow down").header("retry-after", "3600"));
    let until: jiff::Timestamp = waiting["until"].as_str().unwrap().parse().unwrap();
    assert!((3_500..3_610).contains(&until.duration_since(jiff::Timestamp::now()).as_secs()), "{waiting}");
    assert_has(team.ok(&["status"]), "rate limit: the API answered 429: slow down; next try at ");
    eventually(|| (!team.has_container("dev")).then_some(()));

    team.send("MORE");
    team.crash_daemon();
    team.assert_no_request(1_500);
    team.ok(&["restart", "dev"]);
    team.assert_no_request(1_500);
    assert_eq!((&team.status()["until"], &team.status()["queued"]), (&waiting["until"], &1.into()));
}

#[test]
#[ignore = "needs scripts/test"]
fn an_outage_is_waited_out_with_no_setback() {
    let team = Team::running("");
    team.send("KEPT");
    for status in [529, 500] {
        assert_eq!(fail_with(&team, &Reply::error(status, "try later"))["reason"], "outage");
    }
    let request = team.request();
    assert_once_in_order(request.conversation(), &["KEPT"]);
    team.end_turn(&request);
    assert_has(team.ok(&["inbox"]), "Done.");
    assert_eq!((team.history("died").len(), team.history("woke").len()), (0, 1));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_rejected_key_stops_all_calls_until_the_key_file_changes() {
    let team = Team::running("");
    team.send("MARK-FIRST");
    let waiting = fail_with(&team, &Reply::error(401, &format!("invalid x-api-key {KEY}")));
    assert_eq!(waiting["reason"], "credentials");
    assert_lacks(waiting.to_string(), KEY);
    team.send("MARK-SECOND");
    team.assert_no_request(4_000);

    team.write("api-key", "a-new-made-up-key\r\n");
    let request = team.request();
    assert_eq!(request.header("x-api-key"), Some("a-new-made-up-key"));
    assert_once_in_order(team.step(&request, Reply::bash("true")).conversation(), &["MARK-FIRST", "MARK-SECOND"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn an_empty_balance_and_an_unknown_model_are_waits_that_an_edit_ends() {
    let team = Team::running("");
    team.send("KEPT");
    let waiting = fail_with(&team, &Reply::error(400, "Your credit balance is too low to access the Anthropic API."));
    assert_eq!(waiting["reason"], "balance");
    team.edit("agents/dev/agent.toml", "model = \"claude-misspelt\"");
    assert_eq!(fail_with(&team, &Reply::error(404, "model: claude-misspelt"))["reason"], "model");
    team.edit("agents/dev/agent.toml", "");
    assert_once_in_order(team.request().conversation(), &["KEPT"]);
    assert_eq!(team.history("died").len(), 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn podman_that_cannot_be_reached_is_waited_for() {
    let team = Team::running("");
    team.kill(Victim::PodmanService);
    // Nothing can listen where a full folder is.
    let socket = team.scratch.path().join("podman.sock");
    fs::remove_file(&socket).unwrap();
    fs::create_dir_all(socket.join("in-the-way")).unwrap();
    team.send("KEPT");
    assert_eq!(team.await_state("waiting")["reason"], "Podman");
    fs::remove_dir_all(&socket).unwrap();
    assert_has(team.request().news(), "KEPT");
    assert_eq!(team.history("died").len(), 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_store_that_stays_locked_is_waited_for() {
    let team = Team::on_sqlite();
    team.agent("dev", "");
    team.ok(&["start", "dev"]);
    let request = team.ask("Work.");
    let other = rusqlite::Connection::open(team.home.store_file()).unwrap();
    other.busy_timeout(PATIENCE).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    request.reply(Reply::bash("echo RAN"));
    assert_eq!(team.await_state("waiting")["reason"], "store");
    // Its cost could not be recorded, so no request goes out.
    team.assert_no_request(0);
    other.execute_batch("COMMIT").unwrap();
    assert_has(team.request().news(), "RAN");
    assert_eq!(team.history("called").len(), 1);
}
