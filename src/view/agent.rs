use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use jiff::Timestamp;
use rustix::process::Pid;
use serde::Serialize;

use super::text::{DIM, GOOD, Line, NOTABLE, PLAIN, STRONG, TROUBLE, local_time, table, tokens};
use crate::config::{Endpoint, Home};
use crate::control::{Vitals, Watch};
use crate::event::{Moment, State, Status, Usd, Wait, WaitReason, brief_duration};
use crate::message::Name;
use crate::store::{self, Elsewhere, Standing, Store, StoreError};

/// A daemon answers in well under a millisecond, unless it is frozen.
const DAEMON_PATIENCE: Duration = Duration::from_secs(2);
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
    pub queued: u64,
    pub oldest_queued_at: Option<Moment>,
    pub set_aside: u64,
    /// Queued messages that do not wake it, because agents were only talking.
    pub held: u64,
    /// Messages that it has read and not answered.
    pub owes: u64,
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
        let daemon = Daemon::ask(home, name);
        Ok(Self::of(home, name, daemon.using(store), store.standing(name)?, store.elsewhere(name)?))
    }

    /// What its daemon says while the store cannot be reached. `None` if it has none here.
    pub fn without_store(home: &Home, name: &Name, error: &StoreError) -> Option<Self> {
        let mut daemon = Daemon::ask(home, name);
        daemon.vitals.as_mut()?.as_mut().ok()?.store_trouble.get_or_insert_with(|| error.to_string());
        Some(Self::of(home, name, daemon, Standing::default(), None))
    }

    fn of(
        home: &Home,
        name: &Name,
        Daemon { vitals, pid }: Daemon,
        standing: Standing,
        elsewhere: Option<Elsewhere>,
    ) -> Self {
        let stored = standing.status.clone();
        let Status { mut refused, mut failed_servers, claude_version, .. } = stored.clone();
        let daemon_version = vitals.as_ref().and_then(|vitals| Some(vitals.as_ref().ok()?.version.clone()));
        let only =
            |state, detail: Option<&str>| Status { state, detail: detail.map(str::to_owned), ..Status::default() };
        let status = match vitals {
            Some(Ok(Vitals { store_trouble: Some(trouble), .. })) => {
                Status { state: State::Waiting, wait: Some(Wait::new(WaitReason::Store, trouble)), ..stored }
            }
            Some(Ok(Vitals { ready: true, .. })) => stored,
            Some(Ok(_)) => only(State::Starting, None),
            Some(Err(_)) => Status { detail: Some("its daemon does not answer".to_owned()), wait: None, ..stored },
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
                wait.is_progress() || matches!(wait.reason, WaitReason::RateLimit | WaitReason::Outage)
            }),
            waits_for: status.wait.as_ref().map(|wait| wait.reason),
            reason: status.wait.as_ref().map(|wait| wait.reason.to_string()).or(status.detail),
            until: status.wait.as_ref().filter(|wait| !wait.is_progress()).and_then(|wait| wait.until),
            detail: status.wait.map(|wait| wait.detail),
            since: standing.state_since.filter(|_| status.state == standing.status.state),
            session: standing.session.as_ref().map(|session| session.number),
            context_tokens: standing.session.as_ref().map_or(0, |session| session.context_tokens),
            context_window: standing.session.and_then(|session| session.window),
            queued: standing.queued,
            oldest_queued_at: standing.oldest_queued_at,
            set_aside: standing.set_aside,
            held: standing.held,
            owes: standing.owes,
            allowance_usd: standing.instance.as_ref().map(|instance| instance.allowance),
            has_ended: standing.instance.as_ref().is_some_and(|instance| !instance.is_live),
            started_by: standing.instance.map(|instance| instance.starter),
            spent_today_usd: standing.spent_today,
            config_error: status.config_error,
            change_pending: status.change_pending,
            refused_hosts: refused.into_iter().map(|host| host.to).collect(),
            failed_servers,
            pid: pid.map(|pid| pid.as_raw_pid()),
            failed_commands: standing.failed_commands,
            claude_version,
            daemon_version,
            daemon_outdated: pid
                .and_then(|pid| built_at(pid.as_raw_pid()))
                .is_some_and(|daemon| Some(daemon) < built_at("self")),
        }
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

    /// Whatever keeps it from its work, and that time alone will not mend.
    pub fn troubles(&self) -> Vec<String> {
        let is_stuck = match self.state {
            State::Waiting => !self.wait_passes,
            State::Failed => true,
            State::Stopped => self.reason.is_some() || self.oldest_queued_at.is_some(),
            State::Starting | State::Asleep | State::Idle | State::Working | State::Cycling => false,
        };
        is_stuck
            .then(|| self.why())
            .flatten()
            .map(|why| format!("{}: {why}", self.state))
            .into_iter()
            .chain(self.faults())
            .collect()
    }

    fn notes(&self) -> Vec<String> {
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

/// What an agent's daemon on this host says of itself. Its vitals are an error if it does not answer.
struct Daemon {
    vitals: Option<io::Result<Vitals>>,
    pid: Option<Pid>,
}

impl Daemon {
    fn ask(home: &Home, name: &Name) -> Self {
        let mut watch = Watch::open(&home.run_folder(), name);
        let vitals = watch.as_mut().and_then(|watch| watch.next(Some(DAEMON_PATIENCE)).transpose());
        Self { pid: watch.filter(|_| vitals.is_some()).and_then(|watch| watch.daemon().ok()), vitals }
    }

    /// Mail written to one store never reaches a daemon that reads another.
    fn using(mut self, store: &Store) -> Self {
        if let Some(Ok(vitals)) = &mut self.vitals
            && vitals.ready
            && vitals.store_id != store.id()
        {
            vitals.store_trouble =
                Some("its daemon uses another store than this command; `verger restart` moves it".to_owned());
        }
        self
    }
}

/// Those of this host, and those of any other that shares the store.
pub fn all_agents(home: &Home, store: &Store) -> store::Result<Vec<Name>> {
    Ok(home.agents().into_iter().chain(store.shared_agents()?).collect::<BTreeSet<_>>().into_iter().collect())
}

pub fn status_table(agents: &[AgentView]) -> Vec<Line> {
    let now = Moment::from(Timestamp::now());
    let age = |moment: Option<Moment>| moment.map(|moment| brief_duration(now.since(moment)));
    let row = |agent: &AgentView| {
        let style = match agent.state {
            State::Working | State::Cycling | State::Starting => GOOD,
            State::Idle => PLAIN,
            State::Asleep | State::Stopped => DIM,
            State::Waiting => NOTABLE,
            State::Failed => TROUBLE,
        };
        let share = agent.context_window.and_then(|window| (agent.context_tokens * 100).checked_div(window));
        [
            Line::styled(STRONG, &agent.name)
                .then(DIM, agent.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default()),
            Line::styled(style, agent.state),
            age(agent.since).unwrap_or_default().into(),
            agent.session.map(|number| number.to_string()).unwrap_or_default().into(),
            Line::from(tokens(agent.context_tokens))
                .then(DIM, share.map(|share| format!(" {share}%")).unwrap_or_default()),
            Line::from(agent.queued)
                .then(DIM, age(agent.oldest_queued_at).map(|age| format!(" for {age}")).unwrap_or_default()),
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

/// When the file that a process runs was written, even if it has since been replaced.
fn built_at(process: impl Display) -> Option<SystemTime> {
    fs::metadata(format!("/proc/{process}/exe")).ok()?.modified().ok()
}
