//! The board's commands, with no container.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use serde_json::json;
use support::*;

fn with_board() -> Team {
    let team = Team::new();
    team.configure("board = true");
    team.agent("dev", "");
    team
}

#[test]
fn the_board_is_off_until_a_team_or_its_file_turns_it_on() {
    let team = Team::new();
    let refused = team.run(&["task", "add", "One"]);
    assert_eq!(refused.code, 78);
    assert_has(refused.stderr, "`board = true`");
    team.agent("odd", "board = true");
    assert_has(team.run(&["check", "odd"]).stderr, "`board` is the whole team's");
    team.agent("odd", "");
    team.make_repository(&team.scratch.path().join("app"));
    team.ok(&["new", "--team", "--repo", team.scratch.path().join("app").to_str().unwrap()]);
    assert_eq!(team.ok(&["task", "add", "One", "--to", "developer"]), "1\n");
}

#[test]
fn tasks_are_added_changed_ended_and_drawn() {
    let team = with_board();
    team.ok(&["task", "add", "Goal"]);
    assert_has(team.run(&["task", "add", "First", "--to", "dev", "--parent", "1"]).stderr, "dev is stopped");
    team.run_with_input(
        &["task", "add", "Second", "--parent", "1", "--after", "2", "-d", "-"],
        b"\xef\xbb\xbfA\x1b[2J\r\nB",
    );
    team.ok(&["task", "add", "Third", "--after", "2,3", "--after", "1", "--priority", "1"]);
    assert_eq!(team.json(&["task", "list"])[0]["after"], json!([1, 2, 3]));
    assert_eq!(
        team.ok(&["task", "fail", "2", "--why", "No disk."]),
        "Task 2 is failed.\nThat blocks task 3, 4. Reopen it, or edit or stop those.\n"
    );
    let tree = "TASK         STATUS   WHO  SPENT  AFTER\n\
                1 Goal       ready         $0.00\n\
                ├─ 2 First   failed   dev  $0.00\n\
                └─ 3 Second  blocked       $0.00  2\n\
                4 Third      blocked       $0.00  1, 2, 3\n";
    assert_eq!(team.ok(&["task", "tree"]), tree);

    assert_eq!(team.json(&["task", "edit", "3", "--after", "", "--title", "Renamed"])["title"], "Renamed");
    assert_eq!(team.ok(&["task", "claim", "3"]), "3\n");
    team.ok(&["task", "comment", "3", "@dev MARK-comment"]);
    team.ok(&["task", "done", "3", "MARK-result"]);
    assert_once_in_order(team.ok(&["task", "show", "3"]), &["    A\\u001b[2J\n    B", "assignee", "MARK-comment"]);
    team.ok(&["task", "reopen", "2", "--to", ""]);
    assert_eq!(team.json(&["task", "list", "--ready"]).as_array().unwrap().len(), 2);

    for (words, code, cause) in [
        (&["task", "done", "9"][..], 65, "there is no task 9"),
        (&["task", "done", "1"], 65, "open children (2)"),
        (&["task", "done", "3"], 65, "done already"),
        (&["task", "edit", "2", "--after", "4"], 65, "circular"),
        (&["task", "edit", "2"], 65, "nothing is changed"),
        (&["task", "add", "Two\nlines"], 65, "one line"),
        (&["task", "add", "x", "--to", "deb"], 67, "the nearest name is `dev`"),
        (&["task", "add", "x", "--after", "one"], 64, "a task's id"),
    ] {
        let ran = team.run(words);
        assert_eq!(ran.code, code, "{ran:?}");
        assert_has(ran.stderr, cause);
    }
}

#[test]
fn decisions_are_made_answered_superseded_and_found() {
    let team = with_board();
    assert_eq!(team.ok(&["decision", "add", "We deploy on Fridays.", "--why", "It is quiet."]), "1\n");
    team.ok(&["decision", "propose", "We use tabs.", "--to", "dev"]);
    assert_has(team.ok(&["approve"]), "put to dev");
    assert_has(team.ok(&["approve", "--all"]), "put to dev");
    assert_has(team.run(&["approve", "-n", "1"]).stderr, "There may be earlier ones");
    assert_has(team.ok(&["decision", "reject", "2", "--why", "Spaces."]), "Answer: Spaces.");
    assert_eq!(team.ok(&["decision", "supersede", "1", "We deploy on Mondays."]), "3\n");
    let statuses = |words: &[&str]| {
        team.json(words).as_array().unwrap().iter().map(|one| one["status"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(statuses(&["decision", "list", "--all"]), ["superseded", "rejected", "accepted"]);
    assert_eq!(team.json(&["decision", "search", "deploying"]), team.json(&["decision", "list"]));
    assert_has(team.run(&["decision", "accept", "2"]).stderr, "decision 2 is rejected already");
}

#[test]
fn a_slip_in_a_decisions_id_grants_no_call() {
    let team = with_board();
    team.ok(&["status"]);
    team.lease("dev").admit("git push").unwrap();
    assert_has(team.run(&["decision", "accept", "1"]).stderr, "approval 1 is no decision");
    assert_eq!(team.json(&["approve"])[0]["status"], "pending");
}

#[test]
fn check_warns_of_an_approval_pattern_that_would_hold_nothing() {
    let team = with_board();
    team.agent("dev", "approve = [\"bash(git push*)\"]");
    assert_has(
        team.run(&["check"]).stderr,
        "`bash(git push*)` in `approve` matches none of its tools; the nearest is Bash",
    );
}
