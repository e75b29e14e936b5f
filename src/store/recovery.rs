//! Squares the store with what a container left behind. This is where "exactly once" is kept.

use super::database::Durability;
use super::sql::{Json, damaged, params};
use super::{Result, Resumption, Store, TaskFilter, Write};
use crate::briefing::{self, notices};
use crate::config::Budget;
use crate::event::{Activity, Blame, Clearing, Ending, Handoff, HandoffAuthor, Recovered, SessionRecord, Transcript};
use crate::message::{MessageId, Name, Urgency, Voice};

/// How much of a session's history a reconstructed note is drawn from.
const HISTORY_FOR_NOTE: i64 = 1_000;
/// More than a briefing has room for.
const TASKS_IN_BRIEFING: u32 = 120;

impl Store {
    /// The container must be gone, so that the transcript is final.
    pub fn recover(
        &self,
        clearing: &Clearing,
        transcript: &Transcript,
        budget: Budget,
    ) -> Result<(Recovered, Resumption)> {
        self.write(Durability::Crash, |write| {
            let ended = write.session()?;
            clearing.command.map_or(Ok(()), |command| write.dismiss(command))?;
            if clearing.blame == Blame::Input {
                write.strike_unseen()?;
            }
            let stranded = (ended.begun && transcript.is_missing).then(|| Ending::Reconstruct {
                why: "its conversation is not on this host".to_owned(),
                carry_on: ended.unfinished,
            });
            let requeued = match write.final_note(&ended, clearing.ending.as_ref().or(stranded.as_ref()))? {
                Some(handoff) => write.rotate(&ended, handoff).map(|()| false)?,
                None => write.reconcile(&ended, transcript)?,
            };
            clearing.stopped_by.iter().try_for_each(|by| write.drop_work(by))?;
            if clearing.stopped_by.is_none() {
                write.prompt_formation()?;
            }
            let session = write.session()?;
            let has_worked = session.begun || session.number > 1;
            if has_worked && !session.unfinished && !self.waiting_mail()?.is_some_and(Urgency::wakes) {
                write.finish_if_done()?;
            }
            let recovered = Recovered {
                briefing: if session.begun { None } else { write.briefing(session.number)? },
                fired_habits: write
                    .db
                    .all("SELECT habit, fired_at FROM fired_habits WHERE owner = $1", params![write.me])?,
                unseen: write.unseen()?,
                inbox: self.inbox(budget)?,
                session,
                requeued,
            };
            Ok((recovered, self.resumption()?))
        })
    }
}

