//! Waiting is not failing: it keeps the mail, counts against nothing, and ends by itself.

use std::time::Duration;

use super::deadlines::Deadline;
use super::{Action, Phase, Supervisor};
use crate::briefing::notices;
use crate::event::{Activity, Inbox, Wait, WaitReason};

/// The longest retry pause that the session is believed about.
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(10 * 60);

impl Supervisor {
    /// Whether a model request may be caused now. Asked only when there is a reason for one.
    pub(super) fn may_use_model(&mut self) -> bool {
        if let Some(wait) = self.inbox.over_budget.clone().filter(|_| self.wait.is_none()) {
            self.begin_wait(wait);
        }
        self.wait.is_none() && self.store_trouble.is_none()
    }

    pub(super) fn wait_for_api(&mut self, wait: Wait) {
        self.notice = Some(notices::API_IS_BACK.to_owned());
        if wait.reason == WaitReason::Budget {
            // The budget may have been raised since the refusal.
            self.actions.push(Action::ReadInbox);
        }
        self.begin_wait(wait);
    }

    /// Whether the wait is one that stands in the way of clearing up, and not only of the model.
    pub(super) fn awaits_sandbox(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| {
            matches!(wait.reason, WaitReason::Podman | WaitReason::Image | WaitReason::Setup | WaitReason::Credentials)
        })
    }

    /// A rate limit holds whether or not the daemon was restarted. Any other cause is looked at afresh.
    pub(super) fn inherit_wait(&mut self, wait: Option<Wait>) {
        let binding = |wait: &Wait| wait.reason == WaitReason::RateLimit && wait.until > Some(self.now);
        if let Some(wait) = wait.filter(binding) {
            self.hold(wait);
        }
    }

    pub(super) fn on_inbox(&mut self, inbox: Inbox) {
        // With another cause it begins anew, and that ends an instance which will get nothing back from its own.
        let cause = |wait: &Option<Wait>| wait.as_ref().map(|wait| wait.detail.clone());
        if self.waits_for(WaitReason::Budget) && cause(&inbox.over_budget) != cause(&self.wait) {
            self.end_wait();
        }
        match inbox.next_due {
            Some(due) => self.deadlines.set(Deadline::Due, due),
            None => self.deadlines.clear(Deadline::Due),
        }
        self.inbox = inbox;
    }

    pub(super) fn on_retrying(&mut self, pause: Duration) {
        let wait =
            self.live.fault.clone().unwrap_or_else(|| Wait::new(WaitReason::Outage, "a model request broke off"));
        self.live.retrying = Some(Wait { until: Some(self.now + pause.min(MAX_RETRY_PAUSE)), ..wait });
    }

    /// The operator changed a file, perhaps to end this wait.
    pub(super) fn retry_soon(&mut self) {
        if let Some(wait) = self.wait.take_if(|wait| wait.reason != WaitReason::Budget) {
            let soon = self.now + self.stagger;
            self.hold(Wait { until: Some(wait.until.map_or(soon, |until| until.min(soon))), ..wait });
        }
    }

    pub(super) fn end_wait(&mut self) {
        self.wait = None;
        self.inbox.over_budget = None;
        self.deadlines.clear(Deadline::Wait);
    }

    pub(super) fn begin_wait(&mut self, mut wait: Wait) {
        let (first, longest) = match wait.reason {
            WaitReason::Podman | WaitReason::Store => (Duration::from_millis(250), Duration::from_secs(60)),
            WaitReason::RateLimit | WaitReason::Outage => (Duration::from_secs(2), Duration::from_secs(10 * 60)),
            WaitReason::Balance | WaitReason::Model | WaitReason::Image | WaitReason::Setup => {
                (Duration::from_secs(60), Duration::from_secs(30 * 60))
            }
            WaitReason::Credentials | WaitReason::Budget | WaitReason::Approval => {
                (Duration::from_secs(3_600), Duration::from_secs(3_600))
            }
        };
        let pause = first.saturating_mul(1 << self.waits.min(16)).min(longest);
        let stagger = if wait.reason == WaitReason::Podman { self.stagger.min(pause) } else { self.stagger };
        // An API that says "now" again and again is not taken at its word.
        let earliest = self.now + pause.min(Duration::from_secs(self.waits.into()));
        wait.until = Some(wait.until.map_or(self.now + pause, |until| until.max(earliest)) + stagger);
        self.waits += 1;
        // A container that cannot start is tried every minute; that is one wait, not many.
        if self.waits == 1
            || matches!(wait.reason, WaitReason::Image | WaitReason::Setup)
            || !matches!(self.phase, Phase::Dirty(_))
        {
            self.record(Activity::Waiting { wait: wait.clone() });
        }
        self.hold(wait);
    }

    fn hold(&mut self, wait: Wait) {
        self.deadlines.set(Deadline::Wait, wait.until.unwrap_or(self.now));
        self.wait = Some(wait);
    }

    pub(super) fn waits_for(&self, reason: WaitReason) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.reason == reason)
    }
}
