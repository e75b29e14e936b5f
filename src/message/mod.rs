//! Messages, the names they pass between, what they ask for, and the envelope a model sees.

mod address;
mod batch;
pub mod envelope;
mod hops;
mod may;
mod name;
mod terms;
mod text;

use std::fmt;
use std::time::Duration;

pub use address::{Address, Channel, mentions};
pub use batch::{MAX_BATCH, MAX_STRIKES, Queued, next_batch};
pub use hops::{MAX_HOPS, hops_after};
pub use may::{May, Names};
pub use name::{BadName, Name, nearest};
use serde::{Deserialize, Serialize};
pub use terms::{MAX_REFS, Owes, Priority, Reference, Terms, Urgency, from_word, joined};
pub use text::{LINE_BREAKS, clip, first_line, unseen_lines};

use crate::event::Moment;

/// The longest text that can be sent, in bytes.
pub const MAX_TEXT: usize = 128 * 1024;
/// The most direct messages that can wait for one recipient.
pub const MAX_QUEUE: i64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MessageId(pub i64);

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Message {
    pub id: MessageId,
    pub from: Name,
    pub to: Address,
    pub voice: Voice,
    pub text: String,
    /// The message that this one answers.
    pub re: Option<MessageId>,
    pub sent_at: Moment,
    #[serde(flatten)]
    pub terms: Terms,
}

/// Who speaks in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voice {
    Person,
    Agent,
    /// The sender's supervisor, about another message.
    Supervisor,
    /// A `[[schedule]]` of the recipient's.
    Schedule,
    /// A script, or the output of a scheduled command. It has nobody's authority.
    Outside,
}

impl Voice {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Agent => "agent",
            Self::Supervisor => "supervisor",
            Self::Schedule => "schedule",
            Self::Outside => "outside",
        }
    }
}

/// A message on its way to one agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub message: Message,
    /// The agent may have seen it before.
    pub repeat: bool,
    /// This agent is one of those who owe what the message asks for.
    pub owed: bool,
}

/// A message that has yet to be sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    pub to: String,
    pub text: String,
    pub re: Option<MessageId>,
    /// Sending again under the same key sends nothing new.
    pub key: Option<String>,
    /// The script or service that it comes from, if it is not the sender's own word.
    pub origin: Option<Name>,
    pub priority: Priority,
    pub urgency: Urgency,
    /// If it is not given, a new direct message owes a reply, and an answer or a post nothing.
    pub owes: Option<Owes>,
    /// Counted from when it is sent.
    pub deadline: Option<Duration>,
    pub refs: Vec<Reference>,
    /// Names to add to the channel first, which is opened if need be.
    pub invite: Option<Vec<String>>,
    /// The channel is closed after this post.
    pub close: bool,
}

/// A message that somebody has yet to answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Obligation {
    pub debtor: Name,
    #[serde(flatten)]
    pub message: Message,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadText {
    #[error("the text is empty")]
    Empty,
    #[error("the text is longer than the limit of {} KiB", .0 / 1024)]
    TooLong(usize),
}

pub fn check_text(text: &str, limit: usize) -> Result<(), BadText> {
    if text.len() > limit {
        Err(BadText::TooLong(limit))
    } else if text.trim().is_empty() {
        Err(BadText::Empty)
    } else {
        Ok(())
    }
}

#[cfg(test)]
impl Message {
    pub fn sample(id: i64, from: &str, voice: Voice, text: &str) -> Self {
        let (from, to) = (Name::agent(from).unwrap(), Address::One(Name::agent("dev").unwrap()));
        Self {
            id: MessageId(id),
            from,
            to,
            voice,
            text: text.to_owned(),
            re: None,
            sent_at: Moment(0),
            terms: Terms::default(),
        }
    }
}
