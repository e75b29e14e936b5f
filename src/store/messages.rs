//! Sending, answering, and a person's view of the mail.

use serde::Serialize;

use super::sql::{FromRow, Row, columns, damaged, params};
use super::sqlite::Durability;
use super::{Result, Store, Write};
use crate::event::{Activity, MAX_RECORDED, Moment};
use crate::message::{BadText, Draft, MAX_QUEUE, MAX_TEXT, Message, MessageId, Name, Voice, check_text, clip, nearest};

const UNREAD_PAGE: i64 = 200;
const MAX_KEY: usize = 200;

/// A request that the store understood and will not carry out.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("nobody is named `{typed}`{}", nearest.as_ref().map_or(String::new(), |name| format!("; the nearest name is `{name}`")))]
    UnknownName { typed: String, nearest: Option<String> },
    #[error("a message to yourself is not sent")]
    ToSelf,
    #[error(transparent)]
    Text(#[from] BadText),
    #[error("{0} already has the limit of {MAX_QUEUE} messages waiting")]
    QueueFull(Name),
    #[error("there is no message {0}")]
    UnknownMessage(MessageId),
    #[error("a message's key is 1 to {MAX_KEY} bytes")]
    BadKey,
    #[error("that key belongs to message {0}, which has another text or recipient")]
    KeyInUse(MessageId),
    #[error("message {0} is not set aside")]
    NotSetAside(MessageId),
}

/// How far a message has come.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trace {
    #[serde(flatten)]
    pub message: Message,
    pub to: Name,
    pub stage: Stage,
    pub repeat: bool,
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
}

pub(super) const MESSAGE: &str = "m.id, m.sender, m.voice, m.text, m.re, m.sent_at";
columns!(Message { id, from, voice, text, re, sent_at });
columns!(Trace { message, to, stage, repeat, delivered_at, seen_at, answer, answered_at });

impl FromRow for Stage {
    fn from_row(row: &mut Row) -> Result<Self> {
        match String::from_row(row)?.as_str() {
            "queued" => Ok(Self::Queued),
            "written" | "kept" => Ok(Self::Delivered),
            "set_aside" => Ok(Self::SetAside),
            other => Err(damaged(other)),
        }
    }
}

impl Store {
    /// Returns once the message is on disk.
    pub fn send(&self, draft: &Draft) -> Result<MessageId> {
        check_text(&draft.text, MAX_TEXT).map_err(Refusal::Text)?;
        if draft.key.as_ref().is_some_and(|key| !(1..=MAX_KEY).contains(&key.len())) {
            return Err(Refusal::BadKey.into());
        }
        self.write(Durability::PowerCut, |write| {
            let (to, is_agent) = self.recipient(&draft.to)?;
            if let Some(id) = self.sent_before(draft, &to)? {
                return Ok(id);
            }
            let waiting = "SELECT count(*) FROM deliveries WHERE recipient = $1 AND stage = 'queued'";
            if self.db.one::<i64>(waiting, params![to])? >= MAX_QUEUE {
                return Err(Refusal::QueueFull(to).into());
            }
            let answered = self.answered_by(draft, &to)?;
            let owed = self.voice == Voice::Person || is_agent && draft.re.is_none() && answered.is_none();
            let id = write.post(&to, self.voice, draft, owed)?;
            write.settle(answered, id)?;
            if self.lease.is_some() {
                write.record(&Activity::Sent { id, to, text: clip(&draft.text, MAX_RECORDED) })?;
            }
            Ok(id)
        })
    }

    pub fn trace(&self, id: MessageId) -> Result<Trace> {
        let query = format!(
            "SELECT {MESSAGE}, d.recipient, d.stage, d.is_repeat, d.delivered_at, d.seen_at, d.answer, a.sent_at
             FROM messages m JOIN deliveries d ON d.message = m.id LEFT JOIN messages a ON a.id = d.answer
             WHERE m.id = $1"
        );
        Ok(self.db.first(&query, params![id])?.ok_or(Refusal::UnknownMessage(id))?)
    }

    /// The latest messages to this person, oldest first, each with whether it is unread. The oldest
    /// unread ones are always among them.
    pub fn received(&self, read_limit: u64) -> Result<Vec<(Message, bool)>> {
        let query = format!(
            "SELECT {MESSAGE}, d.stage = 'queued' FROM deliveries d JOIN messages m ON m.id = d.message
             WHERE d.recipient = $1 AND d.message IN (
                 SELECT * FROM (SELECT message FROM deliveries WHERE recipient = $1 ORDER BY message DESC LIMIT $2) latest
                 UNION SELECT * FROM (SELECT message FROM deliveries WHERE recipient = $1 AND stage = 'queued'
                                      ORDER BY message LIMIT $3) unread)
             ORDER BY m.id"
        );
        self.db.all(&query, params![self.me, read_limit, UNREAD_PAGE])
    }

