//! Every decision that a daemon makes. The supervisor is a plain value: it is given an event and
//! the time, and answers with actions.
//!
//! ```text
//!  start ─▶ Dirty ─▶ Clearing ─▶ Asleep ─▶ Starting ─▶ Awake
//!             ▲       │   ▲        │          │          │  sleep, cycle, new settings,
//!             └───────┘   └────────┼──────────┴──────────┘  death, stop
//!              blocked             ▼
//!                                Ended
//! ```
//!
//! Clearing removes the container and reloads the durable state, so first start, waking, crash
//! recovery and cycling are one path. Handlers only note facts; `advance` then takes the next step
//! from whatever is true.

mod alerts;
mod approval;
mod cycling;
mod deadlines;
mod delivery;
mod health;
mod lifecycle;
mod nudge;
mod reach;
mod reminders;
mod session;
mod status;
#[cfg(test)]
mod tests;
mod waiting;

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Duration;

use self::alerts::Alerts;
use self::cycling::Cycle;
use self::deadlines::{Deadline, Deadlines};
use self::health::Setbacks;
use self::nudge::Nudger;
use self::reminders::Reminded;
use self::session::Live;
use crate::board::Admission;
use crate::config::Policy;
use crate::event::{
    Activity, Alert, Blame, Change, Clearing, HookAnswer, Inbox, Moment, Recovered, RefusedHost, RequestId,
    SessionEvent, SessionRecord, State, Status, Ticket, Wait, WaitReason,
};
use crate::habits::HabitSet;
use crate::message::{Delivery, MessageId, Urgency};

/// Editors save in several steps; the files are read once they have been quiet for this long.
const RELOAD_DEBOUNCE: Duration = Duration::from_millis(40);

#[derive(Clone, Debug)]
pub enum Event {
    /// The earliest deadline may have passed.
    Tick,
    Stop,
    /// What the agent's last daemon last published.
    Inherited(Box<Status>),
    /// The outcome of [`Action::Clear`].
    Cleared(Result<Box<Recovered>, Wait>),
    /// [`Action::Launch`] could not start a container.
    LaunchBlocked(Wait),
    Session(SessionEvent),
    /// The agent called its `handoff` tool.
    Handoff {
        request: RequestId,
        call: String,
        note: String,
        unfinished: Option<bool>,
    },
    Died {
        cause: String,
        blame: Blame,
    },
    Inbox(Box<Inbox>),
    /// The outcome of [`Action::Collect`]. `left` is the urgency of what still waits.
    Collected {
        deliveries: Vec<Delivery>,
        left: Option<Urgency>,
    },
    /// The outcome of [`Action::SeekApproval`].
    Admitted {
        request: RequestId,
        admission: Admission,
    },
    /// Bytes arrived from the model.
    Progress,
    /// The gateway saw a model request fail for a reason that waiting may mend.
    ApiFault(Wait),
    /// Why the store cannot be used, or `None` once it can.
    StoreTrouble(Option<String>),
    FilesTouched,
    /// The outcome of [`Action::Reload`], if anything changed.
    Reloaded(Result<Box<Reload>, String>),
    /// The habits that the agent has written for itself.
    OwnHabits(Box<HabitSet>),
    /// The key file holds a new key.
    KeyChanged,
    /// The proxy did not let a request through.
    Refused(RefusedHost),
    /// Something for the operator, which the store has found.
    Alert(Alert),
    /// A build of the agent's image, or the set-up of its workspace, has ended, well or not.
    Prepared,
}

#[derive(Clone, Debug)]
pub struct Reload {
    pub policy: Policy,
    /// Some of the change takes a new container.
    pub relaunch: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Remove the container, check that another could start, and square the store with the transcript.
    Clear(Clearing),
    Launch,
    /// Have the session report each tool call before it runs. That costs time, so it is off until needed.
    WatchCalls,
    /// Take the next batch from the queue, marking it delivered.
    Collect {
        mid_turn: bool,
    },
    Say {
        ticket: Ticket,
        text: String,
    },
    AnswerHook {
        request: RequestId,
        answer: HookAnswer,
    },
    SeekApproval {
        request: RequestId,
        call: String,
    },
    AnswerTool {
        request: RequestId,
        result: Result<&'static str, &'static str>,
    },
    Interrupt,
    Save(Change),
    ReadInbox,
    /// Fire the schedules and deadlines that have come due, and then read the inbox.
    RunDue,
    Reload,
    /// Run the operator's `notify` command.
    Notify(Alert),
    Exit(Option<Failure>),
}

