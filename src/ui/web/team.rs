//! The team at a glance, and what it spends.

use maud::{Markup, html};

use super::Fault;
use super::charts::{gauge, spend_charts};
use super::frame::{Page, class, note};
use crate::message::first_line;
use crate::view::{AgentView, age, harmless, tokens};

/// How many requests the first page shows.
const SHOWN_REQUESTS: usize = 3;

pub(super) fn glance(page: &Page) -> Markup {
    let (overview, agents) = (page.overview, page.overview.by_attention());
    let stuck = overview.stuck();
    let counts = [(overview.pending.len(), "to approve", "/decisions"), (overview.unread as usize, "unread", "/talk")];
    let main = html! {
        h1.unseen { "Team" }
        section #tiles.tiles {
            div.card { h2 { "Agents" } p.figure { (agents.len()) } p.dim { (overview.census()) } }
            div.card {
                h2 { "Spent today" }
                p.figure { (overview.spent_today) }
                p.dim { @if let Some(cap) = overview.team_cap { "of " (cap) } @else { "with no cap on the team" } }
            }
            div.card {
                h2 { "For you" }
                p.figure { (overview.pending.len() + overview.unread as usize + stuck) }
                p.dim.list {
                    @for (count, what, path) in counts { @if count > 0 { a href=(page.link(path)) { (count) " " (what) } } }
                    @if stuck > 0 { span.notable { (stuck) " needing attention" } }
                    @if stuck == 0 && counts.iter().all(|(count, ..)| *count == 0) { "nothing waits" }
                }
            }
        }
        section #requests aria-label="Requests" { @for request in overview.pending.iter().take(SHOWN_REQUESTS) { (page.request(request)) } }
        section #agents.card {
            @if agents.is_empty() { p { "There are no agents yet. " code { "verger new NAME" } " makes one." } } @else {
                table.agents {
                    thead { tr { @for heading in ["Agent", "State", "Doing, or why not", "Context", "Today", "Queued", "Owes"] { th scope="col" { (heading) } } } }
                    tbody { @for agent in agents { (row(page, agent)) } }
                }
            }
        }
    };
    page.around("Team", "Team", main)
}

pub(super) fn spend(page: &Page) -> Result<Markup, Fault> {
    let mut agents: Vec<_> = page.overview.agents.iter().filter(|agent| !agent.name.is_instance()).collect();
    agents.sort_by_key(|agent| std::cmp::Reverse(agent.spent_today_usd));
    let main = html! {
        h1 { "Spend" }
        section.charts { (spend_charts(page.store, None)?) }
        section.card {
            h2 { "Today, by agent" }
            table { tbody { @for agent in agents { tr { th scope="row" { (page.agent_link(&agent.name)) } td { (money(agent)) } } } } }
        }
    };
    Ok(page.around("Spend", "Spend", main))
}

pub(super) fn state(agent: &AgentView) -> Markup {
    html! {
        span class={ "state " (class(agent.style())) } { (agent.state) }
        @if let Some(since) = agent.since { " " span.dim { (age(since)) } }
    }
}

pub(super) fn context(agent: &AgentView) -> Markup {
    html! {
        (gauge(agent.cycle_share())) (tokens(agent.context_tokens))
        @if let Some(end) = agent.cycle_at { " " span.dim { "of " (tokens(end)) } }
    }
}

pub(super) fn money(agent: &AgentView) -> Markup {
    html! {
        (gauge(agent.budget_share())) (agent.spent_today_usd)
        @if let Some(budget) = agent.budget_usd { " " span.dim { "of " (budget.to_string().trim_end_matches(".00")) } }
    }
}

fn row(page: &Page, agent: &AgentView) -> Markup {
    html! {
        tr id={ "agent-" (agent.name) } {
            th scope="row" { (page.agent_link(&agent.name)) @if let Some(host) = &agent.host { " " span.dim { "on " (harmless(host)) } } }
            td { (state(agent)) }
            td.doing.call[agent.tool.is_some()].notable[agent.tool.is_none() && agent.needs_person()] {
                @if let Some(call) = &agent.tool { (call) } @else { (note(&first_line(&agent.doing(), 300))) }
            }
            td data-label="Context" { (context(agent)) }
            td data-label="Today" { (money(agent)) }
            td.none[agent.queued == 0] data-label="Queued" { (agent.queued) }
            td.none[agent.owes == 0] data-label="Owes" { (agent.owes) }
        }
    }
}
