use serde::{Deserialize, Serialize};

use super::{CycleReason, Handoff, RefusedHost, Subject, Wait};
use crate::board::ProposalId;
use crate::message::{MessageId, Name, Reference, Voice};

/// The most of any one text that goes into the history, in bytes.
pub const MAX_RECORDED: usize = 4 * 1024;

/// One line of an agent's history. Stored as JSON, so names here are part of the store's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Activity {
    Started,
    Woke {
        resumed: bool,
    },
    Turn {
        cause: Cause,
    },
    Received {
        id: MessageId,
        from: Name,
        voice: Voice,
        text: String,
        repeat: bool,
        /// It did not merely ride along with other mail.
        wakes: bool,
    },
    Said {
        text: String,
        subagent: bool,
    },
    /// A turn ended with this text.
    Finished {
        text: String,
    },
    Called {
        tool: String,
        subject: Subject,
        subagent: bool,
    },
    CallFailed {
        error: String,
    },
    Sent {
        id: MessageId,
        to: String,
        text: String,
        refs: Vec<Reference>,
    },
    Reminded {
        habit: String,
        text: String,
    },
    Nudged {
        text: String,
    },
    /// A call was held for approval, or let through on one.
    Gated {
        tool: String,
        pending: Option<ProposalId>,
    },
    AskedForHandoff {
        reason: CycleReason,
        context_tokens: u64,
    },
    Cycled {
        handoff: Handoff,
    },
    Interrupted {
        by: Option<Name>,
    },
    Slept,
    Waiting {
        wait: Wait,
    },
    Refused {
        host: RefusedHost,
    },
    ServerFailed {
        server: String,
        error: String,
    },
    CommandFailed {
        error: String,
    },
    Stalled {
        what: String,
    },
    Died {
        cause: String,
    },
    SetAside {
        id: MessageId,
    },
    /// Output of the session's that could not be used.
    Skipped {
        what: String,
    },
    Reloaded {
        error: Option<String>,
    },
    Failed {
        reason: String,
    },
    Stopped,
}

/// Why a turn began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Mail,
    UnfinishedWork,
    Handoff,
    BackgroundTask,
}
