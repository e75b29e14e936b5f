//! The team at a glance, for the views that stay open.

use super::{AgentView, Daemons};
use crate::board::Proposal;
use crate::config::{Budget, Home};
use crate::event::{State, Usd, WaitReason};
use crate::store::{ProposalFilter, Result, Store};

const MAX_PENDING: u32 = 200;

#[derive(Default)]
pub struct Overview {
    pub agents: Vec<AgentView>,
    /// The requests that are put to a person, oldest first, so that a new one never takes another's place under a cursor.
    pub pending: Vec<Proposal>,
    pub unread: u64,
    pub spent_today: Usd,
    pub team_cap: Option<Usd>,
}

impl Overview {
    pub fn read(home: &Home, store: &Store, daemons: &mut Daemons) -> Result<Self> {
        let agents = AgentView::read_all(home, store, daemons)?;
        let pending = store.proposals(ProposalFilter::ForPeople, MAX_PENDING)?;
        let written = Budget { daily: Usd(0), team_daily: home.team_cap() };
        Ok(Self {
            agents,
            pending,
            unread: store.unread_besides_requests()?,
            spent_today: store.team_spent_today()?.unwrap_or_default(),
            team_cap: store.budget_today(store.me(), written)?.team_daily,
        })
    }

    /// Those that need a person come first, and then those that are awake.
    pub fn by_attention(&self) -> Vec<&AgentView> {
        let rank = |agent: &&AgentView| match agent.state {
            _ if agent.needs_person() => 0,
            State::Starting | State::Idle | State::Working | State::Cycling | State::Waiting | State::Failed => 1,
            State::Asleep => 2,
            State::Stopped => 3,
        };
        let mut sorted: Vec<_> = self.agents.iter().collect();
        sorted.sort_by_cached_key(rank);
        sorted
    }

    /// How many agents need a person for something other than a request.
    pub fn stuck(&self) -> usize {
        self.agents.iter().filter(|agent| agent.needs_person() && agent.waits_for != Some(WaitReason::Approval)).count()
    }

    /// Such as `2 working, 1 asleep`.
    pub fn census(&self) -> String {
        let count = |state| self.agents.iter().filter(|agent| agent.state == state).count();
        let present = State::ALL.into_iter().filter(|&state| count(state) > 0);
        crate::message::joined(present.map(|state| format!("{} {state}", count(state))), ", ")
    }
}
