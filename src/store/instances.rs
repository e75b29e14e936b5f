//! Instances: agents that another starts for one job. The daemon of the agent that one is made from runs it.

use std::time::Duration;

use super::database::Durability;
use super::memories::MIND;
use super::operations::{COUNT_INSTANCES, RELEASE_DEBTORS};
use super::sql::{columns, params};
use super::{Principal, Refusal, Result, Store, StoreError, Write};
use crate::briefing::{notices, quote};
use crate::config::Budget;
use crate::event::Usd;
use crate::message::{Draft, MAX_HOPS, MAX_TEXT, MessageId, Name, Owes};

const MAX_DEPTH: i64 = 3;
/// The most that one agent pays for at a time, with those that they start.
const MAX_LIVE: i64 = 8;
const LIFETIME: Duration = Duration::from_secs(24 * 3_600);
/// An allowance that is not given is a quarter of what the starter has left, up to this.
const USUAL_ALLOWANCE: Usd = Usd(5_000_000);
/// How many of an agent's ended instances keep their history.
const KEPT_HISTORIES: i64 = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub starter: Name,
    pub payer: Name,
    depth: i64,
    pub allowance: Usd,
    /// With that of the instances that it started.
    pub spent: Usd,
    brief: MessageId,

    pub is_live: bool,
}

columns!(Instance { starter, payer, depth, allowance, spent, brief, is_live });

impl Store {
    /// Gives the instance's name and its allowance.
    pub fn start_instance(
        &self,
        agent: &str,
        brief: &str,
        allowance: Option<Usd>,
        budget: Budget,
    ) -> Result<(Name, Usd)> {
        self.write_alone(Durability::PowerCut, |write| {
            let Principal { name: base, is_agent } = self.principal(agent)?;
            if !is_agent || base.is_instance() {
                return Err(Refusal::NotStartable(base).into());
            } else if !self.charter.borrow().may.start.covers(&base) {
                return Err(Refusal::MayNot { verb: "start", whom: base.to_string() }.into());
            }
            let (payer, depth) =
                self.instance(write.me)?.map_or((write.me.clone(), 1), |own| (own.payer, own.depth + 1));
            let (number, live) = write.db.one(write.db.named(&COUNT_INSTANCES), params![base, payer])?;
            write.require_room(live, depth)?;
            let left = self.account(budget)?.left();
            let allowance = allowance.unwrap_or(Usd(left.0 / 4).min(USUAL_ALLOWANCE));
            if allowance <= Usd(0) || allowance >= left {
                return Err(Refusal::BadAllowance(left).into());
            }
            let name = base.instance(number);
            write
                .db
                .run("INSERT INTO principals (name, is_agent) VALUES ($1, 1) ON CONFLICT DO NOTHING", params![name])?;
            write.db.run(
                "INSERT INTO instances (name, base, number, starter, payer, depth, allowance, brief, ends_at)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8)",
                params![name, base, number, write.me, payer, depth, allowance, write.now + LIFETIME],
            )?;
            let draft =
                Draft { to: name.to_string(), text: brief.to_owned(), owes: Some(Owes::Report), ..Draft::default() };
            let brief = write.send(&draft)?.id;
            write.db.run("UPDATE instances SET brief = $2 WHERE name = $1", params![name, brief])?;
            write.wake(&base);
            Ok((name, allowance))
        })
    }

    pub fn instance(&self, name: &Name) -> Result<Option<Instance>> {
        if !name.is_instance() {
            return Ok(None);
        }
        let query =
            "SELECT starter, payer, depth, allowance, spent, brief, stage = 'live' FROM instances WHERE name = $1";
        self.db.first(query, params![name])
    }

    /// Those whose files have not been removed, each with whether it is live.
    pub fn instances_of(&self, base: &Name) -> Result<Vec<(Name, bool)>> {
        let query =
            "SELECT name, stage = 'live' FROM instances WHERE base = $1 AND stage <> 'removed' ORDER BY number + 0";
        self.db.all(query, params![base])
    }

    pub fn stop_instance(&self, name: &Name, why: &str) -> Result<()> {
        self.write(Durability::PowerCut, |write| write.end_instance(name, why))
    }

    /// Its container and its files are gone.
    pub fn forget_instance(&self, name: &Name) -> Result<()> {
        self.write(Durability::Crash, |write| {
            write.charge_abandoned_requests(name)?;
            write.db.run("UPDATE instances SET stage = 'removed', report = NULL WHERE name = $1", params![name])?;
            for table in MIND.iter().chain(&["fired_habits"]) {
                write.db.run(&format!("DELETE FROM {table} WHERE owner = $1"), params![name])?;
            }
            let oldest = "SELECT name FROM instances WHERE base = $1 AND stage = 'removed' ORDER BY number DESC LIMIT 5 OFFSET $2";
            for old in write.db.all::<Name>(oldest, params![write.me, KEPT_HISTORIES])? {
                for table in ["activity", "sessions"] {
                    write.db.run(&format!("DELETE FROM {table} WHERE owner = $1"), params![old])?;
                }
            }
            Ok(())
        })
    }
}

