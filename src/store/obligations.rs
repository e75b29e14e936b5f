//! Who owes an answer to whom, and each way in which that ends.

use std::collections::BTreeMap;

use super::database::Durability;
use super::messages::MESSAGE;
use super::operations::{IS_AWAITED, LAPSE_DEADLINES};
use super::sql::{columns, params};
use super::{Refusal, Result, Store, Write};
use crate::board::Objection;
use crate::briefing::{Owed, notices};
use crate::event::{Moment, State};
use crate::message::{Address, MessageId, Name, Obligation, Owes, Urgency, Voice};

/// The most of its obligations, each way, that an agent is told of.
const MAX_LISTED: i64 = 200;
/// The most that one reminder names.
const MAX_REMINDED: i64 = 20;

columns!(Obligation { debtor, message });

impl Store {
    /// The latest open obligations, oldest first: all, or those that one name owes or is owed.
    pub fn owed(&self, party: Option<&Name>, limit: u32) -> Result<Vec<Obligation>> {
        let query = format!(
            "SELECT d.recipient, {MESSAGE} FROM (
                 SELECT recipient, message FROM deliveries WHERE owed = 1 AND coalesce($1, sender) IN (sender, recipient)
                 ORDER BY message + 0 DESC LIMIT $2) d
             JOIN messages m ON m.id = d.message ORDER BY m.id, d.recipient"
        );
        self.db.all(&query, params![party, i64::from(limit)])
    }

    /// What this agent or person has read and not answered, and what it waits for.
    pub fn own_obligations(&self) -> Result<Owed> {
        let latest = |chosen: &str| {
            let query = format!(
                "SELECT d.recipient, {MESSAGE} FROM (SELECT * FROM ({chosen}) c ORDER BY message DESC LIMIT $2) d
                 JOIN messages m ON m.id = d.message ORDER BY m.voice = 'person', m.id"
            );
            self.db.all(&query, params![self.me, MAX_LISTED])
        };
        Ok(Owed {
            by_me: latest(
                "SELECT recipient, message FROM deliveries WHERE recipient = $1 AND owed = 1 AND seen_at IS NOT NULL
                 UNION SELECT recipient, message FROM deliveries
                 WHERE recipient = $1 AND awaited = 1 AND delivered_at IS NOT NULL AND seen_at IS NOT NULL",
            )?,
            to_me: latest("SELECT recipient, message FROM deliveries WHERE sender = $1 AND owed = 1")?,
        })
    }

    /// Withdraws a message from those who have not been given it, and lets off those who owe an answer.
    /// Gives the names of both.
    pub fn cancel(&self, id: MessageId) -> Result<(Vec<Name>, Vec<Name>)> {
        self.write_alone(Durability::PowerCut, |write| {
            let message = self.message(id)?;
            let matter = "SELECT matter FROM deliveries WHERE message = $1 AND owed = 1 AND matter || '' <> ''";
            if let Some(matter) = write.db.first(matter, params![id])? {
                return Err(Objection::OnTheBoard(matter).into());
            }
            let notice = notices::cancelled(id, write.me);
            let creditor_waits = "SELECT EXISTS (SELECT 1 FROM deliveries WHERE message = $1 AND owed = 1)";
            if message.voice == Voice::Agent && write.db.one(creditor_waits, params![id])? && self.principal(message.from.as_str()).is_ok() {
                write.notify(&message.from, &notice, id)?;
            }
            let withdraw = "UPDATE deliveries SET stage = 'cancelled', owed = 0, awaited = 0, strikes = 0
                            WHERE message = $1 AND stage IN ('queued', 'set_aside') RETURNING recipient";
            let withdrawn: Vec<Name> = write.db.all(withdraw, params![id])?;
            let let_off = "UPDATE deliveries SET owed = 0, awaited = 0 WHERE message = $1 AND (owed = 1 OR awaited = 1) RETURNING recipient";
            let released: Vec<Name> = write.db.all(let_off, params![id])?;
            if withdrawn.is_empty() && released.is_empty() {
                return Err(Refusal::NothingToCancel(id).into());
            }
            let hide = "UPDATE messages SET is_withdrawn = 1 WHERE id = $1
                        AND NOT EXISTS (SELECT 1 FROM deliveries WHERE message = $1 AND stage <> 'cancelled')";
            write.db.run(hide, params![id])?;
            for debtor in &released {
                // One that is at work on it should hear now. It is not worth waking one that is not.
                let is_working = self.published(debtor)?.0.state == State::Working;
                write.tell(debtor, Voice::Supervisor, &notice, Some(id), if is_working { Urgency::Next } else { Urgency::Later })?;
            }
            withdrawn.iter().chain(&released).for_each(|recipient| write.wake(recipient));
            write.end_instance_briefed_by(id)?;
            Ok((withdrawn, released))
        })
    }
}

