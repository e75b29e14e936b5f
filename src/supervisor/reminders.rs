//! Which habits fire for a tool call.

use std::collections::BTreeSet;
use std::mem::take;

use super::session::MAX_TRACKED;
use super::{Action, Supervisor};
use crate::briefing::{notices, proposals};
use crate::event::{Activity, Change, HookAnswer, Moment, RequestId, Thread, ToolCall};
use crate::habits::{Fired, Habit, HabitSet, Trigger};
use crate::message::envelope;

/// Claude Code cuts a hook's text above 10,000 characters, and a nudge or a notice may come on top.
/// A habit that does not fit stays armed for its next match.
const MAX_REMINDER_TEXT: usize = 7_000;

/// What one thread has been reminded of. A subagent has its own, as it has its own context.
#[derive(Default)]
pub struct Reminded {
    fired: Fired,
    /// Habits that held a call in this batch. The model has not read them yet, so they hold its siblings too.
    holding: BTreeSet<String>,
    /// The calls that they held. Those did not run, so they neither succeeded nor failed.
    held_calls: BTreeSet<String>,
    /// Habits that owe the retry of a held call a free pass, until a turn is completed.
    pub released: BTreeSet<String>,
    /// A call of this batch is held for approval.
    pub awaits_approval: bool,
}

impl Reminded {
    pub fn having_fired(habits: Vec<(String, Moment)>) -> Self {
        Self { fired: habits.into_iter().collect(), ..Self::default() }
    }
}

impl Supervisor {
    /// One that has been changed or removed is armed again.
    pub(super) fn on_own_habits(&mut self, habits: HabitSet) {
        for gone in self.own_habits.all().iter().filter(|old| !habits.all().contains(old)) {
            self.reminded.fired.remove(&gone.name);
        }
        self.own_habits = habits;
    }

    pub(super) fn before_call(&mut self, request: RequestId, thread: &Thread, call: &ToolCall, exact: Option<String>) {
        // The rest of a batch may count on the call that is held.
        if self.reminded_in(thread).awaits_approval {
            return self.answer_before(request, thread, call, HookAnswer::Halt(proposals::AFTER_HELD_CALL.to_owned()));
        }
        let mut habits: Vec<_> = self.habits_for(call, Trigger::Before).cloned().collect();
        let reminded = self.reminded_in(thread);
        let already_held = habits.iter().any(|habit| reminded.holding.contains(&habit.name));
        habits.retain(|habit| !reminded.holding.contains(&habit.name) && !reminded.released.contains(&habit.name));
        let (names, reminders): (Vec<_>, Vec<_>) = self.fire(thread, habits).into_iter().unzip();
        let answer = if already_held || !names.is_empty() {
            Some(HookAnswer::Hold(notices::held(&reminders.join("\n"))))
        } else {
            self.gate(&request, thread, call, exact)
        };
        self.reminded_in(thread).holding.extend(names);
        answer.into_iter().for_each(|answer| self.answer_before(request.clone(), thread, call, answer));
    }

    pub(super) fn answer_before(&mut self, request: RequestId, thread: &Thread, call: &ToolCall, answer: HookAnswer) {
        let reminded = self.reminded_in(thread);
        if answer != HookAnswer::Proceed && reminded.held_calls.len() < MAX_TRACKED {
            reminded.held_calls.insert(call.id.clone());
        }
        self.actions.push(Action::AnswerHook { request, answer });
    }

    pub(super) fn reminders_after(&mut self, thread: &Thread, calls: &[ToolCall]) -> Vec<String> {
        let mut habits = Vec::new();
        let mut retried = BTreeSet::new();
        let held_calls = take(&mut self.reminded_in(thread).held_calls);
        for call in calls {
            let trigger = if self.live.failed_calls.remove(&call.id) { Trigger::Failure } else { Trigger::After };
            if held_calls.contains(&call.id) {
                continue;
            }
            habits.extend(self.habits_for(call, trigger).cloned());
            if self.live.watches_calls {
                retried.extend(self.habits_for(call, Trigger::Before).map(|habit| habit.name.clone()));
            }
        }
        let reminded = self.reminded_in(thread);
        reminded.released.retain(|name| !retried.contains(name));
        reminded.released.append(&mut reminded.holding);
        reminded.awaits_approval = false;
        self.fire(thread, habits).into_iter().map(|(_, reminder)| reminder).collect()
    }

    fn habits_for(&self, call: &ToolCall, trigger: Trigger) -> impl Iterator<Item = &Habit> {
        self.policy.habits.matching(call, trigger).chain(self.own_habits.matching(call, trigger))
    }

    /// Fires those of the habits that are armed, each once, giving its name and its reminder.
    fn fire(&mut self, thread: &Thread, mut habits: Vec<Habit>) -> Vec<(String, String)> {
        // The operator's get the room first.
        habits.sort_by_key(Habit::is_own);
        let now = self.now;
        let mut fired: Vec<(String, String)> = Vec::new();
        let mut room = MAX_REMINDER_TEXT;
        for habit in habits {
            if !habit.is_armed(&self.reminded_in(thread).fired, now)
                || fired.iter().any(|(name, _)| *name == habit.name)
            {
                continue;
            }
            let reminder = envelope::reminder(&habit.reminder);
            let Some(left) = room.checked_sub(reminder.len()) else { continue };
            room = left;
            self.reminded_in(thread).fired.insert(habit.name.clone(), now);
            if *thread == Thread::Main {
                self.save(Change::HabitFired(habit.name.clone()));
            }
            self.record(Activity::Reminded { habit: habit.name.clone(), text: habit.reminder });
            fired.push((habit.name, reminder));
        }
        fired
    }

    pub(super) fn reminded_in(&mut self, thread: &Thread) -> &mut Reminded {
        let Thread::Subagent(id) = thread else { return &mut self.reminded };
        let subagents = &mut self.live.subagents;
        if subagents.len() >= MAX_TRACKED && !subagents.contains_key(id) {
            subagents.clear();
        }
        subagents.entry(id.clone()).or_default()
    }
}
