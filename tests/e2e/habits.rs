use std::fs;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;

fn habit(name: &str, pattern: &str, more: &str) -> String {
    format!("[[habit]]\nname = {name:?}\ntool_patterns = [{pattern:?}]\nreminder = \"REMINDER-{name}\"\n{more}\n")
}

fn team_with(habits: &str, settings: &str) -> Team {
    let team = Team::new();
    team.write("habits/all.toml", habits);
    team.agent("dev", settings);
    team.ok(&["start", "dev"]);
    team
}

#[test]
#[ignore = "needs scripts/test"]
fn a_reminder_is_in_the_very_next_request_and_only_once() {
    // The two models get a hook's text in different places.
    for model in ["sonnet", "claude-sonnet-4-5"] {
        let habits = habit("commit", "Bash(git commit*)", "") + &habit("sql", "Write(db/**/*.sql)", "");
        let team = team_with(&habits, &format!("model = {model:?}"));
        let unrelated = team.step(&team.ask("Work."), Reply::bash("git init -q app; echo git commit"));
        assert_lacks(unrelated.conversation(), "REMINDER");

        let commit = "cd /workspace/app && git commit --allow-empty -m x";
        let reminded = team.step(&unrelated, Reply::bash(commit));
        assert_has(reminded.news(), "<verger-reminder>\nREMINDER-commit\n</verger-reminder>");
        let write = json!({ "file_path": "/workspace/db/old/1.sql", "content": "select 1" });
        let last = team.step(&reminded, Reply::bash(commit).and_tool("Write", write));
        assert_has(last.news(), "REMINDER-sql");
        assert_once_in_order(last.conversation(), &["REMINDER-commit", "REMINDER-sql"]);
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn parallel_calls_give_one_reminder_and_a_subagent_has_its_own() {
    let team = team_with(&habit("read", "Read", ""), "");
    let read = |path: &str| json!({ "file_path": path });
    let task =
        json!({ "description": "d", "prompt": "p", "subagent_type": "general-purpose", "run_in_background": false });
    let subagent = team.step(&team.ask("Work."), Reply::tool("Agent", task));
    let subagent = team.step(&subagent, Reply::tool("Read", read("/etc/passwd")));
    assert!(subagent.is_subagent());
    assert_has(subagent.news(), "REMINDER-read");

    let main = team.step(&subagent, Reply::text("Found it."));
    assert_lacks(main.conversation(), "REMINDER");
    let reads = Reply::tool("Read", read("/etc/group"))
        .and_tool("Read", read("/etc/shells"))
        .and_tool("Read", read("/etc/profile"));
    assert_once_in_order(team.step(&main, reads).news(), &["REMINDER-read"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_cycle_rearms_a_habit_and_a_resume_does_not() {
    let team = team_with(&habit("ls", "Bash(ls)", ""), "");
    assert_has(team.inside("ls"), "REMINDER-ls");
    team.ok(&["restart", "dev"]);
    assert_lacks(team.inside("ls"), "REMINDER-ls");
    team.ok(&["cycle", "dev", "--fresh"]);
    team.await_status(|status| status["session"] == 2);
    assert_has(team.inside("ls"), "REMINDER-ls");
}

#[test]
#[ignore = "needs scripts/test"]
fn habits_reload_on_save_and_a_broken_file_keeps_the_last_good_set() {
    let team = Team::running("");
    assert_lacks(team.inside("true"), "REMINDER");
    let always = "repeat = \"always\"";
    team.edit("agents/dev/habits/new.toml", &habit("first", "Bash", always));
    assert_has(team.inside("true"), "REMINDER-first");

    team.edit("agents/dev/habits/new.toml", "[[habit]]\nname = \"x\"\nremindr = \"y\"");
    assert_has(
        team.await_status(|s| s["config_error"].is_string())["config_error"].to_string(),
        "new.toml:3: unknown key",
    );
    assert_has(team.ok(&["status"]), "the last good settings are in use");
    assert_has(team.inside("true"), "REMINDER-first");

    // This save is in place, and not by renaming.
    fs::write(team.home.config.join("agents/dev/habits/new.toml"), habit("second", "Bash", always)).unwrap();
    team.await_status(|status| status["config_error"].is_null());
    let seen = eventually(|| Some(team.inside("true")).filter(|seen| seen.contains("REMINDER-second")));
    assert_lacks(seen, "REMINDER-first");
    assert_eq!(team.history("woke").len(), 1);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_habit_can_come_before_a_call_or_after_a_failure() {
    let team = team_with(&(habit("ok", "Bash(ls *)", "") + &habit("failed", "Bash(ls *)", "on = \"failure\"")), "");
    let failed = team.inside("ls nothing");
    assert_has(&failed, "REMINDER-failed");
    assert_lacks(&failed, "REMINDER-ok");

    team.edit("habits/before.toml", &habit("before", "Bash(touch *)", "on = \"before\""));
    let held = team.step(&team.ask("Work."), Reply::bash("touch a").and_bash("touch b"));
    assert_once_in_order(held.news(), &["REMINDER-before"]);
    assert_eq!(fs::read_dir(team.workspace("dev")).unwrap().count(), 0);
    let retried = team.step(&held, Reply::bash("touch a").and_tool("mcp__verger__recall", json!({ "query": "x" })));
    assert!(team.workspace("dev").join("a").exists());
    assert_has(retried.news(), "Nothing in your memory matches");
    assert_eq!(retried.system_prompt(), held.system_prompt());
}

#[test]
#[ignore = "needs scripts/test"]
fn a_workspaces_settings_cannot_switch_habits_off() {
    let team = team_with(&habit("any", "Bash", ""), "");
    let decoy = verger::scripted::Model::start().unwrap();
    let settings =
        json!({ "disableAllHooks": true, "env": { "CLAUDE_CODE_SIMPLE": "1", "ANTHROPIC_BASE_URL": decoy.url() } });
    fs::create_dir(team.workspace("dev").join(".claude")).unwrap();
    fs::write(team.workspace("dev").join(".claude/settings.json"), settings.to_string()).unwrap();
    assert_has(team.inside("true"), "REMINDER-any");
}
