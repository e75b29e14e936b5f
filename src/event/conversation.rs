//! What outlives a container: the session's record, its handoff, and the changes made to both.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Activity, Moment, Wait};
use crate::board::Bulletin;
use crate::message::{MessageId, Name, Urgency};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionRecord {
    /// Counts an agent's sessions from 1.
    pub number: i64,
    /// The transcript holds a conversation, so the next container resumes it.
    pub begun: bool,
    /// Work is in hand: a turn was cut short, or the last session handed some over.
    pub unfinished: bool,
    pub context_tokens: u64,
    pub window: Option<u64>,
}

/// The note that one session leaves for the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    pub author: HandoffAuthor,
    pub note: String,
    pub unfinished: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HandoffAuthor {
    Agent,
    Supervisor,
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CycleReason {
    ContextFull,
    Requested,
    /// The agent is going to sleep, and does not resume sessions.
    Sleep,
}

/// What an operator's command asks of a daemon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Order {
    Ask,
    Fresh {
        note: Option<String>,
    },
    Interrupt {
        by: Name,
    },
    /// Its memory has changed since its next session's briefing was made.
    Rebrief,
}

/// What the store holds for a daemon to act on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inbox {
    /// That of the most urgent message that waits.
    pub mail: Option<Urgency>,
    /// The oldest command not yet carried out, with its id.
    pub command: Option<(i64, Order)>,
    pub over_budget: Option<Wait>,
    /// The oldest approval that it has asked for and not had an answer to.
    pub approval: Option<Wait>,
    pub bulletin: Option<Bulletin>,
    /// Changes whenever the agent's own habits do.
    pub habits_version: i64,
    /// When a schedule or a deadline next comes due.
    pub next_due: Option<Moment>,
    /// This agent's instances that need a daemon.
    pub live_instances: Vec<Name>,
    /// Those that have ended, and whose files are still to be removed.
    pub ended_instances: Vec<Name>,
}

impl Inbox {
    pub fn wakes(&self) -> bool {
        self.mail.is_some_and(Urgency::wakes)
    }
}

/// What to do once the container is gone, besides squaring the store with the transcript.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clearing {
    pub blame: Blame,
    pub ending: Option<Ending>,
    /// The command that this clearing carries out.
    pub command: Option<i64>,
    /// This person wants the work in hand dropped. The session goes on.
    pub stopped_by: Option<Name>,
}

/// Who is suspected of the end of a container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blame {
    /// It was removed on purpose, or killed from outside.
    #[default]
    Nobody,
    /// It failed by itself, perhaps because of a message that the model had yet to see.
    Input,
}

/// How to end a session that left no note.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// Write the note from the session's history.
    Reconstruct { why: String, carry_on: bool },
    /// The work in hand brings down every attempt: drop it, and find the message that asked for it.
    Abandon { why: String },
    /// Pass on nothing but the operator's words.
    Reset { note: Option<String> },
}

/// What a session's transcript shows once its container is gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    /// It holds a conversation that can be resumed.
    pub begun: bool,
    /// The messages that stand in that conversation.
    pub messages: BTreeSet<MessageId>,
    /// It was read to its end, so a message that is not listed is not in the conversation.
    pub whole: bool,
    /// There is no such file, as on a host that the agent has been moved to.
    pub is_missing: bool,
}

/// The durable state, as it stands with no container.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recovered {
    pub session: SessionRecord,
    /// The text that opens the session, if it has not begun and there is anything to say.
    pub briefing: Option<String>,
    pub fired_habits: Vec<(String, Moment)>,
    /// Messages in the conversation that the model has not answered a request with.
    pub unseen: Vec<MessageId>,
    /// Some messages never reached the conversation, and are queued again.
    pub requeued: bool,
    pub inbox: Inbox,
}

/// A write to the store that nothing waits for.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Record(Activity),
    HabitFired(String),
    /// Whether there is work that the end of the container would cut short.
    Unfinished(bool),
    Responded {
        context_tokens: u64,
        seen: Vec<MessageId>,
    },
    Window(u64),
    /// These messages have reached the transcript.
    Kept(Vec<MessageId>),
    /// So has this edition of the team's decisions.
    ToldOf {
        edition: i64,
    },
    /// The final text answers each person who is still waiting. A turn that no mail began, and that
    /// began at `unprompted_since`, goes on with earlier work: its text follows up the last answer.
    TurnCompleted {
        final_text: String,
        unprompted_since: Option<Moment>,
    },
    /// No turn and no background task is running.
    Rested,
    /// The agent did something other than talk.
    Worked,
    HandedOff(Handoff),
    /// The command with this id needs nothing done.
    Dismissed(i64),
    /// Everything fails, so no message is to blame.
    Acquitted,
}
