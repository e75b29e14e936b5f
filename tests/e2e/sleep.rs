use std::fs;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::cache::extends;
use crate::support::*;
use crate::{HELD, await_held, release};

#[test]
#[ignore = "needs scripts/test"]
fn sleep_removes_the_container_and_a_message_resumes_with_the_same_prefix() {
    let team = Team::running("session.sleep_after = \"300ms\"\nnudge.after_tool_calls = 1");
    assert_eq!((&team.status()["state"], team.has_container("dev")), (&json!("asleep"), false));
    team.edit("habits/a.toml", "[[habit]]\nname = \"a\"\ntool_patterns = [\"Bash\"]\nreminder = \"REMINDER\"");
    let first = team.ask("Work.");
    team.send("FOLDED");
    let before = team.step(&first, Reply::bash("git init -q; echo changed >CLAUDE.md; git add .; git commit -qm x"));
    assert_once_in_order(before.news(), &["REMINDER", "used your memory"]);
    team.end_turn(&before);
    team.await_state("asleep");
    assert!(!team.has_container("dev"));
    team.assert_no_request(500);

    let after = team.ask("Wake.");
    assert_eq!(after.session(), first.session());
    assert_lacks(after.news(), "restarted");
    assert!(extends(&after, &first) && extends(&after, &before));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_background_task_keeps_the_agent_awake() {
    let team = Team::running("session.sleep_after = \"200ms\"");
    let background = Reply::tool("Bash", json!({ "command": HELD, "run_in_background": true }));
    team.end_turn(&team.step(&team.ask("Start it."), background));
    team.assert_no_request(1_500);
    assert_eq!(team.status()["reason"], "background tasks running: 1");
    release(&team);
    team.end_turn(&team.request());
    team.await_state("asleep");
    assert_eq!(team.history("woke").len(), 1);
}

#[test]
#[ignore = "needs scripts/test"]
fn without_resume_each_wake_starts_fresh_from_the_last_handoff() {
    let team = Team::running("[session]\nresume = false\nsleep_after = \"0s\"");
    let first = team.ask("FIRST-JOB");
    let asked = team.step(&first, Reply::text("Done."));
    assert_has(asked.news(), "You are about to sleep");
    asked.reply(Reply::verger("handoff", json!({ "note": "THE-NOTE", "unfinished": true })));
    team.await_status(|status| status["state"] == "asleep" && status["session"] == 2);
    assert!(!team.has_container("dev"));

    let second = team.ask("SECOND-JOB");
    assert_once_in_order(second.conversation(), &["THE-NOTE", "SECOND-JOB"]);
    assert_lacks(second.conversation(), "FIRST-JOB");
}

#[test]
#[ignore = "needs scripts/test"]
fn new_settings_wait_for_a_safe_point_and_status_says_so() {
    let team = Team::running("");
    let first = team.ask("Work.");
    first.reply(Reply::bash(HELD));
    await_held(&team);
    team.edit("agents/dev/role.md", "NEW-ROLE");
    team.edit("agents/dev/agent.toml", "model = \"claude-opus-5-6\"");
    assert_eq!(team.status()["change_pending"], true);
    assert_has(team.ok(&["status"]), "new settings apply when it is next idle");
    release(&team);
    let same_turn = team.request();
    assert_lacks(same_turn.system_prompt(), "NEW-ROLE");

    team.send("More.");
    let next = team.step(&same_turn, Reply::text("Done."));
    assert_has(next.system_prompt(), "NEW-ROLE");
    assert_eq!((&next.json()["model"], next.session()), (&json!("claude-opus-5-6"), first.session()));
    assert_eq!(team.status()["change_pending"], false);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_daemon_that_could_not_wake_says_so_from_the_start() {
    let team = Team::new();
    let image = format!("localhost/not-yet-{}", std::process::id());
    team.agent("dev", &format!("sandbox.image = {image:?}"));
    fs::remove_file(team.home.config.join("api-key")).unwrap();
    assert_has(team.ok(&["start", "dev"]), &format!("dev is waiting: Podman: the image {image} is missing"));
    assert_has(team.run(&["send", "dev", "KEPT"]).stderr, "Queued. dev is waiting");

    assert_eq!(podman(&["tag", "localhost/verger-agent", &image]).code, 0);
    assert_has(
        team.await_status(|status| status["reason"] == "credentials")["detail"].to_string(),
        "there is no API key",
    );
    team.write("api-key", KEY);
    assert_has(team.request().news(), "KEPT");
    assert_eq!(podman(&["untag", &image, &image]).code, 0);
}
