//! An agent's sessions. The one with the highest number is the current one.

use uuid::Uuid;

use super::database::Durability;
use super::sql::{Json, ToValue, columns, params};
use super::{Result, Store, Write};
use crate::event::{Handoff, SessionRecord};
use crate::message::Name;

/// How many sessions are remembered, with their notes and transcripts.
const KEPT_SESSIONS: i64 = 100;

/// Which of Claude Code's conversations the next container holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resumption {
    pub claude_id: Uuid,
    pub begun: bool,
    /// Only the transcript can say what has reached it.
    pub in_doubt: bool,
}

columns!(SessionRecord { number, begun, unfinished, context_tokens, window });
columns!(Resumption { claude_id, begun, in_doubt });

impl Store {
    pub fn resumption(&self) -> Result<Resumption> {
        self.db.one(
            "SELECT claude_id, begun,
                    begun = 0 OR EXISTS (SELECT 1 FROM deliveries WHERE recipient = $1 AND stage = 'written')
             FROM sessions WHERE owner = $1 ORDER BY number DESC LIMIT 1",
            params![self.me],
        )
    }

    /// Forgets all but the latest sessions, and says whose transcripts can go.
    pub fn prune_sessions(&self) -> Result<Vec<Uuid>> {
        let delete = "DELETE FROM sessions WHERE owner = $1
                      AND number <= (SELECT max(number) FROM sessions WHERE owner = $1) - $2 RETURNING claude_id";
        self.write(Durability::Crash, |write| write.db.all(delete, params![write.me, KEPT_SESSIONS]))
    }

    pub(super) fn session_of(&self, agent: &Name) -> Result<Option<SessionRecord>> {
        self.db.first(
            "SELECT number, begun, unfinished, context_tokens, context_window
             FROM sessions WHERE owner = $1 ORDER BY number DESC LIMIT 1",
            params![agent],
        )
    }
}

impl Write<'_> {
    pub(super) fn open_session(&self, number: i64, unfinished: bool) -> Result<()> {
        self.db.run(
            "INSERT INTO sessions (owner, number, claude_id, started_at, rested_at, unfinished)
             VALUES ($1, $2, $3, $4, $4, $5)",
            params![self.me, number, Uuid::new_v4(), self.now, unfinished],
        )?;
        self.rearm_habits()
    }

    /// Starts the current session over. Claude Code refuses an id that it has seen, even with nothing under it.
    pub(super) fn renew_session(&self) -> Result<()> {
        self.update_session("claude_id", Uuid::new_v4())?;
        self.update_session("context_tokens", 0_u64)?;
        self.update_session("edition", 0_i64)?;
        self.rearm_habits()
    }

    pub(super) fn update_session(&self, column: &'static str, value: impl ToValue) -> Result<()> {
        let update = format!(
            "UPDATE sessions SET {column} = $2
             WHERE owner = $1 AND number = (SELECT number FROM sessions WHERE owner = $1 ORDER BY number DESC LIMIT 1)"
        );
        self.db.run(&update, params![self.me, value])
    }

    pub(super) fn handoff_of(&self, session: i64) -> Result<Option<Handoff>> {
        let query = "SELECT handoff FROM sessions WHERE owner = $1 AND number = $2 AND handoff IS NOT NULL";
        Ok(self.db.first(query, params![self.me, session])?.map(|Json(handoff)| handoff))
    }

    fn rearm_habits(&self) -> Result<()> {
        self.db.run("DELETE FROM fired_habits WHERE owner = $1", params![self.me])
    }
}
