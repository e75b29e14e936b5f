//! Hangs and deaths: interrupt, then restart, then a fresh session, then give up.

use std::time::Duration;

use super::deadlines::Deadline;
use super::session::{Stalled, Turn};
use super::{Action, Failure, Phase, Supervisor};
use crate::briefing::notices;
use crate::event::{Activity, Blame, Change, Clearing, Ending, Moment, State, Wait, WaitReason};
use crate::message::first_line;

/// The first container of an image can take minutes, while Podman maps its files' owners.
const START_LIMIT: Duration = Duration::from_secs(15 * 60);
/// How long an interrupt, or a tool's own time-out, is given to take effect.
const GRACE: Duration = Duration::from_secs(10);
/// Setbacks with no completed turn between them, after which the agent has failed.
const MAX_SETBACKS: u32 = 8;
/// Setbacks after which the work in hand is taken to be their cause.
const FATAL_WORK: u32 = 5;
/// An agent that still works this long after a setback has got over it.
const FORGIVEN_AFTER: Duration = Duration::from_secs(30 * 60);
/// Attempts in a row with no answer from the model, after which a session is given up.
const MAX_BARREN: u32 = 2;
/// The pause before the second restart. It doubles for each one after; the first has none.
const RESTART_PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Setbacks {
    count: u32,
    barren: u32,
    last: Option<(Moment, String)>,
}

impl Setbacks {
    pub fn model_answered(&mut self, now: Moment) {
        self.barren = 0;
        if self.last.as_ref().is_some_and(|&(at, _)| now.since(at) >= FORGIVEN_AFTER) {
            self.turn_completed();
        }
    }

    pub fn turn_completed(&mut self) {
        *self = Self::default();
    }

    pub fn session_changed(&mut self) {
        self.barren = 0;
    }

    pub fn last_cause(&self) -> Option<&str> {
        self.last.as_ref().map(|(_, cause)| cause.as_str())
    }
}

impl Supervisor {
    pub(super) fn expect_start(&mut self) {
        self.deadlines.set(Deadline::Stall, self.now + START_LIMIT);
    }

    pub(super) fn on_progress(&mut self) {
        if self.live.turn.as_ref().is_none_or(|turn| turn.stalled.is_some()) {
            return;
        }
        let Some(patience) = self.policy.stall_after.filter(|_| self.store_trouble.is_none()) else {
            return self.deadlines.clear(Deadline::Stall);
        };
        let timeouts = self.live.running.values().filter_map(|(_, call)| call.timeout);
        let longest_tool = timeouts.max().map_or(Duration::ZERO, |timeout| timeout.saturating_add(GRACE));
        let from = self.live.retrying.as_ref().and_then(|wait| wait.until).map_or(self.now, |end| end.max(self.now));
        self.deadlines.set(Deadline::Stall, from + patience.max(longest_tool));
    }

    pub(super) fn on_stall(&mut self) {
        let tool = self.live.running.values().last().map(|(_, call)| format!("the tool {}", call.tool));
        match &mut self.live.turn {
            None => self.on_death("it did not start in time".to_owned(), Blame::Nobody),
            Some(turn) if turn.stalled.is_some() => {
                self.on_death("it hung, and ignored an interrupt".to_owned(), Blame::Input);
            }
            Some(turn) => {
                turn.stalled = Some(tool.clone().map_or(Stalled::Model, Stalled::Tool));
                self.record(Activity::Stalled { what: tool.unwrap_or_else(|| "the turn".to_owned()) });
                self.deadlines.set(Deadline::Stall, self.now + GRACE.min(self.policy.stall_after.unwrap_or(GRACE)));
                self.actions.push(Action::Interrupt);
            }
        }
    }

    pub(super) fn on_interrupted(&mut self, turn: Turn) {
        match turn.stalled {
            // Claude Code obeyed, so the silence was the API's.
            Some(Stalled::Model) => {
                self.wait_for_api(Wait::new(WaitReason::Outage, "the model's answer stalled"));
                // Unlike an outage, an answer that starts and stops is paid for every time.
                if turn.has_answered {
                    self.count_setback("the model's answer stalled".to_owned());
                }
            }
            Some(Stalled::Tool(tool)) => {
                self.notice = Some(notices::stalled(&tool));
                self.count_setback(format!("{tool} stalled"));
            }
            None if turn.yields_to_mail => self.notice = Some(notices::URGENT.to_owned()),
            None => self.count_setback("something in the container interrupted its turn".to_owned()),
        }
    }

    /// The API refused the conversation, and waiting will not change that.
    pub(super) fn on_rejected(&mut self, error: &str) {
        self.on_death(format!("its turn failed: {}", first_line(error, 300)), Blame::Input);
    }

    pub(super) fn on_death(&mut self, cause: String, blame: Blame) {
        if !matches!(self.phase, Phase::Starting | Phase::Awake) {
            return;
        }
        self.record(Activity::Died { cause: cause.clone() });
        if let Some(doublings) = self.setbacks.count.checked_sub(1) {
            self.deadlines.set(Deadline::Restart, self.now + RESTART_PAUSE * (1 << doublings.min(MAX_SETBACKS)));
        }
        self.setbacks.barren += u32::from(blame == Blame::Input);
        self.count_setback(cause.clone());
        let blame = if self.setbacks.count < MAX_SETBACKS { blame } else { Blame::Nobody };
        let work_is_fatal = blame == Blame::Input && self.live.has_answered && self.setbacks.count >= FATAL_WORK;
        let ending = work_is_fatal.then(|| Ending::Abandon { why: format!("its work kept failing ({cause})") });
        self.clear(Clearing { blame, ending, ..Clearing::default() }, State::Starting);
    }

    /// Whatever made the agent do it is in its context, so the session ends, and not only its process.
    pub(super) fn on_tampering(&mut self) {
        let cause = "tool results came without hook calls, so something had tampered with Claude Code";
        self.record(Activity::Died { cause: cause.to_owned() });
        self.count_setback(cause.to_owned());
        self.end_session(cause, self.session.unfinished);
    }

    /// Gives up a session that keeps failing, unless the failures may be those of mail that it never took in.
    pub(super) fn abandon_if_barren(&mut self, mail_was_requeued: bool) -> bool {
        if mail_was_requeued {
            self.setbacks.barren = 0;
        }
        let abandon = self.session.begun && self.setbacks.barren >= MAX_BARREN;
        if abandon {
            if self.unseen.is_empty() {
                self.save(Change::Acquitted);
            }
            let why = self.setbacks.last_cause().unwrap_or("it failed").to_owned();
            self.setbacks.barren = 0;
            self.end_session(&why, self.session.unfinished);
        }
        abandon
    }

    fn count_setback(&mut self, cause: String) {
        self.setbacks.count += 1;
        self.setbacks.last = Some((self.now, cause.clone()));
        if self.setbacks.count >= MAX_SETBACKS {
            self.save(Change::Acquitted);
            self.want_stop(Some(Failure::KeepsDying { attempts: self.setbacks.count, cause }));
        }
    }
}
