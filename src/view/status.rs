//! How an agent stands, in words: why, what is wrong, and what would mend it.

use anstyle::Style;

use super::AgentView;
use super::text::{DIM, GOOD, Line, NOTABLE, PLAIN, STRONG, TROUBLE, age, local_time, table, tokens};
use crate::event::State;

/// How many refused hosts the table names.
const SHOWN_HOSTS: usize = 3;

impl AgentView {
    pub fn style(&self) -> Style {
        match self.state {
            State::Working | State::Cycling | State::Starting => GOOD,
            State::Idle => PLAIN,
            State::Asleep | State::Stopped => DIM,
            State::Waiting => NOTABLE,
            State::Failed => TROUBLE,
        }
    }

    /// In a line: what it is doing, or else why it is not.
    pub fn doing(&self) -> String {
        self.tool.clone().or_else(|| self.notes().into_iter().next()).unwrap_or_default()
    }

    /// Why it is as it is, and what would change that.
    pub fn why(&self) -> Option<String> {
        let reason = self.reason.iter().chain(&self.detail).cloned().collect::<Vec<_>>().join(": ");
        let next = match self.state {
            _ if self.has_ended => Some("it has ended".to_owned()),
            State::Stopped | State::Failed => Some(format!(
                "`verger start {}` {}starts it",
                self.name.base(),
                if self.host.is_some() { "there " } else { "" }
            )),
            _ => self.until.map(|until| format!("next try at {}", local_time(until))),
        };
        let parts: Vec<_> = [reason].into_iter().filter(|reason| !reason.is_empty()).chain(next).collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// Its name and state, in a sentence.
    pub fn summary(&self) -> String {
        let host = self.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        format!("{} is {}{host}{}", self.name, self.state, self.why().map(|why| format!(": {why}")).unwrap_or_default())
    }

    /// Whatever a person should know of, and that time alone will not mend.
    pub fn troubles(&self) -> Vec<String> {
        let why = self.why().filter(|_| self.is_stuck());
        why.map(|why| format!("{}: {why}", self.state)).into_iter().chain(self.faults()).collect()
    }

    /// Whether any of those keeps it from work. A refused host, which may stay refused for good, does not.
    pub fn needs_person(&self) -> bool {
        self.is_stuck() || self.config_error.is_some() || self.set_aside + self.held > 0
    }

    fn is_stuck(&self) -> bool {
        match self.state {
            State::Waiting => !self.wait_passes,
            State::Failed => true,
            State::Stopped => self.reason.is_some() || self.oldest_queued_at.is_some(),
            State::Starting | State::Asleep | State::Idle | State::Working | State::Cycling => false,
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let notes = [
            self.why(),
            self.change_pending.then(|| "new settings apply when it is next idle".to_owned()),
            (self.owes > 0 && matches!(self.state, State::Idle | State::Asleep))
                .then(|| format!("answers that it owes: {}", self.owes)),
            self.started_by.as_ref().zip(self.allowance_usd).map(|(by, usd)| format!("started by {by}, with {usd}")),
        ];
        notes.into_iter().flatten().chain(self.faults()).collect()
    }

    fn faults(&self) -> Vec<String> {
        let kept = if self.pid.is_some() || self.host.is_some() {
            "the last good settings are in use"
        } else {
            "it cannot start"
        };
        let notes = [
            self.config_error.as_ref().map(|error| format!("{error} ({kept})")),
            (self.set_aside > 0).then(|| format!("messages set aside: {}", self.set_aside)),
            (self.held > 0)
                .then(|| format!("messages held, since agents were only talking: {}; write to it to go on", self.held)),
            self.daemon_outdated.then(|| {
                format!("its daemon is older than this verger; `verger restart {}` renews it", self.name.base())
            }),
            self.refusals(),
            self.notify_error.as_ref().map(|error| format!("the notify command failed: {error}")),
        ];
        let servers = self.failed_servers.iter().map(|(server, error)| format!("MCP server {server} failed: {error}"));
        notes
            .into_iter()
            .flatten()
            .chain(servers)
            .chain(self.failed_commands.iter().map(|error| format!("the schedule {error}")))
            .collect()
    }

    fn refusals(&self) -> Option<String> {
        let mut hosts: Vec<_> =
            self.refused_hosts.iter().rev().take(SHOWN_HOSTS).map(|to| to.rule().to_string()).collect();
        hosts.extend(self.refused_hosts.len().checked_sub(SHOWN_HOSTS + 1).map(|more| format!("{} more", more + 1)));
        (!hosts.is_empty()).then(|| format!("refused {}; see `verger allow {} --refused`", hosts.join(", "), self.name))
    }

    /// How much of its context window is in use, in percent.
    fn context_share(&self) -> Option<u64> {
        self.context_window.and_then(|window| self.context_tokens.saturating_mul(100).checked_div(window))
    }
}

pub fn status_table(agents: &[AgentView]) -> Vec<Line> {
    let row = |agent: &AgentView| {
        let (style, share) = (agent.style(), agent.context_share());
        [
            Line::styled(STRONG, &agent.name)
                .then(DIM, agent.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default()),
            Line::styled(style, agent.state),
            agent.since.map(age).unwrap_or_default().into(),
            agent.session.map(|number| number.to_string()).unwrap_or_default().into(),
            Line::from(tokens(agent.context_tokens))
                .then(DIM, share.map(|share| format!(" {share}%")).unwrap_or_default()),
            Line::from(agent.queued)
                .then(DIM, agent.oldest_queued_at.map(age).map(|age| format!(" for {age}")).unwrap_or_default()),
            agent.spent_today_usd.into(),
            Line::styled(DIM, agent.claude_version.as_deref().unwrap_or_default()),
            agent.notes().join("\n").into(),
        ]
    };
    table(
        Some(["NAME", "STATE", "FOR", "SESSION", "CONTEXT", "QUEUED", "TODAY", "CLAUDE", "WHY"]),
        agents.iter().map(row),
    )
}
