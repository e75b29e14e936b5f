//! How agents stand. The whole team takes as many statements as one agent does, and one more for each instance.

use std::collections::BTreeMap;

use super::agents::readable;
use super::principals::EVERY_NAME;
use super::spend::today;
use super::sql::{columns, params};
use super::{Elsewhere, Instance, Result, Store};
use crate::event::{Activity, Moment, Status, Usd};
use crate::message::Name;

/// What the store knows of an agent, whether or not its daemon runs.
#[derive(Debug, Default)]
pub struct Standing {
    pub status: Status,
    pub state_since: Option<Moment>,
    pub session: Option<i64>,
    pub context_tokens: u64,
    pub context_window: Option<u64>,
    pub counts: Counts,
    pub latest: Option<Activity>,
    pub failed_commands: Vec<String>,
    pub instance: Option<Instance>,
    pub elsewhere: Option<Elsewhere>,
}

#[derive(Debug, Default)]
pub struct Counts {
    pub queued: u64,
    pub held: u64,
    pub oldest_queued_at: Option<Moment>,
    pub set_aside: u64,
    /// Messages that it has read and not answered.
    pub owes: u64,
    /// Answers that it waits for.
    pub awaits: u64,
    pub spent_today: Usd,
    pub raised_today: Usd,
}

struct Row {
    name: Name,
    status: Option<String>,
    state_since: Option<Moment>,
    session: Option<i64>,
    context_tokens: u64,
    context_window: Option<u64>,
    counts: Counts,
    latest: Option<String>,
}

columns!(Counts { queued, held, oldest_queued_at, set_aside, owes, awaits, spent_today, raised_today });
columns!(Row { name, status, state_since, session, context_tokens, context_window, counts, latest });

impl Store {
    pub fn standing(&self, name: &Name) -> Result<Standing> {
        Ok(self.standings_between([name.as_str(); 2])?.remove(name).unwrap_or_default())
    }

    /// Of every agent and instance that is not gone.
    pub fn standings(&self) -> Result<BTreeMap<Name, Standing>> {
        self.standings_between(EVERY_NAME)
    }

    fn standings_between(&self, [first, last]: [&str; 2]) -> Result<BTreeMap<Name, Standing>> {
        let queued = "FROM deliveries WHERE recipient = p.name AND stage = 'queued'";
        let query = format!(
            "SELECT p.name, a.status, a.state_since, s.number, coalesce(s.context_tokens, 0), s.context_window,
                    (SELECT count(*) {queued}), (SELECT count(*) {queued} AND is_held = 1),
                    (SELECT sent_at FROM messages WHERE id = (SELECT min(message + 0) {queued} AND urgency > 0)),
                    (SELECT count(*) FROM deliveries WHERE recipient = p.name AND stage = 'set_aside'),
                    (SELECT count(*) FROM deliveries WHERE recipient = p.name AND owed = 1 AND seen_at IS NOT NULL),
                    (SELECT count(*) FROM deliveries WHERE sender = p.name AND owed = 1),
                    coalesce((SELECT cost FROM spend WHERE day = $3 AND owner = p.name), 0),
                    (SELECT CAST(coalesce(sum(amount), 0) AS BIGINT) FROM raises WHERE day = $3 AND agent = p.name),
                    (SELECT body FROM activity WHERE owner = p.name ORDER BY number DESC LIMIT 1)
             FROM principals p LEFT JOIN agents a ON a.name = p.name
             LEFT JOIN sessions s ON s.owner = p.name
                 AND s.number = (SELECT number FROM sessions WHERE owner = p.name ORDER BY number DESC LIMIT 1)
             WHERE p.name BETWEEN $1 AND $2 AND ($1 = $2 OR p.is_gone = 0 AND p.is_agent = 1)"
        );
        let (mut standings, mut elsewhere) = (BTreeMap::new(), self.elsewhere_between(first, last)?);
        for row in self.db.all::<Row>(&query, params![first, last, today()])? {
            let (status, state_since) = readable(row.status.zip(Some(row.state_since)));
            let instance = self.instance(&row.name)?;
            let standing = Standing {
                status,
                state_since,
                session: row.session,
                context_tokens: row.context_tokens,
                context_window: row.context_window,
                counts: Counts {
                    spent_today: instance.as_ref().map_or(row.counts.spent_today, |own| own.spent),
                    ..row.counts
                },
                latest: row.latest.and_then(|body| serde_json::from_str(&body).ok()),
                failed_commands: Vec::new(),
                elsewhere: elsewhere.remove(&row.name),
                instance,
            };
            standings.insert(row.name, standing);
        }
        let failed = "SELECT owner, error FROM schedules WHERE owner BETWEEN $1 AND $2 AND error IS NOT NULL";
        for (owner, error) in self.db.all(failed, params![first, last])? {
            standings.entry(owner).and_modify(|standing| standing.failed_commands.push(error));
        }
        Ok(standings)
    }
}
