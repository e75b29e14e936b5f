//! The supervisor on a simulated clock, in a simulated world.

mod alerts;
mod cycling;
mod delivery;
mod health;
mod properties;
mod reminders;

use std::collections::VecDeque;
use std::time::Duration;

use super::{Action, Event, Failure, Supervisor};
use crate::config::{CycleAt, Nudge, Policy};
use crate::event::{
    Change, Clearing, Hook, HookAnswer, HookKind, Inbox, Moment, Recovered, RequestId, SessionEvent, SessionRecord,
    State, Subject, Thread, ToolCall, TurnEnd,
};
use crate::habits::{HabitSet, Pattern, PatternSet};
use crate::message::{Delivery, Message, MessageId, Urgency, Voice};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(86_400);

fn pattern(text: &str) -> Pattern {
    text.to_owned().try_into().unwrap()
}

fn policy() -> Policy {
    let tools = PatternSet::new(vec![vec![pattern("remember")]]).unwrap();
    Policy {
        name: crate::message::Name::agent("dev").unwrap(),
        notify: Vec::new(),
        cycle_at: CycleAt::Tokens(100_000),
        sleep_after: Some(5 * MINUTE),
        stall_after: Some(6 * MINUTE),
        resume: true,
        nudge: Nudge { tools, after: None, after_tool_calls: None, text: Some("NUDGE".to_owned()) },
        habits: HabitSet::default(),
        approve: PatternSet::default(),
        network: crate::config::Network::default(),
        servers: ["notes".to_owned()].into(),
    }
}

fn call(tool: &str) -> ToolCall {
    ToolCall { id: format!("id-{tool}"), tool: tool.to_owned(), subject: Subject::Text(String::new()), timeout: None }
}

fn delivery(id: i64) -> Delivery {
    Delivery { message: Message::sample(id, "ada", Voice::Person, &format!("MAIL-{id}")), repeat: false, owed: true }
}

/// Plays the driver, with a store and a container that always work. The test plays the model.
struct World {
    supervisor: Supervisor,
    now: Moment,
    session: SessionRecord,
    handed_off: Option<bool>,
    inbox: Inbox,
    queue: Vec<Delivery>,
    sent: i64,
    /// Every action so far.
    actions: Vec<Action>,
}

impl World {
    fn new(policy: Policy) -> Self {
        let mut world = Self {
            supervisor: Supervisor::new(policy, SECOND, Moment(0)),
            now: Moment(0),
            session: SessionRecord { number: 1, ..SessionRecord::default() },
            handed_off: None,
            inbox: Inbox::default(),
            queue: Vec::new(),
            sent: 0,
            actions: Vec::new(),
        };
        world.feed(Event::Tick);
        world
    }

    /// In a turn, with one model request answered.
    fn working(policy: Policy) -> Self {
        let mut world = Self::new(policy);
        world.mail();
        world.respond(10_000);
        world
    }

    /// Gives the actions that follow, directly or through the driver's answers.
    fn feed(&mut self, event: Event) -> Vec<Action> {
        let (first, mut events) = (self.actions.len(), VecDeque::from([event]));
        while let Some(event) = events.pop_front() {
            for action in self.supervisor.handle(event, self.now) {
                events.extend(self.perform(&action));
                self.actions.push(action);
            }
            assert!(self.actions.len() - first < 500, "the supervisor is in a loop");
        }
        self.actions[first..].to_vec()
    }

    fn perform(&mut self, action: &Action) -> Option<Event> {
        match action {
            Action::Clear(clearing) => return Some(Event::Cleared(Ok(Box::new(self.recover(clearing))))),
            Action::Launch => return Some(Event::Session(SessionEvent::Ready)),
            Action::Collect { .. } => {
                return Some(Event::Collected { deliveries: self.queue.split_off(0), left: None });
            }
            Action::ReadInbox => return Some(Event::Inbox(Box::new(self.inbox()))),
            Action::RunDue => self.inbox.next_due = None,
            Action::Say { ticket, .. } => {
                self.session.begun = true;
                return Some(Event::Session(SessionEvent::Taken(*ticket)));
            }
            Action::Save(Change::Unfinished(unfinished)) => self.session.unfinished = *unfinished,
            Action::Save(Change::Responded { context_tokens, .. }) => self.session.context_tokens = *context_tokens,
            Action::Save(Change::HandedOff(handoff)) => self.handed_off = Some(handoff.unfinished),
            _ => {}
        }
        None
    }

