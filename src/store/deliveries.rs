//! An agent's side of its mail: taking it from the queue, and answering for it.

use std::collections::BTreeMap;

use super::messages::MESSAGE;
use super::sql::{columns, params};
use super::sqlite::Durability;
use super::{Result, Store, Write};
use crate::briefing::notices;
use crate::event::{Activity, Moment};
use crate::message::{Delivery, Draft, MAX_BATCH, MAX_STRIKES, MessageId, Name, Queued, Voice, batch_len};

columns!(Delivery { message, repeat });

impl Store {
    /// Takes the next batch from the queue, and says whether any mail is left.
    ///
    /// It is marked before it is written to the session, so recovery knows all that may have been.
    pub fn collect(&self, mid_turn: bool) -> Result<(Vec<Delivery>, bool)> {
        self.write(Durability::Crash, |write| {
            let head: Vec<(MessageId, u64, i64)> = write.db.all(
                "SELECT message, bytes, strikes FROM deliveries WHERE recipient = $1 AND stage = 'queued'
                 ORDER BY message LIMIT $2",
                params![write.me, MAX_BATCH as u64 + 1],
            )?;
            let queue: Vec<_> =
                head.iter().map(|&(_, bytes, strikes)| Queued { bytes: bytes as usize, strikes }).collect();
            let batch = &head[..batch_len(&queue, mid_turn)];
            let fetch = format!(
                "SELECT {MESSAGE}, d.is_repeat FROM deliveries d JOIN messages m ON m.id = d.message
                 WHERE d.recipient = $1 AND d.message = $2"
            );
            let mark =
                "UPDATE deliveries SET stage = 'written', delivered_at = $3 WHERE recipient = $1 AND message = $2";
            let deliveries = batch.iter().map(|(id, ..)| {
                write.db.execute(mark, params![write.me, id, write.now])?;
                write.db.one(&fetch, params![write.me, id])
            });
            Ok((deliveries.collect::<Result<_>>()?, batch.len() < head.len()))
        })
    }

    pub(super) fn has_mail(&self) -> Result<bool> {
        self.db
            .one("SELECT EXISTS (SELECT 1 FROM deliveries WHERE recipient = $1 AND stage = 'queued')", params![self.me])
    }
}

