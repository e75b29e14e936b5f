//! Ends a session before its context runs out, with a note for the next.

use super::{Action, Failure, Phase, Supervisor};
use crate::briefing::notices;
use crate::event::{
    Activity, Cause, Change, Clearing, CycleReason, Ending, Handoff, HandoffAuthor, Order, RequestId, State, Thread,
};
use crate::message::envelope;

/// How many model requests an agent gets to write its note.
const HANDOFF_STEPS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cycle {
    None,
    Asked {
        reason: CycleReason,
        steps_left: u32,
    },
    /// The note is on its way to the store; the session ends at its next pause.
    Noted,
}

impl Supervisor {
    /// A full context alone does not end background work between turns: `quiet` says there is none.
    pub(super) fn cycle_due(&self, quiet: bool) -> Option<CycleReason> {
        let is_full = self.threshold().is_some_and(|threshold| self.session.context_tokens >= threshold);
        match self.cycle {
            Cycle::Asked { reason, .. } => Some(reason),
            Cycle::Noted => None,
            Cycle::None if self.asking_command().is_some() => Some(CycleReason::Requested),
            Cycle::None => (is_full && quiet).then_some(CycleReason::ContextFull),
        }
    }

    pub(super) fn cycle_between_turns(&mut self, reason: CycleReason) {
        if !self.give_up_on_note() && !self.refuse_endless_cycle() {
            let ask = self.ask(reason);
            self.say(vec![ask], &[], Cause::Handoff);
        }
    }

    /// At a tool boundary: whether the session is over, so that its hook needs no answer.
    pub(super) fn cycle_ends_here(&mut self) -> bool {
        if self.cycle == Cycle::Noted {
            self.finish_cycle();
            return true;
        }
        self.count_handoff_step();
        self.give_up_on_note() || self.refuse_endless_cycle()
    }

    pub(super) fn ask_for_handoff_mid_turn(&mut self) -> Option<String> {
        self.cycle_due(true).map(|reason| self.ask(reason))
    }

    pub(super) fn count_handoff_step(&mut self) {
        if let Cycle::Asked { steps_left, .. } = &mut self.cycle {
            *steps_left = steps_left.saturating_sub(1);
        }
    }

    pub(super) fn on_handoff(&mut self, request: RequestId, call: &str, note: String, unfinished: Option<bool>) {
        if self.phase != Phase::Awake {
            return;
        }
        if !matches!(self.live.running.get(call), Some((Thread::Main, _))) {
            return self.actions.push(Action::AnswerTool { request, result: Err(notices::HANDOFF_FROM_SUBAGENT) });
        }
        // Carrying on after a handoff made for sleep would keep the agent from ever sleeping.
        let for_sleep = matches!(self.cycle, Cycle::Asked { reason: CycleReason::Sleep, .. });
        let unfinished = !for_sleep && unfinished.unwrap_or(self.session.unfinished);
        self.cycle = Cycle::Noted;
        self.save(Change::HandedOff(Handoff { author: HandoffAuthor::Agent, note, unfinished }));
        self.actions.push(Action::AnswerTool { request, result: Ok(notices::HANDOFF_SAVED) });
    }

    pub(super) fn finish_cycle(&mut self) {
        self.clear(Clearing { command: self.asking_command(), ..Clearing::default() }, State::Cycling);
    }

    pub(super) fn on_prompt_too_long(&mut self) {
        if self.session.context_tokens == 0 {
            // A session that never fitted would not fit next time either.
            self.on_rejected("the prompt is too long even for a fresh session");
        } else {
            self.end_session("its context was full", self.session.unfinished);
        }
    }

    /// Ends the session with a note made from its history.
    pub(super) fn end_session(&mut self, why: &str, carry_on: bool) {
        let ending = Some(Ending::Reconstruct { why: why.to_owned(), carry_on });
        self.clear(Clearing { ending, command: self.asking_command(), ..Clearing::default() }, State::Cycling);
    }

    fn ask(&mut self, reason: CycleReason) -> String {
        if self.cycle == Cycle::None {
            self.cycle = Cycle::Asked { reason, steps_left: HANDOFF_STEPS };
            self.record(Activity::AskedForHandoff { reason, context_tokens: self.session.context_tokens });
        }
        envelope::notice(&notices::ask_for_handoff(reason))
    }

    fn give_up_on_note(&mut self) -> bool {
        let out_of_steps = matches!(self.cycle, Cycle::Asked { steps_left: 0, .. });
        if out_of_steps {
            self.end_session("no handoff came when one was asked for", self.session.unfinished);
        }
        out_of_steps
    }

    fn refuse_endless_cycle(&mut self) -> bool {
        let too_low = self.threshold().zip(self.baseline).filter(|(threshold, baseline)| baseline >= threshold);
        if let Some((threshold, baseline)) = too_low {
            self.want_stop(Some(Failure::ThresholdTooLow { threshold, baseline }));
            self.clear(Clearing::default(), State::Cycling);
        }
        too_low.is_some()
    }

    pub(super) fn threshold(&self) -> Option<u64> {
        self.policy.cycle_at.tokens(self.session.window)
    }

    fn asking_command(&self) -> Option<i64> {
        self.inbox.command.as_ref().filter(|(_, command)| *command == Order::Ask).map(|&(id, _)| id)
    }
}
