//! Follows what the running session reports.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::{replace, take};

use super::approval::Asking;
use super::deadlines::Deadline;
use super::delivery::{Collecting, Written};
use super::reminders::Reminded;
use super::{Action, Phase, Supervisor};
use crate::event::{
    Activity, Cause, Change, Hook, HookAnswer, HookKind, MAX_RECORDED, Moment, RefusedHost, RequestId, SessionEvent,
    Subject, Thread, ToolCall, TurnEnd, Wait, WaitReason,
};
use crate::message::{Urgency, clip, first_line};

/// The container decides how many calls and subagents it reports, so each table of them has a limit.
pub const MAX_TRACKED: usize = 256;

/// What is known of the current container, and is gone with it.
#[derive(Default)]
pub struct Live {
    pub turn: Option<Turn>,
    pub collecting: Option<Collecting>,
    pub written: Vec<Written>,
    pub tickets: u64,
    /// The size of the mail that opened the session, in bytes.
    pub opening_mail: usize,
    pub background: usize,
    /// A background task has ended, and the model has not been told yet.
    pub news_is_due: bool,
    /// The model has answered in this container.
    pub has_answered: bool,
    pub running: BTreeMap<String, (Thread, ToolCall)>,
    pub failed_calls: BTreeSet<String>,
    pub subagents: BTreeMap<String, Reminded>,
    pub watches_calls: bool,
    pub asking: Asking,
    /// The latest edition of the team's decisions that the session has been given.
    pub edition: i64,
    /// The last thing that went wrong at the gateway since the model answered.
    pub fault: Option<Wait>,
    /// The session is pausing before a retry of its own.
    pub retrying: Option<Wait>,
    pub sleepy: bool,
    /// The store knows of work since the last mail.
    pub has_worked: bool,
    pub untold_refusals: Vec<RefusedHost>,
}

pub struct Turn {
    pub cause: Cause,
    pub began_at: Moment,
    pub has_answered: bool,
    /// It has been interrupted for making no progress.
    pub stalled: Option<Stalled>,
    /// It has been interrupted for urgent mail.
    pub yields_to_mail: bool,
}

pub enum Stalled {
    Tool(String),
    Model,
}

impl Supervisor {
    pub(super) fn on_session(&mut self, event: SessionEvent) {
        if self.phase == Phase::Starting && event == SessionEvent::Ready {
            self.phase = Phase::Awake;
            self.deadlines.clear(Deadline::Stall);
        }
        if self.phase != Phase::Awake {
            return;
        }
        match event {
            SessionEvent::Ready => {}
            SessionEvent::Version(version) => self.claude_version = Some(version),
            SessionEvent::TurnStarted => self.open_turn(Cause::BackgroundTask),
            SessionEvent::Taken(ticket) => self.on_taken(ticket),
            SessionEvent::Responded { context_tokens } => self.on_responded(context_tokens),
            SessionEvent::Said { thread, text } => {
                self.record(Activity::Said { text: clip(&text, MAX_RECORDED), subagent: thread != Thread::Main });
            }
            SessionEvent::ToolStarted { thread, call } => self.on_tool_started(thread, call),
            SessionEvent::ToolEnded { id, error } => self.on_tool_ended(id, error),
            SessionEvent::Hook(hook) => self.on_hook(hook),
            SessionEvent::Window(tokens) => {
                if self.session.window.replace(tokens) != Some(tokens) {
                    self.save(Change::Window(tokens));
                }
            }
            SessionEvent::Background(count) => {
                self.live.news_is_due |= replace(&mut self.live.background, count) > count
            }
            SessionEvent::Retrying(pause) => self.on_retrying(pause),
            SessionEvent::TurnEnded(end) => self.on_turn_ended(end),
            SessionEvent::FailedServers(failed) => self.on_failed_servers(failed),
            SessionEvent::ServerLost(server) => self.on_server_failed(server, "it ended, and did not start again"),
            SessionEvent::HookSkipped => self.on_tampering(),
        }
        self.on_progress();
    }

    pub(super) fn open_turn(&mut self, cause: Cause) {
        if self.live.turn.is_some() {
            return;
        }
        self.live.turn =
            Some(Turn { cause, began_at: self.now, has_answered: false, stalled: None, yields_to_mail: false });
        self.live.news_is_due = false;
        self.deadlines.clear(Deadline::News);
        self.stay_awake();
        self.on_progress();
        self.record(Activity::Turn { cause });
        if cause != Cause::Handoff {
            self.session.unfinished = true;
            self.save(Change::Unfinished(true));
        }
    }

    pub(super) fn answer_hook(&mut self, request: RequestId, additions: &[String]) {
        let answer = if additions.is_empty() { HookAnswer::Proceed } else { HookAnswer::Add(additions.join("\n")) };
        self.actions.push(Action::AnswerHook { request, answer });
    }

