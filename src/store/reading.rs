//! What a principal can look back on: its own conversations, and what `may.read` shows of others.

use super::messages::MESSAGE;
use super::operations::GLIMPSES;
use super::sql::{ToValue, Value, columns, params};
use super::{Principal, Refusal, Result, Store, StoreError};

use crate::event::{Moment, Status};
use crate::message::{Address, Channel, Message, MessageId};

/// Whether the principal `$1` can read the message `m`.
const READABLE: &str = "(m.sender = $1 OR m.address = $1 OR rtrim(m.address, '0123456789') = '#task/'
    OR EXISTS (SELECT 1 FROM members WHERE channel = m.address AND name = $1 AND has_left = 0))";

/// A thread is read whole. Otherwise a place and a search each narrow it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// A channel, or the other side of a direct conversation.
    pub place: Option<String>,
    /// Any message of the thread.
    pub thread: Option<MessageId>,
    /// Words that must all be in it.
    pub search: Option<String>,
    pub before: Option<i64>,
    pub limit: u32,
}

/// A final text, or the name of a tool that was called.
#[derive(Clone, Debug, PartialEq)]
pub struct Glimpse {
    pub number: i64,
    pub at: Moment,
    pub text: String,
}

columns!(Glimpse { number, at, text });

impl Store {
    /// The latest that match, newest first.
    pub fn read(&self, selection: &Selection) -> Result<Vec<Message>> {
        let address = selection.place.as_deref().map(|typed| self.readable_address(typed)).transpose()?;
        let (before, limit) = (selection.before.unwrap_or(i64::MAX), i64::from(selection.limit));

        let select = |key: &str, value: Value| {
            // Only the one makes PostgreSQL keep to the key's index, and only the other makes SQLite seek in it.
            let below = if self.is_shared() {
                format!("m.{key} >= $2 AND (m.{key}, m.id) < ($2, $3)")
            } else {
                format!("m.{key} = $2 AND m.id < $3")
            };
            let query = format!(
                "SELECT {MESSAGE} FROM messages m WHERE {below} AND m.is_withdrawn = 0
                 AND {READABLE} ORDER BY m.{key} DESC, m.id DESC LIMIT $4"
            );
            self.db.all(&query, &[self.me.to_value(), value, before.to_value(), limit.to_value()])
        };
        match (selection.thread, &selection.search, address) {
            (Some(id), ..) => {
                self.require_readable(id)?;
                let root = self.thread_of(id)?;
                let mut thread: Vec<Message> = select("thread", root.to_value())?;
                if thread.len() < selection.limit as usize {
                    let first = format!(
                        "SELECT {MESSAGE} FROM messages m WHERE m.id = $2 AND m.is_withdrawn = 0 AND {READABLE}"
                    );
                    thread.extend(self.db.first(&first, params![self.me, root])?.filter(|_| root.0 < before));
                }
                Ok(thread)
            }
            (None, Some(words), address) => self.search(words, address, before, limit),
            (None, None, address) => {
                select("place", self.place(&address.unwrap_or(Address::Channel(Channel::team()))).to_value())
            }
        }
    }

    /// Another agent's state, and its latest final texts and tool names, newest first.
    pub fn watch(&self, typed: &str, selection: &Selection) -> Result<(Status, Vec<Glimpse>)> {
        let agent = self.principal(typed)?.name;
        if agent != self.me && !self.may(|may| &may.read, &agent)? {
            return Err(Refusal::MayNot { verb: "read", whom: agent.to_string() }.into());
        }
        let words = selection.search.as_deref().unwrap_or_default().split_whitespace();
        let escaped =
            |word: &str| word.to_ascii_lowercase().replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_");
        let pattern = words.map(escaped).fold("%".to_owned(), |pattern, word| pattern + &word + "%");
        let (before, limit) = (selection.before.unwrap_or(i64::MAX), i64::from(selection.limit));
        Ok((self.published(&agent)?.0, self.db.all(self.db.named(&GLIMPSES), params![agent, before, pattern, limit])?))
    }

    /// One that was delivered here stays readable after its channel is left.
    pub(super) fn require_readable(&self, id: MessageId) -> Result<()> {
        let query = format!(
            "SELECT EXISTS (SELECT 1 FROM messages m WHERE m.id = $2
             AND ({READABLE} OR EXISTS (SELECT 1 FROM deliveries WHERE recipient = $1 AND message = $2)))"
        );
        if self.db.one(&query, params![self.me, id])? { Ok(()) } else { Err(Refusal::UnknownMessage(id).into()) }
    }

    /// The first message of its thread. One that is gone or out of sight stands for itself.
    pub(super) fn thread_of(&self, id: MessageId) -> Result<MessageId> {
        self.db.one("SELECT coalesce((SELECT thread FROM messages WHERE id = $1), $1)", params![id])
    }

    pub(super) fn place(&self, address: &Address) -> String {
        match address {
            Address::Channel(channel) => channel.to_string(),
            Address::One(other) => format!("{} {}", other.min(&self.me), other.max(&self.me)),
        }
    }

    fn readable_address(&self, typed: &str) -> Result<Address> {
        match Address::try_from(typed.to_owned()) {
            Ok(Address::Channel(channel)) => self.require_member(&channel).map(|()| Address::Channel(channel)),
            Ok(_) | Err(_) => match self.principal(typed) {
                Ok(Principal { name, .. }) | Err(StoreError::Refused(Refusal::Gone(name))) => Ok(Address::One(name)),
                Err(error) => Err(error),
            },
        }
    }
}
