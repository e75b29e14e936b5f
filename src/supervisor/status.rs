use super::cycling::Cycle;
use super::{Phase, Supervisor, Wanted};
use crate::event::{State, Status, Wait, WaitReason};

impl Supervisor {
    pub fn status(&self) -> Status {
        let store_wait = self.store_trouble.as_ref().map(|trouble| Wait::new(WaitReason::Store, trouble));
        let wait = store_wait.or_else(|| self.wait.clone()).or_else(|| self.live.retrying.clone());
        let restart = || self.setbacks.last_cause().map(|cause| format!("restarting because {cause}"));
        let (state, detail) = match (&self.phase, &self.wanted) {
            (Phase::Ended, Wanted::Stopped(Some(failure))) => (State::Failed, Some(failure.to_string())),
            (Phase::Ended, _) => (State::Stopped, None),
            _ if wait.is_some() => (State::Waiting, None),
            (Phase::Dirty(_) | Phase::Clearing(_), _) if self.transit != State::Starting => (self.transit, None),
            (Phase::Asleep, _) if !self.has_work() => (State::Asleep, None),
            (Phase::Dirty(_) | Phase::Clearing(_) | Phase::Asleep | Phase::Starting, _) => (State::Starting, restart()),
            (Phase::Awake, _) => self.awake_status(),
        };
        // Mail still wakes it, so this is only why it is quiet.
        let approval = self.inbox.approval.clone().filter(|_| matches!(state, State::Idle | State::Asleep));
        Status {
            state: if approval.is_some() { State::Waiting } else { state },
            wait: approval.or(wait),
            detail,
            config_error: self.config_error.clone(),
            change_pending: self.relaunch_pending,
            refused: self.refused.clone(),
            claude_version: self.claude_version.clone(),
            failed_servers: self.failed_servers.clone(),
            cycle_at: self.threshold(),
            ..Status::default()
        }
    }

    fn awake_status(&self) -> (State, Option<String>) {
        match &self.live.turn {
            _ if self.cycle != Cycle::None => (State::Cycling, None),
            Some(turn) if turn.stalled.is_some() => (State::Working, Some("stalled; interrupting it".to_owned())),
            Some(_) => (State::Working, None),
            None if self.live.collecting.is_some() => (State::Working, None),
            None if self.live.background > 0 => {
                (State::Idle, Some(format!("background tasks running: {}", self.live.background)))
            }
            None => (State::Idle, None),
        }
    }
}
