//! Money spent, by agent and local day.

use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};
use serde::Serialize;

use super::database::Durability;
use super::operations::{CHARGE_DAY, CHARGE_INSTANCES, CHARGE_MINUTE, TEAM_SPEND};
use super::principals::EVERY_NAME;
use super::sql::{columns, params};
use super::{Result, Store, Write};
use crate::config::Budget;
use crate::event::{Charge, Moment, Usd, Wait, WaitReason};
use crate::message::Name;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DaySpend {
    pub day: Date,
    pub name: Name,
    pub spent_usd: Usd,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

columns!(DaySpend { day, name, spent_usd, input_tokens, output_tokens });

/// How an agent's money stands today.
pub(super) struct Purse {
    spent: Usd,
    raised: Usd,
    /// What its live instances have left of their allowances.
    lent: Usd,
}

/// For the agent `$1` and the day `$2`.
pub(super) const PURSE: &str = "coalesce((SELECT cost FROM spend WHERE day = $2 AND owner = $1), 0),
    (SELECT CAST(coalesce(sum(amount), 0) AS BIGINT) FROM raises WHERE day = $2 AND agent = $1),
    (SELECT CAST(coalesce(sum(allowance - spent), 0) AS BIGINT) FROM instances
     WHERE starter = $1 AND stage = 'live' AND spent < allowance)";

columns!(Purse { spent, raised, lent });

/// Today's spend beside its limits, with any raises.
pub(super) struct Account {
    name: Name,
    /// For an instance, the agent whose budget its allowance came from.
    pub payer: Option<Name>,
    pub spent: Usd,
    pub limit: Usd,
    lent: Usd,
    pub team_cap: Option<Usd>,
    /// `None` with no cap, and on a shared store that has not been told of it.
    pub team_spent: Option<Usd>,
}

impl Store {
    /// Notes the most that a request can cost, so that it is charged even if the daemon dies. Says why
    /// the request may not be made, if so; it is to be settled either way.
    pub fn reserve(&self, most: Usd, budget: Budget) -> Result<Option<Wait>> {
        self.write(Durability::Crash, |write| {
            write.db.run("UPDATE agents SET reserved = reserved + $2 WHERE name = $1", params![write.me, most])?;
            Ok(self.account(budget)?.wait())
        })
    }

    /// Says whether some of the budget is known to be left.
    pub fn settle(&self, reserved: Usd, charge: Charge, budget: Budget) -> Result<bool> {
        let team_before = self.watched_team_spend(budget)?;
        self.write(Durability::Crash, |write| write.settle_request(write.me, reserved, charge))?;
        match self.account(budget) {
            Ok(account) => {
                self.alert_if_near(&account, team_before);
                Ok(account.wait().is_none())
            }
            // The charge stands, and an error from here would have it made again.
            Err(error) => {
                tracing::warn!("cannot tell how near the budget is: {error}");
                Ok(false)
            }
        }
    }

    /// Lets an agent spend more today. The team's cap rises by as much.
    pub fn raise_budget(&self, agent: &Name, amount: Usd, team: &[Name]) -> Result<()> {
        self.write(Durability::PowerCut, |write| {
            let insert = "INSERT INTO raises (day, agent, owner, amount) VALUES ($1, $2, $3, $4)";
            write.db.run(insert, params![today(), agent, write.me, amount])?;
            team.iter().for_each(|member| write.wake(member));
            Ok(())
        })
    }

    /// Today's spend and that of the days before it, latest first.
    pub fn spend(&self, days: u16) -> Result<Vec<DaySpend>> {
        let query = "SELECT day, owner, cost, input_tokens, output_tokens FROM spend WHERE day > $1
                     ORDER BY day DESC, owner";
        self.db.all(query, params![today().checked_sub(i64::from(days).days()).unwrap_or(Date::MIN)])
    }

    /// The budget with today's raises added.
    pub fn budget_today(&self, agent: &Name, budget: Budget) -> Result<Budget> {
        let (own, all) = self.db.one::<(Usd, Usd)>(
            "SELECT CAST(coalesce(sum(amount) FILTER (WHERE agent = $2), 0) AS BIGINT), CAST(coalesce(sum(amount), 0) AS BIGINT)
             FROM raises WHERE day = $1",
            params![today(), agent],
        )?;
        Ok(Budget { daily: budget.daily + own, team_daily: budget.team_daily.map(|cap| cap + all) })
    }

    pub fn spent_today(&self, agent: &Name) -> Result<Usd> {
        let query = "SELECT cost FROM spend WHERE day = $1 AND owner = $2";
        Ok(self.db.first(query, params![today(), agent])?.unwrap_or_default())
    }

    /// To the minute, and as far back as the agent's history goes.
    pub fn spent_since(&self, agent: &Name, since: Moment) -> Result<Usd> {
        self.db.one(
            "SELECT CAST(coalesce(sum(cost), 0) AS BIGINT) FROM recent_spend WHERE owner = $1 AND minute >= $2 / 60000",
            params![agent, since],
        )
    }

    /// Of one agent or of all, by the start of each hour that has any.
    pub fn spend_by_hour(&self, agent: Option<&Name>, since: Moment) -> Result<Vec<(Moment, Usd)>> {
        let [first, last] = agent.map_or(EVERY_NAME, |agent| [agent.as_str(); 2]);
        self.db.all(
            "SELECT minute / 60 * 3600000, CAST(sum(cost) AS BIGINT) FROM principals p CROSS JOIN recent_spend
             WHERE p.name BETWEEN $1 AND $2 AND owner = p.name AND minute >= $3 / 60000 GROUP BY 1 ORDER BY 1",
            params![first, last, since],
        )
    }

    /// `None` for an agent on a shared store that knows of no cap.
    pub fn team_spent_today(&self) -> Result<Option<Usd>> {
        self.db.first(self.db.named(&TEAM_SPEND), params![today(), self.is_trusted()])
    }

    pub(super) fn account(&self, written: Budget) -> Result<Account> {
        self.account_of(&self.db.one(&format!("SELECT {PURSE}"), params![self.me, today()])?, written)
    }

    /// This reads nothing more for an agent whose team has no cap.
    pub(super) fn account_of(&self, purse: &Purse, written: Budget) -> Result<Account> {
        let (payer, limit, spent) = match self.instance(&self.me)? {
            Some(own) => (Some(own.payer), own.allowance, own.spent),
            None => (None, written.daily + purse.raised, purse.spent),
        };
        let (team_cap, team_spent) = match written.team_daily {
            Some(_) => (self.budget_today(&self.me, written)?.team_daily, self.team_spent_today()?),
            None => (None, None),
        };
        Ok(Account { name: self.me.clone(), payer, spent, limit, lent: purse.lent, team_cap, team_spent })
    }
}

impl Account {
    /// What the agent can still spend, or give to an instance.
    pub fn left(&self) -> Usd {
        Usd((self.limit.0 - self.spent.0 - self.lent.0).max(0))
    }

    /// Why it may spend no more, if it may not.
    pub fn wait(&self) -> Option<Wait> {
        let is_spent = self.left() == Usd(0);
        let spent = match (self.team_cap, self.team_spent) {
            _ if is_spent && self.name.is_instance() => {
                let rest = if self.spent < self.limit { " or lent to its own instances" } else { "" };
                return Some(Wait::new(WaitReason::Budget, format!("its allowance is spent{rest}")));
            }
            _ if is_spent && self.lent > Usd(0) => format!("what its instances leave of today's {}", self.limit),
            _ if is_spent => format!("today's {}", self.limit),
            (Some(cap), Some(spent)) if spent >= cap => format!("the team's {cap} for today"),
            (Some(_), None) => return Some(Wait::new(WaitReason::Budget, "the team's cap needs `verger store sync`")),
            _ => return None,
        };
        let detail = format!("{spent} is spent; `verger budget {} +10` raises it", self.name.base());
        let midnight = ZonedDateTime::now().tomorrow().and_then(|day| day.start_of_day());
        Some(Wait { until: midnight.ok().map(|at| at.timestamp().into()), ..Wait::new(WaitReason::Budget, detail) })
    }
}

impl Write<'_> {
    /// Nobody saw how the last daemon's open requests ended, so they cost all that they could have.
    pub(super) fn charge_abandoned_requests(&self, agent: &Name) -> Result<()> {
        let reserved =
            self.db.first("SELECT reserved FROM agents WHERE name = $1", params![agent])?.unwrap_or_default();
        self.settle_request(agent, reserved, Charge { cost: reserved, ..Charge::default() })
    }

    fn settle_request(&self, agent: &Name, reserved: Usd, charge: Charge) -> Result<()> {
        self.db.run("UPDATE agents SET reserved = reserved - $2 WHERE name = $1", params![agent, reserved])?;
        if charge == Charge::default() {
            return Ok(());
        }
        let Charge { cost, tokens } = charge;
        if agent.is_instance() {
            self.db.run(self.db.named(&CHARGE_INSTANCES), params![agent, cost])?;
        }
        self.charge_task(agent, cost)?;
        self.db.run(self.db.named(&CHARGE_MINUTE), params![agent, cost, self.now])?;
        self.db.run(self.db.named(&CHARGE_DAY), params![agent, cost, today(), tokens.input, tokens.output])
    }
}

pub(super) fn today() -> Date {
    ZonedDateTime::now().date()
}
