//! What a running session reports, free of any wire format. All of it comes from the container,
//! so none of it is trusted.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::Mask;

#[derive(Clone, Debug, PartialEq)]
pub enum SessionEvent {
    /// The session accepts input.
    Ready,
    /// Claude Code's.
    Version(String),
    TurnStarted,
    /// What was said under this ticket has entered the conversation, though not yet the transcript.
    Taken(Ticket),
    /// The model answered a request of the main thread, whose input was this large.
    Responded {
        context_tokens: u64,
    },
    Said {
        thread: Thread,
        text: String,
    },
    ToolStarted {
        thread: Thread,
        call: ToolCall,
    },
    ToolEnded {
        id: String,
        error: Option<String>,
    },
    Hook(Hook),
    /// The size of the model's context window, in tokens.
    Window(u64),
    /// How many background commands and subagents are running now.
    Background(usize),
    /// A model request failed, and is tried again after this pause.
    Retrying(Duration),
    TurnEnded(TurnEnd),
    /// The MCP servers that did not start, each with the reason.
    FailedServers(BTreeMap<String, String>),
    /// This one has ended, and cannot be started again.
    ServerLost(String),
    /// Tool results went to the model with no hook call.
    HookSkipped,
}

impl SessionEvent {
    /// Takes secrets out of every text that may be stored or shown.
    pub fn masked(mut self, mask: &Mask) -> Self {
        match &mut self {
            Self::Said { text, .. }
            | Self::ToolEnded { error: Some(text), .. }
            | Self::Hook(Hook { kind: HookKind::Before(_, Some(text)), .. })
            | Self::TurnEnded(
                TurnEnd::Completed { final_text: text }
                | TurnEnd::Unavailable { error: text }
                | TurnEnd::Failed { error: text },
            ) => mask.apply(text),
            Self::ToolStarted { call, .. } => {
                let (Subject::Command(text) | Subject::Path(text) | Subject::Text(text)) = &mut call.subject;
                mask.apply(text);
                mask.apply(&mut call.tool);
            }
            Self::FailedServers(reasons) => reasons.values_mut().for_each(|reason| mask.apply(reason)),
            Self::Ready
            | Self::Version(_)
            | Self::TurnStarted
            | Self::Taken(_)
            | Self::Responded { .. }
            | Self::ToolEnded { error: None, .. }
            | Self::Hook(_)
            | Self::Window(_)
            | Self::Background(_)
            | Self::Retrying(_)
            | Self::TurnEnded(TurnEnd::Halted | TurnEnd::Interrupted | TurnEnd::PromptTooLong)
            | Self::ServerLost(_)
            | Self::HookSkipped => {}
        }
        self
    }
}

/// Names one piece of input that was written to the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub u64);

/// Names a request of the session's that awaits an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestId(pub String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Thread {
    Main,
    Subagent(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub tool: String,
    pub subject: Subject,
    /// How long the tool lets itself run, if it has a limit of its own.
    pub timeout: Option<Duration>,
}

/// The argument of a call that patterns match and logs show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Command(String),
    Path(String),
    Text(String),
}

impl Subject {
    pub fn as_str(&self) -> &str {
        let (Self::Command(text) | Self::Path(text) | Self::Text(text)) = self;
        text
    }
}

/// A point at which the session stops until it is answered.
#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    pub request: RequestId,
    pub thread: Thread,
    pub kind: HookKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HookKind {
    /// With the whole call as an approver is shown it, unless it is too large for that.
    Before(ToolCall, Option<String>),
    /// A tool boundary: these calls have ended, and the next model request is about to be made.
    Boundary(Vec<ToolCall>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum HookAnswer {
    Proceed,
    /// Adds this text to the next model request.
    Add(String),
    /// Refuses the call, giving this text as the reason.
    Hold(String),
    /// Refuses it, and ends the turn with no further request.
    Halt(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TurnEnd {
    Completed {
        final_text: String,
    },
    /// A hook ended it.
    Halted,
    Interrupted,
    PromptTooLong,
    /// The API broke down in a way that may pass.
    Unavailable {
        error: String,
    },
    /// Any other failure.
    Failed {
        error: String,
    },
}