impl Write<'_> {
    /// An instance that waits for nothing is done, and its last words go to its starter.
    pub(super) fn finish_if_done(&mut self) -> Result<()> {
        let Some(own) = self.store.instance(self.me)?.filter(|own| own.is_live) else { return Ok(()) };
        let is_due = "SELECT EXISTS (SELECT 1 FROM tasks WHERE assignee = $1 AND ended_at IS NULL
                      AND (status <> 'active' OR EXISTS (SELECT 1 FROM tasks c WHERE c.parent = tasks.id AND c.ended_at + 0 IS NULL)))";
        if self.waits_for_answer(true)? || self.db.one(is_due, params![self.me])? {
            return Ok(());
        }
        self.require_solitude()?;
        let text = self.report_of(self.me)?.unwrap_or_else(|| notices::NO_FINAL_TEXT.to_owned());
        match self.send(&Draft { to: own.starter.to_string(), text, re: Some(own.brief), ..Draft::default() }) {
            Ok(receipt) => self.settle([own.brief], receipt.id)?,
            // Ending tells the starter that there is no answer.
            Err(StoreError::Refused(refusal)) if !matches!(refusal, Refusal::NotGranted(_)) => {}
            Err(error) => return Err(error),
        }
        self.end_instance(self.me, "it has ended")
    }

    /// Every final text counts, since a last turn may only have answered a reminder.
    pub(super) fn add_to_report(&self, text: &str) -> Result<()> {
        if !self.me.is_instance() {
            return Ok(());
        }
        let report = self.report_of(self.me)?.map_or_else(|| text.to_owned(), |earlier| format!("{earlier}\n\n{text}"));
        let latest = &report[report.ceil_char_boundary(report.len().saturating_sub(MAX_TEXT))..];
        self.db.run("UPDATE instances SET report = $2 WHERE name = $1", params![self.me, latest])
    }

    /// The starter's daemon looks too, since the instance's may not be running.
    pub(super) fn end_the_too_old(&mut self) -> Result<()> {
        let query = "SELECT name FROM instances WHERE stage = 'live' AND $1 IN (name, starter) AND ends_at <= $2";
        let too_old: Vec<Name> = self.db.all(query, params![self.me, self.now])?;
        too_old.iter().try_for_each(|name| self.end_instance(name, "its day is over"))
    }

    fn report_of(&self, name: &Name) -> Result<Option<String>> {
        self.db.one("SELECT report FROM instances WHERE name = $1", params![name])
    }

    pub(super) fn end_if_spent(&mut self) -> Result<()> {
        match self.store.instance(self.me)?.filter(|own| own.spent >= own.allowance) {
            Some(own) => self.end_instance(self.me, &format!("its allowance of {} is spent", own.allowance)),
            None => Ok(()),
        }
    }

    pub(super) fn end_instance_briefed_by(&mut self, brief: MessageId) -> Result<()> {
        let query = "SELECT name FROM instances WHERE stage = 'live' AND brief = $1";
        self.db.first(query, params![brief])?.map_or(Ok(()), |name| self.end_instance(&name, "its brief was cancelled"))
    }

    /// Does nothing to an agent that is no live instance.
    pub(super) fn end_instance(&mut self, name: &Name, why: &str) -> Result<()> {
        if !name.is_instance() {
            return Ok(());
        }
        self.require_solitude()?;
        let end = "UPDATE instances SET stage = 'ended' WHERE name = $1 AND stage = 'live' RETURNING starter";
        let Some(starter) = self.db.first::<Name>(end, params![name])? else { return Ok(()) };
        let said = self
            .report_of(name)?
            .map(|report| format!(". It had said:\n{}", quote(&report, MAX_TEXT / 8)))
            .unwrap_or_default();
        self.retire(name, why, &said)?;
        // What is left of the allowance is the starter's again.
        self.wake(&starter);
        self.wake(&name.base());
        Ok(())
    }

    /// Nothing more is delivered to it, nothing is owed either way, and its own instances end.
    pub(super) fn retire(&mut self, name: &Name, why: &str, last_words: &str) -> Result<()> {
        self.withdraw_requests_of(name)?;
        self.db.run("UPDATE principals SET is_gone = 1 WHERE name = $1", params![name])?;
        self.fail_tasks_of(name, why)?;
        self.default_on(name, false, |id| notices::ended(name, &format!("{why}{last_words}"), id))?;
        let withdraw =
            "UPDATE deliveries SET stage = 'cancelled' WHERE recipient = $1 AND (stage <> 'kept' OR seen_at IS NULL)";
        self.db.run(withdraw, params![name])?;
        self.db.run(self.db.named(&RELEASE_DEBTORS), params![name])?;
        let started: Vec<Name> =
            self.db.all("SELECT name FROM instances WHERE starter = $1 AND stage = 'live'", params![name])?;
        started.iter().try_for_each(|instance| self.end_instance(instance, "its starter has ended"))
    }

    fn require_room(&self, live: i64, depth: i64) -> Result<()> {
        let limit = if depth > MAX_DEPTH {
            format!("instances go only {MAX_DEPTH} deep, so do this part yourself")
        } else if live >= MAX_LIVE {
            format!("{MAX_LIVE} instances are running on this budget already; wait for one to end")
        } else if self.next_hop()? > MAX_HOPS {
            "agents have only been passing this on, with no other work".to_owned()
        } else {
            return Ok(());
        };
        Err(Refusal::InstanceLimit(limit).into())
    }
}
