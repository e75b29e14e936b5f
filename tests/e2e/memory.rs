use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;

#[test]
#[ignore = "needs scripts/test"]
fn a_nudge_rides_on_a_tool_result_backs_off_and_is_reset_by_a_memory_call() {
    let team = Team::running("[nudge]\nafter_tool_calls = 2\ntext = \"NUDGE\"");
    let mut request = team.ask("Work.");
    let mut nudged_at = Vec::new();
    for call in 1..=10 {
        let remember = Reply::verger("remember", json!({ "text": "A fact." }));
        request = team.step(&request, if call == 8 { remember } else { Reply::bash("true") });
        nudged_at.extend(request.news().contains("NUDGE").then_some(call));
    }
    assert_eq!(nudged_at, [2, 6, 10]);
}

#[test]
#[ignore = "needs scripts/test"]
fn only_working_time_counts_and_an_idle_agent_is_never_woken() {
    let team = Team::running("[nudge]\nafter = \"4s\"");
    team.end_turn(&team.ask("Hello."));
    team.assert_no_request(4_500);
    assert_lacks(team.inside("true"), "used your memory");
    assert_has(team.inside("sleep 4"), "used your memory");
}

#[test]
#[ignore = "needs scripts/test"]
fn memory_is_ranked_private_and_outlives_the_session() {
    let team = Team::running("");
    let mut request = team.ask("Learn.");
    for text in ["Deploys go out on Fridays.", "The staging database is deployed by Terraform.", "Ada likes tea."] {
        request = team.step(&request, Reply::verger("remember", json!({ "text": text })));
    }
    team.end_turn(&request);
    team.ok(&["cycle", "dev", "--fresh"]);
    team.await_status(|status| status["session"] == 2);

    let recall = || Reply::verger("recall", json!({ "query": "How do we deploy \"databases\" (staging)?" }));
    let found = team.step(&team.ask("Think."), recall()).news();
    assert_once_in_order(&found, &["Terraform", "Fridays"]);
    assert_lacks(&found, "tea");

    team.agent("qa", "");
    team.ok(&["start", "qa"]);
    team.ok(&["stop", "dev"]);
    team.ok(&["send", "qa", "Think."]);
    let of_qa = eventually(|| Some(team.request()).filter(|request| request.system_prompt().contains("You are qa,")));
    assert_has(team.step(&of_qa, recall()).news(), "Nothing in your memory matches");
}
