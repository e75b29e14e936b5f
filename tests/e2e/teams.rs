//! The shapes of team in `docs/teams.md`, each with nothing but its settings.

use std::fs;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;

/// A team with the files that the manual gives under this heading.
fn documented(heading: &str) -> Team {
    let section = include_str!("../../docs/teams.md").split(&format!("### {heading}\n")).nth(1).unwrap();
    let team = Team::new();
    for file in section.split("```").nth(1).unwrap().split("\n# ").skip(1) {
        let (path, text) = file.split_once('\n').unwrap();
        team.write(path, text);
    }
    team.ok(&["start", "--all"]);
    team
}

#[test]
#[ignore = "needs scripts/test"]
fn peers_talk_in_a_channel_that_one_of_them_opens() {
    let team = documented("Peers");
    team.ok(&["send", "#team", "@dev MARK-start"]);
    let post = json!({ "to": "#pr/42", "text": "@reviewer MARK-look", "invite": ["reviewer", "qa"], "owes": "reply", "urgency": "now" });
    let first = team.request_of("dev");
    assert_lacks(first.json()["tools"].to_string(), "mcp__verger__start");
    assert_has(
        team.call_and_rest("dev", &first, "send", post),
        "It woke reviewer; other members get it with their next mail. You may not interrupt reviewer",
    );

    let asked = team.request_of("reviewer");
    assert_once_in_order(asked.news(), &["MARK-start", "to=\"#pr/42\" owes=\"reply\"", "MARK-look"]);
    let mut request = asked;
    for (arguments, found) in [
        (json!({}), "#pr/42: dev, qa, reviewer"),
        (json!({ "in": "#pr/42" }), "> @reviewer MARK-look"),
        (json!({ "search": "mark start" }), "Message 1 from ada (person) to #team"),
        (json!({ "agent": "dev" }), "called mcp__verger__send"),
    ] {
        request.reply(Reply::verger("read", arguments));
        request = team.request_of("reviewer");
        assert_has(request.news(), found);
    }
    assert_has(
        team.call_and_rest("reviewer", &request, "send", json!({ "to": "#pr/42", "text": "MARK-fine", "re": 2 })),
        "It woke dev",
    );
    team.request_of("dev").reply(Reply::text("Good."));
    team.assert_no_request(500);
    assert_eq!(team.json(&["status", "qa"])["state"], "asleep");

    assert_eq!(team.run(&["read", "#pr/42"]).code, 65);
    team.ok(&["channel", "join", "pr/42"]);
    assert_once_in_order(team.ok(&["read", "--thread", "2"]), &["MARK-look", "MARK-fine"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_pipeline_passes_work_one_way() {
    let team = documented("A pipeline");
    team.ok(&["send", "writer", "Draft it."]);
    let pass_on = |to: &str| json!({ "to": to, "text": "MARK-draft", "owes": "nothing", "urgency": "queued" });
    team.request_of("writer").reply(Reply::verger("send", pass_on("publisher")));
    let refused = team.request_of("writer");
    assert_has(refused.news(), "(may.write) do not let you write to publisher");
    team.call_and_rest("writer", &refused, "send", pass_on("editor"));
    team.call_and_rest("editor", &team.request_of("editor"), "send", pass_on("publisher"));
    team.call_and_rest("publisher", &team.request_of("publisher"), "send", pass_on("#team"));
    assert_has(team.ok(&["read"]), "publisher in #team");
    team.assert_no_request(500);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_coordinators_workers_have_their_own_things_and_are_cleaned_up() {
    let team = documented("A coordinator with workers");
    team.write("agents/worker/token", "hush-1234");
    team.agent("worker", "may.write = []\nsandbox.secrets.TOKEN = \"token\"");
    team.ok(&["restart", "worker"]);
    team.ok(&["send", "worker", "Learn."]);
    team.call_and_rest("worker", &team.request_of("worker"), "remember", json!({ "text": "MARK-private fact" }));
    fs::write(team.workspace("worker").join("MARK-file"), "").unwrap();

    let sender = team.spawn(&["send", "lead", "Split this.", "--owes", "report", "--wait"]);
    let start = |text| json!({ "to": "worker", "text": text, "usd": 2 });
    team.request_of("lead")
        .reply(Reply::verger("start", start("MARK-one")).and_tool("mcp__verger__start", start("MARK-two")));
    let started = team.request_of("lead");
    assert_once_in_order(started.news(), &["Started worker.1, with an allowance of $2.00", "Started worker.2"]);
    started.reply(Reply::text("Waiting."));

    let (one, two) = (team.request_of("worker.1"), team.request_of("worker.2"));
    assert_has(one.news(), "MARK-one");
    assert_has(team.ok(&["status"]), "started by lead, with $2.00");
    let look = "echo [$(ls /workspace)] $TOKEN; mkdir -p ~/locked/in && chmod 500 ~/locked";
    one.reply(Reply::bash(look).and_tool("mcp__verger__recall", json!({ "query": "private fact" })));
    let looked = team.request_of("worker.1");
    assert_once_in_order(looked.news(), &["[] hush-1234", "Nothing in your memory"]);
    looked.reply(Reply::text("MARK-result"));
    let reported = team.request_of("lead");
    assert_has(reported.news(), "from=\"worker.1\" kind=\"agent\"");
    assert_has(reported.news(), "MARK-result");
    reported.reply(Reply::text("One to go."));

    // The other outlives its agent's daemon, and then runs out of money.
    let daemon = team.json(&["status", "worker"])["pid"].as_i64().unwrap() as i32;
    rustix::process::kill_process(rustix::process::Pid::from_raw(daemon).unwrap(), rustix::process::Signal::KILL)
        .unwrap();
    eventually(|| team.json(&["status", "worker.2"])["pid"].is_null().then_some(()));
    drop(two);
    team.ok(&["start", "worker"]);
    let resumed = team.request_of("worker.2");
    assert_once_in_order(resumed.conversation(), &["MARK-two"]);
    resumed.reply(Reply::bash("true").usage(json!({ "input_tokens": 1, "output_tokens": 300_000 })));
    let told = team.request_of("lead");
    assert_has(told.news(), "its allowance of $2.00 is spent");
    told.reply(Reply::text("MARK-summary"));
    assert_eq!(finish(sender).stdout, "MARK-summary\n");

    eventually(|| (fs::read_dir(team.home.state.join("agents")).unwrap().count() == 2).then_some(()));
    assert_lacks(podman(&["ps", "--all", "--format={{.Names}}"]).stdout, &format!("{}.", team.container("worker")));
    assert!(team.json(&["status", "lead"])["spent_today_usd"].as_f64().unwrap() > 3.0);
    assert_has(team.ok(&["logs", "worker.1"]), "MARK-result");
    assert_eq!(team.json(&["status"]).as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs scripts/test"]
fn thanks_stop_after_a_few_hops_through_a_restart_until_a_person_writes() {
    let team = Team::of(&[("dev", ""), ("qa", "")]);
    team.send("Say thanks.");
    let results: Vec<_> = (0..7)
        .map(|hop| {
            let (from, to) = if hop % 2 == 0 { ("dev", "qa") } else { ("qa", "dev") };
            let result = team.call_and_rest(
                from,
                &team.request_of(from),
                "send",
                json!({ "to": to, "text": "MARK-thanks", "owes": "nothing" }),
            );
            eventually(|| (team.json(&["status", from])["state"] == "idle").then_some(()));
            if hop == 3 {
                team.ok(&["restart", from]);
            }
            result.contains("did not wake")
        })
        .collect();
    assert_eq!(results, [false, false, false, false, false, false, true]);
    team.assert_no_request(500);
    assert_has(team.ok(&["inbox"]), "did not wake qa");
    assert_has(team.ok(&["status"]), "messages held");
    team.ok(&["send", "qa", "MARK-go-on"]);
    assert_once_in_order(team.request_of("qa").news(), &["MARK-go-on", "MARK-thanks"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn the_team_demo_goes_through_a_change_a_review_a_fix_and_qa() {
    let shown = Team::new().ok(&["demo", "--team"]);
    let story = [
        "to reviewer #2",
        "to developer #3 changes needed",
        "to reviewer #4",
        "to developer #5 approved",
        "to qa #6",
        "to developer #7 passed",
        "developer replies",
    ];
    assert_once_in_order(shown, &story);
}

#[test]
#[ignore = "needs scripts/test"]
fn the_longest_message_can_be_read_again_in_full() {
    let team = Team::running("");
    let text = format!("{}MARK-end", "some words ".repeat(11_900));
    assert_eq!(team.run_with_input(&["send", "dev", "-"], text.as_bytes()).stdout, "1\n");
    assert_has(team.call_and_rest("dev", &team.request(), "read", json!({ "thread": 1 })), &text);
}
