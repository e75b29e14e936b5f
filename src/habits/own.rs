//! A habit that an agent writes for itself. It is held to tighter bounds than an operator's.

use serde::{Deserialize, Serialize};

use super::{Habit, HabitSet, Pattern, Repeat, Trigger};
use crate::briefing::quote;

pub const MAX_OWN: usize = 20;
/// Before its name in logs and lists. No habit of an operator's may begin so.
pub const OWN_PREFIX: &str = "own:";
const MAX_PATTERNS: usize = 8;
// In bytes.
const MAX_NAME: usize = 60;
const MAX_PATTERN: usize = 200;
const MAX_REMINDER: usize = 500;

/// As it was written, and is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnHabit {
    pub name: String,
    pub tool_patterns: Vec<String>,
    pub reminder: String,
    pub on: Trigger,
    pub repeat: String,
}

impl OwnHabit {
    /// The error is for its author.
    pub fn compile(&self) -> Result<Habit, String> {
        let fits = |text: &str, limit| !text.trim().is_empty() && text.len() <= limit;
        if !fits(&self.name, MAX_NAME) || self.name.contains(char::is_control) || !fits(&self.reminder, MAX_REMINDER) {
            return Err(format!(
                "a habit has a name of one line and up to {MAX_NAME} bytes, and a reminder of up to {MAX_REMINDER}"
            ));
        } else if !(1..=MAX_PATTERNS).contains(&self.tool_patterns.len())
            || !self.tool_patterns.iter().all(|one| fits(one, MAX_PATTERN))
        {
            return Err(format!("a habit has 1 to {MAX_PATTERNS} tool_patterns, of up to {MAX_PATTERN} bytes each"));
        }
        let pattern = |text: &String| Pattern::try_from(text.clone()).map_err(|error| format!("`{text}`: {error}"));
        let habit = Habit {
            name: format!("{OWN_PREFIX}{}", self.name),
            patterns: self.tool_patterns.iter().map(pattern).collect::<Result<_, _>>()?,
            // So that it never speaks with the operator's voice.
            reminder: format!("You wrote this for yourself:\n{}", quote(&self.reminder, 4 * MAX_REMINDER)),
            on: self.on,
            repeat: Repeat::parse(&self.repeat)
                .filter(|_| self.repeat.len() <= MAX_NAME)
                .ok_or_else(|| format!("`repeat` is {}", Repeat::EXPECTED))?,
        };
        HabitSet::new(vec![habit.clone()]).map(|_| habit).map_err(|error| error.to_string())
    }
}

/// Each was checked when it was written.
pub fn own_set(written: &[OwnHabit]) -> HabitSet {
    HabitSet::new(written.iter().flat_map(OwnHabit::compile).collect()).unwrap_or_default()
}
