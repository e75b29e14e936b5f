//! `verger memory` and `verger habits`, which need no container.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use std::fs;

use serde_json::{Value, json};
use support::*;

const HABITS: &str = r#"
[[habit]]
name = "push"
tool_patterns = ["Bash(gh pr create*)", "Bash(git push*)"]
reminder = "Check the branch."
on = "before"

[[habit]]
name = "red"
tool_patterns = ["Bash(make*)"]
reminder = "Read the first error."
on = "failure"
repeat = "10m"

[[habit]]
name = "sql"
tool_patterns = ["{Edit,Write}(**/*.sql)"]
reminder = "Add a migration."
"#;

fn team() -> Team {
    let team = Team::new();
    ["dev", "qa"].iter().for_each(|name| team.agent(name, ""));
    team.write("habits/team.toml", HABITS);
    team
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|one| one[key].clone()).collect()
}

#[test]
fn memories_are_added_searched_edited_and_forgotten() {
    let mut team = team();
    assert_eq!(team.ok(&["memory", "add", "dev", "I am \u{1b}[31mcareful.", "--cortex", "Soul"]), "1\n");
    team.ok(&["memory", "add", "dev", "Deploys go out on Fridays.", "--links", "1"]);
    assert_once_in_order(team.ok(&["memory", "list", "dev"]), &["1 soul", "\\u001b", "2 general", "Fridays"]);
    assert_eq!(
        each(&team.json(&["memory", "search", "dev", "when", "do", "we", "deploy?"]), "through"),
        json!([null, 2])
    );
    assert_eq!(team.json(&["memory", "list", "qa"]), json!([]));

    team.env.push(("EDITOR", "sed -i s/Fridays/Mondays/".into()));
    team.ok(&["memory", "edit", "dev", "2"]);
    team.env.extend([("EDITOR", "printf '%5000s' x | tr ' ' y >".into()), ("TMPDIR", team.scratch.path().into())]);
    let kept = team.run(&["memory", "edit", "dev", "2"]).stderr;
    assert_eq!(
        fs::read(kept.lines().next().unwrap().trim_start_matches("What you wrote is in ")).unwrap().len(),
        5_000
    );
    team.ok(&["memory", "edit", "dev", "2", "--cortex", "release", "--links"]);
    let release = team.json(&["memory", "list", "dev", "--cortex", "release"]);
    assert_eq!([each(&release, "text"), each(&release, "links")], [json!(["Deploys go out on Mondays."]), json!([[]])]);
    assert_eq!(team.run(&["memory", "forget", "dev", "1", "7"]).code, 65);
    team.ok(&["memory", "forget", "dev", "1"]);
    assert_eq!(each(&team.json(&["memory", "list", "dev"]), "id"), json!([2]));
}

#[test]
fn an_export_goes_into_another_agent_whole_once_and_however_it_was_saved() {
    let team = team();
    let line = |id: i64| {
        json!({ "id": id, "text": format!("Fact é {id}.\nMore."), "resonance": 4.0, "links": [id / 2] }).to_string()
            + "\n"
    };
    team.run_with_input(&["memory", "import", "dev", "-"], (1..=1_100).map(line).collect::<String>().as_bytes());
    let export = team.ok(&["memory", "export", "dev"]);
    assert_eq!(export.lines().count(), 1_100);

    let file = team.write("export.jsonl", &format!("{export}{{\"txt\": 1}}\n"));
    let refused = team.run(&["memory", "import", "qa", file.to_str().unwrap()]);
    assert!(refused.code == 65 && refused.stderr.contains(":1101: unknown field `txt`"), "{refused:?}");
    fs::write(&file, format!("\u{feff}{}\r\n", export.replace('\n', "\r\n"))).unwrap();
    for expected in ["added: 1100;", "added: 0;"] {
        assert_has(team.ok(&["memory", "import", "qa", file.to_str().unwrap()]), expected);
    }
    assert_eq!(team.ok(&["memory", "export", "qa"]), export);
    assert_eq!(each(&team.json(&["memory", "search", "qa", "1100"]), "id"), json!([1_100, 550]));
}