impl Write<'_> {
    pub(super) fn mark_seen(&self, ids: &[MessageId]) -> Result<()> {
        let update = "UPDATE deliveries SET seen_at = $3, strikes = 0 WHERE recipient = $1 AND message = $2";
        ids.iter().try_for_each(|id| self.db.execute(update, params![self.me, id, self.now]).map(drop))
    }

    pub(super) fn mark_kept(&self, id: MessageId) -> Result<()> {
        let update = "UPDATE deliveries SET stage = 'kept' WHERE recipient = $1 AND message = $2";
        self.db.execute(update, params![self.me, id]).map(drop)
    }

    pub(super) fn requeue(&self, id: MessageId, repeat: bool) -> Result<()> {
        let update = "UPDATE deliveries SET stage = 'queued', delivered_at = NULL, seen_at = NULL,
                          is_repeat = CASE WHEN $3 = 1 THEN 1 ELSE is_repeat END
                      WHERE recipient = $1 AND message = $2";
        self.db.execute(update, params![self.me, id, repeat]).map(drop)
    }

    /// Messages that were given to the session, and that no model request has been answered with.
    pub(super) fn unseen(&self) -> Result<Vec<MessageId>> {
        let query =
            "SELECT message FROM deliveries WHERE recipient = $1 AND delivered_at IS NOT NULL AND seen_at IS NULL";
        self.db.all(query, params![self.me])
    }

    /// Gives each person who is waiting one answer, for all that they have asked. Says whether anyone was.
    pub(super) fn answer_people(&mut self, voice: Voice, text: impl Fn(MessageId) -> String) -> Result<bool> {
        let open: Vec<(Name, MessageId)> = self.db.all(
            "SELECT m.sender, m.id FROM deliveries d JOIN messages m ON m.id = d.message
             WHERE d.recipient = $1 AND d.owed = 1 AND d.seen_at IS NOT NULL AND m.voice = 'person' ORDER BY d.message",
            params![self.me],
        )?;
        let latest: BTreeMap<_, _> = open.iter().cloned().collect();
        for (person, re) in latest {
            let answer =
                self.post(&person, voice, &Draft { text: text(re), re: Some(re), ..Draft::default() }, false)?;
            self.settle(open.iter().filter(|(asker, _)| *asker == person).map(|&(_, id)| id), answer)?;
        }
        Ok(!open.is_empty())
    }

    /// Writes to whoever sent the last message, if that is a person who has heard nothing since `since`.
    pub(super) fn follow_up(&mut self, text: String, since: Moment) -> Result<()> {
        let last = "SELECT m.id, m.sender, m.voice FROM deliveries d JOIN messages m ON m.id = d.message
                    WHERE d.recipient = $1 AND d.seen_at IS NOT NULL ORDER BY d.message DESC LIMIT 1";
        let Some((re, person, Voice::Person)) = self.db.first::<(_, Name, _)>(last, params![self.me])? else {
            return Ok(());
        };
        let has_heard = "SELECT EXISTS (SELECT 1 FROM deliveries d JOIN messages m ON m.id = d.message
                         WHERE d.recipient = $2 AND d.message > $3 AND m.sender = $1 AND m.sent_at > $4)";
        if !self.db.one::<bool>(has_heard, params![self.me, person, re, since])? {
            self.post(&person, Voice::Agent, &Draft { text, re: Some(re), ..Draft::default() }, false)?;
        }
        Ok(())
    }

    /// One of the messages that are being worked on asks for something fatal. If there are several,
    /// each comes again by itself.
    pub(super) fn accuse_open_messages(&mut self) -> Result<()> {
        let open: Vec<(MessageId, Name, Voice)> = self.db.all(
            "SELECT m.id, m.sender, m.voice FROM deliveries d JOIN messages m ON m.id = d.message
             WHERE d.recipient = $1 AND d.owed = 1 AND d.seen_at IS NOT NULL
             AND (m.voice = 'person' OR d.seen_at > (SELECT max(rested_at) FROM sessions WHERE owner = $1))",
            params![self.me],
        )?;
        for (id, ..) in &open {
            self.requeue(*id, true)?;
            self.db.execute(
                "UPDATE deliveries SET strikes = 1 WHERE recipient = $1 AND message = $2",
                params![self.me, id],
            )?;
        }
        if open.len() == 1 { self.set_aside(open) } else { Ok(()) }
    }

    /// The session works without them, so the messages that have a full count of strikes are guilty.
    pub(super) fn set_aside_suspects(&mut self) -> Result<()> {
        let guilty: Vec<(MessageId, Name, Voice)> = self.db.all(
            "SELECT m.id, m.sender, m.voice FROM deliveries d JOIN messages m ON m.id = d.message
             WHERE d.recipient = $1 AND d.strikes > 0 AND d.strikes >= $2 AND d.delivered_at IS NULL",
            params![self.me, MAX_STRIKES],
        )?;
        self.set_aside(guilty)
    }

    fn set_aside(&mut self, guilty: Vec<(MessageId, Name, Voice)>) -> Result<()> {
        for (id, sender, voice) in guilty {
            let update = "UPDATE deliveries SET stage = 'set_aside', strikes = 0 WHERE recipient = $1 AND message = $2";
            self.db.execute(update, params![self.me, id])?;
            self.record(&Activity::SetAside { id })?;
            if voice != Voice::Supervisor {
                let notice = Draft { text: notices::set_aside(id), re: Some(id), ..Draft::default() };
                let answer = self.post(&sender, Voice::Supervisor, &notice, false)?;
                self.settle([id], answer)?;
            }
        }
        Ok(())
    }
}
