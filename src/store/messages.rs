//! A person's view of the mail.

use serde::Serialize;

use super::database::Durability;
use super::sql::{FromRow, Row, columns, damaged, params};
use super::{Refusal, Result, Store};
use crate::event::Moment;
use crate::message::{Message, MessageId, Name, Terms};

const UNREAD_PAGE: i64 = 200;

/// How far a message has come.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trace {
    #[serde(flatten)]
    pub message: Message,
    /// Its one delivery, if it is direct.
    #[serde(flatten)]
    pub direct: Option<Progress>,
    pub deliveries: Vec<Progress>,
}

/// How far it has come with one recipient.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Progress {
    pub recipient: Name,
    pub stage: Stage,
    pub repeat: bool,
    /// It does not wake its recipient, because agents were only talking.
    pub held: bool,
    pub owed: bool,
    pub delivered_at: Option<Moment>,
    pub seen_at: Option<Moment>,
    pub answer: Option<MessageId>,
    pub answered_at: Option<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Queued,
    Delivered,
    SetAside,
    Cancelled,
}

pub(super) const MESSAGE: &str = "m.id, coalesce(m.origin, m.sender), m.address, m.voice, m.text, m.re, m.sent_at, m.priority, \
     m.urgency, m.owes, m.deadline, m.refs";

columns!(Message { id, from, to, voice, text, re, sent_at, terms });
columns!(Terms { priority, urgency, owes, deadline, refs });
columns!(Progress { recipient, stage, repeat, held, owed, delivered_at, seen_at, answer, answered_at });

impl FromRow for Stage {
    fn from_row(row: &mut Row) -> Result<Self> {
        match String::from_row(row)?.as_str() {
            "queued" => Ok(Self::Queued),
            "written" | "kept" => Ok(Self::Delivered),
            "set_aside" => Ok(Self::SetAside),
            "cancelled" => Ok(Self::Cancelled),
            other => Err(damaged(other)),
        }
    }
}

impl Store {
    pub fn message(&self, id: MessageId) -> Result<Message> {
        let query = format!("SELECT {MESSAGE} FROM messages m WHERE m.id = $1");
        Ok(self.db.first(&query, params![id])?.ok_or(Refusal::UnknownMessage(id))?)
    }

    pub fn trace(&self, id: MessageId) -> Result<Trace> {
        let message = self.message(id)?;
        let deliveries: Vec<Progress> = self.db.all(
            "SELECT d.recipient, d.stage, d.is_repeat, d.is_held, d.owed, d.delivered_at, d.seen_at, d.answer, a.sent_at
             FROM deliveries d LEFT JOIN messages a ON a.id = d.answer WHERE d.message = $1 ORDER BY d.recipient",
            params![id],
        )?;
        Ok(Trace {
            direct: deliveries.first().filter(|_| message.to.channel().is_none()).cloned(),
            message,
            deliveries,
        })
    }

    /// The latest messages to this person, oldest first, each with whether it is unread. The oldest
    /// unread ones are always among them.
    pub fn received(&self, read_limit: u64) -> Result<Vec<(Message, bool)>> {
        let query = format!(
            "SELECT {MESSAGE}, d.stage = 'queued' FROM deliveries d JOIN messages m ON m.id = d.message
             WHERE d.recipient = $1 AND d.stage <> 'cancelled' AND d.message IN (
                 SELECT * FROM (SELECT message FROM deliveries WHERE recipient BETWEEN $1 AND $1
                                ORDER BY recipient DESC, message DESC LIMIT $2) latest
                 UNION
                 SELECT * FROM (SELECT message FROM deliveries WHERE recipient = $1 AND stage = 'queued'
                                ORDER BY message + 0 LIMIT $3) unread)
             ORDER BY m.id"
        );
        self.db.all(&query, params![self.me, read_limit, UNREAD_PAGE])
    }

    /// Newest first.
    pub fn latest_unread(&self) -> Result<Vec<Message>> {
        let query = format!(
            "SELECT {MESSAGE} FROM (SELECT message FROM deliveries WHERE recipient = $1 AND stage = 'queued'
                                    ORDER BY message + 0 DESC LIMIT $2) d
             JOIN messages m ON m.id = d.message ORDER BY m.id DESC"
        );
        self.db.all(&query, params![self.me, UNREAD_PAGE])
    }

    /// Newest first, read or not.
    pub fn received_before(&self, before: i64, limit: u32) -> Result<Vec<Message>> {
        let query = format!(
            "SELECT {MESSAGE} FROM (SELECT message FROM deliveries WHERE recipient = $1 AND message < $2 AND stage <> 'cancelled'
                                    ORDER BY recipient DESC, message DESC LIMIT $3) d
             JOIN messages m ON m.id = d.message ORDER BY m.id DESC"
        );
        self.db.all(&query, params![self.me, before, i64::from(limit)])
    }

    pub fn is_unread(&self, id: MessageId) -> Result<bool> {
        let stage = self
            .db
            .first("SELECT stage FROM deliveries WHERE recipient = $1 AND message = $2", params![self.me, id])?;
        Ok(stage == Some(Stage::Queued))
    }

    /// A request is counted as that for as long as it is open, and not as mail too.
    pub fn unread_besides_requests(&self) -> Result<u64> {
        let query = "SELECT count(*) FROM deliveries WHERE recipient = $1 AND stage = 'queued' AND coalesce(matter, '') NOT LIKE 'proposal/%'";
        self.db.one(query, params![self.me])
    }

    pub fn mark_read(&self, ids: &[MessageId]) -> Result<()> {
        let update = "UPDATE deliveries SET stage = 'kept', delivered_at = $3
                      WHERE recipient = $1 AND message = $2 AND stage = 'queued'";
        self.write(Durability::Crash, |write| {
            for &id in ids {
                if write.db.execute(update, params![write.me, id, write.now])? > 0 {
                    write.mark_seen(&[id])?;
                }
            }
            Ok(())
        })
    }

    /// Queues a message that was set aside again, and gives its recipients.
    pub fn retry(&self, id: MessageId) -> Result<Vec<Name>> {
        self.write_alone(Durability::PowerCut, |write| {
            let update = "UPDATE deliveries SET stage = 'queued', answer = NULL, due_at = NULL,
                              owed = (SELECT CAST(owes <> 'nothing' AND matter IS NULL AS INTEGER) FROM messages WHERE id = $1),
                              awaited = (SELECT CAST(voice = 'person' AND matter IS NULL AS INTEGER) FROM messages WHERE id = $1)
                          WHERE message = $1 AND stage = 'set_aside' RETURNING recipient";
            let recipients: Vec<Name> = write.db.all(update, params![id])?;
            recipients.iter().for_each(|recipient| write.wake(recipient));
            if recipients.is_empty() { Err(Refusal::NotSetAside(id).into()) } else { Ok(recipients) }
        })
    }
}
