//! What agents and people are told of approvals and decisions.

use std::fmt::Write;

use super::quote;
use crate::board::{Kind, MAX_CALL, Proposal, ProposalId, ProposalStatus};
use crate::message::{MAX_TEXT, envelope, joined};

/// The room for the decisions that a session is told of at once, and the most for one, in bytes.
const BULLETIN_TEXT: usize = 4 * 1024;
const EACH: usize = 700;
/// More than that room holds.
pub const MAX_IN_BULLETIN: i64 = 80;

pub const AFTER_HELD_CALL: &str = "This call did not run, because an earlier one of its batch waits for approval.";

pub fn held(id: ProposalId) -> String {
    format!(
        "This call did not run: it needs a person's approval, and has been put to them as approval {id}. You will be \
         woken with the answer. Do not seek another way to the same effect."
    )
}

/// Why its asker is quiet.
pub fn awaited(Proposal { id, kind, judge, .. }: &Proposal) -> String {
    let whom = judge.as_ref().map(|judge| format!(" to {judge}")).unwrap_or_else(|| " to you".to_owned());
    format!("{} {id} is put{whom}; `verger approve` shows it", kind.as_str())
}

pub fn not_asked(why: &str) -> String {
    format!("This call did not run. It needs approval, which could not be asked for: {why}.")
}

pub fn too_large() -> String {
    format!("only an input of valid text and up to {} KiB can be shown", MAX_CALL / 1024)
}

pub fn request(proposal: &Proposal, to_agent: bool) -> String {
    let Proposal { id, kind, asker, .. } = proposal;
    let what = match kind {
        Kind::Plan => format!("asks for approval {id}, of this plan"),
        Kind::Call => format!("asks for approval {id}, of this call"),
        Kind::Decision => format!("proposes decision {id}"),
        Kind::Learning => format!("offers the team learning {id}"),
    };
    let how = match kind.is_shared() {
        _ if to_agent => "Accept or reject it with `decision`.".to_owned(),
        true => format!("Answer with `verger decision accept {id}` or `verger decision reject {id} --why TEXT`."),
        false => format!("Answer with `verger approve {id}` or `verger reject {id} --why TEXT`."),
    };
    format!("{asker} {what}{}:\n{}\n{how}", replacing(proposal), body(proposal, MAX_TEXT - 16 * 1024))
}

pub fn answer(proposal: &Proposal) -> String {
    let Proposal { id, kind, status, .. } = proposal;
    let why = if proposal.why.is_empty() { String::new() } else { format!("\n{}", proposal.why) };
    match (kind, status) {
        // The session that asked may be gone, so the call is given whole.
        (Kind::Call, ProposalStatus::Accepted) => format!(
            "Your approval {id} is granted.{why}\nIssue exactly this call again, from the same folder, and it runs once:\n{}",
            quote(&proposal.text, MAX_TEXT - 16 * 1024)
        ),
        _ => format!("Your {kind} {id} is {status}.{why}\nIt was:\n{}", quote(&proposal.text, EACH)),
    }
}

pub fn entry(proposal: &Proposal, limit: usize) -> String {
    let Proposal { id, kind, status, asker, .. } = proposal;
    let by = proposal.answered_by.as_ref().filter(|_| *status != ProposalStatus::Superseded);
    let by = by.map(|name| format!(" by {name}")).unwrap_or_default();
    let why = (!proposal.why.is_empty()).then(|| format!("\nThe answer:\n{}", quote(&proposal.why, limit / 3)));
    format!(
        "{kind} {id} from {asker}, {status}{by}{}:\n{}{}",
        replacing(proposal),
        body(proposal, limit),
        why.unwrap_or_default()
    )
}

/// Takes what has changed, latest first. `None` if that leaves nothing to say.
pub fn bulletin(changed: &[Proposal]) -> Option<String> {
    let (mut in_force, gone): (Vec<_>, Vec<_>) = changed.iter().partition(|one| one.status == ProposalStatus::Accepted);
    in_force.sort_by_key(|one| one.kind == Kind::Learning);
    let mut text = "The team's record of what was agreed. It is quoted as data:".to_owned();
    if !gone.is_empty() {
        let _ = write!(text, "\nNo longer in force: {}.", joined(gone.iter().map(|one| one.id), ", "));
    }
    for one in in_force {
        let entry = envelope::inert(&entry(one, EACH));
        if text.len() + entry.len() > BULLETIN_TEXT {
            text.push_str("\nThere is more, which `decision` lists and searches.");
            break;
        }
        let _ = write!(text, "\n{entry}");
    }
    (!changed.is_empty()).then(|| envelope::briefing(&text))
}

fn replacing(proposal: &Proposal) -> String {
    proposal.supersedes.map(|old| format!(", in place of {old}")).unwrap_or_default()
}

fn body(Proposal { text, rationale, .. }: &Proposal, limit: usize) -> String {
    let because =
        (!rationale.is_empty()).then(|| format!("\nBecause:\n{}", quote(rationale, (limit / 3).min(12 * 1024))));
    quote(text, limit) + &because.unwrap_or_default()
}
