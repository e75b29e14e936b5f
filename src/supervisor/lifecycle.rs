//! When a container starts, sleeps and ends.

use std::mem::take;
use std::time::Duration;

use super::cycling::Cycle;
use super::deadlines::{Deadline, Deadlines};
use super::nudge::Nudger;
use super::reminders::Reminded;
use super::session::Live;
use super::{Action, Failure, Phase, Supervisor, Wanted};
use crate::briefing::notices;
use crate::event::{Activity, Change, Clearing, CycleReason, Ending, Order, Recovered, State, Wait};

/// A stop waits this long for Podman and the store. What is left undone is done at the next start.
const STOP_LIMIT: Duration = Duration::from_secs(20);
const STOP_WITHOUT_STORE: Duration = Duration::from_secs(3);
/// Claude Code starts a turn for a background task's result within milliseconds, if it is going to.
const NEWS_PATIENCE: Duration = Duration::from_secs(2);

impl Supervisor {
    /// Takes the next step, if there is one to take.
    pub(super) fn advance(&mut self) {
        let stopping = self.wanted != Wanted::Running;
        match self.phase.clone() {
            Phase::Clearing(_) | Phase::Ended => {}
            Phase::Dirty(clearing) if stopping || !self.awaits_sandbox() => self.clear(clearing, self.transit),
            Phase::Dirty(_) => {}
            Phase::Asleep if stopping => self.exit(),
            Phase::Starting | Phase::Awake if stopping => self.clear(Clearing::default(), self.status().state),
            Phase::Asleep | Phase::Starting | Phase::Awake if self.obey_at_once() => {}
            Phase::Asleep => self.advance_asleep(),
            Phase::Starting => {}
            Phase::Awake => self.advance_awake(),
        }
    }

    pub(super) fn want_stop(&mut self, failure: Option<Failure>) {
        if self.wanted == Wanted::Running {
            self.wanted = Wanted::Stopped(failure);
            let limit = if self.store_trouble.is_some() { STOP_WITHOUT_STORE } else { STOP_LIMIT };
            self.deadlines.set(Deadline::Stop, self.now + limit);
        }
    }

    pub(super) fn clear(&mut self, clearing: Clearing, shown: State) {
        self.live = Live::default();
        self.relaunch_pending = false;
        [Deadline::Sleep, Deadline::Stall, Deadline::News]
            .into_iter()
            .for_each(|deadline| self.deadlines.clear(deadline));
        self.transit = shown;
        self.phase = Phase::Clearing(clearing.clone());
        self.actions.push(Action::Clear(clearing));
    }

    pub(super) fn on_cleared(&mut self, outcome: Result<Box<Recovered>, Wait>) {
        let Phase::Clearing(clearing) = self.phase.clone() else { return };
        match outcome {
            Ok(recovered) => self.adopt(*recovered),
            Err(_) if self.wanted != Wanted::Running => self.exit(),
            Err(wait) => {
                self.phase = Phase::Dirty(clearing);
                self.begin_wait(wait);
            }
        }
    }

    pub(super) fn on_launch_blocked(&mut self, wait: Wait) {
        if self.phase == Phase::Starting {
            self.deadlines.clear(Deadline::Stall);
            self.transit = State::Starting;
            self.phase = Phase::Dirty(Clearing::default());
            self.begin_wait(wait);
        }
    }

    fn adopt(&mut self, recovered: Recovered) {
        if recovered.session.number != self.session.number {
            self.nudger = Nudger::default();
            self.baseline = None;
            self.setbacks.session_changed();
        }
        self.phase = Phase::Asleep;
        self.session = recovered.session;
        self.briefing = recovered.briefing;
        self.unseen = recovered.unseen;
        self.reminded = Reminded::having_fired(recovered.fired_habits);
        self.cycle = Cycle::None;
        self.notice = self.session.begun.then(|| notices::RESTARTED.to_owned());
        self.on_inbox(recovered.inbox);

        if self.abandon_if_barren(recovered.requeued) {
            return;
        }
        if !self.policy.resume && self.session.begun && !self.session.unfinished {
            self.end_session("the agent went to sleep", false);
        }
    }

