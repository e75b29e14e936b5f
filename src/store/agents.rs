//! Who exists, which daemon holds an agent, its status, and the commands it is given.

use std::path::Path;

use super::sql::{Json, params};
use super::sqlite::Durability;
use super::{Doorbell, Instance, Result, Store, Write};
use crate::config::{Budget, Charter, Roster};
use crate::event::{Inbox, Moment, Order, SessionRecord, Status, Usd};
use crate::message::{MessageId, Name, Voice, joined};

/// What the store knows of an agent, whether or not its daemon runs.
#[derive(Debug, Default)]
pub struct Standing {
    pub status: Status,
    pub state_since: Option<Moment>,
    pub session: Option<SessionRecord>,
    pub queued: u64,
    pub oldest_queued_at: Option<Moment>,
    pub set_aside: u64,
    pub held: u64,
    pub failed_commands: Vec<String>,
    /// Messages that it has read and not answered.
    pub owes: u64,
    pub spent_today: Usd,
    pub instance: Option<Instance>,
}

impl Store {
    /// Opens the store for an agent's daemon, and ends the lease of any earlier one.
    ///
    /// This takes the write lock, so a sender that found no daemon to wake has committed by the time it returns.
    pub fn lease(path: &Path, agent: Name, doorbell: Doorbell) -> Result<Self> {
        let mut store = Self { voice: Voice::Agent, ..Self::open(path, agent, doorbell)? };
        let epoch = store.write(Durability::Crash, |write| {
            if !write.me.is_instance() {
                write.introduce(write.me, Voice::Agent)?;
            }
            store.principal(write.me.as_str())?;
            let epoch = write.db.one(
                "INSERT INTO agents (name, epoch) VALUES ($1, 1)
                 ON CONFLICT (name) DO UPDATE SET epoch = agents.epoch + 1 RETURNING epoch",
                params![write.me],
            )?;
            write.charge_abandoned_requests(write.me)?;
            if store.session_of(write.me)?.is_none() {
                write.open_session(1, false)?;
            }
            Ok(epoch)
        })?;
        store.lease = Some(epoch);
        Ok(store)
    }

    /// Makes these names and channels known, so that they can be written to.
    pub fn introduce(&self, roster: &Roster) -> Result<()> {
        let channels =
            roster.channels.iter().map(|(name, one)| format!("{name} {} {}", one.keep, one.members.globs().join(" ")));
        let fingerprint = format!("{}\n{}", joined(&roster.agents, " "), joined(channels, "\n"));
        let is_known = "SELECT fingerprint = $1 AND EXISTS (SELECT 1 FROM principals WHERE name = $2 AND is_agent = 0) FROM roster";
        if self.db.one(is_known, params![fingerprint, roster.me])? {
            return Ok(());
        }
        self.write(Durability::Crash, |write| {
            roster.agents.iter().try_for_each(|agent| write.introduce(agent, Voice::Agent))?;
            write.introduce(&roster.me, Voice::Person)?;
            write.declare_channels(roster)?;
            write.db.execute("UPDATE roster SET fingerprint = $1", params![fingerprint]).map(drop)
        })
    }

    /// Tells those who wait on the agent, and ends its instances. `purge` deletes all that is its alone.
    pub fn remove_agent(&self, agent: &Name, purge: bool) -> Result<()> {
        self.write(Durability::PowerCut, |write| {
            for (instance, _) in self.instances_of(agent)? {
                write.end_instance(&instance, "its agent was removed")?;
            }
            write.retire(agent, "it was removed")?;
            write.db.execute("DELETE FROM commands WHERE agent = $1", params![agent])?;
            // Another agent of the same name must be introduced afresh.
            write.db.execute("UPDATE roster SET fingerprint = ''", &[])?;
            for table in ["memories", "fired_habits", "activity", "sessions", "schedules"].iter().filter(|_| purge) {
                let delete = format!(
                    "DELETE FROM {table} WHERE owner = $1 OR owner IN (SELECT name FROM instances WHERE base = $1)"
                );
                write.db.execute(&delete, params![agent])?;
            }
            if purge {
                write.db.execute("UPDATE agents SET status = NULL, hops = 0 WHERE name = $1", params![agent])?;
            }
            Ok(())
        })
    }

