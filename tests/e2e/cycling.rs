use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;
use crate::{HELD, await_held};

const ASK: &str = "Call `handoff` now";

fn handoff(note: &str, unfinished: bool) -> Reply {
    Reply::verger("handoff", json!({ "note": note, "unfinished": unfinished }))
}

#[test]
#[ignore = "needs scripts/test"]
fn a_full_context_cycles_mid_turn_and_the_work_goes_on() {
    let team = Team::new();
    team.agent("dev", "session.cycle_at = \"10%\"");
    team.write("agents/dev/role.md", "THE-ROLE");
    team.ok(&["start", "dev"]);
    let sender = team.spawn(&["send", "dev", "THE-JOB", "--wait"]);
    let first = team.step(&team.request(), Reply::bash("echo OLD-OUTPUT"));
    let below = team.step(&first, Reply::bash("true").context(99_000));
    assert_lacks(below.conversation(), ASK);
    let asked = team.step(&below, Reply::bash("true").context(100_000));
    assert_has(asked.news(), ASK);
    team.await_status(|status| status["state"] == "cycling" && status["context_tokens"] == 100_000);

    team.send("MEANWHILE");
    let last = team.step(&asked, Reply::verger("remember", json!({ "text": "A fact." })));
    assert_lacks(last.conversation(), "MEANWHILE");
    let fresh = team.step(&last, handoff("THE-NOTE", true));
    assert_ne!(fresh.session(), first.session());
    assert_has(fresh.system_prompt(), "THE-ROLE");
    assert_once_in_order(fresh.conversation(), &["THE-NOTE", "THE-JOB", "Carry on", "MEANWHILE"]);
    assert_lacks(fresh.conversation(), "OLD-OUTPUT");
    fresh.reply(Reply::text("Finished."));
    assert_eq!(finish(sender).stdout, "Finished.\n");
}

#[test]
#[ignore = "needs scripts/test"]
fn finished_work_is_handed_off_without_another_request() {
    let team = Team::running("session.cycle_at = 50000");
    team.end_turn(&team.ask("Hello."));
    let asked = team.step(&team.ask("More."), Reply::text("Done.").context(60_000));
    assert_has(asked.news(), ASK);
    asked.reply(Reply::verger("handoff", json!({ "note": "THE-NOTE" })));
    team.await_status(|status| status["session"] == 2 && status["state"] == "asleep");
    team.assert_no_request(500);
    assert_once_in_order(team.ask("LATER").conversation(), &["THE-NOTE", "LATER"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_subagents_context_is_not_the_sessions_and_it_cannot_hand_off() {
    let team = Team::running("session.cycle_at = 50000");
    let task =
        json!({ "description": "d", "prompt": "p", "subagent_type": "general-purpose", "run_in_background": false });
    let subagent = team.step(&team.ask("Work."), Reply::tool("Agent", task));
    let refused = team.step(&subagent, handoff("not mine", true).context(90_000));
    assert_has(refused.news(), "Only the main agent hands off");
    let main = team.step(&refused, Reply::text("Found it.").context(90_000));
    assert_lacks(main.conversation(), ASK);
    assert_eq!(team.status()["context_tokens"], 10_000);
}

#[test]
#[ignore = "needs scripts/test"]
fn with_no_note_after_a_few_steps_one_is_built_without_a_model() {
    let team = Team::running("session.cycle_at = 50000");
    team.end_turn(&team.ask("EARLIER-MESSAGE"));
    let first = team.ask("OPEN-REQUEST");
    let mut request =
        team.step(&first, Reply::tool("Write", json!({ "file_path": "/workspace/touched.rs", "content": "" })));
    let mut steps = 0;
    while request.session() == first.session() {
        request = team.step(&request, Reply::text("LAST-WORDS").and_bash("true").context(60_000));
        steps += 1;
        assert!(steps <= 5);
    }
    let parts = ["left no note", "EARLIER-MESSAGE", "touched.rs", "LAST-WORDS", "OPEN-REQUEST", "Carry on"];
    assert_once_in_order(request.conversation(), &parts);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_prompt_that_is_too_long_gives_its_mail_to_a_fresh_session() {
    let team = Team::running("");
    let first = team.ask("EARLIER-MESSAGE");
    team.end_turn(&first);
    let fresh =
        team.step(&team.ask("PENDING"), Reply::error(400, "prompt is too long: 1000001 tokens > 1000000 maximum"));
    assert_ne!(fresh.session(), first.session());
    assert_once_in_order(fresh.conversation(), &["its context was full", "EARLIER-MESSAGE", "PENDING"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_threshold_below_a_fresh_session_is_a_configuration_error() {
    let team = Team::new();
    team.agent("dev", "session.cycle_at = 5000");
    let daemon = team.spawn(&["run", "dev"]);
    let sender = team.spawn(&["send", "dev", "Hello.", "--wait"]);
    team.request().reply(Reply::bash("true"));
    let ended = finish(daemon);
    assert_eq!(ended.code, 78);
    assert_has(ended.stderr, "session.cycle_at is 5000 tokens, but a fresh session already takes");
    assert_eq!(team.status()["state"], "failed");
    assert_has(finish(sender).stderr, "dev is failed");
    team.assert_no_request(0);
    assert!(!team.has_container("dev"));
}

#[test]
#[ignore = "needs scripts/test"]
fn verger_cycle_asks_even_a_sleeping_agent_for_its_note() {
    let team = Team::running("");
    team.end_turn(&team.ask("Hello."));
    team.ok(&["restart", "dev"]);
    team.ok(&["cycle", "dev"]);
    let asked = team.request();
    assert_has(asked.news(), "Your operator asks for a fresh session");
    let fresh = team.step(&asked, handoff("THE-NOTE", true));
    assert_once_in_order(fresh.conversation(), &["THE-NOTE", "Carry on"]);
    team.end_turn(&fresh);
    team.assert_no_request(300);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_fresh_cycle_asks_nothing_and_passes_on_only_the_operators_note() {
    let team = Team::running("");
    let sender = team.spawn(&["send", "dev", "ASTRAY", "--wait"]);
    team.request().reply(Reply::bash(HELD));
    await_held(&team);
    team.ok(&["cycle", "dev", "--fresh", "--note", "START-OVER"]);
    let fresh = team.request();
    assert_has(fresh.conversation(), "START-OVER");
    assert_lacks(fresh.conversation(), "ASTRAY");
    let told = finish(sender);
    assert_eq!(told.code, 69);
    assert_has(told.stderr, "reset before it answered");
}
