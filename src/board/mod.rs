//! The team's shared record of work: tasks, and what is put to somebody for a yes or a no.

mod graph;
mod proposal;
mod task;

pub use graph::{Followers, Point, first_reached};
pub use proposal::{
    Admission, Bulletin, Kind, MAX_CALL, MAX_PENDING, MAX_RULING, Motion, Proposal, ProposalId, ProposalStatus, Verdict,
};
pub use task::{
    Amendment, MAX_CHILDREN, MAX_DEPENDENCIES, MAX_DEPTH, MAX_DESCRIPTION, MAX_TITLE, NewTask, Outcome, Task,
    TaskChange, TaskId, TaskStatus,
};

use crate::message::{BadText, Name, check_text, joined};

/// What an obligation stands for, when only the board can settle it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Matter {
    Task(TaskId),
    Proposal(ProposalId),
}

impl std::fmt::Display for Matter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Task(id) => write!(f, "task/{id}"),
            Self::Proposal(id) => write!(f, "proposal/{id}"),
        }
    }
}

/// Why the board will not do something. Agents and people read the same words.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Objection {
    #[error("the {0} is not taken: {1}")]
    Text(&'static str, BadText),
    #[error("a title is one line of up to {MAX_TITLE} bytes; put the rest in the description")]
    Title,
    #[error("there is no task {0}; list the tasks to find it")]
    UnknownTask(TaskId),
    #[error(
        "task {0} is not yours to change: that is for its author, its assignee, those of a task above it, or a person"
    )]
    NotYourTask(TaskId),
    #[error("only those who gave you task {0} reword it, reopen it or drop what it comes after; comment on it instead")]
    NotYourWording(TaskId),
    #[error("task {0} is {1} already{hint}", hint = if *.1 == TaskStatus::Done { "; add a new one" } else { "; reopen it first" })]
    Ended(TaskId, TaskStatus),
    #[error("task {0} is {1}, and only a failed or stopped one is reopened")]
    NotReopenable(TaskId, TaskStatus),
    #[error("task {0} is {1}; finish what it comes after, or have its author edit that list")]
    NotStarted(TaskId, TaskStatus),
    #[error("task {0} is {1}'s; claim another")]
    Taken(TaskId, Name),
    #[error("no task is ready to be claimed")]
    NothingToClaim,
    #[error("task {0} has open children ({ids}); wait for them, or stop them", ids = joined(.1, ", "))]
    OpenChildren(TaskId, Vec<TaskId>),
    #[error("that would be circular: task {0} cannot end before this one")]
    Circular(TaskId),
    #[error("a task has at most {1} {0}; group some under a parent")]
    TooMany(&'static str, usize),
    #[error("tasks go only {MAX_DEPTH} deep; put this one higher up")]
    TooDeep,
    #[error("nothing is changed; give a new title, description, assignee, priority or list of dependencies")]
    NoChange,
    #[error(
        "a task's channel is open to the whole team, and lasts as long as the task; @-mention somebody to call them in"
    )]
    TaskChannel,
    #[error("agents have only been passing work on, with no other work; do some of it, or write to a person")]
    OnlyTalk,
    #[error("there is no approval or decision {0}; list them to find it")]
    UnknownProposal(ProposalId),
    #[error("{0} {1} is {2} already")]
    Settled(Kind, ProposalId, ProposalStatus),
    #[error("{0} {1} is for {2} to answer")]
    NotTheJudge(Kind, ProposalId, String),
    #[error("{0} cannot answer this: name a person, or an agent that is neither an instance nor behind this one")]
    BadJudge(Name),
    #[error("{0} {1} is {2}, and only a decision or learning in force is superseded")]
    NotInForce(Kind, ProposalId, ProposalStatus),
    #[error("only a person, or {1} who accepted it, can supersede {0}; propose it to them")]
    NotYoursToSupersede(ProposalId, Name),
    #[error("only whoever asked withdraws {0}")]
    NotTheAsker(ProposalId),
    #[error("you have the limit of {MAX_PENDING} requests open; withdraw one, or wait for an answer")]
    TooManyPending,
    #[error("that message stands for {0}, and ends with it; stop that task, or reject that request")]
    OnTheBoard(String),
}

/// The text without the space around it.
pub fn checked<'a>(what: &'static str, text: &'a str, limit: usize) -> Result<&'a str, Objection> {
    check_text(text, limit).map(|()| text.trim()).map_err(|error| Objection::Text(what, error))
}

/// As [`checked`], for a text that may be left out.
pub fn optional<'a>(what: &'static str, text: &'a str, limit: usize) -> Result<&'a str, Objection> {
    if text.trim().is_empty() { Ok("") } else { checked(what, text, limit) }
}
