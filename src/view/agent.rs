//! Works out how an agent stands, from the store, its daemon and its files.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use serde::Serialize;

use super::daemons::{Daemon, Daemons};
use super::history::call_line;
use super::text::local_time;
use crate::config::{Endpoint, Home};
use crate::control::Vitals;
use crate::event::{Activity, Moment, State, Status, Usd, Wait, WaitReason};
use crate::message::Name;
use crate::store::{self, Standing, Store, StoreError};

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
    pub(super) has_ended: bool,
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

    /// How far it is towards its next cycle, in percent.
    pub fn cycle_share(&self) -> u64 {
        self.cycle_at.and_then(|end| self.context_tokens.saturating_mul(100).checked_div(end)).unwrap_or(0)
    }

    /// How much of today's budget is spent, in percent.
    pub fn budget_share(&self) -> u64 {
        let share = |budget: Usd| self.spent_today_usd.0.saturating_mul(100).checked_div(budget.0).unwrap_or(100);
        self.budget_usd.map_or(0, share).unsigned_abs()
    }

    /// It is not at work, and not just for want of any.
    pub fn is_hindered(&self) -> bool {
        matches!(self.state, State::Stopped | State::Waiting | State::Failed)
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