impl Write<'_> {
    /// The open message that a new one answers, with its sender: the one that it names, or else the only one
    /// that is open between the two.
    pub(super) fn answered_by(&self, re: Option<MessageId>, to: &Address) -> Result<Option<(MessageId, Name)>> {
        if let Some(re) = re {
            self.store.require_readable(re)?;
            let query = "SELECT message, sender FROM deliveries WHERE recipient = $1 AND message = $2 AND (owed = 1 OR awaited = 1)
                         AND matter IS NULL AND message NOT IN (SELECT brief FROM instances WHERE name = $1)";
            match (self.db.first::<(MessageId, Name)>(query, params![self.me, re])?, to) {
                (Some(open), Address::Channel(channel)) => {
                    return Ok(self.store.is_member(channel, &open.1)?.then_some(open));
                }
                (Some(open), Address::One(creditor)) if open.1 == *creditor => return Ok(Some(open)),
                (Some(_) | None, _) => {}
            }
        }
        let Address::One(creditor) = to else { return Ok(None) };
        // An agent cannot answer what it has not seen. An instance answers its brief only with its last word.
        let query = "SELECT message FROM deliveries WHERE sender = $2 AND recipient = $1 AND owed = 1 AND matter IS NULL
                         AND (seen_at IS NOT NULL OR $3 = 'person') AND message NOT IN (SELECT brief FROM instances WHERE name = $1)
                     UNION SELECT message FROM deliveries
                     WHERE recipient = $1 AND awaited = 1 AND delivered_at IS NOT NULL AND seen_at IS NOT NULL AND sender = $2
                     LIMIT 2";
        let open: Vec<MessageId> = self.db.all(query, params![self.me, creditor, self.store.voice])?;
        Ok(open.first().filter(|_| open.len() == 1).map(|&id| (id, creditor.clone())))
    }

    /// Whether the agent has a report to give, which it does at the end of a turn.
    pub(super) fn must_wake_to_report(&self, agent: &Name) -> Result<bool> {
        Ok(agent.is_instance() || self.db.one(self.db.named(&IS_AWAITED), params![agent])?)
    }

    pub(super) fn settle(&self, asked: impl IntoIterator<Item = MessageId>, answer: MessageId) -> Result<()> {
        let update = "UPDATE deliveries SET owed = 0, awaited = 0, answer = $3
                      WHERE recipient = $1 AND message = $2 AND answer IS NULL";
        asked.into_iter().try_for_each(|id| self.db.run(update, params![self.me, id, answer]))
    }

    /// Seeing a message settles an ack.
    pub(super) fn mark_seen(&mut self, ids: &[MessageId]) -> Result<()> {
        let see = "UPDATE deliveries SET seen_at = $3, strikes = 0 WHERE recipient = $1 AND message = $2";
        let ack = "UPDATE deliveries SET owed = 0 WHERE recipient = $1 AND message = $2 AND owed = 1
                   AND (SELECT owes FROM messages WHERE id = $2) = 'ack'";
        for id in ids {
            self.db.run(see, params![self.me, id, self.now])?;
            self.db.run(ack, params![self.me, id])?;
        }
        Ok(())
    }

    /// Gives each person who is waiting one answer, for all that they have asked. Says whether anyone was.
    pub(super) fn answer_people(&mut self, voice: Voice, text: impl Fn(MessageId) -> String) -> Result<bool> {
        // The agent's words answer only what it has seen, and are no report while it waits for others' part in the
        // work. Its supervisor's are about all that it was given.
        let open: Vec<(Name, MessageId)> = self.db.all(
            "SELECT d.sender, d.message FROM deliveries d JOIN messages m ON m.id = d.message
             WHERE d.recipient = $1 AND d.awaited = 1 AND d.delivered_at IS NOT NULL
             AND ($2 = 'supervisor' OR d.seen_at IS NOT NULL AND (m.owes <> 'report' OR NOT EXISTS (
                 SELECT 1 FROM deliveries asked JOIN principals p ON p.name = asked.recipient
                 JOIN messages question ON question.id = asked.message AND question.owes <> 'ack'
                 WHERE asked.sender = $1 AND asked.owed = 1 AND asked.message > d.message AND p.is_agent = 1)))
             ORDER BY d.message",
            params![self.me, voice],
        )?;
        let latest: BTreeMap<_, _> = open.iter().cloned().collect();
        for (person, re) in latest {
            let answer = self.tell(&person, voice, &text(re), Some(re), Urgency::Next)?;
            self.settle(open.iter().filter(|(asker, _)| *asker == person).map(|&(_, id)| id), answer)?;
        }
        Ok(!open.is_empty())
    }

    /// Writes to whoever sent the last message, if that is a person who has heard nothing since `since`.
    pub(super) fn follow_up(&mut self, text: &str, since: Moment) -> Result<()> {
        let last = "SELECT m.id, m.sender, m.voice FROM deliveries d JOIN messages m ON m.id = d.message
                    WHERE d.recipient BETWEEN $1 AND $1 AND d.seen_at IS NOT NULL AND d.urgency > 0
                    ORDER BY d.recipient DESC, d.message DESC LIMIT 1";
        let Some((re, person, Voice::Person)) = self.db.first::<(_, Name, _)>(last, params![self.me])? else {
            return Ok(());
        };
        let has_heard = "SELECT EXISTS (SELECT 1 FROM deliveries d JOIN messages m ON m.id = d.message
                         WHERE d.recipient = $2 AND d.message > $3 AND m.sender = $1 AND m.sent_at > $4)";
        if !self.db.one::<bool>(has_heard, params![self.me, person, re, since])? {
            self.tell(&person, Voice::Agent, text, Some(re), Urgency::Next)?;
        }
        Ok(())
    }

    /// Whether an answer or an approval is owed to it, or with `or_tasks` a task. Nothing waits on a decision.
    pub(super) fn waits_for_answer(&self, or_tasks: bool) -> Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM deliveries d JOIN messages m ON m.id = d.message
                         WHERE d.sender = $1 AND d.owed = 1 AND m.owes <> 'ack' AND (d.matter IS NULL OR $2 = 1 AND m.owes = 'report'))
                     OR EXISTS (SELECT 1 FROM proposals WHERE asker = $1 AND status = 'pending' AND kind IN ('plan', 'call'))";
        self.db.one(query, params![self.me, or_tasks])
    }

    /// Tells each creditor that its answer will not come. What is on the board outlasts a session.
    pub(super) fn default_on(
        &mut self,
        debtor: &Name,
        only_seen: bool,
        notice: impl Fn(MessageId) -> String,
    ) -> Result<()> {
        let query = "SELECT d.message, d.sender, p.is_gone FROM deliveries d JOIN principals p ON p.name = d.sender
                     WHERE d.recipient = $1 AND (d.owed = 1 OR d.awaited = 1) AND (d.seen_at IS NOT NULL AND d.matter IS NULL OR $2 = 0)";
        for (id, creditor, is_gone) in self.db.all::<(MessageId, Name, bool)>(query, params![debtor, only_seen])? {
            let answer = (!is_gone).then(|| self.notify(&creditor, &notice(id), id)).transpose()?;
            let update =
                "UPDATE deliveries SET owed = 0, awaited = 0, answer = $3 WHERE recipient = $1 AND message = $2";
            self.db.run(update, params![debtor, id, answer])?;
        }
        Ok(())
    }

    /// Says whether there was anything to remind the agent of.
    pub(super) fn remind_of_replies(&mut self) -> Result<bool> {
        let query = "SELECT message, sender FROM deliveries
                     WHERE recipient = $1 AND owed = 1 AND seen_at IS NOT NULL AND reminds = 1 ORDER BY message LIMIT $2";
        let owed: Vec<(MessageId, Name)> = self.db.all(query, params![self.me, MAX_REMINDED])?;
        if !owed.is_empty() {
            let update = "UPDATE deliveries SET reminds = 0 WHERE recipient = $1 AND owed = 1 AND seen_at IS NOT NULL AND reminds = 1";
            let more = self.db.execute(update, params![self.me])? - owed.len();
            self.tell(self.me, Voice::Supervisor, &notices::unanswered(&owed, more), None, Urgency::Next)?;
        }
        Ok(!owed.is_empty())
    }

    /// Either side's daemon does this, since the other may be stopped, or a person.
    pub(super) fn tell_of_overdue(&mut self) -> Result<()> {
        let overdue: Vec<(MessageId, Name, Name, Owes)> =
            self.db.all(self.db.named(&LAPSE_DEADLINES), params![self.me, self.now])?;
        for (id, debtor, creditor, owes) in overdue {
            for party in [&debtor, &creditor] {
                self.notify(party, &notices::overdue(id, &debtor, owes, &creditor), id)?;
            }
        }
        Ok(())
    }
}
