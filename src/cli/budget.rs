use serde::Serialize;

use super::args::Budget;
use super::error::{CliError, Result};
use super::output::{print, print_all, print_json};
use super::{any_agent, open_store};
use crate::config::Home;
use crate::event::Usd;
use crate::message::Name;
use crate::store::DaySpend;
use crate::view::{all_agents, table, tokens};

#[derive(Serialize)]
struct Report {
    today: Vec<Today>,
    team_spent_usd: Usd,
    team_limit_usd: Option<Usd>,
    days: Vec<DaySpend>,
}

#[derive(Serialize)]
struct Today {
    name: Name,
    spent_usd: Usd,
    /// Unknown while the agent's files have a mistake, or are on another host.
    limit_usd: Option<Usd>,
}

pub fn run(home: &Home, command: &Budget) -> Result {
    let store = open_store(home)?;
    let (chosen, team) =
        (command.name.as_deref().map(|name| any_agent(home, &store, name)).transpose()?, all_agents(home, &store)?);
    if let Some((agent, amount)) = chosen.as_ref().zip(command.raise) {
        if let Some(instance) = store.instance(agent)? {
            return Err(CliError::BadInput(format!(
                "{agent} is an instance, whose allowance is fixed; it came from the budget of {}",
                instance.payer
            )));
        }
        store.raise_budget(agent, amount, &team)?;
    }
    let mut days = store.spend(command.days)?;
    days.retain(|day| chosen.as_ref().is_none_or(|name| *name == day.name));
    let mut report = Report {
        today: Vec::new(),
        team_spent_usd: store.team_spent_today()?.unwrap_or_default(),
        team_limit_usd: None,
        days,
    };
    for name in chosen.map_or(team, |name| vec![name]) {
        let budget = home.load_agent(&name).ok().map(|config| store.budget_today(&name, config.budget)).transpose()?;
        report.team_limit_usd = report.team_limit_usd.or(budget.and_then(|budget| budget.team_daily));
        report.today.push(match store.instance(&name)? {
            Some(instance) => Today { spent_usd: instance.spent, limit_usd: Some(instance.allowance), name },
            None => Today { spent_usd: store.spent_today(&name)?, limit_usd: budget.map(|budget| budget.daily), name },
        });
    }
    if command.json.json { print_json(&report) } else { show(&report) }
}

fn show(report: &Report) -> Result {
    let limit = |limit: Option<Usd>| limit.map_or_else(|| "-".to_owned(), |limit| limit.to_string()).into();
    let agents =
        report.today.iter().map(|agent| [(&agent.name).into(), agent.spent_usd.into(), limit(agent.limit_usd)]);
    let team = ["(team)".into(), report.team_spent_usd.into(), limit(report.team_limit_usd)];
    print_all(table(Some(["NAME", "TODAY", "LIMIT"]), agents.chain([team])))?;
    if report.days.is_empty() {
        return Ok(());
    }
    let row = |day: &DaySpend| {
        let (input, output) = (tokens(day.input_tokens), tokens(day.output_tokens));
        [day.day.into(), (&day.name).into(), day.spent_usd.into(), input.into(), output.into()]
    };
    print("")?;
    print_all(table(Some(["DAY", "NAME", "SPENT", "TOKENS IN", "TOKENS OUT"]), report.days.iter().map(row)))
}
