//! Messages, the names they pass between, and the envelope a model sees.

pub mod envelope;
mod name;
mod text;

use std::fmt;

pub use name::{BadName, Name, nearest};
use serde::{Deserialize, Serialize};
pub use text::{clip, first_line};

use crate::event::Moment;

/// The longest text that can be sent, in bytes.
pub const MAX_TEXT: usize = 128 * 1024;
/// The most messages that can wait for one agent.
pub const MAX_QUEUE: i64 = 10_000;
/// The most messages delivered together.
pub const MAX_BATCH: usize = 100;
/// A batch takes no further message that would bring its text above this many bytes.
const MAX_BATCH_TEXT: usize = 48 * 1024;
/// A message is set aside once it has brought down this many attempts, and a turn without it works.
pub const MAX_STRIKES: i64 = 3;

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
    pub voice: Voice,
    pub text: String,
    /// The message that this one answers.
    pub re: Option<MessageId>,
    pub sent_at: Moment,
}

/// Who speaks in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Voice {
    Person,
    Agent,
    /// The sender's supervisor, about a message that its agent will not answer.
    Supervisor,
}

impl Voice {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Agent => "agent",
            Self::Supervisor => "supervisor",
        }
    }
}

/// A message on its way to one agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub message: Message,
    /// The agent may have seen it before.
    pub repeat: bool,
}

/// A message that has yet to be sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    pub to: String,
    pub text: String,
    pub re: Option<MessageId>,
    /// Sending again under the same key sends nothing new.
    pub key: Option<String>,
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

/// What decides whether a queued message joins a batch.
#[derive(Clone, Copy, Debug)]
pub struct Queued {
    pub bytes: usize,
    pub strikes: i64,
}

/// How many messages from the head of the queue go together.
///
/// One that met a failure gets a turn of its own, so that only the guilty one is struck again. One with
/// a full count of strikes holds the queue while a turn is tried without it.
pub fn batch_len(queue: &[Queued], mid_turn: bool) -> usize {
    let Some(first) = queue.first() else { return 0 };
    if first.strikes > 0 {
        return usize::from(first.strikes < MAX_STRIKES && !mid_turn);
    }
    let mut bytes = 0;
    let fits = |queued: &&Queued| {
        bytes += queued.bytes;
        queued.strikes == 0 && bytes <= MAX_BATCH_TEXT
    };
    queue.iter().take(MAX_BATCH).take_while(fits).count().max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clean(bytes: usize) -> Queued {
        Queued { bytes, strikes: 0 }
    }

    #[test]
    fn a_batch_is_bounded_by_count_and_by_size() {
        assert_eq!(batch_len(&[], false), 0);
        assert_eq!(batch_len(&[clean(10); 250], false), MAX_BATCH);
        assert_eq!(batch_len(&[clean(20_000); 5], false), 2);
        assert_eq!(batch_len(&[clean(MAX_TEXT), clean(1)], false), 1);
    }

    #[test]
    fn a_suspect_travels_alone_and_then_holds_the_queue() {
        let struck = |strikes| Queued { bytes: 1, strikes };
        assert_eq!(batch_len(&[struck(1), clean(1)], false), 1);
        assert_eq!(batch_len(&[clean(1), struck(1), clean(1)], false), 1);
        assert_eq!(batch_len(&[struck(1), clean(1)], true), 0);
        assert_eq!(batch_len(&[struck(MAX_STRIKES), clean(1)], false), 0);
    }
}