/// Why a daemon gives up. Starting it again as it is would not help.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error(
        "session.cycle_at is {threshold} tokens, but a fresh session already takes {baseline}; raise it, or shorten \
         the role and the workspace's CLAUDE.md"
    )]
    ThresholdTooLow { threshold: u64, baseline: u64 },
    #[error("gave up after {attempts} failures in a row, the last because {cause}")]
    KeepsDying { attempts: u32, cause: String },
}

#[derive(Clone, Debug, PartialEq)]
enum Phase {
    /// A container may exist, and this is still to be done about it.
    Dirty(Clearing),
    Clearing(Clearing),
    Asleep,
    Starting,
    Awake,
    Ended,
}

#[derive(Clone, Debug, PartialEq)]
enum Wanted {
    Running,
    Stopped(Option<Failure>),
}

pub struct Supervisor {
    policy: Policy,
    /// Added to every wait, so that a team's agents do not all come back at once.
    stagger: Duration,
    now: Moment,
    actions: Vec<Action>,
    deadlines: Deadlines,
    wanted: Wanted,
    phase: Phase,
    /// The state to show while the container is being cleared.
    transit: State,

    session: SessionRecord,
    briefing: Option<String>,
    /// Why unfinished work was cut short, to be said when it is taken up again.
    notice: Option<String>,
    unseen: Vec<MessageId>,
    inbox: Inbox,
    cycle: Cycle,
    /// The context of this session's first request, less its mail.
    baseline: Option<u64>,
    /// Kept apart from the operator's, so that none can take the place of one.
    own_habits: HabitSet,
    reminded: Reminded,
    nudger: Nudger,
    live: Live,

    wait: Option<Wait>,
    /// Waits since the work last got a step further.
    waits: u32,
    store_trouble: Option<String>,
    setbacks: Setbacks,
    config_error: Option<String>,
    relaunch_pending: bool,
    refused: Vec<RefusedHost>,
    claude_version: Option<String>,
    failed_servers: BTreeMap<String, String>,
    alerts: Alerts,
}

impl Supervisor {
    /// The first event, usually a tick, starts recovery.
    pub fn new(policy: Policy, stagger: Duration, now: Moment) -> Self {
        Self {
            policy,
            stagger,
            now,
            actions: Vec::new(),
            deadlines: Deadlines::default(),
            wanted: Wanted::Running,
            phase: Phase::Dirty(Clearing::default()),
            transit: State::Starting,
            session: SessionRecord::default(),
            briefing: None,
            notice: None,
            unseen: Vec::new(),
            inbox: Inbox::default(),
            cycle: Cycle::None,
            baseline: None,
            own_habits: HabitSet::default(),
            reminded: Reminded::default(),
            nudger: Nudger::default(),
            live: Live::default(),
            wait: None,
            waits: 0,
            store_trouble: None,
            setbacks: Setbacks::default(),
            config_error: None,
            relaunch_pending: false,
            refused: Vec::new(),
            claude_version: None,
            failed_servers: BTreeMap::new(),
            alerts: Alerts::default(),
        }
    }

    pub fn handle(&mut self, event: Event, now: Moment) -> Vec<Action> {
        if self.live.turn.is_some() {
            self.nudger.worked(now.since(self.now));
        }
        self.now = now;
        if self.phase != Phase::Ended {
            self.note(event);
            self.advance();
        }
        if self.phase != Phase::Ended {
            self.review_alerts();
        }
        take(&mut self.actions)
    }

    /// When to send the next [`Event::Tick`].
    pub fn next_deadline(&self) -> Option<Moment> {
        self.deadlines.earliest()
    }

