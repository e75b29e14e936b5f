//! How an agent's habits and nudges have done, from its history.

use std::collections::BTreeMap;

use serde::Serialize;

use super::text::{DIM, Line, NOTABLE, STRONG, local_time, table};
use crate::event::{Activity, Moment, ToolCall};
use crate::habits::{Habit, PatternSet};
use crate::message::{Name, envelope};
use crate::store::{Entry, Result, Store};

/// A memory call counts as a nudge's doing if it is among this many calls after it.
const CALLS_TO_HEED: u32 = 5;

#[derive(Debug, Serialize)]
pub struct HabitStats {
    pub name: Name,
    /// The time of the first entry that was read.
    pub since: Option<Moment>,
    pub tool_calls: u64,
    /// Every habit that it has now, and any other that has fired.
    pub habits: BTreeMap<String, Firings>,
    pub nudges: Firings,
    pub nudges_followed: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Firings {
    pub fired: u64,
    /// What they added to the context, by estimate.
    pub tokens: u64,
    pub last: Option<Moment>,
}

impl HabitStats {
    /// `memory_tools` are those that the nudge counts.
    pub fn read<'a>(
        store: &Store,
        name: &Name,
        habits: impl Iterator<Item = &'a Habit>,
        memory_tools: &PatternSet,
        since: Moment,
    ) -> Result<Self> {
        let habits = habits.map(|habit| (habit.name.clone(), Firings::default())).collect();
        let mut stats = Self {
            name: name.clone(),
            since: None,
            tool_calls: 0,
            habits,
            nudges: Firings::default(),
            nudges_followed: 0,
        };
        let mut calls_left = 0;
        store.each_entry_since(name, since, |Entry { at, activity, .. }| {
            stats.since.get_or_insert(at);
            match activity {
                Activity::Reminded { habit, text } => stats.habits.entry(habit).or_default().count(&text, at),
                Activity::Nudged { text } => {
                    stats.nudges.count(&text, at);
                    calls_left = CALLS_TO_HEED;
                }
                Activity::Called { tool, subject, subagent } => {
                    stats.tool_calls += 1;
                    if calls_left > 0
                        && !memory_tools
                            .matching(&ToolCall { id: String::new(), tool, subject, timeout: None })
                            .is_empty()
                    {
                        (stats.nudges_followed, calls_left) = (stats.nudges_followed + 1, 0);
                    }
                    calls_left = calls_left.saturating_sub((!subagent).into());
                }
                Activity::Cycled { .. } => calls_left = 0,
                _ => {}
            }
        })?;
        Ok(stats)
    }

    pub fn lines(&self) -> Vec<Line> {
        let since = self.since.map(|at| format!(" since {}", local_time(at))).unwrap_or_default();
        let mut habits: Vec<_> = self.habits.iter().collect();
        habits.sort_by_key(|(_, firings)| std::cmp::Reverse(firings.tokens));
        let row = |(name, firings): (&String, &Firings)| {
            let last = firings.last.map_or_else(|| Line::styled(NOTABLE, "never"), |at| local_time(at).into());
            [name.into(), firings.fired.into(), firings.tokens.into(), last]
        };
        let mut lines =
            vec![Line::styled(STRONG, &self.name).then(DIM, format!("  tool calls{since}: {}", self.tool_calls))];
        if !habits.is_empty() {
            lines.extend(table(Some(["HABIT", "FIRED", "TOKENS", "LAST"]), habits.into_iter().map(row)));
        }
        let Firings { fired, tokens, .. } = self.nudges;
        lines.push(
            format!(
                "Nudges: {fired}, of about {tokens} tokens in all; followed by a memory call: {}",
                self.nudges_followed
            )
            .into(),
        );
        lines
    }
}

impl Firings {
    fn count(&mut self, text: &str, at: Moment) {
        *self = Self { fired: self.fired + 1, tokens: self.tokens + envelope::reminder_tokens(text), last: Some(at) };
    }
}