impl Write<'_> {
    fn session(&self) -> Result<SessionRecord> {
        self.store.session_of(self.me)?.ok_or_else(|| damaged("the agent has no session"))
    }

    fn briefing(&self, session: i64) -> Result<Option<String>> {
        let opening = |handoff| self.store.own_obligations().map(|owed| briefing::opening(session, &handoff, &owed));
        let tasks = self.store.tasks(&TaskFilter::Open(Some(self.me.clone())), TASKS_IN_BRIEFING)?;
        let parts = [
            briefing::of_memory(&self.store.essence()?),
            self.handoff_of(session - 1)?.map(opening).transpose()?,
            briefing::tasks::in_hand(&tasks),
        ];
        Ok(parts.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}")))
    }

    fn strike_unseen(&self) -> Result<()> {
        let update = "UPDATE deliveries SET strikes = strikes + 1
                      WHERE recipient = $1 AND delivered_at IS NOT NULL AND seen_at IS NULL";
        self.db.run(update, params![self.me])
    }

    /// Messages written to the session and not known to be in its transcript, each with whether it was seen.
    fn in_doubt(&self) -> Result<Vec<(MessageId, bool)>> {
        let query = "SELECT message, seen_at IS NOT NULL FROM deliveries WHERE recipient = $1 AND stage = 'written'";
        self.db.all(query, params![self.me])
    }

    /// The session goes on: whatever its transcript lacks is queued again. Says whether anything was.
    fn reconcile(&self, session: &SessionRecord, transcript: &Transcript) -> Result<bool> {
        let mut requeued = false;
        let is_sure = transcript.whole && (transcript.begun || !session.begun);
        for (id, seen) in self.in_doubt()? {
            if transcript.messages.contains(&id) {
                self.mark_kept(id)?;
                // Its turn never ended, even if the daemon died before it could note that one began.
                self.update_session("unfinished", true)?;
            } else {
                // The model may have acted on one that it saw, though the conversation has lost all trace of it.
                self.requeue(id, seen || !is_sure)?;
                requeued = true;
            }
        }
        match (session.begun, transcript.begun) {
            (true, _) => {}
            (false, true) => self.update_session("begun", true)?,
            (false, false) => self.renew_session()?,
        }
        Ok(requeued)
    }

    /// The note with which the session ends, if it does.
    fn final_note(&mut self, session: &SessionRecord, ending: Option<&Ending>) -> Result<Option<Handoff>> {
        Ok(match (ending, self.handoff_of(session.number)?) {
            (Some(Ending::Reset { note }), _) => {
                self.default_on(self.me, true, notices::reset)?;
                let (unfinished, note) = (note.is_some(), note.clone().unwrap_or_default());
                Some(Handoff { author: HandoffAuthor::Operator, note, unfinished })
            }
            (Some(Ending::Reconstruct { why, carry_on }), None) => {
                let inherited = self.handoff_of(session.number - 1)?;
                let note = briefing::reconstruct(why, &self.history_for_note(session.number)?, inherited.as_ref());
                Some(Handoff { author: HandoffAuthor::Supervisor, note, unfinished: *carry_on })
            }
            (Some(Ending::Abandon { why }), None) => {
                self.accuse_open_messages()?;
                let note = briefing::reconstruct(why, &self.history_for_note(session.number)?, None);
                Some(Handoff { author: HandoffAuthor::Supervisor, note, unfinished: false })
            }
            (_, written) => written,
        })
    }

    /// The session is over: what the model saw stays with it, and the rest goes to the next.
    fn rotate(&self, ended: &SessionRecord, handoff: Handoff) -> Result<()> {
        self.unseen()?.into_iter().try_for_each(|id| self.requeue(id, false))?;
        self.in_doubt()?.into_iter().try_for_each(|(id, _)| self.mark_kept(id))?;
        // Whatever the note says, a person who is waiting for an answer is unfinished work.
        let awaited = "SELECT EXISTS (SELECT 1 FROM deliveries d JOIN messages m ON m.id = d.message
                       WHERE d.recipient = $1 AND d.awaited = 1 AND d.delivered_at IS NOT NULL AND m.owes <> 'report')";
        let awaited = self.db.one(awaited, params![self.me])? && !self.has_held_call()?;
        let unfinished = handoff.unfinished || awaited;
        self.update_session("handoff", Json(&handoff))?;
        self.record(&Activity::Cycled { handoff })?;
        self.open_session(ended.number + 1, unfinished)
    }

    /// What was cut short is not taken up again, and the agent hears why with its next mail.
    fn drop_work(&mut self, by: &Name) -> Result<()> {
        self.end_instance(self.me, &format!("{by} interrupted it"))?;
        if !self.session()?.unfinished {
            return Ok(());
        }
        self.update_session("unfinished", false)?;
        // Otherwise the next session would be given them as new work, and a schedule would wait for that.
        self.mark_seen(&self.unseen()?)?;
        self.record(&Activity::Interrupted { by: Some(by.clone()) })?;
        self.answer_people(Voice::Supervisor, notices::stopped_before_answer)?;
        self.tell(self.me, Voice::Supervisor, &notices::stopped_you(by), None, Urgency::Later).map(drop)
    }

    /// Leaves out the messages that the next session gets anyway: as mail, or as open requests.
    fn history_for_note(&self, session: i64) -> Result<Vec<Activity>> {
        let query = "SELECT body FROM (SELECT number, session, body FROM activity WHERE owner = $1
                                       ORDER BY number DESC LIMIT $3) latest
                     WHERE session = $2 ORDER BY number";
        let is_settled = "SELECT seen_at IS NOT NULL AND owed = 0 AND awaited = 0 FROM deliveries WHERE recipient = $1 AND message = $2";
        let mut history = Vec::new();
        for Json(activity) in self.db.all(query, params![self.me, session, HISTORY_FOR_NOTE])? {
            match &activity {
                Activity::Received { id, .. } if self.db.first(is_settled, params![self.me, id])? != Some(true) => {}
                _ => history.push(activity),
            }
        }
        Ok(history)
    }
}
