//! What a session does, and what is recorded of it.

mod activity;
mod alert;
mod conversation;
mod session;
mod spend;
mod status;
mod time;

pub use activity::{Activity, Cause, MAX_RECORDED};
pub use alert::{Alert, AlertKind, NEAR_LIMIT};
pub use conversation::{
    Blame, Change, Clearing, CycleReason, Ending, Handoff, HandoffAuthor, Inbox, Order, Recovered, SessionRecord,
    Transcript,
};
pub use session::{Hook, HookAnswer, HookKind, RequestId, SessionEvent, Subject, Thread, Ticket, ToolCall, TurnEnd};
pub use spend::{Charge, Tokens, Usd};
pub use status::{Closed, RefusedHost, State, Status, Wait, WaitReason};
pub use time::{Moment, brief_duration};
