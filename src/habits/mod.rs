//! Habits: reminders tied to patterns over tool calls.

mod own;
mod pattern;
mod shell;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

pub use own::{MAX_OWN, OWN_PREFIX, OwnHabit, own_set};
pub use pattern::{BadPattern, Pattern, PatternSet};
use serde::{Deserialize, Serialize};

use crate::config::parse_duration;
use crate::event::{Moment, ToolCall};

/// The longest reminder, in bytes.
pub const MAX_REMINDER: usize = 2_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Habit {
    pub name: String,
    pub patterns: Vec<Pattern>,
    pub reminder: String,
    pub on: Trigger,
    pub repeat: Repeat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// After a call that succeeded.
    #[default]
    After,
    Failure,
    /// Holds the call, and lets the retry through.
    Before,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeat {
    #[default]
    Session,
    Always,
    Every(Duration),
}

/// When each habit last fired in one thread of one session.
pub type Fired = BTreeMap<String, Moment>;

impl Trigger {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::After => "after",
            Self::Failure => "failure",
            Self::Before => "before",
        }
    }
}

impl Repeat {
    pub const EXPECTED: &str = "\"session\", \"always\" or a duration such as \"30m\"";

    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "session" => Some(Self::Session),
            "always" => Some(Self::Always),
            pause => parse_duration(pause).map(Self::Every),
        }
    }
}

impl fmt::Display for Repeat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Session => f.pad("session"),
            Self::Always => f.pad("always"),
            Self::Every(pause) => {
                write!(f, "{:#}", jiff::SignedDuration::try_from(*pause).unwrap_or(jiff::SignedDuration::MAX))
            }
        }
    }
}

impl Habit {
    pub fn is_own(&self) -> bool {
        self.name.starts_with(OWN_PREFIX)
    }

    pub fn is_armed(&self, fired: &Fired, now: Moment) -> bool {
        fired.get(&self.name).is_none_or(|&last| match self.repeat {
            Repeat::Session => false,
            Repeat::Always => true,
            Repeat::Every(pause) => now.since(last) >= pause,
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HabitSet {
    habits: Vec<Habit>,
    patterns: PatternSet,
}

impl HabitSet {
    pub fn new(habits: Vec<Habit>) -> Result<Self, BadPattern> {
        let patterns = PatternSet::new(habits.iter().map(|habit| habit.patterns.clone()).collect())?;
        Ok(Self { habits, patterns })
    }

    pub fn all(&self) -> &[Habit] {
        &self.habits
    }

    pub fn matching(&self, call: &ToolCall, trigger: Trigger) -> impl Iterator<Item = &Habit> {
        let matched = self.patterns.matching(call).into_iter().map(|group| &self.habits[group]);
        matched.filter(move |habit| habit.on == trigger)
    }

    pub fn holds_calls(&self) -> bool {
        self.habits.iter().any(|habit| habit.on == Trigger::Before)
    }
}
