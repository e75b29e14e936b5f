//! Who exists, which daemon holds an agent, its status, and the commands it is given.

use std::collections::BTreeMap;
use std::path::Path;

use super::sql::{Json, params};
use super::sqlite::{Database, Durability};
use super::{Doorbell, Result, Store, Write};
use crate::config::Budget;
use crate::event::{CycleCommand, Inbox, Moment, SessionRecord, Status, Usd};
use crate::message::{Name, Voice};

/// What the store knows of an agent, whether or not its daemon runs.
#[derive(Debug, Default)]
pub struct Standing {
    pub status: Status,
    pub state_since: Option<Moment>,
    pub session: Option<SessionRecord>,
    pub queued: u64,
    pub oldest_queued_at: Option<Moment>,
    pub set_aside: u64,
    pub spent_today: Usd,
}

impl Store {
    /// Opens the store for an agent's daemon, and ends the lease of any earlier one.
    ///
    /// This takes the write lock, so a sender that found no daemon to wake has committed by the time it returns.
    pub fn lease(path: &Path, agent: Name, doorbell: Doorbell) -> Result<Self> {
        let mut store = Self { db: Database::open(path)?, me: agent, voice: Voice::Agent, lease: None, doorbell };
        let epoch = store.write(Durability::Crash, |write| {
            write.introduce(write.me, Voice::Agent)?;
            let epoch = write.db.one(
                "INSERT INTO agents (name, epoch) VALUES ($1, 1)
                 ON CONFLICT (name) DO UPDATE SET epoch = agents.epoch + 1 RETURNING epoch",
                params![write.me],
            )?;
            write.charge_abandoned_requests()?;
            if store.session_of(write.me)?.is_none() {
                write.open_session(1, false)?;
            }
            Ok(epoch)
        })?;
        store.lease = Some(epoch);
        Ok(store)
    }

    /// Makes these names known, so that they can be written to.
    pub fn introduce(&self, person: &Name, agents: &[Name]) -> Result<()> {
        let everyone = || agents.iter().map(|agent| (agent, Voice::Agent)).chain([(person, Voice::Person)]);
        let known: BTreeMap<Name, bool> =
            self.db.all("SELECT name, is_agent FROM principals", &[])?.into_iter().collect();
        if everyone().all(|(name, voice)| known.get(name) == Some(&(voice == Voice::Agent))) {
            return Ok(());
        }
        self.write(Durability::Crash, |write| everyone().try_for_each(|(name, voice)| write.introduce(name, voice)))
    }

    pub fn standing(&self, agent: &Name) -> Result<Standing> {
        let (status, state_since) = self.published(agent)?;
        let (queued, oldest_queued_at, set_aside) = self.db.one(
            "SELECT (SELECT count(*) FROM deliveries WHERE recipient = $1 AND stage = 'queued'),
                    (SELECT sent_at FROM messages
                     WHERE id = (SELECT min(message) FROM deliveries WHERE recipient = $1 AND stage = 'queued')),
                    (SELECT count(*) FROM deliveries WHERE recipient = $1 AND stage = 'set_aside')",
            params![agent],
        )?;
        Ok(Standing {
            status,
            state_since,
            session: self.session_of(agent)?,
            queued,
            oldest_queued_at,
            set_aside,
            spent_today: self.spent_today(agent)?,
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

    pub fn command(&self, agent: &Name, command: &CycleCommand) -> Result<()> {
        self.write(Durability::PowerCut, |write| {
            // A reset is the way out when asking gets nowhere, so it does not queue behind a request.
            if matches!(command, CycleCommand::Fresh { .. }) {
                write.db.execute("DELETE FROM commands WHERE agent = $1", params![agent])?;
            }
            let insert = "INSERT INTO commands (sender, agent, body) VALUES ($1, $2, $3)";
            write.db.execute(insert, params![write.me, agent, Json(command)])?;
            write.wake(agent);
            Ok(())
        })
    }

    /// What waits for this agent's daemon.
    pub fn inbox(&self, budget: Budget) -> Result<Inbox> {
        let oldest = "SELECT id, body FROM commands WHERE agent = $1 ORDER BY id LIMIT 1";
        Ok(Inbox {
            has_mail: self.has_mail()?,
            command: self.db.first(oldest, params![self.me])?.map(|(id, Json(command))| (id, command)),
            over_budget: self.over_budget(budget)?,
        })
    }

    /// `None` if nobody has that name.
    pub(super) fn is_agent(&self, name: &Name) -> Result<Option<bool>> {
        self.db.first("SELECT is_agent FROM principals WHERE name = $1", params![name])
    }
}

impl Write<'_> {
    fn introduce(&self, name: &Name, voice: Voice) -> Result<()> {
        let upsert = "INSERT INTO principals (name, is_agent) VALUES ($1, $2)
                      ON CONFLICT (name) DO UPDATE SET is_agent = $2";
        self.db.execute(upsert, params![name, voice == Voice::Agent]).map(drop)
    }
}
