use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use anstyle::Style;
use serde::Serialize;

use super::daemons::{Daemon, Daemons};
use super::history::call_line;
use super::text::{DIM, GOOD, Line, NOTABLE, PLAIN, STRONG, TROUBLE, age, local_time, table, tokens};
use crate::config::{Endpoint, Home};
use crate::control::Vitals;
use crate::event::{Activity, Moment, State, Status, Usd, Wait, WaitReason};
use crate::message::Name;
use crate::store::{self, Standing, Store, StoreError};

/// How many refused hosts the table names.
const SHOWN_HOSTS: usize = 3;

/// One agent, as `verger status --json` prints it.
#[derive(Debug, Serialize)]
pub struct AgentView {
    pub name: Name,
    /// Where it runs or last ran, if that is another host.
    pub host: Option<String>,
    pub state: State,
    /// What it waits for, in a word or two; or why it failed, or is restarting.
    pub reason: Option<String>,
    /// More on a wait.
    pub detail: Option<String>,
    pub until: Option<Moment>,
    pub since: Option<Moment>,
    pub session: Option<i64>,
    pub context_tokens: u64,
    pub context_window: Option<u64>,
    /// The context at which its session ends.
    pub cycle_at: Option<u64>,
    pub queued: u64,
    pub oldest_queued_at: Option<Moment>,
    pub set_aside: u64,
    /// Queued messages that do not wake it, because agents were only talking.
    pub held: u64,
    /// Messages that it has read and not answered.
    pub owes: u64,
    /// Answers that it waits for.
    pub awaits: u64,
    /// The call that it made last, if it is at work and has done nothing since.
    pub tool: Option<String>,
    /// For an instance.
    pub started_by: Option<Name>,
    pub allowance_usd: Option<Usd>,
    #[serde(skip)]
    has_ended: bool,
    /// What it waits for needs nobody's help.
    #[serde(skip)]
    pub wait_passes: bool,
    #[serde(skip)]
    pub waits_for: Option<WaitReason>,
    pub spent_today_usd: Usd,
    /// Today's, with any raises; for an instance, its allowance.
    pub budget_usd: Option<Usd>,
    pub notify_error: Option<String>,
    pub config_error: Option<String>,
    pub change_pending: bool,
    pub refused_hosts: Vec<Endpoint>,
    /// MCP servers, each with what went wrong.
    pub failed_servers: BTreeMap<String, String>,
    pub pid: Option<i32>,
    /// Why each scheduled command failed when it last ran.
    pub failed_commands: Vec<String>,
    /// That of its latest container.
    pub claude_version: Option<String>,
    pub daemon_version: Option<String>,
    /// Its daemon runs an older build of verger than this one.
    pub daemon_outdated: bool,
}

impl AgentView {
    pub fn read(home: &Home, store: &Store, name: &Name) -> store::Result<Self> {
        let mut daemons = Daemons::new(home);
        daemons.refresh(slice::from_ref(name));
        Ok(Self::of(home, name, using(daemons.get(name), store), store.standing(name)?))
    }

    /// Every agent of every host, each followed by its live instances.
    pub fn read_all(home: &Home, store: &Store, daemons: &mut Daemons) -> store::Result<Vec<Self>> {
        let mut standings = store.standings()?;
        let here = BTreeSet::from_iter(home.agents());
        let known = standings.keys().filter(|name| store.is_shared() || here.contains(&name.base()));
        let mut names = Vec::from_iter(here.iter().chain(known).cloned().collect::<BTreeSet<_>>());
        names.sort_by_cached_key(|name| (name.base(), name.as_str().len()));
        daemons.refresh(&names);
        let view =
            |name| Self::of(home, name, using(daemons.get(name), store), standings.remove(name).unwrap_or_default());
        Ok(names.iter().map(view).collect())
    }

    /// What its daemon says while the store cannot be reached. `None` if it has none here.
    pub fn without_store(home: &Home, name: &Name, error: &StoreError) -> Option<Self> {
        let mut daemons = Daemons::new(home);
        daemons.refresh(slice::from_ref(name));
        let mut daemon = daemons.get(name)?;
        daemon.vitals.as_mut()?.store_trouble.get_or_insert_with(|| error.to_string());
        Some(Self::of(home, name, Some(daemon), Standing::default()))
    }