    fn on_responded(&mut self, context_tokens: u64) {
        self.live.fault = None;
        self.live.retrying = None;
        self.live.has_answered = true;
        self.live.turn.iter_mut().for_each(|turn| turn.has_answered = true);
        self.setbacks.model_answered(self.now);
        if self.session.context_tokens == 0 {
            // Two bytes a token overrates the mail, so a long message is not taken for a bad setting.
            self.baseline = Some(context_tokens.saturating_sub(self.live.opening_mail as u64 / 2));
        }
        self.session.context_tokens = context_tokens;
        let seen = take(&mut self.unseen);
        self.save(Change::Responded { context_tokens, seen });
    }

    fn on_tool_started(&mut self, thread: Thread, call: ToolCall) {
        let subject = match &call.subject {
            Subject::Command(line) => Subject::Command(clip(line, MAX_RECORDED)),
            Subject::Path(path) => Subject::Path(clip(path, MAX_RECORDED)),
            Subject::Text(text) => Subject::Text(clip(text, MAX_RECORDED)),
        };
        if !call.tool.starts_with("mcp__verger__") && !replace(&mut self.live.has_worked, true) {
            self.save(Change::Worked);
        }
        let subagent = thread != Thread::Main;
        self.record(Activity::Called { tool: call.tool.clone(), subject: subject.clone(), subagent });
        if self.live.running.len() < MAX_TRACKED {
            self.live.running.insert(call.id.clone(), (thread, ToolCall { subject, ..call }));
        }
    }

    fn on_tool_ended(&mut self, id: String, error: Option<String>) {
        if let Some((_, call)) = self.live.running.remove(&id).filter(|_| error.is_none()) {
            self.on_tool_worked(&call.tool);
        }
        if let Some(error) = error {
            // A call that is held for approval has been recorded as that.
            if !self.reminded.awaits_approval {
                self.record(Activity::CallFailed { error: first_line(&error, 300) });
            }
            if self.live.failed_calls.len() < MAX_TRACKED {
                self.live.failed_calls.insert(id);
            }
        }
    }

    fn on_hook(&mut self, Hook { request, thread, kind }: Hook) {
        let calls = match kind {
            HookKind::Before(call, exact) => return self.before_call(request, &thread, &call, exact),
            HookKind::Boundary(calls) => calls,
        };
        if thread == Thread::Main && self.cycle_ends_here() {
            return;
        }
        let mut additions = self.reminders_after(&thread, &calls);
        additions.extend(self.tell_of_refusals());
        if thread == Thread::Main {
            self.waits = 0;
            self.live.news_is_due = false;
            if let Some(ask) = self.ask_for_handoff_mid_turn() {
                additions.push(ask);
            } else {
                additions.extend(self.nudge_after(&calls));
                additions.extend(self.take_bulletin());
                if self.inbox.mail >= Some(Urgency::Next) && self.live.collecting.is_none() {
                    return self.collect(Collecting::Boundary { request, additions });
                }
            }
        }
        self.answer_hook(request, &additions);
    }

    fn on_turn_ended(&mut self, end: TurnEnd) {
        let Some(turn) = self.live.turn.take() else { return };
        self.deadlines.clear(Deadline::Stall);
        self.live.retrying = None;
        self.live.running.clear();
        self.live.failed_calls.clear();
        self.reminded.awaits_approval = false;
        self.keep_taken();
        match (end, self.live.fault.take()) {
            (TurnEnd::Completed { .. } | TurnEnd::Halted, _) if turn.cause == Cause::Handoff => {
                self.count_handoff_step()
            }
            (TurnEnd::Completed { final_text }, _) => {
                self.reminded.released.clear();
                let unprompted_since = (turn.cause != Cause::Mail).then_some(turn.began_at);
                self.come_to_rest(Some(Change::TurnCompleted { final_text, unprompted_since }));
            }
            // Whoever waits for its final text gets that of the turn which the answer begins.
            (TurnEnd::Halted, _) => self.come_to_rest(None),
            (TurnEnd::Interrupted, _) => self.on_interrupted(turn),
            (TurnEnd::PromptTooLong, _) => self.on_prompt_too_long(),
            (TurnEnd::Unavailable { .. } | TurnEnd::Failed { .. }, Some(fault)) => self.wait_for_api(fault),
            (TurnEnd::Unavailable { error }, None) => {
                self.wait_for_api(Wait::new(WaitReason::Outage, first_line(&error, 300)));
            }
            (TurnEnd::Failed { error }, None) => self.on_rejected(&error),
        }
        // Input that missed the last tool boundary starts a turn by itself.
        if !self.live.written.is_empty() {
            self.open_turn(Cause::Mail);
        }
    }

    fn come_to_rest(&mut self, completion: Option<Change>) {
        self.session.unfinished = false;
        self.setbacks.turn_completed();
        self.waits = 0;
        // Background work needs no turn now, but would need one after a crash.
        self.save(Change::Unfinished(self.live.background > 0 || self.live.news_is_due));
        completion.into_iter().for_each(|change| self.save(change));
        if self.live.background == 0 && !self.live.news_is_due && self.live.written.is_empty() {
            self.save(Change::Rested);
        }
        self.count_handoff_step();
    }
}
