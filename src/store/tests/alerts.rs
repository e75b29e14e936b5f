//! Being told of a budget that is nearly spent.

use std::sync::Barrier;
use std::thread;

use super::*;
use crate::config::Charter;

fn telling(store: &Fixture, name: &str) -> Store {
    let agent = store.site.lease(name);
    agent.adopt(Charter { raises_alerts: true, ..Charter::default() });
    agent
}

fn told_on_spending(agent: &Store, cost: i64, budget: Budget) -> Vec<String> {
    agent.settle(Usd(0), Charge { cost: Usd(cost), ..Charge::default() }, budget).unwrap();
    agent.take_alerts().into_iter().map(|alert| alert.title).collect()
}

#[test]
fn an_agents_own_budget_is_told_of_once_for_each_limit() {
    let store = Fixture::new();
    let (ops, budget) = (telling(&store, "ops"), Budget { daily: Usd(1_000), team_daily: None });
    let spend = |cost| told_on_spending(&ops, cost, budget).len();
    assert_eq!([799, 1, 100].map(spend), [0, 1, 0]);
    store.ada.raise_budget(ops.me(), Usd(1_000), &[]).unwrap();
    assert_eq!([699, 1, 1].map(spend), [0, 1, 0]);
}

#[test]
fn the_teams_budget_is_told_of_when_two_cross_the_line_together() {
    let store = Fixture::new();
    let mut agents = ["ops", "qa"].map(|name| telling(&store, name));
    store.ada.introduce(&Roster { has_team_cap: true, ..roster(&["dev", "ops", "qa"]) }).unwrap();
    for round in 1..=20 {
        // It takes both to reach the line.
        let (budget, gun) = (Budget { daily: Usd(1_000_000), team_daily: Some(Usd(round * 1_000)) }, Barrier::new(2));
        let told = thread::scope(|scope| {
            let spend = |agent: &mut Store| (gun.wait(), told_on_spending(agent, 400, budget)).1;
            agents.each_mut().map(|agent| scope.spawn(move || spend(agent))).map(|run| run.join().unwrap()).concat()
        });
        assert_eq!(told.first().map(String::as_str), Some("The team is near its budget"), "round {round}");
        assert_eq!(told_on_spending(&agents[0], 0, budget), [""; 0]);
    }
}