    pub fn mark_read(&self, ids: &[MessageId]) -> Result<()> {
        let update = "UPDATE deliveries SET stage = 'kept', delivered_at = $3, seen_at = $3
                      WHERE recipient = $1 AND message = $2 AND stage = 'queued'";
        self.write(Durability::Crash, |write| {
            ids.iter().try_for_each(|id| write.db.execute(update, params![write.me, id, write.now]).map(drop))
        })
    }

    /// Queues a message that was set aside again, and gives its recipient.
    pub fn retry(&self, id: MessageId) -> Result<Name> {
        self.write(Durability::PowerCut, |write| {
            let update = "UPDATE deliveries SET stage = 'queued', owed = 1, answer = NULL
                          WHERE message = $1 AND stage = 'set_aside' RETURNING recipient";
            let recipient = write.db.first(update, params![id])?.ok_or(Refusal::NotSetAside(id))?;
            write.wake(&recipient);
            Ok(recipient)
        })
    }

    fn recipient(&self, typed: &str) -> Result<(Name, bool)> {
        if let Ok(name) = Name::try_from(typed.to_owned())
            && let Some(is_agent) = self.is_agent(&name)?
        {
            return if name == self.me { Err(Refusal::ToSelf.into()) } else { Ok((name, is_agent)) };
        }
        let others: Vec<String> = self.db.all("SELECT name FROM principals WHERE name <> $1", params![self.me])?;
        let nearest = nearest(typed, others.iter().map(String::as_str)).map(str::to_owned);
        Err(Refusal::UnknownName { typed: clip(typed, 80), nearest }.into())
    }

    fn sent_before(&self, draft: &Draft, to: &Name) -> Result<Option<MessageId>> {
        let Some(key) = &draft.key else { return Ok(None) };
        let query =
            "SELECT m.id, m.text = $3 AND d.recipient = $4 FROM messages m JOIN deliveries d ON d.message = m.id
                     WHERE m.sender = $1 AND m.retry_key = $2";
        match self.db.first(query, params![self.me, key, draft.text, to])? {
            Some((id, false)) => Err(Refusal::KeyInUse(id).into()),
            same => Ok(same.map(|(id, _)| id)),
        }
    }

    /// The message that this one answers: the one that it names, or else the only one that is open.
    fn answered_by(&self, draft: &Draft, to: &Name) -> Result<Option<MessageId>> {
        let Some(re) = draft.re else {
            let open = "SELECT d.message FROM deliveries d JOIN messages m ON m.id = d.message
                        WHERE d.recipient = $1 AND d.owed = 1 AND d.seen_at IS NOT NULL AND m.sender = $2 LIMIT 2";
            let open: Vec<MessageId> = self.db.all(open, params![self.me, to])?;
            return Ok(open.first().copied().filter(|_| open.len() == 1));
        };
        let earlier = self.trace(re)?;
        if earlier.to != self.me && earlier.message.from != self.me {
            return Err(Refusal::UnknownMessage(re).into());
        }
        Ok((earlier.message.from == *to).then_some(re))
    }
}

impl Write<'_> {
    pub(super) fn post(&mut self, to: &Name, voice: Voice, draft: &Draft, owed: bool) -> Result<MessageId> {
        let id = self.db.one(
            "INSERT INTO messages (sender, voice, text, re, retry_key, sent_at)
             VALUES ($1, $2, $3, $4, $5, $6) RETURNING id",
            params![self.me, voice, draft.text, draft.re, draft.key, self.now],
        )?;
        self.db.execute(
            "INSERT INTO deliveries (recipient, message, bytes, owed) VALUES ($1, $2, $3, $4)",
            params![to, id, draft.text.len() as u64, owed],
        )?;
        self.wake(to);
        Ok(id)
    }

    pub(super) fn settle(&self, asked: impl IntoIterator<Item = MessageId>, answer: MessageId) -> Result<()> {
        let update =
            "UPDATE deliveries SET owed = 0, answer = $3 WHERE recipient = $1 AND message = $2 AND answer IS NULL";
        asked.into_iter().try_for_each(|id| self.db.execute(update, params![self.me, id, answer]).map(drop))
    }
}
