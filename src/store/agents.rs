//! Who exists, each agent's status, and the commands it is given.

use super::database::Durability;
use super::memories::MIND;
use super::sql::{Json, params};
use super::{Result, Store, Write};
use crate::config::{Charter, Roster};
use crate::event::{Moment, Order, Status};
use crate::message::{Name, Voice, joined};

impl Store {
    /// Makes these names and channels known, so that they can be written to.
    pub fn introduce(&self, roster: &Roster) -> Result<()> {
        if !self.is_trusted() {
            return Ok(());
        }
        let channels =
            roster.channels.iter().map(|(name, one)| format!("{name} {} {}", one.keep, one.members.globs().join(" ")));
        let fingerprint =
            format!("{} {}\n{}", roster.has_team_cap, joined(&roster.agents, " "), joined(channels, "\n"));
        let is_known = "SELECT EXISTS (SELECT 1 FROM rosters WHERE host = $3 AND fingerprint = $1)
                        AND EXISTS (SELECT 1 FROM principals WHERE name = $2 AND is_agent = 0)";
        if self.db.one(is_known, params![fingerprint, roster.me, self.host.id])? {
            return Ok(());
        }
        self.write_alone(Durability::Crash, |write| {
            if self.is_shared() {
                // Only a new login brings back one that was removed, and not a folder left on some host.
                let insert = "INSERT INTO principals (name, is_agent) VALUES ($1, 1) ON CONFLICT DO NOTHING";
                roster.agents.iter().try_for_each(|agent| write.db.run(insert, params![agent]))?;
            } else {
                roster.agents.iter().try_for_each(|agent| write.introduce(agent, Voice::Agent))?;
                write.introduce(&roster.me, Voice::Person)?;
                write.db.run("DELETE FROM rosters", &[])?;
            }
            write.declare_channels(roster)?;
            let upsert = "INSERT INTO rosters (host, fingerprint, has_team_cap) VALUES ($1, $2, $3)
                          ON CONFLICT (host) DO UPDATE SET fingerprint = $2, has_team_cap = $3";
            write.db.run(upsert, params![self.host.id, fingerprint, roster.has_team_cap])
        })
    }

    /// The agents of every host that shares the store, without their instances.
    pub fn shared_agents(&self) -> Result<Vec<Name>> {
        let query = "SELECT name FROM principals p WHERE is_agent = 1 AND is_gone = 0
                     AND NOT EXISTS (SELECT 1 FROM instances WHERE name = p.name) ORDER BY name";
        if self.is_shared() { self.db.all(query, &[]) } else { Ok(Vec::new()) }
    }

    /// Whether no policy of the database's holds this handle back.
    pub(super) fn is_trusted(&self) -> bool {
        self.voice == Voice::Person || !self.is_shared()
    }

    /// Tells those who wait on the agent, and ends its instances. `purge` deletes all that is its alone.
    pub fn remove_agent(&self, agent: &Name, purge: bool) -> Result<()> {
        self.write_alone(Durability::PowerCut, |write| {
            self.refuse_if_running_elsewhere(agent)?;
            for (instance, _) in self.instances_of(agent)? {
                write.end_instance(&instance, "its agent was removed")?;
            }
            write.reject_all_that_involves(agent)?;
            write.retire(agent, "it was removed", "")?;
            write.db.run("DELETE FROM commands WHERE agent = $1", params![agent])?;
            // Another agent of the same name must be introduced afresh.
            write.db.run("UPDATE rosters SET fingerprint = ''", &[])?;
            write.db.server().map_or(Ok(()), |server| server.drop_logins(agent).map(drop))?;
            for table in MIND.iter().chain(&["fired_habits", "activity", "sessions", "schedules"]).filter(|_| purge) {
                let delete = format!(
                    "DELETE FROM {table} WHERE owner = $1 OR owner IN (SELECT name FROM instances WHERE base = $1)"
                );
                write.db.run(&delete, params![agent])?;
            }
            if purge {
                write.db.run("UPDATE agents SET status = NULL, hops = 0 WHERE name = $1", params![agent])?;
            }
            Ok(())
        })
    }

    /// Has this agent's handle follow its settings from now on.
    pub fn adopt(&self, charter: Charter) {
        self.charter.replace(charter);
    }

    pub fn has_board(&self) -> bool {
        self.charter.borrow().board
    }

    /// The status that the agent's daemon last gave, and since when it had been in that state.
    pub fn published(&self, agent: &Name) -> Result<(Status, Option<Moment>)> {
        let query = "SELECT status, state_since FROM agents WHERE name = $1 AND status IS NOT NULL";
        Ok(readable(self.db.first(query, params![agent])?))
    }

    pub fn publish(&self, status: &Status, state_since: Moment) -> Result<()> {
        self.write(Durability::Crash, |write| {
            let update = "UPDATE agents SET status = $2, state_since = $3 WHERE name = $1";
            write.db.run(update, params![write.me, Json(status), state_since])
        })
    }

    pub fn command(&self, agent: &Name, command: &Order) -> Result<()> {
        self.write(Durability::PowerCut, |write| {
            // A reset is the way out when asking gets nowhere, so it does not queue behind a request.
            if matches!(command, Order::Fresh { .. }) {
                write.db.run("DELETE FROM commands WHERE agent = $1", params![agent])?;
            }
            let insert = "INSERT INTO commands (sender, agent, is_urgent, body) VALUES ($1, $2, $3, $4)";
            write.db.run(insert, params![write.me, agent, *command != Order::Ask, Json(command)])?;
            write.wake(agent);
            Ok(())
        })
    }
}

impl Write<'_> {
    pub(super) fn dismiss(&self, command: i64) -> Result<()> {
        self.db.run("DELETE FROM commands WHERE agent = $1 AND id = $2", params![self.me, command])
    }
    pub(super) fn introduce(&self, name: &Name, voice: Voice) -> Result<()> {
        let upsert = "INSERT INTO principals (name, is_agent) VALUES ($1, $2)
                      ON CONFLICT (name) DO UPDATE SET is_agent = $2, is_gone = 0";
        self.db.run(upsert, params![name, voice == Voice::Agent])
    }
}

/// A status that cannot be read must not take the whole team's with it.
pub(super) fn readable(stored: Option<(String, Option<Moment>)>) -> (Status, Option<Moment>) {
    stored.and_then(|(status, since)| Some((serde_json::from_str(&status).ok()?, since))).unwrap_or_default()
}
