//! When the operator is told. Each kind of alert has an allowance of its own, so that chatter cannot hold up a failure,
//! and none is dropped: those above the allowance wait, and go as one.

use std::collections::BTreeMap;
use std::time::Duration;

use super::deadlines::Deadline;
use super::{Action, Supervisor};
use crate::event::{Alert, AlertKind, Moment, State, Wait, WaitReason};

/// This many of a kind go at once, and then one for each pause.
const BURST: u32 = 3;
const PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Alerts {
    kinds: BTreeMap<AlertKind, Allowance>,
    /// The wait that the agent is in, and when the operator is to be told of it, unless that is done.
    stuck: Option<(WaitReason, Option<Moment>)>,
}

#[derive(Default)]
struct Allowance {
    /// When it will be whole again.
    whole_at: Moment,
    held: Option<Alert>,
}

impl Supervisor {
    pub(super) fn alert(&mut self, alert: Alert) {
        if !self.policy.notify.is_empty() {
            let held = &mut self.alerts.kinds.entry(alert.event).or_default().held;
            *held = Some(Alert { more: held.as_ref().map_or(0, |earlier| earlier.more + 1), ..alert });
            self.send_alerts(false);
        }
    }

    /// After every event.
    pub(super) fn review_alerts(&mut self) {
        if self.policy.notify.is_empty() {
            return self.deadlines.clear(Deadline::Alert);
        }
        let status = self.status();
        match status.wait.as_ref().and_then(|wait| Some((wait, patience(wait)?))) {
            Some((wait, patience)) => {
                let stuck = self.alerts.stuck.filter(|(reason, _)| *reason == wait.reason);
                let due = stuck.map_or(Some(self.now + patience), |(_, due)| due);
                self.alerts.stuck = Some((wait.reason, due.filter(|&due| due > self.now)));
                if due.is_some_and(|due| due <= self.now) {
                    self.alert(Alert::new(
                        AlertKind::Waiting,
                        format!("{} is waiting: {}", self.policy.name, wait.reason),
                        &wait.detail,
                    ));
                }
            }
            // Each new try passes through other states, and is still the same wait.
            None if matches!(status.state, State::Idle | State::Asleep)
                || self.live.turn.as_ref().is_some_and(|turn| turn.has_answered) =>
            {
                self.alerts.stuck = None
            }
            None => {}
        }
        self.send_alerts(false);
        let stuck_due = self.alerts.stuck.and_then(|(_, due)| due).filter(|&due| due > self.now);
        let held = self.alerts.kinds.values().filter(|kind| kind.held.is_some());
        match held.map(Allowance::next_at).chain(stuck_due).min() {
            Some(due) => self.deadlines.set(Deadline::Alert, due),
            None => self.deadlines.clear(Deadline::Alert),
        }
    }

    pub(super) fn send_alerts(&mut self, is_last_chance: bool) {
        for kind in self.alerts.kinds.values_mut().filter(|kind| is_last_chance || kind.next_at() <= self.now) {
            if let Some(alert) = kind.held.take() {
                kind.whole_at = kind.whole_at.max(self.now) + PAUSE;
                self.actions.push(Action::Notify(alert));
            }
        }
    }
}

impl Allowance {
    fn next_at(&self) -> Moment {
        self.whole_at.minus(PAUSE * (BURST - 1))
    }
}

/// How long a wait may last before it is taken to need a person. `None` if it never does, or has an alert of its own.
fn patience(wait: &Wait) -> Option<Duration> {
    match wait.reason {
        _ if wait.is_progress => None,
        WaitReason::RateLimit | WaitReason::Approval => None,
        WaitReason::Outage => Some(Duration::from_secs(30 * 60)),
        WaitReason::Store | WaitReason::Podman => Some(Duration::from_secs(60)),
        WaitReason::Credentials
        | WaitReason::Balance
        | WaitReason::Model
        | WaitReason::Budget
        | WaitReason::Image
        | WaitReason::Setup => Some(Duration::ZERO),
    }
}
