//! Tasks, approvals and decisions, with real sessions.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use verger::scripted::{Reply, Request};

use crate::support::*;

const PUBLISH: &str = "approve = [\"Bash(touch pushed*)\"]";

fn with_board(agents: &[(&str, &str)]) -> Team {
    let team = Team::new();
    team.configure("board = true");
    agents.iter().for_each(|(name, settings)| team.agent(name, settings));
    team.ok(&["start", "--all"]);
    team
}

fn done(id: i64, result: &str) -> Value {
    json!({ "action": "done", "id": id, "text": result })
}

fn await_state_of(team: &Team, agent: &str, state: &str) -> Value {
    eventually(|| Some(team.json(&["status", agent])).filter(|status| status["state"] == state))
}

#[test]
#[ignore = "needs scripts/test"]
fn a_coordinator_splits_a_goal_into_a_diamond_with_an_approval_a_decision_and_a_kill() {
    // Neither worker may write to anybody, so on PostgreSQL each step stands on the board's own policies.
    let team = with_board(&[("lead", ""), ("dev", &format!("{PUBLISH}\nmay.write = []")), ("qa", "may.write = []")]);
    let call = |agent, request: Request, tool, arguments| {
        request.reply(Reply::verger(tool, arguments));
        team.request_of(agent)
    };
    assert_eq!(team.ok(&["task", "add", "Ship it", "--to", "lead", "-d", "MARK-goal"]), "1\n");
    let mut lead = team.request_of("lead");
    assert_once_in_order(lead.news(), &["kind=\"person\"", "to=\"#task/1\" owes=\"report\"", "MARK-goal"]);
    for (title, to, after) in
        [("Design", "dev", &[][..]), ("Build", "dev", &[2]), ("Test plan", "qa", &[2]), ("Verify", "qa", &[3, 4])]
    {
        lead = call(
            "lead",
            lead,
            "task",
            json!({ "action": "add", "title": title, "to": to, "parent": 1, "after": after }),
        );
    }
    let circle = json!({ "action": "edit", "id": 2, "after": [5] });
    assert_has(team.call_and_rest("lead", &lead, "task", circle), "circular");

    // A decision, which the coordinator is named to answer, is more than this worker may write.
    let propose = |to| json!({ "action": "propose", "text": "MARK-decision", "why": "MARK-why", "to": to });
    let refused = call("dev", team.request_of("dev"), "decision", propose("lead"));
    assert_has(refused.news(), "may.write");
    let proposed = call("dev", refused, "decision", propose("ada"));
    assert_has(team.ok(&["decision", "list"]), "MARK-why");
    team.ok(&["decision", "accept", "1"]);
    assert_eq!(team.json(&["status", "qa"])["state"], "asleep");

    let (build, plan) = (call("dev", proposed, "task", done(2, "MARK-design")), team.request_of("qa"));
    for side in [&build, &plan] {
        assert_once_in_order(side.news(), &["> MARK-decision\nBecause"]);
        assert_once_in_order(side.news(), &["yours to do now", "> MARK-design"]);
    }

    // The one is held for approval, and the other is killed in mid-request.
    build.reply(Reply::bash("touch pushed"));
    assert_eq!(await_state_of(&team, "dev", "waiting")["reason"], "approval");
    let daemon = Pid::from_raw(team.json(&["status", "qa"])["pid"].as_i64().unwrap() as i32).unwrap();
    kill_process(daemon, Signal::KILL).unwrap();
    eventually(|| team.json(&["status", "qa"])["pid"].is_null().then_some(()));
    drop(plan);
    team.ok(&["start", "qa"]);
    let resumed = team.request_of("qa");
    assert_once_in_order(resumed.conversation(), &["\"Test plan\" from lead is yours to do now"]);
    team.call_and_rest("qa", &resumed, "task", done(4, "MARK-plan"));
    team.assert_no_request(500);

    assert_has(team.ok(&["approve"]), r#"Bash {"command":"touch pushed"} in "/workspace""#);
    team.ok(&["approve", "2"]);
    team.request_of("dev").reply(Reply::bash("touch pushed"));
    team.call_and_rest("dev", &team.request_of("dev"), "task", done(3, "MARK-build"));
    assert!(team.workspace("dev").join("pushed").exists());
    team.call_and_rest("qa", &team.request_of("qa"), "task", done(5, "MARK-verified"));

    let results = team.request_of("lead");
    assert_once_in_order(results.news(), &["MARK-decision", "MARK-design", "MARK-build", "MARK-plan", "MARK-verified"]);
    team.call_and_rest("lead", &results, "task", done(1, "MARK-shipped"));
    team.assert_no_request(500);
    assert_has(team.ok(&["inbox"]), "MARK-shipped");
    assert_eq!(team.json(&["owed"]), json!([]));

    let goal = &team.json(&["task", "tree"])[0];
    let tasks: Vec<_> = goal["children"].as_array().unwrap().iter().chain([goal]).collect();
    assert!(tasks.iter().all(|task| task["status"] == "done" && task["spent_usd"].as_f64() > Some(0.0)), "{goal:#}");
    let sum: f64 = tasks.iter().map(|task| task["spent_usd"].as_f64().unwrap()).sum();
    assert!(tasks.len() == 5 && (sum - goal["total_usd"].as_f64().unwrap()).abs() < 1e-6);
    assert_has(team.ok(&["task", "tree"]), "└─ 5 Verify");
    assert_has(team.ok(&["task", "show", "4"]), "qa in session 1");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_held_call_waits_for_nothing_through_sleep_and_restart_and_runs_once() {
    let team = Team::new();
    let secret = team.write("token", "hush-1234");
    team.agent("dev", &format!("{PUBLISH}\nsession.sleep_after = \"1s\"\nsandbox.secrets.TOKEN = {secret:?}"));
    team.ok(&["start", "dev"]);
    let count = || fs::read_to_string(team.workspace("dev").join("count")).unwrap_or_default();
    let push = |words| {
        Reply::tool("Bash", json!({ "command": "touch pushed; echo 1 >>count # hush-1234", "description": words }))
    };

    let sender = team.spawn(&["send", "dev", "Publish.", "--wait"]);
    let first = team.request();
    assert_lacks(first.json()["tools"].to_string(), "mcp__verger__task");
    first.reply(push("One").and_bash("touch announced"));
    assert_eq!(team.await_state("waiting")["reason"], "approval");
    eventually(|| (!team.has_container("dev")).then_some(()));
    team.crash_daemon();
    assert_eq!(team.await_state("waiting")["reason"], "approval");
    team.assert_no_request(500);
    assert!(count().is_empty() && !team.has_container("dev") && !team.workspace("dev").join("announced").exists());
    let asked = team.ok(&["approve"]);
    assert_has(&asked, "touch pushed; echo 1 >>count");
    assert_lacks(asked + &team.ok(&["inbox"]), "hush-1234");

    team.ok(&["approve", "1"]);
    let woken = team.request();
    assert_once_in_order(
        woken.conversation(),
        &["needs a person's approval", "an earlier one of its batch", "is granted"],
    );
    let ran = team.step(&woken, push("Reworded"));
    assert_eq!(count(), "1\n");
    ran.reply(push("Again"));
    eventually(|| (team.json(&["approve"])[0]["id"] == 2).then_some(()));
    assert_eq!(team.run(&["reject", "2"]).code, 64);
    team.ok(&["reject", "2", "--why", "MARK-once-is-enough"]);
    let rejected = team.request();
    assert_has(rejected.news(), "MARK-once-is-enough");
    rejected.reply(Reply::text("MARK-final"));
    assert_eq!((finish(sender).stdout.as_str(), count().as_str()), ("MARK-final\n", "1\n"));
}

#[test]
#[ignore = "needs scripts/test"]
fn an_approval_is_for_one_folder_and_holds_a_subagents_call_too() {
    let team = Team::running(PUBLISH);
    let delegate =
        Reply::tool("Agent", json!({ "description": "Push", "prompt": "Push.", "run_in_background": false }));
    let helper = team.step(&team.ask("Publish."), delegate);
    assert!(helper.is_subagent());
    let back = team.step(&helper, Reply::bash("touch pushed"));
    assert!(!back.is_subagent());
    back.reply(Reply::text("Waiting."));
    team.await_state("waiting");
    team.ok(&["approve", "1"]);
    team.step(&team.request(), Reply::bash("mkdir other && cd other")).reply(Reply::bash("touch pushed"));
    assert_has(
        eventually(|| team.json(&["approve"])[0]["text"].as_str().map(str::to_owned)),
        "in \"/workspace/other\"",
    );
    assert_eq!(team.shell(&format!("find {:?} -name pushed", team.workspace("dev"))), "");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_shared_learning_reaches_a_colleagues_next_turn_its_recall_and_every_fresh_session() {
    let team = with_board(&[("dev", ""), ("qa", "")]);
    team.ok(&["send", "qa", "Learn."]);
    team.request_of("qa").reply(Reply::verger("remember", json!({ "text": "MARK-lesson: deploys need the VPN" })));
    team.call_and_rest("qa", &team.request_of("qa"), "decision", json!({ "action": "share", "memory": 1 }));
    let recall = || {
        let asked = team.ask("Deploy.");
        (asked.news(), team.call_and_rest("dev", &asked, "recall", json!({ "query": "how do we deploy?" })))
    };
    assert_lacks(format!("{:?}", recall()), "MARK-lesson");
    team.await_state("idle");
    team.ok(&["decision", "accept", "1"]);
    team.assert_no_request(300);
    let (told, recalled) = recall();
    assert_has(told, "> MARK-lesson");
    assert_has(recalled, "The team's learning 1 from qa");
    team.await_state("idle");
    team.crash_daemon();
    assert_lacks(recall().0, "MARK-lesson");
    team.await_state("idle");

    team.ok(&["task", "add", "MARK-task"]);
    team.call_and_rest("dev", &team.ask("Take one."), "task", json!({ "action": "claim" }));
    let reminded = team.request();
    assert_has(reminded.news(), "You still have task 1 open");
    team.end_turn(&reminded);
    team.ok(&["cycle", "dev", "--fresh", "--note", "Go on."]);
    assert_once_in_order(team.request().conversation(), &["Task 1 \"MARK-task\": active, dev's", "> MARK-lesson"]);
}
