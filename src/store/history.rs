//! What an agent has done, kept within bounds.

use serde::Serialize;

use super::operations::PRUNE_MAIL;
use super::sql::{FromRow, Json, Row, columns, params};
use super::{Result, Store, Write};
use crate::event::{Activity, Moment};
use crate::message::Name;

/// How many entries of history each agent keeps.
pub(super) const KEPT_ENTRIES: i64 = 50_000;
/// How many of the messages that it has dealt with each recipient keeps.
pub(super) const KEPT_MESSAGES: i64 = 50_000;
pub(super) const PRUNE_EVERY: i64 = 1_000;
const PAGE: i64 = 500;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Counts the agent's entries from 1.
    pub number: i64,
    pub session: i64,
    pub at: Moment,
    #[serde(flatten)]
    pub activity: Activity,
}

/// How full an agent's context was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub at: Moment,
    pub session: i64,
    pub tokens: u64,
}

columns!(Reading { at, session, tokens });

impl FromRow for Entry {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (number, session, at, Json(activity)) = FromRow::from_row(row)?;
        Ok(Self { number, session, at, activity })
    }
}

impl Store {
    /// The next page of entries after the one with this number.
    pub fn history(&self, agent: &Name, after: i64) -> Result<Vec<Entry>> {
        let query = "SELECT number, session, at, body FROM activity WHERE owner = $1 AND number > $2
                     ORDER BY number LIMIT $3";
        self.db.all(query, params![agent, after, PAGE])
    }

    /// The latest entries from before the one with this number, newest first.
    pub fn history_before(&self, agent: &Name, before: i64, limit: u32) -> Result<Vec<Entry>> {
        let query = "SELECT number, session, at, body FROM activity WHERE owner = $1 AND number < $2 ORDER BY number DESC LIMIT $3";
        self.db.all(query, params![agent, before, i64::from(limit)])
    }

    /// Over its latest entries, oldest first, and only where it changed.
    pub fn context_readings(&self, agent: &Name, entries: u32) -> Result<Vec<Reading>> {
        let query = "SELECT at, session, context FROM activity WHERE owner = $1 ORDER BY number DESC LIMIT $2";
        let mut readings: Vec<Reading> = self.db.all(query, params![agent, i64::from(entries)])?;
        readings.retain(|reading| reading.tokens > 0);
        readings.reverse();
        readings.dedup_by_key(|reading| (reading.session, reading.tokens));
        Ok(readings)
    }

    pub fn each_entry_since(&self, agent: &Name, since: Moment, mut take: impl FnMut(Entry)) -> Result<()> {
        let mut last = self.last_entry_before(agent, since)?;
        loop {
            let page = self.history(agent, last)?;
            let Some(end) = page.last() else { return Ok(()) };
            last = end.number;
            page.into_iter().for_each(&mut take);
        }
    }

    /// The number of the agent's last entry from before this moment, or 0.
    pub fn last_entry_before(&self, agent: &Name, moment: Moment) -> Result<i64> {
        let query = "SELECT number FROM activity WHERE owner = $1 AND at < $2 ORDER BY number DESC LIMIT 1";
        Ok(self.db.first(query, params![agent, moment])?.unwrap_or(0))
    }
}

impl Write<'_> {
    pub(super) fn record(&self, activity: &Activity) -> Result<()> {
        let public = match activity {
            Activity::Finished { text } => Some(format!("said: {text}")),
            Activity::Called { tool, .. } => Some(format!("called {tool}")),
            _ => None,
        };
        self.db.run(
            "INSERT INTO activity (owner, number, session, at, body, public, context)
             VALUES ($1, coalesce((SELECT number FROM activity WHERE owner = $1 ORDER BY number DESC LIMIT 1), 0) + 1,
                     (SELECT number FROM sessions WHERE owner = $1 ORDER BY number DESC LIMIT 1), $2, $3, $4,
                     (SELECT context_tokens FROM sessions WHERE owner = $1 ORDER BY number DESC LIMIT 1))",
            params![self.me, self.now, Json(activity), public],
        )?;
        self.store.recorded.update(|count| count + 1);
        if self.store.recorded.get() % PRUNE_EVERY == 0 { self.prune() } else { Ok(()) }
    }

    /// People have no daemon, so every agent prunes for them too. Unread mail always stays.
    fn prune(&self) -> Result<()> {
        let delete = "DELETE FROM activity WHERE owner = $1 
                      AND number <= (SELECT number FROM activity WHERE owner = $1 ORDER BY number DESC LIMIT 1) - $2";
        self.db.run(delete, params![self.me, KEPT_ENTRIES])?;
        let as_old = "DELETE FROM recent_spend WHERE owner = $1
                      AND minute < (SELECT at / 60000 FROM activity WHERE owner = $1 ORDER BY number LIMIT 1)";
        self.db.run(as_old, params![self.me])?;
        let recipients = "SELECT name FROM principals WHERE name = $1 OR is_agent = 0";
        for recipient in self.db.all::<Name>(recipients, params![self.me])? {
            self.db.run(self.db.named(&PRUNE_MAIL), params![recipient, KEPT_MESSAGES])?;
        }
        self.prune_channels()
    }
}
