//! Approvals, decisions and learnings are one thing with four uses: somebody asks, and somebody else answers.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Objection;
use crate::event::Moment;
use crate::message::Name;

/// The longest decision, learning, rationale or reason, in bytes.
pub const MAX_RULING: usize = 4 * 1024;
/// The longest plan, and the largest input of a call that can be shown for approval.
pub const MAX_CALL: usize = 64 * 1024;
/// The most that one agent has open at a time.
pub const MAX_PENDING: i64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProposalId(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Plan,
    /// A tool call that `approve` holds. Only a person answers it.
    Call,
    Decision,
    /// A memory that its owner offers to the team.
    Learning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProposalStatus {
    Pending,
    Accepted,
    Rejected,
    Withdrawn,
    /// The call has had its one retry.
    Used,
    Superseded,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Proposal {
    pub id: ProposalId,
    pub kind: Kind,
    pub status: ProposalStatus,
    pub text: String,
    pub rationale: String,
    pub asker: Name,
    pub asked_at: Moment,
    pub asked_in_session: Option<i64>,
    /// Whoever was named to answer. Any person may, and with no name only they.
    pub judge: Option<Name>,
    pub supersedes: Option<ProposalId>,
    pub answered_by: Option<Name>,
    pub answered_at: Option<Moment>,
    pub answered_in_session: Option<i64>,
    pub why: String,
}

/// A proposal that has yet to be made.
#[derive(Clone, Debug, PartialEq)]
pub struct Motion {
    pub kind: Kind,
    pub text: String,
    pub rationale: String,
    pub to: Option<String>,
    pub supersedes: Option<ProposalId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Accept,
    Reject,
}

/// What becomes of a call that needs approval.
#[derive(Clone, Debug, PartialEq)]
pub enum Admission {
    Granted,
    Pending(ProposalId),
    /// Says why it cannot even be asked for.
    Refused(String),
}

/// The decisions that a session has yet to be told of.
#[derive(Clone, Debug, PartialEq)]
pub struct Bulletin {
    /// Counts the changes to what is in force.
    pub edition: i64,
    pub text: String,
}

impl Motion {
    pub fn new(kind: Kind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), rationale: String::new(), to: None, supersedes: None }
    }
}

impl Kind {
    /// Whether it is for the whole team once it is accepted.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Decision | Self::Learning)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Call => "call",
            Self::Decision => "decision",
            Self::Learning => "learning",
        }
    }
}

impl Proposal {
    pub fn require_in_force(&self) -> Result<(), Objection> {
        let is_in_force = self.kind.is_shared() && self.status == ProposalStatus::Accepted;
        if is_in_force { Ok(()) } else { Err(Objection::NotInForce(self.kind, self.id, self.status)) }
    }

    /// An approval of a call can be taken back until it is used.
    pub fn require_answerable(&self, verdict: Verdict) -> Result<(), Objection> {
        match (self.status, self.kind, verdict) {
            (ProposalStatus::Pending, ..) | (ProposalStatus::Accepted, Kind::Call, Verdict::Reject) => Ok(()),
            _ => Err(Objection::Settled(self.kind, self.id, self.status)),
        }
    }
}

impl ProposalStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Withdrawn => "withdrawn",
            Self::Used => "used",
            Self::Superseded => "superseded",
        }
    }
}

impl From<Verdict> for ProposalStatus {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Accept => Self::Accepted,
            Verdict::Reject => Self::Rejected,
        }
    }
}

/// Approvals go by that one name, whatever they are of.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_shared() { self.as_str() } else { "approval" })
    }
}

impl fmt::Display for ProposalStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for ProposalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