    /// Has this agent's handle follow its settings from now on.
    pub fn adopt(&self, charter: Charter) {
        self.charter.replace(charter);
    }

    pub fn standing(&self, agent: &Name) -> Result<Standing> {
        let (status, state_since) = self.published(agent)?;
        let (queued, oldest, held): (u64, Option<MessageId>, u64) = self.db.one(
            "SELECT count(*), min(message) FILTER (WHERE urgency > 0), count(*) FILTER (WHERE is_held = 1)
             FROM deliveries WHERE recipient = $1 AND stage = 'queued'",
            params![agent],
        )?;
        let (oldest_queued_at, set_aside, owes) = self.db.one(
            "SELECT (SELECT sent_at FROM messages WHERE id = $2),
                    (SELECT count(*) FROM deliveries WHERE recipient = $1 AND stage = 'set_aside'),
                    (SELECT count(*) FROM deliveries WHERE recipient = $1 AND owed = 1 AND seen_at IS NOT NULL)",
            params![agent, oldest],
        )?;
        let instance = self.instance(agent)?;
        Ok(Standing {
            status,
            state_since,
            session: self.session_of(agent)?,
            queued,
            oldest_queued_at,
            set_aside,
            held,
            owes,
            failed_commands: self
                .db
                .all("SELECT error FROM schedules WHERE owner = $1 AND error IS NOT NULL", params![agent])?,
            spent_today: instance.as_ref().map_or_else(|| self.spent_today(agent), |instance| Ok(instance.spent))?,
            instance,
        })
    }

    /// The status that the agent's daemon last gave, and since when it had been in that state.
    pub fn published(&self, agent: &Name) -> Result<(Status, Option<Moment>)> {
        let query = "SELECT status, state_since FROM agents WHERE name = $1 AND status IS NOT NULL";
        Ok(self.db.first(query, params![agent])?.map(|(Json(status), since)| (status, since)).unwrap_or_default())
    }

    pub fn publish(&self, status: &Status, state_since: Moment) -> Result<()> {
        self.write(Durability::Crash, |write| {
            let update = "UPDATE agents SET status = $2, state_since = $3 WHERE name = $1";
            write.db.execute(update, params![write.me, Json(status), state_since]).map(drop)
        })
    }

    pub fn command(&self, agent: &Name, command: &Order) -> Result<()> {
        self.write(Durability::PowerCut, |write| {
            // A reset is the way out when asking gets nowhere, so it does not queue behind a request.
            if matches!(command, Order::Fresh { .. }) {
                write.db.execute("DELETE FROM commands WHERE agent = $1", params![agent])?;
            }
            let insert = "INSERT INTO commands (sender, agent, is_urgent, body) VALUES ($1, $2, $3, $4)";
            write.db.execute(insert, params![write.me, agent, *command != Order::Ask, Json(command)])?;
            write.wake(agent);
            Ok(())
        })
    }

    /// What waits for this agent's daemon.
    pub fn inbox(&self, budget: Budget) -> Result<Inbox> {
        let oldest = "SELECT id, body FROM commands WHERE agent = $1 ORDER BY is_urgent DESC, id LIMIT 1";
        let instances = self.instances_of(&self.me)?;
        let named =
            |live| instances.iter().filter(|(_, is_live)| *is_live == live).map(|(name, _)| name.clone()).collect();
        Ok(Inbox {
            mail: self.waiting_mail()?,
            next_due: self.next_due()?,
            live_instances: named(true),
            ended_instances: named(false),
            command: self.db.first(oldest, params![self.me])?.map(|(id, Json(command))| (id, command)),
            over_budget: self.over_budget(budget)?,
        })
    }
}

impl Write<'_> {
    pub(super) fn introduce(&self, name: &Name, voice: Voice) -> Result<()> {
        let upsert = "INSERT INTO principals (name, is_agent) VALUES ($1, $2)
                      ON CONFLICT (name) DO UPDATE SET is_agent = $2, is_gone = 0";
        self.db.execute(upsert, params![name, voice == Voice::Agent]).map(drop)
    }
}