    fn recover(&mut self, clearing: &Clearing) -> Recovered {
        self.inbox.command.take_if(|(id, _)| Some(*id) == clearing.command);
        let carry_on = clearing
            .ending
            .as_ref()
            .map(|ending| matches!(ending, crate::event::Ending::Reconstruct { carry_on: true, .. }));
        if let Some(unfinished) = self.handed_off.take().or(carry_on) {
            self.session = SessionRecord { number: self.session.number + 1, unfinished, ..SessionRecord::default() };
        }
        let briefing = (self.session.number > 1 && !self.session.begun).then(|| "BRIEFING".to_owned());
        Recovered { session: self.session.clone(), briefing, inbox: self.inbox(), ..Recovered::default() }
    }

    fn inbox(&self) -> Inbox {
        Inbox { mail: self.queue.iter().map(|mail| mail.message.terms.urgency).max(), ..self.inbox.clone() }
    }

    fn wake(&mut self) -> Vec<Action> {
        self.feed(Event::Inbox(Box::new(self.inbox())))
    }

    fn mail(&mut self) -> Vec<Action> {
        self.mail_with(Urgency::Next)
    }

    fn mail_with(&mut self, urgency: Urgency) -> Vec<Action> {
        self.sent += 1;
        let mut mail = delivery(self.sent);
        mail.message.terms.urgency = urgency;
        self.queue.push(mail);
        self.wake()
    }

    fn session(&mut self, event: SessionEvent) -> Vec<Action> {
        self.feed(Event::Session(event))
    }

    fn respond(&mut self, context_tokens: u64) -> Vec<Action> {
        self.session(SessionEvent::Responded { context_tokens })
    }

    fn end_turn(&mut self, end: TurnEnd) -> Vec<Action> {
        self.session(SessionEvent::TurnEnded(end))
    }

    fn complete(&mut self) -> Vec<Action> {
        self.end_turn(TurnEnd::Completed { final_text: "Done.".to_owned() })
    }

    fn hook(&mut self, thread: Thread, kind: HookKind) -> Vec<Action> {
        self.session(SessionEvent::Hook(Hook { request: RequestId("hook".to_owned()), thread, kind }))
    }

    fn boundary(&mut self, tools: &[&str]) -> Vec<Action> {
        self.hook(Thread::Main, HookKind::Boundary(tools.iter().map(|tool| call(tool)).collect()))
    }

    fn hand_off(&mut self, unfinished: Option<bool>) -> Vec<Action> {
        self.session(SessionEvent::ToolStarted { thread: Thread::Main, call: call("handoff") });
        let (request, call) = (RequestId("tool".to_owned()), call("handoff").id);
        self.feed(Event::Handoff { request, call, note: "NOTE".to_owned(), unfinished })
    }

    /// Jumps from deadline to deadline.
    fn pass(&mut self, time: Duration) -> Vec<Action> {
        let (end, mut actions) = (self.now + time, Vec::new());
        while let Some(deadline) = self.supervisor.next_deadline().filter(|&deadline| deadline <= end) {
            self.now = self.now.max(deadline);
            actions.extend(self.feed(Event::Tick));
            if self.outcome().is_some() {
                break;
            }
        }
        self.now = end;
        actions
    }

    fn state(&self) -> State {
        self.supervisor.status().state
    }

    fn outcome(&self) -> Option<Option<Failure>> {
        self.actions
            .last()
            .and_then(|action| if let Action::Exit(failure) = action { Some(failure.clone()) } else { None })
    }
}

/// All that these actions tell the model.
fn told(actions: &[Action]) -> String {
    let text = |action: &Action| match action {
        Action::Say { text, .. }
        | Action::AnswerHook { answer: HookAnswer::Add(text) | HookAnswer::Hold(text), .. } => text.clone(),
        _ => String::new(),
    };
    actions.iter().map(text).collect()
}

fn clearings(actions: &[Action]) -> Vec<&Clearing> {
    actions
        .iter()
        .filter_map(|action| if let Action::Clear(clearing) = action { Some(clearing) } else { None })
        .collect()
}