    /// Whether start-up has run its course, well or into a wait.
    pub fn is_ready(&self) -> bool {
        self.session.number > 0
            || self.wait.as_ref().is_some_and(|_| matches!(self.phase, Phase::Dirty(_)))
            || self.store_trouble.is_some()
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Tick => {
                while let Some(deadline) = self.deadlines.take_due(self.now) {
                    self.on_deadline(deadline);
                }
            }
            Event::Stop => self.want_stop(None),
            Event::Inherited(status) => {
                (self.refused, self.failed_servers) = (status.refused, status.failed_servers);
                self.claude_version = status.claude_version;
                self.review_reach();
                self.inherit_wait(status.wait);
            }
            Event::Cleared(outcome) => self.on_cleared(outcome),
            Event::LaunchBlocked(wait) => self.on_launch_blocked(wait),
            Event::Session(event) => self.on_session(event),
            Event::Handoff { request, call, note, unfinished } => self.on_handoff(request, &call, note, unfinished),
            Event::Died { cause, blame } => self.on_death(cause, blame),
            Event::Inbox(inbox) => self.on_inbox(*inbox),
            Event::Collected { deliveries, left } => self.on_collected(&deliveries, left),
            Event::Admitted { request, admission } => self.on_admission(request, admission),
            Event::Progress => self.on_progress(),
            Event::ApiFault(wait) => self.live.fault = Some(wait),
            Event::StoreTrouble(trouble) => {
                self.store_trouble = trouble;
                self.on_progress();
            }
            Event::FilesTouched => self.deadlines.set(Deadline::Reload, self.now + RELOAD_DEBOUNCE),
            Event::Reloaded(outcome) => self.on_reloaded(outcome),
            Event::OwnHabits(habits) => self.on_own_habits(*habits),
            Event::KeyChanged => self.retry_soon(),
            Event::Alert(alert) => self.alert(alert),
            Event::Refused(host) => self.on_refused(host),
            Event::Prepared if self.waits_for(WaitReason::Image) || self.waits_for(WaitReason::Setup) => {
                self.end_wait()
            }
            Event::Prepared => {}
        }
    }

    fn on_deadline(&mut self, deadline: Deadline) {
        match deadline {
            Deadline::Reload => self.actions.push(Action::Reload),
            Deadline::Due => self.actions.push(Action::RunDue),
            Deadline::Sleep => self.live.sleepy = true,
            Deadline::Stall => self.on_stall(),
            Deadline::Wait => self.end_wait(),
            Deadline::News if self.live.turn.is_none() && self.live.background == 0 => {
                self.save(Change::Unfinished(self.session.unfinished));
                self.save(Change::Rested);
            }
            Deadline::Restart | Deadline::News | Deadline::Alert => {}
            Deadline::Stop => self.exit(),
        }
    }

    fn on_reloaded(&mut self, outcome: Result<Box<Reload>, String>) {
        self.config_error = outcome.as_ref().err().cloned();
        self.record(Activity::Reloaded { error: self.config_error.clone() });
        let Ok(reload) = outcome else { return };
        self.policy = reload.policy;
        self.review_reach();
        if reload.relaunch && self.phase == Phase::Asleep {
            // Whatever would stop the next wake shows now, and a new image is built before it is needed.
            (self.phase, self.transit) = (Phase::Dirty(Clearing::default()), State::Asleep);
        }
        self.relaunch_pending |= reload.relaunch && matches!(self.phase, Phase::Starting | Phase::Awake);
        self.deadlines.clear(Deadline::Sleep);
        // A rate limit is the API's word on this model and key, and stands while they do.
        if reload.relaunch || !self.waits_for(WaitReason::RateLimit) {
            self.retry_soon();
        }
        // The budget may have changed.
        self.actions.push(Action::ReadInbox);
    }

    fn save(&mut self, change: Change) {
        self.actions.push(Action::Save(change));
    }

    fn record(&mut self, activity: Activity) {
        self.save(Change::Record(activity));
    }
}
