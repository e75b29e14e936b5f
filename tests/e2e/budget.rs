use std::time::Duration;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;

/// Costs $1 on the default model.
fn dear(reply: Reply) -> Reply {
    reply.usage(json!({ "input_tokens": 10_000, "output_tokens": 98_000 }))
}

fn spent(team: &Team) -> f64 {
    team.status()["spent_today_usd"].as_f64().unwrap()
}

#[test]
#[ignore = "needs scripts/test"]
fn the_budget_stops_an_endless_turn_holds_across_restarts_and_can_be_raised() {
    let team = Team::running("budget.daily_usd = 2.5");
    team.send("ENDLESS");
    for _ in 0..3 {
        team.request().reply(dear(Reply::bash("true")));
    }
    let waiting = team.await_status(|status| status["reason"] == "budget");
    assert_eq!(spent(&team), 3.0);
    let until: jiff::Timestamp = waiting["until"].as_str().unwrap().parse().unwrap();
    let midnight = jiff::ZonedDateTime::now().tomorrow().unwrap().start_of_day().unwrap().timestamp();
    assert!((0..=3).contains(&until.duration_since(midnight).as_secs()), "{waiting}");

    team.crash_daemon();
    team.send("MORE");
    team.assert_no_request(1_500);
    assert_eq!((&team.status()["reason"], team.has_container("dev")), (&json!("budget"), false));

    assert_has(team.ok(&["budget", "dev", "+10"]), "$3.00  $12.50");
    assert_once_in_order(team.request().conversation(), &["ENDLESS", "MORE"]);
    let days = &team.json(&["budget"])["days"];
    assert_eq!((&days[0]["name"], &days[0]["output_tokens"]), (&json!("dev"), &json!(294_000)));
}

#[test]
#[ignore = "needs scripts/test"]
fn the_budget_starts_anew_at_local_midnight() {
    // A time zone in which midnight is a few seconds away.
    let now = jiff::Timestamp::now().as_second();
    let east = (86_400 - 12 - now % 86_400).rem_euclid(86_400);
    let mut team = Team::new();
    team.env.push(("TZ", format!("TST-{}:{:02}:{:02}", east / 3_600, east / 60 % 60, east % 60).into()));
    team.agent("dev", "budget.daily_usd = 1");
    team.ok(&["start", "dev"]);
    team.ask("Work.").reply(dear(Reply::bash("true")));
    team.await_status(|status| status["reason"] == "budget");
    team.request();
    assert!(jiff::Timestamp::now().as_second() >= now + 12);
    assert_eq!(team.json(&["budget"])["days"].as_array().unwrap().last().unwrap()["spent_usd"], 1.0);
}

#[test]
#[ignore = "needs scripts/test"]
fn the_teams_cap_holds_all_agents_together() {
    let team = Team::new();
    team.configure("budget.team_daily_usd = 1");
    team.agent("dev", "");
    team.agent("qa", "");
    team.ok(&["start", "--all"]);
    let sender = team.spawn(&["send", "qa", "Work.", "--wait"]);
    team.request().reply(dear(Reply::text("Done.")));
    finish(sender);
    team.send("HELD-BACK");
    assert_has(team.await_state("waiting")["detail"].to_string(), "the team's $1.00");
    team.assert_no_request(0);
    team.configure("budget.team_daily_usd = 5");
    assert_has(team.request().news(), "HELD-BACK");
}

#[test]
#[ignore = "needs scripts/test"]
fn direct_calls_count_and_at_most_eight_are_in_flight() {
    let team = Team::running("budget.daily_usd = 2");
    let flood = r#"for i in $(seq 20); do
                     curl -s -d '{"model":"claude-sonnet-5-6","max_tokens":9}' $ANTHROPIC_BASE_URL/v1/messages &
                   done >answers; wait"#;
    let free = json!({ "input_tokens": 0, "output_tokens": 0 });
    team.ask("Flood.").reply(Reply::bash(flood).usage(free));
    let in_flight: Vec<_> = (0..8).map(|_| team.request()).collect();
    team.assert_no_request(1_000);
    in_flight.iter().for_each(|request| request.reply(dear(Reply::text("Dear."))));
    // The first answer leaves a dollar, and so may let one more through.
    let late = std::iter::from_fn(|| team.model.next(Duration::from_secs(1)));
    let late = late.inspect(|request| request.reply(dear(Reply::text("Dear.")))).count();
    assert!(late <= 1, "{late}");
    team.await_status(|status| status["reason"] == "budget");
    assert_eq!(spent(&team), 8.0 + late as f64);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_request_that_a_killed_daemon_left_open_is_charged_in_full() {
    let team = Team::running("");
    let request = team.ask("Work.");
    team.crash_daemon();
    let most_output = request.json()["max_tokens"].as_f64().unwrap() * 10.0 / 1e6;
    assert!((most_output..most_output + 0.1).contains(&spent(&team)), "{}", spent(&team));
}

#[test]
#[ignore = "needs scripts/test"]
fn the_total_is_claude_codes_own_for_every_listed_model_subagents_included() {
    let prices = include_str!("../../src/config/prices.toml");
    let models: Vec<_> =
        prices.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split(' ').next()).collect();
    let team = Team::running("budget.daily_usd = 1000\nsession.cycle_at = \"95%\"");
    let runs = format!(
        "for model in {}; do claude -p hi --model $model --output-format json </dev/null | jq .total_cost_usd; done >totals",
        models.join(" ")
    );
    let usage = json!({
        "input_tokens": 1_234, "output_tokens": 567, "cache_read_input_tokens": 120_000, "cache_creation_input_tokens": 3_000,
        "cache_creation": { "ephemeral_5m_input_tokens": 1_000, "ephemeral_1h_input_tokens": 2_000 },
    });
    let free = json!({ "input_tokens": 0, "output_tokens": 0 });
    let mut request = team.step(&team.ask("Compare."), Reply::bash(&runs).usage(free.clone()));
    let task =
        json!({ "description": "d", "prompt": "p", "subagent_type": "general-purpose", "run_in_background": false });
    request = team.step(&request, Reply::tool("Agent", task).usage(usage.clone()));
    assert!(request.is_subagent());
    while !request.conversation().contains("Compare.") {
        request = team.step(&request, Reply::text("Hello.").usage(usage.clone()));
    }
    request.reply(Reply::text("Done.").usage(free));
    team.await_state("idle");

    let totals = std::fs::read_to_string(team.workspace("dev").join("totals")).unwrap();
    assert_eq!(totals.lines().count(), models.len());
    let theirs: f64 = totals.lines().map(|total| total.parse::<f64>().unwrap()).sum();
    assert!(theirs > 1.0 && (spent(&team) - theirs).abs() < 1e-4, "{} against {theirs}", spent(&team));
}
