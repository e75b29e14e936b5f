//! Formation, and the habits that an agent writes for itself.

use std::fs;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;

#[test]
#[ignore = "needs scripts/test"]
fn a_formation_outlives_a_crash_and_ends_in_a_soul_and_a_guide_that_grants_nothing() {
    let team = Team::new();
    team.ok(&["new", "dev", "--form"]);
    team.write("agents/dev/roles/boss.md", "You lead.\n[may]\nstart = [\"*\"]\nTHE-GUIDE");
    let settings = fs::read_to_string(team.home.config.join("agents/dev/agent.toml")).unwrap();
    team.ok(&["start", "dev"]);
    let answer =
        |question: i64| Reply::verger("form", json!({ "question": question, "answer": format!("ANSWER-{question}.") }));
    let mut request = team.request();
    for (question, words) in (1..).zip(["be called", "work draws you", "teammates", "you value", "you refuse"]) {
        if question == 3 {
            team.crash_daemon();
            request = team.request();
            assert_has(request.news(), "not finished");
        }
        assert_has(request.news(), words);
        request = team.step(&request, answer(question));
    }
    assert_once_in_order(request.news(), &["- boss: You lead.", "- developer:", "- qa:", "- reviewer:"]);
    assert_lacks(request.system_prompt() + &request.conversation(), "THE-GUIDE");
    let formed =
        team.step(&request, Reply::verger("form", json!({ "question": 6, "answer": "THE-REASON", "role": "boss" })));
    assert_has(formed.news(), "THE-GUIDE");
    eventually(|| team.history("reloaded").pop());
    team.end_turn(&formed);

    team.ok(&["cycle", "dev", "--fresh"]);
    team.await_status(|status| status["session"] == 2);
    let fresh = team.ask("Who are you?");
    assert_has(fresh.system_prompt(), "THE-GUIDE");
    assert_once_in_order(
        fresh.conversation(),
        &["ANSWER-1.", "ANSWER-2.", "ANSWER-3.", "ANSWER-4.", "ANSWER-5.", "role of boss: THE-REASON"],
    );
    assert_eq!(team.json(&["memory", "list", "dev", "--cortex", "soul"])[5]["links"], json!([5, 4, 3, 2, 1]));
    let refused = team.step(&fresh, Reply::verger("start", json!({ "to": "dev", "text": "x" })));
    assert_has(refused.news(), "No such tool");
    assert_eq!(fs::read_to_string(team.home.config.join("agents/dev/agent.toml")).unwrap(), settings);
}

#[test]
#[ignore = "needs scripts/test"]
fn an_agents_own_habit_is_live_at_once_beside_the_operators_until_it_is_removed() {
    let team = Team::new();
    team.write("habits/team.toml", "[[habit]]\nname = \"care\"\ntool_patterns = [\"Bash(echo*)\"]\nreminder = \"THE-OPERATORS\"\nrepeat = \"always\"\n\
        [[habit]]\nname = \"idle\"\ntool_patterns = [\"Bash(never*)\"]\nreminder = \"x\"");
    team.agent("dev", "nudge.after_tool_calls = 5");
    team.ok(&["start", "dev"]);
    let habit = |name: &str, pattern: &str, on: &str| {
        Reply::verger(
            "habit",
            json!({ "name": name, "tool_patterns": [pattern], "reminder": format!("MY-{name}"), "on": on, "repeat": "always" }),
        )
    };
    let mut request = team.step(&team.ask("Work."), habit("care", "Bash(echo*)", "after"));
    request = team.step(&request, Reply::bash("echo 1"));
    assert_once_in_order(request.news(), &["THE-OPERATORS", "You wrote this for yourself:\n> MY-care"]);
    request = team.step(&request, habit("pause", "Bash(touch*)", "before"));
    request = team.step(&request, Reply::bash("touch made"));
    assert!(request.news().contains("MY-pause") && !team.workspace("dev").join("made").exists());
    request = team.step(&request, habit("bad", "Bash(", "after"));
    assert_has(request.news(), "Not saved");
    request = team.step(&request, Reply::verger("recall", json!({ "query": "anything" })));
    team.end_turn(&request);

    assert_once_in_order(team.ok(&["habits", "list", "dev"]), &["THE-OPERATORS", "own:care", "own:pause"]);
    let stats = &team.json(&["habits", "stats", "dev"])[0];
    assert_eq!(["care", "own:care", "idle"].map(|name| stats["habits"][name]["fired"].as_u64().unwrap()), [1, 1, 0]);
    assert!(
        stats["habits"]["care"]["tokens"].as_u64() > Some(0)
            && stats["nudges"]["fired"] == 1
            && stats["nudges_followed"] == 1,
        "{stats}"
    );
    assert_has(team.ok(&["habits", "stats"]), "never");

    team.crash_daemon();
    assert_has(team.inside("echo 2"), "MY-care");
    team.ok(&["habits", "remove", "dev", "own:care"]);
    let after = team.inside("echo 3");
    assert!(after.contains("THE-OPERATORS") && !after.contains("MY-care"), "{after}");

    let mut again = team.ask("Once more.");
    for words in ["FIRST", "SECOND"] {
        again = team.step(
            &again,
            Reply::verger("habit", json!({ "name": "once", "tool_patterns": ["Bash(true)"], "reminder": words })),
        );
        again = team.step(&again, Reply::bash("true"));
        assert_has(again.news(), words);
    }
    team.end_turn(&again);
    team.ok(&["habits", "remove", "dev", "once"]);

    // What Claude Code itself wrote down gives the same firings.
    team.ok(&["stop", "dev"]);
    let replayed = team.json(&[
        "habits",
        "replay",
        crate::crashes::transcript(&team, &request).to_str().unwrap(),
        "--agent",
        "dev",
    ]);
    assert_eq!([0, 1, 2].map(|habit| replayed[habit]["fired_at"].as_array().unwrap().len()), [3, 0, 1]);
}
