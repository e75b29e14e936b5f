//! What waits for an agent's daemon. It is read on every wake-up, so the usual case is one statement.

use super::deliveries::MOST_URGENT;
use super::spend::{PURSE, Purse, today};
use super::sql::{Json, columns, params};
use super::{Result, Store};
use crate::board::ProposalId;
use crate::briefing::proposals::awaited;
use crate::config::Budget;
use crate::event::{Inbox, Moment, Wait, WaitReason};
use crate::message::Urgency;

struct Glance {
    mail: Option<Urgency>,
    deadline: Option<Moment>,
    end_of_life: Option<Moment>,
    has_instances: bool,
    has_schedules: bool,
    has_command: bool,
    habits_version: i64,
    /// One that is put to a person, if there is any.
    approval: Option<ProposalId>,
    /// The edition of the team's decisions, and the one that the session knows.
    editions: (i64, i64),
    purse: Purse,
}

columns!(Glance {
    mail,
    deadline,
    end_of_life,
    has_instances,
    has_schedules,
    has_command,
    habits_version,
    approval,
    editions,
    purse
});

impl Store {
    pub fn inbox(&self, budget: Budget) -> Result<Inbox> {
        let query = format!(
            "SELECT ({MOST_URGENT}),
                    (SELECT due_at FROM deliveries WHERE owed = 1 AND due_at IS NOT NULL AND $1 IN (sender, recipient)
                     ORDER BY due_at LIMIT 1),
                    (SELECT min(ends_at) FROM instances WHERE stage = 'live' AND $1 IN (name, starter)),
                    EXISTS (SELECT 1 FROM instances WHERE base = $1 AND stage <> 'removed'),
                    EXISTS (SELECT 1 FROM schedules WHERE owner = $1),
                    EXISTS (SELECT 1 FROM commands WHERE agent = $1),
                    coalesce((SELECT habits_version FROM minds WHERE owner = $1), 0),
                    (SELECT id FROM proposals WHERE asker BETWEEN $1 AND $1 AND status = 'pending' AND kind IN ('plan', 'call')
                     ORDER BY coalesce((SELECT is_agent FROM principals WHERE name = judge), 0), id + 0 LIMIT 1),
                    coalesce((SELECT edition FROM proposals WHERE edition IS NOT NULL ORDER BY edition DESC LIMIT 1), 0),
                    coalesce((SELECT edition FROM sessions WHERE owner = $1 ORDER BY number DESC LIMIT 1), 0), {PURSE}"
        );
        let glance: Glance = self.db.one(&query, params![self.me, today()])?;
        let instances = if glance.has_instances { self.instances_of(&self.me)? } else { Vec::new() };
        let named =
            |live| instances.iter().filter(|(_, is_live)| *is_live == live).map(|(name, _)| name.clone()).collect();
        let oldest = "SELECT id, body FROM commands WHERE agent = $1 ORDER BY is_urgent DESC, id LIMIT 1";
        let command = if glance.has_command { self.db.first(oldest, params![self.me])? } else { None };
        let (edition, told) = glance.editions;
        Ok(Inbox {
            approval: glance.approval.map(|id| self.wait_for(id)).transpose()?,
            bulletin: if edition > told && self.has_board() { self.bulletin(told, edition)? } else { None },
            mail: glance.mail,
            habits_version: glance.habits_version,
            next_due: [glance.deadline, glance.end_of_life, self.next_firing(glance.has_schedules)?]
                .into_iter()
                .flatten()
                .min(),
            live_instances: named(true),
            ended_instances: named(false),
            command: command.map(|(id, Json(command))| (id, command)),
            over_budget: self.account_of(&glance.purse, budget)?.wait(),
        })
    }

    /// Nobody need step in while it is with another agent.
    fn wait_for(&self, approval: ProposalId) -> Result<Wait> {
        let asked = self.proposal(approval)?;
        let is_progress = asked.judge.as_ref().map_or(Ok(false), |judge| self.is_agent(judge))?;
        Ok(Wait { is_progress, ..Wait::new(WaitReason::Approval, awaited(&asked)) })
    }
}
