//! Upgrading and removing.

use std::fs;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;

#[test]
#[ignore = "needs scripts/test"]
fn another_claude_code_is_tried_first_switched_at_a_safe_point_and_rolled_back() {
    let (team, image) = (Team::new(), format!("localhost/verger-agent:upgrade-{}", std::process::id()));
    assert_eq!(podman(&["tag", "localhost/verger-agent", &image]).code, 0);
    team.configure(&format!("sandbox.image = {image:?}"));
    team.agent("dev", "");
    team.ok(&["start", "dev"]);
    assert_eq!(team.run(&["image", "rollback"]).code, 69);
    let too_old = team.run(&["image", "build", "--claude", "2.1.110"]);
    assert_has(too_old.stderr.lines().nth_back(1).unwrap(), "agents keep the one they have");

    let working = team.ask("MARK-kept");
    assert_has(team.ok(&["image", "build", "--claude", "2.1.357"]), "is switched");
    assert_eq!(team.await_status(|status| status["change_pending"] == true)["claude_version"], "2.1.361");
    team.end_turn(&working);
    let upgraded = team.ask("Again.");
    assert_has(upgraded.conversation(), "MARK-kept");
    team.end_turn(&upgraded);
    assert_has(team.ok(&["status"]), "2.1.357");

    team.ok(&["image", "rollback"]);
    team.await_state("asleep");
    assert_has(team.inside("claude --version"), "2.1.361");
    for name in [format!("{image}-previous"), image] {
        assert_eq!(podman(&["untag", &name, &name]).code, 0);
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn status_marks_a_daemon_that_is_older_than_the_binary() {
    let team = Team::new();
    team.agent("dev", "");
    team.shell(&format!("cp {:?} old && touch -d yesterday old && ./old start dev && rm old", binary()));
    assert_has(team.ok(&["status"]), "its daemon is older than this verger; `verger restart dev`");
    team.ok(&["restart", "dev"]);
    assert_eq!(team.status()["daemon_outdated"], false);
}

#[test]
#[ignore = "needs scripts/test"]
fn rm_tells_those_who_wait_keeps_what_it_is_not_told_to_purge_and_never_a_workspace() {
    let team = Team::new();
    let mine = team.write("agents/dev/my work/MARK-mine", "");
    team.write("agents/dev/role.md", "A role.");
    team.agent("dev", "sandbox.workspace = \"my work\"");
    team.ok(&["start", "dev"]);
    let sender = team.spawn(&["send", "dev", "Work.", "--wait"]);
    let learn = Reply::verger("remember", json!({ "text": "MARK-fact" }))
        .and_bash("ln -s /workspace ~/link; touch ~/MARK-file");
    let _thinking = team.step(&team.request(), learn);
    team.ok(&["rm", "dev"]);
    assert_has(finish(sender).stderr, "dev will not answer message 1, because it was removed");
    assert!(!team.has_container("dev") && team.json(&["status"]) == json!([]));
    assert_eq!(team.run(&["send", "dev", "Hello."]).code, 67);

    let what_it_knows = || {
        team.ok(&["new", "dev"]);
        team.ok(&["start", "dev"]);
        team.ok(&["cycle", "dev", "--fresh", "--note", "MARK-look"]);
        let look = eventually(|| Some(team.request()).filter(|request| request.news().contains("MARK-look")));
        let seen = team.step(&look, Reply::verger("recall", json!({ "query": "fact" })).and_bash("ls ~ /workspace"));
        team.end_turn(&seen);
        ["MARK-fact", "MARK-file", "MARK-mine"].map(|mark| seen.news().contains(mark))
    };
    assert_eq!(what_it_knows(), [true; 3]);
    assert_eq!((team.run(&["rm", "dev", "--purge"]).code, &team.status()["state"]), (64, &json!("idle")));
    assert_has(team.run_with_input(&["rm", "dev", "--purge"], b"dev\n").stdout, "but for files of yours");
    assert_eq!(fs::read_dir(team.home.config.join("agents/dev")).unwrap().count(), 1);
    assert_eq!((what_it_knows(), mine.exists()), ([false; 3], true));
}
