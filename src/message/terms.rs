//! What a message asks of its recipient: in what order, how soon, and what in return.

use std::fmt;
use std::str::FromStr;

use serde::de::value::Error as ValueError;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};

use crate::event::Moment;

pub const MAX_REFS: usize = 10;
const MAX_REF: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Terms {
    pub priority: Priority,
    pub urgency: Urgency,
    pub owes: Owes,
    pub deadline: Option<Moment>,
    pub refs: Vec<Reference>,
}

/// 1 goes first, and 4 last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Priority(i64);

/// In rising order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Urgency {
    /// Never wakes: it rides along with other mail.
    Later,
    /// Waits for a turn of its own.
    Queued,
    /// Waits for a tool boundary.
    #[default]
    Next,
    /// Interrupts.
    Now,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owes {
    #[default]
    Nothing,
    /// Settled once the recipient has seen the message.
    Ack,
    Reply,
    /// An answer once the work is done, so an agent that goes idle meanwhile is not reminded of it.
    Report,
}

/// A task, a pull request, a commit or the like, as one word that is safe in an envelope's attribute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Reference(String);

#[derive(Debug, thiserror::Error)]
pub enum BadTerm {
    #[error("a priority is 1, which goes first, to 4")]
    Priority,
    #[error("a ref is one word of up to {MAX_REF} bytes, such as pr/42, a commit or a URL")]
    Reference,
}

impl Urgency {
    pub const ALL: [Self; 4] = [Self::Later, Self::Queued, Self::Next, Self::Now];

    pub fn wakes(self) -> bool {
        self != Self::Later
    }
}

impl Owes {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::Ack => "ack",
            Self::Reply => "reply",
            Self::Report => "report",
        }
    }
}

impl Priority {
    pub fn get(self) -> i64 {
        self.0
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self(3)
    }
}

impl TryFrom<i64> for Priority {
    type Error = BadTerm;

    fn try_from(number: i64) -> Result<Self, BadTerm> {
        (1..=4).contains(&number).then_some(Self(number)).ok_or(BadTerm::Priority)
    }
}

impl FromStr for Priority {
    type Err = BadTerm;

    fn from_str(text: &str) -> Result<Self, BadTerm> {
        text.parse::<i64>().map_err(|_| BadTerm::Priority)?.try_into()
    }
}

impl TryFrom<String> for Reference {
    type Error = BadTerm;

    fn try_from(text: String) -> Result<Self, BadTerm> {
        let is_safe = |c: char| c.is_alphanumeric() || c.is_ascii_graphic() && !"\"'<>".contains(c);
        ((1..=MAX_REF).contains(&text.len()) && text.chars().all(is_safe))
            .then_some(Self(text))
            .ok_or(BadTerm::Reference)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Reads a word as the type's JSON would have it.
pub fn from_word<T: DeserializeOwned>(word: &str) -> Result<T, ValueError> {
    T::deserialize(word.into_deserializer())
}

pub fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