    /// Carries out a command that needs no word from the agent.
    fn obey_at_once(&mut self) -> bool {
        let Some((id, order)) = self.inbox.command.clone() else { return false };
        let carried_out = Clearing { command: Some(id), ..Clearing::default() };
        match order {
            Order::Fresh { note } => {
                self.clear(Clearing { ending: Some(Ending::Reset { note }), ..carried_out }, State::Cycling)
            }
            // Removing the container stops whatever it does, even if it hangs.
            Order::Interrupt { by } => {
                self.clear(Clearing { stopped_by: Some(by), ..carried_out }, self.status().state)
            }
            Order::Ask if !self.session.begun => self.clear(carried_out, State::Cycling),
            Order::Ask => return false,
            // The briefing has been given, and the session reads the rest from its memory.
            Order::Rebrief if self.session.begun => {
                self.inbox.command = None;
                self.save(Change::Dismissed(id));
                self.actions.push(Action::ReadInbox);
                return false;
            }
            Order::Rebrief => self.clear(carried_out, self.status().state),
        }
        true
    }

    fn advance_asleep(&mut self) {
        let has_work = self.has_work() || self.inbox.command.is_some();
        if has_work && !self.deadlines.is_set(Deadline::Restart) && self.may_use_model() {
            self.phase = Phase::Starting;
            self.expect_start();
            self.actions.push(Action::Launch);
            self.record(Activity::Woke { resumed: self.session.begun });
        }
    }

    fn advance_awake(&mut self) {
        let holds_calls = self.policy.habits.holds_calls() || self.own_habits.holds_calls();
        if (holds_calls || self.policy.approve.patterns().next().is_some()) && !self.live.watches_calls {
            self.live.watches_calls = true;
            self.actions.push(Action::WatchCalls);
        }
        if self.live.collecting.is_some() {
            return;
        } else if self.live.turn.is_some() {
            return self.interrupt_if_urgent();
        }
        if take(&mut self.live.news_is_due) {
            self.deadlines.set(Deadline::News, self.now + NEWS_PATIENCE);
        }
        let quiet = self.live.background == 0 && !self.deadlines.is_set(Deadline::News);
        // With `resume` off the session ends with its container, so it is asked for a note first.
        let leaving = quiet && (self.relaunch_pending || self.live.sleepy && !self.has_work());
        let last_words = leaving && !self.policy.resume && self.session.begun && !self.session.unfinished;
        let cycle = self.cycle_due(quiet).or(last_words.then_some(CycleReason::Sleep));

        if self.cycle == Cycle::Noted {
            self.finish_cycle();
        } else if let Some(reason) = cycle.filter(|_| self.may_use_model()) {
            self.cycle_between_turns(reason);
        } else if leaving || quiet && self.live.sleepy && self.wait.is_some() {
            self.save(Change::Unfinished(self.session.unfinished));
            self.record(Activity::Slept);
            self.clear(Clearing::default(), State::Idle);
        } else if self.has_work() && self.may_use_model() {
            self.start_turn();
        } else if !quiet {
            self.stay_awake();
        } else if let Some(pause) = self.policy.sleep_after.filter(|_| !self.deadlines.is_set(Deadline::Sleep)) {
            self.deadlines.set(Deadline::Sleep, self.now + pause);
        }
    }

    pub(super) fn stay_awake(&mut self) {
        self.live.sleepy = false;
        self.deadlines.clear(Deadline::Sleep);
    }

    pub(super) fn has_work(&self) -> bool {
        self.inbox.wakes() || self.session.unfinished
    }

    pub(super) fn exit(&mut self) {
        let failure = match &self.wanted {
            Wanted::Stopped(failure) => failure.clone(),
            Wanted::Running => None,
        };
        self.record(failure.as_ref().map_or(Activity::Stopped, |why| Activity::Failed { reason: why.to_string() }));
        self.send_alerts(true);
        self.phase = Phase::Ended;
        self.deadlines = Deadlines::default();
        self.actions.push(Action::Exit(failure));
    }
}
