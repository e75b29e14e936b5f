use serde_json::json;
use verger::message::{Draft, Owes};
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

#[test]
#[ignore = "needs scripts/test"]
fn each_new_context_over_five_cycles_and_a_crash_holds_soul_handoff_and_obligations() {
    let team = Team::running("");
    team.agent("qa", "");
    // It is asleep, and has its first briefing ready.
    team.ok(&["memory", "add", "dev", "THE-SOUL", "--cortex", "soul"]);
    team.lease("qa")
        .send(&Draft { to: "dev".into(), text: "THE-QUESTION".into(), owes: Some(Owes::Report), ..Draft::default() })
        .unwrap();
    let mut request = team.ask("Begin.");
    assert_once_in_order(request.conversation(), &["THE-SOUL", "THE-QUESTION"]);
    // A change in the middle of the first turn does not cut it short.
    team.ok(&["memory", "edit", "dev", "1", "THE-SOUL, revised"]);
    for (text, cortex) in [("THE-FACT", "build"), ("THE-PUZZLE", "curiosity")] {
        request = team.step(&request, Reply::verger("remember", json!({ "text": text, "cortex": cortex })));
    }
    assert_eq!(team.history("woke").len(), 1);
    for cycle in 1..=5 {
        let (before, note) = (request.session().to_owned(), format!("HANDOFF-{cycle}"));
        request = team.step(&request, Reply::verger("handoff", json!({ "note": note, "unfinished": true })));
        if cycle == 3 {
            team.crash_daemon();
            request = team.request();
        }
        assert_ne!(request.session(), before);
        assert_once_in_order(request.conversation(), &["THE-SOUL", "THE-FACT", "THE-PUZZLE", &note, "THE-QUESTION"]);
        assert_eq!(request.conversation().matches("HANDOFF-").count(), 1);
    }
    let listed = team.step(&request, Reply::verger("forget", json!({ "id": 3 })));
    assert_has(listed.news(), "Forgotten");
    assert_eq!(team.json(&["memory", "list", "dev"]).as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_real_embedding_model_finds_a_paraphrase_and_its_outage_loses_nothing() {
    let endpoint = std::env::var("VERGER_TEST_EMBEDDINGS").expect("scripts/test starts one");
    let settings = |url: &str| format!("memory.embeddings = {{ url = \"{url}\", model = \"all-minilm\" }}");
    // Nothing listens on a port that has just been given up.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let team = Team::running(&settings(&format!("http://{closed}/v1")));
    let mut request = team.ask("Learn.");
    for text in ["Invoices are emailed to customers monthly.", "The dog barks at night.", "Rust compiles slowly."] {
        request = team.step(&request, Reply::verger("remember", json!({ "text": text })));
        assert_has(request.news(), "Remembered");
    }
    let recall = |query: &str| Reply::verger("recall", json!({ "query": query }));
    request = team.step(&request, recall("invoice"));
    assert_once_in_order(request.news(), &["Invoices are", "by words alone"]);
    assert_has(team.run(&["memory", "search", "dev", "billing"]).stderr, "by words alone");

    team.edit("agents/dev/agent.toml", &settings(&endpoint));
    request = team.step(&request, Reply::verger("remember", json!({ "text": "Lunch is served at noon." })));
    for (query, expected) in [("When do clients get billed?", "Invoices"), ("When can I eat?", "Lunch")] {
        request = team.step(&request, recall(query));
        assert_has(request.news().lines().find(|line| line.starts_with("> ")).unwrap(), expected);
    }
    team.ok(&["memory", "add", "dev", "My car needs new tyres."]);
    assert_has(team.json(&["memory", "search", "dev", "vehicle", "maintenance"])[0]["text"].as_str().unwrap(), "tyres");
}