    fn of(home: &Home, name: &Name, daemon: Option<Daemon>, standing: Standing) -> Self {
        let Standing { counts, elsewhere, .. } = standing;
        let stored = standing.status.clone();
        let Status { mut refused, mut failed_servers, claude_version, mut daily_budget, .. } = stored.clone();
        let vitals = daemon.as_ref().map(|daemon| daemon.vitals.clone());
        let daemon_version = vitals.as_ref().and_then(|vitals| Some(vitals.as_ref()?.version.clone()));
        let only =
            |state, detail: Option<&str>| Status { state, detail: detail.map(str::to_owned), ..Status::default() };
        let status = match vitals {
            Some(Some(Vitals { store_trouble: Some(trouble), .. })) => {
                Status { state: State::Waiting, wait: Some(Wait::new(WaitReason::Store, trouble)), ..stored }
            }
            Some(Some(Vitals { ready: true, .. })) => stored,
            Some(Some(_)) => only(State::Starting, None),
            Some(None) => Status { detail: Some("its daemon does not answer".to_owned()), wait: None, ..stored },
            None if let Some(there) = &elsewhere => match there.heard_at {
                Some(at) if !there.is_alive() => only(
                    State::Stopped,
                    Some(&format!(
                        "silent since {}: its host is down or cut off, or its daemon was killed",
                        local_time(at)
                    )),
                ),
                Some(_) => stored,
                None if stored.state == State::Failed => Status { wait: None, ..stored },
                None => only(State::Stopped, None),
            },
            // It has been added on another host, and has never run.
            None if !home.agent_file(name).exists() && standing.session.is_none() => stored,
            None => {
                let config = home.load_agent(name);
                if let Ok(config) = &config {
                    daily_budget = Some(config.budget.daily);
                    refused.retain(|host| host.stands(&config.policy.network));
                    failed_servers.retain(|server, _| config.policy.servers.contains(server));
                }
                let config_error = config.err().map(|error| error.summary);
                let status = match stored.state {
                    State::Stopped | State::Failed => stored,
                    _ => only(State::Stopped, Some("its daemon was killed")),
                };
                Status { config_error, wait: None, ..status }
            }
        };
        Self {
            name: name.clone(),
            host: elsewhere.map(|there| there.host),
            state: status.state,
            wait_passes: status.wait.as_ref().is_some_and(|wait| {
                wait.is_progress || matches!(wait.reason, WaitReason::RateLimit | WaitReason::Outage)
            }),
            waits_for: status.wait.as_ref().map(|wait| wait.reason),
            reason: status.wait.as_ref().map(|wait| wait.reason.to_string()).or(status.detail),
            until: status.wait.as_ref().filter(|wait| !wait.is_progress).and_then(|wait| wait.until),
            detail: status.wait.map(|wait| wait.detail),
            since: standing.state_since.filter(|_| status.state == standing.status.state),
            session: standing.session,
            context_tokens: standing.context_tokens,
            context_window: standing.context_window,
            cycle_at: standing.status.cycle_at,
            awaits: counts.awaits,
            tool: match &standing.latest {
                Some(Activity::Called { tool, subject, .. }) if status.state == State::Working => {
                    Some(call_line(tool, subject).render(false))
                }
                _ => None,
            },
            budget_usd: standing
                .instance
                .as_ref()
                .map(|own| own.allowance)
                .or(daily_budget.map(|daily| daily + counts.raised_today)),
            notify_error: status.notify_error,
            queued: counts.queued,
            oldest_queued_at: counts.oldest_queued_at,
            set_aside: counts.set_aside,
            held: counts.held,
            owes: counts.owes,
            allowance_usd: standing.instance.as_ref().map(|instance| instance.allowance),
            has_ended: standing.instance.as_ref().is_some_and(|instance| !instance.is_live),
            started_by: standing.instance.map(|instance| instance.starter),
            spent_today_usd: counts.spent_today,
            config_error: status.config_error,
            change_pending: status.change_pending,
            refused_hosts: refused.into_iter().map(|host| host.to).collect(),
            failed_servers,
            pid: daemon.as_ref().and_then(|daemon| daemon.pid),
            failed_commands: standing.failed_commands,
            claude_version,
            daemon_version,
            daemon_outdated: daemon.is_some_and(|daemon| daemon.is_outdated),
        }
    }

    /// How much of its context window is in use, in percent.
    fn context_share(&self) -> Option<u64> {
        self.context_window.and_then(|window| self.context_tokens.saturating_mul(100).checked_div(window))
    }

    /// How far it is towards its next cycle, in percent.
    pub fn cycle_share(&self) -> u64 {
        self.cycle_at.and_then(|end| self.context_tokens.saturating_mul(100).checked_div(end)).unwrap_or(0)
    }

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
}

/// Mail written to one store never reaches a daemon that reads another.
fn using(mut daemon: Option<Daemon>, store: &Store) -> Option<Daemon> {
    if let Some(Daemon { vitals: Some(vitals), .. }) = &mut daemon
        && vitals.ready
        && vitals.store_id != store.id()
    {
        vitals.store_trouble =
            Some("its daemon uses another store than this command; `verger restart` moves it".to_owned());
    }
    daemon
}

/// Those of this host, and those of any other that shares the store.
pub fn all_agents(home: &Home, store: &Store) -> store::Result<Vec<Name>> {
    Ok(home.agents().into_iter().chain(store.shared_agents()?).collect::<BTreeSet<_>>().into_iter().collect())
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
