//! When mail reaches an agent: urgency, interrupts, deadlines and schedules.

use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;
use crate::{HELD, await_held, release};

#[test]
#[ignore = "needs scripts/test"]
fn now_interrupts_a_running_tool_or_a_streaming_answer_and_says_why() {
    let team = Team::running("");
    team.ask("Work.").reply(Reply::bash(HELD));
    await_held(&team);
    team.ok(&["send", "dev", "MARK-one", "--now", "--priority", "1", "--refs", "pr/42,3f2a1bc"]);
    let interrupted = team.request();
    assert_once_in_order(
        interrupted.news(),
        &["interrupted you for the urgent mail", "priority=\"1\" owes=\"reply\" refs=\"pr/42 3f2a1bc\">\nMARK-one"],
    );

    let _streaming = interrupted.begin(Reply::text("Never finished."));
    team.ok(&["send", "dev", "MARK-two", "--urgency", "now"]);
    let again = team.request();
    assert_once_in_order(again.conversation(), &["MARK-one", "MARK-two"]);
    team.end_turn(&again);
    assert_eq!(["woke", "interrupted", "died"].map(|kind| team.history(kind).len()), [1, 2, 0]);
}

#[test]
#[ignore = "needs scripts/test"]
fn later_never_wakes_and_each_queued_message_gets_a_turn_of_its_own() {
    let team = Team::running("");
    team.ok(&["send", "dev", "MARK-later", "--urgency", "later"]);
    team.assert_no_request(700);
    assert_eq!(team.status()["state"], "asleep");
    let first = team.ask("MARK-next");
    assert_once_in_order(first.news(), &["MARK-later", "MARK-next"]);
    first.reply(Reply::bash(HELD));
    await_held(&team);
    for text in ["MARK-queued-1", "MARK-queued-2"] {
        team.ok(&["send", "dev", text, "--urgency", "queued"]);
    }
    release(&team);
    let mut request = team.request();
    assert_lacks(request.news(), "MARK-queued");
    for own in ["MARK-queued-1", "MARK-queued-2"] {
        request = team.step(&request, Reply::text("Done."));
        assert!(request.news().contains(own) && request.news().matches("MARK-queued").count() == 1);
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn interrupt_stops_a_channels_agents_and_they_do_not_carry_on() {
    let team = Team::of(&[("dev", ""), ("qa", "")]);
    let sender = team.spawn(&["send", "#team", "MARK-work", "--wait"]);
    let (first, _thinking) = (team.request_of("dev"), team.request_of("qa"));
    first.reply(Reply::bash(HELD));
    await_held(&team);
    eventually(|| team.json(&["trace", "1"])["deliveries"][0]["seen_at"].as_str().map(drop));
    // Mail that has not reached the transcript would be delivered again.
    eventually(|| {
        team.program("grep")
            .args(["-rq", "\"type\":\"user\".*MARK-work"])
            .arg(team.home.state.join("agents/qa"))
            .status()
            .unwrap()
            .success()
            .then_some(())
    });
    assert_eq!(team.ok(&["interrupt", "#team"]), "Interrupting dev, qa\n");
    assert_has(finish(sender).stderr, "interrupted before it answered message 1");
    eventually(|| team.json(&["status"]).as_array()?.iter().all(|agent| agent["state"] == "asleep").then_some(()));
    team.assert_no_request(500);

    let next = team.ask("MARK-instead");
    assert_eq!(next.session(), first.session());
    assert_once_in_order(next.conversation(), &["MARK-work", "ada stopped your last turn"]);
    assert_lacks(next.news(), "Carry on");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_deadline_wakes_a_sleeping_debtor_once_and_tells_the_creditor_and_an_ack_costs_nothing() {
    let team = Team::of(&[("dev", "session.sleep_after = \"0s\""), ("qa", "")]);
    let acked = team.spawn(&["send", "qa", "Ask dev.", "--owes", "ack", "--wait"]);
    let ask = json!({ "to": "dev", "text": "MARK-job", "owes": "report", "deadline": "3s" });
    team.call_and_rest("qa", &team.request_of("qa"), "send", ask);
    assert_eq!((finish(acked).code, team.json(&["inbox"])), (0, json!([])));
    let asked = team.request_of("dev");
    assert_has(asked.news(), "owes=\"report\" deadline=\"");
    asked.reply(Reply::text("Later."));
    assert_has(team.ok(&["owed"]), "dev  report  qa");
    for agent in ["dev", "qa"] {
        let told = team.request_of(agent);
        assert_has(told.news(), "The report that dev owes qa for message 2 is past its deadline");
        told.reply(Reply::text("I see."));
    }
    team.assert_no_request(1_000);
    team.ok(&["cancel", "2"]);
    assert_has(team.request_of("qa").news(), "ada cancelled message 2");
    assert_eq!(team.json(&["owed"]), json!([]));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_schedule_comes_as_a_message_and_never_piles_up() {
    let team = Team::running("[[schedule]]\ncron = \"* * * * * *\"\ntimezone = \"Asia/Tokyo\"\ntext = \"MARK-tick\"");
    let first = team.request();
    assert_has(first.news(), "kind=\"schedule\"");
    team.assert_no_request(2_500);
    let second = team.step(&first, Reply::text("Done."));
    assert_eq!(second.news().matches("MARK-tick").count(), 1);
    team.edit("agents/dev/agent.toml", "");
    team.end_turn(&second);
    team.assert_no_request(1_500);
}
