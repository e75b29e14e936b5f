//! The overview in Prometheus's text format. Every label is a name or a word of verger's, so none needs escaping.

use std::fmt::Write;

use jiff::Timestamp;

use crate::event::{Moment, State};
use crate::view::{AgentView, Overview};

type Gauge = (&'static str, &'static str, fn(&AgentView) -> Option<f64>);

const OF_EACH_AGENT: [Gauge; 11] = [
    ("needs_person", "1 if something that time will not mend keeps it from its work.", |agent| {
        Some(f64::from(agent.needs_person()))
    }),
    ("state_seconds", "How long it has been in its state.", |agent| agent.since.map(seconds_since)),
    ("session", "The number of its session.", |agent| agent.session.map(|number| number as f64)),
    ("context_tokens", "The size of its context.", |agent| Some(agent.context_tokens as f64)),
    ("context_window_tokens", "The size of its model's window.", |agent| {
        agent.context_window.map(|tokens| tokens as f64)
    }),
    ("queued_messages", "Messages that wait for it.", |agent| Some(agent.queued as f64)),
    ("oldest_queued_seconds", "The age of the oldest of those that wake it.", |agent| {
        Some(agent.oldest_queued_at.map_or(0.0, seconds_since))
    }),
    ("set_aside_messages", "Messages that could not be delivered.", |agent| Some(agent.set_aside as f64)),
    ("owed_answers", "Messages that it has read and not answered.", |agent| Some(agent.owes as f64)),
    ("spent_today_dollars", "Its spend since local midnight; an instance's since its start.", |agent| {
        Some(agent.spent_today_usd.into())
    }),
    ("budget_dollars", "Its budget for today, or an instance's allowance.", |agent| agent.budget_usd.map(f64::from)),
];

pub(super) fn text(overview: &Overview) -> String {
    let mut text = String::new();
    let mut family = |name: &str, help: &str, samples: &mut dyn Iterator<Item = (String, f64)>| {
        let _ = writeln!(text, "# HELP verger_{name} {help}\n# TYPE verger_{name} gauge");
        samples.for_each(|(labels, value)| text += &format!("verger_{name}{labels} {value}\n"));
    };
    let (agents, labels) =
        (&overview.agents, |agent: &AgentView, more: String| format!("{{agent=\"{}\"{more}}}", agent.name));
    let states =
        |agent| State::ALL.map(|state| (labels(agent, format!(",state=\"{state}\"")), f64::from(agent.state == state)));
    family("agent_state", "1 for the state that it is in.", &mut agents.iter().flat_map(states));
    let wait = |agent: &AgentView| Some((labels(agent, format!(",reason=\"{}\"", agent.waits_for?)), 1.0));
    family("agent_waiting", "What it waits for, while it does.", &mut agents.iter().filter_map(wait));
    for (name, help, read) in OF_EACH_AGENT {
        family(
            &format!("agent_{name}"),
            help,
            &mut agents.iter().filter_map(|agent| Some((labels(agent, String::new()), read(agent)?))),
        );
    }
    let oldest = overview.pending.first().map_or(0.0, |oldest| seconds_since(oldest.asked_at));
    let of_team = [
        ("pending_approvals", "Approvals and decisions that wait for a person.", Some(overview.pending.len() as f64)),
        ("oldest_pending_approval_seconds", "The age of the oldest of those.", Some(oldest)),
        ("unread_messages", "Messages that you have not read.", Some(overview.unread as f64)),
        ("team_spent_today_dollars", "All agents' spend since local midnight.", Some(overview.spent_today.into())),
        ("team_budget_dollars", "The team's cap for today, if it has one.", overview.team_cap.map(f64::from)),
    ];
    for (name, help, value) in of_team {
        family(name, help, &mut value.into_iter().map(|value| (String::new(), value)));
    }
    text
}

fn seconds_since(moment: Moment) -> f64 {
    Moment::from(Timestamp::now()).since(moment).as_secs() as f64
}
