//! An agent's history, as `verger logs` shows it.

use anstyle::Style;

use super::text::{DIM, GOOD, Line, NOTABLE, PLAIN, SPEECH, STRONG, TROUBLE, local_time, tokens};
use crate::briefing::notices;
use crate::event::{Activity, Cause, CycleReason, HandoffAuthor, Subject};
use crate::message::first_line;
use crate::store::Entry;

const LABEL_WIDTH: usize = 8;
const MAX_CALL: usize = 160;

/// The time, a label and the text. `None` for an entry that its neighbours make plain.
pub fn entry_lines(entry: &Entry) -> Option<Line> {
    let (Told { style, label, text, words }, time) = (Told::of(entry)?, local_time(entry.at));
    let margin = " ".repeat(time.len() + 2 + LABEL_WIDTH + 1);
    Some(
        Line::styled(DIM, time)
            .then(style, format!("  {label:<LABEL_WIDTH$} "))
            .append(text.plain(words).hanging(&margin)),
    )
}

/// An entry in its parts.
pub struct Told<'a> {
    pub style: Style,
    pub label: &'static str,
    pub text: Line,
    /// What somebody wrote, which follows the text and may be Markdown.
    pub words: &'a str,
}

pub(super) fn call_line(tool: &str, subject: &Subject) -> Line {
    let name = Line::styled(STRONG, first_line(tool.trim_start_matches("mcp__verger__"), MAX_CALL));
    name.plain(" ").plain(first_line(subject.as_str(), MAX_CALL))
}

impl<'a> Told<'a> {
    pub fn of(entry: &'a Entry) -> Option<Self> {
        let within = |subagent: bool| Line::styled(DIM, if subagent { "(subagent) " } else { "" });
        let (style, label, text): (_, _, Line) = match &entry.activity {
            Activity::Turn { cause: Cause::Mail | Cause::Handoff } | Activity::Finished { .. } => return None,
            Activity::Turn { cause: Cause::UnfinishedWork } => (DIM, "turn", "carries on with unfinished work".into()),
            Activity::Turn { cause: Cause::BackgroundTask } => (DIM, "turn", "a background task has news".into()),
            Activity::Started => (DIM, "daemon", "started".into()),
            Activity::Stopped => (DIM, "daemon", "stopped".into()),
            Activity::Woke { resumed } => {
                (DIM, "session", format!("{} {}", entry.session, if *resumed { "resumes" } else { "opens" }).into())
            }
            Activity::Interrupted { by: Some(by) } => (NOTABLE, "stop", format!("{by} stops the work in hand").into()),
            Activity::Interrupted { by: None } => (NOTABLE, "urgent", "mail interrupts the turn".into()),
            Activity::Slept => (DIM, "session", "sleeps".into()),
            Activity::Received { id, from, repeat, .. } => {
                let head =
                    Line::styled(STRONG, from).then(DIM, format!(" #{id}{} ", if *repeat { " (repeat)" } else { "" }));
                (SPEECH, "mail", head)
            }
            Activity::Sent { id, to, .. } => {
                (SPEECH, "sent", Line::styled(STRONG, format!("to {to}")).then(DIM, format!(" #{id} ")))
            }
            Activity::Said { subagent, .. } => (GOOD, "says", within(*subagent)),
            Activity::Called { tool, subject, subagent } => {
                (PLAIN, "tool", within(*subagent).append(call_line(tool, subject)))
            }
            Activity::CallFailed { error } => (DIM, "error", Line::styled(DIM, error)),
            Activity::Reminded { habit, text } => {
                (NOTABLE, "habit", Line::styled(STRONG, habit).plain(" ").plain(text))
            }
            Activity::Gated { tool, pending: Some(id) } => {
                (NOTABLE, "held", format!("{tool} waits for approval {id}").into())
            }
            Activity::Gated { tool, pending: None } => (NOTABLE, "approved", format!("{tool} runs").into()),
            Activity::Nudged { text } => (NOTABLE, "nudge", text.into()),
            Activity::AskedForHandoff { reason, context_tokens } => {
                let why = match reason {
                    CycleReason::ContextFull => format!("the context is at {}", tokens(*context_tokens)),
                    CycleReason::Requested => "the operator wants one".to_owned(),
                    CycleReason::Sleep => "it is time to sleep".to_owned(),
                };
                (NOTABLE, "cycle", format!("asks for a handoff: {why}").into())
            }
            Activity::Cycled { handoff } => {
                let by = match handoff.author {
                    HandoffAuthor::Agent => "with the agent's note",
                    HandoffAuthor::Supervisor => "with a note made from its history",
                    HandoffAuthor::Operator => "reset by the operator",
                };
                let note = if handoff.note.is_empty() { "" } else { ":\n" };
                (NOTABLE, "cycle", format!("session {} ends, {by}{note}", entry.session).into())
            }
            Activity::Waiting { wait } => {
                let until = wait
                    .until
                    .filter(|_| !wait.is_progress)
                    .map(|until| format!("; next try at {}", local_time(until)))
                    .unwrap_or_default();
                (NOTABLE, "waiting", format!("{}: {}{until}", wait.reason, wait.detail).into())
            }
            Activity::Reloaded { error: None } => (DIM, "config", "reloaded".into()),
            Activity::Reloaded { error: Some(error) } => (TROUBLE, "config", error.into()),
            Activity::Refused { host } => (NOTABLE, "refused", notices::why_refused(host).into()),
            Activity::ServerFailed { server, error } => {
                (TROUBLE, "mcp", format!("{server} does not work: {error}").into())
            }
            Activity::CommandFailed { error } => (TROUBLE, "schedule", error.into()),
            Activity::Stalled { what } => {
                (TROUBLE, "stalled", format!("{what} made no progress; interrupting it").into())
            }
            Activity::Died { cause } => (TROUBLE, "died", cause.into()),
            Activity::SetAside { id } => (TROUBLE, "aside", format!("#{id} brought down every attempt").into()),
            Activity::Skipped { what } => (DIM, "skipped", what.into()),
            Activity::Failed { reason } => (TROUBLE, "failed", reason.into()),
        };
        let words = match &entry.activity {
            Activity::Received { text, .. } | Activity::Sent { text, .. } | Activity::Said { text, .. } => text.trim(),
            Activity::Cycled { handoff } => handoff.note.trim(),
            _ => "",
        };
        Some(Self { style, label, text, words })
    }
}