#[test]
fn test_says_what_fires_and_why() {
    let team = team();
    team.write(
        "agents/qa/habits/own.toml",
        "[[habit]]\nname = \"push\"\ntool_patterns = [\"Bash\"]\nreminder = \"Never push.\"",
    );
    assert_eq!(each(&team.json(&["habits", "list"]), "agent"), json!([null, null, null, "qa"]));
    let said = team.ok(&["habits", "test", "Bash(cd app && git push -f)", "--agent", "dev"]);
    assert_once_in_order(said, &["before the call", "Bash(git push*) matches `git push -f`", "Check the branch."]);
    assert_eq!(
        each(&team.json(&["habits", "test", "Bash(git push)", "--agent", "qa"]), "reminder"),
        json!(["Never push."])
    );
    assert_eq!(each(&team.json(&["habits", "test", "Write(db/a.sql)"]), "name"), json!(["sql"]));
    assert_has(team.ok(&["habits", "test", "Edit(a.rs)"]), "matches none of {Edit,Write}(**/*.sql)");
    assert_eq!(team.run(&["habits", "test", "git push"]).code, 64);
}

#[test]
fn replay_follows_on_and_repeat_over_a_transcript() {
    let team = team();
    let call = |(id, (minute, command, has_failed)): (usize, (u32, &str, bool))| {
        let used = json!({ "type": "tool_use", "id": id.to_string(), "name": "Bash", "input": { "command": command } });
        let result =
            json!({ "type": "tool_result", "tool_use_id": id.to_string(), "is_error": has_failed, "content": "" });
        let entry = |kind, block| json!({ "type": kind, "timestamp": format!("2027-03-01T09:{minute:02}:00.000Z"), "message": { "content": [block] } });
        format!("{}\n{}\n", entry("assistant", used), entry("user", result))
    };
    let calls = [
        (0, "make", false),
        (1, "make", true),
        (2, "make", true),
        (12, "make", true),
        (13, "git push", false),
        (14, "git push", false),
    ];
    let compacted = format!(
        "{}\n{{cut\n{}",
        json!({ "type": "system", "subtype": "compact_boundary" }),
        call((9, (15, "git push", true)))
    );
    let file = team.write("past.jsonl", &(calls.into_iter().enumerate().map(call).collect::<String>() + &compacted));
    let replayed = team.json(&["habits", "replay", file.to_str().unwrap()]);
    assert_eq!(
        [each(&replayed, "fired_at"), each(&replayed, "matched")],
        [json!([[9, 15], [3, 7], []]), json!([3, 3, 0])]
    );
    assert_has(team.run(&["habits", "replay", file.to_str().unwrap()]).stderr, "could not be read: 1");
    assert_eq!(team.run(&["habits", "replay", team.home.team_file().to_str().unwrap()]).code, 65);
}

#[test]
fn check_warns_of_a_pattern_that_no_tool_can_match() {
    let team = Team::new();
    team.agent("dev", "tools = [\"Bash\"]\nmcp.notes.command = [\"x\"]");
    let patterns = [
        "Bash(x)",
        "bash",
        "Edit(*.rs)",
        "mcp__notes__add",
        "mcp__*",
        "mcp__chess__*",
        "mcp__verger__recall",
        "mcp__verger__start",
    ];
    team.write("habits/a.toml", &format!("[[habit]]\nname = \"a\"\ntool_patterns = {patterns:?}\nreminder = \"x\""));
    let ran = team.run(&["check"]);
    let warned: Vec<_> = patterns.into_iter().filter(|pattern| ran.stderr.contains(&format!("`{pattern}`"))).collect();
    assert_eq!((ran.code, warned), (0, vec!["bash", "Edit(*.rs)", "mcp__chess__*", "mcp__verger__start"]));
    assert_has(ran.stderr, "the nearest is Bash");
}

#[test]
fn a_role_is_copied_from_an_example_or_offered_for_a_formation() {
    let team = Team::new();
    team.ok(&["new", "critic", "--role", "reviewer"]);
    team.ok(&["new", "fresh", "--form"]);
    let read = |path: &str| fs::read_to_string(team.home.config.join("agents").join(path)).ok();
    assert!(read("critic/role.md") == read("fresh/roles/reviewer.md") && read("critic/habits/review.toml").is_some());
    assert_eq!((read("fresh/role.md"), team.run(&["new", "x", "--role", "boss"]).code), (None, 64));
    team.run_with_input(&["rm", "fresh", "--purge"], b"fresh\n");
    assert!(!team.home.config.join("agents/fresh").exists());
}
