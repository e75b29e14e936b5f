//! Which daemon holds an agent, on which host, and how it hears of news.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;

use super::database::{Durability, Lease};
use super::sql::{columns, params};
use super::{Doorbell, Result, Store, StoreError, Write};
use crate::config::Access;
use crate::event::Moment;
use crate::message::{Name, Voice};

/// An agent whose latest daemon is on another host.
#[derive(Clone, Debug, PartialEq)]
pub struct Elsewhere {
    pub host: String,
    /// When that daemon last wrote, unless it stopped in good order.
    pub heard_at: Option<Moment>,
    /// For how many more milliseconds it counts as alive with no further word.
    left: u64,
}

columns!(Elsewhere { host, heard_at, left });

impl Elsewhere {
    pub fn is_alive(&self) -> bool {
        self.left > 0
    }
}

impl Store {
    /// Opens the store for an agent's daemon, and ends the lease of any earlier one. The caller holds this host's lock
    /// on the agent, so only one on another host can be alive.
    ///
    /// This write is made alone, so a sender that found no daemon to wake has committed by the time it returns.
    pub fn lease(access: &Access, agent: Name, doorbell: Doorbell) -> Result<Self> {
        let mut store = Self::open_as(access, agent, Voice::Agent, doorbell)?;
        let epoch = store.write_alone(Durability::Crash, |write| write.take_lease())?;
        store.lease = Some(Lease { agent: store.me.clone(), epoch });
        store.recorded.set(store.last_entry_before(&store.me, Moment(i64::MAX))?);
        Ok(store)
    }

    /// Every write does this too.
    pub fn renew_lease(&self) -> Result<()> {
        self.write(Durability::Crash, |_| Ok(()))
    }

    /// Lets another host start the agent at once.
    pub fn release_lease(&self) -> Result<()> {
        self.db.server().map_or(Ok(()), |server| self.write(Durability::Crash, |_| server.release(&self.me)))
    }

    pub fn elsewhere(&self, agent: &Name) -> Result<Option<Elsewhere>> {
        Ok(self.elsewhere_between(agent.as_str(), agent.as_str())?.remove(agent))
    }

    pub(super) fn elsewhere_between(&self, first: &str, last: &str) -> Result<BTreeMap<Name, Elsewhere>> {
        let query = "SELECT name, host_name, heard_at, greatest(heard_at + lease_life - clock(), 0) FROM agents
                     WHERE name BETWEEN $1 AND $2 AND host <> $3";
        let found = if self.is_shared() { self.db.all(query, params![first, last, self.host.id])? } else { Vec::new() };
        Ok(found.into_iter().collect())
    }

    pub fn refuse_if_running_elsewhere(&self, agent: &Name) -> Result<()> {
        self.elsewhere(agent)?.filter(Elsewhere::is_alive).map_or(Ok(()), |Elsewhere { host, left, .. }| {
            Err(StoreError::RunsElsewhere { agent: agent.clone(), host, seconds: left.div_ceil(1_000) })
        })
    }

    /// How often a daemon has to show that it lives, if the store is shared.
    pub fn probe_period(&self) -> Option<Duration> {
        self.db.server().map(|server| server.period())
    }

    /// `on_news` is called when this agent's inbox may have changed. `on_outage` is told why a write is waiting to
    /// learn its outcome. A SQLite store calls neither: there senders ring the doorbell.
    pub fn listen(&self, on_news: impl Fn() + Send + Sync + 'static, on_outage: impl Fn(&StoreError) + Send + 'static) {
        if let Some(server) = self.db.server() {
            server.report_to(on_news, on_outage);
        }
    }

    /// Waits for the next item, and listens meanwhile.
    pub fn next_of<T>(&self, queue: &mut UnboundedReceiver<T>) -> Option<T> {
        match self.db.server() {
            Some(server) => server.idle(queue.recv()),
            None => queue.blocking_recv(),
        }
    }

    /// Has the next write to a shared store, by anybody, end `await_any_write`. One that has begun already does not.
    pub fn ask_for_next_write(&self) -> Result<()> {
        self.db.require_server()?.ask_for_next_write()
    }

    /// Says whether there was one in time.
    pub fn await_any_write(&self, patience: Duration) -> bool {
        self.db.server().is_some_and(|server| server.await_news(patience))
    }

    /// Returns when an agent on another host has written something, or may have. The first call returns at once.
    pub fn await_writes_of(&self, agent: &Name, patience: Option<Duration>) -> Result<()> {
        self.db.require_server()?.await_writes_of(agent, patience)
    }
}

impl Write<'_> {
    fn take_lease(&self) -> Result<i64> {
        let Self { store, me, .. } = *self;
        // On a shared store that is for an operator to do.
        if !me.is_instance() && !store.is_shared() {
            self.introduce(me, Voice::Agent)?;
        }
        store.principal(me.as_str())?;
        store.refuse_if_running_elsewhere(me)?;
        // What was handed to a session on another host may have been acted on there.
        let mark =
            "UPDATE deliveries SET is_repeat = 1 WHERE recipient = $1 AND delivered_at IS NOT NULL AND seen_at IS NULL
                    AND EXISTS (SELECT 1 FROM agents WHERE name = $1 AND host <> $2)";
        self.db.run(mark, params![me, store.host.id])?;
        let epoch = self.db.one(
            "INSERT INTO agents (name, epoch, host, host_name) VALUES ($1, 1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET epoch = agents.epoch + 1, host = $2, host_name = $3 RETURNING epoch",
            params![me, store.host.id, store.host.name],
        )?;
        self.db.server().map_or(Ok(()), |server| server.hold(me))?;
        self.charge_abandoned_requests(me)?;
        if store.session_of(me)?.is_none() {
            self.open_session(1, false)?;
        }
        Ok(epoch)
    }
}
