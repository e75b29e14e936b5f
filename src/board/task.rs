//! ```text
//!  waiting ─▶ ready ─▶ active ─▶ done | failed          any open task ─▶ stopped
//!    ▲ ▼       (claimed or assigned)
//!  blocked     something that it comes after has failed or was stopped
//! ```
//!
//! The four open states follow from the task's dependencies, its parent and its assignee, and are never set by hand.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Objection;
use crate::event::Moment;
use crate::message::{Channel, LINE_BREAKS, Name, Priority};

/// In bytes.
pub const MAX_TITLE: usize = 200;
/// Also that of a result.
pub const MAX_DESCRIPTION: usize = 16 * 1024;
pub const MAX_DEPENDENCIES: usize = 100;
pub const MAX_CHILDREN: usize = 1_000;
pub const MAX_DEPTH: usize = 16;

const CHANNEL_PREFIX: &str = "#task/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskId(pub i64);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub description: String,
    pub status: TaskStatus,
    pub author: Name,
    pub assignee: Option<Name>,
    pub parent: Option<TaskId>,
    pub after: Vec<TaskId>,
    pub priority: Priority,
    /// What it came to, or why it failed or was stopped.
    pub result: String,
    pub created_at: Moment,
    pub ended_at: Option<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Waiting,
    Ready,
    Active,
    Blocked,
    Done,
    Failed,
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done,
    Failed,
    Stopped,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewTask {
    pub title: String,
    pub description: String,
    pub to: Option<String>,
    pub parent: Option<TaskId>,
    pub after: Vec<TaskId>,
    pub priority: Priority,
}

/// Whatever is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amendment {
    pub title: Option<String>,
    pub description: Option<String>,
    /// An empty name puts the task back on the board.
    pub to: Option<String>,
    pub after: Option<Vec<TaskId>>,
    pub priority: Option<Priority>,
}

/// One line of a task's record.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskChange {
    pub by: Name,
    pub at: Moment,
    /// A person has none.
    pub session: Option<i64>,
    /// The field that was set.
    pub field: String,
    pub value: String,
}

impl TaskId {
    pub fn channel(self) -> Channel {
        Channel::try_from(format!("{CHANNEL_PREFIX}{}", self.0.max(0))).expect("digits are allowed in a channel's name")
    }

    /// Every name of that form is a task's. One that no task can have, such as `#task/007`, gives task 0.
    pub fn of_channel(channel: &Channel) -> Option<Self> {
        let digits = channel.as_str().strip_prefix(CHANNEL_PREFIX)?;
        let id = digits.parse().ok().filter(|_| !digits.starts_with('0')).unwrap_or(0);
        digits.chars().all(|c| c.is_ascii_digit()).then_some(Self(id))
    }
}

impl Task {
    pub fn checked_title(title: &str) -> Result<&str, Objection> {
        let title = title.trim();
        let breaks = |c: char| c.is_control() || LINE_BREAKS.contains(&c);
        ((1..=MAX_TITLE).contains(&title.len()) && !title.contains(breaks)).then_some(title).ok_or(Objection::Title)
    }

    /// Who answers for it.
    pub fn owner(&self) -> &Name {
        self.assignee.as_ref().unwrap_or(&self.author)
    }

    pub fn involves(&self, name: &Name) -> bool {
        self.author == *name || self.assignee.as_ref() == Some(name)
    }

    pub fn require_open(&self) -> Result<(), Objection> {
        self.ended_at.map_or(Ok(()), |_| Err(Objection::Ended(self.id, self.status)))
    }

    pub fn require_startable(&self) -> Result<(), Objection> {
        match self.status {
            TaskStatus::Ready | TaskStatus::Active => Ok(()),
            TaskStatus::Waiting | TaskStatus::Blocked => Err(Objection::NotStarted(self.id, self.status)),
            TaskStatus::Done | TaskStatus::Failed | TaskStatus::Stopped => Err(Objection::Ended(self.id, self.status)),
        }
    }
}

impl TaskStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Ready => "ready",
            Self::Active => "active",
            Self::Blocked => "blocked",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
        }
    }
}

impl From<Outcome> for TaskStatus {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done => Self::Done,
            Outcome::Failed => Self::Failed,
            Outcome::Stopped => Self::Stopped,
        }
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
