//! Carries out the supervisor's writes.

use super::database::Durability;
use super::sql::{Json, params};
use super::{Result, Store, Write};
use crate::briefing::notices;
use crate::event::{Activity, Change, MAX_RECORDED, WaitReason};
use crate::message::{MAX_TEXT, Urgency, Voice, clip};

impl Store {
    /// All of them, or none.
    pub fn apply(&self, changes: &[Change]) -> Result<()> {
        let is_promise = |change: &Change| matches!(change, Change::HandedOff(_) | Change::TurnCompleted { .. });
        let durability = if changes.iter().any(is_promise) { Durability::PowerCut } else { Durability::Crash };
        self.write(durability, |write| changes.iter().try_for_each(|change| write.apply(change)))
    }
}

impl Write<'_> {
    fn apply(&mut self, change: &Change) -> Result<()> {
        match change {
            Change::Record(activity) => {
                self.record(activity)?;
                match activity {
                    Activity::Failed { reason } => self.end_instance(self.me, &format!("it {reason}")),
                    Activity::Waiting { wait } if wait.reason == WaitReason::Setup && !wait.is_progress => {
                        self.end_instance(self.me, &wait.detail)
                    }
                    Activity::Waiting { wait } if wait.reason == WaitReason::Budget => self.end_if_spent(),
                    _ => Ok(()),
                }
            }
            Change::Worked => self.set_hops(0),
            Change::Rested => {
                self.prompt_formation()?;
                let is_idle = !self.store.waiting_mail()?.is_some_and(Urgency::wakes)
                    && !self.has_held_call()?
                    && !self.remind_of_replies()?
                    && !self.remind_of_tasks()?;
                if is_idle {
                    self.finish_if_done()?;
                }
                self.index_some_messages()
            }
            Change::HabitFired(habit) => {
                let upsert = "INSERT INTO fired_habits (owner, habit, fired_at) VALUES ($1, $2, $3)
                              ON CONFLICT (owner, habit) DO UPDATE SET fired_at = $3";
                self.db.run(upsert, params![self.me, habit, self.now])
            }
            Change::Unfinished(unfinished) => self.update_session("unfinished", unfinished),
            Change::Responded { context_tokens, seen } => {
                self.update_session("context_tokens", context_tokens)?;
                self.mark_seen(seen)?;
                self.set_aside_suspects()
            }
            Change::ToldOf { edition } => self.update_session("edition", edition),
            Change::Window(tokens) => self.update_session("context_window", tokens),
            Change::Kept(ids) => {
                self.update_session("begun", true)?;
                ids.iter().try_for_each(|&id| self.mark_kept(id))
            }
            Change::TurnCompleted { final_text, unprompted_since } => {
                self.update_session("rested_at", self.now)?;
                self.set_aside_suspects()?;
                let said = Some(clip(final_text, MAX_TEXT)).filter(|text| !text.trim().is_empty());
                let words = said.as_deref().unwrap_or(notices::NO_FINAL_TEXT);
                self.record(&Activity::Finished { text: clip(words, MAX_RECORDED) })?;
                said.iter().try_for_each(|text| self.add_to_report(text))?;
                let has_answered = self.answer_people(Voice::Agent, |_| words.to_owned())?;
                said.zip(*unprompted_since)
                    .filter(|_| !has_answered)
                    .map_or(Ok(()), |(text, since)| self.follow_up(&text, since))
            }
            Change::HandedOff(handoff) => self.update_session("handoff", Json(handoff)),
            Change::Dismissed(command) => self.dismiss(*command),
            Change::Acquitted => {
                let update = "UPDATE deliveries SET strikes = 0 WHERE recipient = $1 AND strikes > 0";
                self.db.run(update, params![self.me])
            }
        }
    }
}
